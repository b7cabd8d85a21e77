"""What a Cox model's risk sets say about coefficients that change with time, and about held-out rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from ..arrays import Floats, Ints, Mask
from .fit import Fit
from .partial_likelihood import Cox
from .refit import batch_size
from .response import Response
from .risk_sets import RiskSets
from .solver import maximise


def _cox(fit: Fit) -> Cox:
    if not isinstance(fit.likelihood, Cox):
        raise fit.refusal("survival")
    return fit.likelihood


def follow_up_times(fit: Fit) -> Floats:
    if fit.response.time is None:
        raise fit.refusal("survival")
    return fit.response.time


@dataclass(frozen=True, eq=False)
class Schoenfeld:
    """For parameters that drift as β + γ·g(t), where g is 1 less the Kaplan–Meier curve just before t.

    `rows` are the places of the events, `g` is at their times, and `residuals` is (parameters, events).
    `information` is that about γ, given β. In a survey the residuals are weighted, and `variance` is that of
    the score for γ.
    """

    rows: Ints
    g: Floats
    residuals: Floats
    information: Floats
    variance: Floats | None


def _transformed_times(fit: Fit, sets: RiskSets) -> Floats:
    """g at each of the times of `sets`. The curve takes no account of strata, and counts the rows that stay
    at risk after a competing event in full, as `cox.zph` does."""
    response, times = fit.response, follow_up_times(fit)
    if response.censoring is not None and response.competing is not None:
        response = replace(response, time=np.where(response.competing, times.max(), times))
    is_same = response is fit.response and response.strata is None
    pooled = sets if is_same else RiskSets.of(replace(response, strata=None))
    at_risk, failing = pooled.sums(np.ones((1, fit.n)))
    surviving = np.cumprod(1 - (failing / at_risk)[0, ::-1])
    by_row = np.empty(fit.n)
    by_row[pooled.order[pooled.events]] = 1 - np.r_[1, surviving[:-1]][::-1][pooled.event_time]
    return by_row[sets.order[sets.events[sets.first_event]]]


def schoenfeld(fit: Fit) -> Schoenfeld:
    cox = _cox(fit)
    by_time = _transformed_times(fit, cox.sets)
    g = by_time[cox.sets.event_time]
    risk = cox.risk_scores(fit.parameters[None])
    phi = cox.denominators(risk)
    at_risk, failing = cox.column_sums(risk)
    (hazard, withheld), moments = phi.moments(1, 1), phi.moments(2, 2)
    tied = np.flatnonzero(withheld)

    def information(weight: Floats) -> Floats:
        """With each event time counted by its weight."""
        expected = cox.expected_events(risk, hazard * weight, withheld * weight)
        return cox.curvature(expected, at_risk, failing, [each * weight for each in moments])[0]

    mixing, own = information(by_time - g.mean()), information((by_time - g.mean()) ** 2)
    at_risk *= hazard / cox.deaths
    at_risk[:, tied] -= (withheld / cox.deaths)[:, tied] * failing[:, tied]
    residuals = cox.columns.take(cox.sets.events, axis=1)
    residuals -= at_risk.take(cox.sets.event_time, axis=1)
    rows, variance = cox.sets.order[cox.sets.events], None
    if survey := fit.sample.survey:
        residuals *= survey.weights[rows]
        parts = cox.scores(fit.parameters, by_time - g.mean()) - fit.scores() @ fit.bread @ mixing
        units = survey.linearised(parts)
        variance = units.T @ units
    return Schoenfeld(rows, g, residuals, own - mixing @ fit.bread @ mixing, variance)


def _split(fit: Fit, time: float, directions: Floats) -> tuple[Cox, Ints]:
    """The likelihood in the fit's own coordinates followed by `directions`, which act only after `time`,
    and the fit's row behind each of its own. The periods become strata: each has the events of its own
    time, and the rows that bear on them."""
    cox, response, basis = _cox(fit), fit.response, fit.directions()
    times = follow_up_times(fit)
    early = np.arange(fit.n) if response.start is None else np.flatnonzero(response.start < time)
    rows = np.r_[early, np.flatnonzero((times > time) | (response.censoring is not None))]
    late = np.arange(len(rows)) >= len(early)

    def stacked(rows: Ints, late: Mask) -> Response:
        strata = late + (0 if response.strata is None else 2 * response.strata[rows])
        y = response.y[rows] * (late == (times[rows] > time))
        return replace(response.of_rows(rows), y=y, strata=strata)

    # Rows that are in the risk sets' order already need no sorted copy, which halves the memory.
    sets = RiskSets.of(stacked(rows, late))
    rows, late = rows[sets.order], late[sets.order]
    columns = np.empty((basis.shape[1] + directions.shape[1], len(rows)))
    for column, direction in zip(columns, np.c_[basis, directions].T, strict=True):
        column[:] = (fit.jacobian @ direction)[rows]
    columns[basis.shape[1] :] *= late
    offset = None if cox.offset is None else cox.offset[rows]
    layout = replace(sets, order=np.arange(len(rows))), columns
    return Cox(columns.T, stacked(rows, late), offset, layout=layout), rows


def split_at(fit: Fit, time: float, directions: Floats) -> tuple[Floats, Floats, float] | None:
    """Refit with parameters that may change after `time` along orthonormal `directions`, if that has a
    maximum. Gives the parameters up to `time` followed by their change, the covariance of those, and the χ²
    for no change: the likelihood ratio's, or Wald's under robust errors."""
    (likelihood, sources), basis, extra = _split(fit, time, directions), fit.directions(), directions.shape[1]
    solution = maximise(likelihood, np.r_[fit.parameters @ basis, np.zeros(extra)][None])
    if not solution.ok[0]:
        return None
    found = solution.working[0]
    covariance = np.linalg.inv(likelihood.information(found))
    if fit.robust:
        pooled = [np.bincount(sources, column) for column in likelihood.scores(found).T]
        parts = fit.robust_rows(np.transpose(pooled))
        covariance = covariance @ (parts.T @ parts) @ covariance
        chi_square = found[-extra:] @ np.linalg.pinv(covariance[-extra:, -extra:]) @ found[-extra:]
    else:
        chi_square = max(2 * (likelihood.log_likelihood(found[None])[0] - fit.log_likelihood), 0)
    back = linalg.block_diag(basis, directions)
    return back @ found, back @ covariance @ back.T, float(chi_square)


def cumulative_hazards(fit: Fit, rows: Mask) -> Floats:
    """At the end of each row's follow-up, estimated from some `rows` and no predictors."""
    martingale = fit.design.likelihood.weighted(rows[None] * 1.0).residuals(0 * fit.parameters)
    return np.maximum(fit.response.y - martingale, 0)


def added_deviance(fit: Fit, eta: Floats, learn: Mask, test: Mask) -> Floats:
    """What the test rows add to −2 log partial likelihood (Verweij and van Houwelingen 1993)."""
    new = np.r_[True, (eta[1:] != eta[:-1]).any(axis=1)]  # neighbouring penalties often prune a tree alike
    eta, order, size, added = eta[new], _cox(fit).sets.order, batch_size(fit.n), []
    sides = [(_cox(fit).weighted(rows[None] * 1.0), rows[order]) for rows in (learn, learn | test)]
    events = np.flatnonzero(fit.response.y * test)
    for first in range(0, len(eta), size):
        part = eta[first : first + size].clip(-300, 300)
        risk = np.exp(part.take(order, axis=1))
        phis = (cox.denominators(risk * rows) for cox, rows in sides)
        before, after = (np.log(phi.inverse).reshape(len(part), -1).sum(axis=1) for phi in phis)
        added.append(2 * (before - after - part[:, events].sum(axis=1)))
    return np.concatenate(added)[np.cumsum(new) - 1]

"""Hazard ratios before and after a time, as R's `survSplit` with a coefficient for each period.

The periods become strata: every row is at risk in the first, censored at the split, and those that outlast
it are at risk again in the second. Other predictors keep one coefficient throughout.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..inference.compare import shared_comparisons
from ..inference.comparison import Comparison, comparisons, effect_gradient
from ..inference.contrasts import JointTest, estimate_table, joint_result
from ..model.fit import Fit
from ..model.partial_likelihood import Cox, RiskSets
from ..model.response import Response
from ..model.solver import maximise
from ..model.spec import term_columns
from ..text import count
from .collinearity import term_places
from .hazards import cox_likelihood


@dataclass(frozen=True, eq=False)
class Periods:
    """`estimates` are log hazard ratios by comparison and period ("before", "after"); an event at `time`
    itself is before it. `events` counts both periods, and `test` asks whether they differ."""

    time: float
    estimates: pd.DataFrame
    events: tuple[int, int]
    test: JointTest


def median_event_time(fit: Fit) -> float:
    time = cox_likelihood(fit).response.time
    assert time is not None
    return float(np.median(time[fit.response.y > 0]))


def _split(fit: Fit, time: float, directions: Floats) -> tuple[Cox, Ints]:
    """The likelihood in the fit's own coordinates followed by `directions`, which act only after `time`,
    and the fit's row behind each of its own."""
    cox, response, basis = cox_likelihood(fit), fit.response, fit.directions()
    times = response.time
    assert times is not None
    rows = np.r_[np.arange(fit.n), np.flatnonzero(times > time)]
    late = np.arange(len(rows)) >= fit.n

    def stacked(rows: Ints, late: Mask) -> Response:
        ends = np.where(late, times[rows], np.minimum(times[rows], time))
        strata = late + (0 if response.strata is None else 2 * response.strata[rows])
        return replace(response, y=response.y[rows] * (ends == times[rows]), time=ends, strata=strata)

    # Rows that are in the risk sets' order already need no sorted copy, which halves the memory.
    sets = RiskSets.of(stacked(rows, late))
    rows, late = rows[sets.order], late[sets.order]
    columns = np.empty((basis.shape[1] + directions.shape[1], len(rows)))
    for column, direction in zip(columns, np.c_[basis, directions].T, strict=True):
        column[:] = (fit.jacobian @ direction)[rows]
    columns[basis.shape[1] :] *= late
    offset, layout = cox.offset, (replace(sets, order=np.arange(len(rows))), columns)
    offset = None if offset is None else offset[rows]
    return Cox(columns.T, stacked(rows, late), offset, layout=layout), rows


def hazard_ratios_by_period(fit: Fit, exposure: str | Comparison, time: float | None = None) -> Periods:
    """Split follow-up at `time`, by default the median of the event times. A `Comparison` sets the unit
    or the two values of a number."""
    times = cox_likelihood(fit).response.time
    assert times is not None
    time = median_event_time(fit) if time is None else float(time)
    if isinstance(exposure, Comparison):
        compared, exposure = shared_comparisons([fit], exposure.column, exposure), exposure.column
    else:
        compared = comparisons(fit, exposure)
    gradients = np.array([effect_gradient(fit, each) for each in compared])
    after = int(fit.response.y[times > time].sum())
    events = (int(fit.response.y.sum()) - after, after)
    where = f"{count(events[0], 'event')} up to {time:g} and {after:,} after it"
    if not all(events):
        raise CovaryError(f"There are {where}. Choose a time with events on both sides.")
    # Modifiers change with the period too, or the result would depend on how they are coded.
    involved = {exposure, *fit.spec.partners(exposure)}
    own = np.concatenate([at for term, at in term_places(fit).items() if term_columns(term) <= involved])
    directions = np.linalg.qr(fit.design.basis.span[:, fit.space.kept[own]])[0]
    (likelihood, sources), extra = _split(fit, time, directions), directions.shape[1]
    solution = maximise(likelihood, np.r_[fit.parameters @ fit.directions(), np.zeros(extra)][None])
    if not solution.ok[0]:
        raise CovaryError(
            f"With {where}, one period has no finite hazard ratio for {exposure}: a group has no events "
            "there. Choose a time nearer the middle of the events.",
            column=exposure,
        )
    working = solution.working[0]
    covariance = np.linalg.inv(likelihood.information(working))
    if fit.robust:
        pooled = [np.bincount(sources, column) for column in likelihood.scores(working).T]
        parts = fit.robust_rows(np.transpose(pooled))
        covariance = covariance @ (parts.T @ parts) @ covariance
        chi_square = working[-extra:] @ np.linalg.pinv(covariance[-extra:, -extra:]) @ working[-extra:]
    else:
        chi_square = max(2 * (likelihood.log_likelihood(working[None])[0] - fit.log_likelihood), 0)
    rows = np.array(
        [np.r_[g @ fit.directions(), later * g @ directions] for g in gradients for later in (0, 1)]
    )
    index = pd.MultiIndex.from_product(
        [[each.label for each in compared], ["before", "after"]], names=["comparison", "period"]
    )
    errors = np.sqrt(((rows @ covariance) * rows).sum(axis=1))
    table = estimate_table(rows @ working, errors, fit.spec.confidence, fit.df, index)
    return Periods(time, table, events, joint_result(fit, float(chi_square), extra))

"""Proportional hazards: the score test of Grambsch and Therneau, as `cox.zph` in R's survival 3.

Each coefficient may drift as β + γ·g(t), where g is 1 less the Kaplan–Meier curve just before t.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from ..errors import CovaryError
from ..inference.comparison import groups
from ..inference.contrasts import holm
from ..model.fit import Fit
from ..model.gram import weighted_gram
from ..model.partial_likelihood import Cox, RiskSets
from ..model.spec import Term, term_name
from ..text import listing
from .check import Check, against_limit, chance_level, fold, unjudged, verdict_of, worst_first
from .collinearity import term_places
from .residuals import term_words

DRIFT_LIMIT = 1.5


@dataclass(frozen=True, eq=False)
class Proportionality:
    """`tests` has `statistic`, `df`, `p_value` and `drift` by term, and `overall` the first three for all.

    `drift` is the fold change in the term's hazard ratio from the 10th to the 90th percentile of the event
    times. `residuals` holds each term's scaled Schoenfeld residuals, which estimate its coefficient (for
    several columns, a multiple of their effect), and `events` the `time` and its `transformed` value g,
    both by the events' row numbers.
    """

    tests: pd.DataFrame
    overall: pd.Series
    residuals: pd.DataFrame
    events: pd.DataFrame


def cox_likelihood(fit: Fit) -> Cox:
    if not isinstance(fit.likelihood, Cox):
        raise CovaryError(f"Hazards belong to Cox models, not to a {fit.family.title} model.")
    return fit.likelihood


def _transformed_times(fit: Fit, sets: RiskSets) -> Floats:
    """g at each of the times of `sets`. The curve takes no account of strata."""
    pooled = sets if fit.response.strata is None else RiskSets.of(replace(fit.response, strata=None))
    surviving = np.cumprod((1 - np.bincount(pooled.event_time) / (pooled.last + 1))[::-1])
    by_row = np.empty(fit.n)
    by_row[pooled.order[pooled.events]] = 1 - np.r_[1, surviving[:-1]][::-1][pooled.event_time]
    return by_row[sets.order[sets.events[sets.first_event]]]


def _drift_derivatives(fit: Fit, g: Floats) -> tuple[Floats, Floats]:
    """Schoenfeld residuals, (columns, events), and the information about γ given β."""
    cox = cox_likelihood(fit)
    risk = cox.risk_scores(fit.parameters[None])
    phi = cox.denominators(risk)
    at_risk, failing = cox.column_sums(risk)
    (hazard, withheld), (plain, mixed, squared) = phi.moments(1, 1), phi.moments(2, 2)
    tied = np.flatnonzero(squared)

    def information(weight: Floats) -> Floats:
        expected = risk * cox.sets.spread(hazard * weight, withheld * weight)
        cross = (at_risk[:, tied] * (mixed * weight)[:, tied]) @ failing[:, tied].T
        parts = weighted_gram(cox.columns.T, expected) - weighted_gram(at_risk.T, plain * weight)
        return (parts + cross + cross.T - weighted_gram(failing[:, tied].T, (squared * weight)[:, tied]))[0]

    mixing, own = information(g), information(g * g)
    at_risk *= hazard / cox.deaths
    at_risk[:, tied] -= (withheld / cox.deaths)[:, tied] * failing[:, tied]
    schoenfeld = cox.columns.take(cox.sets.events, axis=1)
    schoenfeld -= at_risk.take(cox.sets.event_time, axis=1)
    return schoenfeld, own - mixing @ fit.bread @ mixing


def _contrast_width(fit: Fit, term: Term, effect: Floats) -> float:
    """The gap between a term's furthest groups that are not rare, or its 10th and 90th percentiles."""
    share = 0.01 if all(groups(fit, variable.column) for variable in term) else 0.1
    width = np.ptp(np.quantile(effect, [share, 1 - share]))
    return float(width if width > 1e-9 * np.ptp(effect) else np.ptp(effect))


def _scaled_residuals(fit: Fit, schoenfeld: Floats) -> Floats:
    """(events, terms). A term with several columns counts as one: its part of the linear predictor."""
    span, coefficients = fit.column_directions, fit.coefficient_gradients @ fit.parameters
    places = term_places(fit).values()
    columns = np.array([span[:, at[0]] if len(at) == 1 else span[:, at] @ coefficients[at] for at in places])
    lengths = np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), np.finfo(float).tiny ** 0.25)
    columns /= lengths
    inverse = np.linalg.pinv(columns @ fit.information @ columns.T, hermitian=True) / lengths
    centres = [coefficients[at[0]] if len(at) == 1 else 1.0 for at in places]
    return (schoenfeld.shape[1] * inverse @ columns @ schoenfeld).T + centres


def cox_zph(fit: Fit) -> Proportionality:
    """Test proportional hazards by term. As in R, the test is the same whatever the standard errors."""
    sets, places = cox_likelihood(fit).sets, term_places(fit)
    if not places:
        raise CovaryError("The model has no hazard ratio that could change with time. Add a predictor.")
    by_time = _transformed_times(fit, sets)
    g = by_time[sets.event_time]
    schoenfeld, information = _drift_derivatives(fit, by_time - g.mean())
    score, span = schoenfeld @ (g - g.mean()), fit.column_directions

    def tested(columns: Floats) -> tuple[tuple[float, int, float], Floats]:
        directions = np.linalg.qr(columns)[0]
        values, vectors = np.linalg.eigh(directions.T @ information @ directions)
        known = values > 1e-10 * len(g) * max(g.var(), 1e-6)
        whiten = directions @ vectors[:, known] / np.sqrt(values[known])
        statistic, df = float(((score @ whiten) ** 2).sum()), int(known.sum())
        return (statistic, df, special.chdtrc(df, statistic) if df else np.nan), whiten @ (score @ whiten)

    rows, stretch = [], np.ptp(np.quantile(g, [0.1, 0.9]))
    for term, at in places.items():
        test, slope = tested(span[:, at])
        effect = fit.layout.encode(fit.frame, terms=[term])
        effect = effect[:, np.isin(fit.layout.places([term]), fit.space.kept)]
        width = _contrast_width(fit, term, effect @ np.linalg.lstsq(span[:, at], slope)[0])
        rows.append((*test, np.exp(np.minimum(width * stretch, 100))))
    names, parts = pd.Index(map(term_name, places), name="term"), ["statistic", "df", "p_value"]
    positions = sets.order[sets.events]
    assert fit.response.time is not None
    return Proportionality(
        pd.DataFrame(rows, names, [*parts, "drift"]),
        pd.Series(tested(span)[0], parts),
        pd.DataFrame(_scaled_residuals(fit, schoenfeld), fit.rows[positions], names, copy=False),
        pd.DataFrame({"time": fit.response.time[positions], "transformed": g}, fit.rows[positions]),
    )


def check_hazards(fit: Fit) -> Check:
    terms = {term_name(term): term for term in term_places(fit)}
    if not terms:
        return unjudged("proportional_hazards", "The model has no hazard ratio that could change with time.")
    found = cox_zph(fit)
    table = found.tests.assign(p_holm=holm(found.tests["p_value"].to_numpy()))
    if not table["df"].any():
        return unjudged("proportional_hazards", "The events have too few different times to show a change.")
    table["flagged"] = (table["p_holm"] < chance_level(fit)) & (table["drift"] >= DRIFT_LIMIT)
    table = worst_first(table, "drift")
    flagged, large = table.index[table["flagged"]], table.index[table["drift"] >= DRIFT_LIMIT]
    verdict, labels = (
        verdict_of(len(large) > 0, len(flagged) > 0),
        [term_words(fit, terms[n]) for n in table.index],
    )
    finding = (
        f"The hazard ratio for {labels[0]} changes {fold(table['drift'].iloc[0], DRIFT_LIMIT)} over follow-up"
        f"{against_limit(verdict, f'{DRIFT_LIMIT}-fold')}"
    )
    if len(flagged) > 1:
        finding += f" Look at {listing(labels[1 : len(flagged)], 3)} too."
    named = flagged if len(flagged) else large
    columns = tuple(dict.fromkeys(variable.column for name in named for variable in terms[name]))
    return Check("proportional_hazards", verdict, finding, columns, table, found)

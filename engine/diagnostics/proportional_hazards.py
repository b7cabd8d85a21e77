"""Proportional hazards: the score test of Grambsch and Therneau, as `cox.zph` in R's survival 3.

Each coefficient may drift as β + γ·g(t), where g is 1 less the Kaplan–Meier curve just before t.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import CovaryError
from ..model.fit import Fit
from ..model.follow_up import follow_up_times, schoenfeld
from ..model.spec import term_columns, term_name
from .check import Check, unjudged
from .collinearity import term_places
from .drift import contrast_width, drift_check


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


def _scaled_residuals(fit: Fit, residuals: Floats) -> Floats:
    """(events, terms). A term with several columns counts as one: its part of the linear predictor."""
    span, coefficients = fit.column_directions, fit.estimates
    places = term_places(fit).values()
    columns = np.array([span[:, at[0]] if len(at) == 1 else span[:, at] @ coefficients[at] for at in places])
    lengths = np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), np.finfo(float).tiny ** 0.25)
    columns /= lengths
    inverse = np.linalg.pinv(columns @ fit.information @ columns.T, hermitian=True) / lengths
    centres = [coefficients[at[0]] if len(at) == 1 else 1.0 for at in places]
    return (residuals.shape[1] * inverse @ columns @ residuals).T + centres


def cox_zph(fit: Fit) -> Proportionality:
    """Test proportional hazards by term. As in R, the test is the same whatever the standard errors;
    but a survey's score is set against its linearised variance."""
    times, places = follow_up_times(fit), term_places(fit)
    if not places:
        raise CovaryError("The model has no hazard ratio that could change with time. Add a predictor.")
    found, span = schoenfeld(fit), fit.column_directions
    g = found.g
    score = found.residuals @ (g - g.mean())

    def tested(columns: Floats) -> tuple[tuple[float, int, float], Floats]:
        directions = np.linalg.qr(columns)[0]
        values, vectors = np.linalg.eigh(directions.T @ found.information @ directions)
        known = values > 1e-10 * len(g) * max(g.var(), 1e-6)
        whiten = directions @ vectors[:, known] / np.sqrt(values[known])
        statistic, df = float(((score @ whiten) ** 2).sum()), int(known.sum())
        if found.variance is not None:
            inverse = np.linalg.pinv(whiten.T @ found.variance @ whiten, hermitian=True)
            statistic = float(score @ whiten @ inverse @ whiten.T @ score)
        return (statistic, df, fit.sample.p_value(statistic, df) if df else np.nan), whiten @ (score @ whiten)

    scaled = pd.DataFrame(
        _scaled_residuals(fit, found.residuals),
        fit.rows[found.rows],
        list(map(term_name, places)),
        copy=False,
    )
    # A product with the period is itself a change with time, and acts in too little of it for a drift.
    places = {term: at for term, at in places.items() if term_columns(term).isdisjoint(fit.response.periods)}
    rows, stretch = [], np.ptp(np.quantile(g, [0.1, 0.9]))
    for term, at in places.items():
        test, slope = tested(span[:, at])
        width = contrast_width(fit, [term], np.linalg.lstsq(span[:, at], slope)[0])
        rows.append((*test, np.exp(np.minimum(width * stretch, 100))))
    names, parts = pd.Index(map(term_name, places), name="term"), ["statistic", "df", "p_value"]
    return Proportionality(
        pd.DataFrame(rows, names, [*parts, "drift"]),
        pd.Series(tested(span)[0], parts),
        scaled.reindex(columns=names),
        pd.DataFrame({"time": times[found.rows], "transformed": g}, scaled.index),
    )


def check_hazards(fit: Fit) -> Check:
    if not term_places(fit):
        return unjudged("proportional_hazards", "The model has no hazard ratio that could change with time.")
    found = cox_zph(fit)
    if not found.tests["df"].any():
        return unjudged("proportional_hazards", "The events have too few different times to show a change.")
    return drift_check(fit, "proportional_hazards", found.tests, "over follow-up", found)

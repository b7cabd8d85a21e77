"""Proportional hazards: the score test of Grambsch and Therneau, as `cox.zph` in R's survival 3.

Each coefficient may drift as β + γ·g(t), where g is 1 less the Kaplan–Meier curve just before t.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..inference.comparison import row_groups
from ..model.fit import Fit
from ..model.follow_up import follow_up_times, schoenfeld
from ..model.spec import Term, term_columns, term_name
from ..text import listing
from .check import Check, unjudged
from .collinearity import term_places
from .drift import DRIFT_LIMIT, contrast_width, drift_check, estimated_columns


@dataclass(frozen=True, eq=False)
class Proportionality:
    """`tests` has `statistic`, `df`, `p_value` and `drift` by term. A term whose ratio differs between
    periods has a row for each, named in `period`. `overall` tests all rows together, and `large` those whose
    drift reaches the limit.

    `drift` is the fold change in the term's hazard ratio from the 10th to the 90th percentile of the event
    times. `residuals` holds each term's scaled Schoenfeld residuals, which estimate its coefficient (for
    several columns, a multiple of their effect), and `events` the `time` and its `transformed` value g,
    both by the events' row numbers. `steps` has the model's own value: by term, (first g, last g, value).
    """

    tests: pd.DataFrame
    overall: pd.Series
    large: pd.Series
    residuals: pd.DataFrame
    events: pd.DataFrame
    steps: dict[str, list[tuple[float, float, float]]]


@dataclass(frozen=True, eq=False)
class _Part:
    """A term in one period, or in all of follow-up. Those of its columns that are `used` there have these
    `coefficients`, and move the parameters along `directions`."""

    term: Term
    period: str
    rows: Mask
    used: Mask
    directions: Floats
    coefficients: Floats


def _parts(fit: Fit) -> Iterator[_Part]:
    """A term and its products with the period amount to the term once in each period."""
    places, span, periods = term_places(fit), fit.column_directions, set(fit.response.periods)
    timed = {column for column in periods if fit.groups(column)}
    alike: dict[frozenset[object], list[Term]] = {}
    for term in sorted(places, key=lambda term: len(term_columns(term) & timed)):
        alike.setdefault(frozenset(each for each in term if each.column not in timed), []).append(term)
    for term, *products in alike.values():
        if clocks := sorted(timed & set().union(*map(term_columns, (term, *products)))):
            yield from _by_period(fit, {each: places[each] for each in (term, *products)}, clocks)
        elif term_columns(term).isdisjoint(periods):  # a product with time as a number is itself a drift
            at = places[term]
            yield _Part(
                term, "", np.ones(fit.n, bool), np.ones(len(at), bool), span[:, at], fit.estimates[at]
            )


def _by_period(fit: Fit, places: dict[Term, Ints], clocks: list[str]) -> Iterator[_Part]:
    blocks = [estimated_columns(fit, [term]) for term in places]
    columns, at = np.hstack(blocks), np.concatenate(list(places.values()))
    sizes = np.linalg.norm(columns, axis=0)
    periods = pd.concat({name: row_groups(fit, name) for name in clocks}, axis=1)
    for names, found in periods.groupby(clocks, observed=True):
        rows = fit.rows.isin(found.index)
        own = blocks[0] * rows[:, None]
        if (used := own.any(axis=0)).any() and fit.response.y[rows].any():
            weights = np.linalg.lstsq(columns / sizes, own[:, used])[0] / sizes[:, None]
            coefficients = np.linalg.lstsq(own[:, used], columns @ fit.estimates[at])[0]
            period = listing(f"{fit.data.label(c)} “{name}”" for c, name in zip(clocks, names, strict=True))
            yield _Part(
                next(iter(places)), period, rows, used, fit.column_directions[:, at] @ weights, coefficients
            )


def _scaled_residuals(fit: Fit, parts: list[_Part], residuals: Floats) -> Floats:
    """(parts, events), per event and about zero. A part with several columns counts as one: its share of the
    linear predictor."""
    columns = np.array([x.directions @ (x.coefficients if x.used.sum() > 1 else [1]) for x in parts])
    lengths = np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), np.finfo(float).tiny ** 0.25)
    columns /= lengths
    return (
        np.linalg.pinv(columns @ fit.information @ columns.T, hermitian=True) / lengths @ columns @ residuals
    )


def cox_zph(fit: Fit) -> Proportionality:
    """Test proportional hazards by term. As in R, the test is the same whatever the standard errors;
    but a survey's score is set against its linearised variance."""
    times, parts = follow_up_times(fit), list(_parts(fit))
    if not parts:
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

    rows, large = [], []
    scaled: dict[str, Floats] = {}
    steps: dict[str, list[tuple[float, float, float]]] = {}
    for part, residuals in zip(parts, _scaled_residuals(fit, parts, found.residuals), strict=True):
        name, events = term_name(part.term), part.rows[found.rows]
        (test, slope), slopes = tested(part.directions), np.zeros(len(part.used))
        slopes[part.used] = np.linalg.lstsq(part.directions, slope)[0]
        width = contrast_width(fit, [part.term], slopes, part.rows)
        drift = np.exp(np.minimum(width * np.ptp(np.quantile(g[events], [0.1, 0.9])), 100))
        rows.append((*test, drift, part.period))
        if drift >= DRIFT_LIMIT:
            large.append(part.directions)
        centre = part.coefficients[0] if len(part.coefficients) == 1 else 1.0
        scaled.setdefault(name, np.zeros(len(g)))[events] = centre + events.sum() * residuals[events]
        steps.setdefault(name, []).append((g[events].min(), g[events].max(), centre))
    names, figures = pd.Index([term_name(x.term) for x in parts], name="term"), ["statistic", "df", "p_value"]
    tests = pd.DataFrame(rows, names, [*figures, "drift", "period"])
    return Proportionality(
        tests if tests["period"].any() else tests.drop(columns="period"),
        pd.Series(tested(span)[0], figures),
        pd.Series(tested(np.hstack(large))[0] if large else np.nan, figures),
        pd.DataFrame(scaled, fit.rows[found.rows], copy=False).rename_axis(columns="term"),
        pd.DataFrame({"time": times[found.rows], "transformed": g}, fit.rows[found.rows]),
        steps,
    )


def check_hazards(fit: Fit) -> Check:
    if not any(_parts(fit)):
        return unjudged("proportional_hazards", "The model has no hazard ratio that could change with time.")
    found = cox_zph(fit)
    if not found.tests["df"].any():
        return unjudged("proportional_hazards", "The events have too few different times to show a change.")
    return drift_check(fit, "proportional_hazards", found, "over follow-up")

"""Proportional odds: a logistic model at each cut, and Brant's (1990) test that their coefficients agree."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats
from ..errors import CovaryError
from ..families import with_family
from ..fitting import fit_alike
from ..influence.target import same_coefficients
from ..model.fit import Fit
from ..model.spec import ModelSpec, Term, term_columns, term_name
from .check import Check, unjudged
from .collinearity import term_places
from .drift import DRIFT_LIMIT, contrast_width, drift_check

MOST_CUTS = 8
FEWEST_A_SIDE, FEWEST_PER_COEFFICIENT = 10, 2


@dataclass(frozen=True, eq=False)
class Brant:
    """`cuts` has the logistic models, each under the highest category below its cut.

    `tests` has `statistic`, `df`, `p_value` and `drift` by term, and `overall` the first three for all.
    `drift` is the largest fold change in the term's odds ratio between two cuts, and `large` tests together
    the terms whose drift reaches the limit.
    """

    cuts: dict[str, Fit]
    tests: pd.DataFrame
    overall: pd.Series
    large: pd.Series


def models_at_cuts(fit: Fit) -> dict[str, ModelSpec]:
    """By category, the logistic model of being above it, for the cuts with enough rows on both sides."""
    names, fewest = fit.response.categories, max(FEWEST_A_SIDE, FEWEST_PER_COEFFICIENT * fit.rank)
    above = {cut: fit.sample.count(fit.response.y > cut) for cut in range(1, len(names))}
    cuts = [cut for cut, rows in above.items() if fewest <= rows <= fit.n - fewest]
    if len(cuts) > MOST_CUTS:
        cuts = [cuts[round(place)] for place in np.linspace(0, len(cuts) - 1, MOST_CUTS)]
    return {names[cut - 1]: replace(with_family(fit.spec, "logistic"), event=names[cut:]) for cut in cuts}


def _stacked(fit: Fit, cuts: Sequence[Fit]) -> tuple[Floats, Floats]:
    """The fit's coefficients at each cut, (cuts, coefficients), NaN if lacking; and their covariance.

    That is the jackknife's, from each row's DFBETAs. Brant's own, from the fitted risks, flags about one
    correct model in eight at 100 rows.
    """
    estimates, pulls = np.full((len(cuts), len(fit.names)), np.nan), []
    for found, cut in zip(estimates, cuts, strict=True):
        gradients = np.zeros((len(fit.names), len(cut.parameters)))
        for name in same_coefficients(fit, cut):
            place = fit.names.index(name)
            gradients[place] = cut.coefficient_gradients[cut.names.index(name)]
            found[place] = gradients[place] @ cut.parameters
        shares = cut.response.weighted(cut.residuals) / np.maximum(1 - cut.leverage, 0.1)
        pooled = fit.robust_rows if fit.sample.survey else fit.sample.by_unit
        pulls.append(pooled((gradients @ cut.bread @ cut.jacobian.T * shares).T))
    rows = np.hstack(pulls)
    return estimates, rows.T @ rows


def _together(terms: list[Term]) -> dict[str, list[Term]]:
    """A product is judged with the terms that it contains, and a power with its variable. Apart, their
    changes would depend on where zero lies, and largely cancel."""
    named = {frozenset(term_columns(term)): term_name(term) for term in terms}
    return {
        name: [term for term in terms if term_columns(term) <= columns]
        for columns, name in named.items()
        if not any(columns < other for other in named)
    }


def brant_test(fit: Fit) -> Brant:
    """Test proportional odds by term. Clusters and a survey's design are allowed for, if the fit has them."""
    fit.require("cuts")
    if len(fit.response.categories) < 3:
        raise CovaryError(
            "With two categories there is only one cut, so the odds cannot differ between cuts."
        )
    cuts = {}
    for name, spec in progress.each(list(models_at_cuts(fit).items())):
        with suppress(CovaryError):  # the predictors separate the two sides
            cuts[name] = fit_alike(fit, spec)
    if len(cuts) < 2:
        raise CovaryError("Fewer than two cuts have enough rows on both sides for a model of their own.")
    estimates, covariance = _stacked(fit, list(cuts.values()))
    known = np.isfinite(estimates)
    if not (known.sum(axis=0) > 1).any():
        raise CovaryError("No odds ratio can be estimated at two cuts, so there are none to compare.")

    def tested(coefficients: Sequence[int]) -> tuple[float, int, float]:
        cells = np.arange(estimates.size).reshape(estimates.shape)
        pairs = [pair for at in coefficients for pair in pairwise(cells[known[:, at], at])]
        if not pairs:
            return np.nan, 0, np.nan
        low, high = np.transpose(pairs)
        steps = np.eye(estimates.size)[high] - np.eye(estimates.size)[low]
        steps /= np.sqrt(np.diag(covariance)[low])[:, None]  # so that units do not matter
        values, vectors = np.linalg.eigh(steps @ covariance @ steps.T)
        gaps, usable = steps @ np.nan_to_num(estimates).ravel() @ vectors, values > 1e-10
        statistic, df = float((gaps[usable] ** 2 / values[usable]).sum()), int(usable.sum())
        return statistic, df, fit.sample.p_value(statistic, df)

    changes = np.nan_to_num([high - low for low, high in combinations(estimates, 2)]).T
    rows, places, large = {}, term_places(fit), set[int]()
    for name, terms in _together(list(places)).items():
        at = np.concatenate([places[term] for term in terms])
        drift = np.exp(min(contrast_width(fit, terms, changes[at]), 100))
        rows[name] = (*tested(at.tolist()), drift)
        if drift >= DRIFT_LIMIT:
            large.update(at.tolist())
    parts = ["statistic", "df", "p_value"]
    tests = pd.DataFrame(list(rows.values()), pd.Index(rows, name="term"), [*parts, "drift"])
    overall = pd.Series(tested(range(len(fit.names))), parts)
    return Brant(cuts, tests[tests["df"] > 0], overall, pd.Series(tested(sorted(large)), parts))


def check_proportional_odds(fit: Fit) -> Check:
    try:
        found = brant_test(fit)
    except CovaryError as refusal:
        return unjudged("proportional_odds", str(refusal))
    cuts = len(fit.response.categories) - 1
    where = (
        "between cuts" if len(found.cuts) == cuts else f"between the {len(found.cuts)} of {cuts} cuts tried"
    )
    return drift_check(fit, "proportional_odds", found, where, _together(list(term_places(fit))))

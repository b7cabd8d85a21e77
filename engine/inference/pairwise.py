"""Comparisons among a factor's levels: every pair, and the trend across them."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import CovaryError
from ..model.estimates import Estimate
from ..model.fit import Fit
from .comparison import Comparison, Value, check_predictor
from .contrasts import JointTest, contrast, contrasts, holm, wald_test
from .exposure_effect import effect_weights, is_standardised, standardised_ratio

Adjustment = Literal["holm", "bonferroni", "none"]
MOST_PAIRED = 20


def _levels(fit: Fit, factor: str) -> dict[str, Value]:
    """The groups in their own order, whichever is the reference."""
    check_predictor(fit, factor)
    named = fit.groups(factor)
    if not named:
        raise CovaryError(
            f"{factor} enters the model as a number, so it has no levels to compare.", column=factor
        )
    return {level: named[level] for level in fit.layout.coder(factor).levels or named}


def pairwise(fit: Fit, factor: str, adjust: Adjustment = "holm") -> pd.DataFrame:
    """Each later level against each earlier one, on the linear scale. Only `p_adjusted` is adjusted."""
    levels = _levels(fit, factor)
    if len(levels) > MOST_PAIRED:
        raise CovaryError(
            f"{factor} has {len(levels)} levels; pairwise comparisons take up to {MOST_PAIRED}."
        )
    pairs = [
        Comparison(factor, levels[a], levels[b], f"{b} vs {a}", a, b) for a, b in combinations(levels, 2)
    ]
    gradients = fit.gradient_of(np.array([effect_weights(fit, pair) for pair in pairs]))
    values = None
    if is_standardised(fit, factor):
        known = np.isfinite(gradients.sum(axis=1))
        with np.errstate(all="ignore"):  # a level without events has a rate of 0
            ratios = [standardised_ratio(fit, pair) for pair in pairs]
        values, slopes = map(np.array, zip(*ratios, strict=True))
        values, gradients = np.where(known, values, np.nan), np.where(known[:, None], slopes, np.nan)
    table = contrasts(fit, gradients, pd.Index([pair.label for pair in pairs], name="comparison"), values)
    p_values = table["p_value"].to_numpy()
    bonferroni = np.minimum(p_values * np.isfinite(p_values).sum(), 1)
    adjusted = {"holm": holm(p_values), "bonferroni": bonferroni, "none": p_values}
    if adjust not in adjusted:
        raise CovaryError(f"Unknown adjustment {adjust}. Choose holm, bonferroni or none.")
    return table.assign(p_adjusted=adjusted[adjust])


@dataclass(frozen=True)
class Trend:
    """`slope` is the change per level of a line through the levels' effects; `departure` tests that line."""

    slope: Estimate
    departure: JointTest


def trend_test(fit: Fit, factor: str) -> Trend:
    """The linear contrast over equally spaced levels, as emmeans' `poly` contrast."""
    levels = _levels(fit, factor)
    if len(levels) < 3:
        raise CovaryError(
            f"A trend needs three or more levels, and {factor} has {len(levels)}.", column=factor
        )
    first, everyone = next(iter(levels.values())), np.ones(fit.n, bool)
    against_first = [Comparison(factor, first, value, "", "", "") for value in levels.values()]
    effects = fit.gradient_of(np.array([effect_weights(fit, each, rows=everyone) for each in against_first]))
    if np.isnan(effects).any():
        raise CovaryError(
            f"A level of {factor} has no estimate, so there is no trend to test.", column=factor
        )
    scores = np.arange(len(levels)) - (len(levels) - 1) / 2
    return Trend(
        contrast(fit, scores @ effects / (scores @ scores)), wald_test(fit, np.diff(effects, 2, axis=0))
    )

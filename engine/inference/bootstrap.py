"""The bootstrap: seeded resamples as frequency weights, and intervals from their results."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from .. import progress
from ..arrays import Floats
from ..errors import CovaryError
from ..model.estimates import COLUMNS, Estimate, critical_value
from ..model.fit import Fit
from ..model.pooled_fit import PooledFit
from ..model.pooling import each_gradient, within
from ..model.refit import Refits, weightings_at_once
from ..model.rubin import df_of_draws, pooled_draws
from ..text import UpperBound, count

Interval = Literal["percentile", "normal", "bias_corrected"]
_FEWEST_EACH = 10  # resamples of one completed dataset


def replicate(fit: Fit, statistic: Callable[[Floats], Floats], reps: int, seed: int) -> Floats:
    """Apply `statistic` (weights to one row of results each, NaN on failure) to resamples of a fit's rows.

    Returns the rows that succeeded; refuses if those are fewer than half. For a pooled fit it must be a
    `partial`, whose arguments are taken from each completed dataset in turn. They share out the resamples.
    """
    fit.require("bootstrap")
    if m := len(fit.completed):
        values, parts = [], []
        for number, each in enumerate(fit.completed):
            own, share = within(statistic, number), max(ceil(reps / m), _FEWEST_EACH)
            with progress.part(number, m):
                parts.append(replicate(each, own, share, seed * m + number))
            values.append(own(np.ones((1, fit.n)))[0])
        return pooled_draws(np.array(values), parts)
    batches = fit.sample.resamples(reps, seed, weightings_at_once(fit))
    draws = np.concatenate([statistic(weights) for weights in batches])
    draws = draws[np.isfinite(draws).reshape(reps, -1).all(axis=1)]
    if len(draws) < max(reps / 2, 2):
        raise CovaryError(
            f"{reps - len(draws):,} of {reps:,} resamples could not be fitted, because they lost a rare "
            "level or separated. Merge rare levels or use a smaller model."
        )
    return draws


def resampled_contrasts(fit: Fit, gradients: Floats, reps: int, seed: int) -> Floats:
    """(resamples that succeeded, contrasts)."""
    return replicate(fit, partial(_refitted, fit, each_gradient(fit, gradients)), reps, seed)


def _refitted(fit: Fit, gradients: Floats, weights: Floats) -> Floats:
    return Refits(fit, weights).parameters() @ gradients.T


def failure_notes(reps: int, succeeded: int) -> tuple[str, ...]:
    if succeeded >= reps:
        return ()
    failed, verb = count(reps - succeeded, "resample"), "does" if reps - succeeded == 1 else "do"
    return (f"{failed} of {reps:,} lost a level or had no finite estimate, and {verb} not count.",)


def draws_df(fit: Fit, draws: Floats) -> float:
    """The degrees of freedom of one quantity's bootstrap interval."""
    if isinstance(fit, PooledFit) and len(draws):
        return df_of_draws(draws, len(fit.completed), fit.complete_df)
    return fit.resampling_df


def bootstrap_estimate(
    value: float, draws: Floats, confidence: float, method: Interval = "percentile", df: float = np.inf
) -> Estimate:
    """The P value is the smallest two-sided level at which this kind of interval excludes zero. With every
    draw on one side of zero it is an `UpperBound`: what one draw on the other side would give. With
    `df`, limits lie as far out among the draws as t lies beyond z (Hesterberg's expanded interval)."""
    error, z = float(draws.std(ddof=1)), critical_value(confidence, df)
    statistic = value / error if error else np.nan
    if method == "normal":
        p_value = 2 * special.stdtr(df, -abs(statistic))
        return Estimate(value, error, statistic, float(p_value), value - z * error, value + z * error)

    def score(share: float) -> float:
        return float(special.ndtri(np.clip(share, 0.5 / len(draws), 1 - 0.5 / len(draws))))

    bias = score(float((draws < value).mean())) if method == "bias_corrected" else 0.0
    low, high = np.quantile(draws, special.ndtr([2 * bias - z, 2 * bias + z]))
    below_zero = float((draws < 0).mean() + (draws == 0).mean() / 2)
    one_sided = below_zero in (0, 1)
    share = abs(below_zero - 1 / len(draws)) if one_sided else below_zero
    p_value = float(2 * special.stdtr(df, -abs(score(share) - 2 * bias)))
    p_value = UpperBound(p_value) if one_sided else p_value
    return Estimate(value, error, statistic, p_value, float(low), float(high))


def bootstrap_contrasts(
    fit: Fit, gradients: Floats, index: Sequence[str], reps: int, seed: int
) -> pd.DataFrame:
    """`contrasts`, with bootstrap standard errors and percentile limits. Notes are in `.attrs["notes"]`."""
    draws = resampled_contrasts(fit, gradients, reps, seed)
    rows = [
        bootstrap_estimate(value, column, fit.spec.confidence, df=draws_df(fit, column))
        for value, column in zip(gradients @ fit.parameters, draws.T, strict=True)
    ]
    table = pd.DataFrame(rows, index=index, columns=COLUMNS)
    table.attrs["notes"] = failure_notes(reps, len(draws))
    return table


def bootstrap(fit: Fit, reps: int = 1000, seed: int = 1) -> pd.DataFrame:
    """Bootstrap standard errors and percentile limits by coefficient. Notes are in `.attrs["notes"]`."""
    table = bootstrap_contrasts(fit, fit.coefficient_gradients, fit.names, reps, seed)
    return table.reindex(fit.coefficients.index)

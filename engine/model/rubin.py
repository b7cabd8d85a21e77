"""Rubin's rules and the D1 test, as R's `mice::pool` and `mice::D1`. The first axis is the imputations'."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..arrays import Floats

_LEAST_SHARE = 1e-4


class Pool(NamedTuple):
    """`fmi` is the fraction of missing information."""

    estimate: Floats
    std_error: Floats
    df: Floats
    fmi: Floats


def _barnard_rubin(share: Floats | float, df: float, between_df: float) -> Floats:
    """`share` is the part of the variance that imputation adds, and `df` is that of complete data."""
    share = np.maximum(share, _LEAST_SHARE)
    return 1 / (share**2 / between_df + (df + 3) / ((df + 1) * df * (1 - share)))


def pool(values: Floats, variances: Floats, df: float) -> Pool:
    m = len(values)
    with np.errstate(all="ignore"):
        added = (1 + 1 / m) * values.var(axis=0, ddof=1)
        total = variances.mean(axis=0) + added
        share = np.where(variances.any(axis=0), added / total, 0)
        left = _barnard_rubin(share, df, m - 1)
    return Pool(values.mean(axis=0), np.sqrt(total), left, share + (1 - share) * 2 / (left + 3))


def between(values: Floats) -> Floats:
    """What imputation adds to the covariance of some estimates."""
    m, apart = len(values), values - values.mean(axis=0)
    return (1 + 1 / m) * apart.T @ apart / (m - 1)


def d1(values: Floats, within: Floats, df: float) -> tuple[float, float, float]:
    """F, its second degrees of freedom and P, for estimates all being zero (Li and others 1991).

    The degrees of freedom are Reiter's (2007). His series fails with very few imputations or complete-data
    degrees of freedom, and there Barnard and Rubin's stand in.
    """
    (m, k), mean = values.shape, values.mean(axis=0)
    scale = np.sqrt(np.diag(within))
    if not k or not (scale > 0).all() or np.linalg.cond(within / np.outer(scale, scale)) > 1e12:
        return np.nan, df, np.nan
    rise = np.trace(np.linalg.solve(within, between(values))) / k
    f, t = float(mean @ np.linalg.solve(within, mean) / (k * (1 + rise))), k * (m - 1)
    a, best = rise * t / max(t - 2, 1), (df + 1) / (df + 3) * df
    c1, c2 = best - 2 * (1 + a), best - 4 * (1 + a)
    if t > 4 and c2 > 0:
        series = c1 / ((1 + a) ** 2 * c2) + 8 * c1 / ((1 + a) * c2**2) + 4 / ((1 + a) * c2)
        series += 4 / (c2 * c1) + 16 * c1 / c2**3 + 8 / c2**2
        left = 4 + 1 / (1 / c2 + a**2 * series / (t - 4))
    else:
        left = _barnard_rubin(rise / (1 + rise), df, t)
    return f, float(left), float(special.fdtrc(k, left, f))


def pooled_draws(values: Floats, draws: list[Floats]) -> Floats:
    """Each imputation's bootstrap `draws` about its `values`, as one set about the pooled value.

    Their variance is Rubin's: the mean of the bootstrap variances, plus what imputation adds.
    """
    m, mean = len(values), values.mean(axis=0)
    centre = np.mean([each.mean(axis=0) for each in draws], axis=0)
    apart = (values - mean) * np.sqrt((m + 1) / (m - 1))
    parts = (
        centre + shift + (each - each.mean(axis=0)) * np.sqrt(len(each) / (len(each) - 1))
        for shift, each in zip(apart, draws, strict=True)
    )
    return np.concatenate(list(parts))


def df_of_draws(draws: Floats, m: int, df: float) -> float:
    """Barnard and Rubin's, for any function of `pooled_draws`, in which each imputation has its stretch."""
    added = np.var([each.mean() for each in np.array_split(draws, m)])
    return float(_barnard_rubin(min(added / draws.var(), 0.99) if draws.var() else 0.0, df, m - 1))

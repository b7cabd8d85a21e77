"""Counts: dispersion, and how often each count occurs against how often the model expects it."""

import numpy as np
import pandas as pd
from scipy import special

from ..model.fit import Fit
from .check import CHANCE, Check, against_limit, beside, unjudged, verdict_of
from .residuals import EXACT_FIT

DISPERSION_LIMIT = 1.5
_MOST_BARS, _MOST_MEANS = 20, 5_000


def count_frequencies(fit: Fit) -> pd.DataFrame:
    """The rows `observed` and `expected` with a count from `low` to `high`; the last range is open."""
    fit.require("counts")
    y = fit.response.y
    first, top = np.floor(np.quantile(y, [0.005, 0.995]))
    first = 0 if top < _MOST_BARS else first
    width = max(np.ceil((top - first) / _MOST_BARS), 1)
    highs = np.arange(first + width - 1, max(top, first + width), width)
    # Rows with nearly the same mean are pooled, which bounds the work on large data.
    starts = np.unique(np.linspace(0, fit.n, _MOST_MEANS, endpoint=False).astype(int))
    sizes = np.diff(np.r_[starts, fit.n])
    means = np.add.reduceat(np.sort(fit.fitted), starts) / sizes
    if alpha := fit.dispersion:
        below = special.betainc(1 / alpha, highs[:, None] + 1, 1 / (1 + alpha * means))
    else:
        below = special.pdtr(highs[:, None], means)
    return pd.DataFrame(
        {
            "low": np.r_[0, highs + 1],
            "high": np.r_[highs, np.inf],
            "observed": np.bincount(np.searchsorted(highs, y), minlength=len(highs) + 1),
            "expected": np.diff(np.r_[0, below @ sizes, fit.n]),
        }
    )


def _chance(fit: Fit, dispersion: float, df: int) -> float:
    """P for Pearson's χ², from the gamma distribution with its mean and variance. Small expected counts
    make that variance far more than the usual 2 df."""
    variances = np.maximum((fit.fitted * (1 + (fit.dispersion or 0) * fit.fitted))[fit.free_rows], 1e-12)
    excess = (1 / variances).sum() - len(variances) ** 2 / variances.sum()
    shape = df**2 / (df * (2 + 6 * (fit.dispersion or 0)) + excess)
    return float(special.gammaincc(shape, shape * dispersion))


def check_dispersion(fit: Fit) -> Check:
    # A level without events is fitted exactly, so its rows would only dilute the spread of the rest.
    df = int(fit.free_rows.sum()) - len(fit.columns)
    if df < 1:
        return unjudged("dispersion", EXACT_FIT)
    dispersion = fit.stats["pearson_dispersion"] * fit.df_residual / df
    p_value = _chance(fit, dispersion, df)
    large = dispersion > DISPERSION_LIMIT
    verdict = verdict_of(large, large and p_value < CHANCE)
    seen = f"vary {beside(dispersion, DISPERSION_LIMIT, 2)} times as much as the model expects"
    if large and fit.robust:
        verdict, finding = "fine", f"The robust standard errors allow for counts that {seen}."
    elif dispersion <= 1:
        finding = f"Counts {seen}, so there is no sign of overdispersion."
    else:
        finding = f"Counts {seen}{against_limit(verdict, f'{DISPERSION_LIMIT}')}"
    table = pd.DataFrame({"dispersion": [dispersion], "df": df, "p_value": p_value})
    return Check("dispersion", verdict, finding, table=table)

"""Counts: dispersion, and how often each count occurs against how often the model expects it."""

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from ..data.numbering import table_rows
from ..model.fit import Fit
from .check import CHANCE, Check, Verdict, against_limit, beside, unjudged, verdict_of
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


def _verdict(dispersion: float, p_value: float) -> Verdict:
    large = dispersion > DISPERSION_LIMIT
    return verdict_of(large, large and p_value < CHANCE)


def _chance(variances: Floats, dispersion: float, df: int, alpha: float = 0) -> float:
    """P for Pearson's χ², from the gamma distribution with its mean and variance. Small expected counts
    make that variance far more than the usual 2 df."""
    variances = np.maximum(variances, 1e-12)
    excess = (1 / variances).sum() - len(variances) ** 2 / variances.sum()
    shape = df**2 / (df * (2 + 6 * alpha) + excess)
    return float(special.gammaincc(shape, shape * dispersion))


def check_dispersion(fit: Fit) -> Check:
    # A level without events is fitted exactly, so its rows would only dilute the spread of the rest.
    df = int(fit.free_rows.sum()) - len(fit.columns)
    if df < 1:
        return unjudged("dispersion", EXACT_FIT)
    dispersion = fit.stats["pearson_dispersion"] * fit.df_residual / df
    alpha = fit.dispersion or 0
    p_value = _chance((fit.fitted * (1 + alpha * fit.fitted))[fit.free_rows], dispersion, df, alpha)
    verdict = _verdict(dispersion, p_value)
    seen = f"vary {beside(dispersion, DISPERSION_LIMIT, 2)} times as much as the model expects"
    if verdict != "fine" and fit.robust:
        verdict, finding = "fine", f"The robust standard errors allow for counts that {seen}."
    elif dispersion <= 1:
        finding = f"Counts {seen}, so there is no sign of overdispersion."
    else:
        finding = f"Counts {seen}{against_limit(verdict, f'{DISPERSION_LIMIT}')}"
    table = pd.DataFrame({"dispersion": [dispersion], "df": df, "p_value": p_value})
    return Check("dispersion", verdict, finding, table=table)


def extra_binomial(fit: Fit) -> tuple[Verdict, str] | None:
    """For events out of trials: whether the table's rows differ more than independent people would let them,
    by Pearson's χ². Nothing where that cannot be told."""
    if not fit.spec.non_events or fit.spec.frequency or fit.sample.matched_by:
        return None
    free = fit.free_rows & (fit.fitted < 1)  # a model of risk ratios can expect more
    rows, risks = pd.factorize(table_rows(fit.data, fit.rows.to_numpy()[free]))[0], fit.fitted[free]
    gaps, variances = np.bincount(rows, fit.response.y[free] - risks), np.bincount(rows, risks * (1 - risks))
    if (df := len(gaps) - len(fit.columns)) < 1:
        return None
    dispersion = float((gaps**2 / np.maximum(variances, 1e-12)).sum() / df)
    verdict = _verdict(dispersion, _chance(variances.astype(float), dispersion, df))
    return verdict, (
        f"Events vary {beside(dispersion, DISPERSION_LIMIT, 2)} times as much between the table's rows as "
        f"the model expects{against_limit(verdict, f'{DISPERSION_LIMIT}')}"
    )

"""Normality of a linear model's residuals: long tails matter while the rows are too few to average them.

A mean of n errors has 1/√n of their skewness and 1/n of their excess kurtosis. Those are what is judged.
However many the rows, an exposure's estimate averages no more errors than its smallest group has.
"""

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from ..inference.comparison import row_groups
from ..model.fit import Fit
from ..text import count
from .check import CHANCE, Check, unjudged, verdict_of
from .residuals import EXACT_FIT, standardised_residuals

MEAN_SKEWNESS, MEAN_KURTOSIS = 0.05, 0.005
GROUP_SKEWNESS = 0.2  # Cochran's rule: 25 rows times the square of the skewness
_FEWEST_ROWS = 8


def check_normality(fit: Fit, exposure: str | None = None) -> Check:
    from scipy import stats

    if fit.fits_exactly:
        return unjudged("normality", EXACT_FIT)
    values = standardised_residuals(fit).to_numpy()
    n = len(values)
    if n < _FEWEST_ROWS or fit.df_residual < 3 or values.std() < 1e-6:
        return unjudged("normality", "There are too few residuals to judge their shape.")
    skewness, kurtosis = stats.skew(values), stats.kurtosis(values)
    n, noun = fit.sample.people, "person" if fit.sample.person else fit.data.noun
    limit, rows = MEAN_SKEWNESS * np.sqrt(n), count(n, noun)
    everyone = rows
    if exposure and fit.groups(exposure):
        codes = row_groups(fit, exposure).cat.codes.to_numpy()
        smallest = min(fit.sample.people_among(codes == code) for code in np.unique(codes))
        if GROUP_SKEWNESS * np.sqrt(smallest) < min(limit, abs(skewness)):
            limit = GROUP_SKEWNESS * np.sqrt(smallest)
            rows = f"the {count(smallest, noun)} in the smallest group of {fit.data.label(exposure)}"
    table = pd.DataFrame(
        {
            "value": [skewness, kurtosis],
            "limit": [limit, MEAN_KURTOSIS * n],
            "p_value": [
                stats.skewtest(values).pvalue,
                stats.kurtosistest(values, alternative="greater").pvalue,
            ],
        },
        pd.Index(["skewness", "excess kurtosis"], name="measure"),
    )
    large = np.array([abs(skewness), kurtosis]) > table["limit"]
    table["flagged"] = large & (table["p_value"] < CHANCE / 2)
    figures = f"skewness {skewness:z.2f}, excess kurtosis {kurtosis:z.2f}".replace("-", "−")
    if table["flagged"].any():
        tails = "Tails are" if abs(skewness) < 0.5 else f"The {'upper' if skewness > 0 else 'lower'} tail is"
        finding = f"{tails} long for {rows}: {figures}."
    elif large.any():
        finding = f"The residuals' shape ({figures}) would matter for {rows}, but chance could explain it."
    elif abs(skewness) > 0.5 or kurtosis > 1:
        finding = f"Residuals are not normal ({figures}), but {everyone} are enough for the intervals."
    else:
        finding = f"Neither tail of the residuals is long enough to matter: {figures}."
    return Check("normality", verdict_of(large.any(), table["flagged"].any()), finding, table=table)


def normal_density(z: Floats) -> Floats:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def kernel_density(z: Floats, at: Floats) -> Floats:
    """With Silverman's bandwidth, over a fine summary of the values that bounds the work."""
    spread = min(z.std(), np.ptp(np.quantile(z, [0.25, 0.75])) / 1.34) or 1.0
    width = max(0.9 * spread * len(z) ** -0.2, 0.05)
    centres, sizes = np.unique(np.round(z / width * 4) * width / 4, return_counts=True)
    return normal_density((at[:, None] - centres) / width) @ sizes / (len(z) * width)


def normal_quantiles(values: pd.Series, most: int | None = None) -> pd.DataFrame:
    """A Q–Q plot by row: `expected` as R's `qqnorm`, `observed`, and the pointwise 95% envelope of a normal
    sample's order statistics (`low`, `high`). `most` bounds the rows, keeping the furthest in both tails."""
    n, order = len(values), np.argsort(values.to_numpy())
    ranks = np.arange(1, n + 1)
    if most is not None and n > most:
        tail = most // 6
        spaced = special.ndtr(np.linspace(-1, 1, most - 2 * tail) * special.ndtri(1 - tail / n))
        ranks = np.unique(np.r_[ranks[:tail], np.ceil(spaced * n).astype(int), ranks[-tail:]])
    offset = 3 / 8 if n <= 10 else 0.5
    low, high = (special.ndtri(special.betaincinv(ranks, n + 1 - ranks, share)) for share in (0.025, 0.975))
    drawn = values.iloc[order[ranks - 1]]
    expected = special.ndtri((ranks - offset) / (n + 1 - 2 * offset))
    return pd.DataFrame({"expected": expected, "observed": drawn, "low": low, "high": high})

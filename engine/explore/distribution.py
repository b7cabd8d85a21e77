"""One numeric column's shape, with its gaps and extreme values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..data.dataset import Dataset, as_dataset
from ..data.edit import column_of
from ..errors import CovaryError

FENCE = 3.0
GAP_SHARE = 0.25
FEWEST_FOR_GAPS = 30
MOST_BINS = 60


@dataclass(frozen=True)
class Gap:
    """No value lies strictly between `low` and `high`; `below` and `above` count the rows on each side."""

    low: float
    high: float
    below: int
    above: int


@dataclass(frozen=True)
class Distribution:
    """`summary` has n, missing, mean, sd, min, q1, median, q3, max and skewness, from the finite values.

    `extremes` holds the values beyond `fences` by row number, the farthest first.
    """

    column: str
    summary: dict[str, float]
    edges: Floats
    counts: Ints
    fences: tuple[float, float]
    extremes: pd.Series
    gaps: tuple[Gap, ...]


def _fences(ordered: Floats) -> tuple[float, float]:
    """Tukey's outer fences. If the middle half is one value (many zeros), they stretch to the others."""
    low, high = np.quantile(ordered, [0.25, 0.75])
    if low == high and len(others := ordered[ordered != low]):
        low, high = min(low, np.quantile(others, 0.25)), max(high, np.quantile(others, 0.75))
    return float(low - FENCE * (high - low)), float(high + FENCE * (high - low))


def _gaps(ordered: Floats, fences: tuple[float, float]) -> tuple[Gap, ...]:
    """Empty stretches of a quarter of the range. A wild value hides any other, so look without those too."""
    found = set()
    for part in (ordered, ordered[(ordered >= fences[0]) & (ordered <= fences[1])]):
        widths = np.diff(part)
        if len(part) >= FEWEST_FOR_GAPS and widths.any():
            # The even steps of a count or a score are not gaps.
            wide = (widths >= GAP_SHARE * (part[-1] - part[0])) & (widths > 3 * widths[widths > 0].min())
            found |= {int(np.searchsorted(ordered, part[place + 1])) for place in np.flatnonzero(wide)}
    return tuple(
        Gap(float(ordered[at - 1]), float(ordered[at]), at, len(ordered) - at) for at in sorted(found)
    )


def _edges(ordered: Floats) -> Floats:
    """Bins of a round width. Whole numbers get whole widths, so that each bin spans as many of them."""
    low, span = ordered[0], ordered[-1] - ordered[0]
    whole = bool((ordered == np.round(ordered)).all())
    wanted = span / np.clip(2 * np.sqrt(len(ordered)), 8, MOST_BINS) or 1.0
    wanted = max(wanted, 1.0 if whole else 0.0, 1e-12 * abs(low))
    widths = 10 ** np.floor(np.log10(wanted)) * np.array([1, 2, 5, 10])
    width = widths[np.argmax(widths >= wanted)]
    start = np.floor(low / width) * width - (0.5 if whole else width * 1e-6)
    return start + width * np.arange((ordered[-1] - start) // width + 2)


def distribution(data: Dataset | pd.DataFrame, column: str) -> Distribution:
    values = column_of(as_dataset(data), column, "numeric")
    usable = values[np.isfinite(values)]
    if usable.empty:
        raise CovaryError(f"{column} is missing in every row. Choose another column.", column=column)
    ordered = np.sort(usable.to_numpy())
    summary = {"n": len(ordered), "missing": values.isna().sum(), "mean": usable.mean(), "sd": usable.std()}
    quartiles = np.quantile(ordered, [0, 0.25, 0.5, 0.75, 1])
    summary |= dict(zip(("min", "q1", "median", "q3", "max"), quartiles, strict=True), skewness=usable.skew())
    fences, edges = _fences(ordered), _edges(ordered)
    extremes = values[(values < fences[0]) | (values > fences[1])]
    return Distribution(
        column,
        {name: float(number) for name, number in summary.items()},
        edges,
        np.histogram(ordered, edges)[0],
        fences,
        extremes.sort_values(key=lambda x: -(x - summary["median"]).abs(), kind="stable"),
        _gaps(ordered, fences),
    )

"""LOWESS at a bounded number of points, in time that grows in step with the rows."""

import numpy as np

from .arrays import Floats

_POINTS = 60
_MOST_VALUES = 2_000


def lowess(
    x: Floats, y: Floats, span: float = 2 / 3, at: Floats | None = None, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Local linear fits with tricube weights, as R's `lowess(x, y, f = span, iter = 0, delta = 0)`.

    Returns the points (`at`, or up to 60 values across x) and the fits there. Tied values are pooled, which
    is exact. Beyond 2,000 distinct values near neighbours are pooled too, which moves the curve by far less
    than a line's width. statsmodels' version takes quadratic time and is wrong on heavily tied x. A row
    counts in proportion to any `weights`.
    """
    values, counts, sums = _pooled(np.asarray(x, float), np.asarray(y, float), weights)
    if at is None and len(values) > _POINTS:
        shares = np.linspace(0, 1, _POINTS // 2)
        wanted = np.r_[
            values[0] + shares * np.ptp(values), np.interp(shares, np.cumsum(counts) / len(x), values)
        ]
        at = values[np.unique(np.minimum(np.searchsorted(values, wanted), len(values) - 1))]
    at = values if at is None else np.asarray(at, float)
    offsets = values - at[:, None]
    distance = np.abs(offsets)
    order = np.argsort(distance, axis=1, kind="stable")
    neighbours = max(2, min(len(x), int(span * len(x) + 1e-7)))
    reach = np.minimum((np.cumsum(counts[order], axis=1) < neighbours).sum(axis=1), len(values) - 1)
    width = distance[np.arange(len(at)), order[np.arange(len(at)), reach]][:, None]
    near = np.minimum(distance / np.where(width > 0, width, np.finfo(float).tiny ** 0.25), 1)
    near = 1 - near * near * near
    kernel = near * near * near
    # A point whose neighbours all lie on the window's edge takes their mean.
    kernel = np.where(kernel.any(axis=1, keepdims=True), kernel, distance <= width)
    kernel /= (kernel @ counts)[:, None]
    centre = (kernel * offsets) @ counts
    centred = offsets - centre[:, None]
    spread = (kernel * centred * centred) @ counts
    steep = np.sqrt(spread) > 0.001 * np.ptp(values)
    slope = np.where(steep, (kernel * centred) @ sums / np.where(steep, spread, 1), 0)
    return at, kernel @ sums - slope * centre


def _pooled(x: Floats, y: Floats, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Positions in order, with the count of rows and the sum of y at each."""
    if (x[1:] < x[:-1]).any():
        order = np.argsort(x)
        x, y, weights = x[order], y[order], None if weights is None else weights[order]
    starts = np.flatnonzero(np.r_[True, x[1:] != x[:-1]])
    if merged := len(starts) > _MOST_VALUES:
        by_width = np.searchsorted(x, np.linspace(x[0], x[-1], _MOST_VALUES // 2))
        starts = np.union1d(starts[:: len(starts) // (_MOST_VALUES // 2)], np.minimum(by_width, len(x) - 1))
    counts = np.diff(np.r_[starts, len(x)]).astype(float)
    places = np.add.reduceat(x, starts) / counts if merged else x[starts]
    if weights is not None:
        counts, y = np.add.reduceat(weights, starts) / weights.mean(), y * weights / weights.mean()
    return places, counts, np.add.reduceat(y, starts)

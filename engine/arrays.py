"""Names for the array types, and the small pieces of arithmetic that are used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

CACHED = 1 << 17  # elements


def slabs(length: int, breadth: int) -> list[slice]:
    """Runs along one axis of an array, each of which fits the cache with `breadth` along the other."""
    size = max(1, CACHED // max(breadth, 1))
    return [slice(start, start + size) for start in range(0, length or 1, size)]


def variances_of(gradients: Floats, covariance: Floats) -> Floats:
    """gᵀVg for each gradient g, which lies along the last axis."""
    return ((gradients @ covariance) * gradients).sum(axis=-1)


def quantiles(x: Floats, groups: int, weights: Floats | None = None) -> Floats:
    """The points (R's type 7) that cut x into equal groups. One that falls on a row is that row's value.
    With a survey's weights, each is the first value to reach its share of them, as in `svyquantile`."""
    if weights is not None:
        return np.quantile(x, np.arange(1, groups) / groups, method="inverted_cdf", weights=weights)
    values = np.sort(x)
    place, remainder = np.divmod((len(values) - 1) * np.arange(1, groups), groups)
    return values[place] + (values[place + (remainder > 0)] - values[place]) * remainder / groups

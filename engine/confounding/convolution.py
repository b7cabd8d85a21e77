"""Σᵢ wᵢ f(xᵢ + yⱼ) for every j, in time that grows with the number of points and not with that of pairs.

Each point is shared among the four nearest nodes of a grid by Lagrange's cubic weights, and the sums are
taken between nodes. For a function as smooth as exp(−eˣ) the error is below 10⁻⁷ of the total weight.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats, Ints

_STEP = 1 / 24
_FURTHEST = 40.0  # these are logarithms of risks and hazards, so nothing changes beyond it


@dataclass(frozen=True, eq=False)
class Gridded:
    """Points, (batch, points), on a grid for each batch member and group. `first` is the lowest of a point's
    four nodes, counted through all the grids, and `shares` are its weights on them."""

    first: Ints
    shares: tuple[Floats, ...]
    start: int
    shape: tuple[int, int]

    @classmethod
    def of(cls, points: Floats, group: Ints, groups: int) -> "Gridded":
        """A point that is NaN has shares of NaN."""
        place = points.clip(-_FURTHEST, _FURTHEST) / _STEP
        below = np.floor(place)
        d = place - below
        below[np.isnan(below)] = 0
        start, nodes = int(below.min()) - 1, int(np.ptp(below)) + 4
        first = below.astype(np.intp)
        first += nodes * group - start - 1
        first += nodes * groups * np.arange(len(points))[:, None]
        inner, outer = d * (d - 1) / 6, (d + 1) * (d - 2) / 2
        shares = (inner * (2 - d), outer * (d - 1), outer * -d, inner * (d + 1))
        return cls(first, shares, start, (len(points) * groups, nodes))

    def sums(self, function: Callable[[Floats], Floats], weights: Floats, others: "Gridded") -> Floats:
        """For each of `others`, the weighted sum over the points of its own group."""
        size = self.shape[0] * self.shape[1]
        masses = np.zeros(size)
        for at, share in enumerate(self.shares):
            masses[at:] += np.bincount(self.first.ravel(), (weights * share).ravel(), size - at)
        steps = self.start + others.start + np.arange(self.shape[1] + others.shape[1] - 1)
        between = np.ascontiguousarray(sliding_window_view(function(steps * _STEP), others.shape[1]))
        totals = (masses.reshape(self.shape) @ between).ravel()
        result = np.zeros(others.first.shape)
        for at, share in enumerate(others.shares):
            result += share * totals[at:].take(others.first)
        return result

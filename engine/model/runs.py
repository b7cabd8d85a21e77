"""Running sums that start afresh in each stratum, in time proportional to the rows however many those are."""

import numpy as np

from ..arrays import Floats, Ints

_SHORT = 32


class Runs:
    """`edges` are where each run starts, then the end. Long runs are summed one by one, and short ones all
    together, a place at a time. One sum over all, less its value at each start, would lose digits."""

    def __init__(self, edges: Ints) -> None:
        starts, lengths = edges[:-1], np.diff(edges)
        short = (lengths <= _SHORT) & (len(lengths) > _SHORT)
        self._long = list(zip(starts[~short], edges[1:][~short], strict=True))
        starts, lengths = starts[short], lengths[short]
        self._places = [starts[lengths > place] + place for place in range(lengths.max(initial=0))]

    def cumulate(self, values: Floats, out: Floats) -> None:
        """Along the second axis."""
        for start, stop in self._long:
            np.cumsum(values[:, start:stop], axis=1, out=out[:, start:stop])
        for depth, places in enumerate(self._places):
            out[:, places] = values[:, places] + (out[:, places - 1] if depth else 0)

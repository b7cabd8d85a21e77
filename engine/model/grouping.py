"""Rows that belong together: a person's, a cluster's or a matched set's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints

if TYPE_CHECKING:
    from scipy import sparse


def group_numbers(frame: pd.DataFrame, columns: Sequence[str]) -> Ints:
    """Each row's combination of values, none missing, from 0 in order of appearance. `groupby` takes longer
    than a small fit."""
    codes = np.zeros(len(frame), np.intp)
    for column in columns:
        codes = pd.factorize(codes * len(frame) + pd.factorize(frame[column].array)[0])[0]
    return codes


@dataclass(frozen=True, eq=False)
class Grouping:
    """`codes` numbers each row's group from 0, in order of appearance."""

    codes: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @cached_property
    def first_rows(self) -> Ints:
        return np.unique(self.codes, return_index=True)[1]

    @cached_property
    def _members(self) -> "sparse.csc_array":
        from scipy import sparse  # here, so that the first page does not wait for it

        rows = len(self.codes)
        return sparse.csc_array((np.ones(rows), self.codes, np.arange(rows + 1)), (len(self.sizes), rows))

    def sums(self, values: Floats) -> Floats:
        """Of (rows,) or (rows, columns), by group."""
        return self._members @ values

    def vary(self, values: Floats) -> np.ndarray:
        """Whether (rows,), or each of (rows, columns), differs within any group by more than rounding."""
        gaps = np.abs(values - values[self.first_rows[self.codes]]).max(axis=0)
        return gaps > 1e-9 * np.ptp(values, axis=0) + 1e-13 * np.abs(values).max(axis=0)

    def copies(self, resample: Floats | None) -> Floats:
        """How often each group was drawn, from one resample's weights, (1, rows). A person drawn twice counts
        as two people."""
        if resample is None:
            return np.ones(len(self.sizes))
        (weights,) = resample
        copies = weights[self.first_rows]
        assert (weights == copies[self.codes]).all(), "groups are drawn whole"
        return copies

"""Rows that belong together: a person's, a cluster's or a matched set's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints


def group_numbers(frame: pd.DataFrame, columns: Sequence[str]) -> Ints:
    """Each row's combination of values, none missing, from 0 in order of appearance. `groupby` takes longer
    than a small fit."""
    codes = np.zeros(len(frame), np.intp)
    for column in columns:
        codes = pd.factorize(codes * len(frame) + pd.factorize(frame[column].array)[0])[0]
    return codes


def is_constant_within(values: pd.Series | Ints, groups: Ints) -> bool:
    """Whether all the rows of each group have one value."""
    codes = pd.factorize(values)[0]
    each = np.empty(groups.max() + 1, int)
    each[groups] = codes
    return bool((codes == each[groups]).all())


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

    def sums(self, values: Floats) -> Floats:
        """Of (rows,) or (rows, columns), by group."""
        sums = [np.bincount(self.codes, column) for column in np.atleast_2d(values.T)]
        return np.array(sums, float).reshape(*values.shape[1:], len(self.sizes)).T

    def vary(self, values: Floats) -> bool:
        """Whether (rows,) differ within any group by more than rounding."""
        gap = np.abs(values - values[self.first_rows][self.codes]).max()
        return bool(gap > 1e-9 * np.ptp(values) + 1e-13 * np.abs(values).max())

    def copies(self, resample: Floats | None) -> Floats:
        """How often each group was drawn, from one resample's weights, (1, rows). A person drawn twice counts
        as two people."""
        if resample is None:
            return np.ones(len(self.sizes))
        (weights,) = resample
        copies = weights[self.first_rows]
        assert (weights == copies[self.codes]).all(), "groups are drawn whole"
        return copies

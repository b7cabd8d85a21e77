"""The rows of each person, and which columns stay the same across them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Ints, Mask
from ..data.dataset import Dataset


@dataclass(frozen=True)
class People:
    """The rows that share a value of `column` are one person's."""

    data: Dataset
    column: str

    @cached_property
    def codes(self) -> Ints:
        """Each row's person, from 0 in order of appearance; -1 where it is missing."""
        return pd.factorize(self.data[self.column])[0]

    @cached_property
    def size(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    def _first(self, rows: Mask) -> Ints:
        """The position of each person's first row among these, or -1."""
        (places,) = np.nonzero(rows & (self.codes >= 0))
        first = np.full(self.size, -1)
        first[self.codes[places[::-1]]] = places[::-1]
        return first

    @cached_property
    def first_rows(self) -> Ints:
        return self._first(self.codes >= 0)

    def rows_each(self, rows: Mask | bool = True) -> Ints:
        """How many of these rows each person has."""
        return np.bincount(self.codes[rows & (self.codes >= 0)], minlength=self.size)

    def first_shared(self) -> Mask | None:
        """The rows of the first person who has several."""
        (several,) = np.nonzero(self.rows_each() > 1)
        return self.codes == several[0] if len(several) else None

    def value_of(self, column: str) -> tuple[Ints, Ints]:
        """The position of each person's first value, or -1; and the people who also have another value."""
        values = pd.factorize(self.data[column])[0]
        known = (values >= 0) & (self.codes >= 0)
        first, owners = self._first(known), self.codes[known]
        return first, np.unique(owners[values[known] != values[first[owners]]])

    def varies(self, column: str) -> bool:
        return bool(len(self.value_of(column)[1]))

    def gaps(self, column: str) -> Mask:
        """The rows that lack a value which their person has in another row."""
        missing = self.data[column].isna().to_numpy()
        return missing & np.append(self.rows_each(~missing) > 0, False)[self.codes]

    def is_recorded_once(self, column: str) -> bool:
        """Whether most people have a value, nearly all of them in one row only, and none has two values."""
        given = self.rows_each(self.data[column].notna().to_numpy())
        once, any_ = (given == 1).sum(), (given > 0).sum()
        is_once = 2 * any_ > self.size and once >= 0.9 * any_
        return bool(is_once and self.gaps(column).any() and not self.varies(column))

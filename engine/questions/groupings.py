"""Columns that gather rows into people or sampling units, known by their structure and not by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..model.sample import complete_rows

_FEWEST, _SORTED, _MANY = 5, 10, 30  # groups
_GLANCE, _MOST_ROWS = 200, 100_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that may name groups. `codes` numbers each row's value from 0, in the order of the values,
    which are `numbers` unless they are labels."""

    column: str
    codes: Ints
    numbers: Floats | None

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @property
    def size(self) -> int:
        return len(self.sizes)

    def means(self, values: Floats | Ints) -> Floats:
        return np.bincount(self.codes, values) / self.sizes

    def likeness(self, values: Floats | Ints) -> tuple[float, float]:
        """The intraclass correlation of the values, and its P value, by one-way analysis of variance."""
        within, total = ((values - self.means(values)[self.codes]) ** 2).sum(), values.var() * len(values)
        if total < 1e-12 or self.size in (1, len(values)):
            return 0.0, 1.0
        df = self.size - 1, len(values) - self.size
        ratio = max(total - within, 0) / df[0] / (max(within, 1e-12 * total) / df[1])
        return (ratio - 1) / (ratio - 1 + self.sizes.mean()), special.fdtrc(*df, ratio)

    def is_quantity(self, values: Floats | Ints) -> bool:
        """Whether neighbouring numbers have like values, as ages would and people's numbers would not."""
        means = self.means(values) - values.mean()
        steps = np.diff(means) ** 2 / (1 / self.sizes[1:] + 1 / self.sizes[:-1])
        return self.numbers is not None and 2 * steps.sum() < self.sizes @ means**2

    @property
    def is_sorted(self) -> bool:
        """Whether each group's rows follow one another."""
        return int(np.count_nonzero(np.diff(self.codes))) < self.size

    @property
    def is_whole(self) -> bool:
        return self.numbers is None or not np.modf(self.numbers)[0].any()

    @property
    def is_chance(self) -> bool:
        """Whether the numbers are far apart and their rows scattered, as with ties in a measurement."""
        return (
            self.numbers is not None and float(np.ptp(self.numbers)) > 10 * self.size and not self.is_sorted
        )

    @property
    def is_numbered(self) -> bool:
        return self.numbers is not None and self.numbers[0] == 1 and self.numbers[-1] == self.size

    def steady(self, others: list["Candidate"]) -> list["Candidate"]:
        """Those that stay the same in each group, and are not nearly constant."""
        peers = np.zeros(self.size, int)
        peers[self.codes] = np.arange(len(self.codes))
        peers = peers[self.codes]
        found = [each for each in others if each is not self and each.sizes.max() < 0.9 * len(peers)]
        for rows in (slice(_GLANCE), slice(None)):
            found = [each for each in found if np.array_equal(each.codes[peers[rows]], each.codes[rows])]
        return found

    def is_label(self, values: Floats, others: list["Candidate"]) -> bool:
        """Whether the column names its groups and does not measure them. Numbers do if they have names in
        another column, run 1, 2, 3, or have a steady column, as a person has a sex."""
        if self.numbers is None:
            return True
        steady = self.steady(others)
        if any(each.numbers is None and each.size == self.size for each in steady):
            return True
        if self.is_numbered and not self.is_quantity(values):
            return True
        return not all(self.is_quantity(x.codes) for x in steady)

    def crosses(self, other: "Candidate") -> bool:
        """Whether nearly every group has every value of the other, equally often."""
        is_even = all(each.sizes.mean() >= 0.9 * each.sizes.max() for each in (self, other))
        if not is_even or self.size * other.size > 1.25 * len(self.codes):
            return False
        cells = np.bincount(self.codes * other.size + other.codes, minlength=self.size * other.size)
        return bool((cells == cells.max()).mean() >= 0.9)


def rows_read(data: Dataset, columns: Iterable[str]) -> Ints:
    """The positions of the rows that have these columns; of a large file, only the first."""
    return np.flatnonzero(complete_rows(data, columns)[0])[:_MOST_ROWS]


def groupings(data: Dataset, columns: Iterable[str], rows: Ints) -> Iterator[Candidate]:
    """Among these rows: the complete columns whose values repeat."""
    for column in columns:
        values, is_number = data[column], data.kinds[column] == "numeric"
        glance = np.unique(values.to_numpy()[:_GLANCE]) if is_number else ()
        if len(glance) > _MANY and np.nansum(np.modf(glance)[0] != 0):
            continue
        codes, labels = pd.factorize(values.iloc[rows])
        if 1 < len(labels) <= 0.75 * len(rows) and codes.min() >= 0:
            yield Candidate(column, labels.argsort().argsort()[codes], np.sort(labels) if is_number else None)


def scores(data: Dataset, column: str, rows: Ints) -> Floats:
    """The ranks of a column's values, which one wild value cannot sway."""
    codes = pd.factorize(data[column].iloc[rows], sort=True)[0]
    sizes = np.bincount(codes)
    return ((np.cumsum(sizes) - sizes / 2) / len(rows))[codes]


def repeated_unit(
    found: list[Candidate], outcome: Floats, known: set[str]
) -> tuple[Candidate, Candidate | None] | None:
    """The largest grouping that looks like people and whose rows are alike in the outcome, with the column
    that it crosses if it is a planned series of measurements. The `known` columns are no people.

    Ordinary categories also differ in the outcome, so without such a plan the groups must be many.
    """
    free = (each for each in found if each.column not in known and each.size >= _FEWEST and each.is_whole)
    for each in sorted((each for each in free if not each.is_chance), key=lambda each: -each.size):
        series = (other for other in found if other.size < each.size or other.column in known)
        within = max(filter(each.crosses, series), key=lambda other: other.size, default=None)
        values = outcome - within.means(outcome)[within.codes] if within else outcome
        correlation, p_value = each.likeness(values)
        if not (0.05 < correlation < 1 - 1e-9 and p_value < (0.01 if within else 1e-4)):
            continue
        if within and (each.is_numbered or each.steady(found) or not each.is_quantity(values)):
            return each, within
        is_many = (_SORTED if each.is_sorted else _MANY) <= each.size <= len(values) / 2
        if is_many and not within and each.is_label(values, found):
            return each, None
    return None

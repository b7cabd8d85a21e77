"""Table 1: who was studied, by exposure, with standardised differences in place of P values."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .. import progress
from ..arguments import one_or_several
from ..arrays import Floats, Ints
from ..data.dataset import Dataset, as_dataset
from ..data.edit import column_of
from ..errors import CovaryError
from ..model import survey
from ..model.grouping import group_numbers
from ..prepare.people import People
from ..text import count, listing
from .groups import MOST_GROUPS, as_groups, finite, grouping, is_categorical, summarisable
from .related_rows import matching_weights, means_of_people, shares_of_people

IMBALANCE = 0.1
SKEWED = 1.0


@dataclass(frozen=True)
class Characteristic:
    """One variable. `summary` and `missing` have a column or entry for all rows, then one for each group.

    The rows of `summary` are the levels (counts) if `categorical`, else n, mean, sd, q1, median and q3.
    `counts` has the levels' rows, unweighted. `varies` says that it changes between one person's rows.
    """

    column: str
    categorical: bool
    skewed: bool
    summary: pd.DataFrame
    missing: tuple[int, ...]
    difference: float
    counts: pd.DataFrame | None = None
    varies: bool = False


@dataclass(frozen=True)
class TableOne:
    """`sizes` counts all rows, then each of `groups`. With a `weight`, sizes and counts are its sums. With
    `sampling` weights, sizes count rows; with a `person`, people."""

    by: str | None
    groups: tuple[str, ...]
    sizes: tuple[float, ...]
    characteristics: tuple[Characteristic, ...]
    notes: tuple[str, ...]
    weight: str | None = None
    between: tuple[str, str] | None = None
    sampling: str | None = None
    person: str | None = None
    sets: tuple[str, ...] = ()

    @property
    def differences(self) -> pd.Series:
        """The standardised differences, by column."""
        return pd.Series({each.column: each.difference for each in self.characteristics}, dtype=float)


def _mean_difference(first: Floats, second: Floats) -> float:
    """(m₂ − m₁) / √((s₁² + s₂²)/2), from two summaries (n, mean, sd, ...)."""
    with np.errstate(all="ignore"):
        gap = second[1] - first[1]
        return float(gap / np.sqrt((first[2] ** 2 + second[2] ** 2) / 2)) if gap else 0.0


def _share_difference(first: Floats, second: Floats) -> float:
    """√(dᵀS⁻¹d), with d the difference in shares and S their mean covariance (Yang and Dalton 2012).

    Since S = diag((p + q)/2) − (ppᵀ + qqᵀ)/2, this is √(4c/(4 − c)) with c = Σ 2d²/(p + q). Two levels keep
    the sign of the later one's difference.
    """
    if not first.sum() or not second.sum():
        return np.nan
    p, q = first / first.sum(), second / second.sum()
    seen = p + q > 0
    c = float(np.sum(2 * (q - p)[seen] ** 2 / (p + q)[seen]))
    size = np.sqrt(4 * c / (4 - c)) if (p * q).any() else np.inf
    return float(-size if len(p) == 2 and q[1] < p[1] else size)


def _describe(values: Floats, weights: Floats | None) -> Floats:
    """The weighted variance is that of R's `cov.wt`, and weighted quartiles are values of the data."""
    known = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
    values, weights = values[known], None if weights is None else weights[known]
    if not len(values):
        return np.array([0, *[np.nan] * 5])
    if values.min() < values.max():
        mean, sd = np.average(values, weights=weights), float(np.sqrt(np.cov(values, aweights=weights)))
    else:
        mean, sd = values[0], 0.0 if len(values) > 1 else np.nan
    method: Any = "linear" if weights is None else "inverted_cdf"
    quartiles = np.quantile(values, [0.25, 0.5, 0.75], method=method, weights=weights)
    return np.array([len(values), mean, sd, *quartiles])


@dataclass(frozen=True, eq=False)
class _Rows:
    """`parts` lists all rows, then each group's; `compared` are places in it."""

    parts: list[Ints]
    names: list[str]
    compared: list[int]
    weights: Floats | None
    people: People | None
    sets: Ints | None

    def size(self, rows: Ints) -> int:
        return len(np.unique(self.people.codes[rows]) if self.people else rows)

    def summary(self, values: Floats, levels: int | None, rows: Ints, weights: Floats | None) -> Floats:
        """The counts of so many `levels`, whose codes `values` holds, or without any a number's summary."""
        known = ~np.isnan(values[rows])
        rows, weights = rows[known], None if weights is None else weights[known]
        values = values[rows]
        if self.people:
            people = self.people.codes[rows]
            weights = shares_of_people(people, np.ones(len(rows)) if weights is None else weights)
            if levels is None:
                values, weights = means_of_people(people, weights, values), None
        if levels is None:
            return _describe(values, weights)
        counts = np.bincount(values.astype(int), weights, levels).astype(float)
        return counts.round(6) if self.people else counts

    def difference(self, values: Floats, levels: int | None, summaries: list[Floats]) -> float:
        """The one between two groups; among more, the largest of any pair, without its sign."""
        found = []
        for pair in combinations(self.compared, 2):
            sides = [summaries[at] for at in pair]
            if self.sets is not None:
                rows = [self.parts[at][~np.isnan(values[self.parts[at]])] for at in pair]
                weights = matching_weights(*(self.sets[each] for each in rows))
                sides = [self.summary(values, levels, *each) for each in zip(rows, weights, strict=True)]
            found.append((_mean_difference if levels is None else _share_difference)(*sides))
        return found[0] if len(found) == 1 else float(pd.Series(found, dtype=float).abs().max())


def _characteristic(data: Dataset, column: str, rows: _Rows) -> Characteristic:
    if data.kinds[column] == "date":
        raise CovaryError(f"{column} holds dates. Make a year or a duration from it first.", column=column)
    if categorical := is_categorical(data, column):
        groups = as_groups(data, column).cat
        index, values = list(groups.categories), groups.codes.where(groups.codes >= 0).to_numpy(float)
        if len(index) > MOST_GROUPS:
            raise CovaryError(f"{column} has {len(index):,} levels, too many to list. Merge or leave it out.")
    else:
        index, values = ["n", "mean", "sd", "q1", "median", "q3"], finite(data[column]).to_numpy()
    levels = len(index) if categorical else None

    def summaries(weights: Floats | None) -> list[Floats]:
        return [
            rows.summary(values, levels, at, None if weights is None else weights[at]) for at in rows.parts
        ]

    def table(columns: list[Floats]) -> pd.DataFrame:
        return pd.DataFrame(np.column_stack(columns), index=index, columns=rows.names)

    found = summaries(rows.weights)
    return Characteristic(
        column,
        categorical,
        not categorical and bool(abs(pd.Series(values[rows.parts[0]]).skew()) > SKEWED),
        table(found),
        tuple(rows.size(part) - rows.size(part[~np.isnan(values[part])]) for part in rows.parts),
        rows.difference(values, levels, found),
        table(found if rows.weights is None else summaries(None)) if categorical else None,
        bool(rows.people and rows.people.varies(column)),
    )


def table_one(
    data: Dataset | pd.DataFrame,
    columns: Iterable[str] | None = None,
    by: str | None = None,
    weight: str | None = None,
    between: tuple[str, str] | None = None,
    sampling_weights: str | None = None,
    person: str | None = None,
    sets: str | Iterable[str] = (),
) -> TableOne:
    """Summarise `columns` (by default every one that can be) overall and in each group of `by`.

    With `weight`, a column such as person-years, each row counts in proportion to it. The standardised
    differences are `between` two groups, the reference first, or else the largest between any two.
    `sampling_weights` weight the summaries but not the sizes; rows without one are left out.

    With `person`, each counts once in all and once in every group that they have a row in: by their mean, or
    shared among their levels. With matched `sets`, the differences are those within sets.
    """
    data, sets = as_dataset(data), one_or_several(sets)
    if sum(map(bool, (sampling_weights, person, sets))) > 1 or (weight and sets):
        raise CovaryError("Table 1 takes one design: sampling weights, a person, or unweighted matched sets.")
    notes = []
    for name in (person,) if person else sets:
        if lost := int((unknown := data[name].isna().to_numpy()).sum()):
            notes.append(f"The table leaves out {data.count(lost)} where {name} is missing.")
            data = data.keeping(~unknown)
    if sampling_weights is not None:
        if not (sampled := survey.sampling_weights(data, sampling_weights) > 0).any():
            raise CovaryError(f"No row has a sampling weight: {sampling_weights} is always 0 or missing.")
        if lost := int((~sampled).sum()):
            notes.append(f"The table leaves out {count(lost, 'row')} without a sampling weight.")
            data = data.keeping(sampled)
    parts: list[Ints] = [np.arange(len(data.frame))]
    groups: tuple[str, ...] = ()
    if by is not None:
        values = grouping(data, by)
        groups, codes = tuple(values.cat.categories), values.cat.codes.to_numpy()
        parts = [np.flatnonzero(codes >= 0), *(np.flatnonzero(codes == k) for k in range(len(groups)))]
        if lost := len(codes) - len(parts[0]):
            notes.append(f"The table leaves out {data.count(lost)} where {by} is missing.")
    chosen = [
        name for name in dict.fromkeys(summarisable(data) if columns is None else columns) if name != by
    ]
    weights = None
    if weight is not None:
        weights = finite(column_of(data, weight, "numeric")).fillna(0).to_numpy()
        if negative := int((weights < 0).sum()):
            problem = f"{weight} is negative in {count(negative, 'row')}, so it cannot weight them."
            raise CovaryError(f"{problem} Correct those rows, or leave them out.", column=weight)
    if sampling_weights is not None:
        if weight is not None:
            raise CovaryError("Give sampling weights or a weight such as person-years, not both.")
        weights = data[sampling_weights].to_numpy()
    if between is not None and not (len(set(between)) == 2 and set(between) <= set(groups)):
        raise CovaryError(f"Choose two groups to compare, of these: {listing(groups) or 'none'}.")
    compared = [1 + groups.index(name) for name in between or groups]
    people = People(data, person) if person else None
    matched = group_numbers(data.frame, sets) if sets else None
    rows = _Rows(parts, ["All", *groups], compared, weights, people, matched)
    summed = weights if weight and not person else None
    sizes = tuple(rows.size(part) if summed is None else float(summed[part].sum()) for part in parts)
    found = tuple(_characteristic(data, name, rows) for name in progress.each(chosen))
    return TableOne(by, groups, sizes, found, tuple(notes), weight, between, sampling_weights, person, sets)

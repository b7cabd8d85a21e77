"""Table 1: who was studied, by exposure, with standardised differences in place of P values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Ints
from ..data.dataset import Dataset, as_dataset
from ..data.edit import column_of
from ..errors import CovaryError
from ..model import survey
from ..text import count, listing
from .groups import MOST_GROUPS, as_groups, finite, grouping, is_categorical, summarisable

IMBALANCE = 0.1
SKEWED = 1.0


@dataclass(frozen=True)
class Characteristic:
    """One variable. `summary` and `missing` have a column or entry for all rows, then one for each group.

    The rows of `summary` are the levels (counts) if `categorical`, else n, mean, sd, q1, median and q3.
    `counts` has the levels' rows, unweighted.
    """

    column: str
    categorical: bool
    skewed: bool
    summary: pd.DataFrame
    missing: tuple[int, ...]
    difference: float
    counts: pd.DataFrame | None = None


@dataclass(frozen=True)
class TableOne:
    """`sizes` counts all rows, then each of `groups`. With a `weight`, sizes and counts are its sums. With
    `sampling` weights, sizes count rows."""

    by: str | None
    groups: tuple[str, ...]
    sizes: tuple[float, ...]
    characteristics: tuple[Characteristic, ...]
    notes: tuple[str, ...]
    weight: str | None = None
    between: tuple[str, str] | None = None
    sampling: str | None = None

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


def _largest(summaries: list[Floats], difference: Callable[[Floats, Floats], float]) -> float:
    """The one difference between two groups; among more, the largest of any pair, without its sign."""
    pairs = [difference(*pair) for pair in combinations(summaries, 2)]
    return pairs[0] if len(pairs) == 1 else float(pd.Series(pairs, dtype=float).abs().max())


def _describe(values: Floats, weights: Floats | None) -> Floats:
    """The weighted variance is that of R's `cov.wt`, and weighted quartiles are values of the data."""
    known = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
    values, weights = values[known], None if weights is None else weights[known]
    if not len(values):
        return np.array([0, *[np.nan] * 5])
    varies = values.min() < values.max()
    sd = np.nan if len(values) == 1 else np.sqrt(np.cov(values, aweights=weights)) if varies else 0.0
    mean = np.average(values, weights=weights) if varies else values[0]
    method: Any = "linear" if weights is None else "inverted_cdf"
    quartiles = np.quantile(values, [0.25, 0.5, 0.75], method=method, weights=weights)
    return np.array([len(values), mean, sd, *quartiles])


def _characteristic(
    data: Dataset,
    column: str,
    parts: list[Ints],
    names: list[str],
    weights: Floats | None,
    compared: list[int],
) -> Characteristic:
    shares = [(part, None if weights is None else weights[part]) for part in parts]
    categorical, skewed, counts = is_categorical(data, column), False, None
    if data.kinds[column] == "date":
        raise CovaryError(f"{column} holds dates. Make a year or a duration from it first.", column=column)
    if categorical:
        values = as_groups(data, column)
        index, codes = list(values.cat.categories), values.cat.codes.to_numpy(np.intp) + 1
        if len(index) > MOST_GROUPS:
            raise CovaryError(f"{column} has {len(index):,} levels, too many to list. Merge or leave it out.")
        summaries: list[Floats] = [
            np.bincount(codes[part], w, len(index) + 1)[1:].astype(float) for part, w in shares
        ]
        absent, rows = codes == 0, summaries
        if weights is not None:
            rows = [np.bincount(codes[part], minlength=len(index) + 1)[1:].astype(float) for part in parts]
        counts = pd.DataFrame(np.column_stack(rows), index=index, columns=names)
    else:
        numbers = finite(data[column]).to_numpy()
        index, absent = ["n", "mean", "sd", "q1", "median", "q3"], np.isnan(numbers)
        summaries = [_describe(numbers[part], w) for part, w in shares]
        skewed = bool(abs(pd.Series(numbers[parts[0]]).skew()) > SKEWED)
    return Characteristic(
        column,
        categorical,
        skewed,
        pd.DataFrame(np.column_stack(summaries), index=index, columns=names),
        tuple(int(absent[part].sum()) for part in parts),
        _largest([summaries[at] for at in compared], _share_difference if categorical else _mean_difference),
        counts,
    )


def table_one(
    data: Dataset | pd.DataFrame,
    columns: Iterable[str] | None = None,
    by: str | None = None,
    weight: str | None = None,
    between: tuple[str, str] | None = None,
    sampling_weights: str | None = None,
) -> TableOne:
    """Summarise `columns` (by default every one that can be) overall and in each group of `by`.

    With `weight`, a column such as person-years, each row counts in proportion to it. The standardised
    differences are `between` two groups, the reference first, or else the largest between any two.
    `sampling_weights` weight the summaries but not the sizes; rows without one are left out.
    """
    data = as_dataset(data)
    notes = []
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
            notes.append(f"The table leaves out {count(lost, 'row')} where {by} is missing.")
    chosen = [
        name for name in dict.fromkeys(summarisable(data) if columns is None else columns) if name != by
    ]
    weights = None
    if weight is not None:
        weights = finite(column_of(data, weight, "numeric")).fillna(0).to_numpy()
        if negative := int((weights < 0).sum()):
            problem = f"{weight} is negative in {count(negative, 'row')}, so it cannot weight them."
            raise CovaryError(f"{problem} Correct those rows, or leave them out.", column=weight)
    sizes = tuple(len(part) if weights is None else float(weights[part].sum()) for part in parts)
    if sampling_weights is not None:
        if weight is not None:
            raise CovaryError("Give sampling weights or a weight such as person-years, not both.")
        weights = data[sampling_weights].to_numpy()
    if between is not None and not (len(set(between)) == 2 and set(between) <= set(groups)):
        raise CovaryError(f"Choose two groups to compare, of these: {listing(groups) or 'none'}.")
    compared = [1 + groups.index(name) for name in between or groups]
    rows = []
    for name in progress.each(chosen):
        rows.append(_characteristic(data, name, parts, ["All", *groups], weights, compared))
    return TableOne(by, groups, sizes, tuple(rows), tuple(notes), weight, between, sampling_weights)

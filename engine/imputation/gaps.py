"""The missing values that imputation leaves missing, and so the rows that a model can use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Ints, Mask
from ..data.dataset import Dataset
from ..data.steps import FilterRows
from ..model.sample import complete_rows, idle_rows
from ..model.spec import ModelSpec

NOTABLE = 0.05  # the share of rows from which a loss belongs in the headline
_FEWEST = 5  # rows in a group


@dataclass(frozen=True, eq=False)
class Unobserved:
    """`column` has no value in the `rows` that pass `where`, so nothing says what it would be there."""

    column: str
    where: FilterRows
    rows: Mask


def required(spec: ModelSpec) -> tuple[str, ...]:
    """The columns that are not imputed in any row. Without auxiliary columns the outcome is one: a row that
    lacks it could only repeat what the imputation assumed (von Hippel 2007)."""
    if spec.imputation and spec.imputation.auxiliary:
        return spec.needed
    return tuple(dict.fromkeys([spec.outcome.column, *spec.needed]))


def unobserved(data: Dataset, spec: ModelSpec, also: Iterable[str] = ()) -> list[Unobserved]:
    """The groups and ranges of a predictor in which another column is never observed. Those of an outcome or
    a mediator do not count: to leave out rows by them would bias the estimate."""
    if not spec.imputation:
        return []
    among, mediators = complete_rows(data, required(spec))[0], spec.imputation.mediators
    for _, idle in idle_rows(data, spec, among):
        among = among & ~idle
    names = [
        name
        for name in dict.fromkeys([*spec.columns, *also, *mediators])
        if name not in spec.needed and data.kinds.get(name) in ("numeric", "factor")
    ]
    gaps = {name: among & data[name].isna().to_numpy() for name in names}
    incomplete = {name: gap[among] for name, gap in gaps.items() if 0 < gap.sum() < among.sum()}
    found = []
    for by in (name for name in names if incomplete and name not in (spec.outcome.column, *mediators)):
        codes, values = pd.factorize(data[by].where(among), sort=True)
        is_number = data.kinds[by] == "numeric"
        for name, gap in incomplete.items():
            empty = list(_empty_runs(codes[among], gap, is_number))
            if empty and not is_number:  # the levels make one group
                empty = [np.concatenate(empty)]
            for places in empty:
                held = values[places].tolist()
                where = FilterRows(by, "in", tuple(held))
                if is_number and len(held) > 1:
                    where = FilterRows(by, "between", (held[0], held[-1]))
                found.append(Unobserved(name, where, np.isin(codes, places)))
    return found


def _empty_runs(codes: Ints, gap: Mask, is_number: bool) -> Iterator[Ints]:
    """The places of each level, or run of neighbouring numbers, whose rows all have the gap, beyond chance.
    A run of measurements must be a notable part of the data, and not just the end of a tail."""
    known = codes >= 0
    sizes = np.bincount(codes[known])
    empty = np.flatnonzero(np.bincount(codes[known], gap[known]) == sizes)
    starts = np.flatnonzero(np.diff(empty, prepend=-2) > 1) if is_number else np.arange(len(empty))
    lengths, rows = np.diff(starts, append=len(empty)), np.add.reduceat(sizes[empty], starts)
    is_large = (rows >= _FEWEST * lengths) | (rows > max(NOTABLE * len(codes), _FEWEST))
    for at in np.flatnonzero(is_large & (len(sizes) * gap.mean() ** rows < 0.01)):
        yield empty[starts[at] : starts[at] + lengths[at]]


def usable_rows(data: Dataset, spec: ModelSpec, also: Iterable[str] = ()) -> tuple[Mask, dict[str, int]]:
    """The rows that have, or are imputed, a value of the model's columns and of those in `also`; and how many
    each column loses in turn."""
    columns = tuple(dict.fromkeys([*spec.columns, *also]))
    keep, lost = complete_rows(data, required(spec) if spec.imputation else columns)
    for each in unobserved(data, spec, columns):
        if each.column in columns and (newly := int((keep & each.rows).sum())):
            lost[each.column] = lost.get(each.column, 0) + newly
            keep = keep & ~each.rows
    return keep, lost

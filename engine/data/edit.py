"""Making one `Dataset` from another. Columns that do not change are shared, not copied."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from ..arrays import Mask
from ..errors import CovaryError
from ..text import counted_rows, listing
from .dataset import Dataset
from .levels import as_factor
from .steps import OrderLevels, RenameLevels

T = TypeVar("T")
KIND_WORDS = {"numeric": "numbers", "factor": "categories", "date": "dates", "text": "text"}


def _put(mapping: Mapping[str, T], column: str, value: T | None) -> dict[str, T]:
    others = {name: each for name, each in mapping.items() if name != column}
    return {**others, column: value} if value else others


def with_column(
    data: Dataset,
    name: str,
    values: pd.Series,
    codes: Mapping[str, float] | None = None,
    value_labels: Mapping[float, str] | None = None,
) -> Dataset:
    """With a column added or replaced. Its old codes and value labels go, unless they are given again."""
    frame = data.frame.copy(deep=False)
    if name in frame:
        frame[name] = values
    else:  # Inserting into a frame of many separate columns makes pandas warn.
        frame = pd.concat([frame, values.rename(name)], axis=1)
    return replace(
        data,
        frame=frame,
        codes=_put(data.codes, name, codes),
        value_labels=_put(data.value_labels, name, value_labels),
    )


def with_label(data: Dataset, column: str, label: str, unit: str = "") -> Dataset:
    return replace(data, labels=_put(data.labels, column, label), units=_put(data.units, column, unit))


def with_note(data: Dataset, note: str) -> Dataset:
    return replace(data, notes=(*data.notes, note))


def with_levels(data: Dataset, column: str, values: pd.Series, levels: Iterable[str]) -> Dataset:
    """With a factor of these levels, each keeping the stored code that it had in `column`."""
    names, codes = pd.Index(list(levels), dtype="str"), data.codes.get(column, {})
    kept = {name: codes[name] for name in names} if all(name in codes for name in names) else None
    return with_column(data, column, values.cat.set_categories(names), codes=kept)


def without_empty_levels(data: Dataset, columns: Iterable[str]) -> Dataset:
    for column in columns:
        values = data[column]
        levels = values.cat.categories
        used = np.bincount(values.cat.codes.to_numpy(np.intp) + 1, minlength=len(levels) + 1)[1:] > 0
        if not used.all():
            data = with_levels(data, column, values, levels[used])
    return data


def column_of(data: Dataset, column: str, *kinds: str) -> pd.Series:
    """A column that must be of one of these kinds."""
    values, kind = data[column], data.kinds[column]
    if kind not in kinds:
        raise CovaryError(
            f"{column} holds {KIND_WORDS[kind]}, and this step needs {KIND_WORDS[kinds[0]]}. "
            "Change its type first.",
            column=column,
        )
    return values


def free_name(data: Dataset, wanted: str) -> str:
    """`wanted`, or `wanted_2` and so on if a column has that name."""
    names = (wanted, *(f"{wanted}_{number}" for number in range(2, len(data.kinds) + 2)))
    return next(name for name in names if name not in data.kinds)


def naming_rows(data: Dataset, rows: Mask) -> str:
    """`2 rows (7 and 31)`."""
    return counted_rows(data.frame.index[rows].tolist())


def rename_levels(step: RenameLevels, data: Dataset) -> Dataset:
    values, renamed = as_factor(column_of(data, step.column, "factor", "text")), dict(step.names)
    if not all(name.strip() for name in renamed.values()):
        raise CovaryError(f"A level of {step.column} would have no name. Name it, or treat it as missing.")
    old = values.cat.categories
    places, levels = pd.factorize(pd.Index([renamed.get(level, level) for level in old], dtype="str"))
    merged = pd.Categorical.from_codes(np.append(places, -1)[values.cat.codes.to_numpy()], levels)
    # A merged level has no one stored code, so the factor keeps its codes only through a pure renaming.
    codes = {renamed.get(level, level): code for level, code in data.codes.get(step.column, {}).items()}
    result = with_column(
        data, step.column, pd.Series(merged, index=values.index), codes if len(levels) == len(old) else None
    )
    return noting_absent(result, step.column, list(renamed), old)


def order_levels(step: OrderLevels, data: Dataset) -> Dataset:
    values = as_factor(column_of(data, step.column, "factor", "text"))
    old = values.cat.categories
    levels = dict.fromkeys([*(level for level in step.levels if level in old), *old])
    return noting_absent(with_levels(data, step.column, values, levels), step.column, list(step.levels), old)


def noting_absent(data: Dataset, column: str, named: list[str], levels: pd.Index) -> Dataset:
    if absent := [f"“{level}”" for level in named if level not in levels]:
        return with_note(data, f"{column} has no level {listing(absent, word='or')}, though a step names it.")
    return data

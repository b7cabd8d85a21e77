"""The steps that change a column in place: its type, label, missing codes and levels."""

from collections import Counter
from collections.abc import Mapping
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.dataset import Dataset
from ..data.dates import parse_dates
from ..data.edit import column_of, naming_rows, with_column, with_label, with_note, without_empty_levels
from ..data.levels import as_factor
from ..data.numbers import respelled
from ..data.steps import (
    FACTS,
    ORDER_WORDS,
    Confirm,
    ReadDates,
    ReadNumbers,
    RecodeCells,
    SetLabel,
    SetMissing,
    SetType,
)
from ..errors import CovaryError
from ..text import listing, plain
from .evaluate import by_level, level_codes
from .resolve import iso_date


def _text(values: pd.Series) -> pd.Series:
    return (values.map(plain, na_action="ignore") if values.dtype == np.float64 else values).astype("str")


def _unreadable(data: Dataset, column: str, cells: pd.Index, wanted: str, remedy: str) -> CovaryError:
    rows = naming_rows(data, _text(data[column]).isin(cells).to_numpy())
    examples = listing((f"“{cell[:40]}”" for cell in cells), most=5)
    return CovaryError(f"{column} is not {wanted} in {rows}: {examples}. {remedy}", column=column)


def not_numbers(values: pd.Series) -> list[str]:
    """The distinct cells of a text or factor column that are not plain numbers."""
    cells = pd.Index(values.dropna().unique(), dtype="str")
    return cells[~np.isfinite(pd.to_numeric(cells, errors="coerce"))].tolist()


def _to_numeric(data: Dataset, column: str, recoded: Mapping[str, float | None]) -> Dataset:
    values = column_of(data, column, "text", "factor").astype("category")
    wrong = set(not_numbers(values))
    if left := sorted(wrong.difference(recoded)):
        raise _unreadable(data, column, pd.Index(left), "a number", "Give each a number, or make it missing.")
    cells = values.cat.categories.tolist()
    numbers = (recoded[cell] if cell in recoded else float(cell) for cell in cells)
    column_values = by_level(values, (np.nan if number is None else number for number in numbers))
    return with_column(data, column, pd.Series(column_values, index=values.index))


def _to_factor(data: Dataset, column: str) -> Dataset:
    values = data[column]
    if data.kinds[column] != "numeric":
        return with_column(data, column, as_factor(_text(values)))
    places, found = pd.factorize(values, sort=True)
    labels, numbers = data.value_labels.get(column, {}), found.tolist()
    names = [labels.get(number, plain(number)) for number in numbers]
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name} ({x!r})" for name, x in zip(names, numbers, strict=True)]
    factor = pd.Series(pd.Categorical.from_codes(places, pd.Index(names, dtype="str")), index=values.index)
    return with_column(data, column, factor, codes=dict(zip(names, numbers, strict=True)))


def set_type(step: SetType, data: Dataset) -> Dataset:
    column, values = step.column, data[step.column]
    if data.kinds[column] == step.to:
        return data
    if step.to == "factor":
        return _to_factor(data, column)
    if step.to == "text":
        return with_column(data, column, _text(values))
    if data.kinds[column] == "date":
        raise CovaryError(f"{column} holds dates. To get a number, take the days between two dates.")
    if codes := data.codes.get(column):
        labels = {code: level for level, code in codes.items() if level != plain(code)}
        numbers = pd.Series(level_codes(data, column), index=values.index)
        return with_column(data, column, numbers, value_labels=labels)
    return _to_numeric(data, column, {})


def recode_cells(step: RecodeCells, data: Dataset) -> Dataset:
    # An updated file may have none of the odd cells left, and so be read as numbers already.
    if data[step.column].dtype == np.float64:
        return data
    return _to_numeric(data, step.column, dict(step.cells))


def read_numbers(step: ReadNumbers, data: Dataset) -> Dataset:
    if data[step.column].dtype == np.float64:
        return data
    cells = pd.Index(column_of(data, step.column, "text", "factor").dropna().unique(), dtype="str")
    spelled = respelled(pa.array(cells), step.decimal).cast(pa.float64()).to_numpy(zero_copy_only=False)
    if (wrong := np.isnan(spelled)).any():
        raise _unreadable(
            data, step.column, cells[wrong], "a number", "Give each a number, or make it missing."
        )
    return _to_numeric(data, step.column, dict(zip(cells, spelled.tolist(), strict=True)))


def read_dates(step: ReadDates, data: Dataset) -> Dataset:
    if data[step.column].dtype.kind == "M":
        return data
    values = _text(data[step.column]).astype("category")
    cells = values.cat.categories
    # A date stored as the number 3042021 has lost its separators and its leading zero.
    spelled = (
        cells
        if step.order == "ymd"
        else cells.str.replace(r"^(\d\d?)(\d\d)(\d{4})$", r"\1/\2/\3", regex=True)
    )
    dates = pd.DatetimeIndex(parse_dates(pd.Series(spelled), step.order))
    if dates.isna().any():
        wanted = f"a date in the order {ORDER_WORDS[step.order]}"
        remedy = "Choose another order, or treat those cells as missing first."
        raise _unreadable(data, step.column, cells[dates.isna()], wanted, remedy)
    column = dates.array.take(values.cat.codes.to_numpy(), allow_fill=True)
    data = with_column(data, step.column, pd.Series(column, index=values.index))
    if cells.str.contains(r"\d{4}").all():
        return data
    years = f"{dates.year.min()} to {dates.year.max()}"
    return with_note(data, f"{step.column} has two-digit years. Check that {years} is the right span.")


def set_label(step: SetLabel, data: Dataset) -> Dataset:
    data.kind(step.column)  # refuses an unknown column
    return with_label(data, step.column, step.label.strip(), step.unit.strip())


def missing_values(step: SetMissing, data: Dataset) -> list[object]:
    """The step's values as the column holds them; a labelled factor's may be given by code."""
    kind = data.kind(step.column)
    if kind == "date":
        return [iso_date(plain(value)) for value in step.values]
    if kind == "numeric":
        if wrong := [
            value for value in step.values if isinstance(value, str) and not_numbers(pd.Series([value]))
        ]:
            raise CovaryError(f"{step.column} holds numbers, and “{wrong[0]}” is not one. Give numbers.")
        return [float(value) for value in step.values]
    levels: dict[object, str] = {code: level for level, code in data.codes.get(step.column, {}).items()}
    return [levels.get(value, plain(value)) for value in step.values]


def set_missing(step: SetMissing, data: Dataset) -> Dataset:
    column, values = step.column, data[step.column]
    coded = values.isin(missing_values(step, data))
    if not coded.any():
        return with_note(
            data, f"{column} has no {listing(map(plain, step.values), word='or')} to make missing."
        )
    data = with_column(
        data, column, values.mask(coded), data.codes.get(column), data.value_labels.get(column)
    )
    return without_empty_levels(data, [column] if data.kinds[column] == "factor" else [])


def confirm(step: Confirm, data: Dataset) -> Dataset:
    """It asks nothing of the column, so that an answer never stands in the way of another change."""
    if step.fact not in FACTS:
        raise CovaryError(
            f"There is no fact named {step.fact} to confirm. Choose {listing(FACTS, word='or')}."
        )
    return reduce(with_note, step.notes, data)

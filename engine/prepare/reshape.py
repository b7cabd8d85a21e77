"""The steps for data that measure each person more than once. `data.numbering` explains the row numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Ints, Mask
from ..data import numbering
from ..data.dataset import Dataset
from ..data.edit import column_of, naming_rows, with_column, with_label, with_note
from ..data.levels import as_factor
from ..data.limits import check_shape
from ..data.notes import cell_text, quote
from ..data.steps import CarryValues, LongStep, ReshapeStep, ToLong, ToWide
from ..errors import CovaryError
from ..text import count, listing, plain
from .lineage import inputs
from .people import People
from .stacking import stacked

_DESCRIPTIONS = ("labels", "units", "codes", "value_labels")
_LARGEST_NUMBER = 10**15


def check_result(rows: int, columns: int) -> None:
    check_shape(rows, columns, "The reshaped table would have", "Use fewer times, rows or columns.")


def check_size(step: LongStep, data: Dataset, rows: int, columns: int) -> None:
    check_result(rows, columns)
    if int(data.frame.index.max()) * numbering.base(step) >= _LARGEST_NUMBER:
        raise CovaryError("The rows cannot be numbered after so many reshapings. Remove one of them.")


def check_columns(step: ReshapeStep) -> None:
    if twice := _repeated(inputs(step)):
        raise CovaryError(f"{listing(twice)} is used more than once. Give each column one place.")


def _check_choices(step: ToLong | ToWide) -> None:
    check_columns(step)
    names = [plain(time) for time in step.times]
    if not names or not all(name.strip() for name in names):
        raise CovaryError("Reshaping needs the times, each with a number or a name. Give them.")
    if twice := _repeated(names):
        raise CovaryError(f"The times hold {listing(twice)} more than once. Give each once.")


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, uses in Counter(names).items() if uses > 1]


def check_names(names: Sequence[str]) -> None:
    if not all(name.strip() for name in names):
        raise CovaryError("A new column has no name. Give it one.")
    if twice := _repeated(names):
        raise CovaryError(f"More than one column would be named {listing(twice)}. Choose another name.")


def reshaped(data: Dataset, step: ReshapeStep, parts: Sequence[Dataset], rows: Ints) -> Dataset:
    """The columns of the `parts`, side by side and as they are described there."""
    columns = {name: values.array for part in parts for name, values in part.frame.items()}
    described: dict[str, Any] = {
        field: {
            name: each for part in parts for name, each in getattr(part, field).items() if name in part.kinds
        }
        for field in _DESCRIPTIONS
    }
    frame = pd.DataFrame(columns, pd.Index(rows, name="row"), copy=False)
    result = replace(data, frame=frame, reshaped=(*data.reshaped, step), **described)
    return with_note(result, numbering.explanation(result))


def _time_column(step: ToLong, people: int) -> Dataset:
    places = np.tile(np.arange(len(step.times)), people)
    if not any(isinstance(time, str) for time in step.times):
        return Dataset(pd.DataFrame({step.time: np.array(step.times, dtype=float)[places]}))
    levels = pd.Index([plain(time) for time in step.times], dtype="str")
    return Dataset(pd.DataFrame({step.time: pd.Categorical.from_codes(places, levels)}))


def _check_long(step: ToLong, data: Dataset, others: Sequence[str]) -> None:
    _check_choices(step)
    if not step.measures:
        raise CovaryError("There is no measurement to stack. Choose one.")
    for name, columns in step.measures:
        if len(columns) != len(step.times) or not any(columns):
            raise CovaryError(
                f"{name} needs a column, or a gap, for each of the {count(len(step.times), 'time')}, "
                "and a column for at least one."
            )
    new = [step.person] if step.numbered else []
    check_names([*new, *others, step.time, *(name for name, _ in step.measures)])
    check_size(step, data, len(data.frame) * len(step.times), len(new) + len(others) + 1 + len(step.measures))


def to_long(step: ToLong, data: Dataset) -> Dataset:
    gone, times = {data[column].name for column in step.stacked}, len(step.times)
    others = [name for name in data.kinds if name not in gone]
    _check_long(step, data, others)
    numbers = data.frame.index.to_numpy(np.int64)
    parts = []
    if step.numbered:
        parts.append(Dataset(pd.DataFrame({step.person: np.repeat(numbers, times).astype(float)})))
    else:
        _known(data, step.person)
        if (shared := People(data, step.person).first_shared()) is not None:
            raise CovaryError(
                f"{_whose(data, step.person, shared)} is in {naming_rows(data, shared)}, so that person "
                "would have each time more than once. Leave out the extra rows, or choose another column.",
                column=step.person,
            )
    parts += [
        replace(data, frame=data.frame[others].take(np.repeat(np.arange(len(numbers)), times))),
        _time_column(step, len(numbers)),
        *(stacked(data, name, columns) for name, columns in step.measures),
    ]
    return reshaped(data, step, parts, numbering.long_numbers(step, numbers))


def _known(data: Dataset, column: str) -> None:
    if (missing := data[column].isna().to_numpy()).any():
        raise CovaryError(
            f"{column} is missing in {naming_rows(data, missing)}. Filter those rows out first.",
            column=column,
        )


def _cell(value: object) -> str:
    return quote(value) if isinstance(value, str) else cell_text(value)


def _whose(data: Dataset, column: str, rows: Mask) -> str:
    """`id 7`, from the first of these rows."""
    return f"{column} {_cell(data[column][rows].iloc[0])}"


def _one_value(people: People, column: str, advice: str) -> Ints:
    """For each person, the position of a row that holds their value, or -1."""
    data, (places, conflicts) = people.data, people.value_of(column)
    if len(conflicts):
        own = people.codes == conflicts[0]
        values = data[column][own].dropna().drop_duplicates()
        seen = listing((f"{_cell(value)} in row {row}" for row, value in values.items()), 3)
        more = f", and differs for {count(len(conflicts) - 1, 'other')} too" if len(conflicts) > 1 else ""
        raise CovaryError(
            f"{column} differs within a person: for {_whose(data, people.column, own)} it is {seen}{more}. "
            f"{advice}",
            column=column,
        )
    return places


def _taken(data: Dataset, column: str, name: str, places: Ints) -> Dataset:
    """A column's values at these positions, missing at -1, described as before but under another name."""
    described: dict[str, Mapping[str, Any]] = {
        field: {name: getattr(data, field)[column]} if column in getattr(data, field) else {}
        for field in _DESCRIPTIONS
    }
    values = data[column].array.take(places, allow_fill=True)
    return Dataset(pd.DataFrame({name: values}, copy=False), data.name, **described)  # type: ignore[arg-type]


def _time_places(step: ToWide, data: Dataset) -> Ints:
    """Each row's place among the step's times."""
    found = as_factor(column_of(data, step.time, "factor", "numeric", "text")).cat
    listed = pd.Index([plain(time) for time in step.times])
    places = listed.get_indexer(found.categories)[found.codes]
    if (other := places < 0).any():
        raise CovaryError(
            f"{_whose(data, step.time, other)} is not among this step's times. Edit the step, or filter "
            f"out {naming_rows(data, other)} first.",
            column=step.time,
        )
    return places


def to_wide(step: ToWide, data: Dataset) -> Dataset:
    _check_choices(step)
    if not step.columns:
        raise CovaryError("There is no column to spread. Choose one.")
    for column in (step.person, step.time):
        _known(data, column)
    people, times = People(data, step.person), len(step.times)
    gone = {step.time, *(data[column].name for column in step.columns)}
    others = [name for name in data.kinds if name not in gone]
    check_result(people.size, len(others) + times * len(step.columns))
    check_names([*others, *(name for column in step.columns for name in step.names(column))])

    cells = people.codes * times + _time_places(step, data)
    grid = np.full(people.size * times, -1)
    grid[cells] = np.arange(len(cells))
    if (twice_over := grid[cells] != np.arange(len(cells))).any():
        rows = cells == cells[twice_over][0]
        raise CovaryError(
            f"{_whose(data, step.person, rows)} has {_whose(data, step.time, rows)} in "
            f"{naming_rows(data, rows)}, and there is room for one. Leave out the extra rows first: there "
            f"{'is 1' if twice_over.sum() == 1 else f'are {twice_over.sum():,}'} in all.",
            column=step.time,
        )
    advice = "Spread it too, or correct it."
    parts = [_taken(data, name, name, _one_value(people, name, advice)) for name in others]
    for column in step.columns:
        for place, (name, time) in enumerate(zip(step.names(column), step.times, strict=True)):
            label = f"{data.labels[column]}, {step.when(time)}" if column in data.labels else ""
            part = _taken(data, column, name, grid[place::times])
            parts.append(with_label(part, name, label, data.units.get(column, "")))
    return reshaped(data, step, parts, data.frame.index.to_numpy(np.int64)[people.first_rows])


def carry_values(step: CarryValues, data: Dataset) -> Dataset:
    if not step.columns:
        raise CovaryError("There is no column to carry. Choose one.")
    people = People(data, step.person)
    for column in step.columns:
        places = _one_value(people, column, "Only a value that stays the same can be carried.")
        places = np.where(people.codes < 0, np.arange(len(people.codes)), np.append(places, -1)[people.codes])
        values = pd.Series(data[column].array.take(places, allow_fill=True), data.frame.index)
        data = with_column(data, column, values, data.codes.get(column), data.value_labels.get(column))
    if (nameless := people.codes < 0).any():
        return with_note(
            data, f"{step.person} is missing in {naming_rows(data, nameless)}, where nothing is filled."
        )
    return data

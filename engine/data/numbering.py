"""How the rows of reshaped data are numbered, so that each can be found in the file.

A long row's number is its wide row's, followed by the place of its time: 123 is row 12 at the third time.
Split follow-up has two times: before the exposure begins, and after.
A wide row has the number of its person's first row. Neither changes when other people are filtered out.
A person counted in a table has its row's number, followed by their place among that row's people.
"""

from typing import TypeVar

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..text import count
from .dataset import Dataset
from .steps import LongStep, ToLong

Rows = TypeVar("Rows", int, Ints)


def base(step: LongStep) -> int:
    """The power of ten that leaves room for the place of a time."""
    return int(10 ** len(str(len(step.times))))


def long_numbers(step: ToLong, rows: Ints) -> Ints:
    return (rows[:, None] * base(step) + np.arange(1, len(step.times) + 1)).ravel()


def table_rows(data: Dataset, rows: Rows) -> Rows:
    """The numbers by which a step of the recipe knows these rows."""
    return rows // data.counted.base if data.counted else rows


def distinct_table_rows(data: Dataset, rows: pd.Index) -> tuple[int, ...]:
    """The `table_rows` of these rows, in order and each once."""
    return tuple(np.unique(table_rows(data, rows.to_numpy())).tolist())


def file_rows(data: Dataset, rows: Rows) -> Rows:
    """The row of the file that each comes from: the first, where it comes from several."""
    rows = table_rows(data, rows)
    for step in data.reshaped:
        rows = rows // base(step) if isinstance(step, LongStep) else rows
    return rows


def origin(data: Dataset, row: int) -> str:
    """`row 12 of the file, week 4`; nothing unless the rows are renumbered."""
    if data.counted:
        whole, place = divmod(row, data.counted.base)
        return f"person {place} of {origin(data.counted.table, whole) or f'row {whole} of the file'}"
    if not data.reshaped:
        return ""
    last, source = data.reshaped[-1], f"row {file_rows(data, row)} of the file"
    if not all(isinstance(step, LongStep) for step in data.reshaped):
        source = f"the person in {source}"
    if isinstance(last, LongStep) and 1 <= (place := row % base(last)) <= len(last.times):
        return f"{source}, {last.when(last.times[place - 1])}"
    return source


def row_name(data: Dataset, row: int) -> str:
    """`123 (row 12 of the file, week 4)`, or the bare number."""
    return f"{row} ({origin(data, row)})" if data.renumbered else str(row)


def explanation(data: Dataset) -> str:
    """What the row numbers mean, in a sentence."""
    if data.counted:
        row = int(data.frame.index[-1])
        return f"Each person whom the table counts has a number: {row} is {origin(data, row)}."
    if not data.reshaped:
        return "Rows are numbered as in the file."
    if not isinstance(last := data.reshaped[-1], LongStep):
        return "Each row has the number of its person's first row before reshaping."
    row, digits = int(data.frame.index[-1]), len(str(len(last.times)))
    ending = "digit gives" if digits == 1 else f"{count(digits, 'digit')} give"
    return f"In a row's number, the last {ending} the place of its time: row {row} is {origin(data, row)}."

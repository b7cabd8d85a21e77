"""What the reader could not settle, and so kept as the file has it.

Each question is found in the `Dataset` and answered by steps, so a project can answer it without the file.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import starmap

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..text import count, listing, named_rows
from . import numbers
from .dataset import Dataset
from .doubt import Doubt
from .levels import level_counts
from .notes import Fix, quote, quotes
from .numbers import matches, total
from .options import DECIMALS, ReadOptions
from .steps import Confirm, DropRows, ReadNumbers, RenameLevels, SetType, Step
from .words import SUMMARY

_TWOFOLD = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_UNSURE = re.compile(r"(?i)n|min|max")
_SUBTOTAL = r"(?i).+ total|sub-?total.*"
_MOST_SUMMARIES = 10


def undecided(column: str) -> str:
    return f"The numbers in {column} fit both decimal marks, so they were read as text."


def about_cells(data: Dataset, columns: list[str]) -> Iterator[Doubt]:
    """Numbers that are text only until a question about their spelling is answered."""
    texts = data.columns("text")
    if not set(texts) & set(columns):
        return
    twofold = {name: cells for name in texts if (cells := _twofold(name, data)) is not None}
    if twofold.keys() & set(columns):
        yield _about_marks(twofold)
    for name in texts:
        if name in columns and data[name].dropna()[:20].str.fullmatch(r"\d+").all():
            yield from _about_zeros(name, data[name])


def _twofold(name: str, data: Dataset) -> pa.Array | None:
    """The distinct cells of a column whose numbers can all be read with either mark, to different effect."""
    cells = pa.array(data[name]).drop_null()
    if not total(matches(cells[:100], r"^[+-]?[\d.,]+$")) or not total(matches(cells, _TWOFOLD)):
        return None
    cells = pc.unique(cells)
    point, comma = (numbers.respelled(cells, mark).is_null() for mark in DECIMALS)
    # Among odd cells, the reader has already respelled the numbers whose mark it knew.
    is_open = not total(point) or undecided(name) in data.notes
    return cells if is_open and point.equals(comma) else None


def _about_marks(columns: dict[str, pa.Array]) -> Doubt:
    def reading(mark: str, name: str, cells: pa.Array) -> Step:
        spelled = numbers.respelled(cells, mark)
        if not spelled.null_count:
            return ReadNumbers(name, "," if mark == "," else ".")
        # The odd cells are asked about next.
        pairs = zip(cells.to_pylist(), spelled.to_pylist(), strict=True)
        return RenameLevels(name, tuple((old, new) for old, new in pairs if new not in (None, old)))

    first, cells = next(iter(columns.items()))
    cell = cells.filter(matches(cells, _TWOFOLD))[0].as_py()
    meant = {mark: numbers.meaning(cell, mark) for mark in DECIMALS}
    return Doubt.of(
        f"In {listing(columns)}, {quote(cell)} could mean {meant['.']} or {meant[',']}. Until you choose, "
        "the values stay text.",
        tuple(
            Fix(
                f"It means {number}",
                tuple(starmap(partial(reading, mark), columns.items())),
                ReadOptions(decimal=mark),
            )
            for mark, number in meant.items()
        ),
        Confirm(first, "cells"),
        question=f"What does {quote(cell)} in {first} mean?",
        columns=tuple(columns),
    )


def stray_zeros(counts: pd.Series) -> list[str]:
    """The few cells such as 05 in a column of whole numbers. Codes are padded to one width, and often."""
    cells = counts.index
    padded = cells[cells.str.match(r"0\d")]
    if not len(padded) or not cells.str.fullmatch(r"\d{1,15}").all():
        return []
    rows, widths = counts[padded].sum(), cells.str.len()
    is_code = widths.nunique() == 1 and (widths[0] > 3 or len(padded) > 3 or 10 * rows > counts.sum())
    return padded.tolist() if 2 * rows <= counts.sum() and (rows == 1 or not is_code) else []


def _about_zeros(name: str, values: pd.Series) -> Iterator[Doubt]:
    if not values.str.match(r"0\d").any() or not (padded := stray_zeros(level_counts(values))):
        return
    rows, kept = values.index[values.isin(padded)], Confirm(name, "cells")
    yield Doubt.of(
        f"{name} holds whole numbers, with a leading zero in {count(len(rows), 'cell')}: {quotes(padded)} in "
        f"{named_rows(rows, 5)}. For now it is text, which a model cannot use.",
        (
            Fix("Read as numbers", (SetType(name, "numeric"),)),
            Fix("Use as categories", (SetType(name, "factor"), kept)),
        ),
        kept,
        question=f"Does {name} hold numbers or codes?",
        columns=(name,),
    )


def about_last_rows(data: Dataset) -> Iterator[Doubt]:
    """Last rows with a label such as Total or SD, which may as well be a subject's."""
    if len(data.frame) <= 2:
        return
    for name in data.columns()[:2]:
        if data.kinds[name] not in ("text", "factor"):
            continue
        values, labels = data[name], dict[int, str]()
        for row, cell in values.iloc[:0:-1][:_MOST_SUMMARIES].items():
            if not (isinstance(cell, str) and SUMMARY.fullmatch(cell) and (values == cell).sum() == 1):
                break
            labels = {int(row): cell, **labels}
        # Max is a name, and N an answer.
        if len(labels) > 1 or any(not _UNSURE.fullmatch(cell) for cell in labels.values()):
            ending = quotes(labels.values())
            parts = values[values.str.fullmatch(_SUBTOTAL, na=False)].drop(list(labels), errors="ignore")
            if 0 < 2 * len(parts) < len(values):
                labels = {**parts.to_dict(), **labels}
                ending += f" after {quotes(parts.unique(), 3)}"
            rows = named_rows(labels)
            yield Doubt.of(
                f"The data end with {ending} in {name} ({rows}), as a summary would. "
                "For now that counts as data.",
                (Fix(f"Leave out {rows}", (DropRows(tuple(labels), "they summarise other rows"),)),),
                Confirm(name, "total", tuple(map(str, labels))),
                "Keep as data",
                question=f"{'Are' if len(labels) > 1 else 'Is'} {rows} a summary of the other rows?",
                columns=(name, *data.columns("numeric")),
            )
            return

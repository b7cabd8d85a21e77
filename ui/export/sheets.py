"""Tables as CSV and Excel files, in which text stays text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from engine import progress
from engine.errors import CovaryError

_EXCEL_ROWS, _EXCEL_CELLS = 1_048_575, 2_000_000
_EXCEL_CHARACTERS = 32_767
# The start of a cell that a spreadsheet would run, unless an apostrophe came first. Numbers and bare signs
# such as ++ run nothing. The reader takes one apostrophe off, so text that has its own gets another.
FORMULA = r"^(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?%?$|[-+/]+$)(?:'*\s*[=+\-@]|[\t\r])"
_CELLS_AT_ONCE = 50_000
_FIRST_DAY = datetime(1900, 3, 1)  # of those that Excel counts rightly


def _batches(rows: int, columns: int) -> Iterator[slice]:
    step = max(_CELLS_AT_ONCE // max(columns, 1), 1000)
    for first in range(0, max(rows, 1), step):
        progress.report(first / max(rows, 1))
        yield slice(first, first + step)


def guarded(texts: Iterable[object], risky: str = FORMULA) -> list[str]:
    starts = re.compile(risky).match
    return [f"'{text}" if starts(text) else text for text in map(str, texts)]


def _csv_column(values: pd.Series, risky: str) -> pa.Array:
    if values.dtype.kind in "fiu":
        return pa.array(values)
    codes, distinct = pd.factorize(values)
    return pa.array(guarded(distinct, risky), pa.string()).take(pa.array(codes, mask=codes < 0))


def csv_pieces(frame: pd.DataFrame, risky: str = FORMULA) -> Iterator[bytes]:
    """UTF-8, with an apostrophe before the text that matches `risky`. The index is left out."""
    # Dates are spelled as a whole column, since pandas gives a time of day to all or none.
    columns = [values.astype("str") if values.dtype.kind == "M" else values for _, values in frame.items()]
    for rows in _batches(*frame.shape):
        table = pa.table([_csv_column(each.iloc[rows], risky) for each in columns], guarded(frame, risky))
        file = io.BytesIO()
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not rows.start))
        yield file.getvalue()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """With the mark that Excel needs to read it as UTF-8."""
    return b"".join([codecs.BOM_UTF8, *csv_pieces(frame)])


def excel_problem(rows: int, columns: int) -> str:
    """Why a table cannot be an Excel file; empty if it can. The writer holds every cell in memory."""
    if rows * columns <= _EXCEL_CELLS and rows <= _EXCEL_ROWS:
        return ""
    return (
        f"Excel downloads hold at most {_EXCEL_CELLS:,} cells and {_EXCEL_ROWS:,} rows, and this has "
        f"{rows * columns:,} cells in {rows:,} rows. Download CSV, which Excel opens too."
    )


def _as_text(sheet: Any, row: int, column: int, value: str | datetime, *style: Any) -> int | None:
    """Left to itself, xlsxwriter makes formulas and links of some text, and garbles early dates."""
    if isinstance(value, str) and len(value) > _EXCEL_CHARACTERS:
        raise CovaryError(
            f"Row {row:,} has a text of {len(value):,} characters, and an Excel cell holds at most "
            f"{_EXCEL_CHARACTERS:,}. Download CSV."
        )
    usual = value == "" or (isinstance(value, datetime) and value >= _FIRST_DAY)
    return None if usual else sheet.write_string(row, column, str(value), *style)


def excel_bytes(frame: pd.DataFrame) -> bytes:
    if problem := excel_problem(*frame.shape):
        raise CovaryError(problem)
    from xlsxwriter import Workbook

    file = io.BytesIO()
    book = Workbook(file, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"})
    sheet = book.add_worksheet("Covary")
    for kind in (str, datetime, pd.Timestamp):
        sheet.add_write_handler(kind, _as_text)
    sheet.write_row(0, 0, list(map(str, frame.columns)), book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    for place in np.flatnonzero([kind.kind == "M" for kind in frame.dtypes]):
        sheet.set_column(place, place, 19)
    for rows in _batches(*frame.shape):
        part = frame.iloc[rows].astype(object)
        cells = part.where(part.notna(), None).replace({np.inf: "inf", -np.inf: "-inf"}).to_numpy().tolist()
        for row, values in enumerate(cells, rows.start + 1):
            sheet.write_row(row, 0, values)
    book.close()
    return file.getvalue()

"""The largest file that Covary reads."""

from ..errors import CovaryError
from .options import Misread

MAX_BYTES = 500 * 2**20
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
# As many as the largest text file can hold; a packed or sparse format could claim far more.
MAX_CELLS = 250_000_000

ADVICE = "Save only the rows and columns that you need, and open that."


def check_size(size: int, unpacked: bool = False) -> None:
    if size > MAX_BYTES:
        subject = "Unpacked, the file" if unpacked else "The file"
        raise CovaryError(f"{subject} is larger than the limit of {MAX_BYTES // 2**20} MB. {ADVICE}")


def check_shape(rows: int, columns: int, subject: str = "The table has", advice: str = ADVICE) -> None:
    for found, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if found > limit:
            raise CovaryError(f"{subject} {found:,} {what}, and the limit is {limit:,}. {advice}")


def check_text(lines: int, width: int, text: bytes) -> None:
    """Before a text file is split. Room is left for titles, row numbers and cells of several lines."""
    too_long = lines > MAX_ROWS + 200 and (lines > 4 * MAX_ROWS or b'"' not in text)
    if too_long or width > MAX_COLUMNS + 2 or width * lines > MAX_CELLS:
        check_shape(lines - 1, width)
    if width * lines > 10_000_000 + 5 * len(text):
        raise Misread(f"A row has {width:,} cells, but most are far shorter. Check the separator.")

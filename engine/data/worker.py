"""The program that calls calamine and ReadStat, in a process of its own: see `isolation.py`.

It is run by its path and imports nothing from Covary, so that it starts quickly. A column of text is sent
as one string, with NUL between its cells, and one of numbers as the bytes of its doubles.
"""

import io
import marshal
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import cache, lru_cache
from html import unescape
from typing import Any

Corners = tuple[tuple[int, int], tuple[int, int]]

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_SHEET = re.compile(
    rb'(?s)(?P<start><table:table [^>]*?table:name="(?P<name>[^"]*)"[^>]*(?<!/)>).*?</table:table>'
)


@lru_cache(1)
def _book(content: bytes) -> Any:
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_filelike(io.BytesIO(content))


def _with_only(content: bytes, name: str | None) -> bytes:
    """calamine lays out every sheet of an OpenDocument file at once, so the others are emptied first."""
    if not (text := _ods_text(content)):
        return content

    def emptied(sheet: re.Match[bytes]) -> bytes:
        return sheet[0] if unescape(sheet["name"].decode()) == name else sheet["start"] + b"</table:table>"

    whole, file = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for part in ("mimetype", "META-INF/manifest.xml"):
            archive.writestr(part, whole.read(part))
        archive.writestr("content.xml", _ODS_SHEET.sub(emptied, text))
    return file.getvalue()


@cache
def _ods_text(content: bytes) -> bytes:
    """The sheets of an OpenDocument file; empty for any other workbook."""
    with suppress(zipfile.BadZipFile, KeyError):
        return zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    return b""


@lru_cache(1)
def _sheet(content: bytes, name: str) -> Any:
    return _book(_with_only(content, name)).get_sheet_by_name(name, load_merged_cells=not _ods_text(content))


def sheets(content: bytes) -> dict[str, bool]:
    """Whether each worksheet is hidden, by name."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    book = _book(_with_only(content, None))
    found = (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet)
    return {each.name: each.visible != SheetVisibleEnum.Visible for each in found}


def shape(content: bytes, name: str) -> tuple[int, int]:
    sheet = _sheet(content, name)
    return sheet.height, sheet.width


def cells(content: bytes, name: str, decimal: str) -> tuple[list[str], int]:
    """A sheet's columns from its row 1, and the number of merged ranges whose value was copied."""
    sheet, text = _sheet(content, name), _ods_text(content)
    rows, (top, left), copied = sheet.to_python(), sheet.start, 0
    for (first, start), (last, end) in _ods_merged(text, name) if text else sheet.merged_cell_ranges:
        first, last, start, end = first - top, last - top, start - left, min(end - left, sheet.width - 1)
        if not (0 <= first < len(rows) and 0 <= start <= end) or (value := rows[first][start]) == "":
            continue
        # A title or a footnote across the table stays one line of text.
        is_alone = rows[first].count("") == sheet.width - 1
        if not (is_alone and end > start and (start == 0 or 3 * (end - start + 1) > 2 * sheet.width)):
            copied += 1
            for row in rows[first : last + 1]:
                row[start : end + 1] = [value] * (end - start + 1)
    spelled = ([_spell(cell, decimal) for cell in column] for column in zip(*rows, strict=True))
    return ["\0" * top + "\0".join(column) for column in spelled], copied


def _ods_merged(text: bytes, name: str) -> Iterator[Corners]:
    """calamine lists the merged ranges of Excel's formats only."""
    from xml.etree.ElementTree import iterparse

    def number(element: Any, what: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{what}", 1))

    if b"-spanned=" not in text:
        return
    sheet, row = None, 0
    for event, element in iterparse(io.BytesIO(text), ("start", "end")):
        if (event, element.tag) == ("start", f"{_ODS_TABLE}table"):
            sheet, row = element.get(f"{_ODS_TABLE}name"), 0
        elif (event, element.tag) == ("end", f"{_ODS_TABLE}table-row"):
            column = 0
            for cell in element if sheet == name else ():
                down, across = number(cell, "rows-spanned"), number(cell, "columns-spanned")
                if down * across > 1:
                    yield (row, column), (row + down - 1, column + across - 1)
                column += number(cell, "columns-repeated")
            row += number(element, "rows-repeated")
            element.clear()


def _spell(cell: object, decimal: str) -> str:
    """A cell as text, without losing a digit: sheets and text files then share every rule."""
    if isinstance(cell, str):
        return cell.replace("\0", "")
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0").replace(".", decimal)
        # One more zero, so that 1.234 cannot be mistaken for thousands.
        return text + "0" if text[-4:-3] == decimal and "e" not in text else text
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours}:{str(rest).removeprefix('0:')}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def labelled(content: bytes, reader: str, tail: bytes, settings: dict[str, Any]) -> tuple[Any, list[Any]]:
    """The description and columns of a Stata, SPSS or SAS file plus `tail`. Dates stay numbers."""
    import numpy as np
    import pyreadstat

    columns, about = getattr(pyreadstat, reader)(
        io.BytesIO(content + tail), output_format="dict", disable_datetime_conversion=True, **settings
    )

    def packed(name: str) -> str | bytes:
        if about.readstat_variable_types[name] == "string":
            return "\0".join([*(cell or "" for cell in columns[name]), ""])
        return np.array(columns[name], dtype=np.float64).tobytes()

    described = {name: each for name, each in vars(about).items() if not name.endswith("_time")}
    return described, list(map(packed, columns))


def _limit(memory: int) -> None:
    """Where the system allows it. A dump of the memory would put the data on the disk."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def _serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no reply
    content, memory = marshal.load(requests)
    _limit(memory)
    while True:
        job, arguments = marshal.load(requests)
        try:
            reply = "", globals()[job](content, *arguments)
        except Exception as error:
            reply = type(error).__name__, str(error)
        marshal.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    _serve()

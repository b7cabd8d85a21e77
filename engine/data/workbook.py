"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from .. import progress
from ..errors import CovaryError
from ..text import count, listing
from . import limits
from .cells import read_cells
from .isolation import ENDED, Failure, Worker, cells_of
from .layout import Grid
from .notes import quote, quotes
from .options import Decided, Misread, ReadOptions
from .table import Table

# Below this size it costs little to look whether the other sheets are empty.
_QUICK_BYTES = 2**18
# A sheet of more rows is taken for data without a look at the later ones.
_COVER_ROWS, _DWARFS = 30, 5
_ABOUT_THE_DATA = re.compile(
    r"(?i)read ?me|notes?$|code ?book|dictionary|info|about|overview|cover|contents|instructions"
)
# calamine lays out a sheet's whole rectangle. A larger one must have a value in one cell of twenty.
_SPARSE_CELLS, _SPARSEST = 5_000_000, 20
_BASE_MEMORY, _MEMORY_PER_BYTE = 768 * 2**20, 30


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    size = sum(part.file_size for part in archive.infolist()) if archive else len(content)
    with closing(Worker(content, _BASE_MEMORY + _MEMORY_PER_BYTE * size)) as worker:
        book = _Book(worker, archive)
        hidden = book.ask("sheets")
        try:
            return _read(book, hidden, options, quick=len(content) < _QUICK_BYTES)
        except Misread as refusal:
            refusal.decided = Decided("excel", ReadOptions(), tuple(hidden))
            raise


@dataclass
class _Book:
    """`refused` says why a sheet cannot be read."""

    worker: Worker
    archive: zipfile.ZipFile | None
    refused: dict[str, str] = field(default_factory=dict)

    def ask(self, job: str, *arguments: str) -> Any:
        try:
            return self.worker.ask(job, *arguments)
        except Failure as failure:
            if failure.kind == "PasswordError":
                raise CovaryError(
                    "The workbook is locked with a password. Save a copy without one."
                ) from None
            if failure.kind not in (ENDED, "MemoryError") and "cell limit" not in str(failure):
                raise
        subject = f"The sheet {quote(arguments[0])}" if arguments else "The workbook"
        raise (Misread if arguments else CovaryError)(
            f"{subject} needs too much memory, as happens when a cell lies far from the table or a long "
            "text is repeated very often. Copy the table to a new workbook, or save it as CSV."
        )

    def shape(self, name: str) -> tuple[int, int]:
        """No rows or columns for a sheet that is refused."""
        progress.report(0.05)
        try:
            if self.archive and "xl/workbook.xml" in self.archive.namelist():
                _check_extent(self.archive, name)
            rows, columns = self.ask("shape", name)
        except Misread as refusal:
            self.refused[name] = str(refusal)
            return 0, 0
        return rows, columns


def _read(book: _Book, hidden: dict[str, bool], options: ReadOptions, quick: bool) -> Table:
    if options.sheet is not None and options.sheet not in hidden:
        raise Misread(f"There is no sheet named {options.sheet}. Choose {listing(hidden, word='or')}.")
    name = _likeliest(book, {each: hidden[each] for each in hidden if options.sheet in (None, each)})
    table = Table(replace(options, separator=None, encoding=None, sheet=name), sheets=tuple(hidden))
    table.notes += [f"A sheet was passed over. {reason}" for reason in book.refused.values()]
    progress.report(0.3)
    columns, merged = book.ask("cells", name, options.decimal or ".")
    limits.check_size(sum(map(len, columns)), unpacked=True)
    others = [each for each in hidden if each not in (name, *book.refused) and options.sheet is None]
    others = [each for each in others if not quick or book.shape(each)[0]]
    table.offer_sheets(f"Read the sheet {quote(name)}; the workbook also has", others)
    if merged:
        table.notes.append(f"Merged cells hold their value throughout ({count(merged, 'range')}).")
    return read_cells(Grid([cells_of(column) for column in columns]), table)


def _likeliest(book: _Book, hidden: dict[str, bool]) -> str:
    """The first table that a later one does not dwarf, as data do a cover sheet.

    Hidden sheets, and those named as being about the data, count only if no other holds a table.
    """

    def rank(name: str) -> tuple[bool, bool]:
        return hidden[name], bool(_ABOUT_THE_DATA.match(name))

    narrow = None
    for _, equals in groupby(sorted(hidden, key=rank), rank):
        tables = {}
        for name in equals:
            rows, columns = book.shape(name)
            narrow = narrow or (name if rows else None)
            if rows > 1 and columns > 1:
                tables[name] = rows
                if rows > _COVER_ROWS:
                    break
        if tables:
            return next(name for name, rows in tables.items() if _DWARFS * rows > max(tables.values()))
        if book.refused:  # a codebook is no stand-in for the data
            raise Misread(next(iter(book.refused.values())))
    if narrow is None:
        raise Misread(f"Nothing is written on {quotes(hidden)}. Choose another sheet or file.")
    return narrow


def _check_extent(archive: zipfile.ZipFile, name: str) -> None:
    """Name the stray cell of an .xlsx sheet, before any memory is spent on it."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next((each.attrib for each in sheets if each.get("name") == name), {})
    ids = [value for key, value in sheet.items() if key.endswith("}id")]
    ends = tuple(link.attrib["Target"] for link in links if link.get("Id") in ids)
    for part in (each for each in archive.infolist() if f"/{each.filename}".endswith(ends)):
        with archive.open(part) as start:
            stated = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', start.read(4096))
        if stated and _column(stated[1]) * int(stated[2]) <= max(_SPARSE_CELLS, part.file_size // 10):
            continue
        # The stated size also counts cells that have a format and no value.
        filled, last_rows = 0, dict[bytes, bytes]()
        for cell in re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[vif]', archive.read(part)):
            filled, last_rows[cell[1]] = filled + 1, cell[2]
        corners = {f"{c.decode()}{int(row)}": (int(row), _column(c)) for c, row in last_rows.items()}
        rows, columns = map(max, zip((0, 0), *corners.values(), strict=True))
        if rows * columns > max(_SPARSE_CELLS, _SPARSEST * filled):
            far = max(corners, key=lambda cell: corners[cell][0] / rows + corners[cell][1] / columns)
            raise Misread(
                f"The sheet {quote(name)} has a stray cell at {far}, which stretches it to {rows:,} rows and "
                f"{columns:,} columns. Delete that cell, or copy the table to a new sheet, and save again."
            )


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))

"""Split a text file into a grid of cells."""

import codecs
import io
import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from .. import progress
from ..errors import CovaryError
from . import limits
from .cells import read_cells
from .layout import Grid
from .options import ENCODINGS, UNSTATED_ENCODING, Misread, ReadOptions
from .separators import evenly_spaced, outline, separator_of
from .table import Table

_SAMPLE_LINES, _SAMPLE_BYTES = 200, 2**20
# A wider list misreads µ, ° and accents, so other code pages are the user's choice.
_LIKELY: dict[str, Any] = {
    "include_encodings": ["utf-8", "utf-8-sig", "utf-16", "cp1252"],
    "prefer_superset": True,
}


def read_text(content: bytes, options: ReadOptions) -> Table:
    text, encoding = _as_utf8(content, options.encoding)
    progress.report(0.1)
    if not (lines := _sample(text)):
        raise CovaryError("The file is empty. Save or export it again.")
    separator = options.separator or separator_of(lines)
    tidy = _tidy(text, separator)
    table = Table(replace(options, separator=separator, encoding=encoding, sheet=None))
    unchanged = len(text) == len(content.removeprefix(codecs.BOM_UTF8)) - content.count(b"\r\n")
    table.plain = _quotes_are_regular(tidy, separator) and tidy is text and unchanged and separator != " "
    progress.report(0.15)
    grid = (separator == " " and not evenly_spaced(lines) and _aligned(text)) or _split(tidy, separator)
    # pandas would keep the carriage return within a cell of several lines.
    table.plain &= b"\r" not in content or len(grid.columns[0]) == text.count(b"\n") + grid.unfinished
    if encoding == "cp1252" and options.encoding is None:
        table.notes.append(UNSTATED_ENCODING)
    return read_cells(grid, table)


def _sample(text: bytes) -> list[str]:
    return outline(text[:_SAMPLE_BYTES].decode(errors="ignore"))[:_SAMPLE_LINES]


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    found = encoding or chardet.detect(content, max_bytes=len(content), **_LIKELY)["encoding"]
    if found is None:
        raise Misread(
            "The file is neither text nor in a format that Covary knows. Save the data as CSV, Excel, "
            "Stata, SPSS, SAS, R or Parquet. If it is text, choose its encoding under the reading options."
        )
    name = codecs.lookup(found).name.removesuffix("-sig")
    try:
        text = content.decode(name).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise Misread(
            f"The file is not valid {ENCODINGS.get(name, name)} text, or is cut short. "
            "Choose its encoding under the reading options."
        ) from error
    # Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\0", b"").removesuffix(b"\x1a")
    return text, "utf-8" if not encoding and content.isascii() and b"\0" not in content else name


def _tidy(text: bytes, separator: str) -> bytes:
    """Runs of blanks that separate become one, and blanks before an opening quotation mark go."""
    if separator == " ":
        text = re.sub(rb'("[^"\n]*")|[ \t]{2,}|\t', lambda match: match[1] or b" ", text)
        return text.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    if separator.encode() + b' "' not in text[:_SAMPLE_BYTES]:
        return text
    gap = b"(?<=" + re.escape(separator.encode()) + b') +(?=")'
    return re.sub(rb'("[^"]*")|' + gap, lambda match: match[1] or b"", text)


def _quotes_are_regular(text: bytes, separator: str) -> bool:
    """Whether quotation marks only enclose cells. R misreads any other; one left open would swallow rows."""
    inner = b"[^\n" + re.escape(separator.encode()) + b"]"
    regular = re.compile(rb'(?:[^"]*+(?<!%b)"[^"]*+(?:""[^"]*+)*+"(?!%b))*+[^"]*+' % (inner, inner))
    harmless = re.compile(rb'(?:(?<=%b)|"(?:[^"\n]|"")*+")%b+' % (inner, inner))
    last = 0
    while (found := regular.match(text, last)) and (place := found.end()) < len(text):
        if not (stray := harmless.match(text, place)):
            line = text.count(b"\n", 0, place) + 1
            raise CovaryError(
                f"A quotation mark on line {line:,} opens a cell that is not properly closed, so the file is "
                "damaged or cut short. Remove the mark, or export the file again."
            )
        last = stray.end()
    return not last


def _aligned(text: bytes) -> Grid | None:
    """Columns by their position in the line, for a table whose cells may be blank or hold spaces."""
    lines = text.decode().expandtabs().split("\n")
    start = next((place for place, line in enumerate(lines) if re.search(r"\S  +\S", line)), None)
    if start is None:
        return None
    block = io.StringIO("\n".join(lines[start:]))
    cells = pd.read_fwf(block, header=None, dtype="str", na_filter=False, infer_nrows=len(lines))
    names = cells.iloc[0].tolist()
    if not all(names[1:]) or cells.apply(lambda column: column.str.contains("  ")).any(axis=None):
        return None
    columns = [[*([None] * start if place else lines[:start]), *cells[place]] for place in cells]
    return Grid([pa.array(column, pa.string()) for column in columns]) if len(names) > 1 else None


def _split(text: bytes, separator: str) -> Grid:
    """Arrow splits the rows of one width at a time. They are put back in order, null where cells lack."""
    lines, widths = text.count(b"\n"), Counter(line.count(separator) + 1 for line in _sample(text))
    uneven = defaultdict[int, dict[int, str]](dict)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.actual_columns][row.number - 1] = row.text
        return "skip"

    def parsed(part: bytes, width: int) -> pa.Table:
        progress.report(0.3)
        limits.check_text(lines, width, text)
        names = [str(place) for place in range(width)]
        return pyarrow.csv.read_csv(
            pa.BufferReader(part if part.endswith(b"\n") else part + b"\n"),
            # Only a single thread knows the number of an uneven row.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    table = parsed(text, widths.most_common(1)[0][0])
    if aside := [place for rows in uneven.values() for place in rows]:
        others = [parsed("\n".join(rows.values()).encode(), width) for width, rows in uneven.items()]
        places = np.append(np.delete(np.arange(len(table) + len(aside)), aside), aside)
        table = pa.concat_tables([table, *others], promote_options="default").take(np.argsort(places))
    columns = table.columns
    del table
    for place, chunks in enumerate(columns):  # one at a time, so that a large file is not held twice
        columns[place] = chunks.combine_chunks()
    return Grid(columns, unfinished=not text.endswith(b"\n"), spaced=separator == " ")

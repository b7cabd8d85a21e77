"""Read any supported file into a `Dataset`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import CovaryError
from . import limits
from .columns import build_dataset
from .dataset import Dataset
from .doubts import doubts
from .formats import format_of, unpacked
from .options import DECIMALS, FORMATS, MOST_HEADER_ROWS, Decided, Format, Misread, ReadOptions
from .spellings import with_one_spelling
from .table import Table

Source = str | os.PathLike[str] | bytes | BinaryIO

# By module and function, so that a format's library is loaded only when a file needs it.
_READERS: dict[Format, tuple[str, str]] = {
    "text": ("delimited", "read_text"),
    "excel": ("workbook", "read_workbook"),
    "stata": ("labelled", "read_labelled"),
    "spss": ("labelled", "read_labelled"),
    "portable": ("labelled", "read_labelled"),
    "sas": ("labelled", "read_labelled"),
    "xport": ("labelled", "read_labelled"),
    "rds": ("rfiles", "read_r"),
    "rdata": ("rfiles", "read_r"),
    "parquet": ("parquet", "read_parquet"),
}
_USUAL = (",", ".", 1, "utf-8")


@dataclass(frozen=True)
class Reading:
    data: Dataset
    decided: Decided


def read_table(
    source: Source, options: ReadOptions | None = None, *, name: str | None = None, **overrides: Any
) -> Dataset:
    """Read a path, bytes or a binary file. Its content tells the format; `overrides` are `ReadOptions`.

    Whatever was decided or is in doubt is in the result's `.notes`.
    """
    return read_file(source, replace(options or ReadOptions(), **overrides), name=name).data


def read_file(source: Source, options: ReadOptions | None = None, *, name: str | None = None) -> Reading:
    """`read_table`, with a record of how the file was read."""
    options = options or ReadOptions()
    _check(options)
    try:
        table, decided = _table(_content(source), options)
        data, merged = with_one_spelling(build_dataset(table, name or _name(source)), options.unmerged or ())
        found = doubts(data)
    except MemoryError:
        raise CovaryError(f"There is not enough free memory for this file. {limits.ADVICE}") from None
    chosen = replace(table.options, unmerged=options.unmerged)
    decided = replace(decided, options=chosen, plain=table.plain and not merged)
    usual = (chosen.separator, chosen.decimal, chosen.header_row, chosen.encoding) == _USUAL
    how = [decided.describe()] if decided.format == "text" and not usual else []
    return Reading(replace(data, notes=(*how, *data.notes, *found)), decided)


def _table(packed: bytes, options: ReadOptions) -> tuple[Table, Decided]:
    format: Format | None = None
    try:
        content = unpacked(packed)
        format = format_of(content)
        try:
            table = _reader(format)(content, options)
        except UnicodeError as error:
            raise Misread(
                "The file's text is not in the encoding that it states. Choose one under the reading options."
            ) from error
    except Misread as refusal:
        refusal.decided = refusal.decided or Decided(format or "text", ReadOptions())
        raise
    except (CovaryError, ImportError, MemoryError):
        raise
    except Exception as error:
        # Each library has its own exceptions for a broken file, and their messages may quote its cells.
        what = FORMATS[format] if format else "an archive or Excel workbook"
        raise CovaryError(
            f"The file starts like {what}, but is damaged or cut short. Download or export it again."
        ) from error
    return table, Decided(format, table.options, table.sheets, content is not packed, names=table.names)


def _reader(format: Format) -> Callable[[bytes, ReadOptions], Table]:
    module, function = _READERS[format]
    return getattr(import_module(f".{module}", __package__), function)


def _name(source: Source) -> str:
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return Path(path).name if isinstance(path, str | os.PathLike) else "data"


def _content(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike):
        try:
            limits.check_size(os.path.getsize(source))
            content = Path(source).read_bytes()
        except OSError as error:
            raise CovaryError(f"Cannot open {source}: {error.strerror}. Check the path.") from error
    else:
        content = source.read(limits.MAX_BYTES + 1) if hasattr(source, "read") else source
    if not isinstance(content, bytes):
        raise CovaryError("Give the data as a path, as bytes, or as a file opened in binary mode.")
    limits.check_size(len(content))
    if not content:
        raise CovaryError("The file is empty. Save or export it again.")
    return content


def _check(options: ReadOptions) -> None:
    separator = options.separator
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
        raise CovaryError("The separator must be one plain character, such as a comma or a tab.")
    if options.decimal not in (None, *DECIMALS):
        raise CovaryError("The decimal mark must be a point or a comma.")
    if options.date_order not in (None, "dmy", "mdy"):
        raise CovaryError("The date order must be dmy or mdy.")
    if min(options.header_row or 0, options.first_row or 0, options.last_row or 0) < 0:
        raise CovaryError("Rows are counted from 1. Give header_row 0 if no row holds names.")
    if options.header_rows is not None and not 1 <= options.header_rows <= MOST_HEADER_ROWS:
        raise CovaryError(f"The names can take 1 to {MOST_HEADER_ROWS} rows.")
    if options.first_row and options.first_row <= (options.header_row or 0):
        raise Misread("The first row of data must come after the row of names. Choose a later one.")
    try:
        "a".encode(options.encoding or "utf-8")
    except LookupError as error:
        raise CovaryError(f"There is no encoding named {options.encoding}. Try utf-8 or cp1252.") from error

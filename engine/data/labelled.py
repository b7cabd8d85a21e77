"""Read Stata, SPSS and SAS files, with their labels, dates and declared missing values."""

import codecs
import re
import struct
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .. import progress
from ..errors import CovaryError
from ..text import count, listing
from . import limits, precision, times
from .formats import format_of
from .isolation import Failure, Worker, cells_of
from .notes import DECLARED_WEIGHT
from .options import UNSTATED_ENCODING, ReadOptions
from .table import Table

_READERS = {
    "stata": ("read_dta", times.STATA),
    "spss": ("read_sav", times.SPSS),
    "portable": ("read_por", times.SPSS),
    "sas": ("read_sas7bdat", times.SAS),
    "xport": ("read_xport", times.SAS),
}
# The library makes an object of every cell, so it is given a part of the rows at a time.
_CELLS_AT_ONCE, _BASE_MEMORY, _MEMORY_PER_BYTE = 8_000_000, 2**30, 4
_FIRST_IN_UNICODE, _NEWEST_STATA = 118, 119
About = dict[str, Any]


@dataclass(frozen=True)
class _File:
    worker: Worker
    reader: str
    settings: dict[str, object]

    def read(self, tail: bytes = b"", **settings: object) -> tuple[About, list[Any]]:
        try:
            about, columns = self.worker.ask("labelled", self.reader, tail, self.settings | settings)
        except Failure as failure:
            if failure.kind == "MemoryError":
                raise MemoryError from None
            if "encoding" in str(failure) or failure.kind == "UnicodeDecodeError":
                raise UnicodeError from None
            raise
        return about, columns


def read_labelled(content: bytes, options: ReadOptions) -> Table:
    format = format_of(content)
    release = _stata_release(content) if format == "stata" else None
    # A transport file states no number of rows, but is always written in records of 80 bytes.
    if format == "xport" and len(content) % 80:
        raise EOFError
    settings: dict[str, object] = {"user_missing": True} if format == "spss" else {}
    if options.encoding and format != "portable":
        # The library knows encodings by their iconv names.
        settings["encoding"] = codecs.lookup(options.encoding).name.replace("mac-roman", "macintosh")
    table = Table(ReadOptions(encoding=options.encoding, date_order=options.date_order))
    with closing(Worker(content, _BASE_MEMORY + _MEMORY_PER_BYTE * len(content))) as worker:
        file = _File(worker, _READERS[format][0], settings)
        about, columns = _all_rows(file)
        if release and (absent := _without_labels(about)):
            _check_last_labels(file, content, release)
            table.notes.append(
                f"The file names value labels for {listing(absent)}, but does not hold them. If it should, "
                "it was cut short: download or export it again."
            )
    declared: dict[str, int] = {}
    stored_names = about["column_names"]
    weight = _spss_weight(content, about) if format == "spss" else None
    for name, stored, values in zip(table.name_columns(stored_names), stored_names, columns, strict=True):
        if stored == weight:
            table.notes.append(DECLARED_WEIGHT.format(column=name))
        missing = _declared_missing(values, about["missing_ranges"].get(stored, ()))
        if missing.any():
            values, declared[name] = values.mask(missing), int(missing.sum())
        _add_column(table, name, values, about, stored, format)
    if declared:
        cells = count(sum(declared.values()), "cell")
        table.notes.append(f"Applied the file's own missing-value codes in {listing(declared)} ({cells}).")
    if release and release < _FIRST_IN_UNICODE and not options.encoding and not _is_ascii(table):
        table.notes.append(UNSTATED_ENCODING)
    return table


def _all_rows(file: _File) -> tuple[About, list[pd.Series]]:
    progress.report(0.05)
    about = file.read(metadataonly=True)[0]
    stated, width = max(about["number_rows"] or 0, 0), about["number_columns"]
    limits.check_shape(stated, width)
    step, rows, text, parts = _CELLS_AT_ONCE // max(width, 1), 0, 0, list[list[Any]]()
    while not parts or (rows == step * len(parts) and rows != stated):
        progress.report(0.05 + 0.75 * rows / max(stated, rows + step * (not stated)))
        about, part = file.read(row_offset=rows, row_limit=step)
        text += sum(len(column) for column in part if isinstance(column, str))
        limits.check_size(text, unpacked=True)
        parts.append(
            [cells_of(column)[:-1] if isinstance(column, str) else np.frombuffer(column) for column in part]
        )
        rows += len(parts[-1][0]) if part else 0
        limits.check_shape(rows, width)
    return about, [
        pd.Series(np.concatenate(pieces), copy=False)
        if isinstance(pieces[0], np.ndarray)
        else pd.Series(pd.array(pa.chunked_array(pieces), dtype="str"))
        for pieces in zip(*parts, strict=True)
    ]


def _add_column(table: Table, name: str, values: pd.Series, about: About, stored: str, format: str) -> None:
    if label := about["column_names_to_labels"].get(stored):
        table.labels[name] = label
    if values.dtype == np.float64:
        numbers, width = values.to_numpy(), about["variable_storage_width"].get(stored, 8)
        if about["readstat_variable_types"][stored] == "float":
            numbers = precision.from_single(numbers)
        elif format in ("sas", "xport") and 0 < width < 8:
            numbers = precision.from_short(numbers, width, transport=format == "xport")
        match times.meaning(about["original_variable_types"].get(stored), _READERS[format][1]):
            case times.Calendar() as calendar:
                table.columns[name] = pd.Series(calendar.dates(numbers))
                return
            case times.Duration() as duration:
                table.columns[name], table.units[name] = pd.Series(duration.numbers(numbers)), duration.unit
                return
        values = pd.Series(numbers, copy=False)
    table.columns[name] = values
    if labels := about["variable_value_labels"].get(stored):
        table.value_labels[name] = labels


def _declared_missing(values: pd.Series, ranges: Sequence[Mapping[str, Any]]) -> pd.Series:
    missing = pd.Series(False, index=values.index)
    for bounds in ranges:
        missing |= values.between(bounds["lo"], bounds["hi"])
    return missing


def _spss_weight(content: bytes, about: About) -> str | None:
    """The library does not report WEIGHT BY. The header gives its place in a row, in 8-byte units."""
    order = "<" if content[64] else ">"
    (wanted,), place = struct.unpack_from(f"{order}i", content, 76), 1
    for name in about["column_names"]:
        if place == wanted and about["readstat_variable_types"][name] != "string":
            return str(name)
        place += -(-about["variable_storage_width"][name] // 8)
    return None


def _is_ascii(table: Table) -> bool:
    words = [*table.columns, *table.labels.values()]
    words += [text for labels in table.value_labels.values() for text in labels.values()]
    texts = (values for values in table.columns.values() if values.dtype == "str")
    return "".join(words).isascii() and all(values.str.isascii().all() for values in texts)


def _stata_release(content: bytes) -> int:
    stated = re.match(rb"<stata_dta><header><release>(\d+)", content)
    if stated and b"</stata_dta>" not in content[-4096:]:
        raise EOFError
    release = int(stated[1]) if stated else content[0]
    if release > _NEWEST_STATA:
        raise CovaryError(
            f"The file is in Stata's format {release}, which Covary cannot read. In Stata, drop any alias "
            "variables and save it with saveold."
        )
    return release


def _without_labels(about: About) -> list[str]:
    return [
        name for name, labels in about["variable_to_label"].items() if labels not in about["value_labels"]
    ]


def _check_last_labels(file: _File, content: bytes, release: int) -> None:
    """Old Stata files end in their value labels, with no closing mark, and ReadStat ignores a cut there.

    A set of labels put after the end is found only if the sets before it are whole.
    """
    if 105 < release < 117:
        order = ">" if content[1] == 1 else "<"
        tail = struct.pack(f"{order}i33s3x4i2s", 18, b"covary end", 1, 2, 0, 0, b"x")
        if "covary end" not in file.read(tail, row_limit=1)[0]["value_labels"]:
            raise EOFError

"""Give each column of text cells its type."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import progress
from ..text import count, listing
from . import numbers
from .dates import LIKE_A_DATE
from .layout import Grid, cut_table
from .notes import Fix, Note, quote, quotes
from .numbers import matches, total
from .options import DECIMALS, ReadOptions
from .questions import undecided
from .table import GUARD, Table

_SAMPLE_ROWS = 2000
_SAMPLE_COLUMNS = 50
_BLANK = pa.array(["", "NA"])
_CLOCK = r"^(?P<sign>-?)(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
# The mark to assume where every cell fits both, by separator. Otherwise the user is asked.
_CONVENTION = {(",", ","): ".", (";", ","): ","}


def read_cells(grid: Grid, table: Table) -> Table:
    """Fill `table` with numbers, and with text for the columns that are not numbers."""
    columns = cut_table(grid, table)
    shown = table.options.decimal or _shown_mark(list(columns.values()), table.options.separator)
    reader = _Reader(table, shown, forced=table.options.decimal is not None)
    for done, (name, cells) in enumerate(columns.items()):
        progress.report(0.6 + 0.3 * done / len(columns))
        table.columns[name] = reader.column(name, cells)
    reader.report()
    return table


def _shown_mark(columns: list[pa.Array], separator: str | None) -> str | None:
    step = len(columns[0]) // _SAMPLE_ROWS + 1
    samples = (column[::step] if step > 1 else column for column in columns)
    marked = (cells for cells in samples if total(matches(cells, r"\d[.,]\d")))
    return numbers.evidence(islice(marked, _SAMPLE_COLUMNS), separator)


def _text(cells: pa.Array) -> pd.Series:
    return pd.Series(pd.array(cells, dtype="str"))


@dataclass
class _Reader:
    """Reads the columns of one file and gathers what it did, to say each thing once."""

    table: Table
    decimal: str | None
    forced: bool
    blanked: dict[str, Counter[str]] = field(default_factory=dict)
    grouped: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    assumed: dict[str, str] = field(default_factory=dict)

    def column(self, name: str, cells: pa.Array) -> pd.Series:
        if (values := self._plain_numbers(cells)) is not None:
            return values
        if len(cells) > 10 * _SAMPLE_ROWS and total(matches(cells[:100], LIKE_A_DATE)) > 50:
            return _text(cells)
        encoded = cells.dictionary_encode()
        distinct, places = encoded.dictionary, encoded.indices
        missing = matches(distinct, numbers.MISSING)
        present = pc.if_else(missing, None, distinct)
        spelled = self._respelled(name, present)
        if spelled is None:
            spelled = self._hours(name, present)
        if spelled is None:
            if not self.table.options.separator or not total(matches(distinct, GUARD)):
                return _text(cells)
            self.table.repaired(f"Removed the apostrophe that kept cells of {name} from being formulas.")
            return _text(pc.replace_substring_regex(distinct, GUARD, r"\1").take(places))
        self._count_blanked(name, cells, distinct.filter(missing))
        if spelled.null_count == present.null_count and name not in self.table.undecided:
            return pd.Series(spelled.cast(pa.float64()).take(places).to_numpy(zero_copy_only=False))
        self.table.plain = False
        return _text(pc.coalesce(spelled, present).take(places))

    def _hours(self, name: str, present: pa.Array) -> pa.Array | None:
        """Durations and times of day such as 25:30:00. With one colon, a cell could be minutes or a ratio."""
        if not total(matches(present[:10], _CLOCK)):
            return None
        parts = pc.extract_regex(present, _CLOCK)
        if 2 * (parts.null_count - present.null_count) > len(present) - present.null_count:
            return None
        sign, *clock = parts.flatten()
        hours, minutes, seconds = (part.cast(pa.float64()).to_numpy(zero_copy_only=False) for part in clock)
        signs = np.where(pc.equal(sign, "-").fill_null(False), -1, 1)
        self.table.units[name] = "hours"
        self.table.repaired(f"Read the times in {name} as numbers of hours.")
        return pa.array(signs * (3600 * hours + 60 * minutes + seconds) / 3600, from_pandas=True).cast(
            pa.string()
        )

    def _plain_numbers(self, cells: pa.Array) -> pd.Series | None:
        """The usual column, `12.5` with gaps, without looking at every cell's spelling."""
        if self.decimal == "," or (self.decimal is None and self.table.options.separator in (";", "\t", "|")):
            return None
        present = pc.if_else(pc.is_in(cells, _BLANK), None, cells)
        try:
            present[:100].cast(pa.float64())
            values = present.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        if np.isfinite(values).sum() + present.null_count < len(values):
            return None
        suspect = np.asarray(pc.starts_with(cells, "0")) & (values >= 1) | (values >= 1e15)
        is_code = suspect.any() and total(matches(cells.filter(suspect), numbers.CODE))
        return None if is_code else pd.Series(values)

    def _respelled(self, name: str, present: pa.Array) -> pa.Array | None:
        """The distinct cells as plain numbers (null where one is none), or `None` for a column of text.

        Where only the user can tell the decimal mark, they keep their spelling.
        """
        cells = numbers.in_ascii(present.drop_null())
        if len(cells) and not total(matches(cells, r"\d")):
            return None
        if total(matches(cells, numbers.CODE)) and not total(matches(cells, r"\d[.,]\d")):
            self.table.plain = False
            self.codes.append(name)
            return None
        if len(cells) > 4 and 2 * total(matches(cells, r"^[^\pL]*\d")) < len(cells):
            return None
        signed = numbers.with_minus_signs(cells)
        bare, unit = numbers.without_unit(signed)
        decimal = self._mark(name, bare)
        if decimal is None:
            self.table.undecided.add(name)
            if unit:
                self.table.units[name] = unit
            self.table.repaired(undecided(name))
            return pc.replace_with_mask(present, present.is_valid(), bare)
        spelled = numbers.respelled(bare, decimal)
        if spelled.null_count and (unit or 2 * spelled.null_count > len(cells)):
            return None
        if signed is not cells:
            self.table.repaired(f"Read the numbers in brackets or before a minus sign in {name} as negative.")
        if unit:
            self.table.units[name] = unit
            self.table.repaired(f"Read {name} as numbers, with {quote(unit)} as their unit.")
        if total(numbers.is_grouped(bare, decimal)):
            self.grouped.append(name)
        self.table.plain &= cells.equals(present.drop_null())
        return pc.replace_with_mask(present, present.is_valid(), spelled)

    def _mark(self, name: str, cells: pa.Array) -> str | None:
        """The column's decimal mark; `None` if only the user can tell."""
        usual = self.decimal or "."
        if self.forced:
            return usual
        read = {mark: numbers.respelled(cells, mark) for mark in DECIMALS}
        best = min(read, key=lambda mark: (read[mark].null_count, mark != usual))
        if best != usual:
            if 2 * read[usual].null_count < len(cells) and (self.decimal or read[best].null_count):
                return usual
            self.table.repaired(f"Read {name} with a {DECIMALS[best]}, unlike the other columns.")
            return best
        twofold = cells.filter(pc.not_equal(read["."], read[","]))
        if not len(twofold) or read["."].null_count != read[","].null_count:
            return usual
        cell, separator = twofold[0].as_py(), self.table.options.separator or ""
        if "." in cell and separator != ";":
            # 1.708 is 1708 if decimal commas elsewhere and whole hundreds beside it both say so. One sign
            # alone raises the question, though hundreds do so only between tabs or bars.
            hundreds = numbers.has_hundreds(cells)
            if usual == ",":
                mark = "," if hundreds else None
            else:
                mark = None if hundreds and not self.decimal and separator in ("\t", "|") else "."
        else:
            mark = self.decimal or _CONVENTION.get((separator, "," if "," in cell else "."))
        if mark and (self.decimal or "." in cell):
            return mark
        if mark:
            self.assumed[name] = cell
        return mark

    def _count_blanked(self, name: str, cells: pa.Array, spellings: pa.Array) -> None:
        odd = spellings.filter(pc.invert(pc.is_in(spellings, _BLANK)))
        if len(odd):
            self.blanked[name] = Counter(cells.filter(pc.is_in(cells, odd)).to_pylist())

    def report(self) -> None:
        table = self.table
        decimal = self.decimal or ("," if self.assumed and table.options.separator == ";" else ".")
        table.options = replace(table.options, decimal=self.decimal if table.undecided else decimal)
        if self.blanked:
            cells = sum(self.blanked.values(), Counter[str]())
            number = count(cells.total(), "cell")
            table.repaired(f"Took {quotes(cells)} as missing in {listing(self.blanked)} ({number}).")
        if self.grouped:
            table.repaired(f"Removed the thousands separators from {listing(self.grouped)}.")
        if self.codes:
            table.notes.append(
                f"Leading zeros or very long numbers kept {listing(self.codes)} from being read as numbers."
            )
        if self.assumed:
            cell, other = next(iter(self.assumed.values())), "." if decimal == "," else ","
            text = f"In {listing(self.assumed)}, {quote(cell)} was read as {numbers.meaning(cell, decimal)}."
            fix = Fix(f"It means {numbers.meaning(cell, other)}", options=ReadOptions(decimal=other))
            table.repaired(Note(text, fix))

"""Cut the table out of a grid. Only what is certain to be no data is set aside, each with its way back."""

from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import progress
from ..arrays import Ints, Mask
from ..errors import CovaryError
from ..text import count, listing
from . import limits, numbers
from .header import Row, Top, is_value, is_word, joined
from .notes import Fix, Note, quote, quotes
from .options import Misread, ReadOptions
from .table import Table
from .units import describe_columns
from .words import SUMMARY

_TOP_ROWS, _FOOT_ROWS, _KEEP = 120, 30, "Keep as data"


@dataclass(frozen=True)
class Grid:
    """Every cell as text; null where a row ends early. An `unfinished` file has no last line end."""

    columns: list[pa.Array]
    unfinished: bool = False
    spaced: bool = False

    def rows(self, places: Ints) -> list[Row]:
        return list(zip(*(column.take(places).to_pylist() for column in self.columns), strict=True))


def _filled(column: pa.Array) -> Mask:
    return np.asarray(pc.binary_length(column).fill_null(0)) > 0


def _opening(grid: Grid, rows: Ints) -> str:
    return quote(next(filter(None, grid.rows(rows[:1])[0])))


def _reading(label: str, **options: Any) -> Fix:
    return Fix(label, options=ReadOptions(**options))


def cut_table(grid: Grid, table: Table) -> dict[str, pa.Array]:
    """The data's cells by column name. What is left out is noted on `table`."""
    chosen, filled = table.options, np.zeros(len(grid.columns[0]), dtype=bool)
    for place, column in enumerate(grid.columns):
        progress.report(0.5 + 0.1 * place / len(grid.columns))
        if not (trimmed := pc.utf8_trim(column, " \t\n\u00a0\u200b\u3000\ufeff")).equals(column):
            grid.columns[place], table.plain = trimmed, False
        filled |= _filled(grid.columns[place])
    if not filled.any():
        raise CovaryError("The file has only empty cells. Save or export it again.")
    top, names, about, first = _head(grid, filled, table)
    rows: Ints = np.flatnonzero(filled[first:]) + first
    for row in (row for row in names if sum(map(bool, row)) > 1):  # as where files were joined end to end
        again = rows
        for column, name in zip(grid.columns, row, strict=True):
            if name and len(again):
                again = again[np.asarray(pc.equal(column, name).fill_null(False))[again]]
        if len(again):
            table.repaired(f"Skipped {count(len(again), 'row')} where the columns' names are repeated.")
            rows = np.setdiff1d(rows, again)
    last = chosen.last_row
    end = _foot(grid, rows, top) if last is None else int(np.searchsorted(rows, last or len(filled)))
    if not end:
        raise Misread("The file has column names but no rows of data. Check which rows hold names and data.")
    if end < len(rows):
        why = f"after row {last}, as chosen" if last else "of totals or notes"
        text = f"Skipped {count(len(rows) - end, 'row')} {why}, from {_opening(grid, rows[end:])}."
        table.repaired(Note(text, _reading(_KEEP, last_row=0)))
    rows = rows[:end]
    if empty := int(np.count_nonzero(~filled[rows[0] : rows[-1]])):
        gaps = rows[:-1][np.diff(rows) > 1] + 1  # a single one may part the data from a second table
        ends = [_reading("End the data there", last_row=int(row)) for row in gaps if len(gaps) == 1]
        table.repaired(Note(f"Skipped {count(empty, 'empty row')}.", *ends))
    table.plain &= bool(rows[0] == len(names) == 1 and rows[-1] == len(filled) - 1)
    table.options = replace(table.options, first_row=int(rows[0]) + 1, last_row=int(rows[-1]) + 1)
    unbroken = rows[-1] - rows[0] + 1 == len(rows)
    columns = [column[rows[0] : rows[-1] + 1] if unbroken else column.take(rows) for column in grid.columns]
    if (chosen.header_row, chosen.first_row) == (0, 1):  # with its titles, a table has rows of any width
        columns = [column.fill_null("") for column in columns]
    may_be_cut = grid.unfinished and last is None and rows[-1] == len(filled) - 1
    return _named(Grid(columns, may_be_cut, grid.spaced), names, about, rows, table)


def _head(grid: Grid, filled: Mask, table: Table) -> tuple[Top, list[Row], list[Row], int]:
    """The rows of names, the rows of units or descriptions, and the place of the first row of data."""
    chosen, height, first_row = table.options.header_row, table.options.header_rows, table.options.first_row
    if max(chosen or 0, first_row or 0) > len(filled):
        raise Misread(f"The file has only {count(len(filled), 'row')}. Choose an earlier row.")
    if chosen and not filled[chosen - 1]:
        raise Misread(f"Row {chosen} is empty, so it cannot hold the names. Choose another row.")
    # Rows are placed by their position in `top`, which starts at the offset.
    offset = chosen - 1 if chosen else int(filled.argmax())
    top = Top(grid.rows(np.arange(offset, min(offset + _TOP_ROWS, len(filled)))))
    limit = max(first_row - 1 - offset, 0) if first_row else len(filled)
    found, is_names = top.find_names() if chosen is None else (0, chosen > 0)
    start = stop = limit if first_row else found
    if is_names and found < limit:
        start, stop = top.rows_of_names(found)
        stop = min(start + height if height else stop, limit)
    names, about, first = list(top.rows[start:stop]), list[Row](), offset + stop
    _note_names(grid, filled, offset + start + 1, len(names), table)
    beneath = [place for place in range(stop, len(top.rows)) if names and any(top.rows[place])]
    for place in beneath[:-1]:
        is_passed_over = place < limit and not any(top.signs(place))
        if not (is_passed_over if first_row else top.is_about(place, names[-1])):
            break
        first, words = offset + place + 1, quotes(filter(is_word, filter(None, top.rows[place])), 3)
        about.append(top.rows[place])
        text = f"Row {first} ({words}) was taken as units, labels or a comment, not as data."
        table.repaired(Note(text, _reading(_KEEP, first_row=first)))
    if first_row and (passed := int(filled[first : first_row - 1].sum())):
        text = f"Skipped {count(passed, 'row')} before row {first_row}, as chosen."
        table.repaired(Note(text, _reading(_KEEP, first_row=first + 1)))
    return top, names, about, first_row - 1 if first_row else first


def _note_names(grid: Grid, filled: Mask, row: int, height: int, table: Table) -> None:
    """The table starts in `row`, counted from 1, with `height` rows of names."""
    table.options = replace(table.options, header_row=row if height else 0, header_rows=height or None)
    if above := int(filled[: row - 1].sum()):
        text = f"Skipped {count(above, 'row')} above the table, from {_opening(grid, *filled.nonzero())}."
        join = _reading(f"Join row {row - 1} to the names", header_row=row - 1, header_rows=height + 1)
        joins = [join] if height and any(grid.rows(np.array([row - 2]))[0][1:]) else []
        every = _reading("Read every row as data", header_row=0, first_row=1, last_row=0)
        table.repaired(Note(text, *joins, every))
    if not height:
        text = "No row holds the columns' names, so they are called V1, V2 and so on."
        table.repaired(Note(text, _reading(f"Take the names from row {row}", header_row=row)))
    elif height > 1:
        alone = _reading(f"Take only row {row} as names", header_row=row, header_rows=1, first_row=row + 1)
        table.repaired(Note(f"Joined the names in rows {row} to {row + height - 1}.", alone))


def _foot(grid: Grid, rows: Ints, top: Top) -> int:
    """Where the foot starts in `rows`: of the last rows that look like totals or notes, the first that
    is certain to be one."""
    start = len(rows)
    for place, row in zip(range(start - 1, 0, -1), grid.rows(rows[::-1][:_FOOT_ROWS]), strict=False):
        label = next(filter(None, row))
        above, column = rows[:place], row.index(label)
        is_apart = bool(rows[place] > above[-1] + 1 and (np.diff(above[-20:]) == 1).all())
        others = [cell for cell in row if cell != label]
        is_summary = SUMMARY.fullmatch(label) and not any(map(is_word, others)) and len(top.used) > 1
        if is_summary and pc.index(grid.columns[column].take(above), label).as_py() < 0:
            # SD may be a state and Max a person, so the label must be out of place or the arithmetic right.
            cells = [(row[c], grid.columns[c].take(above)) for c in top.numeric[:10] if row[c]]
            adds_up = cells and place > 2 and len(label) > 3 and all(starmap(numbers.is_sum_or_mean, cells))
            is_out_of_place = is_apart or column in top.numeric or not top.body[column]
            start = place if adds_up or is_out_of_place else start
        elif top.is_remark(row, is_apart):
            start = place
        elif any(others) or is_value(label):
            break
    return start


def _named(data: Grid, names: list[Row], about: list[Row], rows: Ints, table: Table) -> dict[str, pa.Array]:
    columns, chosen = data.columns, table.options.skip_columns
    used = [bool(_filled(column).any()) for column in columns]
    written = joined(names) if names else [""] * len(columns)
    width = max((len(row) - row.count(None) for row in names), default=0)
    # R's `write.table` starts every row with its name, and gives that column no cell in the header.
    by_r = 0 < width < len(columns) and used[width] and not any(used[width + 1 :])
    by_r = by_r and not columns[width].null_count and len(columns[0].unique()) == len(rows)
    if by_r:
        written, width = ["", *written[:-1]], width + 1
    if any(column.null_count for column in columns) or 0 < width < len(columns):
        _check_widths(data, written, width, rows, table)
    places = [place for place in range(len(columns)) if used[place] or written[place]]
    limits.check_shape(len(rows), len(places))
    unnamed = bool(names) and len(places) > 1 and not written[places[0]]
    numbered = unnamed and numbers.count_up(columns[places[0]], in_any_steps=by_r)
    kept = dict(zip(table.name_columns([written[p] for p in places], numbered), places, strict=True))
    table.names, table.plain = tuple(kept), table.plain and len(places) == len(columns)
    skipped = table.names[:numbered] if chosen is None else tuple(name for name in kept if name in chosen)
    table.options = replace(table.options, skip_columns=skipped)
    if not (kept := {name: place for name, place in kept.items() if name not in skipped}):
        raise Misread("That would leave no column. Keep at least one.")
    if skipped:
        what = listing(skipped) if chosen else "the first column, which has no name and numbers the rows"
        table.repaired(Note(f"Left out {what}.", _reading(_KEEP, skip_columns=())))
    words = [{name: row[p] or "" for name, p in kept.items() if is_word(row[p])} for row in about]
    describe_columns(table, list(kept), words)
    return {name: columns[place].fill_null("") for name, place in kept.items()}


def _check_widths(data: Grid, written: list[str], width: int, rows: Ints, table: Table) -> None:
    """A row with too many cells, or too few between blanks, would put values under the wrong name."""
    widths = np.sum([np.asarray(column.is_valid()) for column in data.columns], axis=0)
    if data.unfinished and len(rows) > 1 and widths[-1] < widths[-20:-1].min():
        raise Misread(
            f"The file seems cut short: its last row ({rows[-1] + 1:,}) stops after {widths[-1]} of "
            f"{widths[-2]} cells. Export it again, or set the last row of data in the reading options."
        )
    width = width or int(np.bincount(widths).argmax())
    named = max((place for place, name in enumerate(written, 1) if name), default=width)
    if (wrong := np.any([(widths < named) & data.spaced, *map(_filled, data.columns[width:])], axis=0)).any():
        advice = "Mark empty cells with NA, and put" if data.spaced else "Check the separator, and put"
        raise Misread(
            f"Row {rows[wrong][0] + 1:,} of the file has {count(int(widths[wrong][0]), 'cell')} where "
            f"{width} are expected ({count(int(wrong.sum()), 'such row')} in all). {advice} quotation marks "
            "around any cell that holds the separator."
        )
    table.plain = False
    if len(short := rows[widths < named] + 1):
        where = f"{count(len(short), 'short row')} ({listing(short, 5)} of the file)"
        table.notes.append(f"The cells missing from the end of {where} were taken as empty.")

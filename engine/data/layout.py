"""Cut the table out of a grid. Only what is certain to be no data is set aside, each with its way back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import progress
from ..arrays import Ints, Mask
from ..errors import CovaryError
from ..text import count, listing
from . import limits, numbers
from .header import SUMMARY, Row, Top, is_word, joined
from .notes import Fix, Note, quote, quotes
from .options import Misread, ReadOptions
from .table import Table
from .units import describe_columns

_TOP_ROWS, _FOOT_ROWS = 120, 30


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


def _first(row: Row) -> str:
    return next(filter(None, row))


def _reading(label: str, **options: Any) -> Fix:
    return Fix(label, options=ReadOptions(**options))


def cut_table(grid: Grid, table: Table) -> dict[str, pa.Array]:
    """The data's cells by column name. What is left out is noted on `table`."""
    filled = np.zeros(len(grid.columns[0]), dtype=bool)
    for place, column in enumerate(grid.columns):
        progress.report(0.5 + 0.1 * place / len(grid.columns))
        if not (trimmed := pc.utf8_trim(column, " \t\n\u00a0\u200b\u3000\ufeff")).equals(column):
            grid.columns[place], table.plain = trimmed, False
        filled |= _filled(grid.columns[place])
    if not filled.any():
        raise CovaryError("The file has only empty cells. Save or export it again.")
    top, names, about, first = _head(grid, filled, table)
    rows, repeats = np.flatnonzero(filled[first:]) + first, 0
    for row in names:  # as where files were joined end to end
        again = _equal_rows(grid, row, rows)
        rows, repeats = np.setdiff1d(rows, again) if len(again) else rows, repeats + len(again)
    if repeats:
        table.repaired(f"Skipped {count(repeats, 'row')} where the columns' names are repeated.")
    rows = _without_foot(grid, rows, top, table)
    gaps = int(rows[-1] - rows[0] + 1 - len(rows))
    if empty := int(np.count_nonzero(~filled[rows[0] : rows[-1]])):
        table.repaired(f"Skipped {count(empty, 'empty row')}.")
    table.plain &= bool(rows[0] == len(names) == 1 and rows[-1] == len(filled) - 1)
    table.options = replace(table.options, first_row=int(rows[0]) + 1, last_row=int(rows[-1]) + 1)
    columns = [column.take(rows) if gaps else column[rows[0] : rows[-1] + 1] for column in grid.columns]
    return _named(replace(grid, columns=columns), names, about, rows, table)


def _head(grid: Grid, filled: Mask, table: Table) -> tuple[Top, list[Row], list[Row], int]:
    """The rows of names, the rows of units or descriptions, and the place of the first row of data."""
    chosen, first_row = table.options.header_row, table.options.first_row
    if max(chosen or 0, first_row or 0) > len(filled):
        raise Misread(f"The file has only {count(len(filled), 'row')}. Choose an earlier row.")
    if chosen and not filled[chosen - 1]:
        raise Misread(f"Row {chosen} is empty, so it cannot hold the names. Choose another row.")
    offset = chosen - 1 if chosen else int(filled.argmax())
    top = Top(grid.rows(np.arange(offset, min(offset + _TOP_ROWS, len(filled)))))
    found, named = top.find_names() if chosen is None else (0, chosen > 0)
    start = top.first_of_names(found) if named else found
    wanted = first_row - 1 - offset if first_row else None
    if wanted is not None and (wanted <= start or not named):
        start, named = max(wanted, 0), False
    stop = start + (table.options.header_rows or top.end_of_names(start, found + 1) - start) * named
    stop = stop if wanted is None or not named else min(stop, wanted)
    names, about, first = list(top.rows[start:stop]), list[int](), stop
    if above := [_first(row) for row in grid.rows(np.flatnonzero(filled[: offset + start])[:1])]:
        skipped = count(int(filled[: offset + start].sum()), "row")
        fixes = [_reading("Keep as data", header_row=0, first_row=1)]
        if named and start and any(top.rows[start - 1][1:]):
            label = f"Join row {offset + start} to the names"
            fixes.insert(0, _reading(label, header_row=offset + start, header_rows=len(names) + 1))
        table.repaired(Note(f"Skipped {skipped} above the table, from {quote(above[0])}.", *fixes))
    here = offset + start + 1
    table.options = replace(table.options, header_row=here * named, header_rows=len(names) or None)
    if not named:
        text = "No row holds the columns' names, so they are called V1, V2 and so on."
        take = _reading(f"Take the names from row {here}", header_row=here)
        table.repaired(Note(text, take))
        return top, [], [], offset + start
    if len(names) > 1:
        text, alone = f"Joined the names in rows {here} to {offset + stop}.", f"Take only row {here} as names"
        table.repaired(Note(text, _reading(alone, header_row=here, header_rows=1, first_row=here + 1)))
    for place in [place for place in range(stop, len(top.rows)) if any(top.rows[place])][:-1]:
        if any(top.signs(place)) or not (place < wanted if wanted else top.is_about(place, names[-1])):
            break
        about, first = [*about, place], place + 1
        cells, number = quotes(filter(is_word, top.rows[place]), 3), offset + first
        text = f"Row {number} ({cells}) was taken as units, labels or a comment, not as data."
        table.repaired(Note(text, _reading("Keep as data", first_row=number)))
    if wanted and (passed := int(filled[offset + first : offset + wanted].sum())):
        text = f"Skipped {count(passed, 'row')} before row {first_row}, as chosen."
        table.repaired(Note(text, _reading("Keep as data", first_row=offset + first + 1)))
    return top, names, [top.rows[place] for place in about], offset + (wanted or first)


def _equal_rows(grid: Grid, row: Row, rows: Ints) -> Ints:
    named = [(column, name) for column, name in zip(grid.columns, row, strict=True) if name]
    for column, name in named:
        if len(rows):
            rows = rows[np.asarray(pc.equal(column, name).fill_null(False))[rows]]
    return rows if len(named) > 1 else rows[:0]


def _without_foot(grid: Grid, rows: Ints, top: Top, table: Table) -> Ints:
    """Drop totals and footnotes from the end, and refuse a file that stops in the middle of a row."""
    chosen = table.options.last_row
    end = int(np.searchsorted(rows, chosen)) if chosen else len(rows)
    if not end:
        raise Misread("The file has column names but no rows of data. Check which rows hold names and data.")
    last = dict(zip(range(end - 1, 0, -1), grid.rows(rows[:end][::-1][:_FOOT_ROWS]), strict=False))
    for place, row in last.items() if chosen is None else ():
        apart = rows[place] > rows[place - 1] + 1 and not (np.diff(rows[:place][-20:]) > 1).any()
        others = [cell for cell in row if cell != _first(row)]
        is_summary = SUMMARY.fullmatch(_first(row)) and not any(map(is_word, others))
        if top.is_remark(row, apart) or (is_summary and _summarises(grid, row, rows[:place], top, apart)):
            end = place
        elif not is_summary and any(others):
            break
    if end < len(rows):
        cells = quotes(map(_first, grid.rows(rows[end : end + 3])))
        why = f"after row {chosen}, as chosen" if chosen else "of totals or notes"
        text = f"Skipped {count(len(rows) - end, 'row')} {why}: {cells}{'…' if end + 3 < len(rows) else '.'}"
        table.repaired(Note(text, _reading("Keep as data", last_row=0)))
    elif grid.unfinished and chosen is None and rows[-1] == len(grid.columns[0]) - 1 and len(last) > 1:
        cut, *before = (len(row) - row.count(None) for row in last.values())
        if cut < min(before):
            raise Misread(
                f"The file seems cut short: its last row ({rows[-1] + 1:,}) stops after {cut} of "
                f"{min(before)} cells. Export it again, or set the last row of data in the reading options."
            )
    return rows[:end]


def _summarises(grid: Grid, row: Row, above: Ints, top: Top, apart: bool) -> bool:
    """SD may be a state and Max a person, so the label must be out of place or the arithmetic right."""
    column = row.index(label := _first(row))
    if len(top.used) < 2 or pc.index(grid.columns[column].take(above), label).as_py() >= 0:
        return False
    if apart or column in top.numeric or not top.body[column]:
        return True
    cells = {c: cell for c in top.numeric[:10] if (cell := row[c])}
    checks = (numbers.is_sum_or_mean(cell, grid.columns[c].take(above)) for c, cell in cells.items())
    return len(above) > 2 and bool(cells) and len(label) > 3 and all(checks)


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
    numbered = bool(names) and len(places) > 1 and not written[places[0]]
    numbered = numbered and _numbers_rows(columns[places[0]], by_r)
    kept = dict(zip(table.name_columns([written[p] for p in places], numbered), places, strict=True))
    table.names, table.plain = tuple(kept), table.plain and len(places) == len(columns)
    skipped = table.names[:numbered] if chosen is None else tuple(name for name in kept if name in chosen)
    if len(skipped) == len(kept):
        raise Misread("That would leave no column. Keep at least one.")
    table.options = replace(table.options, skip_columns=skipped)
    if skipped:
        what = listing(skipped) if chosen else "the first column, which has no name and numbers the rows"
        table.repaired(Note(f"Left out {what}.", _reading("Keep as data", skip_columns=())))
    kept = {name: place for name, place in kept.items() if name not in skipped}
    words = [{name: row[p] or "" for name, p in kept.items() if is_word(row[p])} for row in about]
    describe_columns(table, list(kept), words)
    return {name: columns[place].fill_null("") for name, place in kept.items()}


def _numbers_rows(column: pa.Array, by_r: bool) -> bool:
    """Counting from 0 or 1, which a row's place tells too; or rising numbers that R wrote as row names."""
    if not pc.all(numbers.matches(column.fill_null(""), r"^[0-9]{1,15}$")).as_py():
        return False
    steps = np.diff(found := np.asarray(column.cast(pa.int64())))
    return bool((steps > 0).all() if by_r else found[0] <= 1 and (steps == 1).all())


def _check_widths(data: Grid, written: list[str], width: int, rows: Ints, table: Table) -> None:
    """A row with too many cells, or too few between blanks, would put values under the wrong name."""
    widths = sum(np.asarray(column.is_valid(), np.int32) for column in data.columns) + np.zeros_like(rows)
    if not width:
        width = (
            len(written) if table.options.first_row == 1 and widths[0] == 1 else np.bincount(widths).argmax()
        )
    named = max((place for place, name in enumerate(written, 1) if name), default=width)
    wrong = np.any([(widths < named) & data.spaced, *map(_filled, data.columns[width:])], axis=0)
    if wrong.any():
        place = int(wrong.argmax())
        advice = "Mark empty cells with NA, and put" if data.spaced else "Check the separator, and put"
        raise Misread(
            f"Row {rows[place] + 1:,} of the file has {count(int(widths[place]), 'cell')} where {width} are "
            f"expected ({count(int(wrong.sum()), 'such row')} in all). {advice} quotation marks around any "
            "cell that holds the separator."
        )
    table.plain = False
    if len(short := rows[widths < named] + 1):
        where = f"{count(len(short), 'short row')} ({listing(short, 5)} of the file)"
        table.notes.append(f"The cells missing from the end of {where} were taken as empty.")

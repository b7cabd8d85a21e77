"""What looks wrong in a dataset's values, each with its fixes. Nothing here changes a value."""

import re
from collections.abc import Iterable, Iterator
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa

from .. import progress
from ..text import count, listing, named_rows, plain
from . import dates, numbers
from .dataset import Dataset
from .doubt import Doubt, is_confirmed
from .header import is_word
from .levels import level_counts
from .missing_codes import coded_dates, coded_numbers, no_answers
from .notes import Fix, quote, quotes
from .numbers import matches, total
from .ordering import are_bands
from .questions import about_cells, about_last_rows
from .spellings import alike, merging
from .steps import ORDER_WORDS, Confirm, DropRows, ReadDates, RecodeCells, SetMissing, SetType, Step
from .words import SUMMARY

_MOST_IN_SCALE, _MOST_SUMMARY_ROWS, _MOST_TO_DROP = 8, 5, 100


def doubts(data: Dataset, columns: Iterable[str] | None = None) -> tuple[Doubt, ...]:
    """Cells that keep a column from being numbers or dates, likely missing codes, and twin levels: in these
    columns or in all, and only as far as a `Confirm` step has not settled them. Fixes name a table's
    rows, so counted people are not looked at one by one."""
    data = data.counted.table if data.counted else data
    names = data.columns() if columns is None else [name for name in columns if name in data.kinds]
    labelled = [each for each in about_last_rows(data) if set(each.columns) & set(names)]
    spelled = list(about_cells(data, names))
    found = [*(labelled or [*_totals_row(data, names)] or _means_row(data, names)), *spelled]
    for name in progress.each(names):
        if not any(name in doubt.columns for doubt in spelled):
            found += _in_column(name, data)
    return tuple(doubt for doubt in found if not is_confirmed(doubt.keep.steps[0], data))


def _in_column(name: str, data: Dataset) -> Iterator[Doubt]:
    values, kind = data[name], data.kinds[name]
    if kind == "numeric":
        yield from coded_numbers(name, values, data.value_labels.get(name, {}))
    elif kind == "date":
        yield from coded_dates(name, values)
    elif kind == "text" and is_dated(values):
        yield from _unread_dates(name, values)
    elif kind == "factor" or values.str.match(numbers.NUMBER).any():
        counts = level_counts(values)
        is_scale = kind == "factor" and len(counts) <= _MOST_IN_SCALE and are_bands(counts.index.tolist())
        if name not in data.codes and not is_scale and mostly_numbers(counts):
            yield from _stray_cells(name, data, counts)
        elif kind == "factor":
            yield from (*no_answers(name, counts), *_similar_levels(name, counts))


def _totals_row(data: Dataset, columns: list[str]) -> Iterator[Doubt]:
    """A last row that adds up the others, and has no label by which the reader could know it."""

    def summed(names: list[str]) -> list[str]:
        numeric = [name for name in names if data.kinds[name] == "numeric"]
        return [name for name in numeric[:100] if _ends_in_sum(data[name].to_numpy())]

    if len(data.frame) < 5 or not summed(columns):
        return
    sums = summed(data.columns())
    if len(sums) > 1 or (sums and data.frame.iloc[-1].count() == 1):
        row = int(data.frame.index[-1])
        yield Doubt.of(
            f"Row {row:,} holds the sum of the other rows in {listing(sums)}, like a row of totals.",
            [Fix("Leave it out", (DropRows((row,), "it holds totals"),))],
            Confirm(sums[0], "total", (str(row),)),
            "Keep the row",
            f"Is row {row:,} a row of totals?",
            sums,
        )


def _ends_in_sum(values: np.ndarray) -> bool:
    parts, last = values[:-1], values[-1]
    with np.errstate(over="ignore", invalid="ignore"):
        adds_up = last != 0 and abs(np.nansum(parts) - last) <= 1e-9 * abs(last)
    return bool(adds_up and (np.abs(parts) > 0).sum() > 3)


def _means_row(data: Dataset, columns: list[str]) -> Iterator[Doubt]:
    """One of the last rows, if each of its numbers is the mean of those above. Rows of SDs often follow."""
    numeric = {name: data[name].to_numpy() for name in data.columns("numeric")[:100]}
    for place in range(max(len(data.frame) - _MOST_SUMMARY_ROWS, 8), len(data.frame)):
        filled = [name for name, values in numeric.items() if not np.isnan(values[place])]
        is_relevant = len(filled) > 1 and set(filled) & set(columns)
        if is_relevant and all(_ends_in_mean(numeric[name][: place + 1]) for name in filled):
            rows = tuple(data.frame.index[place:].tolist())
            which = named_rows(rows)
            yield Doubt.of(
                f"Row {rows[0]:,} holds the mean of the rows above it in {listing(filled)}, as a summary "
                "would. For now it counts as data.",
                [Fix(f"Leave out {which}", (DropRows(rows, "they summarise other rows"),))],
                Confirm(filled[0], "total", (str(rows[0]),)),
                "Keep as data",
                f"{'Are' if rows[1:] else 'Is'} {which} a summary of the other rows?",
                filled,
            )
            return


def _ends_in_mean(values: np.ndarray) -> bool:
    """To a two-hundredth of a standard deviation, as one subject in 250 is by chance."""
    parts = values[:-1][~np.isnan(values[:-1])]
    with np.errstate(over="ignore", invalid="ignore"):
        return len(parts) > 3 and bool(abs(values[-1] - parts.mean()) < 0.005 * parts.std())


def is_dated(values: pd.Series) -> bool:
    """Whether most of a text column's first cells are spelled like dates."""
    cells = pa.array(values).drop_null()[:500]
    if not total(matches(cells, r"\d")):
        return False
    return 2 * total(matches(cells, dates.LIKE_A_DATE)) > len(cells) - total(matches(cells, numbers.MISSING))


def mostly_numbers(counts: pd.Series) -> bool:
    """Whether numbers fill half of the cells or, as when most lie below a limit, most distinct values."""
    cells = pa.array(counts.index)
    is_number = np.asarray(matches(cells, numbers.NUMBER))
    if not is_number.any() or total(matches(cells, r"^0\d+$")):
        return False
    return bool(2 * counts[is_number].sum() >= counts.sum() or is_number.mean() >= 0.75)


def _where(values: pd.Series, cells: list[str]) -> str:
    return f"{quotes(cells)} in {named_rows(values.index[values.isin(cells)], 5)}"


def _number_in(cell: str) -> float | None:
    """The one number in a cell such as `<5`, `about 70` or `(5.5)`, which accountants write for -5.5."""
    found = re.findall(r"-?(?:\d*[.,])?\d+", cell)
    if len(found) != 1 or re.search(r"[1-9]\d*,\d{3}$", found[0]):
        return None
    number = float(found[0].replace(",", "."))
    return -number if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", cell) else number


def _are_no_subjects(name: str, data: Dataset, strays: list[str]) -> bool:
    """Rows labelled as summaries, or with a word in the first column and no value beside it, as headings."""
    places = np.flatnonzero(data[name].isin(strays))
    if len(places) > _MOST_TO_DROP:
        return False
    first, *others = data.columns()
    beside = data.frame.iloc[places][[each for each in others if data.kinds[each] != "text"]]
    is_heading = name == first and len(others) > 1 and all(map(is_word, strays)) and not beside.count().any()
    return is_heading or all(map(SUMMARY.fullmatch, strays))


def _stray_cells(name: str, data: Dataset, counts: pd.Series) -> Iterator[Doubt]:
    values = data[name]
    strays = counts.index[~counts.index.str.match(numbers.NUMBER)].tolist()
    is_text = values.dtype == "str"
    if not strays:
        is_identifier = counts.index.str.fullmatch(r"\d+").all() and 2 * len(counts) > counts.sum()
        if is_text and not is_identifier and not counts.index.str.match(numbers.CODE).any():
            fix = Fix("Read as numbers", (SetType(name, "numeric"),))
            yield Doubt.of(f"{name} holds numbers stored as text.", [fix], Confirm(name, "cells"))
        return
    shown = {cell: _number_in(cell) for cell in strays}
    halved = {cell: number and number / 2 if cell[0] in "<≤" else number for cell, number in shown.items()}
    fixes: dict[Step, Fix] = {}
    if _are_no_subjects(name, data, strays):
        drop = DropRows(tuple(values.index[values.isin(strays)].tolist()), "a heading or a summary")
        fixes[drop] = Fix(
            "Leave those rows out", (drop, RecodeCells(name, tuple(dict.fromkeys(strays).items())))
        )
    for label, cells in (
        ("Treat as missing", dict.fromkeys(strays)),
        ("Use the number in the cell", shown),
        ("Use half the lower limit", halved),
    ):
        step = RecodeCells(name, tuple(cells.items()))
        if len(strays) == 1 and (number := cells[strays[0]]) is not None:
            label = f"Read {quote(strays[0])} as {plain(number)}"
        elif any(cells.values()) and None in cells.values():
            label += ", else missing"
        fixes.setdefault(step, Fix(label, (step,)))
    if is_text and len(counts) <= 20:
        keep = SetType(name, "factor")
        fixes[keep] = Fix("Use as categories", (keep, Confirm(name, "cells")))
    state = "text, which a model cannot use" if is_text else "a set of categories"
    yield Doubt.of(
        f"{name} holds numbers, except for {count(int(counts[strays].sum()), 'cell')}: "
        f"{_where(values, strays)}. For now it is {state}.",
        fixes.values(),
        Confirm(name, "cells"),
        "" if is_text else "Keep them as categories",
        f"What do the odd cells in {name} mean?",
    )


def _unread_dates(name: str, values: pd.Series) -> Iterator[Doubt]:
    ways = dates.readings(values)
    first, *others = ways.values()
    strays = values[first.isna()].dropna().unique().tolist()
    clear = (SetMissing(name, tuple(strays)),) if strays else ()
    if others and not first.isna().equals(others[0].isna()):
        examples = [values[one.notna() & two.isna()].iloc[0] for one, two in permutations(ways.values())]
        text = f"{name} mixes day-first and month-first dates ({quotes(examples)}). Correct them in the file."
        yield Doubt.of(text, (), Confirm(name, "cells"))
        return
    if others:
        row = (first.notna() & (first != others[0])).idxmax()
        meant = {order: f"{read[row].day} {read[row]:%B %Y}" for order, read in ways.items()}
        text = (
            f"The dates in {name} can be read in two ways: {quote(values[row])} is "
            f"{' or '.join(meant.values())}. Which is meant?"
        )
        if strays:
            text += f" Either way {_where(values, strays)} will be missing."
        labels = {order: f"{day} ({ORDER_WORDS[order]})" for order, day in meant.items()}
    elif strays:
        text = f"{name} holds dates, except for {_where(values, strays)}. For now it stays text."
        labels = dict.fromkeys(ways, "Treat as missing")
    else:
        text, labels = f"{name} holds dates stored as text.", dict.fromkeys(ways, "Read as dates")
    if first.count():
        fixes = (Fix(label, (*clear, ReadDates(name, order))) for order, label in labels.items())
        yield Doubt.of(text, fixes, Confirm(name, "cells"))


def _similar_levels(name: str, counts: pd.Series) -> Iterator[Doubt]:
    if groups := alike(counts):
        more = f"; and {len(groups) - 3} more" if len(groups) > 3 else ""
        yield Doubt.of(
            f"{name} has levels that seem to be spellings of one answer: "
            f"{'; '.join(map(quotes, groups[:3]))}{more}.",
            [merging(name, groups)],
            Confirm(name, "spellings"),
            "Keep them apart",
            f"Are the levels of {name} that look alike the same answer?",
        )

"""Turn a table's columns into the four kinds of a `Dataset`: numbers, factors, dates and text."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from .. import progress
from ..errors import CovaryError
from ..text import count, listing, named_rows, plain, quoted
from . import dates, numbers, precision
from .dataset import Dataset
from .doubts import is_dated, mostly_numbers
from .levels import as_factor
from .notes import Fix, Note, quotes
from .numbers import matches, total
from .ordering import ordered
from .questions import stray_zeros
from .steps import ORDER_WORDS, Compute
from .table import Table

_MOST_LEVELS, _MOST_FIXES = 1000, 12
# What R, Stata and Excel write for a missing text. "None" and "N/A" may be answers, so they stay.
_NO_TEXT = ["NA", ".", "#N/A"]


def build_dataset(table: Table, name: str) -> Dataset:
    if not any(map(len, table.columns.values())):
        raise CovaryError("The file has no rows of data. Export it again with its rows.")
    columns: dict[str, pd.Series] = {}
    for column, values in table.columns.items():
        progress.report(0.9)
        columns[column] = _stored(column, values, table)
    if table.once_single:
        table.repaired(
            f"Removed the stray digits of single precision from {listing(table.once_single)}, so that a "
            "number such as 5.6999998 is 5.7 again."
        )
    codes, value_labels = {}, {}
    for column, labels in table.value_labels.items():
        values = columns[column]
        if not types.is_float_dtype(values):
            if values.dtype == "str" and (names := _level_names(labels)).keys() & set(values.unique()):
                columns[column] = _labelled_text(values, names)
            continue
        labels = {float(code): text for code, text in labels.items() if _is_number(code)}
        places, present = pd.factorize(values.to_numpy(), sort=True)
        if 0 < len(present) <= len(labels) and labels.keys() >= set(present):
            names = _level_names({code: labels[code] for code in present.tolist()})
            levels = pd.Index(list(names.values()), dtype="str")
            columns[column] = pd.Series(pd.Categorical.from_codes(places, levels), index=values.index)
            codes[column] = {level: code for code, level in names.items()}
        elif labels:
            value_labels[column] = labels
    texts = {column: values for column, values in columns.items() if values.dtype == "str"}
    columns |= _from_texts(texts, table)
    if empty := [column for column, values in columns.items() if not values.count()]:
        table.notes.append(f"There are no values at all in {listing(empty)}.")
    frame = pd.DataFrame(columns, copy=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Dataset(frame, name, table.labels, table.units, codes, value_labels, tuple(table.notes))


def _labelled_text(values: pd.Series, names: dict[Any, str]) -> pd.Series:
    """Levels in the order of the file's labels, and then the values that have none."""
    present = set(values.dropna().unique())
    levels = [*(name for code, name in names.items() if code in present), *ordered(present - set(names))]
    return values.replace(names).astype(pd.CategoricalDtype(pd.Index(levels, dtype="str").unique()))


def _is_number(code: object) -> bool:
    return isinstance(code, int | float) and bool(np.isfinite(code))


def _level_names(labels: dict[Any, str]) -> dict[Any, str]:
    """Codes that share a label stay apart."""
    names = {code: text.strip() or plain(code) for code, text in labels.items()}
    uses = Counter(names.values())
    return {code: text if uses[text] == 1 else f"{text} ({plain(code)})" for code, text in names.items()}


def _stored(name: str, values: pd.Series, table: Table) -> pd.Series:
    """A column as float64, datetime64, a factor or `str`, whatever type the file gave it."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return as_factor(values.cat.remove_unused_categories())
    if values.dtype == np.float64 and not np.isinf(values.to_numpy()).any():
        return _as_typed(name, values, table)
    held = types.infer_dtype(values, skipna=True)
    if held in ("datetime64", "datetime", "date"):
        return _possible_dates(name, pd.to_datetime(values, errors="coerce"), table)
    if held in ("timedelta64", "timedelta"):
        table.units[name] = "days"
        table.plain = False
        return pd.to_timedelta(values) / pd.Timedelta(days=1)
    if held in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        floats = values.astype("float64")
        sizes = np.abs(floats.to_numpy())
        if infinite := int(np.isinf(sizes).sum()):
            table.repaired(f"Took {count(infinite, 'infinite value')} in {name} as missing.")
            return _as_typed(name, floats.mask(np.isinf(sizes)), table)
        # Longer whole numbers are identifiers, and would lose digits.
        if held != "integer" or not (sizes >= 2**53).any():
            return floats
    text = values.astype("str").where(values.notna())
    trimmed = text.str.strip()
    blank = trimmed == ""
    # Only the readers of text and workbooks, which have a row of names, take an empty text as missing.
    table.plain &= trimmed.equals(text) and (table.options.header_row is not None or not blank.any())
    return trimmed.mask(blank)


def _as_typed(name: str, values: pd.Series, table: Table) -> pd.Series:
    if (typed := precision.once_single(values.to_numpy())) is None:
        return values
    table.once_single.append(name)
    return pd.Series(typed, index=values.index, copy=False)


def _possible_dates(name: str, stamps: pd.Series, table: Table) -> pd.Series:
    """The clock's time, without the cells that no calendar can show."""
    years = np.asarray(stamps.array.tz_convert(None) if stamps.dt.tz else stamps).astype("datetime64[Y]")
    wrong = (years < np.datetime64("0001")) | (years > np.datetime64("9999"))
    if wrong.any():
        rows = named_rows(np.flatnonzero(wrong) + 1, 5)
        table.repaired(
            f"{name} has a date outside the years 1 to 9999 in {rows}, which was taken as missing. "
            "Correct it in the file."
        )
    return stamps.mask(wrong).dt.tz_localize(None).dt.as_unit("us")


def _from_texts(texts: dict[str, pd.Series], table: Table) -> dict[str, pd.Series]:
    columns = _dated({name: values for name, values in texts.items() if is_dated(values)}, table)
    blanked, fixes = dict[str, list[str]](), []
    for name, values in texts.items():
        if name in columns or name in table.undecided:
            continue
        progress.report(0.9)
        missing = values.isin(_NO_TEXT)
        # Beside EU and AS, or US and ZA, NA is a place.
        if missing.any() and values.str.fullmatch("[A-Z]{2}|EMEA|APAC|LATAM").sum() == values.count():
            table.plain, missing = False, missing & False
        columns[name] = _factor_or_text(values.mask(missing) if missing.any() else values)
        if missing.any():
            blanked[name] = spellings = values[missing].unique().tolist()
            table.plain &= table.options.header_row is not None and spellings == ["NA"]
            if "NA" in spellings and columns[name].dtype == "category":
                fixes.append(_keeping_na(name, int(columns[name].isna().sum() - (values == "NA").sum())))
    if blanked:
        cells = quotes(dict.fromkeys(cell for spellings in blanked.values() for cell in spellings))
        text = f"Took {cells} as missing, not as a category, in {listing(blanked)}."
        table.notes.append(Note(text, *fixes[:_MOST_FIXES]))
    return columns


def _keeping_na(column: str, others: int) -> Fix:
    """A step cannot tell one missing cell from another, so the label owns up to the `others`."""
    name, also = quoted(column), f", with its {count(others, 'other missing cell')}" if others else ""
    step = Compute(column, f'if_else(is_missing({name}), "NA", {name})', overwrite=True)
    return Fix(f"Make “NA” a category of {column}{also}", (step,))


def _factor_or_text(values: pd.Series) -> pd.Series:
    """Text stays text if it tells rows apart rather than groups them, or is mostly numbers."""
    if values.iloc[: 5 * _MOST_LEVELS].nunique() > _MOST_LEVELS:
        return values
    counts = values.value_counts()
    distinct, cells = len(counts), int(counts.sum())
    if not cells:
        return pd.Series(np.nan, index=values.index)
    if distinct > _MOST_LEVELS or (distinct > 20 and 2 * distinct > cells):
        return values
    if not total(matches(pa.array(counts.index), r"\d")):
        return as_factor(values)
    if counts.index.str.match(numbers.CODE).any():
        return values if distinct == cells or stray_zeros(counts) else as_factor(values)
    # Numbers that a file stores as text are often the codes of sites, of which there can be more.
    few = 20 if counts.index.str.fullmatch(r"\d+").all() else 5
    if mostly_numbers(counts) and (distinct > few or 2 * distinct > cells):
        return values
    return as_factor(values)


def _dated(texts: dict[str, pd.Series], table: Table) -> dict[str, pd.Series]:
    """Dates for the columns that can be read in one way only; the others stay text and are asked about."""
    present = {name: values.mask(values.str.match(numbers.MISSING)) for name, values in texts.items()}
    ways = {name: dates.readings(values) for name, values in present.items()}
    shown = {next(iter(found)) for found in ways.values() if len(found) == 1} - {"ymd"}
    chosen = table.options.date_order
    usual = chosen or (shown.pop() if len(shown) == 1 else None)
    columns, by_order, short = {}, dict[dates.Order, list[str]](), []
    for name, found in ways.items():
        table.plain = False
        order = next(iter(found)) if len(found) == 1 else usual
        if chosen and order != "ymd":
            order, found = chosen, {chosen: dates.parse_dates(present[name], chosen)}
        if order is None or found[order].count() < present[name].count():
            columns[name] = present[name]
            continue
        columns[name] = found[order]
        if order != "ymd":
            by_order.setdefault(order, []).append(name)
            table.options = replace(table.options, date_order=order)
        if any(re.match(dates.SHORT_YEAR, cell) for cell in present[name].dropna()[:100]):
            short.append(f"{name} ({found[order].min().year} to {found[order].max().year})")
    for order, names in by_order.items():
        table.notes.append(f"Read the dates in {listing(names)} as {ORDER_WORDS[order]}.")
    if short:
        table.notes.append(f"Years with two digits were placed in the last hundred years: {listing(short)}.")
    return columns

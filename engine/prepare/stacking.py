"""One column from a measurement's columns at several times, with what describes them all."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.edit import KIND_WORDS
from ..data.levels import as_factor
from ..data.ordering import ordered
from ..errors import CovaryError
from ..text import listing
from .stubs import without_time


def _levels(lists: Sequence[Sequence[str]]) -> list[str]:
    """Every level, in their natural order if that agrees with each column's own, or else as they are met."""
    met = list(dict.fromkeys(level for levels in sorted(lists, key=len, reverse=True) for level in levels))

    def agrees(order: Sequence[str]) -> bool:
        place = {level: index for index, level in enumerate(order)}
        return all(list(levels) == sorted(levels, key=place.__getitem__) for levels in lists)

    if len(met) == max(map(len, lists)):
        return met
    natural = ordered(met)
    return natural if agrees(natural) else met


def _shared(mappings: Sequence[Mapping[Any, Any]]) -> dict[Any, Any]:
    """The mappings as one, or nothing if they contradict each other."""
    pairs = {pair for mapping in mappings for pair in mapping.items()}
    merged = {key: value for mapping in mappings for key, value in mapping.items()}
    return merged if len(pairs) == len(merged) == len(set(merged.values())) else {}


def _label(labels: Sequence[str]) -> str:
    """What the labels say once their times are taken out, if that is one thing."""
    timeless = [re.sub(r"(?i) (at|in|after|on)(?=$| \()", "", without_time(each)) for each in labels]
    # The first may have no time, and yet end in a number, as in `FEV1` beside `year 1 FEV1`.
    for found in (labels, timeless, [*labels[:1], *timeless[1:]]):
        if len({label.casefold() for label in found}) == 1:
            return found[0]
    return ""


def _check_alike(data: Dataset, name: str, columns: Sequence[str]) -> None:
    words = {**KIND_WORDS, "text": KIND_WORDS["factor"]}
    kinds = {words[data.kinds[column]]: column for column in reversed(columns)}
    units = {data.units[column].casefold(): column for column in reversed(columns) if column in data.units}
    if len(kinds) > 1:
        held = listing(f"{column} holds {kind}" for kind, column in reversed(kinds.items()))
        raise CovaryError(f"{name} cannot be one column: {held}. Give them one type first.")
    if len(units) > 1:
        held = listing(f"{column} is in {data.units[column]}" for column in reversed(units.values()))
        raise CovaryError(f"{name} cannot be one column: {held}. Give them one unit first.")


def with_values(data: Dataset, columns: Sequence[str]) -> list[str]:
    """The columns that decide the kind of the stacked one: an empty column suits any."""
    named = [column for column in columns if column]
    return [column for column in named if data[column].notna().any()] or named[:1]


def stacked(data: Dataset, name: str, columns: Sequence[str]) -> Dataset:
    """The first row's values at each time, then the second row's, and so on."""
    given = with_values(data, columns)
    _check_alike(data, name, given)
    parts = [data[column] for column in given]
    codes: dict[str, float] = {}
    if any(data.kinds[column] == "factor" for column in given):
        parts = [as_factor(part) for part in parts]
        levels = pd.Index(_levels([part.cat.categories.tolist() for part in parts]), dtype="str")
        parts = [part.cat.set_categories(levels) for part in parts]
        if all(column in data.codes for column in given):
            codes = _shared([data.codes[column] for column in given])
    rows = len(data.frame)
    starts = np.array([given.index(column) * rows if column in given else -1 for column in columns])
    places = np.where(starts < 0, -1, starts + np.arange(rows)[:, None]).ravel()
    values = pd.concat(parts, ignore_index=True).array.take(places, allow_fill=True)

    def own(value: Any) -> dict[str, Any]:
        return {name: value} if value else {}

    return Dataset(
        pd.DataFrame({name: values}, copy=False),
        labels=own(_label([data.labels[column] for column in given if column in data.labels])),
        units=own(next((data.units[column] for column in given if column in data.units), "")),
        codes=own(codes),
        value_labels=own(_shared([data.value_labels.get(column, {}) for column in given])),
    )

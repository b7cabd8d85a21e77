"""What a step for repeated measurements starts from, before the user chooses."""

import re

import pandas as pd

from ..data.dataset import Dataset, Kind
from ..data.identifiers import identifies, repeated_identifiers
from ..data.levels import as_factor, level_counts
from ..data.words import words_of
from .people import People

_TIME = re.compile(
    r"\b(time\w*|visit\w*|avisit|event|wave|occasion|period|session|follow ?up|"
    r"(minute|hour|day|week|month|year)s?)\b"
)
_ROWS_SEEN, _COLUMNS_SEEN, _TIMES_TRIED, _FEWEST_PEOPLE = 2000, 30, 3, 8


def lone_identifier(data: Dataset) -> str | None:
    """An identifier that has another value in every row or, if it is the first column, in most rows."""
    for place, name in enumerate(data.kinds):
        if identifies(data, name) and data[name].nunique() >= len(data.frame) * (1 if place else 0.9):
            return name
    return None


def _is_named_as_time(data: Dataset, column: str) -> bool:
    return bool(_TIME.search(words_of(f"{column} {data.label(column)}")))


def person_columns(data: Dataset) -> list[str]:
    """The identifiers that repeat or else, whatever their names, the columns whose values each meet several
    times, and no time twice."""
    if named := repeated_identifiers(data):
        return named
    head = data.frame.head(_ROWS_SEEN)
    times = [name for name in data.kinds if _is_named_as_time(data, name)][:_TIMES_TRIED]
    times = [name for name in times if 1 < head[name].nunique() <= len(head) / _FEWEST_PEOPLE]

    def is_person(name: str) -> bool:
        is_shared = _FEWEST_PEOPLE <= head[name].nunique() <= len(head) / 2
        return is_shared and any(not head.duplicated([name, time]).any() for time in times)

    return [name for name in list(data.kinds)[:_COLUMNS_SEEN] if times and is_person(name)]


def timed_columns(people: People) -> list[str]:
    """Those that belong to a time: they vary within people, or are recorded only after the first row."""
    varying = [name for name in people.data.kinds if people.varies(name)]
    return varying + [name for name in _recorded_once(people) if not _is_in_first_rows(people, name)]


def _recorded_once(people: People) -> list[str]:
    return [name for name in people.data.kinds if people.data[name].hasnans and people.is_recorded_once(name)]


def _is_in_first_rows(people: People, column: str) -> bool:
    values = people.data[column]
    return bool(2 * values.iloc[people.first_rows].count() > values.count())


def time_column(people: People, *kinds: Kind) -> str | None:
    """The column that best tells a person's rows apart: one named like a time, then the fewest values."""
    data = people.data

    def rank(name: str) -> tuple[bool, bool, int]:
        codes, values = pd.factorize(data[name])
        repeats = pd.Index(people.codes * (len(values) + 1) + codes).duplicated().mean() > 0.1
        return not _is_named_as_time(data, name), bool(repeats), len(values)

    ranks = {name: rank(name) for name in data.columns(*kinds) if people.varies(name)}
    return min((x for x in ranks if not all(ranks[x][:2])), key=ranks.__getitem__, default=None)


def times_of(data: Dataset, column: str) -> tuple[float | str, ...]:
    """The values that occur, in the column's order."""
    levels = level_counts(as_factor(data[column])).index
    return tuple(map(float, levels) if data.kinds[column] == "numeric" else levels)


def baseline_columns(people: People) -> list[str]:
    """Those recorded once for each person, mostly in their first row. One that is recorded in a later row
    is likely an outcome, which must not be copied."""
    return [name for name in _recorded_once(people) if _is_in_first_rows(people, name)]

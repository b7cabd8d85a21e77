"""What a step for repeated measurements starts from, before the user chooses."""

import re

import pandas as pd

from ..data.dataset import Dataset
from ..data.identifiers import identifies
from ..data.levels import as_factor, level_counts
from ..model.events import words_of
from .people import People

_TIME = re.compile(
    r"\b(time\w*|visit\w*|avisit|event|wave|occasion|period|session|follow ?up|"
    r"(minute|hour|day|week|month|year)s?)\b"
)


def lone_identifier(data: Dataset) -> str | None:
    """An identifier that has another value in every row or, if it is the first column, in most rows."""
    for place, name in enumerate(data.kinds):
        if identifies(data, name) and data[name].nunique() >= len(data.frame) * (1 if place else 0.9):
            return name
    return None


def varying_columns(people: People) -> list[str]:
    return [name for name in people.data.kinds if people.varies(name)]


def time_column(people: People, *kinds: str) -> str | None:
    """The column that best tells a person's rows apart: one named like a time, then the fewest values."""
    data = people.data

    def rank(name: str) -> tuple[bool, bool, int]:
        codes, values = pd.factorize(data[name])
        repeats = pd.Index(people.codes * (len(values) + 1) + codes).duplicated().mean() > 0.1
        return not _TIME.search(words_of(f"{name} {data.label(name)}")), bool(repeats), len(values)

    ranks = {name: rank(name) for name in varying_columns(people) if data.kinds[name] in kinds}
    return min((x for x in ranks if not all(ranks[x][:2])), key=ranks.__getitem__, default=None)


def times_of(data: Dataset, column: str) -> tuple[float | str, ...]:
    """The values that occur, in the column's order."""
    levels = level_counts(as_factor(data[column])).index
    return tuple(map(float, levels) if data.kinds[column] == "numeric" else levels)


def baseline_columns(people: People) -> list[str]:
    """Those recorded once for each person, mostly in their first row. One that is recorded in a later row
    is likely an outcome, which must not be copied."""
    data = people.data
    once = [name for name in data.kinds if data[name].hasnans and people.is_recorded_once(name)]
    return [name for name in once if 2 * data[name].iloc[people.first_rows].count() > data[name].count()]

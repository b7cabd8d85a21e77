"""A table of counts as one row for each person, so that every analysis of it is that of the people."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import CovaryError
from ..text import listing
from .dataset import Counted, Dataset
from .edit import KIND_WORDS, naming_rows, without_empty_levels
from .limits import MAX_CELLS

MOST_PEOPLE = 2_000_000


class Counts(NamedTuple):
    """The columns that say how many people a row stands for. `events` and `non_events` go together."""

    frequency: str | None = None
    events: str | None = None
    non_events: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self if name is not None)


def refusal(message: str) -> CovaryError:
    return CovaryError(message, ways_out=("one_person",))


def _whole_numbers(data: Dataset, column: str) -> Floats:
    if column not in data.kinds:
        raise refusal(f"There is no column named {column} in the data to count people by.")
    if (kind := data.kinds[column]) != "numeric":
        raise refusal(f"{column} holds {KIND_WORDS[kind]}, so it cannot count people. Change its type.")
    values = data[column].to_numpy()
    whole = np.round(values)
    for bad, fault, advice in (
        (np.isnan(values), "missing", "Enter 0 where there was nobody, or leave those rows out."),
        (values < 0, "negative", "Correct those rows, or leave them out."),
        (
            ~np.isclose(values, whole, rtol=0, atol=1e-8),  # a count may be worked out, as share × total
            "not a whole number",
            "If it holds sampling weights, analyse the data as a survey.",
        ),
    ):
        if bad.any():
            raise refusal(f"{column} counts people, but is {fault} in {naming_rows(data, bad)}. {advice}")
    return whole


def people_in(data: Dataset, counts: Counts) -> Ints:
    """How many people each row stands for."""
    if len(set(counts.columns)) < len(counts.columns):
        raise refusal("One column cannot give two different counts. Choose a column for each.")
    people = np.ones(len(data.frame))
    if counts.events and counts.non_events:
        people = _whole_numbers(data, counts.events) + _whole_numbers(data, counts.non_events)
    if counts.frequency:
        people = people * _whole_numbers(data, counts.frequency)
    total, most = people.sum(), min(MOST_PEOPLE, MAX_CELLS // len(data.kinds))
    if total == 0:
        raise refusal(f"By {listing(counts.columns)}, the rows stand for nobody.")
    if not total <= most:
        raise refusal(
            f"By {listing(counts.columns)}, the rows stand for {total:,.0f} people, and the limit is "
            f"{most:,}. For a rare event in a population, fit a Poisson model of the number of events, with "
            "the population as its exposure time."
        )
    return people.astype(np.int64)


def check_not_copies(data: Dataset, frequency: str, group: list[str]) -> None:
    """A count that is the same throughout each matched set or cluster counts copies of it. Expanded, those
    would pass for one large set."""
    table = data.counted.table if data.counted else data
    by_group = table[frequency].groupby([table[name] for name in group], observed=True)
    if by_group.nunique().max() == 1 and by_group.size().max() > 1 and table[frequency].nunique() > 1:
        raise refusal(
            f"{frequency} is the same in all rows of each {listing(group)}, so it seems to count whole sets "
            "of rows, not the people in one. Give each set its own rows and identifier."
        )


def expanded(data: Dataset, counts: Counts) -> Dataset:
    """Each row once for each of its people, those with the event first. The counts become each person's own:
    a frequency of 1, and 1 or 0 events. Data that are expanded already stay as they are."""
    done = data.counted.columns if data.counted else ()
    if all(name in done for name in (counts.frequency, counts.non_events) if name):
        return data
    people = people_in(data, counts)
    rows = np.repeat(np.arange(len(people)), people)
    place = np.arange(len(rows)) - (np.cumsum(people) - people)[rows]
    own: dict[str, Floats] = {}
    if counts.events and counts.non_events:
        times = _whole_numbers(data, counts.frequency) if counts.frequency else 1
        own[counts.events] = (place < (times * _whole_numbers(data, counts.events))[rows]).astype(float)
        own[counts.non_events] = 1 - own[counts.events]
    if counts.frequency:
        own[counts.frequency] = np.ones(len(rows))
    base = 10 ** len(str(people.max()))
    frame = data.frame.take(rows)
    frame.index = pd.Index(frame.index.to_numpy(np.int64) * base + place + 1, name="row")
    for name, values in own.items():
        frame[name] = values
    result = replace(
        data,
        frame=frame,
        units={name: unit for name, unit in data.units.items() if name not in own},
        value_labels={name: each for name, each in data.value_labels.items() if name not in own},
        unfiltered=None,
        counted=Counted(data, counts.columns, base),
    )
    return without_empty_levels(result, data.columns("factor"))

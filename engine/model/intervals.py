"""Follow-up in rows that run from a start to a stop, and the people whose rows they are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..data.dataset import Dataset
from ..data.numbering import distinct_table_rows
from ..errors import CovaryError
from ..text import count, counted_rows, plain
from .response import Response, numbers
from .spec import ModelSpec

ROUNDING = 1.5e-8  # times that differ by no more, relative to their mean, are tied, as in R's survival


def has_intervals(data: Dataset, spec: ModelSpec) -> bool:
    """Whether there are a start and a stop, and both are numbers."""
    return bool(spec.start and data.kinds[spec.start] == data.kinds[spec.outcome.column] == "numeric")


def instants(data: Dataset, spec: ModelSpec) -> Mask:
    """The rows that stop as they start, and so are never at risk."""
    if not spec.start or not has_intervals(data, spec):
        return np.zeros(len(data.frame), bool)
    start, stop = data[spec.start].to_numpy(), data[spec.outcome.column].to_numpy()
    known = np.isfinite(start) & np.isfinite(stop)
    reach = ROUNDING * np.abs(stop[known]).sum() / max(known.sum(), 1)
    return np.abs(np.subtract(stop, start, out=np.full(len(stop), np.inf), where=known)) <= reach


def tied(start: Floats, stop: Floats) -> tuple[Floats, Floats]:
    """With times that differ only by rounding made equal, since a start must not fall just short of the
    stop that it continues."""
    times = np.r_[start, stop]
    ordered = np.sort(times)
    gaps, reach = np.diff(ordered), ROUNDING * np.abs(stop).mean()
    if not ((gaps > 0) & (gaps <= reach)).any():
        return start, stop
    firsts = ordered[np.r_[True, gaps > reach]]
    times = firsts[np.searchsorted(firsts, times, "right") - 1]
    return times[: len(start)], times[len(start) :]


def _rows(data: Dataset, frame: pd.DataFrame, rows: Mask | Ints) -> str:
    return counted_rows(distinct_table_rows(data, frame.index[rows]))


def starts_and_stops(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> tuple[Floats, Floats]:
    assert spec.start is not None
    names = spec.start, spec.outcome.column
    start, stop = (numbers(name, data, frame, "A start or stop time") for name in names)
    for name, times in zip(names, (start, stop), strict=True):
        if (endless := np.isinf(times)).any():
            where = _rows(data, frame, endless)
            raise CovaryError(f"{name} is infinite in {where}. Filter those rows out.", column=name)
    start, stop = tied(start, stop)
    if (backwards := stop <= start).any():
        raise CovaryError(
            f"{names[1]} is not after {names[0]} in {_rows(data, frame, backwards)}. Both must be read on "
            f"one clock, such as age: if {names[1]} is a length of follow-up, add {names[0]} to it on the "
            "Prepare page. Otherwise correct those rows, or filter them out.",
            column=names[1],
        )
    return start, stop


def successive(people: Ints, start: Floats) -> tuple[Ints, Ints]:
    """Each row that its person follows with another, and that other."""
    order = np.argsort(start)
    small = people.astype(np.min_scalar_type(people.max()))  # sorts by radix
    order = order[np.argsort(small[order], kind="stable")]
    same = people[order[1:]] == people[order[:-1]]
    return order[:-1][same], order[1:][same]


def people_of(response: Response, spec: ModelSpec, frame: pd.DataFrame) -> Ints | None:
    """Whose each interval is. Where no person is named, clusters are taken as people if most of their rows
    start as the last one stops."""
    start, stop, column = response.start, response.time, spec.person or spec.cluster
    if column is None or start is None or stop is None:
        return None
    people = pd.factorize(frame[column])[0]
    if spec.person:
        return people
    earlier, later = successive(people, start)
    return people if 2 * (start[later] == stop[earlier]).sum() > len(later) else None


def with_people(response: Response, spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    """Refuses a person who is at risk twice at once."""
    if (people := people_of(response, spec, frame)) is None:
        return response
    start, stop, column = response.start, response.time, spec.person or spec.cluster
    assert column is not None and start is not None and stop is not None
    earlier, later = successive(people, start)
    if len(twice := np.flatnonzero(start[later] < stop[earlier])):
        pair = np.array([earlier[twice[0]], later[twice[0]]])
        spans = " and ".join(f"{start[row]:g} to {stop[row]:g}" for row in pair)
        others = len(np.unique(people[later[twice]])) - 1
        more = f" So do the rows of {others:,} more." if others else ""
        raise CovaryError(
            f"{column} {plain(frame[column].iloc[pair[0]])} is at risk twice at once: {spans} overlap, in "
            f"{_rows(data, frame, pair)}.{more} Correct or remove those rows, or check that {column} names "
            "one person.",
            column=column,
        )
    return replace(response, recurrent=bool(np.bincount(people, response.y).max() > 1))


def interval_notes(data: Dataset, spec: ModelSpec, frame: pd.DataFrame) -> Iterator[str]:
    if spec.start and spec.person:
        start, stop = frame[spec.start].to_numpy(), frame[spec.outcome.column].to_numpy()
        earlier, later = successive(pd.factorize(frame[spec.person])[0], start)
        if 2 * (start[later] - stop[earlier] == 1).sum() > len(later):
            yield (
                "Most of a person's rows start 1 after the last one stops. A row is at risk only after its "
                f"start, so if {spec.start} is its first day at risk, subtract 1 from it on the Prepare page."
            )
    if empty := int(instants(data, spec).sum()):
        yield (
            f"{spec.outcome.column} equals {spec.start} in {count(empty, 'row')}, which leaves no time at "
            "risk. Such a row is left out with any event in it, as if its time were missing."
        )

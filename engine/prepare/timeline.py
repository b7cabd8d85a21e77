"""Which dates are the start, the event and the last contact.

They are read from how they lie: a start comes first for everyone, an event's date is there for those who had
it, and nothing comes after a death. Names decide only what that leaves open.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.levels import as_factor
from ..data.steps import DAYS, Compute, FollowUpFromDates, Step
from ..data.words import leaning, words_of
from ..model.endings import endings, reads_as_censored
from ..text import quoted
from .evaluate import days

_BIRTH = re.compile(r"birth|born|\bdob\b|brth")
_START = re.compile(r"rand|start|begin|entry|enrol|recruit|inclusion|baseline|index|diagnos")
_LAST = re.compile(r"last|contact|seen|cens|alive|\bfu\b|follow|\bend\b|exit|stop")
_DEATH = re.compile(r"dea[dt]h?|died|\bdod\b|dth")
_FILLERS = ("date", "dt", "of", "on", "")
_MOST_DATES, _YEAR = 12, DAYS["years"]


@dataclass(frozen=True, eq=False)
class Period:
    """Follow-up runs from `start` to the first of the `ends` that a row has. The leading ones are the dates
    of the `events`, if it has any, and the final one is the last contact, unless a `closing` date is."""

    start: str
    ends: tuple[str, ...]
    events: tuple[str, ...]
    days: Floats
    is_final: bool  # whether nothing follows the event, as with a death
    undated: int  # the rows whose status is of the event, and which lack its date
    stray: int  # and the other way round
    closing: str = ""


def event_name(data: Dataset, date: str) -> str:
    """`death` for `date_of_death`, or `death_event` if that is taken."""
    stem = "_".join(word for word in re.split(r"[\W_]+", date) if word.casefold() not in _FILLERS)
    return free_name(data, f"{stem}_event" if stem in data.kinds else stem or "event")


def _says(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.search(words_of(name)))


def _known(dates: Floats) -> Mask:
    return ~np.isnan(dates)


def _first_known(dates: dict[str, Floats], names: tuple[str, ...]) -> Floats:
    return reduce(lambda one, other: np.where(_known(one), one, other), map(dates.__getitem__, names))


def _marked_levels(data: Dataset, status: str, rows: Mask) -> list[str]:
    """The values of a status that these rows have, if most rows with those values are among them, and hardly
    any with another. If they have every value, the other rows must have none."""
    values = as_factor(data[status])
    shares = pd.Series(rows, values.index).groupby(values, observed=True).mean()
    levels = list(shares.index[shares > 0.7])
    marked = values.isin(levels).to_numpy()
    others = ~marked & values.notna().to_numpy()
    is_apart = rows[others].mean() <= 0.02 if others.any() else marked[~rows].sum() < 0.1 * (~rows).sum()
    return levels if is_apart else []


def _last_contacts(data: Dataset, dates: dict[str, Floats]) -> list[str]:
    """The dates that may be a last contact, the likeliest first. Where the dead have none, it mirrors the
    date of death, and is told from it as the one that the living have, or else as the later."""
    latest = np.fmax.reduce(list(dates.values()))
    worded = [
        data[name].isin([level for level in levels if leaning(level) < 0]).to_numpy()
        for name in data.columns("factor")
        if len(levels := data[name].cat.categories) == 2 and any(map(reads_as_censored, levels))
    ]

    def unlikeliness(name: str) -> tuple[float | np.floating, ...]:
        each, known, is_named = dates[name], _known(dates[name]), _says(_LAST, name)
        return (
            not is_named,
            _says(_DEATH, name) and not is_named,
            (each == latest).mean() < 0.02,
            np.nanmin(each) == np.nanmax(each),
            not is_named and known.mean() < 0.98,
            not is_named and not any((known == living).mean() > 0.98 for living in worded),
            -np.nanmedian(each),
        )

    return sorted(dates, key=unlikeliness)


def _starts(dates: dict[str, Floats], ends: tuple[str, ...], has_event: Mask) -> list[str]:
    """The dates that nearly everyone has before their end, the likeliest first. One that is decades before
    it is a birth, and one that is years before another is probably one."""
    end, found = _first_known(dates, ends), {}
    for name in (name for name in dates if name not in ends and _known(dates[name]).mean() > 0.9):
        times = end - dates[name]
        if (times > 0).mean() > 0.8 and (_says(_START, name) or np.nanmedian(times) < 18 * _YEAR):
            timed, untimed = (times[rows & _known(times)] for rows in (has_event, ~has_event))
            # A date that the events mostly outlast, such as that of surgery, is no last contact.
            if not (len(timed) and len(untimed)) or np.quantile(untimed, 0.9) >= np.median(timed):
                found[name] = np.nanmedian(times)
    return sorted(
        found,
        key=lambda name: (
            "rand" not in words_of(name),
            not _says(_START, name),
            found[name] > min(found.values()) + _YEAR,
            -found[name],
        ),
    )


def _disagreement(data: Dataset, status: str, rows: Mask) -> tuple[int, int] | None:
    """The rows with the event and no date, and those with a date and no event, if the date is its own."""
    if not (levels := _marked_levels(data, status, rows)):
        return None
    marked, known = as_factor(data[status]).isin(levels).to_numpy(), data[status].notna().to_numpy()
    return int((marked & ~rows).sum()), int((rows & known & ~marked).sum())


def _ending_at(data: Dataset, dates: dict[str, Floats], last: str, status: str) -> Iterator[Period]:
    others = [name for name in dates if name != last and not _says(_LAST, name)]
    known = {name: _known(dates[name]) for name in others}
    had = {x: known[x] for x in others if known[x].mean() < (1 if _says(_DEATH, x) else 0.98)}
    latest = np.fmax.reduce([dates[name] for name in (last, *had)])
    finals = [x for x in had if _says(_DEATH, x) or (dates[x] < latest)[had[x]].mean() < 0.05]
    finals.sort(key=lambda name: not _says(_DEATH, name))
    rows: dict[tuple[str, ...], Mask] = {(name,): had[name] for name in (*finals, *had)}
    events = dict.fromkeys(rows, (0, 0))
    if status:
        # The event may be the first of two, or have a date that repeats the last contact in the other rows.
        rows |= {(x, y): had[x] | had[y] for x in had for y in finals if x not in finals}
        rows |= {(x,): abs(dates[x] - dates[last]) > 0 for x in others if x not in had}
        fitting = [(own, odd) for own in rows if (odd := _disagreement(data, status, rows[own]))]
        best = min(fitting, key=lambda x: (x[0][0] not in had, sum(x[1])), default=((), (0, 0)))
        events = dict([best])
    for own, odd in events.items():
        ends = (*own, *(name for name in finals if name not in own), last)
        end = _first_known(dates, ends)
        seen, ended = end == dates[last], _known(end)[~rows[own]] if own else _known(end)
        if seen.any() and ended.sum() > (0.5 if _says(_LAST, last) else 0.9) * len(ended):
            for start in _starts(dates, ends, ~seen):
                yield Period(start, ends, own, end - dates[start], {*own} <= {*finals}, *odd)


def _dates(data: Dataset) -> dict[str, Floats]:
    names = [name for name in data.columns("date") if not _says(_BIRTH, name) and data[name].count()]
    return {name: days(data[name]) for name in names[:_MOST_DATES]}


def periods(data: Dataset, status: str = "", last: str = "") -> list[Period]:
    """The follow-ups that the dates allow, the likeliest first: to each event that has a date, or to the
    endings that a `status` tells of. `last` is the last contact, if that is known."""
    dates = _dates(data)
    lasts = [name for name in _last_contacts(data, dates) if last in ("", name)] if len(dates) > 1 else []
    return next(filter(None, (list(_ending_at(data, dates, name, status)) for name in lasts)), [])


def closed_periods(data: Dataset, status: str = "") -> Iterator[Period]:
    """A register has no last contact: it follows everyone to one date, here the latest in the data."""
    dates = _dates(data)
    for event, own in dates.items():
        had, closing = _known(own), np.ceil(np.nanmax(list(dates.values())))
        if had.mean() > 0.98 or not (odd := _disagreement(data, status, had) if status else (0, 0)):
            continue
        end = np.where(had, own, closing)
        for start in _starts(dates | {event: end}, (event,), had):
            times, day = end - dates[start], f"{pd.Timestamp(closing, unit='D'):%Y-%m-%d}"
            # Events that all come early, as deaths in hospital do, were not looked for until then.
            if np.nanmax(times[had]) > np.nanmedian(times[~had]) / 2:
                yield Period(start, (event,), (event,), times, _says(_DEATH, event), *odd, day)


def period_steps(data: Dataset, period: Period, status: str = "") -> tuple[Step, ...]:
    """The steps that make the follow-up. They keep the `status`, unless the event's date says the same."""
    event, ends, made = "", period.ends, list[Compute]()
    if not status or _says_only(data, status, data[ends[0]].notna().to_numpy()):
        event, ends, status = ends[0], ends[1:], event_name(data, ends[0])
    dates = [quoted(name) for name in ends]
    if period.closing:
        dates.append(f'date("{period.closing}")')
    if len(dates) > 1:
        *earlier, formula = dates
        for name in reversed(earlier):
            formula = f"if_else(is_missing({name}), {formula}, {name})"
        made = [Compute(free_name(data, "last_date"), formula)]
    last = made[0].name if made else next(iter(ends), "")
    return *made, FollowUpFromDates(
        period.start, event, last, period.closing, name=free_name(data, "follow_up"), status=status
    )


def _says_only(data: Dataset, status: str, rows: Mask) -> bool:
    """Whether the status has one value in these rows, and in the rest one that means censoring."""
    values = as_factor(data[status])
    event, rest = (values[each].unique() for each in (rows, ~rows))
    if values.hasnans or len(event) != 1 or len(rest) != 1:
        return False
    return not endings(data, status, list(event), None).competing

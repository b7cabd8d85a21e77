"""What the steps for follow-up start from, before the user chooses."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.levels import as_factor
from ..data.steps import DAYS, FollowUpFromDates, SplitFollowUp
from ..model.endings import endings
from ..model.events import default_event, words_of
from ..model.spec import ModelSpec
from .suggestions import lone_identifier

_BIRTH = re.compile(r"birth|born|\bdob\b|brth")
_LAST = re.compile(r"last|contact|seen|cens|alive|\bfu\b|follow|\bend\b|exit|stop")
_EVENT = re.compile(r"dea[dt]h?|died|\bdod\b|dth|event|relaps|recur|progress|fail")
_MOST_DATES, _MOST_LEVELS = 12, 6


def _marks(data: Dataset, date: str, status: str) -> bool:
    """Whether the date is there for one value of the status, and for no other."""
    shares = data[date].notna().groupby(data[status], observed=True).mean()
    return bool(shares.isin([0, 1]).all() and shares.sum() == 1 and len(shares) == 2)


def event_name(data: Dataset, date: str) -> str:
    """`death` for `date_of_death`."""
    words = [word for word in words_of(date).split() if word not in ("date", "dt", "of", "on")]
    return free_name(data, "_".join(words) if words and "_".join(words) not in data.kinds else "event")


def date_steps(data: Dataset, statuses: Sequence[str], event_date: str = "") -> Iterator[FollowUpFromDates]:
    """The follow-ups that the dates allow, the likeliest first: to an event's date or else the last contact,
    or to one date with a status. Given `statuses`, an event's date must agree with one of them; otherwise
    it is named like one, or is `event_date`."""
    frame = data.frame[
        [name for name in data.columns("date") if not _BIRTH.search(words_of(name))][:_MOST_DATES]
    ]
    known, name = frame.notna(), free_name(data, "follow_up")
    whole = [column for column in frame if known[column].mean() > 0.9]
    lasts = sorted(frame, key=lambda column: not _LAST.search(words_of(column)))
    events = [
        column
        for column in frame
        if not known[column].all()
        and not _LAST.search(words_of(column))
        and (
            any(_marks(data, column, status) for status in statuses)
            if statuses
            else column == event_date or _EVENT.search(words_of(column))
        )
    ]
    ends = [
        (event, last, event_name(data, event))
        for event in events
        for last in lasts
        if known[last][~known[event]].mean() > 0.9
    ]
    ends += [
        ("", last, status) for last in lasts if last in whole and last not in events for status in statuses
    ]
    for event, last, status in ends:
        end = frame[event].fillna(frame[last]) if event else frame[last]
        for start in whole:
            if (frame[start] < end).mean() > 0.8:
                yield FollowUpFromDates(start, event, last, name=name, status=status)


def censored_level(data: Dataset, status: str, spec: ModelSpec | None) -> str:
    """A value of the status that means censoring: the model's, if it has that status."""
    event, censored = (spec.event, spec.censored) if spec and spec.status == status else ((), None)
    levels = list(as_factor(data[status]).cat.categories)
    if not event and len(levels) <= 2:
        event = (default_event(status, levels, data, True).level,)
    return next(iter(endings(data, status, event, censored).censored), "0")


def unexposed_level(data: Dataset, column: str, is_timed: Mask) -> str | None:
    """The one level of a predictor whose rows have no time, where nearly all others have one."""
    if not 2 <= data[column].nunique() <= _MOST_LEVELS:
        return None
    values = as_factor(data[column]).array
    known, levels = values.codes >= 0, len(values.categories)
    sizes, timed = (np.bincount(values.codes[rows], minlength=levels) for rows in (known, known & is_timed))
    (untimed,) = np.nonzero((timed <= 0.1 * sizes) & (sizes > 0))
    if len(untimed) != 1 or timed.sum() < 0.8 * (sizes.sum() - sizes[untimed[0]]):
        return None
    return str(values.categories[untimed[0]])


def split_step(data: Dataset, spec: ModelSpec, begins: str | float, origin: str = "") -> SplitFollowUp:
    """Splits the follow-up of a model that has a status, into a new column `exposed`."""
    assert spec.status is not None
    time, unit = spec.outcome.column, data.units.get(spec.outcome.column, "")
    person = spec.person or lone_identifier(data)
    if person and not spec.person and (data[person].hasnans or not data[person].is_unique):
        person = None
    return SplitFollowUp(
        time,
        spec.status,
        censored_level(data, spec.status, spec),
        begins,
        free_name(data, "exposed"),
        origin=origin,
        time_unit=unit if unit in DAYS else "days",  # type: ignore[arg-type]
        start=spec.start or free_name(data, "start"),
        new_start=not spec.start,
        person=person or free_name(data, "id"),
        numbered=not person,
    )

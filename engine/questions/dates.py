"""Questions about follow-up that is held as dates."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from ..data.dataset import Dataset
from ..data.edit import naming_rows
from ..data.numbering import table_rows
from ..data.steps import Confirm, DropRows, FollowUpFromDates
from ..model.events import words_of
from ..model.spec import ModelSpec
from ..prepare.evaluate import days
from ..prepare.follow_up import impossible_dates
from ..prepare.survival_suggestions import date_steps
from ..text import count, listing
from .answers import Answer, Question
from .events import STATUS, is_named_as_time
from .evidence import few_levels

_MOST_OFFERED = 3
_FROM = re.compile(r"start|begin|entry|enrol|rand|recruit|inclusion|baseline|index")


def _distinct(data: Dataset, steps: Iterable[FollowUpFromDates]) -> list[FollowUpFromDates]:
    """The first few, less those whose event date gives the times of an earlier one or of a simpler one."""
    found: dict[tuple[str, bytes, str], FollowUpFromDates] = {}
    for step in sorted(islice(steps, 12), key=lambda step: bool(step.event_date)):
        ends = data[step.last_contact]
        ends = data[step.event_date].fillna(ends) if step.event_date else ends
        times = step.start, days(ends).tobytes()
        if not (step.event_date and any(key[:2] == times for key in found)):
            found[*times, step.status] = step
    return list(found.values())[:_MOST_OFFERED]


def _date_answer(data: Dataset, step: FollowUpFromDates, names_status: bool) -> Answer:
    label = f"From {step.start} to {step.end}"
    label += f", with {step.status} as the status" if names_status and not step.event_date else ""
    if not (early := impossible_dates(step, data)):
        return Answer(label, (step,))
    rows = table_rows(data, data.frame.index[np.any(list(early.values()), axis=0)].to_numpy())
    dropped = DropRows(tuple(np.unique(rows).tolist()), f"{listing(early, word='or')} is before {step.start}")
    return Answer(f"{label}, without {count(len(dropped.rows), 'row')}", (dropped, step))


def _about_dates(data: Dataset, steps: list[FollowUpFromDates], cause: str) -> str:
    impossible = (
        f"{name} is before {step.start} in {naming_rows(data, rows)}, which cannot be: correct them, or do "
        "without."
        for step in steps
        for name, rows in impossible_dates(step, data).items()
    )
    advice = (
        "To choose the dates yourself, or an end of study, add “Follow-up from dates” on the Prepare page."
    )
    return " ".join([cause, *dict.fromkeys(impossible), advice])


def dates_as_time(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A date as the outcome, or a Cox model that has its status and no time."""
    column = spec.outcome.column
    is_date = data.kinds[column] == "date"
    if not is_date and spec.status != column:
        return
    named = (name for name in data.kinds if STATUS.search(words_of(name)) and few_levels(data, name, 4))
    possible = date_steps(data, [spec.status] if spec.status else list(named))
    ending = (step for step in possible if not is_date or column in (step.event_date, step.last_contact))
    steps = _distinct(data, (step for step in ending if spec.start in (None, step.start)))
    if steps or is_date:
        cause = "A Cox model needs the time from each person's start to their event or last contact."
        yield Question(
            "Between which dates does follow-up run?",
            _about_dates(data, steps, cause),
            "There are no results without it.",
            tuple(_date_answer(data, step, not spec.status) for step in steps),
        )


def untimed_event(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An event as the outcome, in data that have the dates of its follow-up but not the time."""
    column = spec.outcome.column
    if spec.status or spec.exposure_time or spec.strata or not STATUS.search(words_of(column)):
        return
    if len(data.columns("date")) < 2 or len(few_levels(data, column, 2)) < 2:
        return
    if any(is_named_as_time(data, name) for name in data.columns("numeric")):
        return
    if steps := _distinct(data, (x for x in date_steps(data, [column]) if _FROM.search(words_of(x.start)))):
        cause = (
            f"The dates suggest that people were followed for different times, which {column} alone ignores."
        )
        yield Question(
            f"Should the time to {column} be worked out from dates?",
            _about_dates(data, steps, cause),
            "These results take no account of how long people were followed.",
            (
                *(_date_answer(data, step, False) for step in steps),
                Answer("No, model only whether it happened", (Confirm(column, "untimed"),)),
            ),
        )

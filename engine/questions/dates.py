"""Questions about follow-up that the model lacks, and that the data hold as dates or as a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..data.dataset import Dataset
from ..data.edit import naming_rows
from ..data.numbering import table_rows
from ..data.steps import Confirm, DropRows, FollowUpFromDates
from ..families import with_family
from ..model.events import words_of
from ..model.spec import ModelSpec, Variable
from ..prepare.evaluate import days
from ..prepare.follow_up import impossible_dates
from ..prepare.survival_suggestions import date_steps
from ..text import count, listing
from .answers import Answer, Question
from .events import STATUS, is_named_as_time, outcome_groups
from .evidence import few_levels

_MOST_OFFERED, _FEWEST_TIMES = 3, 10
_A_STATE = re.compile(
    r"(?!.*\b(vital|event|surv\w*|os|[pdre]fs|fu|follow|dea\w+|cens\w*|relaps\w*)\b).+ status"
)
_UNTIMED = "These results take no account of how long people were followed."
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

    def offered(statuses: list[str]) -> list[FollowUpFromDates]:
        possible = date_steps(data, statuses, column)
        ending = (step for step in possible if not is_date or column in (step.event_date, step.last_contact))
        return _distinct(data, (step for step in ending if spec.start in (None, step.start)))

    steps = offered([spec.status] if spec.status else list(named)) or (offered([]) if is_date else [])
    if steps or is_date:
        cause = "A Cox model needs the time from each person's start to their event or last contact."
        yield Question(
            "Between which dates does follow-up run?",
            _about_dates(data, steps, cause),
            "There are no results without it.",
            tuple(_date_answer(data, step, not spec.status) for step in steps),
        )


def _times(data: Dataset) -> list[str]:
    """The columns that are named like a follow-up time, and that nearly everyone has."""
    times = (name for name in data.columns("numeric") if is_named_as_time(data, name))
    return [name for name in times if (data[name] >= 0).mean() > 0.9 and not few_levels(data, name, 2)]


def _time_answers(spec: ModelSpec, times: list[str], label: str) -> Iterator[Answer]:
    timed = replace(with_family(spec, "cox"), status=spec.outcome.column)
    for time in times[:_MOST_OFFERED]:
        yield Answer(label.format(time), model=replace(timed.removing(time), outcome=Variable(time)))


def missing_time(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A Cox model that has its status and no time."""
    if spec.status == spec.outcome.column and (times := [x for x in _times(data) if x != spec.start]):
        yield Question(
            "Which column holds the follow-up time?",
            f"A Cox model needs the time to each person's event or last contact, and {spec.status} says only "
            "which it was. If the time is in another column, choose that as the outcome.",
            "There are no results without it.",
            tuple(_time_answers(spec, times, "It is in {}")),
        )


def _unequal_times(data: Dataset, spec: ModelSpec, times: list[str]) -> Iterator[Question]:
    """Times that differ widely among those without the event, are no schedule of visits, and do not all
    outlast the events, as they do for a death in hospital."""
    column = spec.outcome.column
    if _A_STATE.fullmatch(words_of(column)) or {*times} & {*spec.columns}:
        return
    groups = outcome_groups(data, replace(spec, event=()), column)
    assert groups is not None
    events, others = groups
    spans = {
        name: values.quantile([0.1, 0.9]).tolist()
        for name in times
        if (values := data[name][others]).nunique() > _FEWEST_TIMES
        and values.quantile(0.1) < data[name][events].quantile(0.9)
    }
    if unequal := [name for name, (short, long) in spans.items() if short < 0.75 * long]:
        short, long = spans[unequal[0]]
        yield Question(
            f"Were people followed for different times for {column}?",
            f"Among the rows without the event, {unequal[0]} is up to {short:.4g} in a tenth, and "
            f"{long:.4g} or more in another tenth. Those followed for longer had more chance of the event, "
            "which a Cox model allows for.",
            _UNTIMED,
            (*_time_answers(spec, unequal, "Yes, for the time in {}"), _untimed(column)),
        )


def _untimed(column: str) -> Answer:
    return Answer("No, model only whether it happened", (Confirm(column, "untimed"),))


def untimed_event(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An event as the outcome, in data that have the time or the dates of its follow-up."""
    column = spec.outcome.column
    if spec.status or spec.exposure_time or spec.strata or not STATUS.search(words_of(column)):
        return
    if len(few_levels(data, column, 2)) < 2:
        return
    if times := _times(data):
        yield from _unequal_times(data, spec, times)
    elif steps := _distinct(data, (x for x in date_steps(data, [column]) if _FROM.search(words_of(x.start)))):
        cause = (
            f"The dates suggest that people were followed for different times, which {column} alone ignores."
        )
        yield Question(
            f"Should the time to {column} be worked out from dates?",
            _about_dates(data, steps, cause),
            _UNTIMED,
            (*(_date_answer(data, step, False) for step in steps), _untimed(column)),
        )

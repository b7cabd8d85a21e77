"""Questions about the event and the time to it."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.levels import as_factor
from ..data.notes import quote
from ..data.steps import Compute, Confirm
from ..data.words import words_of
from ..families import has_event, takes, with_family
from ..model.coding import level_named
from ..model.events import default_event
from ..model.spec import ModelSpec, Variable
from ..text import count, listing, quoted
from .answers import Answer, Question
from .evidence import few_levels

_MOST_OFFERED, _MOST_ENDINGS = 3, 5
TIME = "(?:time|days?|weeks?|months?|years?|yrs?)"
_FOLLOW_UP = re.compile(
    rf"\b(follow ?up|fu ?{TIME}|lenfol|tte|{TIME} (to|until)|(surv(ival)?|os|[pdre]fs|event) ?{TIME})\b"
)
_ANY_TIME = re.compile(
    rf"([a-z] ?)?time( \d+)?|(days|weeks|months|years|yrs|t|aval|duration|surv(ival)?|fu|os|[pdre]fs|time"
    rf"|t?stop|exit)( ({TIME}|in))*"
)
STATUS = re.compile(
    r"\b(([a-z]|fu)?stat(us)?|events?|ev|dead|deaths?|died|vital|alive|cnsr|cens\w*|relapsed?|recur\w*"
    r"|fail\w*)\b"
)


def event_is_open(data: Dataset, spec: ModelSpec) -> bool:
    """Whether the model's event is still a guess."""
    return set(spec.columns) <= data.kinds.keys() and any(which_event(data, spec))


def _event_column(data: Dataset, spec: ModelSpec) -> str | None:
    return (spec.status or spec.outcome.column) if has_event(spec, data) else None


def which_event(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    column = None if spec.event else _event_column(data, spec)
    if column is None or len(counts := few_levels(data, column, 2)) < 2:
        return
    event = default_event(column, list(counts), data, spec.status is not None)
    if event.doubt:
        shown = {level: level if data.kinds[column] == "numeric" else quote(level) for level in counts}
        rows = listing(f"{shown[level]} in {count(size, 'row')}" for level, size in counts.items())
        answers = (
            Answer(f"{shown[x]} is the event", (Confirm(column, "event", (x,)),), replace(spec, event=(x,)))
            for x in sorted(counts, key=lambda level: level != event.level)
        )
        yield Question(
            f"Which value of {column} is the event?",
            f"{column} is {rows}. {event.doubt}",
            f"These results take {shown[event.level]} as the event; the other choice can reverse them.",
            tuple(answers),
        )


def blank_status(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A column that is filled in only where the event happened."""
    column = _event_column(data, spec)
    if column is None or len(counts := few_levels(data, column, 1)) != 1:
        return
    ((level, size),) = counts.items()
    if (blank := len(data.frame) - size) and default_event(column, [level], data, False).level == level:
        name = free_name(data, f"{column}_event")
        filled = Compute(name, f"!is_missing({quoted(column)})")
        model = replace(spec, status=name) if spec.status else replace(spec, outcome=Variable(name))
        yield Question(
            f"Does an empty cell in {column} mean that there was no event?",
            f"{column} is {quote(level)} in {count(size, 'row')} and empty in the other {blank:,}.",
            "These results leave the empty rows out, so every row in them has the event.",
            (
                Answer("Empty means no event", (filled,), replace(model, event=("1",))),
                Answer("It means unknown", (Confirm(column, "missing"),)),
            ),
        )


def outcome_groups(data: Dataset, spec: ModelSpec, column: str) -> tuple[Mask, Mask] | None:
    """The rows with the event and those without, if it is known which they are."""
    levels = list(few_levels(data, column, 20))
    event = [level_named(value, column, data) for value in spec.event]
    if not event and len(levels) == 2:
        event = [default_event(column, levels, data, True).level]
    if not (levels and event):
        return None
    events = as_factor(data[column]).isin(event).to_numpy()
    return events, ~events & data[column].notna().to_numpy()


def lost_follow_up(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A column that only the events have, or only the censored rows, such as the days to death."""
    if spec.status is None:
        return
    gapped = [name for name in spec.columns if name != spec.status and data[name].hasnans]
    if not gapped or not (groups := outcome_groups(data, spec, spec.status)):
        return
    events, censored = groups
    for column in gapped:
        missing = data[column].isna().to_numpy()
        for rows, others, which in (
            (censored, events, "censored rows"),
            (events, censored, "rows with the event"),
        ):
            lost = (missing & rows).sum()
            if lost >= max(3, 0.9 * rows.sum()) and 2 * (missing & others).sum() < others.sum():
                yield _about_lost_rows(data, spec, column, missing & rows, int(rows.sum()), which)


def _about_lost_rows(
    data: Dataset, spec: ModelSpec, column: str, lost: Mask, among: int, which: str
) -> Question:
    share = f"all {among:,}" if lost.sum() == among else f"{lost.sum():,} of the {among:,}"
    evidence = (
        f"{column} is missing in {share} {which}, so the model would leave them out. "
        "A hazard ratio needs both those who had the event and those who did not."
    )
    if column == spec.outcome.column:
        text = f"Where is the follow-up time of the {which}?"
        answers = _fillings(data, spec, lost)
        if not answers:
            evidence += " If it can be worked out, make it a new column on the Prepare page."
    else:
        text = f"Should {column} stay in the model?"
        without = replace(spec.removing(column), strata=tuple(name for name in spec.strata if name != column))
        answers = [] if column in without.columns else [Answer(f"Remove {column}", model=without)]
    keep = Answer("Leave those rows out", (Confirm(column, "missing"),))
    return Question(text, evidence, "These results are without those rows.", (*answers, keep))


def _fillings(data: Dataset, spec: ModelSpec, lost: Mask) -> list[Answer]:
    """An answer for each column that has a time where the follow-up time has none, the likeliest first."""
    time = spec.outcome.column

    def has_times(column: str) -> bool:
        values = data[column].to_numpy()[lost]
        return bool((values >= 0).mean() >= 0.9 and len(np.unique(values[values >= 0])) > 2)

    def likeliness(column: str) -> tuple[bool, bool]:
        complements = data[column][data[time].notna()].isna().mean() > 0.5
        return complements, bool(re.search(rf"\b({TIME}|follow ?up|fu|last|cens\w*)\b", words_of(column)))

    if data.kinds[time] != "numeric":
        return []
    found = [name for name in data.columns("numeric") if name not in spec.reserved and has_times(name)]
    found = sorted((name for name in found if any(likeliness(name))), key=likeliness, reverse=True)
    name, own = free_name(data, "follow_up"), quoted(time)
    return [
        Answer(
            f"It is in {other}",
            (Compute(name, f"if_else(is_missing({own}), {quoted(other)}, {own})"),),
            replace(spec.removing(other), outcome=Variable(name)),
        )
        for other in found[:_MOST_OFFERED]
    ]


def _is_named_as_follow_up(data: Dataset, column: str) -> bool:
    return any(_FOLLOW_UP.search(words_of(text)) for text in (column, data.label(column)))


def is_named_as_time(data: Dataset, column: str) -> bool:
    return _is_named_as_follow_up(data, column) or bool(_ANY_TIME.fullmatch(words_of(column)))


def plain_follow_up(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An outcome that is named like a follow-up time, in data with a column that could be its status."""
    column = spec.outcome.column
    if spec.status or takes(spec, "status") or data.kinds[column] != "numeric":
        return
    if not is_named_as_time(data, column) or data[column].min() < 0 or few_levels(data, column, 2):
        return
    named = [each for each in data.kinds if STATUS.search(words_of(f"{each} {data.label(each)}"))]
    statuses = [each for each in named if len(few_levels(data, each, _MOST_ENDINGS)) > 1]
    if not statuses and _is_named_as_follow_up(data, column):
        others = (each for each in data.kinds if each not in spec.predictors)
        statuses = [each for each in others if _is_yes_or_no(data, each)]
    if statuses := statuses[:_MOST_OFFERED]:
        timed = with_family(spec, "cox")
        answers = (
            Answer(f"Yes, and {each} says how it ended", model=replace(timed.removing(each), status=each))
            for each in statuses
        )
        yield Question(
            f"Is {column} a follow-up time that ended before the event for some people?",
            f"{column} is named like one, and {listing(statuses, word='or')} may say how it ended. "
            "Such times are only lower limits, and need a Cox model.",
            "These results treat every time as complete.",
            (*answers, Answer("No, it is a plain measurement", (Confirm(column, "measurement"),))),
        )


def _is_yes_or_no(data: Dataset, column: str) -> bool:
    levels = list(few_levels(data, column, 2))
    return len(levels) == 2 and not default_event(column, levels, data, False).doubt

"""Questions about the ways in which follow-up can end, where there are more than two."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.levels import as_factor
from ..data.notes import quote
from ..data.steps import Compute, Confirm, RenameLevels, SetType
from ..data.words import are_plain_answers
from ..model.coding import MOST_LEVELS
from ..model.endings import endings, reads_as_censored
from ..model.events import default_event
from ..model.spec import ModelSpec
from ..text import count, listing, quoted
from .answers import Answer, Question
from .conditions import equals, rows_where
from .events import blank_status, lost_follow_up, outcome_groups, which_event
from .evidence import few_levels, named
from .status import (
    A_TIME,
    DEATH,
    FEWEST_ROWS,
    blank_ending,
    censored_levels,
    cut_short,
    late_endings,
    later_death,
    own_date,
    own_time,
)

_MOST_ENDINGS = 12
_ENDING = re.compile(r".*\b(f?stat(us)?|events?|outcome|cause)\b.*")
_WHY = "A competing event, such as death from another cause, means that the event can no longer happen."


def about_endings(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """The open questions of the first asker that has any, since each builds on the answers before it."""
    if spec.status == spec.outcome.column:  # all of them build on the time
        return
    askers = (
        blank_ending,
        blank_status,
        which_event,
        which_ending,
        lost_follow_up,
        own_date,
        own_time,
        later_death,
        late_endings,
        hidden_endings,
    )
    for ask in askers:
        if found := [question for question in ask(data, spec) if not question.is_answered(data)]:
            yield from found
            return


def _shown(data: Dataset, column: str, levels: tuple[str, ...], word: str = "or") -> str:
    return listing(levels if data.kinds[column] == "numeric" else map(quote, levels), _MOST_ENDINGS, word)


def _tally(data: Dataset, column: str, sizes: dict[str, int]) -> str:
    parts = (f"{_shown(data, column, (level,))} in {count(size, 'row')}" for level, size in sizes.items())
    return f"{column} is {listing(parts, _MOST_ENDINGS)}."


def which_ending(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A status with more than two values, or with two events: first which is the event, then which of the
    rest are censoring."""
    column = spec.status
    if column is None or len(sizes := few_levels(data, column, MOST_LEVELS)) < 2:
        return
    if spec.event or len(sizes) == 2:
        event = spec.event or (default_event(column, list(sizes), data, True).level,)
        yield from _which_censored(data, replace(spec, event=event), column, sizes)
    elif len(sizes) <= _MOST_ENDINGS:  # of more, the model's refusal asks for a choice in the control
        yield _which_event(data, spec, column, sizes)


def _which_event(data: Dataset, spec: ModelSpec, column: str, sizes: dict[str, int]) -> Question:
    happened = tuple(level for level in sizes if not reads_as_censored(level))
    zero = ("0",) if "0" in sizes else ()  # which is the event in a trial's CNSR
    choices: list[tuple[str, ...]] = [(level,) for level in dict.fromkeys((*(happened or sizes), *zero))]
    if 1 < len(happened) < len(sizes):
        choices.append(happened)
    return Question(
        f"Which value of {column} is the event?",
        f"{_tally(data, column, sizes)} Of the others, some may be censoring and some may compete with it.",
        "There are no results without it.",
        tuple(
            Answer(
                f"{_shown(data, column, each)} is the event", model=replace(spec, event=each, censored=None)
            )
            for each in choices
        ),
    )


def _which_censored(data: Dataset, spec: ModelSpec, column: str, sizes: dict[str, int]) -> Iterator[Question]:
    if spec.censored is not None or not (guess := endings(data, column, spec.event, None)).guessed:
        return
    others = tuple(level for level in sizes if level not in guess.event)

    def answer(censored: tuple[str, ...]) -> Answer:
        rest = tuple(level for level in others if level not in censored)
        label = f"{_shown(data, column, censored)} is censored" if censored else "Nobody is censored"
        label += f"; {_shown(data, column, rest)} competes" if rest else "; nothing competes"
        return Answer(label, model=replace(spec, censored=censored))

    plain: list[tuple[str, ...]] = [(level,) for level in others if reads_as_censored(level)]
    choices = [guess.censored, *(plain or [*((level,) for level in others[:_MOST_ENDINGS]), ()])]
    yield Question(
        f"Which value of {column} means censored, and which compete?",
        f"{_tally(data, column, sizes)} The event is {_shown(data, column, guess.event)}. Censored people "
        f"could still have it after they were last seen. {_WHY}",
        f"These results take {_shown(data, column, guess.censored) or 'nothing'} as censored, and "
        f"{_shown(data, column, guess.competing) or 'nothing'} as competing.",
        tuple(map(answer, dict.fromkeys([*choices, others]))),
    )


def hidden_endings(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A status of two values, beside a column that shows that some censored rows ended otherwise."""
    if spec.status is None or len(few_levels(data, spec.status, 2)) != 2:
        return
    free = [name for name in named(data, _ENDING) + named(data, DEATH) if name not in spec.reserved]
    if not free or not (groups := outcome_groups(data, spec, spec.status)):
        return
    events = groups[0]
    censored = as_factor(data[spec.status]).isin(censored_levels(data, spec, events)).to_numpy()
    if (groups[1] & ~censored).any():  # the other value competes already
        return
    flags = [name for name in named(data, DEATH) if name in free and len(few_levels(data, name, 2)) == 2]
    for column in dict.fromkeys(free):
        sizes = few_levels(data, column, _MOST_ENDINGS)
        if len(sizes) > 2:
            found = _fuller_status(data, spec, column, sizes, events, censored)
        elif column in flags or (not flags and data.kinds[column] == "date" and data[column].hasnans):
            found = _deaths(data, spec, column, list(sizes), events, censored)
        else:
            continue
        if found and not found.is_answered(data):
            yield found
            return


def _fuller_status(
    data: Dataset, spec: ModelSpec, column: str, sizes: dict[str, int], events: Mask, censored: Mask
) -> Question | None:
    values = as_factor(data[column])
    if late := cut_short(data, spec.outcome.column):
        censored = censored & ~rows_where(data, late)
    event, rest = (
        tuple(each for each in sizes if (values[rows] == each).any()) for rows in (events, censored)
    )
    if not event or len(rest) < 2 or set(event) & set(rest):
        return None
    return Question(
        f"Does {column} tell of events that compete with {spec.status}?",
        f"{_tally(data, column, sizes)} {spec.status} marks {_shown(data, column, event)} as the event, and "
        f"takes {_shown(data, column, rest, 'and')} alike as censored. {_WHY}",
        "These results take them all as censored, which overstates the risk if any competes.",
        (
            Answer(
                f"Yes, use {column}",
                model=replace(spec.removing(column), status=column, event=event, censored=None),
            ),
            Answer("No, they are all censored", (Confirm(column, "not_competing", (str(spec.status),)),)),
        ),
    )


def _time_of_death(data: Dataset, spec: ModelSpec, dead: Mask) -> str | None:
    """The time that is never before the model's own among these rows, and most often the same."""
    own, matches = data[spec.outcome.column].to_numpy()[dead], {}
    for column in named(data, A_TIME):
        if column not in spec.reserved and data.kinds[column] == "numeric":
            other = data[column].to_numpy()[dead]
            matches[column] = (other == own).sum() * ((other >= own).mean() > 0.9)
    return max(matches, key=matches.__getitem__) if any(matches.values()) else None


def _deaths(
    data: Dataset, spec: ModelSpec, column: str, levels: list[str], events: Mask, censored: Mask
) -> Question | None:
    status, time = str(spec.status), spec.outcome.column
    if column not in named(data, DEATH) or data.kinds[time] != "numeric":
        return None
    condition, shown, when = f"!is_missing({quoted(column)})", "given", ""
    if levels:
        died = default_event(column, levels, data, True).level
        condition, shown = equals(data, column, died), _shown(data, column, (died,))
    dead = rows_where(data, condition) & censored
    if late := cut_short(data, time):
        dead &= ~rows_where(data, late)
        condition += f" & !({late})"
    if other := dead.any() and _time_of_death(data, spec, dead):
        dead &= data[other].to_numpy() <= data[time].to_numpy()
        condition += f" & {quoted(other)} <= {quoted(time)}"
        when = f", and {other} ends with {time}"
    if dead.sum() < FEWEST_ROWS:
        return None
    level = as_factor(data[status]).iloc[int(np.argmax(events))]
    says_what = data.kinds[status] == "factor" and not are_plain_answers(list(few_levels(data, status, 2)))
    name, event = free_name(data, "first_event"), level if says_what else data.label(status)
    rival = "other death" if status in named(data, DEATH) or DEATH.match(event.casefold()) else "death"
    if data[column].hasnans or (other and data[other].hasnans):
        condition = f"!is_missing({condition}) & {condition}"
    steps = (
        Compute(name, f"if_else({equals(data, status, level)}, 1, if_else({condition}, 2, 0))"),
        SetType(name, "factor"),
        RenameLevels(name, (("0", "censored"), ("1", event), ("2", rival))),
    )
    left = ("censored",) if (censored & ~dead).any() else ()
    model = replace(spec.removing(column), status=name, event=(event,), censored=left)
    return Question(
        f"Does death compete with {status}?",
        f"In {dead.sum():,} of the {count(int(censored.sum()), 'row')} that {status} leaves censored, "
        f"{column} is {shown}{when}. The dead can no longer have the event.",
        "These results take the dead as censored, so one minus survival overstates the risk.",
        (
            Answer("Yes, death competes", steps, model),
            Answer("No, take them as censored", (Confirm(column, "not_competing", (status,)),)),
        ),
    )

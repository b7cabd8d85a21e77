"""Questions about a status that does not describe the end of its follow-up time."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.levels import as_factor
from ..data.steps import Compute, Confirm, FollowUpFromDates, RenameLevels, SetType, Step
from ..data.words import words_of
from ..model.coding import MOST_LEVELS
from ..model.endings import endings, reads_as_censored
from ..model.events import default_event
from ..model.spec import ModelSpec, Variable
from ..prepare.evaluate import days
from ..prepare.follow_up import after_the_end
from ..prepare.timeline import period_steps, periods
from ..text import count, plain, quoted
from .answers import Answer, Question
from .conditions import constant, equals, rows_where
from .events import TIME, outcome_groups
from .evidence import few_levels, named

FEWEST_ROWS = 3
DEATH = re.compile(r".*\b(dead|deaths?|died|deceased|mortality|vital|alive|dod|os (status|event))\b.*")
A_TIME = re.compile(rf".*({TIME}|follow ?up|\bfu|\bos)\b.*")
_LAST_SEEN = re.compile(r".*\b(last|seen|contact)\b.*")


def _dates_behind(data: Dataset, time: str) -> FollowUpFromDates | None:
    """The step that made this time, in whatever unit it now is."""
    if data.kinds[time] != "numeric":
        return None
    for step in data.follow_ups:
        dates = filter(None, (step.start, step.event_date, step.last_contact))
        if data.kinds.get(step.name) != "numeric" or any(data.kinds.get(x) != "date" for x in dates):
            continue
        with np.errstate(all="ignore"):
            if time == step.name or data[time].corr(data[step.name], min_periods=FEWEST_ROWS) > 1 - 1e-9:
                return step
    return None


def _is_in_longer_units(data: Dataset, column: str, time: str, rows: Mask) -> bool:
    low, high = (data[column] / data[time])[rows].quantile([0.25, 0.75])
    return bool(high < min(0.5, 1.1 * low))


def cut_short(data: Dataset, time: str) -> str:
    """The condition for the rows in which an end of study cut this time short, if it has one."""
    step = _dates_behind(data, time)
    return after_the_end(step) if step and step.end_of_study else ""


def censored_levels(data: Dataset, spec: ModelSpec, events: Mask) -> tuple[str, ...]:
    status = str(spec.status)
    event = spec.event or tuple(as_factor(data[status])[events].unique())
    return endings(data, status, event, spec.censored).censored


def _censoring(data: Dataset, status: str, name: str, where: str, level: str | None) -> tuple[Step, ...]:
    """The steps that copy a status, with these rows at `level`, or else at a new one, `censored`."""
    is_new_code = level is None and data.kinds[status] == "numeric"
    level = plain(data[status].max() + 1) if is_new_code else level or "censored"
    copy = Compute(name, f"if_else({where}, {constant(data, status, level)}, {quoted(status)})")
    naming = (SetType(name, "factor"), RenameLevels(name, ((level, "censored"),)))
    return (copy, *naming) if is_new_code else (copy,)


def _survivors(data: Dataset, status: str, rows: Mask) -> tuple[str, str] | None:
    """A column by which nearly all the living are among these rows; and the condition for the living."""
    own = [period.events[0] for period in periods(data, status)[:1] if len(period.events) == 1]
    for column in (name for name in own + named(data, DEATH) if name != status):
        levels = list(few_levels(data, column, 2))
        conditions = [f"is_missing({quoted(column)})"] if data.kinds[column] in ("date", "numeric") else []
        if len(levels) == 2:
            died = default_event(column, levels, data, True).level
            conditions = [equals(data, column, level) for level in levels if level != died]
        for condition in conditions:
            alive = rows_where(data, condition)
            if (alive & rows).sum() >= max(FEWEST_ROWS, 0.9 * alive.sum()):
                return column, condition
    return None


def is_about_a_cause(data: Dataset, question: Question) -> bool:
    """Whether this doubts a value such as `Unknown` that only the dead have, in a column that the living
    leave empty or censored. It is a way to die, and taken as missing would leave out deaths alone."""
    kept = question.answers[-1].steps[0]
    if not isinstance(kept, Confirm) or kept.fact != "value" or data.kinds.get(kept.column) != "factor":
        return False
    values = data[kept.column]
    censored = [x for x in values.cat.categories if reads_as_censored(x) and x not in kept.values]
    found = _survivors(data, kept.column, (values.isna() | values.isin(censored)).to_numpy())
    return bool(found and rows_where(data, found[1])[values.isin(kept.values)].mean() < 0.1)


def blank_ending(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A status that is empty for those whose follow-up ended in nothing, such as a cause of death."""
    status = spec.status
    if status is None or (blank := data[status].isna().to_numpy()).sum() < FEWEST_ROWS:
        return
    if not (levels := list(few_levels(data, status, MOST_LEVELS))):
        return
    where, name = f"is_missing({quoted(status)})", free_name(data, f"{status}_filled")
    evidence = f"{status} is empty in {blank.sum():,} of the {count(len(blank), 'row')}."
    unknown = [Answer("It means unknown", (Confirm(status, "missing"),))]
    if survivors := _survivors(data, status, blank):
        where, unknown = f"{where} & {survivors[1]}", []
        evidence += f" By {survivors[0]}, {rows_where(data, where).sum():,} of those are the survivors."
    elif len(levels) == 1 or (any(map(reads_as_censored, levels)) and blank.mean() < 0.1):
        return
    steps = _censoring(data, status, name, where, None)
    if (blank & ~rows_where(data, where)).any():  # the dead of unknown cause
        steps += (Confirm(name, "missing"),)
    model = replace(spec, status=name, event=tuple(levels) if len(levels) == 1 else spec.event, censored=None)
    yield Question(
        f"Does an empty cell in {status} mean that there was no event?",
        f"{evidence} A hazard ratio needs those who had no event too.",
        "These results leave the empty rows out.",
        (Answer("Empty means no event", steps, model), *unknown),
    )


def late_endings(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A status that tells what happened after the end of the study, beside a time that stops there."""
    status, time = spec.status, spec.outcome.column
    if not status or not (where := cut_short(data, time)):
        return
    if not (groups := outcome_groups(data, spec, status)):
        return
    values, censored = as_factor(data[status]), censored_levels(data, spec, groups[0])
    ended = (values.notna() & ~values.isin(censored) & data[time].notna()).to_numpy()
    if late := int((rows_where(data, where) & ended).sum()):
        name, event = free_name(data, f"{status}_in_study"), spec.event or tuple(values[groups[0]].unique())
        steps = _censoring(data, status, name, where, next(iter(censored), None))
        model = replace(spec, status=name, event=event, censored=censored or ("censored",))
        yield Question(
            f"Should {status} stop at the end of the study, as {time} does?",
            f"In {count(late, 'row')}, {status} tells of something that happened after the end of the study. "
            "To count those, remove the end of the study from its step on the Prepare page.",
            "These results count them as if they happened on its last day.",
            (Answer("Yes, censor them at the end of the study", steps, model),),
        )


def _earlier(data: Dataset, column: str, time: str, events: Mask, others: Mask) -> int:
    """How many events this column puts before the `time`. It is 0 unless the column seems to be the event's
    own time: one that the other rows lack, or in which they repeat `time`."""
    before, after = (data[column] < data[time]).to_numpy(), (data[column] > data[time]).to_numpy()
    known, size = data[column].notna().to_numpy(), int((before & events).sum())
    if (known & ~after)[events].mean() < 0.9 or (before | after)[others].mean() > 0.05:
        return 0
    return size if size >= max(FEWEST_ROWS, events.sum() / 2 * known[others].mean()) else 0


def later_death(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A death beside the time to an earlier event, such as a relapse: nobody is followed after dying."""
    status, time = spec.status, spec.outcome.column
    if (
        not status
        or status not in named(data, DEATH)
        or data.kinds[time] != "numeric"
        or _dates_behind(data, time)
    ):
        return
    if not (columns := _other_times(data, spec)) or not (groups := outcome_groups(data, spec, status)):
        return
    for column in columns:
        gaps = (data[column] - data[time])[groups[0]]
        same_clock = (gaps == 0).mean() > 0.05 and (gaps >= 0).mean() > 0.98
        if same_clock and (later := (gaps > 0).sum()) >= FEWEST_ROWS and data[column].notna().mean() > 0.9:
            yield _about_time(
                spec,
                column,
                f"{column} goes on after {time} in {later:,} of the {count(len(gaps), 'death')}.",
                model=replace(spec.removing(column), outcome=Variable(column)),
            )


def _other_times(data: Dataset, spec: ModelSpec) -> list[str]:
    times = (x for x in named(data, A_TIME) if data.kinds[x] == "numeric" and x not in spec.reserved)
    return [name for name in times if "age" not in words_of(name).split()]


def _about_time(
    spec: ModelSpec, column: str, evidence: str, *steps: Step, model: ModelSpec | None
) -> Question:
    time, status = spec.outcome.column, str(spec.status)
    return Question(
        f"Does {column} say when the event of {status} happened?",
        evidence,
        f"These results put each event at the end of {time}.",
        (
            Answer(f"Yes, use {column}", steps, model),
            Answer(f"No, {time} does", (Confirm(column, "other_time", (status,)),)),
        ),
    )


def own_date(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An event that has its own date, beside a time that was made from others."""
    status, time = spec.status, spec.outcome.column
    if not status or not (step := _dates_behind(data, time)) or status in step.made:
        return
    if not (own := next((x for x in periods(data, status) if x.events and x.start == step.start), None)):
        return
    ends = data[step.event_date or step.last_contact].fillna(data[step.last_contact or step.event_date])
    moved = abs(days(ends) - days(data[step.start]) - own.days) > 0
    if (size := (moved & data.frame[list(own.events)].notna().any(axis=1)).sum()) >= FEWEST_ROWS:
        *steps, made = period_steps(data, own, status)
        assert isinstance(made, FollowUpFromDates)
        name = free_name(data, f"time_to_{status}")
        yield _about_time(
            spec,
            own.events[0],
            f"{own.events[0]} is there for those with the event, and {time} ends on another day in {size:,} "
            "of them.",
            *steps,
            replace(made, name=name, end_of_study=step.end_of_study, unit=step.unit),
            model=None,
        )


def own_time(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An event that has its own time in another column, such as a relapse beside the time to death."""
    status, time = spec.status, spec.outcome.column
    if not status or data.kinds[time] != "numeric" or not (columns := _other_times(data, spec)):
        return
    if not (groups := outcome_groups(data, spec, status)) or not all(map(np.any, groups)):
        return
    if _dates_behind(data, time) and any(period.events for period in periods(data, status)):
        return
    name = free_name(data, f"time_to_{status}")
    for column in (x for x in columns if x not in named(data, _LAST_SEEN)):
        size = _earlier(data, column, time, *groups)
        if not size or _is_in_longer_units(data, column, time, groups[0]):
            continue
        evidence = (
            f"{column} comes before the end of {time} in {size:,} of the "
            f"{count(int(groups[0].sum()), 'row')} with the event, and in few or none of the others. "
            f"Those would keep {time}."
        )
        happened = " | ".join(equals(data, status, x) for x in as_factor(data[status])[groups[0]].unique())
        made = Compute(name, f"if_else({happened}, {quoted(column)}, {quoted(time)})")
        model = replace(spec.removing(column), outcome=Variable(name))
        yield _about_time(spec, column, evidence, made, model=model)

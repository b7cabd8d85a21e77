"""Questions about follow-up that the model lacks, and that the data hold as dates or as a time."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.edit import naming_rows
from ..data.levels import as_factor
from ..data.numbering import distinct_table_rows
from ..data.steps import Confirm, DropRows
from ..data.words import words_of
from ..families import with_family
from ..model.endings import reads_as_censored
from ..model.spec import ModelSpec, Variable
from ..prepare.timeline import Period, closed_periods, period_steps, periods
from ..text import count, listing
from .answers import Answer, Question
from .events import STATUS, is_named_as_time, outcome_groups
from .evidence import few_levels

_MOST_OFFERED, _FEWEST_TIMES, _MOST_ENDINGS, _SHORT_STAY = 3, 10, 12, 90
_A_STATE = re.compile(
    r"(?!.*\b(vital|event|surv\w*|os|[pdre]fs|fu|follow|dea\w+|cens\w*|relaps\w*)\b).+ status"
)
_CODED = re.compile(r"stat|cause|\bevent\b")
_UNTIMED = "These results take no account of how long people were followed."
_NEEDED = "There are no results without it."


def _periods(data: Dataset, status: str, last: str = "") -> list[Period]:
    return periods(data, status, last) or ([] if last else list(closed_periods(data, status)))


def _date_answer(data: Dataset, period: Period, status: str, names_status: bool) -> Answer:
    label = f"From {period.start} to {' or else '.join(filter(None, (*period.ends, period.closing)))}"
    label += f", with {status} as the status" if names_status and status else ""
    steps = period_steps(data, period, status)
    if not (early := period.days < 0).any():
        return Answer(label, steps)
    rows = distinct_table_rows(data, data.frame.index[early])
    dropped = DropRows(rows, f"{_early_ends(data, period)} is before {period.start}")
    return Answer(f"{label}, without {count(len(rows), 'row')}", (dropped, *steps))


def _early_ends(data: Dataset, period: Period) -> str:
    known = data.frame.loc[period.days < 0, list(period.ends)].notna()
    return listing(known.idxmax(axis=1).unique(), word="or")


def _flaws(data: Dataset, period: Period, status: str) -> Iterator[str]:
    dates = listing(period.events, word="or")
    if (early := period.days < 0).any():
        yield (
            f"{_early_ends(data, period)} is before {period.start} in {naming_rows(data, early)}, which "
            "cannot be: correct them, or do without."
        )
    if (unknown := np.isnan(period.days)).any():
        yield f"A missing date leaves no time in {naming_rows(data, unknown)}."
    if period.closing:
        yield (
            f"No column gives a last contact, and the latest date is {period.closing}. That ends follow-up "
            "only if every event up to then would be known, as in a register."
        )
    if period.undated:
        rows = count(period.undated, "row")
        yield f"In {rows}, {status} has the event without {dates}, so it is put at the last contact."
    if period.stray:
        yield f"In {count(period.stray, 'row')}, {status} has no event despite {dates}, so none is counted."


def _about_dates(
    data: Dataset, offers: list[tuple[Period, str]], column: str, cause: str
) -> tuple[str, tuple[Answer, ...]]:
    """The evidence and the answers for these periods, each with its status."""
    offers = offers[:_MOST_OFFERED]
    flaws = (flaw for offer in offers for flaw in _flaws(data, *offer))
    advice = (
        "To choose the dates yourself, or an end of study, add “Follow-up from dates” on the Prepare page."
    )
    answers = tuple(_date_answer(data, period, status, status != column) for period, status in offers)
    return " ".join([cause, *dict.fromkeys(flaws), advice]), answers


def _which_dates(data: Dataset, spec: ModelSpec, offers: list[tuple[Period, str]]) -> Question:
    cause = "A Cox model needs the time from each person's start to their event or last contact."
    offers = [offer for offer in offers if spec.start in (None, offer[0].start)]
    evidence, answers = _about_dates(data, offers, spec.status or "", cause)
    return Question("Between which dates does follow-up run?", evidence, _NEEDED, answers)


def _is_named_as_status(column: str) -> bool:
    return bool(STATUS.search(words_of(column))) and not _A_STATE.fullmatch(words_of(column))


def date_as_outcome(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A date as the outcome. It is read as the date of an event if it can be, or else as a last contact."""
    column = spec.outcome.column
    if data.kinds[column] != "date":
        return
    named = [x for x in data.kinds if _is_named_as_status(x) and len(few_levels(data, x, 4)) > 1]
    named = [] if spec.status else named

    def readings(last: str) -> Iterator[list[tuple[Period, str]]]:
        for status in (spec.status or "", *named):
            yield [(period, status) for period in _periods(data, status, last)]

    as_event = ([offer for offer in each if column in offer[0].events[:1]] for each in readings(""))
    as_last = (
        offer for each in readings(column) for offer in each if offer[1] not in named or not offer[0].events
    )
    yield _which_dates(data, spec, next((each for each in as_event if each), list(as_last)))


def _times(data: Dataset, spec: ModelSpec, dated: list[Period]) -> list[str]:
    """The columns that are named like a follow-up time, that nearly everyone has, and that agree with the
    event's date if it has one, unless an end of study cuts them short."""
    named = (name for name in data.columns("numeric") if is_named_as_time(data, name) and name != spec.start)
    times = [name for name in named if (data[name] >= 0).mean() > 0.9 and not few_levels(data, name, 2)]
    own = [pd.Series(period.days, data.frame.index) for period in dated if period.events]
    closed = [step.name for step in data.follow_ups if step.end_of_study]
    return [x for x in times if not own or x in closed or any(data[x].corr(days) > 0.9995 for days in own)]


def _time_answers(spec: ModelSpec, times: list[str], label: str) -> Iterator[Answer]:
    timed = replace(with_family(spec, "cox"), status=spec.outcome.column)
    for time in times[:_MOST_OFFERED]:
        yield Answer(label.format(time), model=replace(timed.removing(time), outcome=Variable(time)))


def missing_time(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A Cox model that has its status and no time."""
    column = spec.outcome.column
    if spec.status != column or data.kinds[column] == "date":
        return
    dated = _periods(data, column)
    if times := _times(data, spec, dated):
        yield Question(
            "Which column holds the follow-up time?",
            f"A Cox model needs the time to each person's event or last contact, and {spec.status} says only "
            "which it was. If the time is in another column, choose that as the outcome.",
            _NEEDED,
            tuple(_time_answers(spec, times, "It is in {}")),
        )
    elif dated:
        yield _which_dates(data, spec, [(period, column) for period in dated])


def _unequal(data: Dataset, spec: ModelSpec, times: pd.Series) -> tuple[float, float] | None:
    """The 10th and 90th percentiles of the times of those without the event, if they differ widely, are no
    schedule of visits, and do not all outlast the events, as they do for a death in hospital."""
    column = spec.outcome.column
    values = as_factor(data[column])
    is_often_blank = values.isna().mean() >= 0.1
    if not is_often_blank and (groups := outcome_groups(data, replace(spec, event=()), column)):
        events, others = groups
    else:  # of several endings, the censored have a name for it, or no value, or else the longest times
        censored = values.isin(list(filter(reads_as_censored, values.cat.categories)))
        longest = times.groupby(values, observed=True).median().nlargest(1).index
        blank = values.isna() & is_often_blank
        others = next((x for x in (censored, blank) if x.any()), values.isin(longest)).to_numpy()
        events = ~others & values.notna().to_numpy()
    short, long = times[others].quantile([0.1, 0.9])
    differ = times[others].nunique() > _FEWEST_TIMES and short < min(0.75 * long, times[events].quantile(0.9))
    return (short, long) if differ else None


def untimed_event(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """How follow-up ended as the outcome, in data that have its time or its dates. An outcome is that if it
    has a date of its own, or is named like it."""
    column = spec.outcome.column
    if spec.status or spec.exposure_time or spec.strata or spec.non_events:
        return
    if not (size := len(few_levels(data, column, _MOST_ENDINGS))) or size + data[column].hasnans < 2:
        return
    dated, is_named = _periods(data, column), _is_named_as_status(column)
    if size > 2 and data.kinds[column] == "numeric":  # which may be a count of events
        is_named = is_named and bool(_CODED.search(words_of(column)))
    is_yes_or_no = size == 2 and data[column].isna().mean() < 0.1
    has_date = any(period.events and (is_yes_or_no or period.is_final or is_named) for period in dated)
    if not (has_date or is_named):
        return
    no = Answer("No, model only whether it happened", (Confirm(column, "untimed"),))
    if times := _times(data, spec, dated):
        spans = {name: span for name in times if (span := _unequal(data, spec, data[name]))}
        if spans and not {*times} & {*spec.columns}:
            name, (short, long) = next(iter(spans.items()))
            rows = "without the event" if is_yes_or_no else "that seem censored"
            yield Question(
                f"Were people followed for different times for {column}?",
                f"Among the rows {rows}, {name} is up to {short:.4g} in a tenth, and {long:.4g} or more in "
                "another tenth. Those followed for longer had more chance of the event, which a Cox model "
                "allows for.",
                _UNTIMED,
                (*_time_answers(spec, list(spans), "Yes, for the time in {}"), no),
            )
    elif dated:
        span = _unequal(data, spec, pd.Series(dated[0].days, data.frame.index))
        if has_date or (span and span[1] > _SHORT_STAY):
            cause = f"The dates show how long each person was followed, which {column} alone ignores."
            evidence, answers = _about_dates(data, [(period, column) for period in dated], column, cause)
            yield Question(
                f"Should the time to {column} be worked out from dates?", evidence, _UNTIMED, (*answers, no)
            )

"""Whether a model of repeated measures allows for the time of each visit."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.steps import CarryValues, Compute, Confirm, FilterExpression
from ..data.words import words_of
from ..designs import person_of
from ..families import family_named
from ..model.spec import ModelSpec, Variable
from ..prepare.people import People
from ..text import quoted
from . import evidence
from .answers import Answer, Question
from .conditions import constant
from .events import TIME
from .groupings import Candidate, rows_read

_MOST_VISITS, _MOST_PLANNED, _FEWEST_PEOPLE, _CHANCE = 8, 30, 6, 0.01
_VISIT = re.compile(
    rf"t|(.* )?(a?visits?|visitn(um)?|{TIME}|time ?point|wk|period|wave|occasion|session)( .*)?"
)
_BASELINE = re.compile(r"base(line)?|bl|pre( ?(test|treatment|op))?|before|([^\W1-9]+ )?0( [^\W1-9]+)?")
_TREATMENT = re.compile(r"(.* )?(treat(ment)?|trt|tx|rx|arm|group|drug|intervention|allocation)( .*)?")


def baseline_of(data: Dataset, column: str) -> str | None:
    """The value that stands for the start, in a column of visits."""
    if column not in evidence.named(data, _VISIT):
        return None
    levels = [
        name for name in evidence.few_levels(data, column, _MOST_PLANNED) if not name.startswith(("-", "−"))
    ]
    return next((name for name in levels if _BASELINE.fullmatch(words_of(name))), None)


def visit_column(data: Dataset, spec: ModelSpec) -> str | None:
    """One that is named like a time, and has few values that tell a person's rows apart or else rises from
    each of them to the next; a predictor, if any is."""
    if not (person := person_of(spec)):
        return None
    for column in sorted(evidence.named(data, _VISIT), key=lambda name: name not in spec.predictors):
        if column in spec.reserved:
            continue
        if evidence.few_levels(data, column, _MOST_PLANNED):
            if data.frame.duplicated([person, column]).mean() < 0.05:
                return column
        elif data.kinds[column] == "numeric":
            gaps = data[column].groupby(data[person], observed=True).diff().dropna()
            if (gaps > 0).mean() > 0.95:
                return column
    return None


def _numbers(data: Dataset, column: str, rows: Ints) -> Floats:
    values = data[column].iloc[rows]
    return np.asarray(
        values if data.kinds[column] == "numeric" else pd.factorize(values, sort=True)[0], float
    )


def _own_trends(person: Candidate, time: Floats, y: Floats) -> Floats:
    """Each person's least-squares slope, or NaN. They are independent however a person's rows are related."""
    time = time - person.means(time)[person.codes]
    spread = person.means(time**2)
    return person.means(time * y) / np.where(spread > 1e-12 * spread.max(), spread, np.nan)


def _explained(trends: Floats, columns: Floats) -> float:
    """The P value of the F test of all the columns against the first alone."""

    def squares_and_rank(x: Floats) -> tuple[float, int]:
        slopes, _, rank, _ = np.linalg.lstsq(x, trends)
        return ((trends - x @ slopes) ** 2).sum(), int(rank)

    (without, fewer), (within, more) = squares_and_rank(columns[:, :1]), squares_and_rank(columns)
    df = more - fewer, len(trends) - more
    if min(df) < 1 or without - within <= 1e-12 * (trends @ trends):
        return 1.0
    return float(special.fdtrc(*df, (without - within) / df[0] / max(within / df[1], 1e-300)))


def about_visits(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A difference between groups that changes over the visits, or else a trend that the model lacks."""
    name = person_of(spec)
    if not name or spec.status or spec.weights or spec.counts.columns or not spec.predictors:
        return
    people, outcome = People(data, name), spec.outcome.column
    if not (time := visit_column(data, spec)):
        return
    rows = rows_read(data, (*spec.columns, time))
    codes, labels = pd.factorize(people.codes[rows])
    if len(labels) < _FEWEST_PEOPLE:
        return
    person = Candidate(name, codes, None)
    trends = _own_trends(person, _numbers(data, time, rows), _numbers(data, outcome, rows))
    if (known := np.isfinite(trends)).sum() < _FEWEST_PEOPLE:
        return
    trends, ones, treatments = trends[known], np.ones(known.sum()), evidence.named(data, _TREATMENT)
    first, *others = [each for each in spec.predictors if each != time] or [time]
    for column in (first, *(each for each in others if each in treatments)):
        if column == time or time in spec.partners(column) or people.varies(column):
            continue
        values = person.means(_numbers(data, column, rows))[known]
        is_group = bool(evidence.few_levels(data, column, _MOST_VISITS))
        between = values[:, None] == np.unique(values) if is_group else values - values.mean()
        differs = _explained(trends, np.c_[ones, between]) < _CHANCE
        baseline = baseline_of(data, time) if is_group and column in treatments else None
        if differs or baseline:
            yield _about_product(data, spec, column, time, baseline)
    lacks_time = all(len(people.value_of(each)[1]) < people.size / 2 for each in _clocks(data, spec))
    if lacks_time and _explained(trends, np.c_[0 * ones, ones]) < _CHANCE:
        yield Question(
            f"Should the model allow for {time}?",
            f"People's values of {outcome} change with {time}, by more than chance explains. Without it, "
            "missed visits, and any predictor that changes with time too, can bias the estimates.",
            f"These results take no account of {time}.",
            (
                Answer(f"Yes, add {time}", model=_by_visit(data, spec.adding(time), time)),
                Answer("No, leave it out", (Confirm(time, "no_trend"),)),
            ),
        )


def _clocks(data: Dataset, spec: ModelSpec) -> set[str]:
    return {*evidence.named(data, _VISIT), *evidence.named(data, evidence.CALENDAR)} & set(spec.predictors)


def _by_visit(data: Dataset, spec: ModelSpec, time: str) -> ModelSpec:
    """A few visits each have their own mean, so that no shape is assumed."""
    is_few = data.kinds[time] == "numeric" and len(evidence.few_levels(data, time, _MOST_VISITS)) > 2
    return spec.reshaping(Variable(time).then("factor")) if is_few else spec


def _about_product(data: Dataset, spec: ModelSpec, column: str, time: str, baseline: str | None) -> Question:
    outcome, crossed = spec.outcome.column, spec.crossing(column, time)
    crossed = crossed if time in spec.predictors else _by_visit(data, crossed, time)
    answers = [Answer(f"Yes, add {column} × {time}", model=crossed)]
    sign = f"How {outcome} changes with {time} depends on {column}, by more than chance explains."
    if baseline:
        sign = (
            f"{time} = {baseline} looks like a baseline, before {column} could act. One estimate for all "
            "visits averages that in, and so understates an effect."
        )
    if baseline and family_named(spec.family).outcome == "measurement":
        answers.append(_from_baseline(data, spec, time, baseline))
    return Question(
        f"Can the effect of {column} change with {time}?",
        sign,
        f"These results average the effect of {column} over all values of {time}.",
        (*answers, Answer("No, average over all visits", (Confirm(column, "same_slope", (time,)),))),
    )


def _from_baseline(data: Dataset, spec: ModelSpec, time: str, baseline: str) -> Answer:
    """Analysis of covariance, in which the outcome's first value is a predictor of the others."""
    outcome, person = spec.outcome, person_of(spec)
    assert person is not None
    name = free_name(data, f"baseline_{outcome.column}")
    value = constant(data, time, baseline)
    steps = (
        Compute(name, f"if_else({quoted(time)} == {value}, {quoted(outcome.column)}, NA)"),
        CarryValues(person, (name,)),
        FilterExpression(f"{quoted(time)} != {value}"),
    )
    model = spec.adding(name).reshaping(Variable(name, outcome.shapes))
    return Answer("Compare the later visits, adjusted for baseline", steps, model)

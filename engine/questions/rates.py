"""Whether a count was gathered over times, or in populations, of different sizes."""

import re
from collections.abc import Iterator

import numpy as np

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.identifiers import identifies
from ..data.steps import Confirm
from ..families import family_named
from ..model.spec import ModelSpec
from . import evidence
from .answers import Answer, Question
from .design import about_design, as_rates, as_trials
from .events import TIME, is_named_as_time
from .groupings import rows_read
from .visits import visit_column

_FEWEST_VALUES, _MOST_OFFERED, _MOST_ROWS = 6, 3, 10_000
_PERSON_TIME = re.compile(
    rf"(.* )?((person|patient|pt|man|wom[ae]n|child|bed) ?{TIME}|p ?y(rs?|s|e?ars?)?|at ?risk"
    r"|pop(n|ulation)?|inhabitants|residents|denom(inator)?)( .*)?"
)
_ANY_LENGTH = re.compile(rf"exposure|offset|expected|.*\b{TIME} (observed|exposed|followed|of observation)")
_NO_LENGTH = re.compile(r".*\b(age|year|yr|date|dose|base(line)?|prior|previous)\b.*")
_DERIVED = re.compile(r".*\b(rate|density|growth|percent|pct|log|ln)\b.*")
_EVENTS = re.compile(r"(.* )?(n ?)?(deaths|cases|events|claims|incidents|admissions|infections)|counts?")


def _is_proportional(y: Floats, time: Floats) -> bool:
    """Whether the count clearly grows from the shortest third of the times to the longest, and about as much
    as the time does."""
    low, high = np.quantile(time, [1 / 3, 2 / 3])
    sides = (time <= low, time >= high)
    if low == high:  # most have the full time
        sides = (time < high, time >= high) if time.min() < high else (time <= low, time > low)
    if not all(side.sum() > 1 and y[side].any() for side in sides):
        return False
    longer = np.log(time[sides[1]].mean() / time[sides[0]].mean())
    slope = np.log(y[sides[1]].mean() / y[sides[0]].mean()) / longer
    error = np.sqrt(sum(y[side].var(ddof=1) / y[side].mean() ** 2 / side.sum() for side in sides)) / longer
    return bool(longer > np.log(1.5) and slope > 3 * error and abs(slope - 1) < max(0.3, 2 * error))


def _times_at_risk(data: Dataset, spec: ModelSpec) -> Iterator[tuple[int, str, str]]:
    """(rank, column, evidence) for each unused column that may be a time at risk; a lower rank is likelier.
    Unless the outcome is modelled or named as a count, both the column's name and its values must agree."""
    outcome, rows = spec.outcome.column, rows_read(data, spec.columns)
    is_counted, events = family_named(spec.family).outcome == "count", evidence.named(data, _EVENTS)
    named, lengths, unlikely = (
        evidence.named(data, each) for each in (_PERSON_TIME, _ANY_LENGTH, _NO_LENGTH)
    )
    derived = evidence.named(data, _DERIVED)
    if outcome in (*named, *derived):
        return
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    others = {*spec.columns, *derived, visit_column(data, spec)}
    for column in data.columns("numeric") if is_counted or outcome in events else named:
        is_named = column in named or column in lengths or is_named_as_time(data, column)
        is_other = not is_named and (column in unlikely or column in events or identifies(data, column))
        if column in others or is_other or data.kinds[column] != "numeric":
            continue
        y, time = (data[name].to_numpy()[rows] for name in (outcome, column))
        if (time[y > 0] <= 0).any() or (time < 0).any():
            continue
        y, time = y[time > 0], time[time > 0]
        if len(np.unique(time)) < (2 if is_named else _FEWEST_VALUES):
            continue
        if is_named and (is_counted or (outcome in events and column in named)):
            yield 0 if column in named else 1, column, f"{column} is named like one."
        elif _is_proportional(y, time):
            yield 2, column, f"{outcome} grows about in proportion to {column}."
        elif evidence.is_denominator(data, outcome, column):
            yield 3, column, f"Each row is a cell of a table, and {column} differs widely between them."


def time_at_risk(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    outcome = spec.outcome.column
    if spec.exposure_time or spec.status or spec.event or spec.counts.columns:
        return
    if family_named(spec.family).outcome not in ("count", "measurement"):
        return
    if not evidence.are_counts(data, outcome) or evidence.few_levels(data, outcome, 2):
        return
    found = sorted(_times_at_risk(data, spec), key=lambda each: each[0])[:_MOST_OFFERED]
    if not found or any(about_design(data, spec)):  # which offers a time in place of trials
        return
    _, column, sign = found[0]
    answers = [as_rates(spec, name) for _, name, _ in found]
    if evidence.are_counts(data, column) and not (data[column] < data[outcome]).any():
        trials = as_trials(data, spec, evidence.Trials(outcome, column, None))
        answers.append(Answer(f"{outcome} is out of {column} trials", trials.steps, trials.model))
    yield Question(
        f"Is {column} the time at risk, or the population, in which {outcome} was counted?",
        f"{sign} If so, rates must be compared, since more time or more people give more events.",
        f"These results compare counts, and take no account of {column}.",
        (*answers, Answer("No, compare the counts", (Confirm(outcome, "no_rate"),))),
    )

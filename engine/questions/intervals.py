"""Questions about follow-up that starts late, or comes in several rows for each person."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..data.dataset import Dataset
from ..data.edit import naming_rows
from ..data.identifiers import identifies
from ..data.numbering import distinct_table_rows
from ..data.steps import Confirm, DropRows, FilterRows
from ..data.words import words_of
from ..designs import by_person, person_of, with_parts
from ..families import takes
from ..model.intervals import has_intervals, instants, successive
from ..model.pieces import are_pieces
from ..model.sample import complete_rows
from ..model.spec import ModelSpec
from ..text import count
from .answers import Answer, Question
from .events import TIME, outcome_groups

_STARTS = r"t?start\w*|entry|enter\w*|begin\w*|from|in|baseline|enrol\w*|recruit\w*|inclusion|(t|time) [01]"
_CLOCK = rf"{TIME}|age|at|of|t|study|interval|period|risk|fu|follow ?up"
_START = re.compile(rf"(({_CLOCK}) ?)*({_STARTS})( ?({_CLOCK}))*")
_MOST_SLIPS = 0.02  # of the rows; more that stop before they start suggest another clock
_AGE = re.compile(r"\b(entry|exit|start|end)?age(in|out|entry|exit|start|end|at\w*)?\b")


def _times(data: Dataset, start: str, stop: str) -> tuple[Mask, Floats, Floats]:
    starts, stops = data[start].to_numpy(), data[stop].to_numpy()
    known = np.isfinite(starts) & np.isfinite(stops)
    return known, starts[known], stops[known]


def _starts(data: Dataset, column: str, stop: str) -> bool:
    """Whether it comes before the stop, and is named like a start on the same clock or takes up where other
    rows stop. An age at entry comes before many a follow-up in days."""
    _, starts, stops = _times(data, column, stop)
    if len(starts) < len(data.frame) / 2 or np.ptp(starts) == 0 or (starts > stops).mean() > _MOST_SLIPS:
        return False
    if (starts < stops).mean() < 0.9:
        return False
    own, other = words_of(column), words_of(stop)
    is_age = bool(_AGE.search(own))
    named = (is_age or _START.fullmatch(own)) and is_age == bool(_AGE.search(other))
    return bool(named) or (len(np.unique(starts)) > 10 and are_pieces(starts, stops))


def _person(data: Dataset, spec: ModelSpec) -> str | None:
    """An identifier whose rows mostly follow one another."""
    assert spec.start is not None
    known, starts, stops = _times(data, spec.start, spec.outcome.column)
    for column in (name for name in data.kinds if name not in spec.reserved and identifies(data, name)):
        people = pd.factorize(data[column][known])[0]
        if (named := people >= 0).any():
            earlier, later = successive(people[named], starts[named])
            if 2 * (starts[named][later] >= stops[named][earlier] - 1e-8).sum() > len(later):
                return column
    return None


def start_times(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    stop = spec.outcome.column
    if spec.start or not spec.status or not takes(spec, "start") or data.kinds[stop] != "numeric":
        return
    others = (name for name in data.columns("numeric") if name not in spec.reserved)
    if (start := next((name for name in others if _starts(data, name, stop)), None)) is None:
        return
    model = with_parts(spec, start=start)
    person = None if spec.weights else spec.person
    if not (person or spec.weights or spec.cluster):
        person = _person(data, model)
    label = f"Yes, from {start} to {stop}" + (f", with {person} as the person" if person else "")
    yield Question(
        f"Is each row at risk only from {start} to {stop}?",
        f"{start} comes before {stop}, and is above 0 in {count(int((data[start] > 0).sum()), 'row')}. "
        "A row can hold no event before it starts, so counting that time makes late starters look protected.",
        f"These results count every row as at risk from 0; Surv({start}, {stop}, {spec.status}) does not.",
        (
            Answer(label, model=by_person(model, person) if person else model),
            Answer("No, everyone is at risk from 0", (Confirm(start, "no_start"),)),
        ),
    )


def reversed_rows(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    start, stop = spec.start, spec.outcome.column
    if not start or not has_intervals(data, spec):
        return
    backwards = (data[stop] < data[start]).to_numpy() & ~instants(data, spec)
    if not 0 < backwards.sum() <= max(1, _MOST_SLIPS * len(backwards)):
        return
    if (backwards := backwards & complete_rows(data, spec.columns)[0]).any():
        rows = distinct_table_rows(data, data.frame.index[backwards])
        dropped = DropRows(rows, f"{stop} is before {start}")
        yield Question(
            "Should follow-up that ends before it starts be left out?",
            f"{stop} is before {start} in {naming_rows(data, backwards)}, which cannot be. If you know the "
            "right times, correct the file instead.",
            "There are no results with it.",
            (Answer(f"Leave out {count(len(rows), 'row')}", (dropped,)),),
        )


def whose_intervals(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    if not has_intervals(data, spec) or person_of(spec) or spec.frequency:
        return
    if column := _person(data, spec):
        yield Question(
            f"Do rows with the same {column} belong to one person?",
            f"The {data[column].count():,} rows have {data[column].nunique():,} values of {column}, and "
            "those that share one follow each other in time.",
            "These results take each row as another person, which narrows intervals if events repeat.",
            (
                Answer("Yes, one person", model=by_person(spec, column), row="repeated"),
                Answer("No, they are independent", (Confirm(column, "independent"),)),
            ),
        )
    elif _resume_after_events(data, spec):
        assert spec.start is not None
        start, first = spec.start, float(data[spec.start].min())
        yield Question(
            "Can one person have the event more than once?",
            f"{count(int((data[start] > first).sum()), 'row')} start just as another stops, often with an "
            "event. A person's events are related. To use them all, name the person, and add a column for "
            "that if the file has none.",
            "These results take each row as another person, so their intervals can be too narrow, and their "
            "curves are no chances of staying free of the event.",
            (
                Answer("Yes: use each person's first row only", (FilterRows(start, "<=", (first,)),)),
                Answer("No, each row is a different person", (Confirm(start, "late_entry"),)),
            ),
        )


def _resume_after_events(data: Dataset, spec: ModelSpec) -> bool:
    """Whether all the late rows take up where others stop, and the censored rows are too few for that."""
    assert spec.start is not None
    known, starts, stops = _times(data, spec.start, spec.outcome.column)
    if not spec.status or not known.any() or not are_pieces(starts, stops, 0.99):
        return False
    groups = outcome_groups(data, spec, spec.status)
    return groups is not None and not are_pieces(starts, stops[~groups[0][known]])

"""Whether a person's values belong in their other rows too."""

from collections.abc import Iterator

import numpy as np

from ..data.dataset import Dataset
from ..data.doubt import is_confirmed
from ..data.identifiers import repeated_identifiers
from ..data.steps import CarryValues, Confirm
from ..model.sample import complete_rows
from ..model.spec import ModelSpec
from ..prepare.people import People
from ..prepare.suggestions import baseline_columns
from ..text import count, listing
from .answers import Answer, Question


def values_in_other_rows(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """Predictors that are recorded once for each person, away from many of the rows that have the outcome.

    The outcome is never carried, since its copies would count as observations.
    """
    outcomes = [name for name in (spec.outcome.column, spec.status, spec.exposure_time) if name]
    gapped = [name for name in spec.columns if name not in outcomes and data[name].hasnans]
    gapped = [name for name in gapped if not is_confirmed(Confirm(name, "missing"), data)]
    if not gapped:
        return
    measured = complete_rows(data, outcomes)[0]
    gapped = [name for name in gapped if (data[name].isna() & measured).sum() > measured.sum() / 5]
    for person in repeated_identifiers(data) if gapped else ():
        people = People(data, person)
        columns = tuple(name for name in gapped if people.is_recorded_once(name))
        lost = sum((people.gaps(name) & measured for name in columns), np.zeros(len(measured), bool)).sum()
        if lost > measured.sum() / 5:
            names = listing(columns)
            also = [name for name in baseline_columns(people) if name not in (*columns, *outcomes)]
            more = [Answer(f"Carry {listing(also, 3)} too", (CarryValues(person, (*columns, *also)),))]
            share = "All" if lost == measured.sum() else f"{lost:,} of the"
            yield Question(
                f"Should each person's {names} be carried to their other rows?",
                f"{person} repeats, and {names} {'is' if len(columns) == 1 else 'are'} recorded once for a "
                f"person. {share} {count(int(measured.sum()), 'row')} with {spec.outcome.column} lack a "
                "value that another row of the same person holds, so the model would leave them out.",
                "These results are without those rows.",
                (
                    Answer("Carry the values", (CarryValues(person, columns),)),
                    *(more if also else ()),
                    Answer("Leave those rows out", tuple(Confirm(name, "missing") for name in columns)),
                ),
            )
            return

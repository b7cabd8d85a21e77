"""Every question, in the order of asking.

A new kind is one function from the data and the model to its `Question`s, listed in `_ASKERS`.
"""

from collections.abc import Callable, Iterator

from ..data.dataset import Dataset
from ..memo import shared
from ..model.spec import ModelSpec
from .answers import Question, about_values
from .codes import alphabetical_grades, coded_categories, ordered_grades
from .competing import about_endings
from .dates import date_as_outcome, missing_time, untimed_event
from .design import about_design
from .events import plain_follow_up
from .immortal_time import immortal_time
from .other_rows import values_in_other_rows
from .rates import time_at_risk
from .slopes import about_slopes
from .status import is_about_a_cause

_ASKERS: tuple[Callable[[Dataset, ModelSpec], Iterator[Question]], ...] = (
    missing_time,
    date_as_outcome,
    untimed_event,
    values_in_other_rows,
    about_design,
    plain_follow_up,
    about_endings,
    immortal_time,
    ordered_grades,
    alphabetical_grades,
    time_at_risk,
    about_slopes,
)


def _about_model(data: Dataset, spec: ModelSpec) -> tuple[Question, ...]:
    return tuple(question for ask in _ASKERS for question in ask(data, spec))


def questions(
    data: Dataset, spec: ModelSpec, mediators: tuple[str, ...] = (), sources: tuple[str, ...] = ()
) -> tuple[Question, ...]:
    """The open questions about a model, first things first. `sources` are the columns that its own are made
    from."""
    if not {*spec.columns, *mediators} <= data.kinds.keys():
        return ()
    doubts = about_values(data, (*sources, *spec.columns, *mediators))
    found = [question for question in doubts if not is_about_a_cause(data, question)]
    found += shared(_about_model, data, spec)  # the page asks, and so do the fit's notes
    found += coded_categories(data, spec, mediators)
    return tuple(question for question in found if not question.is_answered(data))

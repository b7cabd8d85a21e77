"""Whether people differ in a slope that a mixed model takes to be the same in everyone."""

from collections.abc import Iterator
from dataclasses import replace

from ..data.counts import expanded
from ..data.dataset import Dataset
from ..data.steps import Confirm
from ..designs import by_person
from ..errors import CovaryError
from ..families import fit_class
from ..model.random_slopes import differing_slopes
from ..model.spec import ModelSpec
from .answers import Answer, Question


def about_slopes(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """The clearest that is open, since its answer changes the evidence for the others."""
    if (person := spec.random_group) is None:
        return
    try:
        found = sorted(differing_slopes(expanded(data, spec.counts), spec, fit_class(spec).family))
    except CovaryError:  # the fit gives the reason
        return
    for _, column, wider in found:
        if spec.random_slope is None and data.kinds[column] == "numeric":
            allow = Answer("Give people their own slope", model=replace(spec, random_slope=column))
        else:  # a mixed model has one random slope, on a number
            allow = Answer("Allow for it with GEE", model=by_person(spec, person, "gee"))
        question = Question(
            f"Should people have their own slope on {column}?",
            f"The slope on {column} differs between people ({person}) by more than chance explains. "
            f"Allowing for that makes standard errors up to {wider:.1f} times as large.",
            "These results give everyone the same slope, so its interval is likely to be too narrow.",
            (allow, Answer("Keep one slope", (Confirm(column, "one_slope"),))),
        )
        if not question.is_answered(data):
            yield question
            return

"""Whether a mixed model's slopes differ between people, or between groups of them, as it assumes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..data.counts import expanded
from ..data.dataset import Dataset
from ..data.steps import Confirm
from ..designs import by_person
from ..errors import CovaryError
from ..families import fit_class
from ..model.family import Family
from ..model.random_slopes import absorbed_products, differing_slopes, lacks_average
from ..model.spec import ModelSpec
from .answers import Answer, Question
from .visits import about_visits

_Evidence = tuple[float, str, float]


def about_slopes(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """The clearest that is open, since its answer changes the evidence for the others."""
    mixed = (_average_slope, _slope_by_group, _own_slope) if spec.random_group else ()
    for ask in (*mixed, about_visits):
        for question in ask(data, spec):
            if not question.is_answered(data):
                yield question
                return


def _evidence(
    find: Callable[[Dataset, ModelSpec, Family], Iterator[_Evidence]], data: Dataset, spec: ModelSpec
) -> list[_Evidence]:
    try:
        return sorted(find(expanded(data, spec.counts), spec, fit_class(spec).family))
    except CovaryError:  # the fit gives the reason
        return []


def _average_slope(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    if (time := spec.random_slope) and lacks_average(spec) and time not in spec.reserved:
        yield Question(
            f"Should the model allow for {time}?",
            f"People have their own slope on {time}, but it is no predictor. The own slopes then have to "
            "carry any common trend, which distorts the other estimates.",
            "These results take the average slope to be zero.",
            (
                Answer(f"Yes, add {time}", model=spec.adding(time)),
                Answer("No, remove the own slopes", model=replace(spec, random_slope=None)),
            ),
        )


def _slope_by_group(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    if (time := spec.random_slope) is None:
        return
    for _, column, moved in _evidence(absorbed_products, data, spec):
        same = (Confirm(column, "same_slope", (time,)),)
        yield Question(
            f"Should the slope on {time} differ by {column}?",
            f"It does, by more than chance explains. Without {column} × {time}, people's own slopes absorb "
            f"that difference, and the estimate for {column} is up to {moved:.1f} standard errors from its "
            f"average over {time}.",
            f"These results leave the product out, so they misstate the effect of {column}.",
            (
                Answer(f"Yes, add {column} × {time}", model=spec.crossing(column, time)),
                Answer(f"Average over {time} with GEE", same, by_person(spec, spec.random_group, "gee")),
                Answer("No, keep the model", same),
            ),
        )


def _own_slope(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    person = spec.random_group
    for _, column, wider in _evidence(differing_slopes, data, spec):
        evidence = (
            f"The slope on {column} differs between people ({person}) by more than chance explains. "
            f"Allowing for that makes standard errors up to {wider:.1f} times as large."
        )
        sloped = replace(spec, random_slope=column)
        if spec.random_slope is not None or data.kinds[column] != "numeric":
            # A mixed model has one random slope, on a number.
            allow = Answer("Allow for it with GEE", model=by_person(spec, person, "gee"))
        elif absorbed := _evidence(absorbed_products, data, sloped):
            _, group, _ = absorbed[0]
            evidence += f" It also differs by {group}, whose effect the own slopes alone would absorb."
            label = f"Give people their own slope, and add {group} × {column}"
            allow = Answer(label, model=sloped.crossing(group, column))
        else:
            allow = Answer("Give people their own slope", model=sloped)
        yield Question(
            f"Should people have their own slope on {column}?",
            evidence,
            "These results give everyone the same slope, so its interval is likely to be too narrow.",
            (allow, Answer("Keep one slope", (Confirm(column, "one_slope"),))),
        )

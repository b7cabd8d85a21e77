"""Whether people differ in a slope that a mixed model takes to be the same in everyone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from .answers import Answer, Question
from .arrays import Floats
from .data.counts import expanded
from .data.dataset import Dataset
from .data.levels import as_factor
from .data.steps import Confirm
from .designs import by_person
from .errors import CovaryError
from .families import fit_class
from .model.design import Design, build_design
from .model.grouped import Grouped
from .model.reml import Point, Reml, effect_columns
from .model.spec import ModelSpec
from .model.subspace import likelihood_of, subspace

_CHANCE = 0.02  # shared among the predictors that vary within people
_WIDER = 1.1  # the least growth of a standard error that is worth a question


def about_slopes(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """The clearest that is open, since its answer changes the evidence for the others."""
    if (person := spec.random_group) is None:
        return
    try:
        design = build_design(expanded(data, spec.counts), spec, fit_class(spec).family, (), ())
        found = sorted(_differing(design))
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


def _differing(design: Design) -> Iterator[tuple[float, str, float]]:
    """The P value, the column and the growth of errors, where a further random slope is called for.

    The REML likelihood ratio tests a variance at its boundary, so it follows an equal mixture of two χ².
    """
    response, spec, frame = design.response, design.spec, design.sample.frame
    assert isinstance(response, Grouped)
    people, effects = response.people, effect_columns(len(frame), response.slope)
    others = (name for name in spec.predictors if name != spec.random_slope)
    values = {
        name: np.asarray(
            frame[name] if frame[name].dtype == float else as_factor(frame[name]).cat.codes, float
        )
        for name in others
    }
    varying = [name for name in values if people.vary(values[name])]
    if not varying or people.sizes.max() <= len(effects) + 1:
        return
    matrix = likelihood_of(design, subspace(design), None, reduced=True).matrix

    def best(columns: Floats) -> Point | None:
        return Reml.of(matrix, response.y, columns, people, np.ones(len(people.sizes))).maximum()

    if (plain := best(effects)) is None:
        return
    for name in varying:
        if (sloped := best(np.vstack([effects, effect_columns(len(frame), values[name])[1]]))) is None:
            continue
        chance = special.chdtrc(len(effects) + np.arange(2), max(plain.deviance - sloped.deviance, 0)).mean()
        if chance * len(varying) < _CHANCE:
            gradients = np.linalg.lstsq(design.layout.encode(frame), matrix)[0]
            before, after = (((gradients @ at.covariance) * gradients).sum(axis=1) for at in (plain, sloped))
            if (wider := np.sqrt((after / np.maximum(before, np.finfo(float).tiny)).max())) > _WIDER:
                yield float(chance), name, float(wider)

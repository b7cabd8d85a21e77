"""The evidence for a random slope that a mixed model lacks."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.levels import as_factor
from .design import build_design
from .family import Family
from .grouped import Grouped
from .reml import Point, Reml, effect_columns
from .spec import ModelSpec
from .subspace import likelihood_of, subspace

_CHANCE = 0.02  # shared among the predictors that vary within people
_WIDER = 1.1  # the least growth of a standard error that is worth a question


def differing_slopes(data: Dataset, spec: ModelSpec, family: Family) -> Iterator[tuple[float, str, float]]:
    """The P value, the column and the growth of errors, where a further random slope is called for.

    The REML likelihood ratio tests a variance at its boundary, so it follows an equal mixture of two χ².
    """
    design = build_design(data, spec, family, (), ())
    response, spec, frame = design.response, design.spec, design.sample.frame
    assert isinstance(response, Grouped)
    people, effects = response.grouping, effect_columns(len(frame), response.slope)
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

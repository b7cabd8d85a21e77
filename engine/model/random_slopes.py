"""A random slope and the fixed terms that it needs, and the evidence that a mixed model lacks either."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from ..arrays import Floats, variances_of
from ..data.dataset import Dataset
from ..data.levels import as_factor
from ..errors import CovaryError
from .design import Design, build_design
from .family import Family
from .grouped import Grouped
from .reml import Point, Reml, effect_columns
from .spec import ModelSpec, Term, term_columns
from .subspace import likelihood_of, subspace

_CHANCE = 0.02  # shared among the predictors that vary within people
_WIDER = 1.1  # the least growth of a standard error that is worth a question
_MANY_PEOPLE, _SUSPECT = 2000, 1.03  # from so many, robust errors this close to the model's bear those out
_UNEQUAL = 0.05  # shared among the predictors that are fixed within people
_MOVED = 0.25  # the least shift of an estimate that is worth a question, in standard errors


def lacks_average(spec: ModelSpec) -> bool:
    """Whether people's own slopes vary about zero, for want of a fixed term."""
    return spec.random_slope not in (None, *spec.predictors)


def check_average(spec: ModelSpec) -> None:
    """Refuse a crude and an adjusted estimate where a column has a random slope and no fixed term."""
    if lacks_average(spec):
        raise CovaryError(
            f"{spec.random_slope} has a random slope but is no predictor, so the model is neither crude nor "
            "adjusted for it. Add it as a predictor, or remove the slope."
        )


def design_within(design: Design, terms: tuple[Term, ...]) -> Design:
    """For a smaller model. A random slope leaves with its column, for which it would otherwise adjust."""
    if lacks_average(design.spec) or not lacks_average(replace(design.spec, terms=terms)):
        return design
    assert isinstance(design.response, Grouped)
    spec, response = replace(design.spec, random_slope=None), replace(design.response, slope=None)
    return replace(design, spec=spec, response=response)


def _reml(design: Design, matrix: Floats, effects: Floats) -> Reml:
    response = design.response
    assert isinstance(response, Grouped)
    return Reml.of(matrix, response.y, effects, response.grouping, np.ones(len(response.grouping.sizes)))


def _numbered(design: Design) -> dict[str, Floats]:
    """The predictors that have no random slope; a factor as its levels' places."""
    frame, spec = design.sample.frame, design.spec
    return {
        name: np.asarray(
            frame[name] if frame[name].dtype == float else as_factor(frame[name]).cat.codes, float
        )
        for name in spec.predictors
        if name != spec.random_slope
    }


def _sandwich(response: Grouped, matrix: Floats, effects: Floats, at: Point) -> Floats:
    """The coefficients' covariance, whatever the random effects leave out."""
    people, residuals = response.grouping, response.y - matrix @ at.coefficients
    pulls = people.sums(matrix * at.within(residuals[None], effects, people).T) @ at.covariance / at.variance
    return pulls.T @ pulls


def differing_slopes(data: Dataset, spec: ModelSpec, family: Family) -> Iterator[tuple[float, str, float]]:
    """The P value, the column and the growth of errors, where a further random slope is called for.

    The REML likelihood ratio tests a variance at its boundary, so it follows an equal mixture of two χ².
    """
    design = build_design(data, spec, family)
    response, frame, values = design.response, design.sample.frame, _numbered(design)
    assert isinstance(response, Grouped)
    people, effects = response.grouping, effect_columns(len(frame), response.slope)
    varying = [name for name in values if people.vary(values[name])]
    if not varying or people.sizes.max() <= len(effects) + 1:
        return
    matrix = likelihood_of(design, subspace(design), None, reduced=True).matrix
    if (plain := _reml(design, matrix, effects).maximum()) is None:
        return
    gradients = np.linalg.lstsq(design.layout.encode(frame), matrix)[0]
    before = np.maximum(variances_of(gradients, plain.covariance), np.finfo(float).tiny)
    suspect = np.ones(len(before), bool)
    if len(people.sizes) >= _MANY_PEOPLE:
        robust = variances_of(gradients, _sandwich(response, matrix, effects, plain))
        suspect = ~(robust < _SUSPECT**2 * before)
    for name in varying:
        own = design.layout.places(term for term in spec.terms if name in term_columns(term))
        if not suspect[own].any():
            continue
        more = np.vstack([effects, effect_columns(len(frame), values[name])[1]])
        if (sloped := _reml(design, matrix, more).maximum()) is None:
            continue
        chance = special.chdtrc(len(effects) + np.arange(2), max(plain.deviance - sloped.deviance, 0)).mean()
        wider = np.sqrt((variances_of(gradients, sloped.covariance) / before).max())
        if chance * len(varying) < _CHANCE and wider > _WIDER:
            yield float(chance), name, float(wider)


def absorbed_products(data: Dataset, spec: ModelSpec, family: Family) -> Iterator[tuple[float, str, float]]:
    """The P value, the column and the shift of its estimate in standard errors, where the random slopes stand
    in for a missing product with a predictor that is fixed within people.

    Its estimate is then the difference where people's lines lie closest, often at the start, and not the
    average difference. The product is tested with the variances held, as in a score test.
    """
    design = build_design(data, spec, family)
    response, spec, frame = design.response, design.spec, design.sample.frame
    assert isinstance(response, Grouped) and spec.random_slope is not None
    effects, crossed = effect_columns(len(frame), response.slope), spec.partners(spec.random_slope)
    values = _numbered(design)
    fixed = [name for name in values if name not in crossed and not response.grouping.vary(values[name])]
    matrix = likelihood_of(design, subspace(design), None, reduced=True).matrix
    if not fixed or (plain := _reml(design, matrix, effects).maximum()) is None:
        return
    (rows, size), raw = matrix.shape, design.layout.encode(frame)
    gradients, (variances, axes) = np.linalg.lstsq(raw, matrix)[0], np.linalg.eigh(plain.relative)
    errors = np.sqrt(variances_of(gradients, plain.covariance))
    for name in fixed:
        own = design.layout.places(term for term in spec.terms if term_columns(term) == {name})
        products = linalg.orth((raw[:, own] - raw[:, own].mean(axis=0)) * effects[1, :, None])
        apart, lengths, _ = np.linalg.svd(products - matrix @ (matrix.T @ products) / rows, False)
        if not (added := int((lengths > 1e-6).sum())) or size + added >= rows:
            continue
        # The new columns are orthogonal to the old, whose coefficients become averages over the rows.
        larger = _reml(design, np.hstack([matrix, apart[:, :added] * np.sqrt(rows)]), effects)
        found = larger.at(axes * np.sqrt(np.abs(variances)))
        new, covariance = found.coefficients[size:], found.covariance[size:, size:]
        chance = special.chdtrc(added, new @ np.linalg.solve(covariance, new))
        shifts = gradients[own] @ (found.coefficients[:size] - plain.coefficients)
        moved = np.abs(shifts / np.maximum(errors[own], np.finfo(float).tiny)).max()
        if chance * len(fixed) < _UNEQUAL and moved > _MOVED:
            yield float(chance), name, float(moved)

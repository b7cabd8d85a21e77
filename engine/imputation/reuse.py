"""Whether imputations that were made for one model will do for another."""

from collections.abc import Collection

from ..model.shapes import AFFINE
from ..model.spec import ModelSpec, Shape, Term, Variable


def _bends(variable: Variable) -> list[Shape]:
    return [shape for shape in variable.shapes if shape.name not in AFFINE]


def is_within(term: Term, other: Term) -> bool:
    """Whether `other` has each of the term's columns, in its shape or one built on it."""
    return all(
        any(each.column == v.column and _bends(each)[: len(_bends(v))] == _bends(v) for each in other)
        for v in term
    )


def covers(made_for: ModelSpec, spec: ModelSpec, lacking: Collection[str]) -> bool:
    """Whether imputations `made_for` one model suit `spec`. They do not if it has a new column, curve or
    product, which they would flatten, or needs columns that are still `lacking` values."""
    settings = made_for.imputation
    if lacking or settings is None or settings != spec.imputation or spec.outcomes != made_for.outcomes:
        return False
    exposure = [each for each in made_for.variables if each.column == settings.exposure]
    known = [
        *made_for.terms,
        *((Variable(name),) for name in settings.auxiliary),
        *((Variable(name), *exposure) for name in settings.mediators),
    ]
    return all(any(is_within(term, other) for other in known) for term in spec.terms)

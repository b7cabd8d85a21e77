"""A model made of some of a design's columns, as a subspace of its working coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from ..arrays import Floats, Ints, Mask
from .basis import centre_within, independent
from .design import Design, Limit
from .likelihood import Likelihood
from .spec import Term

PINNED = 1e5  # on the linear scale, as good as infinite


@dataclass(frozen=True, eq=False)
class Subspace:
    """Of the raw `columns`, those `kept` have estimates: `to_coefficients @ working`.

    `basis` is orthonormal. `rank` counts infinite coefficients too, as R does. Rows at one of the `limits`
    have an offset in `pinned` that holds their mean at its bound.
    """

    terms: tuple[Term, ...]
    columns: Ints
    kept: Ints
    basis: Floats
    to_coefficients: Floats
    rank: int
    limits: tuple[Limit, ...]
    pinned: Floats | None
    span: Floats  # the raw columns' coordinates among the rows that are not pinned

    @property
    def is_whole(self) -> bool:
        return self.basis.shape[0] == self.basis.shape[1]

    @property
    def dropped(self) -> Ints:
        """The raw columns without an estimate."""
        return np.setdiff1d(self.columns, self.kept) if len(self.kept) < len(self.columns) else self.kept[:0]

    def inverse(self, information: Floats) -> Floats:
        """The inverse of an information matrix within this subspace."""
        return self.basis @ np.linalg.solve(self.basis.T @ information @ self.basis, self.basis.T)

    def unpins(self, design: Design, working: Floats) -> Mask | bool:
        """For some estimates, or a batch: a slope steep enough to lift pinned rows off their bound has only
        been stopped by them, and has not found its maximum."""
        return self.pinned is not None and np.abs(working @ design.matrix.T).max(axis=-1) > PINNED / 2

    def gradient_of(self, design: Design, weights: Floats) -> Floats:
        """See `Fit.gradient_of`."""
        result = weights[..., self.kept] @ self.to_coefficients
        infinite = {limit.variable for limit in self.limits}
        for place in self.dropped:
            term = design.layout.columns[place].term
            if len(term) > 1 or term[0] in infinite or term[0].column in design.response.periods:
                gap = weights[..., place] - weights[..., self.kept] @ self.combination(place)
                spread = np.maximum(design.basis.spread, 1e-3)
                size = np.abs(weights[..., self.columns] / spread[self.columns]).max(axis=-1)
                result = np.where((np.abs(gap) > 1e-7 * size * spread[place])[..., None], np.nan, result)
        return result

    def combination(self, column: int) -> Floats:
        """The weights of the kept columns that add up to one that was dropped."""
        turn, factor = np.linalg.qr(self.span[:, self.kept])
        return (
            linalg.solve_triangular(factor, turn.T @ self.span[:, column]) if len(self.kept) else np.empty(0)
        )

    def absorbing(self, design: Design, column: int) -> Ints:
        """The kept columns that have a part in one that was dropped."""
        spread = np.maximum(design.basis.spread, 1e-6)
        return self.kept[np.abs(self.combination(column)) * spread[self.kept] > 1e-6 * spread[column]]


def subspace(design: Design, terms: Iterable[Term] | None = None) -> Subspace:
    """The model with these terms, or all. The intercept always stays."""
    wanted = {frozenset(term) for term in (design.spec.terms if terms is None else terms)}
    chosen = tuple(term for term in design.spec.terms if frozenset(term) in wanted)
    columns = design.layout.places([(), *chosen])
    span, floors = design.basis.span, design.basis.floors[columns]
    full_rank = span.shape[0] == span.shape[1]
    kept = columns if full_rank else columns[independent(span[:, columns], floors)]
    rank, pinned, free_span = len(kept), None, span
    limits = tuple(limit for limit in design.limits if (limit.variable,) in chosen)
    if limits:
        pinned = np.zeros(design.sample.n)
        for limit in reversed(limits):
            pinned[limit.rows] = limit.sign * PINNED
        free = design.matrix[pinned == 0]
        if design.basis.absorbed is not None:
            strata = design.response.strata
            centre_within(free, None if strata is None else strata[pinned == 0])
        free_span = np.linalg.qr(free, mode="r") @ span / np.sqrt(len(pinned))
        kept = columns[independent(free_span[:, columns], floors)]
    basis, factor = np.linalg.qr(span[:, kept])
    to_coefficients = linalg.solve_triangular(factor, basis.T, check_finite=False) if len(kept) else basis.T
    if len(kept) == len(span):
        basis = np.eye(len(span))
    return Subspace(chosen, columns, kept, basis, to_coefficients, rank, limits, pinned, free_span)


def likelihood_of(design: Design, space: Subspace, dispersion: float | None, reduced: bool) -> Likelihood:
    """The likelihood in working coordinates or, if `reduced`, in the coordinates of `space.basis`."""
    likelihood = design.likelihood
    if reduced and not space.is_whole:
        likelihood = likelihood.within(space.basis)
    if space.pinned is not None:
        likelihood = likelihood.shifted(space.pinned)
    return likelihood if dispersion is None else replace(likelihood, dispersion=np.full((1, 1), dispersion))

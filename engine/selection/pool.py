"""The terms that a search chooses among. A subset is a mask over them, and a batch is (subsets, terms)."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..inference.term_tests import terms_named
from ..model.basis import independent
from ..model.fit import Fit
from ..model.spec import Term, term_name
from ..model.subspace import subspace

Forced = Iterable[str | Term]


@dataclass(frozen=True, eq=False)
class Pool:
    """`fit` is the model with every candidate, so all subsets share its rows, knots and levels.

    `hints` has, for each subset fitted to all rows, how far its estimates lay from the first guess at them,
    and its dispersion. A fold or resample then starts much nearer its own.
    """

    fit: Fit
    forced: Mask
    hints: dict[bytes, tuple[Floats, float]] = field(default_factory=dict)
    _ranks: dict[bytes, int] = field(default_factory=dict)

    @classmethod
    def whole(cls, fit: Fit) -> "Pool":
        """With nothing to choose."""
        return cls(fit, np.ones(len(fit.spec.terms), bool))

    @classmethod
    def of(cls, fit: Fit, forced: Forced = ()) -> "Pool":
        """A forced product forces the terms that it contains."""
        if not fit.spec.terms:
            raise CovaryError("There are no predictors to choose among. Add some candidates.")
        if fit.family.has_intercept and not fit.spec.intercept:
            raise CovaryError("Choosing predictors needs a model with an intercept. Put it back.")
        pool = cls.whole(fit)
        return cls(fit, pool.closed(pool.mask(terms_named(fit, forced))))

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.fit.spec.terms

    @property
    def everything(self) -> Mask:
        return np.ones(len(self.terms), bool)

    @property
    def free(self) -> Ints:
        return np.flatnonzero(~self.forced)

    def mask(self, terms: Iterable[Term]) -> Mask:
        wanted = {frozenset(term) for term in terms}
        return np.array([frozenset(term) in wanted for term in self.terms], bool)

    def chosen(self, subset: Mask) -> tuple[Term, ...]:
        return tuple(term for term, held in zip(self.terms, subset, strict=True) if held)

    def names(self, subset: Mask) -> tuple[str, ...]:
        return tuple(map(term_name, self.chosen(subset)))

    @cached_property
    def contains(self) -> Mask:
        """Whether the row's term is a product that holds the column's."""
        inside = [[set(inner) < set(outer) for inner in self.terms] for outer in self.terms]
        return np.array(inside, bool).reshape(len(self.terms), len(self.terms))

    def closed(self, subsets: Mask) -> Mask:
        """With every term that a product among them contains."""
        return subsets | (subsets @ self.contains)

    def allowed(self, subsets: Mask) -> Mask:
        return (self.closed(subsets | self.forced) == subsets).all(axis=-1)

    def neighbours(self, subset: Mask) -> Mask:
        """The allowed subsets that differ by one term."""
        flipped = subset ^ np.eye(len(subset), dtype=bool)
        return flipped[self.allowed(flipped)]

    @cached_property
    def _blocks(self) -> list[Floats]:
        """Orthonormal directions of the intercept, then of each term about its mean, in working coordinates.

        Raw powers and spline pieces are nearly collinear, but a term's columns come and go together.
        """
        basis, layout = self.fit.design.basis, self.fit.layout
        constant = np.linalg.qr(basis.span[:, layout.places([()])])[0]
        blocks = [constant]
        for term in self.terms:
            places = layout.places([term])
            span = basis.span[:, places] - constant @ (constant.T @ basis.span[:, places])
            blocks.append(np.linalg.qr(span[:, independent(span, basis.floors[places])])[0])
        return blocks

    @cached_property
    def directions(self) -> Floats:
        return np.hstack(self._blocks)

    @cached_property
    def owners(self) -> Ints:
        """The term of each direction; −1 for the intercept."""
        return np.repeat(np.arange(-1, len(self.terms)), [block.shape[1] for block in self._blocks])

    @cached_property
    def widths(self) -> Ints:
        return np.array([block.shape[1] for block in self._blocks[1:]], int)

    def held(self, subsets: Mask) -> Mask:
        """The directions of each subset."""
        held = np.ones((len(subsets), len(self.terms) + 1), bool)
        held[:, :-1] = subsets
        return held.take(self.owners, axis=1)

    def ranks(self, subsets: Mask) -> Ints:
        """Each subset's coefficients, not counting those that repeat others."""
        if len(self.owners) == self.fit.rank:
            return subsets @ self.widths + self._blocks[0].shape[1]
        for subset in subsets:
            if subset.tobytes() not in self._ranks:
                self._ranks[subset.tobytes()] = subspace(self.fit.design, self.chosen(subset)).rank
        return np.array([self._ranks[subset.tobytes()] for subset in subsets], int)

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.fit.robust:
            return ()
        return (
            "AIC, BIC and the other criteria come from the likelihood, which takes rows as independent and "
            "the model's variance as right. Robust and cluster errors do not change them.",
        )

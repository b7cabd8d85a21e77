"""The terms that a search chooses among. A subset is a mask over them, and a batch is (subsets, terms)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Ints, Mask
from ..errors import CovaryError
from ..inference.term_tests import terms_named
from ..model.fit import Fit
from ..model.refit import Refits
from ..model.spec import Term, term_name

Forced = Iterable[str | Term]


@dataclass(frozen=True, eq=False)
class Pool:
    """`fit` is the model with every candidate, so all subsets share its rows, knots and levels."""

    fit: Fit
    forced: Mask

    @classmethod
    def of(cls, fit: Fit, forced: Forced = ()) -> "Pool":
        """A forced product forces the terms that it contains."""
        fit.require("selection")
        if not fit.spec.terms:
            raise CovaryError("There are no predictors to choose among. Add some candidates.")
        if fit.family.has_intercept and not fit.spec.intercept:
            raise CovaryError("Choosing predictors needs a model with an intercept. Put it back.")
        named = [set(term) for term in terms_named(fit, forced)]
        return cls(fit, np.array([any(set(term) <= each for each in named) for term in fit.spec.terms]))

    @cached_property
    def refits(self) -> Refits:
        return Refits(self.fit)

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.fit.spec.terms

    @property
    def everything(self) -> Mask:
        return np.ones(len(self.terms), bool)

    @property
    def free(self) -> Ints:
        return np.flatnonzero(~self.forced)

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

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.fit.robust:
            return ()
        if self.fit.sample.survey:
            return ("This is the design-based AIC, in which each coefficient costs twice its design effect.",)
        return (
            "AIC, BIC and the other criteria come from the likelihood, which takes rows as independent and "
            "the model's variance as right. Robust and cluster errors do not change them.",
        )

"""What the solver needs of a family: its log-likelihood, for a batch of coefficient vectors at once.

`working` is always (batch, columns), or one row shared by the batch. Frequency weights are (batch, rows).
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ..arrays import Floats, Ints
from .response import Response

ALL_ROWS = slice(None)


@dataclass(frozen=True)
class Link:
    """`slope` is dμ/dη, as a function of the mean."""

    linear: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    identity: bool = False


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`dispersion` is the negative binomial's α, (batch, 1).
    `products` are the matrix's `column_products`, where many weightings are to be solved."""

    matrix: Floats
    response: Response
    offset: Floats | None = None
    weights: Floats | None = None
    dispersion: Floats | None = None
    products: Floats | None = field(default=None, kw_only=True)

    quadratic: ClassVar[bool] = False  # one Newton step is exact
    effort: ClassVar[float] = 1  # about how long a refit takes, beside a logistic one of the same size
    couples_rows: ClassVar[bool] = False  # so the information of a batch is costly
    nests: ClassVar[bool] = True  # a model with fewer columns is this one with their coefficients at zero

    @cached_property
    def all_weights(self) -> Floats | None:
        """The frequency weights times any sampling weights."""
        if (sampling := self.response.weights) is None:
            return self.weights
        return sampling[None] if self.weights is None else self.weights * sampling

    def weighted(self, weights: Floats | None) -> Self:
        return replace(self, weights=weights)

    def within(self, basis: Floats) -> Self:
        """The same in the coordinates of a subspace."""
        return replace(self, matrix=(basis.T @ self.matrix.T).T)

    def on(self, matrix: Floats, offset: Floats | None) -> Self:
        """With another matrix for the same rows."""
        return replace(self, matrix=matrix, offset=offset)

    def shifted(self, offset: Floats) -> Self:
        """With a further offset."""
        return replace(
            self.weighted(self.weights), offset=offset if self.offset is None else self.offset + offset
        )

    def among(self, chosen: Ints) -> Self:
        """The same for part of the batch."""
        weights, dispersion = (
            part if part is None or len(part) == 1 else part[chosen]
            for part in (self.weights, self.dispersion)
        )
        part = self if weights is self.weights else self.weighted(weights)
        return part if dispersion is self.dispersion else replace(part, dispersion=dispersion)

    def linear_predictor(self, working: Floats, rows: slice = ALL_ROWS) -> Floats:
        eta = working @ self.matrix[rows].T
        return eta if self.offset is None else np.add(eta, self.offset[rows], out=eta)

    def start(self) -> Floats:
        return np.zeros(self.matrix.shape[1])

    def rough_information(self) -> float:
        """The information about a column with a mean square of 1, to an order of magnitude."""
        return self.response.y.sum()

    def retuned(self, working: Floats) -> Self | None:
        """With the dispersion estimated anew, or `None` if that changes nothing."""
        return None

    def derivatives(self, working: Floats, curvature: bool = True) -> tuple[Floats, Floats | None]:
        """The score and, if asked, minus the Hessian."""
        raise NotImplementedError

    def log_likelihood(self, working: Floats) -> Floats:
        raise NotImplementedError

    def information(self, working: Floats) -> Floats:
        """The information at one coefficient vector, as R's standard errors use it."""
        bend = self.derivatives(working[None])[1]
        assert bend is not None
        return bend[0]

    def residuals(self, working: Floats) -> Floats:
        """Each row's score on the linear scale, at one coefficient vector."""
        raise NotImplementedError

    def scores(self, working: Floats) -> Floats:
        """Each row's part in the score, (rows, columns), at one coefficient vector."""
        return self.matrix * self.response.weighted(self.residuals(working))[:, None]

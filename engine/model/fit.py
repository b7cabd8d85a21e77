"""A fitted model. What can be derived from the estimates is worked out when first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..inference.contrasts import contrasts
from .covariance import covariance
from .design import Design
from .families import Family
from .formula import formula_of
from .likelihood import Likelihood, RowLikelihood
from .notes import model_notes
from .response import Response, Scale
from .spec import ModelSpec
from .statistics import Statistics
from .subspace import Subspace, likelihood_of


@dataclass(frozen=True, eq=False)
class Fit:
    """The model with the terms of `space`, on the rows of `design`. Fits of one design share its matrix.

    `working` holds the estimates in the design's orthogonal coordinates, in which `information`,
    `covariance` and every gradient are written too. `dispersion` is the negative binomial's α.
    Fits are equal when they are the same model on the same rows of the same data.
    """

    design: Design
    space: Subspace
    working: Floats
    dispersion: float | None = None

    @cached_property
    def _key(self) -> tuple[object, ...]:
        design = self.design
        return (design.data.digest, design.spec, design.required, design.excluded, self.space.terms)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fit) and self._key == other._key

    def __repr__(self) -> str:
        return f"<Fit: {self.family.title}, {self.formula}, n = {self.n}>"

    @property
    def data(self) -> Dataset:
        return self.design.data

    @cached_property
    def spec(self) -> ModelSpec:
        return replace(self.design.spec, terms=self.space.terms)

    @property
    def formula(self) -> str:
        return formula_of(self.spec)

    @property
    def family(self) -> Family:
        return self.design.family

    @property
    def response(self) -> Response:
        return self.design.response

    @property
    def scale(self) -> Scale:
        return self.response.scale

    @property
    def frame(self) -> pd.DataFrame:
        """The model's columns in the rows analysed."""
        return self.design.frame

    @property
    def rows(self) -> pd.Index:
        return self.frame.index

    @property
    def n(self) -> int:
        return len(self.frame)

    @property
    def lost(self) -> Mapping[str, int]:
        """How many rows were left out for a missing value in each column."""
        return self.design.lost

    @property
    def robust(self) -> bool:
        return self.spec.se != "classical"

    @property
    def df_residual(self) -> int:
        return self.n - self.space.rank

    @property
    def df(self) -> float:
        """Degrees of freedom of t tests; infinite where tests use z."""
        if not self.family.uses_t:
            return np.inf
        return self.df_residual if self.design.clusters is None else int(self.design.clusters.max())

    @cached_property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.design, self.space, self.dispersion, reduced=False)

    @property
    def row_likelihood(self) -> RowLikelihood:
        """The likelihood with its link and variance functions, for families with `has_leverage`."""
        assert isinstance(self.likelihood, RowLikelihood)
        return self.likelihood

    @property
    def linear_predictor(self) -> Floats:
        """With any offset. For Cox, centred within strata."""
        return self.likelihood.linear_predictor(self.working[None])[0]

    @property
    def residuals(self) -> Floats:
        """Scores on the linear scale: y − μ for canonical links, martingale residuals for Cox."""
        return self.likelihood.residuals(self.working)

    @property
    def fitted(self) -> Floats:
        """Fitted means of the outcome as modelled; for Cox, expected events."""
        if not self.family.has_leverage:
            return self.response.y - self.residuals
        return self.row_likelihood.mean(self.linear_predictor)

    @cached_property
    def residual_variance(self) -> float:
        """The mean squared error of a linear model, and 1 for other families."""
        if not self.family.uses_t:
            return 1.0
        residuals = self.residuals
        return float(residuals @ residuals) / self.df_residual

    @cached_property
    def information(self) -> Floats:
        return self.likelihood.information(self.working)

    @cached_property
    def bread(self) -> Floats:
        """The inverse information within the model's subspace."""
        return self.space.inverse(self.information)

    @property
    def classical_covariance(self) -> Floats:
        return self.bread * self.residual_variance

    @cached_property
    def covariance(self) -> Floats:
        """By the chosen kind of standard errors."""
        return covariance(self)

    @cached_property
    def leverage(self) -> Floats:
        """Hat values, for families with `has_leverage`."""
        matrix = self.design.matrix
        weights = self.row_likelihood.fisher_weights(self.fitted)
        return np.einsum("ji,ji->i", self.bread @ matrix.T, matrix.T) * weights

    @property
    def names(self) -> list[str]:
        """The coefficients that have estimates, in the order of `space.to_coefficients`."""
        return [self.design.layout.names[place] for place in self.space.kept]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Estimates on the model's linear scale. A level with an infinite coefficient has a row of NaN."""
        table = contrasts(self, self.space.to_coefficients, self.names)
        infinite = {((limit.variable,), (limit.level,)) for limit in self.space.limits}
        if infinite:
            columns = self.design.layout.columns
            table = table.reindex(
                [c.name for c in columns if c.name in table.index or (c.term, c.parts) in infinite]
            )
        return table.rename_axis("coefficient")

    @cached_property
    def log_likelihood(self) -> float:
        return float(self.likelihood.log_likelihood(self.working[None])[0])

    @cached_property
    def _known_stats(self) -> dict[str, float]:
        return {}

    @property
    def stats(self) -> Mapping[str, float]:
        # Holding the mapping would make a cycle, which keeps a large matrix alive until a collection.
        return Statistics(self, self._known_stats)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(model_notes(self))

"""Linear regression, by statsmodels' least squares."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model import shapes
from ..model.family import Family
from ..model.fit import LARGE
from ..model.gram import weighted_gram
from ..model.likelihood import ALL_ROWS, Likelihood, Link
from ..model.response import Response, Scale, numbers
from ..model.solver import Solution
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from .glm import GLM_FEATURES, GlmFit, RowLikelihood


def measurement(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    column = spec.outcome.column
    values = numbers(column, data, frame, "A linear model's outcome")
    transforms, expansion = shapes.split(spec.outcome)
    if expansion:
        raise shapes.refusal(spec.outcome, f"{spec.outcome.name} cannot be a linear model's outcome.")
    transforms = shapes.settle(transforms, data[column].to_numpy())
    y = shapes.checked_transform(values, transforms, spec.outcome)
    if y.min() == y.max():
        message = f"{column} is {values[0]:g} in all {data.count(len(y))} analysed: nothing to explain."
        raise CovaryError(message, column=column)
    names = [shape.name for shape in transforms]
    if len(names) == 1 and names[0] in shapes.LOG_BASES:
        scale = Scale(
            "ratio of geometric means", spec.outcome.name, "geometric mean", shapes.LOG_BASES[names[0]]
        )
    else:
        mean = "mean" if set(names) <= set(shapes.AFFINE) else "back-transformed mean"
        scale = Scale("difference in means", spec.outcome.name, mean)
    return Response(y, scale, transforms=transforms)


class Gaussian(RowLikelihood):
    """Scores and information are those for σ = 1; the log-likelihood has σ profiled out."""

    quadratic = True
    effort = 0.3
    link = Link(
        lambda mean: mean, lambda eta: eta, lambda mean: np.broadcast_to(1.0, np.shape(mean)), identity=True
    )

    @cached_property
    def _sums_of_products(self) -> Floats:
        return weighted_gram(self.matrix, self.all_weights)[0]

    def information(self, working: Floats) -> Floats:
        return self._sums_of_products

    def log_likelihood(self, working: Floats) -> Floats:
        """σ rests on all rows, so they cannot be taken in slabs."""
        return self._counted(self.density(self.linear_predictor(working))).sum(axis=1)

    def density(self, eta: Floats, rows: slice = ALL_ROWS) -> Floats:
        squares = (self.response.y - eta) ** 2
        weights = self.all_weights
        size = len(self.response.y) if weights is None else weights.sum(axis=1, keepdims=True)
        variance = np.maximum(self._counted(squares).sum(axis=1, keepdims=True) / size, np.finfo(float).tiny)
        return -0.5 * (np.log(2 * np.pi * variance) + squares / variance)


class LinearFit(GlmFit):
    family = Family(
        "linear",
        "linear",
        suits="a measurement",
        outcome="measurement",
        respond=measurement,
        likelihood=Gaussian,
        features=GLM_FEATURES | {"sums_of_squares", "outcome_powers", "decomposition", "robustness_value"},
        checks=("linearity", "normality", "constant_variance", "collinearity", "independence"),
        residual="residual",
        outlier_residual="studentized residual",
        collapsible=True,
        takes=("outcome_shapes",),
        reference="t",
    )

    @classmethod
    def maximum(cls, likelihood: Likelihood, near: Floats | None) -> Solution:
        from statsmodels.regression.linear_model import OLS

        y, matrix = likelihood.response.y, likelihood.matrix
        if matrix.size > LARGE:
            # statsmodels would take an SVD of a matrix that is orthogonal already. Its triangular factor
            # poses the same least-squares problem in as many rows as columns.
            factor = np.linalg.cholesky(likelihood.information(np.zeros(matrix.shape[1])))
            y, matrix = np.linalg.solve(factor, y @ matrix), factor.T
        return Solution(OLS(y, matrix, hasconst=False).fit().params[None], np.ones(1, bool), likelihood)

    @property
    def extra_parameters(self) -> int:
        return 1

    @cached_property
    def residuals(self) -> Floats:
        return super().residuals

    @cached_property
    def residual_variance(self) -> float:
        residuals = self.residuals
        return float(residuals @ residuals) / self.df_residual

    def _cluster_correction(self) -> float:
        return super()._cluster_correction() * (self.n - 1) / self.df_residual

    @property
    def pearson_residuals(self) -> Floats:
        return self.residuals

    deviance_residuals = pearson_residuals

    @property
    def fits_exactly(self) -> bool:
        y = self.response.y
        return super().fits_exactly or self.residual_variance <= 1e-20 * y.var() + 1e-28 * y.mean() ** 2

    def _deleted_sigma(self) -> Floats:
        if self.df_residual < 2 or self.fits_exactly:
            raise CovaryError(
                "The model fits every row exactly, or would without any one of them, so there is no standard "
                "error to measure influence in. Remove terms or bring back rows."
            )
        total = self.residual_variance * self.df_residual
        left = np.maximum(total - self.residuals**2 / self._room, 1e-16 * total)
        return np.sqrt(left / (self.df_residual - 1))

    @property
    def outlier_residuals(self) -> Floats:
        return self.residuals / (self._deleted_sigma() * np.sqrt(self._room))

    def variance_rise(self, room: Floats) -> Floats:
        return (1 - self.residuals**2 / room / self.residual_variance) / self.df_residual

    @property
    def supply(self) -> tuple[int, str]:
        return self.n, self.data.nouns

    def _formulas(self) -> Formulas:
        def unexplained() -> float:
            return (
                self.residual_variance * self.df_residual / self.response.total_squares(self.spec.intercept)
            )

        def f_statistic() -> float:
            left = self.residual_variance * self.df_residual
            spread = self.df_model * self.residual_variance
            return (self.response.total_squares(self.spec.intercept) - left) / spread if spread else np.nan

        return {
            "r_squared": lambda: 1 - unexplained(),
            "adjusted_r_squared": lambda: (
                1 - unexplained() * (self.n - self.spec.intercept) / self.df_residual
            ),
            "root_mse": lambda: np.sqrt(self.residual_variance),
            "f_statistic": f_statistic,
            **super()._formulas(),
        }

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self.fits_exactly:
            yield "The model fits every row exactly, so its standard errors and P values mean nothing."

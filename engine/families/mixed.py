"""Linear mixed models by REML, as `nlme::lme`: a random intercept, and optionally one correlated slope."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.fit import FEW_CLUSTERS
from ..model.grouped import Grouped, grouped
from ..model.grouping import Grouping
from ..model.likelihood import Likelihood
from ..model.reml import Point, Reml, effect_columns
from ..model.response import Response, numbers
from ..model.solver import Solution
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from ..model.subspace import likelihood_of
from .correlated import CorrelatedFit
from .linear import Gaussian, LinearFit, measurement

_BOUNDARY = 1e-7  # a variance, as a share of the residual one, that counts as zero
_PILOT = 5000  # people, whose variances are a start for those of many more


def repeated_measurement(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    person, time, outcome = spec.random_group, spec.random_slope, spec.outcome.column
    if spec.se != "classical":
        raise CovaryError(
            f"A mixed model's standard errors allow for {person} already, and cannot be robust or clustered "
            "as well. Use classical errors, or GEE in place of the random effects.",
            ways_out=("classical_errors",),
        )
    if person in spec.predictors:
        message = f"{person} has a random effect, so it cannot be a predictor too."
        raise CovaryError(message, column=person, ways_out=("remove",))
    if time == outcome:
        raise CovaryError(f"{time} is the outcome, so it cannot have a random slope.", column=time)
    slope = None if time is None else numbers(time, data, frame, "The column of a random slope")
    response = grouped(measurement(spec, data, frame), frame[person], slope)
    if not response.grouping.vary(response.y):
        raise CovaryError(
            f"{outcome} is the same in all the rows of each {person}, so it was not measured repeatedly. "
            "Keep one row per person.",
            column=outcome,
        )
    if slope is not None and not (response.grouping.vary(slope) and response.grouping.sizes.max() > 2):
        raise CovaryError(
            f"A random slope needs people with three rows or more, in which {time} changes. Remove it.",
            column=time,
        )
    return response


class Restricted(Gaussian):
    response: Grouped

    @cached_property
    def maximum(self) -> Point | None:
        """Kept, since it has the variances as well as the coefficients."""
        y, people = self.response.y, self.response.grouping
        effects, near = effect_columns(len(y), self.response.slope), None
        if len(people.sizes) > 10 * _PILOT:
            rows = people.codes < _PILOT
            few = Grouping(people.codes[rows])
            near = Reml.of(self.matrix[rows], y[rows], effects[:, rows], few, np.ones(_PILOT)).maximum()
        return Reml.of(self.matrix, y, effects, people, people.copies(self.weights)).maximum(near)


class MixedFit(CorrelatedFit):
    """`residuals` are from the average line; `pearson_residuals` are from each person's own."""

    family = replace(
        LinearFit.family,
        name="mixed",
        title="linear mixed",
        respond=repeated_measurement,
        likelihood=Restricted,
        features=frozenset({"predictions", "means"}),
        checks=("linearity", "normality", "collinearity", "independence"),
        residual="within-person residual",
        takes=("outcome_shapes", "random_group"),
        variant_of=("linear", "random_group"),
        correlated=True,
    )

    @classmethod
    def maximum(cls, likelihood: Likelihood, near: Floats | None) -> Solution:
        assert isinstance(likelihood, Restricted)
        if (found := likelihood.maximum) is None:
            raise CovaryError(
                "The mixed model's variances cannot be estimated: the predictors and random effects leave "
                "nothing to vary within people. Remove terms, or the random slope."
            )
        return Solution(found.coefficients[None], np.ones(1, bool), likelihood)

    def found_in(self, likelihood: Likelihood) -> Self:
        assert isinstance(likelihood, Restricted)
        vars(self)["_variances"] = likelihood.maximum
        return self

    @cached_property
    def _variances(self) -> Point:
        likelihood = likelihood_of(self.design, self.space, None, reduced=True)
        assert isinstance(likelihood, Restricted) and likelihood.maximum is not None
        return likelihood.maximum

    @cached_property
    def _effects(self) -> Floats:
        return effect_columns(self.n, self._grouped.slope)

    @property
    def residual_variance(self) -> float:
        return self._variances.variance

    def information_times(self, columns: Floats) -> Floats:
        return self._variances.within(columns, self._effects, self._people)

    @property
    def pearson_residuals(self) -> Floats:
        return self.row_scores

    deviance_residuals = pearson_residuals

    @cached_property
    def leverage(self) -> Floats:
        """A row's pull on its own fitted value, through the coefficients and its person's effects."""
        shrinkage = self._variances.shrinkage[:, :, self._people.codes]
        own = np.einsum("ai,abi,bi->i", self._effects, shrinkage, self._effects)
        return own + ((self._informed @ self.bread) * self._informed).sum(axis=1)

    # Between–within degrees of freedom.

    @cached_property
    def _inner(self) -> Mask:
        """The coefficients whose columns vary within anyone."""
        values = self.column_directions.T @ self.jacobian.T
        varies = np.array([self._people.vary(each) for each in values], bool)
        return varies & np.array([bool(column.term) for column in self.columns], bool)

    @cached_property
    def _degrees(self) -> tuple[int, Floats]:
        """Those between people, and each coefficient's: within people, if its column varies within anyone."""
        inner, people = self._inner, self.sample.units
        constant = np.array([not column.term for column in self.columns], bool)
        between = people - int((~inner).sum())
        within = self.n - people - int(inner.sum()) + (not constant.any())
        if min(between, within) < 1:
            where, have = ("between", "people") if between < 1 else ("within", "repeated rows")
            raise CovaryError(
                f"There are too few {have} for the predictors that vary {where} people: no degrees of "
                "freedom are left. Remove terms or bring back rows.",
                column=self.spec.predictors[-1],
                ways_out=("remove",),
            )
        return between, np.where(constant, max(between, within), np.where(inner, within, between))

    @property
    def df(self) -> float:
        return min(self._degrees[0], self._degrees[1].min())

    def df_for(self, gradients: Floats) -> Floats:
        """The fewest among the coefficients that have a part in each estimate."""
        errors = self.standard_errors(self.coefficient_gradients)
        parts = np.abs(gradients @ self.column_directions) * errors
        used, degrees = parts > 1e-7 * parts.max(axis=-1, keepdims=True), self._degrees[1]
        return np.where(used, degrees, degrees.max()).min(axis=-1)

    @cached_property
    def covariance(self) -> Floats:
        _ = self._degrees  # too few are refused with the fit
        return self.classical_covariance

    # The variances.

    def _between(self, at: Floats) -> float:
        """The variance of a combination of a person's standardised effects."""
        return max(float(at @ self._variances.relative @ at), 0) * self.residual_variance

    def _effects_at(self, value: float) -> Floats:
        slope = self._grouped.slope
        return np.ones(1) if slope is None else np.array([1, (value - slope.mean()) / slope.std()])

    def variance_about(self, values: Mapping[str, object]) -> float:
        """For a new person. Without a value of the slope's column, averaged over the rows."""
        value = values.get(self.spec.random_slope or "")
        if isinstance(value, float):
            return self.residual_variance + self._between(self._effects_at(value))
        return self.residual_variance * (1 + np.trace(self._variances.relative))

    def _formulas(self) -> Formulas:
        """With a slope, `sd_intercept` is where its column is 0, and `icc` where it is at its mean."""
        relative, slope, start = self._variances.relative, self._grouped.slope, self._effects_at(0)
        formulas: Formulas = {
            "sd_intercept": lambda: np.sqrt(self._between(start)),
            "sd_residual": lambda: np.sqrt(self.residual_variance),
            "icc": lambda: relative[0, 0] / (1 + relative[0, 0]),
        }
        if slope is not None:
            formulas["sd_slope"] = lambda: np.sqrt(relative[1, 1] * self.residual_variance) / slope.std()
            if min(spreads := (start @ relative @ start, relative[1, 1])) > _BOUNDARY:
                formulas["effects_correlation"] = lambda: start @ relative[1] / np.sqrt(np.prod(spreads))
        return formulas | super()._formulas()

    @property
    def supply(self) -> tuple[int, str]:
        return self.n, "rows"

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        sizes, time = np.linalg.eigvalsh(self._variances.relative), self.spec.random_slope
        if sizes[-1] < _BOUNDARY:
            yield (
                f"The variance between people ({self.spec.random_group}) is estimated as zero, its lower "
                "boundary: they differ no more than chance would make them. The estimates are those of an "
                "ordinary linear model."
            )
        elif sizes[0] < _BOUNDARY * max(sizes[-1], 1):
            yield (
                f"The random effects are at a boundary: people's levels and their slopes in {time} are "
                "estimated as perfectly correlated, or one as not varying. The data cannot tell the two "
                "apart, so do not interpret their variances."
            )
        if time is not None and self.sample.units < FEW_CLUSTERS:
            yield (
                f"With a random slope and only {self.sample.units} people, between–within degrees of freedom "
                f"are generous: intervals for {time} and its products tend to be too narrow."
            )

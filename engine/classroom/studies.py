"""What the lessons share: a sample as a dataset, and two quick ways of repeating a study many times."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset, as_dataset
from ..inference.contrasts import Estimate, coefficient_place
from ..model.fit import Fit

STUDIES = 1000


def sample(lesson: str, columns: Mapping[str, Any], units: Mapping[str, str] | None = None) -> Dataset:
    labels = {name: name.replace("_", " ") for name in columns}
    return replace(
        as_dataset(pd.DataFrame(columns)), name=f"{lesson} lesson", labels=labels, units=units or {}
    )


def yes_no(flags: Any) -> pd.Categorical:
    return pd.Categorical.from_codes(np.asarray(flags, int), ["no", "yes"])


def normals(seed: int, rows: int, columns: int) -> Floats:
    """(columns, rows). More rows extend the same sample, so that a slider moves the figure smoothly."""
    return np.random.default_rng(seed).normal(size=(rows, columns)).T


def standardised(draws: Floats) -> Floats:
    """Rows with means of exactly 0, variances of 1 and correlations of 0, so that a design is as stated."""
    centred = draws - draws.mean(axis=1, keepdims=True)
    return np.linalg.solve(np.linalg.cholesky(centred @ centred.T / draws.shape[1]), centred)


def estimate_of(fit: Fit, coefficient: str) -> Estimate:
    return Estimate.of(fit.coefficients.loc[coefficient])


def gradient(fit: Fit, coefficient: str) -> Floats:
    return fit.coefficient_gradients[coefficient_place(fit, coefficient)]


def drawn_from(population: int, rows: int, studies: int, seed: int) -> Floats:
    """Studies of a population as frequency weights, (studies, population), ready for refitting."""
    draws = np.random.default_rng(seed).integers(population, size=(studies, rows))
    draws += population * np.arange(studies)[:, None]
    return np.bincount(draws.ravel(), minlength=studies * population).reshape(studies, -1).astype(float)


@dataclass(frozen=True, eq=False)
class Repeats:
    """A linear model refitted to many outcomes, (studies, rows), with its predictors as they are."""

    fit: Fit
    outcomes: Floats

    @cached_property
    def working(self) -> Floats:
        return self.outcomes @ self.fit.jacobian @ self.fit.bread

    @cached_property
    def fitted(self) -> Floats:
        return self.working @ self.fit.jacobian.T

    def estimates(self, gradient: Floats) -> Floats:
        return self.working @ gradient

    @cached_property
    def _variances(self) -> Floats:
        squares = np.einsum("ij,ij->i", self.outcomes, self.outcomes)
        return (
            squares - ((self.working @ self.fit.information) * self.working).sum(axis=1)
        ) / self.fit.df_residual

    def std_errors(self, gradient: Floats) -> Floats:
        return np.sqrt(self._variances * (gradient @ self.fit.bread @ gradient))

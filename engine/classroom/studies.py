"""What the lessons share: a sample as a dataset, and quick ways of repeating a study many times."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset, as_dataset
from ..inference.contrasts import coefficient_place
from ..model.estimates import Estimate, estimate_table
from ..model.fit import Fit
from ..model.refit import Refits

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


def repeated_estimates(fit: Fit, outcomes: Floats, *gradients: Floats) -> list[pd.DataFrame]:
    """For each gradient, a linear model's estimate from each of many outcomes, (studies, rows)."""
    parameters = Refits(fit).for_outcomes(outcomes)
    explained = ((parameters @ fit.information) * parameters).sum(axis=1)
    variances = (np.einsum("ij,ij->i", outcomes, outcomes) - explained) / fit.df_residual
    return [
        estimate_table(parameters @ each, np.sqrt(variances * (each @ fit.bread @ each)), 0.95, fit.df)
        for each in gradients
    ]

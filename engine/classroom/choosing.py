"""Lessons on letting the data choose: stepwise selection and overfitting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..fitting import fit
from ..model.fit import Fit
from ..model.refit import Refits
from ..selection.pool import Pool
from ..selection.prediction import apparent, held_out
from ..selection.stepwise import By, Rule, choose
from ..selection.validation import random_folds
from .studies import STUDIES, drawn_from, normals, sample, standardised

REAL = [f"true_{number}" for number in range(1, 6)]
DECOYS = [f"decoy_{number}" for number in range(1, 6)]
SELECTIONS = 100
_POPULATION = 4000
HIGHEST_DEGREE = 10


@dataclass(frozen=True, eq=False)
class Selections:
    """Both are (studies, predictors), the true predictors first; an estimate is 0 where it was not chosen."""

    chosen: Mask
    estimates: Floats
    first: Fit

    @property
    def exactly_right(self) -> float:
        return float((self.chosen == np.repeat([True, False], len(REAL))).all(axis=1).mean())

    @property
    def with_a_decoy(self) -> float:
        return float(self.chosen[:, len(REAL) :].any(axis=1).mean())

    @property
    def survivors(self) -> Floats:
        """The estimates of true predictors, in the studies that kept them."""
        return self.estimates[:, : len(REAL)][self.chosen[:, : len(REAL)]]


def stepwise_studies(seed: int, by: By, effect: float, correlation: float, rows: int) -> Selections:
    """Backward selection (at 0.05, if by P value) among ten predictors, all with this correlation."""
    common, noise, *own = standardised(normals(0, _POPULATION, 12))
    predictors = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * np.array(own)
    columns = {"outcome": effect * predictors[: len(REAL)].sum(axis=0) + noise}
    columns |= dict(zip(REAL + DECOYS, predictors, strict=True))
    pool = Pool.of(fit(sample("stepwise", columns), "outcome ~ ."))
    weights, rule = drawn_from(_POPULATION, rows, SELECTIONS, seed), Rule("backward", by, 0.05)
    chosen, working = [], []
    for study in weights:
        refits = pool.refits.reweighted(study)
        chosen.append(choose(pool, refits, rule)[0])
        working.append(refits.subsets(chosen[-1][None]).parameters[0])
    first = np.repeat(np.arange(_POPULATION), weights[0].astype(int))
    return Selections(
        np.array(chosen),
        np.array(working) @ pool.fit.coefficient_gradients[1:].T,
        fit(sample("stepwise", {name: values[first] for name, values in columns.items()}), "outcome ~ ."),
    )


def true_curve(x: Floats) -> Floats:
    return np.sin(3 * x) + 0.6 * np.cos(2 * x)


@dataclass(frozen=True, eq=False)
class Overfitting:
    """By degree, `errors` has the first sample's `apparent` and `cross_validated` mean squared errors, and
    over all samples the squared `bias`, the `variance` and, with the noise, the `expected` error.

    `curves` is (degrees, samples, grid), for the first few samples.
    """

    fit: Fit
    errors: pd.DataFrame
    grid: Floats
    curves: Floats


def overfitting(seed: int, rows: int, noise: float) -> Overfitting:
    x, grid = np.linspace(-1, 1, rows), np.linspace(-1, 1, 120)
    outcomes = true_curve(x) + noise * np.random.default_rng(seed).normal(size=(STUDIES, rows))
    powers = " + ".join(["x", *(f"I(x^{power})" for power in range(2, HIGHEST_DEGREE + 1))])
    whole = fit(sample("overfitting", {"y": outcomes[0], "x": x}), f"y ~ {powers}")
    pool, degrees, folds = Pool.of(whole), np.tri(HIGHEST_DEGREE, dtype=bool), random_folds(whole, seed=seed)
    models = Refits(whole).models(map(pool.chosen, degrees))
    parameters = [Refits(model).for_outcomes(outcomes) for model in models]
    fitted = [each @ whole.jacobian.T for each in parameters]
    errors = pd.DataFrame(
        {
            "apparent": apparent(pool.refits, folds, degrees),
            "cross_validated": held_out(pool.refits, folds, lambda _: degrees).error,
            "bias": [((each.mean(axis=0) - true_curve(x)) ** 2).mean() for each in fitted],
            "variance": [each.var(axis=0).mean() for each in fitted],
        },
        pd.RangeIndex(1, HIGHEST_DEGREE + 1, name="degree"),
    )
    at_grid = whole.layout.encode(pd.DataFrame({"x": grid})) @ whole.coefficient_gradients
    curves = np.array([each[:25] @ at_grid.T for each in parameters])
    return Overfitting(
        whole, errors.assign(expected=errors["bias"] + errors["variance"] + noise**2), grid, curves
    )

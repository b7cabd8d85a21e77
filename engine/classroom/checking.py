"""Lessons on checking a model: one influential point, residual plots, and collinearity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..arrays import Floats
from ..diagnostics.collinearity import vif
from ..fitting import fit
from ..influence.dfbeta import Influence, influence
from ..model.fit import Fit
from ..model.refit import Refits
from .studies import STUDIES, normals, sample, standardised

TRUE_INTERCEPT, TRUE_SLOPE = 2.0, 0.5


@dataclass(frozen=True, eq=False)
class MovedPoint:
    """The moved point is the last row."""

    fit: Fit
    without: Fit
    influence: Influence


def moved_point(seed: int, x: float, above: float, rows: int) -> MovedPoint:
    """`rows` ordinary points from x = 0 to 10, and one more at `x`, lying `above` their line."""
    xs = np.linspace(0, 10, rows)
    y = TRUE_INTERCEPT + TRUE_SLOPE * xs + 0.8 * normals(seed, rows, 1)[0]
    without = fit(sample("influence", {"y": y, "x": xs}), "y ~ x")
    height = without.coefficients["estimate"].to_numpy() @ [1, x] + above
    model = fit(sample("influence", {"y": np.r_[y, height], "x": np.r_[xs, x]}), "y ~ x")
    return MovedPoint(model, without, influence(model))


def _skewed(x: Floats, noise: Floats, strength: float) -> Floats:
    skewed = np.exp(1.1 * strength * noise) if strength else noise
    return (skewed - skewed.mean()) / skewed.std()


# What each makes of standard normal errors, for x from −1 to 1 and a strength from 0 to 1.
VIOLATIONS: dict[str, Callable[[Floats, Floats, float], Floats]] = {
    "none": lambda x, noise, strength: noise,
    "linearity": lambda x, noise, strength: noise + 4 * strength * (x**2 - 1 / 3),
    "constant_variance": lambda x, noise, strength: noise * np.exp(1.5 * strength * x),
    "normality": _skewed,
    "outlier": lambda x, noise, strength: noise - 8 * strength * (np.arange(len(x)) == 0),
}
LINE_UP = 8
_INNOCENTS = 100
# How plainly each violation shows in residuals, (panels, rows), at x.
_SIGNS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "linearity": lambda x, residuals: residuals @ x**2,
    "constant_variance": lambda x, residuals: np.abs(residuals) @ (x - x.mean()),
    "normality": lambda x, residuals: (residuals**3).sum(axis=1),
    "outlier": lambda x, residuals: -residuals.min(axis=1),
}


@dataclass(frozen=True, eq=False)
class Residuals:
    """`panels` holds residuals, (panels, rows): the real ones at `real`, and elsewhere those of outcomes
    simulated from the fitted model, whose assumptions hold. The violation is `visible` if it shows more
    plainly than in any of those and of many more like them."""

    fit: Fit
    violation: str
    panels: Floats
    real: int
    visible: bool


def residual_plots(seed: int, strength: float, rows: int) -> Residuals:
    """The seed picks the violation. The true slope of y on x is 3."""
    random = np.random.default_rng([seed, 1])
    # Each run of five seeds has all five in a new order, so that a class meets them all and cannot guess.
    rounds, turn = divmod(seed - 1, len(VIOLATIONS))
    violation = str(np.random.default_rng([rounds + 1, 2]).permutation(list(VIOLATIONS))[turn])
    position, noise = normals(seed, rows, 2)
    x = 2 * special.ndtr(position) - 1
    y = 10 + 3 * x + VIOLATIONS[violation](x, noise, strength)
    model, real = fit(sample("residual plots", {"y": y, "x": x}), "y ~ x"), int(random.integers(LINE_UP))
    outcomes = model.fitted + np.sqrt(model.residual_variance) * random.normal(size=(_INNOCENTS, rows))
    outcomes[real] = y
    panels = outcomes - Refits(model).for_outcomes(outcomes) @ model.jacobian.T
    violation = violation if strength else "none"
    scaled = panels / panels.std(axis=1, keepdims=True)
    visible = violation in _SIGNS and _SIGNS[violation](x, scaled).argmax() == real
    return Residuals(model, violation, panels[:LINE_UP], real, bool(visible))


@dataclass(frozen=True, eq=False)
class Collinearity:
    """`estimates` is (2, studies): the coefficients of the two predictors, which are both truly 1."""

    fit: Fit
    estimates: Floats
    vif: float


def collinearity(seed: int, correlation: float, rows: int) -> Collinearity:
    waist, own = standardised(normals(seed, rows, 2))
    weight = correlation * waist + np.sqrt(1 - correlation**2) * own
    outcomes = waist + weight + 2 * np.random.default_rng([seed, 1]).normal(size=(STUDIES, rows))
    columns = {"glucose": outcomes[0], "waist": waist, "weight": weight}
    model = fit(sample("collinearity", columns, {"waist": "SD", "weight": "SD"}), "glucose ~ waist + weight")
    estimates = model.coefficient_gradients[1:] @ Refits(model).for_outcomes(outcomes).T
    return Collinearity(model, estimates, float(vif(model).loc["waist", "gvif"]))

"""Lessons on adjusting: confounding, what a covariate does, and one adjustment with three meanings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ..arrays import Floats
from ..data.dataset import Dataset
from ..fitting import fit
from ..model.fit import Fit
from ..model.refit import Refits
from .studies import STUDIES, drawn_from, estimate_of, gradient, normals, sample, yes_no


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The exposure's model without and with a third variable, and the coefficient that each aims at."""

    crude: Fit
    adjusted: Fit
    true_crude: float
    true_adjusted: float


def _pair(data: Dataset, formula: str, true_crude: float, true_adjusted: float) -> Adjustment:
    adjusted = fit(data, formula)
    return Adjustment(Refits(adjusted).model(adjusted.spec.terms[:1]), adjusted, true_crude, true_adjusted)


def confounding(seed: int, effect: float, gap: float, slope: float, rows: int = 300) -> Adjustment:
    """Coffee drinkers are `gap` years older. Pressure rises by `slope` a year and `effect` with coffee."""
    spread, noise = normals(seed, rows, 2)
    coffee = np.arange(rows) % 2
    spread -= (np.bincount(coffee, spread) / np.bincount(coffee))[coffee]  # so that the gap is as stated
    age = 50 + gap * (coffee - 0.5) + 8 * spread
    pressure = 130 + effect * (coffee - 0.5) + slope * (age - 50) + 6 * noise
    data = sample(
        "confounding",
        {"blood_pressure": pressure.round(1), "coffee": yes_no(coffee), "age": age.round(1)},
        {"blood_pressure": "mmHg", "age": "years"},
    )
    return _pair(data, "blood_pressure ~ coffee + age", effect + gap * slope, effect)


def third_variable(seed: int, partial: float, link: float, pull: float, rows: int = 500) -> Adjustment:
    """Three normal variables, whose distribution a confounder, a mediator or a collider could each give.

    `link` is the slope of the third variable on the exposure. The outcome has the slope `pull` on the third
    variable and `partial` on the exposure, each given the other.
    """
    exposure, own, noise = normals(seed, rows, 3)
    third = link * exposure + own
    columns = {"outcome": partial * exposure + pull * third + noise, "exposure": exposure, "third": third}
    return _pair(
        sample("third variable", columns), "outcome ~ exposure + third", partial + link * pull, partial
    )


def _measurement(eta: Floats, chance: Floats) -> dict[str, Any]:
    return {"outcome": eta + special.ndtri(chance)}


def _event(eta: Floats, chance: Floats) -> dict[str, Any]:
    # An event each time the running sum of risks passes a whole number is more even than any lattice.
    return {"outcome": yes_no(np.diff(np.round(np.cumsum(special.expit(eta))), prepend=0))}


def _count(eta: Floats, chance: Floats) -> dict[str, Any]:
    return {"outcome": np.maximum(np.ceil(special.pdtrik(chance, np.exp(eta))), 0)}


def _survival(eta: Floats, chance: Floats) -> dict[str, Any]:
    time = -np.log(chance) / np.exp(eta)
    return {"time": np.minimum(time, 1.5), "event": yes_no(time < 1.5)}


# Each family's outcome, how to draw it, and a unit that makes the covariate's effect comparably strong.
_OUTCOMES: dict[str, tuple[str, Callable[[Floats, Floats], dict[str, Any]], float]] = {
    "linear": ("outcome", _measurement, 1.0),
    "logistic": ("outcome", _event, 1.25),
    "poisson": ("outcome", _count, 0.45),
    "cox": ("Surv(time, event)", _survival, 0.75),
}
TRUE_EFFECT = 0.8
_STUDY_ROWS = 200
_PAIRS = 377  # with the step 233, a Fibonacci lattice


@dataclass(frozen=True, eq=False)
class RepeatedStudies:
    """The exposure's estimate in each study that has both, without and with the covariate.

    `marginal` is what the first would centre on without confounding, and `typical` is the study nearest to
    what the population would give.
    """

    crude: Floats
    adjusted: Floats
    marginal: float
    typical: Fit


def _population(family: str, exposed: Floats, covariate: Floats, strength: float) -> dict[str, Any]:
    _, draw, unit = _OUTCOMES[family]
    chance = ((233 * np.arange(len(exposed)) + 116) % _PAIRS + 0.5) / _PAIRS
    eta = TRUE_EFFECT * (exposed - 0.5) + unit * strength * covariate
    return {**draw(eta, chance), "exposure": yes_no(exposed), "covariate": covariate}


def covariate_effect(seed: int, family: str, shift: float, strength: float) -> RepeatedStudies:
    """Studies of 200 people, with a covariate `shift` SD higher in the exposed and of effect `strength`.

    They are drawn from a population laid out on a lattice, not at random, so that its own coefficients are
    the stated ones to within a few hundredths, though it is small enough for 2,000 refits to be quick.
    """
    exposed, outcome = np.repeat([0.0, 1.0], _PAIRS), _OUTCOMES[family][0]
    covariate = np.tile(special.ndtri((np.arange(_PAIRS) + 0.5) / _PAIRS), 2) + shift * (exposed - 0.5)
    columns, formula = _population(family, exposed, covariate, strength), f"{outcome} ~ exposure + covariate"
    adjusted = fit(sample("covariate", columns), formula, family)
    weights = drawn_from(adjusted.n, _STUDY_ROWS, STUDIES, seed)
    estimates = np.array(
        [
            Refits(model, weights).parameters() @ gradient(model, "exposure[yes]")
            for model in (Refits(adjusted).model(adjusted.spec.terms[:1]), adjusted)
        ]
    )
    fitted = np.isfinite(estimates).all(axis=0)
    estimates, marginal = estimates[:, fitted], TRUE_EFFECT
    if strength and not adjusted.family.collapsible:
        # The same people, once all unexposed and once all exposed.
        both = _population(family, np.repeat(exposed, 2), np.tile(covariate, 2), strength)
        balanced = fit(sample("covariate", both), f"{outcome} ~ exposure", family)
        marginal = estimate_of(balanced, "exposure[yes]").estimate
    high, low = (weights @ (side * covariate) / (weights @ side) for side in (exposed, 1 - exposed))
    imbalance = np.abs(high - low - shift)[fitted]  # weighs most, since it would pass for confounding
    distance = np.abs(estimates.T - [estimates[0].mean(), TRUE_EFFECT]).sum(axis=1) + 5 * imbalance
    nearest = distance.argmin()
    rows = np.repeat(np.arange(adjusted.n), weights[np.flatnonzero(fitted)[nearest]].astype(int))
    typical = sample("covariate", {name: values[rows] for name, values in columns.items()})
    return RepeatedStudies(estimates[0], estimates[1], marginal, fit(typical, formula, family))

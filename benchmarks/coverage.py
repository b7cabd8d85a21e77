"""Simulations with a known truth for marginal estimates, the PTE and natural effects.

Run `python -m benchmarks.coverage` from the repository's root. In every study x is randomised, z predicts
the outcome, m = path × x + noise, and the linear predictor is −0.5 + 0.6x + 0.7m + 0.8z.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.optimize import brentq
from scipy.special import expit, logit

from engine.arrays import Floats
from engine.confounding.estimand import conditional
from engine.confounding.marginal import marginal
from engine.fitting import fit
from engine.mediation.natural_effects import natural_effects
from engine.mediation.pte import mediation
from engine.model.estimates import Estimate
from engine.model.fit import Fit

START, DIRECT, MEDIATOR, COVARIATE = -0.5, 0.6, 0.7, 0.8
PATH = 0.6
FOLLOW_UP = 5  # censoring is uniform up to this time
TIMES = FOLLOW_UP * np.linspace(0, 1, 1000, endpoint=False) ** 2


@dataclass(frozen=True)
class World:
    """How an outcome is drawn, its mean (for Cox, survival at `TIMES`), and the effect between two means."""

    draw: Callable[[np.random.Generator, Floats], Floats]
    mean: Callable[[Floats], Floats]
    effect: Callable[[Floats], float]


def _on_scale(link: Callable[[Floats], Floats]) -> Callable[[Floats], float]:
    return lambda means: float(link(means[1]) - link(means[0]))


def _hazard_ratio(alive: Floats) -> float:
    """The logarithm of what Cox's model finds in two large, equal groups with these survival curves."""
    at_risk = (alive[:, 1:] + alive[:, :-1]) * (FOLLOW_UP - TIMES[1:])
    events = at_risk * -np.diff(np.log(alive))
    odds = np.log(at_risk[1] / at_risk[0])
    return brentq(lambda beta: events[1].sum() - events.sum(axis=0) @ expit(odds + beta), -5, 5)


WORLDS: dict[str, World] = {
    "linear": World(lambda r, eta: r.normal(eta), np.positive, _on_scale(np.positive)),
    "logistic": World(lambda r, eta: r.binomial(1, expit(eta)) * 1.0, expit, _on_scale(logit)),
    "poisson": World(lambda r, eta: r.poisson(np.exp(eta)) * 1.0, np.exp, _on_scale(np.log)),
    "negative_binomial": World(
        lambda r, eta: r.poisson(r.gamma(2, np.exp(eta) / 2)) * 1.0, np.exp, _on_scale(np.log)
    ),
    "cox": World(
        lambda r, eta: r.exponential(np.exp(-eta)),
        lambda eta: np.exp(-np.multiply.outer(np.exp(eta), TIMES)),
        _hazard_ratio,
    ),
}


def studies(family: str, path: float, count: int, rows: int, terms: str = "x + z") -> Iterator[Fit]:
    generator = np.random.default_rng(2024)
    for _ in range(count):
        x, (z, noise) = generator.integers(2, size=rows), generator.normal(size=(2, rows))
        m = path * x + noise
        y = WORLDS[family].draw(generator, START + DIRECT * x + MEDIATOR * m + COVARIATE * z)
        end = generator.uniform(0, FOLLOW_UP, rows)
        data = pd.DataFrame({"x": x, "z": z, "m": m, "y": y, "time": np.minimum(y, end), "died": y <= end})
        yield fit(data, f"{'Surv(time, died)' if family == 'cox' else 'y'} ~ {terms}", family)


def truth(family: str) -> dict[str, float]:
    """The linear predictor is normal given x and the x behind m, so one integral gives each mean."""
    world, (nodes, weights) = WORLDS[family], hermegauss(80)
    centres = START + DIRECT * np.arange(2)[:, None] + MEDIATOR * PATH * np.arange(2)
    at_nodes = world.mean(centres[..., None] + np.hypot(MEDIATOR, COVARIATE) * nodes)
    means = np.average(at_nodes, axis=2, weights=weights)
    total, direct = world.effect(means[[0, 1], [0, 1]]), world.effect(means.mean(axis=1))
    return {
        "pte": 100 * (total - direct) / total,
        "direct": means[1, 0] - means[0, 0],
        "indirect": means[1, 1] - means[1, 0],
    }


def randomised(family: str, count: int, rows: int) -> pd.DataFrame:
    """By study: how far adjustment moves each kind of estimate, though nothing confounds."""
    found = []
    for model in studies(family, 0, count, rows, "x + z + m"):
        plain = conditional(model, "x")
        estimands = (marginal(plain, "randomised")[0], plain)
        pairs = ([e.value() for e in each.effects([(), plain.covariates])] for each in estimands if each)
        found.append([adjusted - crude for crude, adjusted in pairs])
    return pd.DataFrame(found, columns=["marginal", "conditional"])


def non_mediator(family: str, count: int, rows: int) -> pd.DataFrame:
    """By study: the PTE of a strong predictor that the exposure does not affect."""
    results = (mediation(each, "x", "m", reps=0) for each in studies(family, 0, count, rows))
    return pd.DataFrame(
        {"marginal": each.marginal_pte and each.marginal_pte.estimate, "coefficients": each.pte.estimate}
        for each in results
    )


def coverage(family: str, count: int, rows: int, reps: int) -> pd.DataFrame:
    """By study: whether each 95% interval holds the truth."""
    true, found = truth(family), []

    def covers(estimate: Estimate, name: str) -> bool:
        return estimate.conf_low <= true[name] <= estimate.conf_high

    for seed, model in enumerate(studies(family, PATH, count, rows)):
        split = mediation(model, "x", "m", reps, seed, marginal_too=True).marginal
        assert split is not None
        row = {str(kind): covers(Estimate.of(e), "pte") for kind, e in split.proportion.intervals.iterrows()}
        if model.supports("natural_effects"):
            natural = natural_effects(model, "x", "m", reps=reps, seed=seed)
            row |= {name: covers(getattr(natural, name), name) for name in ("direct", "indirect")}
        found.append(row)
    return pd.DataFrame(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("studies", 300), ("rows", 500), ("reps", 400)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--families", nargs="+", choices=WORLDS, default=list(WORLDS))
    options = parser.parse_args()
    for family in options.families:
        size = (family, options.studies, options.rows)
        shifts = randomised(*size)
        print(family)
        print("  mean shift on adjustment:", shifts.mean().round(3).to_dict())
        print("  its simulation error:", shifts.sem().round(3).to_dict())
        print("  median PTE of a non-mediator (%):", non_mediator(*size).median().round(1).to_dict())
        print("  coverage (%):", (100 * coverage(*size, options.reps).mean()).round(1).to_dict(), flush=True)


if __name__ == "__main__":
    main()

"""Simulations with a known truth for multiple imputation.

Run `python -m benchmarks.imputation_coverage` from the repository's root. In every study x and z are
correlated normal numbers and g has two values. About 35% of x is missing, by the outcome, g and z: at random,
but so that the complete cases are biased.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.arrays import Floats
from engine.fitting import fit


@dataclass(frozen=True)
class World:
    """`rest` is the linear predictor without 0.5 z + 0.5 g, and `truth` the coefficients that are judged."""

    family: str
    terms: str
    rest: Callable[[Floats, Floats, Floats], Floats]
    truth: dict[str, float]


WORLDS = {
    "linear": World("linear", "x", lambda x, z, g: 0.5 * x, {"x": 0.5, "g": 0.5}),
    "logistic": World("logistic", "x", lambda x, z, g: 0.7 * x - 1, {"x": 0.7, "g": 0.5}),
    "interaction": World("linear", "x * g", lambda x, z, g: 0.2 * x + 0.6 * x * g, {"x:g": 0.6, "g": 0.5}),
    "product": World("linear", "x * z", lambda x, z, g: 0.5 * x + 0.4 * x * z, {"x:z": 0.4, "g": 0.5}),
    "curve": World("linear", "poly(x, 2)", lambda x, z, g: 0.2 * x + 0.5 * x**2, {"x^2": 0.5, "g": 0.5}),
    "logistic_curve": World("logistic", "poly(x, 2)", lambda x, z, g: 0.5 * x**2 - 1, {"x^2": 0.5, "g": 0.5}),
    "categories": World("linear", "group", lambda x, z, g: 1.0 * (abs(x) < 0.5), {"group[b]": 1, "g": 0.5}),
    "cox": World("cox", "x", lambda x, z, g: 0.5 * x, {"x": 0.5, "g": 0.5}),
    "cox_interaction": World("cox", "x * g", lambda x, z, g: 0.5 * x * g, {"x:g": 0.5, "g": 0.5}),
}


def study(world: World, rows: int, generator: np.random.Generator) -> tuple[pd.DataFrame, str]:
    z, noise = generator.normal(size=(2, rows))
    x, g = 0.4 * z + np.sqrt(0.84) * noise, 1.0 * generator.integers(2, size=rows)
    eta = world.rest(x, z, g) + 0.5 * z + 0.5 * g
    data, outcome = pd.DataFrame({"z": z, "g": g}), "y"
    if world.family == "cox":
        time, end = generator.exponential(np.exp(-eta)), generator.uniform(0, 2, rows)
        data["time"], y, outcome = np.minimum(time, end), 1.0 * (time <= end), "Surv(time, y)"
    else:
        y = generator.normal(eta) if world.family == "linear" else 1.0 * generator.binomial(1, expit(eta))
    high = (y - y.mean()) / y.std()
    lost = generator.random(rows) < expit(-0.8 + high * (0.2 + 0.8 * g) + 0.3 * z)
    data["y"], data["x"] = y, np.where(lost, np.nan, x)
    data["group"] = pd.cut(data["x"], [-np.inf, -0.5, 0.5, np.inf], labels=["a", "b", "c"])
    return data, f"{outcome} ~ {world.terms} + z + g"


def simulate(name: str, studies: int, rows: int, imputations: int) -> pd.DataFrame:
    """By coefficient: the mean error and the percentage of 95% intervals that hold the truth."""
    world, generator, found = WORLDS[name], np.random.default_rng(2024), []
    for seed in range(studies):
        data, formula = study(world, rows, generator)
        for method, count in (("complete cases", 0), ("imputed", imputations)):
            table = fit(data, formula, world.family, impute=count, seed=seed).coefficients
            for coefficient, true in world.truth.items():
                estimate, low, high = table.loc[coefficient, ["estimate", "conf_low", "conf_high"]]
                found.append((coefficient, method, estimate - true, 100.0 * (low <= true <= high)))
    results = pd.DataFrame(found, columns=["coefficient", "method", "error", "covered"])
    return results.groupby(["coefficient", "method"], sort=False).agg(
        bias=("error", "mean"), sd=("error", "std"), coverage=("covered", "mean")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("studies", 500), ("rows", 600), ("imputations", 10)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=list(WORLDS))
    options = parser.parse_args()
    for name in options.worlds:
        table = simulate(name, options.studies, options.rows, options.imputations)
        print(name, table.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()

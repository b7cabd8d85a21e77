"""How often a survey's 95% intervals cover the population's value: `python -m benchmarks.survey_coverage`.

Each sample has 15 strata of 2 units. Units differ in their risk and in the exposure's effect, and people
with a high outcome and the exposure are sampled three times as often as others. A standardised mean is also
tried with a covariate that differs between units, as wealth does between districts.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import engine as cv

STRATA, UNIT_SIZE = 15, 120
MODELS = {
    "linear": "y ~ a + x",
    "logistic": "b ~ a + x",
    "poisson": "k ~ a + x",
    "negative_binomial": "k ~ a + x",
    "cox": "Surv(t, e) ~ a + x",
    "ordinal": "o ~ a + x",
}
LIMITS = ["conf_low", "conf_high"]
DESIGN = {"weights": "w", "sampling_strata": "stratum", "cluster": "unit"}


def people(generator: np.random.Generator, units: int, size: int) -> pd.DataFrame:
    unit = np.repeat(np.arange(units), size)
    a, x = generator.binomial(1, 0.4, len(unit)), generator.normal(size=len(unit))
    level, slope, wealth = generator.normal(0, 0.3, (3, units))[:, unit]
    eta, noise = level + (0.5 + slope) * a + 0.4 * x, generator.logistic(size=len(unit))
    time = -np.log(expit(noise)) * np.exp(-eta)
    outcomes = {
        "y": eta + noise,
        "b": (eta + noise > 1) * 1.0,
        "z": x + 4 * wealth,
        "v": eta + noise + 4 * wealth,
        "k": generator.poisson(np.exp(eta) * 2 * expit(noise)),
        "t": np.minimum(time, 1),
        "e": (time < 1) * 1.0,
        "o": np.digitize(eta + noise, [-1, 0.5, 2]),
    }
    weight = np.where((a == 1) & (eta + noise > 1), 1.0, 3.0)
    return pd.DataFrame({"unit": unit, "stratum": unit % STRATA, "a": a, "x": x, "w": weight, **outcomes})


def main(samples: int) -> None:
    generator = np.random.default_rng(1)
    population = people(generator, 300_000, 1)
    truth = {name: cv.fit(population, f, name).coefficients["estimate"]["a"] for name, f in MODELS.items()}
    mean = cv.adjusted_means(cv.fit(population, "v ~ a + z"), "a")["estimate"].iloc[0]
    rows = []
    for _ in range(samples):
        everyone = people(generator, 2 * STRATA, UNIT_SIZE)
        sample = everyone[generator.random(len(everyone)) < 1 / everyone["w"]]
        low, high = cv.adjusted_means(cv.fit(sample, "v ~ a + z", **DESIGN), "a").iloc[0][LIMITS]
        rows.append(("standardised mean", "linearised", low < mean < high))
        for name, formula in MODELS.items():
            fit = cv.fit(sample, formula, name, **DESIGN)
            tables = {
                "linearised": fit.coefficients,
                "unweighted": cv.fit(sample, formula, name).coefficients,
            }
            if name in ("linear", "logistic"):
                tables["bootstrap"] = cv.bootstrap(fit, 400)
            rows += [
                (name, kind, t["conf_low"]["a"] < truth[name] < t["conf_high"]["a"])
                for kind, t in tables.items()
            ]
    found = pd.DataFrame(rows, columns=["family", "interval", "covers"])
    print((100 * found.pivot_table("covers", "family", "interval", sort=False)).round(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=400)
    main(parser.parse_args().samples)

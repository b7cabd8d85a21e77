"""Coverage of 95% intervals for repeated measures, in simulated trials with two to six visits a person.

Run `python -m benchmarks.repeated` from the repository's root. Arm is given to people, and time varies within
them. The logistic truth is marginal: a person's rows share a normal copula.
"""

import argparse
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from engine.errors import CovaryError
from engine.fitting import fit
from engine.questions.slopes import about_slopes

TRUTH = pd.Series({"arm": 0.5, "time": 0.2})
GEE = {"cluster": "id", "correlation": "exchangeable"}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "independent rows": ("y ~ arm + time", {}),
    "random intercept": ("y ~ arm + time + (1 | id)", {}),
    "random slope": ("sloped ~ arm + time + (time | id)", {}),
    "linear GEE": ("sloped ~ arm + time", GEE),
    "logistic GEE": ("ill ~ arm + time", GEE),
}


def trial(generator: np.random.Generator, people: int) -> pd.DataFrame:
    visits = generator.integers(2, 7, people)
    person = np.repeat(np.arange(people), visits)
    arm, time = person % 2, np.concatenate([np.arange(size) for size in visits])
    (level, slope), noise = generator.normal(size=(2, people))[:, person], generator.normal(size=len(person))
    mean = TRUTH["arm"] * arm + TRUTH["time"] * time - 0.5
    y, ill = mean + level + noise, ndtr((level + noise) / np.sqrt(2)) < expit(mean)
    columns = {"y": y, "sloped": y + 0.5 * slope * time, "ill": ill * 1.0}
    return pd.DataFrame({"id": person, "arm": arm, "time": time, **columns})


def coverage(model: str, people: int, studies: int) -> pd.Series:
    """The share of intervals that hold the truth, by coefficient. A refusal counts as a miss."""
    (formula, options), generator, hits = MODELS[model], np.random.default_rng(2024), 0 * TRUTH
    for _ in range(studies):
        with suppress(CovaryError):
            table = fit(trial(generator, people), formula, **options).coefficients.loc[TRUTH.index]
            hits += TRUTH.between(table["conf_low"], table["conf_high"])
    return hits / studies


def asked(outcome: str, people: int, studies: int) -> float:
    """The share of studies in which a random intercept alone raises the question about slopes."""
    generator = np.random.default_rng(2024)
    models = (fit(trial(generator, people), f"{outcome} ~ arm + time + (1 | id)") for _ in range(studies))
    return sum(any(about_slopes(model.data, model.spec)) for model in models) / studies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--people", type=int, nargs="+", default=[20, 100])
    options = parser.parse_args()
    for people in options.people:
        for model in MODELS:
            found = 100 * coverage(model, people, options.studies)
            print(f"{people} people, {model}:", found.round(1).to_dict(), flush=True)
        for outcome, slopes in (("sloped", "differ"), ("y", "are equal")):
            print(
                f"{people} people, asked where slopes {slopes}: {asked(outcome, people, options.studies):.1%}"
            )


if __name__ == "__main__":
    main()

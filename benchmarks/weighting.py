"""The bias and coverage of each way to adjust: `python -m benchmarks.weighting`.

The truth is worked out from both potential outcomes of half a million people. A model is made wrong by a
square of x that the analysis lacks.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import engine as cv
from engine.confounding.methods import METHODS

CLUSTERS = {"cluster": "unit"}
# The formula, the options, and what is unusual about the people.
CASES = {
    "Difference in means": ("y ~ a + x + z", {}, {}),
    "Outcome's model wrong": ("y ~ a + x + z", {}, {"curved_outcome": 2}),
    "Propensity's model wrong": ("y ~ a + x + z", {}, {"curved_exposure": 0.6}),
    "Risk difference": ("b ~ a + x + z", {}, {}),
    "Clusters of 10": ("y ~ a + x + z", CLUSTERS, {"shared": 0.7}),
    "Survey": ("y ~ a + x + z", {"weights": "w", **CLUSTERS}, {"shared": 0.7}),
    "Imputed, a quarter of x": ("y ~ a + seen + z", {"impute": 5}, {}),
    "Hazard ratio": ("Surv(t, e) ~ a + x + z", {}, {}),
}


def people(
    random: np.random.Generator,
    n: int,
    curved_outcome: float = 0,
    curved_exposure: float = 0,
    shared: float = 0,
) -> pd.DataFrame:
    unit = np.arange(n) // 10
    x, z = random.uniform(-2, 2, n), random.binomial(1, 0.4, n)
    p = expit(-1 + 0.8 * x + 0.5 * z + curved_exposure * (x**2 - 1.3))
    draws = np.where(random.random(n) < shared, random.random(n)[unit], random.random(n))
    base = 0.6 * x + 0.4 * z + curved_outcome * x**2 + shared * random.normal(size=n)[unit]
    noise = {"noise": random.logistic(size=n), "lost": random.random(n)}
    return pd.DataFrame({"unit": unit, "x": x, "z": z, "p": p, "a": (draws < p) * 1, "base": base, **noise})


def observed(frame: pd.DataFrame) -> pd.DataFrame:
    eta = frame["base"] + 0.5 * frame["a"]
    y, time = eta + frame["noise"], -np.log(expit(frame["noise"])) * np.exp(-eta)
    return frame.assign(
        y=y,
        b=(y > 1) * 1,
        t=np.minimum(time, 1),
        e=(time < 1) * 1,
        w=np.where((frame["a"] == 1) & (y > 1), 3, 1),
        seen=frame["x"].mask(frame["lost"] < expit(y / 2 - 1.6)),
    )


def truth(formula: str, unusual: dict[str, float]) -> pd.Series:
    frame = people(np.random.default_rng(0), 500_000, **unusual)
    both = pd.concat([observed(frame.assign(a=a)) for a in (0, 1)], ignore_index=True)
    outcome, p = formula.split(" ~ ")[0], both["p"]
    everyone, exposed, overlap = (
        cv.fit(
            both.assign(w=w), f"{outcome} ~ a", "cox" if "Surv" in outcome else "linear", weights="w"
        ).estimates[-1]
        for w in (1.0, p, p * (1 - p))
    )
    return pd.Series([everyone, everyone, exposed, overlap, everyone], METHODS[1:])


def main(samples: int, size: int) -> None:
    print(
        "| Bias in SDs; coverage |", " | ".join(f"`{name}`" for name in METHODS[1:]), "|\n|---|" + "--:|" * 5
    )
    for name, (formula, options, unusual) in CASES.items():
        random, true, tables = np.random.default_rng(1), truth(formula, unusual), []
        for _ in range(samples):
            frame = observed(people(random, size, **unusual))
            frame = frame[frame["lost"] < 1 / frame["w"]] if "weights" in options else frame
            tables.append(cv.adjustment_methods(cv.fit(frame, formula, **options), "a").reindex(true.index))
        values, low, high = (
            pd.DataFrame([t[part].to_dict() for t in tables])
            for part in ("estimate", "conf_low", "conf_high")
        )
        bias, covered = (values.mean() - true) / values.std(), ((low <= true) & (true <= high)).mean()
        cells = ("" if np.isnan(b) else f"{b:z.2f}; {c:.1%}" for b, c in zip(bias, covered, strict=True))
        print(f"| {name} |", " | ".join(cells).replace("-", "−"), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--samples", type=int, default=600)
    parser.add_argument("--size", type=int, default=800)
    main(**vars(parser.parse_args()))

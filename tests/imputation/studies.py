"""Seeded data with missing values, and analyses of them that between them take every path."""

from dataclasses import replace

import numpy as np
import pandas as pd

import engine as cv
from engine.data.dataset import as_dataset
from engine.model.spec import Imputation


def gappy(rows=400, seed=3):
    """x, dose, arm and smoker lack values, the first by the outcome."""
    r = np.random.default_rng(seed)
    z, g = r.normal(size=rows), r.integers(2, size=rows)
    x, dose = 0.5 * z + r.normal(size=rows), r.lognormal(0.3 * z)
    arm, smoker = r.choice(["a", "b", "c"], rows), r.random(rows) < 0.4
    m = 0.6 * g + r.normal(size=rows)
    eta = 0.5 * x + 0.4 * z + 0.6 * g + 0.4 * m + 0.3 * np.log(dose) + 0.5 * (arm == "c")
    time, end = r.exponential(np.exp(-eta)), r.uniform(0, 2, rows)
    frame = pd.DataFrame({"x": x, "z": z, "g": g, "dose": dose, "arm": arm, "smoker": 1 * smoker, "m": m})
    frame["y"], frame["sick"] = r.normal(eta), 1 * (r.logistic(eta) > 1)
    frame["time"], frame["status"] = (
        np.minimum(time, end) + 0.01,
        (time <= end) * r.choice([1, 1, 1, 2], rows),
    )
    frame["entry"], frame["visits"] = frame["time"] * r.uniform(0, 0.5, rows), r.poisson(np.exp(eta) * end)
    frame["years"], frame["w"], frame["site"] = end + 0.01, r.uniform(1, 4, rows), r.integers(12, size=rows)
    frame["proxy"] = x + 0.5 * r.normal(size=rows)
    frame["x"] = frame["x"].mask(r.logistic(frame["y"]) > 3)
    for name in ("dose", "arm", "smoker", "m"):
        frame[name] = frame[name].mask(r.random(rows) < 0.06)
    frame["x squared"] = frame["x"] ** 2
    return as_dataset(frame)


def imputing(formula, exposure=None, mediators=(), count=5, data=None, auxiliary=(), **options):
    data = data or gappy()
    spec = replace(cv.fit(data, formula, **options).spec, imputation=Imputation(count, auxiliary))
    return cv.Study(data, cv.Analysis(model=spec, exposure=exposure, mediators=mediators))

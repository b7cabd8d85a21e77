"""Paths and loaders shared by the tests."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

TESTS = Path(__file__).parent
ROOT = TESTS.parent
SHARED = Path(os.environ.get("COVARY_TEST_DATA", ROOT.parent / "shared" / "data"))


def case(name):
    """The file and the right answer of a small input that breaks other tools."""
    path = TESTS / "cases" / f"{name}.csv"
    return path, json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))["expect"]


def from_r(name):
    """What `tests/r/NAME.R` wrote to `tests/r/NAME.json`."""
    return json.loads((TESTS / "r" / f"{name}.json").read_text(encoding="utf-8"))


# A kind of model: its formula around the terms, and the other arguments of `fit`, for tests/r/models.csv.
KINDS = {
    "linear": ("y ~ {}", {"family": "linear"}),
    "log_linear": ("log(y) ~ {}", {"family": "linear"}),
    "logistic": ("yes ~ {}", {"family": "logistic"}),
    "risk_ratio": ("yes ~ {}", {"family": "poisson"}),
    "poisson": ("k ~ {} + offset(log(pt))", {"family": "poisson"}),
    "negative_binomial": ("k ~ {} + offset(log(pt))", {"family": "negative_binomial"}),
    "cox": ("Surv(time, dead) ~ {}", {"family": "cox"}),
    "breslow": ("Surv(time, dead) ~ {} + strata(long)", {"family": "cox", "ties": "breslow"}),
}
EVERY_KIND = KINDS | {
    "ordinal": ("grade ~ {}", {"family": "ordinal"}),
    "cause_specific": ("Surv(time, ending == 1) ~ {}", {"family": "cox", "censored": 0}),
    "fine_gray": ("Surv(time, ending == 1) ~ {} + strata(long)", {"family": "fine_gray", "censored": 0}),
}


def model_frame():
    """Simulated by tests/r/models.R, with missing values and tied times."""
    frame = pd.read_csv(TESTS / "r" / "models.csv")
    grade = pd.cut(frame["y"], [0, 2, 2.5, 3.5, 5, 99], right=False, labels=False)
    ending = frame["dead"] * np.resize([1, 2, 1, 3, 1], len(frame))
    return frame.assign(long=frame["pt"] > 1.5, grade=grade, ending=ending)


def fit_kind(data, kind, terms, **options):
    from engine.fitting import fit

    formula, arguments = EVERY_KIND[kind]
    return fit(data, formula.format(terms), **arguments, **options)

"""Seeded data for the timings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import engine as cv


def cohort(rows: int, predictors: int, messy: bool = False, seed: int = 1) -> pd.DataFrame:
    """Exposure `e`, mediator `m`, correlated covariates `x1`, `x2`, … and an outcome for each family.

    `messy` turns every third covariate into a four-level factor, and blanks 1% of every fourth.
    """
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, predictors - 1)) + 0.5 * rng.normal(size=(rows, 1))
    e = (rng.random(rows) < 1 / (1 + np.exp(-0.5 * x[:, 0]))).astype(float)
    m = 0.5 * e + 0.3 * x[:, 0] + rng.normal(size=rows)
    eta = 0.4 * e + 0.4 * m + x @ (0.3 * 0.8 ** np.arange(predictors - 1) * (-1) ** np.arange(predictors - 1))
    event, censored = rng.exponential(1000 * np.exp(-eta)), rng.uniform(0, 2000, rows)
    frame = pd.DataFrame(
        {
            "y": eta + rng.normal(size=rows),
            "sick": (rng.random(rows) < 1 / (1 + np.exp(1 - eta))).astype(float),
            "visits": rng.negative_binomial(3, 3 / (3 + np.exp(eta))).astype(float),
            "days": np.ceil(np.minimum(event, censored)),
            "dead": (event <= censored).astype(float),
            "e": e,
            "m": m,
            **{f"x{place + 1}": column for place, column in enumerate(x.T)},
        }
    ).round(4)
    for place, name in enumerate(covariates(predictors) if messy else ()):
        if place % 3 == 2:
            frame[name] = _quartered(frame[name])
        if place % 4 == 1:
            frame[name] = frame[name].mask(rng.random(rows) < 0.01)
    return frame


def covariates(predictors: int) -> list[str]:
    return [f"x{place}" for place in range(1, predictors)]


OUTCOMES = {
    "linear": "y",
    "logistic": "sick",
    "poisson": "visits",
    "negative_binomial": "visits",
    "cox": "Surv(days, dead)",
    "fine_gray": "Surv(days, cause == 1)",
    "ordinal": "grade",
}


@dataclass(frozen=True)
class Model:
    """A kind of model for the columns of `Shape.frame`. `design` ends its formula."""

    family: str
    outcome: str
    design: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    def formula(self, predictors: int) -> str:
        return f"{self.outcome} ~ {' + '.join(['e', *covariates(predictors)])}{self.design}"

    def fit(self, data: "cv.Dataset | pd.DataFrame", predictors: int) -> "cv.Fit":
        return cv.fit(data, self.formula(predictors), self.family, **self.options)


MODELS = {
    **{family: Model(family, outcome) for family, outcome in OUTCOMES.items()},
    "matched": Model("logistic", "case", " + strata(id)"),
    "gee": Model("logistic", "ill", options={"cluster": "id", "correlation": "exchangeable"}),
    "mixed": Model("linear", "score", " + (1 | id)"),
    "slopes": Model("linear", "score", " + (x1 | id)"),
    "survey": Model(
        "logistic", "sick", options={"weights": "w", "sampling_strata": "layer", "cluster": "psu"}
    ),
    "firth": Model("logistic", "sick", options={"firth": True}),
    "intervals": Model("cox", "Surv(start, days, dead)"),
    "imputed_logistic": Model("logistic", "sick", options={"impute": 20}),
    "imputed_cox": Model("cox", "Surv(days, dead)", options={"impute": 20}),
}


@dataclass(frozen=True)
class Shape:
    """With `levels`, the last covariate is a factor. Follow-up is rounded up to a multiple of `tick` days, so
    that a larger one makes more ties and 0 none. With `gaps`, five covariates each lack a tenth of their
    values: three numbers, four levels and two values."""

    rows: int
    predictors: int
    messy: bool = False
    levels: int = 0
    tick: int = 1
    gaps: bool = False

    def __str__(self) -> str:
        remarks = {
            "messy": self.messy,
            f"{self.levels} levels": self.levels,
            "no ties": self.tick == 0,
            "heavy ties": self.tick > 1,
        }
        return ", ".join([f"{self.rows:,} × {self.predictors}", *filter(remarks.get, remarks)])

    def frame(self) -> pd.DataFrame:
        frame, rng = cohort(self.rows, self.predictors, self.messy), np.random.default_rng(2)
        days = frame["days"]
        frame["days"] = np.ceil(days / self.tick) * self.tick if self.tick else days - rng.random(self.rows)
        if self.levels:
            names = [f"site {number:02}" for number in range(self.levels)]
            codes = rng.integers(self.levels, size=self.rows)
            frame[covariates(self.predictors)[-1]] = pd.Categorical.from_codes(codes, names)
        if self.gaps:
            frame["x4"] = _quartered(frame["x4"])
            frame["x5"] = np.where(frame["x5"] > 0, "yes", "no")
            for name in covariates(6):
                frame[name] = frame[name].mask(rng.random(self.rows) < 0.1)
        return _with_designs(frame, rng)


def _with_designs(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Five rows make a person or a matched set, and a survey has 60 units in 30 strata. Every other row
    starts halfway through its follow-up, and every other death is from a competing cause."""
    row = np.arange(len(frame))
    person = row // 5
    level, slope = rng.normal(size=(2, person[-1] + 1))[:, person]
    score = (frame["y"] + level + 0.5 * slope * frame["x1"].fillna(0)).round(4)
    return frame.assign(
        grade=np.digitize(frame["y"], [-0.5, 0.5, 1.5]) + 1.0,
        id=person,
        case=(frame["y"].groupby(person).rank(method="first") == 5) * 1.0,
        score=score,
        ill=(score > 1) * 1.0,
        w=rng.uniform(1, 5, len(frame)).round(2),
        layer=row % 30,
        psu=row % 60,
        start=row % 2 * (frame["days"] // 2),
        cause=frame["dead"] * (1 + row % 2),
    )


def _quartered(values: pd.Series) -> pd.Series:
    return pd.cut(values, [-np.inf, -1, 0, 1, np.inf], labels=list("abcd"))

"""Times Covary and R on the same data, and checks that their answers agree."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import engine as cv
from benchmarks.simulated import OUTCOMES, cohort, formula
from engine.fitting import fit_model
from engine.model.spec import Imputation

REPS = 1000
Answers = tuple[list[float], list[float]]  # those that must be equal, and those with simulation error


def _pte(fit: cv.Fit) -> Answers:
    pte = cv.mediation(fit, "e", "m", reps=REPS, seed=1).pte
    return [pte.estimate], [pte.conf_high - pte.conf_low]


def _natural(fit: cv.Fit) -> Answers:
    found = cv.natural_effects(fit, "e", "m", reps=REPS, seed=1)
    return [found.indirect.estimate, found.direct.estimate], [
        found.indirect.conf_high - found.indirect.conf_low
    ]


def _tests(fit: cv.Fit) -> Answers:
    return list(cv.term_tests(fit)["statistic"][:3]), []


def _diagnosed(fit: cv.Fit) -> Answers:
    influence = cv.influence(fit)
    assert len(influence.dfbetas) == fit.n
    return [*_tests(fit)[0], *cv.vif(fit)["gvif"][:3], influence.rows["cooks_d"].max()], []


def _change(fit: cv.Fit) -> Answers:
    found = cv.change_in_estimate(fit, "e")
    return [found.crude.estimate, found.marginal.estimate, found.covariates["percent_change"].iloc[0]], []


def _methods(fit: cv.Fit) -> Answers:
    found = cv.adjustment_methods(fit, "e")
    return [*found["estimate"], *found["std_error"][2:]], []


def _estimates(fit: cv.Fit) -> Answers:
    return list(fit.coefficients.loc["e", ["estimate", "std_error"]]), []


def _curves(fit: cv.Fit) -> Answers:
    found = cv.survival_by_group(fit, "e", horizon=1000)
    return [found.log_rank.statistic, *found.table[["median", "mean", "mean_std_error"]].iloc[0]], []


def _pooled(fit: cv.Fit) -> Answers:
    pooled = fit_model(fit.data, replace(fit.spec, imputation=Imputation(20)))
    return [], _estimates(pooled)[0]


@dataclass(frozen=True)
class Job:
    title: str
    family: str
    work: Callable[[cv.Fit], Answers]
    rows: int
    predictors: int
    goal: int


JOBS = {
    "pte_linear": Job("PTE bootstrap, linear, against `boot` with `lm`", "linear", _pte, 3000, 4, 60),
    "pte_tuned": Job("The same, against a `.lm.fit` loop", "linear", _pte, 3000, 4, 5),
    "pte_logistic": Job("PTE bootstrap, logistic, against `boot` with `glm`", "logistic", _pte, 3000, 4, 40),
    "pte_cox": Job("PTE bootstrap, Cox, against `boot` with `coxph`", "cox", _pte, 3000, 4, 20),
    "natural": Job("Natural effects, against `mediation::mediate`", "linear", _natural, 3000, 4, 20),
    "linear": Job("Linear fit, term tests, VIF and influence", "linear", _diagnosed, 100_000, 20, 5),
    "logistic": Job("Logistic fit and term tests", "logistic", _tests, 100_000, 20, 10),
    "change": Job(
        "Logistic change in estimate, against a loop of `glm`", "logistic", _change, 100_000, 20, 10
    ),
    "methods": Job("Six ways to adjust, against `glm` with `sandwich`", "logistic", _methods, 100_000, 20, 2),
    "few_methods": Job("The same, small", "logistic", _methods, 3000, 8, 2),
    "cox": Job("Cox fit", "cox", _estimates, 100_000, 20, 5),
    "intervals": Job("Cox fit with start and stop times", "intervals", _estimates, 20_000, 8, 2),
    "few_intervals": Job("The same, small", "intervals", _estimates, 2000, 8, 2),
    "curves": Job("Curves by group, against `survfit` with `survdiff`", "cox", _curves, 100_000, 2, 2),
    "fine_gray": Job("Fine–Gray fit, against `finegray` with `coxph`", "fine_gray", _estimates, 2000, 4, 2),
    "impute": Job("20 imputations, logistic, pooled, against `mice`", "logistic", _pooled, 3000, 8, 10),
    "impute_cox": Job("The same, Cox", "cox", _pooled, 3000, 8, 10),
}


def in_covary(job: Job, frame: pd.DataFrame, text: str) -> tuple[float, Answers]:
    """The best of three runs, each from a DataFrame, so that nothing is carried over."""
    times = []
    for _ in range(3):
        start = time.process_time()
        answers = job.work(cv.fit(frame, text, job.family.replace("intervals", "cox")))
        times.append(time.process_time() - start)
    return min(times), answers


def in_r(name: str, frame: pd.DataFrame, text: str) -> dict[str, list[float]] | None:
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(file := Path(folder) / "data.csv", index=False)
        script = Path(__file__).with_suffix(".R")
        command = [os.environ.get("RSCRIPT", "Rscript"), str(script), name, str(file), text, str(REPS)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
    if done.returncode not in (0, 3):
        raise SystemExit(done.stderr)
    return None if done.returncode else json.loads(done.stdout)


def run(names: list[str], scale: float, predictors: int | None, messy: bool) -> bool:
    """Print a table, and return whether all answers agreed."""
    print("| Job | Rows × predictors | R | Covary | Ratio | Goal | Answers |\n|---|---|--:|--:|--:|--:|---|")
    agreed = True
    for name in names or JOBS:
        job = JOBS[name]
        rows, width = int(job.rows * scale), predictors or job.predictors
        frame = cohort(rows, width, messy)
        text = formula(job.family if job.family in OUTCOMES else "cox", width)
        if job.family == "fine_gray":  # every other death is from a competing cause
            frame["dead"] *= 1 + np.arange(rows) % 2
            text = text.replace("dead", "dead == 1")
        elif job.family == "intervals":  # every other row starts halfway
            frame["start"] = np.arange(rows) % 2 * (frame["days"] // 2)
            text = text.replace("days", "start, days")
        if job.work is _pooled:  # three numbers, four levels and two values each lack a tenth
            frame["x4"] = pd.cut(frame["x4"], [-np.inf, -1, 0, 1, np.inf], labels=list("abcd"))
            frame["x5"] = np.where(frame["x5"] > 0, "yes", "no")
            for place in range(1, 6):
                frame[f"x{place}"] = frame[f"x{place}"].mask(np.random.default_rng(place).random(rows) < 0.1)
        if (theirs := in_r(name, frame, text)) is None:
            print(f"| {job.title} | R's mediation package is not installed | | | | | |")
            continue
        (seconds, (exact, random)), (r_seconds,) = in_covary(job, frame, text), theirs["seconds"]
        same = np.allclose(exact, theirs["exact"], rtol=1e-5, atol=0) and np.allclose(
            random, theirs.get("random", []), rtol=0.2, atol=0
        )
        agreed &= bool(same)
        cells = [
            job.title,
            f"{rows:,} × {width}",
            f"{r_seconds:.2f} s",
            f"{seconds:.3f} s",
            f"{r_seconds / seconds:.1f}×",
            f"{job.goal}×",
        ]
        print(
            "|",
            " | ".join(cells),
            "|",
            "agree" if same else f"DIFFER: {exact} {random} {theirs}",
            "|",
            flush=True,
        )
    return agreed

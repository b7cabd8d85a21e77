"""Times Covary and R on the same data, and checks that their answers agree."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import engine as cv
from benchmarks.simulated import MODELS, Shape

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
    return [fit.coefficients.at["e", name] for name in ("estimate", "std_error")], []


def _curves(fit: cv.Fit) -> Answers:
    found = cv.survival_by_group(fit, "e", horizon=1000)
    return [found.log_rank.statistic, *found.table[["median", "mean", "mean_std_error"]].iloc[0]], []


def _limits(fit: cv.Fit) -> Answers:
    return [fit.coefficients.at["e", name] for name in ("estimate", "conf_low", "conf_high")], []


def _pooled(fit: cv.Fit) -> Answers:
    return [], _estimates(fit)[0]


def _log_rank(frame: pd.DataFrame) -> Answers:
    return [cv.log_rank(frame, "days", "dead", "e").statistic], []


@dataclass(frozen=True)
class Job:
    """`work` is given the fitted `model`, or the data unless it `fits`. R takes minutes over the `long`
    shapes. The `tolerance` is wider where R's usual call stops short of its maximum."""

    title: str
    model: str
    work: Callable[[Any], Answers]
    goal: int
    shapes: Sequence[Shape]
    long: Sequence[Shape] = ()
    tolerance: float = 1e-5
    fits: bool = True

    def answers(self, frame: pd.DataFrame, shape: Shape) -> Answers:
        return self.work(MODELS[self.model].fit(frame, shape.predictors) if self.fits else frame)

    def frame(self, shape: Shape) -> pd.DataFrame:
        """Only the columns that are used, since `boot` copies all that it is given."""
        model, frame = MODELS[self.model], shape.frame()
        used = {"m", *re.findall(r"\w+", model.formula(shape.predictors)), *model.options.values()}
        return frame[[name for name in frame if name in used]]


_DRAWN = Shape(300, 4, tick=0), Shape(3000, 4), Shape(3000, 10, messy=True, tick=30)
_MANY_DRAWN = (Shape(15_000, 4),)
_LARGE = (
    Shape(100_000, 4, tick=0),
    Shape(100_000, 20),
    Shape(30_000, 12, True, tick=30),
    Shape(30_000, 6, levels=40),
)
_SIZES = Shape(2000, 8), Shape(2000, 12, True, tick=30), Shape(20_000, 8), Shape(20_000, 6, True, 40, tick=0)
_GAPS = Shape(3000, 8, gaps=True), Shape(30_000, 8, gaps=True)
JOBS = {
    "pte_linear": Job("PTE bootstrap, linear: `boot`, `lm`", "linear", _pte, 100, _DRAWN, _MANY_DRAWN),
    "pte_tuned": Job("PTE bootstrap, linear: a `.lm.fit` loop", "linear", _pte, 5, _DRAWN[1:2]),
    "pte_logistic": Job("PTE bootstrap, logistic: `boot`, `glm`", "logistic", _pte, 60, _DRAWN, _MANY_DRAWN),
    "pte_cox": Job("PTE bootstrap, Cox: `boot`, `coxph`", "cox", _pte, 40, _DRAWN, _MANY_DRAWN),
    "natural": Job("Natural effects: `mediate`", "linear", _natural, 20, (), _DRAWN[1:2]),
    "linear": Job("Linear fit, tests, VIF and influence: `lm`, `car`", "linear", _diagnosed, 10, _LARGE),
    "logistic": Job("Logistic fit and tests: `glm`, `car`", "logistic", _tests, 10, _LARGE),
    "cox_tests": Job("Cox fit and tests: `coxph`, `car`", "cox", _tests, 10, _LARGE),
    "cox": Job("Cox fit alone: `coxph`", "cox", _estimates, 10, _LARGE),
    "change": Job("Logistic change in estimate: a `glm` loop", "logistic", _change, 10, _LARGE[2:3]),
    "ordinal": Job("Ordinal: `polr`", "ordinal", _estimates, 2, _SIZES, tolerance=1e-3),
    "matched": Job("Matched sets: `clogit`", "matched", _estimates, 2, _SIZES),
    "gee": Job("Logistic GEE: `geeglm`", "gee", _estimates, 2, _SIZES, tolerance=1e-4),
    "mixed": Job("Random intercept: `lmer`", "mixed", _estimates, 2, _SIZES),
    "slopes": Job("Random slope: `lmer`", "slopes", _estimates, 2, _SIZES[::2], tolerance=1e-4),
    "survey": Job("Logistic survey: `svyglm`", "survey", _estimates, 2, _SIZES),
    "firth": Job("Firth, with profile limits: `logistf`", "firth", _limits, 2, _SIZES[:3], _SIZES[3:], 1e-4),
    "intervals": Job("Start and stop times: `coxph`", "intervals", _estimates, 2, _SIZES),
    "fine_gray": Job("Fine–Gray: `finegray`, `coxph`", "fine_gray", _estimates, 2, _SIZES[:2], _SIZES[2:3]),
    "impute": Job("20 imputations, logistic: `mice`", "imputed_logistic", _pooled, 10, _GAPS[:1], _GAPS[1:]),
    "impute_cox": Job("20 imputations, Cox: `mice`", "imputed_cox", _pooled, 10, _GAPS[:1]),
    "methods": Job(
        "Six ways to adjust: `glm`, `sandwich`", "logistic", _methods, 2, [Shape(3000, 8), _LARGE[1]]
    ),
    "curves": Job("Curves by group: `survfit`, `survdiff`", "cox", _curves, 2, [Shape(100_000, 2)]),
    "log_rank": Job(
        "Log-rank test: `survdiff`", "cox", _log_rank, 2, [Shape(300, 2), Shape(20_000, 2)], fits=False
    ),
}


def seconds_of(work: Callable[[], object]) -> float:
    """As in R: the least of up to three rounds, each the mean of as many runs as fill a fifth of a second."""
    rounds: list[float] = []
    while len(rounds) < 3 and sum(rounds) < 1:
        start, runs = time.process_time(), 0
        while (spent := time.process_time() - start) < 0.2:
            work()
            runs += 1
        rounds.append(spent / runs)
    return min(rounds)


def in_r(name: str, shapes: Sequence[Shape], folder: Path) -> Iterator[dict[str, Any]]:
    """R's time and answers for each shape. Those that `folder` lacks are found in one run, and left there."""
    job, files = JOBS[name], {shape: folder / f"{name} {shape}.json" for shape in shapes}
    arguments: list[str] = []
    for shape, file in files.items():
        if not file.exists():
            job.frame(shape).to_csv(data := file.with_suffix(".csv"), index=False)
            arguments += [str(data), MODELS[job.model].formula(shape.predictors), str(file)]
    if arguments:
        command = [
            os.environ.get("RSCRIPT", "Rscript"),
            str(Path(__file__).with_suffix(".R")),
            name,
            str(REPS),
        ]
        alone = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, env=alone)
        if done.returncode:
            raise ChildProcessError(" ".join(done.stderr.split()))
    return (json.loads(file.read_text()) for file in files.values())


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.{int(seconds < 0.1)}f} ms"


def _compared(job: Job, shape: Shape, theirs: dict[str, Any]) -> bool:
    """Print a row, and return whether the answers agreed."""
    work = partial(job.answers, job.frame(shape), shape)  # from a DataFrame, so that nothing is carried over
    (exact, random), seconds, (r_seconds,) = work(), seconds_of(work), theirs["seconds"]
    same = np.allclose(exact, theirs["exact"], rtol=job.tolerance, atol=0) and np.allclose(
        random, theirs.get("random", []), rtol=0.2, atol=0
    )
    ratio = r_seconds / seconds
    shown = f"{ratio:,.{int(ratio < 10)}f}×"
    cells = [
        job.title,
        shape,
        _duration(r_seconds),
        _duration(seconds),
        f"**{shown}**" if ratio < job.goal else shown,
    ]
    differing = "" if same else f" DIFFER: {exact} {random} {theirs}"
    print("|", " | ".join(map(str, cells)), f"| {job.goal}× |{differing}", flush=True)
    return bool(same)


def run(names: list[str], long: bool, keep: Path | None) -> bool:
    """Print a table, and return whether R ran every job and all answers agreed."""
    print("| Job, and R's call | Rows × predictors | R | Covary | Ratio | Goal |\n|---|---|--:|--:|--:|--:|")
    agreed = True
    with tempfile.TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(exist_ok=True)
        for name in names or JOBS:
            job = JOBS[name]
            shapes = [*job.shapes, *(job.long if long else ())]
            try:
                for shape, theirs in zip(shapes, in_r(name, shapes, folder), strict=True):
                    agreed &= _compared(job, shape, theirs)
            except ChildProcessError as error:
                print(f"| {job.title} | R FAILED: {error} |", flush=True)
                agreed = False
    return agreed

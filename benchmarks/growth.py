"""How time and peak memory grow with ten times the rows."""

import time
import tracemalloc
from collections.abc import Callable

import engine as cv
from benchmarks.simulated import MODELS, Model, Shape
from engine.data.dataset import as_dataset

PREDICTORS = 20
GOAL = 15
_WORK: dict[str, Callable[[cv.Fit], object]] = {
    "fit": lambda fit: fit.coefficients,
    "term tests": cv.term_tests,
    "assumptions": cv.check_assumptions,
    "influence": lambda fit: cv.influence(fit).dfbetas,
    "change in estimate": lambda fit: cv.change_in_estimate(fit, "e").covariates,
    "PTE, 20 resamples": lambda fit: cv.mediation(fit, "e", "m", reps=20, seed=1).pte,
}


def _measured(work: Callable[[cv.Fit], object], model: Model, data: cv.Dataset) -> tuple[float, int]:
    """Processor seconds, and NumPy's peak memory in bytes. Tracing is slow, so each has a run of its own."""
    tracemalloc.start()
    try:
        work(model.fit(data, PREDICTORS))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    start = time.process_time()
    work(model.fit(data, PREDICTORS))
    return time.process_time() - start, peak


def _grown(factor: float) -> str:
    return f"**{factor:.1f}×**" if factor > GOAL else f"{factor:.1f}×"


def run(models: list[str], rows: int) -> None:
    """Each job includes its fit. Memory is the peak above the data, as a multiple of the model's matrix.
    Imputations share out the `rows`, since each is a dataset of its own."""
    print("| Model | Job | Rows | Time | Growth | Peak memory | Growth |\n|---|---|--:|--:|--:|--:|--:|")
    for kind in models or MODELS:
        model = MODELS[kind]
        size, gaps = rows // model.options.get("impute", 1), "impute" in model.options
        fewer, more = (as_dataset(Shape(each, PREDICTORS, gaps=gaps).frame()) for each in (size // 10, size))
        for name, work in _WORK.items():
            try:
                short, small = _measured(work, model, fewer)
            except cv.CovaryError:
                print(f"| {kind} | {name} | refused | | | | |", flush=True)
                continue
            long, large = _measured(work, model, more)
            memory = f"{large / (8 * size * (PREDICTORS + 1)):.1f}× | {_grown(large / small)}"
            print(
                f"| {kind} | {name} | {size:,} | {long:.1f} s | {_grown(long / short)} | {memory} |",
                flush=True,
            )

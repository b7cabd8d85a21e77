"""`python -m benchmarks.verdicts [studies]`: how often the Summary doubts right and wrong models."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy import special

from engine.analysis import Analysis
from engine.errors import CovaryError
from engine.fitting import fit
from engine.study import Study
from ui.views.summary.summary import verdict_of

OUTCOMES = {"linear": "y", "logistic": "sick", "poisson": "visits", "cox": "Surv(days, dead)"}
FAULTS = ("bent exposure", "bent confounder", "outliers", "unequal spread")


def study(rng: np.random.Generator, family: str, rows: int, numeric: bool, fault: str = "") -> Study:
    """The true effect is 0 to 5 standard errors, where verdicts are least stable. A tenth of `z` is missing
    in one study of four."""
    x, z = rng.normal(size=(2, rows))
    bend = (x * x - 1) * (fault == "bent confounder")
    chance = special.expit(0.6 * x - 0.3 * z + 0.5 * bend - 0.5 - (fault == "unequal spread"))
    e = 0.4 * x + 0.3 * bend + rng.normal(size=rows) if numeric else 1.0 * (rng.random(rows) < chance)
    least = 3 if fault else 0
    effect = rng.uniform(least, 5) / (e.std() * np.sqrt(rows * {"logistic": 0.2, "cox": 0.55}.get(family, 1)))
    eta = effect * e + 0.5 * x - 0.3 * z + 0.3 * bend + (fault == "bent exposure") * 0.6 * np.tanh(2 * e)
    noise = rng.normal(size=rows) * (1 + 2 * e * (fault == "unequal spread"))
    noise[np.argsort(-e)[:2]] += 25 * (fault == "outliers")
    event, censored = rng.exponential(np.exp(-eta)), rng.uniform(0, 2, rows)
    columns = {
        "y": eta + noise,
        "sick": 1.0 * (rng.random(rows) < special.expit(eta - 0.8)),
        "visits": rng.poisson(np.exp(eta)),
        "days": np.minimum(event, censored),
        "dead": 1.0 * (event <= censored),
        "e": e,
        "x": x,
        "z": np.where((rng.random(rows) < 0.1) & (rng.random() < 0.25), np.nan, z),
    }
    model = fit(pd.DataFrame(columns), f"{OUTCOMES[family]} ~ e + x + z", family)
    return Study(model.data, Analysis(model=model.spec, exposure="e"))


def tally(studies: int, family: str, rows: int, numeric: bool, fault: str = "") -> Counter[str]:
    """The verdicts, and what lay behind them."""
    rng, seen = np.random.default_rng(rows + numeric), Counter[str]()
    for _ in range(studies):
        try:
            judged = verdict_of(study(rng, family, rows, numeric, fault))
        except CovaryError:
            seen["refused"] += 1
            continue
        seen["depends" if judged.changed else "holds" if judged.holds else "open"] += 1
        seen.update([row.name for row in judged.changed] + [check.name for check in judged.standing])
        seen.update(["overlap"] * bool(judged.found.poor_overlap))
    return seen


def main() -> None:
    studies = int(sys.argv[1]) if sys.argv[1:] else 100
    for rows in (100, 1000):
        total = Counter[str]()
        for family in OUTCOMES:
            total += (seen := tally(studies, family, rows, False) + tally(studies, family, rows, True))
            print(f"correct {family}, {rows} rows, {2 * studies} studies: {dict(seen.most_common())}")
        print(f"correct, {rows} rows, {8 * studies} studies: {dict(total.most_common())}")
    for fault in FAULTS:
        seen = tally(studies, "linear", 500, fault == "bent exposure", fault)
        print(f"{fault}, linear, 500 rows, {studies} studies: {dict(seen.most_common())}")


if __name__ == "__main__":
    main()

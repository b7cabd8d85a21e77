"""`python -m benchmarks.small_samples`: the coverage of 95% intervals in matched and Firth models."""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from engine import fit
from engine.errors import CovaryError
from engine.model.fit import Fit

TRUTH = 1.0


def matched(random: np.random.Generator) -> Fit:
    """100 sets of 2 to 8 rows. A set's own risk goes with its share of exposed rows."""
    sets = np.repeat(np.arange(100), random.integers(2, 9, 100))
    own, z = random.normal(size=100)[sets], random.normal(size=len(sets))
    x = random.binomial(1, expit(own))
    y = random.binomial(1, expit(-1 + 1.5 * own + TRUTH * x + 0.5 * z))
    return fit(pd.DataFrame({"y": y, "x": x, "z": z, "set": sets}), "y ~ x + z + strata(set)")


def firth(random: np.random.Generator) -> Fit:
    """60 rows, of which 8 are exposed. In about a fifth of studies all of those have the event."""
    x, z = np.arange(60) < 8, random.normal(size=60)
    y = random.binomial(1, expit(0.6 + TRUTH * x + 0.5 * z))
    return fit(pd.DataFrame({"y": y, "x": x * 1.0, "z": z}), "y ~ x + z", firth=True)


def simulate(study: Callable[[np.random.Generator], Fit], count: int) -> dict[str, float]:
    random, rows = np.random.default_rng(1), []
    for _ in range(count):
        try:
            rows.append(study(random).coefficients.loc["x"])
        except CovaryError:
            continue
    found = pd.DataFrame(rows)
    covered = (found["conf_low"] <= TRUTH) & (found["conf_high"] >= TRUTH)
    return {"fitted": len(found), "mean": found["estimate"].mean(), "coverage": 100 * covered.mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    count = parser.parse_args().studies
    for study in (matched, firth):
        print(
            study.__name__, {name: round(float(value), 2) for name, value in simulate(study, count).items()}
        )


if __name__ == "__main__":
    main()

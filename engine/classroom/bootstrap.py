"""The lesson on the bootstrap: resamples building an interval, and its coverage."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..fitting import fit
from ..model.fit import Fit
from .studies import STUDIES, gradient, repeated_estimates, sample, yes_no

TRUE_DIFFERENCE = 1.0
_POOL = 500  # resamples that the studies take turns with, so that a lucky few do not serve them all


@dataclass(frozen=True, eq=False)
class Bootstraps:
    """`draws` are the first study's resampled estimates. The intervals are (studies, 2)."""

    fit: Fit
    draws: Floats
    percentile: Floats
    classical: Floats
    true_error: float


def coverage(intervals: Floats) -> float:
    return float(((intervals[:, 0] <= TRUE_DIFFERENCE) & (intervals[:, 1] >= TRUE_DIFFERENCE)).mean())


def bootstraps(seed: int, resamples: int, rows: int, spread: float) -> Bootstraps:
    """A quarter of the rows are exposed, and their outcome's SD is `spread` times the others'.

    Every study's interval rests on as many `resamples`, less any that lost a whole group.
    """
    exposed = np.arange(rows) % 4 == 0
    noise = np.random.default_rng(seed).normal(size=(STUDIES, rows))
    outcomes = TRUE_DIFFERENCE * exposed + np.where(exposed, spread, 1) * noise
    first = fit(
        sample("bootstrap", {"outcome": outcomes[0], "exposed": yes_no(exposed)}), "outcome ~ exposed"
    )
    weights = np.concatenate(list(first.sample.resamples(max(resamples, _POOL), seed)))
    weights = weights[weights[:, exposed].any(axis=1) & weights[:, ~exposed].any(axis=1)]
    # A refit is a difference of two weighted means, so one product gives every resample of every study.
    sizes = [weights[:, group].sum(axis=1, keepdims=True) for group in (exposed, ~exposed)]
    draws = outcomes @ (weights / np.where(exposed, sizes[0], -sizes[1])).T
    turns = np.arange(STUDIES * min(resamples, len(weights))).reshape(STUDIES, -1) % len(weights)
    draws = np.take_along_axis(draws, turns, axis=1)
    (classical,) = repeated_estimates(first, outcomes, gradient(first, "exposed[yes]"))
    return Bootstraps(
        first,
        draws[0].copy(),
        np.quantile(draws, [0.025, 0.975], axis=1).T,
        classical[["conf_low", "conf_high"]].to_numpy(),
        float(np.sqrt(spread**2 / exposed.sum() + 1 / (~exposed).sum())),
    )

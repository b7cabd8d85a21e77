"""The outcome as observed among some of a model's rows."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Mask
from ..model.fit import Fit


@dataclass(frozen=True)
class Tally:
    """Counts and `time` at risk are unweighted; `mean` and `sd` take any sampling weights. They are of the
    outcome as modelled or, among ordered categories, of being in the highest. `categories` gives each
    one's count and share."""

    rows: int
    people: int
    events: float
    time: float
    mean: float
    sd: float
    categories: tuple[tuple[int, float], ...]


def tally(fit: Fit, rows: Mask | None = None) -> Tally:
    """Of a pooled fit, the rows whose outcome was observed."""
    response = fit.response
    rows = ~np.isnan(response.y) & (True if rows is None else rows)
    y, weights, time = response.y[rows], fit.sample.weights[rows], np.nan
    within = [y == place for place, _ in enumerate(response.categories, 1)]
    categories = tuple((int(each.sum()), weights[each].sum() / (weights.sum() or np.nan)) for each in within)
    if response.categories:
        y = 1.0 * (y == len(response.categories))
    if response.time is not None:
        time = (response.time - (0 if response.start is None else response.start))[rows].sum()
    elif response.offset is not None:
        time = np.exp(response.offset[rows]).sum()
    mean = np.average(y, weights=weights) if len(y) else np.nan
    sd = np.sqrt(np.cov(y, aweights=weights)) if len(y) > 1 else np.nan
    people = fit.sample.people_among(rows)
    return Tally(len(y), people, float(y.sum()), float(time), float(mean), float(sd), categories)

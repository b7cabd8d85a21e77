"""The outcome as observed among some of a model's rows."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Mask
from ..model.fit import Fit


@dataclass(frozen=True)
class Tally:
    """Counts and `time` at risk are unweighted; `mean` and `sd` take any sampling weights. They are of the
    outcome as modelled or, among ordered categories, of being in the highest."""

    rows: int
    people: int
    events: float
    time: float
    mean: float
    sd: float


def tally(fit: Fit, rows: Mask | None = None) -> Tally:
    """Of a pooled fit, the rows whose outcome was observed."""
    response = fit.response
    rows = ~np.isnan(response.y) & (True if rows is None else rows)
    y, weights, time = response.y[rows], fit.sample.weights[rows], np.nan
    if response.categories:
        y = 1.0 * (y == len(response.categories))
    if response.time is not None:
        time = (response.time - (0 if response.start is None else response.start))[rows].sum()
    elif response.offset is not None:
        time = np.exp(response.offset[rows]).sum()
    mean = np.average(y, weights=weights) if len(y) else np.nan
    sd = np.sqrt(np.cov(y, aweights=weights)) if len(y) > 1 else np.nan
    return Tally(len(y), fit.sample.people_among(rows), float(y.sum()), float(time), float(mean), float(sd))

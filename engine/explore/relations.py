"""The outcome against one candidate predictor at a time, unadjusted."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..fitting import fit_model
from ..model.fit import Fit
from ..model.spec import ModelSpec
from .groups import as_groups, finite, is_categorical


@dataclass(frozen=True, eq=False)
class Outcome:
    """One number a row: a `measurement` as modelled, an ordered `category` counted from 1, an `event` as 0 or
    1, a count's `rate` per unit of time or, where events have follow-up times, the `excess` of observed over
    expected (the martingale residual). A rate comes with its `time`, which weights it. `null` is the model
    with no predictors.
    """

    values: pd.Series
    kind: Literal["measurement", "category", "event", "rate", "excess"]
    null: Fit
    time: pd.Series | None = None


@dataclass(frozen=True, eq=False)
class Relation:
    """`x` is numeric or a factor. `strength` is Pearson's r, or for groups the correlation ratio η.
    `weights` count any time at risk, and any `sampling` weights."""

    column: str
    x: pd.Series
    y: Floats
    strength: float
    weights: Floats
    sampling: Floats | None

    @property
    def grouped(self) -> bool:
        return isinstance(self.x.dtype, pd.CategoricalDtype)

    def least_squares(self, at: Floats) -> Floats:
        """The weighted least-squares line, at these values of a numeric `x`."""
        x = self.x.to_numpy()
        moments = np.cov(x, self.y, ddof=0, aweights=self.weights)
        x_mean, y_mean = np.average([x, self.y], axis=1, weights=self.weights)
        return y_mean + moments[0, 1] / moments[0, 0] * (at - x_mean)

    def tenths(self) -> pd.DataFrame:
        """For each tenth of a numeric `x`: the mean `x`, `rows`, `events` and the weighted `share`."""
        x = self.x.to_numpy()
        tenth = np.searchsorted(np.quantile(x, np.arange(1, 10) / 10), x)
        parts = {"x": x, "rows": 1, "events": self.y, "share": self.y * self.weights, "weight": self.weights}
        sums = pd.DataFrame(parts).groupby(tenth).sum()
        return sums.assign(x=sums["x"] / sums["rows"], share=sums["share"] / sums["weight"])


def plotted_outcome(data: Dataset, spec: ModelSpec) -> Outcome:
    alone = replace(spec, terms=(), intercept=True, reference=(), sum_coded=(), imputation=None)
    if not spec.weights:
        alone = replace(alone, se="classical", cluster=None)
    null = fit_model(data, replace(alone, correlation="independence", random_group=None, random_slope=None))
    response = null.response
    if response.event and (response.time is not None or response.offset is not None):
        return Outcome(pd.Series(null.residuals, null.rows), "excess", null)
    if response.offset is not None:
        time = pd.Series(np.exp(response.offset), null.rows)
        return Outcome(response.y / time, "rate", null, time)
    values = pd.Series(response.y, null.rows)
    if response.categories:
        return Outcome(values, "category", null)
    return Outcome(values, "event" if response.event else "measurement", null)


def correlation(x: Floats, y: Floats, weights: Floats | None = None) -> float:
    """Pearson's r; NaN if either is constant."""
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    moments = np.cov(x, y, ddof=0, aweights=weights)
    return float(moments[0, 1] / np.sqrt(moments.diagonal()).prod())


def relation(data: Dataset, outcome: Outcome, column: str) -> Relation:
    """On the rows that have both."""
    grouped = is_categorical(data, column)
    x = (as_groups(data, column) if grouped else finite(data[column])).reindex(outcome.values.index)
    known = x.notna().to_numpy()
    x, y = x[known], outcome.values.to_numpy()[known]
    weights = np.ones(len(y)) if outcome.time is None else outcome.time.to_numpy()[known]
    sampling = outcome.null.response.weights
    if sampling is not None:
        sampling = sampling[known]
        weights = weights * sampling
    if not grouped:
        return Relation(column, x, y, correlation(x.to_numpy(), y, weights), weights, sampling)
    codes = x.cat.codes.to_numpy()
    means = np.bincount(codes, weights * y)[codes] / np.bincount(codes, weights)[codes]
    return Relation(column, x, y, correlation(means, y, weights), weights, sampling)

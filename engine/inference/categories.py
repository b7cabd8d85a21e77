"""The probability of each category of an ordered outcome: adjusted, and for one subject."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Protocol, cast

import numpy as np
import pandas as pd
from scipy import special

from .. import progress
from ..arrays import Floats, Mask
from ..model.estimates import critical_values
from ..model.fit import Fit
from ..model.pooling import pooled, rubin
from ..model.scenario import Scenario
from .adjusted import display_values
from .comparison import Value
from .predict import subject_gradient


class _Cumulative(Protocol):
    """What a fit that supports `category_probabilities` has: P(Y ≤ j) = expit(cut point j − η)."""

    @property
    def cut_points(self) -> Floats: ...

    def joint_errors(self, gradients: Floats, moves: Floats) -> Floats: ...


def _averaged(fit: Fit, eta: Floats, shares: Floats, gradient: Callable[[Floats], Floats]) -> pd.DataFrame:
    """`gradient` gives that of a weighted sum of `eta`."""
    model = cast(_Cumulative, fit)
    at_most, bends, slopes = [], [], []
    for cut in model.cut_points:
        chance = special.expit(cut - eta)
        density = shares * chance * (1 - chance)
        at_most.append(shares @ chance)
        bends.append(density.sum())
        slope = -gradient(density)
        slopes.append(fit.sample.averaging(slope, chance, shares) if len(shares) > 1 else slope)
    steps = -np.diff(np.eye(len(at_most) + 1), axis=1)  # a category lies between two cuts
    errors = model.joint_errors(steps @ np.array(slopes), steps * bends)
    values = np.where(np.isnan(errors), np.nan, np.diff([0, *at_most, 1]).clip(0, 1))
    index = pd.Index(fit.response.categories, name="category")
    return pd.DataFrame({"estimate": values, "std_error": errors}, index)


def _with_limits(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """They are set on the log odds, so lie in 0 to 1."""
    values, errors = table["estimate"].to_numpy(), table["std_error"].to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        critical = critical_values(fit.spec.confidence, np.asarray(table.get("df", fit.df)))
        margin = critical * errors / (values * (1 - values))
        low, high = special.expit(special.logit(values) + np.array([-margin, margin]))
    return table.assign(conf_low=low, conf_high=high)


def adjusted_probabilities(
    fit: Fit, variable: str, at: Sequence[object] | None = None, rows: Mask | None = None
) -> pd.DataFrame:
    """Set `variable` to each value in every row, and average each category's probability; by value and
    category. `rows` marks those of the rows analysed to average over, if not all."""
    fit.require("category_probabilities")
    return _with_limits(fit, _adjusted(fit, variable, display_values(fit, variable, at), rows))


@pooled(rubin)
def _adjusted(fit: Fit, variable: str, chosen: Mapping[Value, Value], rows: Mask | None) -> pd.DataFrame:
    shares, tables = fit.sample.shares(rows), {}
    for name, value in progress.each(list(chosen.items())):
        scenario = Scenario.of(fit, {variable: value})
        eta = scenario.linear_predictor(fit)[0]
        tables[name] = _averaged(fit, eta, shares, partial(scenario.gradient, fit))
    return pd.concat(tables, names=[variable])


def predict_categories(fit: Fit, values: Mapping[str, object]) -> pd.DataFrame:
    """Each category's probability for a subject with these `values` of every predictor."""
    fit.require("category_probabilities")
    return _with_limits(fit, _of_subject(fit, values))


@pooled(rubin)
def _of_subject(fit: Fit, values: Mapping[str, object]) -> pd.DataFrame:
    gradient = subject_gradient(fit, values)
    return _averaged(fit, gradient @ fit.parameters, np.ones(1), lambda weights: weights @ gradient)

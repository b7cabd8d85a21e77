"""Adjusted means, risks, rates and survival, and their differences and ratios, by standardisation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Mask
from ..errors import CovaryError
from ..model import shapes
from ..model.baseline import Baseline, Survival
from ..model.estimates import Estimate, estimate_from, estimate_table
from ..model.fit import Fit
from ..model.pooling import pooled, rubin
from ..model.scenario import standardised_means
from .comparison import Comparison, Value, check_predictor, comparisons, settled_value
from .incidence import Incidence, risk_model
from .survival import survival_limits

_CURVE_TIMES = 100


@dataclass(frozen=True, eq=False)
class _Means:
    """Standardised predictions at several values, and the standard error of any weighted sum of them."""

    fit: Fit
    values: Floats
    gradients: Floats
    survival: tuple[Baseline | Incidence, list[Survival]] | None = None

    def std_error(self, weights: Floats) -> float:
        used = np.flatnonzero(weights)
        gradient = weights[used] @ self.gradients[used]
        if self.survival is None:
            return float(self.fit.standard_errors(gradient))
        baseline, parts = self.survival
        by_hazard = weights[used] @ np.array([parts[place].by_hazard for place in used])
        return baseline.std_error(replace(parts[0], gradient=gradient, by_hazard=by_hazard))


def median_time(fit: Fit) -> float:
    """The median observed time of a Cox model, at which survival is read by default."""
    assert fit.response.time is not None
    return float(np.median(fit.response.time))


def checked_time(fit: Fit, time: float | None) -> float:
    assert fit.response.time is not None
    first, last = fit.response.origin, fit.response.time.max()
    if time is not None and not first <= time <= last:
        raise CovaryError(f"Follow-up runs from {first:g} to {last:g}, so survival at {time:g} is unknown.")
    return median_time(fit) if time is None else time


def _means(
    fit: Fit, settings: Sequence[Mapping[str, Value]], time: float | None, rows: Mask | None
) -> _Means:
    fit.require("predictions")
    if not fit.supports("survival"):
        return _Means(fit, *standardised_means(fit, settings, rows))
    baseline, times = risk_model(fit), np.array([checked_time(fit, time)])
    parts = [next(baseline.standardised(each, times, rows)) for each in settings]
    return _Means(
        fit, np.array([p.value for p in parts]), np.array([p.gradient for p in parts]), (baseline, parts)
    )


def _as_reported(fit: Fit, values: Floats) -> Floats:
    """Survival as it is or, where events compete, its complement: the cumulative incidence."""
    return values if fit.response.competing is None else np.maximum(1 - values, 0)


def display_values(fit: Fit, variable: str, at: Any = None) -> dict[Value, Value]:
    """The values `at`, or a predictor's groups or quartiles: each by the name that it is listed under."""
    check_predictor(fit, variable)
    if at is not None:
        return {each: settled_value(fit, variable, each) for each in np.atleast_1d(np.asarray(at, object))}
    if named := fit.groups(variable):
        by_number = not fit.layout.coder(variable).levels
        return {value if by_number else name: value for name, value in named.items()}
    return {x: x for x in fit.sample.quantiles(fit.frame[variable].to_numpy(), [0.25, 0.5, 0.75]).tolist()}


def on_outcome_scale(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """Undo a linear model's transform of the outcome. Tests stay those of the modelled scale."""
    transforms = fit.response.transforms
    if not transforms:
        return table
    table, value, step = table.copy(), table["estimate"].to_numpy(), 1e-4 * table["std_error"].to_numpy()
    ahead, behind = shapes.untransform(value + step, transforms), shapes.untransform(value - step, transforms)
    table["estimate"], table["std_error"] = (
        shapes.untransform(value, transforms),
        np.abs(ahead - behind) / 2e-4,
    )
    for limits in (["conf_low", "conf_high"], ["pred_low", "pred_high"]):
        if limits[0] in table:
            table[limits] = np.sort(shapes.untransform(table[limits].to_numpy(), transforms), axis=1)
    return table


@pooled(rubin)
def _mean_table(
    fit: Fit, settings: Sequence[Mapping[str, Value]], time: float | None, rows: Mask | None
) -> pd.DataFrame:
    means = _means(fit, settings, time, rows)
    errors = np.array([means.std_error(unit) for unit in np.eye(len(settings))])
    return estimate_table(_as_reported(fit, means.values), errors, fit.spec.confidence, fit.df)


def adjusted_means(
    fit: Fit,
    variable: str,
    at: Sequence[object] | Mapping[str, object] | None = None,
    time: float | None = None,
    rows: Mask | None = None,
) -> pd.DataFrame:
    """Set `variable` to each value in every row, predict and average; intervals by the delta method.

    `at` lists the values, or maps columns to the values at which to hold them. Rates are per unit of
    exposure time and weighted by it, a logged outcome gives geometric means, and Cox gives survival at
    `time` or, where events compete, cumulative incidence. `rows` marks those of the rows analysed to average
    over, if not all.
    """
    held = dict(at) if isinstance(at, Mapping) else {variable: at}
    wanted = held.pop(variable, None)
    for column in (variable, *held):
        check_predictor(fit, column)
    chosen = display_values(fit, variable, wanted)
    others = {column: settled_value(fit, column, value) for column, value in held.items()}
    table = _mean_table(fit, [{**others, variable: value} for value in chosen.values()], time, rows)
    table.index = pd.Index(list(chosen), name=variable)
    if fit.supports("survival"):
        table = with_survival_limits(fit, table)
    elif fit.family.outcome != "measurement":
        table["conf_low"] = table["conf_low"].clip(lower=0)
        table["conf_high"] = table["conf_high"].clip(upper=1 if fit.scale.mean == "risk" else None)
    return on_outcome_scale(fit, table)


def adjusted_contrasts(
    fit: Fit,
    variable: str,
    at: Sequence[object] | None = None,
    time: float | None = None,
    rows: Mask | None = None,
) -> pd.DataFrame:
    """The `difference` and `ratio` of standardised risks or rates, by comparison and measure.

    Each value in `at` is compared with the first. For Cox, the risks are of the event by `time`. A ratio's
    `std_error` is that of its logarithm.
    """
    fit.require("risk_contrasts")
    pairs = [None] if at is None else [(at[0], value) for value in at[1:]]
    if not pairs:
        raise CovaryError(f"Give two or more values of {variable} to compare.")
    compared = [each for pair in pairs for each in comparisons(fit, variable, pair)]
    found = _risk_contrasts(fit, compared, time, rows)
    index = pd.MultiIndex.from_tuples(list(found), names=["comparison", "measure"])
    table, limits = pd.DataFrame(map(asdict, found.values()), index), ["estimate", "conf_low", "conf_high"]
    with np.errstate(over="ignore"):
        table.loc[index[1::2], limits] = np.exp(table.loc[index[1::2], limits])
    return table


@pooled(rubin)
def _risk_contrasts(
    fit: Fit, compared: Sequence[Comparison], time: float | None, rows: Mask | None
) -> dict[tuple[str, str], Estimate]:
    """Each difference, then the logarithm of each ratio."""
    values = compared[0].low, *(each.high for each in compared)
    means = _means(fit, [{compared[0].column: value} for value in values], time, rows)
    risks = 1 - means.values if means.survival else means.values
    found, units = {}, np.eye(len(risks))
    for place, each in enumerate(compared, 1):
        label = f"{each.high_name} vs {each.low_name}"
        with np.errstate(divide="ignore", invalid="ignore"):
            error = means.std_error(units[place] - units[0])
            found[label, "difference"] = estimate_from(
                risks[place] - risks[0], error, fit.spec.confidence, fit.df
            )
            error = means.std_error(units[place] / risks[place] - units[0] / risks[0])
            found[label, "ratio"] = estimate_from(
                np.log(risks[place] / risks[0]), error, fit.spec.confidence, fit.df
            )
    return found


def curve_times(baseline: Baseline | Incidence) -> Floats:
    """The origin, then the event times, thinned evenly where there are many."""
    times, origin = np.unique(baseline.times), baseline.fit.response.origin
    if len(times) > _CURVE_TIMES:
        shares = np.linspace(0, 1, _CURVE_TIMES // 2)
        by_time = np.searchsorted(times, origin + shares * (times[-1] - origin)).clip(max=len(times) - 1)
        times = times[np.r_[(shares * (len(times) - 1)).astype(int), by_time]]
    return np.unique(np.r_[origin, times])


def survival_table(baseline: Baseline | Incidence, points: Iterable[Survival]) -> pd.DataFrame:
    time, value, error = np.array([(each.time, each.value, baseline.std_error(each)) for each in points]).T
    columns = {"estimate": _as_reported(baseline.fit, value), "std_error": error}
    return pd.DataFrame(columns, index=pd.Index(time, name="time"))


def with_survival_limits(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """A pooled table has each estimate's own degrees of freedom."""
    values, errors, df = table["estimate"], table["std_error"], np.asarray(table.get("df", fit.df))
    low, high = survival_limits(values.to_numpy(), errors.to_numpy(), fit.spec.confidence, df)
    return table.assign(conf_low=low, conf_high=high)


def adjusted_survival(
    fit: Fit,
    variable: str,
    times: Sequence[float] | None = None,
    rows: Mask | None = None,
    at: Sequence[float] | None = None,
) -> pd.DataFrame:
    """A Cox model's standardised survival curves, by value of `variable` and time; where events compete,
    those of cumulative incidence. `rows` and `at` are as in `adjusted_means`."""
    fit.require("survival")
    fit.require("predictions")
    return with_survival_limits(fit, _curves(fit, variable, display_values(fit, variable, at), times, rows))


@pooled(rubin)
def _curves(
    fit: Fit, variable: str, chosen: Mapping[Value, Value], times: Sequence[float] | None, rows: Mask | None
) -> pd.DataFrame:
    baseline, curves = risk_model(fit), {}
    grid = curve_times(baseline) if times is None else np.array([checked_time(fit, time) for time in times])
    for place, (name, value) in enumerate(chosen.items()):
        progress.report(place / len(chosen))
        points = baseline.standardised({variable: value}, np.unique(grid), rows)
        curves[name] = survival_table(baseline, points).loc[grid]
    return pd.concat(curves, names=[variable])

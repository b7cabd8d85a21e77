"""Predictions for one subject, and the dose-response curve of a predictor."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import CovaryError
from ..model.baseline import Baseline, Survival
from ..model.estimates import Estimate, estimate_from
from ..model.fit import Fit
from ..model.pooling import mean, pooled, rubin, stacked
from ..model.scenario import bound_offset, rows_gradient
from ..text import listing
from .adjusted import checked_time, curve_times, on_outcome_scale, survival_table, with_survival_limits
from .comparison import Value, check_predictor, settled_value, typical_values
from .contrasts import contrast, contrasts
from .incidence import risk_model

_GRID = 80


@dataclass(frozen=True, eq=False)
class Prediction:
    """On the outcome's scale. `pred_low` and `pred_high` bound one new observation of a linear model.

    For a logged outcome `estimate` is the geometric mean, and `arithmetic_mean` has Duan's smearing factor.
    `curve` is a Cox model's survival over time or, where events compete, the cumulative incidence.
    """

    estimate: float
    conf_low: float
    conf_high: float
    pred_low: float = np.nan
    pred_high: float = np.nan
    arithmetic_mean: float = np.nan
    curve: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()


def predict(
    fit: Fit, values: Mapping[str, object], time: float | None = None, stratum: str | None = None
) -> Prediction:
    """`values` gives every predictor. `time` is the exposure time of a rate (by default 1), or the time at
    which a Cox model's survival is read (by default the median observed)."""
    fit.require("predictions")
    settled, place = _settled(fit, values), _stratum(fit, stratum)
    gradient, notes = subject_gradient(fit, values, place), tuple(extrapolations(fit, settled))
    if fit.supports("survival"):
        point, curve = (with_survival_limits(fit, each) for each in _survival(fit, settled, time, place))
        value, low, high = point[["estimate", "conf_low", "conf_high"]].iloc[0]
        return Prediction(value, low, high, curve=curve, notes=notes)
    table = contrasts(fit, gradient)
    if fit.family.outcome != "measurement":
        if time is not None and (fit.spec.exposure_time is None or time <= 0):
            raise CovaryError("An exposure time must be above zero, and needs a model with an offset.")
        linear = table[["estimate", "conf_low", "conf_high"]].to_numpy()[0] + np.log(time or 1)
        value, low, high = fit.link.mean(linear)
        return Prediction(value, low, high, notes=notes)
    new = _new_measurement(fit, settled)
    table = on_outcome_scale(fit, table.assign(pred_low=new.conf_low, pred_high=new.conf_high))
    value, low, high, pred_low, pred_high = table[
        ["estimate", "conf_low", "conf_high", "pred_low", "pred_high"]
    ].iloc[0]
    arithmetic = value * _smearing(fit) if fit.scale.ratio else np.nan
    return Prediction(value, low, high, pred_low, pred_high, arithmetic, notes=notes)


@pooled(rubin)
def _survival(fit: Fit, values: Mapping[str, Value], time: float | None, stratum: int) -> list[pd.DataFrame]:
    """At the one time, and over all."""
    model, gradient = risk_model(fit), subject_gradient(fit, values, stratum)
    offset = float(bound_offset(fit, fit.frame.iloc[:1], values)[0])

    def points(times: Floats) -> Iterable[Survival]:
        if isinstance(model, Baseline):
            return model.of_subject(gradient[0], times, stratum, offset)
        return model.of_subject(values, times, stratum)

    moments = np.array([checked_time(fit, time)]), curve_times(model)
    return [survival_table(model, points(times)) for times in moments]


@pooled(rubin)
def _new_measurement(fit: Fit, values: Mapping[str, Value]) -> Estimate:
    expected = contrast(fit, subject_gradient(fit, values)[0])
    error = np.sqrt(expected.std_error**2 + fit.variance_about(values))
    return estimate_from(expected.estimate, error, fit.spec.confidence, fit.df)


@pooled(mean)
def _smearing(fit: Fit) -> float:
    return float(fit.sample.mean(fit.scale.shown(fit.residuals)))


def _settled(fit: Fit, values: Mapping[str, object]) -> dict[str, Value]:
    for column in values:
        check_predictor(fit, column)
    if absent := [column for column in fit.spec.predictors if column not in values]:
        raise CovaryError(f"A prediction needs a value of every predictor. Give {listing(absent)}.")
    return {column: settled_value(fit, column, value) for column, value in values.items()}


@pooled(stacked)
def subject_gradient(fit: Fit, values: Mapping[str, object], stratum: int = 0) -> Floats:
    """Of one subject's linear predictor: (1, parameters)."""
    one = fit.frame.iloc[:1]
    raw = fit.layout.encode(one, {**one.iloc[0].to_dict(), **_settled(fit, values)})
    gradient = rows_gradient(fit, raw, stratum)
    if np.isnan(gradient).any():
        raise CovaryError(
            "The model has no estimate for this subject: no row has this combination of levels, or one of "
            "the levels has only events or none."
        )
    return gradient


def _stratum(fit: Fit, name: str | None) -> int:
    names = fit.response.stratum_names
    if names and name not in names:
        raise CovaryError(f"Each stratum has its own survival. Choose {listing(names, word='or')}.")
    return names.index(name) if names else 0


def extrapolations(fit: Fit, values: Mapping[str, Value]) -> Iterator[str]:
    for column, value in values.items():
        if isinstance(value, float):
            low, high = fit.frame[column].min(), fit.frame[column].max()
            if not low <= value <= high:
                yield (
                    f"{column} = {value:g} lies outside the data ({low:g} to {high:g}), so this prediction "
                    "is an extrapolation."
                )


def dose_response(fit: Fit, variable: str, reference: float | None = None) -> pd.DataFrame:
    """The effect of each value of a numeric predictor against `reference` (by default its median), on the
    linear scale. Its modifiers are held at their means or commonest levels."""
    check_predictor(fit, variable)
    if fit.data.kinds[variable] != "numeric":
        raise CovaryError(f"{variable} has categories, so it has no curve.", column=variable)
    x, layout = fit.frame[variable].dropna().to_numpy(), fit.layout
    coder = layout.coder(variable)
    if reference is None:
        median = fit.sample.quantiles(fit.frame[variable].to_numpy(), [0.5])
        reference = float(x[x <= median].max())  # the lower, if there are two
    if coder.levels and not coder.knots:
        grid = np.unique(x)
    else:
        grid = np.union1d(np.linspace(x.min(), x.max(), _GRID), [reference, *np.quantile(x, [0.1, 0.9])])
        if coder.levels:  # a category that holds no rows has no estimate
            codes, names = coder.categories(pd.Series(grid))
            grid = grid[np.isin(names, coder.levels)[codes]]
    terms = fit.spec.terms_with(variable)
    frame = pd.DataFrame({variable: np.r_[reference, grid]})
    raw = layout.encode(frame, typical_values(fit, fit.spec.partners(variable)), terms)
    weights = np.zeros((len(grid), len(layout.columns)))
    weights[:, layout.places(terms)] = raw[1:] - raw[0]
    table = contrasts(fit, fit.gradient_of(weights), pd.Index(grid, name=variable))
    table.attrs["reference"] = reference
    return table

"""The contrast engine: every estimate is a value with a gradient in a fit's working coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from ..errors import CovaryError
from ..text import listing

if TYPE_CHECKING:
    from ..model.fit import Fit


@dataclass(frozen=True)
class Estimate:
    estimate: float
    std_error: float
    statistic: float
    p_value: float
    conf_low: float
    conf_high: float

    @classmethod
    def of(cls, row: Any) -> "Estimate":
        """From a row of a table of estimates."""
        return cls(*(float(row[name]) for name in COLUMNS))

    @property
    def covers_zero(self) -> bool:
        return self.conf_low <= 0 <= self.conf_high


COLUMNS = [field.name for field in fields(Estimate)]


@dataclass(frozen=True)
class JointTest:
    """An F test, or a χ² test where `df_residual` is infinite."""

    statistic: float
    df: int
    df_residual: float
    p_value: float
    method: str


def critical_value(confidence: float, df: float = np.inf) -> float:
    tail = (1 + confidence) / 2
    return float(special.ndtri(tail) if np.isinf(df) else special.stdtrit(df, tail))


def _inference(values: Any, errors: Any, confidence: float, df: float) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.divide(values, errors)
    tail = special.ndtr(-np.abs(statistic)) if np.isinf(df) else special.stdtr(df, -np.abs(statistic))
    margin = critical_value(confidence, df) * errors
    return np.column_stack([values, errors, statistic, 2 * tail, values - margin, values + margin])


def estimate_table(values: Any, errors: Any, confidence: float, df: float, index: Any = None) -> pd.DataFrame:
    """Wald tests and intervals from estimates and their standard errors."""
    return pd.DataFrame(_inference(values, errors, confidence, df), index=index, columns=COLUMNS)


def estimate_from(value: float, error: float, confidence: float, df: float = np.inf) -> Estimate:
    return Estimate(*_inference(value, error, confidence, df)[0].tolist())


def standard_errors(fit: "Fit", gradients: Floats) -> Floats:
    return np.sqrt(np.maximum(((gradients @ fit.covariance) * gradients).sum(axis=-1), 0))


def contrasts(fit: "Fit", gradients: Floats, index: Any = None, values: Any = None) -> pd.DataFrame:
    """A table of linear combinations or, given their `values`, of smooth functions by the delta method."""
    values = gradients @ fit.working if values is None else np.asarray(values, float)
    return estimate_table(values, standard_errors(fit, gradients), fit.spec.confidence, fit.df, index)


def contrast(fit: "Fit", gradient: Floats, value: float | None = None) -> Estimate:
    """One row of `contrasts`."""
    value = float(gradient @ fit.working) if value is None else value
    return estimate_from(value, float(standard_errors(fit, gradient)), fit.spec.confidence, fit.df)


def gradient_of(fit: "Fit", weights: Floats) -> Floats:
    """The gradients of weights on the design's raw columns, (..., columns).

    NaN where the data cannot tell: an empty cell of an interaction, or a level with an infinite coefficient.
    A plain column that repeats others counts as zero, as in R.
    """
    space, design = fit.space, fit.design
    result = weights[..., space.kept] @ space.to_coefficients
    infinite = {limit.variable for limit in space.limits}
    for place in space.dropped:
        term = design.layout.columns[place].term
        if len(term) > 1 or term[0] in infinite:
            gap = weights[..., place] - weights[..., space.kept] @ space.combination(place)
            spread = np.maximum(design.basis.spread, 1e-3)
            size = np.abs(weights[..., space.columns] / spread[space.columns]).max(axis=-1)
            result = np.where((np.abs(gap) > 1e-7 * size * spread[place])[..., None], np.nan, result)
    return result


def coefficient_place(fit: "Fit", name: str) -> int:
    """A coefficient's place in `fit.names`. The parts of a product may come in any order."""
    names = fit.names
    found = [at for at, each in enumerate(names) if sorted(each.split(":")) == sorted(name.split(":"))]
    if not found:
        raise CovaryError(f"The model has no estimate named {name}. It has {listing(names, 20)}.")
    return names.index(name) if name in names else found[0]


def lincom(fit: "Fit", weights: Mapping[str, float]) -> Estimate:
    """A linear combination of coefficients, such as `{"HT": 1, "HT:statins": 1}`."""
    if not any(weights.values()):
        raise CovaryError("A linear combination needs a coefficient with a weight other than zero.")
    rows = fit.space.to_coefficients[[coefficient_place(fit, name) for name in weights]]
    return contrast(fit, np.array(list(weights.values()), float) @ rows)


def wald_distance(fit: "Fit", constraints: Floats) -> float:
    """The χ² for independent gradients all being zero; NaN if their covariance is singular."""
    if not len(constraints):
        return 0.0
    directions = np.linalg.qr(constraints.T)[0].T
    values, vectors = np.linalg.eigh(directions @ fit.covariance @ directions.T)
    if values[0] <= 1e-12 * values[-1]:
        return np.nan
    return float(((vectors.T @ directions @ fit.working) ** 2 / values).sum())


def joint_result(fit: "Fit", chi_square: float, df: int) -> JointTest:
    """The test that suits the fit: F for linear models, otherwise χ²."""
    chi_square = max(chi_square, 0.0) if df else np.nan
    if fit.family.uses_t:
        f = chi_square / max(df, 1)
        return JointTest(f, df, fit.df, float(special.fdtrc(df, fit.df, f)), "Wald F" if fit.robust else "F")
    method = "Wald χ²" if fit.robust else "likelihood ratio χ²"
    return JointTest(chi_square, df, np.inf, float(special.chdtrc(df, chi_square)), method)


def wald_test(fit: "Fit", constraints: Floats) -> JointTest:
    """Test that independent gradients are all zero."""
    return wald_result(fit, wald_distance(fit, constraints), len(constraints))


def wald_result(fit: "Fit", chi_square: float, df: int) -> JointTest:
    test = joint_result(fit, chi_square, df)
    return test if fit.family.uses_t else replace(test, method="Wald χ²")


def holm(p_values: Sequence[float] | Floats) -> Floats:
    """Holm's adjusted P values; missing ones stay missing and are not counted."""
    values = np.array(p_values, float)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    values[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)), 1)
    return values

"""The contrast engine: every estimate is a value with a gradient in a fit's parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from ..errors import CovaryError
from ..model.estimates import Estimate, estimate_from, estimate_table
from ..model.fit import Fit
from ..model.pooled_fit import PooledFit
from ..text import listing


@dataclass(frozen=True)
class JointTest:
    """An F test, or a χ² test where `df_residual` is infinite."""

    statistic: float
    df: int
    df_residual: float
    p_value: float
    method: str


def contrasts(fit: Fit, gradients: Floats, index: Any = None, values: Any = None) -> pd.DataFrame:
    """A table of linear combinations or, given their `values`, of smooth functions by the delta method."""
    if values is None:
        return fit.linear_estimates(gradients, index)
    errors = fit.standard_errors(gradients)
    return estimate_table(
        np.asarray(values, float), errors, fit.spec.confidence, fit.df_for(gradients), index
    )


def contrast(fit: Fit, gradient: Floats, value: float | None = None) -> Estimate:
    """One row of `contrasts`."""
    if fit.profile and value is None:
        return Estimate.of(fit.linear_estimates(gradient[None]).iloc[0])
    value = float(gradient @ fit.parameters) if value is None else value
    return estimate_from(
        value, float(fit.standard_errors(gradient)), fit.spec.confidence, fit.df_for(gradient)
    )


def coefficient_place(fit: Fit, name: str) -> int:
    """A coefficient's place in `fit.names`. The parts of a product may come in any order."""
    names = fit.names
    found = [at for at, each in enumerate(names) if sorted(each.split(":")) == sorted(name.split(":"))]
    if not found:
        raise CovaryError(f"The model has no estimate named {name}. It has {listing(names, 20)}.")
    return names.index(name) if name in names else found[0]


def lincom(fit: Fit, weights: Mapping[str, float]) -> Estimate:
    """A linear combination of coefficients, such as `{"HT": 1, "HT:statins": 1}`."""
    if not any(weights.values()):
        raise CovaryError("A linear combination needs a coefficient with a weight other than zero.")
    rows = fit.coefficient_gradients[[coefficient_place(fit, name) for name in weights]]
    return contrast(fit, np.array(list(weights.values()), float) @ rows)


def null_distance(fit: Fit, constraints: Floats) -> float:
    """The χ² for independent gradients all being zero: Wald's, or that of the fit's profile. NaN if their
    covariance is singular."""
    if fit.profile:
        return fit.profile.distance(constraints)
    if not len(constraints):
        return 0.0
    directions = np.linalg.qr(constraints.T)[0].T
    values, vectors = np.linalg.eigh(fit.covariance_of(directions))
    if values[0] <= 1e-12 * values[-1]:
        return np.nan
    return float(((vectors.T @ directions @ fit.parameters) ** 2 / values).sum())


def joint_result(fit: Fit, chi_square: float, df: int, tested: Floats | None = None) -> JointTest:
    """The test that suits the fit: F where single tests are t, otherwise χ². `tested` are its gradients."""
    if isinstance(fit, PooledFit):
        f, left, p_value = (np.nan,) * 3 if tested is None else fit.d1(tested)
        return JointTest(f, df, left, p_value, "pooled Wald F (D1)")
    chi_square = max(chi_square, 0.0) if df else np.nan
    if fit.family.reference == "t":
        f = chi_square / max(df, 1)
        left = fit.df if tested is None or not len(tested) else np.min(fit.df_for(tested)).item()
        return JointTest(f, df, left, float(special.fdtrc(df, left, f)), "Wald F" if fit.robust else "F")
    method = "Wald χ²" if fit.robust else "likelihood ratio χ²"
    method = f"penalised {method}" if fit.profile else method
    return JointTest(chi_square, df, np.inf, float(special.chdtrc(df, chi_square)), method)


def wald_test(fit: Fit, constraints: Floats) -> JointTest:
    """Test that independent gradients are all zero: along the fit's profile, if it has one."""
    result = joint_result if fit.profile else wald_result
    return result(fit, null_distance(fit, constraints), len(constraints), constraints)


def wald_result(fit: Fit, chi_square: float, df: int, tested: Floats | None = None) -> JointTest:
    test = joint_result(fit, chi_square, df, tested)
    return test if fit.family.reference == "t" else replace(test, method="Wald χ²")


def holm(p_values: Sequence[float] | Floats) -> Floats:
    """Holm's adjusted P values; missing ones stay missing and are not counted. statsmodels' own collects all
    garbage on each call."""
    values = np.array(p_values, float)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    values[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)), 1)
    return values

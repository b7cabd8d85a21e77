"""How strong an unmeasured confounder would have to be to explain the adjusted estimate away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..analysis import CASE_CONTROL, StudyDesign
from ..arrays import Floats
from ..errors import CovaryError
from ..inference.comparison import Comparison
from ..inference.exposure_effect import effect_gradient
from ..model.estimates import Estimate, critical_value
from ..model.fit import Fit
from ..model.pooling import mean, pooled
from .covariates import all_but, covariate_name, design_named
from .estimand import conditional
from .marginal import marginal

_COMMON = 0.15
_TO_RISK_RATIO: dict[str, Callable[[Floats], Floats]] = {
    "odds ratio": np.sqrt,
    "hazard ratio": lambda ratio: (1 - 0.5 ** np.sqrt(ratio)) / (1 - 0.5 ** np.sqrt(1 / ratio)),
}


@dataclass(frozen=True)
class EValue:
    """For the estimate, and for the confidence limit nearer the null (1 if the interval covers it).

    `risk_ratios` are the estimate and its limits as risk ratios, and `conversion` says how they were made so.
    `effect` is the estimate between the two values compared, on the model's linear scale; it is the
    `marginal` one for a ratio of risks or rates that has modifiers.
    """

    estimate: float
    limit: float
    risk_ratios: tuple[float, ...]
    conversion: str
    compared: Comparison
    effect: Estimate
    marginal: bool


def e_value_of(risk_ratio: float) -> float:
    """RR + √(RR(RR − 1)), with RR turned to lie above 1."""
    with np.errstate(all="ignore"):
        ratio = np.maximum(risk_ratio, np.reciprocal(np.float64(risk_ratio)))
        return float(ratio + np.sqrt(ratio * (ratio - 1)))


def _conversion(fit: Fit) -> Callable[[Floats], Floats] | None:
    """A cause-specific or subdistribution hazard ratio is a hazard ratio too."""
    return next((each for name, each in _TO_RISK_RATIO.items() if fit.scale.effect.endswith(name)), None)


@pooled(mean)
def _shares_above(fit: Fit) -> Floats:
    """The share of rows with the event, or above each cut between categories."""
    y, cuts = fit.response.y, np.arange(1, len(fit.response.categories))
    return fit.sample.mean(np.greater.outer(y, cuts) * 1.0 if len(cuts) else y)


@pooled(mean)
def _outcome_variance(fit: Fit) -> Floats:
    return np.cov(fit.response.y, aweights=fit.response.weights)


def is_common(fit: Fit, design: StudyDesign) -> bool | None:
    """Whether 15% of rows or more have the event; `None` for an effect whose E-value does not depend on that.
    Case-control data cannot tell, and such studies are usually of rare outcomes. An ordered outcome is common
    if some cut has 15% or more on each side."""
    if _conversion(fit) is None:
        return None
    if fit.sample.matched_by:
        return False
    above = _shares_above(fit)
    if fit.response.categories:
        return bool((np.minimum(above, 1 - above) >= _COMMON).any())
    rows_each = fit.n / fit.sample.people if fit.spec.start else 1  # pieces of follow-up are not people
    return design not in CASE_CONTROL and bool(above * rows_each >= _COMMON)


def e_value(
    fit: Fit,
    exposure: str | Comparison,
    design: str = "observational",
    *,
    level: object = None,
    at: Sequence[object] | None = None,
    common: bool | None = None,
) -> EValue:
    """VanderWeele and Ding (2017), for the adjusted estimate. A numeric exposure is compared at two values,
    its quartiles by default, so that the result does not hang on its unit. `common` overrides `is_common`."""
    estimand, kind = conditional(fit, exposure, level, at), design_named(design)
    fit, compared, usual = estimand.fit, estimand.compared, is_common(fit, kind)
    between = replace(estimand, compared=replace(compared, per=None))
    # Where a ratio of risks or rates has modifiers, it is that of the averages which a confounder would bias.
    judged = (fit.family.collapsible and marginal(between, kind)[0]) or between
    found = next(judged.effects([judged.covariates])).estimate()
    linear = np.array(found.with_limits)
    with np.errstate(all="ignore"):
        ratios, how = _risk_ratios(fit, linear, usual if common is None or usual is None else common)
    limit = 1.0 if found.covers_zero else e_value_of(ratios[1 + np.abs(linear[1:]).argmin()])
    is_marginal = judged is not between
    return EValue(e_value_of(ratios[0]), limit, tuple(ratios.tolist()), how, compared, found, is_marginal)


def _risk_ratios(fit: Fit, linear: Floats, common: bool | None) -> tuple[Floats, str]:
    name = fit.scale.effect
    if fit.family.outcome == "measurement":
        how = "A difference of d standard deviations of the outcome counts as a risk ratio of exp(0.91d)."
        return np.exp(0.91 * linear / np.sqrt(_outcome_variance(fit))), how
    fit.scale.require_ratios("An E-value")
    outcome = "Being above a cut between categories" if fit.response.categories else "The outcome"
    if common and (convert := _conversion(fit)):
        how = f"{outcome} is taken as common, so the {name} is converted to an approximate risk ratio."
        return convert(np.exp(linear)), how
    how = f"{outcome} is taken as rare, so the {name} stands for a risk ratio."
    return np.exp(linear), "" if common is None else how


@dataclass(frozen=True, eq=False)
class Robustness:
    """`value` is the share of the residual variance of both exposure and outcome that a confounder must
    explain to bring the estimate to zero, and `limit` to bring its interval there. `covariates` has each
    measured one's partial R² with the `exposure` and with the `outcome`, given all else."""

    value: float
    limit: float
    estimate: float
    std_error: float
    df: int
    covariates: pd.DataFrame

    def adjusted(self, with_exposure: Floats, with_outcome: Floats) -> Floats:
        """The estimate allowing for a confounder with these partial R² that acts in the worst direction."""
        bias = self.std_error * np.sqrt(self.df * with_outcome * with_exposure / (1 - with_exposure))
        return self.estimate - np.sign(self.estimate) * bias


def robustness_value(
    fit: Fit, exposure: str | Comparison, *, level: object = None, at: Sequence[object] | None = None
) -> Robustness:
    """Cinelli and Hazlett (2020): ½(√(f⁴ + 4f²) − f²), with f = |t|/√df and the classical t."""
    fit.require("robustness_value")
    estimand = conditional(fit, exposure, level, at)
    columns, fit, df = estimand.covariates, estimand.fit, estimand.fit.df_residual
    if df < 2 or fit.fits_exactly:
        raise CovaryError("The model leaves no residual variation for an unmeasured confounder to explain.")
    # Dropping a covariate scales the estimate's variance per σ² by 1 − its partial R² with the exposure.
    parts = []
    for effect in estimand.effects([columns, *(all_but(columns, column) for column in columns)]):
        model, gradient = effect.fit, effect_gradient(effect.fit, estimand.compared, estimand.rows)
        parts.append(
            (effect.value(), gradient @ model.bread @ gradient, model.residual_variance * model.df_residual)
        )
    values, variances, squares = np.array(parts).T
    table = pd.DataFrame(
        {"exposure": 1 - variances[1:] / variances[0], "outcome": 1 - squares[0] / squares[1:]},
        index=pd.Index([covariate_name(fit, column) for column in columns], name="term"),
    ).clip(lower=0)
    error = float(np.sqrt(variances[0] * fit.residual_variance))
    f = abs(values[0]) / error / np.sqrt(df)
    critical = critical_value(fit.spec.confidence, df - 1) / np.sqrt(df - 1)
    # So large an f is brought to the limit by a confounder of the exposure alone, through the variance.
    limit = (f**2 - critical**2) / (1 + f**2) if f > max(critical, 1 / critical) else _share(f - critical)
    return Robustness(
        _share(f), float(limit), float(values[0]), error, df, table.assign(column=list(columns))
    )


def _share(f: float) -> float:
    return 2 / (1 + float(np.sqrt(1 + 4 / f**2))) if f > 0 else 0.0

"""Marginal estimates: the ratio that compares the same whole sample at two values of the exposure.

An odds or hazard ratio moves away from 1 when a predictor of the outcome is added, even one unrelated to the
exposure. A marginal ratio does not, so a change in it can be read as confounding or mediation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis import CASE_CONTROL, StudyDesign
from ..arrays import Floats
from ..errors import CovaryError
from ..inference.bootstrap import bootstrap_estimate, draws_df
from ..inference.comparison import Comparison
from ..inference.contrasts import contrast
from ..inference.exposure_effect import averaged_rows
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.scenario import Scenario
from .estimand import Effect, Estimand, average, resampled
from .marginal_hazard import StandardisedSurvival

_NON_COLLAPSIBLE = (
    "The model's ratios move when any predictor of the outcome is added, even one unrelated to the exposure."
)


@dataclass(frozen=True, eq=False)
class MeanContrast(Effect):
    """link(standardised mean at the high value) − link(at the low value), over their distance."""

    estimand: Estimand
    scenarios: Sequence[Scenario]

    def _linked(self, low: Floats | float, high: Floats | float) -> Floats:
        link = self.fit.link.linear
        return (link(np.asarray(high)) - link(np.asarray(low))) / self.estimand.compared.distance

    def refitted(self, parameters: Floats, weights: Floats | None) -> Floats:
        mean, share = self.fit.link.mean, self.estimand.share
        predictions = (mean(each.linear_predictor(self.fit, parameters)) for each in self.scenarios)
        return self._linked(*(average(each, share, weights) for each in predictions))

    def estimate(self) -> Estimate:
        fit, rows = self.fit, self.estimand.rows
        (low, at_low), (high, at_high) = (each.mean(fit, rows) for each in self.scenarios)
        slopes = fit.link.slope(np.array([low, high]))
        gradient = (at_high / slopes[1] - at_low / slopes[0]) / self.estimand.compared.distance
        return contrast(fit, gradient, float(self._linked(low, high)))


class StandardisedMeans(Estimand):
    """For risks, and for counts where the exposure has a modifier."""

    def _largest(self, strata: tuple[str, ...]) -> tuple[Fit, Callable[[Fit], Effect]]:
        scenarios = self.scenarios(self.fit)
        return self.fit, lambda model: MeanContrast(model, self, scenarios)


def marginal(
    estimand: Estimand, design: StudyDesign, time: float | None = None
) -> tuple[Estimand | None, str]:
    """The marginal counterpart of a conditional estimand, which may be that estimand; or none, and why.

    `time` ends the follow-up that a marginal hazard ratio covers.
    """
    fit = estimand.fit
    caution = "" if fit.family.collapsible else f" {_NON_COLLAPSIBLE}"
    if design in CASE_CONTROL:
        return None, f"Case-control sampling fixes the risk, so there is no marginal estimate.{caution}"
    for needed in ("marginal", "predictions"):
        if not fit.supports(needed):
            return None, f"{fit.refusal(needed)}{caution}"
    if fit.supports("means"):
        same = fit.link.identity or (fit.family.collapsible and not fit.spec.partners(estimand.exposure))
        return estimand if same else StandardisedMeans(fit, estimand.compared, estimand.rows), ""
    assert fit.response.time is not None
    if not fit.groups(estimand.exposure):
        return None, f"A Cox model has no marginal estimate for a numeric exposure.{caution}"
    first = fit.response.time[fit.response.y > 0].min()
    if time is not None and not time >= first:
        raise CovaryError(f"The first event is at time {first:g}. End the follow-up later than {time:g}.")
    end = float(fit.response.time.max() if time is None else time)
    return StandardisedSurvival(fit, estimand.compared, estimand.rows, end), ""


def bootstrapped_rates(fit: Fit, compared: Comparison, reps: int, seed: int) -> tuple[Estimate, Estimate]:
    """The log ratio of standardised rates, with its usual interval and with the bootstrap's."""
    rates = StandardisedMeans(fit, compared, averaged_rows(fit, compared))
    (ratio,) = rates.effects([rates.covariates])
    draws = resampled([ratio], reps, seed)[:, 0]
    df = draws_df(fit, draws)
    return ratio.estimate(), bootstrap_estimate(ratio.value(), draws, fit.spec.confidence, df=df)

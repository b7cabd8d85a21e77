"""Natural direct and indirect effects by the g-formula (Pearl 2001; Imai, Keele and Tingley 2010).

With Y(x, M(x′)) the outcome under exposure x and the mediator that x′ would bring, and 0 and 1 the two
exposure values: direct = E Y(1, M(0)) − E Y(0, M(0)), and indirect = E Y(1, M(1)) − E Y(1, M(0)).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ..analysis import CASE_CONTROL
from ..arrays import Floats
from ..confounding.covariates import design_named
from ..confounding.estimand import Estimand, average, percent_change
from ..confounding.scope import averaging_notes, range_notes
from ..errors import CovaryError
from ..inference.bootstrap import Interval, failure_notes, replicate
from ..inference.comparison import Comparison, column_of, comparison
from ..inference.exposure_effect import averaged_rows, check_exposure
from ..model import pooling
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.pooling import pooled
from ..model.refit import Refits
from ..model.scenario import Scenario
from ..text import count
from .pathway import mediator_model, sample_notes, with_mediators
from .pte import Bootstrapped, proportion_notes


@dataclass(frozen=True, eq=False)
class NaturalEffects:
    """Differences in the mean outcome, so in risks or rates too. `proportion` is the percentage mediated,
    and `means` are E Y(0, M(0)), E Y(1, M(0)) and E Y(1, M(1))."""

    total: Estimate
    direct: Estimate
    indirect: Estimate
    proportion: Estimate
    means: tuple[float, ...]
    compared: Comparison
    outcome_model: Fit
    mediator_model: Fit
    notes: tuple[str, ...]

    @property
    def n(self) -> int:
        return self.outcome_model.n


@dataclass(frozen=True, eq=False)
class _GFormula:
    """The outcome's linear predictor is straight in the mediator, so two of its values, `anchors`, fix it."""

    estimand: Estimand
    mediator: Fit
    anchors: Comparison

    @property
    def fit(self) -> Fit:
        return self.estimand.fit

    @cached_property
    def corners(self) -> list[list[Scenario]]:
        """For the outcome's model: by exposure value, then by anchor."""
        outcome, compared, anchors = self.estimand.fit, self.estimand.compared, self.anchors
        return [
            [
                Scenario.of(outcome, {compared.column: x, anchors.column: m})
                for m in (anchors.low, anchors.high)
            ]
            for x in (compared.low, compared.high)
        ]

    @cached_property
    def _arms(self) -> list[Scenario]:
        return self.estimand.scenarios(self.mediator)

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        """Gauss–Hermite nodes and weights: one for an identity link, more the further the mediator's
        residual SD moves the linear predictor."""
        outcome, width = self.estimand.fit, float(self.anchors.high) - float(self.anchors.low)
        rise = max(
            np.abs(b.linear_predictor(outcome) - a.linear_predictor(outcome)).max() for a, b in self.corners
        )
        reach = rise * np.sqrt(self.mediator.residual_variance) / width
        nodes, weights = hermegauss(
            1 if outcome.link.identity else int(min(5 + 5 * reach + 5 * reach**2, 150))
        )
        return nodes, weights / weights.sum()

    def means(self, outcome: Floats, mediator: Floats, weights: Floats | None) -> Floats:
        """(batch, 3), from the two models' estimates in a batch of refits."""
        ends = [[each.linear_predictor(self.estimand.fit, outcome) for each in pair] for pair in self.corners]
        predicted = self.mediator.link.mean
        centres = [predicted(arm.linear_predictor(self.mediator, mediator)) for arm in self._arms]
        spread, share = self._spread(mediator, weights), self.estimand.share
        rows = (self._expected(ends[x], centres[m], spread) for x, m in ((0, 0), (1, 0), (1, 1)))
        return np.column_stack([average(each, share, weights) for each in rows])

    @pooled(pooling.mean)
    def refitted(self, weights: Floats | None) -> Floats:
        """`means` under each of a batch of frequency weights, or in the data as they are."""
        refits = Refits(self.fit, weights)
        with np.errstate(all="ignore"):
            return self.means(refits.parameters(), refits.parameters(self.mediator), weights)

    def _spread(self, parameters: Floats, weights: Floats | None) -> Floats | None:
        """A numeric mediator's residual SD, (batch, 1)."""
        model = self.mediator
        if model.response.event:
            return None
        squares = (model.response.y - parameters @ model.jacobian.T) ** 2
        variance = average(squares, model.sample.weights, weights) * model.n / model.df_residual
        return np.sqrt(variance)[:, None]

    def _expected(self, ends: Sequence[Floats], centre: Floats, spread: Floats | None) -> Floats:
        """Each row's mean outcome over the mediator's distribution: two-valued, or normal."""
        mean, (low, high) = self.estimand.fit.link.mean, ends
        if spread is None:
            return mean(low) * (1 - centre) + mean(high) * centre
        slope = (high - low) / (float(self.anchors.high) - float(self.anchors.low))
        middle, step = low + slope * (centre - float(self.anchors.low)), slope * spread
        result = np.zeros(middle.shape)
        for node, weight in zip(*self._rule, strict=True):
            result += weight * mean(middle + node * step)
        return result


def natural_effects(
    fit: Fit,
    exposure: str | Comparison,
    mediator: str,
    interaction: bool = False,
    reps: int = 1000,
    seed: int = 1,
    *,
    level: object = None,
    at: Sequence[object] | None = None,
    design: str = "observational",
    interval: Interval = "percentile",
) -> NaturalEffects:
    """`fit` is the model without the mediator. `at` gives the exposure's two values: for a many-valued
    number, by default its mean and one unit more. With `reps=0` there are no intervals."""
    _check(fit, mediator, design)
    column = column_of(exposure)
    outcome = with_mediators(fit, column, [mediator], interaction)
    check_exposure(outcome, column)
    if len(named := outcome.groups(mediator)) > 2:
        raise CovaryError(
            f"Natural effects need a numeric or two-valued mediator, but {mediator} has {len(named)} levels. "
            "Merge them into two, or use the proportion explained.",
            column=mediator,
        )
    if at is None and not outcome.groups(column):
        mean = outcome.sample.observed_mean(column)
        at = (exposure.low, exposure.high) if isinstance(exposure, Comparison) else (mean, mean + 1)
    compared = comparison(outcome, exposure, level) if at is None else comparison(outcome, column, at=at)
    anchors = comparison(outcome, mediator)
    estimand = Estimand(outcome, compared, averaged_rows(outcome, compared, fit.spec.partners(column)))
    formula = _GFormula(estimand, _mediator_model(outcome, anchors), anchors)
    _check_estimable(formula)
    means = formula.refitted(None)
    draws = replicate(outcome, partial(_GFormula.refitted, formula), reps, seed) if reps else np.empty((0, 3))
    total, direct, indirect, proportion = (
        Bootstrapped.of(outcome, each[0], each[1:]).estimate(interval)
        for each in _effects(np.vstack([means, draws]))
    )
    notes = (
        *sample_notes(fit, outcome),
        *averaging_notes(estimand, fit.spec.partners(column)),
        *range_notes(outcome, compared),
        *proportion_notes(proportion.estimate, total),
        *failure_notes(reps, len(draws)),
    )
    levels = tuple(means[0].tolist())
    return NaturalEffects(
        total, direct, indirect, proportion, levels, compared, outcome, formula.mediator, notes
    )


def _effects(means: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    total, direct = means[:, 2] - means[:, 0], means[:, 1] - means[:, 0]
    return total, direct, total - direct, percent_change(total, direct)


def _check(fit: Fit, mediator: object, design: str) -> None:
    instead = "Use the proportion explained instead."
    fit.require("natural_effects")
    if design_named(design) in CASE_CONTROL:
        raise CovaryError(
            f"Natural effects need risks, which case-control sampling fixes by design. {instead}"
        )
    if not isinstance(mediator, str):
        raise CovaryError(
            f"Natural effects take one mediator, given by its name. For several: {instead.lower()}"
        )


def _mediator_model(outcome: Fit, anchors: Comparison) -> Fit:
    try:
        return mediator_model(outcome, [anchors.column], anchors)
    except CovaryError as refusal:
        message = f"The model with the mediator {anchors.column} as its outcome cannot be fitted. {refusal}"
        raise CovaryError(message, column=refusal.column) from None


@pooled(lambda fit, nothing: None)
def _check_estimable(formula: _GFormula) -> None:
    estimand, corners = formula.estimand, [corner for pair in formula.corners for corner in pair]
    if not estimand.rows.any() or any(np.isnan(c.mean(estimand.fit, estimand.rows)[0]) for c in corners):
        raise CovaryError(
            f"Some combination of {estimand.exposure} with {formula.anchors.column} or a modifier has no "
            f"rows among the {count(estimand.fit.n, 'row')} analysed, so its outcome cannot be predicted. "
            "Leave the interaction out.",
            column=formula.anchors.column,
        )

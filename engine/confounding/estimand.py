"""One comparison of the exposure, measured alike in models that adjust for more or for less."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from .. import progress
from ..arrays import Floats, Mask
from ..errors import CovaryError
from ..fitting import fit_alike
from ..inference.bootstrap import replicate
from ..inference.comparison import Comparison, comparison
from ..inference.contrasts import contrast
from ..inference.exposure_effect import averaged_rows, effect_gradient
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.pooled_fit import UNPOOLED, PooledFit
from ..model.pooling import rubin, within
from ..model.random_slopes import check_average
from ..model.refit import Refits
from ..model.scenario import Scenario
from .covariates import covariates_of, terms_within


@dataclass(frozen=True, eq=False)
class Effect(ABC):
    """The exposure's estimate in one model, on the model's linear scale."""

    fit: Fit

    @abstractmethod
    def refitted(self, parameters: Floats, weights: Floats | None) -> Floats:
        """The estimate in each of a batch of refits, given their coefficients and frequency weights."""

    @abstractmethod
    def estimate(self) -> Estimate:
        """With the fit's own kind of standard error."""

    def value(self) -> float:
        """The estimate alone, which costs far less than its standard error."""
        return float(self.refitted(self.fit.parameters[None], None)[0])


@dataclass(frozen=True, eq=False)
class Coefficient(Effect):
    """The conditional estimate: a coefficient, or a contrast of several."""

    gradient: Floats

    def refitted(self, parameters: Floats, weights: Floats | None) -> Floats:
        return parameters @ self.gradient

    def estimate(self) -> Estimate:
        return contrast(self.fit, self.gradient)


@dataclass(frozen=True, eq=False)
class PooledEffect(Effect):
    """The same effect in each completed dataset."""

    fit: PooledFit
    completed: tuple[Effect, ...]

    def refitted(self, parameters: Floats, weights: Floats | None) -> Floats:
        raise CovaryError(UNPOOLED)

    def estimate(self) -> Estimate:
        return rubin(self.fit, [each.estimate() for each in self.completed])

    def value(self) -> float:
        return float(np.mean([each.value() for each in self.completed]))


@dataclass(frozen=True, eq=False)
class Estimand:
    """The conditional estimate; subclasses give marginal ones. `fit` is the largest model. Averages run over
    `rows`, which are the exposed if there is a modifier, and over the same rows in every model."""

    fit: Fit
    compared: Comparison
    rows: Mask

    @property
    def exposure(self) -> str:
        return self.compared.column

    @property
    def covariates(self) -> tuple[str, ...]:
        return covariates_of(self.fit, self.exposure)

    @cached_property
    def share(self) -> Floats:
        return self.fit.sample.shares(self.rows)

    def scenarios(self, model: Fit) -> list[Scenario]:
        """Every row at the lower value compared, and at the higher."""
        return [Scenario.of(model, {self.exposure: x}) for x in (self.compared.low, self.compared.high)]

    def effects(self, adjustments: Sequence[Collection[str]]) -> Iterator[Effect]:
        """The effect adjusted for each set of covariates. Models are let go one by one, to bound memory."""
        if isinstance(fit := self.fit, PooledFit):
            in_each = (within(self, number).effects(adjustments) for number in range(len(fit.completed)))
            for parts in zip(*in_each, strict=True):
                yield PooledEffect(fit.alike(each.fit for each in parts), parts)
            return
        done = 0
        for strata, sets in groupby(adjustments, self._strata_among):
            largest, effect_in = self._largest(strata)
            kept = self.exposure, *self.fit.response.periods
            subsets = [terms_within(self.fit, {*kept, *each}) for each in sets]
            for model in Refits(largest).models(subsets):
                progress.report(done / len(adjustments))
                done += 1
                yield effect_in(model)

    def _strata_among(self, covariates: Collection[str]) -> tuple[str, ...]:
        kept = (name for name in self.fit.spec.strata if name in covariates)
        return self.fit.sample.matched_by or tuple(kept)

    def _largest(self, strata: tuple[str, ...]) -> tuple[Fit, Callable[[Fit], Effect]]:
        """The model with every term and these strata, and how to read the effect from its submodels."""
        spec = self.fit.spec
        largest = self.fit if strata == spec.strata else fit_alike(self.fit, replace(spec, strata=strata))
        return largest, lambda model: Coefficient(model, effect_gradient(model, self.compared, self.rows))


def conditional(
    fit: Fit, exposure: str | Comparison, level: object = None, at: Sequence[object] | None = None
) -> Estimand:
    """A slope stays a slope whatever `at` is: its two values only say where to standardise."""
    check_average(fit.spec)
    compared = comparison(fit, exposure, level if at is None else None, at)
    exposure = compared.column
    coder = fit.layout.coder(exposure)
    if at is not None and not coder.levels and (per := (usual := comparison(fit, exposure)).per) is not None:
        compared = replace(compared, label=usual.label, per=per)
    if not terms_within(fit, [exposure]):
        raise CovaryError(
            f"{exposure} enters the model only in products, so it has no unadjusted estimate. "
            "Add it as a term of its own.",
            column=exposure,
        )
    if not fit.spec.intercept and fit.family.has_intercept:
        # A factor may stand in for the intercept, and must not take it along when it is dropped.
        same = fit_alike(fit, replace(fit.spec, intercept=True))
        fit = same if same.rank == fit.rank else fit
    rows = averaged_rows(fit, compared)
    effect_gradient(fit, compared, rows)  # refuses an exposure without an estimate
    return Estimand(fit, compared, rows)


def resampled(effects: Sequence[Effect], reps: int, seed: int) -> Floats:
    """The effects, (resamples, effects), in the resamples where all of them exist."""
    return replicate(effects[0].fit, partial(_refitted, list(effects)), reps, seed)


def _refitted(effects: Sequence[Effect], weights: Floats) -> Floats:
    refits = Refits(effects[0].fit, weights)
    with np.errstate(all="ignore"):
        return np.column_stack([each.refitted(refits.parameters(each.fit), weights) for each in effects])


def percent_change(without: Floats | float, adjusted: Floats | float) -> Floats:
    """100(without − with)/without: the change in estimate and, for a mediator, the proportion explained."""
    with np.errstate(all="ignore"):
        return 100 * np.divide(np.subtract(without, adjusted), without)


def average(values: Floats, share: Floats, weights: Floats | None) -> Floats:
    """The mean of each row of (batch, rows), by the rows' shares and the batch's frequency weights."""
    if weights is None:
        return values @ share / share.sum()
    return (values * weights) @ share / (weights @ share)

"""PTE, the proportion of the exposure's effect that mediators explain: 100(total − direct)/total."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import pandas as pd

from ..analysis import StudyDesign
from ..arguments import one_or_several
from ..arrays import Floats
from ..confounding.covariates import all_but, design_named
from ..confounding.estimand import Estimand, conditional, percent_change, resampled
from ..confounding.marginal import marginal
from ..confounding.scope import averaging_notes, follow_up_notes, range_notes
from ..errors import CovaryError
from ..inference.bootstrap import Interval, bootstrap_estimate, draws_df, failure_notes
from ..inference.comparison import Comparison, column_of
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..text import listing
from .pathway import Steps, first_steps, sample_notes, with_mediators


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """A value with its resamples, of which there may be none."""

    value: float
    draws: Floats
    confidence: float
    df: float

    @classmethod
    def of(cls, fit: Fit, value: float, draws: Floats) -> "Bootstrapped":
        draws = draws[np.isfinite(draws)]
        return cls(float(value), draws, fit.spec.confidence, draws_df(fit, draws))

    def estimate(self, interval: Interval) -> Estimate:
        if interval not in get_args(Interval):
            raise CovaryError(
                f"There is no interval {interval}. Choose {listing(get_args(Interval), word='or')}."
            )
        if not len(self.draws):
            return Estimate(self.value, *[np.nan] * 5)
        return bootstrap_estimate(self.value, self.draws, self.confidence, interval, self.df)

    @property
    def intervals(self) -> pd.DataFrame:
        """A table of estimates with a row per kind of interval."""
        kinds = pd.Index(get_args(Interval), name="interval")
        return pd.DataFrame([self.estimate(kind) for kind in kinds], kinds)


@dataclass(frozen=True, eq=False)
class Split:
    """The effect without the mediators and with them, by one estimand, and what they account for."""

    total: Estimate
    direct: Estimate
    difference: Bootstrapped
    proportion: Bootstrapped
    notes: tuple[str, ...]


def proportion_notes(percent: float, total: Estimate, ratio: bool = False) -> tuple[str, ...]:
    """A proportion is never clipped, so one outside 0 to 100% is explained."""
    null = "1" if ratio else "zero"
    notes = []
    if total.covers_zero:
        notes.append(
            f"The total effect's interval covers {null}, so the proportion explained is unstable: there may "
            "be little or nothing to take a share of. Read the indirect effect instead."
        )
    if round(percent, 1) < 0:  # rounded as it is printed
        notes.append("The proportion is below 0%: as estimated, the direct effect is larger than the total.")
    if round(percent, 0) > 100:
        notes.append("The proportion is above 100%: as estimated, the direct effect points the other way.")
    return tuple(notes)


def _splits(estimands: Sequence[Estimand], mediators: Sequence[str], reps: int, seed: int) -> list[Split]:
    """One bootstrap serves every estimand, and each resample both models."""
    pairs = [
        list(estimand.effects([all_but(estimand.covariates, *mediators), estimand.covariates]))
        for estimand in estimands
    ]
    effects = [effect for pair in pairs for effect in pair]
    draws = resampled(effects, reps, seed) if reps else np.empty((0, len(effects)))
    fit, results = estimands[0].fit, []
    for pair, totals, directs in zip(pairs, draws.T[::2], draws.T[1::2], strict=True):
        total, direct = (effect.estimate() for effect in pair)
        percent, percents = percent_change(total.estimate, direct.estimate), percent_change(totals, directs)
        difference = Bootstrapped.of(fit, total.estimate - direct.estimate, totals - directs)
        proportion = Bootstrapped.of(fit, float(percent), percents)
        ratio = pair[0].fit.scale.ratio
        notes = (*proportion_notes(float(percent), total, ratio), *failure_notes(reps, len(draws)))
        results.append(Split(total, direct, difference, proportion, notes))
    return results


@dataclass(frozen=True, eq=False)
class Mediation:
    """Estimates from the coefficients, on the model's linear scale. `total` and `direct` have the model's
    standard errors; `indirect` (their difference) and `pte` (in percent) have the bootstrap's.
    `standardised` is the marginal estimand; if there is none, `reason` says why."""

    estimand: Estimand
    standardised: Estimand | None
    reason: str
    mediators: tuple[str, ...]
    design: StudyDesign
    reps: int
    seed: int
    interval: Interval
    splits: tuple[Split, ...]  # of the coefficients, then of the marginal estimates if they were asked for
    sample: tuple[str, ...]

    @property
    def coefficients(self) -> Split:
        return self.splits[0]

    @property
    def lead(self) -> Split:
        """The split to report: the marginal one if it was found, else that of the coefficients."""
        return self.splits[-1]

    @property
    def leads_marginal(self) -> bool:
        return self.lead is not self.coefficients

    @property
    def n(self) -> int:
        return self.estimand.fit.n

    @property
    def total(self) -> Estimate:
        return self.coefficients.total

    @property
    def direct(self) -> Estimate:
        return self.coefficients.direct

    @property
    def indirect(self) -> Estimate:
        return self.coefficients.difference.estimate(self.interval)

    @property
    def pte(self) -> Estimate:
        return self.coefficients.proportion.estimate(self.interval)

    @property
    def intervals(self) -> pd.DataFrame:
        """The PTE with its percentile, normal and bias-corrected intervals."""
        return self.coefficients.proportion.intervals

    @cached_property
    def marginal(self) -> Split | None:
        """The same from marginal estimates, where they exist, on the same resamples."""
        if self.standardised is None:
            return None
        if self.standardised is self.estimand or self.leads_marginal:
            return self.lead
        return _splits([self.standardised], self.mediators, self.reps, self.seed)[0]

    @property
    def marginal_pte(self) -> Estimate | None:
        return None if self.marginal is None else self.marginal.proportion.estimate(self.interval)

    @cached_property
    def steps(self) -> Steps:
        return first_steps(self.estimand, self.mediators, self.design)

    @property
    def doubts(self) -> tuple[str, ...]:
        """About the follow-up covered and the values compared."""
        return (*follow_up_notes(self.standardised), *range_notes(self.estimand.fit, self.estimand.compared))

    @property
    def notes(self) -> tuple[str, ...]:
        reason = self.reason
        if self.standardised and not self.estimand.fit.family.collapsible:
            reason = "The PTE from these coefficients includes non-collapsibility. Prefer the marginal PTE."
        return (*self.sample, *self.doubts, *self.coefficients.notes, *filter(None, [reason]))


def mediation(
    fit: Fit,
    exposure: str | Comparison,
    mediator: str | Sequence[str],
    reps: int = 1000,
    seed: int = 1,
    *,
    level: object = None,
    at: Sequence[object] | None = None,
    design: str = "observational",
    time: float | None = None,
    interval: Interval = "percentile",
    marginal_too: bool = False,
) -> Mediation:
    """`fit` is the model without the mediators. With `reps=0` there is no bootstrap, and so no interval for
    the indirect effect or the PTE. `marginal_too` finds the marginal PTE now, from the same refits."""
    mediators = tuple(dict.fromkeys(one_or_several(mediator)))
    kind, full = design_named(design), with_mediators(fit, column_of(exposure), mediators)
    estimand = conditional(full, exposure, level, at)
    standardised, reason = marginal(estimand, kind, time)
    wanted = [estimand, standardised] if marginal_too and standardised else [estimand]
    splits = tuple(_splits(list(dict.fromkeys(wanted)), mediators, reps, seed))
    sample = (*sample_notes(fit, full), *averaging_notes(estimand, fit.spec.partners(estimand.exposure)))
    return Mediation(estimand, standardised, reason, mediators, kind, reps, seed, interval, splits, sample)

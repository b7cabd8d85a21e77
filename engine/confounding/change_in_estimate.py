"""Change in estimate: what adjustment does to the exposure's estimate, and which covariates do it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from ..analysis import StudyDesign
from ..errors import CovaryError
from ..inference.comparison import Comparison
from ..inference.exposure_effect import is_standardised
from ..model.estimates import Estimate
from ..model.fit import Fit
from .covariates import all_but, covariate_name, design_named
from .estimand import Estimand, conditional, percent_change
from .marginal import marginal
from .scope import averaging_notes, follow_up_notes, range_notes

_SE_SHIFT = 0.05  # a standard error counts as smaller or larger from this share
REAL_SHIFT = 0.1  # standard errors by which an estimate must move for a percentage to mean anything
_NUMBERS = ("without", "std_error", "change", "percent_change", "se_ratio", "alone", "percent_alone")
_LIMITS = ("conf_low", "conf_high")


@dataclass(frozen=True)
class Shift:
    """An estimate `before` some adjustment and `after` it."""

    before: Estimate
    after: Estimate

    @property
    def change(self) -> float:
        """Before − after. Rounding is taken for zero, since in a balanced design both may be zero too."""
        change = self.before.estimate - self.after.estimate
        return change if abs(change) > 1e-10 * self.before.std_error else 0.0

    @property
    def percent(self) -> float:
        return float(percent_change(self.before.estimate, self.after.estimate)) if self.change else 0.0

    def reaches(self, threshold: float, std_error: float) -> bool:
        """Whether it is `threshold` percent or more, and a real shift beside an estimate's standard error."""
        return abs(self.percent) >= threshold and abs(self.change) >= REAL_SHIFT * std_error

    @property
    def unstable(self) -> bool:
        """Whether the percentage divides by something within one standard error of zero."""
        return abs(self.before.estimate) < self.before.std_error

    @property
    def direction(self) -> str:
        """What leaving the adjustment out does to the estimate: `inflates`, `masks` or `reverses`."""
        before, after = self.before.estimate, self.after.estimate
        if before * after < 0:
            return "reverses"
        return "inflates" if abs(before) > abs(after) else "masks"


@dataclass(frozen=True, eq=False)
class ChangeInEstimate:
    """`crude` and `adjusted` are the model's estimates on the same rows: conditional ones, but for rates with
    a modifier, which are standardised. `overall` and `covariates` rest on `judged`: the marginal estimate
    or, where there is none, the conditional one, and then without verdicts.

    `covariates` has a row per term. When it alone is dropped: the estimate `without` it, its `std_error` and
    limits, the `change` and `percent_change`,
    whether that is `unstable`, whether it `moves` the estimate by both the
    threshold and a tenth of its standard error, its `direction`, and `se_ratio` (with it over without it).
    When it `alone` is added to the crude model: the estimate and `percent_alone`.
    """

    crude: Estimate
    adjusted: Estimate
    marginal: Estimate | None
    overall: Shift
    covariates: pd.DataFrame
    conditional: Estimand
    judged: Estimand
    design: StudyDesign
    threshold: float
    notes: tuple[str, ...]

    @property
    def percent_change(self) -> float:
        return self.overall.percent

    @property
    def has_two(self) -> bool:
        """Whether there is a conditional estimate to show beside the marginal one."""
        return self.adjusted is not self.overall.after

    @property
    def n(self) -> int:
        return self.conditional.fit.n


def change_in_estimate(
    fit: Fit,
    exposure: str | Comparison,
    design: str = "observational",
    *,
    level: object = None,
    at: Sequence[object] | None = None,
    threshold: float = 10.0,
    time: float | None = None,
) -> ChangeInEstimate:
    """Compare the crude and adjusted estimates, and drop and add each covariate alone.

    `threshold` is in percent. `at` gives a numeric exposure's two values, and `time` ends the follow-up
    that a marginal hazard ratio covers.
    """
    if not threshold > 0:
        raise CovaryError(f"The threshold is a percentage above zero, such as 10, not {threshold}.")
    kind, estimand = design_named(design), conditional(fit, exposure, level, at)
    standard, reason = marginal(estimand, kind, time)
    judged, columns = standard or estimand, estimand.covariates
    effects = judged.effects([columns, *(all_but(columns, c) for c in columns), (), *((c,) for c in columns)])
    full, *dropped, crude = (effect.estimate() for effect in islice(effects, len(columns) + 2))
    overall, rows, limits = Shift(crude, full), [], []
    explained = any(Shift(each, full).reaches(threshold, full.std_error) for each in dropped)
    for column, without, effect in zip(columns, dropped, effects, strict=True):
        shift, alone = Shift(without, full), effect.value()
        added = Shift(crude, Estimate(alone, *[np.nan] * 5))
        numbers = (
            *(without.estimate, without.std_error, shift.change, shift.percent),
            *(_se_ratio(shift), alone, added.percent),
        )
        verdict = _verdict(shift, added, overall, threshold, kind, explained) if standard else None
        moves = shift.reaches(threshold, full.std_error)
        rows.append((column, *numbers, shift.unstable, moves, shift.direction, verdict))
        limits.append((without.conf_low, without.conf_high))
    index = pd.Index([covariate_name(fit, column) for column in columns], name="term")
    table = pd.DataFrame(rows, index, ["column", *_NUMBERS, "unstable", "moves", "direction", "verdict"])
    table = table.join(pd.DataFrame(limits, index, list(_LIMITS), float))
    first, last = crude, full
    if judged is not estimand and not is_standardised(fit, estimand.exposure):
        first, last = (effect.estimate() for effect in estimand.effects([(), columns]))
    notes = (
        *averaging_notes(estimand, fit.spec.partners(estimand.exposure)),
        *follow_up_notes(standard),
        *range_notes(fit, estimand.compared),
        *([f"{reason} No verdicts are given."] if reason else []),
    )
    if overall.unstable and columns:
        notes += (
            f"The crude estimate is within one standard error of {'1' if fit.scale.ratio else 'zero'}, so "
            "its percentage change is unstable. Read the absolute change.",
        )
    averaged = full if standard else None
    return ChangeInEstimate(first, last, averaged, overall, table, estimand, judged, kind, threshold, notes)


def _se_ratio(shift: Shift) -> float:
    return shift.after.std_error / shift.before.std_error if shift.before.std_error else np.nan


def _verdict(
    dropped: Shift, added: Shift, overall: Shift, threshold: float, design: StudyDesign, explained: bool
) -> str:
    """The first rule that applies. Significance plays no part. Unless some covariate has `explained` the
    overall change by itself, those that share it are no mere precision variables."""
    error = overall.after.std_error
    moves = dropped.reaches(threshold, error)
    shares = overall.reaches(threshold, error) and any(
        shift.change * overall.change > 0 and shift.reaches(threshold / 2, error)
        for shift in (dropped, added)
    )
    sharper = _se_ratio(dropped) <= 1 - _SE_SHIFT
    if design == "randomised":
        rules = {"precision": sharper, "chance_imbalance": moves or shares}
    else:
        only_sharpens = sharper and (explained or not shares)
        rules = {"confounds": moves, "precision": only_sharpens, "contributes": shares}
    rules["variance_inflation"] = _se_ratio(dropped) >= 1 + _SE_SHIFT
    return next((verdict for verdict, applies in rules.items() if applies), "little")

"""What a script has to repeat: the pages' own choices of rows, values and resamples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engine.arrays import Mask
from engine.confounding.estimand import Estimand, conditional
from engine.confounding.marginal import marginal
from engine.confounding.marginal_hazard import StandardisedSurvival
from engine.confounding.methods import Adjustments
from engine.confounding.scope import averaged_over
from engine.errors import CovaryError
from engine.inference.bootstrap import Interval
from engine.inference.comparison import Comparison, group_rows
from engine.inference.exposure_effect import effect_weights, is_standardised, spans_periods
from engine.model.coding import Coder
from engine.model.fit import Fit
from engine.model.layout import Column as Coefficient
from engine.model.spec import Variable
from engine.prepare.recipe import Trace
from engine.prepare.tree import Node
from engine.study import Study
from engine.survival.groups import SurvivalByGroup
from engine.text import listing
from ui.export.scripts import trees
from ui.views.comparison import comparison_of
from ui.views.confounding.choices import follow_up_end
from ui.views.confounding.methods import adjustments_if_any
from ui.views.data.prepare import traced
from ui.views.data.questions import open_questions
from ui.views.mediation import pte
from ui.views.mediation.resampling import INTERVAL, reps_of
from ui.views.model.crude_curves import by_group

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Contrast:
    """`marginal` is there only where it exists and differs from the conditional estimate."""

    conditional: Estimand
    marginal: Estimand | None

    @property
    def fit(self) -> Fit:
        return self.conditional.fit

    @property
    def time(self) -> float | None:
        return self.marginal.time if isinstance(self.marginal, StandardisedSurvival) else None

    @property
    def compared(self) -> Comparison:
        return self.conditional.compared

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.conditional.covariates

    @property
    def description(self) -> str:
        fit, exposure = self.fit, self.conditional.exposure
        said = (
            f"The estimate is for {exposure}, {self.compared.label}, as a difference in {fit.scale.linear}."
        )
        if modifiers := fit.spec.partners(exposure):
            rows = averaged_over(fit, self.compared, self.conditional.rows)
            said += f" It differs by {listing(modifiers)}, so it is averaged over {rows}"
            said += ", weighted by time at risk." if fit.spec.exposure_time else "."
        if self.of_rates:
            said += " The adjusted figure compares standardised rates, as Covary's finding does."
        return said

    @property
    def of_rates(self) -> bool:
        return self.marginal is not None and is_standardised(self.fit, self.conditional.exposure)

    @property
    def coefficient(self) -> Coefficient | None:
        """The coefficient that is the exposure's estimate, if the model has a plain one."""
        fit, exposure = self.fit, self.conditional.exposure
        if fit.spec.terms_with(exposure) != ((Variable(exposure),),) or exposure in fit.spec.sum_coded:
            return None
        weights = effect_weights(fit, self.compared)
        (places,) = np.nonzero(weights)
        is_plain = len(places) == 1 and np.isclose(weights[places[0]], 1, 1e-12, 0)
        return fit.layout.columns[places[0]] if is_plain else None

    @property
    def averaged(self) -> Node:
        """The condition that picks the rows averaged over."""
        status = self.fit.spec.status
        return self._picking(self.conditional.rows, *([status] if status and self.over_events else []))

    @property
    def over_events(self) -> bool:
        return spans_periods(self.fit, self.fit.spec.partners(self.conditional.exposure))

    def group(self, value: str | float) -> Node:
        """The condition that picks the rows that stand for this value of the exposure."""
        return self._picking(group_rows(self.fit, self.conditional.exposure, value))

    def _picking(self, rows: Mask, *first: str) -> Node:
        exposure = self.conditional.exposure
        return trees.picking(self.fit.frame, rows, (*first, exposure, *self.fit.spec.partners(exposure)))


@dataclass(frozen=True, eq=False)
class Mediated:
    contrast: Contrast
    mediators: tuple[str, ...]
    reps: int
    seed: int
    interval: Interval


@dataclass(frozen=True, eq=False)
class Plan:
    """`left_out` says why a part is missing, and `cautions` are the questions that are still open."""

    trace: Trace
    fit: Fit | None = None
    change: Contrast | None = None
    mediated: Mediated | None = None
    left_out: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    people: Trace | None = None
    curves: SurvivalByGroup | None = None
    adjustments: Adjustments | None = None

    @property
    def contrasts(self) -> list[Contrast]:
        return [each for each in (self.change, self.mediated and self.mediated.contrast) if each]

    @property
    def fits(self) -> list[Fit]:
        return [self.fit, *(each.fit for each in self.contrasts)] if self.fit else []

    @property
    def coders(self) -> dict[Variable, Coder]:
        """Of every variable in any fit; the model's own where it has one."""
        return {v: coder for fit in reversed(self.fits) for v, coder in fit.layout.coders.items()}

    @property
    def exposure(self) -> str:
        return self.contrasts[0].conditional.exposure

    @property
    def has_marginal(self) -> bool:
        return any(each.marginal for each in self.contrasts)

    @property
    def averages_by_length(self) -> bool:
        return any(each.fit.sample.pieces and not each.over_events for each in self.contrasts)

    @property
    def averages_some_rows(self) -> bool:
        return any(not each.conditional.rows.all() for each in self.contrasts)


def _contrast(estimand: Estimand, standardised: Estimand | None) -> Contrast:
    return Contrast(estimand, None if standardised is estimand else standardised)


def _change(study: Study) -> Contrast:
    estimand = study.cached(conditional, study.fit, comparison_of(study))
    standardised, _ = study.cached(marginal, estimand, study.analysis.design, follow_up_end(study))
    return _contrast(estimand, standardised)


def _mediated(study: Study) -> Mediated:
    found = pte.mediation_of(study, bootstrap=False)
    contrast = _contrast(found.estimand, found.standardised)
    return Mediated(contrast, found.mediators, reps_of(study), found.seed, study[INTERVAL])


def _curves(study: Study) -> SurvivalByGroup | None:
    found = by_group(study)
    return found if found and found.curves else None


def plan_of(study: Study) -> Plan:
    """Refuses if the preparation or the model does. Any later part that refuses is left out."""
    _ = study.data
    analysis, done = study.analysis, traced(study)
    if analysis.model is None or not study.fit.names:
        return Plan(done, left_out=("The analysis has no model with a coefficient yet.",))
    left_out = []

    def attempt(part: Callable[[Study], T], name: str) -> T | None:
        try:
            return part(study)
        except CovaryError as refusal:
            left_out.append(f"{name}: {refusal}")
            return None

    cautions = tuple(question.note for question in open_questions(study))
    curves = attempt(_curves, "Survival by group")
    if analysis.exposure is None:
        return Plan(done, study.fit, cautions=cautions, people=study.people, curves=curves)
    change = attempt(_change, "Change in estimate")
    mediated = attempt(_mediated, "PTE") if analysis.mediators else None
    ways = adjustments_if_any(study)
    return Plan(done, study.fit, change, mediated, tuple(left_out), cautions, study.people, curves, ways)

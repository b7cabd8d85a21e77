"""What a script has to repeat: the pages' own choices of rows, values and resamples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engine.confounding.estimand import Estimand, conditional
from engine.confounding.marginal import marginal
from engine.confounding.marginal_hazard import StandardisedSurvival
from engine.errors import CovaryError
from engine.inference.bootstrap import Interval
from engine.inference.comparison import effect_weights
from engine.model.fit import Fit
from engine.model.spec import Variable
from engine.prepare.recipe import Trace, trace
from engine.study import Study
from ui.views.comparison import comparison_of
from ui.views.confounding.choices import follow_up_end
from ui.views.data.questions import open_questions
from ui.views.mediation import pte
from ui.views.mediation.resampling import interval_of, reps_of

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
    def coefficient(self) -> int | None:
        """The place of the coefficient that is the exposure's estimate, if the model has a plain one."""
        fit, exposure = self.fit, self.conditional.exposure
        if fit.spec.terms_with(exposure) != ((Variable(exposure),),) or exposure in fit.spec.sum_coded:
            return None
        weights = effect_weights(fit, self.conditional.compared)
        (places,) = np.nonzero(weights)
        return int(places[0]) if len(places) == 1 and np.isclose(weights[places[0]], 1, 1e-12, 0) else None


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

    @property
    def contrasts(self) -> list[Contrast]:
        return [each for each in (self.change, self.mediated and self.mediated.contrast) if each]

    @property
    def fits(self) -> list[Fit]:
        return [self.fit, *(each.fit for each in self.contrasts)] if self.fit else []


def _contrast(measure: Estimand, standardised: Estimand | None) -> Contrast:
    return Contrast(measure, None if standardised is measure else standardised)


def _change(study: Study) -> Contrast:
    measure = study.cached(conditional, study.fit, comparison_of(study))
    return _contrast(measure, study.cached(marginal, measure, study.analysis.design, follow_up_end(study))[0])


def _mediated(study: Study) -> Mediated:
    found = pte.mediation_of(study, bootstrap=False)
    contrast = _contrast(found.estimand, found.standardised)
    return Mediated(contrast, found.mediators, reps_of(study), found.seed, interval_of(study))


def plan(study: Study) -> Plan:
    """Refuses if the preparation or the model does. Any later part that refuses is left out."""
    _, analysis = study.data, study.analysis
    done = study.cached(trace, study.source, analysis.recipe)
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
    if analysis.exposure is None:
        return Plan(done, study.fit, cautions=cautions)
    change = attempt(_change, "Change in estimate")
    mediated = attempt(_mediated, "PTE") if analysis.mediators else None
    return Plan(done, study.fit, change, mediated, tuple(left_out), cautions)

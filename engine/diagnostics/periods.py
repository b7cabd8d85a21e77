"""Hazard ratios before and after a time, as R's `survSplit` with a coefficient for each period.

Other predictors keep one coefficient throughout.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..arrays import variances_of
from ..data.edit import free_name
from ..data.steps import SplitFollowUp
from ..errors import CovaryError
from ..families import takes
from ..inference.comparison import Comparison, comparisons
from ..inference.contrasts import JointTest, joint_result
from ..inference.exposure_effect import effect_gradient
from ..inference.side_by_side import shared_comparisons
from ..model.estimates import estimate_table
from ..model.fit import Fit
from ..model.follow_up import follow_up_times, split_at
from ..model.spec import ModelSpec, Term, Variable, term_columns
from ..prepare.recipe import trace
from ..prepare.renaming import with_recipe
from ..prepare.survival_suggestions import split_step
from ..study import Study
from ..text import count, listing
from .collinearity import term_places


@dataclass(frozen=True, eq=False)
class Periods:
    """`estimates` are log hazard ratios by comparison and period ("before", "after"); an event at `time`
    itself is before it. `events` counts both periods, and `test` asks whether they differ."""

    time: float
    estimates: pd.DataFrame
    events: tuple[int, int]
    test: JointTest


def median_event_time(fit: Fit) -> float:
    return float(np.median(follow_up_times(fit)[fit.response.y > 0]))


def _changing_terms(spec: ModelSpec, column: str) -> list[Term]:
    """Modifiers change with the period too, or the result would depend on how they are coded."""
    return [term for term in spec.terms if term_columns(term) <= {column, *spec.partners(column)}]


def changing_at(study: Study, column: str, time: float) -> Analysis:
    """With follow-up split at `time`, and the period as a modifier of `column`."""
    analysis, spec, data = study.analysis, study.model, study.prepared
    if not takes(spec, "start") or study.fit.response.censoring is not None:
        raise CovaryError("Only a Cox model can take the two ratios in, since that needs start times.")
    if spec.person and not spec.start:
        raise CovaryError("The model cannot take the two ratios in: one person's rows overlap in time.")
    splits = (step for step in analysis.recipe if isinstance(step, SplitFollowUp))
    step = next((each for each in splits if (each.time, each.begins) == (spec.outcome.column, time)), None)
    if step is None:
        step = replace(split_step(data, spec, time), exposure=free_name(data, "period"))
        done = study.cached(trace, study.source, analysis.recipe)
        analysis = with_recipe(analysis, (*analysis.recipe, step), done)
    assert analysis.model is not None
    products = [(*term, Variable(step.exposure)) for term in ((), *_changing_terms(spec, column))]
    return analysis.with_model(analysis.model.with_terms([*analysis.model.terms, *products]))


def hazard_ratios_by_period(fit: Fit, exposure: str | Comparison, time: float | None = None) -> Periods:
    """Split follow-up at `time`, by default the median of the event times. A `Comparison` sets the unit
    or the two values of a number."""
    times = follow_up_times(fit)
    time = median_event_time(fit) if time is None else float(time)
    if isinstance(exposure, Comparison):
        compared, exposure = shared_comparisons([fit], exposure.column, exposure), exposure.column
    else:
        compared = comparisons(fit, exposure)
    if changing := set(fit.spec.partners(exposure)) & set(fit.response.periods):
        raise CovaryError(
            f"The hazard ratio of {exposure} already changes with {listing(sorted(changing))}. Move the "
            "split by editing its step on the Prepare page, or compare restricted means."
        )
    gradients = np.array([effect_gradient(fit, each) for each in compared])
    after = int(fit.response.y[times > time].sum())
    events = (int(fit.response.y.sum()) - after, after)
    where = f"{count(events[0], 'event')} up to {time:g} and {after:,} after it"
    if not all(events):
        raise CovaryError(f"There are {where}. Choose a time with events on both sides.")
    changing_terms = _changing_terms(fit.spec, exposure)
    own = np.concatenate([at for term, at in term_places(fit).items() if term in changing_terms])
    directions = np.linalg.qr(fit.column_directions[:, own])[0]
    if (found := split_at(fit, time, directions)) is None:
        raise CovaryError(
            f"With {where}, one period has no finite hazard ratio for {exposure}: a group has no events "
            "there. Choose a time nearer the middle of the events.",
            column=exposure,
        )
    estimates, covariance, chi_square = found
    rows = np.array([np.r_[gradient, later * gradient] for gradient in gradients for later in (0, 1)])
    index = pd.MultiIndex.from_product(
        [[each.label for each in compared], ["before", "after"]], names=["comparison", "period"]
    )
    errors = np.sqrt(variances_of(rows, covariance))
    table = estimate_table(rows @ estimates, errors, fit.spec.confidence, fit.df, index)
    return Periods(time, table, events, joint_result(fit, chi_square, directions.shape[1]))

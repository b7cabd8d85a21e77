"""Hazard ratios before and after a time, as R's `survSplit` with a coefficient for each period.

Other predictors keep one coefficient throughout.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import CovaryError
from ..inference.compare import shared_comparisons
from ..inference.comparison import Comparison, comparisons, effect_gradient
from ..inference.contrasts import JointTest, joint_result
from ..model.estimates import estimate_table
from ..model.fit import Fit
from ..model.follow_up import follow_up_times, split_at
from ..model.spec import term_columns
from ..text import count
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


def hazard_ratios_by_period(fit: Fit, exposure: str | Comparison, time: float | None = None) -> Periods:
    """Split follow-up at `time`, by default the median of the event times. A `Comparison` sets the unit
    or the two values of a number."""
    times = follow_up_times(fit)
    time = median_event_time(fit) if time is None else float(time)
    if isinstance(exposure, Comparison):
        compared, exposure = shared_comparisons([fit], exposure.column, exposure), exposure.column
    else:
        compared = comparisons(fit, exposure)
    gradients = np.array([effect_gradient(fit, each) for each in compared])
    after = int(fit.response.y[times > time].sum())
    events = (int(fit.response.y.sum()) - after, after)
    where = f"{count(events[0], 'event')} up to {time:g} and {after:,} after it"
    if not all(events):
        raise CovaryError(f"There are {where}. Choose a time with events on both sides.")
    # Modifiers change with the period too, or the result would depend on how they are coded.
    involved = {exposure, *fit.spec.partners(exposure)}
    own = np.concatenate([at for term, at in term_places(fit).items() if term_columns(term) <= involved])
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
    errors = np.sqrt(((rows @ covariance) * rows).sum(axis=1))
    table = estimate_table(rows @ estimates, errors, fit.spec.confidence, fit.df, index)
    return Periods(time, table, events, joint_result(fit, chi_square, directions.shape[1]))

"""Kaplan–Meier's curve, and the limits of any survival curve."""

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..model.estimates import critical_value


def survival_limits(
    value: Floats, error: Floats, confidence: float, df: float = np.inf
) -> tuple[Floats, Floats]:
    """Limits on the log scale, capped at 1, as R's `survfit` gives by default."""
    with np.errstate(all="ignore"):
        factor = np.exp(critical_value(confidence, df) * error / value)
        return value / factor, np.minimum(value * factor, 1)


def kaplan_meier(
    time: Floats, event: Floats, confidence: float = 0.95, weights: Floats | None = None
) -> pd.DataFrame:
    """By distinct time: `at_risk`, `events`, and the survival `estimate` with Greenwood's error. That does
    not hold with sampling `weights`, so then there is none."""
    times, places = np.unique(time, return_inverse=True)
    events = np.bincount(places, event if weights is None else event * weights)
    at_risk = np.cumsum(np.bincount(places, weights)[::-1])[::-1]
    estimate = np.cumprod(1 - events / at_risk)
    with np.errstate(all="ignore"):
        error = estimate * np.sqrt(np.cumsum(events / at_risk / (at_risk - events)))
    error = error if weights is None else error * np.nan
    low, high = survival_limits(estimate, error, confidence)
    columns = {"at_risk": at_risk, "events": events, "estimate": estimate, "std_error": error}
    return pd.DataFrame({**columns, "conf_low": low, "conf_high": high}, index=pd.Index(times, name="time"))


def median_survival(curve: pd.DataFrame) -> float:
    """When a Kaplan–Meier curve reaches a half; NaN if never. Where it rests at exactly a half before falling
    again, the middle of that stretch, as in R."""
    times = [curve.index[curve["estimate"] <= 0.5 + slack] for slack in (1e-9, -1e-9)]
    return float(np.mean([each[0] for each in times if len(each)] or np.nan))

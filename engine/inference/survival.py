"""The limits of any survival curve."""

import numpy as np

from ..arrays import Floats
from ..model.estimates import critical_values


def survival_limits(
    value: Floats, error: Floats, confidence: float, df: Floats | float = np.inf, most: float = 1
) -> tuple[Floats, Floats]:
    """Limits on the log scale, capped at `most`, as R's `survfit` gives by default."""
    with np.errstate(all="ignore"):
        factor = np.where(error == 0, 1, np.exp(critical_values(confidence, df) * error / value))
        return value / factor, np.minimum(value * factor, most)

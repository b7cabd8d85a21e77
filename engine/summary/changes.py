"""When another analysis gives another answer. Under a correct model it rarely should."""

import math
from typing import Literal

from ..influence.refits import LEAST_SHIFT, SIZE
from ..model.estimates import Estimate

Change = Literal["sign", "certainty", "size"]  # the gravest first
CHANCE_SHIFT = 2.5  # standard errors of the shift
WIDER = 1.5  # times the standard error
_HAIR = 0.7  # between two z statistics: P = 0.02 and P = 0.10 lie this far apart


def _z(estimate: Estimate) -> float:
    return estimate.estimate / estimate.std_error


def is_as_clear(main: Estimate, other: Estimate) -> bool:
    return abs(_z(main) - _z(other)) < _HAIR


def _crosses(main: Estimate, other: Estimate) -> bool:
    return main.covers_zero != other.covers_zero and not is_as_clear(main, other)


def is_resized(main: Estimate, other: Estimate) -> bool:
    return abs(other.estimate - main.estimate) >= SIZE * abs(main.estimate)


def change_of_estimate(main: Estimate, other: Estimate, chance: float | None = None) -> Change | None:
    """Two estimates of one thing from the same data, one of them efficient, differ by `chance` with the
    difference of their variances (Hausman 1978). So a noisier estimate may stray further, and an interval
    that only widens, as a curve's or a weighting's must, changes nothing."""
    chance = abs(other.std_error**2 - main.std_error**2) if chance is None else chance
    least = max(CHANCE_SHIFT * math.sqrt(chance), LEAST_SHIFT * main.std_error)
    if (main.covers_zero and other.covers_zero) or abs(other.estimate - main.estimate) < least:
        return None
    if not (main.covers_zero or other.covers_zero) and main.estimate * other.estimate < 0:
        return "sign"
    if _crosses(main, other):
        return "certainty"
    return "size" if is_resized(main, other) else None


def change_of_errors(main: Estimate, other: Estimate) -> Change | None:
    """For an analysis whose standard error is the better one."""
    wider = other.std_error >= WIDER * main.std_error and not main.covers_zero
    return "certainty" if wider or _crosses(main, other) else None

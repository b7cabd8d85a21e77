"""What losing each row would do to an estimate and to its standard error, without a refit."""

import numpy as np

from ..arrays import Floats
from .fit import Fit

_NUDGE = 0.01  # standard errors


def first_order_deletions(fit: Fit, gradient: Floats) -> tuple[Floats, Floats]:
    """Without each row: the fall in an estimate, and the relative rise in its standard error."""
    direction = fit.bread @ gradient
    variance = float(gradient @ direction)
    drift = _information_drift(fit, direction / np.sqrt(variance))
    (pull, drifting), own, room = fit.deletion_parts(np.array([direction, drift]))
    rise = (own / variance - drifting) / room
    if fit.robust:
        totals, clusters = fit.sample.by_unit(pull), fit.sample.clusters
        shared = totals if clusters is None else totals[clusters]
        rise = 2 * rise + pull * (pull - 2 * shared) / (totals @ totals)
    else:
        rise += fit.variance_rise(room)
    return pull / room, np.sqrt(np.maximum(1 + rise, 0)) - 1


def _information_drift(fit: Fit, direction: Floats) -> Floats:
    """The information moves with the estimates. Its derivative is a second difference of the score."""
    if fit.likelihood.quadratic:
        return np.zeros_like(direction)
    behind, here, ahead = (
        fit.likelihood.derivatives((fit.parameters + step * direction)[None], False)[0][0]
        for step in (-_NUDGE, 0, _NUDGE)
    )
    return fit.bread @ (behind - 2 * here + ahead) / _NUDGE**2

"""What losing each row would do to an estimate: to first order, or by refits where they are affordable."""

from contextlib import suppress

import numpy as np

from ..arrays import Floats, Ints
from ..errors import CovaryError
from .fit import Fit
from .refit import weightings_at_once
from .solver import maximise

_NUDGE = 0.01  # standard errors
_ROWS, _CELLS = 60_000, 1_000_000  # over all the refits; cells are rows times coefficients
_ONE_BY_ONE = 20  # refits, where they cannot be batched


def refits_afforded(fit: Fit) -> int:
    """How many units are each left out in a refit: all, in small data. Least squares needs none for rows."""
    if fit.likelihood.quadratic and fit.deleted_unit == "row":
        return 0
    most = min(_ROWS // fit.n, _CELLS // fit.jacobian.size)
    return min(most // 4, _ONE_BY_ONE) if fit.family.correlated else most


def refitted_falls(fit: Fit, units: Ints) -> Floats:
    """The fall in the parameters without each of these units, (units, parameters).

    Where that separates the outcome, the fall is as far as the climb went: huge for the estimates that run
    away, and at its limit for the others. NaN where the climb could not start, as when a level is lost.
    """
    grouping, basis = None if fit.deleted_unit == "row" else fit.sample.grouping, fit.space.basis
    codes = np.arange(fit.n) if grouping is None else grouping.codes
    start, falls = (fit.parameters @ basis)[None], np.full((len(units), basis.shape[1]), np.nan)
    size = 1 if fit.family.correlated else weightings_at_once(fit)
    for first in range(0, len(units), size):
        part = slice(first, first + size)
        without = fit.reduced_likelihood.weighted((codes != units[part, None]).astype(float))
        with suppress(CovaryError):
            found = fit.maximum(without, None) if fit.family.correlated else maximise(without, start)
            moved = start - found.working
            falls[part] = np.where((found.ok | moved.any(axis=1))[:, None], moved, np.nan)
    return falls @ basis.T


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

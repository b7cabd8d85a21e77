"""Maximises a batch of likelihoods at once, which makes many refits quick.

The matrix's columns are orthonormal with a mean square of 1, so the length of a step is the root mean
square change that it makes to the linear predictor. Under separation steps never shrink, which is how it
shows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from .. import progress
from ..arrays import Floats, Mask
from .likelihood import Likelihood

_SINGULAR = 1e-12
_LONGEST_STEP = 3.0  # or as far again as the estimates have come, which a far outlier can call for
_NEAR = 0.12
# The last step is taken too, which leaves about its square (Newton), its power 1.5 (Newton, with each
# curvature used twice) or a tenth of it (BFGS).
_NEWTON_TOLERANCE = 3e-5
_REUSED_TOLERANCE = 5e-6
_BFGS_TOLERANCE = 3e-7


# From a start to the maxima of a batch, and whether each was found.
Climb = Callable[[Likelihood, Floats], tuple[Floats, Mask]]


class _Place(NamedTuple):
    working: Floats
    score: Floats
    inverse: Floats


@dataclass(frozen=True, eq=False)
class Solution:
    working: Floats
    ok: Mask
    likelihood: Likelihood

    @property
    def dispersions(self) -> list[float | None]:
        """Each problem's α, where the family has one."""
        alphas, size = self.likelihood.dispersion, len(self.ok)
        return [None] * size if alphas is None else np.broadcast_to(alphas[:, 0], size).tolist()


def inverted(curvature: Floats, basis: Floats | None = None) -> Floats:
    """Inverses of a batch of symmetric matrices, within the span of any `basis`; NaN where singular."""
    if basis is not None:
        return basis @ inverted(basis.T @ curvature @ basis) @ basis.T
    try:
        inverse = np.linalg.inv(curvature)
    except np.linalg.LinAlgError:
        inverse = np.full(curvature.shape, np.nan)
    # The diagonals bound the condition number. Eigenvalues cost far more, so they only settle doubts.
    sizes = [np.abs(np.einsum("...ii->...i", each)).sum(axis=1) for each in (curvature, inverse)]
    if (doubtful := ~(sizes[1] < 1e-2 / _SINGULAR / np.maximum(sizes[0], 1))).any():
        values, vectors = np.linalg.eigh(np.nan_to_num(curvature[doubtful], nan=0, posinf=0, neginf=0))
        values[values[:, 0] <= _SINGULAR * np.maximum(values[:, -1], 1)] = np.nan
        inverse[doubtful] = (vectors / values[:, None, :]) @ vectors.swapaxes(1, 2)
    return inverse


def maximise(
    likelihood: Likelihood,
    start: Floats,
    inverse: Floats | None = None,
    retune: bool = True,
    basis: Floats | None = None,
    tolerance: float = _BFGS_TOLERANCE,
    score: Floats | None = None,
) -> Solution:
    """Newton's method, within any `basis`; or BFGS from the given inverse curvatures, whose range the steps
    never leave, until a step is shorter than `tolerance`. It takes the `score` at `start`, if that is known.

    `start` has one row per problem, or one for all. Without `retune` a dispersion stays as it is.
    """
    if not start.shape[1]:
        climb: Climb = _stay
    elif inverse is not None:
        climb = partial(_bfgs, inverse=inverse, tolerance=tolerance, score=score)
    elif likelihood.quadratic:
        climb = partial(_least_squares, basis=basis)
    else:
        climb = partial(_newton, basis=basis)
    with np.errstate(all="ignore"):
        if retune:
            return with_dispersion(climb, likelihood, start)
        return Solution(*climb(likelihood, start), likelihood)


def with_dispersion(climb: Climb, likelihood: Likelihood, start: Floats) -> Solution:
    """Find the coefficients and any dispersion in turn, as `MASS::glm.nb` does."""
    working, ok = climb(likelihood, start)
    for _ in range(400):  # a few rounds usually do, but with few counts it takes a hundred
        reached = np.where(ok[:, None], working, start)
        if (retuned := likelihood.retuned(reached)) is None:
            return Solution(working, ok, likelihood)
        likelihood = retuned
        moved, again = climb(likelihood, reached)
        change = np.abs(moved - working).max(axis=1, initial=0)
        working, ok = np.where(ok[:, None], moved, working), ok & again
    return Solution(working, ok & (change < _BFGS_TOLERANCE), likelihood)


def _problems(likelihood: Likelihood, start: Floats) -> int:
    return max(len(start), 1 if likelihood.weights is None else len(likelihood.weights))


def _stay(likelihood: Likelihood, start: Floats) -> tuple[Floats, Mask]:
    size = _problems(likelihood, start)
    return np.empty((size, 0)), np.ones(size, bool)


def _newton_parts(likelihood: Likelihood, at: Floats, basis: Floats | None) -> tuple[Floats, Floats]:
    """The score and the inverse curvature."""
    score, curvature = likelihood.derivatives(at)
    assert curvature is not None
    return score, inverted(curvature, basis)


def _least_squares(likelihood: Likelihood, start: Floats, basis: Floats | None) -> tuple[Floats, Mask]:
    score, inverse = _newton_parts(likelihood, start, basis)
    working = start + _times(inverse, score)
    return working, np.isfinite(working.sum(axis=1))


def _newton(likelihood: Likelihood, start: Floats, basis: Floats | None) -> tuple[Floats, Mask]:
    """A batch's curvatures cost far more than its scores, so there each is used twice. From a near
    start the first is used only once, since the second then sees the climb to its end."""
    alone = _problems(likelihood, start) == 1
    first = _Place(start, *_newton_parts(likelihood, start, basis))
    near = np.linalg.norm(_times(first.inverse, first.score), axis=1).mean() < _NEAR
    afresh = cycle([True] if alone else [near, not near])

    def advance(likelihood: Likelihood, here: _Place, step: Floats) -> tuple[Floats, Floats]:
        if next(afresh):
            return _newton_parts(likelihood, here.working + step, basis)
        return likelihood.derivatives(here.working + step, False)[0], here.inverse

    tolerance, turns = (_NEWTON_TOLERANCE, 80) if alone else (_REUSED_TOLERANCE, 120)
    return _ascend(likelihood, first, advance, tolerance, turns)


def _bfgs(
    likelihood: Likelihood, start: Floats, inverse: Floats, tolerance: float, score: Floats | None
) -> tuple[Floats, Mask]:
    def advance(likelihood: Likelihood, here: _Place, step: Floats) -> tuple[Floats, Floats]:
        score = likelihood.derivatives(here.working + step, False)[0]
        return score, _updated(here.inverse, step, here.score - score)

    first = _Place(start, likelihood.derivatives(start, False)[0] if score is None else score, inverse)
    return _ascend(likelihood, first, advance, tolerance, turns=30)


def _ascend(
    likelihood: Likelihood,
    first: _Place,
    advance: Callable[[Likelihood, _Place, Floats], tuple[Floats, Floats]],
    tolerance: float,
    turns: int,
) -> tuple[Floats, Mask]:
    """Take bounded steps, and halve those that overshoot, until one is shorter than `tolerance`. `advance`
    gives the score and inverse curvature after a step. Once half the batch has finished, it is set aside."""
    size = _problems(likelihood, first.working)
    working, score, inverse = (np.broadcast_to(part, (size, *part.shape[1:])) for part in first)
    working, step = working.copy(), _times(inverse, score)
    ok, batch, live, halved = np.zeros(size, bool), np.arange(size), np.ones(size, bool), np.zeros(size, bool)
    for _ in range(turns):
        progress.pulse()
        length = np.linalg.norm(step, axis=1)
        done = live & ~halved & (length < tolerance)
        working[batch[done]] += step[done]
        ok[batch[done]] = True
        live &= ~done & np.isfinite(length)
        if not live.any():
            break
        longest = np.maximum(_LONGEST_STEP, np.linalg.norm(working[batch], axis=1))
        step = np.where(live[:, None], step * np.minimum(1, longest / length)[:, None], 0)
        if live.mean() <= 0.5:
            likelihood = likelihood.among(np.flatnonzero(live))
            batch, step, score, inverse = batch[live], step[live], score[live], inverse[live]
            live = live[live]
        ahead, better = advance(likelihood, _Place(working[batch], score, inverse), step)
        # A slope that has turned steeply downhill, or overflowed, means the step overshot.
        halved = ~((ahead * step).sum(axis=1) >= -0.5 * (score * step).sum(axis=1))
        working[batch[~halved]] += step[~halved]
        inverse = np.where(halved[:, None, None], inverse, better)
        score = np.where(halved[:, None], score, ahead)
        step = np.where(halved[:, None], step / 2, _times(inverse, score))
    return working, ok


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _updated(inverse: Floats, step: Floats, drop: Floats) -> Floats:
    """BFGS's update of inverse curvatures, by the drop in score that a step brought."""
    bend = (step * drop).sum(axis=1)[:, None, None]
    carried = _times(inverse, drop)
    cross = step[:, :, None] * carried[:, None, :]
    stretch = 1 + (drop * carried).sum(axis=1)[:, None, None] / bend
    return inverse + (stretch * step[:, :, None] * step[:, None, :] - cross - cross.swapaxes(1, 2)) / bend

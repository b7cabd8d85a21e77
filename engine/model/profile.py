"""Limits and tests from a likelihood's profile, for estimates whose likelihood is far from normal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..arrays import Floats, slabs, variances_of
from .estimates import critical_value
from .likelihood import Likelihood
from .solver import Solution, inverted, maximise

_ROUGH = 1e-5  # the height of a maximum is out by only the square of this
_RESTARTS, _MOST_TRIES = 30, 80
_NEARLY_NORMAL = 0.2  # the longest step from Wald's limit, in standard errors
_SETTLED = 2e-3  # the last step; the limit is out by less than its square
_QUICK_TRIES = 4
_RUGGED = 1000  # cells of a matrix, up to which a likelihood is searched for other peaks
_PROBES = np.array([-6.0, -2.0, 2.0, 6.0])  # standard errors


def climb(likelihood: Likelihood, start: Floats, tolerance: float, held: Floats | None = None) -> Solution:
    """BFGS, started again from a fresh curvature until it settles. Each problem's `held` gradients,
    (batch, gradients, columns), keep their products with `start`."""
    working, ok = start.copy(), np.zeros(len(start), bool)
    for _ in range(_RESTARTS):
        left = np.flatnonzero(~ok)
        score, curvature = likelihood.derivatives(working[left])
        assert curvature is not None
        inverse = inverted(curvature)
        if held is not None:
            along = held[left] @ inverse
            inverse -= along.swapaxes(1, 2) @ np.linalg.solve(along @ held[left].swapaxes(1, 2), along)
        found = maximise(likelihood, working[left], inverse, tolerance=tolerance, score=score)
        working[left], ok[left] = found.working, found.ok
        if ok.all():
            break
    return Solution(working, ok, likelihood)


@dataclass(frozen=True, eq=False)
class Profile:
    """`likelihood` is in the coordinates of `basis`, and is greatest at `parameters`."""

    likelihood: Likelihood
    basis: Floats
    parameters: Floats

    @cached_property
    def _best(self) -> Floats:
        return self.parameters @ self.basis

    @cached_property
    def _height(self) -> float:
        return float(self.likelihood.log_likelihood(self._best[None])[0])

    @cached_property
    def _height_at_origin(self) -> float:
        return float(self.likelihood.log_likelihood(0 * self._best[None])[0])

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.likelihood.information(self._best))

    @cached_property
    def _known(self) -> dict[tuple[bytes, float, bool], Floats]:
        return {}

    def _fall(self, start: Floats, held: Floats) -> tuple[Floats, Floats]:
        """The constrained maxima, and twice the fall in the log-likelihood there; NaN if not found."""
        found = climb(self.likelihood, start, _ROUGH, held)
        fall = 2 * (self._height - self.likelihood.log_likelihood(found.working))
        return found.working, np.where(found.ok, np.maximum(fall, 0), np.nan)

    def _to_zero(self, held: Floats) -> tuple[Floats, Floats]:
        """`_fall` with each set of gradients at zero. The search starts from the better of the quadratic
        guess and the origin, which meets every such constraint."""
        along = held @ self._inverse
        moves = np.linalg.solve(along @ held.swapaxes(1, 2), (held @ self._best)[:, :, None])
        guess = self._best - (along * moves).sum(axis=1)
        better = self.likelihood.log_likelihood(guess) >= self._height_at_origin
        found, fall = self._fall(guess * better[:, None], held)
        if (lost := np.isnan(fall)).any():
            found[lost], fall[lost] = self._fall(0 * guess[lost], held[lost])
        return found, fall

    def distance(self, constraints: Floats) -> float:
        """The likelihood ratio χ² for independent gradients all being zero."""
        if not len(constraints):
            return 0.0
        return float(self._to_zero(np.linalg.qr((constraints @ self.basis).T)[0].T[None])[1][0])

    def _near_reach(self, gradients: Floats, critical: float) -> Floats:
        """`_reach` in a step or two from Wald's limit, or NaN where the likelihood is far from normal. Each
        step goes to the limit of a parabola with the present height and score (Venzon and Moolgavkar
        1988)."""
        units = gradients / np.sqrt(variances_of(gradients, self._inverse))[:, None]
        working = self._best + critical * units @ self._inverse
        reach, live = np.full(len(units), np.nan), np.arange(len(units))
        for _ in range(_QUICK_TRIES):
            score = self.likelihood.derivatives(working[live], False)[0]
            above = 2 * (self.likelihood.log_likelihood(working[live]) - self._height) + critical**2
            pull = score + np.sqrt(above + variances_of(score, self._inverse))[:, None] * units[live]
            working[live] += pull @ self._inverse
            length = np.sqrt(variances_of(pull, self._inverse))
            done = live[length < _SETTLED]
            reach[done] = ((working[done] - self._best) * gradients[done]).sum(axis=1)
            if not len(live := live[(length >= _SETTLED) & (length < _NEARLY_NORMAL)]):
                break
        return reach

    def _reach(self, gradients: Floats, critical: float, inside: Floats) -> tuple[Floats, Floats]:
        """How far each estimate can rise before the root of its χ² is `critical`, and the maximum there.
        That root is nearly straight in the estimate, so Newton's method finds it, from a point `inside` the
        interval. A limit that cannot be found is infinite."""
        paths = gradients @ self._inverse
        variances = (paths * gradients).sum(axis=1)
        paths /= variances[:, None]
        size, errors = len(gradients), np.sqrt(variances)
        at, working = ((inside - self._best) * gradients).sum(axis=1), inside.copy()
        reach = at + critical * errors
        low, high, live = at.copy(), np.full(size, np.inf), np.arange(size)
        for _ in range(_MOST_TRIES):
            now, start = reach[live], working[live] + (reach - at)[live, None] * paths[live]
            found, fall = self._fall(start, gradients[live, None])
            root, fitted = np.sqrt(fall), live[np.isfinite(fall)]
            slope = -(self.likelihood.derivatives(found, False)[0] * paths[live]).sum(axis=1) / root
            moved = found[np.isfinite(fall)] - working[fitted]
            paths[fitted] = moved / (reach - at)[fitted, None]
            working[fitted], at[fitted] = working[fitted] + moved, reach[fitted]
            low[live], high[live] = np.where(root < critical, (now, high[live]), (low[live], now))
            # A bracket that closes short of the goal was set on a lower peak of the likelihood.
            high[live[(root < critical) & (high[live] - now < 0.02 * errors[live])]] = np.inf
            ahead = np.minimum(now + (critical - root) / slope, 3 * now)
            done = np.abs(ahead - now) < 1e-4 * errors[live]
            inside = done | ((low[live] < ahead) & (ahead < high[live]))
            reach[live] = np.where(inside, ahead, np.minimum((low + high)[live] / 2, 2 * now))
            if not len(live := live[~done]):
                break
        reach[live] = np.inf
        return reach, working

    def _highest(self, working: Floats, gradients: Floats) -> tuple[Floats, Floats]:
        """`_fall` at the highest peak that is found by starting some way from each point, along each axis."""
        paths = gradients @ self._inverse
        axes = np.linalg.cholesky(self._inverse).T
        shares = (axes @ gradients.T / (paths * gradients).sum(axis=1)).T
        moves = axes - shares[:, :, None] * paths[:, None]  # which leave each estimate as it is
        starts = np.concatenate([working[:, None] + size * moves for size in _PROBES], axis=1)
        held = np.repeat(gradients, starts.shape[1], axis=0)
        found, fall = self._fall(flat := starts.reshape(held.shape), held[:, None])
        fall[~(np.abs(((found - flat) * held).sum(axis=1)) < 1e-6) | np.isnan(fall)] = np.inf
        best = fall.reshape(len(working), -1).argmin(axis=1) + starts.shape[1] * np.arange(len(working))
        return found[best], fall[best]

    def _far_reach(self, gradients: Floats, critical: float, inside: Floats) -> Floats:
        """`_reach`, on the highest peak: with few rows the penalised likelihood can have several."""
        reach, working = self._reach(gradients, critical, inside)
        if self.likelihood.matrix.size <= _RUGGED:
            higher, fall = self._highest(working, gradients)
            if (short := np.isfinite(reach) & (fall < critical**2 - 0.01)).any():
                reach[short] = self._reach(gradients[short], critical, higher[short])[0]
        return reach

    def _inference(self, gradients: Floats, confidence: float, tested: bool) -> Floats:
        values, critical = gradients @ self._best, critical_value(confidence)
        both = np.vstack([-gradients, gradients])
        with np.errstate(all="ignore"):
            reach = self._near_reach(both, critical)
            if (far := np.isnan(reach)).any():
                reach[far] = self._far_reach(both[far], critical, np.tile(self._best, (far.sum(), 1)))
            at_zero, fall = gradients, np.full(len(gradients), np.nan)
            if tested or far.any():
                at_zero, fall = self._to_zero(gradients[:, None])
            # Where the test keeps zero and a limit stops short of it, that limit followed a lower peak.
            if (short := np.tile(fall < critical**2, 2) & (reach < np.r_[values, -values])).any():
                reach[short] = self._far_reach(both[short], critical, np.tile(at_zero, (2, 1))[short])
        root, (down, up) = np.sign(values) * np.sqrt(fall), reach.reshape(2, -1)
        return np.column_stack([root, 2 * special.ndtr(-np.abs(root)), values - down, values + up])

    def inference(self, gradients: Floats, confidence: float, tested: bool = True) -> Floats:
        """By gradient: the signed root of its χ² and its P value, which may be NaN unless `tested`, and its
        two limits. Gradients that differ only in length share the work, as do a straight line's points."""
        gradients = gradients @ self.basis
        lengths = np.linalg.norm(gradients, axis=1)
        result = np.full((len(gradients), 4), np.nan)
        result[lengths == 0, 2:] = 0
        usable = np.flatnonzero(lengths > 0)
        units = gradients[usable] / lengths[usable, None]
        keys = [((unit.round(10) + 0.0).tobytes(), confidence, tested) for unit in units]
        new = list({key: at for at, key in enumerate(keys) if key not in self._known}.values())
        for some in slabs(len(new), len(self.likelihood.matrix)) if new else ():
            found = self._inference(units[new[some]], confidence, tested)
            self._known.update(zip((keys[at] for at in new[some]), found, strict=True))
        result[usable] = np.reshape([self._known[key] for key in keys], (-1, 4))
        result[:, 2:] *= lengths[:, None]
        return result

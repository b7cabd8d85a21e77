"""Fits many subsets to one weighting of the rows: the inner loop of every search.

`submodels` makes a whole `Fit` of each subset and `Refitter` takes one subset at a time. A search inside a
resample needs neither, but it does need an answer where they give up. So a level that the weighting lost is
treated as the average level, and under separation the likelihood is taken at its limit, as R takes it.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..model.fit import Fit
from ..model.likelihood import Likelihood
from ..model.refit import Refits, batch_size
from ..model.solver import maximise
from .pool import Pool

_SHORTEST_STEP = 1e-5  # the last is taken too, which leaves about a tenth of it
_SETTLED = 1e-6  # what a further step could still take off the deviance


@dataclass(frozen=True, eq=False)
class Scores:
    """A row per subset. `deviance` is −2 log-likelihood."""

    working: Floats
    deviance: Floats
    rank: Ints


@dataclass(frozen=True, eq=False)
class _Start:
    """A model whose subsets are sought, with its likelihood, score and information under the weighting."""

    working: Floats
    likelihood: Likelihood
    score: Floats
    information: Floats
    gram: Floats


@dataclass(frozen=True, eq=False)
class Scorer:
    """`weights` are frequencies, one per row; without them every row counts once."""

    pool: Pool
    weights: Floats | None = None
    _starts: dict[bytes, _Start] = field(default_factory=dict)
    _maxima: dict[bytes, tuple[Floats, float]] = field(default_factory=dict)
    _separated: dict[bytes, tuple[Likelihood, Mask, Floats]] = field(default_factory=dict)

    @property
    def fit(self) -> Fit:
        return self.pool.fit

    @cached_property
    def n(self) -> float:
        return self.fit.n if self.weights is None else float(self.weights.sum())

    @cached_property
    def bic_penalty(self) -> float:
        """The log of the rows or, for Cox, of the events."""
        y = self.fit.response.y
        events = y.sum() if self.weights is None else y @ self.weights
        return float(np.log(self.n if self.fit.family.has_leverage else events))

    @cached_property
    def full(self) -> Scores:
        return self(self.pool.everything[None])

    def __call__(self, subsets: Mask) -> Scores:
        return Scores(*self._fitted(subsets, measured=True), self.pool.ranks(subsets))

    def _fitted(self, subsets: Mask, measured: bool) -> tuple[Floats, Floats]:
        """Estimates and deviances. The latter cost a pass over the rows, and may be NaN unless `measured`."""
        size = max(1, (1 << 22) // max(len(self.pool.owners), 1) ** 2)  # each has a matrix to solve
        if self.fit.likelihood.quadratic:
            parts = [self._least_squares(subsets[at : at + size]) for at in range(0, len(subsets), size)]
            return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        known = (self._maxima.get(subset.tobytes()) for subset in subsets)
        new = subsets[[each is None or (measured and np.isnan(each[1])) for each in known]]
        size = min(size, batch_size(self.fit.n, self.fit))
        for absent, places in self._by_limits(new):
            for first in range(0, len(places), size):
                progress.report(first / len(places))
                self._climb(self._start(absent), new[places[first : first + size]], measured)
        working, deviance = zip(*(self._maxima[subset.tobytes()] for subset in subsets), strict=True)
        return np.array(working), np.array(deviance)

    def predictions(self, subsets: Mask) -> Floats:
        """Each subset's linear predictor in every row, weighted or not, (subsets, rows)."""
        eta = self._fitted(subsets, measured=False)[0] @ self.fit.jacobian.T
        for absent, places in self._by_limits(subsets):
            if (offset := self._parent(absent).likelihood.offset) is not None:
                eta[places] += offset
        return eta

    def drifts(self, subsets: Mask) -> dict[int, Floats]:
        """By place, for the subsets fitted so far that have no finite estimates: what one more step towards
        their limit would add to the linear predictor.

        The climb starts afresh, since the batch's may have gone so far that no slope is left to follow.
        """
        climbs = {place: self._separated.get(subset.tobytes()) for place, subset in enumerate(subsets)}
        matrix = self.fit.jacobian
        with np.errstate(all="ignore"):
            return {place: matrix @ self._limit(*climb)[2] for place, climb in climbs.items() if climb}

    def _by_limits(self, subsets: Mask) -> list[tuple[Mask, Ints]]:
        """Subsets that lack the same factors with infinite levels share an offset, and so a likelihood."""
        if not self.fit.infinite_levels:
            return [(~self.pool.everything, np.arange(len(subsets)))]
        pinning = self.pool.mask((limit.variable,) for limit in self.fit.infinite_levels)
        kinds, kind = np.unique(pinning & ~subsets, axis=0, return_inverse=True)
        return [(absent, np.flatnonzero(kind == place)) for place, absent in enumerate(kinds)]

    def _parent(self, absent: Mask) -> Fit:
        return Refits(self.fit).model(self.pool.chosen(~absent)) if absent.any() else self.fit

    def _start(self, absent: Mask) -> _Start:
        if (key := absent.tobytes()) not in self._starts:
            parent, directions = self._parent(absent), self.pool.directions
            likelihood = _weighted(parent, self.weights)
            information = (
                parent.information if self.weights is None else likelihood.information(parent.parameters)
            )
            sizes = np.linalg.eigvalsh(information)
            largest = max(sizes.max(initial=0), 1)
            # The ridge only settles directions about which the rows say nothing.
            flat = 1e-8 if likelihood.quadratic else 1e-5
            ridge = largest * (flat if sizes.min(initial=largest) < 1e-9 * largest else 1e-14)
            gram = directions.T @ information @ directions + np.diag(ridge * (self.pool.owners >= 0))
            score = likelihood.derivatives(parent.parameters[None], False)[0][0]
            self._starts[key] = _Start(parent.parameters, likelihood, score, information, gram)
        return self._starts[key]

    def _solved(self, start: _Start, held: Mask, right: Floats) -> Floats:
        """Each subset's inverse information, times `right`."""
        gram = np.where(held[:, :, None] & held[:, None, :], start.gram, np.eye(held.shape[1]))
        directions = self.pool.directions
        return directions @ np.linalg.solve(gram, held[:, :, None] * (directions.T @ right))

    @cached_property
    def _squares(self) -> float:
        """The weighted sum of squared residuals at the fit's own estimates."""
        likelihood = self._start(~self.pool.everything).likelihood
        squares = likelihood.residuals(self.fit.parameters) ** 2
        return float(squares.sum() if likelihood.weights is None else squares @ likelihood.weights[0])

    @cached_property
    def _variance(self) -> float:
        """About the fit's own mean, since the intercept's coordinate comes first."""
        slopes = self.fit.parameters[int(self.fit.spec.intercept) :]
        return float(slopes @ slopes) + self.fit.residual_variance

    def _least_squares(self, subsets: Mask) -> tuple[Floats, Floats]:
        start = self._start(~self.pool.everything)
        right = (start.information @ start.working + start.score)[:, None]
        working = self._solved(start, self.pool.held(subsets), right)[:, :, 0]
        moved = working - start.working
        added = ((moved @ start.information - 2 * start.score) * moved).sum(axis=1)
        return working, self.deviance_of(self._squares + added)

    def deviance_of(self, squares: Floats) -> Floats:
        """From a linear model's residual sums of squares. Exact fits tie, whatever their rounding."""
        return self.n * (np.log(2 * np.pi * np.maximum(squares / self.n, 1e-13 * self._variance)) + 1)

    def squares_of(self, deviance: Floats) -> Floats:
        return self.n * np.exp(deviance / self.n - 1) / (2 * np.pi)

    def cross_products(self) -> Floats:
        """A linear model's weighted sums of products of the pool's directions and, last, the outcome.

        The outcome is taken about its mean, which the intercept restores, so that its digits are kept.
        """
        start, directions = self._start(~self.pool.everything), self.pool.directions
        squares, score = self._squares, start.score
        slopes = np.r_[0, start.working[1:]]
        along = start.information @ slopes + score
        products = directions.T @ along
        gram = directions.T @ start.information @ directions
        return np.block([[gram, products[:, None]], [products, squares + slopes @ (along + score)]])

    def press(self, subsets: Mask) -> Floats:
        """Σ(residual / (1 − leverage))² of linear models, for weights of 0 or 1; NaN with a leverage of 1."""
        start = self._start(~self.pool.everything)
        matrix, result = start.likelihood.matrix, np.full(len(subsets), np.nan)
        for place, (held, working) in enumerate(
            zip(self.pool.held(subsets), self(subsets).working, strict=True)
        ):
            bread = self._solved(start, held[None], np.eye(len(working)))[0]
            room = 1 - np.einsum("ji,ji->i", bread @ matrix.T, matrix.T)
            if room.min() > 1e-6:
                result[place] = ((start.likelihood.residuals(working) / room) ** 2).sum()
        return result

    def _climb(self, start: _Start, subsets: Mask, measured: bool) -> None:
        """From the maximum of the likelihood's quadratic approximation to the true one."""
        held, keys = self.pool.held(subsets), [subset.tobytes() for subset in subsets]
        inverse = self._solved(start, held, np.eye(len(start.working)))
        # This leaves the inverse as it is, except in flat directions, where it would magnify rounding.
        onto = inverse @ start.information
        steady = onto @ inverse
        guess = onto @ start.working + steady @ start.score
        unknown = (np.zeros(len(start.working)), self.fit.dispersion or 0.0)
        shifts, alphas = map(np.array, zip(*(self.pool.hints.get(key, unknown) for key in keys), strict=True))
        likelihood = start.likelihood
        if likelihood.dispersion is not None:
            likelihood = replace(likelihood, dispersion=alphas[:, None])
        with np.errstate(all="ignore"):
            working, ok, likelihood = _maximised(
                likelihood, guess + (onto @ shifts[:, :, None])[:, :, 0], steady
            )
            deviance = -2 * likelihood.log_likelihood(working) if measured else np.full(len(keys), np.nan)
            for place in np.flatnonzero(~ok):
                alone = likelihood.among(np.array([place]))
                working[place], deviance[place], _ = self._limit(alone, held[place], working[place])
                self._separated[keys[place]] = alone, held[place], guess[place]
        self._maxima.update(zip(keys, zip(working, deviance, strict=True), strict=True))
        if self.weights is None:
            alphas = alphas if likelihood.dispersion is None else likelihood.dispersion[:, 0]
            self.pool.hints.update(zip(keys, zip(working - guess, alphas, strict=True), strict=True))

    def _limit(self, likelihood: Likelihood, held: Mask, working: Floats) -> tuple[Floats, float, Floats]:
        """Newton's method with halved steps, until the deviance rests even if the estimates do not.

        Returns the estimates, their deviance, and the last step tried.
        """
        directions = linalg.orth(self.pool.directions[:, held], 1e-9)

        def deviance(at: Floats) -> float:
            return float(
                np.nan_to_num(-2 * likelihood.log_likelihood(at[None])[0], nan=np.inf, neginf=np.inf)
            )

        working = min(directions @ (working @ directions), likelihood.start(), key=deviance)
        lowest = deviance(working)
        for _ in range(100):
            likelihood = likelihood.retuned(working[None]) or likelihood
            score, bend = likelihood.derivatives(working[None])
            assert bend is not None
            gram = np.nan_to_num(directions.T @ bend[0] @ directions)
            step = directions @ np.linalg.pinv(gram, 1e-11, hermitian=True) @ directions.T @ score[0]
            before = lowest
            for shrink in 0.5 ** np.arange(20):
                if (value := deviance(working + shrink * step)) < lowest:
                    working, lowest = working + shrink * step, value
                    break
                if shrink * (score[0] @ step) < _SETTLED:
                    break
            if before - lowest < _SETTLED:
                break
        return working, lowest, step


def _maximised(likelihood: Likelihood, start: Floats, inverse: Floats) -> tuple[Floats, Mask, Likelihood]:
    """A dispersion is all but independent of the coefficients, so it stands once they move little."""
    for _ in range(50):
        likelihood = likelihood.retuned(start) or likelihood
        solution = maximise(likelihood, start, inverse, retune=False, tolerance=_SHORTEST_STEP)
        moved = np.where(solution.ok[:, None], solution.working - start, 0)
        start = start + moved
        if likelihood.dispersion is None or np.linalg.norm(moved, axis=1).max() < 5e-4:
            break
    return solution.working, solution.ok, likelihood


def _weighted(fit: Fit, weights: Floats | None) -> Likelihood:
    """The fit's likelihood on the rows that have any weight."""
    if weights is None:
        return fit.likelihood
    rows = np.flatnonzero(weights)
    whole, response = fit.likelihood, fit.response
    if fit.family.bounds and any((response.y[rows] == bound).all() for bound in fit.family.bounds):
        raise CovaryError(
            "Some of the rows to learn from have only events or none in "
            f"{fit.spec.status or fit.spec.outcome.column}. There are too few to divide in this way."
        )

    def part(values: Floats | None) -> Floats | None:
        return None if values is None else values[rows]

    parts = {name: part(getattr(response, name)) for name in ("y", "offset", "time", "strata")}
    return fit.family.likelihood(
        whole.matrix.T.take(rows, axis=1).T,
        replace(response, **parts),  # type: ignore[arg-type]
        part(whole.offset),
        None if (weights[rows] == 1).all() else weights[None, rows].astype(float),
        whole.dispersion,
    )

"""How `Refits.subsets` fits many subsets of the terms to one weighting of the rows.

A search inside a fold needs an answer where a whole fit would be refused. So a level that the weighting lost
is treated as the average level, and under separation the likelihood is taken at its limit, as R takes it.
A subset is a mask over the fit's terms, and a batch is (subsets, terms).
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import linalg

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from .basis import independent
from .fit import Fit
from .likelihood import Likelihood
from .solver import maximise
from .spec import Term
from .subspace import subspace

_SHORTEST_STEP = 1e-5  # the last is taken too, which leaves about a tenth of it
_SETTLED = 1e-6  # what a further step could still take off the deviance


class Blocks:
    """What all weightings share: orthonormal directions for the intercept, then for each term about its mean.
    Raw powers and spline pieces are nearly collinear, but a term's columns come and go together.

    `hints` has, for each subset fitted to all rows, how far its estimates lay from the first guess at them,
    and its dispersion. A fold or resample then starts much nearer its own.
    """

    def __init__(self, fit: Fit, refit: Callable[[Iterable[Term]], Fit]) -> None:
        basis = fit.design.basis
        constant = np.linalg.qr(basis.span[:, fit.layout.places([()])])[0]
        blocks = [constant]
        for term in fit.spec.terms:
            places = fit.layout.places([term])
            span = basis.span[:, places] - constant @ (constant.T @ basis.span[:, places])
            blocks.append(np.linalg.qr(span[:, independent(span, basis.floors[places])])[0])
        widths = np.array([block.shape[1] for block in blocks])
        self.fit, self.directions, self.widths = fit, np.hstack(blocks), widths[1:]
        self.owners = np.repeat(np.arange(-1, len(self.widths)), widths)  # −1 for the intercept
        self.most = max(1, (1 << 22) // max(len(self.owners), 1) ** 2)  # at once, each with a matrix to solve
        self.hints: dict[bytes, tuple[Floats, float]] = {}
        self._refit, self._parents, self._ranks = refit, dict[bytes, Fit](), dict[bytes, int]()

    def held(self, subsets: Mask) -> Mask:
        """The directions of each subset."""
        held = np.ones((len(subsets), len(self.widths) + 1), bool)
        held[:, :-1] = subsets
        return held.take(self.owners, axis=1)

    def ranks(self, subsets: Mask) -> Ints:
        if len(self.owners) == self.fit.rank:
            return self.fit.rank - ~subsets @ self.widths
        for subset in subsets:
            if (key := subset.tobytes()) not in self._ranks:
                self._ranks[key] = subspace(self.fit.design, compress(self.fit.spec.terms, subset)).rank
        return np.array([self._ranks[subset.tobytes()] for subset in subsets], int)

    def by_parent(self, subsets: Mask) -> Iterator[tuple[Fit, Ints]]:
        """Subsets that lack the same factors with infinite levels share an offset, and so a likelihood. Gives
        the largest model of each such group, and the group's places."""
        if not self.fit.infinite_levels:
            yield self.fit, np.arange(len(subsets))
            return
        terms, pinning = self.fit.spec.terms, {(limit.variable,) for limit in self.fit.infinite_levels}
        kinds, kind = np.unique(~subsets & [term in pinning for term in terms], axis=0, return_inverse=True)
        for place, absent in enumerate(kinds):
            if (key := absent.tobytes()) not in self._parents:
                self._parents[key] = self._refit(compress(terms, ~absent))
            yield self._parents[key], np.flatnonzero(kind == place)


class _Quadratic:
    """A model's weighted log-likelihood, and its expansion to second order about the model's estimates."""

    def __init__(self, blocks: Blocks, model: Fit, weights: Floats | None) -> None:
        self.at, self.directions = model.parameters, blocks.directions
        self.likelihood = _weighted(model, weights)
        self.score = self.likelihood.derivatives(self.at[None], False)[0][0]
        self.information = model.information if weights is None else self.likelihood.information(self.at)
        self.gram = self.directions.T @ self.information @ self.directions
        sizes = np.linalg.eigvalsh(self.information)
        largest, flat = max(sizes.max(initial=0), 1), 1e-8 if self.likelihood.quadratic else 1e-5
        # The ridge only settles directions about which the rows say nothing.
        ridge = largest * (flat if sizes.min(initial=largest) < 1e-9 * largest else 1e-14)
        self._ridged = self.gram + np.diag(ridge * (blocks.owners >= 0))

    def solved(self, held: Mask, right: Floats) -> Floats:
        """Each subset's inverse information, times `right`."""
        gram = np.where(held[:, :, None] & held[:, None, :], self._ridged, np.eye(held.shape[1]))
        return self.directions @ np.linalg.solve(gram, held[:, :, None] * (self.directions.T @ right))


class LeastSquares:
    """A linear model's subsets, for which the expansion is exact."""

    def __init__(self, blocks: Blocks, weights: Floats | None) -> None:
        fit = blocks.fit
        self.blocks, self._around = blocks, _Quadratic(blocks, fit, weights)
        likelihood = self._around.likelihood
        squares = likelihood.residuals(fit.parameters) ** 2
        self._squares = squares.sum() if likelihood.weights is None else squares @ likelihood.weights[0]
        self._n = fit.n if weights is None else weights.sum()
        slopes = fit.parameters[int(fit.spec.intercept) :]  # the intercept's coordinate comes first
        self._rounding = 1e-13 * (slopes @ slopes + fit.residual_variance)

    def deviance_of(self, squares: Floats) -> Floats:
        """From residual sums of squares. Exact fits tie, whatever their rounding."""
        return self._n * (np.log(2 * np.pi * np.maximum(squares / self._n, self._rounding)) + 1)

    def fitted(self, subsets: Mask, measured: bool) -> tuple[Floats, Floats]:
        around, held, most = self._around, self.blocks.held(subsets), self.blocks.most
        right = (around.information @ around.at + around.score)[:, None]
        parts = [around.solved(held[first : first + most], right) for first in range(0, len(held), most)]
        found = np.concatenate(parts)[:, :, 0]
        moved = found - around.at
        added = ((moved @ around.information - 2 * around.score) * moved).sum(axis=1)
        return found, self.deviance_of(self._squares + added)

    def cross_products(self, order: Iterable[int]) -> Floats:
        """Sums of products of the intercept, the directions of the terms in `order` and, last, the outcome.

        The outcome is taken about its mean, which the intercept restores, so that its digits are kept.
        """
        around, slopes = self._around, np.r_[0, self._around.at[1:]]
        along = around.information @ slopes + around.score
        shared, total = around.directions.T @ along, self._squares + slopes @ (along + around.score)
        places = np.concatenate([*(np.flatnonzero(self.blocks.owners == at) for at in (-1, *order)), [-1]])
        return np.block([[around.gram, shared[:, None]], [shared, total]])[np.ix_(places, places)]

    def press(self, subsets: Mask) -> Floats:
        """Σ(residual / (1 − leverage))², for weights of 0 or 1; NaN with a leverage of 1."""
        likelihood, result = self._around.likelihood, np.full(len(subsets), np.nan)
        for place, found in enumerate(self.fitted(subsets, False)[0]):
            bread = self._around.solved(self.blocks.held(subsets[[place]]), np.eye(len(found)))[0]
            room = 1 - np.einsum("ji,ji->i", bread @ likelihood.matrix.T, likelihood.matrix.T)
            if room.min() > 1e-6:
                result[place] = ((likelihood.residuals(found) / room) ** 2).sum()
        return result

    def further_step(self, subset: Mask) -> Floats | None:
        return None


class Climber:
    """Any other model's subsets, `size` at once: from the maximum of the expansion to the true one."""

    def __init__(self, blocks: Blocks, weights: Floats | None, size: int) -> None:
        self.blocks, self._weights, self._size = blocks, weights, min(size, blocks.most)
        self._around: dict[tuple[Term, ...], _Quadratic] = {}
        self._maxima: dict[bytes, tuple[Floats, float]] = {}
        self._separated: dict[bytes, tuple[Likelihood, Floats, Floats]] = {}

    def fitted(self, subsets: Mask, measured: bool) -> tuple[Floats, Floats]:
        """Estimates and deviances. The latter cost a pass over the rows, and may be NaN unless `measured`."""
        known = (self._maxima.get(subset.tobytes()) for subset in subsets)
        new = subsets[[each is None or (measured and np.isnan(each[1])) for each in known]]
        for parent, places in self.blocks.by_parent(new):
            if (terms := parent.spec.terms) not in self._around:
                self._around[terms] = _Quadratic(self.blocks, parent, self._weights)
            for first in range(0, len(places), self._size):
                progress.report(first / len(places))
                self._climb(self._around[terms], new[places[first : first + self._size]], measured)
        found, deviance = zip(*(self._maxima[subset.tobytes()] for subset in subsets), strict=True)
        return np.array(found), np.array(deviance)

    @np.errstate(all="ignore")
    def _climb(self, around: _Quadratic, subsets: Mask, measured: bool) -> None:
        held, keys, hints = self.blocks.held(subsets), [each.tobytes() for each in subsets], self.blocks.hints
        inverse = around.solved(held, np.eye(len(around.at)))
        # This leaves the inverse as it is, except in flat directions, where it would magnify rounding.
        onto = inverse @ around.information
        steady = onto @ inverse
        guess = onto @ around.at + steady @ around.score
        unknown = (np.zeros(len(around.at)), self.blocks.fit.dispersion or 0.0)
        shifts, alphas = map(np.array, zip(*(hints.get(key, unknown) for key in keys), strict=True))
        likelihood = around.likelihood
        if likelihood.dispersion is not None:
            likelihood = replace(likelihood, dispersion=alphas[:, None])
        found, ok, likelihood = _maximised(likelihood, guess + (onto @ shifts[:, :, None])[:, :, 0], steady)
        deviance = -2 * likelihood.log_likelihood(found) if measured else np.full(len(keys), np.nan)
        for place in np.flatnonzero(~ok):
            alone, columns = likelihood.among(np.array([place])), around.directions[:, held[place]]
            found[place], deviance[place], _ = _limit(alone, columns, found[place])
            self._separated[keys[place]] = alone, columns, guess[place]
        self._maxima.update(zip(keys, zip(found, deviance, strict=True), strict=True))
        if self._weights is None:
            alphas = alphas if likelihood.dispersion is None else likelihood.dispersion[:, 0]
            hints.update(zip(keys, zip(found - guess, alphas, strict=True), strict=True))

    def further_step(self, subset: Mask) -> Floats | None:
        """The climb starts afresh, since the batch's may have gone so far that no slope is left to follow."""
        climb = self._separated.get(subset.tobytes())
        return _limit(*climb)[2] if climb else None


@dataclass(frozen=True, eq=False)
class Subsets:
    """The models with some subsets of the terms, a row for each. They are fitted when first asked about."""

    _solver: LeastSquares | Climber
    _masks: Mask

    @property
    def rank(self) -> Ints:
        """The coefficients, not counting those that repeat others. This needs no fit."""
        return self._solver.blocks.ranks(self._masks)

    @cached_property
    def deviance(self) -> Floats:
        """−2 log-likelihood."""
        return self._solver.fitted(self._masks, measured=True)[1]

    @cached_property
    def parameters(self) -> Floats:
        return self._solver.fitted(self._masks, measured=False)[0]

    def linear_predictors(self) -> Floats:
        """In every row, weighted or not: (subsets, rows)."""
        eta = self.parameters @ self._solver.blocks.fit.jacobian.T
        for parent, places in self._solver.blocks.by_parent(self._masks):
            if parent.likelihood.offset is not None:
                eta[places] += parent.likelihood.offset
        return eta

    def drifts(self) -> Iterator[tuple[int, Floats]]:
        """The place of each model without finite estimates, and what one more step towards their limit would
        add to its linear predictor."""
        for place in range(len(self.parameters)):
            if (step := self._solver.further_step(self._masks[place])) is not None:
                yield place, self._solver.blocks.fit.jacobian @ step


@np.errstate(all="ignore")
def _limit(likelihood: Likelihood, columns: Floats, working: Floats) -> tuple[Floats, float, Floats]:
    """Newton's method with halved steps, until the deviance rests even if the estimates do not.

    It keeps to the span of `columns`. Returns the estimates, their deviance, and the last step tried.
    """
    directions = linalg.orth(columns, 1e-9)

    def deviance(at: Floats) -> float:
        return float(np.nan_to_num(-2 * likelihood.log_likelihood(at[None])[0], nan=np.inf, neginf=np.inf))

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
    if any((response.y[rows] == bound).all() for bound in fit.family.bounds):
        raise CovaryError(
            "Some of the rows to learn from have only events or none in "
            f"{fit.spec.status or fit.spec.outcome.column}. There are too few to divide in this way."
        )
    return fit.family.likelihood(
        whole.matrix.T.take(rows, axis=1).T,
        response.of_rows(rows),
        None if whole.offset is None else whole.offset[rows],
        None if (weights[rows] == 1).all() else weights[None, rows].astype(float),
        whole.dispersion,
    )

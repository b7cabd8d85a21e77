"""The one way to refit a model many times: on its own matrix, so that knots, centres and levels stay."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from .. import progress
from ..arrays import CACHED, Floats, Ints, Mask
from ..errors import CovaryError
from .design import Design
from .fit import LARGE, Fit
from .gram import weighted_gram
from .likelihood import Likelihood
from .pooled_fit import PooledFit
from .random_slopes import design_within
from .separation import estimates
from .solver import inverted, maximise
from .spec import Term
from .subsets import Blocks, Climber, LeastSquares, Subsets
from .subspace import Subspace, likelihood_of, subspace

_WIDE, _LONG = 12, 10_000  # coefficients and rows from which an information matrix is worth avoiding
_QUICK = 200_000_000  # rows × coefficients × logistic refits that take about half a second
_CORRELATED_EFFORT = 15


def is_quick(fit: Fit, refits: float) -> bool:
    """Whether so many refits may start unasked. Work is counted, not timed, so that a page never varies."""
    effort = _CORRELATED_EFFORT if fit.family.correlated else fit.family.likelihood.effort
    return refits * effort * fit.n * (fit.rank + 5) <= _QUICK


def batch_size(rows: int, fit: Fit | None = None) -> int:
    """How many problems to solve together: enough to amortise Python and, for a given fit, each reading of
    its matrix, yet few enough that they take less memory than that."""
    least = 0 if fit is None else min(8, len(fit.parameters) // (5 if fit.likelihood.couples_rows else 2))
    return max(1, CACHED // rows, least)


def weightings_at_once(fit: Fit) -> int:
    """Where rows are coupled, as in risk sets, each weighting takes too much memory to batch further."""
    return batch_size(fit.n, None if fit.likelihood.couples_rows else fit)


class Refits:
    """Refits of `fit`, or of models with some of its terms: to its own rows or to each of a batch of
    `weights`, (batch, rows). A weight of k stands for k copies of the row."""

    def __init__(self, fit: Fit, weights: Floats | None = None) -> None:
        self.fit, self.weights = fit, weights
        self._sums: dict[Design, tuple[Floats, Floats]] = {}
        self._found: dict[tuple[Design, tuple[Term, ...]], Floats] = {}

    def parameters(self, model: Fit | None = None) -> Floats:
        """The parameters of the fit, or of another `model` of the same rows, under each weighting. NaN where
        that lost a level, separated or did not converge."""
        model = model or self.fit
        if self.weights is None:
            return model.parameters[None]
        if (key := (model.design, model.space.terms)) not in self._found:
            weights = np.asarray(self.weights, float)
            if model.family.correlated:
                self._found[key] = _one_by_one(model, weights)
            elif model.likelihood.quadratic:
                self._found[key] = self._by_sums(model, weights)
            else:
                self._found[key] = _reweighted(model, weights)
        return self._found[key]

    def _by_sums(self, model: Fit, weights: Floats) -> Floats:
        """Models of one design share its sums of squares and products."""
        if model.design not in self._sums:
            likelihood = replace(model.likelihood, weights=weights, products=model.design.products)
            score, sums = likelihood.derivatives(model.parameters[None])
            assert sums is not None
            self._sums[model.design] = sums, (score + sums @ model.parameters)[:, :, None]
        sums, right = self._sums[model.design]
        return (inverted(sums, None if model.space.is_whole else model.space.basis) @ right)[:, :, 0]

    def for_outcomes(self, outcomes: Floats) -> Floats:
        """A linear model's parameters for each of other outcomes, (batch, rows)."""
        self.fit.require("sums_of_squares")
        return outcomes @ self.fit.jacobian @ self.fit.bread

    def model(self, terms: Iterable[Term]) -> Fit:
        return next(self.models([terms]))

    def models(self, subsets: Iterable[Iterable[Term]], hold_dispersion: bool = False) -> Iterator[Fit]:
        """The models with only these terms, on the fit's own rows: whole fits, at a fraction of the cost.

        `hold_dispersion` keeps the negative binomial's α at the fit's value, as R's term tests do.
        """
        fit, subsets = self.fit, [tuple(terms) for terms in subsets]
        if isinstance(fit, PooledFit):
            found_in_each = (Refits(each).models(subsets, hold_dispersion) for each in fit.completed)
            yield from map(fit.alike, zip(*found_in_each, strict=True))
            return
        size = min(batch_size(fit.n, fit), 64)
        for first in range(0, len(subsets), size):
            progress.report(first / len(subsets))
            spaces = [subspace(fit.design, terms) for terms in subsets[first : first + size]]
            found = {fit.space.terms: fit}
            alike = [s for s in spaces if s.terms != fit.space.terms and s.limits == fit.space.limits]
            if alike and fit.likelihood.nests and not fit.family.correlated:
                found |= _from_parent(fit, alike, hold_dispersion)
            for space in spaces:
                yield found.get(space.terms) or _afresh(fit, space, hold_dispersion)

    def with_columns(self, terms: Iterable[Term] | None = None) -> "Extension":
        """For refits with all terms, or some, and columns that the design lacks."""
        self.fit.require("predictor_powers")
        return Extension(self.fit, self.fit.directions(terms))

    # For searches, which try many subsets of the terms under one weighting at a time.

    def reweighted(self, weights: Floats) -> "Refits":
        """Under one weighting, (rows,). Its subsets start from what these refits have found of them."""
        refits = Refits(self.fit, weights[None])
        refits._blocks = self._blocks
        return refits

    def subsets(self, masks: Mask) -> Subsets:
        """The models with the terms in each row of `masks`. Unlike `models`, they follow the weights and are
        never refused: a lost level counts as an average one, and separation is taken to its limit."""
        return Subsets(self._solver, masks)

    @cached_property
    def full(self) -> Subsets:
        return self.subsets(np.ones((1, len(self.fit.spec.terms)), bool))

    @property
    def widths(self) -> Ints:
        """The most coefficients that each term can add."""
        return self._blocks.widths

    @cached_property
    def n(self) -> float:
        return self.fit.n if self.weights is None else self.weights.sum()

    @cached_property
    def observations(self) -> float:
        """The sample size in BIC."""
        return (self.fit.observations if self.weights is None else self.weights @ self.fit.observations).sum()

    @property
    def least_squares(self) -> LeastSquares:
        """A linear model's PRESS and sums of products."""
        if not isinstance(self._solver, LeastSquares):
            raise self.fit.refusal("sums_of_squares")
        return self._solver

    @cached_property
    def _blocks(self) -> Blocks:
        self.fit.require("selection")
        return Blocks(self.fit, Refits(self.fit).model)

    @cached_property
    def _solver(self) -> LeastSquares | Climber:
        (weights,) = [None] if self.weights is None else self.weights
        if self.fit.likelihood.quadratic:
            return LeastSquares(self._blocks, weights)
        return Climber(self._blocks, weights, batch_size(self.fit.n, self.fit))


def _from_parent(fit: Fit, spaces: Sequence[Subspace], hold: bool) -> dict[tuple[Term, ...], Fit]:
    """Start at the nearest point by the parent's information: exact for least squares, close otherwise."""
    inverse = np.array([space.inverse(fit.information) for space in spaces])
    start = inverse @ (fit.information @ fit.parameters)
    if fit.likelihood.quadratic:
        if not fit.space.is_whole:  # the subsets need not lie within the parent
            start = inverse @ (fit.response.y @ fit.jacobian)
        return {s.terms: replace(fit, space=s, parameters=row) for s, row in zip(spaces, start, strict=True)}
    found = maximise(fit.likelihood, start, inverse, retune=not hold)
    return {
        space.terms: replace(fit, space=space, parameters=row, dispersion=dispersion)
        for space, row, ok, dispersion in zip(spaces, found.working, found.ok, found.dispersions, strict=True)
        if ok and not space.unpins(fit.design, row)
    }


def _afresh(fit: Fit, space: Subspace, hold: bool) -> Fit:
    design = design_within(fit.design, space.terms)
    likelihood = likelihood_of(design, space, fit.dispersion, reduced=True)
    if likelihood.nests and not fit.family.correlated:
        solution = maximise(likelihood, likelihood.start()[None], retune=not hold)
    else:
        solution = fit.maximum(likelihood, None)
    parameters, dispersion = estimates(design, space, solution)
    smaller = replace(fit, design=design, space=space, parameters=parameters, dispersion=dispersion)
    return smaller.found_in(likelihood)


def _one_by_one(fit: Fit, weights: Floats) -> Floats:
    """Where rows are correlated, only the family's own `maximum` knows it."""
    found = np.full((len(weights), len(fit.parameters)), np.nan)
    for place, row in enumerate(weights):
        with suppress(CovaryError):
            if (solution := fit.maximum(fit.reduced_likelihood.weighted(row[None]), None)).ok[0]:
                found[place] = fit.space.basis @ solution.working[0]
    return found


def _setting(fit: Fit) -> tuple[Likelihood, Floats, Floats | None]:
    """The likelihood, the map from its coordinates to the parameters, and the model's basis in them.

    Only a model with few of the design's columns is worth a matrix of its own.
    """
    design, space = fit.design, fit.space
    if 2 * space.basis.shape[1] > len(space.basis):
        # `weighted` hands on Cox's sorted matrix, which `replace` alone would make again.
        likelihood = replace(fit.likelihood.weighted(None), products=design.products)
        return likelihood, np.eye(len(space.basis)), None if space.is_whole else space.basis
    return fit.reduced_likelihood, space.basis, None


def _reweighted(fit: Fit, weights: Floats) -> Floats:
    likelihood, to_parameters, basis = _setting(fit)
    size, start, found = weightings_at_once(fit), (fit.parameters @ to_parameters)[None], []
    # BFGS takes more steps than Newton's method but needs no information matrix.
    wide = start.size >= _WIDE and (fit.n >= _LONG or likelihood.products is None)
    quick = fit.family.bounds and (wide or (likelihood.couples_rows and start.size > 0))
    for first in range(0, len(weights), size):
        part = likelihood.weighted(weights[first : first + size])
        if quick:
            working, ok = _by_bfgs(fit, part, start, to_parameters.T @ fit.bread @ to_parameters, basis)
        else:
            solution = maximise(part, start, basis=basis)
            working, ok = solution.working, solution.ok
        working = working @ to_parameters.T
        ok = ok & ~np.asarray(fit.space.unpins(fit.design, working))
        found.append(np.where(ok[:, None], working, np.nan))
    return np.concatenate(found)


def _by_bfgs(
    fit: Fit, likelihood: Likelihood, start: Floats, bread: Floats, basis: Floats | None
) -> tuple[Floats, Mask]:
    """BFGS could rest on a flat or ever-rising likelihood without noticing. So Newton's method decides,
    unless every direction varies among the events, and among the others of a two-valued outcome."""
    assert likelihood.weights is not None
    solution = maximise(likelihood, start, bread * (fit.n / likelihood.weights.sum(axis=1))[:, None, None])
    working, ok = solution.working, solution.ok
    sure = ok.copy()
    for rows in (np.flatnonzero(fit.response.y != bound) for bound in fit.family.bounds):
        step = max(1, len(rows) // (20 * start.size))
        varies = _varies(fit, likelihood, rows[::step], basis)  # a sample usually does
        sure &= varies if varies.all() or step == 1 else _varies(fit, likelihood, rows, basis)
    for place in np.flatnonzero(~sure):
        again = maximise(likelihood.among(np.array([place])), start, basis=basis)
        working[place], ok[place] = again.working[0], again.ok[0]
    return working, ok


def _varies(fit: Fit, likelihood: Likelihood, among: Ints, basis: Floats | None) -> Mask:
    """By weighting, whether every direction of the model varies among these rows."""
    assert likelihood.weights is not None
    matrix, weights = likelihood.matrix[among], likelihood.weights.take(among, axis=1)
    products = None if likelihood.products is None else likelihood.products.T.take(among, axis=1).T
    scatter = weighted_gram(matrix, weights, products)
    if not fit.family.has_intercept:
        strata = fit.response.row_strata[among]
        order = np.argsort(strata, kind="stable")
        starts = np.flatnonzero(np.diff(strata[order], prepend=-1))
        shares = weights.take(order, axis=1)
        sums = np.stack([np.add.reduceat(shares * x, starts, axis=1) for x in matrix[order].T], axis=1)
        sizes = np.maximum(np.add.reduceat(shares, starts, axis=1), 1e-300)
        scatter -= (sums / sizes[:, None]) @ sums.swapaxes(1, 2)
    return np.isfinite(inverted(scatter, basis)[:, 0, 0])


class Extension:
    """A model with the parameters that `basis` spans, to which columns are added."""

    def __init__(self, fit: Fit, basis: Floats) -> None:
        self._fit, self._own, self._start = fit, basis.T @ fit.jacobian.T, fit.parameters @ basis
        self._eta, self._information = fit.jacobian @ fit.parameters, fit.row_weights.sum()
        self._inverse = np.linalg.inv(basis.T @ fit.information @ basis)

    def log_likelihood(self, columns: Floats, hold_dispersion: bool = False) -> float:
        """The maximum with (columns, rows), which have a mean square of 1 and are orthogonal to the
        model's own; NaN if there is none."""
        fit, retune = self._fit, not hold_dispersion
        likelihood = fit.likelihood.on(np.vstack([self._own, columns]).T, fit.likelihood.offset)
        start, solution = np.r_[self._start, columns @ self._eta / fit.n][None], None
        if likelihood.matrix.size > LARGE:  # the fit's own curvature spares BFGS most of Newton's work
            inverse = linalg.block_diag(self._inverse, np.eye(len(columns)) / self._information)
            solution = maximise(likelihood, start, inverse[None], retune)
        if solution is None or not solution.ok[0]:
            solution = maximise(likelihood, start, retune=retune)
        return float(solution.likelihood.log_likelihood(solution.working)[0]) if solution.ok[0] else np.nan

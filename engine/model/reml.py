"""Restricted maximum likelihood for a random intercept, with or without one correlated slope.

A person's rows have the covariance σ²(I + ZΨZᵀ). Given Ψ, the coefficients and σ² have closed forms, which
need only each person's S = ZᵀZ and C = Zᵀ[X y]. So the search is over a factor of Ψ alone, and
never reads the rows again. Arrays by person hold the people along their last axis.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import progress
from ..arrays import Floats
from .gram import weighted_gram
from .grouping import Grouping

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_NUDGE = 1e-5
_OFF_ZERO = 1e-3  # at a zero variance every gradient is zero, so no search starts there
_AMPLE_PEOPLE = 200  # for each coefficient
_LAST_GAIN = 1e-11  # in deviance, so the last step is a few millionths of a standard error
_STALLED_GAIN = 1e-7  # one this small that shrinks no further is rounding


class Point(NamedTuple):
    """`relative` is Ψ, `slope` the deviance's derivative in it, and `shrinkage` each person's Ψ(I + SΨ)⁻¹."""

    deviance: float
    slope: Floats
    coefficients: Floats
    variance: float
    relative: Floats
    shrinkage: Floats
    whitening: Floats

    @property
    def covariance(self) -> Floats:
        return self.variance * self.whitening.T @ self.whitening

    def within(self, columns: Floats, effects: Floats, people: Grouping) -> Floats:
        """Each of (columns, rows) less its shrunken regression on the person's effects: by Woodbury's
        identity, σ²V⁻¹ times it."""
        sums = _products_by_person(effects, columns, people)
        slopes, result = np.einsum("abg,bjg->jag", self.shrinkage, sums), columns.astype(float)
        for column, own in zip(result, slopes, strict=True):
            column -= (own.take(people.codes, axis=1) * effects).sum(axis=0)
        return result


def effect_columns(rows: int, slope: Floats | None) -> Floats:
    """Z, (effects, rows). The slope's column is standardised, which changes nothing but the meaning of Ψ."""
    return np.array([np.ones(rows), *([] if slope is None else [(slope - slope.mean()) / slope.std()])])


def _products_by_person(effects: Floats, columns: Floats, people: Grouping) -> Floats:
    """Zᵀ times (columns, rows): (effects, columns, people)."""
    sums = np.empty((len(effects), len(columns), len(people.sizes)))
    for z, of_effect in zip(effects, sums, strict=True):
        for column, own in zip(columns, of_effect, strict=True):
            own[:] = people.sums(z * column)
    return sums


def _inverted(blocks: Floats) -> tuple[Floats, Floats]:
    """Inverses and determinants of each person's matrix, up to 3 × 3, written out for speed."""
    if len(blocks) == 3:
        cofactors = np.cross(blocks[[1, 2, 0]], blocks[[2, 0, 1]], axis=1)
        determinants = (blocks[0] * cofactors[0]).sum(axis=0)
        return cofactors.swapaxes(0, 1) / determinants, determinants
    if len(blocks) == 1:
        return 1 / blocks, blocks[0, 0]
    (a, b), (c, d) = blocks
    determinants = a * d - b * c
    return np.array([[d, -b], [-c, a]]) / determinants, determinants


def _on_both_sides(matrix: Floats, blocks: Floats) -> Floats:
    """ABAᵀ for each person's B."""
    return (matrix @ (matrix @ blocks).reshape(len(blocks), -1)).reshape(blocks.shape)


@dataclass(frozen=True, eq=False)
class Reml:
    """The sums are of y less its least-squares fit, `plain`, which keeps their digits."""

    plain: Floats
    total: Floats
    squares: Floats
    crossed: Floats
    copies: Floats
    df: float

    @classmethod
    def of(cls, matrix: Floats, y: Floats, effects: Floats, people: Grouping, copies: Floats) -> "Reml":
        plain = y @ matrix / len(y)  # the columns are orthogonal, with a mean square of 1
        both, weights = np.vstack([matrix.T, y - matrix @ plain]).T, copies[people.codes]
        squares, crossed = (_products_by_person(effects, part, people) for part in (effects, both.T))
        return cls(
            plain, weighted_gram(both, weights[None])[0], squares, crossed, copies, weights.sum() - len(plain)
        )

    def at(self, factor: Floats) -> Point:
        """Minus twice the restricted log-likelihood, up to a constant, where Ψ = FFᵀ."""
        size, copies = len(factor), self.copies
        identity = np.eye(size)[:, :, None]
        # As F(I + FᵀSF)⁻¹Fᵀ, the shrinkage keeps its digits however unequal the variances.
        inner, determinants = _inverted(identity + _on_both_sides(factor.T, self.squares))
        shrinkage = _on_both_sides(factor, inner)
        damping = identity - np.einsum("abg,bcg->acg", self.squares, shrinkage)
        shrunk = np.einsum("abg,bjg->ajg", shrinkage * copies, self.crossed)
        sums = self.total - (self.crossed @ shrunk.swapaxes(1, 2)).sum(axis=0)
        root = np.linalg.cholesky(sums)
        whiten, pivots = np.linalg.inv(root), root.diagonal()
        deviance = copies @ np.log(determinants) + 2 * (
            np.log(pivots[:-1]).sum() + self.df * np.log(pivots[-1])
        )
        coefficients = self.plain - whiten[-1, :-1] * pivots[-1]
        # The derivative in Ψ is Σ ZᵀV⁻¹Z − ZᵀV⁻¹X(XᵀV⁻¹X)⁻¹XᵀV⁻¹Z − ZᵀV⁻¹eeᵀV⁻¹Z/σ².
        whiten[-1] *= np.sqrt(self.df)
        pulls = (whiten @ np.einsum("abg,bjg->ajg", damping * np.sqrt(copies), self.crossed)).reshape(
            size, -1
        )
        slope = np.einsum("abg,bcg->ac", damping * copies, self.squares) - pulls @ pulls.T
        variance = pivots[-1] ** 2 / self.df
        return Point(deviance, slope, coefficients, variance, factor @ factor.T, shrinkage, whiten[:-1, :-1])

    def maximum(self, near: Point | None = None) -> Point | None:
        """By Newton's method. `None` if a resample lost a level, or nothing varies within people."""
        identity = np.eye(len(self.squares))
        try:
            start = identity if near is None else np.linalg.cholesky(near.relative + _OFF_ZERO * identity)
            here, before = self.at(start), np.inf
            for _ in range(_MOST_STEPS):
                progress.pulse()
                factor, step, gain = self._newton_step(here)
                if gain < _LAST_GAIN or before <= gain < _STALLED_GAIN:
                    return self.at(factor + step)
                rounding = 1e-11 * (abs(here.deviance) + self.df)
                for _ in range(_MOST_HALVINGS):
                    if (ahead := self.at(factor + step)).deviance < here.deviance + rounding:
                        break
                    step /= 2
                here, before = ahead, gain
        except np.linalg.LinAlgError:
            pass
        return None

    def _as_curved(self, here: Point) -> "Reml":
        """A problem with nearly this one's curvature. Among many people the coefficients add little to it,
        and their residuals alone are several times quicker."""
        if len(self.copies) < _AMPLE_PEOPLE * (len(self.plain) + 5):
            return self
        mix = np.append(self.plain - here.coefficients, 1)[None]
        return replace(self, plain=np.empty(0), total=mix @ self.total @ mix.T, crossed=mix @ self.crossed)

    def _newton_step(self, here: Point) -> tuple[Floats, Floats, float]:
        """A factor of Ψ, its step, and the fall in deviance that is expected.

        Along the principal axes of Ψ, in units of their own size, the problem is well scaled however
        unequal the variances. The curvature comes from differences of the gradient, and is made positive.
        """
        variances, axes = (part[..., ::-1] for part in np.linalg.eigh(here.relative))
        factor, units = axes * np.sqrt(np.abs(variances)), axes * np.sqrt(variances + 0.25)
        moves = np.array(
            [np.outer(units[:, i], row) for i in range(len(axes)) for row in np.eye(len(axes))[: i + 1]]
        )

        def along_moves(point: Point, at: Floats) -> Floats:
            return np.tensordot(moves, 2 * point.slope @ at)

        gradient, alike = along_moves(here, factor), self._as_curved(here)
        before = gradient if alike is self else along_moves(alike.at(factor), factor)
        bend = np.array([along_moves(alike.at(at), at) - before for at in factor + _NUDGE * moves]) / _NUDGE
        values, vectors = np.linalg.eigh((bend + bend.T) / 2)
        step = -vectors @ (gradient @ vectors / np.maximum(np.abs(values), 1e-7))
        # Short of a whole unit, so as not to land on a zero variance, where every gradient is zero.
        shortened = step / max(1, np.abs(step).max() / 0.7)
        return factor, np.tensordot(shortened, moves, 1), float(-step @ gradient)

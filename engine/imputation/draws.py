"""One draw of a column's missing values, from a regression on the rows that have it.

Matrices hold an intercept and then standardised predictors. Weak priors on the slopes give collinear columns,
rare levels, separation and more columns than rows an answer, with no special case.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from ..arrays import Floats, Ints, slabs

DONORS = 5
_LOGIT_PRIOR = 2.5**-2  # the precision of a log odds ratio per SD
_MOST_STEPS, _PATIENCE = 50, 8  # Newton steps: in all, and on one information matrix


def _root(information: Floats) -> Floats:
    return dpotrf(information, lower=0)[0]


def _noise(root: Floats, generator: Generator) -> Floats:
    """A normal draw whose covariance is the inverse of rootᵀ root."""
    return dtrtrs(root, generator.standard_normal(len(root)))[0]


def matched(known: Floats, y: Floats, wanted: Floats, generator: Generator, resample: bool = True) -> Ints:
    """Predictive mean matching, of type 1 as in `mice`: for each `wanted` row, a donor among the `known`.

    The donors are a bootstrap sample of those. Otherwise the same few would serve a sparse tail in every
    imputation, and 95% intervals would cover 93%. A piece of a curve needs no such `resample`: the draw of
    the piece has that uncertainty already.
    """
    y = y - y.mean()
    gram, moments = known.T @ known, y @ known
    gram.flat[len(gram) + 1 :: len(gram) + 1] += 1
    root = _root(gram)
    slopes = dpotrs(root, moments)[0]
    variance = max(y @ y - slopes @ moments, 0) / generator.chisquare(max(len(y) - 1, 1))
    targets = wanted @ (slopes + np.sqrt(variance) * _noise(root, generator))
    means = (known @ slopes).astype(np.float32)  # so that equal rows tie, whatever the rounding
    order = means.argsort()
    if resample:
        order = order.repeat(np.bincount(generator.integers(len(y), size=len(y)), minlength=len(y)))
    means, donors = means[order], min(DONORS, len(y))
    # The nearest donors are neighbours in this order, and their run moves on at each midpoint.
    midpoints = (means[:-donors] + means[donors:]) / 2
    places = midpoints.searchsorted(targets.astype(np.float32))
    chosen = means[places + generator.integers(donors, size=len(places))]
    first, end = means.searchsorted(chosen), means.searchsorted(chosen, "right")  # all that tie may give
    return order[first + (generator.random(len(chosen)) * (end - first)).astype(int)]


@dataclass(eq=False)
class Multinomial:
    """Logistic draws of one of several `levels`. The rows and their outcomes stay the same from draw to
    draw, and the predictors nearly so: each fit starts from the last, and keeps its information matrix for as
    long as that leads quickly to the maximum."""

    levels: Ints  # the commonest first, as the reference
    indicators: Floats  # (the other levels, rows)
    slopes: Floats | None = None
    root: Floats | None = None

    @classmethod
    def of(cls, y: Ints) -> "Multinomial":
        levels, sizes = np.unique(y, return_counts=True)
        levels = levels[np.argsort(-sizes, kind="stable")]
        return cls(levels, (levels[1:, None] == y).astype(float))

    def draw(self, known: Floats, wanted: Floats, generator: Generator, afresh: bool) -> Ints:
        if len(self.levels) == 1:
            return self.levels.repeat(len(wanted))
        slopes, root = self._fit(known, afresh)
        chances = _chances((slopes + _noise(root, generator).reshape(slopes.shape)) @ wanted.T)[0]
        beyond = (chances.cumsum(axis=0) < generator.random(len(wanted))).sum(axis=0)
        return self.levels[(beyond + 1) % len(self.levels)]

    def _fit(self, x: Floats, afresh: bool) -> tuple[Floats, Floats]:
        prior = _LOGIT_PRIOR * (np.arange(x.shape[1]) > 0)

        def evaluate(slopes: Floats) -> tuple[float, Floats]:
            logits = slopes @ x.T
            height = np.vdot(self.indicators, logits) - (prior * slopes**2).sum() / 2
            chances, normaliser = _chances(logits)
            return float(height - normaliser), chances

        slopes = np.zeros((len(self.indicators), len(prior))) if self.slopes is None else self.slopes
        root = self.root
        height, chances = evaluate(slopes)
        for done in range(_MOST_STEPS):
            if self.root is None or (afresh and not done) or done % _PATIENCE == _PATIENCE - 1:
                root = _root(_information(x, chances) + np.diag(np.tile(prior + 1e-8, len(slopes))))
            assert root is not None
            score = ((self.indicators - chances) @ x - prior * slopes).ravel()
            step = dpotrs(root, score)[0]
            # The square of the step in standard errors. What is left after a step this short is negligible.
            if score @ step < 0.1 * len(step) ** 0.5:
                slopes = slopes + step.reshape(slopes.shape)
                break
            for size in 0.5 ** np.arange(30):
                tried = slopes + size * step.reshape(slopes.shape)
                reached, chances = evaluate(tried)
                if reached >= height:
                    break
            slopes, height = tried, reached
        assert root is not None
        self.slopes, self.root = slopes, root
        return slopes, root


def _chances(logits: Floats) -> tuple[Floats, float]:
    """The chance of each level but the reference, and the sum of the rows' log normalisers."""
    odds = np.exp(np.minimum(logits, 300, out=logits), out=logits)
    total = odds.sum(axis=0) + 1
    odds /= total
    return odds, float(np.log(total).sum())


def _information(x: Floats, chances: Floats) -> Floats:
    """Σ (diag(p) − p pᵀ) ⊗ x xᵀ."""
    width = x.shape[1]
    result = np.zeros((len(chances) * width,) * 2)
    for rows in slabs(len(x), len(result) // 8):
        weighted = (chances[:, None, rows] * np.ascontiguousarray(x[rows].T)).reshape(len(result), -1)
        result -= weighted @ weighted.T
        for start, block in enumerate((weighted @ x[rows]).reshape(-1, width, width)):
            place = slice(start * width, (start + 1) * width)
            result[place, place] += block
    return result

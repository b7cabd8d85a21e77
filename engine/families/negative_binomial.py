"""Negative binomial regression, with variance μ + αμ². At α = 0 it is Poisson's.

statsmodels' `GLM` finds the coefficients for each α, since its own search for α can diverge.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import special

from ..arrays import Floats
from ..model import response
from ..model.likelihood import ALL_ROWS
from ..model.statistics import Formulas
from .poisson import Poisson, PoissonFit

_SMALLEST_EXCESS = 1e-6  # of αμ: below it, the extra variance is lost in rounding
_LAST_STEP = 5e-5  # it leaves an error of about its square


class NegativeBinomial(Poisson):
    effort = 5

    @property
    def alpha(self) -> Floats:
        return np.zeros((1, 1)) if self.dispersion is None else self.dispersion

    def in_statsmodels(self) -> Any:
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        class FullRank(GLM):
            def initialize(self) -> None:
                """It would only find the rank, by an SVD that takes longer than the fit."""

            def loglike(self, params: Floats) -> float:
                """Newton's method never reads it, and its gamma functions take longer than a step."""
                return np.nan

        if not (alpha := self.alpha.item()):
            return super().in_statsmodels()
        y, matrix, offset = self.free
        return FullRank(y, matrix, families.NegativeBinomial(alpha=alpha), offset=offset, hasconst=False)

    def fisher_weights(self, mean: Floats) -> Floats:
        return (mean / (1 + self.alpha * mean)).reshape(mean.shape)

    def _score(self, mean: Floats, rows: slice = ALL_ROWS) -> Floats:
        return (self.response.y[rows] - mean) / (1 + self.alpha * mean)

    def _bend(self, mean: Floats, rows: slice) -> Floats:
        return mean * (1 + self.alpha * self.response.y[rows]) / (1 + self.alpha * mean) ** 2

    def density(self, eta: Floats, rows: slice = ALL_ROWS) -> Floats:
        y, (counts, places) = self.response.y[rows], self.response.distinct
        theta = 1 / np.where(self.alpha > 0, self.alpha, 1)
        gammas = special.gammaln(counts + theta) - special.gammaln(theta) - counts * np.log(theta)
        density = (gammas - special.gammaln(counts + 1))[:, places[rows]] + y * eta
        density -= (y + theta) * np.log1p(self.link.mean(eta) / theta)
        return density if self.alpha.all() else np.where(self.alpha > 0, density, super().density(eta, rows))

    def _totals(self, working: Floats, parts: Callable[[Floats, Floats], list[Floats]]) -> Floats:
        """Sums over the rows of some functions of the counts and their means, (functions, batch, 1)."""
        totals = np.zeros(1)
        for rows in self._slabs(working):
            found = parts(self.response.y[rows], self.link.mean(self.linear_predictor(working, rows)))
            totals = totals + [self._counted(part, rows).sum(axis=1, keepdims=True) for part in found]
        return totals

    def retuned(self, working: Floats) -> Self | None:
        """Maximise over log θ = −log α by Newton's method, holding the means."""
        (counts, places), average, guess = self.response.distinct, self.response.y.mean(), self.alpha
        weightings = [None] if self.all_weights is None else self.all_weights
        tally = np.array([np.bincount(places, row, len(counts)) for row in weightings])
        if not guess.all():
            # The moment estimate has the sign of the score at α = 0.
            excess, squares = self._totals(working, lambda y, mean: [(y - mean) ** 2 - y, mean**2])
            guess = np.where(guess > 0, guess, excess / squares)
        free = guess > 0
        theta = 1 / np.where(free, guess, 1)

        def derivatives(y: Floats, mean: Floats) -> list[Floats]:
            ratio, inverse = mean / theta, 1 / (mean + theta)
            gap = (mean - y) * inverse
            return [gap - np.log1p(ratio), (ratio - gap) * inverse]

        for _ in range(60):
            first, second = self._totals(working, derivatives)
            digamma = special.psi(counts + theta) - special.psi(theta)
            trigamma = special.zeta(2, counts + theta) - special.zeta(2, theta)
            first = first + (tally * digamma).sum(axis=1, keepdims=True)
            bend = -(first + theta * (second + (tally * trigamma).sum(axis=1, keepdims=True)))
            step = np.where(free, np.clip(np.where(bend > 0, first / bend, np.sign(first)), -1, 1), 0)
            theta = theta * np.exp(step)
            free = free & (average / theta > _SMALLEST_EXCESS)
            if not (np.abs(step) > _LAST_STEP).any():
                break
        alpha = np.where(free, 1 / theta, 0.0)
        moved = np.abs(alpha - self.alpha) > 1e-8 * (alpha + 1 / average)
        return replace(self, dispersion=alpha) if moved.any() else None


class NegativeBinomialFit(PoissonFit):
    family = replace(
        PoissonFit.family,
        name="negative_binomial",
        title="negative binomial",
        suits="spread-out counts",
        respond=response.counts,
        likelihood=NegativeBinomial,
        takes=("exposure_time",),
        reads_event=lambda spec, data: False,
    )

    @property
    def extra_parameters(self) -> int:
        return 1

    @property
    def supply(self) -> tuple[int, str]:
        """Counts that vary more than Poisson's tell less than their number suggests, so rows limit too."""
        return min(super().supply, (self.n, self.data.nouns)) if self.dispersion else super().supply

    def _dispersion_formulas(self) -> Formulas:
        alpha = self.dispersion or 0.0
        return {"alpha": lambda: alpha, "theta": lambda: 1 / alpha if alpha else np.inf}

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if not self.dispersion:
            yield (
                "The counts vary no more than a Poisson model expects (α = 0), so these are Poisson results."
            )

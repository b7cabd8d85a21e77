"""What further columns would add to a fit, by score tests: a few passes over the rows, and no refit.

With few events a score test rejects too often (15% for 5% in a Cox model on 50 rows), so there a small
P value is replaced by that of the likelihood ratio.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from ..arrays import Floats
from ..model.covariance import robust_rows
from ..model.cox import Cox
from ..model.fit import Fit
from ..model.likelihood import Likelihood
from ..model.solver import maximise
from .check import CHANCE
from .counts import DISPERSION_LIMIT
from .residuals import row_weights

_AMPLE_INFORMATION = 1000  # about as many events


def likelihood_on(fit: Fit, matrix: Floats, offset: Floats | None) -> Likelihood:
    """The fit's likelihood with another matrix for the same rows."""
    own = fit.likelihood
    if isinstance(own, Cox):
        return replace(own, matrix=matrix, offset=offset, layout=(own.sets, matrix.T.take(own.sets.order, 1)))
    return replace(own, matrix=matrix, offset=offset)


@dataclass(frozen=True)
class Addition:
    """`shift` is the root mean square change in the linear predictor, weighted by the rows' information.
    For a linear model it is in residual SDs."""

    df: int
    p_value: float
    shift: float


@dataclass(frozen=True, eq=False)
class ScoreTests:
    """Make one and try many sets of columns."""

    fit: Fit

    @cached_property
    def _weights(self) -> Floats:
        return row_weights(self.fit)

    @cached_property
    def _residuals(self) -> Floats:
        return self.fit.residuals

    @cached_property
    def _score(self) -> Floats:
        """Nearly zero, but a column that the model almost holds already would magnify it."""
        return self._residuals @ self.fit.design.matrix

    @cached_property
    def _risk_sets(self) -> tuple[Floats, list[Floats]]:
        cox = self.fit.likelihood
        assert isinstance(cox, Cox)
        risk = cox.risk_scores(self.fit.working[None])
        return risk, cox.denominators(risk).moments(2, 2)

    def _informed(self, columns: Floats) -> Floats:
        """Each of (columns, rows) times the information about the rows' linear predictors."""
        result, cox = columns * self._weights, self.fit.likelihood
        if isinstance(cox, Cox):
            risk, (plain, mixed, squared) = self._risk_sets
            weighted = columns.take(cox.sets.order, axis=1) * risk
            s1, d1 = cox.sets.sums(weighted)
            result -= cox.unsorted(risk * cox.sets.spread(plain * s1 - mixed * d1, mixed * s1 - squared * d1))
        return result

    def adding(self, columns: Floats) -> Addition:
        """Test (columns, rows). For least squares with classical errors this is the exact F test."""
        fit, matrix = self.fit, self.fit.design.matrix
        if fit.spec.intercept or not fit.family.has_intercept:
            columns = columns - columns.mean(axis=1, keepdims=True)
        informed = self._informed(columns)
        gram, shared = columns @ informed.T, informed @ matrix
        sizes, slopes = np.sqrt(np.maximum(np.diag(gram), np.finfo(float).tiny)), shared @ fit.bread
        values, vectors = np.linalg.eigh((gram - slopes @ shared.T) / np.outer(sizes, sizes))
        new = values > 1e-12
        whiten = (vectors[:, new] / np.sqrt(values[new])).T / sizes
        df = len(whiten)
        if not 0 < df < fit.df_residual:
            return Addition(0, np.nan, 0.0)
        score = whiten @ (columns @ self._residuals - slopes @ self._score)
        shift = np.sqrt(score @ score / self._weights.sum() / fit.residual_variance)
        p_value = self._p_value(lambda: whiten @ (columns - slopes @ matrix.T), score)
        return Addition(df, float(p_value), float(shift))

    def _p_value(self, apart: Callable[[], Floats], score: Floats) -> float:
        """`apart` makes the added columns, less what the model has of them, with unit information."""
        fit, df, gain = self.fit, len(score), float(score @ score)
        spare = fit.df_residual - df
        # Overdispersion has a check of its own, and must not pass for a bend.
        dispersion = max((fit.stats.get("pearson_dispersion", 0.0) * fit.df_residual - gain) / spare, 1.0)
        if fit.robust or dispersion > DISPERSION_LIMIT:
            parts = robust_rows(fit, likelihood_on(fit, apart().T, fit.linear_predictor).scores(np.zeros(df)))
            return special.chdtrc(df, score @ np.linalg.pinv(parts.T @ parts, hermitian=True) @ score)
        if fit.family.uses_t:
            left = max(fit.residual_variance * fit.df_residual - gain, 1e-15 * gain)
            return special.fdtrc(df, spare, gain / df / (left / spare))
        if self._weights.sum() < _AMPLE_INFORMATION and special.chdtrc(df, gain / dispersion) < CHANCE:
            gain = self._likelihood_ratio(apart(), gain)
        return special.chdtrc(df, gain / dispersion)

    def _likelihood_ratio(self, apart: Floats, otherwise: float) -> float:
        """`otherwise` stands in where the added columns separate the outcome."""
        fit, basis = self.fit, self.fit.space.basis
        matrix = np.r_[basis.T @ fit.design.matrix.T, apart / apart.std(axis=1, keepdims=True)].T
        likelihood = likelihood_on(fit, matrix, fit.likelihood.offset)
        start = np.r_[fit.working @ basis, np.zeros(len(apart))]
        solution = maximise(likelihood, start[None], retune=False)
        if not solution.ok[0]:
            return otherwise
        return max(2 * (likelihood.log_likelihood(solution.working)[0] - fit.log_likelihood), 0)

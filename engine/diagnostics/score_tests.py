"""What further columns would add to a fit, by score tests: a few passes over the rows, and no refit.

With few events a score test rejects too often (15% for 5% in a Cox model on 50 rows), so there a small
P value is replaced by that of the likelihood ratio.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..arrays import Floats
from ..model.fit import Fit
from ..model.refit import Refits
from .check import CHANCE
from .dispersion import DISPERSION_LIMIT

_AMPLE_INFORMATION = 1000  # about as many events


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
        return self.fit.row_weights

    @cached_property
    def _residuals(self) -> Floats:
        return self.fit.row_scores

    @cached_property
    def _score(self) -> Floats:
        """Nearly zero, but a column that the model almost holds already would magnify it."""
        return self._residuals @ self.fit.jacobian

    def adding(self, columns: Floats) -> Addition:
        """Test (columns, rows). For least squares with classical errors this is the exact F test."""
        fit, matrix = self.fit, self.fit.jacobian
        if fit.spec.intercept or not fit.family.has_intercept:
            columns = columns - columns.mean(axis=1, keepdims=True)
        informed = fit.information_times(columns)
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
            parts = fit.robust_rows(fit.scores(apart().T))
            statistic = score @ np.linalg.pinv(parts.T @ parts, hermitian=True) @ score
            return fit.sample.p_value(float(statistic), df)
        if fit.family.outcome == "measurement":
            left = max(fit.residual_variance * fit.df_residual - gain, 1e-15 * gain)
            return special.fdtrc(df, spare, gain / df / (left / spare))
        few = self._weights.sum() < _AMPLE_INFORMATION and not fit.profile  # a penalty grows with the columns
        if few and special.chdtrc(df, gain / dispersion) < CHANCE:
            gain = self._likelihood_ratio(apart(), gain)
        return special.chdtrc(df, gain / dispersion)

    def _likelihood_ratio(self, apart: Floats, otherwise: float) -> float:
        """`otherwise` stands in where the added columns separate the outcome."""
        fit = self.fit
        apart = (
            apart - (apart @ fit.jacobian / fit.n) @ fit.directions() @ fit.directions().T @ fit.jacobian.T
        )
        best = Refits(fit).with_columns().log_likelihood(apart / apart.std(axis=1, keepdims=True), True)
        return otherwise if np.isnan(best) else max(2 * (best - fit.log_likelihood), 0)

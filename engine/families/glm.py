"""What generalised linear models share: statsmodels finds the maximum, and rows are independent."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from .. import progress
from ..arrays import Floats, Mask, slabs
from ..model.family import Feature
from ..model.fit import ALONE, Fit
from ..model.gram import quadratic_forms, weighted_gram
from ..model.likelihood import ALL_ROWS, Likelihood, Link
from ..model.solver import Solution, inverted, maximise, with_dispersion
from ..model.subspace import PINNED

GLM_FEATURES: frozenset[Feature] = frozenset({"predictions", "means", "natural_effects", "prediction_error"})
_MOST_STEPS = 25
_LAST_STEP, _NEAR = 1e-7, 3e-3  # a last step with a curvature from this near leaves their product


class RowLikelihood(Likelihood):
    """Independent rows. A subclass gives the link and the density. Unless the link is the canonical one, it
    must also give `fisher_weights`, `_score` and `_bend`, as the negative binomial does."""

    link: ClassVar[Link]

    def in_statsmodels(self) -> Any:
        """The same model, for one problem without weights."""
        raise NotImplementedError

    @property
    def free(self) -> tuple[Floats, Floats, Floats | None]:
        """The outcome, matrix and offset of the rows that no infinite coefficient holds at a bound."""
        held = self.offset is not None and np.abs(self.offset) > PINNED / 2
        rows = np.logical_not(held) if np.any(held) else ALL_ROWS
        offset = self.response.offset
        return self.response.y[rows], self.matrix[rows], None if offset is None else offset[rows]

    def density(self, eta: Floats, rows: slice = ALL_ROWS) -> Floats:
        """Each row's log-likelihood, given the linear predictor in those `rows`."""
        raise NotImplementedError

    def fisher_weights(self, mean: Floats) -> Floats:
        """(dμ/dη)² over the variance."""
        return self.link.slope(mean)

    def _score(self, mean: Floats, rows: slice = ALL_ROWS) -> Floats:
        """The density's derivative in η. It overwrites `mean`."""
        return np.subtract(self.response.y[rows], mean, out=mean)

    def _bend(self, mean: Floats, rows: slice) -> Floats:
        """Minus the density's second derivative."""
        return self.link.slope(mean)

    def _counted(self, values: Floats, rows: slice = ALL_ROWS) -> Floats:
        return values if self.all_weights is None else values * self.all_weights[:, rows]

    def _slabs(self, working: Floats) -> list[slice]:
        """Runs of rows, short enough that a whole batch's temporaries stay in the cache."""
        batch = max(len(working), 1 if self.weights is None else len(self.weights))
        return slabs(len(self.matrix), min(2 * batch, 256))

    def start(self) -> Floats:
        exposure = 1.0 if self.response.offset is None else np.exp(self.response.offset).mean()
        return self.matrix.mean(axis=0) * self.link.linear(self.response.y.mean() / exposure)

    def derivatives(self, working: Floats, curvature: bool = True) -> tuple[Floats, Floats | None]:
        score: Any = 0
        bend: Any = 0 if curvature else None
        for rows in self._slabs(working):
            matrix, mean = self.matrix[rows], self.link.mean(self.linear_predictor(working, rows))
            weights = None if self.all_weights is None else self.all_weights[:, rows]
            if curvature:
                shares = weights if self.quadratic else self._counted(self._bend(mean, rows), rows)
                products = None if self.products is None else self.products[rows]
                bend = bend + weighted_gram(matrix, shares, products)
            parts = self._score(mean, rows)
            if weights is not None and len(parts) == 1:
                score = score + weights @ (matrix * parts.T)
            else:
                score = score + self._counted(parts, rows) @ matrix
        return score, bend

    def log_likelihood(self, working: Floats) -> Floats:
        parts = (
            self._counted(self.density(self.linear_predictor(working, rows), rows), rows).sum(axis=1)
            for rows in self._slabs(working)
        )
        return sum(parts, np.zeros(1))

    def information(self, working: Floats) -> Floats:
        weights = self.fisher_weights(self.link.mean(self.linear_predictor(working[None])))
        return weighted_gram(self.matrix, self._counted(weights))[0]

    def residuals(self, working: Floats) -> Floats:
        return self._score(self.link.mean(self.linear_predictor(working[None])))[0]


class _Hessian:
    """Stands in for statsmodels' own, which copies the matrix and is worked out once more after the last
    step. It only sets the pace: the maximum is where statsmodels' score is zero."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._at: Floats | float = np.inf

    def __call__(self, parameters: Floats) -> Floats:
        progress.pulse()
        if not np.abs(parameters - self._at).max() < _NEAR:
            self._at, self._curvature = parameters, self._likelihood.derivatives(parameters[None])[1]
        assert self._curvature is not None
        return -self._curvature[0]


def _statsmodels_climb(likelihood: Likelihood, start: Floats) -> tuple[Floats, Mask]:
    """Newton's method. It calls a separated model converged, so the curvature is checked as well."""
    # The base class's fit, since the subclasses' go on to work out results that are not read.
    from statsmodels.base.model import LikelihoodModel

    assert isinstance(likelihood, RowLikelihood)
    model, options = likelihood.in_statsmodels(), {"tol": _LAST_STEP, "ridge_factor": 0}
    model.hessian = _Hessian(likelihood)
    try:
        found = LikelihoodModel.fit(
            model, start[0], "newton", _MOST_STEPS, disp=False, warn_convergence=False, **options
        )
    except np.linalg.LinAlgError:
        return start, np.zeros(1, bool)
    inverse = inverted(-model.hessian(found.params)[None])
    return found.params[None], np.isfinite(inverse[:, 0, 0]) & found.mle_retvals["converged"]


class GlmFit(Fit):
    @classmethod
    def maximum(cls, likelihood: Likelihood, near: Floats | None) -> Solution:
        """statsmodels' steps are unbounded, so a far outlier can throw it. Covary's solver then says whether
        there is a maximum at all, and where to start again."""
        start = likelihood.start() if near is None else near
        with np.errstate(all="ignore"):
            found = with_dispersion(_statsmodels_climb, likelihood, start[None])
            if found.ok[0]:
                return found
            second = maximise(likelihood, likelihood.start()[None])
            if not second.ok[0]:
                return second
            again = with_dispersion(_statsmodels_climb, second.likelihood, second.working)
            return again if again.ok[0] else replace(second, ok=again.ok)  # its place shows the cause

    @property
    def _rows(self) -> RowLikelihood:
        assert isinstance(self.likelihood, RowLikelihood)
        return self.likelihood

    @property
    def link(self) -> Link:
        return self._rows.link

    @property
    def fitted(self) -> Floats:
        return self.link.mean(self.linear_predictor)

    @property
    def row_weights(self) -> Floats:
        return self._rows.fisher_weights(self.fitted)

    @property
    def row_log_likelihoods(self) -> Floats | None:
        return None if self.response.needs_robust else self._rows.density(self.linear_predictor[None])[0]

    def _deviances(self) -> Floats:
        with np.errstate(divide="ignore"):
            saturated = np.clip(self.link.linear(self.response.y), -700, 700)
        best, own = (self._rows.density(eta[None])[0] for eta in (saturated, self.linear_predictor))
        return np.maximum(2 * (best - own), 0)

    @property
    def deviance_residuals(self) -> Floats:
        return np.sign(self.response.y - self.fitted) * np.sqrt(self._deviances())

    def _information_shares(self, metric: Floats) -> Floats:
        return quadratic_forms(self.jacobian, metric[None])[0] * self.row_weights

    @property
    def _room(self) -> Floats:
        """1 − leverage; NaN for a row that decides a coefficient by itself."""
        return np.where(self.leverage > ALONE, np.nan, 1 - self.leverage)

    def _deleted_sigma(self) -> Floats | float:
        """The residual SD without each row."""
        return 1.0

    @property
    def outlier_residuals(self) -> Floats:
        """As R's `rstudent`."""
        squares = self._deviances() + self.leverage * self.pearson_residuals**2 / self._room
        return np.sign(self.residuals) * np.sqrt(squares)

    def deletions(self, steps: Floats) -> tuple[Floats, Floats]:
        """Without row i the estimates move by (XᵀWX)⁻¹xᵢuᵢ/(1 − hᵢ), where uᵢ is the row's score."""
        room, sigma = self._room, self._deleted_sigma()
        cooks = (self.pearson_residuals / room) ** 2 * self.leverage / (self.rank * self.residual_variance)
        moves, alone = steps @ self.jacobian.T, np.isnan(room)
        decided = np.where(np.abs(moves[:, alone]) > 1e-7, np.nan, 0)
        moves *= self.residuals / sigma / room
        moves[:, alone] = decided
        return cooks, moves

    def deletion_parts(self, directions: Floats) -> tuple[Floats, Floats, Floats]:
        along = directions @ self.jacobian.T
        return along * self.residuals, self.row_weights * along[0] ** 2, np.maximum(1 - self.leverage, 1e-9)

    @property
    def supply(self) -> tuple[int, str]:
        """Events, or non-events if those are fewer."""
        events = int(self.response.y.sum())
        if self.response.event and self.n - events < events:
            return self.n - events, "non-events"
        return events, "events"

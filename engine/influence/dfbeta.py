"""Each row's leverage, residual and pull on the estimates, in closed form."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..diagnostics.residuals import deviance_residuals, fits_exactly
from ..errors import CovaryError
from ..model.cox import Cox
from ..model.fit import Fit
from ..model.statistics import deviance_parts
from ..text import listing

_ALONE = 1 - 1e-9  # a leverage of 1, but for rounding


@dataclass(frozen=True, eq=False)
class Influence:
    """`rows` has `leverage`, `studentized` and `cooks_d`; `dfbetas` has a column per coefficient.

    A DFBETA is the estimate with the row less the estimate without it, in classical standard errors.
    """

    fit: Fit
    rows: pd.DataFrame
    dfbetas: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def mean_leverage(self) -> float:
        return len(self.fit.names) / self.fit.n

    @property
    def cooks_cutoff(self) -> float:
        return 4 / self.fit.df_residual

    def largest_dfbeta(self) -> pd.Series:
        """Each row's largest |DFBETA| over the coefficients."""
        columns = self.dfbetas.to_numpy().T
        return pd.Series(np.fmax(np.fmax.reduce(columns), -np.fmin.reduce(columns)), self.rows.index)

    def beyond(self, cutoff: float) -> tuple[int, ...]:
        """The rows with any |DFBETA| above `cutoff`."""
        return tuple(self.rows.index[self.largest_dfbeta() > cutoff].tolist())

    def dfbeta(self, gradient: Floats) -> pd.Series:
        """The DFBETA of any contrast, such as the estimate of a shaped exposure."""
        fit = self.fit
        weights = np.linalg.lstsq(fit.space.to_coefficients.T, gradient)[0]
        weights *= _errors(fit, fit.space.to_coefficients) / _errors(fit, gradient)
        used = np.abs(weights) > 1e-9
        return self.dfbetas.loc[:, used] @ weights[used]


def influence(fit: Fit) -> Influence:
    """Exact for linear models, as R's `hatvalues`, `rstudent`, `cooks.distance` and `dfbetas`; by one Newton
    step otherwise. The measures do not depend on the kind of standard errors chosen."""
    if not fit.names:
        raise CovaryError("The model has no coefficient for a row to influence. Add a predictor.")
    if not fit.df_residual:
        raise CovaryError(
            "The model has a coefficient for every row, so it cannot be fitted without any of them. To "
            "measure influence, remove terms."
        )
    to_coefficients = fit.space.to_coefficients
    steps = to_coefficients @ fit.bread / _errors(fit, to_coefficients)[:, None]
    measures = _independent_rows if fit.family.has_leverage else _coupled_rows
    leverage, studentized, cooks, dfbetas = measures(fit, steps)
    notes = []
    if (alone := np.isnan(cooks)).any():
        notes.append(
            f"Row {listing(fit.rows[alone], 5)} has a leverage of 1, as the only row of a level does: it "
            "decides a coefficient by itself, so it has no studentized residual or Cook's distance."
        )
    columns = {"leverage": leverage, "studentized": studentized, "cooks_d": cooks}
    return Influence(
        fit,
        pd.DataFrame(columns, fit.rows, copy=False),
        pd.DataFrame(dfbetas.T, fit.rows, fit.names, copy=False),
        tuple(notes),
    )


def _errors(fit: Fit, gradients: Floats) -> Floats:
    """Classical standard errors for σ = 1."""
    return np.sqrt(((gradients @ fit.bread) * gradients).sum(axis=-1))


def _independent_rows(fit: Fit, steps: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Without row i the estimates move by (XᵀWX)⁻¹xᵢuᵢ/(1 − hᵢ), where uᵢ is the row's score."""
    leverage, scores = fit.leverage, fit.residuals
    alone = leverage > _ALONE
    room = np.where(alone, np.nan, 1 - leverage)
    if fit.family.uses_t:
        pearson, sigma = scores, _deleted_sigma(fit, scores**2 / room)
        studentized = scores / (sigma * np.sqrt(room))
        scores = scores / sigma
    else:
        mean = fit.fitted
        variance = np.maximum(fit.row_likelihood.variance(mean), np.finfo(float).tiny)
        pearson = (fit.response.y - mean) / np.sqrt(variance)
        studentized = np.sign(scores) * np.sqrt(deviance_parts(fit) + leverage * pearson**2 / room)
    cooks = (pearson / room) ** 2 * leverage / (fit.space.rank * fit.residual_variance)
    dfbetas = steps @ fit.design.matrix.T
    decided = np.where(np.abs(dfbetas[:, alone]) > 1e-7, np.nan, 0)
    dfbetas *= scores / room
    dfbetas[:, alone] = decided
    return leverage, studentized, cooks, dfbetas


def _deleted_sigma(fit: Fit, own_squares: Floats) -> Floats:
    """The residual SD without each row, which takes `own_squares` from the residual sum of squares."""
    if fit.df_residual < 2 or fits_exactly(fit):
        raise CovaryError(
            "The model fits every row exactly, or would without any one of them, so there is no standard "
            "error to measure influence in. Remove terms or bring back rows."
        )
    total = fit.residual_variance * fit.df_residual
    return np.sqrt(np.maximum(total - own_squares, 1e-16 * total) / (fit.df_residual - 1))


def _coupled_rows(fit: Fit, steps: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Cox: deviance residuals, and the likelihood displacement per coefficient as Cook's distance."""
    scores = fit.likelihood.scores(fit.working).T
    cooks = np.einsum("ji,ji->i", fit.bread @ scores, scores) / fit.space.rank
    return information_shares(fit, fit.bread), deviance_residuals(fit), cooks, steps @ scores


def information_shares(fit: Fit, metric: Floats) -> Floats:
    """Over the events at which a row is at risk, its chance of being the one to fail times (x − x̄)ᵀM(x − x̄).

    With the inverse information as M, these are Cox's hat values: they sum to the number of coefficients.
    """
    cox = fit.likelihood
    assert isinstance(cox, Cox)
    risk = cox.risk_scores(fit.working[None])
    phi, (at_risk, failing) = cox.denominators(risk), cox.column_sums(risk)
    turned = metric @ cox.columns
    total = cox.sets.spread(*phi.moments(1, 1)) * np.einsum("ji,ji->i", turned, cox.columns)
    plain, mixed, squared = phi.moments(2, 2)
    for column, s1, d1 in zip(turned, at_risk, failing, strict=True):
        total -= 2 * column * cox.sets.spread(plain * s1 - mixed * d1, mixed * s1 - squared * d1)
    ss, sd, dd = (
        ((metric @ left) * right).sum(axis=0)
        for left, right in ((at_risk, at_risk), (at_risk, failing), (failing, failing))
    )
    cubic = phi.moments(3, 3)
    total += cox.sets.spread(*(cubic[k] * ss - 2 * cubic[k + 1] * sd + cubic[k + 2] * dd for k in (0, 1)))
    return np.maximum(cox.unsorted(total * risk)[0], 0)

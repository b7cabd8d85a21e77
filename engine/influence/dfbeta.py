"""Each row's leverage, residual and pull on the estimates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats, variances_of
from ..data.numbering import distinct_table_rows
from ..errors import CovaryError
from ..model.deletions import refits_afforded, refitted_falls
from ..model.fit import Fit
from ..text import listing
from .target import Target, target_gradient
from .units import first_rows, is_by_row


@dataclass(frozen=True, eq=False)
class Influence:
    """`rows` has `leverage`, `studentized` and `cooks_d`; `dfbetas` has a column per coefficient.

    A DFBETA is the estimate with the row less the estimate without it, in classical standard errors. By set
    or person, each goes by its first row, and `rows` has only its `size` and `cooks_d`.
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

    @cached_property
    def refitted(self) -> pd.DataFrame:
        """`dfbetas`, with the largest put right by refits. Near separation one step can miss the worst."""
        return self.dfbetas if self.fit.profile else _refitted(self)

    def dfbeta(self, target: Target, refitted: bool = False) -> pd.Series:
        """The DFBETA of a coefficient, or of a comparison such as that of a shaped exposure."""
        fit, gradient = self.fit, target_gradient(self.fit, target)
        weights = np.linalg.lstsq(fit.coefficient_gradients.T, gradient)[0]
        weights *= _errors(fit, fit.coefficient_gradients) / _errors(fit, gradient)
        used = np.abs(weights) > 1e-9
        return (self.refitted if refitted else self.dfbetas).loc[:, used] @ weights[used]


def influence(fit: Fit) -> Influence:
    """Exact for linear models, as R's `hatvalues`, `rstudent`, `cooks.distance` and `dfbetas`; by one Newton
    step otherwise. That fails under Firth's penalty, whose DFBETAs are from refits as far as is affordable.
    The measures do not depend on the kind of standard errors chosen."""
    if not fit.names:
        raise CovaryError("The model has no coefficient for a row to influence. Add a predictor.")
    if not fit.df_residual:
        raise CovaryError(
            "The model has a coefficient for every row, so it cannot be fitted without any of them. To "
            "measure influence, remove terms."
        )
    if not is_by_row(fit):
        return _by_unit(fit)
    gradients = fit.coefficient_gradients
    cooks, dfbetas = fit.deletions(gradients @ fit.bread / _errors(fit, gradients)[:, None])
    notes = []
    if (alone := np.isnan(cooks)).any():
        rows = listing(distinct_table_rows(fit.data, fit.rows[alone]), 5)
        notes.append(
            f"Row {rows} has a leverage of 1, as the only row of a level does: it decides a coefficient by "
            "itself, so it has no studentized residual or Cook's distance."
        )
    columns = {"leverage": fit.leverage, "studentized": fit.outlier_residuals, "cooks_d": cooks}
    found = Influence(
        fit,
        pd.DataFrame(columns, fit.rows, copy=False),
        pd.DataFrame(dfbetas.T, fit.rows, fit.names, copy=False),
        tuple(notes),
    )
    if not fit.profile:
        return found
    exact = _refitted(found)
    distances = _distances(exact.to_numpy(), gradients @ fit.bread @ gradients.T)
    return replace(found, rows=found.rows.assign(cooks_d=distances), dfbetas=exact)


def _refitted(measures: Influence) -> pd.DataFrame:
    fit, table = measures.fit, measures.dfbetas
    if not (afforded := refits_afforded(fit)):
        return table
    # A row that is fitted closely has a small step, but by its leverage it may be holding the fit in place.
    suspicion = measures.largest_dfbeta() + measures.rows.get("leverage", 0)
    units = np.argsort(-suspicion.to_numpy(), kind="stable")[:afforded]
    gradients, values = fit.coefficient_gradients, table.to_numpy(copy=True)
    errors = _errors(fit, gradients) if is_by_row(fit) else np.sqrt(np.diag(_unit_covariance(fit)))
    exact = refitted_falls(fit, units) @ gradients.T / errors
    values[units] = np.where(np.isnan(exact + values[units]), values[units], exact)
    return pd.DataFrame(values, table.index, table.columns, copy=False)


def _distances(dfbetas: Floats, covariance: Floats) -> Floats:
    """Cook's, from the DFBETAs and the coefficients' covariance."""
    errors = np.sqrt(np.diag(covariance))
    inverse = np.linalg.pinv(covariance / np.outer(errors, errors), 1e-12)
    return (dfbetas @ inverse * dfbetas).sum(axis=1) / len(errors)


def _unit_covariance(fit: Fit) -> Floats:
    gradients = fit.coefficient_gradients
    return gradients @ (fit.covariance if fit.spec.person else fit.classical_covariance) @ gradients.T


def _by_unit(fit: Fit) -> Influence:
    covariance, units = _unit_covariance(fit), first_rows(fit)
    dfbetas = fit.unit_deletions @ fit.coefficient_gradients.T / np.sqrt(np.diag(covariance))
    columns = {
        "size": fit.sample.by_unit(np.ones(fit.n)).astype(int),
        "cooks_d": _distances(dfbetas, covariance),
    }
    return Influence(fit, pd.DataFrame(columns, units), pd.DataFrame(dfbetas, units, fit.names))


def _errors(fit: Fit, gradients: Floats) -> Floats:
    """Classical standard errors for σ = 1. Those take rows as independent, so a survey has only its own, as
    have repeated rows whose correlation is not modelled."""
    if fit.sample.survey or fit.spec.person:
        return fit.standard_errors(gradients)
    return np.sqrt(variances_of(gradients, fit.bread))

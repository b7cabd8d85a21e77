"""Logistic regression, by statsmodels' `Logit`."""

from typing import Any

import numpy as np
from scipy import special

from ..arrays import Floats
from ..model.concordance import c_statistic
from ..model.family import Family
from ..model.likelihood import ALL_ROWS, Link
from ..model.response import two_values
from ..model.statistics import Formulas
from .glm import GLM_FEATURES, GlmFit, RowLikelihood


def expit(eta: Floats) -> Floats:
    """Several times faster than SciPy's, and the bootstrap spends its time here."""
    work = np.negative(np.atleast_1d(eta))
    with np.errstate(over="ignore"):
        np.exp(work, out=work)
    work += 1
    return np.reciprocal(work, out=work)


class Binomial(RowLikelihood):
    link = Link(special.logit, expit, lambda mean: mean * (1 - mean))

    def in_statsmodels(self) -> Any:
        from statsmodels.discrete.discrete_model import Logit

        y, matrix, _ = self.free
        return Logit(y, matrix, hasconst=False, check_rank=False)

    def density(self, eta: Floats, rows: slice = ALL_ROWS) -> Floats:
        against = eta * (1 - 2 * self.response.y[rows])
        return -np.maximum(against, 0) - np.log1p(np.exp(-np.abs(against)))


class LogisticFit(GlmFit):
    family = Family(
        "logistic",
        "logistic",
        suits="yes or no",
        outcome="binary",
        respond=two_values,
        likelihood=Binomial,
        features=GLM_FEATURES | {"risk_contrasts", "risks"},
        checks=("linearity", "calibration", "collinearity", "independence"),
        residual="Pearson residual",
        outlier_residual="studentized residual",
        collapsible=False,
        takes=("event", "non_events"),
        bounds=(0, 1),
        reads_event=lambda spec, data: True,
    )

    def _formulas(self) -> Formulas:
        y = self.response.y
        return {
            "events": y.sum,
            **self._pseudo_r_squared(),
            "c_statistic": lambda: c_statistic(y, self.linear_predictor),
            "brier": lambda: np.mean((y - self.fitted) ** 2),
            "deviance": lambda: self._deviances().sum(),
            **super()._formulas(),
        }

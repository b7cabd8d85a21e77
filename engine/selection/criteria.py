"""What a search minimises. Each rises with a subset's deviance and with its number of coefficients."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from ..model.fit import Fit
from ..model.refit import Refits

Criterion = Callable[[Refits, Floats, Ints], Floats]


def aic(refits: Refits, deviance: Floats, rank: Ints) -> Floats:
    return deviance + 2 * (rank + refits.fit.extra_parameters)


def bic(refits: Refits, deviance: Floats, rank: Ints) -> Floats:
    return deviance + np.log(refits.observations) * (rank + refits.fit.extra_parameters)


def design_aic(model: Fit) -> float:
    """A survey's AIC (Lumley and Scott 2015), in which each slope costs twice its design effect."""
    slopes = model.constraints(())
    plain, actual = (slopes @ each @ slopes.T for each in (model.classical_covariance, model.covariance))
    return -2 * model.log_likelihood + 2 * float(np.trace(np.linalg.solve(plain, actual)))


def residual_squares(refits: Refits, deviance: Floats) -> Floats:
    return refits.n * np.exp(deviance / refits.n - 1) / (2 * np.pi)


def mean_square(refits: Refits, deviance: Floats, rank: Ints) -> Floats:
    """The residual variance, which falls as adjusted R² rises."""
    return residual_squares(refits, deviance) / (refits.n - rank).clip(1e-9)


def mallows_cp(refits: Refits, deviance: Floats, rank: Ints) -> Floats:
    """RSS/s² − n + 2k, with s² from the model with every candidate."""
    variance = mean_square(refits, refits.full.deviance, refits.full.rank)
    return residual_squares(refits, deviance) / variance - refits.n + 2 * rank

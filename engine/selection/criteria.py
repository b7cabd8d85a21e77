"""What a search minimises. Each rises with a subset's deviance and with its number of coefficients."""

from collections.abc import Callable

from ..arrays import Floats, Ints
from .scoring import Scorer

Criterion = Callable[[Scorer, Floats, Ints], Floats]


def aic(scorer: Scorer, deviance: Floats, rank: Ints) -> Floats:
    return deviance + 2 * (rank + scorer.fit.extra_parameters)


def bic(scorer: Scorer, deviance: Floats, rank: Ints) -> Floats:
    return deviance + scorer.bic_penalty * (rank + scorer.fit.extra_parameters)


def mean_square(scorer: Scorer, deviance: Floats, rank: Ints) -> Floats:
    """The residual variance, which falls as adjusted R² rises."""
    return scorer.squares_of(deviance) / (scorer.n - rank).clip(1e-9)


def mallows_cp(scorer: Scorer, deviance: Floats, rank: Ints) -> Floats:
    """RSS/s² − n + 2k, with s² from the model with every candidate."""
    variance = mean_square(scorer, scorer.full.deviance, scorer.full.rank)
    return scorer.squares_of(deviance) / variance - scorer.n + 2 * rank

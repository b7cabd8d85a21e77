"""Best subsets, and the error of the whole procedure of choosing one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..model.fit import Fit
from ..model.refit import Refits
from ..text import listing
from . import criteria
from .pool import Forced, Pool
from .prediction import PredictionError, errors_of, held_out, split_of
from .search import by_bounding, by_sweeping
from .validation import FOLDS, division_notes, random_folds

MOST_LINEAR_TERMS = 24
MOST_OTHER_TERMS = 15

# PRESS and cross-validation choose the size; among subsets of one size, AIC stands in for them.
_WITHIN_SIZE: dict[str, criteria.Criterion] = {
    "bic": criteria.bic,
    "aic": criteria.aic,
    "cv_error": criteria.aic,
    "press": criteria.aic,
    "cp": criteria.mallows_cp,
    "adjusted_r_squared": criteria.mean_square,
}


def criteria_of(fit: Fit) -> list[str]:
    crossed = ["cv_error"] if fit.supports("prediction_error") else []
    return list(_WITHIN_SIZE) if fit.supports("sums_of_squares") else ["bic", "aic", *crossed]


def _pool(fit: Fit, forced: Forced, criterion: str) -> Pool:
    pool = Pool.of(fit, forced)
    if criterion not in criteria_of(fit):
        offered = listing(criteria_of(fit), word="or")
        raise CovaryError(f"There is no criterion {criterion} for {fit.family.a_model}. Choose {offered}.")
    if len(pool.free) > (most := MOST_LINEAR_TERMS if fit.supports("sums_of_squares") else MOST_OTHER_TERMS):
        raise CovaryError(
            f"Best subsets would choose among {len(pool.free)} terms; the limit for {fit.family.a_model} "
            f"is {most}. Leave some out, force some in, or use stepwise selection."
        )
    return pool


def _leaders(pool: Pool, refits: Refits, criterion: str, each_size: bool = True) -> Mask:
    if pool.fit.supports("sums_of_squares"):
        return by_sweeping(pool, refits, _WITHIN_SIZE[criterion])
    return by_bounding(pool, refits, _WITHIN_SIZE[criterion], each_size)


def _values(refits: Refits, subsets: Mask, criterion: str, division: Ints | None) -> Floats:
    """The criterion for each subset, lower being better."""
    if criterion == "press":
        return refits.least_squares.press(subsets)
    if criterion == "cv_error" and division is not None:
        among = None if refits.weights is None else refits.weights[0] > 0
        return held_out(refits, division, lambda _: subsets, among).error
    models = refits.subsets(subsets)
    return _WITHIN_SIZE[criterion](refits, models.deviance, models.rank)


def _lowest(values: Floats) -> int:
    """The smallest subset among those that tie."""
    values = np.nan_to_num(values, nan=np.inf, posinf=np.inf)
    return int(np.isclose(values, values.min(), rtol=1e-9, atol=0).argmax())


def best_subsets(
    fit: Fit, criterion: str = "bic", forced: Forced = (), folds: int = FOLDS, seed: int = 1
) -> pd.DataFrame:
    """The best subset of the fit's terms at each `size`, which counts terms, forced ones included.

    Columns: `terms`, `coefficients`, `aic`, `bic` and any `cv_error`; for linear models `r_squared`,
    `adjusted_r_squared`, `cp` and `press`; and `best`, true in the row that `criterion` chooses.
    A factor's columns stay together, and a product with the terms that it contains.
    `cv_error` takes each subset as given, so it is optimistic: see `subsets_error`.
    """
    fit.require("information_criteria")
    pool = _pool(fit, forced, criterion)
    refits, division = (
        pool.refits,
        random_folds(fit, folds, seed) if fit.supports("prediction_error") else None,
    )
    with progress.part(0, 2):
        subsets = _leaders(pool, refits, criterion)
    models = refits.subsets(subsets)
    with progress.part(1, 2):
        values = {name: _values(refits, subsets, name, division) for name in criteria_of(fit)}
    table = pd.DataFrame(
        {"terms": [pool.names(subset) for subset in subsets], "coefficients": models.rank, **values},
        pd.Index(subsets.sum(axis=1), name="size"),
    )
    if fit.supports("sums_of_squares"):
        variance = fit.response.y.var(ddof=1)
        table["adjusted_r_squared"] = 1 - table["adjusted_r_squared"] / variance
        table["r_squared"] = 1 - criteria.residual_squares(refits, models.deviance) / (variance * (fit.n - 1))
    table["best"] = np.arange(len(table)) == _lowest(values[criterion])
    table.attrs["notes"] = pool.notes
    if division is not None:
        table.attrs["notes"] += division_notes(fit, division, values["cv_error"])
    return table


def subsets_error(
    fit: Fit,
    criterion: str = "bic",
    forced: Forced = (),
    folds: int = FOLDS,
    seed: int = 1,
    split_by: str | None = None,
    test: Iterable[object] = (),
) -> PredictionError:
    """The error of choosing the best subset, with the search repeated on each set of learning rows.

    Gives `apparent_error`, `cv_error`, `cv_std_error` and `test_error`, on the folds of `prediction_error`.
    """
    pool = _pool(fit, forced, criterion)
    division, split = random_folds(fit, folds, seed), split_of(fit, seed, split_by, test)

    def choose(refits: Refits) -> Mask:
        subsets = _leaders(pool, refits, criterion, each_size=criterion == "cv_error")
        return subsets[[_lowest(_values(refits, subsets, criterion, division))]]

    return errors_of(pool.refits, choose, division, split)

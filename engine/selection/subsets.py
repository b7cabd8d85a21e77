"""Best subsets, and the error of the whole procedure of choosing one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..model.fit import Fit
from ..text import listing
from . import criteria
from .pool import Forced, Pool
from .prediction import PredictionError, errors_of, held_out, split_of
from .scoring import Scorer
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
    return list(_WITHIN_SIZE)[: None if fit.family.uses_t else 3]


def _pool(fit: Fit, forced: Forced, criterion: str) -> Pool:
    pool = Pool.of(fit, forced)
    if criterion not in criteria_of(fit):
        offered = listing(criteria_of(fit), word="or")
        raise CovaryError(f"A {fit.family.title} model has no criterion {criterion}. Choose {offered}.")
    if len(pool.free) > (most := MOST_LINEAR_TERMS if fit.family.uses_t else MOST_OTHER_TERMS):
        raise CovaryError(
            f"Best subsets would choose among {len(pool.free)} terms; the limit for a {fit.family.title} "
            f"model is {most}. Leave some out, force some in, or use stepwise selection."
        )
    return pool


def _leaders(scorer: Scorer, criterion: str, each_size: bool = True) -> Mask:
    if scorer.fit.likelihood.quadratic:
        return by_sweeping(scorer, _WITHIN_SIZE[criterion])
    return by_bounding(scorer, _WITHIN_SIZE[criterion], each_size)


def _values(scorer: Scorer, subsets: Mask, criterion: str, division: Ints) -> Floats:
    """The criterion for each subset, lower being better."""
    if criterion == "press":
        return scorer.press(subsets)
    if criterion == "cv_error":
        among = None if scorer.weights is None else scorer.weights > 0
        return held_out(scorer.pool, division, lambda _: subsets, among).error
    scores = scorer(subsets)
    return _WITHIN_SIZE[criterion](scorer, scores.deviance, scores.rank)


def _lowest(values: Floats) -> int:
    """The smallest subset among those that tie."""
    values = np.nan_to_num(values, nan=np.inf, posinf=np.inf)
    return int(np.isclose(values, values.min(), rtol=1e-9, atol=0).argmax())


def best_subsets(
    fit: Fit, criterion: str = "bic", forced: Forced = (), folds: int = FOLDS, seed: int = 1
) -> pd.DataFrame:
    """The best subset of the fit's terms at each `size`, which counts terms, forced ones included.

    Columns: `terms`, `coefficients`, `aic`, `bic`, `cv_error`; for linear models `r_squared`,
    `adjusted_r_squared`, `cp` and `press`; and `best`, true in the row that `criterion` chooses.
    A factor's columns stay together, and a product with the terms that it contains.
    `cv_error` takes each subset as given, so it is optimistic: see `subsets_error`.
    """
    pool = _pool(fit, forced, criterion)
    scorer, division = Scorer(pool), random_folds(fit, folds, seed)
    with progress.part(0, 2):
        subsets = _leaders(scorer, criterion)
    scores = scorer(subsets)
    with progress.part(1, 2):
        values = {name: _values(scorer, subsets, name, division) for name in criteria_of(fit)}
    table = pd.DataFrame(
        {"terms": [pool.names(subset) for subset in subsets], "coefficients": scores.rank, **values},
        pd.Index(subsets.sum(axis=1), name="size"),
    )
    if fit.family.uses_t:
        variance = fit.response.y.var(ddof=1)
        table["adjusted_r_squared"] = 1 - table["adjusted_r_squared"] / variance
        table["r_squared"] = 1 - scorer.squares_of(scores.deviance) / (variance * (fit.n - 1))
    table["best"] = np.arange(len(table)) == _lowest(values[criterion])
    table.attrs["notes"] = (*pool.notes, *division_notes(fit, division, values["cv_error"]))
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

    def choose(scorer: Scorer) -> Mask:
        subsets = _leaders(scorer, criterion, each_size=criterion == "cv_error")
        return subsets[[_lowest(_values(scorer, subsets, criterion, division))]]

    return errors_of(pool, choose, division, split)

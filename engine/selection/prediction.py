"""How well a model predicts rows that it has not seen."""

from collections.abc import Callable, Iterable

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..model.fit import Fit
from ..model.refit import Refits
from .validation import (
    FOLDS,
    Errors,
    column_split,
    division_notes,
    measure_of,
    random_folds,
    random_split,
    validate,
)

_SETTLED = 0.01  # an event that was all but ruled out adds about 2 to a deviance with each step


class PredictionError(dict[str, float]):
    """Figures by name. `measure` says what the errors are."""

    measure: str
    notes: tuple[str, ...]


def held_out(
    refits: Refits, division: Ints, choose: Callable[[Refits], Mask], among: Mask | None = None
) -> Errors:
    """The errors of the subsets that `choose` picks, and estimates, from each fold's other rows.

    Under separation a Brier score settles, but a deviance may grow for as long as the solver goes on. Then
    it is NaN.
    """
    fit, measure = refits.fit, measure_of(refits.fit)

    def predict(learn: Mask) -> Floats:
        fold, test = refits.reweighted(learn.astype(float)), ~learn if among is None else among & ~learn
        models = fold.subsets(choose(fold))
        eta = models.linear_predictors()
        if not measure.poisson:
            return eta
        for place, drift in models.drifts():
            both = np.array([eta[place], eta[place] + drift])
            now, further = measure.loss(fit, both, learn, test).sum(axis=1)
            if not abs(further - now) < _SETTLED:
                eta[place] = np.nan
        return eta

    return validate(fit, division, predict, among)


def apparent(refits: Refits, division: Ints, subsets: Mask) -> Floats:
    """The errors in the rows that were learnt from, measured fold by fold as held-out errors are."""
    eta = refits.subsets(subsets).linear_predictors()
    return validate(refits.fit, division, lambda _: eta).error


def split_of(fit: Fit, seed: int, column: str | None, test: Iterable[object]) -> Ints:
    return random_split(fit, seed) if column is None else column_split(fit, column, test)


def errors_of(
    refits: Refits, choose: Callable[[Refits], Mask], division: Ints, split: Ints
) -> PredictionError:
    """The apparent, cross-validated and test errors of a way of choosing one subset."""
    fit, seen = refits.fit, apparent(refits, division, choose(refits))
    crossed, tested = held_out(refits, division, choose), held_out(refits, split, choose)
    result = PredictionError(
        apparent_error=float(seen[0]),
        cv_error=float(crossed.error[0]),
        cv_std_error=float(crossed.std_error[0]),
        test_error=float(tested.error[0]),
    )
    result.measure = measure_of(fit).name
    result.notes = tuple(
        dict.fromkeys(division_notes(fit, division, crossed.error) + division_notes(fit, split, tested.error))
    )
    return result


def prediction_error(
    fit: Fit, folds: int = FOLDS, seed: int = 1, split_by: str | None = None, test: Iterable[object] = ()
) -> PredictionError:
    """`apparent_error`, `cv_error` with `cv_std_error`, `test_error`, `aic` and `bic`; for linear models
    also `press` (a sum of squares) and `adjusted_r_squared`.

    A held-out deviance is NaN, with a note, if an event falls where the rows learnt from rule one out.
    The test set is a random third of the rows, or those whose `split_by` column is among `test`.
    These figures take the model's terms as given. If the data chose them, see `subsets_error`.
    """
    refits, model = Refits(fit), np.ones((1, len(fit.spec.terms)), bool)
    division, split = random_folds(fit, folds, seed), split_of(fit, seed, split_by, test)
    result = errors_of(refits, lambda _: model, division, split)
    result.update({name: fit.stats[name] for name in ("aic", "bic") if name in fit.stats})
    if fit.supports("sums_of_squares"):
        result["press"] = float(refits.least_squares.press(model)[0])
        result["adjusted_r_squared"] = fit.stats["adjusted_r_squared"]
        if np.isnan(result["press"]):
            result.notes += (
                "There is no PRESS: a row has a leverage of 1, so the others cannot predict it.",
            )
    return result

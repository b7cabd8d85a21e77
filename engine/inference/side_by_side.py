"""One column's estimates in several models, such as the crude and the adjusted, made comparable."""

from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from ..errors import CovaryError
from ..model.estimates import COLUMNS, Estimate
from ..model.fit import Fit
from ..model.random_slopes import check_average
from ..model.refit import Refits
from ..model.spec import Term, term_columns
from .comparison import Comparison, comparison, comparisons, readable_comparisons
from .exposure_effect import single_figure


def shared_comparisons(
    fits: Sequence[Fit], column: str, followed: Comparison | None = None
) -> list[Comparison]:
    """Comparisons of a column that mean the same in all the fits that hold it, whatever its shape in each:
    groups if any has groups, else two values if any is not straight, else a slope. `followed` is among them
    if it can be. A column that does not vary has none."""
    holding = [fit for fit in fits if column in fit.spec.predictors]
    if not holding or any(fit.frame[column].nunique() < 2 for fit in holding):
        return []
    choices = [(bool(fit.groups(column)), readable_comparisons(fit, column)) for fit in holding]
    grouped, found = max(choices, key=lambda choice: (choice[0], choice[1][0].per is None))
    if followed is None:
        return found
    if followed.per is None:
        levels = (found for grouped, found in choices if grouped)
        return next((each for each in levels if leading(each, followed).label == followed.label), [followed])
    if grouped:
        return found
    return [followed if found[0].per else comparison(holding[0], column, at=(followed.low, followed.high))]


def leading(compared: Sequence[Comparison], followed: Comparison) -> Comparison:
    """Of `shared_comparisons`, the one that stands for `followed`."""
    return next((each for each in compared if each.label == followed.label), compared[-1])


def estimate_in(fit: Fit, compared: Comparison) -> Estimate | None:
    """`None` for a column that the model lacks or that repeats others, or a level with only events."""
    if compared.column not in fit.spec.predictors:
        return None
    try:
        return single_figure(fit, compared, strict=False)
    except CovaryError:
        return None


def _alone(fit: Fit, column: str) -> list[Term]:
    """The terms of a column's crude model. A ratio that changes with time does so there too."""
    periods = set(fit.spec.partners(column)) & set(fit.response.periods)
    timed = (term for term in fit.spec.terms if periods & term_columns(term))
    own = [(each,) for each in fit.spec.variables if each.column == column]
    return [*own, *(term for term in timed if term_columns(term) <= {column, *periods})]


def crude_and_adjusted(fit: Fit, compared: Sequence[Comparison] | None = None) -> pd.DataFrame:
    """Every predictor's estimates alone and in the model, on the same rows, by predictor, comparison and
    `crude` or `adjusted`. NaN where there is no estimate. Slopes are per one unit, unless `compared` lists
    the comparisons to make."""
    check_average(fit.spec)
    predictors = fit.spec.predictors
    alone = Refits(fit).models(_alone(fit, name) for name in predictors)
    if compared is None:
        varying = (column for column in predictors if fit.frame[column].nunique() > 1)
        compared = [each for column in varying for each in comparisons(fit, column)]
    crude, rows = dict(zip(predictors, alone, strict=True)), {}
    for each in compared:
        for kind, model in (("crude", crude[each.column]), ("adjusted", fit)):
            found = estimate_in(model, each)
            rows[each.column, each.label, kind] = asdict(found) if found else {}
    # Levels in order of appearance, or pandas takes the index for unsorted and warns at each look-up.
    codes, levels = zip(*(pd.Index([key[at] for key in rows]).factorize() for at in range(3)), strict=True)
    index = pd.MultiIndex(levels, codes, names=["predictor", "comparison", "model"])
    return pd.DataFrame(list(rows.values()), index=index, columns=COLUMNS, dtype=float)

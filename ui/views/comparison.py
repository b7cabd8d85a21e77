"""The study's one comparison: which level or two values of the exposure, and per what unit."""

from dataclasses import replace
from typing import Any

from engine.analysis import Setting
from engine.data.words import unanswered
from engine.errors import CovaryError
from engine.inference.comparison import Comparison, comparison, per_step, readable_comparisons
from engine.model.fit import Fit
from engine.prepare.renaming import COMPARED_LEVEL
from engine.study import Study
from ui.views.effects import capital

# Each holds the column that it was chosen for, and lapses when the exposure is another.
LEVEL = COMPARED_LEVEL
VALUES = Setting[tuple[str, float, float] | None]("comparison.values", None)
PER = Setting[tuple[str, float] | None]("comparison.per", None)


def values_for(study: Study, setting: Setting[Any], column: str) -> tuple[Any, ...]:
    """What follows the column's name in a setting, or nothing if it was chosen for another column."""
    name, *values = study[setting] or (None,)
    return tuple(values) if name == column else ()


def comparison_of(study: Study) -> Comparison:
    """What every page estimates. By default: the last level against the reference, a slope per a readable
    unit, or the quartiles of any other number."""
    exposure = study.analysis.exposure
    if exposure is None:
        raise CovaryError("There is no exposure yet. Choose one on the Model page.")
    level, values, per = (values_for(study, setting, exposure) for setting in (LEVEL, VALUES, PER))
    return study.cached(chosen_comparison, study.fit, exposure, level, values, per)


def comparison_if_any(study: Study) -> Comparison | None:
    """For a page that works without an exposure too."""
    return None if study.analysis.exposure is None else comparison_of(study)


def chosen_comparison(
    fit: Fit, column: str, level: tuple = (), values: tuple = (), per: tuple = ()
) -> Comparison:
    """A choice that does not suit the column's present shape gives way to the default."""
    found = readable_comparisons(fit, column)
    if fit.groups(column):
        absent = unanswered([each.high_name for each in found])  # "Unknown" is no level of an exposure
        last = [each for each in found if each.high_name not in absent] or found
        return next((each for each in found if each.high_name in level), last[-1])
    (usual,) = found
    if usual.per is not None and per and per[0] > 0:
        usual = per_step(fit, usual, per[0])
    if len(set(values)) != 2:
        return usual
    between = comparison(fit, column, at=values)
    # A slope stays a slope: its two values only say where risks and means are standardised.
    return between if usual.per is None else replace(between, label=usual.label, per=usual.per)


def comparison_name(fit: Fit, compared: Comparison) -> str:
    """For the middle of a sentence: `smoking (yes vs no)`, `age (per 10 years)`."""
    return f"{fit.data.label(compared.column)} ({compared.label})"


def comparison_title(fit: Fit, compared: Comparison) -> str:
    """For a title or a table's heading: `Smoking (yes vs no)`."""
    return capital(comparison_name(fit, compared))

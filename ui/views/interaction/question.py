"""What the Interactions page is asked, its settings, and the words that its parts share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from engine.analysis import Setting, StudyDesign
from engine.interaction.effects import Modification, interaction_test, modification
from engine.model.contrasts import Estimate, JointTest
from engine.model.exposure import Comparison, amount, comparisons, groups
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing
from ui.views import numbers
from ui.views.effects import effect_text, outcome_label

MODIFIER = Setting("interactions.modifier", "")
LEVEL = Setting("interactions.level", "")
# Each of these holds a column's name and then its values, so that they lapse when the column changes.
AT = Setting[tuple[str | float, ...]]("interactions.at", ())
BETWEEN = Setting[tuple[str | float, ...]]("interactions.between", ())
_MOST_SPELLED_OUT = 4


@dataclass(frozen=True)
class Question:
    fit: Fit
    exposure: str
    modifier: str
    level: str | None = None
    between: tuple[float, ...] | None = None
    at: tuple[float, ...] | None = None
    design: StudyDesign = "observational"

    @cached_property
    def found(self) -> Modification:
        return modification(self.fit, self.exposure, self.modifier, self.level, self.between)

    @cached_property
    def test(self) -> JointTest:
        return interaction_test(self.fit, self.exposure, self.modifier)

    @cached_property
    def effects(self) -> pd.DataFrame:
        return self.found.effects(self.at)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that name its comparison to the engine."""
        return {"level": self.level, "between": self.between}

    @property
    def exposure_label(self) -> str:
        return self.fit.data.label(self.exposure)

    @property
    def modifier_label(self) -> str:
        return self.fit.data.label(self.modifier)


def values_for(
    study: Study, setting: Setting[tuple[str | float, ...]], column: str
) -> tuple[Any, ...] | None:
    """The values that a setting holds for this column, if any."""
    stored = study[setting]
    return stored[1:] if len(stored) > 1 and stored[0] == column else None


def chosen_comparison(study: Study, exposure: str) -> tuple[str | None, tuple[float, ...] | None]:
    """The level of a factor with several, or the two values typed for a shaped exposure."""
    found = study.cached(comparisons, study.fit, exposure)
    if len(found) > 1:
        names = [each.high_name for each in found]
        return study[LEVEL] if study[LEVEL] in names else names[0], None
    return None, values_for(study, BETWEEN, exposure) if is_shaped(study.fit, found[0]) else None


def is_shaped(fit: Fit, compared: Comparison) -> bool:
    return compared.per is None and not groups(fit, compared.column)


def question_of(study: Study) -> Question | None:
    """The page's question under its settings; none while the exposure has no modifier."""
    exposure, modifiers = study.analysis.exposure, study.analysis.modifiers
    if exposure is None or not modifiers:
        return None
    fit, modifier = study.fit, study[MODIFIER] if study[MODIFIER] in modifiers else modifiers[0]
    at = None if study.cached(groups, fit, modifier) else values_for(study, AT, modifier)
    # One object for all of the page's views, so that they share its test and its effects.
    asked = (fit, exposure, modifier, *chosen_comparison(study, exposure), at, study.analysis.design)
    return study.cached(Question, *asked)


def estimates(table: pd.DataFrame) -> dict[Any, Estimate]:
    return {name: Estimate.of(row) for name, row in table.to_dict("index").items()}


def value_label(fit: Fit, column: str, name: str) -> str:
    """A level as it is, and a number with its unit."""
    unit = fit.data.units.get(column, "") if fit.data.kinds[column] == "numeric" else ""
    return amount(1, unit) if unit and name == "1" else f"{name} {unit}".strip()


def clear(fit: Fit, p_value: float) -> bool:
    """Whether a test falls below the level that goes with the model's intervals."""
    return p_value < 1 - fit.spec.confidence


def verdict(question: Question) -> str:
    fit, p_value = question.fit, question.test.p_value
    association = f"association of {question.exposure_label} with {outcome_label(fit)}"
    modifier, p = question.modifier_label, f"(interaction {numbers.p_phrase(p_value)})"
    if pd.isna(p_value):
        return f"These data cannot test whether the {association} differs by {modifier}."
    if clear(fit, p_value):
        return f"The {association} differs by {modifier} {p}."
    return (
        f"The {association} does not clearly differ by {modifier} {p}, though a difference is not ruled out."
    )


def effects_sentence(question: Question, effects: Mapping[str, Estimate]) -> str:
    """`The odds ratio (yes vs no) is 1.2 (0.9 to 1.6) where sex is female and 2.0 (…) where it is male.`"""
    fit = question.fit
    known = [(name, each) for name, each in effects.items() if pd.notna(each.estimate)]
    if not known:
        return ""
    spelled = len(known) <= _MOST_SPELLED_OUT
    if not spelled:
        known.sort(key=lambda pair: pair[1].estimate)
        known = [known[0], known[-1]]
    parts = [
        f"{effect_text(fit, each)} where {'it' if place else question.modifier_label} is "
        + value_label(fit, question.modifier, name)
        for place, (name, each) in enumerate(known)
    ]
    opening = f"The {fit.scale.effect} ({question.found.compared.label})"
    return f"{opening} is {listing(parts)}." if spelled else f"{opening} runs from {parts[0]} to {parts[1]}."

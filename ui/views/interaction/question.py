"""What the Interactions page is asked, and its settings."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from engine.analysis import Setting, StudyDesign
from engine.inference.comparison import Comparison
from engine.inference.contrasts import JointTest
from engine.interaction.effects import Modification, interaction_test, modification
from engine.model.fit import Fit
from engine.study import Study
from ui.views.comparison import comparison_of, comparison_title, values_for
from ui.views.effects import capital
from ui.views.wording import value_label

MODIFIER = Setting("interactions.modifier", "")
# It holds a column's name and then its values, so that they lapse when the column changes.
AT = Setting[tuple[str | float, ...]]("interactions.at", ())


@dataclass(frozen=True)
class Question:
    fit: Fit
    compared: Comparison
    modifier: str
    at: tuple[float, ...] | None = None
    design: StudyDesign = "observational"

    @cached_property
    def found(self) -> Modification:
        return modification(self.fit, self.compared, self.modifier)

    @cached_property
    def test(self) -> JointTest:
        return interaction_test(self.fit, self.exposure, self.modifier)

    @cached_property
    def effects(self) -> pd.DataFrame:
        return self.found.effects(self.at)

    @property
    def exposure(self) -> str:
        return self.compared.column

    @property
    def title(self) -> str:
        """`Smoking (yes vs no)`."""
        return comparison_title(self.fit, self.compared)

    @property
    def exposure_label(self) -> str:
        return self.fit.data.label(self.exposure)

    @property
    def hides_modifier(self) -> bool:
        """Whether strata, matched sets or the baseline hazard take up the modifier's own effect."""
        fit = self.fit
        is_dropped = any([each.column for each in column.term] == [self.modifier] for column in fit.dropped)
        return is_dropped and fit.response.strata is not None

    @property
    def modifier_label(self) -> str:
        return self.fit.data.label(self.modifier)


def question_of(study: Study) -> Question | None:
    """The page's question under its settings; none while the exposure has no modifier."""
    exposure, modifiers = study.analysis.exposure, study.analysis.modifiers
    if exposure is None or not modifiers:
        return None
    fit = study.fit
    modifier = study[MODIFIER] if study[MODIFIER] in modifiers else modifiers[0]
    at = None if fit.groups(modifier) else values_for(study, AT, modifier) or None
    # One object for all of the page's views, so that they share its test and its effects.
    return study.cached(Question, fit, comparison_of(study), modifier, at, study.analysis.design)


def value_columns(question: Question, pairs: Collection[tuple[str, str]]) -> dict[str, list[str]]:
    """A table's first two columns, from names of values of the exposure and the modifier. A space keeps the
    headings apart where both have one label."""
    fit = question.fit
    return {
        capital(question.exposure_label): [value_label(fit, question.exposure, name) for name, _ in pairs],
        f"{capital(question.modifier_label)} ": [
            value_label(fit, question.modifier, name) for _, name in pairs
        ],
    }

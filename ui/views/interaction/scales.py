"""The same interaction on the other scale, RERI, and whether the effect changes direction."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.inference.comparison import amount, is_curved
from engine.inference.contrasts import JointTest
from engine.interaction.additive import differences, has_risks, reri
from engine.interaction.gail_simon import gail_simon
from engine.interaction.variants import in_groups, is_cut, on_other_scale
from engine.model.fit import Fit
from engine.model.spec import term_columns
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Table, cautions
from ui.views.chart import BLUE, ORANGE
from ui.views.comparison import comparison_name
from ui.views.effects import (
    capital,
    ci_phrase,
    effect_text,
    effect_title,
    estimates,
    joint_phrase,
    outcome_title,
    shown,
)
from ui.views.interaction.overview import has_more_comparisons
from ui.views.interaction.question import Question, value_columns
from ui.views.plots import ForestRow, forest
from ui.views.wording import clear, value_label

HELP = Help(
    "Interaction depends on the scale. If two variables both matter, they cannot be free of "
    "interaction as differences and as ratios at once. Differences say where removing the exposure "
    "would prevent most.",
    "RERI, the relative excess risk due to interaction, is how far the ratio for both factors exceeds "
    "the sum of their separate excesses. It is 0 when the two simply add up. The attributable "
    "proportion is RERI as a share of the ratio for both.",
    "A change of direction is the one kind of interaction that no change of scale removes. The "
    "Gail–Simon test asks whether there are clear effects on both sides.",
)


def _mean_unit(fit: Fit) -> tuple[float, str]:
    """What to multiply a standardised mean by, and its unit then."""
    if time := fit.spec.exposure_time:
        assert fit.response.offset is not None
        rate = np.nansum(fit.response.y) / np.exp(fit.response.offset).sum()
        factor = 1000.0 ** np.clip(np.ceil(-np.log10(rate) / 3), 0, 1)
        return factor, f"per {amount(factor, fit.data.units.get(time) or f'of {fit.data.label(time)}')}"
    return (100.0, "per 100") if fit.scale.mean == "risk" else (1.0, "per row")


class _Side(NamedTuple):
    """The effects on one scale, as shown. `title` is for their axis."""

    name: str
    title: str
    ratio: bool
    effects: dict[str, tuple[float, float, float]]
    test: JointTest


def _is_narrowed(question: Question) -> bool:
    """Whether the test of interaction covers more than the effects that are shown: other levels, the rest of
    a curve, or three-way products. The two scales are then compared on those effects alone."""
    fit, pair = question.fit, {question.exposure, question.modifier}
    higher = any(term_columns(term) > pair for term in fit.spec.terms)
    return higher or has_more_comparisons(fit, question.exposure) or is_curved(fit, question.modifier)


def _model_side(question: Question) -> _Side:
    fit = question.fit
    name = f"{fit.scale.effect}s"
    if fit.family.outcome == "measurement":
        name = "ratios of geometric means" if fit.scale.ratio else f"differences in {outcome_title(fit)}"
    effects = {label: shown(fit, each) for label, each in estimates(question.effects).items()}
    test = question.found.test(question.at) if _is_narrowed(question) else question.test
    return _Side(
        name, f"{effect_title(fit)}, {question.found.compared.label}", fit.scale.ratio, effects, test
    )


def _additive_side(question: Question) -> _Side:
    fit, compared = question.fit, question.found.compared
    result = differences(question.found, question.at)
    factor, unit = _mean_unit(fit)
    effects = {label: each.times(factor).with_limits for label, each in estimates(result.effects).items()}
    name = f"{fit.scale.mean} difference"
    low = value_label(fit, compared.column, compared.low_name)
    title = f"{capital(name)} {unit}, {compared.high_name} vs {low}"
    return _Side(f"{name}s", title, False, effects, result.test)


def other_scale(question: Question) -> list[Block]:
    """A linear model's outcome beside its log; otherwise ratios beside standardised differences."""
    fit = question.fit
    if not has_risks(fit, question.design):
        return []
    if fit.family.outcome == "measurement":
        other = replace(question, fit=on_other_scale(fit))
        sides, caption = [_model_side(question), _model_side(other)], "Two models on the same rows."
    else:
        sides = [_model_side(question), _additive_side(question)]
        caption = (
            "One model. Differences are standardised: both variables are set in every row, and predictions "
            "averaged."
        )
    if _is_narrowed(question):
        caption += " Both tests are of these effects alone."
    said = [f"{side.name} ({numbers.p_phrase(side.test.p_value)})" for side in sides]
    found = [clear(fit, side.test.p_value) for side in sides]
    by = f"by {question.modifier_label}"
    if any(np.isnan(side.test.p_value) for side in sides):
        text = f"These data cannot test on both scales whether the effect differs {by}."
    elif all(found):
        text = f"The interaction shows on both scales: {said[0]} and {said[1]} differ {by}."
    elif any(found):
        first, second = said if found[0] else reversed(said)
        text = f"The interaction is clear on one scale: {first} differ {by}, but {second} not clearly."
    else:
        text = f"Neither {said[0]} nor {said[1]} clearly differ {by}."
    labels = [value_label(fit, question.modifier, name) for name in sides[0].effects]
    charts, cells = [], {capital(question.modifier_label): [*labels, "Test of interaction"]}
    values = pd.DataFrame({question.modifier: labels})
    for (_, title, ratio, effects, test), tint in zip(sides, (BLUE, ORANGE), strict=True):
        rows = [ForestRow(label, *each, tint) for label, each in zip(labels, effects.values(), strict=True)]
        charts.append(forest(rows, title, ratio))
        cells[title] = [*(numbers.interval(*each, ratio) for each in effects.values()), joint_phrase(test)]
        values[[title, f"{title}: low", f"{title}: high"]] = list(effects.values())
    exposure = capital(question.exposure_label)
    return [
        Finding(text),
        Figure(f"{exposure} {by}, on two scales", tuple(charts)),
        Table(f"{exposure} on both scales", pd.DataFrame(cells), values, caption),
    ]


def excess_risk(question: Question, pair: tuple[object, ...] | None) -> list[Block]:
    """RERI for two values of the modifier."""
    fit = question.fit
    result = reri(fit, question.compared, question.modifier, pair, design=question.design)
    excess, cells = result.reri, result.cells
    amounts = "more" if excess.estimate > 0 else "less"
    reading = (
        "The two may simply add up, though the interval leaves room for more or less"
        if excess.covers_zero
        else f"Together the two go with {amounts} than the sum of their separate excesses"
    )
    text = f"{reading}: RERI {ci_phrase(fit, numbers.matched(*excess.with_limits), excess.p_value)}."
    detail = f"The attributable proportion is {numbers.interval(*result.attributable.with_limits)}."
    table = {"Cell": ["R₀₀ (lowest)", "R₁₀", "R₀₁", "R₁₁"], **value_columns(question, cells.index)}
    if "mean" in cells:
        factor, unit = _mean_unit(fit)
        table[f"Standardised {fit.scale.mean} {unit}"] = list(map(numbers.number, factor * cells["mean"]))
    table[capital(result.ratio)] = ["1", *(effect_text(fit, each) for each in estimates(cells[1:]).values())]
    values = cells.reset_index(allow_duplicates=True).assign(
        reri=excess.estimate, reri_std_error=excess.std_error
    )
    caption = "RERI = R₁₁ − R₁₀ − R₀₁ + 1, with the variables coded so that R₀₀ has the lowest risk."
    four_cells = Table("The four cells of RERI", pd.DataFrame(table), values, caption)
    return [Finding(text, detail), *cautions(result.notes), four_cells]


def direction(question: Question) -> list[Block]:
    """The Gail–Simon test; on tertile groups, for a measurement."""
    fit, cut = question.fit, is_cut(question.fit, question.modifier)
    fit = fit if question.found.groups else in_groups(fit, question.exposure, question.modifier)
    result = gail_simon(fit, question.compared, question.modifier)
    where = f"{'tertile groups' if cut else 'groups'} of {question.modifier_label}"
    name = comparison_name(fit, question.compared)
    test = f"Gail–Simon {numbers.p_phrase(result.p_value)}"
    if not result.statistic:
        text = (
            f"The estimates for {name} point the same way in all the {where}, so nothing suggests a change "
            f"of direction ({test})."
        )
    elif clear(fit, result.p_value):
        text = f"The estimate for {name} changes direction across the {where} ({test})."
    else:
        text = (
            f"The estimates for {name} differ in direction across the {where}, but chance could explain "
            f"that ({test})."
        )
    above, below = numbers.number(result.above), numbers.number(result.below)
    detail = (
        f"The squared test statistics sum to {above} for the estimates above {fit.scale.null:g}, and to "
        f"{below} for those below. The smaller sum is tested."
    )
    return [Finding(text, detail), *cautions(result.notes)]

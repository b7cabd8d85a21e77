"""The exposure's effect by a modifier: the finding, the lines, the effects, and where they are clear."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.confounding.scope import averaged_over
from engine.errors import CovaryError
from engine.fitting import fit_alike
from engine.interaction.cells import Cells
from engine.interaction.effects import has_few_values, interaction_test, linked_modifiers, without_interaction
from engine.interaction.johnson_neyman import Region, johnson_neyman
from engine.interaction.variants import absorbing_slope, in_groups, is_cut
from engine.model.estimates import Estimate
from engine.study import Study
from engine.text import listing
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions
from ui.views.chart import GREEN, Axis, Band, Chart, Line, Mark, Rule
from ui.views.comparison import comparison_name
from ui.views.effects import (
    capital,
    ci_level,
    column_axis,
    effect_cells,
    effect_name,
    effect_title,
    joint_phrase,
    shown_columns,
)
from ui.views.interaction import overview
from ui.views.interaction.lines import Look, contours, lines, panels
from ui.views.interaction.overview import cell_label
from ui.views.interaction.question import Question, question_of
from ui.views.interaction.scales import other_scale
from ui.views.labels import wrapped
from ui.views.wording import clear, sample_size, value_label

OVERLAY = Setting("interactions.overlay", False)
LINEAR = Setting("interactions.model_scale", False)
DATA = Setting("interactions.data", True)
PICTURE = Setting("interactions.picture", "lines")
THIRD = Setting[str | None]("interactions.panels", None)

HELP = Help(
    "An interaction means that the exposure's association with the outcome depends on a second variable, "
    "the modifier. On the model's scale, lines that are parallel show none.",
    "Judge it by the interaction test, not by the separate P values: an effect that is significant in "
    "one group and not in another is no evidence that the two differ. The test needs far more data "
    "than the test of the exposure itself, so a large P does not show that the effects are alike.",
    "Every effect here is a combination of the coefficients of one model, which adjusts for the other "
    "predictors in the same way in every group.",
)


def _cells(question: Question) -> Cells:
    """By the page's modifier, and any that three-way products link to it."""
    (linked,) = (
        each for each in linked_modifiers(question.fit, question.exposure) if question.modifier in each
    )
    modifiers = tuple(sorted(linked, key=lambda name: name != question.modifier))
    return Cells(question.fit, question.compared, modifiers, question.at)


def finding(question: Question) -> list[Block]:
    return overview.finding([_cells(question)])


def _labelled(cells: Cells) -> dict[str, Estimate]:
    return {cell_label(cells.fit, cell): effect for cell, effect in cells.effects.items()}


def effects_table(question: Question) -> list[Block]:
    """The effect at each value, its average, and the estimate that ignores the interaction."""
    fit, compared, found, linked = question.fit, question.compared, question.found, _cells(question)
    effects = _labelled(replace(linked, modifiers=(question.modifier,)))
    shown = len(effects)
    effects |= _labelled(linked)
    averages = {f"Average over {averaged_over(fit, compared)}": fit}
    if question.modifier != absorbing_slope(fit, question.exposure):
        plain = without_interaction(fit, question.exposure, question.modifier)
        averages["Model without this interaction"] = plain
    for label, model in averages.items():
        if overall := overview.average(model, compared):
            effects[label] = overall
    caption = f"Test of interaction: {joint_phrase(question.test)}."
    if others := listing(map(fit.data.label, linked.modifiers[1:])):
        caption += f" It includes the higher products with {others}."
    if not found.groups and question.at is None and not has_few_values(fit, question.modifier):
        within = f" from {found.span[0]:.5g} to {found.span[1]:.5g}, where the exposure groups overlap"
        within = within if fit.groups(question.exposure) else ""
        caption += f" The values are the quartiles of {question.modifier_label}{within}."
    if fit.spec.exposure_time:
        caption += " Averages are weighted by time at risk."
    if found.averaged:
        caption += f" The effects in bold are averaged over {listing(map(fit.data.label, found.averaged))}."
    cells, values = effect_cells(fit, effects, question.title)
    table = Table(f"Effects by {question.modifier_label}", cells, values, caption, strong=tuple(range(shown)))
    return [*cautions(question.effects.attrs["notes"]), table]


def picture(question: Question, look: Look, kind: str) -> list[Block]:
    """`kind` is lines or, for two measurements, thirds or contours."""
    if kind == "lines":
        return [lines(question, look)]
    if kind == "contours":
        return [contours(question, look)]
    thirds = replace(question, fit=in_groups(question.fit, question.exposure, question.modifier), at=None)
    cells = Cells(thirds.fit, thirds.compared, (thirds.modifier,))
    effects = overview.effects_sentence(thirds.fit, thirds.compared, cells.effects)
    how = "cut into thirds" if is_cut(question.fit, question.modifier) else "as categories"
    text = f"With {question.modifier_label} {how}, in a model of its own: {joint_phrase(thirds.test)}."
    return [lines(thirds, look), Note(f"{text} {effects}")]


def by_third(question: Question, look: Look, third: str) -> list[Block]:
    """The interaction within values of a third variable, from the model with the three-way product."""
    columns = (question.exposure, question.modifier, third)
    spec = question.fit.spec.crossing(*columns)
    fit = question.fit if spec == question.fit.spec else fit_alike(question.fit, spec)
    inner, test, label = replace(question, fit=fit), interaction_test(fit, *columns), fit.data.label(third)
    effects = _labelled(Cells(fit, question.compared, (question.modifier, third), question.at))
    notes = [note for note in fit.notes if note not in question.fit.notes]
    differs = "differs" if clear(fit, test.p_value) else "does not clearly differ"
    text = f"The interaction itself {differs} by {label} (three-way test: {joint_phrase(test)})."
    if np.isnan(test.p_value):
        text = f"These data cannot test whether the interaction itself differs by {label}."
    source = f"The panels are from the model with the three-way product added, on {sample_size(fit)}."
    cells, values = effect_cells(fit, effects, question.title)
    return [
        panels(inner, look, third),
        Finding(text, "" if fit is question.fit else source),
        *cautions(notes),
        Table(f"Effects by {question.modifier_label} and {label}", cells, values),
    ]


def clear_range(question: Question) -> list[Block]:
    """The Johnson–Neyman plot."""
    fit, modifier, label = question.fit, question.modifier, question.modifier_label
    result = johnson_neyman(fit, question.compared, modifier)
    null, level = f"{fit.scale.null:g}", ci_level(fit)
    places = numbers.decimals(result.span[1] - result.span[0], 4)

    def stretch(start: float, end: float) -> str:
        ends = (f"{v:.5g}" if v in result.span else numbers.fixed(v, places) for v in (start, end))
        return value_label(fit, modifier, " to ".join(ends))

    def side(region: Region) -> str:
        return f"{'above' if region.sign > 0 else 'below'} {null}"

    opening = f"The {level} interval of the {effect_name(fit)} for {comparison_name(fit, question.compared)}"
    said = [f"{side(r)} where {label} runs from {stretch(r.start, r.end)}" for r in result.regions]
    lies = f"lies {listing(said)}" if said else f"includes {null} at every value of {label}"
    where = "the exposure groups overlap" if fit.groups(question.exposure) else "there are data"
    detail = (
        f"Only {stretch(*result.span)} is examined, where {where}. Test of interaction: "
        f"{joint_phrase(question.test)}."
    )
    if question.found.averaged:
        detail += f" The effect is averaged over {listing(map(fit.data.label, question.found.averaged))}."
    x = result.curve.index.to_numpy()
    mean, low, high = shown_columns(fit, result.curve)
    marks: list[Mark] = [Rule("y", fit.scale.null), Band(x, low, high), Line(x, mean)]
    marks += [Rule("x", region.start, colour=GREEN, until=region.end) for region in result.regions]
    marks += [Rule("x", end, numbers.fixed(end, places), GREEN, "dot") for end in result.boundaries]
    up = Axis(wrapped(effect_title(fit), 36), log=fit.scale.ratio)
    caption = (
        f"The interval excludes {null} in any shaded stretch. A boundary marks where the evidence runs out, "
        "not where the effect begins: more rows would move it."
    )
    blocks: list[Block] = [
        Finding(f"{opening} {lies}.", detail),
        Figure(f"{question.title} along {label}", (Chart(column_axis(fit, modifier), up, marks),), caption),
    ]
    if result.regions:
        seen = fit.frame[modifier].count()
        rows = [
            (stretch(r.start, r.end), side(r), f"{r.rows:,} ({numbers.percent(100 * r.rows / seen)})")
            for r in result.regions
        ]
        cells = pd.DataFrame(
            rows, columns=[capital(label), "The interval is", f"{fit.data.nouns.capitalize()} there"]
        )
        blocks.append(Table(f"{question.title}: Johnson–Neyman regions", cells, pd.DataFrame(result.regions)))
    return blocks


def pictures(question: Question) -> dict[str, str]:
    """The kinds of figure that suit the two variables."""
    if question.found.groups or question.fit.groups(question.exposure):
        return {"lines": "Lines"}
    return {"lines": "Lines", "thirds": "Tertiles", "contours": "Contours"}


def thirds_on_offer(study: Study, question: Question) -> list[str]:
    """The columns that could give panels."""
    spec = question.fit.spec
    taken = {question.exposure, question.modifier, *(set(spec.columns) - set(spec.predictors))}
    return [name for name in study.data.columns("numeric", "factor") if name not in taken]


def report(study: Study) -> list[Block]:
    chosen = question_of(study)
    if chosen is None:
        return []
    look, blocks = Look(study[OVERLAY], study[LINEAR], study[DATA]), []
    leading = [linked[0] for linked in linked_modifiers(chosen.fit, chosen.exposure)]
    for modifier in study.analysis.modifiers:
        question = chosen if modifier == chosen.modifier else replace(chosen, modifier=modifier, at=None)
        kind = study[PICTURE] if study[PICTURE] in pictures(question) else "lines"
        third = study[THIRD] if study[THIRD] in thirds_on_offer(study, question) else None
        # Modifiers that three-way products link share one finding.
        parts: list[tuple] = [(finding, question)] if modifier in leading else []
        parts += [(picture, question, look, kind), (effects_table, question)]
        if third and question is chosen:
            parts.append((by_third, question, look, third))
        if not question.found.groups:
            parts.append((clear_range, question))
        for view, *arguments in parts:
            try:
                blocks += study.cached(view, *arguments)
            except CovaryError as refusal:
                blocks += cautions([str(refusal)])
        with suppress(CovaryError):  # not every outcome has another scale
            blocks += [
                block for block in study.cached(other_scale, question) if not isinstance(block, Figure)
            ]
    return blocks

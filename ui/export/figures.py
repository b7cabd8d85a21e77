"""The paper's main figure and its forest of subgroups."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from engine.analysis import CASE_CONTROL
from engine.confounding.covariates import covariates_of
from engine.errors import CovaryError
from engine.explore.tallies import Tally
from engine.interaction.subgroups import Subgroups
from engine.study import Study
from engine.summary.alternatives import Alternatives
from ui.export.choices import ROWS
from ui.export.counting import Decimals, has_events, has_people, row_noun
from ui.export.table_two import decimals_of, model_names, table_of
from ui.views import numbers, wording
from ui.views.blocks import Block, Figure, Finding, prose
from ui.views.chart import GREY, ORANGE, Points, Rule, cut_note
from ui.views.comparison import comparison_if_any, comparison_of, comparison_title
from ui.views.effects import capital, ci_level, effect_forest, effect_title, estimates, forest_row
from ui.views.interaction import subgroups as subgroup_view
from ui.views.interaction.lines import Look, lines
from ui.views.interaction.overview import has_more_comparisons
from ui.views.interaction.question import question_of
from ui.views.model import categories, crude_curves, predictions, result, survival
from ui.views.model.standardising import standardising
from ui.views.plots import ForestRow, forest, wrapped
from ui.views.summary import forest as alternatives

_MOST_DRAWN = 45  # rows, which fill a page


def _curve(study: Study) -> Figure:
    fit, compared = study.fit, comparison_of(study)
    figure = predictions.curve(fit, compared.column, float(compared.low))[1]
    assert isinstance(figure, Figure)
    if study[ROWS] != "none":
        return figure
    (chart,) = figure.charts
    marks = [mark for mark in chart.marks if not (isinstance(mark, Points) and mark.rows is not None)]
    return Figure(figure.title, (replace(chart, marks=marks),), f"The band is the {ci_level(fit)} interval.")


def _adjusted(study: Study) -> list[Block]:
    """What the model expects of each group."""
    fit = study.fit
    asked = standardising(study, comparison_of(study).column)
    if fit.supports("category_probabilities"):
        return study.cached(categories.adjusted, asked)
    fit.require("predictions")
    return study.cached(
        predictions.means, asked, None, study[predictions.PER] or predictions.default_per(fit)
    )


def _adjusted_curves(study: Study) -> list[Block]:
    fit, column = study.fit, comparison_of(study).column
    is_confounded = study.analysis.design in ("observational", "survey") and covariates_of(fit, column)
    if not (is_confounded and fit.groups(column)):
        return []
    fit.require("survival")
    return study.cached(survival.curves, standardising(study, column))


def _by_model(study: Study) -> Figure:
    fit, found, decimals = study.fit, table_of(study), decimals_of(study)
    rows = [
        replace(forest_row(fit, f"{name}: {level.compared.label}", each), text=decimals.cell(each))
        for level in found.levels
        for name, each in zip(model_names(found), level.estimates, strict=False)
        if level.compared and each
    ]
    title = f"Estimates for {fit.data.label(found.compared.column)} in each model"
    return Figure(title, (effect_forest(fit, rows[:_MOST_DRAWN]),), f"Lines are {ci_level(fit)} intervals.")


def main_figure(study: Study) -> list[Block]:
    """Survival curves, then the exposure's curve or its lines by a modifier, then adjusted predictions:
    the first of these that there is, after any finding that goes with it. A curve joins survival curves, and
    so do adjusted ones, since the crude may point against the estimate."""
    fit, compared = study.fit, comparison_if_any(study)
    found: list[Block] = []
    if curves := crude_curves.by_group(study):
        found += study.cached(crude_curves.figure, curves)[:2]
    if compared is None:
        return found or study.cached(result.figures, fit, None, False)
    is_number = not fit.groups(compared.column)
    with suppress(CovaryError):
        if found and not (is_number and compared.per is None):
            return [*found, *_adjusted_curves(study)]
        if question := question_of(study):
            return [*found, study.cached(lines, question, Look(data=False))]
        if is_number:
            return [*found, _curve(study)]
        if study.analysis.design not in CASE_CONTROL:
            blocks = _adjusted(study)
            return [next(each for each in blocks if isinstance(each, kind)) for kind in (Finding, Figure)]
    return found or [_by_model(study)]


def subgroups_of(study: Study) -> Subgroups | None:
    if study.analysis.exposure is None or not subgroup_view.chosen_columns(study):
        return None
    return subgroup_view.subgroups_of(study)


def subgroup_tests(study: Study, found: Subgroups) -> pd.DataFrame:
    """Of the one comparison, even where the exposure has other levels or a curve."""
    return found.comparison_tests if has_more_comparisons(study.fit, found.compared.column) else found.tests


def _counts(study: Study, tallies: tuple[Tally, ...]) -> list[str]:
    fit = study.fit
    sizes = [
        each.people if has_people(fit) and fit.family.outcome != "binary" else each.rows for each in tallies
    ]
    if not has_events(fit):
        return [f"{size:,}" for size in sizes]
    if row_noun(study) == "record" and not has_people(fit):
        return [f"{each.events:,.0f}" for each in tallies]
    return [f"{each.events:,.0f}/{size:,}" for each, size in zip(tallies, sizes, strict=True)]


def _counted(study: Study) -> tuple[str, str]:
    """What `_counts` gives: as a heading, and in words."""
    fit, happened = study.fit, "Cases" if study.analysis.design in CASE_CONTROL else "Events"
    who = "observations" if row_noun(study) == "observation" and fit.family.outcome == "binary" else "people"
    who = "records" if row_noun(study) == "record" and not has_people(fit) else who
    if not has_events(fit):
        return "N", f"N counts {who}"
    return (happened, "") if who == "records" else (f"{happened}/N", f"N counts {who}")


def subgroup_forest(study: Study, found: Subgroups, decimals: Decimals) -> Figure:
    fit, compared, tests = study.fit, found.compared, subgroup_tests(study, found)
    (counted, meaning), sides = _counted(study), len(found.tallies[None])
    names = (compared.high_name, compared.low_name) if sides == 2 else ("",)
    effect = capital(fit.scale.effect) if fit.scale.ratio else "Difference"
    effect = effect if len(effect) < 16 else "Ratio"  # the axis names it in full
    heads = [wrapped(capital(name), 12) for name in names]
    rows = [
        ForestRow("", text="\t".join([*heads, effect, "P for"])),
        ForestRow("", text="\t".join([*[counted] * sides, f"({ci_level(fit)} CI)", "interaction"])),
    ]

    def add(label: str, key: tuple[str, str] | None, **style: object) -> None:
        estimate = found.overall if key is None else effects[key]
        text = "\t".join([*_counts(study, found.tallies[key]), decimals.cell(estimate)])
        rows.append(replace(forest_row(fit, label, estimate, **style), text=text))

    effects, lines_at = estimates(found.effects), [len(rows)]
    add("Overall", None, colour=ORANGE, summary=True)
    for name, p_value in tests["p_value"].items():
        lines_at.append(len(rows))
        rows.append(
            ForestRow(
                f"{capital(fit.data.label(str(name)))}:", text="\t" * (sides + 1) + numbers.p_value(p_value)
            )
        )
        for group in found.effects.loc[name].index:
            add(wording.value_label(fit, str(name), group), (str(name), group))
    chart = forest(rows[:_MOST_DRAWN], f"{effect_title(fit)}, {compared.label}", fit.scale.ratio)
    marks = [Rule("x", rows[2].estimate, colour=ORANGE, dash="dot"), *chart.marks]
    marks += [Rule("y", at - 0.5, colour=GREY + "44", dash="solid") for at in lines_at if at < _MOST_DRAWN]
    caption = prose(
        "Each variable has a model of its own, with the full adjustment and that variable's product with the "
        "exposure. The dotted line is the overall estimate"
        + (", from a model without such products." if fit.spec.partners(compared.column) else "."),
        "P values are not adjusted for the number of variables." * (len(tests) > 1),
        meaning and f"{meaning}{', unweighted' * bool(fit.spec.weights)}.",
        "A dash marks a subgroup with no estimate." * bool(found.effects["estimate"].hasnans),
        "The counts are of observed values." * bool(fit.completed),
        f"Only the {found.n:,} with all of these variables are used." * (found.n < fit.n),
        cut_note(len(rows), _MOST_DRAWN, "rows"),
    )
    chart = replace(chart, marks=marks, height=100 + 22 * len(rows[:_MOST_DRAWN]))
    return Figure(f"{comparison_title(fit, compared)} by subgroup", (chart,), caption)


def alternatives_forest(study: Study, found: Alternatives, worded: Callable[[str], str]) -> Figure:
    """The Summary page's, in the paper's words and decimals."""
    figure, decimals = alternatives.forest(found), decimals_of(study)
    (chart,) = figure.charts
    names = {at: worded(name) for at, name in (chart.y.ticks or {}).items()}
    beside = {
        at: decimals.cell(row.estimate)
        for at, row in zip(sorted(chart.beside), alternatives.drawn(found), strict=True)
    }
    chart = replace(chart, y=replace(chart.y, ticks=names), beside=beside)
    return Figure(figure.title, (chart,), figure.caption.replace("Changes the answer", "Changes the result"))

"""The subgroup forest plot, with the tests of interaction and their Holm adjustment."""

import re
from dataclasses import replace

import pandas as pd

from engine.analysis import Setting
from engine.interaction.subgroups import Subgroups, subgroups
from engine.interaction.variants import absorbing_slope
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing
from ui.views import numbers, wording
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions, prose
from ui.views.chart import GREY, ORANGE, Rule, cut_note
from ui.views.comparison import comparison_name, comparison_of, comparison_title
from ui.views.data.questions import doubt_cautions
from ui.views.effects import (
    capital,
    ci_level,
    effect_phrase,
    effect_text,
    effect_title,
    estimates,
    forest_row,
    outcome_label,
)
from ui.views.interaction.overview import covered_by_test, has_more_comparisons
from ui.views.model.missing import with_loss
from ui.views.plots import ForestRow, forest
from ui.views.wording import clear, value_label

CUTS = {2: "Halves", 3: "Thirds", 4: "Quarters"}
COLUMNS = Setting[tuple[str, ...] | None]("subgroups.columns", None)
PARTS = Setting("subgroups.parts", 3, among=CUTS)
_AT_FIRST = 6
_FIXED = re.compile(
    r"(?i)age([ _.]?(years|yrs|group|band|cat))?|sex|gender|(fe)?male|race|ethnicity|cent(re|er)"
)
_MOST_DRAWN = 90

HELP = Help(
    "Compare each subgroup with the overall estimate, not with the line of no association. A small "
    "subgroup has a wide interval even if its effect is the same as everyone's.",
    "The interaction P asks whether the effect differs between one variable's subgroups. Look at enough "
    "variables and one will be small by chance, which Holm's adjustment allows for. It counts only the "
    "variables on this page, so choose them before you see the results.",
)


def chosen_columns(study: Study) -> tuple[str, ...]:
    """The user's variables or, at first, the model's modifiers and other covariates. A model without any
    starts with the columns named for what no exposure changes."""
    analysis, model, stored = study.analysis, study.model, study[COLUMNS]
    given = analysis.covariates or filter(_FIXED.fullmatch, study.data.columns("numeric", "factor"))
    first = tuple(dict.fromkeys([*analysis.modifiers, *given]))[:_AT_FIRST]
    usable = set(study.data.columns("numeric", "factor")) - {analysis.exposure, *model.outcomes}
    return tuple(name for name in (first if stored is None else stored) if name in usable)


def _tests(fit: Fit, result: Subgroups) -> pd.DataFrame:
    """Those of the estimates that are drawn, where the exposure has other levels or a curve besides."""
    return result.comparison_tests if has_more_comparisons(fit, result.compared.column) else result.tests


def _wider_tests(fit: Fit, result: Subgroups) -> str:
    firm = [
        f"{fit.data.label(str(name))} (Holm's {numbers.p_phrase(p_value)})"
        for name, p_value in result.tests["p_holm"].items()
        if clear(fit, p_value)
    ]
    whole = covered_by_test(fit, result.compared.column)
    return f" Over {whole}, the association does differ by {listing(firm)}." if firm else ""


def _finding(fit: Fit, result: Subgroups) -> Finding:
    tests, label, exposure = _tests(fit, result).dropna(), fit.data.label, result.compared.column
    narrowed = has_more_comparisons(fit, exposure)
    name = comparison_name(fit, result.compared) if narrowed else label(exposure)
    association = f"association of {name} with {outcome_label(fit)}"
    holm = " after Holm's adjustment" if len(tests) > 1 else ""
    firm = [f"{label(name)} ({numbers.p_phrase(p)})" for name, p in tests["p_holm"].items() if clear(fit, p)]
    weak = [label(t.Index) for t in tests.itertuples() if clear(fit, t.p_value) and not clear(fit, t.p_holm)]
    if firm:
        text = f"The {association} differs by {listing(firm)}{holm}."
    elif tests.empty:
        text = f"These data cannot test whether the {association} differs between subgroups."
    else:
        named = listing(map(label, tests.index), word="or")
        which = named if len(tests) < 3 else f"any of these {len(tests)} variables"
        text = (
            f"The {association} does not clearly differ by {which}{holm}, though differences are not ruled "
            "out."
        )
    overall = "Overall, in a model without interactions" if fit.spec.partners(exposure) else "Overall"
    if (time := absorbing_slope(fit, exposure)) and time in fit.spec.partners(exposure):
        overall = f"Overall, averaged over {label(time)}"
    clause = wording.effect_clause(fit, result.overall, wording.sides(fit, result.compared))
    adjusted = wording.adjustment(fit, exposure)
    detail = f"{overall}, {clause}, {adjusted}: {effect_phrase(fit, result.overall)}."
    if weak:
        detail += f" The test for {listing(weak)} would pass alone, but not as one of {len(tests)}."
    return Finding(text, detail + (_wider_tests(fit, result) if narrowed else ""))


def _figure(fit: Fit, result: Subgroups) -> Figure:
    rows = [forest_row(fit, "Overall", result.overall, colour=ORANGE, summary=True)]
    headings = []
    for name, test in _tests(fit, result).iterrows():
        holm = f"\nHolm {numbers.p_value(test['p_holm'])}" if len(result.tests) > 1 else ""
        heading = f"{capital(fit.data.label(name))}:"
        headings.append(len(rows))
        rows.append(ForestRow(heading, text=f"Interaction {numbers.p_phrase(test['p_value'])}{holm}"))
        for group, effect in estimates(result.effects.loc[name]).items():
            rows.append(forest_row(fit, value_label(fit, name, group), effect))
    chart = forest(rows[:_MOST_DRAWN], f"{effect_title(fit)}, {result.compared.label}", fit.scale.ratio)
    marks = [Rule("x", rows[0].estimate, colour=ORANGE, dash="dot"), *chart.marks]
    marks += [Rule("y", at - 0.5, colour=GREY + "44", dash="solid") for at in headings if at < _MOST_DRAWN]
    caption = f"With {ci_level(fit)} intervals. The dotted line is the overall estimate."
    caption = prose(caption, cut_note(len(rows), _MOST_DRAWN, "rows"))
    return Figure(
        f"{comparison_title(fit, result.compared)} by subgroup", (replace(chart, marks=marks),), caption
    )


def _table(fit: Fit, result: Subgroups) -> Table:
    rows: list[tuple[str, ...]] = []
    headings = []
    for name, test in _tests(fit, result).iterrows():
        headings.append(len(rows))
        tested = map(numbers.p_value, (test["p_value"], test["p_holm"], result.tests["p_value"][name]))
        rows.append((capital(fit.data.label(name)), "", "", "", f"{test['df']:.0f}", *tested))
        for group, row in result.effects.loc[name].to_dict("index").items():
            sizes = [numbers.fixed(row[column], 0) for column in ("rows", "events")]
            if "people" in row:
                sizes[0] += f" ({row['people']:,.0f})"
            rows.append(
                (f" {value_label(fit, name, group)}", *sizes, effect_text(fit, Estimate.of(row)), *[""] * 4)
            )
    effect = f"{capital(fit.scale.effect)} ({ci_level(fit)} CI)"
    wider = "P, all levels" if fit.groups(result.compared.column) else "P, whole curve"
    heads = ["Subgroup", fit.data.nouns.capitalize(), "Events", effect, "df", "Interaction P", "Holm P"]
    cells = pd.DataFrame(rows, columns=[*heads, wider])
    if not has_more_comparisons(fit, result.compared.column):
        cells = cells.drop(columns=wider)
    values = result.effects.join(_tests(fit, result).add_prefix("interaction_")).reset_index()
    lost = listing(f"{number:,} without {name}" for name, number in result.lost.items())
    caption = (
        "Each variable has a model of its own: the main model's adjustment, and that variable's product "
        "with the exposure. All use the same "
        f"{fit.data.count(result.n)}{f', leaving out {lost}' if lost else ''}."
    )
    if len(fit.groups(result.compared.column)) > 2:
        caption += " The counts include the levels that are not compared."
    if result.effects["events"].hasnans:
        cells = cells.drop(columns="Events")
    if "people" in result.effects:
        cells = cells.rename(columns={"Rows": "Rows (people)"})
    title = f"{comparison_title(fit, result.compared)}: subgroup estimates and tests"
    return Table(title, cells, values, caption, strong=tuple(headings))


def subgroups_of(study: Study) -> Subgroups:
    return study.cached(subgroups, study.fit, comparison_of(study), chosen_columns(study), parts=study[PARTS])


def forest_plot(fit: Fit, result: Subgroups, columns: tuple[str, ...]) -> list[Block]:
    found = [_finding(fit, result), *cautions(result.notes), _figure(fit, result), _table(fit, result)]
    return with_loss(found, fit, columns)


def blocks(study: Study) -> list[Block]:
    columns = chosen_columns(study)
    found = study.cached(forest_plot, study.fit, subgroups_of(study), columns)
    if later := [name for name in columns if name in study.analysis.mediators]:
        text = (
            f"Subgroups by a mediator ({listing(later)}) can mislead: the exposure helps to decide who is "
            "in them."
        )
        return [found[0], Note(text, caution=True), *found[1:]]
    return found


def report(study: Study) -> list[Block]:
    """Only for variables that the user chose: subgroups that nobody asked for do not belong in a report."""
    exposure = study.analysis.exposure
    columns = chosen_columns(study) if exposure and study[COLUMNS] else ()
    return [*doubt_cautions(study, columns), *blocks(study)] if columns else []

"""Table 2, as journals print it."""

from collections.abc import Iterable, Iterator

import pandas as pd

from engine.confounding.scope import averaged_over
from engine.confounding.table_two import Level, TableTwo, table_two
from engine.explore.tallies import Tally
from engine.inference.exposure_effect import is_standardised
from engine.model.fit import Fit
from engine.study import Study
from engine.text import count, listing
from ui.export.choices import ORDERED, minimal_covariates
from ui.export.counting import Decimals, has_people, row_noun, size, tally_cells
from ui.views import numbers
from ui.views.blocks import Table
from ui.views.comparison import comparison_of, values_for
from ui.views.effects import capital, ci_level, effect_name, outcome_label
from ui.views.wording import value_label

TESTS = {
    "effect": "P value",
    "trend": "P for trend",
    "overall": "P overall",
    "nonlinearity": "P for non-linearity",
}


def table_of(study: Study) -> TableTwo:
    compared = comparison_of(study)
    ordered = values_for(study, ORDERED, compared.column)
    return study.cached(table_two, study.fit, compared, minimal_covariates(study), *ordered)


def decimals_of(study: Study) -> Decimals:
    estimate = next(filter(None, table_of(study).followed.estimates[::-1]), None)
    return Decimals.of(study.fit, estimate) if estimate else Decimals(study.fit, 2)


def in_full(fit: Fit, columns: Iterable[str]) -> str:
    labels = [fit.data.label(column) for column in columns]
    return listing(labels, len(labels))


def model_names(found: TableTwo) -> list[str]:
    if found.adjustments[1:]:
        return [f"Model {number}" for number, _ in enumerate(found.adjustments, 1)]
    return ["Adjusted" if found.adjustments[0] else "Unadjusted"]


def _models(fit: Fit, found: TableTwo) -> Iterator[str]:
    for name, covariates in zip(model_names(found), found.adjustments, strict=True):
        strata = [column for column in covariates if column in fit.spec.strata]
        parts = {"adjusted for": [each for each in covariates if each not in strata], "stratified by": strata}
        said = ", and ".join(f"{how} {in_full(fit, columns)}" for how, columns in parts.items() if columns)
        if found.adjustments[1:]:
            yield f"{name}: {said or 'unadjusted'}."
        elif said:
            yield f"{capital(said)}."


def _footnote(study: Study, found: TableTwo) -> Iterator[str]:
    fit, compared, total = study.fit, found.compared, found.total
    label, named = fit.data.label(compared.column), fit.groups(compared.column)
    yield f"Each estimate is the {effect_name(fit)}, with its {ci_level(fit)} confidence interval (CI)."
    yield from _models(fit, found)
    within = " within matched sets" * bool(fit.sample.matched_by)
    if found.adjustments[1:]:
        yield f"Every model compares the same {size(study, fit.n, fit.sample.people)}{within}."
    if (slope := fit.spec.random_slope) and found.adjustments[1:]:
        yield f"Only a model that holds {fit.data.label(slope)} has its random slope."
    if not named and compared.per is None:
        yield f"The rows are points on the fitted curve of {label}, and not groups."
    if "trend" in found.tests:
        yield "P for trend tests a linear contrast across the levels, taken as equally spaced."
    if "overall" in found.tests:
        yield f"P overall tests all terms of {label} together."
    if modifiers := fit.spec.partners(compared.column):
        over = "the group named in each" if len(named) > 2 else averaged_over(fit, compared)
        kind = ", as ratios of standardised rates" * is_standardised(fit, compared.column)
        yield (
            f"In a model that holds {in_full(fit, modifiers)}, the first rows are averages over {over}{kind}."
            + " For its own rows, a modifier and its product with the exposure are added to each model."
            * bool(found.modified and found.adjustments[1:])
        )
    if fit.spec.weights:
        yield "Counts are unweighted; all other figures are weighted to the population surveyed."
    counted = [level.tally for level in found.levels if level.tally] or [total]
    if has_people(fit) and sum(each.people for each in counted) > total.people:
        yield "A person counts at each level that they have."
    if fit.completed:
        yield f"Estimates are pooled over {len(fit.completed)} imputations."
        if unseen := fit.n - sum(each.rows for each in counted):
            left_out = count(unseen, row_noun(study))
            yield f"The counts leave out {left_out} with {label} or the outcome imputed."
    rows = [*found.levels, *(row for each in found.modified for rows in each.levels.values() for row in rows)]
    if any(None in row.estimates for row in rows):
        yield "A dash marks what these data cannot estimate."


def table(study: Study) -> Table:
    fit, found, decimals = study.fit, table_of(study), decimals_of(study)
    column, models = found.compared.column, model_names(found)
    heads = list(tally_cells(study, found.total, found.total))
    rows: list[list[str]] = []
    strong = []

    def add(name: str, counted: Tally | None = None, cells: Iterable[str] = ()) -> None:
        counts = tally_cells(study, counted, found.total).values() if counted else [""] * len(heads)
        rows.append([name, *counts, *(list(cells) or [""] * len(models))])

    def block(heading: str, levels: tuple[Level, ...], counted: Tally | None = None) -> None:
        if heading:
            strong.append(len(rows))
            add(heading, counted)
        reference = [f"{fit.scale.null:g} (reference)"] * len(models)
        for level in levels:
            name = capital(level.name if found.compared.per else value_label(fit, column, level.name))
            cells = map(decimals.cell, level.estimates) if level.compared else reference
            add("  " * bool(heading) + name, level.tally, cells)

    is_curve = found.levels[0].tally is None
    block("Overall" if is_curve or found.modified else "", found.levels, found.total if is_curve else None)
    for test, p_values in found.tests.items():
        add("  " * bool(strong) + TESTS[test], None, map(numbers.p_value, p_values))
    for each in found.modified:
        label = capital(fit.data.label(each.modifier))
        for name, levels in each.levels.items():
            block(f"{label}: {value_label(fit, each.modifier, name)}", levels)
        add("P for interaction", None, map(numbers.p_value, each.p_values))
    effect = capital(fit.scale.effect) if fit.scale.ratio else "Difference"
    estimates = [f"{name}\n{effect} ({ci_level(fit)} CI)" for name in models]
    cells = pd.DataFrame(rows, columns=[f"{capital(fit.data.label(column))} ", *heads, *estimates])
    outcome = outcome_label(fit) if fit.response.event else fit.data.title(fit.spec.outcome.column)
    title = f"{capital(outcome)} by {fit.data.label(column)}"
    return Table(title, cells, caption=" ".join(_footnote(study, found)), strong=tuple(strong))

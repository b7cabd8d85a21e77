"""How a model with modifiers opens: whether the effect differs, what it is where, and its average."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import isnan

from engine.confounding.scope import averaged_over
from engine.errors import CovaryError
from engine.inference.comparison import Comparison, is_curved
from engine.inference.exposure_effect import exposure_effect, is_standardised, spans_periods
from engine.interaction.cells import Cell, Cells
from engine.interaction.effects import (
    has_few_values,
    interaction_test,
    linked_modifiers,
    modification,
)
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.spec import term_columns
from engine.questions.visits import baseline_of
from engine.text import listing
from ui.views import numbers, wording
from ui.views.blocks import Block, Figure, Finding, cautions, prose
from ui.views.chart import GREY, colour, cut_note
from ui.views.comparison import comparison_title
from ui.views.effects import capital, ci_level, effect_forest, forest_row, outcome_label
from ui.views.wording import clear, value_label

_MOST_SPELLED_OUT = 4
_MOST_FOREST_ROWS = 30


def cell_label(fit: Fit, cell: Cell) -> str:
    """`Age: 10 years · Sex: male`."""
    return " · ".join(f"{capital(fit.data.label(c))}: {value_label(fit, c, name)}" for c, name in cell)


def has_more_comparisons(fit: Fit, column: str) -> bool:
    """Whether a test of the exposure's terms covers more than the one comparison."""
    return len(fit.groups(column)) > 2 or is_curved(fit, column)


def covered_by_test(fit: Fit, column: str) -> str:
    label, levels = fit.data.label(column), len(fit.groups(column))
    return f"all {levels} levels of {label}" if levels else f"the whole curve of {label}"


def _association(fit: Fit, exposure: str, sets: Sequence[Cells]) -> str:
    adjusted = wording.adjusted_for(fit, [exposure, *(name for cells in sets for name in cells.modifiers)])
    association = f"association of {fit.data.label(exposure)} with {outcome_label(fit)}"
    return f"{association}, {adjusted}," if adjusted else association


def _verdict(fit: Fit, association: str, sets: Sequence[Cells]) -> str:
    """What the tests say, the clear ones first."""
    said: dict[str, list[str]] = {"clear": [], "unclear": [], "untested": []}
    for cells in sets:
        p_value = cells.test.p_value
        modifiers = listing(map(fit.data.label, cells.modifiers))
        by = f"by {modifiers}{' in combination' if cells.modifiers[1:] else ''}"
        if isnan(p_value):
            said["untested"].append(by)
        else:
            kind = "clear" if clear(fit, p_value) else "unclear"
            said[kind].append(f"{by} (interaction {numbers.p_phrase(p_value)})")
    firm, unclear = listing(said["clear"]), listing(said["unclear"], word="or")
    untested = f"differs {listing(said['untested'], word='or')}."
    if firm and unclear:
        text = f"The {association} differs {firm}, but not clearly {unclear}."
    elif firm:
        text = f"The {association} differs {firm}."
    elif unclear:
        text = f"The {association} does not clearly differ {unclear}, though a difference is not ruled out."
    else:
        return f"These data cannot test whether the {association} {untested}"
    return f"{text} These data cannot test whether it {untested}" if said["untested"] else text


def effects_sentence(fit: Fit, compared: Comparison, effects: Mapping[Cell, Estimate]) -> str:
    """`With statins, mean LDL is 11.5 mg/dL lower with HT than without (…); without statins, 17.7 mg/dL
    lower (…).` Of many, only the two ends are said."""
    known = [(cell, each) for cell, each in effects.items() if not isnan(each.estimate)]
    lacking = len(effects) - len(known)
    if not known:
        return ""
    opening = ""
    (column, _), *others = known[0][0]
    is_series = not others and fit.data.kinds[column] == "numeric" and has_few_values(fit, column)
    if len(known) > _MOST_SPELLED_OUT:
        if not is_series:
            known.sort(key=lambda pair: pair[1].estimate)
        ends = "first and last" if is_series else "lowest and highest"
        opening = f"These are the {ends} of {len(known)} estimates."
        known = [known[0], known[-1]]
    parts: list[str] = []
    for cell, each in known:
        there = listing(wording.where(fit, column, name) for column, name in cell)
        if parts:
            parts.append(f"{there}, {wording.further_effect(fit, each)}")
        else:
            parts.append(f"{capital(there)}, {wording.stated_effect(fit, compared, each)}")
    missing = f"{lacking} of the {len(effects)} {'has' if lacking == 1 else 'have'} no estimate."
    return prose(f"{'; '.join(parts)}.", opening, missing if lacking else "")


def _three_way(cells: Cells) -> list[str]:
    fit, exposure = cells.fit, cells.compared.column
    crossed = [term_columns(term) - {exposure} for term in fit.spec.terms_with(exposure)]
    largest = [
        each for each in crossed if each <= set(cells.modifiers) and not any(each < o for o in crossed)
    ]
    said = []
    for columns in dict.fromkeys(tuple(m for m in cells.modifiers if m in each) for each in largest):
        p_value = interaction_test(fit, exposure, *columns).p_value
        product_name = " × ".join(map(fit.data.label, (exposure, *columns)))
        said.append(f"The product {product_name} alone has {numbers.p_phrase(p_value)}.")
    return said


def _has_baseline(fit: Fit, compared: Comparison) -> bool:
    partners = fit.spec.partners(compared.column) if fit.sample.cluster else ()
    return any(baseline_of(fit.data, column) for column in partners)


def _averaging(fit: Fit, compared: Comparison) -> str:
    """Whom the average is about and, for rates, what kind it is."""
    if is_standardised(fit, compared.column):
        return f"{averaged_over(fit, compared)} (a ratio of standardised rates)"
    if spans_periods(fit, fit.spec.partners(compared.column)):
        return f"{averaged_over(fit, compared)} (a geometric mean, not the ordinary hazard ratio)"
    if _has_baseline(fit, compared):
        return f"{averaged_over(fit, compared)} (baseline included)"
    kind = " (a geometric mean of the ratios, weighted by time at risk)" if fit.spec.exposure_time else ""
    return averaged_over(fit, compared) + kind


def average(fit: Fit, compared: Comparison) -> Estimate | None:
    """The estimate averaged over the modifiers; `None` where an empty cell leaves it without one."""
    try:
        return exposure_effect(fit, compared)
    except CovaryError:
        return None


def finding(sets: Sequence[Cells], may_average: bool = False) -> list[Block]:
    """The verdict on these modifiers. Beneath it are the effects by each that matters, or by the only one.
    With `may_average`, the average leads unless a modifier matters."""
    fit, compared, detail, refusals = sets[0].fit, sets[0].compared, [], []
    for cells in sets:
        try:
            effects = cells.effects
        except CovaryError as refusal:
            refusals.append(str(refusal))
            continue
        if len(sets) == 1 or clear(fit, cells.test.p_value):
            detail.append(effects_sentence(fit, compared, effects))
            if len(cells.modifiers) > 1:
                detail += _three_way(cells)
    if overall := average(fit, compared):
        if any(detail):
            said = wording.further_effect(fit, overall)
        else:
            said = wording.stated_effect(fit, compared, overall)
        detail.append(f"Averaged over {_averaging(fit, compared)}, {said}.")
    if has_more_comparisons(fit, compared.column):
        detail.append(_wider_test(sets))
    text = _verdict(fit, _association(fit, compared.column, sets), sets)
    if may_average and overall and not any(clear(fit, cells.test.p_value) for cells in sets):
        opening = wording.headline_sentence(fit, compared, overall, "on average, ")
        text = f"{opening} {_verdict(fit, 'association', sets)}"
    return [Finding(text, prose(*detail)), *cautions(dict.fromkeys(refusals))]


def _wider_test(sets: Sequence[Cells]) -> str:
    fit, compared, first = sets[0].fit, sets[0].compared, sets[0].modifiers[0]
    said = f"The interaction P covers {covered_by_test(fit, compared.column)}"
    if len(sets) == len(sets[0].modifiers) == 1 and fit.groups(first):
        with suppress(CovaryError):
            if not isnan(alone := modification(fit, compared, first).test().p_value):
                return f"{said}; this comparison alone has {numbers.p_phrase(alone)}."
    return f"{said}, not this comparison alone."


def _every_set(fit: Fit, compared: Comparison) -> list[Cells]:
    return [Cells(fit, compared, modifiers) for modifiers in linked_modifiers(fit, compared.column)]


def modified_finding(fit: Fit, compared: Comparison) -> list[Block]:
    """The Model page's finding. An average never leads if it is of a curve or takes in a baseline visit."""
    may_average = not (_has_baseline(fit, compared) or is_curved(fit, compared.column))
    return finding(_every_set(fit, compared), may_average)


def modified_forest(fit: Fit, compared: Comparison) -> list[Block]:
    sets, rows = _every_set(fit, compared), []
    for place, cells in enumerate(sets):
        try:
            effects = cells.effects
        except CovaryError:  # the finding says why
            continue
        for cell, effect in effects.items():
            rows.append(forest_row(fit, cell_label(fit, cell), effect, colour=colour(place)))
    if not rows:
        return []
    caption = f"With {ci_level(fit)} intervals."
    if len(sets) > 1:
        caption += " Each modifier's effects are averaged over the others."
    caption = prose(caption, cut_note(len(rows), _MOST_FOREST_ROWS, "rows"))
    rows = rows[:_MOST_FOREST_ROWS]
    if overall := average(fit, compared):
        rows.append(forest_row(fit, "Average", overall, colour=GREY, summary=True))
        caption += f" The average is over {_averaging(fit, compared)}."
    by = listing(map(fit.data.label, fit.spec.partners(compared.column)))
    chart = effect_forest(fit, rows)
    return [Figure(f"{comparison_title(fit, compared)} by {by}", (chart,), caption)]

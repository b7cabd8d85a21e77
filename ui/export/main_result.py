"""The estimate: in the Summary, and in the Results with Table 2 and the main figure."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from engine.analysis import CASE_CONTROL
from engine.confounding.covariates import covariates_of
from engine.confounding.scope import range_notes
from engine.confounding.table_two import Modified, TableTwo
from engine.explore.tallies import Tally
from engine.inference.comparison import is_curved
from engine.model.estimates import Estimate
from engine.study import Study
from engine.text import listing, plural_of
from ui.export import figures
from ui.export.counting import has_people, person_time, row_noun
from ui.export.paper import Paper, cited
from ui.export.table_two import TESTS, decimals_of, in_full, model_names, table, table_of
from ui.views import numbers, wording
from ui.views.blocks import Figure, Finding, Note, Table, cautions
from ui.views.comparison import comparison_name, comparison_of
from ui.views.effects import capital, ci_level, effect_name, outcome_label
from ui.views.model import compare, crude_curves

_MOST_SAID, _MOST_LISTED = 4, 7  # levels of the exposure; categories of the outcome


def _adjusted(study: Study) -> str:
    return "adjusted " * bool(covariates_of(study.fit, study.analysis.exposure or ""))


def _direction(paper: Paper, estimate: Estimate) -> str:
    study, fit, compared = paper.study, paper.study.fit, comparison_of(paper.study)
    value, limits = decimals_of(study).phrase(estimate, True).rsplit(" (", 1)
    figure = f"{_adjusted(study)}{fit.scale.effect if fit.scale.ratio else 'difference'} {value}, {limits}."
    opening = "on average, " * bool(fit.spec.partners(compared.column))
    if estimate.covers_zero:
        named = comparison_name(fit, compared).removesuffix(")")
        return capital(f"{opening}there was no clear difference by {named}: {figure}")
    first, second = wording.sides(fit, compared)
    way = f"{'lower' if estimate.estimate < 0 else 'higher'} {first}{f' than {second}' * bool(second)}"
    way = f"{way[:-1]}; " if way.endswith(")") else f"{way} ("
    return capital(f"{opening}{paper.editor.past(wording.subject(fit))} {way}{figure}")


def _each_level(study: Study, found: TableTwo) -> str:
    """Where a few groups have no order, no one of them stands for the rest."""
    fit, column, phrase = study.fit, found.compared.column, decimals_of(study).phrase
    said = [
        f"{phrase(estimate)} {wording.where(fit, column, level.name)}"
        for level in found.levels
        if level.compared and (estimate := level.estimates[-1])
    ]
    if not (fit.groups(column) and "trend" not in found.tests and 1 < len(said) < _MOST_SAID):
        return ""
    average = "average " * bool(fit.spec.partners(column))
    return (
        f"With {found.compared.low_name} as the reference, the {average}{_adjusted(study)}{effect_name(fit)} "
        f"was {listing(said)}."
    )


def _answer(paper: Paper, found: TableTwo) -> Iterator[str]:
    """For the Summary. No one contrast stands for a curve, so its joint test leads."""
    fit, column = paper.study.fit, found.compared.column
    label, tests = fit.data.label(column), {name: each[-1] for name, each in found.tests.items()}
    if is_curved(fit, column) and not isnan(whole := tests["overall"]):
        said = f"{numbers.p_phrase(whole)}; for non-linearity, {numbers.p_phrase(tests['nonlinearity'])}"
        yield f"As a curve, {label} was {wording.related(fit, whole)} to the outcome ({said})."
    if each_level := _each_level(paper.study, found):
        yield each_level
    elif estimate := found.followed.estimates[-1]:
        yield _direction(paper, estimate)
    for test, what in (("trend", "trend across"), ("overall", "difference among")):
        if fit.groups(column) and not isnan(p_value := tests.get(test, float("nan"))):
            any_such = "a" if wording.clear(fit, p_value) else "no clear"
            levels = f"{len(found.levels)} levels of {label}"
            yield f"There was {any_such} {what} the {levels} ({numbers.p_phrase(p_value)})."
    for each in found.modified:
        if wording.clear(fit, each.p_values[-1]):
            yield f"The estimate {_differing(paper.study, each)}."


def _observed(study: Study, found: Tally) -> str:
    fit = study.fit
    if not isnan(found.time):
        time, unit = person_time(fit, found.time)
        among = f" among {found.rows:,}" * (row_noun(study) == "person")
        return f"{found.events:,.0f}{f' in {time} {unit}' if unit else among}"
    share = f" ({'weighted, ' * bool(fit.spec.weights)}{numbers.percent(100 * found.mean)})"
    return f"{found.events:,.0f} of {found.rows:,}{share * (study.analysis.design not in CASE_CONTROL)}"


def _outcomes(study: Study, found: TableTwo) -> Iterator[str]:
    """The events, by group where the groups are few."""
    fit, total = study.fit, found.total
    if categories := fit.response.categories:
        each = [
            f"{name} in {size:,} ({'weighted, ' * bool(fit.spec.weights)}{numbers.percent(100 * share)})"
            for name, (size, share) in zip(categories, total.categories, strict=True)
        ]
        rows = f", counting {plural_of(row_noun(study))}," * has_people(fit)
        yield f"{capital(outcome_label(fit))} was{rows} {listing(each, len(each))}." * (
            len(each) <= _MOST_LISTED
        )
    if isnan(total.time) and not fit.response.event:
        return
    said = listing(
        f"{_observed(study, level.tally)} {wording.where(fit, found.compared.column, level.name)}"
        for level in found.levels
        if level.tally and 1 < len(found.levels) <= _MOST_SAID
    ) or _observed(study, total)
    if not isnan(total.time):
        yield f"The number of events was {said}."
    elif study.analysis.design in CASE_CONTROL:
        yield f"Cases made up {said}."
    else:
        rows = f", counting {plural_of(row_noun(study))}," * has_people(fit)
        yield f"{capital(outcome_label(fit))} was recorded{rows} in {said}."
    if fit.response.competing is not None:
        yield f"A competing event ended follow-up in {int(fit.response.competing.sum()):,}."


def _estimates(study: Study, found: TableTwo, number: str) -> Iterator[str]:
    fit, phrase, names, said = study.fit, decimals_of(study).phrase, model_names(found), []
    for covariates, name, each in zip(found.adjustments, names, found.followed.estimates, strict=True):
        is_main = covariates == found.adjustments[-1]
        if not covariates:
            how = "unadjusted"
        elif covariates[3:] or (is_main and names[2:]):
            how = "fully adjusted" if is_main else f"in {name}"
        else:
            how = f"adjusted for {in_full(fit, covariates)}"
        if is_main and (modifiers := fit.spec.partners(found.compared.column)):
            how += f", as an average over {in_full(fit, modifiers)}"
        said += [f"{phrase(each, is_main)} {how}"] if each else []
    subject = f"For {comparison_name(fit, found.compared)}, the {effect_name(fit)}"
    yield f"{subject} was {listing(said)} ({number})." if said else f"{number} gives the estimates."
    tests = [
        numbers.p_phrase(p_values[-1]).replace("P", TESTS[test], 1)
        for test, p_values in found.tests.items()
        if test != "effect" and not isnan(p_values[-1])
    ]
    if tests:
        yield f"The {'main ' * bool(names[1:])}model gave {listing(tests)}."


def _differing(study: Study, found: Modified) -> str:
    label, p_value = study.data.label(found.modifier), found.p_values[-1]
    if isnan(p_value):
        return f"could not be tested for a difference by {label}"
    differed = "differed" if wording.clear(study.fit, p_value) else "did not clearly differ"
    return f"{differed} by {label} (interaction {numbers.p_phrase(p_value)})"


def _by_modifier(study: Study, found: Modified) -> str:
    said = [
        f"{decimals_of(study).phrase(estimate)} {wording.where(study.fit, found.modifier, name)}"
        for name, levels in found.levels.items()
        for level in levels
        if level.compared == comparison_of(study) and (estimate := level.estimates[-1])
    ]
    each = f": it was {listing(said)}" * (0 < len(said) <= _MOST_SAID)
    return f"The {_adjusted(study)}estimate {_differing(study, found)}{each}."


def _about_figure(paper: Paper, finding: str, number: str) -> list[str]:
    study, exposure = paper.study, paper.study.analysis.exposure
    if not finding and "curves" in paper.done and study.fit.groups(str(exposure)):
        paper.done.add("predictions")
        return [f"{number} shows the curves after adjustment."]
    if not finding:
        return [f"{number} shows the fitted association{'s' * (exposure is None)}."]
    if curves := crude_curves.by_group(study):
        paper.done.add("curves")
        return [cited(finding, number), paper.editor.past(crude_curves.restricted_mean(curves))]
    paper.done.add("predictions")
    label = study.data.label(str(exposure))
    opening = f"With {label} set to each value in turn, the "
    if finding.startswith(opening):
        return [f"By {label} ({number}), the {_adjusted(study)}{finding.removeprefix(opening)}"]
    return [cited(finding, number)]


def _main_figure(paper: Paper) -> None:
    said, finding = [], ""
    for block in figures.main_figure(paper.study):
        if isinstance(block, Finding):
            finding = paper.quote(block)
        elif isinstance(block, Figure):
            caption = block.caption or f"Lines are {ci_level(paper.study.fit)} intervals."
            said += _about_figure(paper, finding, paper.show(replace(block, caption=caption)))
            paper.borrowed.add((Table, block.title.rpartition(", by ")[0]))  # of the same predictions
            finding = ""
    if said:
        paper.say("", *said)


def _with_table(paper: Paper) -> list[str]:
    study, fit = paper.study, paper.study.fit
    if study.analysis.exposure:
        paper.done.add("table_two")
        found, number = table_of(study), paper.show(table(study))
        modified = (_by_modifier(study, each) for each in found.modified)
        return [*_outcomes(study, found), *_estimates(study, found, number), *modified]
    if isinstance(every := study.cached(compare.crude_table, fit, None)[0], Table):
        return [f"{paper.show(every)} gives each predictor's association with {outcome_label(fit)}."]
    return ["The model had no predictors."]


def write(paper: Paper) -> None:
    study, fit, exposure = paper.study, paper.study.fit, paper.study.analysis.exposure
    if exposure:
        paper.summary += _answer(paper, table_of(study))
    if paper.wants("model"):
        paper.say("Main result", *_with_table(paper))
        _main_figure(paper)
    notes = [*(range_notes(fit, comparison_of(study)) if exposure else ()), *fit.notes]
    order = [note for note in notes if note.startswith("The categories of") and paper.wants("methods")]
    paper.borrowed.update((Note, note) for note in order)  # the methods give it
    paper.results += cautions(note for note in notes if note not in order)

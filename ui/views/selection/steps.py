"""Screening and stepwise selection: the result, its steps, and how little of it a resample would repeat."""

import numpy as np
import pandas as pd

from engine.model import refit
from engine.model.spec import term_name
from engine.selection import instability, stepwise
from engine.selection.stepwise import Selection, rules_of
from engine.study import Study
from engine.text import count
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions
from ui.views.chart import BLUE, GREY, SKY, Axis, Bars, Chart, Mark
from ui.views.effects import capital
from ui.views.plots import categories
from ui.views.selection import plan
from ui.views.selection.caveats import choice_caveats
from ui.views.selection.plan import Search, on_rows

HELP = Help(
    "Backward selection starts with every candidate and drops the weakest, one at a time. Forward "
    "selection starts with the forced terms and adds the strongest. Stepwise goes forward, but may "
    "drop a term again. Screening tries each candidate by itself, and so misses one that matters only "
    "given another.",
    "The bootstrap repeats the whole selection in resampled data. A term chosen nearly every time is a "
    "finding. One chosen about half the time could as well have gone the other way. Being left out is "
    "not evidence that a term has no effect.",
)
_MOST_MODELS = 5
_SANDWICH_EFFORT = 15  # a test by robust errors needs a whole fit, which takes this many refits' time


def selection_of(study: Study, search: Search) -> Selection:
    method, rules = study[plan.METHOD], rules_of(search.fit)
    by = study[plan.BY] if study[plan.BY] in rules else rules[0]
    return study.cached(stepwise, search.fit, method, by, study[plan.THRESHOLD], search.forced)


def method_words(selection: Selection) -> str:
    rule = selection.rule
    method = "one-at-a-time screening" if rule.method == "screening" else f"{rule.method} selection"
    return f"{method} at P < {rule.threshold:g}" if rule.tests else f"{method} on {plan.RULES[rule.by]}"


def always_in(search: Search) -> str:
    """A sentence that names the forced terms, whose place in the result is no finding."""
    names = tuple(map(term_name, search.forced))
    verb = "was" if len(names) == 1 else "were"
    return f" {capital(search.listed(names))} {verb} forced in." if names else ""


def finding(search: Search, selection: Selection) -> Finding:
    total, terms = count(len(search.fit.spec.terms), "candidate"), selection.terms
    kept = f"{len(terms)} of {total}: {search.listed(terms)}" if terms else f"none of {total}"
    detail = " ".join(selection.notes) + always_in(search)
    return on_rows(search, Finding(f"{capital(method_words(selection))} keeps {kept}.", detail.strip()))


def steps(search: Search, selection: Selection) -> list[Block]:
    table, rule = selection.steps, selection.rule
    if table.empty:
        return [Note("The selection took no step: no term met the rule for entering or leaving.")]
    values = table.iloc[:, -1]
    cells = {
        "Term": [capital(label) for label in search.labels(table["term"])],
        "Result" if rule.method == "screening" else "Step": table["action"],
        "df": table["df"].astype(str),
        "P" if rule.tests else f"{plan.RULES[rule.by]} after it": [
            numbers.p_value(value) if rule.tests else numbers.fixed(value, 1) for value in values
        ],
    }
    fit = search.fit
    test = "Wald" if fit.robust else "F"
    if fit.tests_by_likelihood:
        test = "Likelihood ratio"
    if rule.method == "screening":
        given = " given the forced terms" if search.forced else ""
        return [Table("Each candidate by itself", pd.DataFrame(cells), table, f"{test} tests{given}.")]
    return [Table("The steps, in order", pd.DataFrame(cells), table, f"{test} tests." if rule.tests else "")]


def is_quick(study: Study, search: Search) -> bool:
    """Whether it is repeated in resamples unasked. Going forward, each step tries every term that is left."""
    fit, rule = search.fit, selection_of(study, search).rule
    terms = len(fit.spec.terms) - len(search.forced)
    tried = terms * (terms + 1) / 2 if rule.method in ("forward", "stepwise") else terms + 1
    effort = _SANDWICH_EFFORT if fit.robust and rule.tests else 1
    if fit.supports("sums_of_squares") and effort == 1:  # one pass over the rows serves every subset
        tried = 1
    return plan.is_quick(search) and refit.is_quick(fit, study[plan.RESAMPLES] * tried * effort)


def stability(study: Study, search: Search) -> list[Block]:
    selection = selection_of(study, search)
    if not search.fit.supports("instability"):
        return [Note(str(search.fit.refusal("instability"))), *cautions(choice_caveats(study))]
    if not (is_quick(study, search) or study[plan.REPEAT]) or selection.pool.forced.all():
        return cautions(choice_caveats(study))
    found = study.cached(instability, selection, study[plan.RESAMPLES], search.seed)
    terms = found.terms.sort_values("share", ascending=False, kind="stable")
    kinds = {
        ("Forced in", SKY): terms["forced"],
        ("Chosen in these data", BLUE): terms["chosen"] & ~terms["forced"],
        ("Not chosen", GREY): ~terms["chosen"],
    }
    marks: list[Mark] = [
        Bars(np.flatnonzero(among), terms["share"][among], colour, name, horizontal=True)
        for (name, colour), among in kinds.items()
        if among.any()
    ]
    chart = Chart(
        Axis("Resamples that chose it", range=(0, 1), percent=True),
        categories(search.labels(terms.index), reverse=True, width=36),
        marks,
        height=100 + 26 * len(terms),
        beside={place: f"{share:.0%}" for place, share in enumerate(terms["share"])},
    )
    common = found.models.head(_MOST_MODELS)
    cells = {
        "Terms": [capital(search.listed(names, 60)) for names in common["terms"]],
        "Resamples": [numbers.percent(100 * share) for share in common["share"]],
    }
    resamples = count(found.reps, "bootstrap resample")
    text, detail = f"All {resamples} chose this same model.", ""
    if len(found.models) > 1 or not found.same:
        text = f"Of {resamples}, {numbers.percent(100 * found.same)} chose this same model."
        text += f" In all they chose {count(len(found.models), 'different model')}."
    if doubtful := tuple(terms.index[terms["share"].between(0.2, 0.8)]):
        detail = f"Could go either way (chosen 20% to 80% of the time): {search.listed(doubtful)}."
    return [
        Finding(text, detail, "look" if found.same < 0.5 else "plain"),
        *cautions([*choice_caveats(study), *found.notes]),
        Figure("How often each term is chosen", (chart,)),
        Table(
            "The models chosen most often",
            pd.DataFrame(cells),
            found.models.assign(terms=found.models["terms"].map(" + ".join)),
            strong=tuple(place for place, names in enumerate(common["terms"]) if names == selection.terms),
        ),
    ]

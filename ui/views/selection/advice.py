"""Choosing predictors: the advice for one exposure, and the page's section of the report."""

import pandas as pd

from engine.model.fit import Fit
from engine.selection.room import room_note
from engine.study import Study
from ui.views.blocks import Block, Finding, Note, Table
from ui.views.selection import error, plan, steps, subsets, tree
from ui.views.selection.plan import Search

_GUIDE = [
    ("May cause both the exposure and the outcome", "Adjust", "It is a confounder, whatever its P value."),
    ("Predicts the outcome only", "Adjust", "In a linear model it narrows the exposure's interval."),
    ("Predicts the exposure only", "Leave out", "It widens the interval and removes no bias."),
    (
        "Lies on the path from exposure to outcome",
        "Leave out",
        "It is a mediator: adjusting hides part of the effect.",
    ),
    ("Is caused by the exposure and the outcome", "Leave out", "It is a collider: adjusting creates bias."),
    (
        "Is another measure of the exposure or the outcome",
        "Leave out",
        "It adjusts away the thing under study.",
    ),
]


def advice(fit: Fit) -> list[Block]:
    cells = pd.DataFrame(_GUIDE, columns=["A variable that", "What to do", "Why"])
    return [
        Finding(
            "For one exposure, adjust generously, and choose from what you know of the subject. No search "
            "can do it for you: never choose confounders by P value.",
            room_note(fit),
        ),
        Table("What to adjust for", cells),
    ]


def _subsets(study: Study, search: Search) -> list[Block]:
    table = subsets.subsets_of(study, search)
    chosen = (search, table, plan.criterion_of(study, search.fit), subsets.size_of(study, table))
    honest = subsets.honest_error(study, search) if plan.repeats(study, search) else []
    return [subsets.finding(*chosen), *subsets.details(*chosen), *honest]


def _importance(study: Study, search: Search) -> list[Block]:
    selection = steps.selection_of(study, search)
    chosen = [steps.finding(search, selection), *steps.steps(search, selection)]
    return [*chosen, *steps.stability(study, search)]


def report(study: Study) -> list[Block]:
    aim, part = study[plan.AIM], study[plan.PREDICTION_PART]
    adopted = study.analysis.selected if plan.was_selected(study.analysis) else None
    opening: list[Block] = [Note(adopted.name, caution=True)] if adopted else []
    if aim not in ("prediction", "importance") or not plan.candidate_model(study).terms:
        return opening
    views = {"error": error.blocks, "tree": tree.blocks, "subsets": _subsets}
    view = views[part] if aim == "prediction" else _importance
    search = error.error_search(study) if view is error.blocks else plan.search_of(study)
    return [*opening, *view(study, search), *plan.sample_notes(study, search)]

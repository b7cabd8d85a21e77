"""The sections that a report can have. Those of its Supplement are mostly a page's own blocks."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from engine.data.numbering import explanation, origin
from engine.data.steps import DropRows, ReshapeStep, RowStep
from engine.explore.missing import COUNTED, traced_flow
from engine.study import Study
from engine.text import listing
from ui.export import discretion
from ui.export.choices import LEFT_OUT
from ui.views.blocks import Block, Figure, Finding, Table
from ui.views.confounding import change_in_estimate, methods
from ui.views.data import dataset, prepare
from ui.views.data.prepare import traced
from ui.views.diagnostics import residuals
from ui.views.diagram import verdict
from ui.views.explore import missing, table_one, variables
from ui.views.influence import influence
from ui.views.interaction import interactions, subgroups
from ui.views.mediation import pte
from ui.views.model import compare, predictions
from ui.views.model import result as model
from ui.views.selection import advice
from ui.views.stratified import result as stratified
from ui.views.stratified.plan import is_chosen
from ui.views.summary import summary


@dataclass(frozen=True)
class Topic:
    """A `view` gives its section of the Supplement, unless it is wholly `in_paper`. The `discreet` view takes
    its place where no cell may be quoted. `lacks` says what it needs, if the study does not have that."""

    title: str
    view: Callable[[Study], list[Block]] | None = None
    needs_model: bool = True
    in_paper: bool = False
    discreet: Callable[[Study], list[Block]] | None = None
    lacks: Callable[[Study], str] = lambda study: ""


def _needs(what: str, has: Callable[[Study], object]) -> Callable[[Study], str]:
    return lambda study: "an exposure" if not study.analysis.exposure else "" if has(study) else what


def _other_groups(study: Study) -> list[Block]:
    """Table 1 by other groups than the paper's, if the user chose them."""
    if not study.analysis.exposure or study[table_one.BY] in (None, study.analysis.exposure):
        return []
    return [] if "table_one" in study[LEFT_OUT] else table_one.report(study)


def _subgroups(study: Study) -> list[Block]:
    """Of variables that the user chose: every row and test, which the paper's figure has no room for."""
    return [block for block in subgroups.report(study) if not isinstance(block, Finding | Figure)]


def _alternatives(study: Study) -> list[Block]:
    """The paper's forest plot has the estimates, and another section the checks."""
    kept = ("Analyses left out", "What the data cannot tell")
    return [block for block in summary.report(study) if isinstance(block, Table) and block.title in kept]


def _exclusions(study: Study) -> list[Block]:
    recipe, columns = study.analysis.recipe, study.analysis.model.needed if study.analysis.model else ()
    flow = study.cached(traced_flow, traced(study), columns, study.people, study.analysis.model)
    if not flow["removed"].any():
        return [Finding("No row was excluded.")]
    reasons = flow["stage"].tolist()
    done = traced(study)
    places = (at for at, step in enumerate(recipe) if isinstance(step, RowStep | ReshapeStep))
    for place, at in zip(flow.index[flow["stage"] != COUNTED][1:], places, strict=False):
        step = recipe[at]
        if isinstance(step, DropRows):
            rows = f"row{'s' * (len(step.rows) > 1)} {listing(step.rows, len(step.rows))}"
            if (before := done.before(at)).reshaped:
                rows = "; ".join(f"row {row} = {origin(before, row)}" for row in step.rows)
            reasons[place] = f"{step.reason.strip().rstrip('.')} ({rows})"
        elif isinstance(step, RowStep):
            reasons[place] = f"Did not meet the condition: {step.condition}"
    left_out = ["", *flow["removed"][1:].map("{:,}".format)]
    cells = pd.DataFrame(
        {"Reason": reasons, "Excluded": left_out, "Remaining": flow["remaining"].map("{:,}".format)}
    )
    caption = f"A row is counted once, under the first reason that applies. {explanation(done.data)}"
    return [Table("Every exclusion, with its reason", cells, caption=caption, strong=(0,))]


TOPICS = {
    "summary": Topic("Summary", in_paper=True),
    "methods": Topic("Methods", needs_model=False, in_paper=True),
    "flow": Topic("Flow diagram", missing.report, needs_model=False, in_paper=True),
    "table_one": Topic("Table 1", table_one.report, needs_model=False, in_paper=True),
    "supplement": Topic("The whole Supplement", needs_model=False, in_paper=True),
    "source": Topic("Source of the data", dataset.report, False, discreet=discretion.source),
    "preparation": Topic("Preparation of the data", prepare.report, False, discreet=discretion.preparation),
    "exclusions": Topic("Exclusions", _exclusions, False, discreet=lambda study: []),
    "other_groups": Topic("Characteristics by other groups", _other_groups),
    "explore": Topic("Distributions", variables.report, False, discreet=lambda study: []),
    "model": Topic("The model", model.report),
    "predictions": Topic("Adjusted predictions", predictions.report),
    "compare": Topic("Models compared", compare.report),
    "selection": Topic("Selection of predictors", advice.report),
    "interactions": Topic(
        "Interactions",
        interactions.report,
        lacks=_needs("a modifier", lambda study: study.analysis.modifiers),
    ),
    "subgroups": Topic("Subgroups", _subgroups, lacks=_needs("a variable", subgroups.chosen_columns)),
    "diagram": Topic(
        "Causal diagram",
        verdict.report,
        lacks=_needs("a diagram", lambda study: study.analysis.diagram.strip()),
    ),
    "confounding": Topic(
        "Adjustment",
        change_in_estimate.report,
        lacks=_needs("a covariate", lambda study: study.analysis.covariates or study.model.strata),
    ),
    "propensity": Topic("Other ways to adjust", methods.report),
    "stratified": Topic("Stratified analysis", stratified.report, lacks=_needs("strata", is_chosen)),
    "mediation": Topic(
        "Mediation", pte.report, lacks=_needs("a mediator", lambda study: study.analysis.mediators)
    ),
    "residuals": Topic("Checks of the model", residuals.report),
    "influence": Topic("Influential rows", influence.report, discreet=discretion.influence),
    "alternatives": Topic("Sensitivity analyses", _alternatives, lacks=_needs("", lambda study: True)),
}

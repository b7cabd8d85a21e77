"""The sections that a report can have. Most are a page's own blocks."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from engine.data.numbering import explanation, origin
from engine.data.steps import DropRows, ReshapeStep, RowStep
from engine.explore.missing import COUNTED, traced_flow
from engine.study import Study
from engine.text import listing
from ui.views.blocks import Block, Finding, Table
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


@dataclass(frozen=True)
class Topic:
    """Without a `view`, the section is written from the others. A `key` finding enters the summary."""

    title: str
    view: Callable[[Study], list[Block]] | None = None
    needs_model: bool = True
    key: bool = False


def _flow(study: Study) -> list[Block]:
    """Its table goes with the exclusions, which leaves the characteristics as Table 1."""
    return [block for block in missing.report(study) if not isinstance(block, Table)]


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
    "summary": Topic("Summary"),
    "methods": Topic("Methods", needs_model=False),
    "source": Topic("Source of the data", dataset.report, needs_model=False),
    "flow": Topic("Flow of rows", _flow, needs_model=False),
    "table_one": Topic("Characteristics of the sample", table_one.report, needs_model=False),
    "explore": Topic("Distributions", variables.report, needs_model=False),
    "model": Topic("The model", model.report, key=True),
    "predictions": Topic("Adjusted predictions", predictions.report),
    "compare": Topic("Models compared", compare.report),
    "selection": Topic("Selection of predictors", advice.report),
    "interactions": Topic("Interactions", interactions.report),
    "subgroups": Topic("Subgroups", subgroups.report, key=True),
    "diagram": Topic("Causal diagram", verdict.report),
    "confounding": Topic("Adjustment", change_in_estimate.report, key=True),
    "propensity": Topic("Other ways to adjust", methods.report),
    "stratified": Topic("Stratified analysis", stratified.report),
    "mediation": Topic("Mediation", pte.report, key=True),
    "residuals": Topic("Checks of the model", residuals.report, key=True),
    "influence": Topic("Influential rows", influence.report, key=True),
    "preparation": Topic("Preparation of the data", prepare.report, needs_model=False),
    "exclusions": Topic("Exclusions", _exclusions, needs_model=False),
}

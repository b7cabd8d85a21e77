"""The exposure's effect within strata, beside the crude, pooled and regression-adjusted estimates."""

import streamlit as st

from engine.errors import CovaryError
from ui import controls, needs, show
from ui.panels import questions, stratified
from ui.views.stratified import plan
from ui.views.stratified.result import HELP, overview
from ui.views.stratified.tables import allocation, tests_table

study, fit = needs.model("Stratified")
needs.exposure(study)
choices = st.container(horizontal=True, vertical_alignment="bottom")
with choices:
    by = stratified.strata(study)
if not by:
    st.info(
        "Choose a variable to stratify by, such as a confounder. The exposure is compared within its groups."
    )
    st.stop()
questions.hold(study, by)
try:
    result = plan.stratified_of(study)
except CovaryError as refusal:
    with choices:
        stratified.adjustment(study)
    show.problem(refusal)
    st.stop()
with choices:
    weighting = controls.select("Weights", plan.WEIGHTS, result.weightings, width=200)
    stratified.adjustment(study)
if weighting == "standard":
    stratified.standard_population(study, result)
standard = plan.standard_of(study, result)
show.present(overview, result, weighting, standard, plan.diagram_cautions(study))
show.present(tests_table, result)
if not plan.is_chosen(study):
    controls.preset("Put these strata in the report", plan.BY, by, "stratified.keep")
show.show([HELP])

with (part := controls.fold("Plan a future sample", "stratified.planning")):
    if part.open:
        total = controls.number(
            "Size of the future sample", plan.TOTAL, placeholder="As now", width=220, format="%.10g"
        )
        show.present(allocation, result, weighting, standard, total)

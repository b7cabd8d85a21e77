"""Build the model, and read its result."""

from dataclasses import replace
from itertools import takewhile

import streamlit as st

from engine.analysis import CASE_CONTROL, Setting
from engine.designs import lacking
from ui import controls, needs
from ui.markdown import literal
from ui.panels import design, inference, missing, questions, roles, shapes, summary, survival
from ui.panels import model as model_controls
from ui.panels.comparison import comparison_control
from ui.show import present, refusals, show
from ui.views.blocks import Finding
from ui.views.comparison import comparison_if_any
from ui.views.diagram import verdict as diagram
from ui.views.model import result as view
from ui.views.model import tables
from ui.views.model.headline import headline

PARTS = ("Coefficients", "In words", "Tests", "Comparisons", "Bootstrap")

study = needs.data("Model")
analysis, asked = study.analysis, st.empty()
design.controls_of(study)
choices, result = st.columns([1, 2.3], gap="large")

with choices.container(gap="xsmall"):
    roles.outcome(study)
    if analysis.model:
        model_controls.family(study)
        roles.exposure(study)
        roles.confounders(study)
        if analysis.exposure:
            roles.precision(study)
            roles.modifiers(study)
            roles.mediators(study)
        st.space("xxsmall")
        for label, key, draw in (
            ("Shapes and reference levels", "shapes", shapes.shapes),
            ("Interactions among any variables", "products", model_controls.products),
            ("Standard errors and more", "inference", model_controls.inference),
        ):
            with controls.fold(label, key) as part:
                if part.open:
                    draw(study)

with result:
    model_controls.formula(study)
    questions.reminder(study, study.data.columns("text"))
    if analysis.model is None:
        st.info(
            "Start with the outcome: the thing that you want to explain. Covary suggests a model to suit it."
        )
        st.stop()
    if model_controls.lacks_status(analysis.model):
        if analysis.model.status or analysis.model.outcome.column in study.data.columns("date"):
            questions.hold(study)  # the time may be in another column, or in dates
        st.info("A Cox model needs two columns: the follow-up time as the outcome, and the event column.")
        st.stop()
    if needed := lacking(analysis):
        questions.hold(study)
        st.info(needed)
        st.stop()
    fit, case_control = needs.fitted(study), analysis.design in CASE_CONTROL
    compared = comparison_if_any(study)
    asked.caption(literal(needs.question(study, fit)))
    with st.container(key="model-finding"):
        finding, verdict = st.container(), st.container() if compared else None
        with refusals():
            blocks = study.cached(headline, fit, compared, case_control)
            lead = len(list(takewhile(lambda block: isinstance(block, Finding), blocks)))
            with finding:
                show(blocks[:lead])
            show(blocks[lead:])
    missing.panel(study, compared)
    if fit.invites_penalty:
        penalised = replace(analysis.model, firth=True)
        controls.action("Use Firth's method", lambda now: now.with_model(penalised), "model.penalise")
    survival.other_hazard(study)
    with refusals():
        show(diagram.warnings(study))
    if compared:
        comparison_control(study)
    survival.figure(study)
    present(view.figures, fit, compared, case_control)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        chosen = controls.tabs("Show", Setting("model.part", PARTS[0], navigation=True), PARTS)
        if chosen == "Coefficients":
            digits = {3: "3 digits", 5: "5", 7: "7"}
            controls.tabs("Significant digits", tables.DIGITS, digits)
    match chosen:
        case "Coefficients":
            present(tables.coefficient_table, fit, study[tables.DIGITS])
            present(tables.fit_table, fit, study.total_rows, study[tables.DIGITS], case_control)
        case "In words":
            present(tables.in_words, fit, case_control)
        case "Tests":
            inference.tests(fit)
        case "Comparisons":
            inference.comparisons(study, fit)
        case "Bootstrap":
            inference.bootstrap(study, fit)
    show([view.HELP])

if verdict:  # last, so that nothing else waits for the refits behind it
    with verdict:
        summary.line(study)

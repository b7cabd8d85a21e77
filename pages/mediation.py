"""How much of the exposure's association with the outcome runs through a mediator."""

import streamlit as st

from engine.analysis import Setting
from ui import controls, needs, next_step, show
from ui.panels import confounding, missing, roles
from ui.panels.comparison import comparison_control
from ui.views.mediation import natural_effects, pte, resampling

study, fit = needs.model("Mediation")
exposure = needs.exposure(study)

with st.container(horizontal=True, vertical_alignment="bottom"):
    mediators = roles.mediators(study)
    roles.confounders(study)
    comparison_control(study, standardised=True)
    with st.popover("Options", key="mediation.options"):
        controls.select("Bootstrap interval", resampling.INTERVAL, resampling.INTERVALS)
        confounding.options(study, exposure)

if not mediators:
    st.info(
        "Choose a mediator: something that the exposure may change, and that may in turn change the outcome. "
        "Several can be taken together."
    )
    next_step.end()

parts = {
    "explained": "Proportion explained (PTE)",
    "natural": "Natural effects",
    "readings": "Confounder or mediator?",
}
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    part = controls.tabs("Show", Setting("mediation.part", "explained", navigation=True), parts)
    natural = part == "natural" and fit.supports("natural_effects")
    if natural:
        controls.toggle(
            "Exposure × mediator interaction",
            natural_effects.INTERACTION,
            help="Lets the mediator's effect on the outcome depend on the exposure.",
        )
    if (natural or part == "explained") and not resampling.is_quick(study) and fit.supports("bootstrap"):
        controls.toggle(
            "Bootstrap the intervals", resampling.BOOTSTRAP, help="With this much data it takes a while."
        )

with show.refusals():
    if part == "natural":
        if len(mediators) > 1:
            options = controls.column_options(study.data, mediators)
            controls.select("One mediator at a time", natural_effects.MEDIATOR, options, width=320)
        blocks = natural_effects.blocks_of(study)
    elif part == "readings":
        blocks = study.cached(pte.two_readings, pte.mediation_of(study, bootstrap=False))
        blocks = resampling.with_missing(study, blocks, study.analysis.mediators)
    else:
        blocks = pte.summary_of(study)
    pairs = {"explained": 2, "natural": 1, "readings": 0}[part]
    missing.offered_in(
        study, resampling.with_diagram_cautions(study, blocks), study.analysis.mediators, pairs
    )

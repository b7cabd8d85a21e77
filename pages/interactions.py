"""The exposure's effect by one modifier."""

import streamlit as st

from engine.analysis import Setting
from ui import controls, navigation, needs
from ui.panels import interaction, roles
from ui.panels.comparison import comparison_control
from ui.views.interaction.question import MODIFIER, question_of
from ui.views.interaction.terms import centrable

PART = Setting("interactions.part", "effects", navigation=True)

study, fit = needs.model("Interactions")
needs.exposure(study)
with st.container(horizontal=True, vertical_alignment="bottom"):
    modifiers = roles.modifiers(study)
    if len(modifiers) > 1:
        controls.select("Look at", MODIFIER, modifiers, width=200)
    question = question_of(study)
    if question is not None:
        parts = {"effects": ("Effects", interaction.effects)}
        parts["means"] = ("Coefficients", interaction.means)
        if study.cached(centrable, question):
            parts["centring"] = ("Centring", interaction.centring)
        if not question.found.groups:
            parts["range"] = ("Johnson–Neyman", interaction.clear_range)
        parts["scale"] = ("Scale and direction", interaction.other_scale)
        titles = {name: title for name, (title, _) in parts.items()}
        part = controls.tabs("Show", PART, titles)

if question is None:
    st.info(
        "Does the exposure's association with the outcome depend on something else, such as age or sex? "
        "Choose that variable above. It joins the model, along with its product with the exposure."
    )
    navigation.link("subgroups", "Or compare subgroups of several variables")
else:
    comparison_control(study, standardised=part == "scale" and bool(fit.family.bounds))
    parts[part][1](study, question)

"""The exposure's effect in the subgroups of several variables, and closely by one modifier."""

import streamlit as st

from ui import controls, navigation, needs, state
from ui.panels import interaction, roles
from ui.panels.comparison import comparison_control
from ui.views.interaction.question import MODIFIER, question_of
from ui.views.interaction.terms import centrable

PART = navigation.part_setting("interactions")

study = needs.data("Interactions")
bar = st.container(key="parts")
closely = bool(study.analysis.modifiers) and study[PART] not in ("", "subgroups")
study, fit = needs.fit_for(study, "interactions" if closely else "subgroups")
needs.exposure(study)

parts, part = {}, "subgroups"
if question := question_of(study):
    parts["effects"] = ("Effects", interaction.effects)
    parts["means"] = ("Coefficients", interaction.means)
    if study.cached(centrable, question):
        parts["centring"] = ("Centring", interaction.centring)
    if not question.found.groups:
        parts["range"] = ("Johnson–Neyman", interaction.clear_range)
    parts["scale"] = ("Scale and direction", interaction.other_scale)
    titles = {"subgroups": "Subgroups"} | {name: title for name, (title, _) in parts.items()}
    # A part that this modifier lacks gives way to its effects.
    part = "subgroups" if not closely else study[PART] if study[PART] in parts else "effects"
    with bar:
        controls.tabs("Show", controls.to_setting(PART, part), titles)

if question and closely:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(modifiers := roles.modifiers(study)) > 1:
            controls.select("Look at", MODIFIER, modifiers, width=200)
        comparison_control(study, standardised=part == "scale" and bool(fit.family.bounds))
    parts[part][1](study, question)
else:
    interaction.subgroup_forest(study)
    if question is None:
        st.subheader("Look at one interaction closely", anchor=False)
        roles.modifiers(study, then=lambda: state.choose(PART, "effects"))
        st.caption("A modifier joins the model, along with its product with the exposure.")

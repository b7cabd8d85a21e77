"""The exposure's effect in the subgroups of several variables, and closely by one modifier."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.errors import CovaryError
from engine.roles import crossed
from engine.study import Study
from ui import controls, navigation, needs
from ui.markdown import literal
from ui.panels import interaction, questions, roles
from ui.panels.comparison import comparison_control
from ui.views.data.questions import open_questions
from ui.views.interaction.question import MODIFIER, Question, question_of
from ui.views.interaction.subgroups import chosen_columns
from ui.views.interaction.terms import centrable

PART = navigation.part_setting("interactions")
PARTS = {
    "effects": ("Effects", interaction.effects),
    "means": ("Coefficients", interaction.means),
    "centring": ("Centring", interaction.centring),
    "range": ("Johnson–Neyman", interaction.clear_range),
    "scale": ("Scale and direction", interaction.other_scale),
}


def parts_of(question: Question | None) -> list[str]:
    if question:
        with suppress(CovaryError):  # Effects gives the reason, and the subgroups need no modifier
            lacking = {"centring": not study.cached(centrable, question), "range": question.found.groups}
            return [name for name in PARTS if not lacking.get(name)]
    return ["effects"]


def in_the_model(question: Question) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(modifiers := roles.modifiers(study)) > 1:
            controls.select("Look at", MODIFIER, modifiers, width=200)
        comparison_control(study, standardised=part == "scale" and bool(fit.family.bounds))
    PARTS[part][1](study, question)


def tried_out() -> None:
    """The effects by a variable that the main model does not have as a modifier."""
    offered = roles.candidates(study, exposure, *study.analysis.mediators)
    usual = next((name for name in (study[MODIFIER], *chosen_columns(study)) if name in offered), None)
    with (row := st.container(horizontal=True, vertical_alignment="bottom")):
        binding = controls.to_setting(MODIFIER, usual)
        column = controls.select("Effect modifier", binding, offered, optional=usual is None, width=300)
        comparison_control(study)
    if column is None:
        st.info("Choose a variable on which the exposure's association may depend, such as age or sex.")
        return
    questions.hold(study, (column,))
    adding = partial(crossed, (exposure, column), True)
    with row:
        controls.action("Add it to the model", adding, "interactions.add")
    trial: Study = replace(study, analysis=adding(study.analysis))
    if open_questions(trial):
        st.info(literal(f"A model with {column} raises a question. Add it to the model to answer that."))
        return
    try:
        question = question_of(trial)
    except CovaryError as refusal:  # its ways out would change the main model
        st.error(literal(str(refusal)))
        return
    assert question is not None
    rows = f", on the {study.data.count(trial.fit.n)} that have it" if trial.fit.n != fit.n else ""
    st.caption(
        literal(
            f"This tries out {study.data.label(column)} as a modifier{rows}. "
            "In the model it reaches every page and the report, and has more parts here."
        )
    )
    interaction.effects(trial, question)


study = needs.data("Interactions")
bar, closely = st.container(), study[PART] in PARTS
study, fit = needs.fit_for(study, "interactions" if closely else "subgroups")
exposure = needs.exposure(study)
asked = question_of(study)
titles = {"subgroups": "Subgroups"} | {name: PARTS[name][0] for name in parts_of(asked)}
part = study[PART]
if part not in titles:
    part = "effects" if closely else "subgroups"
with bar:
    controls.tabs("Show", controls.to_setting(PART, part), titles)

if not closely:
    interaction.subgroup_forest(study)
elif asked:
    in_the_model(asked)
else:
    tried_out()

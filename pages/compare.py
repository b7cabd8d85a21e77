"""Keep named models, and set them side by side."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analysis import Analysis, NamedModel
from ui import controls, needs
from ui.panels import model as model_controls
from ui.panels.comparison import comparison_control
from ui.show import present, show
from ui.views.model import compare as view

study, fit = needs.model("Compare models")
kept = study.analysis.kept
names = [each.name for each in kept]
suggested = next(name for number in range(1, len(kept) + 2) if (name := f"Model {number}") not in names)
typed = controls.to_draft("model-name", "")


def keep(analysis: Analysis) -> Analysis:
    name = " ".join(controls.to_draft("model-name", "").value.split()) or suggested
    while name in (*names, view.CURRENT):
        name += "′"
    typed.write("")
    return replace(analysis, kept=(*analysis.kept, analysis.named(name)))


def using(chosen: NamedModel, analysis: Analysis) -> Analysis:
    return analysis.using(chosen).starting_from(chosen.model)


def without(gone: NamedModel, analysis: Analysis) -> Analysis:
    return replace(analysis, kept=tuple(each for each in analysis.kept if each != gone))


choices, result = st.columns([1, 2.3], gap="large")
with choices:
    model_controls.formula(study)
    is_kept, full = study.model in (each.model for each in kept), len(kept) >= view.MOST_KEPT
    controls.text("Name for this model", typed, placeholder=suggested, max_chars=40)
    controls.action("Keep this model", keep, "keep", type="primary", disabled=is_kept or full)
    if full:
        st.caption(f"Up to {view.MOST_KEPT} models can be kept. Remove one to keep another.")
    for place, each in enumerate(kept):
        with st.container(border=True, gap="xsmall"):
            st.text(f"{each.name}: {view.model_words(each.model)}")
            with st.container(horizontal=True):
                in_use = each.model == study.model
                controls.action("Use", partial(using, each), f"use-{place}", size="small", disabled=in_use)
                controls.action("Remove", partial(without, each), f"remove-{place}", size="small")

with result:
    models, notes = view.lineup(study)
    followed = comparison_control(study) if study.analysis.exposure else None
    show(notes)
    if len(models) > 1:
        present(view.side_by_side, models, followed)
    else:
        st.info("Keep this model, then change it here or on the Model page. The two appear side by side.")
    present(view.crude_table, fit, followed)

"""The exposure's effect in the groups of several variables."""

import streamlit as st

from engine.interaction.variants import is_cut
from ui import controls, navigation, needs, show
from ui.panels import questions, roles
from ui.panels.comparison import comparison_control
from ui.views.interaction import subgroups

study, fit = needs.model("Subgroups")
exposure = needs.exposure(study)
with st.container(horizontal=True, vertical_alignment="bottom"):
    columns = controls.several(
        "Subgroups by",
        controls.to_setting(subgroups.COLUMNS, subgroups.chosen_columns(study)),
        roles.candidates(study, exposure) | controls.column_options(study.data, study.model.strata),
        help="Choosing variables here does not change the model.",
    )
    if any(study.cached(is_cut, fit, name) for name in columns):
        controls.switch("Cut numbers into", subgroups.PARTS, subgroups.CUTS)
    comparison_control(study)

if not columns:
    st.info("Choose the variables that define the subgroups, such as sex or age.")
    st.stop()
questions.hold(study, columns)
show.attempt(subgroups.blocks, study)
if study[subgroups.COLUMNS] is None:
    controls.preset("Put these subgroups in the report", subgroups.COLUMNS, columns, "subgroups.keep")
show.show([subgroups.HELP])
navigation.link("interactions", "Look at one interaction closely")

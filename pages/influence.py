"""Which rows move the estimates, and whether the conclusions survive without them."""

import streamlit as st

from engine.errors import CovaryError
from engine.influence.units import is_by_row, plural, unit_noun
from ui import controls, needs, next_step, show
from ui.panels import influence as panel
from ui.panels.comparison import comparison_control
from ui.views.influence import dfbeta, fragility, refits
from ui.views.influence import influence as view

study, fit = needs.model("Influence")
panel.already_out(study)
try:
    measures, focus, steps = view.measures_of(study), view.focus_of(study), view.steps_of(study)
except CovaryError as refusal:
    show.problem(refusal)
    next_step.end()
selected = view.selection_of(study)
show.present(view.headline, measures, focus, steps)

left, middle, right = st.columns([5, 3, 6])
plots = {"boxes": "DFBETA", "leverage": "Leverage", "index": "By row"}
with left:
    plot = controls.switch("Plot", view.PLOT, plots) if is_by_row(fit) else "boxes"
with middle:
    panel.cutoff(study)
with right:
    panel.row_list(study, selected)
if plot == "boxes":
    figure = study.cached(dfbeta.dfbeta_boxes, measures, selected, study[view.CUTOFF], focus)
elif plot == "leverage":
    figure = study.cached(dfbeta.influence_plot, measures, selected)
else:
    figure = study.cached(dfbeta.index_plots, measures, selected, focus)
panel.pickable(figure, plot)
show.show([view.help_for(fit)])

identifier = view.identifier_of(study)
if selected:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(f"Without the selected {plural(fit)}", anchor=False)
        panel.clear_button()
    show.present(refits.without_rows, fit, focus, tuple(view.foci_of(study).values()), selected)
    show.present(view.row_table, measures, selected, identifier)
    panel.leave_out(selected)
elif study[view.CUTOFF] is not None:
    st.info(f"No {unit_noun(fit)} has a |DFBETA| above the cutoff.")

st.subheader(f"Without the most influential {plural(fit)}", anchor=False)
options = {key: each.label for key, each in view.foci_of(study).items()}
followed = controls.to_setting(
    view.ESTIMATE, focus.name, lambda key: "" if key == next(iter(options)) else key
)
with st.container(horizontal=True, vertical_alignment="bottom"):
    controls.select("Estimate to follow", followed, options, width=420)
    if study.analysis.exposure:
        comparison_control(study)
show.present(refits.stepped, fit, focus, steps)

with controls.fold(f"Every {unit_noun(fit)}'s measures and values", "influence.table") as part:
    if part.open:
        columns = controls.column_options(study.data, study.data.columns())
        controls.select("Identifier", view.IDENTIFIER, columns, optional=True, placeholder="None", width=420)
        show.present(view.row_table, measures, None, identifier)
fold = controls.fold("Fragility: a small set of rows that changes the conclusion", "influence.fragility")
with fold:
    if fold.open:
        show.present(fragility.fragility_blocks, fit, focus)
        if is_by_row(fit):
            controls.toggle("Include fragility in the report", view.REPORT_FRAGILITY)

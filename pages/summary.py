"""The answer, whether it holds under other analyses, and what the data cannot tell."""

import streamlit as st

from ui import controls, navigation, needs, show
from ui.panels import summary as panel
from ui.panels.comparison import comparison_control
from ui.views.diagram import verdict as diagram
from ui.views.summary import forest, points, summary, words

study, fit = needs.model("Summary")
needs.exposure(study)
said, drawn = st.columns([5, 6], gap="medium")

with show.refusals():
    with said:
        show.show(summary.answer_of(study))
        judged = summary.verdict_of(study)
        show.show([words.verdict_finding(judged)])
        panel.remedies(study, judged)
        show.show([*summary.warnings(fit, judged.found.compared), *diagram.warnings(study)])
        foremost, *unknown = points.unknown(study, judged.found)
        with st.container(gap="xsmall"):
            show.show([foremost.finding])
            navigation.link(foremost.place, foremost.title)
    with drawn:
        show.show([forest.forest(judged.found)])
        comparison_control(study)
    with controls.fold("Every figure, and what was left out", "summary.table", type="compact") as part:
        if part.open:
            show.show(forest.table(judged.found))
    panel.listed("What the data could check", points.checked(judged))
    if fit.completed:
        st.caption("The assumptions are checked in the first completed dataset.")
    panel.listed("What the data cannot tell", unknown)
    show.show([summary.HELP])

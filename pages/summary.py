"""The answer, whether it holds under other analyses, and what the data cannot tell."""

import streamlit as st

from ui import controls, needs, show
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
    with drawn:
        show.show([forest.forest(judged.found)])
        comparison_control(study)
    with (part := controls.fold("Every figure, and what was left out", "summary.table", type="compact")):
        if part.open:
            show.show(forest.table(judged.found))
    checks, limits = st.columns(2, gap="medium")
    with checks:
        panel.listed("What the data could check", points.checked(judged))
    with limits:
        panel.listed("What they cannot tell", points.unknown(study, judged.found))
    show.show([summary.HELP])

from functools import partial

import streamlit as st

from ui import controls, download, navigation, needs, show
from ui.export import files, report
from ui.export.document import Prose
from ui.export.sections import TOPICS
from ui.markdown import literal
from ui.panels import scripts
from ui.saving import file_stem

study = needs.data("Report")
part = controls.tabs("Show", navigation.part_setting("report"), {"paper": "Report", "scripts": "Scripts"})
if study.analysis.model:
    needs.fit_for(study, "report")
if part == "scripts":
    scripts.panel(study)
    st.stop()

buttons = st.container(horizontal=True)
preview, choices = st.columns([3, 2], gap="large")

# The slow parts come last, so that the choices can be changed while they run.
with choices:
    with st.container(key="report-text"):
        controls.text("Title", report.TITLE, placeholder=report.default_title(study))
        controls.text("Authors", report.AUTHORS)
        controls.text("Notes", report.NOTES, lines=True, placeholder="Printed beneath the title", height=80)
    controls.several(
        "Sections left out",
        report.LEFT_OUT,
        {name: TOPICS[name].title for name in report.on_offer(study)},
        help="A section appears only if it applies: Mediation needs a mediator, Subgroups chosen variables.",
    )
    controls.select(
        "Individual rows of data",
        report.ROWS,
        report.ROW_CHOICES,
        help="A point in a scatter plot is one row. Tables of rows also give each one's values.",
    )
    if study.analysis.model is None:
        navigation.link("model", "Build a model to report results")

with buttons:
    for label, ending in (("Download for Word", "docx"), ("Download as HTML", "html")):
        download.button(
            label,
            partial(files.report_file, study, ending),
            f"{file_stem(study.source)}-report.{ending}",
            f"report-{ending}",
            slow=True,
            type="primary" if ending == "docx" else "secondary",
            icon=":material/download:",
        )

with preview, show.refusals():
    sections = {section.title: section.parts for section in report.document(study).sections}
    shown = controls.select("Preview", report.PREVIEW, [*sections, report.WHOLE])
    if shown == report.WHOLE:
        st.iframe(files.preview(study), height=900, alt="The whole report")
    else:
        with st.container(border=True):
            st.subheader(shown, anchor=False)
            for block in sections[shown]:
                if isinstance(block, Prose):
                    st.markdown(literal(block.text))
                else:
                    show.show([block])

from functools import partial

import streamlit as st

from ui import controls, download, navigation, needs, next_step, show
from ui.export import files
from ui.panels import report, scripts
from ui.saving import file_stem

study = needs.data("Report")
part = controls.tabs("Show", navigation.part_setting("report"), {"paper": "Report", "scripts": "Scripts"})
if study.analysis.model:
    needs.fit_for(study, "report")
if part == "scripts":
    scripts.panel(study)
    next_step.end()

buttons = st.container(horizontal=True)
preview, choices = st.columns([5, 2], gap="medium")

# The slow parts come last, so that the choices can be changed while they run.
with choices:
    report.options(study)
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
    report.preview(study)
    with choices:
        report.left_out(study)

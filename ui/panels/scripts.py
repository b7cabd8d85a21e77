"""The analysis as an R or Python script, to read and to download."""

from functools import partial

import streamlit as st

from engine.analysis import Setting
from engine.study import Study
from ui import controls, download, show, state
from ui.export import files
from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile, own_file
from ui.markdown import literal
from ui.saving import file_stem

LANGUAGE = Setting("scripts.language", "R", navigation=True)


def panel(study: Study) -> None:
    upload, stem = state.upload(), file_stem(study.source)
    file = (upload and own_file(upload.name, upload.decided)) or DataFile(f"{stem}-data.csv")

    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        ending = controls.switch("Language", LANGUAGE, {"R": "R", "py": "Python"})
    with show.refusals():
        text, name = script(study, ending, file), f"{stem}-analysis.{ending}"
        icon = ":material/download:"
        with row:
            if file.copy:
                bundle = partial(files.script_bundle, name, text, file.name, study.source)
                slow = study.source.frame.size > download.QUICK_CELLS["CSV"]
                download.button(
                    "Script and data", bundle, f"{stem}-{ending}.zip", "zip", slow, type="primary", icon=icon
                )
            kind = "secondary" if file.copy else "primary"
            download.button("Script alone", text.encode, name, "script", slow=False, type=kind, icon=icon)
        where = "which is in the zip file and holds every row and column" if file.copy else "your own file"
        st.caption(
            literal(
                "The script repeats the preparation, the model, the DFBETAs, the change in estimate and any "
                f"PTE, without Covary. It reads {file.name}, {where}. Keep both in one folder, and run "
                f"“{'Rscript' if ending == 'R' else 'python'} {name}”."
            )
        )
        st.code(text, language="r" if ending == "R" else "python", line_numbers=True)

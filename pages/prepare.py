"""The recipe: steps that turn the upload into the data analysed."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from engine.data.dataset import Dataset
from engine.data.edit import free_name
from engine.data.numbering import file_rows
from engine.prepare.lineage import touched_columns
from engine.prepare.recipe import Trace
from engine.study import Study
from engine.text import count
from ui import controls, download, navigation, needs
from ui.export.sheets import csv_bytes, excel_bytes, excel_problem
from ui.markdown import literal
from ui.panels import steps
from ui.panels.step_editors import EDITORS, editor_of
from ui.saving import file_stem
from ui.views.data import prepare as views
from ui.views.data.dataset import preview


def model_warning(study: Study, done: Trace) -> None:
    if done.error or not (found := views.model_problem(study, done)):
        return
    place, refusal = found
    cause = "on the prepared data" if place is None else f"after step {place + 1}"
    st.warning(literal(f"The model cannot be fitted {cause}. {refusal} Your choices are all kept."))
    with st.container(horizontal=True, vertical_alignment="center"):
        if place is not None:
            steps.remove_button(f"Remove step {place + 1}", place, "prepare.mend")
        navigation.link("model", "Change the model")


def editor(study: Study, done: Trace) -> None:
    place = steps.being_edited(study)
    if place is not None:
        st.subheader(f"Edit step {place + 1}", anchor=False)
        steps.write_step(study, "prepare.step", editor_of(study.analysis.recipe[place]), place)
        return
    st.subheader("Add a step", anchor=False)
    if done.error:
        st.info(f"First edit or remove step {len(done.stages) + 1}, which cannot be done.")
        return
    kinds = {kind: words for kind, (words, _) in EDITORS.items()}
    kind = controls.select("What to do", controls.to_draft("prepare.action", ""), kinds)
    steps.write_step(study, f"prepare.{kind}", EDITORS[kind][1])


def file_of(data: Dataset, write: Callable[[pd.DataFrame], bytes]) -> bytes:
    """With the row numbers first, under a name that is free; in reshaped data, the file's follow."""
    table = data.frame.reset_index(names=free_name(data, "row"))
    if data.reshaped:
        table.insert(1, free_name(data, "file_row"), file_rows(data, data.frame.index.to_numpy()))
    return write(table)


def prepared(done: Trace) -> None:
    data = done.data
    rows, columns = data.frame.shape
    too_large = excel_problem(rows, columns + 1 + bool(data.reshaped))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(
            f"Data before step {len(done.stages) + 1}" if done.error else "Prepared data",
            anchor=False,
            width="content",
        )
        for label, suffix, write in (("CSV", "csv", csv_bytes), ("Excel", "xlsx", excel_bytes)):
            download.button(
                label,
                partial(file_of, data, write),
                f"{file_stem(data)}-prepared.{suffix}",
                key=f"prepare.{suffix}",
                # Only a slow download can say that a text is too long for an Excel cell.
                slow=label == "Excel" or data.frame.size > download.QUICK_CELLS[label],
                icon=":material/download:",
                disabled=bool(done.error) or bool(too_large and label == "Excel"),
            )
    if too_large:
        st.caption(too_large)
    head = preview(data)
    changed = [name for stage in reversed(done.stages) for name in touched_columns(stage.step)]
    changed = [name for name in changed if name in data.kinds]
    st.dataframe(head[list(dict.fromkeys([*changed, *head]))], placeholder="", alt="The prepared data")
    first = f" The first {len(head):,} rows are shown." if len(head) < rows else ""
    order = " The columns last changed come first here." if changed else ""
    st.caption(f"{count(rows, 'row')} and {count(columns, 'column')}.{first}{order}")


current = needs.source("Prepare")
st.caption(literal(f"{current.source.name} · Steps run in order on a copy; the upload itself never changes."))
progress = views.traced(current)
alert = st.container()
left, right = st.columns(2, gap="large")
with left:
    editor(current, progress)
with right:
    st.subheader("Steps", anchor=False)
    if current.analysis.recipe:
        steps.step_list(current)
        if current.analysis.model and current.analysis.model.counts.columns:
            st.caption(
                "This page shows the table's rows. The analysis does these steps on the people whom the rows "
                "count, so its means, ranks and quantiles are theirs and can differ from those here."
            )
    else:
        st.caption("None yet. Each step that you add is listed here, to be edited, moved or removed.")
prepared(progress)
with alert:
    model_warning(current, progress)

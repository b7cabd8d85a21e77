"""Saving the open work as a project file."""

import weakref
from functools import partial
from pathlib import PurePath

import streamlit as st

from engine.data import limits
from engine.data.dataset import Dataset
from engine.errors import CovaryError
from ui import download, state
from ui.serving.workspace import Work


def file_stem(data: Dataset) -> str:
    return download.stem(PurePath(data.name).stem)


def _saved(work: "weakref.ref[Work]", rows: bool) -> bytes:
    """The work as it is at the click, which another tab may have changed since this one was drawn."""
    from engine.project import save_project  # Parquet loads only when a file is asked for

    if (held := work()) is None:
        raise CovaryError("These data are no longer held. Open them again.")
    return save_project(held.now.source, held.now.analysis, rows)


def _held_bytes(data: Dataset) -> int:
    return int(data.frame.memory_usage().sum())


def save_controls(work: Work) -> None:
    study, icon = state.study(), ":material/download:"
    stem, whole = file_stem(study.source), partial(_saved, weakref.ref(work), True)
    # Well short of the size at which saving refuses, since only a slow download can say why.
    slow = study.cached(_held_bytes, study.source) > limits.MAX_BYTES / 10
    download.button("Save the project", whole, f"{stem}.covary", "save", slow, type="primary", icon=icon)
    st.caption("The data and every choice, in one file. Open it on the Data page.", width=300)
    alone = partial(_saved, weakref.ref(work), False)
    download.button(
        "Save without the data", alone, f"{stem}-analysis.covary", "save-analysis", False, icon=icon
    )
    st.caption(
        "Only the steps, model and settings, to apply to another file with the same columns.", width=300
    )

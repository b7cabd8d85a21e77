"""Undo, redo and save, beside every page's title."""

import streamlit as st

from ui import earlier, state
from ui.markdown import literal
from ui.saving import save_controls
from ui.serving import visitor


def toolbar() -> None:
    work = visitor.work()
    with st.container(horizontal=True, width="content", gap="xsmall", vertical_alignment="center"):
        # Always there, so that the buttons keep their place, and with it the keyboard's focus.
        said, menu = st.empty(), st.empty()
        if travelled := st.session_state.pop(state.TRAVELLED, ""):
            said.caption(literal(travelled), width=380, text_alignment="right")
        if others := earlier.set_aside():
            with menu.popover("Earlier work", key="earlier", size="small"):
                earlier.work_list(others)
        if work is None:
            return
        for name, travel, steps in (("undo", state.undo, work.past), ("redo", state.redo, work.future)):
            icon = f":material/{name}:"
            st.button(name.capitalize(), name, icon=icon, size="small", on_click=travel, disabled=not steps)
        with st.popover("Save", key="saving", size="small"):
            save_controls(work)

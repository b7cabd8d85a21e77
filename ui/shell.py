"""What surrounds every page."""

import json
from pathlib import Path

import streamlit as st

from engine.errors import CovaryError
from ui import navigation, next_step, progress_bar, state
from ui.guide import guide
from ui.panels import opening
from ui.serving import autosave, visitor, warm_up
from ui.serving.turns import Turn
from ui.show import problem

_ASSETS = Path(__file__).parent / "assets"
_ICON = (_ASSETS / "icon.svg").read_text(encoding="utf-8")
_STYLE = f"<style>{(_ASSETS / 'style.css').read_text(encoding='utf-8')}</style>"
_GONE = "Covary has stopped, or cannot be reached. This page goes on by itself once it is running again. " + (
    "Your analysis is kept, and comes back when you open the same data."
    if autosave.DAYS
    else "After a restart, open your saved project again."
)
_CODE = "".join(path.read_text(encoding="utf-8") for path in sorted(_ASSETS.glob("*.js")))
_SCRIPT = f"<script>{_CODE.replace('MESSAGE', json.dumps(_GONE))}</script>"


def run() -> None:
    with Turn() as turn:
        _page(turn)


def _page(turn: Turn) -> None:
    page = navigation.chosen_page()
    st.set_page_config(f"{page.title} · Covary", _ICON, layout="wide")
    st.logo(_ICON, size="large")
    st.html(_STYLE)
    with st.container(key="shell-script"):
        st.html(_SCRIPT, unsafe_allow_javascript=True)
        st.button("Refresh", key="shell-refresh")
    st.session_state["_counts"] = {}
    visitor.arrive()
    if part := st.query_params.pop(navigation.PART, None):
        state.choose(navigation.part_setting(navigation.here()), part)
    if navigation.here() != "data":
        warm_up.statistics()
    with progress_bar.watching(turn):
        try:
            opening.take_offer()
            guide()
            page.run()
        except CovaryError as refusal:
            problem(refusal)
    next_step.show()

"""The pages, in the order of the work. A page is named by its file in `pages/`, which is its address too."""

from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from ui.markdown import literal

FOLDER = Path(__file__).resolve().parent.parent / "pages"
SECTIONS = {
    "Data": {"data": "Open data", "prepare": "Prepare", "explore": "Explore"},
    "Model": {
        "model": "Build the model",
        "predictions": "Predictions",
        "compare": "Compare models",
        "selection": "Select predictors",
    },
    "Interactions": {"interactions": "Interactions", "subgroups": "Subgroups"},
    "Diagnostics": {"residuals": "Residuals", "influence": "Influence"},
    "Adjustment": {
        "confounding": "Confounding",
        "stratified": "Stratified",
        "mediation": "Mediation",
        "diagram": "Causal diagram",
    },
    "Classroom": {"lessons": "Lessons", "cases": "Case studies"},
    "Report": {"report": "Report", "scripts": "Scripts"},
}
_TITLES = {name: title for pages in SECTIONS.values() for name, title in pages.items()}


def _page(name: str) -> Any:
    return st.Page(FOLDER / f"{name}.py", title=_TITLES[name], url_path=name, default=name == "data")


def chosen_page() -> Any:
    pages = {section: [_page(name) for name in names] for section, names in SECTIONS.items()}
    page = st.navigation(pages, position="top")
    st.session_state["_page"] = page.url_path or "data"
    return page


def here() -> str:
    return st.session_state["_page"]


def title() -> str:
    return _TITLES[here()]


def link(name: str, label: str) -> None:
    st.page_link(_page(name), label=literal(label), icon=":material/arrow_forward:", icon_position="right")


def go(name: str) -> NoReturn:
    """Leave for another page; this works in a callback too."""
    st.switch_page(_page(name))

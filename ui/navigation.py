"""The pages, in the order of the work. A page is named by its file in `pages/`, which is its address too.

A place is a page, or a part of one: "confounding/stratified" is Confounding with its setting
`confounding.part` at "stratified".
"""

from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from engine.analysis import Setting
from ui.markdown import literal

FOLDER = Path(__file__).resolve().parent.parent / "pages"
BAR = {
    "data": "Data",
    "model": "Model",
    "summary": "Summary",
    "interactions": "Interactions",
    "residuals": "Residuals",
    "influence": "Influence",
    "confounding": "Confounding",
    "mediation": "Mediation",
    "report": "Report",
    "lessons": "Classroom",
}
WITHIN = {
    "data": {"prepare": "Prepare", "explore": "Explore"},
    "model": {"predictions": "Predictions", "compare": "Compare models", "selection": "Select predictors"},
}
TITLES = BAR | {name: title for pages in WITHIN.values() for name, title in pages.items()}
PART = "part"  # in an address
_MARKED = """<style>a[data-testid$="NavLink"]:has([label="LABEL"]) {
  background: rgba(151, 166, 195, 0.15); font-weight: 600; p { font-weight: 600; }
}</style>"""


@cache
def _declared(name: str) -> Any:
    """Once, since Streamlit looks for the file each time."""
    return st.Page(
        FOLDER / f"{name}.py",
        title=TITLES[name],
        url_path=name,
        default=name == "data",
        visibility="visible" if name in BAR else "hidden",
    )


def _page(name: str) -> Any:
    """A copy, on which Streamlit marks whether this run chose it."""
    return copy(_declared(name))


def chosen_page() -> Any:
    cases = st.Page(lambda: go("lessons/cases"), title="Case studies", url_path="cases", visibility="hidden")
    page = st.navigation([*map(_page, TITLES), cases], position="top")
    st.session_state["_page"] = "lessons" if page is cases else page.url_path or "data"
    return page


def here() -> str:
    return st.session_state["_page"]


def title() -> str:
    return TITLES[here()]


def parent(name: str) -> str:
    """The page of the bar that this one is, or lies within."""
    return next((top for top, pages in WITHIN.items() if name in pages), name)


def part_setting(page: str) -> Setting[str]:
    return Setting(f"{page}.part", "", navigation=True)


def page_and_query(place: str) -> tuple[str, dict[str, str]]:
    name, _, part = place.partition("/")
    key = "lesson" if name == "lessons" else PART
    return name, ({key: part} if part else {})


def link(place: str, label: str) -> None:
    name, query = page_and_query(place)
    arrow = ":material/arrow_forward:"
    st.page_link(_page(name), label=literal(label), icon=arrow, icon_position="right", query_params=query)


def go(place: str) -> NoReturn:
    """Leave for another place; this works in a callback too."""
    name, query = page_and_query(place)
    st.switch_page(_page(name), query_params=query)


def neighbours() -> None:
    """Links among a page of the bar and those within it. The bar marks that page for all of them."""
    if (top := parent(here())) in WITHIN:
        st.html(_MARKED.replace("LABEL", BAR[top]))
        with st.container(horizontal=True, gap="xxsmall", key="within"):
            for name in (top, *WITHIN[top]):
                st.page_link(_page(name), label=TITLES[name])

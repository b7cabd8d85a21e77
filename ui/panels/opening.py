"""Ways in: a file, a project, pasted cells or an example. Whatever fails leaves the open work as it is."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from engine.data.options import ReadOptions
from engine.errors import CovaryError
from engine.examples import DESIGN_EXAMPLES, EXAMPLES
from ui import navigation, needs, state
from ui.markdown import literal
from ui.panels.reading import option_controls, watched
from ui.serving import upstream, visitor

_ARRIVED, _REFUSED, _SAID, _TURN = "_data.arrived", "_data.refused", "_data.said", "_data.turn"
_CARDS_ACROSS = 4


@dataclass(frozen=True)
class _File:
    """`options` are those of a second try."""

    name: str
    content: bytes
    options: ReadOptions | None = None

    @property
    def is_project(self) -> bool:
        from engine.project import is_project

        return is_project(self.name, self.content[:100])


def uploader(label: str) -> None:
    """Each file gets a fresh box, so that the box never names a file that is no longer open."""
    key = f"data.file.{st.session_state.get(_TURN, 0)}"
    st.file_uploader(label, key=key, on_change=_uploaded, args=(key,))


def _uploaded(key: str) -> None:
    if file := upstream.take_upload(key):
        _arrive(_File(*file))
        st.session_state[_TURN] = st.session_state.get(_TURN, 0) + 1


def _arrive(file: _File) -> None:
    """Leave the file for the page's run to read, where its progress can be shown."""
    st.session_state[_ARRIVED] = file


def _retry(file: _File, options: ReadOptions) -> None:
    _arrive(replace(file, options=options))


def paste_box() -> None:
    key = f"data.cells.{st.session_state.get(_TURN, 0)}"

    def pasted() -> None:
        _arrive(_File("pasted cells", st.session_state[key].encode(errors="replace")))

    with st.popover("Paste cells", key=f"{key}.box"), st.form("data.paste", border=False, width=420):
        st.text_area(
            "Cells copied from a spreadsheet, with their names in the first row", key=key, height=200
        )
        st.form_submit_button("Read the cells", key="data.read", type="primary", on_click=pasted)


def _open_example(name: str) -> None:
    _let_go()
    st.session_state.pop(_REFUSED, None)
    needs.open_example(name)
    navigation.go("model")


def _example_button(label: str, name: str, **style: Any) -> None:
    st.button(label, key=f"example-{name}", on_click=_open_example, args=(name,), **style)


def example_cards() -> None:
    """The examples of designs share the last card."""
    plain = [example for name, example in EXAMPLES.items() if name not in DESIGN_EXAMPLES]
    cells = [cell for _ in range(0, len(plain) + 1, _CARDS_ACROSS) for cell in st.columns(_CARDS_ACROSS)]
    for cell, example in zip(cells, plain, strict=False):
        with cell.container(border=True, height="stretch", gap="xsmall"):
            st.markdown(f"**{literal(example.title)}**")
            st.caption(literal(example.topic))
            st.markdown(literal(example.point))
            st.space("stretch")
            _example_button(f"Open {example.name}", example.name)
    with cells[len(plain)].container(border=True, height="stretch", gap=None):
        st.markdown("**Other kinds of study**")
        for name, example in DESIGN_EXAMPLES.items():
            _example_button(example.topic, name, icon=":material/arrow_forward:", type="tertiary")


def example_menu() -> None:
    with st.popover("Examples"), st.container(gap=None):
        for name, example in EXAMPLES.items():
            _example_button(literal(f"{example.title} ({example.topic})"), name, type="tertiary")


def take_offer() -> None:
    """Open the file named on the command line, on whichever page its visitor arrives."""
    if offered := visitor.take_offer():
        _arrive(_File(*offered))
        take_in()


def take_in() -> None:
    """Open what has just arrived. A click cuts a run short, so the file waits until its reading has ended."""
    file = st.session_state.get(_ARRIVED)
    if file is None:
        return
    st.session_state.pop(_REFUSED, None)
    try:
        with watched(file.name, file.content, _let_go):
            st.session_state[_SAID] = _open(file)
            st.session_state[_TURN] = st.session_state.get(_TURN, 0) + 1
            _let_go()
    except Exception as error:
        _let_go()
        if not isinstance(error, CovaryError):
            raise
        st.session_state[_REFUSED] = (file, str(error), getattr(error, "decided", None))
    # From the top, so that the address gets the token that restores this work after a refresh.
    st.rerun()


def _let_go() -> None:
    st.session_state.pop(_ARRIVED, None)


def _open(file: _File) -> tuple[str, ...]:
    from ui import intake  # with Parquet and the models, which the first page must not wait for

    if file.is_project:
        return intake.open_saved(file.name, file.content)
    return intake.open_file(file.name, file.content, file.options)


def messages() -> None:
    """What became of the last file, and the analysis that still waits for one."""
    for sentence in st.session_state.pop(_SAID, ()):
        st.info(literal(sentence))
    file, problem, misread = st.session_state.get(_REFUSED, (None, "", None))
    if file:
        kept = " Your open analysis is unchanged." if state.current() else ""
        st.error(literal(f"Could not open {file.name}. {problem}{kept}"))
        if misread:
            st.markdown("**Reading options for that file**")
            with st.container(horizontal=True):
                option_controls("retry", file.options or ReadOptions(), misread, partial(_retry, file))
        with st.container(horizontal=True):
            if state.waiting() and not file.is_project:
                st.button("Open it without the saved analysis", on_click=_forget_waiting, args=(file,))
            st.button("Dismiss", key="data.dismiss", on_click=lambda: st.session_state.pop(_REFUSED, None))
    if state.waiting():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(
                "A project saved without its data is waiting. Open a file with the same columns to run it."
            )
            st.button("Discard it", key="data.discard", on_click=_forget_waiting)


def _forget_waiting(file: _File | None = None) -> None:
    state.wait_for_data(None)
    if file:
        _arrive(file)

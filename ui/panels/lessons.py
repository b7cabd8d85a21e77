"""A lesson's controls. The address is their truth, so that it can be handed out."""

import socket
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import urlencode, urlsplit

import streamlit as st

from ui import controls, navigation, state
from ui.markdown import literal
from ui.serving import visitor
from ui.views.classroom.lesson import SEED, Choice, Lesson, Shown, Versus
from ui.views.classroom.lessons import LESSONS

CASES = "cases"  # in an address, where a lesson's key would be
_LOOPBACK, _EVERYWHERE = ("localhost", "127.0.0.1", "::1"), ("0.0.0.0", "::", None)
STYLE = """<style>
.st-key-lesson-text .finding { min-height: 6.05rem; display: grid; align-content: center; }
.versus { display: flex; flex-wrap: wrap; gap: 0.5rem; }
.versus > div { flex: 1 1 12rem; padding: 0.3rem 0.8rem; border-radius: 6px; background: #8080801a; }
.versus span { display: block; font-size: 0.88rem; line-height: 1.3; }
.versus b { display: block; font-size: 1.15rem; line-height: 1.3; font-variant-numeric: tabular-nums; }
/* On a phone the two columns become one: the question, Reveal, the figure, and then its sliders. */
@media (max-width: 640px) {
  [data-testid="stColumn"]:has(.st-key-lesson-main, .st-key-lesson-buttons),
  [data-testid="stColumn"]:has(.st-key-lesson-main, .st-key-lesson-buttons) > div,
  div:has(> .st-key-lesson-main), .st-key-lesson-main { display: contents !important; }
  div:has(> .st-key-lesson-text) { order: -3; }
  div:has(> .st-key-lesson-answer) { order: -2; }
  div:has(> .st-key-lesson-figure) { order: -1; }
  div:has(> .st-key-lesson-buttons) { order: 1; }
  [data-testid="stHorizontalBlock"]:has(.st-key-lesson-main) { gap: 0.6rem; }
}
</style>"""


def address() -> dict[str, str]:
    """The lesson's settings in the address. A change of page empties it, so the last are put back."""
    if "lesson" not in st.query_params:
        st.query_params.update(st.session_state.get("_lesson", {}))
    found = {key: value for key, value in st.query_params.items() if key != visitor.TAB}
    st.session_state["_lesson"] = found
    return found


def _write(lesson: Lesson, values: Mapping[str, Any]) -> None:
    st.query_params.update({"lesson": lesson.key} | {key: str(value) for key, value in values.items()})


def _open(key: str) -> None:
    tab = {visitor.TAB: st.query_params[visitor.TAB]} if visitor.TAB in st.query_params else {}
    st.query_params.from_dict({**tab, "lesson": key})


def heading(shown: str) -> None:
    titles = {key: f"{number}. {each.title}" for number, (key, each) in enumerate(LESSONS.items(), 1)}
    titles[CASES] = "Case studies"
    keys = list(titles)
    place = keys.index(shown)
    with st.container(horizontal=True, vertical_alignment="center", key="page-title", gap="xsmall"):
        st.title(literal(titles[shown]), anchor=False)
        binding = controls.Binding("lesson", shown, _open)
        controls.select("Lesson", binding, titles, label_visibility="collapsed", width=300)
        for label, other in (("Back", place - 1), ("Next", place + 1)):
            st.button(
                label, key=f"lesson.{label.lower()}", on_click=_open, args=(keys[other % len(keys)],),
                disabled=not 0 <= other < len(keys),
            )  # fmt: skip
        st.button(titles[CASES], key="lesson.cases", on_click=_open, args=(CASES,), disabled=shown == CASES)


def knobs(lesson: Lesson, values: Mapping[str, Any]) -> None:
    if lesson.scenes:
        now = next((name for name, scene in lesson.scenes.items() if scene.items() <= values.items()), None)
        with st.container(horizontal=True, gap="xxsmall"):
            for name, scene in lesson.scenes.items():
                st.button(
                    name, key=f"lesson.scene.{name}", on_click=_write, args=(lesson, scene), size="small",
                    type="primary" if name == now else "secondary",
                )  # fmt: skip
    for knob in lesson.knobs:

        def write(new: Any, key: str = knob.key) -> None:
            _write(lesson, {key: new})

        binding = controls.Binding(f"lesson.{lesson.key}.{knob.key}", values[knob.key], write)
        if isinstance(knob, Choice):
            controls.tabs(knob.label, binding, knob.options, size="small")
        else:
            controls.slider(knob.label, binding, knob.low, knob.high, knob.step, format="%g")


def reveal(lesson: Lesson, revealed: bool) -> None:
    st.button(
        "Hide the answer" if revealed else "Reveal the answer", key="lesson.reveal", width="stretch",
        type="primary",  # a change of type would cost the button the keyboard's focus
        on_click=_write, args=(lesson, {"answer": int(not revealed)}),
    )  # fmt: skip


def sample_buttons(lesson: Lesson, seed: int, shown: Shown) -> None:
    # A puzzle's answer is hidden again; elsewhere the point is to watch the estimates move.
    again = {"seed": (seed + 1) % int(SEED.high)} | ({"answer": 0} if lesson.puzzle else {})
    st.button("Draw a new sample", key="lesson.draw", on_click=_write, args=(lesson, again), width="stretch")
    kept = "Opens this sample in the main pages. Your own work is kept under Earlier work."
    if st.button("Analyse these data", key="lesson.analyse", width="stretch", help=kept):
        state.open_data(shown.data, shown.analysis, disposable=True)
        navigation.go(lesson.page)


def hand_out(lesson: Lesson, values: Mapping[str, Any]) -> None:
    listening = st.get_option("server.address")
    link, advice = handed_out(st.context.url or "", listening, st.context.ip_address is None)
    changed = {key: values[key] for key, default in lesson.read({}).items() if values[key] != default}
    with st.popover("Hand out this lesson", width="stretch", key="lesson.hand-out"):
        st.markdown("This address opens the figure that you see, with the answer hidden.")
        st.code(f"{link}?{urlencode({'lesson': lesson.key, **changed})}", language=None, wrap_lines=True)
        if advice:
            st.warning(literal(advice))
            st.code("covary --host 0.0.0.0", language=None)


def handed_out(url: str, listening: str | None, at_server: bool) -> tuple[str, str]:
    """The page's address as students would type it, and what stands in their way."""
    host = urlsplit(url).hostname or ""
    if not at_server or host not in (*_LOOPBACK, *_EVERYWHERE):
        return url, ""
    if listening in _LOOPBACK:
        return (
            url,
            "Only this computer can open it now. To let a room in, stop Covary and start it again with:",
        )
    name = socket.gethostname() if listening in _EVERYWHERE else listening
    port = urlsplit(url).port
    return urlsplit(url)._replace(netloc=f"{name}:{port or 80}").geturl(), ""


def estimates(pairs: Sequence[Versus], revealed: bool) -> None:
    tiles = (
        (each.label, each.estimate, each.truth if revealed else "\u00a0")
        for each in pairs
        if revealed or each.early
    )
    cells = "".join(
        "<div><span>{}</span><b>{}</b><span>{}</span></div>".format(*map(escape, tile)) for tile in tiles
    )
    st.html(f'<div class="versus">{cells}</div>')

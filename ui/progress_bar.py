"""Shows the progress of slow work, and lets the user stop it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import streamlit as st

from engine import progress
from ui import navigation, state
from ui.controls import unique
from ui.markdown import literal
from ui.serving.turns import Turn

_QUIET_SECONDS, _QUICK_SECONDS = 0.8, 0.3
_STOPPED = "_stopped"
_dispensable = ContextVar("dispensable", default=False)


class _Abandoned(BaseException):
    """Not an `Exception`, so that nothing on its way takes it for a fault."""


class _CrowdedOut(BaseException):
    """Likewise."""


@contextmanager
def bar(text: str, key: str, on_stop: Callable[[], object], wait: float) -> Iterator[Callable[[float], None]]:
    """A function that draws a progress bar with a Stop button at the page's foot, from `wait` seconds on."""
    due = time.monotonic() + wait
    slot: Any = None
    drawn: Any = None

    def draw(fraction: float) -> None:
        nonlocal due, slot, drawn
        if time.monotonic() < due:
            return
        if slot is None:
            slot = st.bottom.empty()
            row = slot.container(horizontal=True, vertical_alignment="center")
            drawn = row.empty()
            row.button("Stop", key=key, on_click=on_stop)
        drawn.progress(min(max(fraction, 0.0), 1.0), literal(text))
        due = time.monotonic() + 0.15

    try:
        yield draw
    finally:
        if slot is not None:
            slot.empty()


@contextmanager
def watching(turn: Turn) -> Iterator[None]:
    """Any click ends the present run at its next report of progress. After "Stop", and until the user changes
    something, each run gives up whatever is slow and shows the rest."""
    study = state.current()
    now = (navigation.here(), study and study.analysis)
    if st.session_state.get(_STOPPED) != now:
        st.session_state.pop(_STOPPED, None)
    stopped, since = _STOPPED in st.session_state, time.monotonic()

    def listen(fraction: float) -> None:
        nonlocal since
        if _dispensable.get() and turn.is_pressed:
            raise _CrowdedOut
        turn.give_way()
        if not stopped:
            draw(fraction)
        elif time.monotonic() > since + _QUICK_SECONDS:
            since = time.monotonic()
            raise _Abandoned

    def stop() -> None:
        st.session_state[_STOPPED] = now

    with bar("Working…", "stop", stop, _QUIET_SECONDS) as draw, progress.listening(listen), stoppable():
        yield


@contextmanager
def unless_crowded(instead: Callable[[], object]) -> Iterator[None]:
    """A part of the page that another page has too, and that must not keep a room waiting."""
    token = _dispensable.set(True)
    try:
        yield
    except _CrowdedOut:
        instead()
    finally:
        _dispensable.reset(token)


@contextmanager
def stoppable() -> Iterator[None]:
    """A part of the page that says so if it was stopped, and lets the rest go on."""
    try:
        yield
    except _Abandoned:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info("Stopped. Change a setting, or continue.")
            st.button(
                "Continue", key=unique("continue"), on_click=lambda: st.session_state.pop(_STOPPED, None)
            )

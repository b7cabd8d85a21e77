"""The ways back to earlier work: what is set aside in memory, and the analyses kept on disk."""

import textwrap
import time
from functools import partial

import streamlit as st

from engine.analysis import Analysis
from engine.model.formula import formula_of
from engine.text import count
from ui import controls, state
from ui.markdown import literal
from ui.serving import autosave, visitor
from ui.serving.workspace import Work


def _ago(moment: float) -> str:
    """`3 hours ago`. A time of day could be in the server's zone, not the visitor's."""
    seconds = time.time() - moment
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


def _summary(analysis: Analysis, changed_at: float | None) -> str:
    formula = formula_of(analysis.model) if analysis.model else "No model yet"
    model = textwrap.shorten(formula, 100, placeholder=" …")
    return f"{model} · changed {_ago(changed_at)}" if changed_at else model


def set_aside() -> list[Work]:
    return [
        work for work in visitor.workspace().works if work.token != visitor.token() and not work.disposable
    ]


# Streamlit holds on to callbacks, so these take tokens, which do not keep the work from expiring.
def _return_to(token: str) -> None:
    if work := visitor.workspace().find(token):
        if (leaving := visitor.work()) and leaving.disposable:
            state.close(leaving.token)
        visitor.turn_to(work)
    st.session_state["earlier"] = False


def _forget_and_start(token: str) -> None:
    state.start_afresh()
    state.forget(token)


def work_list(works: list[Work]) -> None:
    is_kept = autosave.DAYS and visitor.cookie()
    for work in works:
        token = (work.token,)
        with st.container(gap="xxsmall", width=420):
            with st.container(horizontal=True, gap="xsmall", wrap=False):
                label = literal(f"Back to {work.now.source.name}")
                st.button(
                    label, key=f"earlier-{work.token}", on_click=_return_to, args=token, width="stretch"
                )
                # Without a copy on disk, closing would lose the analysis.
                if is_kept or not work.changed_at:
                    st.button("Close", key=f"earlier-close-{work.token}", on_click=state.close, args=token)
                else:
                    st.button("Forget", key=f"earlier-forget-{work.token}", on_click=state.forget, args=token)
            st.caption(literal(_summary(work.now.analysis, work.changed_at)))
    if is_kept:
        st.caption("Closing frees the data. The analysis comes back when you open them again.", width=420)


def notice() -> None:
    """Says that this tab's analysis was brought back, has lapsed, or cannot be kept."""
    work, token = visitor.work(), visitor.token()
    if work and work.changed_at and st.session_state.get(state.RESTORED) == token:
        with st.container(horizontal=True, vertical_alignment="center"):
            name, when = work.now.source.name, _ago(work.changed_at)
            back = f"Your analysis of {name} is back, as you left it {when}."
            if work.origin.startswith("project"):
                back += " Start afresh gives the project as it was saved."
            st.info(literal(back))
            kept = "Sets it aside under Earlier work."
            st.button("Start afresh", key="earlier-afresh", on_click=state.start_afresh, help=kept)
            gone = "Deletes it for good, and starts afresh."
            st.button("Forget", key="earlier-forget", on_click=_forget_and_start, args=(token,), help=gone)
    elif token and not work:
        names = [each.name for each in autosave.saved(visitor.secret()) if each.token == token]
        way = f"Open {names[0]} again, and your analysis comes back." if names else "Open your data again."
        st.warning(
            literal(
                "The data in this tab are no longer held: Covary lets them go when it restarts, when they "
                f"are closed, and after {visitor.IDLE_HOURS:g} hours unused. {way}"
            )
        )
    if work and not visitor.cookie():
        st.caption("On this server, reloading or closing the page loses your work. Use Save to keep it.")
    if cause := st.session_state.get(state.UNKEPT):
        st.warning(
            literal(f"Covary cannot keep a copy of your analysis on disk ({cause}). Use Save to keep it.")
        )


def kept_list() -> None:
    """What is on disk for this browser, each with the way to delete it."""
    held, kept = visitor.workspace(), autosave.saved(visitor.secret())
    if not kept:
        return
    in_view = not held.works and len(kept) <= 3
    with controls.fold("Analyses kept for this browser", "kept", expanded=in_view) as part:
        st.caption(
            f"Each is kept for {autosave.DAYS:g} days after its last change, without the data, on the "
            "computer that runs Covary. It comes back when you open the same data again."
        )
        for saved in kept if part.open else ():
            analysis = saved.analysis
            about = _summary(analysis, saved.changed_at) if analysis else "This version cannot read it"
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(f"{saved.name}: {about}", width="stretch")
                forget = partial(state.forget, saved.token)
                st.button("Forget", key=f"earlier-kept-{saved.token}", on_click=forget, size="small")

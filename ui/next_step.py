"""The step that follows each page, which leads a newcomer from an upload to the Word file."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

import streamlit as st

from engine.analysis import Analysis
from ui import guide, navigation, state


class Step(NamedTuple):
    place: str
    words: str
    applies: Callable[[Analysis], object] = lambda _: True


# In the order of the bar.
STEPS = (
    Step("model", "build the model, and read its result"),
    Step("summary", "see whether the answer holds", lambda now: now.exposure),
    Step("interactions", "see whether it differs between subgroups", lambda now: now.exposure),
    Step("residuals", "check the model's assumptions"),
    Step("influence", "see whether a few rows carry the result"),
    Step("confounding", "see what adjustment changed", lambda now: now.exposure and now.covariates),
    Step("mediation", "see how much runs through the mediator", lambda now: now.exposure and now.mediators),
    Step("report/paper", "write the report"),
)


def after(page: str, analysis: Analysis) -> Step | None:
    """The first later step that applies. A page within another has that one's."""
    order = list(navigation.BAR)
    later = order[order.index(navigation.parent(page)) + 1 :]
    ahead = (step for step in STEPS if step.place.partition("/")[0] in later)
    return next((step for step in ahead if step.applies(analysis)), None)


def show() -> None:
    """Link to the next step, except in a case study or a lesson, which have a Next of their own."""
    study, page = state.current(), navigation.here()
    if study is None or page == "lessons" or guide.walking():
        return
    model = study.analysis.model
    with st.container(key="next-step"):
        if page == "model" and not (model and model.predictors):
            st.markdown("Next: choose the exposure, and then its confounders.")
        elif step := after(page, study.analysis):
            navigation.link(step.place, f"Next: {step.words}")
        elif study[navigation.part_setting("report")] == "scripts":
            navigation.link(STEPS[-1].place, f"Next: {STEPS[-1].words}")
        else:
            st.markdown("Last: **Download for Word**, at the top. **Save** keeps the data and every choice.")


def end() -> NoReturn:
    """End a page early, with its next step. A page that waits for a choice calls `st.stop` instead."""
    show()
    st.stop()

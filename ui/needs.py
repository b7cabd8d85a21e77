"""How a page opens: its title and toolbar, then whatever it still needs, offered in place."""

from typing import TYPE_CHECKING

import streamlit as st

from engine.errors import CovaryError
from engine.examples import EXAMPLES
from engine.imputation.gaps import usable_rows
from engine.model.family import PAGES
from engine.study import Study
from ui import earlier, navigation, next_step, state
from ui.markdown import literal
from ui.show import problem, refusals, show
from ui.toolbar import toolbar
from ui.views import unpooled

if TYPE_CHECKING:
    from engine.model.fit import Fit


def title(text: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="page-title"):
        st.title(literal(text), anchor=False)
        navigation.neighbours()
        toolbar()
    with st.container(key="page-notice"):
        earlier.notice()


def source(page_title: str) -> Study:
    """Opens a page that needs a dataset, whether or not its preparation works."""
    title(page_title)
    study = state.current()
    if study is None:
        st.info("This page needs data. Open a file of your own, or start with an example.")
        with st.container(horizontal=True, vertical_alignment="center"):
            navigation.link("data", "Open a file")
            for name in ("fev", "wcgs"):
                st.button(
                    literal(EXAMPLES[name].title), key=f"start-{name}", on_click=open_example, args=(name,)
                )
        st.stop()
    return study


def open_example(name: str) -> None:
    state.open_data(EXAMPLES[name].data, EXAMPLES[name].analysis, disposable=True, origin=f"example {name}")


def data(page_title: str) -> Study:
    """Opens a page that needs the prepared data."""
    study = source(page_title)
    try:
        _ = study.data
    except CovaryError as refusal:
        problem(refusal)
        navigation.link("prepare", "Edit the preparation steps")
        st.stop()
    return study


def model(page_title: str) -> tuple[Study, "Fit"]:
    """Opens a page that needs the main model, with the line that states the question."""
    return fit_for(data(page_title), navigation.here())


def outcome(study: Study) -> None:
    """Without a model, the page asks for its outcome and ends."""
    from ui.panels import roles

    if study.analysis.model is None:
        st.info("This page needs a model. Choose its outcome.")
        roles.outcome(study)
        st.stop()


def fit_for(study: Study, topic: str) -> tuple[Study, "Fit"]:
    """The model as a page, or a part of one, may use it: with its notice of unpooled data, or its refusal."""
    outcome(study)
    study = unpooled.for_page(study, topic)
    fit = fitted(study)
    st.caption(literal(question(study, fit) + (_with_mediators(study, fit) if topic == "mediation" else "")))
    with refusals():
        show(unpooled.notice(study, topic))
    if topic in PAGES and not fit.supports(topic):
        problem(fit.refusal(topic))
        next_step.end()
    if fit.profile and topic in ("predictions", "interactions", "confounding"):
        from ui.views.wording import WALD_FALLBACK

        st.caption(literal(WALD_FALLBACK))
    return study, fit


def _rows_with(fit: "Fit", columns: tuple[str, ...]) -> int:
    return int(usable_rows(fit.data, fit.spec, columns)[0][fit.data.frame.index.isin(fit.rows)].sum())


def _with_mediators(study: Study, fit: "Fit") -> str:
    mediators = tuple(name for name in study.analysis.mediators if name in fit.data.kinds)
    rows = study.cached(_rows_with, fit, mediators)
    noun = "mediators" if len(mediators) > 1 else "mediator"
    return f", or {rows:,} with the {noun}" if rows < fit.n else ""


def fitted(study: Study) -> "Fit":
    """The main model, or its refusal and the end of the page."""
    from ui.panels import questions

    questions.hold(study)
    try:
        return study.fit
    except CovaryError as refusal:
        problem(refusal)
        if "merge_levels" in refusal.ways_out:
            navigation.link("prepare", "Merge levels on the Prepare page")
        if navigation.here() != "model":
            navigation.link("model", "Change the model")
        st.stop()


def exposure(study: Study) -> str:
    """The exposure's column; without one, the page asks for it and ends."""
    from ui.panels import roles

    if study.analysis.exposure is None:
        st.info(
            "This page is about one exposure: "
            "the variable whose relation to the outcome you are asking about."
        )
        roles.exposure(study)
        st.stop()
    return study.analysis.exposure


def question(study: Study, fit: "Fit") -> str:
    """The dataset, the question and the rows used, in a line."""
    from ui.views.effects import outcome_label
    from ui.views.wording import from_people

    column, outcome = study.analysis.exposure, outcome_label(fit)
    asked = (
        f"How is {fit.data.label(column)} related to {outcome}?"
        if column
        else f"What is related to {outcome}?"
    )
    total = study.total_rows
    rows = fit.data.count(total) if fit.n == total else f"{fit.n:,} of {fit.data.count(total)}"
    return f"{study.source.name} · {asked} · {fit.family.title} model on {rows}{from_people(fit)}"

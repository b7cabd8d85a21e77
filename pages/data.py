"""Open data, and see how they were read."""

from dataclasses import replace

import streamlit as st

from engine.errors import CovaryError
from engine.study import Study
from ui import earlier, navigation, needs, show, state
from ui.panels import opening, questions, reading
from ui.panels.steps import filter_control
from ui.views.data import dataset as views


def welcome() -> None:
    needs.title("Covary")
    st.markdown(
        "##### How is an exposure related to an outcome, and can you trust the answer? "
        "Regression, in plots and plain words.",
        anchors=False,
    )
    opening.messages()
    file, cells = st.columns([6, 1], vertical_alignment="bottom")
    with file:
        opening.uploader("Open your data (CSV, Excel, Stata, SPSS, SAS, R or Parquet) or a saved project")
    with cells:
        opening.paste_box()
    earlier.kept_list()
    st.subheader("Or start from a finished analysis", anchor=False)
    opening.example_cards()


def summary(study: Study, prepared: Study) -> None:
    show.present(views.overview, study.source, prepared.prepared)
    reading.decision_list(study)
    show.show(views.credit(study.source))
    with st.container(horizontal=True):
        navigation.link("model", "Go to the model" if study.analysis.model else "Build a model")
        navigation.link("prepare", "Change types, labels or levels")


def preview(study: Study) -> None:
    upload = state.upload()
    decided = upload.decided if upload and reading.has_options(upload.decided) else None
    table, options = st.columns([3, 1]) if decided else (st.container(), None)
    with table:
        rows = views.preview(study.prepared)
        first = "" if len(rows) == len(study.prepared.frame) else f" of the first {len(rows):,} rows"
        st.markdown(f"**Preview{first}**")
        st.dataframe(rows, placeholder="", alt="The first rows of the data")
    if decided and options:
        with options:
            st.markdown("**Reading options**")
            reading.reading_options(study, decided)


def open_study(study: Study) -> None:
    needs.title("Data")
    opening.messages()
    prepared, refusal = study, None
    try:
        _ = study.data
    except CovaryError as error:
        # The reading options may be what broke the recipe, so the page goes on with the data as read.
        prepared, refusal = Study(study.source, replace(study.analysis, recipe=()), study.cached), error
    about, other = st.columns([3, 2], gap="medium")
    with about:
        summary(study, prepared)
    with other:
        opening.uploader("Open other data or a saved project")
        with st.container(horizontal=True):
            opening.paste_box()
            opening.example_menu()
    if refusal:
        show.problem(refusal)
        navigation.link("prepare", "Edit the preparation steps")
    else:
        questions.doubt_list(study)
    preview(prepared)
    if not refusal:
        with st.container(border=True):
            st.markdown("**Row filter**")
            filter_control("data.filter")
    show.present(views.column_table, prepared.prepared)
    earlier.kept_list()


opening.take_in()
reading.read_again()
if current := state.current():
    open_study(current)
else:
    welcome()

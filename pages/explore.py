"""Look at the data before any model."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine.analysis import Setting
from engine.explore.groups import summarisable
from engine.study import Study
from ui import controls, needs, show
from ui.markdown import literal
from ui.panels import questions, roles
from ui.views.explore import missing, relations, table_one, trajectories, variables
from ui.views.explore.distributions import distributions_view


def chooser(
    study: Study, setting: Setting, chosen: tuple[str, ...], offered: list[str], most: int | None
) -> None:
    binding = controls.to_setting(setting, chosen)
    options = controls.column_options(study.data, offered)
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        controls.several("Variables", binding, options, max_selections=most, placeholder="Choose variables")
        if study[setting] is not None:
            controls.preset("Reset", setting, None, f"{setting.key}.reset")


def table(study: Study) -> None:
    offered, by = summarisable(study.data), table_one.table_groups(study)
    left, right = st.columns([1, 3])
    with left:
        options = {"": "No groups", **controls.column_options(study.data, offered)}
        controls.select("Group by", controls.to_setting(table_one.BY, by or ""), options)
    with right:
        chooser(
            study, table_one.COLUMNS, table_one.table_columns(study), [c for c in offered if c != by], None
        )
    show.attempt(table_one.report, study)
    with st.expander("Options", type="compact"):
        controls.switch("Summary of a numeric variable", table_one.SUMMARY, table_one.SUMMARIES)
        if study.analysis.model:
            controls.toggle("Only the rows that the model uses", table_one.ANALYSED)
            if study.model.exposure_time and not study.model.weights:
                why = "Turn this off to count people, if each row is one person."
                controls.toggle("Weight rows by their exposure time", table_one.WEIGHTED, help=why)


def distributions(study: Study) -> None:
    chosen = variables.distribution_columns(study)
    chooser(study, variables.DISTRIBUTIONS, chosen, summarisable(study.data), variables.MOST_PANELS)
    if chosen:
        show.show(variables.unweighted_note(study))
        show.present(distributions_view, study.data, chosen, guarded=False)


def candidates(study: Study) -> None:
    left, right = st.columns([1, 3])
    with left:
        roles.outcome(study)
    if study.analysis.model is None:
        st.info("Choose the outcome to see it against the other variables.")
        return
    questions.hold(study)
    chosen = variables.candidate_columns(study)
    with right:
        chooser(
            study, variables.CANDIDATES, chosen, variables.candidate_options(study), variables.MOST_PANELS
        )
    if chosen:
        show.present(relations.candidates_view, study.data, study.model, chosen)


def matrix(study: Study) -> None:
    chosen = variables.matrix_columns(study)
    chooser(study, variables.MATRIX, chosen, study.data.columns("numeric"), relations.MOST_IN_MATRIX)
    if len(chosen) < 2:
        st.info("Choose two or more numeric variables.")
    else:
        show.show(variables.unweighted_note(study))
        show.present(relations.matrix_view, study.data, chosen)


def over_time(study: Study) -> None:
    data, chosen = study.data, trajectories.choices(study)
    boxes = (
        ("Measurement", trajectories.VALUE, chosen.value, data.columns("numeric")),
        ("Time", trajectories.TIME, chosen.time, data.columns("numeric", "factor", "date")),
        ("Group by", trajectories.BY, chosen.by, summarisable(data)),
        ("Person", trajectories.PERSON, chosen.person, trajectories.person_columns(study)),
    )
    for place, (label, setting, value, offered) in zip(st.columns(4), boxes, strict=True):
        options = controls.column_options(data, offered)
        if setting is trajectories.BY:
            options = {"": "No groups"} | options
        elif not value:
            options = {"": "Choose a column"} | options
        with place:
            controls.select(label, controls.to_setting(setting, value), options)
    if chosen.time and chosen.value:
        show.show(variables.unweighted_note(study))
        show.present(trajectories.trajectories_view, data, *chosen)
    else:
        st.info("Choose a measurement and the column of times.")


def missing_values(study: Study) -> None:
    model = study.analysis.model
    every = not model or controls.toggle("Every column, not only the model's", missing.EVERY_COLUMN)
    columns = study.data.columns() if every else [*study.model.columns, *study.analysis.mediators]
    show.present(missing.missing_view, study.data, tuple(columns))


PARTS: dict[str, tuple[str, Callable[[Study], None]]] = {
    "table": ("Table 1", table),
    "distributions": ("Distributions", distributions),
    "candidates": ("Outcome against each variable", candidates),
    "matrix": ("Scatter-plot matrix", matrix),
    "trajectories": ("Trajectories", over_time),
    "missing": ("Missing values", missing_values),
    "flow": ("Flow of rows", partial(show.attempt, missing.report)),
}

current = needs.data("Explore")
st.caption(
    literal(f"{current.source.name} · {current.data.count(len(current.data.frame))} after preparation")
)
questions.reminder(current)
names = {key: name for key, (name, _) in PARTS.items()}
if not trajectories.person_columns(current):
    del names["trajectories"]
PARTS[controls.tabs("Show", variables.PART, names)][1](current)

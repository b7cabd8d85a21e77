"""The values at which to predict: those of one predictor, or of whole subjects."""

from functools import partial

import streamlit as st

from engine.analysis import Setting
from engine.inference.adjusted import display_values
from engine.study import Study
from engine.text import listing
from ui import controls, show, state
from ui.views.model import subjects
from ui.views.model.standardising import AT, Standardising

_EDITED = Setting("predictions.edited", 0, navigation=True)


def values(asked: Standardising) -> None:
    """A box for a numeric predictor's values, which is empty for the usual ones."""
    usual = listing(map(asked.name_of, display_values(asked.fit, asked.column, asked.at)))
    controls.text(
        f"Values of {asked.column}",
        controls.to_values(AT, asked.column, asked.typed, most=30),
        placeholder=usual,
        help="Any numbers, with spaces between them. Differences and ratios are from the first.",
        width=230,
    )


def _add(count: int, copied: int) -> None:
    state.edit(partial(subjects.keeping, [*range(count), copied]), "adding a subject")
    state.choose(_EDITED, count)


def subject_list(study: Study, time: float | None, per: float) -> None:
    fit, count = study.fit, study[subjects.COUNT]
    everyone = tuple(subjects.in_force(study, place) for place in range(count))
    typing, result = st.columns([1, 2.3], gap="large")
    with typing.container(gap="xsmall"):
        numbered = {place: str(place + 1) for place in range(count)}
        place = controls.switch("Subject", _EDITED, numbered, size="small") if count > 1 else 0
        for column, value in everyone[place].values:
            entry = controls.to_entry(subjects.VALUES[place], column, value)
            if named := subjects.choices(fit, column):
                controls.select(fit.data.title(column), entry, {each: name for name, each in named.items()})
            else:
                controls.number(fit.data.title(column), entry)
        if names := fit.response.stratum_names:
            controls.select("Stratum", subjects.STRATA[place], names)
        with st.container(horizontal=True, gap="xsmall"):
            st.button(
                "Add a subject",
                key="predictions.add",
                on_click=_add,
                args=(count, place),
                disabled=count == subjects.MOST,
            )
            if count > 1:
                without = partial(subjects.keeping, [each for each in range(count) if each != place])
                controls.action(f"Remove subject {place + 1}", without, "predictions.remove")
    with result:
        show.present(subjects.blocks, fit, everyone, time, per)

"""The Model page's first two questions, about the study, and the columns that each answer needs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from engine import designs
from engine.analysis import Analysis
from engine.data.dataset import Kind
from engine.families import takes, with_family
from engine.model.spec import ModelSpec
from engine.study import Study
from engine.trials import Change
from ui import controls
from ui.panels.model import column_choice, others, part

_DESIGNS = {
    "observational": "Observed as they came",
    "randomised": "Randomised",
    "case_control": "As cases and controls",
    "matched": "As matched cases and controls",
    "survey": "By a survey, with weights",
}
_ROWS = {
    "person": "A person",
    "repeated": "One of a person's several rows",
    "group": "A group, with a count",
}
_METHODS = {
    "mixed": "A mixed model",
    "gee": "GEE, equal correlations",
    "intervals": "Robust errors if events repeat",
    "cluster": "Independence, robust errors",
}
_WIDE, _NARROW = 250, 180
Edit = Callable[[ModelSpec, Any], ModelSpec]


def controls_of(study: Study) -> None:
    analysis = study.analysis
    with st.container(horizontal=True, key="study-design"):
        controls.select(
            "How were people chosen?",
            controls.to_analysis("design", analysis.design, designs.with_design),
            _DESIGNS,
            width=_WIDE,
            help="Cases and controls, matched or not, give odds ratios but no risks.",
        )
        if analysis.model and analysis.design == "matched":
            _column(
                study,
                "Matched set",
                "set",
                designs.in_sets,
                read=lambda now: next(iter(part("strata")(now)), None),
                help="A case and its own controls share a value of this column.",
            )
        if analysis.model and analysis.design == "survey":
            _survey(study)
        row = controls.to_analysis("row", analysis.row, designs.with_row)
        controls.select("What is one row?", row, _ROWS, width=_WIDE)
        if analysis.model and analysis.row == "repeated" and analysis.design != "survey":
            _repeated(study)
        if analysis.model and analysis.row == "group":
            _group(study)
            if designs.person_of(analysis.model) and analysis.design != "survey":
                _repeated(study, "Cluster")


def _editing(edit: Edit) -> Change:
    def change(now: Analysis, new: Any) -> Analysis:
        return now.with_model(edit(now.model, new)) if now.model else now

    return change


def _column(study: Study, label: str, key: str, edit: Edit | None = None, *kinds: Kind, **style: Any) -> None:
    """By default it sets the part of the model that `key` names."""
    change = _editing(edit or (lambda model, column: designs.with_parts(model, **{key: column})))
    style = {"placeholder": "Choose a column", "width": _NARROW, **style}
    column_choice(study, label, key, change, *kinds, **style)


def _survey(study: Study) -> None:
    _column(
        study, "Weights", "weights", None, "numeric", help="How many of the population each row stands for."
    )
    _column(study, "Sampling strata", "sampling_strata", placeholder="None")
    _column(
        study,
        "Sampling units",
        "cluster",
        lambda model, column: designs.by_person(model, column, "cluster"),
        placeholder="Each row",
        help="What was drawn first, such as a district or a school (the PSU). "
        "If people were drawn directly and have several rows, it is the person.",
    )


def _with_person(model: ModelSpec, column: str | None) -> ModelSpec:
    return designs.by_person(model, column, designs.method_of(model) if designs.person_of(model) else None)


def _with_slope(model: ModelSpec, column: str | None) -> ModelSpec:
    """People's own slopes vary about a common one, which the model must therefore have."""
    return replace(model.adding(column) if column else model, random_slope=column)


def _person(analysis: Analysis) -> str | None:
    return designs.person_of(analysis.model) if analysis.model else None


def _repeated(study: Study, unit: str = "Person") -> None:
    model = study.model
    _column(study, unit, "person", _with_person, read=_person)
    if designs.person_of(model) is None:
        return
    binding = controls.to_choice(
        "method",
        lambda now: designs.method_of(now.model) if now.model else None,
        _editing(lambda now, new: designs.by_person(now, designs.person_of(now), new)),
    )
    controls.select(
        "Allow for it by",
        binding,
        {method: _METHODS[method] for method in (*designs.methods(model), designs.method_of(model))},
        width=_WIDE,
        help="A mixed model gives each person a level of their own. GEE compares the population's averages. "
        "Independence keeps the ordinary estimates, and corrects only their errors. Follow-up that is "
        "only split into intervals needs no correction.",
    )
    if model.random_group:
        numbers = others(study, model.random_slope, "numeric")
        numbers |= controls.column_options(
            study.data, set(model.predictors) & set(study.data.columns("numeric"))
        )
        controls.select(
            "Own slope on",
            controls.to_choice("random_slope", part("random_slope"), _editing(_with_slope)),
            {name: numbers[name] for name in sorted(numbers) if name != model.random_group},
            optional=True,
            placeholder="Nothing",
            width=_NARROW,
            help="Lets each person change at a rate of their own, usually over time.",
        )


def _with_non_events(model: ModelSpec, column: str | None) -> ModelSpec:
    if column and not takes(model, "non_events"):
        model = with_family(model, "logistic")
    return designs.with_parts(model, non_events=column)


def _group(study: Study) -> None:
    model = study.model
    if model.frequency or not model.non_events:
        _column(study, "Count", "frequency", None, "numeric", help="The number of people in each row.")
    if model.non_events or not model.frequency:
        _column(
            study,
            "Non-events" if model.non_events else "Or non-events",
            "non_events",
            _with_non_events,
            "numeric",
            help="Where the outcome counts those who had the event, this counts those who did not.",
        )

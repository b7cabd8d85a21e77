"""The parts of the Interactions page, each with its controls."""

import streamlit as st

from engine.analysis import Setting
from engine.interaction.effects import has_few_values
from engine.interaction.variants import centred_at, is_cut
from engine.study import Study
from ui import controls, show
from ui.panels import missing, questions, roles
from ui.panels.comparison import comparison_control
from ui.views import numbers
from ui.views.blocks import Note
from ui.views.comparison import values_for
from ui.views.effects import capital
from ui.views.interaction import interactions, scales, subgroups, terms
from ui.views.interaction.lines import Look
from ui.views.interaction.prediction_scale import PredictionScale
from ui.views.interaction.question import AT, Question

PAIR = Setting("interactions.reri_level", "")


def subgroup_forest(study: Study) -> None:
    fit, exposure = study.fit, study.analysis.exposure
    with st.container(horizontal=True, vertical_alignment="bottom"):
        columns = controls.several(
            "Subgroups by",
            controls.to_setting(subgroups.COLUMNS, subgroups.chosen_columns(study)),
            roles.candidates(study, exposure) | controls.column_options(study.data, study.model.strata),
            help="Choosing variables here does not change the model.",
        )
        if any(study.cached(is_cut, fit, name) for name in columns):
            controls.switch("Cut numbers into", subgroups.PARTS, subgroups.CUTS)
        comparison_control(study)

    if not columns:
        st.info("Choose the variables that define the subgroups, such as sex or age.")
        return
    questions.hold(study, columns)
    with show.refusals():
        missing.offered_in(study, subgroups.blocks(study), columns)
    show.show([subgroups.HELP])


def _modifier_values(study: Study, column: str) -> None:
    """A box for typed values of the modifier, which is empty for the usual ones."""
    controls.text(
        f"Values of {column}",
        controls.to_values(AT, column, values_for(study, AT, column), most=8),
        placeholder="Its own" if has_few_values(study.fit, column) else "The quartiles",
        width=170,
    )


def effects(study: Study, question: Question) -> None:
    show.present(interactions.finding, question)
    kinds, scale = interactions.pictures(question), PredictionScale(question)
    figure = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = controls.switch("Figure", interactions.PICTURE, kinds) if len(kinds) > 1 else "lines"
        if not question.found.groups:
            _modifier_values(study, question.modifier)
        offered = controls.column_options(study.data, interactions.thirds_on_offer(study, question))
        third = controls.select(
            "Panels by", interactions.THIRD, offered, optional=True, placeholder="A third variable", width=190
        )
        look = Look(
            controls.toggle("Without the interaction", interactions.OVERLAY),
            scale.transformed
            and controls.toggle(f"{capital(question.fit.scale.linear)} scale", interactions.LINEAR),
            scale.relative or controls.toggle("Observed data", interactions.DATA),
        )
    with figure:
        show.present(interactions.picture, question, look, kind)
    if third:
        with show.refusals():
            show.show(study.cached(interactions.by_third, question, look, third))
            crossed = study.model.crossing(question.exposure, question.modifier, third)
            if crossed != study.model:
                label = "Add the three-way product to the model"
                controls.action(
                    label, lambda analysis: analysis.with_model(crossed), "interactions.three-way"
                )
    show.present(interactions.effects_table, question)
    show.show([interactions.HELP])


def means(study: Study, question: Question) -> None:
    show.present(terms.group_means, question)


def centring(study: Study, question: Question) -> None:
    columns = terms.centrable(question)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = controls.switch("Variable", terms.CENTRED, columns) if len(columns) > 1 else columns[0]
        low, high, step, mean = terms.centre_range(question.fit, column)
        stored = next(iter(values_for(study, terms.CENTRE, column)), mean)
        binding = controls.to_setting(terms.CENTRE, stored, lambda new: (column, new))
        digits = f"%.{numbers.decimals(step, 1)}f"
        centre = controls.slider(
            f"Centre {study.data.title(column)} at", binding, low, high, step, format=digits
        )
        model = centred_at(question.fit, column, centre)
        controls.action(
            "Use this centre in the model",
            lambda analysis: analysis.with_model(study.model.reshaping(model.variable(column))),
            "interactions.use-centre",
            disabled=model == question.fit.spec,
        )
    show.present(terms.centring, question, column, centre)


def clear_range(study: Study, question: Question) -> None:
    show.present(interactions.clear_range, question)


def other_scale(study: Study, question: Question) -> None:
    show.present(scales.other_scale, question)
    if question.fit.supports("risk_contrasts"):
        st.subheader("Relative excess risk due to interaction", anchor=False)
        with show.refusals():
            values = question.found.values(question.at)
            first, *others = values
            others = others if question.found.groups else others[::-1]
            options = {name: f"{name} and {first}" for name in others}
            second = next(iter(others), None)
            if len(others) > 1:
                second = controls.select(f"Two values of {question.modifier}", PAIR, options, width=300)
            show.present(
                scales.excess_risk, question, tuple(values[name] for name in (first, second) if name)
            )
    elif not question.fit.supports("means"):
        show.show([Note(str(question.fit.refusal("risk_contrasts")))])
    st.subheader("Change of direction", anchor=False)
    show.present(scales.direction, question)
    show.show([scales.HELP])

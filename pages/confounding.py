"""Crude beside adjusted: what the covariates do to the estimate, and what an unmeasured one could do."""

from collections.abc import Callable

import streamlit as st

from engine.analysis import Setting
from engine.confounding.change_in_estimate import ChangeInEstimate
from engine.confounding.covariates import covariates_of
from engine.confounding.methods import has_both_scales
from engine.confounding.overlap import covariate_overlap
from engine.confounding.unmeasured import is_common
from ui import controls, navigation, needs, show
from ui.panels import confounding as panel
from ui.panels import diagram, roles, stratified
from ui.panels.comparison import comparison_control
from ui.views.confounding import (
    adjusted_lines,
    change_in_estimate,
    covariates,
    decomposition,
    methods,
    overlap,
    unmeasured,
)
from ui.views.confounding.choices import RESAMPLES, SEED

PART = navigation.part_setting("confounding")
PARTS = {
    "summary": "Change in estimate",
    "stratified": "Stratified",
    "overlap": "Overlap",
    "methods": "Propensity scores",
    "unmeasured": "Unmeasured confounding",
    "diagram": "Causal diagram",
}


def in_bar(label: str, setting: Setting[str | None], options: dict[str, str]) -> str:
    with bar:
        return controls.select(label, setting, options, label_visibility="collapsed", width=280)


def summary(change: ChangeInEstimate) -> None:
    if len(columns := adjusted_lines.against_options(change)) > 1:
        options = {name: f"Lines against {study.data.label(name)}" for name in columns}
        in_bar("Draw against", adjusted_lines.AGAINST, options)
    causes, against = covariates.causal_roles(study), study[adjusted_lines.AGAINST]
    show.side_by_side(study.cached(change_in_estimate.summary, change, causes, against))
    if study.analysis.modifiers:
        navigation.link("interactions/effects", "See the effect at each value of the modifier")
    for name, title, draw in (
        ("signs", "Four signs of a confounder", signs),
        ("steps", "Step by step: what each covariate changes", steps),
    ):
        with controls.fold(title, f"confounding.{name}", expanded=study[PART] == name) as detail:
            if detail.open:
                with show.refusals():
                    draw(change)


def signs(change: ChangeInEstimate) -> None:
    show.present(covariates.four_signs, change, covariates.causal_roles(study))
    if controls.toggle("Bootstrap an interval for each change", change_in_estimate.BOOTSTRAP):
        show.present(covariates.interval_table, change, study[RESAMPLES], study[SEED])


def steps(change: ChangeInEstimate) -> None:
    orders = {"model": "In the model's order", "size": "By size of change"}
    order = "model"
    if len(change.covariates) > 1:
        order = controls.tabs("Order", decomposition.ORDER, orders)
    show.side_by_side(study.cached(decomposition.sequence, change, order == "size"))
    if fit.supports("decomposition"):
        show.side_by_side(study.cached(decomposition.waterfall, change))


def shared_values(change: ChangeInEstimate) -> None:
    found = {each.column: each for each in study.cached(covariate_overlap, change)}
    column, *others = found or change.conditional.covariates
    if others:
        column = in_bar(
            "Covariate", overlap.COVARIATE, controls.column_options(study.data, [column, *others])
        )
    if not found:
        show.present(overlap.spread, change, column)
        return
    finding, figure = study.cached(overlap.overlap, change, found[column])
    show.show([finding])
    if step := found[column].restriction:
        label = overlap.restriction_label(change, found[column])
        controls.action(label, lambda analysis: analysis.with_step(step), "confounding.restrict")
    show.show([figure])
    show.present(overlap.overlap_table, change, tuple(found.values()))


def other_ways(change: ChangeInEstimate) -> None:
    if has_both_scales(fit) and fit.groups(exposure):
        with bar:
            controls.tabs("Scale", methods.SCALE, methods.SCALES)
    show.side_by_side(study.cached(methods.summary, methods.adjustments_of(study)), pairs=4)


def hidden(change: ChangeInEstimate) -> None:
    common = study[unmeasured.COMMON]
    show.side_by_side(study.cached(unmeasured.unmeasured, change, common))
    if (usual := is_common(fit, change.design)) is not None:
        shown = usual if common is None else common
        binding = controls.to_setting(unmeasured.COMMON, shown, lambda new: None if new == usual else new)
        controls.toggle("The outcome is common in the population (15% or more)", binding)


def adjusted(draw: Callable[[ChangeInEstimate], None]) -> None:
    """A part that is about the model's covariates."""
    with choices:
        roles.confounders(study)
        roles.precision(study)
        comparison_control(study, standardised=True)
        with st.popover("Options", key="confounding.options"):
            controls.number("Change that counts (%)", change_in_estimate.THRESHOLD)
            panel.options(study, exposure)
    if covariates_of(fit, exposure):
        with show.refusals():
            draw(change_in_estimate.change_of(study))
    else:
        beyond = " beyond what the matching holds fixed" if fit.sample.matched_by else ""
        st.info(
            f"Nothing is adjusted for yet{beyond}. Add a possible confounder to see how the estimate changes."
        )


study = needs.data("Confounding")
bar = st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center")
with bar:
    part = controls.tabs("Show", PART, PARTS)
if part == "diagram":  # which needs no fit, and may show why there is none
    needs.outcome(study)
    needs.exposure(study)
    diagram.panel(study)
elif part == "stratified":
    study, fit = needs.fit_for(study, part)
    needs.exposure(study)
    stratified.panel(study)
else:
    study, fit = needs.fit_for(study, "confounding")
    exposure = needs.exposure(study)
    choices = st.container(horizontal=True, vertical_alignment="bottom")
    adjusted(
        {"summary": summary, "overlap": shared_values, "methods": other_ways, "unmeasured": hidden}[part]
    )

"""The exposure's effect within strata, with its choices: cut points, measure, weights and a standard."""

from functools import partial

import streamlit as st

from engine.analysis import Analysis
from engine.errors import CovaryError
from engine.stratified.analysis import Stratified
from engine.study import Study
from engine.text import listing, plain
from ui import controls, show
from ui.panels import questions
from ui.panels.comparison import comparison_control
from ui.views.stratified import plan
from ui.views.stratified.result import HELP, overview
from ui.views.stratified.tables import allocation, tests_table


def _with_cuts(column: str, analysis: Analysis, text: str) -> Analysis:
    cuts = dict(analysis[plan.CUTS]) | {column: tuple(sorted(set(controls.typed_numbers(text))))}
    return analysis.with_setting(plan.CUTS, tuple(item for item in cuts.items() if item[1]))


def _strata(study: Study) -> tuple[str, ...]:
    """What to stratify by, where to cut it, and what to compare."""
    data, by = study.data, plan.by_of(study)
    options = controls.column_options(data, plan.candidates(study))
    controls.several(
        "Stratify by", controls.to_setting(plan.BY, by), options, placeholder="Choose variables", width=300
    )
    for column in (column for column in by if data.kinds[column] == "numeric"):
        points = " ".join(map(plain, dict(study[plan.CUTS]).get(column, ())))
        controls.text(
            f"Cut {column} at",
            controls.to_analysis(f"{plan.CUTS.key}.{column}", points, partial(_with_cuts, column)),
            placeholder="Quartiles" if study.cached(plan.needs_cutting, data, column) else "Each value",
            help="Numbers with spaces between them. Each belongs to the group below it.",
            width=140,
        )
    comparison_control(study)
    if len(measures := plan.measures_of(study)) > 1:
        controls.select("Measure", plan.MEASURE, measures, width=160)
    return by


def _adjustment(study: Study) -> None:
    if others := plan.other_covariates(study):
        controls.toggle(
            "Also adjust for the other covariates",
            plan.ADJUST,
            help=f"Keeps {listing(map(study.data.label, others), 8)}, but no product with the exposure.",
        )


def _with_count(
    standard: tuple[tuple[str, float], ...], name: str, analysis: Analysis, size: float
) -> Analysis:
    if size is None:
        raise CovaryError("Type a number; 0 leaves the stratum out.")
    # Another box may have changed since this one was drawn.
    stored = dict(analysis[plan.STANDARD])
    sizes = stored if stored.keys() == dict(standard).keys() else dict(standard)
    return analysis.with_setting(plan.STANDARD, tuple((sizes | {name: size}).items()))


def _standard_population(study: Study, result: Stratified) -> None:
    standard = plan.standard_of(study, result)
    with st.container(border=True):
        st.caption("The standard population, as counts or percentages. It starts as this sample.")
        with st.container(horizontal=True):
            for place, (name, size) in enumerate(standard):
                key, change = f"{plan.STANDARD.key}.{place}", partial(_with_count, standard, name)
                controls.number(
                    name, controls.to_analysis(key, float(size), change), 0.0, width=150, format="%.10g"
                )


def panel(study: Study) -> None:
    choices = st.container(horizontal=True, vertical_alignment="bottom")
    with choices:
        by = _strata(study)
    if not by:
        st.info(
            "Choose a variable to stratify by, such as a confounder. "
            "The exposure is compared within its groups."
        )
        return
    questions.hold(study, by)
    try:
        result = plan.stratified_of(study)
    except CovaryError as refusal:
        with choices:
            _adjustment(study)
        show.problem(refusal)
        return
    with choices:
        weighting = controls.select("Weights", plan.WEIGHTS, result.weightings, width=200)
        _adjustment(study)
    if weighting == "standard":
        _standard_population(study, result)
    standard = plan.standard_of(study, result)
    show.present(overview, result, weighting, standard, plan.diagram_cautions(study))
    show.present(tests_table, result)
    if not plan.is_chosen(study):
        controls.preset("Put these strata in the report", plan.BY, by, "stratified.keep")
    show.show([HELP])

    with controls.fold("Plan a future sample", "stratified.planning") as part:
        if part.open:
            total = controls.number(
                "Size of the future sample", plan.TOTAL, placeholder="As now", width=220, format="%.10g"
            )
            show.present(allocation, result, weighting, standard, total)

"""Choose predictors in the way that suits the aim, and see how far the choice can be trusted."""

import streamlit as st

from engine.errors import CovaryError
from engine.selection.stepwise import rules_of
from engine.selection.subsets import criteria_of
from engine.text import count
from ui import controls, navigation, needs, next_step, show
from ui.panels import roles
from ui.panels import selection as panel
from ui.views.selection import advice, error, plan, steps, subsets, tree

study, fit = needs.model("Select predictors")


def one_exposure() -> None:
    needs.exposure(study)
    with row:
        roles.confounders(study)
        roles.precision(study)
        roles.mediators(study)
    show.present(advice.advice, fit)
    with st.container(horizontal=True):
        navigation.link("confounding/diagram", "Let a causal diagram name the covariates")
        navigation.link("confounding/summary", "See what each one changes")


def best_subsets() -> None:
    fit.require("information_criteria")
    with row:
        panel.forced(study)
        offered = {name: plan.CRITERIA[name] for name in criteria_of(fit)}
        criterion = controls.select("Criterion", plan.CRITERION, offered, width=190)
        if "cv_error" in offered:
            panel.options(folds=True)
    search = plan.search_of(study)
    table = subsets.subsets_of(study, search)
    size = subsets.size_of(study, table)
    said, taken = st.columns([5, 1], vertical_alignment="center")
    with said:
        show.show([subsets.finding(search, table, criterion, size)])
    with taken.container(gap="xsmall"):
        sizes = {each: count(each, "term") for each in table.index.tolist()}
        controls.select(
            "Size", plan.SIZE, sizes, optional=True, placeholder="Best size", label_visibility="collapsed"
        )
        account = subsets.account(search, table, criterion, size)
        panel.adopt(study, search, table.loc[size, "terms"], account)
    show.show([*plan.sample_notes(study, search), *subsets.details(search, table, criterion, size)])
    if "cv_error" in offered:
        panel.repeat(plan.is_quick(search), "Repeat the search inside each fold, for an honest error")
    if plan.repeats(study, search):
        show.show(subsets.honest_error(study, search))
    show.show([subsets.HELP])


def prediction_error() -> None:
    fit.require("prediction_error")
    with row:
        columns = controls.column_options(study.data, plan.split_columns(study))
        column = controls.select(
            "Test set", plan.SPLIT_BY, columns, optional=True, placeholder="A random third", width=220,
            help="Choose a column, such as hospital, to test on some of its values and learn from the rest.",
        )  # fmt: skip
    search = error.error_search(study)
    with row:
        if column:
            tested = controls.to_setting(plan.TEST, error.tested_levels(study, search, column))
            controls.several("Test on", tested, study.cached(error.split_levels, search, column), width=220)
        panel.options(folds=True)
    show.show([*error.blocks(study, search), *plan.sample_notes(study, search)])
    panel.repeat(plan.is_quick(search), "Add the best subset, with the search repeated inside each fold")
    show.show([error.HELP])


def pruned_tree() -> None:
    fit.require("prediction_error")
    with row:
        panel.options(folds=True)
    search = plan.search_of(study)
    show.side_by_side([*tree.blocks(study, search), *plan.sample_notes(study, search), tree.HELP])


def importance() -> None:
    with row:
        panel.forced(study)
        rules = {name: plan.RULES[name] for name in rules_of(fit)}
        only_tests = part == "screening" or len(rules) == 1
        if only_tests or controls.select("Rule", plan.BY, rules, width=120) == "p_value":
            controls.number("P below", plan.THRESHOLD, step=0.05, width=130)
        panel.options(folds=False)
    search = plan.search_of(study)
    selection = steps.selection_of(study, search)
    said, taken = st.columns([5, 1], vertical_alignment="center")
    with said:
        show.show([steps.finding(search, selection)])
    with taken:
        panel.adopt(study, search, selection.terms, search.account(steps.method_words(selection)))
    show.show(plan.sample_notes(study, search))
    listed, repeated = st.columns([2, 3], gap="medium")
    with listed:
        show.show(steps.steps(search, selection))
    with repeated, show.refusals():
        panel.repeat(steps.is_quick(study, search), "Repeat the selection in bootstrap resamples")
        show.show(steps.stability(study, search))
    show.show([steps.HELP])


if study[plan.AIM] not in plan.AIMS:
    panel.ask_aim()
    next_step.end()

with st.container(horizontal=True, gap="medium"):
    aim = part = controls.tabs("Aim", plan.AIM, plan.AIMS)
    if aim == "prediction":
        part = controls.tabs("Show", plan.PREDICTION_PART, plan.PREDICTION_PARTS)
    elif aim == "importance":
        part = controls.tabs("Method", plan.METHOD, plan.METHODS)
row = st.container(horizontal=True, vertical_alignment="bottom")
if aim != "exposure":
    with row:
        panel.candidates(study)
parts = {"exposure": one_exposure, "subsets": best_subsets, "error": prediction_error, "tree": pruned_tree}
try:
    parts.get(part, importance)()
except CovaryError as refusal:
    panel.refused(study, refusal)

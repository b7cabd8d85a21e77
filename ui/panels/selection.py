"""The Selection page's controls: the aim, the candidates, and taking a result as the model."""

import streamlit as st

from engine.errors import CovaryError
from engine.model.spec import term_name
from engine.selection.stepwise import MOST_TERMS
from engine.study import Study
from ui import controls, navigation, show
from ui.panels import roles
from ui.views.effects import term_label
from ui.views.selection import plan
from ui.views.selection.plan import Search

_AIMS = {
    "exposure": (
        "How is this one exposure related to the outcome?",
        "The other predictors are there to remove confounding. Subject knowledge chooses them, not the data.",
    ),
    "prediction": (
        "What will the outcome be in someone new?",
        "Only the error in new rows matters. Best subsets, cross-validation and a tree look for the lowest.",
    ),
    "importance": (
        "Which of many variables matter?",
        "Screening and stepwise selection give a short list, and the bootstrap shows how far to trust it.",
    ),
}


def ask_aim() -> None:
    st.subheader("What is the model for?", anchor=False)
    st.markdown("The right way to choose predictors depends on the aim.")
    for column, (aim, (question, method)) in zip(st.columns(3, border=True), _AIMS.items(), strict=True):
        with column:
            controls.preset(
                plan.AIMS[aim], plan.AIM, aim, f"selection.choose.{aim}", type="primary", width="stretch"
            )
            st.markdown(f"**{question}**\n\n{method}")


def candidates(study: Study) -> None:
    start, chosen = plan.starting_model(study), plan.candidate_model(study).predictors
    controls.several(
        "Candidates",
        controls.to_analysis(
            "selection.candidates", chosen, lambda now, new: plan.with_candidates(now, start, new)
        ),
        list(roles.candidates(study)),
        placeholder="Add columns to choose among",
        select_all=MOST_TERMS,
        help="The model's predictors, with their shapes and interactions, and any other columns that you "
        "add. Changing this list leaves the model as it is.",
    )


def forced(study: Study) -> None:
    terms = {term_name(term): term_label(study.data, term) for term in plan.candidate_model(study).terms}
    controls.several(
        "Always in", controls.to_setting(plan.FORCED, plan.forced_names(study)), terms, width=250
    )


def options(folds: bool) -> None:
    with st.popover("Options", key="selection.options"):
        if folds:
            controls.number("Cross-validation folds", plan.FOLDS)
        else:
            controls.number("Bootstrap resamples", plan.RESAMPLES, step=100)
        controls.number("Random seed", plan.SEED)


def repeat(quick: bool, label: str) -> None:
    if not quick:
        controls.toggle(label, plan.REPEAT, help="With this much data it takes a while.")


def adopt(study: Study, search: Search, names: tuple[str, ...], account: str) -> None:
    spec = search.fit.spec
    result = plan.adopted(study.analysis, spec, names, account).model
    assert result is not None
    if set(result.terms) != set(study.model.terms):
        added = any(term_name(term) not in names for term in result.terms)
        controls.action(
            "Use this model, with the exposure" if added else "Use this model",
            lambda analysis: plan.adopted(analysis, spec, names, account),
            "selection.adopt",
            type="primary",
            width="stretch",
            help="It replaces the current model on every page, and the report says how it was chosen.",
        )
    else:
        navigation.link("model", "The current model")


def refused(study: Study, refusal: CovaryError) -> None:
    """A refusal here is about the candidates, so its way out changes them and not the model."""
    show.problem(CovaryError(str(refusal)))
    start, columns = plan.starting_model(study), plan.candidate_model(study).predictors
    if refusal.column in columns:
        rest = tuple(column for column in columns if column != refusal.column)
        controls.action(
            f"Leave {refusal.column} out of the candidates",
            lambda analysis: plan.with_candidates(analysis, start, rest),
            "selection.leave_out",
        )

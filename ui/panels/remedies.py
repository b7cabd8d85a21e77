"""Choosing a remedy, seeing it beside the present model, adopting it and undoing that."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from engine.analysis import Analysis, Setting
from engine.diagnostics import powers
from engine.diagnostics.check import Check
from engine.diagnostics.periods import changing_at, median_event_time
from engine.diagnostics.remedies import (
    Remedy,
    outcome_power,
    predictor_shape,
    remedies,
    remedy_columns,
    try_remedy,
)
from engine.errors import CovaryError
from engine.inference.exposure_effect import spans_periods
from engine.model.fit import Fit
from engine.model.refit import is_quick
from engine.study import Study
from engine.text import listing
from ui import controls, show, state
from ui.markdown import literal
from ui.panels.comparison import comparison_control
from ui.panels.survival import restricted_mean
from ui.views.blocks import Finding, Note
from ui.views.comparison import chosen_comparison, comparison_if_any, comparison_of
from ui.views.diagnostics import residuals
from ui.views.diagnostics.powers import RUNGS, box_cox_view, box_tidwell_view, ladder_view
from ui.views.diagnostics.remedies import RESAMPLES, estimates_view, periods_view, plots_view
from ui.views.effects import capital
from ui.views.model.compare import model_words

POWER = Setting[float | None]("residuals.power", None)
_ADOPTED = "_residuals.adopted"
_PERIODS = "Before and after a time"
# A remedy with controls of its own draws them, and returns the model to compare, if it has one.
Tool = Callable[[Study, str], Remedy | None]


def _box_cox(study: Study, _: str) -> Remedy:
    found = study.cached(powers.box_cox, study.fit)
    show.present(box_cox_view, study.fit, found)
    with controls.fold("The ladder of powers", "residuals.ladder") as part:
        if part.open:
            show.present(ladder_view, study.fit)
    chosen = study[POWER] if study[POWER] in RUNGS else found.suggested
    binding = controls.to_setting(POWER, chosen)
    power = controls.switch("Outcome", binding, {p: capital(name) for p, name in RUNGS.items()})
    return outcome_power(study.fit, power)


def _box_tidwell(study: Study, column: str) -> Remedy:
    found = study.cached(powers.box_tidwell, study.fit, column)
    show.present(box_tidwell_view, study.fit, found)
    variable = powers.raised(found.base, found.suggested)
    return predictor_shape(study.fit, "Box–Tidwell", variable, "One coefficient, on a less familiar scale.")


def _bootstrap(study: Study, _: str) -> None:
    quick = is_quick(study.fit, RESAMPLES)
    wanted = controls.toggle(
        "Use in the report" if quick else "Run, and use in the report", residuals.REPORT_BOOTSTRAP
    )
    if quick or wanted:
        show.show(residuals.bootstrap_blocks(study))


def _periods(study: Study, column: str) -> None:
    fit, own = study.fit, column == study.analysis.exposure
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = f"Split {fit.data.title(fit.spec.outcome.column)} at"
        hint = f"{median_event_time(fit):,g}, the median time of the events"
        time = controls.number(label, residuals.SPLIT_TIME, placeholder=hint, width=380)
        if own:
            controls.toggle("Use in the report", residuals.REPORT_PERIODS)
    compared = comparison_of(study) if own else chosen_comparison(fit, column)
    show.show(study.cached(periods_view, fit, compared, time))
    time = median_event_time(fit) if time is None else time
    try:
        model = changing_at(study, column, time).model
    except CovaryError as refusal:
        st.caption(literal(str(refusal)))
        return

    def adopted(now: Analysis) -> Analysis:
        """A second click finds the analysis changed, and does nothing."""
        is_same = (now.recipe, now.model) == (study.analysis.recipe, study.analysis.model)
        return changing_at(replace(study, analysis=now), column, time) if is_same else now

    assert model is not None
    cost = "Follow-up is split on the Prepare page, and the model then predicts no survival."
    _offer(Remedy(_PERIODS, model, cost), adopted)


def _accept(study: Study, column: str) -> None:
    if column == study.analysis.exposure:
        text = "Overlap widens the exposure's interval, and biases nothing: the interval shows the cost."
    else:
        text = "Confounders that overlap still adjust properly. Only their own coefficients are imprecise."
    show.show([Finding(text, "The model stays as it is.")])


# Tools that come before a check's plain remedies, and those that come after.
_TOOLS: dict[str, tuple[dict[str, Tool], dict[str, Tool]]] = {
    "linearity": ({}, {"Box–Tidwell": _box_tidwell}),
    "normality": ({"Box–Cox": _box_cox}, {"Bootstrap": _bootstrap}),
    "constant_variance": ({}, {"Box–Cox": _box_cox}),
    "proportional_hazards": ({}, {_PERIODS: _periods, "Restricted mean": restricted_mean}),
    "collinearity": ({}, {"Accept it": _accept}),
}


def _is_split(fit: Fit, column: str) -> bool:
    return spans_periods(fit, fit.spec.partners(column))


def _can_use(fit: Fit, tool: Tool, column: str) -> bool:
    if tool is _periods:
        return not _is_split(fit, column)
    if tool is _box_cox:
        return fit.supports("outcome_powers")
    if tool is restricted_mean:
        return not fit.response.recurrent
    return tool is not _box_tidwell or fit.supports("predictor_powers")


def _column(study: Study, check: Check) -> str | None:
    """The column to mend: empty where remedies act on the whole model, and `None` where there is none."""
    columns = remedy_columns(study.fit, check.name)
    if columns is None:
        return ""
    if check.name == "independence":
        return next(iter(check.columns), None)
    last = study.analysis.exposure if check.name == "calibration" else None
    ordered = [name for name in dict.fromkeys([*check.columns, *columns]) if name in columns]
    ordered.sort(key=lambda name: name == last)
    if len(ordered) < 2:
        return next(iter(ordered), None)
    setting = Setting(f"residuals.{check.name}.column", "")
    return controls.select("Predictor", setting, controls.column_options(study.data, ordered), width=300)


def _offer(remedy: Remedy, adopted: Callable[[Analysis], Analysis]) -> None:
    def adopt() -> None:
        state.edit(adopted, f"adopting the remedy {remedy.name}")
        st.session_state[_ADOPTED] = (remedy.name, remedy.model)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Adopt this remedy", key="residuals.adopt", type="primary", on_click=adopt)
        st.caption(literal(f"It gives the {model_words(remedy.model)}. {remedy.cost}"), width="stretch")


def _adopted(study: Study) -> None:
    """The way back, for as long as adopting the remedy is the last thing done."""
    name, model = st.session_state.get(_ADOPTED, (None, None))
    previous = state.previous()
    if model == study.model and previous and previous.model != model:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                literal(f"Adopted: {name}. Every page now uses the {model_words(model)}."), width="stretch"
            )
            st.button("Undo this remedy", key="residuals.undo", icon=":material/undo:", on_click=state.undo)


def _compare(study: Study, check: Check, remedy: Remedy, column: str) -> None:
    if remedy.model == study.model:
        show.show([Note("This is the present model.")])
        return
    before, after = study.cached(try_remedy, study.fit, remedy)
    followed = comparison_if_any(study)
    checks = (residuals.check_of(study, check.name, before), residuals.check_of(study, check.name, after))
    left = tuple(dict.fromkeys([checks[1], residuals.check_of(study, "independence", after)]))
    show.show(study.cached(estimates_view, before, after, followed, left))
    _offer(remedy, remedy.adopted)
    if before.n < study.fit.n:
        st.warning(literal(f"Both models use the {before.n:,} rows that have a value of {column}."))
    dropped = listing(set(study.fit.lost) - set(remedy.model.columns) - {study.model.outcome.column})
    if dropped and remedy.step is None:
        st.caption(literal(f"Compared on the same rows. Adopting it brings back rows that lack {dropped}."))
    show.present(plots_view, before, after, checks, column or None, study[residuals.SPAN], followed)


def _choose(study: Study, check: Check) -> None:
    with st.container(horizontal=True):
        column = _column(study, check)
        if column is None:
            st.caption("There is nothing here for a remedy to act on.")
            return
        plain = study.cached(remedies, study.fit, check.name, column, study.analysis.exposure)
        first, last = (
            {name: tool for name, tool in tools.items() if _can_use(study.fit, tool, column)}
            for tools in _TOOLS.get(check.name, ({}, {}))
        )
        if not (names := [*first, *plain, *last]):
            st.caption("No remedy here would change the model.")
            return
        name = controls.switch(
            "Remedy", Setting(f"residuals.{check.name}.remedy", "", navigation=True), names
        )
        if study.analysis.exposure is not None:
            comparison_control(study)
    if check.name == "proportional_hazards" and _is_split(study.fit, column):
        st.caption("This ratio already changes at a time. To move that, edit its step on the Prepare page.")
    try:
        if remedy := plain.get(name) or (first | last)[name](study, column):
            _compare(study, check, remedy, column)
    except CovaryError as refusal:
        # Its ways out would act on the main model, which is not the one refused.
        st.error(literal(f"This remedy cannot be used here. {refusal}"))


def remedy_panel(study: Study, check: Check) -> None:
    """In view for a flagged check, and folded away for any other."""
    _adopted(study)
    if check.flagged:
        st.subheader("Remedies", anchor=False)
        _choose(study, check)
    elif check.name != "independence":
        why = "to see whether it would matter" if check.verdict == "unsure" else "all the same"
        with controls.fold(f"Try a remedy {why}", f"residuals.{check.name}.anyway") as part:
            if part.open:
                _choose(study, check)

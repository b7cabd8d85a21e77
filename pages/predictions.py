"""Adjusted means, curves, and predictions for typed-in subjects."""

import streamlit as st

from engine.analysis import Setting
from engine.inference.comparison import is_curved
from ui import controls, needs
from ui.panels import predictions as panel
from ui.panels.comparison import comparison_control
from ui.show import present, show
from ui.views.blocks import cautions
from ui.views.model import categories, survival
from ui.views.model import predictions as view
from ui.views.model.standardising import standardising

study, fit = needs.model("Predictions")
predictors, timed = fit.spec.predictors, fit.supports("survival")
curved = [column for column in predictors if study.cached(view.has_curve, fit, column)]
ordered = fit.supports("category_probabilities")
parts = {}
if predictors and timed:
    parts = {"survival": f"{fit.scale.mean.capitalize()} curves", "means": f"Adjusted {fit.scale.mean}"}
elif predictors and ordered:
    parts["means"] = "Adjusted probabilities"
elif predictors:
    parts["means"] = f"Adjusted {fit.scale.mean}s" if fit.supports("means") else "Adjusted estimates"
if curved:
    parts["curve"] = "Dose-response curve"
parts["subject"] = "Subjects"
exposure = study.analysis.exposure
if curved and (
    not (fit.supports("predictions") or ordered)
    or (exposure in curved and study.cached(is_curved, fit, exposure))
):
    parts = {"curve": parts["curve"]} | parts

time, per = view.time_in_force(fit, study[view.TIME]), study[view.PER] or view.default_per(fit)
with st.container(horizontal=True, vertical_alignment="bottom"):
    part = controls.tabs("Show", Setting("predictions.part", "", navigation=True), parts)
    if part != "subject":
        offered = curved if part == "curve" else predictors
        chosen = study[view.VARIABLE] or exposure
        binding = controls.to_setting(view.VARIABLE, chosen)
        variable = controls.select("By", binding, controls.column_options(fit.data, offered), width=280)
        if part != "curve" and not fit.groups(variable):
            panel.values(standardising(study, variable))
        elif part != "curve" and variable == exposure and study.analysis.modifiers:
            # Every group is shown, so the level matters only for whom a modifier is averaged over.
            comparison_control(study)
    if part == "curve":
        reference = view.reference_in_force(study, fit, variable)
        typed = controls.to_entry(view.REFERENCE, variable, reference)
        low, high = float(fit.frame[variable].min()), float(fit.frame[variable].max())
        controls.number("Compared with", typed, low, high, placeholder="The median", width=200)
    elif part != "survival" and fit.response.time is not None:
        moment = controls.to_setting(view.TIME, time)
        controls.number("At time", moment, fit.response.origin, float(fit.response.time.max()), width=200)
    elif fit.spec.exposure_time:
        amount = controls.to_setting(view.PER, float(per))
        controls.number(f"Per how much {fit.data.label(fit.spec.exposure_time)}", amount, 1e-9, width=240)

if part != "curve":
    view.require_predictions(study)
if part == "curve":
    present(view.curve, fit, variable, reference)
elif part == "survival":
    asked = standardising(study, variable)
    show(cautions(asked.notes))
    present(survival.curves, asked)
elif part == "means" and ordered:
    present(categories.adjusted, standardising(study, variable))
elif part == "means":
    present(view.means, standardising(study, variable), time, per)
else:
    panel.subject_list(study, time, per)

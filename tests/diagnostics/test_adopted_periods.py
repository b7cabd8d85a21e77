"""A hazard ratio that changes at a chosen time, taken into the model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.confounding.estimand import conditional
from engine.confounding.scope import averaged_over
from engine.data.dataset import as_dataset
from engine.diagnostics.periods import changing_at
from engine.diagram.study import adjusted_for
from engine.inference.comparison import comparison
from engine.inference.side_by_side import crude_and_adjusted
from engine.roles import with_modifier
from tests.driving import Visit
from tests.support import TESTS, model_frame

ROWS = as_dataset(pd.read_csv(TESTS / "r" / "intervals.csv").drop(columns="w"))
PLAIN = as_dataset(model_frame()[["time", "dead", "x", "long", "pt"]])


def study_of(data, formula, exposure, **options):
    model = cv.fit(data, formula, **options).spec
    return cv.Study(data, cv.Analysis(model=model, exposure=exposure))


@pytest.mark.parametrize(
    "study",
    [
        study_of(PLAIN, "Surv(time, dead) ~ long + x", "long"),
        study_of(PLAIN, "Surv(time, dead) ~ long * x", "long", ties="breslow"),
        study_of(PLAIN, "Surv(time, dead) ~ long + x", "long", weights="pt"),
        study_of(ROWS, "Surv(t0, t1, again) ~ a + x + strata(s)", "a", person="id"),
        study_of(ROWS, "Surv(t0, t1, once) ~ a + x", "a", person="id", cluster="site"),
    ],
)
def test_the_adopted_model_is_the_one_that_was_shown(study):
    exposure = study.analysis.exposure
    shown = cv.hazard_ratios_by_period(study.fit, exposure)
    fit = replace(study, analysis=changing_at(study, exposure, shown.time)).fit
    test = cv.joint_test(fit, fit.spec.terms_with("period"))
    assert (test.df, test.p_value) == pytest.approx((shown.test.df, shown.test.p_value))
    if len(study.model.partners(exposure)) == 0:
        found = cv.simple_effects(fit, exposure, "period")[["estimate", "std_error"]]
        np.testing.assert_allclose(found, shown.estimates[["estimate", "std_error"]], 1e-6)
    assert list(cv.cox_zph(fit).tests.index.unique()) == list(cv.cox_zph(study.fit).tests.index)
    with pytest.raises(cv.CovaryError, match=r"does not join the periods|Events repeat"):
        cv.adjusted_survival(fit, exposure)
    with pytest.raises(cv.CovaryError, match="already changes with period"):
        cv.hazard_ratios_by_period(fit, exposure)


def test_a_second_predictor_shares_the_split_and_kept_models_keep_their_estimates():
    study = study_of(PLAIN, "Surv(time, dead) ~ long + x", "long")
    study = replace(study, analysis=replace(study.analysis, kept=(study.analysis.named("First"),)))
    plain, time = study.fit, float(PLAIN["time"].median())
    for column in ("long", "x"):
        study = replace(study, analysis=changing_at(study, column, time))
    assert len(study.analysis.recipe) == 1 and study.model.partners("period") == ("long", "x")
    assert adjusted_for(study.analysis) == ("x",)
    kept = replace(study, analysis=study.analysis.using(study.analysis.kept[0])).fit
    np.testing.assert_allclose(kept.coefficients, plain.coefficients, 1e-6)


def test_rows_that_run_at_the_same_time_are_not_split():
    study = study_of(ROWS, "Surv(t1, once) ~ a", "a", person="id")
    with pytest.raises(cv.CovaryError, match="rows overlap in time"):
        changing_at(replace(study, analysis=replace(study.analysis, row="repeated")), "a", 12)


def test_it_is_adopted_and_undone_on_the_page():
    study = study_of(PLAIN, "Surv(time, dead) ~ long + x", "long")
    settings = {
        "residuals.proportional_hazards.remedy": "Before and after a time",
        "residuals.proportional_hazards.column": "long",
    }
    visit = Visit(PLAIN, replace(study.analysis, settings=settings), "residuals")
    visit.set("residuals.part", "proportional_hazards").unfold("residuals.proportional_hazards.anyway")
    before = visit.study.analysis
    assert visit.click("residuals.adopt").study.analysis.modifiers == ("period",)
    assert visit.click("residuals.undo").study.analysis == before
    text = visit.click("residuals.adopt").go("interactions/effects").text
    assert "Period: up to" in text and "each is within one value of it" in text


def adopted(formula, exposure, column=None, time=None):
    study = study_of(PLAIN, formula, exposure)
    time = time or float(PLAIN["time"].quantile(0.2))
    return replace(study, analysis=changing_at(study, column or exposure, time)), time


@pytest.mark.parametrize("exposure", ["long", "x"])
def test_one_figure_weighs_the_periods_by_their_events_and_so_does_its_crude_one(exposure):
    def by_hand(formula):
        found = cv.hazard_ratios_by_period(cv.fit(PLAIN.frame.dropna(), formula), exposure, time)
        return np.average(found.estimates["estimate"], weights=found.events)

    study, time = adopted("Surv(time, dead) ~ long + x", exposure)
    fit, expected = study.fit, [by_hand(f"Surv(time, dead) ~ {terms}") for terms in (exposure, "long + x")]
    assert cv.exposure_effect(fit, exposure).estimate == pytest.approx(expected[1], 1e-6)
    assert list(crude_and_adjusted(fit).loc[exposure, "estimate"]) == pytest.approx(expected, 1e-6)
    effects = conditional(fit, exposure).effects([(), study.analysis.confounders])
    assert [each.value() for each in effects] == pytest.approx(expected, 1e-6)
    events = int(fit.response.y.sum())
    assert averaged_over(fit, comparison(fit, exposure)) == f"the periods of all {events} events"


def test_another_predictors_periods_leave_the_exposures_average_over_people():
    study, _ = adopted("Surv(time, dead) ~ long * x + pt", "long", "pt")
    assert averaged_over(study.fit, comparison(study.fit, "long")).endswith("each person counting once")


def test_the_period_is_no_confounder_and_goes_with_its_last_product():
    study, _ = adopted("Surv(time, dead) ~ long + x", "long")
    assert study.analysis.confounders == ("x",)
    (step,) = study.analysis.recipe
    moved = cv.apply_steps(PLAIN, [replace(step, begins=2.5)])
    assert list(moved["period"].cat.categories) == ["up to 2.5", "after 2.5"]
    assert with_modifier("period", study.analysis, False).model.predictors == ("long", "x")

"""A random slope must not stand in for a fixed term: its own, or its product with a group."""

import numpy as np
import pytest
from pytest import approx

import engine as cv
from benchmarks.repeated import trial
from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.questions.slopes import about_slopes
from tests.driving import Visit

ROWS = trial(np.random.default_rng(1), 60).assign(fanned=lambda d: d["sloped"] + d["arm"] * d["time"])


def asked(formula):
    model = cv.fit(ROWS, formula)
    return list(about_slopes(model.data, model.spec))


def test_the_suggested_slope_comes_with_the_product_that_it_would_absorb():
    (question,) = asked("fanned ~ arm + time + (1 | id)")
    assert question.answers[0].model == cv.fit(ROWS, "fanned ~ arm * time + (time | id)").spec
    assert not asked("fanned ~ arm * time + (time | id)")


def test_the_shift_is_that_of_a_refit_with_the_product():
    (question,) = asked("fanned ~ arm + time + (time | id)")
    plain = cv.fit(ROWS, "fanned ~ arm + time + (time | id)").coefficients.loc["arm"]
    average = cv.fit(ROWS, "fanned ~ arm * center(time) + (time | id)").coefficients.loc["arm"]
    shift = float(question.evidence.split("up to ")[1].split()[0])
    assert shift == approx((average["estimate"] - plain["estimate"]) / plain["std_error"], rel=0.05)


@pytest.mark.parametrize(
    "answer", ["Yes, add arm × time", "Average over time with GEE", "No, keep the model"]
)
def test_the_headline_waits_for_an_answer_about_the_product(answer):
    model = cv.fit(ROWS, "fanned ~ arm + time + (time | id)")
    visit = Visit(as_dataset(ROWS), Analysis(model=model.spec, exposure="arm"), "model")
    assert "differ by arm?" in visit.text and "60 people" not in visit.text
    assert "60 people" in visit.click(answer).text


def test_a_slope_without_its_column_is_asked_about_and_has_no_crude_estimate():
    model = cv.fit(ROWS, "sloped ~ arm + (time | id)")
    (question,) = about_slopes(model.data, model.spec)
    mended = ("sloped ~ arm + time + (time | id)", "sloped ~ arm + (1 | id)")
    assert [answer.model for answer in question.answers] == [cv.fit(ROWS, each).spec for each in mended]
    for crude in (cv.crude_and_adjusted, lambda fit: cv.change_in_estimate(fit, "arm")):
        with pytest.raises(cv.CovaryError, match="neither crude nor adjusted"):
            crude(model)


def test_smaller_models_lose_the_slope_with_its_column():
    rows = ROWS.assign(x=np.random.default_rng(2).normal(size=len(ROWS)))
    model = cv.fit(rows, "fanned ~ arm + time + x + (time | id)")
    change, table = cv.change_in_estimate(model, "arm"), cv.crude_and_adjusted(model)["estimate"]
    found = {
        "arm + (1 | id)": change.crude.estimate,
        "arm + x + (1 | id)": change.covariates.loc["time", "without"],
        "arm + time + (time | id)": change.covariates.loc["x", "without"],
        "time + (time | id)": table["time"].iloc[0],
    }
    for terms, estimate in found.items():
        assert estimate == approx(cv.fit(rows, f"fanned ~ {terms}").estimates[1])
    assert table["arm"].iloc[0] == approx(change.crude.estimate)


def test_subgroups_keep_the_product_that_the_slopes_would_absorb():
    rows = ROWS.assign(time=ROWS["time"] + ROWS["id"] / 200, site=ROWS["id"] // 30)
    model = cv.fit(rows, "fanned ~ arm * time + site + (time | id)")
    found = cv.subgroups(model, "arm", ["site", "time"])
    assert found.overall.estimate == approx(cv.exposure_effect(model, "arm").estimate)
    assert found.effects["estimate"].mean() == approx(found.overall.estimate, rel=0.05)
    assert found.notes[0].startswith("time is left out. time cannot be cut into groups")
    visit = Visit(model.data, Analysis(model=model.spec, exposure="arm"), "interactions/effects")
    assert "Average over" in visit.text and "Model without this interaction" not in visit.text
    assert "Overall, averaged over time" in visit.go("interactions/subgroups").text

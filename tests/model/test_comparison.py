"""The one comparison: its default, its unit, its control, and the headlines that are made from it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import engine as cv
from engine.examples import EXAMPLES
from engine.inference.bootstrap import bootstrap_estimate
from engine.inference.comparison import readable_step
from engine.influence.target import target_estimate
from tests.driving import Visit
from ui.export.document import Prose
from ui.export.report import document
from ui.views import numbers
from ui.views.blocks import Table
from ui.views.comparison import chosen_comparison, comparison_of
from ui.views.explore import table_one
from ui.views.influence import influence
from ui.views.interaction import subgroups
from ui.views.model import inference, result, tables
from ui.views.model.headline import headline


def study_of(data, formula, exposure, settings=None, **options):
    data = cv.example(data) if isinstance(data, str) else data
    fit = cv.fit(data, formula, **options)
    return cv.Study(fit.data, cv.Analysis(model=fit.spec, exposure=exposure, settings=settings or {}))


def said(study):
    (finding, *_) = headline(study.fit, comparison_of(study), False)
    return finding.text, finding.detail


def first_table(blocks):
    return next(block for block in blocks if isinstance(block, Table))


def test_every_page_follows_the_top_quarter(shared):
    formula = "hospdead ~ quantiles(crea, 4) + age + sex + dzclass + meanbp + alb + bili + pafi"
    data = cv.read_table(shared / "files" / "support1000.xlsx")
    study = study_of(data, formula, "crea", {"subgroups.columns": ("sex",)})
    assert "3.34 times as high in the top quarter of crea (>1.9) as in the bottom quarter" in said(study)[0]
    assert np.exp(influence.steps_of(study).full.estimate) == approx(3.34, abs=0.005)
    assert "odds ratio 3.34" in subgroups.report(study)[0].detail
    table, rows = first_table(table_one.report(study)), study.fit.frame
    bottom, top = rows["age"][rows["crea"] <= 0.9], rows["age"][rows["crea"] > 1.9]
    assert table.cells.columns[[2, 5]].tolist() == [
        f"Crea: ≤0.9 (n = {len(bottom)})",
        f"Crea: >1.9 (n = {len(top)})",
    ]
    difference = (top.mean() - bottom.mean()) / np.sqrt((top.var() + bottom.var()) / 2)
    assert table.download["Standardised difference"][1] == approx(difference)


@pytest.mark.parametrize(
    ("settings", "options", "label"),
    [
        ({}, {}, "other vs white"),
        ({}, {"reference": {"race": "other"}}, "black vs other"),
        ({"comparison.level": ("race", "black")}, {}, "black vs white"),
        ({"comparison.level": ("smoke", "black")}, {}, "other vs white"),
        ({"comparison.level": ("race", "white"), "comparison.values": ("race", 1, 2)}, {}, "other vs white"),
    ],
)
def test_the_default_is_the_last_level_and_a_stale_choice_lapses(settings, options, label):
    study = study_of("birthwt", "birth_weight ~ race", "race", settings, **options)
    assert comparison_of(study).label == label
    assert "The difference is between “{}” and “{}”".format(*label.split(" vs ")) in (
        first_table(table_one.report(study)).caption
    )


def test_a_level_for_no_answer_is_not_the_default():
    frame = pd.DataFrame({"y": np.arange(30.0) % 7, "smokes": ["no", "yes", "unknown"] * 10})
    assert "with smokes than without" in said(study_of(frame, "y ~ smokes", "smokes"))[0]


@given(st.floats(-8, 8))
def test_the_readable_unit_is_the_nearest_power_of_ten_that_suits_the_spread(size):
    x = np.random.default_rng(0).normal(size=20) * 10**size
    step, spread = (
        readable_step(cv.fit(pd.DataFrame({"y": np.arange(20.0), "x": x}), "y ~ x"), "x"),
        x.std(ddof=1),
    )
    suiting = [power for power in range(-12, 13) if spread / 10 <= 10.0**power <= 5 * spread]
    assert step == approx(10.0 ** min(suiting, key=abs))


def test_sentences_and_forests_use_the_readable_unit_and_coefficients_do_not():
    study = study_of("wcgs", "chd ~ systolic + cholesterol + per(age, 5)", "systolic")
    slope = study.fit.coefficients.loc["systolic", "estimate"]
    assert f"{np.exp(10 * slope):.2f} times as high per 10 mmHg of systolic" in said(study)[0]
    assert [label for _, label in result.predictor_effects(study.fit)] == [
        "per 10 mmHg",
        "per 10 mg/dL",
        "per 5 years",
    ]
    assert cv.exposure_effect(study.fit, "systolic").estimate == approx(slope)
    assert first_table(tables.coefficient_table(study.fit, 3)).download["estimate"][1] == slope


def test_the_unit_is_chosen_once_for_every_page():
    analysis = replace(EXAMPLES["wcgs"].analysis, exposure="systolic")
    visit = Visit("wcgs", analysis, page="influence").set("comparison.per", "20")
    for page in ("influence", "interactions", "model"):
        assert "per 20 mmHg" in visit.go(page).text
    for wrong in ("0", "-5", "ten", "5 10"):
        assert visit.set("comparison.per", wrong).errors
    assert visit.set("comparison.per", "10").study.analysis == analysis


def test_two_values_of_a_curve_are_chosen_and_taken_back():
    study = study_of("fev", "fev ~ rcs(log(age), 4) + sex", "age")
    visit = Visit("fev", study.analysis, page="model").set("comparison.values", "6 25")
    assert (
        "at age 25 years than at 6 years" in visit.text and "comparing 25 with 6 extrapolates" in visit.text
    )
    assert "age (25 vs 6 years)" in visit.go("influence").text
    for wrong in ("7", "7 7", "0 5"):
        assert visit.set("comparison.values", wrong).errors
    assert visit.set("comparison.values", "").study.analysis == study.analysis


def test_a_curve_is_judged_by_its_tests(shared):
    hers = cv.read_table(shared / "hers.csv")
    text, detail = said(study_of(hers, "LDL ~ rcs(HDL, 4)", "HDL"))
    assert text.startswith("HDL is related to LDL, with no adjustment (P < 0.001). The relation is not a")
    assert "includes" not in detail
    text, detail = said(study_of(hers, "SBP ~ rcs(age, 4) + BMI", "age"))
    assert "straight" not in text and "does not clearly depart from a straight line" in detail
    assert "P = 0.22" in detail


def test_a_single_figure_with_a_modifier_does_not_make_smoking_look_good():
    study = study_of("fev", "fev ~ smoke * age + sex", "smoke")
    text, detail = said(study)
    assert "adjusted for sex, differs by age" in text
    age = study.fit.frame.groupby("smoke")["age"].mean()["yes"]
    truth = cv.lincom(study.fit, {"smoke[yes]": 1, "smoke[yes]:age": age})
    assert f"Averaged over the 65 rows with smoking, {-truth.estimate:.3f} litres lower" in detail
    assert cv.overall_effect(study.fit, "smoke").std_error == approx(truth.std_error)
    label = first_table(tables.coefficient_table(study.fit, 3)).cells["Term"][1]
    assert label == "smoking: yes vs no, when age is 0 years, which is outside the data"


@pytest.mark.parametrize("outcome", ["log(fev + 1)", "sqrt(fev)"])
def test_a_transformed_outcome_is_named_in_the_whole_report(outcome):
    study = study_of(
        "fev", f"{outcome} ~ smoke * age", "smoke", {"report.left_out": ("residuals", "explore")}
    )
    parts = [part for section in document(study).sections for part in section.parts]
    text = " ".join(part.text for part in parts if isinstance(part, Prose))
    assert f"differences in mean {outcome.replace('fev', 'forced expiratory volume')}" in text
    assert "in means" not in text and "litres lower" not in text and "bootstrap" not in text.lower()


def test_levels_are_not_said_to_differ_because_their_means_are_not_zero():
    frame = pd.DataFrame({"y": 50 + np.arange(30.0) % 5, "g": ["a", "b", "c"] * 10})
    assert "do not clearly differ" in " ".join(said(study_of(frame, "y ~ 0 + g", "g")))


def test_a_level_like_the_reference_does_not_hide_one_that_differs(shared):
    text, _ = said(study_of(cv.read_table(shared / "hers.csv"), "SBP ~ factor(raceth) + age", "raceth"))
    assert "but chance could explain that. Taken together, the 3 levels of raceth do differ" in text


@pytest.mark.parametrize(("reps", "written"), [(100, "P < 0.02"), (1000, "P < 0.002"), (5000, "P < 0.001")])
def test_a_bootstrap_p_is_a_bound_where_no_resample_crosses_zero(reps, written):
    draws = np.linspace(1, 2, reps)
    for sign in (1, -1):
        assert numbers.p_phrase(bootstrap_estimate(sign * 1.5, sign * draws, 0.95).p_value) == written
    draws[: reps // 20] = -1
    assert numbers.p_phrase(bootstrap_estimate(1.5, draws, 0.95).p_value).startswith("P = 0.10")


def test_subgroups_test_the_comparison_that_they_draw():
    study = study_of("birthwt", "birth_weight ~ race + smoke", "race", {"subgroups.columns": ("smoke",)})
    crossed = cv.fit(study.data, "birth_weight ~ race * smoke")
    alone = crossed.coefficients.loc["race[other]:smoke[yes]", "p_value"]
    blocks = subgroups.report(study)
    assert (
        f"race (other vs white) with birth weight differs by smoking in pregnancy (P = {alone:.3f})"
        in blocks[0].text
    )
    whole = cv.interaction_test(crossed, "race", "smoke").p_value
    assert first_table(blocks).cells["P, all levels"][0] == f"{whole:.2f}" and whole > 0.05


def test_influence_and_the_bootstrap_follow_the_standardised_ratio():
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"x": random.choice(["a", "b", "c"], 600), "m": random.normal(size=600)})
    frame["t"] = np.exp(-frame["m"])
    frame["y"] = random.poisson(frame["t"] * np.exp(frame["m"] * (1 + (frame["x"] == "b") / 2)))
    fit = cv.fit(frame.query("x != 'c'").reset_index(), "y ~ x * m + offset(log(t))", "poisson")
    compared, whole = chosen_comparison(fit, "x"), cv.exposure_effect(fit, "x")
    steps, pulls = cv.stepped_refits(fit, compared), cv.influence(fit).dfbeta(compared)
    moved = (whole.estimate - steps.steps[0].estimate.estimate) / whole.std_error
    assert steps.full == whole and pulls.abs().max() == pytest.approx(abs(moved), rel=0.3)
    row = inference.bootstrapped(fit, compared, 200, 1)[0].values.iloc[0]
    assert row["estimate"] == pytest.approx(whole.estimate)
    assert row["bootstrap_std_error"] == pytest.approx(whole.std_error, rel=0.3)
    eventless = cv.fit(
        frame.assign(y=frame["y"] * (frame["x"] != "c")), "y ~ x * m + offset(log(t))", "poisson"
    )
    assert cv.pairwise(eventless, "x")["estimate"].isna().tolist() == [False, True, True]


def test_a_table_of_rates_gets_the_ratio_of_observed_to_expected_events():
    study = study_of("breslow", "deaths ~ smoke * age + offset(log(person_years))", "smoke")
    cells = study.fit.frame.set_index(["smoke", "age"])
    exposed, others = cells.loc["yes"], cells.loc["no"]
    expected = (exposed["person_years"] * others["deaths"] / others["person_years"]).sum()
    ratio, compared = exposed["deaths"].sum() / expected, comparison_of(study)
    assert f"standardised rates), {ratio:.2f} times as high (" in said(study)[1]
    found = [
        cv.exposure_effect(study.fit, "smoke").estimate,
        cv.overall_effect(study.fit, "smoke").estimate,
        cv.pairwise(study.fit, "smoke")["estimate"].iloc[0],
        target_estimate(study.fit, compared).estimate,
        cv.change_in_estimate(study.fit, "smoke").marginal.estimate,
    ]
    assert np.exp(found) == pytest.approx(ratio)
    variance = 1 / exposed["deaths"].sum()
    variance += (
        (exposed["person_years"] / others["person_years"]) ** 2 * others["deaths"]
    ).sum() / expected**2
    assert cv.exposure_effect(study.fit, "smoke").std_error == pytest.approx(np.sqrt(variance))

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.read import read_table
from engine.examples import EXAMPLES
from engine.fitting import fit
from engine.stratified.strata import is_banding
from tests.driving import Visit
from ui.views.stratified import result as view


def changed(name, **changes):
    return Visit(name, replace(EXAMPLES[name].analysis, **changes), "confounding/stratified")


def test_the_faculty_table_from_the_controls(shared):
    faculty = read_table(shared / "salary95.csv")
    model = fit(faculty, "rank ~ sex", "logistic", event="Full", reference={"sex": "M"}).spec
    visit = Visit(faculty, Analysis(model=model, exposure="sex"), "confounding/stratified")
    assert "Choose a variable to stratify by" in visit.text
    text = visit.set("stratified.by", ["field"]).text
    for printed in (
        "0.303 (0.238 to 0.386)",
        "0.538 (0.293 to 0.983) 16.55",
        "0.301 (0.236 to 0.384)",
        "99.10",
        "5.47 2 0.065",
    ):
        assert printed in text


def test_whickham_opens_on_the_reversal():
    visit = Visit("whickham", page="confounding/stratified")
    assert "(yes vs no) is 1.52" in visit.text and "in the other direction" in visit.text
    assert "Every row is an event" in visit.text
    for measure in ("risk_ratio", "risk_difference"):
        assert f"the {measure.replace('_', ' ')} for smoking" in visit.set("stratified.measure", measure).text
        assert "Regression-adjusted" in visit.text


def test_a_risk_ratios_regression_has_robust_errors():
    text = changed(
        "whickham", settings={"stratified.by": ["age_band"], "stratified.measure": "risk_ratio"}
    ).text
    assert "Regression-adjusted 1.20 (1.04 to 1.39)" in text


def test_a_covariate_with_a_value_for_each_row_is_no_grouping_of_the_strata():
    age = pd.Series(np.arange(12.0))
    assert is_banding(age // 6, age) and not is_banding(age, age % 2)


def test_bands_of_a_covariate_adjust_for_it():
    text = Visit("whickham", page="confounding/stratified").text
    assert "not adjusted for" not in text and "adjust for age only in part" in text


@pytest.mark.parametrize("name", ["fev", "breslow", "rotterdam", "wcgs"])
def test_every_weighting_and_the_allocation_show_in_each_family(name):
    visit = Visit(name, page="confounding/stratified")
    for weighting in ("size", "balance", "standard"):
        assert "Pooled over strata" in visit.set("stratified.weights", weighting).text
    assert "Spread in the best way" in visit.unfold("stratified.planning").text and not visit.errors


def test_cut_points_and_a_standard_population_are_typed_in():
    visit = (
        Visit("fev", page="confounding/stratified")
        .set("stratified.cuts.age", "12")
        .set("stratified.weights", "standard")
    )
    visit.set("stratified.standard.0", 0.0)
    frame = visit.study.data.frame
    older = frame[frame["age"] > 12].groupby("smoke")["fev"].mean()
    assert f"is −{older['no'] - older['yes']:.3f} (" in visit.text
    assert "twelve" in visit.set("stratified.cuts.age", "twelve").errors[0]
    assert "Pooled over strata" in visit.set("stratified.cuts.age", "10 14").text


def test_other_covariates_can_stay_in_the_strata():
    text = Visit("wcgs", page="confounding/stratified").set("stratified.adjust", True).text
    assert "own logistic model, adjusted for cholesterol" in text and "Mantel–Haenszel interval" not in text


def test_case_control_data_get_no_risks():
    visit = changed("whickham", design="case_control", settings={"stratified.measure": "risk_difference"})
    assert "the odds ratio for" in visit.text and "%)" not in visit.text
    assert "stratified.measure" not in [box.key for box in visit.app.selectbox]


def test_cluster_errors_rule_out_mantel_haenszel():
    model = replace(EXAMPLES["whickham"].analysis.model, se="cluster", cluster="age")
    text = changed("whickham", model=model).text
    assert "Weights: inverse variance" in text and "assume independent rows" in text


def test_a_numeric_exposure_and_stale_settings():
    settings = {"stratified.by": ["gone"], "stratified.weights": "balance"}
    assert (
        "strata of smoking, the difference for age (per 1 year)"
        in changed("fev", exposure="age", settings=settings).text
    )


def test_the_report_has_a_section_once_strata_are_chosen():
    visit = Visit("fev", page="confounding/stratified")
    assert view.report(visit.study) == [] and "No estimate for ≤8 years" in visit.text
    assert "is −0.145" in view.report(visit.click("stratified.keep").study)[0].text


def test_the_finding_says_whether_the_other_covariates_are_adjusted_for():
    visit = Visit("wcgs", page="confounding/stratified")
    assert "Unlike the model, the estimate is not adjusted for" in visit.text
    assert "The estimate is also adjusted for" in visit.set("stratified.adjust", True).text

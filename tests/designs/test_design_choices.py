"""The design survives other choices, follows the formula, and can be taken back."""

from dataclasses import replace

import pytest

from engine.errors import CovaryError
from engine.examples import DESIGN_EXAMPLES, EXAMPLES, example
from engine.families import FAMILIES
from engine.model.formula import formula_of
from engine.roles import in_family
from engine.study import Study
from tests.driving import Visit


def design_of(analysis):
    model = analysis.model
    person = model.random_group or model.cluster
    return analysis.design, analysis.row, model.weights, model.frequency, model.strata, person


@pytest.mark.parametrize("name", DESIGN_EXAMPLES)
def test_no_family_drops_the_design(name):
    data, start = example(name), EXAMPLES[name].analysis
    for first in FAMILIES:
        for second in FAMILIES:
            assert design_of(in_family(data, in_family(data, start, first), second)) == design_of(start)


@pytest.mark.parametrize(
    ("name", "key", "plain"),
    [
        ("nhanes", "design", "observational"),
        ("infert", "design", "case_control"),
        ("respiratory", "row", "person"),
        ("housing", "row", "person"),
    ],
)
def test_a_design_taken_away_is_asked_about_and_comes_back_whole(name, key, plain):
    start, visit = EXAMPLES[name].analysis, Visit(name, page="model")
    assert "The results wait for this answer" in visit.set(key, plain).text
    assert visit.set(key, getattr(start, key)).study.analysis == start


def test_gee_becomes_a_mixed_model_and_back():
    visit = Visit("respiratory", page="model").set("outcome", "age")
    assert formula_of(visit.study.model).endswith("(1 | patient)") and visit.study.model.cluster is None
    visit.set("random_slope", "visit").set("outcome", "sex")
    assert (visit.study.model.correlation, visit.study.model.cluster) == ("exchangeable", "patient")
    assert formula_of(visit.set("outcome", "age").study.model).endswith("visit + (visit | patient)")
    model = visit.set("method", "cluster").set("outcome", "baseline").study.model
    assert (model.correlation, model.cluster, model.random_group) == ("independence", "patient", None)


def test_matching_outlasts_an_outcome_that_cannot_take_it():
    visit = Visit("infert", page="model").set("outcome", "age")
    assert visit.study.model.strata == ("matched_set",) and "does not take" in visit.errors[0]


def test_the_controls_follow_the_formula():
    visit = Visit("infert", page="model").set("formula", "infertile ~ spontaneous")
    assert visit.widget("design").value == "matched" and "Odds ratio" not in visit.text
    visit.set("design", "case_control").set("formula", "infertile ~ spontaneous + strata(matched_set)")
    assert visit.set("formula", "infertile ~ spontaneous").widget("design").value == "case_control"
    visit.set("formula", "infertile ~ spontaneous + strata(matched_set)")
    assert (visit.widget("design").value, visit.widget("set").value) == ("matched", "matched_set")
    assert "names each matched set" in visit.set("formula", "age ~ spontaneous").text

    visit = Visit("respiratory", page="model").set("formula", "visit ~ treatment + (1 | patient)")
    assert (visit.widget("method").value, visit.study.model.cluster) == ("mixed", None)
    assert visit.set("formula", "good_status ~ treatment + (1 | patient)").widget("method").value == "gee"
    model = visit.set("formula", "Surv(visit, good_status) ~ treatment").study.model
    assert (model.cluster, visit.widget("method").value, visit.errors) == ("patient", "cluster", [])


@pytest.mark.parametrize(
    ("key", "value"), [("design", "matched"), ("design", "survey"), ("row", "repeated"), ("row", "group")]
)
def test_a_design_without_its_column_holds_the_results(key, value):
    with pytest.raises(CovaryError, match="the results wait for the column"):
        _ = Study(example("fev"), replace(EXAMPLES["fev"].analysis, **{key: value})).fit
    text = Visit("fev", page="model").set(key, value).text
    assert "the results wait for the column" in text and "0.209" not in text


def test_firths_method_comes_and_goes():
    visit = Visit("whickham", page="model").unfold("inference")
    assert "Firth" in visit.set("firth", True).text
    assert not visit.set("outcome", "age").errors and visit.set("outcome", "death").study.model.firth
    assert visit.unfold("inference").set("firth", False).study.analysis == EXAMPLES["whickham"].analysis

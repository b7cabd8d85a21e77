"""Matched sets and Firth's method on the pages and in the report's methods."""

import pytest

import engine as cv
from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.model.spec import ModelSpec, Variable
from tests.driving import Visit
from tests.model.test_firth import SEX2
from tests.model.test_matched import FORMULA, INFERT

COVARIATES = ("age", "oc", "vic", "vicl", "vis")


@pytest.mark.parametrize("dia", [Variable("dia"), Variable("dia").then("factor")], ids=["number", "factor"])
def test_firths_method_is_the_way_out_of_separation(dia):
    model = ModelSpec(Variable("case"), ((dia,),), "logistic").adding(*COVARIATES)
    visit = Visit(as_dataset(SEX2), Analysis(model=model, exposure="dia"), "model")
    visit.click("No, whatever").click("Use Firth")
    assert not visit.errors and "Odds ratio 22.1 (95% CI 2.17 to 3,073; P = 0.005)" in visit.text
    assert "Wald's approximation" in visit.go("predictions").text


def test_a_set_is_left_out_whole():
    analysis = Analysis(model=cv.fit(INFERT, FORMULA).spec, exposure="spontaneous", design="matched")
    visit = Visit(as_dataset(INFERT), analysis, "model")
    assert "7.29 times as high per unit of spontaneous, within matched sets" in visit.text
    visit.go("influence").set("influence.rows", [39])
    assert "Without set 39, the estimate" in visit.text
    visit.app.text_input(key="influence.reason").set_value("Wrongly matched")
    visit.click("influence.leave_out")
    assert (visit.study.fit.n, visit.study.fit.stats["sets"]) == (245, 82)

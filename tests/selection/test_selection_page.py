"""The Selection page, and its section of the report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.examples import EXAMPLES
from engine.fitting import fit
from engine.model.formula import parse_formula
from engine.model.spec import term_name
from engine.study import Study
from tests.driving import Visit
from ui.views.blocks import Finding, Note
from ui.views.selection import advice as view
from ui.views.selection import plan

BIRTHS = EXAMPLES["birthwt"]


def births(formula, **settings):
    named = {f"selection.{key}": value for key, value in {"resamples": 20, "folds": 3, **settings}.items()}
    return replace(BIRTHS.analysis, model=parse_formula(formula), settings=named)


def test_the_aim_comes_first_and_one_exposure_gets_no_search():
    visit = Visit("fev", page="selection")
    assert "What is the model for?" in visit.text and view.report(visit.study) == []
    visit.click("One exposure")
    assert "never choose confounders by P value" in visit.text
    assert not [button for button in visit.app.button if button.key == "selection.adopt"]


def test_a_result_becomes_the_model_and_the_report_says_how():
    analysis = births("birth_weight ~ smoke + poly(age, 2) + visits", aim="prediction")
    visit = Visit(BIRTHS.data, analysis, page="selection")
    visit.set("selection.candidates", ["smoke", "age", "visits", "race", "irritability"])
    assert visit.study.model == analysis.model
    said = "By BIC, the best model has 3 of 5 candidates"
    assert said in visit.text and "repeats the whole search inside each fold" in visit.text
    study = visit.click("selection.adopt").study
    assert list(map(term_name, study.model.terms)) == ["smoke", "race", "irritability"]
    assert "best subsets on BIC, from 5 candidates" in study.analysis.selected.name
    assert "with smoking in pregnancy forced in" in view.report(study)[0].text
    assert said in visit.text and "poly(age, 2)" in map(term_name, plan.candidate_model(study).terms)
    assert "all of its errors are optimistic" in visit.set(plan.PREDICTION_PART.key, "error").text
    assert visit.click("undo").study.analysis.selected is None


def test_stepwise_shows_its_instability_and_screening_its_threshold():
    visit = Visit(
        BIRTHS.data, births("birth_weight ~ smoke + age + visits + race", aim="importance"), "selection"
    )
    assert (
        "Backward selection on AIC keeps 2 of 4" in visit.text and "Of 20 bootstrap resamples" in visit.text
    )
    visit.set(plan.METHOD.key, "screening").click("selection.adopt")
    assert "one-at-a-time screening at P < 0.2" in visit.study.analysis.selected.name


def test_candidates_share_one_sample_and_a_bad_one_can_be_left_out():
    frame = BIRTHS.data.frame
    frame = frame.assign(
        patchy=np.where(frame.index % 3, frame["age"], np.nan), constant=frame["smoke"].iloc[:1].item()
    )
    data = replace(BIRTHS.data, frame=frame.astype({"constant": "category"}))
    visit = Visit(
        data, births("birth_weight ~ smoke", aim="prediction", added=("patchy", "constant")), "selection"
    )
    assert "constant has one level" in visit.errors[0]
    visit.click("Leave constant out")
    assert not visit.errors and "same 126 rows. Missing values lose 63 to patchy" in visit.text


def test_stale_settings_give_way():
    stale = {"added": ("gone",), "forced": ("gone",), "criterion": "gone", "size": 9, "split_by": "gone"}
    visit = Visit(BIRTHS.data, births("birth_weight ~ smoke + race", aim="prediction", **stale), "selection")
    assert "By BIC" in visit.text
    assert "a random third" in visit.set(plan.PREDICTION_PART.key, "error").text
    assert "whose race is other" in visit.set(plan.SPLIT_BY.key, "race").text and not visit.errors


@pytest.mark.parametrize(
    ("formula", "family", "se"),
    [
        ("log(days) ~ hormone * age + size", "linear", "HC3"),
        ("death ~ hormone + rcs(age, 3) + size", "logistic", "classical"),
        ("death ~ hormone + nodes + offset(log(days))", "poisson", "classical"),
        ("nodes ~ hormone + size", "negative_binomial", "classical"),
        ("Surv(days, death) ~ hormone + nodes + strata(size)", "cox", "classical"),
    ],
)
def test_every_part_reports_for_every_family(formula, family, se):
    data = replace(EXAMPLES["rotterdam"].data, frame=EXAMPLES["rotterdam"].data.frame.iloc[::12])
    model = replace(parse_formula(formula), family=family, se=se)
    parts = [("prediction", part, "") for part in plan.PREDICTION_PARTS] + [("importance", "", "stepwise")]
    for aim, part, method in parts:
        settings = births("y ~ 1", aim=aim, prediction_part=part, method=method).settings
        finding = view.report(Study(data, Analysis(model=model, settings=settings)))[0]
        assert isinstance(finding, Finding) and " –" not in finding.text and "∞" not in finding.text


def test_a_search_says_what_the_models_checks_mean_for_it():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"y": random.negative_binomial(1, 0.1, 90), "x": random.normal(size=90), "id": np.arange(90) // 3}
    )
    model = fit(frame, "y ~ x", "poisson")
    for aim in ("prediction", "importance"):
        settings = {"selection.aim": aim, "selection.resamples": 20}
        blocks = view.report(Study(model.data, Analysis(model=model.spec, settings=settings)))
        notes = " ".join(block.text for block in blocks if isinstance(block, Note))
        assert "because rows share values of id and the counts vary more" in notes
        assert ("fall in different folds" in notes) == (aim == "prediction")


@pytest.mark.parametrize("part", ["subsets", "error", "tree"])
def test_a_missing_error_is_explained_and_never_printed_as_a_figure(part):
    frame = pd.DataFrame({"g": ["rare"] * 20 + ["usual"] * 40, "y": [2] + [0] * 19 + [1, 2, 3, 4] * 10})
    model = fit(frame, "y ~ g", "poisson")
    settings = {"selection.aim": "prediction", "selection.prediction_part": part}
    blocks = view.report(Study(model.data, Analysis(model=model.spec, settings=settings)))
    said = " ".join(f"{block.text} {block.detail}" for block in blocks if isinstance(block, Finding))
    assert "no finite" in said and "–" not in said and "nan" not in said
    assert any(isinstance(block, Note) and "a group of g" in block.text for block in blocks)


def test_a_saturated_model_has_an_error_and_a_caution():
    start = EXAMPLES["breslow"].analysis
    model = parse_formula("deaths ~ smoke * age + offset(log(person_years))", base=start.model)
    visit = Visit("breslow", start.with_model(model), "selection")
    assert "fitted to say 0.0" in visit.click("selection.choose.prediction").text
    assert "these shares mean little" in visit.set("selection.aim", "importance").text

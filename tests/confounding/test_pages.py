"""The Confounding and Mediation pages, and their sections of the report."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.confounding.overlap import covariate_overlap
from engine.data.dataset import as_dataset
from engine.data.read import read_table
from engine.data.steps import FilterRows
from engine.examples import EXAMPLES, example
from engine.model.formula import parse_formula
from engine.study import Study
from tests.driving import Visit
from tests.support import KINDS, TESTS
from ui.views.blocks import Figure, Finding, Table
from ui.views.confounding import change_in_estimate, covariates, decomposition, overlap
from ui.views.mediation import pte

MODELS = read_table(TESTS / "r" / "models.csv")


def analysis_of(data, formula, exposure, family="linear", **more):
    return Analysis(
        model=replace(parse_formula(formula, data.columns()), family=family), exposure=exposure, **more
    )


def test_smoking_turns_round_and_the_analysis_can_be_restricted():
    visit = Visit("fev", page="confounding")
    assert "0.711 crude and −0.209 adjusted" in visit.text and "Age behaves like a confounder" in visit.text
    assert "compares the groups at the same age" in visit.text
    for part, words in {
        "signs": "Age shows all three signs",
        "steps": "of which age accounts for 0.920",
        "unmeasured": "The robustness value is 9.6%",
        "overlap": "215 rows with smoking = no",
    }.items():
        assert words in visit.go(f"confounding/{part}").text
    assert visit.click("confounding.restrict").study.fit.n == 439


def test_a_mediator_in_the_diagram_is_never_called_a_confounder():
    drawn = replace(EXAMPLES["fev"].analysis, diagram="smoke -> age; age -> fev; smoke -> fev")
    text = Visit("fev", drawn, "confounding").text
    assert "The diagram makes it a mediator" in text and "ehaves like a confounder:" not in text
    assert "Age behaves" not in text


def test_a_randomised_study_has_chance_imbalance():
    text = Visit("birthwt", replace(EXAMPLES["birthwt"].analysis, design="randomised"), "confounding").text
    assert "Race shifts the estimate by chance imbalance" in text


def test_tables_4_8_and_4_9_are_on_the_pages(shared):
    data = read_table(shared / "hers.dta")
    lipids = analysis_of(data, "LDL ~ BMI + age + nonwhite + smoking + drinkany", "BMI")
    text = Visit(data, lipids, "confounding").text
    assert "0.359 (0.096 to 0.622) 0.134" in text and "2,745" in text
    assert round(float(re.search(r"masks the association ([\d.]+)", text)[1]), 2) == 0.32
    recipe = (FilterRows("diabetes", "in", ("no",)),)
    visit = Visit(
        data, analysis_of(data, "glucose ~ BMI + age10 + drinkany", "BMI", recipe=recipe), "mediation"
    )
    assert "Choose a mediator" in visit.text
    assert "2.90 (" in visit.set("mediators", ["exercise"]).text and "2,028" in visit.text


def test_the_mediation_page():
    visit = Visit("framing", page="mediation")
    assert "accounts for 55.8%" in visit.text and "0.418 in total, and 0.184" in visit.text
    assert "so it may be all" in visit.text and "do not settle" not in visit.text
    assert "0.233 goes with emotional response" in visit.set("mediation.part", "natural").text
    assert "with an exposure × mediator interaction" in visit.set("mediation.interaction", True).text
    assert "The total effect: report this" in visit.set("mediation.part", "readings").text


def test_an_interval_from_none_to_all_is_said_to_settle_nothing():
    visit = Visit("fev", replace(EXAMPLES["fev"].analysis, mediators=("height",)), "mediation")
    assert "do not settle how much" in visit.text
    assert "do not settle how much" in visit.set("mediation.part", "natural").text


def test_a_saturated_model_has_a_result():
    start = EXAMPLES["breslow"].analysis
    model = parse_formula("deaths ~ smoke * age + offset(log(person_years))", base=start.model)
    visit = Visit("breslow", start.with_model(model), "confounding")
    assert "is 1.72 crude and 1.42 adjusted. " in visit.text
    assert "2.65" not in visit.text and "Adjusted, conditional" not in visit.text  # a mean of the log ratios
    assert "Age band shows all three signs" in visit.unfold("confounding.signs").text
    assert "1.42 (1.15 to 1.75)" in visit.unfold("confounding.steps").text


def test_a_benchmark_for_unmeasured_confounding_says_what_it_is_not_enough_for():
    visit = Visit("birthwt", page="confounding").set("confounding.part", "unmeasured")
    assert "of a measured covariate would bring the estimate to zero." in visit.text


def test_rounding_is_not_shown_as_a_figure():
    table = pd.DataFrame(
        {"x": [60, 75, 75, 60] * 5, "site": list("aabb") * 5, "y": [y * y / 7 for y in range(20)]}
    )
    data = as_dataset(table)
    balanced = Visit(data, Analysis(model=parse_formula("y ~ x + site"), exposure="x"), "confounding").text
    assert "Adjustment leaves it as it is" in balanced and ", unstable)" not in balanced
    assert "R² 0 Adjusted R² 0 " in Visit(data, Analysis(model=parse_formula("y ~ 1")), "model").text


def test_a_long_bootstrap_waits_to_be_asked_for(monkeypatch):
    monkeypatch.setattr("ui.views.mediation.resampling._QUICK", 1)
    visit = Visit("framing", page="mediation")
    assert "accounts for 55.8% of" in visit.text
    assert "accounts for 55.8% (95% CI" in visit.set("mediation.bootstrap", True).text


def test_choices_made_for_other_columns_lapse():
    settings = {
        "comparison.level": ["race", "gone"],
        "comparison.values": ["age", 5, 9],
        "adjustment.time": ["t", 3],
    }
    study = Study(
        example("birthwt"),
        analysis_of(example("birthwt"), "birth_weight ~ race + age", "race", settings=settings),
    )
    assert change_in_estimate.change_of(study).conditional.compared.label == "other vs white"


EXPOSURES = [("s", "s + x + g"), ("g", "g + x"), ("x", "x + b"), ("x", "rcs(x, 3) + s"), ("s", "s * x + b")]
DESIGNS = ("observational", "randomised", "case_control")


@pytest.mark.parametrize("kind", ["log_linear", "logistic", "negative_binomial", "cox"])
def test_every_view_of_every_kind_of_model(kind):
    formula, arguments = KINDS[kind]
    for place, (exposure, terms) in enumerate(EXPOSURES, len(kind)):
        settings = {"adjustment.resamples": 4, "confounding.bootstrap": True}
        analysis = analysis_of(
            MODELS, formula.format(terms), exposure, arguments["family"],
            design=DESIGNS[place % 3], mediators=("w",), settings=settings,
        )  # fmt: skip
        study = Study(MODELS, analysis)
        change = change_in_estimate.change_of(study)
        blocks = [
            *change_in_estimate.report(study),
            *covariates.four_signs(change, covariates.causal_roles(study)),
            *decomposition.sequence(change, True),
            *(block for each in covariate_overlap(change) for block in overlap.overlap(change, each)),
            *pte.report(study),
            *pte.two_readings(pte.mediation_of(study)),
        ]
        words = " ".join(f"{block.text} {block.detail}" for block in blocks if isinstance(block, Finding))
        cells = " ".join(block.cells.to_csv() for block in blocks if isinstance(block, Table))
        assert not {"nan", "None", "–"} & set((words + cells).replace(",", " ").split())
        assert sum(isinstance(block, Figure) for block in blocks) >= 6

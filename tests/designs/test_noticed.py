"""Designs that no column's name gives away are found by their structure, or asked about."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.fitting import fit
from engine.study import Study
from tests.designs.test_design_questions import agreeing, row, study_of
from tests.support import TESTS
from ui.views.data.questions import answered, open_questions

R = json.loads((TESTS / "r" / "noticed.json").read_text())


def frame(name):
    return pd.DataFrame(R[name]["data"])


def clicking(study, *labels):
    for label in labels:
        answers = {answer.label: answer for answer in open_questions(study)[0].answers}
        study = Study(study.source, answered(study, answers[label]))
    return study


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("name", "units", "strata"),
    [
        ("apiclus1", "Yes, by dnum", "No strata"),
        ("apiclus2", "Yes, by dnum", "No strata"),
        ("apistrat", "No, each row was drawn on its own", "Yes, within stype"),
    ],
)
def test_a_survey_waits_for_its_units_and_strata(name, units, strata, shuffled):
    data = frame(name).sample(frac=1, random_state=1) if shuffled else frame(name)
    study = clicking(study_of(data, "api00 ~ meals"), "A survey, with weights pw", units, strata)
    assert open_questions(study) == ()
    assert row(study, "meals") == pytest.approx(R[name]["meals"])


def test_weights_chosen_by_hand_or_in_python_raise_it_too():
    study = study_of(frame("apiclus1"), "api00 ~ meals")
    study = Study(study.source, study.analysis.with_model(replace(study.model, weights="pw")))
    assert open_questions(study)[0].text.startswith("Did the survey draw whole groups")
    assert "dnum" in fit(study.source, "api00 ~ meals", weights="pw").notes[0]


def test_plants_and_judges():
    plants = agreeing(study_of(frame("CO2"), "uptake ~ Type + conc"), "Do rows with the same Plant")
    assert plants.fit.coefficients["std_error"].iloc[1] == pytest.approx(R["CO2"]["se"], rel=1e-4)
    tasted = study_of(frame("wine").sample(frac=1, random_state=1), "response ~ temp + contact")
    assert open_questions(tasted)[0].text.startswith("Do rows with the same judge")
    blocked = clicking(tasted, "It is a block or a treatment: adjust for it")
    assert "judge" not in open_questions(blocked)[0].text and blocked.fit.rank == 11


def test_many_unequal_groups_are_noticed_and_measurements_are_not():
    generator = np.random.default_rng(1)
    who = generator.integers(1, 41, 400)
    level, age = generator.normal(size=41)[who], generator.integers(1, 41, 400)
    data = pd.DataFrame({"y": level + age / 10 + generator.normal(size=400), "q7": age, "q8": who})
    assert "same q8" in open_questions(study_of(data, "y ~ 1"))[0].text
    assert open_questions(study_of(data.drop(columns="q8"), "y ~ 1")) == ()


@pytest.mark.parametrize(("name", "values"), [("case", [0, 1]), ("status", ["control", "case"])])
def test_cases_and_controls(name, values):
    data = pd.DataFrame({name: values * 30, "x": np.random.default_rng(1).normal(size=60)})
    study = study_of(data, f"{name} ~ x")
    assert agreeing(study, "Were people chosen as cases").analysis.design == "case_control"
    assert open_questions(clicking(study, "No, whatever their outcome")) == ()
    assert fit(data, f"{name} ~ x").notes[0].startswith("Were people chosen as cases")
    told = Study(study.source, replace(study.analysis, design="case_control"))
    assert open_questions(told) == () and told.fit.notes == ()


def test_a_table_of_counts_by_single_years():
    table = pd.MultiIndex.from_product([range(40, 80), ["no", "yes"]], names=["age", "ill"]).to_frame(False)
    study = study_of(table.assign(n=np.arange(80) + 1), "ill ~ age")
    assert agreeing(study, "Is each row a group").fit.n == 3240

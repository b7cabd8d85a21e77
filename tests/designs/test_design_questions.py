"""The signs of a design are noticed, their answers give R's figures, and ordinary data raise nothing."""

import struct
from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.data.read import read_table
from engine.diagnostics.independence import check_independence
from engine.examples import DESIGN_EXAMPLES, EXAMPLES, example
from engine.families import suggested_family
from engine.fitting import fit
from engine.model.formula import parse_formula
from engine.model.spec import ModelSpec, Variable
from engine.questions.design import about_design
from engine.questions.evidence import declared_weight
from engine.study import Study
from tests.designs.sources import as_in_r
from tests.support import TESTS
from ui.views.data.questions import answered, open_questions

TRIALS = read_table(TESTS / "cases" / "events-trials.csv")


def study_of(data, formula):
    data, model = as_dataset(data), parse_formula(formula)
    return Study(data, Analysis(model=replace(model, family=suggested_family(data, model))))


def agreeing(study, *beginnings):
    """After the first answer to each question, which must be the only ones."""
    for words in beginnings:
        question = open_questions(study)[0]
        assert question.text.startswith(words)
        study = Study(study.source, answered(study, question.answers[0]))
    assert open_questions(study) == ()
    return study


def row(study, name):
    return study.fit.coefficients.loc[name, ["estimate", "std_error"]].tolist()


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("cases/frequency-table.csv", "Is each row a group"),
        ("designs/spss-weight-by.sav", "What kind of weight"),
    ],
)
def test_a_table_of_counts(path, words):
    study = agreeing(study_of(read_table(TESTS / path), "disease ~ smoker + agegrp"), words)
    assert (study.fit.n, row(study, "smoker[yes]")[0]) == (957, pytest.approx(1.240144, abs=1e-6))


def test_an_spss_weight_is_found_behind_long_text(tmp_path):
    frame = pd.DataFrame({"note": ["x" * 20] * 2, "essay": ["y" * 300] * 2, "a": [1, 2], "w": [2, 3]})
    pyreadstat.write_sav(frame, tmp_path / "w.sav")
    content = bytearray((tmp_path / "w.sav").read_bytes())
    assert declared_weight(read_table(bytes(content))) is None
    content[76:80] = content[68:72]  # the last place in a row is the row's length
    assert struct.unpack_from("<i", content, 76)[0] > 40
    assert declared_weight(read_table(bytes(content))) == "w"


@pytest.mark.parametrize(
    ("outcome", "dropped"), [("dead", []), ("prop", []), ("dead", ["alive"]), ("dead", ["n"])]
)
def test_events_beside_trials(outcome, dropped):
    study = agreeing(
        study_of(TRIALS.frame.drop(columns=dropped), f"{outcome} ~ dose + sex"), "Does dead count"
    )
    assert row(study, "dose")[0] == pytest.approx(0.821196, abs=1e-6)


def test_a_survey():
    study = study_of(as_in_r("nhanes"), "HI_CHOL ~ factor(race) + agecat + RIAGENDR")
    assert row(agreeing(study, "Were these people"), "RIAGENDR") == pytest.approx(
        [0.21276, 0.08461], abs=1e-5
    )


def test_a_table_whose_combinations_repeat():
    study = study_of(as_in_r("housing").drop(columns="Type"), "Cont ~ Infl")
    assert agreeing(study, "Is each row a group", "Which value of Cont").fit.n == 1681
    people = example("birthwt").frame
    people = people[["race"]].assign(tall=people["age"] > 22, frequency=people["age"] % 7)
    assert open_questions(study_of(people, "tall ~ race")) == ()


@pytest.mark.parametrize("names", [("admitted", "rejected"), ("angenommen", "abgelehnt"), ("in", "not_in")])
def test_events_beside_non_events_of_any_name(names):
    """R's UCBAdmissions."""
    frame = pd.DataFrame({"sex": ["male", "female"] * 6, "dept": np.repeat([*"ABCDEF"], 2)})
    frame[names[0]] = [512, 89, 353, 17, 120, 202, 138, 131, 53, 94, 22, 24]
    frame[names[1]] = [313, 19, 207, 8, 205, 391, 279, 244, 138, 299, 351, 317]
    study = agreeing(study_of(frame, f"`{names[0]}` ~ sex"), f"Does {names[0]} count")
    assert np.exp(row(study, "sex[male]")[0]) == pytest.approx(1198 * 1278 / (1493 * 557))


@pytest.mark.parametrize(
    "names",
    [
        "v005 v022 v021",
        "wmweight stratum PSU",
        "_LLCPWT _STSTR _PSU",
        "WTFA_A PSTRAT PPSU",
        "WTIA_SA STRAT_P PSU_P",
        "R14WTRESP RAESTRAT RAEHSAMP",
        "PERWT19F VARSTR VARPSU",
        "WTSSALL VSTRAT VPSU",
        "ANALWT2_C VESTR_C VEREP",
        "wgt strata",
        *("finalwgt", "anweight", "pspwght", "PWSSWGT", "MARSUPWT", "WTFINL", "PWGTP", "W_FSTUWT"),
    ],
)
def test_the_names_of_public_surveys(names):
    frame = as_in_r("nhanes").head(200)
    frame = frame[["HI_CHOL"]].assign(
        **{
            new: frame[old]
            for new, old in zip(names.split(), ("WTMEC2YR", "SDMVSTRA", "SDMVPSU"), strict=False)
        }
    )
    model = next(about_design(as_dataset(frame), parse_formula("HI_CHOL ~ 1"))).answers[0].model
    assert " ".join(filter(None, [model.weights, model.sampling_strata, model.cluster])) == names


@pytest.mark.parametrize("names", [("wgt", "z"), ("weight", "strata"), ("final_weight", "strata")])
def test_a_body_weight_is_no_surveys(names):
    frame = as_in_r("nhanes")[["HI_CHOL", "WTMEC2YR", "race"]].set_axis(["y", *names], axis=1)
    assert not any(about_design(as_dataset(frame), parse_formula("y ~ 1")))


def test_matched_sets():
    study = agreeing(study_of(as_in_r("infert"), "case ~ spontaneous + induced"), "Were cases and controls")
    assert (study.analysis.design, np.exp(row(study, "spontaneous")[0])) == (
        "matched",
        pytest.approx(7.285423),
    )


@pytest.mark.parametrize("centres", [{1: 1, 2: 2}, {1: 'St "Anne"', 2: "Zürich"}])
def test_people_whose_numbers_start_again_in_each_centre(centres):
    frame = as_in_r("respiratory")
    study = study_of(frame.assign(center=frame["center"].map(centres)), "outcome ~ treat + baseline + center")
    study = agreeing(study, "Do rows with the same id", "Does id start again in each center")
    assert (study.analysis.row, study.fit.sample.units) == ("repeated", 111)
    assert row(study, "treat[P]") == pytest.approx([-1.25372, 0.32324], abs=1e-4)


def test_a_person_is_known_by_their_visits_and_only_among_the_rows_analysed():
    frame = example("respiratory").frame.rename(columns={"patient": "Proband"})
    assert "same Proband" in open_questions(study_of(frame, "good_status ~ treatment"))[0].text
    last = frame.assign(good_status=frame["good_status"].where(frame["visit"] == 4))
    assert open_questions(study_of(last, "good_status ~ treatment")) == ()


def test_ordered_grades(shared):
    study = agreeing(study_of(read_table(shared / "hers.dta"), "globrat ~ age"), "Are the values of globrat")
    assert len(study.fit.response.categories) == 5
    assert open_questions(study_of(example("birthwt"), "race ~ age")) == ()


@pytest.mark.parametrize(
    ("name", "formula", "column"),
    [
        ("infert", "infertile ~ spontaneous", "matched_set"),
        ("nhanes", "high_cholesterol ~ sex", "sampling_weight"),
        ("respiratory", "good_status ~ treatment", "patient"),
        ("housing", "contact ~ influence", "count"),
    ],
)
def test_a_plain_fit_leads_with_the_note_and_is_not_called_independent(name, formula, column):
    plain, study = fit(example(name), formula), study_of(example(name), formula)
    assert column in plain.notes[0] and check_independence(plain).verdict == "look"
    declined = Study(study.source, answered(study, open_questions(study)[0].answers[-1]))
    assert not any(about_design(declined.data, declined.model)) and declined.model == study.model


def test_ordinary_data_raise_nothing(shared):
    paths = [*shared.glob("*.*"), *shared.glob("files/*.*")]
    files = [read_table(path) for path in paths if path.suffix != ".json"]
    for data in (*files, *(each.data for name, each in EXAMPLES.items() if name not in DESIGN_EXAMPLES)):
        models = (ModelSpec(Variable(name)) for name in data.columns("numeric", "factor")[:4])
        assert [each.text for model in models for each in about_design(data, model)] == [], data.name

"""A trial with a baseline and three later visits."""

from dataclasses import replace

import pandas as pd
import pytest

import engine as cv
from engine.designs import by_person
from engine.inference.comparison import comparison
from engine.questions.visits import about_visits
from tests.designs.test_design_questions import row, study_of
from tests.support import TESTS, from_r
from ui.views.data.questions import answered, open_questions
from ui.views.model.headline import headline

TRIAL, R = pd.read_csv(TESTS / "r" / "visits.csv"), from_r("visits")
NAMED = TRIAL.assign(week=TRIAL["week"].map(lambda week: f"Week {week}" if week else "Baseline"))


def answering(study, label):
    (question,) = open_questions(study)
    (answer,) = (each for each in question.answers if each.label.startswith(label))
    return replace(study, analysis=answered(study, answer))


def last_visit(fit):
    return cv.simple_effects(fit, "arm", "week").iloc[-1][["estimate", "std_error"]].tolist()


@pytest.mark.parametrize(("terms", "shape"), [("arm", "visit"), ("arm + week", "line")])
def test_the_first_answer_reaches_the_final_visit(terms, shape):
    study = answering(study_of(TRIAL, f"score ~ {terms} + (1 | id)"), "Yes, add arm × week")
    assert open_questions(study) == ()
    assert last_visit(study.fit) == pytest.approx(R[shape], rel=1e-4)
    finding = headline(study.fit, comparison(study.fit, "arm"), False)[0]
    assert finding.detail.count("week") == 4 and "12, " in finding.detail


def test_half_a_week_is_no_baseline():
    study = study_of(TRIAL.assign(week=TRIAL["week"] + 0.5), "score ~ arm + (1 | id)")
    (question,) = open_questions(study)
    assert question.evidence.startswith("How score changes with week depends on arm")


@pytest.mark.parametrize("frame", [TRIAL, NAMED, TRIAL.assign(week=TRIAL["week"].map("Week\n{}".format))])
def test_later_visits_adjusted_for_baseline(frame):
    study = answering(study_of(frame, "score ~ arm + (1 | id)"), "Compare the later visits")
    assert row(study, "arm[drug]") == pytest.approx(R["adjusted"], rel=1e-4)
    assert not any("baseline" in each.evidence for each in open_questions(study))


@pytest.mark.parametrize("method", ["mixed", "gee", "cluster"])
def test_a_trend_is_asked_about_once_the_product_is_declined(method):
    study = study_of(TRIAL, "score ~ arm")
    study = replace(study, analysis=study.analysis.with_model(by_person(study.model, "id", method)))
    assert study.fit.notes[0].startswith("Can the effect of arm change with week?")
    study = answering(answering(study, "No, average"), "Yes, add week")
    assert open_questions(study) == () and study.model.predictors == ("arm", "week")


def test_groups_that_part_are_noticed_without_a_baseline_and_parallel_ones_are_not():
    frame = TRIAL.rename(columns={"arm": "g"}).assign(week=TRIAL["week"] + 1)
    parallel = frame.assign(score=frame["score"] + 0.5 * frame["week"] * (frame["g"] == "drug"))
    studies = (study_of(each, "score ~ g + week + (1 | id)") for each in (frame, parallel))
    assert [len(list(about_visits(each.data, each.model))) for each in studies] == [1, 0]


def test_an_average_with_the_baseline_in_it_never_leads():
    parallel = TRIAL.assign(score=TRIAL["score"] + 0.5 * TRIAL["week"] * (TRIAL["arm"] == "drug"))
    fit = cv.fit(parallel, "score ~ arm * week + (1 | id)")
    assert headline(fit, comparison(fit, "arm"), False)[0].text.startswith("The association")

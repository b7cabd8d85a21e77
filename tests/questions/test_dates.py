"""Whichever column tells of the event, the first answers lead to the model that the dates call for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from engine.roles import in_family, with_exposure, with_outcome
from tests.questions.dated import VISITS, registry, trial
from tests.questions.test_questions import after, asked, study_of
from ui.views.data.questions import answered, open_questions

# The estimate and its error, by R's coxph on the days to the event or else to the last contact.
DEATH, CANCER, RELAPSE = [-0.2999671, 0.0623927], [-0.3308764, 0.0787007], [0.0255756, 0.1309983]
TRIAL = trial()


def choosing(frame, outcome, exposure, cox=False):
    data = as_dataset(frame)
    analysis = with_exposure(with_outcome(data, cv.Analysis(), outcome), exposure)
    return cv.Study(data, in_family(data, analysis, "cox") if cox else analysis)


def agreeing(study, clicks):
    for _ in range(clicks):
        study = replace(study, analysis=answered(study, open_questions(study)[0].answers[0]))
    assert not asked(study)
    return study.fit


def figures(fit):
    return pytest.approx(fit.coefficients[["estimate", "std_error"]].iloc[0].tolist(), abs=1e-6)


@pytest.mark.parametrize("visit", VISITS)
@pytest.mark.parametrize("opaque", [False, True])
def test_every_column_of_a_registry_leads_to_rs_model(visit, opaque):
    frame = registry(visit)
    if opaque:
        born = frame["date_of_diagnosis"] - pd.to_timedelta(365 * frame["age_at_diagnosis"], "D")
        frame = frame.replace({"Dead": "verstorben", "Alive": "lebend"}).assign(born=born)
        frame.columns = list("abcdefghi")
    _, death, seen, status, cause, treated, *_ = frame.columns
    for outcome, cox in ((death, False), (seen, False), (status, False), (status, True)):
        assert figures(agreeing(choosing(frame, outcome, treated, cox), 1)) == DEATH
    fit = agreeing(choosing(frame, cause, treated, cox=opaque), 4)
    assert figures(fit) == CANCER and fit.n == len(frame)
    assert fit.response.competing.sum() == frame[cause].isin(["Other", "Unknown"]).sum()


def test_a_register_without_a_last_contact_is_followed_to_its_latest_date():
    frame = registry("blank").drop(columns="date_last_seen")
    death, start = frame["date_of_death"], frame["date_of_diagnosis"]
    days = (death.fillna(max(death.max(), start.max())) - start).dt.days
    for outcome, event, clicks in (
        ("date_of_death", death.notna(), 1),
        ("vital_status", death.notna(), 1),
        ("cause_of_death", frame["cause_of_death"] == "Colorectal cancer", 4),
    ):
        by_hand = cv.fit(frame.assign(days=days, event=event), "Surv(days, event) ~ chemotherapy")
        expected = by_hand.coefficients[["estimate", "std_error"]].iloc[0].tolist()
        assert figures(agreeing(choosing(frame, outcome, "chemotherapy"), clicks)) == expected
    in_hospital = frame.assign(date_of_death=(start + pd.Timedelta(days=9)).where(death.notna()))
    assert not asked(choosing(in_hospital, "vital_status", "chemotherapy"))


def test_deaths_that_were_put_at_the_last_visit_are_noticed():
    step = cv.FollowUpFromDates("date_of_diagnosis", "", "date_last_seen", status="vital_status")
    study = study_of(registry("long before"), "Surv(follow_up, vital_status) ~ chemotherapy", step)
    assert figures(agreeing(after(study, "Yes, use date_of_death"), 0)) == DEATH


def test_a_status_that_disagrees_with_its_date_is_kept_and_the_rows_are_counted():
    frame = registry("on the day")
    frame.loc[frame["date_of_death"].dropna().index[:20], "date_of_death"] = pd.NaT
    study = choosing(frame, "vital_status", "chemotherapy")
    assert "In 20 rows, vital_status has the event without" in open_questions(study)[0].evidence
    assert figures(agreeing(study, 1)) == DEATH


@pytest.mark.parametrize("frame", [TRIAL, TRIAL.drop(columns="death")])
@pytest.mark.parametrize("outcome", ["relapse", "relapse_date"])
def test_death_ends_the_wait_for_a_relapse_and_competes(frame, outcome):
    fit = agreeing(choosing(frame, outcome, "arm"), 2)
    assert figures(fit) == RELAPSE
    assert fit.response.competing.sum() == (TRIAL["death"] > TRIAL["relapse"]).sum()


def test_an_event_may_be_the_first_of_two_or_have_a_date_that_everyone_has():
    ends = TRIAL["death_date"].fillna(TRIAL["last_visit"])
    first = TRIAL["relapse_date"].fillna(ends)
    response = agreeing(choosing(TRIAL, "pfs_event", "arm"), 1).response
    assert response.time.tolist() == (first - TRIAL["randomised"]).dt.days.tolist()
    assert response.y.tolist() == TRIAL["pfs_event"].tolist()
    whole = TRIAL[["randomised", "relapse", "arm"]].assign(rfs_date=first, last_date=ends)
    for outcome in ("relapse", "rfs_date"):
        assert figures(agreeing(choosing(whole, outcome, "arm"), 1)) == RELAPSE


@pytest.mark.parametrize("names", [("date_of_birth", "visit_date"), ("geboren", "besuch")])
def test_a_birth_and_a_visit_are_no_follow_up(names):
    frame = TRIAL[["born", "randomised", "death", "arm"]].set_axis([*names, "status", "arm"], axis=1)
    assert not asked(choosing(frame, "status", "arm"))


def test_other_outcomes_and_a_short_stay_raise_no_question():
    assert not asked(choosing(registry("blank"), "chemotherapy", "stage"))
    grade = (
        (TRIAL["arm"] == "a").astype(float).where(TRIAL["relapse"] == 1)
    )  # which is only known after a relapse
    assert not asked(choosing(TRIAL.assign(grade=grade), "grade", "death"))
    left = TRIAL["randomised"] + pd.to_timedelta(1 + TRIAL.index % 30, "D")
    stay = TRIAL[["death", "arm"]].assign(admitted=TRIAL["randomised"], discharged=left)
    assert not asked(choosing(stay, "death", "arm"))


def test_a_status_of_three_codes_is_offered_its_time():
    frame = registry("on the day")
    time = (frame["date_last_seen"] - frame["date_of_diagnosis"]).dt.days
    status = np.select(
        [frame["cause_of_death"] == "Colorectal cancer", frame["vital_status"] == "Alive"], [1, 2], 3
    )
    coded = frame[["chemotherapy"]].assign(time=time, status=status)
    assert figures(agreeing(choosing(coded, "status", "chemotherapy"), 3)) == CANCER

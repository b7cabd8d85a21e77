"""A status and a time that do not belong together are asked about, and no answer brings its question back."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.model.spec import ModelSpec, Variable
from engine.roles import in_family
from tests.questions.test_competing_events import TWO_COLUMNS, labels
from tests.questions.test_questions import after, asked, study_of
from ui.views.data.questions import answered, open_questions

END, SIZE = pd.Timestamp("2016-12-31"), 300
RANDOM = np.random.default_rng(4)
START = pd.Series(pd.Timestamp("2012-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, SIZE), "D"))
DAYS = RANDOM.integers(2, 2500, SIZE)
LAST = START + pd.to_timedelta(DAYS, "D")
CAUSE = pd.Series(RANDOM.choice(["cancer", "other", None], SIZE))
REGISTRY = pd.DataFrame(
    {
        "arm": RANDOM.choice(["a", "b"], SIZE),
        "diagnosis_date": START,
        "death_date": LAST.where(CAUSE.notna()),
        "cause_of_death": CAUSE,
        "last_contact": LAST,
    }
)
OPEN = cv.FollowUpFromDates("diagnosis_date", "death_date", "last_contact", status="death")
CLOSED = replace(OPEN, end_of_study=f"{END:%Y-%m-%d}")
CENSOR = "Yes, censor them at the end of the study"
RELAPSES = TWO_COLUMNS.assign(ptime=TWO_COLUMNS["ptime"].where(TWO_COLUMNS["pstat"] == 1))


def registry(status, *steps, **columns):
    return study_of(REGISTRY.assign(**columns), f"Surv(follow_up, {status}) ~ arm", *steps)


def assert_causes(study, counted):
    response = study.fit.response
    assert not asked(study)
    assert response.y.tolist() == (counted & (CAUSE == "cancer")).tolist()
    assert response.competing.tolist() == (counted & (CAUSE == "other")).tolist()


def test_a_cause_that_is_empty_for_the_living_cannot_leave_them_out():
    study = registry("cause_of_death", OPEN, cv.Confirm("cause_of_death", "missing"))
    assert labels(study) == ["Empty means no event"]
    answers = ("Empty means no event", "“cancer” is the event", "“censored” is censored; “other” competes")
    assert_causes(after(study, *answers), LAST.notna())
    assert_causes(after(registry("cause_of_death", CLOSED), *answers, CENSOR), LAST <= END)


def test_so_it_is_with_codes_and_the_dead_of_unknown_cause_stay_unknown():
    codes = CAUSE.map({"cancer": 1, "other": 0}).mask(CAUSE.index < 60)
    study = registry("code", OPEN, code=codes)
    study = after(study, "Empty means no event", "“1” is the event", "“censored” is censored; “0” competes")
    assert not asked(study) and study.fit.n == SIZE - CAUSE[:60].count()


def test_without_a_sign_of_who_lived_an_empty_status_may_be_unknown():
    frame = pd.DataFrame({"arm": REGISTRY["arm"], "days": DAYS, "cause": CAUSE})
    assert labels(study_of(frame, "Surv(days, cause) ~ arm")) == ["Empty means no event", "It means unknown"]
    few = frame.assign(cause=(1.0 * CAUSE.notna()).mask(CAUSE.index < 9))
    assert not asked(study_of(few, "Surv(days, cause) ~ arm"))


@pytest.mark.parametrize("step", [CLOSED, replace(CLOSED, event_date="", status="status")])
@pytest.mark.parametrize("time", ["follow_up", "weeks"])
def test_any_status_is_censored_at_the_end_of_the_study(step, time):
    frame = REGISTRY.assign(status=CAUSE.fillna("alive"))
    study = study_of(frame, f"Surv({time}, status) ~ arm", step, cv.Compute("weeks", "follow_up / 7"))
    study = after(study, "“cancer” is the event", "“alive” is censored; “other” competes")
    assert f"In {(CAUSE.notna() & (LAST > END)).sum()} rows" in study.fit.notes[0]
    assert_causes(after(study, CENSOR), LAST <= END)


def test_deaths_after_the_end_of_the_study_do_not_compete():
    assert not asked(registry("death", CLOSED, dead=1 * CAUSE.notna()))
    cancer = np.where(CAUSE == "cancer", "cancer", "none")
    study = registry("ending", CLOSED, ending=cancer, cause_of_death=np.nan, dead=1 * CAUSE.notna())
    study = after(
        replace(study, analysis=study.analysis.with_model(study.model.with_event(("cancer",)))), CENSOR
    )
    study = after(study, "Yes, death competes")
    assert_causes(study, LAST <= END)
    assert study.model.event == ("cancer",)


@pytest.mark.parametrize("frame", [RELAPSES, TWO_COLUMNS])
def test_an_event_takes_its_own_time(frame):
    study = after(study_of(frame, "futime ~ sex"), "Yes, and pstat says how it ended")
    mended = after(study, "Yes, use ptime", "Yes, death competes")
    assert mended.fit.response.time.tolist() == TWO_COLUMNS["ptime"].tolist() and not asked(mended)
    assert asked(after(study, "No, futime does")) == ["Does death compete with pstat?"]
    in_years = frame.assign(years_to_death=(frame["futime"] / 12).where(frame["death"] == 1))
    assert not asked(study_of(in_years, "Surv(futime, death) ~ sex"))


def test_a_death_does_not_take_the_time_of_an_earlier_event():
    study = after(study_of(TWO_COLUMNS, "Surv(ptime, death) ~ sex"), "Yes, use futime")
    assert study.fit.formula == "Surv(futime, death) ~ sex" and not asked(study)


def test_an_event_takes_its_own_date():
    relapse = (START + pd.to_timedelta(DAYS // 2, "D")).where(START.index % 3 == 0)
    study = registry("relapse", CLOSED, relapse=1 * relapse.notna(), relapse_date=relapse)
    response = after(study, "Yes, use relapse_date").fit.response
    assert response.y.tolist() == (relapse <= END).tolist()
    assert response.time.tolist() == (relapse.fillna(LAST).clip(upper=END) - START).dt.days.tolist()


def test_a_yes_or_no_outcome_is_offered_its_follow_up_time():
    frame = TWO_COLUMNS[["sex", "futime", "death"]]
    study, right = study_of(frame, "death ~ sex"), cv.fit(frame, "Surv(futime, death) ~ sex").estimates
    assert after(study, "Yes, for the time in futime").fit.estimates == pytest.approx(right)
    assert not asked(after(study, "No, model only whether it happened"))
    cox = replace(study, analysis=in_family(study.data, study.analysis, "cox"))
    assert after(cox, "It is in futime").fit.estimates == pytest.approx(right)
    assert not asked(
        study_of(frame.assign(futime=frame["futime"].where(frame["death"] == 1, 500)), "death ~ sex")
    )
    assert not asked(study_of(frame.assign(death=1 * (frame["futime"] < 3)), "death ~ sex"))
    assert not asked(study_of(frame.rename(columns={"death": "smoking_status"}), "smoking_status ~ sex"))


@pytest.mark.parametrize("name", ["death_date", "stroke_date"])
def test_the_date_of_an_event_as_the_outcome_is_offered_its_follow_up(name):
    model = ModelSpec(Variable(name)).adding("arm")
    data = cv.apply_steps(REGISTRY.rename(columns={"death_date": name}), [])
    study = after(
        cv.Study(data, cv.Analysis(model=model)), f"From diagnosis_date to {name} or else last_contact"
    )
    assert study.fit.response.y.tolist() == CAUSE.notna().tolist()


def assert_ends(study, seen=()):
    for question in open_questions(study)[:1]:
        kind = question.assumed if "compete with" in question.text else question.text
        assert kind not in seen and len(seen) < 7 and question.answers
        for answer in question.answers:
            assert_ends(replace(study, analysis=answered(study, answer)), (*seen, kind))


def test_no_answer_brings_its_question_back():
    assert_ends(registry("cause_of_death", CLOSED))
    assert_ends(registry("cause_of_death", OPEN, cv.FilterExpression("death == 1")))
    assert_ends(study_of(RELAPSES, "pstat ~ sex"))

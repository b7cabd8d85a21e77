"""Follow-up from dates, and split where an exposure begins: the steps, their questions and their scripts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.numbering import file_rows, origin
from engine.prepare.recipe import trace
from engine.prepare.renaming import with_recipe
from engine.project import open_project, save_project
from engine.questions.asking import questions
from tests.driving import Visit
from tests.export.running import runner
from tests.support import TESTS, from_r

R = from_r("splitting")
JASA = cv.read_table(TESTS / "r" / "splitting.csv")
DATES = cv.read_table(TESTS / "survival" / "dates-as-time.csv")
NAIVE = cv.fit(JASA, "Surv(futime, fustat) ~ transplant + age + surgery")
AT_WAIT = cv.SplitFollowUp("futime", "fustat", "0", "wait.time", "transplant", "0")
AT_DATE = cv.SplitFollowUp("futime", "fustat", "0", "tx.date", origin="accept.dt")
FEW = pd.DataFrame(
    {
        "in": ["2020-01-01"] * 5 + ["2021-06-01"],
        "died": ["2020-01-11", None, "2021-03-01", None, "2020-12-31", None],
        "seen": ["2020-01-05", "2020-02-01", None, None, None, "2021-07-01"],
    }
).apply(pd.to_datetime)
CLOSED = cv.FollowUpFromDates("in", "died", "seen", "2020-12-31")


def adding(data, analysis, *steps):
    return with_recipe(analysis, (*analysis.recipe, *steps), trace(data, analysis.recipe))


@pytest.mark.parametrize(("step", "exposed"), [(AT_WAIT, 1), (AT_DATE, "yes")])
def test_the_rows_are_tmerges_and_trace_to_the_file(step, exposed):
    data = cv.apply_steps(JASA, [step])
    rows = data.frame[["id", "start", "futime", "fustat"]].assign(on=data[step.exposure] == exposed)
    assert rows.astype(float).to_numpy().T.tolist() == list(R["rows"].values())
    assert file_rows(data, rows.index.to_numpy()).tolist() == R["rows"]["id"]
    assert origin(data, 42) == f"row 4 of the file, after {step.begins}"
    assert any("futime is 0 in 1 row (15), and becomes 0.5" in note for note in data.notes)


def test_splitting_again_at_a_fixed_time_changes_no_estimate():
    again = cv.SplitFollowUp("futime", "fustat", "0", 100.0, "late", new_start=False, numbered=False)
    data = cv.apply_steps(JASA, [AT_WAIT, again])
    model = cv.fit(data, "Surv(start, futime, fustat) ~ transplant + age + surgery", person="id")
    assert model.estimates == pytest.approx(R["estimate"], rel=1e-6)
    assert ((data["late"] == "after 100") == (data["start"] >= 100)).all()


def test_an_exposure_without_its_time_is_missing_and_named():
    data = cv.apply_steps(JASA, [cv.SetMissing("wait.time", (35.0,)), AT_WAIT])
    assert (
        data["id"][data["transplant"].isna()].tolist() == JASA.frame.index[JASA["wait.time"] == 35].tolist()
    )
    assert any("wait.time is unknown in" in note for note in data.notes)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (replace(AT_WAIT, censored="alive"), "fustat has no value alive"),
        (replace(AT_WAIT, begins="tx.date"), "tx.date holds dates"),
        (replace(AT_DATE, origin="birth.dt"), "falls within nobody's follow-up"),
        (replace(AT_DATE, exposure="age"), "More than one column would be named age"),
        (replace(AT_WAIT, begins="futime"), "futime is used more than once"),
        (
            cv.FollowUpFromDates("tx.date", "", "accept.dt"),
            r"in 67 rows \(4, 7, .* from 1968-05-02 to 1968-03-28",
        ),
        (cv.FollowUpFromDates("accept.dt", "", "", "1972-01-01"), "needs the date of the event"),
        (cv.FollowUpFromDates("accept.dt", "tx.date", ""), "needs an end"),
        (cv.FollowUpFromDates("accept.dt", "tx.date", "tx.date"), "a column each"),
        (cv.FollowUpFromDates("accept.dt", "tx.date", "fu.date", "soon"), "not a date"),
    ],
)
def test_a_step_that_cannot_be_done_says_why(step, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.apply_steps(JASA, [step])


def test_follow_up_ends_at_the_event_the_last_contact_or_the_end_of_study():
    data = cv.apply_steps(FEW, [CLOSED])
    assert data["follow_up"].tolist() == pytest.approx([10, 31, 365, np.nan, 365, np.nan], nan_ok=True)
    assert data["event"].tolist() == [1, 0, 0, 0, 1, 0]
    assert "follow_up is missing in 2 rows (4 and 6)" in data.notes[-1]
    registry = cv.apply_steps(FEW, [replace(CLOSED, last_contact="", unit="years")])
    assert (registry["follow_up"][:5] * 365.25).tolist() == pytest.approx([10, 365, 365, 365, 365])


def test_immortal_time_is_asked_about_and_the_answer_gives_rs_estimates():
    assert NAIVE.notes[0].startswith("Did transplant begin during follow-up? wait.time seems to say when")
    start = cv.Analysis(model=NAIVE.spec, exposure="transplant")
    visit = Visit(JASA, start, page="model")
    assert "Hazard ratio" not in visit.text
    table = visit.click("answer-1").study.fit.coefficients
    assert visit.study.analysis.recipe[0].origin == "accept.dt"
    assert table["estimate"].tolist() == pytest.approx(R["estimate"], rel=1e-6)
    assert table["std_error"].tolist() == pytest.approx(R["std_error"], rel=1e-6)
    assert "People move between the curves" in visit.text
    assert "Median (" not in visit.text
    saved = open_project(save_project(JASA, visit.study.analysis))
    assert cv.Study(saved.data, saved.analysis).fit.estimates == pytest.approx(R["estimate"], rel=1e-6)
    assert visit.go("prepare").click("prepare.remove.0").study.analysis == start


def test_a_time_that_ends_with_follow_up_in_the_unexposed_is_noticed_but_a_fixed_exposure_is_not():
    data = cv.example("rotterdam")
    model = cv.fit(data, "Surv(days, death) ~ relapse + hormone").spec
    (question,) = (each for each in questions(data, model) if "during follow-up" in each.text)
    assert (question.text, question.answers[0].label) == (
        "Did relapse begin during follow-up?",
        "Yes, split at days_to_relapse",
    )


def test_an_ever_exposed_column_is_noticed_in_rows_that_are_split_already():
    data = cv.apply_steps(JASA, [AT_DATE])
    model = cv.fit(data, "Surv(start, futime, fustat) ~ transplant + age + surgery", person="id").spec
    mended = cv.Study(
        data, adding(data, cv.Analysis(model=model), *questions(data, model)[0].answers[0].steps)
    )
    assert mended.fit.estimates == pytest.approx(R["estimate"], rel=1e-6)
    assert not questions(mended.data, mended.model)


@pytest.mark.parametrize("outcome", ["ev", "death_date"])
def test_dates_lead_to_the_hazard_ratio(outcome):
    visit = Visit(DATES, cv.Analysis(), page="model").set("outcome", outcome).set("exposure", "arm")
    assert visit.click("answer-0").study.fit.estimates == pytest.approx([-0.624882], abs=1e-6)
    assert "is 359 days for Drug" in visit.text


def test_dates_in_a_formula_are_refused_with_the_way_on():
    with pytest.raises(cv.CovaryError, match=r"end holds dates.*FollowUpFromDates"):
        cv.fit(DATES, "Surv(end, ev) ~ arm")
    with pytest.raises(cv.CovaryError, match=r"name only the last, as in Surv\(end, status\)"):
        cv.fit(DATES, "Surv(end - start, ev) ~ arm")


def test_impossible_dates_are_named_and_can_be_left_out():
    frame = DATES.frame.assign(start=DATES["start"].mask(DATES.frame.index == 7, pd.Timestamp("2030-01-01")))
    data = replace(DATES, frame=frame)
    model = replace(cv.parse_formula("Surv(end, ev) ~ arm", data.columns()), family="cox")
    question = next(each for each in questions(data, model) if "Between which dates" in each.text)
    assert "end is before start in 1 row (7)" in question.evidence
    assert (
        cv.Study(data, adding(data, cv.Analysis(model=model), *question.answers[0].steps)).fit.n
        == len(frame) - 1
    )


def test_the_editors_make_the_steps_and_the_model_takes_them_up():
    visit = Visit(DATES, cv.Analysis(), page="prepare").set("prepare.action", "follow_up_from_dates")
    visit.set("prepare.follow_up_from_dates.0.end_of_study", "2020-12-31").click("Add the step")
    assert visit.study.fit.formula == "Surv(follow_up, death) ~ 1"
    assert visit.study.fit.response.y.sum() == (DATES["death_date"] <= "2020-12-31").sum()
    visit = Visit(JASA, cv.Analysis(model=NAIVE.spec), page="prepare")
    visit.set("prepare.action", "split_follow_up").set("prepare.split_follow_up.0.begins", "tx.date")
    visit.set("prepare.split_follow_up.0.origin", "accept.dt").click("Add the step")
    assert visit.study.analysis.exposure == "transplant"
    assert visit.study.fit.estimates == pytest.approx(R["estimate"], rel=1e-6)
    before = visit.study.analysis
    assert visit.click("prepare.edit.0").click("Save the change").study.analysis == before


@pytest.mark.parametrize("ending", ["R", "py"])
def test_the_scripts_repeat_the_steps(tmp_path, ending):
    words = (cv.SetType("fustat", "factor"), cv.SetMissing("wait.time", (35.0,)), AT_WAIT)
    later = cv.SplitFollowUp("futime", "fustat", "0", 100.0, "late", new_start=False, numbered=False)
    dated = cv.FollowUpFromDates("accept.dt", "", "fu.date", unit="years", status="fustat")
    recipes = {
        "wait": (JASA, (*words, later)),
        "date": (JASA, (dated, replace(AT_DATE, time="follow_up", time_unit="years"))),
        "closed": (cv.apply_steps(FEW, []), (CLOSED,)),
    }
    studies = {name: cv.Study(data, cv.Analysis(recipe=recipe)) for name, (data, recipe) in recipes.items()}
    run = runner(tmp_path, studies, ending)
    for name, study in studies.items():
        found, step = run(name)["d"], study.analysis.recipe[-1]
        assert list(map(int, found.index)) == list(study.data.frame.index)
        for column in (*step.for_model, *["transplant"] * (name == "wait")):
            own, wanted = found[column], study.data[column]
            if study.data.kinds[column] == "numeric":
                assert own.astype(float).tolist() == pytest.approx(wanted.tolist(), nan_ok=True), column
            else:
                assert own.tolist() == wanted.tolist(), column

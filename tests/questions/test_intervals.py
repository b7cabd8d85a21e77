"""Start and stop columns are noticed, and the person whose intervals they are."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from engine.designs import with_typed
from engine.model.formula import parse_formula
from engine.questions.intervals import start_times
from engine.roles import in_family, with_start
from tests.driving import Visit
from tests.support import TESTS, from_r
from ui.export.sections import TOPICS

ROWS = pd.read_csv(TESTS / "r" / "intervals.csv").drop(columns=["site", "w"])
R = {r["case"]["errors"]: r for r in from_r("intervals")[::8]}


def model_of(formula, **parts):
    return replace(parse_formula(formula), family="cox", **parts)


def asked(frame, stop):
    return [each.text for each in start_times(as_dataset(frame), model_of(f"Surv({stop}, once) ~ a"))]


@pytest.mark.parametrize(
    "start, stop",
    [("start", "stop"), ("tstart", "tstop"), ("Entry", "Exit"), ("time1", "time2"), ("_t0", "_t"),
     ("age", "age_at_death"), ("ageentry", "age"), ("agein", "ageout"), ("StartDay", "EndDay")],
)  # fmt: skip
def test_a_start_is_noticed_by_its_name(start, stop):
    frame = ROWS.rename(columns={"t0": start, "t1": stop})
    assert asked(frame, stop) == [f"Is each row at risk only from {start} to {stop}?"]


def test_a_start_is_noticed_by_taking_up_where_rows_stop():
    cut = np.arange(1.0, 31)
    frame = pd.DataFrame({"von": np.r_[0 * cut, cut], "bis": np.r_[cut, cut + 9], "once": [0, 1] * 30})
    assert asked(frame.assign(a=frame["once"]), "bis")


@pytest.mark.parametrize("name", ["age_at_entry", "age", "start_dose", "baseline_score", "nodes"])
def test_other_small_numbers_are_no_start(name):
    assert not asked(ROWS.rename(columns={"t0": name}).assign(t1=ROWS["t1"] + 100), "t1")


def test_a_stage_is_no_age():
    assert not asked(
        ROWS.rename(columns={"t0": "stage"}).assign(age=ROWS["t1"] + 50).drop(columns="t1"), "age"
    )


def test_python_leads_with_the_question():
    notes = cv.fit(ROWS, "Surv(t1, once) ~ a").notes
    assert "at risk only from t0 to t1" in notes[0] and "Surv(t0, t1, once)" in notes[0]
    notes = cv.fit(ROWS, "Surv(t0, t1, again) ~ a").notes
    assert "follow each other in time" in notes[0] and not any("one person" in note for note in notes[1:])


@pytest.mark.parametrize("status, typed", [("once", "t1"), ("again", "t0, t1")])
def test_one_answer_gives_the_right_model(status, typed):
    analysis = cv.Analysis(model=model_of(f"Surv({typed}, {status}) ~ a + x + g"), exposure="a")
    visit = Visit(as_dataset(ROWS), analysis, "model")
    assert "azard ratio" not in visit.text
    visit.click("Yes, ")
    assert "azard ratio" in visit.text
    assert visit.study.fit.coefficients["std_error"].to_numpy() == pytest.approx(R[status]["se"])


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_flow_of_rows_ends_at_those_analysed(weights):
    rows = ROWS.assign(t1=ROWS["t1"].mask(ROWS.index < 2, ROWS["t0"]), w=(ROWS.index > 2) * 1.0)
    analysis = cv.Analysis(model=model_of("Surv(t0, t1, once) ~ a", person="id", weights=weights))
    study = cv.Study(as_dataset(rows), analysis)
    (table,) = TOPICS["exclusions"].view(study)
    last = ["A weight of 0", "3", "94"] if weights else ["No time at risk", "2", "95"]
    assert table.cells.iloc[-1].tolist() == last and study.fit.n == int(last[2])


def test_numbers_that_start_again_at_each_site_are_mended_for_intervals():
    rows = pd.concat([ROWS.assign(site=1, born=ROWS["id"]), ROWS.assign(site=2, born=ROWS["id"] + 0.5)])
    analysis = cv.Analysis(model=model_of("Surv(t0, t1, once) ~ a", person="id"), exposure="a")
    visit = Visit(as_dataset(rows), analysis, "model").click("Yes, there are 90 people")
    assert visit.study.fit.stats["people"] == 90


def test_a_wider_cluster_stays_beside_the_person():
    sites = cv.Analysis(model=model_of("Surv(t0, t1, once) ~ a", person="id", cluster="site", se="cluster"))
    assert with_start(sites, "t2").model == replace(sites.model, start="t2")
    whole = with_start(sites, None)
    assert (whole.model.cluster, whole.model.person, whole.row) == ("site", None, "person")


def test_the_person_outlives_the_start():
    data = as_dataset(ROWS)
    split = cv.Analysis(model=model_of("Surv(t0, t1, once) ~ a", person="id"))
    typed = with_typed(split, parse_formula("Surv(t1, once) ~ a", base=split.model))
    for other in (with_start(split, None), typed):
        assert (other.model.cluster, other.model.se) == ("id", "cluster")
        assert with_start(other, "t0") == split
    assert cv.Study(data, in_family(data, split, "logistic")).fit.sample.person == "id"

"""Crude curves and their summaries, against `survfit`, `survdiff` and `survey`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.model.baseline import Baseline
from engine.model.scenario import Scenario
from tests.driving import Visit
from tests.support import TESTS, from_r

R, AT = from_r("curves"), np.array([1.0, 4, 9, 14])
FRAME = pd.read_csv(TESTS / "r" / "curves.csv")
approx = partial(pytest.approx, rel=1e-6, abs=1e-10, nan_ok=True)
DESIGNS = {
    "right": ("time, dead", {}),
    "late": ("start, time, dead", {}),
    "right_clustered": ("time, dead", {"cluster": "unit"}),
    "late_clustered": ("start, time, dead", {"cluster": "unit"}),
    "survey": ("time, dead", {"cluster": "unit", "weights": "w", "sampling_strata": "layer"}),
    "competing": ("time, ending", {"event": 1, "censored": 0}),
}


def summary(outcome="time, dead", terms="g", frame=FRAME, horizon=None, **options):
    model = cv.fit(frame, f"Surv({outcome}) ~ {terms}", **options)
    return cv.survival_by_group(model, model.spec.predictors[0], horizon=horizon)


def assert_points(found, expected):
    points = [curve.at(AT) for curve in found.curves.values()]
    for column, values in expected.items():
        assert np.concatenate([each[column] for each in points]) == approx(
            np.nan_to_num(np.array(values, float))
        ), column


@pytest.mark.parametrize("name", DESIGNS)
def test_curves_means_and_tests_agree_with_r(name):
    (outcome, options), expected = DESIGNS[name], R[name]
    found = summary(outcome, horizon=12, **options)
    assert_points(found, expected["points"])
    for column in expected.keys() & set(found.table):
        assert found.table[column].to_numpy() == approx(np.array(expected[column], float)), column
    errors = expected.get("errors") or [*(own := expected["mean_std_error"]), np.hypot(own[0], own[2])]
    assert [*found.table["mean_std_error"], found.difference.std_error] == approx(errors)
    assert found.difference.estimate == approx(found.table["mean"]["c"] - found.table["mean"]["a"])
    assert found.log_rank.statistic == approx(expected["log_rank"])
    assert summary(outcome, "g + strata(s)", **options).log_rank.statistic == approx(expected["stratified"])
    if "at_risk" in expected:
        at_risk = [curve.follow_up.rows_at_risk(AT) for curve in found.curves.values()]
        assert np.concatenate(at_risk).tolist() == expected["at_risk"]


def test_the_log_rank_test_from_columns():
    test = cv.log_rank(FRAME, "time", "dead", "g")
    assert (test.statistic, test.df, test.p_value) == approx((x := R["right"]["log_rank"], 2, np.exp(-x / 2)))
    assert cv.log_rank(FRAME, "time", "dead", "g", strata="s", start="start").statistic == approx(
        R["late"]["stratified"]
    )
    assert cv.log_rank(FRAME, "time", "ending", "g", event=1).statistic == approx(R["competing"]["log_rank"])
    with pytest.raises(cv.CovaryError, match="at risk together"):
        cv.log_rank(FRAME, "time", "dead", "g", strata="g")


def test_cumulative_incidence_agrees_with_survfit_and_ends_with_follow_up():
    table = cv.cumulative_incidence(FRAME, "time", "ending", event=1, censored=0, at=AT, group="g")
    for column, values in R["competing"]["points"].items():
        assert table[column].to_numpy() == approx(np.nan_to_num(np.array(values, float))), column
    assert "0 is taken as censoring" in cv.cumulative_incidence(FRAME, "time", "ending", 1).attrs["notes"][0]
    cut = FRAME.assign(ending=FRAME["ending"] * (FRAME["time"] < 20))
    assert np.isnan(cv.cumulative_incidence(cut, "time", "ending", 1, 0, at=500).loc[500, "estimate"])


def test_a_confidence_level_in_percent_is_refused():
    with pytest.raises(cv.CovaryError, match="between 0 and 1"):
        cv.kaplan_meier(FRAME["time"], FRAME["dead"], confidence=95)
    with pytest.raises(cv.CovaryError, match="between 0 and 1"):
        cv.cumulative_incidence(FRAME, "time", "ending", 1, 0, confidence=95)


def test_a_weighted_curve_has_robust_errors():
    curve = cv.kaplan_meier(FRAME["time"], FRAME["dead"], weights=FRAME["w"]).loc[AT]
    for column, values in R["weighted"].items():
        assert curve[column].tolist() == approx(values), column


def test_recurrent_events_are_counted_and_have_no_median():
    rows = FRAME.loc[FRAME.index.repeat(3), ["g", "time"]].reset_index(names="id")
    part = np.arange(len(rows)) % 3
    rows = rows.assign(start=rows["time"] * part, time=rows["time"] * (part + 1), dead=R["recurrent"]["dead"])
    found = summary("start, time, dead", frame=rows, person="id")
    assert_points(found, R["recurrent"]["points"])
    assert found.log_rank.statistic == approx(R["recurrent"]["log_rank"])
    assert (found.difference, "median" in found.table, found.table["n"].sum()) == (None, False, 150)


def test_cutting_follow_up_or_counting_people_changes_nothing():
    plain = summary()
    assert plain.median_follow_up == R["follow_up"]
    first = FRAME.assign(start=0, time=FRAME["time"] / 3, dead=0)
    halves = pd.concat([first, FRAME.assign(start=first["time"])]).reset_index(names="id")
    cut = summary("start, time, dead", frame=halves, person="id")
    counts = FRAME.groupby(["g", "time", "dead"]).size().reset_index(name="k")
    for same in (cut, summary(frame=counts, frequency="k")):
        pd.testing.assert_frame_equal(same.table, plain.table)
        assert (same.median_follow_up, same.log_rank.statistic) == approx(
            (R["follow_up"], R["right"]["log_rank"])
        )
        assert same.censored(1).tolist() == plain.censored(1).tolist()


def test_pieces_of_unknown_peoples_follow_up_have_no_median_in_the_paper():
    first = FRAME.assign(start=0, time=FRAME["time"] / 3, dead=0)
    halves = pd.concat([first, FRAME.assign(start=first["time"])], ignore_index=True)
    found = summary("start, time, dead", frame=halves)
    assert np.isnan(found.median_follow_up)
    text = Visit(found.fit.data, Analysis(model=found.fit.spec, exposure="g"), "report").text
    assert "hazard ratio" in text and "median follow-up" not in text.lower()


def test_one_early_entrant_does_not_take_a_curve_to_zero():
    early = pd.DataFrame({"g": ["a"], "start": [-5], "time": [-4], "dead": [1]})
    found = summary("start, time, dead", frame=pd.concat([FRAME, early], ignore_index=True))
    assert found.origin == 0
    assert_points(found, R["late"]["points"])


@pytest.mark.parametrize(
    ("values", "names"),
    [(np.arange(150), ["≤49", ">49 to 99", ">99"]), (np.minimum(np.arange(150), 9), ["≤8", ">8"])],
)
def test_a_number_is_cut_into_groups_that_all_have_rows(values, names):
    found = summary(terms="x", frame=FRAME.assign(x=values))
    assert (list(found.table.index), found.grouping.pair) == (names, (0, len(names) - 1))


def test_an_adjusted_curve_is_blank_for_a_group_that_the_model_cannot_estimate():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"time": random.exponential(size=90), "arm": ["a", "b", "c"] * 30})
    frame["sex"] = np.where(frame["arm"] == "c", "f", ["f", "m"] * 45)
    fit = cv.fit(frame.assign(died=random.random(90) < 0.8), "Surv(time, died) ~ arm * sex")
    times = np.array([0.2, 0.6])
    known, unknown = (Baseline(fit).mean_survival(Scenario.of(fit, {"arm": arm}), times) for arm in "bc")
    assert known == pytest.approx([each.value for each in Baseline(fit).standardised({"arm": "b"}, times)])
    assert np.isnan(unknown).all()


def test_a_horizon_beyond_follow_up_is_refused():
    with pytest.raises(cv.CovaryError, match="last time to which the groups compared are followed"):
        _ = summary(horizon=1000).difference


def test_interpolated_errors_are_close_to_the_exact_ones():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"time": random.exponential(size=3000), "dead": random.random(3000) < 0.7})
    curve = summary(frame=frame.assign(g=frame.index % 2, unit=frame.index // 9), cluster="unit").curves[0]
    exact = curve.at(curve.times)
    assert len(curve.thinned(400)) <= 400 < len(curve.times)
    assert curve.steps["std_error"][1:-20] == pytest.approx(exact["std_error"][:-20], rel=0.05)


def test_rows_that_resume_after_events_and_name_nobody_wait_for_an_answer():
    first = FRAME.assign(start=0.0)
    again = first[first["dead"] == 1].assign(start=first["time"], time=2 * first["time"], dead=0)
    fit = cv.fit(pd.concat([first, again], ignore_index=True), "Surv(start, time, dead) ~ g")
    assert fit.notes[0].question == "Can one person have the event more than once?"
    visit = Visit(fit.data, Analysis(model=fit.spec, exposure="g"), "model")
    assert "more than once" in visit.text and "Hazard ratio" not in visit.text
    firsts = visit.click("Yes: use each person's first row only").study.fit
    assert firsts.estimates == pytest.approx(cv.fit(FRAME, "Surv(time, dead) ~ g").estimates)
    text = visit.click("undo").click("No, each row is a different person").text
    assert "Each row is taken as a different person" in text and "pieces" not in text


def test_captions_name_no_ticks_or_median_that_pieces_of_follow_up_lack():
    first = FRAME.assign(start=0, time=FRAME["time"] / 3, dead=0)
    halves = pd.concat([first, FRAME.assign(start=first["time"])], ignore_index=True)
    fit = cv.fit(halves, "Surv(start, time, dead) ~ g")
    text = Visit(fit.data, Analysis(model=fit.spec, exposure="g"), "model").text
    assert "pieces of follow-up" in text and "Ticks" not in text and "reverse Kaplan" not in text

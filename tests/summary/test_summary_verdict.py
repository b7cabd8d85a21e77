"""The verdict's rules, its sentences, and the page that shows them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import engine as cv
from benchmarks.verdicts import tally
from engine.analysis import NamedModel
from engine.model.estimates import estimate_from
from engine.summary.changes import change_of_errors, change_of_estimate
from tests.driving import Visit
from tests.support import SHARED
from ui import navigation
from ui.views import numbers
from ui.views.chart import Arrow
from ui.views.plots import ForestRow, forest
from ui.views.summary import points, summary, words


def study_of(data, formula, exposure="e", kept=(), design="observational", **options):
    fit = cv.fit(data, formula, **options)
    kept = tuple(NamedModel(each, cv.fit(fit.data, each, **options).spec) for each in kept)
    return cv.Study(fit.data, cv.Analysis(model=fit.spec, exposure=exposure, kept=kept, design=design))


def said(study):
    finding = words.verdict_finding(summary.verdict_of(study))
    return f"{finding.text} {finding.detail}"


def columns(rows):
    rng = np.random.default_rng(1)
    return rng, pd.DataFrame({"e": rng.integers(0, 2, rows), "x": rng.normal(size=rows)})


@pytest.mark.parametrize(
    ("main", "other", "change"),
    [
        ((1.2, 1), (-1.2, 1), None),  # null either way
        ((2.05, 1), (1.9, 1), None),  # across 0.05 by a hair
        ((2.5, 1), (1.5, 2), None),  # only noisier
        ((50, 1), (53, 1), None),  # beyond chance, and small
        ((3, 1), (1, 1.1), "certainty"),
        ((3, 1), (-0.1, 1.1), "certainty"),
        ((0.5, 1), (3, 1.1), "certainty"),
        ((3, 1), (-3, 1.1), "sign"),
        ((5, 1), (8, 1.1), "size"),
    ],
)
def test_what_counts_as_a_change(main, other, change):
    assert change_of_estimate(estimate_from(*main, 0.95), estimate_from(*other, 0.95)) == change


@pytest.mark.parametrize(
    ("value", "error", "change"),
    [(2.05, 1.1, None), (2.6, 1.45, "certainty"), (9, 2, "certainty"), (1, 3, None)],
)
def test_what_counts_as_other_errors(value, error, change):
    assert change_of_errors(estimate_from(value, 1, 0.95), estimate_from(value, error, 0.95)) == change


def test_correct_models_hold_and_faults_do_not():
    assert tally(20, "logistic", 400, True)["holds"] >= 18
    assert tally(4, "linear", 500, False, "bent confounder")["curved_confounders"] == 4
    assert tally(4, "linear", 500, False, "outliers")["without_influential"] >= 3


@pytest.mark.parametrize("design", ["observational", "case_control"])
def test_non_collapsibility_is_no_disagreement(design):
    rng, frame = columns(4000)
    frame["y"] = rng.random(4000) < special.expit(1.2 * frame["e"] + 3 * frame["x"])
    for main, kept in (("y ~ e + x", "y ~ e"), ("y ~ e", "y ~ e + x")):
        judged = summary.verdict_of(study_of(frame, main, kept=[kept], design=design))
        own, theirs = (judged.found[name].estimate.estimate for name in ("main", f"kept: {kept}"))
        assert max(own / theirs, theirs / own) > 1.8
        assert judged.holds and not any(row.change for row in judged.found.rows)


def test_a_kept_model_counts_only_if_it_allows_for_more():
    rng, frame = columns(1000)
    frame["x"] += frame["e"]
    frame["y"] = 2 * frame["x"] - frame["e"] + rng.normal(size=1000)
    assert "depends on the analysis. In the model “y ~ e + x”, the association reverses" in said(
        study_of(frame, "y ~ e", kept=["y ~ e + x"])
    )
    adjusted = said(study_of(frame, "y ~ e + x", kept=["y ~ e"]))
    assert adjusted.startswith("The answer holds") and "since it does not adjust for x." in adjusted


def test_a_flagged_check_that_nothing_meets_leaves_the_answer_open():
    rng, frame = columns(1500)
    crossing = frame.assign(time=rng.weibull(1 + 2 * frame["e"]), dead=1)
    assert "proportional hazards (e) is in doubt" in said(study_of(crossing, "Surv(time, dead) ~ e + x"))
    spread = frame.assign(k=rng.negative_binomial(2, 2 / (2 + np.exp(frame["e"] / 2))))
    assert "dispersion is in doubt" in said(study_of(spread, "k ~ e + x", family="poisson"))
    frame["y"] = frame["e"] + rng.normal(size=1500)
    apart = frame.assign(x=frame["x"] + 3 * frame["e"])
    assert said(study_of(apart, "y ~ e + x")).startswith(
        "The answer is open: the groups of e overlap poorly."
    )
    # Both quartiles of a U lie at one height, so the comparison alone would hold.
    valley = frame.assign(y=frame["x"] ** 2 + rng.normal(size=1500))
    mirrored = pd.concat([valley, valley.assign(x=-valley["x"])], ignore_index=True)
    bent = said(study_of(mirrored, "y ~ x", "x"))
    assert bent.startswith("The answer is open: the model misses a bend in x")
    assert "With x as a curve, the difference" in bent


def test_the_narrow_robust_interval_of_a_tiny_group_is_no_finding():
    rng, frame = columns(300)
    frame = frame.assign(e=frame.index == 0, y=np.r_[1, rng.normal(size=299)])
    robust = summary.alternatives_of(study_of(frame, "y ~ e"))["robust_errors"]
    assert robust.judged[0].covers_zero and not robust.estimate.covers_zero and robust.change is None


def test_slow_analyses_wait_to_be_asked_for(monkeypatch):
    monkeypatch.setattr("engine.summary.alternatives._QUICK_IMPUTATION", 1)
    rng, frame = columns(200)
    frame = frame.assign(y=rng.normal(size=200), x=frame["x"].mask(frame.index < 20))
    study = study_of(frame, "y ~ e + x")
    assert (
        "Not tried, being slow: missing values imputed." in words.verdict_line(summary.verdict_of(study)).text
    )
    asked = replace(study, analysis=study.analysis.with_setting(summary.THOROUGH, True))
    assert summary.alternatives_of(asked)["imputed"].n == 200


@pytest.mark.parametrize("name", [name for name, each in cv.EXAMPLES.items() if each.analysis.exposure])
def test_every_example_has_a_summary_whose_points_lead_somewhere(name):
    study = cv.Study(cv.EXAMPLES[name].data, cv.EXAMPLES[name].analysis)
    verdict, figure, *_ = summary.report(study)
    judged = summary.verdict_of(study)
    assert (verdict.tone == "fine") == judged.holds
    assert len(figure.charts[0].beside) == len(judged.found.rows)
    places = [each.place for each in (*points.checked(judged), *points.unknown(study, judged.found))]
    assert {place.partition("/")[0] for place in places} <= set(navigation.TITLES)


@pytest.mark.skipif(not (SHARED / "files").is_dir(), reason="needs the third-party data")
def test_creatinine_as_a_curve_reaches_the_headline_and_its_button_mends_it():
    data = cv.read_table(SHARED / "files" / "support1000.xlsx")
    study = study_of(data, "hospdead ~ crea + age + sex + dzclass + meanbp + alb + bili + pafi", "crea")
    visit = Visit(study.source, study.analysis, page="model")
    assert (
        "With crea as a curve, the odds ratio across its quartiles (0.9 to 2.1) is 3.00, not 1.19."
        in visit.text
    )
    assert "From 418 rows, with 130 events." in visit.go("summary").text
    visit.click("Enter crea as a curve")
    assert "rcs(crea, 4)" in visit.study.fit.formula
    assert "3.00 times as high" in visit.text and "With crea as a curve" not in visit.text


def test_a_slopes_verdict_quotes_the_figures_of_the_forest():
    rng, frame = columns(600)
    frame["y"] = np.tanh(3 * frame["x"]) + rng.normal(size=600) / 2
    study = study_of(frame, "y ~ x", "x")
    verdict, figure, *_ = summary.report(study)
    main, curve, *_ = figure.charts[0].beside.values()
    assert f"is {curve}, against {main} in the main model" in verdict.text
    slope, (low, high) = np.polyfit(frame["x"], frame["y"], 1)[0], frame["x"].quantile([0.25, 0.75])
    assert f"the main model's {slope * (high - low):.2f} is {slope:.3f} per 1 unit" in figure.caption


def test_a_kept_model_is_drawn_with_the_marginal_figures_that_are_quoted():
    rng, frame = columns(1500)
    frame["x"] += frame["e"]
    frame["y"] = rng.random(1500) < special.expit(2 * frame["x"] - frame["e"])
    verdict, figure, *_ = summary.report(study_of(frame, "y ~ e", kept=["y ~ e + x"]))
    *_, main, kept = figure.charts[0].beside.values()
    assert f"the marginal odds ratio is {kept}, against {main}" in verdict.text


def test_a_verdict_on_part_of_the_headline_says_which_part():
    rng, frame = columns(300)
    frame = frame.assign(arm=np.resize(["a", "b", "c"], 300), noise=np.repeat(rng.normal(size=100), 3))
    levels = frame.assign(y=frame["noise"] + 2 * (frame["arm"] == "b"))
    assert said(study_of(levels, "y ~ arm", "arm")).startswith("For arm (c vs a), the answer holds")
    modified = frame.assign(y=frame["e"] * (2 + frame["x"]) + rng.normal(size=300))
    assert said(study_of(modified, "y ~ e * x")).startswith("Averaged over x, the answer holds")


def test_an_answer_that_one_row_carries_does_not_hold():
    rng, frame = columns(200)
    frame["e"] = frame.index < 60
    one_event = frame.assign(y=(frame.index == 0) | (frame.index > 150))
    alone = frame.assign(e=frame.index == 0, y=np.r_[9, rng.normal(size=199)])
    for data in (one_event, alone):
        assert "open: there is no estimate without the most influential row" in said(study_of(data, "y ~ e"))


def test_outliers_that_mask_each_other_change_the_answer():
    rng, frame = columns(1000)
    frame = frame.assign(e=frame.index < 50, y=rng.normal(size=1000))
    frame.loc[:6, "y"] = 7
    row = summary.alternatives_of(study_of(frame, "y ~ e"))["without_influential"]
    assert row.change and set(row.removed) < set(frame.index[:8])


def test_evidence_on_the_line_is_called_borderline():
    spread = np.resize([-1.0, 1], 100)
    frame = pd.DataFrame({"e": np.repeat([0, 1], 100), "y": np.r_[spread, spread + 0.279]})  # P = 0.051
    assert "no clear association, but the evidence is borderline." in said(study_of(frame, "y ~ e"))
    assert "borderline" not in said(study_of(frame.assign(y=np.r_[spread, spread + 1]), "y ~ e"))


@pytest.mark.parametrize("ratio", [True, False])
def test_a_huge_interval_is_cut_with_arrows_and_keeps_its_numbers(ratio):
    ends = np.array([(1, 0.5, 1.5), (1.1, 0.2, 2), (2, -30, 34)])
    main, usual, huge = np.exp(ends) if ratio else ends
    rows = [ForestRow("main", *main, summary=True), ForestRow("usual", *usual), ForestRow("huge", *huge)]
    chart = forest(rows, "", ratio)
    low, high = np.log(chart.x.range) if ratio else chart.x.range
    assert -3 < low < 0 and 2 < high < 5
    assert [mark.end[1] for mark in chart.marks if isinstance(mark, Arrow)] == [2, 2]
    assert chart.beside[2] == numbers.interval(*huge, ratio)
    assert not any(isinstance(mark, Arrow) for mark in forest(rows[:2], "", ratio).marks)


@pytest.mark.parametrize(
    ("column", "cause", "named"),
    [
        ("cause_of_death", "Colorectal cancer", "death from Colorectal cancer"),
        ("cause_of_death", "Cancer death", "Cancer death"),
        ("first_event", "Colorectal cancer", "Colorectal cancer"),
    ],
)
def test_a_cause_of_death_is_said_as_a_death(column, cause, named):
    rng, frame = columns(90)
    frame = frame.assign(time=rng.exponential(size=90), **{column: np.resize(["Alive", cause, "Other"], 90)})
    study = study_of(frame, f"Surv(time, {column}) ~ e", event=cause, censored="Alive")
    assert f"hazard of {named} is" in summary.answer_of(study)[0].text

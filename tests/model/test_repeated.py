"""Mixed models and GEE against R, and against refits by brute force."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.repeated import coverage, trial
from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.diagnostics.assumptions import check_assumptions
from engine.errors import CovaryError
from engine.fitting import fit, fit_model
from engine.inference.compare import compare_models
from engine.inference.predict import predict
from engine.inference.term_tests import term_tests
from engine.influence.dfbeta import influence
from engine.model import random_slopes, reml
from engine.model.refit import Refits
from engine.questions.slopes import about_slopes
from tests.driving import Visit
from tests.support import TESTS

R = json.loads((TESTS / "r" / "repeated.json").read_text())
VISITS = pd.read_csv(TESTS / "r" / "repeated.csv")
GEE = {"cluster": "id", "correlation": "exchangeable"}
KINDS = {
    "intercept": ("y ~ {} + (1 | id)", {}),
    "slope": ("y ~ {} + (time | id)", {}),
    "logistic": ("ill ~ {}", GEE),
    "rates": ("falls ~ {} + offset(log(weeks))", GEE),
}


def fit_visits(kind, terms, data=VISITS):
    formula, options = KINDS[kind]
    return fit(data, formula.format(terms), **options)


@pytest.mark.parametrize("case", R["mixed"], ids=lambda case: case["formula"])
def test_mixed_models_match_lme(case):
    model = fit(VISITS, case["formula"])
    table, stats = model.coefficients, model.stats
    assert_allclose(table[["estimate", "std_error"]].T, [case["estimate"], case["std_error"]], 1e-6)
    assert_allclose(model.df_for(model.coefficient_gradients), case["df"])
    assert_allclose(table["p_value"], case["p_value"], 1e-4, 1e-12)
    spreads = [stats[name] for name in ("sd_intercept", "sd_slope", "sd_residual") if name in stats]
    assert_allclose(spreads, [*case["sd"], case["sigma"]], 1e-5)
    assert_allclose(stats.get("effects_correlation", 1), case["correlation"], atol=1e-5)
    assert_allclose(np.sort(model.plotted_residuals)[:10], case["residuals"], 1e-5)
    tests, terms = term_tests(model, 1), len(model.spec.terms)
    assert_allclose(tests["statistic"], case["f"][-terms:], 1e-5)
    assert_allclose(tests["p_value"], case["f_p"][-terms:], 1e-4, 1e-12)


@pytest.mark.parametrize(
    "case", R["gee"], ids=lambda case: f"{case['formula']} {case['family']} {case['most']}"
)
def test_gee_matches_geeglm(case):
    model = fit(VISITS[VISITS["id"] <= case["most"]], case["formula"], case["family"], **GEE)
    assert_allclose(
        model.coefficients[["estimate", "std_error"]].T, [case["estimate"], case["std_error"]], 1e-6
    )
    assert_allclose(model.stats["working_correlation"], case["alpha"], 1e-6)
    assert any("bias-reduced" in note for note in model.notes) == (case["most"] < 30)


@pytest.mark.parametrize("kind", KINDS)
def test_refits_keep_the_design(kind):
    model = fit_visits(kind, "arm + time + age")
    crude = Refits(model).model(model.spec.terms[:1])
    alone = fit_visits("intercept" if kind == "slope" else kind, "arm")  # a slope leaves with its column
    assert_allclose(crude.coefficients, alone.coefficients, 1e-6)
    weights = next(model.sample.resamples(2, seed=1))
    for copies, parameters in zip(weights, Refits(model, weights).parameters(), strict=True):
        drawn = model.frame.loc[model.rows.repeat(copies.astype(int))]
        drawn = drawn.assign(id=drawn["id"] + 1000 * drawn.groupby(level=0).cumcount()).reset_index(drop=True)
        expected = fit_visits(kind, "arm + time + age", drawn).estimates
        assert_allclose(model.coefficient_gradients @ parameters, expected, 1e-6)
    for attempt in (lambda: Refits(model).full, Refits(model).with_columns):
        with pytest.raises(CovaryError, match="not available"):
            attempt()


@pytest.mark.parametrize("kind", KINDS)
def test_a_missed_bend_is_found_and_the_rows_are_allowed_for(kind):
    checks = check_assumptions(fit_visits(kind, "arm + time + x"), "arm")
    assert checks.loc["independence", "verdict"] == "fine" and not checks.loc["linearity", "flagged"]
    bent = VISITS.assign(y=VISITS["y"] + VISITS["x"] ** 2, ill=(VISITS["x"].abs() > 0.7) * 1.0)
    bent["falls"] += 6 * bent["ill"]
    assert check_assumptions(fit_visits(kind, "arm + time + x", bent)).loc["linearity", "flagged"]


def test_a_new_persons_interval_has_every_variance():
    model = fit_visits("slope", "time")
    found, stats = predict(model, {"time": 5}), model.stats
    level, slope = stats["sd_intercept"], 5 * stats["sd_slope"]
    variance = (
        level**2 + slope**2 + 2 * stats["effects_correlation"] * level * slope + stats["sd_residual"] ** 2
    )
    error = model.standard_errors(np.array([1, 5]) @ model.coefficient_gradients)
    ratio = (found.pred_high - found.estimate) / (found.conf_high - found.estimate)
    assert_allclose(ratio, np.sqrt(1 + variance / error**2), 0.03)


def steep_lines(seed, levels=3):
    """Sixty people at the same ten times, whose slopes differ by a hundred times the error."""
    rng, person, time = np.random.default_rng(seed), np.arange(600) // 10, np.arange(600) % 10.0
    level, slope = rng.normal(size=(2, 60))[:, person]
    return pd.DataFrame(
        {"id": person, "time": time, "y": levels * level + 100 * slope * time + rng.normal(size=600)}
    )


@pytest.mark.parametrize("seed", range(12))
def test_very_unequal_variances_give_the_mean_of_peoples_own_lines(seed):
    rows = steep_lines(seed)
    lines = np.polyfit(np.arange(10), rows["y"].to_numpy().reshape(60, 10).T, 1)[::-1]
    table = fit(rows, "y ~ time + (time | id)").coefficients
    assert_allclose(table["estimate"], lines.mean(axis=1), 1e-6)
    assert_allclose(table["std_error"], lines.std(axis=1, ddof=1) / np.sqrt(60), 1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_differing_slopes_are_noticed_however_steep(seed):
    rows = steep_lines(seed, levels=0.2)
    assert "own slope on time" in asked_of(rows, "y ~ time + (1 | id)")[1][0].text


@pytest.mark.parametrize("seed", range(10))
def test_among_many_people_robust_errors_screen_out_no_slope_that_is_called_for(seed, monkeypatch):
    rng, person = np.random.default_rng(seed), np.arange(8000) // 4
    x, z = [rng.normal(size=8000), rng.lognormal(size=8000)][seed % 2], rng.normal(size=8000)
    level, slope = rng.normal(size=(2, 2000))[:, person]
    y = level + 0.06 * seed * slope * x / x.std() + rng.normal(size=8000)
    rows = pd.DataFrame({"id": person, "x": x, "z": z, "y": y})
    screened = asked_of(rows, "y ~ x + z + (1 | id)")[1]
    monkeypatch.setattr(random_slopes, "_MANY_PEOPLE", np.inf)
    assert screened == asked_of(rows, "y ~ x + z + (1 | id)")[1]
    assert seed not in (0, 9) or len(screened) == (seed == 9)


@pytest.mark.parametrize("levels", [0, 0.05, 1, 30])
@pytest.mark.parametrize("slopes", [0, 0.05, 1, 30])
def test_the_shortcuts_for_many_people_lead_to_the_same_maximum(levels, slopes, monkeypatch):
    rng, person = np.random.default_rng([int(20 * levels), int(20 * slopes)]), np.arange(6000) // 3
    (level, slope, arm), x = rng.normal(size=(3, 2000))[:, person], rng.normal(size=6000)
    y = arm + x + levels * level + slopes * slope * x + rng.normal(size=6000)
    rows, formula = pd.DataFrame({"id": person, "x": x, "arm": arm, "y": y}), "y ~ x + arm + (x | id)"
    monkeypatch.setattr("engine.families.mixed._PILOT", 100)
    rough = fit(rows, formula).coefficients
    monkeypatch.setattr("engine.families.mixed._PILOT", np.inf)
    monkeypatch.setattr(reml, "_AMPLE_PEOPLE", np.inf)
    assert_allclose(rough.iloc[:, :2], fit(rows, formula).coefficients.iloc[:, :2], 1e-6)


def test_a_pilot_whose_people_all_share_one_arm_does_no_harm(monkeypatch):
    rng, person = np.random.default_rng(1), np.arange(900) // 3
    rows = pd.DataFrame({"id": person, "arm": person >= 150, "y": rng.normal(size=300)[person]})
    rows["y"] += rng.normal(size=900)
    plain = fit(rows, "y ~ arm + (1 | id)").coefficients
    monkeypatch.setattr("engine.families.mixed._PILOT", 20)
    assert_allclose(fit(rows, "y ~ arm + (1 | id)").coefficients.iloc[:, :2], plain.iloc[:, :2], 1e-6)


def test_a_zero_variance_gives_least_squares_and_a_note():
    rows = VISITS.dropna()
    rows = rows.assign(y=rows["y"] - 0.9 * rows.groupby("id")["y"].transform("mean"))
    model = fit_visits("intercept", "x", rows)
    assert_allclose(model.coefficients.iloc[:, :2], fit(rows, "y ~ x").coefficients.iloc[:, :2], 1e-7)
    assert any("estimated as zero" in note for note in model.notes)
    assert not any("boundary" in note for note in fit_visits("slope", "time").notes)


def test_models_are_compared_by_wald_tests_and_only_within_a_design():
    small, large = (fit_visits("intercept", terms) for terms in ("time", "time + arm"))
    found = compare_models({"small": small, "large": large, "plain": fit(VISITS, "y ~ time + arm")})
    assert_allclose(found.tests[0].test.p_value, term_tests(large).loc["arm", "p_value"])
    assert found.tests[1].test is None and "aic" not in found.table


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("age ~ time + (1 | id)", {}, "not measured repeatedly"),
        ("y ~ time + (age | id)", {}, "in which age changes"),
        ("y ~ time + (arm | id)", {}, "must be numeric"),
        ("y ~ time + (1 | place)", {}, "at least 3 people"),
        ("y ~ time + (1 | row)", {}, "No value of row repeats"),
        ("y ~ factor(id) + (1 | id)", {}, "cannot be a predictor"),
        ("y ~ time + (1 | id)", {"se": "HC3"}, "cannot be robust"),
        ("ill ~ time + (1 | id)", {"family": "logistic"}, "does not take random effects"),
        ("falls ~ time", {"family": "negative_binomial", **GEE}, "does not take a working correlation"),
        ("ill ~ x + same", GEE, "separation"),
    ],
)
def test_refusals_name_the_cause(formula, options, message):
    with pytest.raises(CovaryError, match=message):
        fit(VISITS.assign(row=VISITS.index, same=VISITS["ill"]), formula, **options)


@pytest.mark.parametrize("model", ["random intercept", "logistic GEE"])
def test_intervals_cover(model):
    assert coverage(model, people=20, studies=100).between(0.89, 0.99).all()


@pytest.mark.parametrize("kind", KINDS)
def test_influence_is_by_person_and_near_exact_refits(kind):
    model = fit_visits(kind, "arm + time")
    found = influence(model).dfbetas["time"]
    assert len(found) == model.stats["people"]
    falls = [
        model.estimates[-1] - fit_visits(kind, "arm + time", VISITS[VISITS["id"] != person]).estimates[-1]
        for person in model.frame.loc[found.index[:15], "id"]
    ]
    error = model.coefficients.loc["time", "std_error"]
    assert_allclose(found[:15], np.array(falls) / error, rtol=0.3, atol=0.03)


@pytest.mark.parametrize(("level", "slope"), [(0, 0), (0, 30), (300, 0), (300, 3)])
def test_very_unequal_variances_give_the_balanced_closed_form(level, slope):
    """With the same times for all, the average slope is the mean of people's own, whatever the variances."""
    random, time = np.random.default_rng(5), np.arange(4.0)
    for _ in range(5):
        y = random.normal(size=(12, 4)) + random.normal(size=(12, 2)) * [level, slope] @ [np.ones(4), time]
        rows = pd.DataFrame({"id": np.repeat(range(12), 4), "time": np.tile(time, 12), "y": y.ravel()})
        model, own = fit_visits("slope", "time", rows), np.polyfit(time, y.T, 1)[0]
        assert_allclose(model.estimates[1], own.mean(), 1e-6)
        if not any("boundary" in note for note in model.notes):
            assert_allclose(model.coefficients.loc["time", "std_error"], own.std(ddof=1) / np.sqrt(12), 1e-5)


@pytest.mark.parametrize("kind", ["slope", "logistic"])
def test_the_pages_count_people_or_say_why_not(kind):
    data = as_dataset(VISITS)
    terms = "arm + time + age" if kind == "slope" else "arm + time"  # a slope's column makes no subgroups
    visit = Visit(data, Analysis(model=fit_visits(kind, terms, data).spec, exposure="arm"), "explore")
    assert "All (n = 60)" in visit.text
    for page, said in {
        "model": "rows come from 60 people",
        "interactions": "Rows (people)",
        "confounding/stratified": "one person's rows can lie in several",
        "selection": "not available",
    }.items():
        visit.go(page)
        assert said in visit.text


def asked_of(rows, formula):
    model = fit(rows, formula)
    return model, list(about_slopes(model.data, model.spec))


def test_slopes_that_differ_are_asked_about_until_answered():
    rows = trial(np.random.default_rng(1), 60)
    model, (question,) = asked_of(rows, "sloped ~ arm + time + (1 | id)")
    own, (kept,) = fit(rows, "sloped ~ arm + time + (time | id)"), question.answers[1].steps
    assert model.notes[0] == question.note and question.answers[0].model == own.spec
    wider = own.coefficients.loc["time", "std_error"] / model.coefficients.loc["time", "std_error"]
    assert f"up to {wider:.1f} times" in question.evidence
    for data, spec in ((own.data, own.spec), (replace(model.data, notes=kept.notes), model.spec)):
        assert [each.text for each in about_slopes(data, spec)] == ["Can the effect of arm change with time?"]
    assert not asked_of(rows, "y ~ arm * time + (1 | id)")[1]


@pytest.mark.parametrize(
    ("answer", "own"), [("Give people their own slope", True), ("Keep one slope", False)]
)
def test_the_model_page_waits_for_an_answer_about_slopes(answer, own):
    model = fit(trial(np.random.default_rng(1), 60), "sloped ~ arm + time + (1 | id)")
    visit = Visit(model.data, Analysis(model=model.spec, exposure="time"), "model")
    assert "their own slope on time?" in visit.text and "60 people" not in visit.text
    text = visit.click(answer).click("No, average over all visits").text
    assert "60 people" in text and ("own slopes have an SD" in text) == own


@pytest.mark.parametrize("terms", ["visit + (1 | id)", "time + dose + (dose | id)"])
def test_gee_is_offered_for_a_slope_that_a_mixed_model_cannot_have(terms):
    rng = np.random.default_rng(1)
    rows = trial(rng, 150)
    rows = rows.assign(visit="v" + rows["time"].astype(str), dose=rng.normal(size=len(rows)))
    model, (question,) = asked_of(rows, f"sloped ~ {terms}")
    assert fit_model(model.data, question.answers[0].model).family.name == "linear_gee"

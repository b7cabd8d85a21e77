"""Conditional logistic regression, and Cox models with many strata, against R and brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import engine as cv
from engine.analysis import Analysis
from engine.confounding.signs import confounder_signs
from engine.model.refit import Refits
from engine.study import Study
from tests.driving import Visit
from tests.support import from_r, model_frame
from ui.export.methods import of_model
from ui.export.references import Citations
from ui.views.wording import adjustment

R = from_r("matched")
INFERT = pd.DataFrame(R["infert"]["rows"])
FORMULA = "case ~ spontaneous + induced + strata(stratum)"


def with_sets():
    frame = model_frame()
    row = np.arange(len(frame))
    return frame.assign(small=row // 3, unequal=np.floor(np.sqrt(2 * row)), large=row % 3)


@pytest.mark.parametrize("case", R["grid"], ids=lambda case: f"{case['terms']} in {case['sets']}")
def test_agrees_with_clogit(case):
    fit = cv.fit(with_sets(), f"yes ~ {case['terms']} + strata({case['sets']})")
    table = fit.coefficients
    assert fit.n == case["n"]
    assert table["estimate"].tolist() == approx(case["estimates"], rel=1e-6)
    assert table["std_error"].tolist() == approx(case["se"], rel=1e-6)
    assert table[["conf_low", "conf_high"]].to_numpy() == approx(np.array(case["limits"]), rel=1e-6)
    assert [fit.stats["aic"], fit.stats["bic"]] == approx([case["aic"], case["bic"]], rel=1e-6)
    assert cv.term_tests(fit, 1)["statistic"].tolist() == approx(case["type1"], abs=1e-6)


def test_infert():
    found = cv.exposure_effect(cv.fit(INFERT, FORMULA), "spontaneous")
    assert np.exp(found.with_limits) == approx([7.29, 3.65, 14.5], rel=3e-3)


def test_chances_are_those_of_every_choice_of_cases():
    fit = cv.fit(with_sets()[:40], "yes ~ x + strata(unequal)")
    expected = np.zeros(fit.n)
    for rows in fit.frame.groupby("unequal").indices.values():
        choices = [list(each) for each in combinations(rows, int(fit.response.y[rows].sum()))]
        odds = np.exp([fit.linear_predictor[each].sum() for each in choices])
        for each, share in zip(choices, odds / odds.sum(), strict=True):
            expected[each] += share
    assert fit.fitted == approx(expected, abs=1e-12)


def test_pairs_give_the_ratio_of_discordant_ones_and_count_the_rest():
    exposed = [1, 0] * 12 + [0, 1] * 4 + [1, 1] * 5 + [1, 0]
    frame = pd.DataFrame({"x": exposed, "case": [1, 0] * 21 + [0, 0], "pair": np.arange(44) // 2})
    fit = cv.fit(frame, "case ~ x + strata(pair)")
    assert np.exp(fit.estimates) == approx([3])
    assert fit.notes[-1] == (
        "6 of 22 matched sets carry no information: in 1 a case or a control is lacking, and in 5 the "
        "rows agree on every predictor."
    )


@pytest.mark.parametrize("sets", ["small", "unequal"])
def test_a_resample_draws_whole_sets(sets):
    fit = cv.fit(with_sets(), f"yes ~ b + x + strata({sets})")
    weights = next(fit.sample.resamples(2, 1))
    for copies, found in zip(weights.astype(int), Refits(fit, weights).parameters(), strict=True):
        assert (pd.Series(copies, fit.rows).groupby(fit.frame[sets]).nunique() == 1).all()
        frame = fit.frame.loc[fit.rows.repeat(copies)]
        frame = frame.assign(copy=frame.groupby(level=0).cumcount()).reset_index(drop=True)
        whole = cv.fit(frame, f"yes ~ b + x + strata({sets}, copy)")
        assert fit.coefficient_gradients @ found == approx(whole.estimates, rel=1e-5)


def test_influence_goes_by_set():
    fit = cv.fit(INFERT, FORMULA)
    moves = cv.influence(fit).dfbetas * fit.coefficients["std_error"]
    assert moves.to_numpy() == approx(np.array(R["infert"]["dfbeta"]), abs=1e-8)
    step = cv.stepped_refits(fit, "spontaneous", [2]).steps[0]
    rest = INFERT[~INFERT["stratum"].isin(fit.frame.loc[list(step.rows), "stratum"])]
    assert (len(rest), step.estimate.estimate) == (242, approx(cv.fit(rest, FORMULA).estimates[0]))


def test_a_covariate_is_set_against_the_exposure_within_sets():
    change = cv.change_in_estimate(
        cv.fit(INFERT.assign(age=INFERT["age"] / 7), f"{FORMULA} + age"), "spontaneous"
    )
    within = INFERT - INFERT.groupby("stratum").transform("mean")
    expected = [within["spontaneous"].corr(within["induced"])]  # age was matched on, so it is no covariate
    assert confounder_signs(change)["correlation"].tolist() == approx(expected)


def test_the_crude_estimate_keeps_the_matching():
    change = cv.change_in_estimate(cv.fit(INFERT, FORMULA), "spontaneous")
    assert change.crude.estimate == approx(
        cv.fit(INFERT, "case ~ spontaneous + strata(stratum)").estimates[0]
    )
    assert change.covariates["column"].tolist() == ["induced"] and change.marginal is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cv.fit(INFERT, FORMULA, se="HC0"), "no robust or cluster errors"),
        (lambda: cv.fit(INFERT, FORMULA, firth=True), "for independent, unweighted rows"),
        (lambda: cv.fit(INFERT.assign(stratum=range(248)), FORMULA), "None of the 248 sets"),
        (lambda: cv.fit(INFERT.assign(induced=INFERT["case"]), FORMULA), "separation"),
        (lambda: cv.adjusted_means(cv.fit(INFERT, FORMULA), "induced"), "no risks"),
        (lambda: cv.stratum_estimates(cv.fit(INFERT, FORMULA), "induced", "age"), "strata already"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cv.CovaryError, match=message):
        call()


def test_cox_takes_any_number_of_strata():
    frame = pd.concat([model_frame()] * 3, ignore_index=True).assign(pair=np.arange(900) // 2 % 401)
    formula = "Surv(time, dead) ~ b + x + g + strata(pair)"
    fit, robust = cv.fit(frame, formula), cv.fit(frame, formula, se="HC0")
    assert fit.estimates == approx(R["cox"]["estimates"], rel=1e-6)
    assert fit.coefficients["std_error"].tolist() == approx(R["cox"]["se"], rel=1e-6)
    assert robust.coefficients["std_error"].tolist() == approx(R["cox"]["robust"], rel=1e-6)
    with pytest.raises(cv.CovaryError, match="baseline hazard for each stratum"):
        cv.adjusted_means(fit, "b", time=3)


def test_survival_and_bootstraps_take_many_strata_that_are_not_small():
    random, n = np.random.default_rng(1), 6000
    frame = pd.DataFrame({"x": random.integers(0, 2, n), "ward": np.arange(n) % 250, "dead": 1})
    frame["time"] = random.exponential(np.exp(-0.5 * frame["x"] - frame["ward"] / 250))
    fit, risk = cv.fit(frame, "Surv(time, dead) ~ x + strata(ward)", ties="breslow"), []
    ratio = np.exp(fit.estimates[0])
    for _, ward in frame.sort_values("time", ascending=False).groupby("ward"):
        hazard = (1 / (ratio ** ward["x"]).cumsum())[ward["time"] <= 0.4].sum()
        risk.append(np.exp(-hazard * np.array([1, ratio])))
    assert cv.adjusted_means(fit, "x", time=0.4)["estimate"].tolist() == approx(np.mean(risk, axis=0))
    assert cv.bootstrap(fit, 100)["std_error"].item() == approx(
        fit.coefficients["std_error"].item(), rel=0.25
    )


def test_strata_beyond_sixteen_bits_stay_apart():
    x = np.r_[[1, 0] * 30_000, [0, 1] * 10_000]
    frame = pd.DataFrame({"x": x, "time": [1, 2] * 40_000, "dead": [1, 0] * 40_000})
    fit = cv.fit(frame.assign(pair=np.arange(80_000) // 2), "Surv(time, dead) ~ x + strata(pair)")
    assert np.exp(fit.estimates) == approx([3])


def test_what_was_matched_on_is_held_fixed_and_not_adjusted_for():
    rows = INFERT.assign(parity=INFERT["stratum"] % 3)
    fit = cv.fit(rows, f"{FORMULA} + factor(parity)")
    assert [note for note in fit.notes if "parity" in note] == [
        "parity is the same within each matched set, so matching holds it fixed: it needs no coefficient."
    ]
    text = Visit(fit.data, Analysis(model=fit.spec, exposure="spontaneous", design="matched"), "model").text
    assert "within matched sets (which hold parity fixed) and adjusted for induced" in text
    said = of_model(Study(fit.data, Analysis(model=fit.spec, exposure="spontaneous")), Citations())
    assert "adjusted for induced. The matching held parity fixed." in said
    refused = Visit(fit.data, Analysis(model=fit.spec, exposure="parity", design="matched"), "model")
    assert "parity does not vary within any matched set" in " ".join(refused.errors)
    cox = cv.fit(rows, "Surv(age, case) ~ spontaneous + parity + strata(stratum)")
    assert adjustment(cox, "spontaneous") == "adjusted for stratum, with parity held fixed by the strata"

"""Weighting and doubly robust estimates: against stacked equations in R, a known truth, and refusals."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import engine as cv
from engine.confounding.methods import adjustments
from engine.confounding.propensity import WEIGHTINGS
from engine.inference.comparison import comparison
from tests.support import from_r, model_frame

R = from_r("propensity")
FRAME = model_frame().assign(stratum=lambda frame: frame["site"] > 20)
SURVEY = {"weights": "pt", "cluster": "site", "sampling_strata": "stratum"}
MEANS = {
    "linear": ("y ~ b + x + g", None, {}),
    "logged": ("log(y) ~ b * x + poly(w, 2)", None, {}),
    "logistic": ("yes ~ b * s + x", None, {}),
    "risk_ratio": ("yes ~ s + x + b", None, {"family": "poisson"}),
    "three_levels": ("k ~ g + x + s", "c", {"family": "poisson"}),
    "clustered": ("yes ~ b + x + g", None, {"cluster": "site"}),
    "survey": ("yes ~ g + x + b", "b", SURVEY),
}
HAZARDS = {
    "cox": ("Surv(time, dead) ~ b + x + g", None, {"ties": "breslow"}),
    "efron": ("Surv(time, dead) ~ b + x + strata(long)", None, {}),
    "survey_cox": ("Surv(time, dead) ~ g + x + b", "c", {"ties": "breslow", **SURVEY}),
}
PAIR = ["estimate", "std_error"]


def adjusted(formula, level=None, options=None, frame=FRAME):
    fit = cv.fit(frame, formula, **options or {})
    return adjustments(fit, comparison(fit, fit.spec.predictors[0], level))


@pytest.mark.parametrize("name", MEANS)
def test_estimates_and_errors_are_those_of_the_stacked_equations(name):
    formula, level, options = MEANS[name]
    fit = cv.fit(FRAME, formula, **options)
    for scale in ("difference",) if name == "logged" else ("difference", "ratio"):
        found = cv.adjustment_methods(fit, fit.spec.predictors[0], level=level, ratio=scale == "ratio")
        for method, expected in R[name].items():
            assert found.loc[method, PAIR].tolist() == approx(expected[scale], rel=1e-6), method


@pytest.mark.parametrize("name", HAZARDS)
def test_weighted_hazard_ratios_and_curves_are_rs(name):
    found = adjusted(*HAZARDS[name])
    assert "doubly_robust" not in found.estimates.index
    for method, expected in R[name].items():
        # With Efron's ties, a score residual is not quite the slope in the row's weight.
        assert found.estimates.loc[method, "estimate"] == approx(expected["log_ratio"][0], rel=1e-6)
        error = approx(expected["log_ratio"][1], rel=2e-3 if name == "efron" else 1e-6)
        assert found.estimates.loc[method, "std_error"] == error
        _, exposed = found.survival(method)
        assert exposed[PAIR].loc[:5].iloc[-1].tolist() == approx(expected["survival"], rel=1e-6)


def test_balance_and_effective_sizes_are_rs():
    found = adjusted("y ~ b + x + g")
    for method, expected in R["diagnostics"].items():
        assert found.balance[method].tolist() == approx(expected["balance"], abs=1e-8)
        assert found.spread.loc[method][:4].tolist() == approx(expected["size"] + expected["largest"])


def test_crude_and_regression_are_the_figures_of_the_other_pages():
    for formula in ("y ~ b + x + g", "log10(y) ~ b + x", "Surv(time, dead) ~ b + x + strata(s)"):
        fit = cv.fit(FRAME, formula)
        change, found = cv.change_in_estimate(fit, "b"), cv.adjustment_methods(fit, "b")
        assert found[:2][PAIR].to_numpy().ravel() == approx(
            [getattr(each, part) for each in (change.crude, change.marginal) for part in PAIR]
        )
        if fit.scale.ratio:
            ratios = cv.adjustment_methods(fit, "b", ratio=True)
            assert ratios["conf_low"].tolist() == approx(fit.scale.shown(found["conf_low"]).tolist())
            assert (np.log(ratios["estimate"]) / ratios["std_error"]).tolist() == approx(
                list(found["statistic"])
            )
    fit = cv.fit(FRAME, "yes ~ b + x + g")
    found = [cv.adjustment_methods(fit, "b", ratio=ratio).loc["regression"] for ratio in (False, True)]
    assert np.array(found) == approx(cv.adjusted_contrasts(fit, "b").to_numpy())


def test_poor_overlap_is_noted_in_python_too():
    children = cv.example("fev").frame
    (note,) = cv.adjustment_methods(cv.fit(children, "fev ~ smoke + age"), "smoke").attrs["notes"]
    assert note.startswith("Overlap is poor: 32.9%")
    assert cv.adjustment_methods(cv.fit(FRAME, "y ~ b + x"), "b").attrs["notes"] == ()


def test_a_table_of_counts_gives_what_its_people_do():
    people = FRAME[["yes", "b", "g"]].dropna()
    table = people.value_counts().reset_index()
    counted = adjusted("yes ~ b + g", None, {"frequency": "count"}, table)
    assert counted.estimates.to_numpy() == approx(adjusted("yes ~ b + g").estimates.to_numpy())


@pytest.mark.parametrize("formula", ["y ~ b + x + g", "yes ~ g + x + w", "Surv(time, dead) ~ b + x + g"])
def test_imputations_are_pooled_by_rubins_rules(formula):
    level = "c" if formula.startswith("yes") else None
    found = adjusted(formula, level, {"impute": 3, "seed": 1})
    each = [adjustments(fit, found.compared) for fit in found.fit.completed]
    pairs = [(found.estimates, [one.estimates for one in each])]
    if found.fit.supports("survival"):
        pairs.append((next(found.survival("overlap")), [next(one.survival("overlap")) for one in each]))
    for pooled, tables in pairs:
        values, errors = np.array([table[PAIR] for table in tables]).transpose(2, 0, 1)
        assert values.std(axis=0).max() > 0
        total = (errors**2).mean(axis=0) + 4 / 3 * values.var(axis=0, ddof=1)
        assert approx(np.array([values.mean(axis=0), np.sqrt(total)])) == pooled[PAIR].to_numpy().T
    assert found.balance.to_numpy() == approx(np.mean([one.balance for one in each], axis=0))


def simulated(curved_outcome, curved_exposure, n=40_000, seed=1):
    """The effect is 1 in everyone."""
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, n)
    a = random.random(n) < 1 / (1 + np.exp(-(0.8 * x - 1 + 0.6 * curved_exposure * (x**2 - 1.3))))
    return pd.DataFrame({"x": x, "a": a * 1, "y": a + x + curved_outcome * x**2 + random.normal(size=n)})


def test_doubly_robust_is_right_if_either_model_is():
    def estimates(*curves):
        return adjusted("y ~ a + x", frame=simulated(*curves)).estimates["estimate"]

    for curves, misled in (((True, False), "regression"), ((False, True), "weighting")):
        found = estimates(*curves)
        assert abs(found["doubly_robust"] - 1) < 0.04 < 0.1 < abs(found[misled] - 1)
    assert estimates(True, True)["doubly_robust"] > 1.5


@pytest.mark.parametrize(("group", "possible"), [(0, WEIGHTINGS[1:]), (1, WEIGHTINGS[2:])])
@pytest.mark.parametrize("level", ["z", 1])
def test_a_level_in_one_group_leaves_the_methods_that_do_not_need_it(group, possible, level):
    lone = (FRAME["b"] == group) & (FRAME.index % 9 == 0)
    frame = FRAME.assign(lone=np.where(lone, level, type(level)(0)))
    found = adjusted("y ~ b + x + lone", frame=frame).estimates.dropna()
    assert list(found.index) == ["crude", "regression", *possible]
    without = adjusted("y ~ b + x", frame=frame[~lone]).estimates
    assert found.loc[list(possible), PAIR].to_numpy() == approx(without.loc[list(possible), PAIR].to_numpy())


@pytest.mark.parametrize("term", ["only", "cut(low, 0.5)"])
def test_a_covariate_that_varies_only_in_a_third_group_is_left_out_of_the_propensity(term):
    third = FRAME["g"] == "b"
    frame = FRAME.assign(only=np.where(third, FRAME["s"], "f"), low=third * FRAME["b"] + FRAME["pt"] / 10)
    found, plain = (adjusted(f"y ~ g + x{more}", "c", frame=frame).estimates for more in (f" + {term}", ""))
    assert found.loc["overlap", PAIR].tolist() == approx(plain.loc["overlap", PAIR].tolist())


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("y ~ x + b", {}, "a number with many values"),
        ("y ~ old + x", {}, "above all x.*separation"),
        ("y ~ few + x", {}, "at least 10 in each group, but few is TRUE in only 9"),
        ("k ~ b + x + offset(log(pt))", {}, "for rates"),
        ("yes ~ b + x + strata(site)", {}, "case-control"),
        ("yes ~ b + x", {"firth": True}, "Firth"),
        ("grade ~ b + x", {"family": "ordinal"}, "categories above a cut"),
        ("y ~ b + x + (1 | site)", {}, "weighs rows by their correlation"),
        ("Surv(start, time, dead) ~ b + x", {}, "start and stop"),
        ("Surv(time, ending == 1) ~ b + x", {"censored": 0}, "competing events"),
        ("Surv(time, ending == 1) ~ b + x", {"censored": 0, "family": "fine_gray"}, "competing events"),
    ],
)
def test_refusals(formula, options, reason):
    frame = FRAME.assign(old=FRAME["x"] > 50, few=FRAME.index.isin(FRAME.dropna().index[:9]), start=0.5)
    with pytest.raises(cv.CovaryError, match=f"(?i){reason}"):
        adjusted(formula, None, options, frame)


def test_no_ratio_of_means_that_can_be_negative_and_no_risks_from_cases_and_controls():
    with pytest.raises(cv.CovaryError, match="no ratio"):
        cv.adjustment_methods(cv.fit(FRAME.assign(y=FRAME["y"] - 2), "y ~ b + x"), "b", ratio=True)
    with pytest.raises(cv.CovaryError, match="always 0 in one group"):
        cv.adjustment_methods(cv.fit(FRAME.assign(y=FRAME["y"] * FRAME["b"]), "y ~ b + x"), "b", ratio=True)
    with pytest.raises(cv.CovaryError, match="case-control"):
        cv.adjustment_methods(cv.fit(FRAME, "yes ~ b + x"), "b", "case_control")

"""Firth's logistic regression, against `logistf` and a plain search of the penalised likelihood."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special

import engine as cv
from benchmarks.simulated import cohort
from engine.fitting import fit_alike
from engine.inference.term_tests import overall_test
from engine.model import profile
from tests.support import from_r, model_frame

R = from_r("firth")
COUNTS = pd.DataFrame(R["sex2"]["counts"])
SEX2 = COUNTS.loc[COUNTS.index.repeat(COUNTS["count"])].drop(columns="count").reset_index(drop=True)
FORMULA = R["sex2"]["formula"]


def frame_of(case):
    if case is R["sex2"]:
        return SEX2
    frame = model_frame()
    quiet = frame["s"].mask((frame["yes"] == 0) & (frame.index < 30), "z")
    return frame.assign(quiet=quiet)[: case["rows"]]


@pytest.mark.parametrize("case", [*R["grid"], R["sex2"]], ids=lambda case: case["formula"])
def test_agrees_with_logistf(case):
    fit = cv.fit(frame_of(case), case["formula"], firth=True)
    found = fit.coefficients[["estimate", "std_error", "p_value", "conf_low", "conf_high"]].to_numpy()
    assert fit.n == case["n"]
    assert found == approx(np.array(case["table"]), rel=1e-6, abs=1e-7)
    assert overall_test(fit).statistic == approx(case["overall"], rel=1e-6)


def test_every_route_to_an_odds_ratio_is_the_profile():
    fit = cv.fit(SEX2, FORMULA, firth=True)
    row = fit.coefficients.loc["dia"]
    assert np.exp(row[["estimate", "conf_low", "conf_high"]]).tolist() == approx([22.1, 2.17, 3073], rel=1e-3)
    routes = (
        cv.exposure_effect(fit, "dia"),
        cv.lincom(fit, {"dia": 1}),
        cv.change_in_estimate(fit, "dia").adjusted,
    )
    for found in routes:
        assert [found.conf_low, found.conf_high] == approx([row["conf_low"], row["conf_high"]])
    test = cv.joint_test(fit, ["dia"])
    assert (test.p_value, test.method) == (approx(row["p_value"]), "penalised likelihood ratio χ²")


@pytest.mark.parametrize("rows", [100, 400, 3000])
def test_limits_found_from_walds_are_those_of_the_full_search(rows, monkeypatch):
    data, formula = cohort(rows, 4, messy=True, seed=rows), "sick ~ e * x1 + x2 + x3"
    fit = cv.fit(data, formula, firth=True)
    quick, untested = fit.coefficients, fit.linear_estimates(fit.coefficient_gradients, tested=False)
    monkeypatch.setattr(profile, "_QUICK_TRIES", 0)
    searched = cv.fit(data, formula, firth=True).coefficients.to_numpy()
    assert quick.to_numpy() == approx(searched, abs=1e-6)
    assert untested.to_numpy()[:, -2:] == approx(searched[:, -2:], abs=1e-6)


@pytest.mark.parametrize("seed", [9, 49, 95, 97])
def test_no_other_peak_lies_beyond_a_limit(seed):
    """Each of these samples has a limit that a search from the estimate alone finds too soon."""
    r = np.random.default_rng(seed)
    rows = r.choice([15, 25, 40, 60, 100])
    t, x, g = r.integers(2, size=rows), r.normal(size=rows), r.integers(2, size=rows)
    y = r.logistic(size=rows) < -1.5 + r.choice([1, 4]) * t + r.choice([0.5, 3]) * x
    matrix = np.column_stack([np.ones(rows), t, x, g, t * x])
    table = cv.fit(pd.DataFrame({"y": y, "t": t, "x": x, "g": g}), "y ~ t * x + g", firth=True).coefficients
    best = table["estimate"].to_numpy()

    def depth(others, place, value):
        eta = matrix @ np.insert(others, place, value)
        spread = special.expit(eta) * special.expit(-eta) + 1e-300
        penalty = np.linalg.slogdet(matrix.T * spread @ matrix)[1]
        return -2 * special.log_expit(np.where(y, eta, -eta)).sum() - max(penalty, -1e3)

    for place, limits in enumerate(table[["conf_low", "conf_high"]].to_numpy()):
        for limit in limits:
            starts = np.delete(best, place) + 3 * r.normal(size=(5, 4))
            least = min(optimize.minimize(depth, start, (place, limit)).fun for start in starts)
            assert least - depth(best[1:], 0, best[0]) > 3.83


def test_a_subgroup_without_events_is_said_to_rest_on_the_penalty():
    rows = SEX2.assign(site=np.where((SEX2["case"] == 0) & (SEX2.index % 4 == 0), "quiet", "busy"))
    (note,) = cv.subgroups(cv.fit(rows, "case ~ vic + age", firth=True), "vic", ["site"]).notes
    assert "site is quiet" in note and "penalty alone" in note


def test_a_smaller_model_has_its_own_penalty():
    """For one two-valued predictor, that adds a half to each cell."""
    crude = cv.change_in_estimate(cv.fit(SEX2, FORMULA, firth=True), "dia").crude
    (a, b), (c, d) = pd.crosstab(SEX2["dia"], SEX2["case"]).to_numpy() + 0.5
    assert crude.estimate == approx(np.log(a * d / (b * c)))
    alone = cv.exposure_effect(cv.fit(SEX2, "case ~ dia", firth=True), "dia")
    assert [*crude.with_limits, crude.std_error] == approx([*alone.with_limits, alone.std_error])


@pytest.mark.parametrize("rows", [8, 40, 400])
def test_limits_under_complete_separation(rows):
    """`logistf` does not converge here."""
    x = np.random.default_rng(rows).normal(size=rows)
    y, matrix = x > 0, np.column_stack([np.ones(rows), x])

    def height(intercept, slope):
        eta = intercept + slope * x
        spread = special.expit(eta) * special.expit(-eta)
        penalty = np.linalg.slogdet(matrix.T * spread @ matrix)[1] / 2
        return special.log_expit(np.where(y, eta, -eta)).sum() + penalty

    def profile(slope):
        grid, step = np.linspace(-3 - abs(slope), 3 + abs(slope), 401, retstep=True)
        near = max(grid, key=lambda intercept: height(intercept, slope))
        bounds = near - step, near + step
        return -optimize.minimize_scalar(lambda intercept: -height(intercept, slope), bounds=bounds).fun

    slope = cv.fit(pd.DataFrame({"x": x, "y": y}), "y ~ x", firth=True).coefficients.loc["x"]
    falls = [2 * (profile(slope["estimate"]) - profile(slope[end])) for end in ("conf_low", "conf_high")]
    assert falls == approx([3.841459] * 2, rel=1e-4)


def test_tiny_separated_samples_get_limits_that_agree_with_p():
    """Their penalised likelihoods often have several peaks."""
    random = np.random.default_rng(0)
    for rows in random.integers(12, 40, 40):
        frame = pd.DataFrame({"a": random.normal(size=rows) ** 3, "b": np.arange(rows) % 5 == 0})
        frame["y"] = random.random(rows) < special.expit(10 * frame["a"] + 3 * frame["b"])
        table = cv.fit(frame, "y ~ a + b", firth=True).coefficients
        assert table.notna().all(axis=None)
        assert ((table["conf_low"] * table["conf_high"] > 0) == (table["p_value"] < 0.05)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: cv.fit(SEX2, FORMULA, firth=True, se="HC0"), "no robust or cluster errors"),
        (lambda fit: cv.bootstrap(fit), "not bootstrapped"),
        (lambda fit: cv.adjusted_contrasts(fit, "dia"), "no profile limits"),
        (lambda fit: cv.stepwise(fit), "cannot be ranked"),
        (lambda fit: cv.stratum_estimates(fit, "dia", "age"), "Wald's errors"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cv.CovaryError, match=message):
        call(cv.fit(SEX2, FORMULA, firth=True))


@pytest.mark.parametrize("seed", [2, 8, 14])
def test_a_refit_of_nearly_separated_rows_reaches_the_peak_of_a_fresh_fit(seed):
    rng, n = np.random.default_rng(seed), 1500
    frame = pd.DataFrame(
        {"x": rng.standard_t(3, n), "z": rng.normal(size=n), "e": 1.0 * (rng.random(n) < 0.01)}
    )
    frame["g"] = rng.choice(list("abc"), n, p=[0.6, 0.39, 0.01])
    frame["y"] = 40 * frame["x"] + 3 * frame["e"] - 2 + rng.logistic(size=n) > 0
    parent = cv.fit(frame, "y ~ e + x + z + g", firth=True)
    fresh = cv.fit(frame, "y ~ e * quantiles(z, 3) + x + z + g", firth=True)
    assert fit_alike(parent, fresh.spec).estimates == pytest.approx(fresh.estimates, abs=1e-6)

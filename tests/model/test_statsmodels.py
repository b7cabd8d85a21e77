"""statsmodels finds the reported fits, and whatever is Covary's own equals statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from statsmodels.stats.multitest import multipletests

import engine as cv
from engine.inference.contrasts import holm
from engine.model.refit import Refits
from tests.support import fit_kind

wrapped = pytest.mark.parametrize(
    "kind", ["linear", "logistic", "risk_ratio", "poisson", "negative_binomial"]
)


@wrapped
@pytest.mark.parametrize("terms", ["b * x + g", "b + x + quiet"])
def test_a_reported_fit_never_calls_covarys_solver(data, kind, terms, monkeypatch):
    frame = data.frame.assign(quiet=np.where(data["yes"] + data["k"] == 0, "z", data["s"]))
    expected = fit_kind(frame, kind, terms).estimates
    for name in ("_least_squares", "_newton", "_bfgs"):
        monkeypatch.delattr(f"engine.model.solver.{name}")
    assert fit_kind(frame, kind, terms).estimates.tolist() == expected.tolist()


@wrapped
def test_the_batched_solver_equals_statsmodels(data, kind):
    fit = fit_kind(data, kind, "b * x + g")
    weights = next(fit.sample.resamples(3, seed=2))
    found = Refits(fit, weights).parameters() @ fit.coefficient_gradients.T
    for ours, copies in zip(found, weights.astype(int), strict=True):
        frame = fit.frame.loc[fit.rows.repeat(copies)]
        y, matrix = fit.response.y.repeat(copies), fit.layout.encode(frame)
        options = {"exposure": frame["pt"].to_numpy()} if "pt" in frame else {}
        model = {"linear": sm.OLS, "logistic": sm.Logit, "negative_binomial": sm.NegativeBinomial}
        theirs = model.get(kind, sm.Poisson)(y, matrix, **options)
        if kind == "negative_binomial":
            options = {"method": "newton", "start_params": np.r_[fit.estimates, fit.dispersion]}
            assert ours == approx(theirs.fit(disp=False, **options).params[:-1], rel=1e-5)
        else:
            assert ours == approx(theirs.fit(disp=False).params, rel=1e-6)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_equals_phreg(data, ties):
    fit = cv.fit(data, "Surv(time, dead) ~ b + x + g", ties=ties)
    theirs = sm.PHReg(fit.response.time, fit.layout.encode(fit.frame), fit.response.y, ties=ties).fit()
    assert (
        approx(np.array([theirs.params, theirs.bse]))
        == fit.coefficients[["estimate", "std_error"]].to_numpy().T
    )


def test_a_fit_that_throws_statsmodels_from_a_cold_start_still_reaches_the_maximum():
    frame = pd.DataFrame({"b": [0.0] * 199 + [1.0], "k": [1.0, 0.0] * 99 + [1.0, 5000.0]})
    rate = 100 / 199
    assert cv.fit(frame, "k ~ b", "poisson").estimates == approx(np.log([rate, 5000 / rate]))


def test_holm():
    p_values = np.random.default_rng(1).uniform(0, 0.2, 12).round(2)
    assert holm(p_values) == approx(multipletests(p_values, method="holm")[1])

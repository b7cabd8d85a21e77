"""Family × terms × standard errors against R, to 1e-6 relative."""

import numpy as np
import pytest
from pytest import approx

from engine.inference.term_tests import term_tests
from engine.model.shapes import harrell_knots
from tests.support import fit_kind, from_r

R = from_r("models")
grid = pytest.mark.parametrize("r", R["grid"], ids=lambda r: f"{r['kind']}: {r['terms']}")


def close(expected):
    return approx(expected, rel=1e-6, abs=1e-9)


@grid
def test_estimates_residuals_and_fit(data, r):
    fit = fit_kind(data, r["kind"], r["terms"])
    assert fit.n == r["n"]
    assert fit.coefficients["estimate"].tolist() == close(r["coef"])
    assert (fit.response.y - fit.fitted)[:4].tolist() == close(r["residuals"])
    for name in {"aic", "bic", "concordance", "theta", "deviance"} & set(r):
        assert fit.stats[name] == close(r[name]), name


@grid
def test_standard_errors(data, r):
    for kind, expected in r["se"].items():
        options = {"cluster": "site"} if kind == "cluster" else {"se": kind}
        if (r["kind"], kind) == ("risk_ratio", "classical"):
            expected = r["se"]["HC0"]
        assert fit_kind(data, r["kind"], r["terms"], **options).coefficients["std_error"].tolist() == close(
            expected
        ), kind


@pytest.mark.parametrize(
    "r", [r for r in R["grid"] if "type2" in r], ids=lambda r: f"{r['kind']}: {r['terms']}"
)
def test_term_tests(data, r):
    if r["kind"] != "risk_ratio":
        fit = fit_kind(data, r["kind"], r["terms"])
        assert term_tests(fit, 1)["statistic"].tolist() == close(r["type1"])
        assert term_tests(fit, 2)["statistic"].tolist() == close(r["type2"])
    if "wald2" in r:
        assert term_tests(fit_kind(data, r["kind"], r["terms"], se="HC3"))["statistic"].tolist() == close(
            r["wald2"]
        )


@pytest.mark.parametrize("kind", R["type3"])
def test_type_three_ignores_the_reference(data, kind):
    for reference in ({}, {"g": "c", "s": "m"}):
        fit = fit_kind(data, kind, "g * s + x", reference=reference)
        assert term_tests(fit, 3)["statistic"].tolist() == close(R["type3"][kind])


@pytest.mark.parametrize("r", R["knots"], ids=["small", "tied at zero", "few values"])
def test_knots_are_harrells(r):
    for wanted, expected in enumerate(r["knots"], 3):
        assert harrell_knots(np.array(r["x"], float), wanted).tolist() == close(expected)


def test_linear_cluster_errors_use_t_on_clusters_less_one(data):
    from scipy import stats

    row = fit_kind(data, "linear", "b + x", cluster="site", confidence=0.9).coefficients.loc["b"]
    df = data["site"].nunique() - 1
    assert row["p_value"] == close(2 * stats.t.sf(abs(row["statistic"]), df))
    assert row["conf_high"] == close(row["estimate"] + stats.t.ppf(0.95, df) * row["std_error"])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_agrees_with_statsmodels(data, ties):
    from statsmodels.duration.hazard_regression import PHReg

    from engine.fitting import fit

    ours = fit(data, "Surv(time, dead) ~ b + x", ties=ties)
    theirs = PHReg(ours.frame["time"], ours.frame[["b", "x"]], ours.frame["dead"], ties=ties).fit()
    assert ours.coefficients["estimate"].tolist() == close(list(theirs.params))
    assert ours.coefficients["std_error"].tolist() == close(list(theirs.bse))

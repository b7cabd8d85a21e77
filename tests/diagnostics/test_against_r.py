"""Every figure against R: see tests/r/diagnostics.R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import engine as cv
from engine.diagnostics.normality import normal_quantiles
from engine.diagnostics.residuals import standardised_residuals
from engine.diagnostics.variance import variance_trend
from engine.examples import example
from engine.fitting import fit
from engine.smooth import lowess
from tests.support import case, from_r

R = from_r("diagnostics")
SOME = [1, 2, 50, 120, 189]
FEV, BIRTHWT = example("fev").frame, example("birthwt").frame
ROTTERDAM = example("rotterdam").frame.assign(years=lambda frame: np.ceil(frame["days"] / 365))
MODELS = {
    "linear": (FEV, "fev ~ smoke * age + height + sex"),
    "logistic": (BIRTHWT, "low_weight ~ smoke + age + mother_weight + race"),
    "poisson": (BIRTHWT, "visits ~ age + mother_weight + race + offset(log(birth_weight))"),
    "negative_binomial": (BIRTHWT, "visits ~ age + mother_weight + race"),
    "cox": (ROTTERDAM, "Surv(days, death) ~ hormone + age + nodes + size"),
}


def model(family):
    return fit(*MODELS[family], family)


@pytest.fixture(scope="module")
def plain():
    return fit(FEV, "fev ~ smoke + age + height")


@pytest.mark.parametrize("family", MODELS)
def test_residuals(family):
    table = cv.residual_table(model(family))
    for kind, values in R["models"][family]["rows"].items():
        assert_allclose(table.loc[SOME, kind], values, rtol=1e-5)


@pytest.mark.parametrize("family", MODELS)
def test_generalised_vif(family):
    assert cv.vif(model(family))["gvif"].to_dict() == pytest.approx(R["models"][family]["gvif"], rel=1e-5)


@pytest.mark.parametrize("reference", ["a", "c"])
def test_vif_does_not_depend_on_the_reference_level(reference):
    path, expect = case("vif-with-factor")
    table = cv.vif(fit(pd.read_csv(path), "y ~ x + z + site", reference={"site": reference}))
    assert table["gvif"].to_dict() == pytest.approx(expect["gvif"], rel=1e-8)
    assert table["df"].to_dict() == expect["df"]
    assert np.sqrt(table["inflation"]).to_dict() == pytest.approx(expect["gvif_pow_1_over_2df"], rel=1e-8)


def test_standardised_residuals_and_their_quantiles(plain):
    values = standardised_residuals(plain)
    assert_allclose(values[SOME], R["standardised"], rtol=1e-8)
    assert_allclose(normal_quantiles(values).loc[SOME, "expected"], R["quantiles"], rtol=1e-8)


def test_partial_residuals(plain):
    assert_allclose(cv.partial_residuals(plain, "height").loc[SOME, "partial"], R["partial"]["linear"])
    found = cv.partial_residuals(model("logistic"), "age")
    assert_allclose(found.loc[SOME, "partial"], R["partial"]["logistic"], rtol=1e-6)


def test_added_variable(plain):
    assert_allclose(cv.added_variable(plain, "age").loc[SOME], R["added"], rtol=1e-8)


@pytest.mark.parametrize("family", MODELS)
def test_the_slope_of_an_added_variable_plot_is_the_coefficient(family):
    fitted = model(family)
    x, y = cv.added_variable(fitted, "age").to_numpy().T
    assert x @ y / (x @ x) == pytest.approx(fitted.coefficients.loc["age", "estimate"], rel=1e-5)


def test_spline_tests(plain):
    height = cv.linearity_tests(plain).loc["height"]
    assert_allclose([height["p_value"], height["shift"]], [R["spline"]["linear"], R["spline"]["shift"]], 1e-6)
    for family, column in (("logistic", "mother_weight"), ("cox", "age")):
        assert_allclose(cv.linearity_tests(model(family)).loc[column, "p_value"], R["spline"][family], 1e-4)
    few_events = cv.linearity_tests(fit(example("whickham"), "death ~ smoke + age"))
    assert_allclose(few_events.loc["age", "p_value"], R["spline"]["few_events"], 1e-4)


def test_variance_trend(plain):
    assert_allclose(
        variance_trend(FEV["height"].to_numpy(), plain.residuals**2)[1], R["variance_trend"], 1e-6
    )


def test_box_cox(plain):
    found, expected = cv.box_cox(plain), R["box_cox"]
    assert_allclose(found.profile[[-2.0, -1.0, 0.0, 1.0, 2.0]], expected["profile"], rtol=1e-9)
    assert_allclose(
        [found.power, found.conf_low, found.conf_high], [expected["power"], *expected["limits"]], atol=3e-4
    )
    assert cv.box_cox(fit(FEV, "log(fev) ~ smoke + age + height")).power == pytest.approx(found.power)


def test_each_rung_of_the_ladder_is_a_refit(plain):
    for power, row in cv.ladder_of_powers(plain).iterrows():
        refit = fit(FEV.assign(fev=special.boxcox(FEV["fev"], power)), plain.formula)
        left = refit.residuals
        ratio = variance_trend(refit.fitted.round(9), left**2)[0]
        assert_allclose(row, [stats.skew(left), stats.kurtosis(left), ratio], rtol=1e-6)


def test_box_tidwell(plain):
    found, expected = cv.box_tidwell(plain, "height"), R["box_tidwell"]
    assert found.power == pytest.approx(expected["power"], abs=2e-3)
    assert_allclose(found.p_value, 2 * stats.t.sf(expected["t"], plain.df_residual - 1), rtol=1e-6)
    logistic = fit(example("wcgs"), "chd ~ cholesterol + behaviour + age")
    assert cv.box_tidwell(logistic, "cholesterol").power == pytest.approx(expected["logistic"], abs=2e-3)


@pytest.mark.parametrize(
    ("name", "formula", "ties"),
    [
        ("plain", MODELS["cox"][1], "efron"),
        ("tied", "Surv(years, death) ~ hormone * age + size + strata(grade)", "efron"),
        ("breslow", "Surv(years, death) ~ hormone + age", "breslow"),
    ],
)
def test_cox_zph(name, formula, ties):
    found, expected = cv.cox_zph(fit(ROTTERDAM, formula, ties=ties)), R["zph"][name]
    for ours, theirs in (("statistic", "chisq"), ("df", "df"), ("p_value", "p")):
        assert_allclose([*found.tests[ours], found.overall[ours]], expected[theirs], rtol=1e-4)
    assert_allclose(found.events.loc[expected["rows"], "transformed"], expected["x"], atol=1e-10)
    assert_allclose(found.residuals.loc[expected["rows"]], expected["y"], rtol=1e-4)


@pytest.mark.parametrize("se", ["classical", "HC0"])
def test_hazard_ratios_before_and_after_a_time(se):
    fitted = fit(ROTTERDAM, "Surv(years, death) ~ hormone + age + strata(size)", se=se)
    found, expected = cv.hazard_ratios_by_period(fitted, "hormone", 4), R["periods"][se]
    for part in ("estimate", "std_error"):
        assert_allclose(found.estimates[part], expected[part], rtol=1e-5)
    assert found.test.statistic == pytest.approx(expected["statistic"], rel=1e-4)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_expected_counts(family):
    table = cv.count_frequencies(model(family))
    assert_allclose(table["expected"][:3], R["expected_counts"][family], rtol=1e-5)
    assert table["observed"][:3].tolist() == [(BIRTHWT["visits"] == k).sum() for k in range(3)]
    assert_allclose(table[["observed", "expected"]].sum(), len(BIRTHWT))


@pytest.mark.parametrize("column", ["age", "height"])
def test_lowess(column):
    for curve in R["lowess"][column]:
        found = lowess(FEV[column].to_numpy(), FEV["fev"].to_numpy(), curve["span"], np.array(curve["x"]))
        assert_allclose(found[1], curve["y"], rtol=1e-6)


def test_lowess_on_heavily_tied_values():
    path, expect = case("lowess-tied-x")
    x, y = lowess(*pd.read_csv(path).to_numpy().T)
    assert dict(zip(map("{:g}".format, x), y, strict=True)) == pytest.approx(expect["smooth_at"])


def test_the_robust_spline_test_is_a_score_test_written_out(plain):
    x = plain.layout.encode(plain.frame)
    spline = fit(FEV, "fev ~ rcs(height, 4)").design.layout.encode(plain.frame)[:, 2:]
    parts = (spline - x @ np.linalg.lstsq(x, spline)[0]) * plain.residuals[:, None]
    statistic = parts.sum(axis=0) @ np.linalg.solve(parts.T @ parts, parts.sum(axis=0))
    found = cv.linearity_tests(fit(FEV, plain.formula, se="HC0")).loc["height", "p_value"]
    assert_allclose(found, stats.chi2.sf(statistic, 2), rtol=1e-6)

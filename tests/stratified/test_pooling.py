import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit, refit_without
from engine.inference.comparison import comparison
from engine.inference.exposure_effect import exposure_effect
from engine.stratified.estimates import stratum_estimates
from engine.stratified.pooling import best_allocation, pool
from tests.support import from_r

R = from_r("stratified")
DATA = pd.DataFrame(R["data"])
FORMULAS = {
    "linear": "y ~ e * s + z",
    "logistic": "b ~ e + z",
    "poisson": "k ~ e + z + offset(log(t))",
    "negative_binomial": "k ~ e + z + offset(log(t))",
    "cox": "Surv(time, b) ~ e + z",
}
BOTH = ["estimate", "std_error"]


@pytest.fixture(scope="module")
def linear():
    return stratum_estimates(fit(DATA, "y ~ e"), "e", "s")


@pytest.mark.parametrize("family", FORMULAS)
def test_stratum_crude_and_regression_estimates_agree_with_r(family):
    model, expected = fit(DATA, FORMULAS[family], family), R["families"][family]
    result = stratum_estimates(model, "e", "s")
    assert_allclose(result.table[BOTH], expected["strata"], rtol=1e-5)
    assert_allclose(
        stratum_estimates(model, "e", "s", adjust=True).table[BOTH], expected["adjusted"], rtol=1e-5
    )
    for name, found in (("crude", result.crude), ("regression", result.regression())):
        assert_allclose([found.estimate, found.std_error], expected[name], rtol=1e-5)


def test_the_crude_hazard_ratio_has_none_of_the_models_strata():
    result = stratum_estimates(fit(DATA, "Surv(time, b) ~ e + z + strata(s)"), "e", "s")
    assert_allclose([result.crude.estimate, result.crude.std_error], R["families"]["cox"]["crude"], rtol=1e-5)
    assert_allclose(result.table[BOTH], R["families"]["cox"]["strata"], rtol=1e-5)


def test_each_kind_of_weight(linear):
    estimate, error = np.array(R["families"]["linear"]["strata"]).T
    n, exposed = DATA.groupby("s")["e"].agg(["size", "sum"]).to_numpy().T
    choices = [
        ("inverse_variance", 1 / error**2),
        ("size", n),
        ("balance", exposed * (n - exposed) / n),
        ({"c": 0, "a": 70, "b": 30}, np.array([70, 30, 0])),
    ]
    for weights, w in choices:
        result = pool(linear, weights)
        assert result.estimate.estimate == pytest.approx(w @ estimate / w.sum())
        assert result.estimate.std_error**2 == pytest.approx(w**2 @ error**2 / w.sum() ** 2)
        assert not result.notes
    mean = np.average(estimate, weights=error**-2)
    assert result.homogeneity.p_value == pytest.approx(
        stats.chi2.sf((((estimate - mean) / error) ** 2).sum(), 2)
    )


def test_all_weight_on_one_stratum_gives_its_own_t_interval(linear):
    alone = pool(linear, {"a": 1, "b": 0, "c": 0}).estimate
    assert alone.conf_low == pytest.approx(fit(DATA[:40], "y ~ e").coefficients.loc["e", "conf_low"])


def test_robust_errors_reach_the_strata():
    assert_allclose(stratum_estimates(fit(DATA, "y ~ e", se="HC3"), "e", "s").table[BOTH], R["robust"])


def test_clusters_that_span_strata_make_their_estimates_covary():
    result = stratum_estimates(fit(DATA, "b ~ e", cluster="site"), "e", "s")
    sites = np.array(R["sites"])
    own = np.sqrt(sites / (sites - 1) * 11 / 12)  # each stratum's G/(G − 1), in place of the whole's
    expected = np.array(R["clustered"]) * np.outer(own, own)
    assert_allclose(result.covariance, expected, rtol=1e-5)
    shares = np.array([40, 50, 60]) / 150
    assert pool(result, "size").estimate.std_error ** 2 == pytest.approx(shares @ expected @ shares, rel=1e-5)


def test_a_shaped_exposure_keeps_its_knots_and_its_two_values():
    model = fit(DATA, "y ~ rcs(z, 3)")
    compared, refit = comparison(model, "z"), refit_without(model, range(41, 151))
    expected = exposure_effect(refit, "z", at=(compared.low, compared.high))
    found = stratum_estimates(model, "z", "s").table.loc["a"]
    assert_allclose(found[BOTH], [expected.estimate, expected.std_error])


def test_tabulated_counts_give_the_textbook_rate_ratios():
    doctors = example("breslow")
    result = stratum_estimates(
        fit(doctors, "deaths ~ smoke + age + offset(log(person_years))"), "smoke", "age"
    )
    deaths, years = (
        doctors.frame.pivot(index="age", columns="smoke", values=c) for c in ("deaths", "person_years")
    )
    rates = deaths / years
    assert_allclose(result.table["estimate"], np.log(rates["yes"] / rates["no"]), atol=1e-8)
    assert_allclose(result.table["std_error"] ** 2, (1 / deaths).sum(axis=1))
    assert_allclose(result.table["size"], years.sum(axis=1))


def test_counts_with_two_values_in_a_stratum_stay_counts():
    data = pd.DataFrame({"k": [1, 4, 4, 4, 1, 1, 1, 4, 0, 2, 5, 3], "e": [1] * 4 + [0] * 6 + [1] * 2})
    model = fit(data.assign(s=["a"] * 8 + ["b"] * 4), "k ~ e", "poisson")
    found = stratum_estimates(model, "e", "s").table.loc["a", BOTH]
    assert_allclose(found, [np.log(13 / 7), np.sqrt(1 / 13 + 1 / 7)])


def test_a_stratum_without_smokers_is_named():
    result = stratum_estimates(fit(example("fev"), "fev ~ smoke + age"), "smoke", "age", cuts={"age": ()})
    assert result.problems == {"≤8": "No row has smoke = yes."}
    pooled = pool(result, "size")
    assert pooled.weights["≤8"] == 0 and "439 of the 654 rows" in pooled.notes[0]


def test_one_level_of_a_factor_is_compared_with_the_reference():
    births = example("birthwt")
    result = stratum_estimates(fit(births, "birth_weight ~ race"), "race", "smoke", level="other")
    means = births.frame.pivot_table("birth_weight", "smoke", "race")
    assert_allclose(result.table["estimate"], means["other"] - means["white"])
    assert result.table["rows"].sum() == (births["race"] != "black").sum()


def test_no_other_allocation_is_more_precise(linear):
    pooled = pool(linear, {"a": 5, "b": 1, "c": 2})
    assert best_allocation(linear, pooled.weights).attrs["present"] == pytest.approx(
        pooled.estimate.std_error
    )
    plan = best_allocation(linear, pooled.weights, 1000)
    others = 1000 * np.random.default_rng(0).dirichlet([3, 3, 3], 5000)
    errors = np.sqrt(((plan["weight"] ** 2 * plan["unit_variance"]).to_numpy() / others).sum(axis=1))
    assert plan["best"].sum() == pytest.approx(1000)
    assert plan.attrs["best"] <= errors.min() < 1.001 * plan.attrs["best"]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"a": 1, "b": 2}, "a number for each stratum"),
        ({"a": 1, "b": -2, "c": 1}, "zero or more"),
        ({"a": 0, "b": 0, "c": 0}, "not all zero"),
        ("equal", "no weights named equal"),
    ],
)
def test_bad_weights_are_refused(linear, weights, message):
    with pytest.raises(CovaryError, match=message):
        pool(linear, weights)


def test_weight_on_thin_strata_is_noted():
    result = stratum_estimates(fit(DATA, "y ~ e"), "e", ["s", "site"])
    assert "fewer than 5 rows on a side" in pool(result).notes[-1]

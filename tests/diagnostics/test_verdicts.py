"""Verdicts on the book's examples, on simulated data and on awkward models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import engine as cv
from benchmarks.calibration import CLEAR, CORRECT, SLIGHT, World, flag_rates
from engine.diagnostics.collinearity import check_collinearity
from engine.diagnostics.normality import normal_quantiles
from engine.diagnostics.residuals import equal_slices
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit

REST = "age + nonwhite + smoking + drinkany"


@pytest.fixture(scope="module")
def hers(shared):
    return pd.read_csv(shared / "hers.csv")


def flags(model, **options):
    return cv.check_assumptions(model, **options)["flagged"]


def normal(n, *names, seed=1):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, len(names))), columns=names)


def test_hdl_bends_with_bmi_and_ldl_does_not(hers):
    straight, curved = (fit(hers, f"HDL ~ {bmi} + {REST}") for bmi in ("BMI", "poly(BMI, 2)"))
    assert_allclose([straight.stats["r_squared"], curved.stats["r_squared"]], [0.074, 0.081], atol=5e-4)
    assert cv.check_assumptions(straight).loc["linearity", "columns"] == ("BMI",)
    assert not flags(curved)["linearity"]
    assert not flags(fit(hers, f"LDL ~ BMI + {REST}")).any()


@pytest.mark.parametrize(("outcome", "flagged"), [("HDL", True), ("log(HDL)", False)])
def test_the_log_steadies_the_variance_of_hdl(hers, outcome, flagged):
    assert flags(fit(hers, f"{outcome} ~ poly(BMI, 2) + {REST}"))["constant_variance"] == flagged


def test_glucose_varies_more_with_diabetes(hers):
    model = fit(hers, "glucose ~ exercise + age + drinkany + BMI + diabetes")
    assert_allclose(cv.subgroup_variances(model, "diabetes")["variance"], [90, 2332], atol=0.5)
    assert "diabetes" in cv.check_assumptions(model).loc["constant_variance", "columns"]


def test_triglycerides_rise_by_a_percentage(hers):
    slope = fit(hers, "log(TG) ~ BMI").coefficients.loc["BMI", "estimate"]
    assert slope == pytest.approx(0.0133487, rel=5e-5)


@pytest.mark.parametrize("name", ["linear", "logistic", "Poisson", "Cox"])
def test_correct_models_are_seldom_flagged(name):
    assert flag_rates(CORRECT[name], 100, 50).max() <= 0.1


@pytest.mark.parametrize(("check", "name", "world"), CLEAR, ids=[case[1] for case in CLEAR])
def test_clear_violations_are_flagged(check, name, world):
    assert flag_rates(world, 300, 10, [check])[check] >= 0.9


@pytest.mark.parametrize(("check", "name", "world"), SLIGHT, ids=[case[1] for case in SLIGHT])
def test_slight_departures_are_not_flagged_in_large_samples(check, name, world):
    assert flag_rates(world, 40_000, 1, [check])[check] == 0


@pytest.mark.parametrize(
    ("small", "ratio", "flagged"),
    [(4000, 2.5, False), (4000, 3.5, True), (1500, 2.5, True), (1500, 1.7, False)],
)
def test_the_limit_between_subgroups_depends_on_their_sizes(small, ratio, flagged):
    group = np.arange(8000) < small
    y = normal(8000, "e")["e"] * np.where(group, np.sqrt(ratio), 1) + group
    assert flags(fit(pd.DataFrame({"y": y, "group": group}), "y ~ group"))["constant_variance"] == flagged


def test_a_bend_is_found_among_few_distinct_values():
    frame = normal(400, "e").assign(dose=np.arange(400) % 3)
    assert flags(fit(frame.assign(y=frame["e"] + (frame["dose"] == 1)), "y ~ dose"))["linearity"]


def test_overdispersion_does_not_pass_for_a_bend():
    rates = flag_rates(World("poisson", frailty=1), 300, 30)
    assert rates["dispersion"] == 1
    assert rates["linearity"] <= 0.1


@pytest.mark.parametrize("terms", ["poly(x, 3) + z", "x * z", "x + x2 + z", "x + z + xz", "x + I(x^2) + z"])
def test_powers_and_products_of_one_variable_are_not_collinearity(terms):
    frame = normal(300, "y", "x", "z") + 20
    model = fit(frame.assign(x2=frame["x"] ** 2, xz=frame["x"] * frame["z"]), f"y ~ {terms}")
    assert not flags(model)["collinearity"]
    assert terms.startswith("poly") or cv.vif(model)["inflation"].max() > 100


def test_collinearity_names_the_exposure_first_and_is_seen_through_products():
    frame = normal(300, "y", "x", "z", "a", "b")
    frame = frame.assign(twin=frame["x"] + 0.3 * frame["b"], closer=frame["a"] + 0.05 * frame["z"] ** 2)
    found = check_collinearity(fit(frame, "y ~ a + closer + x * z + twin"), "x")
    assert found.columns[0] == "x"
    assert set(found.columns) == {"x", "twin", "a", "closer"}
    assert "exposure's variance" in found.finding


def test_vif_keeps_its_digits_with_badly_scaled_columns():
    frame = normal(200, "y", "x", "z")
    near, far = (cv.vif(fit(f, "y ~ x + z")) for f in (frame, frame.assign(x=frame["x"] * 1e-3 + 1e5)))
    assert_allclose(far["gvif"], 1 / (1 - frame["x"].corr(frame["z"]) ** 2), rtol=1e-7)
    assert_allclose(near["gvif"], far["gvif"], rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "flagged"),
    [("id", True), ("PatientID", True), ("subject", True), ("ptid", True), ("study_site", True)]
    + [(name, False) for name in ("lipid", "thyroid", "tumour_site", "school", "visit", "household_size")],
)
def test_identifiers_are_known_by_name(name, flagged):
    frame = normal(120, "y", "x").assign(**{name: np.arange(120) // 3})
    assert flags(fit(frame, "y ~ x"))["independence"] == flagged


def test_independence_follows_codes_the_user_and_the_errors():
    frame = normal(120, "y", "x").assign(ward=np.arange(120) // 12, who=[f"P{n // 3:03}" for n in range(120)])
    assert cv.check_assumptions(fit(frame, "y ~ x")).loc["independence", "columns"] == ("who",)
    assert not flags(fit(frame.iloc[::3], "y ~ x"))["independence"]
    assert flags(fit(frame.iloc[::3], "y ~ x"), shared_by="ward")["independence"]
    assert not flags(fit(frame, "y ~ x", cluster="ward"), shared_by="who")["independence"]
    assert flags(fit(frame, "y ~ x", cluster="who"), shared_by="ward")["independence"]


def test_calibration_and_roc_agree_with_counting():
    model = fit(example("whickham"), "death ~ smoke + age")
    table, curve = cv.calibration(model), cv.roc_curve(model)
    assert_allclose(table["n"] @ table[["fitted", "observed"]], model.response.y.sum())
    area = np.trapezoid(curve["sensitivity"], 1 - curve["specificity"])
    risk, y = model.fitted.round(10), model.response.y > 0
    assert area == pytest.approx(np.mean(np.sign(risk[y][:, None] - risk[~y]) + 1) / 2)


def test_a_thinned_quantile_plot_keeps_both_tails():
    values = normal(50_000, "z")["z"]
    table = normal_quantiles(values, 300)
    assert len(table) <= 300
    assert set(values.nlargest(40).index) | set(values.nsmallest(40).index) <= set(table.index)
    # The largest of n normal values has the distribution function Φⁿ.
    assert_allclose(special.ndtr(table[["low", "high"]].iloc[-1]) ** len(values), [0.025, 0.975], rtol=1e-6)


def test_equal_slices_keep_the_weighted_mean_and_do_not_split_ties():
    x, y = equal_slices(
        np.array([0.0, 0, 0, 1, 2]), np.array([9.0, 0, 0, 4, 7]), np.array([1.0, 1, 1, 1, 2]), 6
    )
    assert_allclose([x, y], [[0, 0, 0, 1, 2, 2], [3, 3, 3, 4, 7, 7]])


def test_an_exact_fit_is_not_judged():
    frame = normal(30, "x").assign(y=lambda f: 3 + 2 * f["x"])
    table = cv.check_assumptions(fit(frame, "y ~ x"))
    assert not table["flagged"].any()
    assert "exactly" in table.loc["normality", "finding"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (cv.cox_zph, "need a Cox model"),
        (cv.brant_test, "Fit an ordinal model"),
        (cv.roc_curve, "need fitted risks"),
        (cv.count_frequencies, "need a model of counts"),
        (lambda model: cv.box_tidwell(model, "smoke"), "two values"),
        (lambda model: cv.subgroup_variances(model, "age"), "no subgroups"),
        (lambda model: cv.check_assumptions(model, shared_by="nobody"), "no column named nobody"),
        (lambda model: cv.remedies(model, "dispersion"), "no check named"),
        (lambda model: cv.remedies(model, "linearity"), "Name the column"),
    ],
)
def test_refusals_name_the_cause(call, words):
    with pytest.raises(CovaryError, match=words):
        call(fit(example("fev"), "fev ~ smoke + age"))


def test_a_split_needs_events_on_both_sides():
    with pytest.raises(CovaryError, match="0 after it"):
        cv.hazard_ratios_by_period(fit(example("rotterdam"), "Surv(days, death) ~ hormone"), "hormone", 9000)

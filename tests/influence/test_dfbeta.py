import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from engine.data.read import read_table
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit, refit_without
from engine.inference.comparison import comparison
from engine.inference.exposure_effect import exposure_effect
from engine.influence.dfbeta import influence
from engine.influence.refits import stepped_refits
from engine.influence.target import same_coefficients
from engine.model.refit import Refits
from tests.support import from_r

R = from_r("influence")
DATA = pd.DataFrame(R["data"])
MODELS = {
    "linear": ("y ~ x * g", {}),
    "origin": ("y ~ x + t - 1", {}),
    "logistic": ("b ~ x + g", {}),
    "poisson": ("k ~ x + g + offset(log(t))", {}),
    "negative_binomial": ("k ~ x + g + offset(log(t))", {"family": "negative_binomial"}),
    "efron": ("Surv(time, b) ~ x + g + strata(s)", {}),
    "breslow": ("Surv(time, b) ~ x + g", {"ties": "breslow"}),
}


@pytest.mark.parametrize("se", ["classical", "HC0"])
@pytest.mark.parametrize("name", MODELS)
def test_measures_agree_with_r_whatever_the_standard_errors(name, se):
    formula, options = MODELS[name]
    model = fit(DATA, formula, se=se, **options)
    result, expected = influence(model), R[name]
    assert result.rows.index.tolist() == result.dfbetas.index.tolist() == expected["row"]
    for column in set(result.rows) & set(expected):
        assert_allclose(result.rows[column], expected[column], rtol=1e-5, atol=1e-7, err_msg=column)
    assert_allclose(result.dfbetas, expected["dfbetas"], rtol=1e-5, atol=1e-7)
    assert result.rows["leverage"].mean() == pytest.approx(result.mean_leverage)


def test_cox_leverage_is_each_rows_share_of_the_information():
    model = fit(DATA.dropna(), "Surv(time, b) ~ x + t")
    x, time, event = (model.frame[c].to_numpy() for c in (["x", "t"], "time", "b"))
    risk = np.exp(x @ model.coefficients["estimate"].to_numpy())
    shares = np.zeros((model.n, 2, 2))
    for moment in np.unique(time[event == 1]):
        failing = (time == moment) & (event == 1)
        for fraction in np.arange(failing.sum()) / failing.sum():
            chance = risk * (time >= moment) * (1 - fraction * failing)
            centred = x - chance @ x / chance.sum()
            shares += np.einsum("i,ij,ik->ijk", chance / chance.sum(), centred, centred)
    expected = np.einsum("jk,ijk->i", np.linalg.inv(shares.sum(axis=0)), shares)
    assert_allclose(influence(model).rows["leverage"], expected, atol=1e-9)


def test_the_dfbeta_of_a_shaped_exposure_is_what_a_refit_gives():
    model = fit(DATA, "y ~ rcs(x, 3) + g")
    compared = comparison(model, "x")
    pulls, full = influence(model).dfbeta(compared), exposure_effect(model, "x")
    for row in (1, 20, 33):
        refit = refit_without(model, [row])
        moved = full.estimate - exposure_effect(refit, "x", at=(compared.low, compared.high)).estimate
        error = full.std_error * np.sqrt(refit.residual_variance / model.residual_variance)
        assert pulls[row] == pytest.approx(moved / error)


def test_dropped_columns_and_submodels_change_nothing():
    plain = influence(fit(DATA, "y ~ x"))
    repeated = fit(DATA.assign(twice=2 * DATA["x"]), "y ~ x + twice")
    larger = fit(DATA, "y ~ x + g")
    for model in (repeated, Refits(larger).model(larger.spec.terms[:1])):
        assert_allclose(influence(model).rows, plain.rows)
        assert_allclose(influence(model).dfbetas, plain.dfbetas)


def test_the_only_row_of_a_level_is_named_and_moves_nothing_else():
    data = DATA.assign(g=DATA["g"].where(DATA.index != 2, "z"))
    result = influence(fit(data, "y ~ x + g"))
    assert result.rows.loc[3].isna().tolist() == [False, True, True]
    assert result.dfbetas.loc[3].dropna().to_dict() == dict.fromkeys(["Intercept", "x", "g[b]", "g[c]"], 0)
    assert "Row 3 has a leverage of 1" in result.notes[0]
    assert 3 not in result.beyond(0)


def test_rows_of_a_level_with_only_events_have_no_influence():
    data = example("whickham")
    result = influence(fit(data, "death ~ smoke + age_band"))
    oldest = data.frame.index[data["age_band"] == data["age_band"].cat.categories[-1]]
    assert np.isfinite(result.rows).all(axis=None)
    assert_allclose(result.rows.loc[oldest], 0, atol=1e-12)
    assert_allclose(result.dfbetas.loc[oldest], 0, atol=1e-12)


def test_models_without_anything_to_measure_are_refused():
    with pytest.raises(CovaryError, match="fits every row exactly"):
        influence(fit(DATA.assign(y=3 * DATA["t"]), "y ~ t"))
    with pytest.raises(CovaryError, match="a coefficient for every row"):
        influence(fit(example("breslow"), "deaths ~ smoke * age + offset(log(person_years))"))
    with pytest.raises(CovaryError, match="no coefficient"):
        influence(fit(DATA, "Surv(time, b) ~ 1"))


def test_table_4_16(shared):
    model = fit(read_table(shared / "hers.csv"), "LDL ~ BMI + age + nonwhite + smoking + drinkany")
    rows = influence(model).beyond(0.2)
    assert rows == (70, 1020, 1768, 2579)
    refit = refit_without(model, rows)
    table = refit.coefficients.loc[["BMI", "nonwhite", "smoking", "drinkany"]]
    printed = [[0.34, 0.08, 0.60], [4.19, -0.27, 8.66], [3.78, -0.47, 8.03], [-2.64, -5.51, 0.23]]
    assert refit.n == 2741
    assert_allclose(table[["estimate", "conf_low", "conf_high"]], printed, atol=0.005)
    assert_allclose(table["p_value"][:2], [0.010, 0.066], atol=0.0005)


def test_steps_are_exact_refits_without_the_largest_dfbetas():
    result = stepped_refits(fit(DATA, "y ~ x * g", se="HC3"), "x")
    order = np.array(R["linear"]["row"])[np.argsort(-np.abs(R["linear"]["dfbetas"])[:, 1])]
    assert [step.rows for step in result.steps] == [tuple(order[:size]) for size in (1, 2, 3)]
    plain = fit(DATA.drop(order[:3] - 1), "y ~ x * g", se="HC3")
    assert_allclose(result.table.loc[3], plain.coefficients.loc["x"])


def test_a_step_says_what_changed():
    x = np.r_[np.linspace(-1, 1, 19), 12]
    data = pd.DataFrame({"x": x, "y": np.r_[-0.2 * x[:19] + np.resize([1, -1], 19), 15]})
    first = stepped_refits(fit(data, "y ~ x"), "x").steps[0]
    assert (first.rows, first.changes) == ((20,), ("sign", "size", "significance"))


def test_a_step_that_leaves_no_estimate_says_why():
    data = pd.DataFrame({"e": np.repeat([0, 1], 20), "b": [0, 1] * 10 + [1] + [0] * 19})
    first = stepped_refits(fit(data, "b ~ e"), "e").steps[0]
    assert first.rows == (21,) and np.isnan(first.estimate.estimate) and "separat" in first.problem


def test_a_coefficient_whose_meaning_changes_is_not_compared():
    model = fit(DATA, "b ~ x + g")
    events = model.rows[(model.frame["g"] == "a") & (model.frame["b"] == 1)]
    assert same_coefficients(model, refit_without(model, events)) == ["x"]
    model = fit(DATA, "y ~ t + g * s")
    cell = model.rows[(model.frame["g"] == "a") & (model.frame["s"] == "v")]
    assert same_coefficients(model, refit_without(model, cell)) == ["Intercept", "t", "g[b]", "g[c]"]

"""The signs of a confounder, overlap, and unmeasured confounding."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from engine.confounding.change_in_estimate import change_in_estimate
from engine.confounding.overlap import covariate_overlap
from engine.confounding.signs import confounder_signs
from engine.confounding.unmeasured import e_value, e_value_of, robustness_value
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit
from engine.prepare.recipe import prepare
from tests.support import from_r

R = from_r("confounding")
FEV = example("fev")
HEART = fit(example("wcgs"), "chd ~ behaviour + age + cholesterol + systolic + cigarettes")


def test_signs_match_r():
    signs = confounder_signs(change_in_estimate(HEART, "behaviour"))
    for name in signs:
        assert signs[name].tolist() == approx(R["logistic"][name], rel=1e-4, abs=0)


def test_signs_use_the_two_groups_compared_and_the_chosen_errors():
    births = example("birthwt").frame
    model = fit(births, "birth_weight ~ race + mother_weight", se="HC3")
    signs = confounder_signs(change_in_estimate(model, "race", level="black")).loc["mother_weight"]
    two = births[births.race != "other"].assign(black=lambda rows: (rows.race == "black") * 1.0)
    plain = fit(two, "black ~ mother_weight", "linear", se="HC3").coefficients.loc["mother_weight"]
    assert [signs.correlation, signs.exposure_p] == approx([two.black.corr(two.mother_weight), plain.p_value])


def test_no_child_under_nine_smokes():
    age, sex = covariate_overlap(change_in_estimate(fit(FEV, "fev ~ smoke + sex + age"), "smoke"))
    assert (age.column, age.shared, age.outside) == ("age", (9, 19), (215, 0))
    assert len(prepare(FEV, (age.restriction,)).frame) == 439 and sex.restriction is None


@pytest.mark.parametrize("term", ["band", "factor(code)"])
def test_a_level_with_one_group_can_be_left_out(term):
    code = np.digitize(FEV.frame.age, [9, 13])
    model = fit(
        FEV.frame.assign(code=code, band=np.array(["young", "mid", "old"])[code]), f"fev ~ smoke + {term}"
    )
    (found,) = covariate_overlap(change_in_estimate(model, "smoke"))
    assert found.outside == (215, 0) and len(prepare(model.data, (found.restriction,)).frame) == 439


def test_e_values_printed_by_vanderweele_and_ding():
    assert [round(e_value_of(ratio), 1) for ratio in (3.9, 1.8, 0.8, 0.91, 1)] == [7.3, 3.0, 1.8, 1.4, 1.0]


def test_e_value_conversions():
    odds = np.exp(HEART.coefficients.iloc[1][["estimate", "conf_low"]].to_numpy(float))
    rare, common = e_value(HEART, "behaviour"), e_value(HEART, "behaviour", common=True)
    assert [rare.estimate, rare.limit] == approx(odds + np.sqrt(odds * (odds - 1)))
    assert common.risk_ratios[:2] == approx(np.sqrt(odds))
    deaths = fit(example("rotterdam"), "Surv(days, death) ~ hormone + age + log(nodes + 1) + size + grade")
    hazard, found = np.exp(deaths.coefficients.iloc[0].estimate), e_value(deaths, "hormone")
    assert found.risk_ratios[0] == approx((1 - 0.5**hazard**0.5) / (1 - 0.5**hazard**-0.5))
    assert found.limit == approx(e_value_of(found.risk_ratios[2]))
    assert e_value(deaths, "hormone", "case_control").risk_ratios[0] == approx(hazard)
    lungs = e_value(fit(FEV, "fev ~ smoke + age"), "smoke")
    assert lungs.risk_ratios[0] == approx(np.exp(0.91 * -0.2089949 / FEV.frame.fev.std()))
    assert e_value(fit(FEV, "fev ~ smoke + age + height + sex"), "smoke").limit == 1


def test_an_e_value_does_not_hang_on_the_exposures_unit():
    months = FEV.frame.assign(age=12 * FEV.frame.age)
    assert e_value(fit(months, "fev ~ age"), "age").estimate == approx(
        e_value(fit(FEV, "fev ~ age"), "age").estimate
    )


def test_robustness_matches_r_and_predicts_a_real_omitted_covariate():
    found, truth = robustness_value(fit(FEV, "fev ~ smoke + age + sex", se="HC3"), "smoke"), R["robustness"]
    f = abs(truth["t"]) / np.sqrt(truth["df"])
    assert found.value == approx((np.sqrt(f**4 + 4 * f**2) - f**2) / 2)
    assert found.covariates.loc["age", ["exposure", "outcome"]].tolist() == approx(truth["age"])
    assert found.adjusted(*truth["height"]) == approx(truth["with_height"])
    assert found.adjusted(found.value, found.value) == approx(0, abs=1e-12)


def test_the_robustness_limit_brings_the_interval_to_zero():
    found = robustness_value(fit(FEV, "fev ~ smoke + age"), "smoke")
    error = found.std_error * np.sqrt(found.df / (found.df - 1))  # equal partial R² cancel in it
    assert found.adjusted(found.limit, found.limit) / error == approx(stats.t.ppf(0.025, found.df - 1))


def test_only_linear_models_have_a_robustness_value():
    with pytest.raises(CovaryError, match="Use the E-value"):
        robustness_value(HEART, "behaviour")


def test_a_table_of_rates_relates_covariates_to_the_exposure_by_exposure_time():
    data = example("breslow")
    model = fit(data, "deaths ~ smoke + age + offset(log(person_years))", "poisson")
    years = data.frame.pivot(index="age", columns="smoke", values="person_years")
    found = confounder_signs(change_in_estimate(model, "smoke")).loc["age"]
    assert found["correlation"] == approx(stats.contingency.association(years.to_numpy(int)))  # Cramér's V
    assert np.isnan(found["exposure_p"])

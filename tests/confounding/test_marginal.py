"""Marginal hazard ratios, averages over the exposed and standardised rates, against brute force in R."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.confounding.change_in_estimate import change_in_estimate
from engine.confounding.convolution import Gridded
from engine.confounding.unmeasured import e_value
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit
from engine.inference.adjusted import adjusted_contrasts, adjusted_means
from engine.selection.room import room_note
from tests.support import from_r

R = from_r("marginal")
VETERAN, INSURANCE = (pd.DataFrame(R[name]["data"]) for name in ("veteran", "insurance"))
FEV, ROTTERDAM = (example(name).frame for name in ("fev", "rotterdam"))
LUNG = "Surv(time, status) ~ trt + celltype + karno + age"
DEATH = "Surv(days, death) ~ hormone + age + log(nodes + 1)"
CLAIMS = "Claims ~ Group + factor(District) + factor(Age) + offset(log(Holders))"


def near(value):
    return approx(value, abs=2e-7)


def test_veteran_has_one_crude_ratio_and_adjustment_raises_it():
    change, truth = change_in_estimate(fit(VETERAN, LUNG), "trt"), R["veteran"]
    assert astuple(change.overall.before) == approx(astuple(change.crude), rel=1e-12)
    assert change.crude.estimate == near(truth["crude"]) == truth["no_covariates"]
    assert change.marginal.estimate == near(truth["efron"])
    assert change.crude.estimate < change.marginal.estimate < change.adjusted.estimate


def test_the_marginal_hazard_ratios_error_matches_numerical_derivatives():
    found = change_in_estimate(fit(VETERAN, LUNG, ties="breslow"), "trt").marginal
    assert [found.estimate, found.std_error] == near([R["veteran"]["breslow"], R["veteran"]["breslow_error"]])


@pytest.mark.parametrize(
    ("key", "formula", "exposure", "options"),
    [
        ("to_100", LUNG, "trt", {"time": 100}),
        ("efron", LUNG, "trt", {"time": 1e5}),
        ("level", LUNG, "celltype", {"level": "squamous"}),
        ("modified", "Surv(time, status) ~ trt * karno + age", "trt", {}),
    ],
)
def test_other_marginal_hazard_ratios(key, formula, exposure, options):
    change = change_in_estimate(fit(VETERAN, formula), exposure, **options)
    assert change.marginal.estimate == near(R["veteran"][key])
    assert any("follow-up to time" in note for note in change.notes) == (key == "to_100")


@pytest.mark.parametrize(("term", "key"), [("size", "marginal"), ("strata(size)", "size_as_strata")])
def test_a_covariate_adjusts_as_a_term_or_as_strata(term, key):
    change, truth = change_in_estimate(fit(ROTTERDAM, f"{DEATH} + {term}"), "hormone"), R["rotterdam"]
    assert change.marginal.estimate == near(truth[key])
    assert change.covariates.loc["size", "without"] == near(truth["without_size"])
    assert np.exp(change.crude.estimate) == approx(1.51, abs=0.005)


def test_strata_and_levels_without_events_or_a_group_leave_a_marginal_ratio():
    data = VETERAN.assign(site=np.where(VETERAN.status == 0, "none", np.where(VETERAN.age > 60, "a", "b")))
    data.loc[(data.trt == 1) & (data.karno < 40), "site"] = "one arm"
    for term in ("site", "strata(site)"):
        change = change_in_estimate(fit(data, f"Surv(time, status) ~ trt + karno + {term}"), "trt")
        assert 0.3 < change.marginal.estimate / change.adjusted.estimate < 1
        assert 0.3 < change.marginal.std_error / change.adjusted.std_error < 1


def test_follow_up_cannot_end_before_the_first_event():
    with pytest.raises(CovaryError, match="The first event is at time 1"):
        change_in_estimate(fit(VETERAN, LUNG), "trt", time=0.5)


def test_sums_on_a_grid_equal_those_over_all_pairs():
    generator = np.random.default_rng(1)
    x, y, weights = generator.normal(0, 3, (3, 2, 50))
    left, right = generator.integers(3, size=(2, 50))
    x[0, 0] = -1e5

    def curve(z):
        return -np.expm1(-np.exp(z))

    pairs = weights[:, :, None] * curve(x[:, :, None] + y[:, None, :]) * (left[:, None] == right)
    found = Gridded.of(x, left, 3).sums(curve, weights, Gridded.of(y, right, 3))
    assert found == approx(pairs.sum(axis=1), abs=1e-7 * np.abs(weights).sum(axis=1).min() / 3)


@pytest.mark.parametrize(
    ("key", "data", "formula", "exposure"),
    [
        ("linear_interaction", FEV, "fev ~ smoke * age + sex", "smoke"),
        ("logistic_interaction", FEV.assign(high=FEV.fev >= 2.93), "high ~ smoke * age + sex", "smoke"),
        ("rate_interaction", ROTTERDAM, "death ~ hormone * size + age + offset(log(days))", "hormone"),
    ],
)
def test_with_a_modifier_the_average_is_over_the_exposed(key, data, formula, exposure):
    change = change_in_estimate(fit(data, formula), exposure)
    assert [change.marginal.estimate, change.marginal.std_error] == approx(R[key], rel=2e-5)
    counted = "" if "offset" in formula else f"{(data[exposure] == 'yes').sum()} "
    assert f"the {counted}rows with {exposure}" in change.notes[0]


def test_the_e_value_of_a_modified_rate_is_that_of_the_standardised_ratio():
    data = example("breslow").frame
    smokers, others = (data[data.smoke == each].set_index("age") for each in ("yes", "no"))
    expected = (others.deaths / others.person_years * smokers.person_years).sum()
    found = e_value(fit(data, "deaths ~ smoke * age + offset(log(person_years))"), "smoke")
    assert found.risk_ratios[0] == approx(smokers.deaths.sum() / expected)


def test_standardised_rates_are_weighted_by_time_at_risk():
    table = adjusted_means(fit(INSURANCE, CLAIMS), "Group")
    for group, truth in R["insurance"]["rates"].items():
        assert table.loc[group, ["estimate", "std_error"]].tolist() == approx(truth, rel=1e-6)
    assert sorted((10 * table["estimate"]).round(2)) == [1.08, 1.27, 1.60, 1.90]


def test_splitting_a_rows_time_changes_no_standardised_rate():
    young = INSURANCE[INSURANCE.Age == "<25"]
    first = young.assign(Holders=young.Holders / 2, Claims=young.Claims // 2)
    split = pd.concat([INSURANCE.drop(young.index), first, first.assign(Claims=young.Claims - first.Claims)])
    whole, parts = (
        adjusted_contrasts(fit(data.reset_index(drop=True), CLAIMS), "Group") for data in (INSURANCE, split)
    )
    pd.testing.assert_frame_equal(whole, parts, rtol=1e-6)


def test_rows_limit_the_room_for_coefficients():
    assert "room for about 6 coefficients" in room_note(fit(INSURANCE, CLAIMS))
    assert "With 128 events the model has room for about 12 " in room_note(fit(VETERAN, LUNG))

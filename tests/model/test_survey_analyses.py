"""What is worked out from a survey's models, against R's survey package."""

import json

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from engine.inference.categories import adjusted_probabilities
from engine.inference.comparison import comparison
from engine.influence.target import target_estimate, target_gradient
from engine.selection.criteria import design_aic
from engine.stratified.weighted_tables import weighted_mantel_haenszel
from engine.study import Study
from tests.model.test_survey import FRAME, fitted
from tests.support import TESTS
from ui.views.stratified.plan import stratified_of

R = json.loads((TESTS / "r" / "survey_analyses.json").read_text())
COMPLETE = FRAME.dropna().query("s < 8")


@pytest.mark.parametrize(
    ("kind", "name"), [("linear", "linear"), ("logistic", "logistic"), ("breslow", "cox")]
)
def test_standardised_errors_count_the_sampling_of_the_covariates(kind, name):
    found = cv.adjusted_means(fitted(kind, "a * x + g", COMPLETE), "a", time=5)
    assert list(found["estimate"]) == pytest.approx(R["means"][name]["estimate"], abs=1e-6)
    assert list(found["std_error"]) == pytest.approx(R["means"][name]["se"], rel=1e-4)


def test_contrasts_of_standardised_risks():
    fit = fitted("logistic", "a * x + g", COMPLETE)
    difference = cv.adjusted_contrasts(fit, "a").iloc[0]
    assert difference[["estimate", "std_error"]].to_dict() == pytest.approx(
        {"estimate": R["difference"]["estimate"], "std_error": R["difference"]["se"]}, rel=1e-5
    )
    marginal = cv.change_in_estimate(fit, "a").judged.effects([("x", "g")])
    marginal = next(marginal).estimate()
    assert [marginal.estimate, marginal.std_error] == pytest.approx(list(R["odds_ratio"].values()), rel=1e-5)


def category(fit):
    return adjusted_probabilities(fit, "a").iloc[0][["estimate", "std_error"]].tolist()


def marginal_hazard(fit):
    found = next(cv.change_in_estimate(fit, "a").judged.effects([("x",)])).estimate()
    return found.estimate, found.std_error


def incidence(fit):
    return cv.adjusted_survival(fit, "a", [0.3]).iloc[0][["estimate", "std_error"]].tolist()


@pytest.mark.parametrize(
    ("formula", "options", "statistic", "tolerance"),
    [
        ("o ~ a + x", {"family": "ordinal"}, category, 2e-3),
        ("Surv(t, cause) ~ a + x", {"event": 1, "censored": 0}, incidence, 2e-3),
        ("Surv(t, e) ~ a + x", {}, marginal_hazard, 0.1),  # which holds the numbers at risk fixed
    ],
)
def test_errors_are_those_of_moving_each_units_weight(formula, options, statistic, tolerance):
    generator, unit = np.random.default_rng(3), np.arange(1000) % 8
    x, a = generator.normal(size=1000) + 2 * generator.normal(size=8)[unit], generator.integers(2, size=1000)
    time, end = generator.exponential(np.exp(-1.2 * a - x)), generator.exponential(3, 1000)
    cause = (time < end) * generator.integers(1, 3, 1000)
    data = pd.DataFrame({"unit": unit, "x": x, "a": a, "t": np.minimum(time, end), "cause": cause})
    data = data.assign(e=cause > 0, o=np.digitize(time, [0.2, 1]))

    def with_weights(weights):
        return statistic(cv.fit(data.assign(w=weights), formula, weights="w", cluster="unit", **options))

    weights = generator.uniform(1, 3, 1000)
    value, error = with_weights(weights)
    slopes = [(with_weights(weights * (1 + 1e-3 * (unit == k)))[0] - value) / 1e-3 for k in range(8)]
    assert error == pytest.approx(np.sqrt(8 * np.var(slopes, ddof=1)), rel=tolerance)


@pytest.mark.parametrize(("kind", "measure"), [("logistic", "odds_ratio"), ("risk", "risk_ratio")])
def test_mantel_haenszel_of_weighted_tables(kind, measure):
    fit = fitted(kind, "a + g", COMPLETE)
    found = weighted_mantel_haenszel(fit, cv.stratum_estimates(fit, "a", "g"), measure).estimate
    assert [found.estimate, found.std_error] == pytest.approx(R["tables"][kind])


def test_selection_by_the_design_based_aic():
    fit = fitted("logistic", "a + x + g + pt", COMPLETE)
    assert design_aic(fit) == pytest.approx(R["aic"]["all"])
    found = cv.stepwise(fit)
    assert found.steps.iloc[0][["term", "aic"]].tolist() == ["pt", pytest.approx(R["aic"]["pt"])]


@pytest.mark.parametrize("kind", ["linear", "poisson", "negative_binomial", "cox", "ordinal"])
def test_every_family_keeps_a_strong_predictor_by_it(kind):
    assert "x" in cv.stepwise(fitted(kind, "x + keep", COMPLETE), "forward").terms


def test_quartiles_are_the_populations():
    fit = fitted("logistic", "quantiles(y, 4)", COMPLETE)
    assert list(fit.layout.coder("y").knots) == R["quartiles"]
    fit = fitted("logistic", "rcs(y, 3)", COMPLETE)
    assert list(cv.adjusted_means(fit, "y").index) == R["quartiles"]
    compared = comparison(fit, "y")
    assert [compared.low, compared.high] == R["quartiles"][::2]


def test_the_stratified_page_starts_with_the_weighted_tables():
    model = fitted("logistic", "a + g", COMPLETE).spec
    result = stratified_of(Study(as_dataset(COMPLETE), cv.Analysis(model=model, exposure="a")))
    found = result.pooled(next(iter(result.weightings)), ()).estimate
    assert [found.estimate, found.std_error] == pytest.approx(R["tables"]["logistic"])


def test_a_ratio_of_standardised_rates_is_the_same_everywhere():
    fit = fitted("poisson", "g * x", COMPLETE)
    compared = comparison(fit, "g", "r")
    found, pair = target_estimate(fit, compared), cv.pairwise(fit, "g").loc[compared.label]
    assert [pair["estimate"], pair["std_error"]] == pytest.approx([found.estimate, found.std_error])
    assert target_gradient(fit, compared).shape == fit.parameters.shape

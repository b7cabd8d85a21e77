"""Survey weights, strata and sampling units, against R's survey package."""

import json

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.inference.categories import adjusted_probabilities
from engine.model.baseline import Baseline
from engine.model.follow_up import _split, split_at
from engine.model.refit import Refits
from tests.support import TESTS

R = json.loads((TESTS / "r" / "survey.json").read_text())
FRAME = pd.read_csv(TESTS / "r" / "survey.csv")
FULL = {"weights": "w", "sampling_strata": "s", "cluster": "psu"}
STRATA = {"weights": "w", "sampling_strata": "s"}
DESIGNS = {"full": FULL, "strata": STRATA, "weights": {"weights": "w"}, "domain": FULL, "rows_domain": STRATA}
KINDS = {
    "linear": ("y ~ {}", {}),
    "logistic": ("b ~ {}", {}),
    "poisson": ("k ~ {} + offset(log(pt))", {}),
    "risk": ("b ~ {}", {"family": "poisson"}),
    "negative_binomial": ("k ~ {} + offset(log(pt))", {"family": "negative_binomial"}),
    "cox": ("Surv(t, e) ~ {}", {}),
    "breslow": ("Surv(t, e) ~ {}", {"ties": "breslow"}),
    "ordinal": ("o ~ {}", {"family": "ordinal"}),
}
KEEP = cv.FilterExpression("keep == 1")


def fitted(kind, terms="a + x + g", data=FRAME, design=FULL):
    formula, options = KINDS[kind]
    return cv.fit(data, formula.format(terms), **options, **design)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", KINDS)
def test_against_r(kind, design):
    data = cv.apply_steps(FRAME, [KEEP]) if "domain" in design else FRAME
    fit, truth = fitted(kind, data=data, design=DESIGNS[design]), R[design][kind]
    table = pd.concat([fit.coefficients, fit.thresholds])
    tolerance = 1e-4 if kind == "ordinal" else 1e-6  # svyolr's Hessian is numerical
    assert table["estimate"].to_numpy() == pytest.approx(truth["estimate"], abs=tolerance)
    assert table["std_error"].to_numpy() == pytest.approx(truth["se"], rel=tolerance)
    assert fit.df == truth["df"]
    assert cv.joint_test(fit, "g").p_value == pytest.approx(truth["p_g"], abs=tolerance)
    assert not {"aic", "bic", "log_likelihood", "deviance"} & set(fit.stats)


@pytest.mark.parametrize("kind", KINDS)
def test_a_resample_is_a_fit_with_its_weights(kind):
    fit = fitted(kind)
    (factors,) = fit.sample.resamples(3, 1)
    for drawn, parameters in zip(factors, Refits(fit, factors).parameters(), strict=True):
        again = fitted(kind, data=fit.frame.assign(w=fit.frame["w"] * drawn), design={"weights": "w"})
        assert fit.coefficient_gradients @ parameters == pytest.approx(again.estimates, abs=1e-5)


def test_resampled_totals_have_the_linearised_variance():
    sample = fitted("linear").sample
    parts = np.random.default_rng(1).normal(size=sample.n)
    parts -= parts.mean()
    totals = np.concatenate([weights @ parts for weights in sample.resamples(10_000, 1)])
    assert totals.std() == pytest.approx(np.linalg.norm(sample.survey.linearised(parts[:, None])), rel=0.03)


def test_a_lone_unit_and_zero_weights_are_noted():
    zeroed = FRAME.assign(w=FRAME["w"] * FRAME["keep"])
    fit = fitted("logistic", data=zeroed)
    assert fit.coefficients["std_error"].to_numpy() == pytest.approx(R["domain"]["logistic"]["se"])
    assert "1 of the 8 strata of s has only one" in fit.notes[0] and "w is 0 in" in fit.notes[1]


def test_bad_designs_are_refused():
    with pytest.raises(cv.CovaryError, match="zero or more"):
        fitted("linear", design={"weights": "m"})
    with pytest.raises(cv.CovaryError, match="must be numbers"):
        fitted("linear", "a", design={"weights": "g"})
    with pytest.raises(cv.CovaryError, match="No stratum has two"):
        fitted("linear", design=FULL | {"cluster": "s"})
    late = cv.apply_steps(FRAME, [KEEP, cv.Compute("unit", "10 * s + psu")])
    with pytest.raises(cv.CovaryError, match="made or changed after"):
        fitted("linear", data=late, design=FULL | {"cluster": "unit"})


# With whole-number weights, every estimate is that of the data with each row repeated.
WHOLE = FRAME.assign(w=np.ceil(FRAME["w"] / 200))
REPEATED = WHOLE.loc[WHOLE.index.repeat(WHOLE["w"])]


def estimates(fit):
    change = cv.change_in_estimate(fit, "a")
    found = [cv.exposure_effect(fit, "a").estimate, *cv.adjusted_means(fit, "a", time=5)["estimate"]]
    found += [each.value() for each in change.judged.effects([(), ("x", "g")])]
    found += list(cv.confounder_signs(change)["correlation"])
    found += list(cv.stratum_estimates(fit, "a", "g").table["estimate"])
    found.append(cv.mediation(fit, "a", "m", reps=0).coefficients.direct.estimate)
    return found


@pytest.mark.parametrize("kind", ["linear", "logistic", "poisson", "breslow"])
def test_analyses_describe_the_weighted_population(kind):
    weighted, repeated = fitted(kind, "a * g + x", WHOLE), fitted(kind, "a * g + x", REPEATED, {})
    assert estimates(weighted) == pytest.approx(estimates(repeated), abs=1e-5)
    if weighted.supports("natural_effects"):
        found, truth = (cv.natural_effects(fit, "a", "m", reps=0).means for fit in (weighted, repeated))
        assert found == pytest.approx(truth, rel=1e-3)  # the mediator's variance has its own df


def test_table_one_counts_rows_and_weights_the_rest():
    weighted = cv.table_one(WHOLE, ["g", "x"], "a", sampling_weights="w")
    plain, repeated = (cv.table_one(data, ["g", "x"], "a") for data in (WHOLE, REPEATED))
    (g, x), (g_repeated, x_repeated) = weighted.characteristics, repeated.characteristics
    assert weighted.sizes == plain.sizes and g.counts.equals(plain.characteristics[0].summary)
    assert g.summary.equals(g_repeated.summary)
    assert list(x.summary.loc["mean"]) == pytest.approx(list(x_repeated.summary.loc["mean"]))


def test_a_stratum_is_a_domain():
    table = cv.stratum_estimates(fitted("logistic"), "a", "keep", adjust=True).table
    assert table["std_error"].iloc[1] == pytest.approx(R["domain"]["logistic"]["se"][1])


@pytest.mark.parametrize(("kind", "tolerance"), [("linear", 1e-8), ("logistic", 0.03), ("cox", 0.05)])
def test_dfbetas_are_the_refits_in_design_errors(kind, tolerance):
    fit = fitted(kind)
    dfbetas, full = cv.influence(fit).dfbetas["a"], fit.coefficients.loc["a"]
    row = dfbetas.abs().idxmax()
    moved = full["estimate"] - cv.refit_without(fit, [row]).coefficients.loc["a", "estimate"]
    assert dfbetas[row] == pytest.approx(moved / full["std_error"], abs=tolerance)


def test_what_needs_a_likelihood_or_independent_rows_is_refused():
    linear = fitted("linear")
    calls = (
        lambda fit: cv.stepwise(fit, by="bic"),
        cv.best_subsets,
        cv.prediction_error,
        cv.anova_table,
        cv.box_cox,
    )
    for call in (*calls, lambda fit: cv.fragility(fit, "a"), lambda fit: cv.box_tidwell(fit, "pt")):
        with pytest.raises(cv.CovaryError, match="survey-weighted"):
            call(linear)
    first = cv.stepwise(linear, by="p_value", threshold=0.001).steps.iloc[0]
    assert first["p_value"] == pytest.approx(R["full"]["linear"]["p_g"])


def test_checks_describe_the_weighted_population():
    def both(kind):
        return fitted(kind, data=WHOLE), fitted(kind, data=REPEATED, design={})

    for kind, measured in (
        ("logistic", lambda fit: cv.roc_curve(fit)["sensitivity"]),
        ("ordinal", lambda fit: cv.brant_test(fit).tests["drift"][["a", "g"]]),
        ("ordinal", lambda fit: adjusted_probabilities(fit, "a")["estimate"]),
        (
            "breslow",
            lambda fit: split_at(fit, 5, fit.directions())[0].reshape(2, -1) @ fit.coefficient_gradients.T,
        ),
    ):
        found, truth = (np.ravel(measured(fit)) for fit in both(kind))
        assert found == pytest.approx(truth, abs=1e-5)


def test_the_score_for_a_change_with_time_is_that_of_split_follow_up():
    fit = fitted("cox")
    late = Baseline(fit).times > 5
    likelihood, sources = _split(fit, 5, fit.directions())
    scores = likelihood.scores(np.r_[fit.parameters, 0 * fit.parameters])[:, len(fit.parameters) :]
    pooled = np.transpose([np.bincount(sources, column) for column in scores.T])
    assert fit.likelihood.scores(fit.parameters, late * 1.0) == pytest.approx(pooled, abs=1e-9)

"""Every analysis of a pooled fit: Rubin's rules on its results in each completed dataset, or a refusal.

None may come quietly from one dataset. The exposure `b`, the covariates `x` and `g`, and the outcomes `y` and
`yes` have imputed values.
"""

import inspect
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import engine as cv
from engine.fitting import fit_alike
from engine.inference.bootstrap import draws_df, resampled_contrasts
from engine.inference.comparison import comparison
from engine.model import rubin
from engine.model.family import FEATURES
from engine.model.pooled_fit import UNPOOLED
from engine.model.scenario import standardised_means
from engine.model.spec import Variable
from tests.imputation.completing import SURVEY, M, by_hand, pooled_fit

TERMS, WIDEST = "b * x + g", "b * x + b * g + b * w + poly(x, 2)"
SUBJECT = {"b": 1, "x": 50, "g": "b"}


def pair(fit):
    return comparison(fit, "b")


def crossed(fit):
    return fit_alike(fit, fit.spec.crossing("b", "g"))


def time(fit):
    return None if fit.response.time is None else 3


def logged_ratios(table):
    return table.assign(estimate=np.where([0, 1], np.log(table["estimate"].abs()), table["estimate"]))


def change(fit):
    found = cv.change_in_estimate(fit, "b")
    return pd.DataFrame([found.crude, found.adjusted, found.overall.before, found.overall.after])


def mediated(fit):
    found = cv.mediation(fit, "b", "w", reps=0)
    links = (found.steps.links[0].from_exposure, found.steps.links[0].to_outcome)
    return pd.DataFrame([found.total, found.direct, *links])


# By analysis: what the model must support, and its estimates. Rubin's rules must give them exactly.
ESTIMATES = {
    "exposure_effect": ("", lambda f: cv.exposure_effect(f, "b")),
    "lincom": ("", lambda f: cv.lincom(f, {"b": 1, "b:x": 40})),
    "pairwise": ("", lambda f: cv.pairwise(f, "g")),
    "trend_test": ("", lambda f: cv.trend_test(f, "g").slope),
    "adjusted_means": ("predictions", lambda f: cv.adjusted_means(f, "b", time=time(f))),
    "adjusted_contrasts": (
        "risk_contrasts",
        lambda f: logged_ratios(cv.adjusted_contrasts(f, "b", time=time(f))),
    ),
    "adjusted_survival": ("survival", lambda f: cv.adjusted_survival(f, "b", [2, 3])),
    "predict": ("survival", lambda f: cv.predict(f, SUBJECT).curve[1:]),
    "adjusted_probabilities": ("category_probabilities", lambda f: cv.adjusted_probabilities(f, "b")),
    "predict_categories": ("category_probabilities", lambda f: cv.predict_categories(f, SUBJECT)),
    "crude_and_adjusted": ("", lambda f: cv.crude_and_adjusted(f, [pair(f)])),
    "change_in_estimate": ("", change),
    "adjustment_methods": ("", lambda f: cv.adjustment_methods(f, "b")),
    "alternatives": ("", lambda f: cv.alternatives(f, "b").loc[["main", "weighted"]]),
    "e_value": ("", lambda f: cv.e_value(f, "b").effect),
    "mediation": ("", mediated),
    "simple_effects": ("", lambda f: cv.simple_effects(f, "b", "x", [40, 60])),
    "overall_effect": ("", lambda f: cv.overall_effect(f, "b", "overlap")),
    "subgroups": ("", lambda f: cv.subgroups(f, "b", ["g"]).effects),
}
# Each model has complete-data degrees of freedom of its own.
OF_SEVERAL_MODELS = (
    "crude_and_adjusted",
    "change_in_estimate",
    "mediation",
    "subgroups",
    "adjustment_methods",
    "alternatives",
)
REFUSED = {
    "": "anova_table box_cox brant_test calibration check_assumptions count_frequencies cox_zph influence "
    "ladder_of_powers linearity_tests residual_table roc_curve vif best_subsets screening stepwise "
    "prediction_error subsets_error pruned_tree",
    "x": "added_variable partial_residuals box_tidwell fragility stepped_refits robustness_value "
    "hazard_ratios_by_period",
    "g": "subgroup_variances",
    "linearity x": "remedies",
    "b g": "stratum_estimates",
}
OTHERS = (
    "term_tests joint_test interaction_test nonlinearity_test compare_models dose_response johnson_neyman "
    "gail_simon reri bootstrap natural_effects survival_by_group try_remedy refit_without"
)
# Beyond these two, a kind is tried on the analyses that it has a route of its own for.
IN_FULL = ("logistic survey", "cox")
OWN_ROUTES = {
    "linear": "adjusted_means e_value adjustment_methods",
    "poisson": "exposure_effect pairwise adjusted_contrasts change_in_estimate",
    "cause_specific": "adjusted_means predict",
    "ordinal": "adjusted_probabilities predict_categories e_value",
}


@cache
def fit_of(kind):
    return pooled_fit(kind.split()[0], TERMS, WIDEST, **SURVEY if "survey" in kind else {})


@pytest.fixture(params=IN_FULL)
def fit(request):
    return fit_of(request.param)


def table_of(result):
    return result if isinstance(result, pd.DataFrame) else pd.DataFrame([result])


def test_every_analysis_is_here():
    functions = {name: getattr(cv, name) for name in cv.__all__ if inspect.isfunction(getattr(cv, name))}
    of_fits = {
        name
        for name, f in functions.items()
        if {"fit", "model", "models"} & {*inspect.signature(f).parameters}
    }
    assert of_fits <= {*ESTIMATES, *OTHERS.split(), *" ".join(REFUSED.values()).split()}


@pytest.mark.parametrize("kind", [*IN_FULL, *OWN_ROUTES])
def test_estimates_follow_rubins_rules(kind):
    fit = fit_of(kind)
    for name in OWN_ROUTES[kind].split() if kind in OWN_ROUTES else ESTIMATES:
        needs, analysis = ESTIMATES[name]
        if needs and not fit.supports(needs):
            continue
        found, parts = table_of(analysis(fit)), [table_of(analysis(each)) for each in fit.completed]
        expected = by_hand(*([each[c] for each in parts] for c in ("estimate", "std_error")), fit.complete_df)
        columns = (
            ("estimate", "std_error") if name in OF_SEVERAL_MODELS else ("estimate", "std_error", "p_value")
        )
        for column, values in zip(columns, expected, strict=False):
            assert found[column].to_numpy() == approx(values, rel=1e-6), (name, column)


@pytest.mark.parametrize("kind", [*IN_FULL, *OWN_ROUTES])
def test_the_rest_is_refused(kind):
    fit = fit_of(kind)
    declared = {
        UNPOOLED,
        *fit.refusals.values(),
        *(str(fit.refusal(each)) for each in FEATURES),
    }
    for arguments, names in REFUSED.items():
        for name in names.split():
            with pytest.raises(cv.CovaryError) as refusal:
                getattr(cv, name)(fit, *arguments.split())
                pytest.fail(name)
            assert str(refusal.value) in declared, name


def d1_of(fit, *names):
    rows = [each.coefficient_gradients[[each.names.index(name) for name in names]] for each in fit.completed]
    values = np.array([g @ each.parameters for g, each in zip(rows, fit.completed, strict=True)])
    within = np.mean([each.covariance_of(g) for g, each in zip(rows, fit.completed, strict=True)], axis=0)
    return approx(rubin.d1(values, within, fit.complete_df)[2])


def test_joint_tests_are_d1(fit):
    both, straight = crossed(fit), fit_alike(fit, fit.spec.uncrossing("b"))
    curved = fit_alike(fit, straight.spec.reshaping(Variable("x").then("poly", 2)))
    assert cv.joint_test(fit, ["g"]).p_value == d1_of(fit, "g[b]", "g[c]")
    assert cv.term_tests(fit).loc["x", "p_value"] == d1_of(straight, "x")
    assert cv.interaction_test(both, "b", "g").p_value == d1_of(both, "b:g[b]", "b:g[c]")
    assert cv.nonlinearity_test(curved, "x").p_value == d1_of(curved, "x^2")
    assert cv.compare_models({"a": fit, "b": both}).tests[0].test.p_value == d1_of(both, "b:g[b]", "b:g[c]")
    signs = cv.confounder_signs(cv.change_in_estimate(straight, "b"))
    assert signs.loc["g", "outcome_p"] == d1_of(straight, "g[b]", "g[c]")
    with pytest.raises(cv.CovaryError, match="cannot be compared with complete cases"):
        cv.compare_models(
            {"a": fit, "b": cv.Study(fit.data, cv.Analysis(model=replace(fit.spec, imputation=None))).fit}
        )


def test_curves_and_predictions_are_combinations_of_the_pooled_coefficients(fit):
    curve = cv.johnson_neyman(fit, "b", "x").curve
    assert curve.iloc[9].tolist() == approx(
        list(vars(cv.lincom(fit, {"b": 1, "b:x": curve.index[9]})).values())
    )
    curve, usual = cv.dose_response(fit, "x", 50), fit.data["b"].mode().item()
    step = curve.index[9] - 50
    assert curve.iloc[9].tolist() == approx(
        list(vars(cv.lincom(fit, {"x": step, "b:x": usual * step})).values())
    )
    if fit.supports("means"):
        linear = cv.lincom(fit, {"Intercept": 1, "b": 1, "x": 50, "g[b]": 1, "b:x": 50})
        found = cv.predict(fit, SUBJECT)
        assert [found.estimate, found.conf_low, found.conf_high] == approx(
            fit.link.mean(np.array(linear.with_limits))
        )
    z = cv.simple_effects(crossed(fit), "b", "g")["statistic"]
    assert cv.gail_simon(crossed(fit), "b", "g").above == approx((z[z > 0] ** 2).sum())


def test_rows_are_left_out_of_every_dataset(fit):
    found, parts = cv.refit_without(fit, [1, 2, 4]), [cv.refit_without(f, [1, 2, 4]) for f in fit.completed]
    assert found.completed == tuple(parts) and found.n == fit.n - 3


def test_reri_is_of_the_pooled_cells():
    fit = pooled_fit("logistic", TERMS)
    found, values, errors = cv.reri(fit, "b", "x", [40, 60]), [], []
    cells = [{"b": float(b), "x": float(x)} for b, x in found.cells.index]
    for each in fit.completed:
        means, gradients = standardised_means(each, cells)
        values.append(means @ [1, -1, -1, 1] / means[0])
        errors.append(each.standard_errors(np.array([1 - values[-1], -1, -1, 1]) @ gradients / means[0]))
    value, error, _ = by_hand(values, errors, fit.complete_df)
    assert found.reri.estimate == approx(np.exp(found.cells["estimate"]) @ [1, -1, -1, 1])
    assert found.reri.estimate == approx(value, abs=0.1 * error)  # the same to first order
    assert found.reri.std_error == approx(error, rel=0.05)


def test_a_bootstrap_has_rubins_variance():
    fit, each_has = pooled_fit("logistic", TERMS, WIDEST), 40
    errors = [
        resampled_contrasts(each, each.coefficient_gradients, each_has, M + k).std(axis=0, ddof=1)
        for k, each in enumerate(fit.completed)
    ]
    value, error, _ = by_hand([each.estimates for each in fit.completed], errors, fit.complete_df)
    found = cv.bootstrap(fit, M * each_has, seed=1)
    assert found["estimate"].to_numpy() == approx(value)
    assert found["std_error"].to_numpy() == approx(error * np.sqrt(M * each_has / (M * each_has - 1)))
    draws = resampled_contrasts(fit, fit.coefficient_gradients, M * each_has, 1)
    pooled = fit.pooled_table(np.array([each.estimates for each in fit.completed]), np.array(errors))
    assert [draws_df(fit, each) for each in draws.T] == approx(pooled["df"].tolist())
    found = cv.natural_effects(fit, "b", "w", reps=M * each_has, seed=1)
    parts = [
        cv.natural_effects(each, "b", "w", reps=each_has, seed=M + k) for k, each in enumerate(fit.completed)
    ]
    for name in ("total", "direct", "indirect"):
        own = [getattr(each, name) for each in parts]
        value, error, _ = by_hand([e.estimate for e in own], [e.std_error for e in own], fit.complete_df)
        assert getattr(found, name).estimate == approx(value)
        assert getattr(found, name).std_error == approx(error, rel=0.02)


def test_crude_curves_are_of_the_rows_whose_group_is_known():
    fit = pooled_fit("cox", TERMS)
    known = cv.fit(fit.data, "Surv(time, dead) ~ b")
    assert cv.survival_by_group(fit, "b").table.equals(cv.survival_by_group(known, "b").table)


def test_a_prediction_interval_is_pooled():
    fit = fit_of("linear")
    found, parts = cv.predict(fit, SUBJECT), [cv.predict(each, SUBJECT) for each in fit.completed]
    spreads = [(each.pred_high - each.estimate) / stats.t.isf(0.025, fit.complete_df) for each in parts]
    value, error, _ = by_hand([each.estimate for each in parts], spreads, fit.complete_df)
    assert found.pred_high == approx(value + stats.t.isf(0.025, fit.complete_df) * error, rel=1e-3)


def test_a_remedy_is_pooled_too():
    fit = pooled_fit("linear", "b + x + g")
    before, after = cv.try_remedy(fit, cv.remedies(fit.completed[0], "linearity", "x")["Log"])
    assert before is fit and len(after.completed) == M and after.n == fit.n

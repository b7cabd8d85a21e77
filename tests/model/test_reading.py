"""Means, predictions, curves and comparisons against R, or against the same thing done the long way."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

from engine.errors import CovaryError
from engine.fitting import fit
from engine.inference.adjusted import adjusted_contrasts, adjusted_means, adjusted_survival
from engine.inference.compare import compare_models, nonlinearity_test
from engine.inference.contrasts import holm, lincom
from engine.inference.exposure_effect import exposure_effect
from engine.inference.pairwise import pairwise, trend_test
from engine.inference.predict import dose_response, predict
from engine.inference.side_by_side import crude_and_adjusted
from engine.survival.curve import halfway, kaplan_meier
from tests.support import fit_kind, from_r

R = from_r("models")
SUBJECT = {"b": 1, "x": 62, "g": "c"}
TIMES = [2, 5, 12]


def test_pairwise_and_trend_agree_with_emmeans(data):
    model = fit_kind(data, "linear", "b + x + g", reference={"g": "b"})
    table = pairwise(model, "g")
    assert list(table.index) == ["b vs a", "c vs a", "c vs b"]
    for ours, theirs in (("estimate", "estimate"), ("std_error", "SE"), ("p_adjusted", "p.value")):
        assert table[ours].tolist() == approx(R["pairs"][theirs])
    trend = trend_test(model, "g")
    assert [trend.slope.statistic, trend.departure.statistic] == approx([R["trend"][0], R["trend"][1] ** 2])


def test_holm_skips_missing_values():
    assert holm([0.01, np.nan, 0.04, 0.03]) == approx([0.03, np.nan, 0.06, 0.06], nan_ok=True)


def test_predictions(data):
    found = predict(fit_kind(data, "linear", "b + x + g"), SUBJECT)
    assert [found.estimate, found.conf_low, found.conf_high] == approx(R["confidence"])
    assert [found.estimate, found.pred_low, found.pred_high] == approx(R["prediction"])
    assert not found.notes
    risk, (link, error) = predict(fit_kind(data, "logistic", "b + x + g"), SUBJECT), R["link"]
    assert [risk.estimate, risk.conf_high] == approx(expit([link, link + 1.959963985 * error]))


def test_a_prediction_outside_the_data_says_so(data):
    (note,) = predict(fit_kind(data, "linear", "x"), {"x": 500}).notes
    assert "x = 500 lies outside the data" in note


def test_a_logged_outcome_gives_geometric_and_smeared_means(data):
    found, y = predict(fit_kind(data, "log_linear", "1"), {}), data["y"].dropna()
    assert [found.estimate, found.arithmetic_mean] == approx([np.exp(np.log(y).mean()), y.mean()])


def test_a_count_is_predicted_for_its_exposure_time(data):
    model = fit_kind(data, "poisson", "1")
    assert predict(model, {}, time=10).estimate == approx(10 * data["k"].sum() / data["pt"].sum())


@pytest.mark.parametrize(
    ("key", "terms", "values", "stratum"),
    [("survival", "b + x + g", SUBJECT, None), ("stratum", "b + x + strata(s)", {"b": 1, "x": 62}, "m")],
)
def test_a_subjects_survival_agrees_with_survfit(data, key, terms, values, stratum):
    curve = predict(fit_kind(data, "cox", terms), values, stratum=stratum).curve.loc[TIMES]
    for column, expected in R[key].items():
        assert curve[column].tolist() == approx(expected), column


def test_kaplan_meier_agrees_with_survfit(data):
    curve = kaplan_meier(data["time"].to_numpy(), data["dead"].to_numpy()).loc[TIMES]
    for column, expected in R["kaplan_meier"].items():
        assert curve[column].tolist() == approx(expected), column


def test_standardised_survival_is_the_mean_of_survfits(data):
    curves = adjusted_survival(fit_kind(data, "cox", "b + x + g"), "b", TIMES)
    assert curves.loc[1.0, "estimate"].tolist() == approx(R["standardised"])


def test_robust_survival_error_is_the_sum_of_each_rows_effect(data):
    """A row's effect is measured by adding one copy of it to 400 copies of the data."""
    frame = data.frame.iloc[:40][["time", "dead", "b"]].reset_index(drop=True)

    def survival(rows, **options):
        return adjusted_means(fit(rows, "Surv(time, dead) ~ b", ties="breslow", **options), "b", time=4).loc[
            1.0
        ]

    many = pd.concat([frame] * 400)
    base = survival(many)["estimate"]
    effects = [400 * (survival(pd.concat([many, frame.iloc[[at]]]))["estimate"] - base) for at in range(40)]
    assert survival(frame, se="HC0")["std_error"] == approx(np.linalg.norm(effects), rel=2e-3)


@pytest.mark.parametrize("se", ["classical", "HC3"])
def test_adjusted_risks_follow_the_delta_method(data, se):
    model = fit_kind(data, "logistic", "b * x", se=se)
    to_coefficients, x = model.coefficient_gradients, model.frame["x"].to_numpy()
    beta, covariance = (
        to_coefficients @ model.parameters,
        to_coefficients @ model.covariance @ to_coefficients.T,
    )
    risks, slopes = [], []
    for b in (0, 1):
        rows = np.column_stack([np.ones_like(x), b + 0 * x, x, b * x])
        risk = expit(rows @ beta)
        risks.append(risk.mean())
        slopes.append((risk * (1 - risk)) @ rows / len(x))

    def error(slope):
        return np.sqrt(slope @ covariance @ slope)

    means, contrasts = adjusted_means(model, "b"), adjusted_contrasts(model, "b").loc["1 vs 0"]
    assert means["estimate"].tolist() == approx(risks)
    assert means["std_error"].tolist() == approx([error(slope) for slope in slopes])
    assert contrasts["estimate"].tolist() == approx([risks[1] - risks[0], risks[1] / risks[0]])
    expected = [error(slopes[1] - slopes[0]), error(slopes[1] / risks[1] - slopes[0] / risks[0])]
    assert contrasts["std_error"].tolist() == approx(expected)


def test_adjusted_means_can_hold_other_columns(data):
    model = fit_kind(data, "linear", "b + x + g")
    row = adjusted_means(model, "g", at={"b": 1, "x": 62}).loc["c"]
    assert row[["estimate", "conf_low", "conf_high"]].tolist() == approx(R["confidence"])


def test_the_curve_is_a_contrast_with_the_reference(data):
    model = fit_kind(data, "cox", "poly(x, 2) + b")
    curve = dose_response(model, "x", reference=50)
    x = curve.index[5]
    expected = lincom(model, {"x": x - 50, "x^2": x * x - 2500})
    assert curve.iloc[5][["estimate", "std_error"]].tolist() == approx(
        [expected.estimate, expected.std_error]
    )
    assert curve.loc[50, "estimate"] == 0


def test_an_exposure_in_an_interaction_is_averaged_over_the_exposed():
    frame = pd.DataFrame({"e": [0] * 6 + [1] * 4, "m": [0, 1, 2, 3, 4, 5, 3, 4, 5, 6.0]})
    frame["y"] = frame["e"] * frame["m"] + [0.1, -0.1] * 5
    model = fit(frame, "y ~ e * m")
    assert exposure_effect(model, "e").estimate == approx(lincom(model, {"e": 1, "m:e": 4.5}).estimate)


def test_models_are_compared_on_common_rows(data):
    knots = ", ".join(map(str, R["nested_knots"]))
    small, large = fit(data, "y ~ b + x"), fit(data, f"y ~ b + rcs(x, {knots}) + w + g")
    result = compare_models({"small": small, "large": large})
    assert small.n > large.n == result.fits["small"].n
    assert result.tests[0].nested and result.tests[0].test.statistic == approx(R["nested"])
    (pair,) = compare_models({"one": small, "other": fit(data, "y ~ b + log(w) + g")}).tests
    assert not pair.nested and pair.test.statistic == approx(R["vuong"])


@pytest.mark.parametrize(
    ("one", "other"), [("linear", "log_linear"), ("logistic", "risk_ratio"), ("cox", "breslow")]
)
def test_different_likelihoods_are_not_compared(data, one, other):
    result = compare_models({kind: fit_kind(data, kind, "b") for kind in (one, other)})
    assert result.tests[0].test is None and np.isnan(result.table.loc[other, "aic"])


def test_poisson_against_negative_binomial_halves_p(data):
    fits = {kind: fit_kind(data, kind, "b") for kind in ("poisson", "negative_binomial")}
    (pair,) = compare_models(fits).tests
    assert pair.favoured == "negative_binomial"
    assert pair.test.statistic == approx(2 * np.diff([each.log_likelihood for each in fits.values()])[0])


def test_the_non_linear_part(data):
    assert nonlinearity_test(fit_kind(data, "logistic", "rcs(x, 4) + s"), "x").statistic == approx(
        R["nonlinear"]
    )
    robust = fit_kind(data, "linear", "poly(x, 2) + s", se="HC3")
    assert nonlinearity_test(robust, "x").p_value == approx(robust.coefficients.loc["x^2", "p_value"])
    with pytest.raises(CovaryError, match="polynomial or a spline"):
        nonlinearity_test(robust, "s")


def test_crude_estimates_use_the_full_models_rows(data):
    model = fit_kind(data, "logistic", "b + x + g", se="HC1")
    alone = fit_kind(replace(data, frame=data.frame.loc[model.rows]), "logistic", "b", se="HC1")
    assert crude_and_adjusted(model).loc["b", "1 vs 0", "crude"].tolist() == approx(
        alone.coefficients.loc["b"].tolist()
    )


@pytest.mark.parametrize(
    ("events", "in_r"),
    [([1, 1, 1, 1], 3), ([1, 1, 0, 0], 2), ([1, 1, 0, 1], 5), ([1, 1, 1], 2), ([1, 0, 0], np.nan)],
)
def test_the_median_survival_is_survfits(events, in_r):
    curve = kaplan_meier(2.0 ** np.arange(len(events)), np.array(events, float))
    assert halfway(curve.index, curve["estimate"]) == pytest.approx(in_r, nan_ok=True)

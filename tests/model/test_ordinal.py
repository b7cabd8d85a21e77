"""Proportional odds against `ordinal::clm`, statsmodels and brute force."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import engine as cv
from engine.data.dataset import as_dataset
from engine.diagnostics.score_tests import ScoreTests
from engine.families import ordinal
from engine.inference.comparison import comparison
from engine.model.refit import Refits
from tests.driving import Visit
from tests.support import fit_kind, from_r
from ui.views.model.headline import headline
from ui.views.model.tables import coefficient_table
from ui.views.sentences import equation

R = from_r("ordinal")
grid = pytest.mark.parametrize("r", R["grid"], ids=lambda r: r["terms"])


def close(expected):
    return approx(np.array(expected), rel=1e-6, abs=1e-8)


def with_thresholds(fit, column):
    return np.r_[fit.thresholds[column], fit.coefficients[column]]


@pytest.fixture(scope="module")
def housing():
    """Madsen's survey of 1,681 householders in Copenhagen, from `MASS::housing`, a row for each."""
    table = pd.DataFrame(R["housing"]["rows"])
    table = table.assign(**{c: pd.Categorical(table[c], table[c].unique()) for c in table.columns[:4]})
    return table.loc[table.index.repeat(table["Freq"])].reset_index(drop=True)


@grid
def test_estimates_tests_and_influence(data, r):
    fit = fit_kind(data, "ordinal", r["terms"])
    assert fit.n == r["n"]
    assert with_thresholds(fit, "estimate") == close(r["estimates"])
    found = [fit.stats[name] for name in ("aic", "bic", "null_log_likelihood")]
    assert found == close([r["aic"], r["bic"], r["null"]])
    assert cv.term_tests(fit, 1)["statistic"].to_numpy() == close(r["type1"])
    assert np.exp(fit.row_log_likelihoods[:5]) == close(r["probabilities"])
    measures = cv.influence(fit)
    assert measures.dfbetas.to_numpy()[:3] == close(r["dfbetas"])
    assert measures.rows["leverage"].sum() == approx(fit.rank)


@grid
def test_standard_errors(data, r):
    for kind, expected in r["se"].items():
        fit = fit_kind(
            data, "ordinal", r["terms"], **{"cluster": "site"} if kind == "cluster" else {"se": kind}
        )
        assert with_thresholds(fit, "std_error") == close(expected), kind


def test_a_published_table_and_its_words(housing):
    fit = cv.fit(housing, "Sat ~ Infl + Type + Cont", "ordinal")
    assert fit.coefficients["estimate"].to_numpy() == close(R["housing"]["estimates"])
    assert fit.coefficients["std_error"].to_numpy() == close(R["housing"]["se"])
    finding, order = headline(fit, comparison(fit, "Infl", "High"), False)
    assert finding.text.startswith("The odds of a higher category of Sat (towards High) are 3.63 times")
    assert "Low < Medium < High" in order.text
    assert coefficient_table(fit, 3)[1].cells["Cut"].tolist() == ["Low | Medium", "Medium | High"]
    assert equation(fit).startswith("log odds(Sat above the cut) = − threshold(cut)")


def test_an_outcome_with_several_values_is_offered_the_model(housing):
    model = replace(cv.parse_formula("Sat ~ Infl + Cont", housing.columns), family="logistic")
    visit = Visit(as_dataset(housing), cv.Analysis(model=model, exposure="Infl"), "model")
    assert "towards High" in visit.click("Yes, use an ordinal model").text
    assert "with Infl set to High" in visit.go("predictions").text and not visit.errors


def test_statsmodels_finds_the_same_maximum(data):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    fit = fit_kind(data, "ordinal", "b + g")
    theirs = OrderedModel(fit.response.y, fit.layout.encode(fit.frame), distr="logit")
    assert theirs.fit(method="newton", disp=False).params[:3] == close(fit.estimates)


def test_two_categories_are_a_logistic_model(data):
    ordinal, logistic = (cv.fit(data, "yes ~ b + x + g", family) for family in ("ordinal", "logistic"))
    pd.testing.assert_frame_equal(ordinal.coefficients, logistic.coefficients[1:], rtol=1e-7)
    assert ordinal.residuals == approx(logistic.residuals)
    assert ordinal.row_weights == approx(logistic.row_weights)
    assert ordinal.fitted - 1 == approx(logistic.fitted)
    added = ordinal.frame["x"].to_numpy()[None] ** 2
    assert ScoreTests(ordinal).adding(added).shift == approx(ScoreTests(logistic).adding(added).shift)


def test_the_reverse_order_reverses_every_sign(data):
    turned = cv.fit(data.frame.assign(grade=-data["grade"]), "grade ~ b + x", "ordinal")
    assert turned.estimates == approx(-fit_kind(data, "ordinal", "b + x").estimates)


@pytest.mark.parametrize("lost", [1, 3, 5])
def test_a_resample_without_a_category_is_the_model_of_the_others(data, lost):
    fit = fit_kind(data, "ordinal", "b + x")
    kept = fit.response.y != lost
    found = Refits(fit, kept[None] * 1.0).parameters()[0] @ fit.coefficient_gradients.T
    assert found == approx(cv.refit_without(fit, fit.rows[~kept]).estimates)


@pytest.mark.parametrize("end", [0, 4])
def test_every_resample_with_a_level_at_one_end_has_failed(data, end):
    """One row of the level lies elsewhere, so a maximum exists just where that row is drawn."""
    rare = ((data["grade"] == end) & (data["b"] == 1)).to_numpy(copy=True)
    lone = np.flatnonzero(data["grade"] == 2)[0]
    rare[lone] = True
    fit = cv.fit(data.frame.assign(rare=rare), "grade ~ rare + s + pt", "ordinal")
    weights = np.concatenate(list(fit.sample.resamples(60, 1)))
    drawn = weights[:, fit.rows.get_loc(data.frame.index[lone])] > 0
    assert np.isfinite(Refits(fit, weights).parameters()[:, 0]).tolist() == drawn.tolist()


@pytest.mark.parametrize("weights", [None, "w"])
def test_many_rows_started_from_bands_end_where_they_would_without(weights, monkeypatch):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"x": random.normal(size=30_000), "w": random.uniform(1, 5, 30_000)})
    frame["y"] = np.digitize(0.6 * frame["x"] + random.logistic(size=30_000), [-1, 0.5, 6])
    sizes, profiled = [], ordinal._profiled
    monkeypatch.setattr(
        ordinal, "_profiled", lambda eta, *rest: sizes.append(len(eta)) or profiled(eta, *rest)
    )
    banded = cv.fit(frame, "y ~ x", "ordinal", weights=weights)
    found = [with_thresholds(banded, column) for column in ("estimate", "std_error")]
    assert 100 < sorted(set(sizes))[-2] < 3000
    monkeypatch.setattr(ordinal, "_BAND", 1e-9)
    monkeypatch.setattr(ordinal, "_SETTLED", 0)
    plain = cv.fit(frame, "y ~ x", "ordinal", weights=weights)
    assert np.array(found) == approx(
        np.array([with_thresholds(plain, column) for column in ("estimate", "std_error")]), rel=1e-8
    )


@pytest.mark.parametrize("seed", range(6))
def test_strong_effects_and_rare_categories_reach_the_maximum(seed):
    random = np.random.default_rng(seed)
    x = random.lognormal(size=200) if seed % 2 else random.normal(size=200)
    y = np.digitize((2 + 2 * seed) * x + random.logistic(size=200), [-3, 0.5, 0.7, 4, 9])
    fit = cv.fit(pd.DataFrame({"x": x, "y": y}), "y ~ x", "ordinal")
    codes, best = np.unique(y, return_inverse=True)[1], with_thresholds(fit, "estimate")

    def log_likelihood(at):
        cuts = np.r_[-np.inf, at[:-1], np.inf]
        return np.log(expit(cuts[codes + 1] - at[-1] * x) - expit(cuts[codes] - at[-1] * x)).sum()

    assert log_likelihood(best) == approx(fit.log_likelihood)
    nudges = 1e-4 * np.r_[np.eye(len(best)), -np.eye(len(best))]
    assert max(log_likelihood(best + nudge) for nudge in nudges) < log_likelihood(best)


@pytest.mark.parametrize(
    ("formula", "why"),
    [
        ("x ~ b", "takes up to 30 categories"),
        ("grade ~ y", "predicted perfectly by y"),
        ("grade ~ top + x", "predicted perfectly by top"),
        ("one ~ b", "nothing to explain"),
        ("grade ~ b + offset(log(pt))", "An ordinal model does not take an offset"),
    ],
)
def test_refusals(data, formula, why):
    frame = data.frame.assign(top=(data["grade"] == 4) & (data["b"] == 1), one=1.0)
    with pytest.raises(cv.CovaryError, match=why):
        cv.fit(frame, formula, "ordinal")

"""Refits by weights and by subsets equal plain fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine import progress
from engine.errors import CovaryError
from engine.fitting import fit, refit_without
from engine.inference.bootstrap import bootstrap, bootstrap_estimate
from engine.model import refit as refitting
from engine.model.refit import Refits
from engine.model.sample import resamples
from tests.support import EVERY_KIND, fit_kind


def refitted(model, weights):
    """Coefficients by weighting."""
    return Refits(model, weights).parameters() @ model.coefficient_gradients.T


def succeeded(model, weights):
    return np.isfinite(refitted(model, np.array(weights, float))).all(axis=1).tolist()


@pytest.fixture
def large(monkeypatch):
    """Call it to send small fits by the route of large ones."""
    sizes = ("model.fit.LARGE", "fitting._SMALL", "model.refit.LARGE", "families.linear.LARGE")
    return lambda: [monkeypatch.setattr(f"engine.{size}", 0) for size in sizes]


kinds = pytest.mark.parametrize("kind", EVERY_KIND)


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    """Large models take another route to the same answer."""
    if request.param == "large":
        monkeypatch.setattr(refitting, "_WIDE", 0)
        monkeypatch.setattr("engine.model.gram._MOST_PRODUCTS", 0)
        monkeypatch.setattr("engine.arrays.CACHED", 300)


@kinds
def test_a_weight_is_that_many_copies(data, kind, size):
    model = fit_kind(data, kind, "b * x + g")
    weights = np.concatenate(list(resamples(model.n, 5, seed=4)))
    for row, found in zip(weights, refitted(model, weights), strict=True):
        copies = data.frame.loc[model.rows.repeat(row.astype(int))].reset_index(drop=True)
        assert found == approx(
            fit_kind(copies, kind, "b * x + g").coefficients["estimate"].to_numpy(), rel=1e-6, abs=1e-7
        )


@kinds
@pytest.mark.parametrize("options", [{}, {"se": "HC3"}, {"cluster": "site"}], ids=str)
def test_a_subset_of_terms_is_that_model(data, kind, options):
    model = fit_kind(data, kind, "b + x + g", **options)
    b, x, g = model.spec.terms
    same_rows = replace(data, frame=data.frame.loc[model.rows])
    for terms, found in zip(["b", "x + g", "1"], Refits(model).models([[b], [x, g], []]), strict=True):
        plain = fit_kind(same_rows, kind, terms, **options)
        pd.testing.assert_frame_equal(found.coefficients, plain.coefficients, rtol=1e-5, atol=1e-7)
        assert found.log_likelihood == approx(plain.log_likelihood)
        if plain.supports("information_criteria"):
            assert found.stats["aic"] == approx(plain.stats["aic"])


@kinds
def test_a_resample_that_loses_a_level_has_failed(data, kind, size):
    model = fit_kind(data, kind, "b + g")
    weights = [np.ones(model.n), model.frame["g"] != "c", model.frame["g"] != "a"]
    assert succeeded(model, weights) == [True, False, False]


@pytest.mark.parametrize("kind", ["logistic", "poisson", "negative_binomial", "cox"])
def test_a_resample_that_separates_has_failed(data, kind, size):
    model = fit_kind(data, kind, "b + x")
    separated = ~((model.frame["b"] == 1) & (model.response.y > 0))
    assert succeeded(model, [separated, np.ones(model.n)]) == [False, True]


@kinds
def test_the_bootstrap_does_not_depend_on_the_batch_size(data, kind, monkeypatch):
    model = fit_kind(data, kind, "b + x")
    together = bootstrap(model, reps=40, seed=2)
    monkeypatch.setattr(refitting, "CACHED", 3 * model.n)
    pd.testing.assert_frame_equal(bootstrap(model, reps=40, seed=2), together, rtol=1e-6)
    assert not bootstrap(model, reps=40, seed=3).equals(together)


def test_bootstrap_errors_are_near_the_sandwich(data):
    for options in ({"se": "HC0"}, {"cluster": "site"}):
        model = fit_kind(data, "linear", "b + x", **options)
        assert bootstrap(model, 3000)["std_error"].tolist() == approx(
            model.coefficients["std_error"].tolist(), rel=0.06
        )


def test_clusters_are_drawn_whole():
    (weights,) = resamples(6, 20, 1, clusters=np.array([0, 0, 1, 2, 2, 2]))
    assert (weights[:, 0] == weights[:, 1]).all() and (weights[:, [0, 2, 3]].sum(axis=1) == 3).all()


def test_bias_corrected_limits_are_shifted_quantiles():
    found = bootstrap_estimate(0.6, np.arange(0.00005, 1, 0.0001), 0.95, "bias_corrected")
    # z0 = 0.2533, and the draws are uniform, so the limits are Φ(2·z0 ± 1.96) themselves.
    assert [found.conf_low, found.conf_high] == approx([0.0731, 0.9932], abs=2e-4)


def test_refit_without_keeps_centres_and_row_numbers(data):
    model = fit(data, "y ~ center(x) + b")
    without = refit_without(model, [3, 10])
    assert without.rows.tolist() == [row for row in model.rows if row not in (3, 10)]
    plain = fit(data.frame.drop([3, 10]), f"y ~ center(x, {float(data['x'].mean())!r}) + b")
    assert without.coefficients.to_numpy() == approx(plain.coefficients.to_numpy())
    with pytest.raises(CovaryError, match="no row 0"):
        refit_without(model, [0])


@kinds
def test_a_large_fit_takes_another_route_to_the_same_answer(data, kind, large):
    small = fit_kind(data, kind, "b * x + g")
    large()
    pd.testing.assert_frame_equal(
        fit_kind(data, kind, "b * x + g").coefficients, small.coefficients, rtol=1e-6
    )


@kinds
@pytest.mark.parametrize("is_large", [False, True])
def test_a_refit_from_its_parent_ends_where_a_fresh_fit_does(data, kind, is_large, large, monkeypatch):
    monkeypatch.setattr("engine.fitting._SMALL", 0)
    if is_large:
        large()
    model = fit_kind(data, kind, "b * x + g")
    gone = model.rows[:40]
    plain = fit_kind(replace(data, frame=data.frame.drop(gone)), kind, "b * x + g")
    pd.testing.assert_frame_equal(refit_without(model, gone).coefficients, plain.coefficients, rtol=1e-6)


@kinds
def test_models_refitted_together_equal_those_refitted_apart(data, kind):
    model = fit_kind(data, kind, "b + x + g")
    b, x, g = model.spec.terms
    weights = np.r_[next(resamples(model.n, 4, seed=5)), [model.frame["g"] != "c"]]
    together = Refits(model, weights)
    for each in Refits(model).models([[b], [b, g], [b, x, g]]):
        found = together.parameters(each)
        assert found == approx(Refits(each, weights).parameters(), abs=1e-7, nan_ok=True)
        assert np.isnan(found[-1]).all() == (g in each.spec.terms)


@kinds
def test_a_single_fit_can_be_abandoned(data, kind):
    def give_up(_):
        raise TimeoutError

    with progress.listening(give_up), pytest.raises(TimeoutError):
        fit_kind(data, kind, "b + x")

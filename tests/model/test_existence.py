"""A resample has an estimate exactly when a linear programme finds no direction of endless ascent."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from engine.errors import CovaryError
from engine.fitting import fit
from engine.model.refit import Refits
from engine.model.sample import resamples

OUTCOMES = {"logistic": "dead", "poisson": "count", "negative_binomial": "count", "cox": "Surv(t, dead)"}


def sample(seed):
    rng = np.random.default_rng(seed)
    x, z, b = rng.standard_t(4, 25), rng.normal(size=25), np.arange(25) % 2
    eta = np.clip(x + b - 1, -4, 2)
    columns = {"dead": rng.random(25) < 1 / (1 + np.exp(-eta)), "count": rng.poisson(np.exp(eta))}
    return pd.DataFrame({"x": x, "z": z, "b": b, "t": np.ceil(30 * rng.exponential(np.exp(-eta))), **columns})


def has_maximum(family, matrix, y, time):
    """No direction may leave each of these rows at zero or above, unless it is zero itself."""
    if family == "cox":
        rows = np.concatenate(
            [matrix[:0], *(matrix[at] - matrix[time >= time[at]] for at in np.flatnonzero(y))]
        )
    elif family == "logistic":
        rows = matrix * (2 * y - 1)[:, None]
    else:
        rows = np.r_[-matrix, matrix[y > 0]]
    if not len(rows) or np.linalg.matrix_rank(rows, 1e-8) < matrix.shape[1]:
        return False
    return -linprog(-rows.sum(axis=0), -rows, np.zeros(len(rows)), bounds=(-1, 1)).fun < 1e-7


@pytest.mark.parametrize("family", OUTCOMES)
def test_resamples_fail_exactly_where_no_maximum_exists(family):
    found, truth = [], []
    for seed in range(8):
        try:
            model = fit(sample(seed), f"{OUTCOMES[family]} ~ b + x + z", family)
        except CovaryError:
            continue
        weights, y, time = (
            next(resamples(model.n, 25, seed)),
            model.response.y,
            model.frame.get("t", model.rows),
        )
        found += np.isfinite(Refits(model, weights).parameters()[:, 0]).tolist()
        truth += [
            has_maximum(family, model.jacobian[w > 0], y[w > 0], np.asarray(time)[w > 0]) for w in weights
        ]
    assert found == truth and 0 < sum(truth) < len(truth)


def test_a_dispersion_that_settles_slowly_reaches_glm_nbs():
    frame, weights = sample(93), next(resamples(25, 25, 93))[0].astype(int)
    model = fit(frame.loc[frame.index.repeat(weights)], "count ~ b + x + z", "negative_binomial")
    found = [model.dispersion, *model.coefficients["estimate"]]
    assert found == pytest.approx([0.05245725, -2.972949, 2.243423, 1.946646, -0.3464152], rel=1e-5)


def test_an_exact_fit_is_noted_far_from_zero_too():
    x = np.arange(30.0)
    model = fit(pd.DataFrame({"x": x, "y": 1e9 + x / 7}), "y ~ x")
    assert any("fits every row exactly" in note for note in model.notes)


@pytest.mark.parametrize("terms", ["x", "x + rare"])
def test_a_fit_that_an_outlier_throws_is_not_said_to_be_separated(terms):
    """Thousands of counts above zero keep every estimate finite."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=20_000)
    frame = pd.DataFrame({"x": x, "y": rng.negative_binomial(2, 2 / (2 + np.exp(0.5 * x)))})
    frame.loc[0] = [999, 0]
    with pytest.raises(CovaryError, match=r"did not converge.*extreme value"):
        fit(frame.assign(rare=1.0 * (frame.index < 12)), f"y ~ {terms}", "negative_binomial")


def test_a_predictor_that_separates_only_with_another_is_not_named_alone():
    rng = np.random.default_rng(1)
    x = rng.normal(size=2000)
    frame = pd.DataFrame({"x": x, "y": 30 * x + rng.logistic(size=2000) > 0, "rare": 0.0})
    frame.loc[:1] = pd.DataFrame({"x": [-2.0, 2.0], "y": [False, True], "rare": 1.0})
    assert fit(frame, "y ~ x").estimates[1] < 40
    with pytest.raises(CovaryError, match="by x and rare"):
        fit(frame, "y ~ x + rare")

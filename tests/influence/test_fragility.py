from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from engine.data.read import read_table
from engine.fitting import fit, refit_without
from engine.influence.benchmark import expected_rows
from engine.influence.fragility import fragility
from engine.model.deletions import first_order_deletions
from engine.model.estimates import Estimate

MODELS = [
    ("y ~ x + g", {}),
    ("y ~ x + g", {"se": "HC3"}),
    ("y ~ x + g", {"cluster": "site", "confidence": 0.9}),
    ("b ~ x + g", {}),
    ("b ~ x + g", {"family": "poisson"}),
    ("k ~ x + g", {"family": "negative_binomial"}),
    ("Surv(time, b) ~ x + strata(g)", {}),
    ("Surv(time, b) ~ x + g", {"cluster": "site"}),
]


def simulated(seed, n, slope):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    columns = {
        "x": x,
        "g": rng.choice(["a", "b"], n),
        "site": rng.integers(40, size=n),
        "y": slope * x + rng.normal(size=n),
        "b": rng.random(n) < 1 / (1 + np.exp(-1.5 * slope * x)),
        "k": rng.negative_binomial(3, 1 / (1 + np.exp(slope * x / 2))),
        "time": rng.exponential(np.exp(-slope * x / 2)),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, n + 1, name="row"))


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_every_reported_set_is_confirmed_by_a_plain_fit(formula, options):
    data = simulated(1, 300, 0.17)
    result = fragility(fit(data, formula, **options), "x")

    def without(rows):
        return Estimate.of(fit(data.drop(list(rows)), formula, **options).coefficients.loc["x"])

    assert without(result.sign_rows).estimate * result.estimate.estimate < 0
    crossed = without(result.significance_rows)
    assert crossed.covers_zero != result.estimate.covers_zero
    assert Estimate.of(result.significance.path.iloc[-1]).p_value == pytest.approx(crossed.p_value, rel=1e-5)
    assert without(result.significance_rows[:-1]).covers_zero == result.estimate.covers_zero
    assert max(len(result.sign_rows), len(result.significance_rows)) <= 30


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_first_order_effects_track_exact_refits(formula, options):
    model = fit(simulated(2, 300, 0.6), formula, **options)
    fall, widening = first_order_deletions(model, model.coefficient_gradients[model.names.index("x")])
    full, places = model.coefficients.loc["x"], np.argsort(-np.abs(fall))[:40:4]
    exact = pd.DataFrame([refit_without(model, [row]).coefficients.loc["x"] for row in model.rows[places]])
    predicted = full["conf_low"] - fall[places] - (full["estimate"] - full["conf_low"]) * widening[places]
    assert_allclose(predicted, exact["conf_low"], atol=0.3 * np.abs(fall).max())


def fewest(data, goal):
    """The smallest set of up to 3 rows, by trying every one with the textbook formulas."""
    x, y, n = data["x"].to_numpy(), data["y"].to_numpy(), len(data)
    terms = np.column_stack([x, y, x * x, x * y, y * y])

    def state(gone, left):
        sx, sy, xx, xy, yy = (terms.sum(axis=0) - gone).T
        r = (xy - sx * sy / left) / np.sqrt((xx - sx**2 / left) * (yy - sy**2 / left))
        t = r * np.sqrt((left - 2) / (1 - r**2))
        return t > 0 if goal == "sign" else np.abs(t) > stats.t.ppf(0.975, left - 2)

    for size in (1, 2, 3):
        sets = np.array(list(combinations(range(n), size)))
        if (state(terms[sets].sum(axis=1), n - size) != state(0, n)).any():
            return size
    return None


def test_the_search_matches_exhaustive_search_on_small_data():
    pairs = []
    for seed in range(40):
        data = simulated(seed, 30, 0.3)
        result = fragility(fit(data, "y ~ x"), "x")
        for goal, rows in (("sign", result.sign_rows), ("significance", result.significance_rows)):
            pairs.append((len(rows) if rows else 4, fewest(data, goal) or 4))
    found, least = np.array(pairs).T
    assert (least < 4).sum() > 40
    assert (found >= least).all() and (found <= least + 1).all()
    assert (found == least).mean() >= 0.95


def test_a_strong_effect_has_no_set():
    result = fragility(fit(simulated(3, 200, 2), "y ~ x"), "x")
    assert result.sign_rows is None and result.significance_rows is None
    assert result.sign.path.index[-1] == result.limit == 20 and not result.sign.blocked


def test_removals_that_would_separate_the_outcome_are_passed_over():
    data = pd.DataFrame({"e": np.repeat([0, 1], 50), "b": [1] + [0] * 49 + [1] * 9 + [0] * 41})
    rows = fragility(fit(data, "b ~ e"), "e").significance_rows
    assert 1 not in rows
    assert Estimate.of(refit_without(fit(data, "b ~ e"), rows).coefficients.loc["e"]).covers_zero


@pytest.mark.parametrize("n", [400, 12_000])
def test_well_behaved_data_need_about_the_expected_number(n):
    ratios = []
    for seed in range(3):
        search = fragility(fit(simulated(seed, n, 3 / np.sqrt(n)), "y ~ x"), "x").sign
        ratios += [len(search.rows) / search.expected] if search.rows else []
    assert np.median(ratios) == pytest.approx(1, abs=0.2)


def test_an_effect_that_rests_on_an_outlier_needs_far_fewer():
    data = simulated(4, 500, 0)
    data.loc[9, ["x", "y"]] = 12, 14
    search = fragility(fit(data, "y ~ x"), "x").significance
    assert search.rows == (9,) and search.expected > 10


def test_the_expected_number_grows_with_the_distance_to_go():
    assert expected_rows(3000, 2.1, 1.96) < expected_rows(3000, 3, 1.96) < expected_rows(3000, -3, 0)
    assert expected_rows(3000, 0.5, 1.96) > expected_rows(3000, 1.5, 1.96)
    assert expected_rows(100, 60, 0) is None


def test_six_rows_carry_the_hers_interval_across_zero(shared):
    model = fit(read_table(shared / "hers.csv"), "LDL ~ BMI + age + nonwhite + smoking + drinkany")
    assert len(fragility(model, "BMI").significance_rows) == 6

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.confounding.table_two import is_ordered, table_two
from engine.inference.comparison import comparison
from tests.imputation.completing import pooled_fit
from tests.support import TESTS, fit_kind, from_r, model_frame

R, FRAME = from_r("table_two"), model_frame()
DESIGNS = {
    "matched": lambda: cv.fit(FRAME, "yes ~ g + x + w + strata(site)", "logistic"),
    "survey": lambda: fit_kind(FRAME, "logistic", "g + x + w", weights="pt", cluster="site"),
}


def model(kind):
    return DESIGNS[kind]() if kind in DESIGNS else fit_kind(FRAME, kind, "g + x + w")


def table(fit, column="g", level="c", minimal=("x",), ordered=True):
    return table_two(fit, comparison(fit, column, level), minimal, ordered)


def figures(levels):
    """(models, levels, estimate with its error and P)."""
    rows = [
        [(e.estimate, e.std_error, e.p_value) for e in each.estimates] for each in levels if each.compared
    ]
    return np.swapaxes(rows, 0, 1)


def assert_as_r(found, expected, tolerance=1e-5):
    expected = np.array(expected)
    np.testing.assert_allclose(figures(found.levels), expected[:, :2], tolerance, 1e-8)
    np.testing.assert_allclose(found.tests["trend"], expected[:, 2, 2], tolerance, 1e-8)


@pytest.mark.parametrize("kind", R["levels"])
def test_three_models_and_their_trend_are_those_of_r(kind):
    assert_as_r(table(model(kind)), R["levels"][kind])


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("mixed", "y ~ arm + age + x + (1 | id)", {}),
        ("gee", "ill ~ arm + age + x", {"cluster": "id", "correlation": "exchangeable"}),
    ],
)
def test_repeated_measures_are_those_of_r(name, formula, options):
    fit = cv.fit(pd.read_csv(TESTS / "r" / "repeated.csv"), formula, **options)
    found = table(fit, "arm", minimal=("age",))
    assert_as_r(found, R["repeated"][name], 2e-3)
    assert [each.tally.people for each in found.levels] == fit.frame.groupby("arm")["id"].nunique().tolist()


def test_an_imputed_table_is_pooled_as_by_mice_and_counts_what_was_observed():
    fit = pooled_fit("logistic", "g + x + w")
    found, seen = table(fit), fit.frame.dropna(subset=["g", "yes"]).groupby("g")["yes"]
    np.testing.assert_allclose(figures(found.levels), R["imputed"], 1e-5)
    assert [astuple(each.tally)[:3:2] for each in found.levels] == list(
        zip(seen.size(), seen.sum(), strict=True)
    )


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        ("logistic", {"rows": "n", "events": "yes"}),
        ("cox", {"events": "dead", "time": "time"}),
        ("poisson", {"time": "pt"}),
        ("linear", {"mean": "mean", "sd": "sd"}),
        ("survey", {"rows": "n", "events": "yes", "mean": "weighted"}),
    ],
)
def test_the_counts_are_those_of_r(kind, parts):
    levels = table(model(kind)).levels
    for part, name in parts.items():
        assert [getattr(each.tally, part) for each in levels] == pytest.approx(R["counts"][name])


def test_a_curve_is_read_at_percentiles_and_tested():
    found = table(fit_kind(FRAME, "logistic", "poly(x, 2) + g + w"), "x", None, ("g",), None)
    np.testing.assert_allclose(figures(found.levels), [each["rows"] for each in R["curve"]], 1e-5)
    tests = np.transpose([found.tests["overall"], found.tests["nonlinearity"]])
    np.testing.assert_allclose(tests, [each["tests"] for each in R["curve"]], 1e-5)


def test_a_modifier_has_rows_of_its_own_in_every_model():
    fit = fit_kind(FRAME, "logistic", "b * s + x + w + g")
    found, expected = table(fit, "b", None, ("s", "x")), np.array([each["rows"] for each in R["modified"]])
    (by_sex,) = found.modified
    within = np.hstack([figures(levels) for levels in by_sex.levels.values()])
    np.testing.assert_allclose(within, expected[:, :2], 1e-5)
    np.testing.assert_allclose(by_sex.p_values, [each["p"] for each in R["modified"]], 1e-5)
    np.testing.assert_allclose(
        figures(found.levels)[:, 0], [R["modified"][0]["plain"], *expected[1:, 2]], 1e-5
    )
    counted = [each.tally.events for levels in by_sex.levels.values() for each in levels]
    assert counted == fit.frame.groupby(["s", "b"])["yes"].sum().tolist()


def test_firths_smaller_models_are_penalised_too():
    rows = FRAME.dropna(subset=["g", "x", "w"])[:60]
    found = table(cv.fit(rows, "yes ~ g + x + w", firth=True))
    for estimate, terms in zip(found.followed.estimates[:2], ("g", "g + x"), strict=True):
        alone = cv.fit(rows, f"yes ~ {terms}", firth=True).coefficients.loc["g[c]"]
        assert astuple(estimate) == pytest.approx(alone.tolist(), rel=1e-5)


@pytest.mark.parametrize(
    ("terms", "minimal", "expected"),
    [
        ("b", ("x",), [()]),
        ("b + x", ("x",), [(), ("x",)]),
        ("b + x + w", (), [(), ("x", "w")]),
        ("b:x + x", (), [("x",)]),
    ],
)
def test_models_that_would_coincide_are_given_once(terms, minimal, expected):
    assert list(table(fit_kind(FRAME, "linear", terms), "b", None, minimal).adjustments) == expected


def test_only_levels_that_are_plainly_in_order_have_a_trend():
    data = FRAME.assign(dose=np.resize(["none", "low", "high"], len(FRAME)))
    fit = cv.fit(data, "y ~ g + quantiles(x, 3) + factor(ending) + dose")
    assert [is_ordered(fit, name) for name in ("g", "x", "ending", "dose")] == [False, True, False, True]

"""A model with no answer is refused by name; one with a doubtful answer says so."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.errors import CovaryError
from engine.fitting import fit, refit_without
from engine.inference.adjusted import adjusted_means
from engine.inference.term_tests import term_tests


@pytest.fixture(scope="module")
def frame(data):
    frame = data.frame
    place = np.arange(len(frame))
    return frame.assign(
        id=[f"p{at}" for at in place],
        one="same",
        gone=np.nan,
        zero=place % 5,
        giveaway=frame["yes"] + place / 1000,
        pair=place % 2,
        lonely=np.where(place == 0, "alone", "rest"),
        huge=np.where(place == 0, np.inf, place),
        wide=[f"w{at % 40}" for at in place],
        word=np.where(frame["yes"] == 1, "up", "down"),
        day=pd.Timestamp("2020-01-01"),
    )


@pytest.mark.parametrize(
    ("formula", "options", "message", "column"),
    [
        ("y ~ X", {}, "no column named X in the data. Did you mean x", "X"),
        ("y ~ id", {}, "id has 294 different values.*identifier", "id"),
        ("y ~ wide * factor(site)", {}, "1,600 coefficients; the limit is 500", "site"),
        ("y ~ one", {}, "one has one level, same", "one"),
        ("y ~ gone", {}, "No row has a value", "gone"),
        ("y ~ log(zero)", {}, r"log\(zero\) is undefined in 5\d rows", "zero"),
        ("y ~ huge", {}, "infinite or too large to compute with in 1 row", "huge"),
        ("y ~ log(g)", {}, "needs numbers", "g"),
        ("y ~ day", {}, "holds dates", "day"),
        ("y ~ poly(b, 2)", {}, "b has 2 distinct values", "b"),
        ("y ~ x + y", {}, "y is the outcome", "y"),
        ("y ~ x^2", {}, r"poly\(x, 2\)", None),
        ("y ~ __import__('os')", {}, "no function __import__", None),
        ("y ~ x", {"family": "logistic"}, "y has 2.. values", "y"),
        ("g ~ x", {"family": "linear"}, "must be numeric", "g"),
        ("g ~ x", {}, "Choose which of them is the event", "g"),
        ("y ~ x", {"family": "poisson"}, "whole number", "y"),
        ("k ~ x + offset(log(zero))", {}, "above zero", "zero"),
        ("y ~ x + offset(log(pt))", {"family": "linear"}, "does not take an offset", "y"),
        ("time ~ x", {"family": "cox"}, r"Surv\(time, status\)", "time"),
        ("yes ~ x + giveaway", {}, "predicted perfectly by giveaway", "giveaway"),
        ("yes ~ x + word", {}, "word separates the outcome completely", "word"),
        ("Surv(time, yes) ~ x + I(dead + 0) + poly(giveaway, 1)", {"event": 7}, "no events", "yes"),
        ("y ~ x", {"cluster": "pair"}, "pair has 2 clusters", "pair"),
        ("y ~ factor(zero)", {"cluster": "zero"}, "robust variance of .* is zero", "zero"),
        ("y ~ lonely", {"se": "HC3"}, "row 1 has a leverage of 1", None),
        ("y ~ g", {"reference": {"g": "z"}}, "reference level z of g", "g"),
        ("y ~ x", {"reference": {"x": 1}}, "x is not a factor", None),
        ("y ~ x", {"se": "hc9"}, "Unknown standard errors", None),
        ("y ~ x", {"confidence": 95}, "between 0 and 1", None),
        ("y ~ x", {"family": "gamma"}, "no family gamma", None),
    ],
)
def test_refusals(frame, formula, options, message, column):
    with pytest.raises(CovaryError, match=message) as refusal:
        fit(frame, formula, **options)
    assert refusal.value.column == column


def test_a_cox_predictor_that_orders_the_deaths_is_refused():
    frame = pd.DataFrame({"t": np.arange(1.0, 31), "d": 1, "x": -np.arange(30.0)})
    with pytest.raises(CovaryError, match="x") as refusal:
        fit(frame, "Surv(t, d) ~ x")
    assert refusal.value.ways_out


@pytest.mark.parametrize(
    "formula", ["yes ~ b + x + g", "k ~ b + x + g + offset(log(pt))", "Surv(time, dead) ~ b + x + g"]
)
@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_without_events_leaves_the_others_at_their_limits(data, formula, level):
    frame, quiet = data.frame.copy(), data["g"] == level
    frame.loc[quiet, ["yes", "k", "dead"]] = 0
    model, rest = fit(frame, formula), fit(frame[~quiet], formula)
    assert (
        model.coefficients.loc[f"g[{level}]"].isna().all() and f"g = {level} has no events" in model.notes[0]
    )
    pd.testing.assert_frame_equal(model.coefficients.dropna(), rest.coefficients, rtol=1e-6)
    assert term_tests(model).loc["b"].tolist() == approx(term_tests(rest).loc["b"].tolist(), rel=1e-5)
    share = rest.frame["pt"].sum() / model.frame["pt"].sum() if "offset" in formula else rest.n / model.n
    ours, theirs = (
        adjusted_means(each, "b", time=3 if "Surv" in formula else None)["estimate"] for each in (model, rest)
    )
    assert ours.tolist() == approx((share * theirs + (1 - share) * ("Surv" in formula)).tolist())


def test_an_empty_cell_has_no_mean_and_costs_a_degree_of_freedom(data):
    model = fit(data.frame.query("not (g == 'c' and s == 'm')"), "y ~ g * s")
    assert any("1 empty cell" in note for note in model.notes)
    assert term_tests(model).loc["g:s", "df"] == 1
    assert adjusted_means(model, "g")["estimate"].isna().tolist() == [False, False, True]
    with pytest.raises(CovaryError, match="Type III"):
        term_tests(model, 3)


@pytest.mark.parametrize(
    ("formula", "options", "rows", "note"),
    [
        ("yes ~ x + g + w", {}, 60, "per parameter"),
        ("y ~ x", {"cluster": "zero"}, 300, "only 5 clusters"),
        ("yes ~ x", {"family": "poisson"}, 300, "always uses robust errors"),
        ("zero ~ x", {"family": "negative_binomial"}, 299, "these are Poisson results"),
        ("y ~ x + per(x, 10)", {}, 300, "exact combination of x"),
        ("Surv(time, dead) ~ x + b + strata(b)", {}, 300, "b is the same within each stratum"),
    ],
)
def test_notes(frame, formula, options, rows, note):
    frame = frame.assign(zero=frame["zero"] + 5)
    assert any(note in each for each in fit(frame.head(rows), formula, **options).notes)


def test_lost_rows_are_counted_once(data):
    model = fit(data, "y ~ x + g")
    assert model.lost["y"] == 6 and sum(model.lost.values()) == 300 - model.n


def test_a_saturated_table_of_counts_is_fitted():
    frame = pd.DataFrame({"k": [4, 9], "g": ["a", "b"]})
    row = fit(frame.assign(t=1), "k ~ g + offset(log(t))").coefficients.loc["g[b]"]
    assert [row["estimate"], row["std_error"]] == approx([np.log(9 / 4), np.sqrt(1 / 4 + 1 / 9)])


def test_counts_stay_counts_when_two_values_are_left():
    model = fit(pd.DataFrame({"k": [0, 2, 2, 0, 2, 7]}), "k ~ 1", "poisson")
    assert refit_without(model, [6]).fitted == approx(1.2)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_rows_at_a_bound_never_hold_a_slope_back(family):
    frame = pd.DataFrame(
        {"e": [1, 1, 1, 0, 0, 0, 0], "x": [0.13, 0.13, 0.13, 0.64, 0.64, 0.1, 1.3], "g": [*"bbbccba"]}
    )
    with pytest.raises(CovaryError, match="x"):
        fit(frame, "e ~ x + g", family)
    frame = pd.DataFrame({"e": [0, 1, 0, 1, 1, 0, 0], "x": [1, 2, 3, 4, 5, 6, 5000], "g": [*"aaaaaaz"]})
    frame.loc[5, "x"] = 0
    slope = fit(frame[:6], "e ~ x", family).coefficients.loc["x"]
    assert fit(frame, "e ~ x + g", family).coefficients.loc["x"].tolist() == approx(slope.tolist())


@pytest.mark.parametrize("code", [999, 99_999])
def test_a_far_outlier_that_fits_is_not_separation(data, code):
    frame = data.frame.dropna().assign(x=lambda rows: rows["x"] / 10)
    outlier = frame.index[frame["yes"] == 1][0]
    frame.loc[outlier, "x"] = code
    expected = fit(frame.drop(outlier), "yes ~ x + b").coefficients
    pd.testing.assert_frame_equal(fit(frame, "yes ~ x + b").coefficients, expected, rtol=1e-5)


@pytest.mark.parametrize("gap", [0.1, 0.03, 0.02, 0.01, 0.001])
def test_a_cox_likelihood_that_rises_for_ever_is_refused(gap):
    """x orders the times perfectly. Its one narrow gap carries the risk scores to the end of the floats."""
    frame = pd.DataFrame({"t": np.arange(1.0, 7), "dead": 1, "x": [3, 1, 0, -gap, -1, -1.5]})
    with pytest.raises(CovaryError, match="predicted perfectly by x"):
        fit(frame, "Surv(t, dead) ~ x")

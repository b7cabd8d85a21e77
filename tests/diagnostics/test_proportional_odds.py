"""Brant's test, and the Residuals page for an ordinal model."""

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.diagnostics.proportional_odds import MOST_CUTS, check_proportional_odds
from tests.driving import Visit
from tests.support import TESTS, from_r
from ui.views.diagnostics import residuals as view

R = from_r("brant")


def graded(n, last=0.5, categories=4):
    """The log odds ratio of x is 0.5, but `last` at the highest cut."""
    rng = np.random.default_rng(1)
    x, a, e = rng.integers(2, size=n), rng.normal(size=n), rng.logistic(size=n)
    slopes = np.r_[np.full(categories - 2, 0.5), last]
    above = (a / 2 + e)[:, None] + np.outer(x, slopes) > np.linspace(-1.2, 1.2, categories - 1)
    return pd.DataFrame({"y": above.sum(axis=1), "x": x, "a": a})


def checked(frame, formula="y ~ x + a"):
    return check_proportional_odds(cv.fit(frame, formula, "ordinal"))


@pytest.mark.parametrize(("kind", "options"), [("classical", {}), ("cluster", {"cluster": "site"})])
def test_against_r(kind, options):
    frame = pd.read_csv(TESTS / "r" / "models.csv").assign(grade=lambda f: f["k"].clip(upper=3))
    found = cv.brant_test(cv.fit(frame, "grade ~ x + b + g", "ordinal", **options))
    statistics = {**found.tests["statistic"], "overall": found.overall["statistic"]}
    assert statistics == pytest.approx(R[kind], rel=1e-5)
    assert found.tests.loc["b", "drift"] == pytest.approx(np.exp(np.ptp(R["b"])), rel=1e-6)
    assert found.tests.loc["b", "df"] == 2


@pytest.mark.parametrize(
    ("rows", "last", "verdict"), [(5000, 0.5, "fine"), (100, 0.5, "unsure"), (2000, -0.5, "look")]
)
def test_the_three_verdicts(rows, last, verdict):
    check = checked(graded(rows, last))
    assert check.verdict == verdict
    assert verdict != "look" or check.columns == ("x",)


def test_large_changes_that_are_beyond_chance_only_together(shared):
    check = checked(cv.read_table(shared / "hers.dta"), "globrat ~ exercise + age + BMI + raceth")
    assert check.table["p_holm"].min() > 0.05 and check.basis.overall["p_value"] < 0.005
    assert (check.verdict, check.columns) == ("look", ("raceth", "BMI", "age"))
    assert "chance could explain" not in check.finding


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("x", "for x changes"),
        ("a", "for a, from its 10th to its 90th percentile, changes"),
        ("a + I(a^2)", "from the 10th to the 90th percentile of its effect,"),
        ("rare", "over its whole range,"),
        ("factor(third)", "between the groups where it changes most,"),
    ],
)
def test_the_finding_says_what_is_compared(term, words):
    frame = graded(1000)
    frame = frame.assign(rare=(frame.index % 12 == 0) * frame["a"], third=frame.index % 3)
    assert words in checked(frame, f"y ~ {term}").finding


def test_units_do_not_matter():
    frame = graded(500)
    pd.testing.assert_frame_equal(checked(frame.assign(a=frame["a"] * 1e7)).table, checked(frame).table)


@pytest.mark.parametrize("formula", ["y ~ x * a", "y ~ x + a + I(a^2)"])
def test_nor_does_the_origin_beside_a_product_or_a_power(formula):
    frame = graded(500)
    moved = checked(frame.assign(a=frame["a"] + 60), formula)
    pd.testing.assert_frame_equal(moved.table, checked(frame, formula).table, rtol=1e-4)


def test_few_and_many_cuts():
    frame = graded(600)
    assert "only one cut" in checked(frame.assign(y=frame["y"] > 1)).finding
    assert not checked(frame.head(15)).judged
    assert not checked(frame, "y ~ 1").judged
    assert f"the {MOST_CUTS} of 11 cuts" in checked(graded(600, categories=12)).finding


@pytest.mark.parametrize("level", ["p", "r"])
def test_a_level_that_never_reaches_a_cut_is_compared_at_the_others(level):
    frame = graded(600).assign(g=list("pqr") * 200)
    frame.loc[frame["g"] == level, "y"] = frame["y"].clip(upper=2)
    table = checked(frame, "y ~ x + g").table
    assert table.loc["x", "df"] == 2
    assert table.loc["g", "df"] == (2 if level == "p" else 3)  # p is the reference


def test_the_page_and_its_remedy():
    data = as_dataset(graded(2000, -0.5))
    visit = Visit(data, Analysis(model=cv.fit(data, "y ~ x + a", "ordinal").spec, exposure="x"), "residuals")
    for part in visit.study.fit.checks:
        assert view.check_of(visit.study, part).finding in visit.set(view.PART.key, part).text
        assert not visit.errors
        assert not any(word in visit.text for word in ("hazard", "risk", "martingale"))
    text = visit.set(view.PART.key, "proportional_odds").text
    assert "The odds ratio at each cut" in text and "assumes nothing about the others" in text
    model = visit.set("residuals.proportional_odds.remedy", "Above 2").click("residuals.adopt").study.fit
    assert model.response.event == ("3",)
    assert model.coefficients.loc["x", "estimate"] == pytest.approx(-0.5, abs=0.2)

"""Computed columns hold what a person would get from the numbers as typed, in the app and in both scripts."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.dataset import Dataset, as_dataset
from engine.data.read import read_table
from engine.data.steps import Change, Compute, Cut, FilterExpression, Rescale, SetType
from engine.model.spec import ModelSpec, Variable
from engine.prepare import apply_steps
from engine.study import Study
from tests.export.running import runner
from tests.support import TESTS

_RANDOM = np.random.default_rng(3)
TYPED = pd.DataFrame(
    {
        "a": [Decimal(int(x)) / 10 for x in _RANDOM.integers(400, 460, 300)],
        "b": [Decimal(int(x)) / 10 for x in _RANDOM.integers(400, 460, 300)],
        "c": [Decimal(int(x)) / 100 for x in _RANDOM.integers(1, 30, 300)],
        "y": [Decimal(int(x)) / 1000 for x in _RANDOM.integers(2_019_000, 2_019_030, 300)],
    }
)
DATA = as_dataset(TYPED.astype(float))
SHORT = (
    "a - b",
    "a + c - b",
    "c * 100",
    "(a - b) * c / 4",
    "y - 2019 - c",
    "a / 3 * 3",
    "c * 3 - (c + c + c)",
)
FRACTIONS = ("(a - b) / c", "100 * (a - b) / b", "c / (y - 2018)")


def exact(text):
    """The same arithmetic in fractions."""
    return eval(text, dict(TYPED.map(Fraction).items()))  # noqa: S307


def computed(text, data=DATA):
    return apply_steps(data, [Compute("new", text)])["new"]


@pytest.mark.parametrize("text", SHORT)
def test_a_short_decimal_comes_out_exactly(text):
    assert computed(text).tolist() == exact(text).map(float).tolist()


@pytest.mark.parametrize("text", FRACTIONS)
def test_equal_fractions_are_tied_and_no_others(text):
    truth = exact(text).map(float)
    assert computed(text).rank().tolist() == truth.rank().tolist()
    np.testing.assert_allclose(computed(text), truth, rtol=1e-14)


def test_a_condition_sees_the_exact_value():
    assert computed("a - b <= 0.2").tolist() == (exact("a - b") <= Fraction("0.2")).tolist()
    assert computed("floor(c * 100)").tolist() == exact("c * 100").tolist()


def test_numbers_with_every_digit_lose_none():
    values = np.random.default_rng(1).lognormal(0, 20, (2, 2000))
    data = as_dataset(pd.DataFrame({"a": values[0], "b": values[1] % 1 * values[0]}))
    np.testing.assert_allclose(computed("a + b", data), data["a"] + data["b"], rtol=4e-15)
    large = as_dataset(pd.DataFrame({"a": [2.0**53 - 2, 1e15 + 0.5, 1e300]}))
    assert computed("a + 1", large).tolist() == [2.0**53 - 1, 1e15 + 1.5, 1e300]


def test_equal_spans_of_the_clock_are_tied():
    start = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(50) * 7919, "min"))
    data = as_dataset(pd.DataFrame({"start": start, "end": start + pd.Timedelta(hours=1)}))
    assert set(computed("end - start", data)) == {1 / 24}


def test_a_quantile_that_falls_on_a_row_keeps_it_in_the_lower_group():
    for groups in range(2, 21):
        data = as_dataset(pd.DataFrame({"x": np.arange(11 * groups + 1) / 10}))
        sizes = apply_steps(data, [Cut("x", "g", groups=groups)])["g"].value_counts(sort=False)
        assert sizes.tolist() == [12] + [11] * (groups - 1)


NEAR_TIES = Study(
    read_table(TESTS / "prepare" / "near-ties.csv"),
    Analysis(
        recipe=(
            Change("entry_age", "exit_age", "t"),
            Cut("t", "band", (0.2,)),
            Compute("level", "exit_age - entry_age"),
            SetType("level", "factor"),
        )
    ),
)


def test_the_difference_of_two_ages():
    assert (NEAR_TIES.data["band"] == "≤0.2").sum() == 92
    assert NEAR_TIES.data["level"].nunique() == 6


_TIMES = read_table(TESTS / "prepare" / "rounded-ties.csv")
_COX = ModelSpec(Variable("t"), family="cox", status="dead").adding("x")
_STEPS = (
    *(
        Compute(f"x{place}", text)
        for place, text in enumerate((*SHORT, *FRACTIONS, "c / (a - b)", "0.1 + 0.2"))
    ),
    Rescale("c", "centred", "center"),
    FilterExpression("a - b <= 0.2 | c * 100 == 7"),
)
STUDIES = {
    "ages": NEAR_TIES,
    "typed": Study(DATA, Analysis(recipe=_STEPS)),
    "computed": Study(_TIMES, Analysis(recipe=(Compute("t", "exit - entry"),), model=_COX)),
    "uploaded": Study(Dataset(_TIMES.frame.assign(t=_TIMES["exit"] - _TIMES["entry"])), Analysis(model=_COX)),
}


@pytest.mark.parametrize("ending", ["R", "py"])
def test_the_scripts_round_as_the_app_does(ending, tmp_path):
    run = runner(tmp_path, STUDIES, ending)
    ages, typed = run("ages")["d"], run("typed")["d"]
    assert ages["band"].tolist() == NEAR_TIES.data["band"].tolist() and ages["level"].nunique() == 6
    expected = STUDIES["typed"].data.frame
    assert typed.index.astype(int).tolist() == expected.index.tolist()
    np.testing.assert_allclose(typed[expected.columns].astype(float), expected, rtol=1e-12)
    for name in ("computed", "uploaded"):
        for table in (run(name)["coefficient_table"], STUDIES[name].fit.coefficients):
            assert table["estimate"].iloc[0] == pytest.approx(0.062893, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("w / 2.2", "w"),
        ("log(w)", "w"),
        ("w > 150", "w"),
        ("if_else(w > 150, 'heavy', 'light')", "w"),
        ("if_else(w > 900, NA, w)", "weight in pounds (lb)"),
        ("if_else(is_missing(w), 160, w)", "weight in pounds (lb)"),
    ],
)
def test_a_replaced_column_keeps_its_unit_only_with_its_values(text, title):
    frame = as_dataset(pd.DataFrame({"w": [140, 180, None, 999]})).frame
    data = Dataset(frame, labels={"w": "weight in pounds"}, units={"w": "lb"})
    assert apply_steps(data, [Compute("w", text, overwrite=True)]).title("w") == title

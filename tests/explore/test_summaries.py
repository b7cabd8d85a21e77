import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.steps import Compute, DropRows, FilterExpression
from engine.errors import CovaryError
from engine.explore.distribution import Gap, distribution
from engine.explore.missing import missing_pattern, row_flow
from engine.explore.table_one import table_one
from engine.prepare import apply_steps
from tests.support import from_r

R = from_r("prepare")
FRAME = pd.DataFrame(R["data"])[["x", "y", "g", "h"]]


def test_table_one_agrees_with_r():
    truth = R["table_one"]
    table = table_one(apply_steps(FRAME, [Compute("high", "x > 1")]), ["y", "g", "high"], by="h")
    y, g, high = table.characteristics
    assert table.differences.to_dict() == pytest.approx(truth["differences"])
    for group in ("no", "yes"):
        assert y.summary[group].tolist() == pytest.approx(truth["y"][group])
    assert g.summary[["no", "yes"]].to_numpy().tolist() == truth["counts"]
    assert high.categorical and not y.categorical
    assert table.sizes[0] == sum(table.sizes[1:]) == 36 and "4 rows" in table.notes[0]
    assert y.missing[0] == 36 - y.summary.loc["n", "All"]
    assert table_one(FRAME, ["y"], by="g").differences["y"] == pytest.approx(truth["largest"])


def test_table_one_on_degenerate_columns():
    frame = pd.DataFrame({"by": list("aabb"), "same": 0.1, "apart": [1, 1, 0, 0], "none": np.nan})
    assert table_one(frame, by="by").differences.tolist() == pytest.approx([0, -np.inf, np.nan], nan_ok=True)
    assert table_one(frame).differences.isna().all()


def test_a_numeric_exposure_is_cut_into_thirds():
    assert table_one(pd.DataFrame({"dose": range(1, 10)}), by="dose").sizes == (9, 3, 3, 3)
    assert table_one(pd.DataFrame({"dose": [*range(6), *[9] * 30]}), by="dose").sizes == (36, 6, 30)
    roots = table_one(pd.DataFrame({"dose": np.sqrt(range(1, 10))}), by="dose")
    assert (roots.groups, roots.sizes) == (("≤1.91", ">1.91 to 2.51", ">2.51"), (9, 3, 3, 3))
    with pytest.raises(CovaryError, match="50 different values"):
        table_one(pd.DataFrame({"id": [f"p{k}" for k in range(50)]}), by="id")


def test_gaps_and_extreme_values_are_found():
    found = distribution(pd.DataFrame({"x": [*range(20), *range(60, 80), np.nan, 999]}), "x")
    assert found.extremes.to_dict() == {42: 999}
    assert found.gaps == (Gap(19, 60, 20, 21), Gap(79, 999, 40, 1))
    assert (found.summary["n"], found.summary["missing"], found.summary["median"]) == (41, 1, 60)


@pytest.mark.parametrize(
    "values", [np.random.default_rng(1).normal(size=3000), [1, 2, 3] * 20, [0] * 200 + list(range(1, 30))]
)
def test_ordinary_columns_raise_no_alarm(values):
    found = distribution(pd.DataFrame({"x": values}), "x")
    assert found.extremes.empty and found.gaps == ()


@given(st.lists(st.floats(-1e15, 1e15, width=64).map(lambda x: round(x, 9)), min_size=1, max_size=40))
def test_the_histogram_holds_every_value(values):
    found = distribution(pd.DataFrame({"x": values}), "x")
    assert found.counts.sum() == len(values) and len(found.counts) <= 62


@given(st.integers(0, 1000), st.sampled_from([1, 3, 70]))
def test_missing_patterns_match_a_plain_count(seed, width):
    absent = pd.DataFrame(np.random.default_rng(seed).random((30, width)) < 0.5 / width).add_prefix("c")
    absent.iloc[0] = True
    found = missing_pattern(absent.astype(float).mask(absent))
    plain_count = absent[found.patterns.columns].value_counts().to_dict()
    assert dict(zip(map(tuple, found.patterns.to_numpy()), found.rows, strict=True)) == plain_count
    assert found.complete == (~absent.any(axis=1)).sum()
    assert found.columns["alone"].to_dict() == absent[absent.sum(axis=1) == 1].sum().to_dict()


def test_the_flow_of_rows_adds_up():
    frame = pd.DataFrame({"y": [1, None, None, 4, 5, 6], "x": [1, 2, None, None, 5, 6], "k": range(6)})
    flow = row_flow(
        frame, [FilterExpression("k > 0"), Compute("z", "k"), DropRows((6,), "Typo")], ["y", "k", "x"]
    )
    assert flow["removed"].tolist() == [0, 1, 1, 2, 1]
    assert flow["remaining"].tolist() == [6, 5, 4, 2, 1]
    assert flow["stage"].tolist()[2:] == ["Leave out row 6: Typo", "No value for y", "No value for x"]

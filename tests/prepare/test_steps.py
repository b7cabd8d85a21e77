from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.dataset import Dataset, as_dataset
from engine.data.steps import (
    Change,
    Compute,
    Cut,
    DropRows,
    FilterExpression,
    FilterRows,
    OrderLevels,
    ReadDates,
    RecodeCells,
    RenameLevels,
    Rescale,
    SetLabel,
    SetMissing,
    SetType,
    Winsorise,
)
from engine.errors import CovaryError
from engine.prepare import apply_steps
from engine.prepare.recipe import trace

FRAME = pd.DataFrame(
    {
        "age": [30, 40, 999, np.nan, 50],
        "arm": ["drug", "Drug", "placebo", None, "placebo"],
        "smoke": ["no", "yes", "no", "yes", "no"],
        "crp": ["1.5", "<5", "7", None, "lost"],
        "seen": pd.to_datetime(["2020-01-01", "2020-06-01", "1900-01-01", None, "2021-01-01"]),
    }
)
DATA = Dataset(
    as_dataset(FRAME).frame.astype({"crp": "str"}),
    codes={"smoke": {"no": 1.0, "yes": 2.0}},
    value_labels={"age": {999.0: "unknown"}},
)


def cells(column, *steps):
    values = apply_steps(DATA, steps)[column]
    return [None if pd.isna(value) else value for value in values]


def levels(column, *steps):
    return apply_steps(DATA, steps)[column].cat.categories.tolist()


def test_no_steps_give_the_data_itself():
    assert apply_steps(DATA, ()) is DATA


@pytest.mark.parametrize(
    ("step", "rows"),
    [
        (FilterRows("age", "between", (30.0, 40.0)), [1, 2]),
        (FilterRows("age", ">", (40.0,)), [3, 5]),
        (FilterRows("age", "not in", (999.0,)), [1, 2, 5]),
        (FilterRows("age", "present"), [1, 2, 3, 5]),
        (FilterRows("arm", "in", ("drug", "Drug")), [1, 2]),
        (FilterRows("arm", "not in", ("drug", "Drug")), [3, 5]),
        (FilterRows("crp", "in", ("<5",)), [2]),
        (FilterRows("smoke", "in", (2.0,)), [2, 4]),
        (FilterRows("seen", "between", ("2020-01-01", "2020-06-01")), [1, 2]),
        (FilterExpression("age < 45 | smoke == 'yes'"), [1, 2, 4]),
        (DropRows((2, 5), "Entered twice"), [1, 3, 4]),
    ],
)
def test_rows_keep_their_numbers(step, rows):
    index = apply_steps(DATA, [step]).frame.index
    assert (index.name, index.tolist()) == ("row", rows)


def test_a_filter_reports_undecided_rows_and_drops_empty_levels():
    (stage,) = trace(DATA, [FilterExpression("age < 45")]).stages
    assert stage.removed == 3
    assert "unknown in 1 row" in stage.notes[0]
    assert "placebo" not in stage.data["arm"].cat.categories


def test_missing_codes_of_every_kind_of_column():
    assert cells("age", SetMissing("age", (999.0,))) == [30, 40, None, None, 50]
    assert cells("age", SetMissing("age", ("999",))) == [30, 40, None, None, 50]
    assert cells("crp", SetMissing("crp", ("lost", 7.0))) == ["1.5", "<5", None, None, None]
    assert cells("seen", SetMissing("seen", ("1900-01-01",)))[2] is None
    assert levels("smoke", SetMissing("smoke", (2.0,))) == ["no"]
    assert "has no -9" in apply_steps(DATA, [SetMissing("age", (-9.0,))]).notes[0]


def test_odd_cells_are_recoded():
    assert cells("crp", RecodeCells("crp", (("<5", 2.5), ("lost", None)))) == [1.5, 2.5, 7, None, None]


def test_types_go_there_and_back_with_their_labels():
    assert cells("smoke", SetType("smoke", "numeric")) == [1, 2, 1, 2, 1]
    assert levels("age", SetType("age", "factor")) == ["30", "40", "50", "unknown"]
    assert cells("age", SetType("age", "text")) == ["30", "40", "999", None, "50"]
    assert levels("seen", SetType("seen", "factor"))[0] == "1900-01-01"
    assert apply_steps(DATA, [SetType("smoke", "numeric"), SetType("smoke", "factor")]) == DATA
    assert apply_steps(DATA, [SetType("age", "factor"), SetType("age", "numeric")]) == DATA


def test_levels_merge_rename_and_reorder():
    merge = RenameLevels("arm", (("Drug", "drug"),))
    assert cells("arm", merge) == ["drug", "drug", "placebo", None, "placebo"]
    assert levels("arm", merge, OrderLevels("arm", ("placebo",))) == ["placebo", "drug"]
    assert cells("smoke", OrderLevels("smoke", ("yes", "no"))) == cells("smoke")
    swapped = apply_steps(DATA, [RenameLevels("smoke", (("no", "yes"), ("yes", "no")))])
    assert (swapped["smoke"][1], swapped.codes["smoke"]) == ("yes", {"yes": 1.0, "no": 2.0})
    assert "smoke" not in apply_steps(DATA, [RenameLevels("smoke", (("no", "yes"),))]).codes


def test_labels_and_units_follow_into_new_columns():
    data = apply_steps(DATA, [SetLabel("age", "Age", "years"), Rescale("age", "c", "center")])
    assert (data.title("age"), data.title("c")) == ("Age (years)", "Age, centred (years)")


def test_cut_names_its_groups_and_reports_empty_ones():
    data = apply_steps(DATA, [Cut("age", "band", (10.0, 30.0, 50.0))])
    assert data["band"].cat.categories.tolist() == [">10 to 30", ">30 to 50", ">50"]
    assert "3 groups, not 4" in data.notes[0]


@pytest.mark.parametrize(
    ("order", "text"),
    [
        ("dmy", "03/04/2021"), ("dmy", "3.4.21"), ("dmy", "3rd April 2021"), ("dmy", "03APR2021"),
        ("dmy", "2021-04-03"), ("dmy", 3042021), ("mdy", "4/3/21"), ("mdy", "Apr 3, 2021"),
        ("mdy", "4/3/2021 12:00 AM"), ("ymd", "2021/4/3"), ("ymd", 20210403), ("ymd", "2021-04-03T00:00:00"),
    ],
)  # fmt: skip
def test_dates_are_read_in_the_given_order(order, text):
    values = apply_steps(pd.DataFrame({"d": [text, None]}), [ReadDates("d", order)])["d"]
    assert values[1] == pd.Timestamp("2021-04-03") and pd.isna(values[2])


def test_two_digit_years_are_pointed_out():
    data = apply_steps(pd.DataFrame({"born": ["1/2/99", "1/2/01"]}), [ReadDates("born", "dmy")])
    assert "1999 to 2001" in data.notes[0]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (SetType("crp", "numeric"), r"not a number in 2 rows \(2 and 5\): “<5” and “lost”"),
        (RecodeCells("crp", (("<5", 2.5),)), "“lost”"),
        (SetType("seen", "numeric"), "holds dates"),
        (ReadDates("crp", "dmy"), "not a date"),
        (SetMissing("age", ("many",)), "“many” is not one"),
        (RenameLevels("age", (("30", "x"),)), "holds numbers"),
        (RenameLevels("arm", (("drug", " "),)), "no name"),
        (FilterRows("age", ">", (1000.0,)), "None of the 5 rows"),
        (FilterRows("age", "between", (1.0,)), "cannot take 1 value"),
        (DropRows((1,), " "), "reason"),
        (Cut("age", "band", (1.0,)), "one group"),
        (Cut("age", "band", groups=10**9), "2 to 200"),
        (Rescale("arm", "z", "standardise"), "holds categories"),
        (Winsorise("age", "w", 90, 10), "lower one first"),
        (Change("age", "weight", "d"), "no column named weight"),
        (Compute("age", "age + 1"), "already a column named age"),
    ],
)
def test_a_refusal_names_the_step_and_the_cause(step, message):
    with pytest.raises(CovaryError, match=f"Step 2 .*{message}"):
        apply_steps(DATA, [SetLabel("age", "Age"), step])


COLUMNS = st.sampled_from([*FRAME, "new"])
STEPS = st.one_of(
    st.builds(SetType, COLUMNS),
    st.builds(ReadDates, COLUMNS),
    st.builds(SetMissing, COLUMNS, st.sampled_from([(999.0,), ("no", "yes"), ("lost",)])),
    st.builds(RecodeCells, COLUMNS, st.just((("<5", 2.5), ("lost", None)))),
    st.builds(RenameLevels, COLUMNS, st.just((("Drug", "drug"), ("no", "1")))),
    st.builds(OrderLevels, COLUMNS, st.just(("yes", "placebo"))),
    st.builds(FilterRows, COLUMNS, values=st.sampled_from([(), (40.0,), ("no",)])),
    st.builds(DropRows, st.tuples(st.integers(0, 6)), st.just("Checked")),
    st.builds(Cut, COLUMNS, st.just("new")),
    st.builds(Rescale, COLUMNS, st.just("new")),
    st.builds(Change, COLUMNS, COLUMNS, st.just("new"), st.booleans()),
    st.builds(Compute, COLUMNS, COLUMNS, st.just(True)),
)


@given(st.lists(STEPS, min_size=6, max_size=12))
def test_any_recipe_leaves_a_sound_dataset_and_the_upload_untouched(steps):
    data, digest = DATA, DATA.digest
    for step in steps:
        data = trace(data, [step]).data
        assert data.frame.index.name == "row" and data.frame.index.isin(DATA.frame.index).all()
        assert all(data[name].dtype == "str" for name in data.columns("text"))
        assert all(list(codes) == list(data[name].cat.categories) for name, codes in data.codes.items())
    assert replace(DATA).digest == digest

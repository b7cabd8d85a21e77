"""Problems are pointed out, only spellings are changed unasked, and every fix does what it says."""

import copy

import numpy as np
import pandas as pd
import pytest

from engine.data.dataset import as_dataset
from engine.data.doubts import doubts
from engine.data.options import ReadOptions
from engine.data.read import read_file, read_table
from engine.examples import EXAMPLES
from engine.prepare.recipe import prepare


def column(values):
    return read_table("".join(f"{n}\t{x}\n" for n, x in [("n", "x"), *enumerate(values)]).encode())


def fixed(data):
    """Column x after each fix of the one doubt."""
    (note,) = doubts(data)
    assert note in data.notes
    return {fix.label: prepare(data, fix.steps) for fix in note.fixes}


def test_cells_below_a_limit_are_named_and_never_become_levels():
    data = column([*np.arange(6, 206) + 0.5, "<5", "NA", "<5"])
    assert data.kinds["x"] == "text"
    assert "2 cells: “<5” in rows 201 and 203" in data.notes[-1]
    results = fixed(data)
    assert results["Read “<5” as 2.5"]["x"][201] == 2.5
    assert results["Read “<5” as 5"]["x"][203] == 5
    assert results["Treat as missing"]["x"].count() == 200
    assert all(result["x"][1] == 6.5 and not doubts(result) for result in results.values())


def test_most_cells_may_be_below_the_limit():
    data = column(["<0,5"] * 60 + [f"{n},25" for n in range(1, 30)])
    assert fixed(data)["Read “<0,5” as 0.25"]["x"][[1, 61]].tolist() == [0.25, 1.25]


def test_each_odd_cell_gets_its_own_number():
    results = fixed(column([*range(30), "<4", ">90", "(5.5)", "about 7", "lost", "3-4"]))
    halved = results["Use half the lower limit, else missing"]["x"][30:]
    np.testing.assert_array_equal(halved, [2, 90, -5.5, 7, np.nan, np.nan])


def test_a_short_scale_with_a_word_stays_a_factor():
    assert column(["0", "1", "2", "3+"] * 5)["x"].cat.categories.tolist() == ["0", "1", "2", "3+"]
    assert not doubts(column(["0", "1", "2", "3+"] * 5))


@pytest.mark.parametrize("code", ["1902-09-25", "1900-01-01"])
def test_a_day_that_stands_for_a_missing_date(code):
    (result,) = fixed(column(["2024-01-30", code, "2023-05-01"])).values()
    assert result["x"].isna().tolist() == [False, True, False]
    assert not doubts(column(["1904-01-30", code, "1950-05-01"]))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(20, 80), 999], [999]),
        ([*range(20, 80), 998, 999, 999], [998, 999]),
        ([*range(20, 80), -9], [-9]),
        ([*range(20, 80), -1, -1, -8, 9999], [-8, -1, 9999]),
        ([1, 2] * 10 + [9, 9], [9]),
        ([1, 2, 3, 4] * 10 + [77, 99], [77, 99]),
        ([*range(50, 300, 5), 610, 999], [999]),
        ([*range(50, 300, 5), 999, 999, 999, 1400], [999]),
        ([-2.5, 0.1, 3.2, -999], [-999]),
    ],
)
def test_likely_missing_codes(values, codes):
    data = column(values)
    assert data["x"].tolist() == values
    (result,) = fixed(data).values()
    assert sorted(set(data["x"][result["x"].isna()])) == codes


@pytest.mark.parametrize(
    "values",
    [
        range(18, 100),
        range(10),
        [-1, 0, 1] * 5,
        [-1, 1] * 5,
        range(-9, 30),
        range(990, 1000),
        [99] * 5,
        range(1200),
        [999] * 5,
    ],
)
def test_ordinary_values_raise_no_doubt(values):
    assert doubts(column(values)) == ()


SPELLINGS = ["café", "café", "cafe\u0301", "CAFÉ.", "non-smoker", "non-smoker", "Non smoker", "tea"]


def test_levels_spelled_twice_are_read_as_the_commonest_and_can_be_kept_apart():
    content = "\n".join(["x", *SPELLINGS]).encode()
    reading = read_file(content, ReadOptions(separator="\t"))
    assert reading.data["x"].value_counts().to_dict() == {"café": 4, "non-smoker": 3, "tea": 1}
    assert not reading.decided.plain and not doubts(reading.data)
    note = reading.data.notes[-1]
    assert "“Non smoker” as “non-smoker”" in note
    apart = read_table(content, note.fixes[0].options, separator="\t")
    assert apart["x"].tolist() == SPELLINGS and not doubts(apart)
    assert prepare(apart, apart.notes[-1].fixes[0].steps)["x"].tolist() == reading.data["x"].tolist()


def test_in_a_data_frame_they_are_a_doubt():
    data = as_dataset(pd.DataFrame({"x": SPELLINGS}))
    (doubt,) = doubts(data)
    assert prepare(data, doubt.fixes[0].steps)["x"].nunique() == 3
    assert not doubts(prepare(data, doubt.keep.steps))


def test_merged_levels_take_their_natural_order():
    assert column(["HIGH", "high", "high", "L ow", "low", "low"])["x"].cat.categories.tolist() == [
        "low",
        "high",
    ]


def test_signs_and_numbers_keep_levels_apart():
    assert doubts(column(["A+", "A-", "A", "<5 y", ">5 y", "dose 1.5", "dose 15", "age 1-2", "age 12"])) == ()


def test_a_level_that_may_mean_missing():
    assert fixed(column(["a", "N/A", "None"]))["Treat as missing"]["x"].count() == 2


def test_ambiguous_dates_are_asked_about():
    data = column(["03/03/2024", "01/02/2024", "NA"])
    assert data.kinds["x"] == "text"
    assert {label: result["x"][2] for label, result in fixed(data).items()} == {
        "1 February 2024 (day, month, year)": pd.Timestamp("2024-02-01"),
        "2 January 2024 (month, day, year)": pd.Timestamp("2024-01-02"),
    }


def test_an_impossible_date_is_named():
    data = column(["30 Jan 2024", "31 Feb 2024", "unknown", "1 Mar 2024"])
    assert "“31 Feb 2024” and “unknown” in rows 2 and 3" in data.notes[-1]
    assert fixed(data)["Treat as missing"]["x"].dt.day.dropna().tolist() == [30, 1]


def test_dates_in_both_orders_are_not_guessed_at():
    data = column(["13/01/2024", "01/14/2024", "01/02/2024"])
    assert data.kinds["x"] == "text"
    assert "mixes day-first and month-first dates (“13/01/2024” and “01/14/2024”)" in data.notes[-1]


def test_a_row_of_totals_without_a_label():
    data = read_table(b"a,b\n1,2.5\n2,3\n3,1\n4,1\n10,7.5\n")
    assert fixed(data)["Leave it out"]["a"].tolist() == [1, 2, 3, 4]


def test_a_note_keeps_its_fixes_when_copied():
    note = column([1, 2, 3, 999]).notes[-1]
    assert copy.deepcopy(note).fixes == note.fixes != ()


def test_clean_data_raises_no_doubt(shared):
    assert [name for name, example in EXAMPLES.items() if doubts(example.data)] == []
    assert read_table(shared / "hers.csv").notes == ()


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ("Yes Yes y yes No No N", "No Yes"),
        ("Y Y Y Yes N N no", "no Yes"),
        ("Yes Y No N Former", "No Former Yes"),
        ("Yes Y No N Never", "Never No N Yes"),
        ("M male L XL", "L M male XL"),
        ("F male", "F male"),
        ("AA Aa aa Aa", "AA Aa aa"),
    ],
)
def test_initials_merge_with_their_words_where_they_can_mean_nothing_else(values, levels):
    data = column(values.split())
    assert data["x"].cat.categories.tolist() == levels.split() and not doubts(data)


def test_initials_merge_beside_codes_for_no_answer():
    data = column(["Male", "Male", "M", "Female", "Female", "f", "999", "unknown"])
    steps = [step for note in doubts(data) for step in note.fixes[0].steps]
    assert prepare(data, steps)["x"].value_counts().to_dict() == {"Female": 3, "Male": 3}
    assert doubts(column(["10", "99", "over 100", "none", "some"])) == ()


def test_subtotals_among_the_rows_can_be_left_out():
    result = fixed(column([*range(1, 9), "Subtotal", *range(9, 20), "Subtotal", 20]))["Leave those rows out"]
    assert result["x"].tolist() == list(range(1, 21))

"""Which rows are names, units, subjects and totals. Nothing is set aside on a guess, or for good."""

import csv
import io

import numpy as np
import pytest

from engine.data.doubts import doubts
from engine.data.read import read_file, read_table
from engine.errors import CovaryError
from engine.fitting import fit
from engine.prepare import apply_steps
from tests.data.making import FILES, cells, fix, ods, read, said, workbook

STATES = "state,x,y\nAL,4,1.5\nNY,7,2.5\nRI,2,3.5\nSC,3,4.5\n"
SUBJECTS = "A2,75,3.5,M\nA3,46,2.5,M\nA4,72,1.5,F\nA5,69,4.5,F\n"


@pytest.mark.parametrize("last", ["SD,5,2.5", "Total,9,9", "Mean,,2", "Max,7,4.5", "WY,,", "North Dakota,,"])
def test_a_last_row_that_may_be_a_subject_is_kept(last):
    assert read(f"{STATES}{last}\n").frame.shape == (5, 3)


@pytest.mark.parametrize(
    "foot",
    [
        "Total,16,12",
        "Mean,4,3\nSD,2.2,1.3\nN,4,4",
        "\nSD,2.2,1.3",
        "Source: the census, 2020",
        "All figures are provisional,,",
        "\n\n,,,x",
    ],
)
def test_a_certain_foot_is_set_aside_and_can_be_restored(foot):
    text = "".join(line + "," * (3 - line.count(",")) + "\n" for line in f"{STATES}{foot}".split("\n"))
    data = read(text)
    assert cells(data) == cells(read(STATES))
    restored = read_table(text.encode(), fix(data, "Keep as data").options)
    assert len(restored.frame) == 4 + len(foot.strip().split("\n"))


def test_a_footnote_without_a_line_end_can_be_restored():
    data = read(text := f"{STATES}Source: the census")
    assert len(read_table(text.encode(), fix(data, "Keep as data").options).frame) == 5


def test_a_last_row_like_a_summary_is_asked_about():
    data = read(f"{STATES}SD,5,2.5\n")
    (doubt,) = doubts(data)
    assert "“SD” in state (row 5)" in doubt
    assert cells(apply_steps(data, doubt.fixes[0].steps)) == cells(read(STATES))
    assert doubts(apply_steps(data, doubt.keep.steps)) == ()
    assert read(f"{STATES}SD,5,2.5\nTotal,21,14.5\n")["state"].iloc[-1] == "SD"
    assert read(f"{STATES}Max,5,2.5\n").notes == ()


@pytest.mark.parametrize("place", [0, 9])
def test_a_subject_with_nothing_but_a_long_name_is_kept(place):
    rows = [f"Ann {name},{age},70.5" for age, name in enumerate("ABCDEFGHI", 40)]
    rows.insert(place, "Maria de la Cruz,,")
    assert len(read("\n".join(["name,age,weight", *rows, ""])).frame) == 10


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Version,3.11\nPlate,1\nDate,3/4/2024\nReader,Two\nWavelength,450\n\nid,a,b,c", ["id", *"abc"]),
        ("id,a,,", ["id", "a", "V3", "V4"]),
        ("animal,0,10,50", ["animal", "0", "10", "50"]),
        ("Source,Bank\n\nUpdated,2024-03-28\n\nland,1960,1961,1962", ["land", "1960", "1961", "1962"]),
        (",Month,,\nid,0,6,12", ["id", "0", "6", "12"]),
    ],
)
def test_names_beneath_details_and_names_that_are_numbers(top, names):
    data = read(top + "".join(f"\nR{n},{n + 70.5},{n + 60.5},{n + 80.5}" for n in range(1, 7)) + "\n")
    assert (data.columns(), len(data.frame)) == (names, 6)


def test_details_above_two_columns_and_a_town_of_three_words():
    data = read("Exported,2024-01-01\nBy,Ann\n\ntown,year\nRome,4\nOslo,7\nBern,5\nRio de Janeiro,\n")
    assert (data.columns(), len(data.frame)) == (["town", "year"], 4)


def test_a_first_subject_after_an_empty_row_is_not_the_names():
    data = read("id,x,y\n\npilot,4,5\n1,5,6\n2,6,7\n3,7,9\n")
    assert (data.columns(), len(data.frame)) == (["id", "x", "y"], 4)


@pytest.mark.parametrize(
    ("middle", "foot"),
    [
        ("", ",46.5,73\n"),
        ("", "\n,46.5,73\n,3.6,7.2\n"),
        ("A Total,261,402\n", "B Total,297,474\nGrand Total,558,876\n"),
        ("Controls,,\n", ""),
    ],
)
def test_summaries_and_headings_that_are_kept_can_be_left_out_with_a_click(middle, foot):
    """In the last case the first column holds numbers."""
    rows = [f"{'P' * bool(foot)}{n},{40 + n},{60 + 2 * n}\n" for n in range(1, 13)]
    data = read("".join(["id,age,weight\n", *rows[:6], middle, *rows[6:], foot]))
    (doubt,) = doubts(data)
    mended = apply_steps(data, doubt.fixes[0].steps)
    assert doubt.question and cells(mended) == cells(read("".join(["id,age,weight\n", *rows])))


def test_a_second_table_can_be_cut_off():
    text = f"{STATES}\ngroup,n,mean\nA,2,2\nB,2,4\n"
    assert cells(read_table(text.encode(), fix(read(text), "End the data").options)) == cells(read(STATES))


def test_a_lone_word_at_the_end_of_numbers_is_a_subject():
    assert cells(read("lead,zinc\n1,2\n3,4\nND,\n")) == {"lead": ["1", "3", "ND"], "zinc": [2, 4, None]}


def test_an_unnamed_column_goes_only_if_it_counts_the_rows():
    assert cells(read(",x\n101,5\n102,6\n107,7\n")) == {"V1": [101, 102, 107], "x": [5, 6, 7]}
    assert read(",x\n1,5\n2,6\n4,7\n").columns() == ["V1", "x"]
    counted = read(text := ",x\n0,5\n1,6\n2,7\n")
    assert counted.columns() == ["x"]
    assert read_table(text.encode(), fix(counted, "Keep as data").options)["V1"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "first",
    [
        "A1,ND,ND,",
        "A1,n/d,,",
        ",ND,<LOD,",
        "A1,sample lost,tube broken,",
        "A1,L,H,X",
        "Ann,LOW,HIGH,M",
        ",,,M",
    ],
)
def test_a_first_subject_with_words_is_neither_units_nor_names(first):
    for names in ("id,lead,zinc,sex\n", "id,lead,,sex\n"):
        data = read(f"{names}{first}\n{SUBJECTS}")
        assert (data.columns()[0], len(data.frame), data.units) == ("id", 5, {})
    if "ND" in first or first.startswith("A1"):
        assert read(f"{first}\n{SUBJECTS}").frame.shape == (5, 4)


def test_first_subject_not_detected():
    data = read_table(FILES / "first-subject-not-detected.csv")
    assert (len(data.frame), data["lead"][1], data.units) == (41, "n/d", {})


@pytest.mark.parametrize(
    ("rows", "labels", "units"),
    [
        (",µg/dL,mmol/mol creatinine,", {}, {"lead": "µg/dL", "zinc": "mmol/mol creatinine"}),
        ("NA,[ppm],%,NA", {}, {"lead": "ppm", "zinc": "%"}),
        (",IU,score,", {}, {"lead": "IU", "zinc": "score"}),
        ("# measured in the morning", {}, {}),
        ("All measured at entry,,,", {}, {}),
        (
            "Subject number,Blood lead (mg/L),Serum zinc,Sex at birth\n,,ng/ml,",
            {"id": "Subject number", "lead": "Blood lead", "zinc": "Serum zinc", "sex": "Sex at birth"},
            {"lead": "mg/L", "zinc": "ng/ml"},
        ),
    ],
)
def test_rows_beneath_the_names_become_units_and_labels(rows, labels, units):
    data = read(text := f"id,lead,zinc,sex\n{rows}\n{SUBJECTS}")
    assert cells(data) == cells(read(f"id,lead,zinc,sex\n{SUBJECTS}"))
    assert (data.labels, data.units) == (labels, units)
    restored = read_table(text.encode(), fix(data, "Keep as data", "Row 2").options)
    assert (len(restored.frame), restored.units) == (5 + rows.count("\n"), {})


def test_units_never_replace_names():
    data = read_table(FILES / "long-units.xlsx")
    assert data.labels == {}
    assert data.title("eGFR") == "eGFR (mL/min/1.73m2)"
    assert data.codes["Sex"] == {"female": 0, "male": 1}
    data = read_table(FILES / "units-row-with-na.xlsx")
    assert (len(data.frame), data.kinds["Visit"]) == (60, "date")
    assert data.units == {"Age": "years", "CRP": "mg/L", "TG": "mg/dL"}


def test_survey_exports():
    data = read_table(FILES / "qualtrics-three-rows.csv")
    assert (len(data.frame), data.kinds["Q1"], data.labels["Q1"]) == (40, "numeric", "How old are you?")
    data = read_table(FILES / "surveymonkey-two-rows.csv")
    assert data.frame.shape == (40, 11)
    assert data.columns()[4:7] == ["Sex", "Rate these symptoms Cough", "Rate these symptoms Wheeze"]


def test_ticked_boxes_repeat_their_own_heading():
    rows = "11,Yes,Cough,,\n12,No,,Fever,Pain\n13,No,Cough,Fever,\n14,Yes,,,Pain\n"
    data = read(f"Respondent,Smoker?,Symptoms,,\n,Response,Cough,Fever,Pain\n{rows}")
    assert data.columns() == ["Respondent", "Smoker?", "Symptoms Cough", "Symptoms Fever", "Symptoms Pain"]
    assert len(data.frame) == 4


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("ID,Before,,After,\n,SBP,HR,SBP,HR", ["ID", "Before SBP", "Before HR", "After SBP", "After HR"]),
        (",Before,,After,\nID,SBP,HR,SBP,HR", ["ID", "Before SBP", "Before HR", "After SBP", "After HR"]),
        ("ID,BP,BP,Blood,Blood\nID,high,low,Na,K", ["ID", "BP high", "BP low", "Blood Na", "Blood K"]),
        (
            "Trial 7,,,,\nID,Arm,,Leg,\n,Left,Right,Left,Right\n,cm,cm,cm,cm",
            ["ID", "Arm Left", "Arm Right", "Leg Left", "Leg Right"],
        ),
        (
            "ID,Day 1,,,Age\n,BP,,Pulse,\n,high,low,,",
            ["ID", "Day 1 BP high", "Day 1 BP low", "Day 1 Pulse", "Age"],
        ),
        ("ID,Week,Week,Week,Week\nID,1,2,4,8", ["ID", "Week 1", "Week 2", "Week 4", "Week 8"]),
        ("Trial 7,,,Final,\nID,a,b,c,d", ["ID", *"abcd"]),
    ],
)
def test_names_over_several_rows(names, expected):
    data = read(names + "\n" + "".join(f"{n},{n + 9},{n + 5},{n + 7},{n + 3}\n" for n in range(1, 6)))
    assert (data.columns(), len(data.frame)) == (expected, 5)


def test_a_title_can_be_joined_or_kept():
    data = read(text := "Blood,Urine\nsodium,protein\n1,2\n3,4\n", header_row=2)
    assert read_table(text.encode(), fix(data, "every row").options).frame.shape == (4, 2)
    data = read(text := "Subject,Blood,\nid,Na,K\n1,2,3\n4,5,6\n")
    assert read_table(text.encode(), fix(data, "Join").options).columns() == [
        "Subject id",
        "Blood Na",
        "Blood K",
    ]
    data = read(text := "A title\n# one, two, three, four\nx,y\n1,2\n3,4\n\nTotal,6\n")
    assert len(read_table(text.encode(), fix(data, "every row").options).frame) == 6


def test_two_rows_of_names_in_a_workbook():
    data = read_table(FILES / "two-row-header.xlsx")
    visits = [f"{visit} {what}" for visit in ("Baseline", "Week 12") for what in ("SBP", "DBP", "HR")]
    assert (data.columns(), len(data.frame)) == (["ID", "Group", "Age", *visits], 40)


def test_merged_cells_hold_their_value_throughout():
    model = fit(read_table(FILES / "merged-down.xlsx"), "sbp ~ arm")
    assert model.n == 60
    assert abs(model.coefficients["estimate"].iloc[1]) == pytest.approx(7.6)
    rows = [
        ["Trial"],
        ["id", "arm", "x"],
        [1, "a", 5],
        [2, None, 6],
        [3, "b", 7],
        ["Total", None, 18],
        ["* fasting"],
    ]
    data = read_table(workbook(["A1:C1", "B3:B4", "A6:B6", "A7:C7"], Data=rows))
    assert cells(data) == {"id": [1, 2, 3], "arm": [*"aab"], "x": [5, 6, 7]}


def test_merged_cells_in_opendocument():
    def cell(text, span=""):
        return f'<t:table-cell office:value-type="string" {span}><text:p>{text}</text:p></t:table-cell>'

    down = cell("a", 't:number-rows-spanned="2"')
    rows = [cell("x") + cell("arm"), cell(1) + down, cell(2) + "<t:covered-table-cell/>", cell(3) + cell("b")]
    empty = '<t:table-row t:number-rows-repeated="2"><t:table-cell/></t:table-row>'
    content = ods(empty + "".join(f"<t:table-row>{row}</t:table-row>" for row in rows))
    assert cells(read_table(content)) == {"x": [1, 2, 3], "arm": [*"aab"]}


def test_options_choose_the_rows_and_columns():
    text = "a,b,c\nu,v,w\n1,2,3\n4,5,6\n7,8,9\n"
    assert cells(read(text, header_rows=2, first_row=4, last_row=4, skip_columns=("b v",))) == {
        "a u": [4],
        "c w": [6],
    }
    assert "Skipped 1 row after row 4, as chosen" in said(read(text, last_row=4))
    assert len(read("a,b\n1,2\n3,4\n5", last_row=3).frame) == 2
    for options, cause in (
        ({"header_row": 2, "first_row": 2}, "must come after"),
        ({"first_row": 9}, "only 5 rows"),
        ({"last_row": 1}, "no rows of data"),
        ({"header_rows": 0}, "1 to 9 rows"),
        ({"skip_columns": (*"abc",)}, "no column"),
    ):
        with pytest.raises(CovaryError, match=cause):
            read(text, **options)


@pytest.mark.parametrize("seed", range(60))
def test_every_subject_of_a_messy_table_is_kept(seed):
    rng = np.random.default_rng(seed)
    size, odd = rng.integers(5, 14), ["", "NA", "ND", "<5", "n/d", "not done"]
    makers = {
        "id": lambda n: f"P{n + 1}",
        "no": lambda n: str(n + 101),
        "state": lambda n: ["AL", "NY", "ND", "N", "SD"][n - size] if size - n <= 5 else f"S{chr(65 + n)}",
        "sex": lambda n: rng.choice(["M", "F", ""]),
        "lead": lambda n: rng.choice(odd) if n in (0, size - 1) else f"{rng.normal(9):.1f}",
        "age": lambda n: rng.choice(odd[:3]) if n in (0, size - 1) else str(rng.integers(20, 90)),
    }
    names = [
        rng.choice(["id", "no", "state"]),
        *rng.permutation(["sex", "lead", "age"])[: rng.integers(2, 4)],
    ]
    above = [[], [["The study"], []], [["Exported", "2024-01-31"], []]][rng.integers(3)]
    units = [[{"lead": "µg/dL", "age": "years"}.get(name, "") for name in names]] * rng.integers(2)
    subjects = [[makers[name](n) for name in names] for n in range(size)]
    file = io.StringIO()
    csv.writer(file).writerows(
        [*above, names, *units, *subjects, *[[], ["Source: the registry"]] * rng.integers(2)]
    )
    reading = read_file(file.getvalue().encode())
    assert (reading.data.columns(), len(reading.data.frame)) == (names, size)
    assert read_table(file.getvalue().encode(), reading.decided.options).frame.equals(reading.data.frame)

"""Text files as people save them."""

import numpy as np
import pandas as pd
import pytest

from engine.data.read import read_file, read_table
from engine.errors import CovaryError
from tests.data.making import cells, read, said
from tests.support import case

CLEAN = "id,weight,group\n1,70.5,a\n2,1281.25,b c\n3,,a\n4,-5.5,None\n"
ROWS = CLEAN.removeprefix("id,weight,group\n")


def test_a_clean_file_needs_no_note():
    reading = read_file(CLEAN.encode())
    assert cells(reading.data) == {
        "id": [1, 2, 3, 4],
        "weight": [70.5, 1281.25, None, -5.5],
        "group": ["a", "b c", "a", "None"],
    }
    assert reading.data.kinds == {"id": "numeric", "weight": "numeric", "group": "factor"}
    assert reading.data.frame.index.equals(pd.RangeIndex(1, 5))
    assert reading.data.frame.index.name == "row"
    assert reading.data.notes == ()
    assert reading.decided.plain


SAME = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1281", "1.281"),
    "thousands spaces": CLEAN.replace(",", ";").replace(".", ",").replace("1281", "1\u00a0281"),
    "thousands commas": CLEAN.replace("1281.25", '"1,281.25"'),
    "quoted decimal commas": 'id,weight,group\n1,"70,5",a\n2,"1281,25",b c\n3,,a\n4,"-5,5",None\n',
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Weights, by group\n\n" + CLEAN,
    "padded title": "Weights,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,4\nUser,Ann\n\n" + CLEAN,
    "comments": "# one, two, three, four\n# five\n" + CLEAN,
    "group names": "Subject,Measured,\n" + CLEAN,
    "units": "id,weight,group\n,(kg),\n" + ROWS,
    "descriptions": "id,weight,group\nNumber of the subject,Weight at entry,Arm of the trial\n" + ROWS,
    "empty rows": CLEAN.replace("\n2", "\n\n,,\n  \n2") + ",,\n,,\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "separator after rows only": "id,weight,group\n" + ROWS.replace("\n", ",\n"),
    "separator after names only": "id,weight,group,\n" + ROWS,
    "stray spaces": CLEAN.replace(",", " , ").replace("b c", '"b c"'),
    "dashes for units": "id,weight,group\n-,-,\n" + ROWS,
    "joined files": CLEAN.replace("\n3", "\nid,weight,group\n3"),
    "totals": CLEAN + "Total,1346.25,\n",
    "a block of summaries": CLEAN + "Total (n = 4),1346.25,\nMean,448.75,#DIV/0!\nMin,-5.5,\nMax,1281.25,\n",
    "footnotes": CLEAN + "\nSource: the registry\n* kilograms",
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "R row names": 'id weight group\n"1" 1 70.5 a\n"2" 2 1281.25 "b c"\n"3" 3 NA a\n"4" 4 -5.5 None\n',
    "aligned": "id   weight  group\n 1     70.5  a\n 2  1281.25  b c\n 3           a\n 4     -5.5  None\n",
    "spaces and decimal commas": 'id weight group\n1 70,5 a\n2 1281,25 "b c"\n3 . a\n4 -5,5 None\n',
    "typographic": CLEAN.replace("-", "−").replace("70.5", "７０．５"),
    **{f"missing as {mark}": CLEAN.replace("3,,", f"3,{mark},") for mark in (".", ".a", "NA", "#N/A", "nan")},
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_untidy_files_give_the_clean_table(text):
    assert cells(read(text)) == cells(read(CLEAN))


@pytest.mark.parametrize("name", SAME)
def test_a_plain_file_is_one_that_pandas_reads_alike(name, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(SAME[name].encode())
    reading = read_file(path)
    if not reading.decided.plain:
        assert name not in ("tabs", "bars", "semicolons and decimal commas", "missing as NA")
        return
    chosen = reading.decided.options
    missing = {"keep_default_na": False, "na_values": ["", "NA"]}
    frame = pd.read_csv(path, sep=chosen.separator, decimal=chosen.decimal, **missing)
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == cells(reading.data)


def test_what_was_left_out_is_said():
    data = read("Weights\n\nid,weight,group\n,kg,\n" + ROWS.replace("3,,", "3,.a,") + "Total,9,\n")
    assert data.units == {"weight": "kg"}
    for part in ("“Weights”", "names in row 3", "“kg”", "“Total”", "“.a” as missing in weight (1 cell)"):
        assert part in said(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_unicode_and_western_text_needs_no_option(encoding):
    data = read_table("Größe (µm),ville\n1,Orléans\n2,Besançon\n".encode(encoding))
    assert cells(data) == {"Größe (µm)": [1, 2], "ville": ["Orléans", "Besançon"]}


def test_options_overrule_the_reader():
    assert cells(read_table("вес\n1\n".encode("cp1251"), encoding="cp1251")) == {"вес": [1]}
    assert cells(read("a:b\n1:2\n", separator=":")) == {"a": [1], "b": [2]}
    assert cells(read("a,b\n1.234,2\n", decimal=",")) == {"a": [1234], "b": [2]}
    assert cells(read("a,b\n1,2\n3,4\n", header_row=2)) == {"1": [3], "2": [4]}
    assert cells(read("a,b\nc,d\n", header_row=0)) == {"V1": ["a", "c"], "V2": ["b", "d"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2.5,a\n3,4.5,b\n", {"V1": [1, 3], "V2": [2.5, 4.5], "V3": ["a", "b"]}),
        ("1,5;2,5\n3,5;4,5\n", {"V1": [1.5, 3.5], "V2": [2.5, 4.5]}),
        ("1,2\n3,4\n", {"V1": [1, 3], "V2": [2, 4]}),
        ("dose\n0,335\n2,49\n", {"dose": [0.335, 2.49]}),
        ("rating\nvery good\nnot good\n", {"rating": ["very good", "not good"]}),
        ("blood pressure\n120\n135\n", {"blood pressure": [120, 135]}),
        ("a b c\nx y u\nz y v\n", {"a": ["x", "z"], "b": ["y", "y"], "c": ["u", "v"]}),
        ("land,2019,2020\nA,5.5,6\nB,7,8\n", {"land": ["A", "B"], "2019": [5.5, 7], "2020": [6, 8]}),
        ("id,1,2\n1,5,6\n2,7,8\n", {"id": [1, 2], "1": [5, 7], "2": [6, 8]}),
        ("sex,arm\nf,a\nm,b\nf,b\n", {"sex": ["f", "m", "f"], "arm": ["a", "b", "b"]}),
        ("Study,ABC\n\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("x,x,,x_2\n1,2,3,4\n", {"x": [1], "x_3": [2], "V3": [3], "x_2": [4]}),
        ('a,b\n"one\ntwo",1\n5\'11",2\n', {"a": ["one\ntwo", "5'11\""], "b": [1, 2]}),
        ("a,b,c\n1,2\n3,4\n5,6,x\n", {"a": [1, 3, 5], "b": [2, 4, 6], "c": [None, None, "x"]}),
        ("a\tb\tc\n1\t\t2\n\t3\t4\n", {"a": [1, None], "b": [None, 3], "c": [2, 4]}),
        ("name,x\nAnn,1\nBob,2\nCy,\n", {"name": ["Ann", "Bob", "Cy"], "x": [1, 2, None]}),
        ("name,x\nAnn,1\nBob,2\nMax,3\n", {"name": ["Ann", "Bob", "Max"], "x": [1, 2, 3]}),
        ("hip,x\nTotal,1\nPart,2\nTotal,3\n", {"hip": ["Total", "Part", "Total"], "x": [1, 2, 3]}),
        ("who,x\nA,refused\nB,2\nC,3\n", {"who": ["A", "B", "C"], "x": ["refused", "2", "3"]}),
        ("a,x,y\nP,ND,LOW\nQ,3,2\nR,4,3\n", {"a": [*"PQR"], "x": ["ND", "3", "4"], "y": ["LOW", "2", "3"]}),
        ("tag,x\n#one,1\n#two,#DIV/0!\n", {"tag": ["#one", "#two"], "x": [1, None]}),
        (",x\nFiat,1\nAudi,2\n", {"V1": ["Fiat", "Audi"], "x": [1, 2]}),
        ('pay,share\n"$1,200",12%\n$950,7.5%\n', {"pay": [1200, 950], "share": [12, 7.5]}),
        ('id,pay\n1,"12,500"\n2,"9,800"\n', {"id": [1, 2], "pay": [12500, 9800]}),
        ("id;pay\n1;12.500\n2;980\n", {"id": [1, 2], "pay": [12500, 980]}),
        ("id,x\n1,1.708\n2,120\n", {"id": [1, 2], "x": [1.708, 120]}),
        ("id;x\n1;1,708\n2;999\n", {"id": [1, 2], "x": [1.708, 999]}),
        ('ticked,x\n"1,2",1.708\n3,2.125\n', {"ticked": [1.2, 3], "x": ["1.708", "2.125"]}),
        ("id;x\n1;1,250\n2;2,125\n", {"id": [1, 2], "x": [1.25, 2.125]}),
        ("x;y\n1,5;2.25\n2,5;3.5\n3,5;1\n", {"x": [1.5, 2.5, 3.5], "y": [2.25, 3.5, 1]}),
        ("dose,y\n10 mg,1\n20 mg,2\n", {"dose": ["10 mg", "20 mg"], "y": [1, 2]}),
        ("region,y\nEU,1\nNA,2\n", {"region": ["EU", "NA"], "y": [1, 2]}),
        ("sex,y\nmale,1\nNA,2\nN/A,3\n", {"sex": ["male", None, "N/A"], "y": [1, 2, 3]}),
    ],
)
def test_small_tables(text, expected):
    assert cells(read(text)) == expected


def test_long_comments_do_not_hide_the_separator():
    comment = "well, yes, no\n" * 50 + "end"
    assert cells(read("n;said\n" + f'1;"{comment}"\n' * 9)) == {"n": [1] * 9, "said": [comment] * 9}


def test_a_bad_row_is_found_far_into_a_large_file():
    row = "1," + "word " * 200 + "\n"
    with pytest.raises(CovaryError, match="Row 20,002 of the file has 3 cells"):
        read("n,said\n" + row * 20_000 + "1,2,3\n" + row)


def test_identifiers_keep_every_character():
    data = read("id,card,site\n007,12345678901234567,01\n7,12345678901234568,02\n70,5,01\n")
    assert cells(data)["id"] == ["007", "7", "70"]
    assert cells(data)["card"][:2] == ["12345678901234567", "12345678901234568"]
    assert data.kinds == {"id": "text", "card": "text", "site": "factor"}
    assert read("who,x\n" + "".join(f"p{n},1\n" for n in range(30))).kinds["who"] == "text"


def test_levels_are_in_natural_order():
    data = read("dose,dead\nd10,yes\nd2,no\nd10,no\n")
    assert data["dose"].cat.categories.tolist() == ["d2", "d10"]
    assert data["dead"].cat.categories.tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    "text", ["id\tx\n1\t1,250\n2\t2,125\n", "id;x\n1;1.250\n2;2.125\n", "id\tx\n1\t1.250\n2\t980\n"]
)
def test_a_mark_that_could_be_either_is_asked_about(text):
    data = read(text)
    assert data.kinds["x"] == "text"
    answers = {fix.label: read_table(text.encode(), fix.options)["x"][1] for fix in data.notes[-1].fixes}
    assert answers == {"It means 1250": 1250, "It means 1.250": 1.25}


def test_a_late_odd_cell_is_not_misread():
    data = read("x,y\n" + "1.5,2\n" * 5000 + '"2,5",003\n')
    assert data["x"].iloc[-1] == "2,5"
    assert data["y"].iloc[-1] == "003"


@pytest.mark.parametrize(
    "written",
    [
        ("2024-01-31", "2023-12-05"),
        ("2024/1/31", "2023/12/5"),
        ("31/01/2024", "05/12/2023"),
        ("1/31/2024", "12/5/2023"),
        ("31.01.2024", "5.12.2023"),
        ("31-01-24", "05-12-23"),
        ("31 Jan 2024", "5th December 2023"),
        ("31jan2024", "05DEC2023:00:00:00"),
        ("Jan 31, 2024", "December 5, 2023"),
        ("31-Jan-24", "2023-12-05T02:00:00+02:00"),
        ("2024/01/31 1:00:00 AM GMT+1", "2023/12/04 7:00:00 PM GMT-5"),
        ("1/31/2024 12:00 AM", "12/5/2023 0:00"),
    ],
)
def test_dates_in_the_usual_spellings(written):
    data = read("id\twhen\n1\t{}\n2\tNA\n3\t{}\n".format(*written))
    assert cells(data)["when"] == [pd.Timestamp("2024-01-31"), None, pd.Timestamp("2023-12-05")]


def test_one_column_can_settle_the_order_of_another():
    data = read("born,seen\n01/02/2020,25/03/2021 1:30 pm\n")
    assert cells(data) == {"born": [pd.Timestamp("2020-02-01")], "seen": [pd.Timestamp("2021-03-25 13:30")]}
    assert "day, month, year" in said(data)
    assert read("born\n01/02/2020\n", date_order="mdy")["born"][1] == pd.Timestamp("2020-01-02")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (",,\n,,\n", "only empty cells"),
        ("a,b\n", "no rows of data"),
        (CLEAN + "5,6", "cut short"),
        (CLEAN + '5,6,"b', "line 6"),
        (CLEAN.replace("a\n2", '"a\n2'), "quotation mark on line 2"),
        (CLEAN.replace("b c", "b, c"), "Row 3 of the file has 4 cells where 3"),
        ("a b c\n1 2 3\n40 5\n6 70 8\n1 2 300\n", "Row 3 of the file has 2 cells where 3"),
        ("<!DOCTYPE html><p>Please sign in", "web page"),
        ('[{"a": 1}]', "JSON"),
        ("%PDF-1.7", "PDF"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(CovaryError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"separator": "ab"}, "separator"),
        ({"decimal": ";"}, "decimal mark"),
        ({"encoding": "nonesuch"}, "no encoding"),
        ({"encoding": "zip"}, "no encoding"),
        ({"encoding": "ascii"}, "not valid"),
        ({"header_row": 9}, "only 3 rows"),
        ({"header_row": 2}, "Row 2 is empty"),
    ],
)
def test_impossible_options_are_refused(options, cause):
    with pytest.raises(CovaryError, match=cause):
        read("é,b\n\n1,2\n", **options)


def test_decimal_commas_before_three_digits():
    path, expect = case("semicolon-decimal-comma")
    data = read_table(path)
    assert data["dose"].mean() == pytest.approx(expect["mean_dose"])
    slope = np.polyfit(data["dose"], data["response"], 1)[0]
    assert slope == pytest.approx(expect["fit"]["coef"]["dose"])


def test_every_other_case_reads_as_in_pandas():
    folder = case("odd-column-names")[0].parent
    for path in set(folder.glob("*.csv")) - {folder / "semicolon-decimal-comma.csv"}:
        frame = pd.read_csv(path)
        assert cells(read_table(path)) == frame.astype(object).where(frame.notna(), None).to_dict("list")


def test_a_unit_in_a_name_becomes_the_unit():
    names = ["Age (years)", "BMI [kg/m²]", "Ill (yes/no)", "BP (week 1)", "Weight (kg)", "Weight (lb)"]
    data = read(",".join(names) + "\n1,2,1,4,5,6\n2,3,0,5,6,7\n")
    assert data.columns() == names
    assert data.labels == {"Age (years)": "Age", "BMI [kg/m²]": "BMI"}
    assert data.units == {"Age (years)": "years", "BMI [kg/m²]": "kg/m²"}

"""Workbooks, statistical packages' files, archives and limits."""

import datetime as dt
import gzip
import io
import json
from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from engine import progress
from engine.data import limits
from engine.data.read import read_file, read_table
from engine.errors import CovaryError
from tests.data.making import saved, workbook, zipped
from tests.support import TESTS


def test_every_real_file_reads_to_its_manifest(shared):
    for entry in json.loads((shared / "files" / "manifest.json").read_text(encoding="utf-8")):
        # As bytes, so that the name cannot help.
        data = read_table((shared / "files" / entry["file"]).read_bytes())
        assert data.frame.shape == (entry["rows"], entry["columns"]), entry["file"]
        for name, truth in entry["checks"].items():
            values = data[name].map(data.codes[name]).astype(float) if name in data.codes else data[name]
            assert (values.count(), values.mean()) == (truth["n"], pytest.approx(truth["mean"], rel=1e-12))


def test_a_cut_file_is_refused(shared):
    for path in (shared / "files").iterdir():
        content = path.read_bytes()
        if b"\0" in content[:1000]:
            with pytest.raises(CovaryError, match="cut short"):
                read_table(content[: len(content) * 2 // 3 + 1])


def test_stata_labels_and_their_order(shared):
    data, coded = read_table(shared / "hers.dta"), read_table(shared / "hers.csv")
    assert data.name == "hers.dta"
    assert data.labels["HT"] == "random assignment to hormone therapy"
    assert data["globrat"].cat.categories.tolist() == ["poor", "fair", "good", "very good", "excellent"]
    assert data.codes["HT"] == {"placebo": 0, "hormone therapy": 1}
    np.testing.assert_array_equal(data["globrat"].map(data.codes["globrat"]).astype(float), coded["globrat"])
    np.testing.assert_allclose(data["HDL"], coded["HDL"])


def test_a_partly_labelled_number_stays_a_number(shared):
    data = read_table(shared / "files" / "gss2006.dta")
    assert data.kinds["hrs1"] == "numeric"
    assert data.value_labels["hrs1"][98] == "DK"


def test_undeclared_codes_in_a_real_file(shared):
    notes = read_table(shared / "files" / "BLOOD.csv").notes
    found = {step.column: step.values for note in notes for step in note.fixes[0].steps}
    assert found == {"estrone": (999,), "testost": (999,), "prolactn": (99.99,)}


def test_spss_missing_ranges_and_shared_labels(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2, 3, 97], "s": ["y", "n", "?", "y"]})
    pyreadstat.write_sav(
        frame,
        tmp_path / "f.sav",
        variable_value_labels={
            "x": {1: "other", 2: "b", 3: "other", 4: "unused"},
            "s": {"y": "yes", "n": "no"},
        },
        missing_ranges={"x": [{"lo": 90, "hi": 99}], "s": ["?"]},
    )
    data = read_table(tmp_path / "f.sav")
    assert data["x"].cat.categories.tolist() == ["other (1)", "b", "other (3)"]
    assert data["s"].dropna().tolist() == ["yes", "no", "yes"]
    assert "x and s (2 cells)" in data.notes[0]


def test_r_types_and_attributes():
    """`tests/r/data.R` writes the workspace."""
    reading = read_file(TESTS / "r" / "data.RData", name="data")
    data = reading.data
    assert reading.decided.sheets == ("trial", "other")
    assert data["dose"].cat.categories.tolist() == ["low", "high"]
    assert data["arm"].tolist() == ["drug", "placebo", "drug"]
    assert data.codes["arm"] == {"placebo": 0, "drug": 1}
    assert (data.labels["weight"], data.units["weight"]) == ("Körpergewicht", "kg")
    np.testing.assert_array_equal(data["weight"] + 1, [71.5, np.nan, 81])
    np.testing.assert_array_equal(data["score"], [1, np.nan, 3])
    assert data["seen"].dropna().tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("1955-06-01")]
    assert data["at"][1] == pd.Timestamp("2024-01-31 13:30")
    assert data["local"].dropna().tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-07-01 09:00")]
    assert data["dead"].dropna().tolist() == ["TRUE", "FALSE"]
    assert "Left out nested" in " ".join(data.notes)
    assert read_table(TESTS / "r" / "data.RData", sheet="other")["x"].tolist() == [1, 2, 3]


def test_parquet_types():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 3], dtype="Int64"),
            "big": [2**60, 2**60 + 1, 2**60 + 2],
            "size": pd.Categorical(["small", "large", None], categories=["small", "large"]),
            "flag": [True, False, None],
            "day": [dt.date(2024, 1, 31), None, None],
            "wait": pd.to_timedelta([36, 12, None], unit="h"),
            "ratio": [1.5, np.inf, 2],
            "lists": [[1], [], [2]],
        }
    )
    data = read_table(frame.to_parquet())
    assert list(data.kinds.values()) == ["numeric", "text", "factor", "factor", "date", "numeric", "numeric"]
    assert data["big"][2] == str(2**60 + 1)
    assert data["size"].cat.categories.tolist() == ["small", "large"]
    assert data["wait"][1] == 1.5
    assert data.frame.isna().sum().tolist() == [1, 0, 1, 1, 2, 1, 1]


def test_workbook_cells_and_sheets():
    rows = [[], [None, "Trial"], [None, "id", "x", "seen"], [None, "007", 1.234, dt.date(2024, 2, 1)]]
    rows += [[None, "008", "2,5", dt.datetime(2024, 2, 2, 13, 30)], [None, "009", 1 / 3, None]]
    content = workbook(Readme=[["a", "b"], ["c", "d"]], Empty=[], Data=rows, Second=[["y"], [1.234], [5.678]])
    reading = read_file(content)
    assert (reading.decided.options.sheet, reading.decided.options.header_row) == ("Data", 3)
    assert reading.data["id"].tolist() == ["007", "008", "009"]
    assert reading.data["x"].tolist() == ["1.2340", "2,5", repr(1 / 3)]
    assert reading.data["seen"][2] == pd.Timestamp("2024-02-02 13:30")
    assert read_table(content, decimal=",")["x"].tolist() == [1.234, 2.5, 1 / 3]
    assert read_table(content, sheet="Second")["y"].tolist() == [1.234, 5.678]
    for sheet, cause in (("Empty", "Nothing is written"), ("Third", "no sheet named Third")):
        with pytest.raises(CovaryError, match=cause):
            read_table(content, sheet=sheet)


def test_archives_and_open_files():
    text = b"x,y\n1,2\n"
    for source in (gzip.compress(text), zipped(a=text), zipped(a=gzip.compress(text)), io.BytesIO(text)):
        assert read_table(source).frame.to_dict("list") == {"x": [1], "y": [2]}
    with pytest.raises(CovaryError, match="archive of 2 files"):
        read_table(zipped(a=text, b=text))


def test_what_is_no_table_is_refused(tmp_path):
    with pytest.raises(CovaryError, match="neither text nor"):
        read_table(np.random.default_rng(1).bytes(5000))
    with pytest.raises(CovaryError, match="Cannot open"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(CovaryError, match="binary mode"):
        read_table(io.StringIO("x\n1\n"))


def test_size_limit_counts_the_unpacked_file(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    big = b"x\n" + b"1\n" * 2**19
    for source in (big, gzip.compress(big), zipped(a=big), gzip.compress(zipped(a=big))):
        with pytest.raises(CovaryError, match="larger than the limit of 1 MB"):
            read_table(source)


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.to_csv(index=False).encode(),
        lambda frame: frame.to_parquet(),
        lambda frame: saved(lambda file: frame.to_excel(file, index=False)),
        lambda frame: saved(lambda file: frame.to_stata(file, write_index=False)),
    ],
    ids=["text", "parquet", "excel", "stata"],
)
def test_row_and_column_limits_are_exact(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 6)
    monkeypatch.setattr(limits, "MAX_COLUMNS", 3)
    frame = pd.DataFrame(np.arange(28.0).reshape(7, 4), columns=list("abcd"))
    assert read_table(write(frame.iloc[:6, :3])).frame.shape == (6, 3)
    with pytest.raises(CovaryError, match="7 rows, and the limit is 6"):
        read_table(write(frame.iloc[:, :3]))
    with pytest.raises(CovaryError, match="4 columns, and the limit is 3"):
        read_table(write(frame.iloc[:6]))


def test_a_cover_sheet_gives_way_to_the_data_that_dwarf_it():
    cover, data = [["Student", "Ann"], ["Year", 2024]], [["x", "y"], *([n, 2 * n] for n in range(12))]
    for sheets, chosen in (
        ({"Front": cover, "Survey": data}, "Survey"),
        ({"Pilot": data[:5], "Survey": data}, "Pilot"),
        ({"Codebook": data, "Small": cover}, "Small"),
    ):
        assert read_file(workbook(**sheets)).decided.options.sheet == chosen


class Stop(BaseException):
    pass


@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, pd.DataFrame.to_stata, pd.DataFrame.to_excel])
def test_reading_can_be_stopped_at_any_report(write):
    content, seen = saved(partial(write, pd.DataFrame({"x": [1.5, 2], "y": ["a", "b"]}))), []
    with progress.listening(seen.append):
        read_table(content)
    assert seen[0] < 0.2
    for last in set(seen):

        def listen(done, last=last):
            if done == last:
                raise Stop

        with progress.listening(listen), pytest.raises(Stop):
            read_table(content)

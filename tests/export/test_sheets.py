"""CSV and Excel files, read back by other libraries."""

import io
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from engine import progress
from engine.data.read import read_table
from engine.errors import CovaryError
from tests.driving import Visit
from ui.export import sheets
from ui.export.sheets import csv_bytes, excel_bytes

FRAME = pd.DataFrame(
    {
        "number": [0.1234567890123456, np.nan, -1e-300],
        "whole": pd.array([1, 2, None], "Int64"),
        "limit": [np.inf, 1.5, np.nan],
        "text": pd.Categorical([' a<b>&"c"\n', None, "größe"]),
        "mixed": ["ref", 2.5, None],
        "flag": [True, False, True],
        "when": pd.to_datetime(["2020-02-29 06:00", None, "1850-01-01 00:00"]),
    }
)


def test_excel_keeps_each_cells_type_and_digits():
    sheet = openpyxl.load_workbook(io.BytesIO(excel_bytes(FRAME)), read_only=True).active
    assert list(sheet.values) == [
        tuple(FRAME),
        (0.1234567890123456, 1, "inf", ' a<b>&"c"\n', "ref", True, datetime(2020, 2, 29, 6)),
        (None, 2, 1.5, None, 2.5, False, None),
        (-1e-300, None, None, "größe", None, True, "1850-01-01 00:00:00"),
    ]


def test_excel_keeps_text_that_xml_cannot_hold():
    texts = ["a\x07b", "_x0041_", "plain"]
    frame = pd.DataFrame({"t": texts, "n": [1, 2, 3]})
    assert read_table(excel_bytes(frame))["t"].tolist() == texts


def test_csv_says_what_pandas_would():
    ours, theirs = (io.BytesIO(file) for file in (csv_bytes(FRAME), FRAME.to_csv(index=False).encode()))
    pd.testing.assert_frame_equal(pd.read_csv(ours), pd.read_csv(theirs), check_exact=True)


@pytest.mark.parametrize("write", [csv_bytes, excel_bytes])
@pytest.mark.parametrize("rows", [2000, 2500])
def test_a_long_table_is_written_whole_with_its_progress(write, rows, monkeypatch):
    monkeypatch.setattr(sheets, "_CELLS_AT_ONCE", 1)
    frame, heard = pd.DataFrame({"x": np.arange(rows) / 8, "g": np.resize(["a", "b", "c"], rows)}), []
    with progress.listening(heard.append):
        file = write(frame)
    assert heard == [first / rows for first in range(0, rows, 1000)]
    assert read_table(file).frame.to_numpy().tolist() == frame.to_numpy().tolist()


def test_a_table_without_rows_keeps_its_headings():
    assert list(pd.read_csv(io.BytesIO(csv_bytes(FRAME[:0])))) == list(FRAME)
    assert list(pd.read_excel(io.BytesIO(excel_bytes(FRAME[:0])), engine="openpyxl")) == list(FRAME)


def test_a_text_too_long_for_excel_is_refused_rather_than_cut():
    with pytest.raises(CovaryError, match="Row 2 has a text of 40,000 characters"):
        excel_bytes(pd.DataFrame({"said": ["a", "b" * 40_000], "n": [1, 2]}))


def test_the_page_says_why_a_small_file_with_such_a_text_is_refused():
    visit = (
        Visit().upload("a.csv", f"said,n\na,1\n{'b' * 40_000},2\nc,3\n").go("prepare").click("prepare.xlsx")
    )
    assert "Row 2 has a text of 40,000 characters" in " ".join(visit.errors)


def test_too_many_cells_for_excel_are_refused_at_once():
    with pytest.raises(CovaryError, match=r"2,000,001 cells .* Download CSV"):
        excel_bytes(pd.DataFrame(np.zeros((666_667, 3))))

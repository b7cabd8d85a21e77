"""The Word and Excel files, opened by LibreOffice and saved again."""

import io
import shutil
import subprocess
from datetime import datetime

import docx
import openpyxl
import pandas as pd
import pytest

from engine.examples import EXAMPLES
from engine.study import Study
from ui.export.files import report_file
from ui.export.sheets import excel_bytes


@pytest.fixture(scope="module")
def saved_again(tmp_path_factory):
    program, folder = (
        shutil.which("soffice") or pytest.skip("no LibreOffice"),
        tmp_path_factory.mktemp("office"),
    )

    def convert(content, ending):
        (file := folder / f"file.{ending}").write_bytes(content)
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = [program, profile, "--headless", "--convert-to", ending, "--outdir", folder / "again", file]
        subprocess.run(command, check=True, capture_output=True)
        return io.BytesIO((folder / "again" / file.name).read_bytes())

    return convert


def _contents(file):
    word = docx.Document(file)
    text = ["".join(each._p.xpath(".//w:t/text()")) for each in word.paragraphs]
    tables = [[[cell.text for cell in row.cells] for row in table.rows] for table in word.tables]
    sizes = [round(side.inches, 1) for each in word.inline_shapes for side in (each.width, each.height)]
    return list(filter(None, text)), tables, sizes


def test_the_word_file_keeps_its_words_tables_and_figures(saved_again):
    ours = report_file(Study(EXAMPLES["birthwt"].data, EXAMPLES["birthwt"].analysis), "docx")
    text, tables, sizes = _contents(saved_again(ours, "docx"))
    assert (text, tables) == _contents(io.BytesIO(ours))[:2]
    assert sizes == pytest.approx(_contents(io.BytesIO(ours))[2], abs=0.11) and sizes
    assert "−429" in " ".join(text) and any(each.startswith("Table 2. ") for each in text)


def test_the_excel_file_keeps_its_cells_and_runs_none(saved_again):
    rows = [
        ["=1+1", 0.123456789012345, datetime(2020, 2, 29, 6), "after"],
        ["年齢 Возраст ≥", -1e-300, datetime(1999, 12, 31), "007"],
        ["x" * 32_767, 3, datetime(2001, 1, 1), "after the longest cell"],
    ]
    names = ["text", "=A2", "when", "last"]
    sheet = openpyxl.load_workbook(saved_again(excel_bytes(pd.DataFrame(rows, columns=names)), "xlsx")).active
    assert list(map(list, sheet.values)) == [names, *rows]
    assert not [cell for row in sheet.rows for cell in row if cell.data_type == "f"]

"""Files for the reader's tests."""

import io
import re
import zipfile

import openpyxl
import pandas as pd

from engine.data.read import read_table
from tests.support import TESTS

FILES = TESTS / "data" / "files"


def read(text, **options):
    return read_table(text.encode(), **options)


def cells(data):
    return {name: [None if pd.isna(cell) else cell for cell in values] for name, values in data.frame.items()}


def said(data):
    return " ".join(data.notes)


def fix(data, label, about=""):
    """The one fix with this in its label, on a note that holds `about`."""
    notes = (note for note in data.notes if about in note)
    (found,) = (each for note in notes for each in getattr(note, "fixes", ()) if label in each.label)
    return found


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(merged=(), **sheets):
    """A sheet is a list of rows, or a dictionary of cells by address. The first has the `merged` ranges."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            if isinstance(rows, dict):
                sheet[row] = rows[row]
            else:
                sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    return saved(book.save)


def zipped(**files):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return saved(write)


def ods(rows):
    """An OpenDocument workbook from the XML of its rows, in which `t:` is the namespace of tables."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    sheet = re.sub(r"\bt:", "table:", f'<t:table t:name="S">{rows}</t:table>')
    body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
    return zipped(
        **{
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )

"""From an upload to the report in Firefox, driven by Mozilla's Marionette."""

import io

import docx
import pandas as pd

from tests.browsing import serving
from tests.firefox import firefox
from tests.support import ROOT


def test_from_an_upload_to_the_word_file(tmp_path):
    frame = pd.read_csv(ROOT / "engine" / "examples" / "fev.csv")
    frame.rename(columns={"age": "âge"}).to_csv(file := tmp_path / "lungs.csv", index=False)
    with serving() as (address, _), firefox(address, tmp_path) as tab:
        tab.upload(file).shows("654").go("Model").type("Formula", "fev ~ smoke + âge")
        tab.shows("0.209")
        tab.find(".js-plotly-plot .point")
        tab.driver.refresh()  # the cookie leads back to the work
        tab.shows("0.209").go("Report").click("Download for Word")
        word = docx.Document(io.BytesIO(tab.downloaded("lungs-report.docx")))
    cells = [cell.text for table in word.tables for row in table.rows for cell in row.cells]
    assert any("−0.21" in cell or "−0.209" in cell for cell in cells) and len(word.inline_shapes)

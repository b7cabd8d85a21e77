import io
import zipfile

from engine.analysis import Analysis
from engine.examples import EXAMPLES
from tests.driving import Visit
from ui import download
from ui.export.choices import LEFT_OUT
from ui.export.files import script_bundle
from ui.export.sections import TOPICS


def test_the_report_page_previews_the_chosen_sections():
    visit = Visit("birthwt", page="report")
    assert "adjusted difference −429 grams" in visit.text and "Table 2. Birth weight" in visit.text
    visit.set("report.left_out", ["table_one", "explore"]).set("report.title", "Draft")
    assert "Table 1. Birth weight" in visit.text and visit.study.analysis.settings["report.title"] == "Draft"


def test_the_scripts_page_shows_either_language():
    visit = Visit("birthwt", page="report/scripts")
    assert "birth_weight ~ smoke + race" in visit.text
    assert "sm.OLS" in visit.set("scripts.language", "py").text


def test_both_pages_work_without_a_model():
    visit = Visit(EXAMPLES["fev"].data, Analysis(), page="report")
    assert "no model was fitted" in visit.text
    assert "read.csv" in visit.go("report/scripts").text and not visit.errors


def test_the_bundle_holds_script_and_data():
    archive = zipfile.ZipFile(io.BytesIO(script_bundle("a.R", "1", "a.csv", EXAMPLES["fev"].data)))
    assert archive.read("a.R") == b"1" and len(archive.read("a.csv").splitlines()) == 655


def test_a_download_holds_the_analysis_of_its_own_run(monkeypatch):
    handed = []
    monkeypatch.setattr(download.st, "download_button", lambda _, content, *a, **k: handed.append(content))
    analysis = EXAMPLES["fev"].analysis.with_setting(LEFT_OUT, tuple(set(TOPICS) - {"methods"}))
    visit = Visit("fev", analysis, page="report").click("report-html").set("report.title", "Second draft")
    assert "is ready" not in visit.text
    assert "fev-report.html is ready" in visit.click("report-html").text
    assert [b"Second draft" in file for file in handed if isinstance(file, bytes)] == [False, True]

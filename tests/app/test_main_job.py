"""From an upload to a Word report with the mouse alone, and work that outlives tabs and the server."""

import io

import docx
import pytest

from engine.data.read import read_table
from engine.fitting import fit
from engine.project import open_project
from tests.browsing import ROUTES, Tab, free_port, serving
from tests.support import TESTS

FILE = TESTS / "r" / "models.csv"
JOBS = {
    "linear": ("y ~ b + x", {"Outcome": "y"}),
    "logistic": ("yes ~ b + x", {"Outcome": "yes"}),
    "poisson": (
        "k ~ b + x + offset(log(pt))",
        {"Outcome": "k", "Kind of model": "Poisson: counts, rates, risk ratios", "Exposure time": "pt"},
    ),
    "negative_binomial": (
        "k ~ b + x + offset(log(pt))",
        {"Outcome": "k", "Kind of model": "Negative binomial: spread-out counts", "Exposure time": "pt"},
    ),
    "cox": (
        "Surv(time, dead) ~ b + x",
        {"Outcome": "time", "Kind of model": "Cox: time to an event", "Event column": "dead"},
    ),
}
ON_THE_WAY = {"model": ("Effect modifiers", "g"), "mediation": ("Mediators", "w")}


def built(tab, choices):
    for label, option in (choices | {"Exposure": "b", "Confounders": "x"}).items():
        tab.choose(label, option)
    return tab


@pytest.mark.parametrize("family", JOBS)
def test_each_family_goes_from_an_upload_to_a_report(app, family):
    formula, choices = JOBS[family]
    tab = built(Tab(*app).upload(FILE).click("Build a model"), choices)
    estimate = fit(read_table(FILE), formula, family).coefficients["estimate"]["x"]
    printed = f"{estimate:#.3g}".replace("-", "−")
    tab.shows(printed)
    for name, route in ROUTES.items():
        tab.go(*route)
        if name in ON_THE_WAY:  # tried, and taken back
            label, column = ON_THE_WAY[name]
            tab.choose(label, column)
        assert not tab.page.get_by_test_id("stAlertContentError").count(), tab.text
        if name in ON_THE_WAY:
            tab.page.get_by_role("button", name=f"Remove {column}", exact=True).last.click()
            tab.settle()
    assert tab.go("Model").controls()["Formula"] == formula
    report = docx.Document(io.BytesIO(tab.go("Report").download("Download for Word").read_bytes()))
    assert any(printed in cell.text for table in report.tables for row in table.rows for cell in row.cells)


def test_the_analysis_survives_a_restart_and_reaches_nobody_else(browser):
    port = free_port()
    with serving(port=port) as (address, _):
        tab = built(Tab(browser, address).upload(FILE).click("Build a model"), JOBS["cox"][1])
        tab.go("Report").type("Title", "Nearly done")
        (cookie,) = (each for each in tab.page.context.cookies() if each["name"] == "covary")
        assert cookie["httpOnly"] and cookie["expires"] > 0  # so it outlives the browser too
    tab.page.get_by_text("Covary has stopped, or cannot be reached").wait_for()
    assert not tab.page.get_by_role("dialog").locator("visible=true").count()
    with serving(port=port):
        tab.page.get_by_text("Open models.csv again, and your analysis comes back").wait_for()
        tab.settle().click("Open a file").upload(FILE).shows("Your analysis of models.csv is back")
        assert tab.go("Report").controls()["Title"] == "Nearly done"
        assert tab.go("Model").controls()["Formula"] == JOBS["cox"][0]
        stranger = Tab(browser, address)
        assert "models.csv" not in stranger.text and "is back" not in stranger.upload(FILE).text


def test_a_new_tab_finds_the_work_and_an_old_one_saves_all_of_it(app):
    first = built(Tab(*app).upload(FILE).click("Build a model"), JOBS["linear"][1])
    second = Tab(*app, beside=first).shows("models.csv").go("Model")
    first.click("Save")
    second.choose("Confounders", "w")
    with first.page.expect_download() as file:  # with no movement of the pointer, which would redraw the tab
        first.page.locator(".st-key-save button").dispatch_event("click")
    assert open_project(file.value.path()).analysis.confounders == ("x", "w")
    first.page.evaluate("dispatchEvent(new Event('focus'))")
    assert first.settle().controls()["Confounders"] == "x|w"

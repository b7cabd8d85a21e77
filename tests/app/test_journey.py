"""The real server in a real browser, used by its controls alone."""

import socket
import zipfile

import pytest

from engine.project import save_project
from tests.browsing import ROUTES, Tab
from tests.overlaps import on_screen
from tests.wordy import wordy


def test_hers_from_upload_to_printed_tables(app, shared):
    tab = Tab(*app).upload(shared / "hers.dta").click("Build a model")
    tab.choose("Outcome", "LDL").choose("Exposure", "BMI").click("7")
    tab.shows("0.4151123 0.1303648", "2,747 of 2,763 rows")
    tab.choose("Confounders", "age", "nonwhite", "smoking", "drinkany")
    tab.shows("0.359103", "0.134104", "5.21943", "2,745 of 2,763 rows")  # Table 4.8

    tab.go("Influence").type("DFBETA cutoff", "0.2")
    tab.shows("2,741", "4.19 (−0.27 to 8.66)", "3.78 (−0.47 to 8.03)", "−2.64 (−5.51 to 0.23)")  # Table 4.16

    tab.go("Model").type("Formula", "LDL1 ~ HT").choose("Exposure", "HT")
    tab.go("Interactions", "Effects").choose("Effect modifier", "statins").click("Add it to the model")
    tab.shows("−17.7", "−11.5", "2.44", "2,608")  # Table 4.12

    tab.go("Data").choose("Column", "diabetes").choose("Values", "no")
    tab.click("Add the step").go("Model").type("Formula", "glucose ~ BMI + age10 + drinkany")
    tab.choose("Exposure", "BMI").go("Mediation").choose("Mediators", "exercise")
    tab.shows("2.9%", "2,028")  # Table 4.9


def test_choices_survive_every_page_and_a_refresh_and_reach_nobody_else(app):
    browser, address = app
    tab = Tab(browser, address).click("Open fev").go("Confounding")
    tab.shows("0.711", "−0.209")
    tab.choose("Confounders", "sex").go("Influence")
    points = tab.page.locator(".scatterlayer .point").evaluate_all(
        "all => all.map(p => (box => [box.x + 3, box.y + 3, p.__data__.data])(p.getBoundingClientRect()))"
    )
    x, y, row = max(point for point in points if point[2])
    tab.page.mouse.move(x, y, steps=3)
    tab.page.wait_for_timeout(400)
    tab.page.mouse.click(x, y)
    tab.page.get_by_test_id("stMultiSelect").get_by_text(str(row)).first.wait_for()
    for route in ROUTES.values():
        assert "did not expect" not in tab.go(*route).text
    tab.go("Model").page.reload()
    tab.page.get_by_label("Formula", exact=True).wait_for()
    tab.settle().shows("adjusted for age and sex")
    assert str(row) in tab.go("Influence").page.get_by_test_id("stMultiSelect").first.inner_text()

    stranger = Tab(browser, tab.page.url)  # a deep link, without the cookie
    stranger.shows("This page needs data")
    assert all(url.startswith((address, "data:", "blob:")) for url in tab.requests + stranger.requests)
    assert "covary=" not in tab.page.evaluate("document.cookie")


def test_text_stays_text_and_a_project_reopens(app, tmp_path):
    names = ["![](/seen.png) <img src=/seen.png>", "**b** $x$ :red[c] >= :smile:"]
    rows = "".join(f"{at * at % 7},{('=1+1', '<b>%{x}</b>')[at % 2]}\n" for at in range(30))
    (file := tmp_path / "odd.csv").write_text(",".join(names) + "\n" + rows)
    tab = Tab(*app).upload(file).click("Build a model").type("Formula", "`{}` ~ `{}`".format(*names))
    tab.shows(names[0]).page.locator(".st-key-question button", has_text="quantity").click()
    tab.settle()
    tab.shows(*names, "=1+1", "<b>%{x}</b>")
    assert not [url for url in tab.requests if "seen" in url]
    with tab.click("Save").page.expect_download() as saved:
        tab.page.get_by_text("Save the project").click()
    saved.value.save_as(project := tmp_path / "odd.covary")
    assert zipfile.is_zipfile(project)
    Tab(*app).upload(project).go("Model").shows(*names)


def test_long_work_shows_progress_and_can_be_stopped_and_continued(app):
    tab = Tab(*app).click("Open rotterdam").go("Model").click("Bootstrap")
    page, stop = tab.page, tab.page.locator(".st-key-stop button")
    page.get_by_label("Resamples", exact=True).fill("100000")
    page.keyboard.press("Enter")
    tab.settle().page.locator(".st-key-model-bootstrap label").first.click()
    page.get_by_role("progressbar").wait_for()
    assert page.get_by_role("button", name="Stop").count() == 1
    stop.click()
    page.get_by_text("Stopped. Change a setting, or continue.").wait_for()
    tab.settle().shows("The hazard of", "Next: see whether the answer holds")  # its first words and last
    assert not stop.count()
    page.get_by_role("button", name="Continue").click()
    stop.wait_for()
    tab.go("Influence").shows("has the largest DFBETA")  # leaving abandons it too


def test_a_chart_is_drawn_once_at_its_width_and_resets_to_its_ranges(app):
    tab = Tab(*app).click("Open fev").go("Model")
    tab.page.locator(".scatterlayer .point").first.wait_for()
    tab.page.evaluate(
        """() => { window.drawn = []; new MutationObserver(() => {
            for (const plot of document.querySelectorAll(".js-plotly-plot:has(.trace)"))
                drawn.push(plot._fullLayout.width - plot.parentElement.getBoundingClientRect().width);
        }).observe(document.body, {childList: true, subtree: true}) }"""
    )
    tab.go("Data").go("Influence").page.locator(".scatterlayer .point").first.wait_for()
    gaps = tab.page.evaluate("drawn")
    assert gaps and max(map(abs, gaps)) < 1
    plot, ranges = (
        tab.page.locator(".js-plotly-plot").first,
        "p => ['x', 'y'].map(a => p.layout[a + 'axis'].range)",
    )
    before = plot.evaluate(ranges)
    plot.evaluate("async p => { await Plotly.relayout(p, {'xaxis.range': [0, 0.1], 'yaxis.range': [1, 0]}) }")
    plot.hover()
    plot.get_by_label("Reset axes").click()
    tab.settle()
    assert plot.evaluate(ranges) == before


def test_tab_enters_an_open_popover(app):
    tab = Tab(*app).click("Open fev")
    tab.page.get_by_role("button", name="Save").first.focus()
    tab.page.keyboard.press("Enter")
    tab.settle().page.keyboard.press("Tab")
    assert "Save the project" in tab.page.evaluate("document.activeElement.closest('button').innerText")


def test_it_listens_on_loopback_only(app):
    port = int(app[1].rpartition(":")[2])
    # Another loopback address reaches a server that listens everywhere, but not this one.
    with pytest.raises(OSError):
        socket.create_connection(("127.0.0.2", port), timeout=2)


def test_no_labels_overlap_on_a_wide_screen_or_a_phone(app, tmp_path):
    study = wordy("long", 25, "{y} ~ {x} * {arm} + {z} + {site}", "linear")
    (project := tmp_path / "wordy.covary").write_bytes(save_project(study.source, study.analysis))
    tab = Tab(*app).upload(project)
    for route in (("Influence",), ("Data", "Explore", "Outcome against each variable")):
        for width in (1280, 390):
            tab.page.set_viewport_size({"width": width, "height": 3000})
            charts, collisions = on_screen((tab.go(*route) if width > 400 else tab).settle(800))
            assert charts and collisions == []

"""The bar, the parts of pages, the next steps, and all of them on a phone."""

import io
from dataclasses import replace

import docx
import pytest

from engine.analysis import Analysis
from engine.examples import EXAMPLES
from engine.model.formula import parse_formula
from tests.browsing import Tab
from tests.driving import Visit
from ui import navigation, next_step

BAR = [
    "Data",
    "Model",
    "Summary",
    "Interactions",
    "Residuals",
    "Influence",
    "Confounding",
    "Mediation",
    "Report",
]
# Text with a digit that runs past the window, or past a box that clips it. The data grid and code scroll.
CUT_OFF = """() => {
    const texts = document.createTreeWalker(document.querySelector('[data-testid="stMain"]'), 4), cut = [];
    while (texts.nextNode()) {
        const text = texts.currentNode, range = document.createRange();
        let around = text.parentElement;
        if (!/\\d/.test(text.data) || !around.checkVisibility() || around.closest('thead, .stDataFrame, pre'))
            continue;
        range.selectNode(text);
        const box = range.getBoundingClientRect();
        for (; around; around = around.parentElement) {
            const style = getComputedStyle(around), edge = around.getBoundingClientRect();
            if (box.width && edge.width && style.overflowX !== 'visible'
                && (box.left < edge.left - 1 || box.right > edge.right + 1)) cut.push(text.data);
        }
    }
    return cut;
}"""


def route(analysis):
    pages = ["prepare"]
    while step := next_step.after(pages[-1], analysis):
        pages.append(step.place.partition("/")[0])
    return pages[1:]


def test_steps_that_do_not_apply_are_skipped():
    framing = EXAMPLES["framing"].analysis
    assert [navigation.BAR[page] for page in route(framing)] == BAR[1:]
    assert route(replace(framing, exposure=None)) == ["model", "residuals", "influence", "report"]
    crude = Analysis(model=parse_formula("fev ~ smoke"), exposure="smoke")
    assert route(crude) == ["model", "summary", "interactions", "residuals", "influence", "report"]


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("fev", "mediation"),
        ("fev", "selection"),
        ("infert", "confounding/stratified"),
        ("infert", "predictions/means"),
    ],
)
def test_a_page_without_a_result_still_leads_on(name, place):
    assert Visit(name, page=place).app.get("page_link")[-1].proto.label.startswith("Next")


def test_folded_parts_work_where_their_page_has_no_result():
    crude = Analysis(model=parse_formula("fev ~ smoke"), exposure="smoke")
    visit = Visit("fev", crude, "confounding")
    assert "Nothing is adjusted for yet" in visit.text
    assert "Pooled" in visit.go("confounding/stratified").set("stratified.by", ["sex"]).text
    assert visit.go("interactions").widget("subgroups.columns").value == ["age", "sex"]
    unsuited = replace(crude, model=replace(parse_formula("fev ~ smoke + age"), family="logistic"))
    visit = Visit("fev", unsuited, "confounding/summary")
    assert visit.errors and not visit.go("confounding/diagram").errors and "adjust for age" in visit.text


@pytest.mark.parametrize(("name", "modifier"), [("breslow", "age"), ("rotterdam", "er"), ("nhanes", "age")])
def test_an_example_shows_its_modifier_and_keeps_its_model(name, modifier):
    visit = Visit(name, page="interactions/effects")
    assert visit.widget("interactions.modifier").value == modifier and "interaction P" in visit.text
    assert visit.study.model == EXAMPLES[name].analysis.model and not visit.errors


def test_the_bar_fits_and_next_steps_lead_from_an_upload_to_the_word_file(app):
    tab = Tab(*app).upload(EXAMPLES["fev"].path)
    bar, onward = tab.page.get_by_test_id("stTopNavLink"), tab.page.locator(".st-key-next-step a")
    assert bar.locator("visible=true").all_inner_texts() == [*BAR, "Classroom"]

    def marked():
        return bar.evaluate_all(
            "all => all.filter(a => getComputedStyle(a.querySelector('p')).fontWeight > 500).map(a => a.text)"
        )

    assert tab.go("Data", "Prepare").shows("Add a step") and marked() == ["Data"]
    onward.click()
    tab.settle().choose("Outcome", "fev").shows("Next: choose the exposure").choose("Exposure", "smoke")
    seen = marked()
    while onward.count():
        onward.click()
        seen += tab.settle() and marked()
    assert seen == ["Model", "Summary", "Interactions", "Residuals", "Influence", "Report"]
    assert docx.Document(io.BytesIO(tab.download("Download for Word").read_bytes())).tables
    tab.page.go_back()
    tab.settle().page.go_back()
    assert tab.settle() and marked() == ["Residuals"]
    tab.page.evaluate("history.replaceState(null, '', location.pathname)")  # as a slow server leaves it
    assert "tab=" in tab.go("Influence").page.url
    tab.page.go_back()
    assert "tab=" in tab.settle().page.url
    tab.page.go_back()
    assert tab.settle() and marked() == ["Interactions"]
    tab.page.goto(f"{app[1]}/cases")
    tab.page.get_by_text("Simpson's paradox").wait_for()


def test_on_a_phone_the_finding_leads_the_menu_closes_and_no_number_is_cut_off(app):
    tab = Tab(*app, width=390, height=844).click("Open framing")
    controls = tab.page.locator(".stSelectbox, .stMultiSelect, .stButtonGroup, .stTextInput")
    for route in [*([title] for title in BAR[:-1]), ["Model", "Predictions"], ["Confounding", "Stratified"]]:
        tab.go(*route)
        assert tab.page.get_by_test_id("stSidebar").bounding_box()["width"] < 2, route
        if route[-1] == "Stratified":
            tab.choose("Stratify by", "gender")
        top = tab.page.locator(".finding.lead").bounding_box()["y"]
        assert top < min(
            controls.evaluate_all("all => all.map(each => each.getBoundingClientRect().y)") or [844]
        )
        assert tab.page.evaluate(CUT_OFF) == [], route

"""A seeded wander in Chromium changes nothing, and leaves each control showing the analysis.

AppTest cannot see this: only a browser forgets a widget that is closed or was not drawn.
`COVARY_WALK_SEED` chooses another order.
"""

import os
import random
import re
from dataclasses import replace

import pytest

from engine.examples import EXAMPLES
from engine.model.formula import parse_formula
from engine.project import open_project, save_project
from tests.browsing import ROUTES, Tab

SEED = int(os.environ.get("COVARY_WALK_SEED", "0"))
SETTINGS = {
    "confounding.threshold": 15.0,
    "adjustment.resamples": 300,
    "adjustment.seed": 7,
    "model.bootstrap_reps": 200,
    "selection.aim": "importance",
    "selection.resamples": 40,
    "predictions.subject": (("age", 31.0),),
    "influence.cutoff": 0.45,
    "residuals.span": 0.5,
    "report.title": "A draft",
}
# What the controls must say at some point, so that a fault in their first drawing cannot pass for the truth.
SHOWN = {
    "model": {"Outcome": "weight", "Precision variables": "hypertension", "Resamples": "200"},
    "confounding": {"Change that counts (%)": "15", "Seed": "7"},
    "mediation": {"Bootstrap resamples": "300", "Mediators": "visits"},
    "selection": {"Bootstrap resamples": "40"},
    "influence": {"DFBETA cutoff": "0.45"},
    "residuals": {"LOWESS span": "0.5"},
    "report": {"Title": "A draft"},
}
DATA = EXAMPLES["birthwt"].data
DATA = replace(DATA, frame=DATA.frame.rename(columns={"birth_weight": "weight"}), labels={}, units={})
ANALYSIS = replace(
    EXAMPLES["birthwt"].analysis,
    model=parse_formula("weight ~ smoke * age + race + hypertension"),
    precision=("hypertension",),
    mediators=("visits",),
    settings=SETTINGS,
)


def opened(app, tmp_path):
    (project := tmp_path / "wander.covary").write_bytes(save_project(DATA, ANALYSIS))
    return Tab(*app).upload(project)


def assert_unchanged(tab):
    """No step was taken, and the project that Save gives is the one opened, but for the parts in view."""
    assert tab.page.locator(".st-key-undo button").is_disabled()
    saved = open_project(tab.click("Save").download("Save the project")).analysis
    tab.page.keyboard.press("Escape")
    assert replace(saved, settings=SETTINGS) == ANALYSIS and saved.settings.items() >= SETTINGS.items()


def poke(tab, rng, done):
    """Open and close all that can be, and press Escape in every list and box that is not yet `done`.
    Returns what the controls said."""
    page, main = tab.page, tab.page.get_by_test_id("stMainBlockContainer")
    for summary in main.locator("details:not([open]) > summary").locator("visible=true").element_handles():
        summary.click()
        tab.settle(100)
    seen = tab.controls()
    things = main.locator('[data-testid="stPopoverButton"], input:is([type=text], [type=number]):enabled')
    things = things.locator("visible=true")
    names = things.evaluate_all("all => all.map(each => each.ariaLabel ?? each.innerText)")
    for place in rng.sample(range(len(names)), len(names)):
        if names[place] not in done:
            done.add(names[place])
            things.nth(place).click()
            if things.nth(place).get_attribute("data-testid") == "stPopoverButton":
                page.get_by_test_id("stPopoverBody").locator("visible=true").last.wait_for()
                seen = tab.settle(100).controls() | seen
            page.keyboard.press("Escape")
            page.keyboard.press("Escape")
    assert "did not expect" not in tab.settle(100).text and tab.controls().items() <= seen.items()
    return seen


@pytest.mark.parametrize("name", [name for name in ROUTES if name != "lessons"])
def test_looking_changes_nothing(app, tmp_path, name):
    rng, tab = random.Random(f"{name} {SEED}"), opened(app, tmp_path).go(*ROUTES[name])
    switch = tab.page.get_by_role("radiogroup", name=re.compile("^(Show|Assumption|Plot|Edit the|Language)"))
    parts = switch.first.get_by_role("radio").all_inner_texts() or [None]

    def turn_to(part):
        if part:
            switch.first.get_by_role("radio", name=part, exact=True).click()
        return tab.settle(200)

    first, done = {}, {"Save\nexpand_more"}
    for part in rng.sample(parts, len(parts)):
        first[part] = poke(turn_to(part), rng, done)
    tab.go(*ROUTES[rng.choice([other for other in ("model", "prepare", "lessons") if other != name])])
    tab.go(*ROUTES[name])
    for part in rng.sample(parts, len(parts)):
        assert turn_to(part).controls().items() <= first[part].items(), part
    said = {pair for controls in first.values() for pair in controls.items()}
    assert SHOWN.get(name, {}).items() <= said
    assert_unchanged(tab)


@pytest.mark.parametrize("name", ["model", "selection", "confounding", "predictions"])
def test_after_a_refusal_and_undo_the_controls_are_as_they_were(app, tmp_path, name):
    rng, tab = random.Random(SEED), opened(app, tmp_path).go(*ROUTES[name])
    before = poke(tab, rng, set())
    tab.go(*ROUTES["model"]).choose("Kind of model", "Logistic: yes or no").go(*ROUTES[name])
    assert tab.page.get_by_test_id("stAlertContentError").count()
    poke(tab, rng, set())
    tab.click("Undo").shows("Undid setting Kind of model")
    assert poke(tab, rng, set()) == before
    assert_unchanged(tab)


def test_a_closed_control_follows_undo_and_quick_clicks_lose_nothing(app, tmp_path):
    tab, threshold = opened(app, tmp_path).go(*ROUTES["confounding"]), "Change that counts (%)"
    tab.choose("Confounders", "irritability").click("Options").type(threshold, "25").page.keyboard.press(
        "Escape"
    )
    tab.settle().page.locator(".st-key-undo button").dblclick(delay=40)
    if tab.settle().page.locator(".st-key-undo button").is_enabled():  # Streamlit may merge two clicks
        tab.click("Undo")
    assert tab.click("Overlap").click("Options").controls()[threshold] == "15"
    tab.page.keyboard.press("Escape")
    assert_unchanged(tab)


def test_a_subject_is_still_there_after_a_look_at_the_curve(app, tmp_path):
    tab = opened(app, tmp_path).go(*ROUTES["predictions"]).click("Subjects").type("age", "22")
    before, text = tab.controls(), tab.text
    tab.click("Dose-response curve").click("Subjects")
    assert (tab.controls(), tab.text) == (before, text) and before["age"] == "22"


def test_typing_keeps_its_focus_and_survives_a_reload_and_a_double_click_is_one(app):
    tab = Tab(*app).click("Open fev").type("Formula", "fev~smoke+sex")
    assert tab.page.evaluate("document.activeElement.value") == "fev ~ smoke + sex"
    tab.go(*ROUTES["report"]).page.get_by_label("Notes", exact=True).press_sequentially("Half a thought")
    tab.page.wait_for_timeout(1300)
    tab.settle().page.reload()
    tab.page.get_by_label("Notes", exact=True).wait_for()
    assert tab.settle().controls()["Notes"] == "Half a thought"
    tab.go(*ROUTES["compare"]).click("Keep this model").type("Formula", "fev ~ smoke").click(
        "Keep this model"
    )
    tab.page.locator(".st-key-remove-0 button").dblclick(delay=200)
    assert tab.settle().page.get_by_role("button", name="Remove").count() == 1

"""Times every page, each of its parts, and every export in Chromium: from the click to the finished run."""

import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.simulated import MODELS, Shape, cohort
from engine.families import FAMILIES
from tests.browsing import ROUTES, Tab, chromium, free_port, serving
from ui.views.effects import capital

PREDICTORS = 8
_DOWNLOADS = {
    "prepare": {"prepare-csv": "download CSV", "prepare-xlsx": "download Excel"},
    "report": {"report-docx": "download Word", "report-html": "download HTML, after Word"},
}
_FOLDS = {
    "summary": ("Every figure, and what was left out",),
    "confounding": ("Four signs of a confounder", "Step by step: what each covariate changes"),
}
_SWITCHES = {"residuals": "Assumption", "influence": "Plot"}  # of a page's parts, where it is not "Show"
# The choices that give a model the options which its formula does not state.
_DESIGNS = {
    "gee": {
        "What is one row?": "One of a person's several rows",
        "Person": "id",
        "Allow for it by": "GEE, equal correlations",
    },
    "survey": {
        "How were people chosen?": "By a survey, with weights",
        "Weights": "w",
        "Sampling strata": "layer",
        "Sampling units": "psu",
    },
}
# Notes when the last click came, and when the page last changed from running to still.
_WATCH = """() => {
    const ask = () => window.asked = performance.now();
    // The driver clicks the title only to close a list.
    addEventListener("pointerdown", event => event.target.closest("h1") || ask(), true);
    addEventListener("change", event => event.target.type === "file" && ask(), true);
    addEventListener("keydown", event => event.key === "Enter" && ask(), true);
    new MutationObserver(() => window.answered = performance.now()).observe(
        document.querySelector("[data-test-script-state]"), {attributeFilter: ["data-test-script-state"]});
}"""


def _timed(tab: Tab, action: Callable[[], object]) -> float:
    action()
    assert "did not expect" not in tab.text, tab.page.url
    return max(tab.page.evaluate("window.answered - window.asked") / 1000, 0)


def _download(tab: Tab, button: Any) -> float:
    start = time.perf_counter()
    with tab.page.expect_download():
        button.click()
    took = time.perf_counter() - start
    tab.settle()
    return took


def _file(rows: int, family: str) -> pd.DataFrame:
    """The cohort, and whatever other columns the model needs."""
    frame, model = Shape(rows, PREDICTORS, messy=True).frame(), MODELS[family]
    wanted = [*re.findall(r"\w+", model.formula(PREDICTORS)), *model.options.values()]
    return frame[list(dict.fromkeys([*cohort(1, PREDICTORS), *filter(frame.__contains__, wanted)]))]


def _model(tab: Tab, family: str) -> float:
    """Builds the model, and gives the time of the click that fitted it."""
    model = MODELS[family]
    took = _timed(tab, partial(tab.type, "Formula", model.formula(PREDICTORS)))
    kind = f"{capital(FAMILIES[model.family].title)}: {FAMILIES[model.family].suits}"
    if tab.page.get_by_role("combobox", name="Kind of model").input_value() != kind:
        took = _timed(tab, partial(tab.choose, "Kind of model", kind))
    for label, choice in _DESIGNS.get(family, {}).items():
        took = _timed(tab, partial(tab.choose, label, choice))
    if model.options.get("firth"):
        took = _timed(tab, partial(tab.click("Standard errors and more").click, "Firth's method"))
    answers = tab.page.locator("[class*=st-key-answer-] button", has_not_text="first row only")
    while answers.count():
        took = _timed(tab, lambda: (answers.first.click(), tab.settle()))
    fitted = model.fit(_file(500, family), PREDICTORS)
    tab.shows(f"{fitted.family.title} model on")
    return took


def _other_parts(tab: Tab, label: str) -> list[str]:
    switch = tab.page.get_by_test_id("stButtonGroup").filter(has=tab.page.locator("label", has_text=label))
    return switch.first.locator("button[aria-checked=false]").all_inner_texts()


def _clicks(tab: Tab, name: str) -> Iterator[str]:
    """What to click on a page, in order: its folds, and each of its parts."""
    yield from _FOLDS.get(name, ())
    if name == "interactions":
        yield from ("Effects", "Add it to the model")
    if name == "selection":
        for aim, label in (("Prediction", "Show"), ("Important predictors", "Method")):
            yield aim
            yield from _other_parts(tab, label)
        yield "One exposure"
    else:
        yield from _other_parts(tab, _SWITCHES.get(name, "Show"))
    if name == "interactions":
        yield "Undo"


def _visit(tab: Tab, file: Path, family: str) -> dict[str, float]:
    tab.page.set_default_timeout(300_000)
    tab.page.evaluate(_WATCH)
    tab.upload(file).page.get_by_text("Build a model").wait_for()
    times = {"Upload and read": _timed(tab, tab.settle)}
    tab.go("Model")
    times["Fit the model"] = _model(tab, family)
    times["Name the exposure"] = _timed(tab, partial(tab.choose, "Exposure", "e"))
    times["Name a mediator"] = _timed(tab, partial(tab.choose, "Mediators", "m"))
    for name, (*above, title) in ROUTES.items():
        for parent in above:
            tab.go(parent)
        times[title] = _timed(tab, partial(tab.click if above else tab.go, title))
        for key, label in _DOWNLOADS.get(name, {}).items():
            if (button := tab.page.locator(f".st-key-{key} button")).is_enabled():
                times[f"{title}: {label}"] = _download(tab, button)
        for label in _clicks(tab, name):
            if tab.page.get_by_text(label, exact=True).locator("visible=true").count():  # or it is refused
                times[f"{title}: {label}"] = _timed(tab, partial(tab.click, label))
        if name == "report":
            times["Report: download a script"] = _download(tab, tab.page.locator(".st-key-script button"))
    times["Save: download the project"] = _download(
        tab, tab.click("Save").page.get_by_text("Save the project")
    )
    return times


def run(sizes: list[int], family: str) -> None:
    columns, goals = [], [0.3 if rows <= 3_000 else 2 if rows <= 100_000 else 15 for rows in sizes]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for rows in sizes:
            _file(rows, family).to_csv(file := Path(folder) / "cohort.csv", index=False)
            port = free_port()
            with serving([sys.executable, "cli.py", "--port", str(port), "--no-browser"], port) as (
                address,
                _,
            ):
                tab = Tab(browser, address)
                time.sleep(5)  # a person reads the first page while the libraries load
                columns.append(_visit(tab, file, family))
                tab.page.close()
    print("| Seconds |", " | ".join(f"{rows:,} rows" for rows in sizes), "|\n|---|" + "--:|" * len(sizes))
    for step in dict.fromkeys(step for times in columns for step in times):
        print(
            f"| {step} |", " | ".join(f"{times[step]:.2f}" if step in times else "" for times in columns), "|"
        )
    clicks = [[took for step, took in times.items() if "download" not in step] for times in columns]
    met = (
        f"{sum(took <= goal for took in each)} of {len(each)}"
        for each, goal in zip(clicks, goals, strict=True)
    )
    print("| Clicks within the goal, downloads aside |", " | ".join(met), "|")
    print("| The slowest of them |", " | ".join(f"{max(each):.2f}" for each in clicks), "|")

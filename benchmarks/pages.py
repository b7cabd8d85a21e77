"""Times every page, each of its parts, and every export in Chromium: from the click to the finished run."""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.simulated import cohort, formula
from tests.browsing import ROUTES, Tab, chromium, free_port, serving

PREDICTORS = 8
_DOWNLOADS = {
    "prepare": {"prepare-csv": "download CSV", "prepare-xlsx": "download Excel"},
    "report": {"report-docx": "download Word", "report-html": "download HTML, after Word"},
}
_FOLDS = {"confounding": ("Four signs of a confounder", "Step by step: what each covariate changes")}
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


def _visit(tab: Tab, file: Path, family: str) -> dict[str, float]:
    tab.page.set_default_timeout(120_000)
    tab.page.evaluate(_WATCH)
    tab.upload(file).page.get_by_text("Build a model").wait_for()
    times = {"Upload and read": _timed(tab, tab.settle)}
    tab.go("Model")
    times["Fit the model"] = _timed(tab, partial(tab.type, "Formula", formula(family, PREDICTORS)))
    tab.choose("Exposure", "e").choose("Mediators", "m")
    if family == "negative_binomial":  # no outcome suggests it
        choose = partial(tab.choose, "Kind of model", "Negative binomial: spread-out counts")
        times["Fit the model"] = _timed(tab, choose)
    for name, (*above, title) in ROUTES.items():
        for parent in above:
            tab.go(parent)
        times[title] = _timed(tab, partial(tab.click if above else tab.go, title))
        if name == "interactions":
            times["Interactions: try a modifier"] = _timed(tab, partial(tab.click, "Effects"))
            times["Interactions: add a modifier"] = _timed(tab, partial(tab.click, "Add it to the model"))
        if name == "selection":
            times[f"{title}: Prediction"] = _timed(tab, partial(tab.click, "Prediction"))
        for label in _FOLDS.get(name, ()):
            times[f"{title}: {label}"] = _timed(tab, partial(tab.click, label))
        for key, label in _DOWNLOADS.get(name, {}).items():
            if (button := tab.page.locator(f".st-key-{key} button")).is_enabled():
                times[f"{title}: {label}"] = _download(tab, button)
        parts = (
            tab.page.get_by_test_id("stButtonGroup")
            .nth(int(name == "selection"))
            .locator("button[aria-checked=false]")
        )
        for label in parts.all_inner_texts():
            times[f"{title}: {label}"] = _timed(tab, partial(tab.click, label))
        if name == "interactions":
            tab.click("Undo")
        if name == "report":
            times["Scripts: download"] = _download(tab, tab.page.locator(".st-key-script button"))
    times["Save the project"] = _download(tab, tab.click("Save").page.get_by_text("Save the project"))
    return times


def run(sizes: list[int], family: str) -> None:
    columns, goals = [], [0.3 if rows <= 3_000 else 2 if rows <= 100_000 else 15 for rows in sizes]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for rows in sizes:
            cohort(rows, PREDICTORS, messy=True).to_csv(file := Path(folder) / "cohort.csv", index=False)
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
    met = (
        f"{sum(took <= goal for took in each.values())} of {len(each)}"
        for each, goal in zip(columns, goals, strict=True)
    )
    print("| Within the goal |", " | ".join(met), "|")

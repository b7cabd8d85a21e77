"""Starts the real server on loopback and drives it in Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from tests.support import ROOT
from ui.navigation import BAR, WITHIN

CHROMIUM = os.environ.get("COVARY_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


# The clicks that lead to each page.
ROUTES = {name: (title,) for name, title in BAR.items()}
ROUTES |= {name: (BAR[top], title) for top, pages in WITHIN.items() for name, title in pages.items()}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command=None, port=None, **options):
    """Yields the address and the process of `streamlit run app.py`, or of `command` listening on `port`."""
    port = port or free_port()
    run = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "app.py",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    process = subprocess.Popen(command or run, **{"cwd": ROOT, **options})
    address = f"http://127.0.0.1:{port}"
    try:
        for _ in range(1200):
            assert process.poll() is None, "the server stopped"
            try:
                _DIRECT.open(f"{address}/_stcore/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.05)
        yield address, process
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        yield browser
        browser.close()


class Tab:
    """A browser tab with cookies of its own, used as a person would: by the labels on the screen."""

    def __init__(self, browser, address, width=1280, height=720, dark=False, beside=None):
        """`beside` is a tab whose cookies this one shares."""
        context = (
            beside.page.context
            if beside
            else browser.new_context(
                viewport={"width": width, "height": height},
                color_scheme="dark" if dark else "light",
                reduced_motion="reduce",
            )
        )
        context.set_default_timeout(60_000)
        self.page, self.requests = context.new_page(), []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(address)
        self.page.locator("h1").first.wait_for()
        self.settle()

    def settle(self, calm=400):
        """Wait until the page has been still for a moment."""
        self.page.wait_for_function(
            """([since, calm]) => {
                const busy = !document.querySelector('[data-test-script-state="notRunning"]')
                    || document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]');
                if (busy || window.settling !== since) window.calmFrom = performance.now();
                window.settling = since;
                return performance.now() - window.calmFrom > calm;
            }""",
            arg=[time.monotonic(), calm],
            polling=25,
        )
        return self

    def go(self, title, *within):
        """Follow the top bar, or a phone's menu, and then the links and tabs with these words."""
        links = self.page.get_by_test_id("stTopNavLink")
        if self.page.viewport_size["width"] < 768:
            self.page.get_by_test_id("stExpandSidebarButton").click()
            links = self.page.get_by_test_id("stSidebarNavLink")
        links.filter(has_text=title).locator("visible=true").first.click()
        for words in within:
            main = self.settle().page.get_by_test_id("stMainBlockContainer")
            main.locator("a, button").get_by_text(words, exact=True).locator("visible=true").first.click()
        return self.settle()

    def click(self, text):
        self.page.get_by_text(text, exact=True).locator("visible=true").first.click()
        return self.settle()

    def choose(self, label, *options):
        """Pick in a drop-down list the options that are, or whose column name is, this text."""
        for option in options:
            box = self.page.get_by_role("combobox", name=label, exact=True).first
            box.click()
            box.fill(option)
            exact = self.page.get_by_role("option", name=option, exact=True)
            exact.or_(
                self.page.get_by_role("option").filter(has_text=re.compile(f"^{re.escape(option)} · "))
            ).first.click()
            self.page.locator("h1").first.click()  # closes a list that stays open
            self.settle()
        return self

    def type(self, label, text):
        box = self.page.get_by_label(label, exact=True).first
        box.fill(text)
        box.press("Enter")
        return self.settle()

    def controls(self):
        """What each control in view shows, by its label."""
        return self.page.evaluate(
            """() => Object.fromEntries([...document.querySelectorAll(
                '.stSelectbox, .stMultiSelect, .stNumberInput, .stTextInput, .stTextArea, .stSlider, ' +
                '.stCheckbox, .stButtonGroup'
            )].filter(each => each.checkVisibility()).map(each => {
                const box = each.querySelector('input, textarea'), label = each.querySelector('label');
                const all = kind => [...each.querySelectorAll(kind)].map(one => one.innerText).join('|');
                const shown = each.matches('.stButtonGroup') ? all('button[aria-checked="true"]')
                    : each.matches('.stMultiSelect') ? all('[data-tag]')
                    : each.matches('.stCheckbox') ? String(box.checked) : box.value;
                return [label.textContent, shown];
            }))"""
        )

    def download(self, text):
        """The path of the file that a button gives."""
        with self.page.expect_download() as file:
            self.page.get_by_text(text, exact=True).locator("visible=true").first.click()
        return file.value.path()

    def upload(self, path):
        self.page.locator("input[type=file]").first.set_input_files(path)
        self.page.wait_for_timeout(500)
        return self.settle()

    @property
    def text(self):
        return (
            self.page.get_by_test_id("stMain")
            .or_(self.page.get_by_test_id("stAppScrollToBottomContainer"))
            .inner_text()
        )

    def shows(self, *texts):
        text = " ".join(self.text.split())
        assert [each for each in texts if each not in text] == [], text
        return self

    def screenshot(self, path, whole=True):
        """The window or, with `whole`, the page to its end."""
        size = self.page.viewport_size
        if whole:
            height = self.page.get_by_test_id("stMainBlockContainer").evaluate(
                "element => element.scrollHeight"
            )
            self.page.set_viewport_size({**size, "height": min(max(height, size["height"]), 6000)})
            self.settle()
        self.page.screenshot(path=path)
        self.page.set_viewport_size(size)
        return self

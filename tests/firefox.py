"""Drives the installed Firefox. Playwright supports only a build of its own."""

import os
import shutil
from contextlib import contextmanager

import pytest
from marionette_driver import By, Wait, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.browsing import free_port

_CALM = """return document.querySelector('[data-test-script-state="notRunning"] h1')
    && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')"""


@contextmanager
def firefox(address, folder):
    """A tab at this address. Its downloads go to `folder`."""
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("no Firefox on the path")
    settings = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "network.dns.disabled": True,  # so that it reaches nothing but the server
        "network.proxy.type": 0,
    }
    driver = Marionette(
        port=free_port(),
        bin=program,
        headless=True,
        prefs=settings,
        workspace=str(folder),
        gecko_log=os.devnull,
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        driver.navigate(address)
        yield FirefoxTab(driver, folder).settle()
    finally:
        driver.cleanup()


class FirefoxTab:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def until(self, condition, message=""):
        passing = (
            errors.NoSuchElementException,
            errors.StaleElementException,
            errors.ElementClickInterceptedException,
        )
        return Wait(self.driver, 90, 0.1, passing).until(lambda _: condition(), message=message)

    def settle(self):
        self.until(lambda: self.driver.execute_script(_CALM))
        return self

    def find(self, selector):
        return self.until(lambda: self.driver.find_element(By.CSS_SELECTOR, selector), selector)

    def click(self, text, within=""):
        def clicked():
            found = self.driver.find_elements(By.XPATH, f'{within}//*[text()="{text}"]')
            return any(each.click() or True for each in found if each.is_displayed())

        self.until(clicked, text)
        return self.settle()

    def go(self, title):
        self.click(title, '//*[@data-testid="stTopNavLink"]')
        self.until(lambda: self.driver.title.startswith(title), title)
        return self.settle()

    def upload(self, path):
        self.find("input[type=file]").send_keys(str(path))
        return self.shows(path.name)

    def type(self, label, text):
        self.find(f'[aria-label="{label}"]').send_keys(text + Keys.ENTER)
        return self.settle()

    def shows(self, *texts):
        def shown():
            page = self.driver.execute_script("return document.body.innerText")
            return all(text in page for text in texts)

        self.until(shown, str(texts))
        return self.settle()

    def downloaded(self, name):
        file = self.folder / name
        self.until(
            lambda: file.exists() and file.stat().st_size and not any(self.folder.glob("*.part")), name
        )
        return file.read_bytes()

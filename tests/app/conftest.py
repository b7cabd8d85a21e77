import subprocess

import pytest

from tests.browsing import CHROMIUM, chromium, serving


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("no Chromium on the path; COVARY_CHROMIUM can name one")
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def app(browser, tmp_path_factory):
    """A browser, and the address of a real server."""
    log = tmp_path_factory.mktemp("server") / "log"
    with log.open("w") as output, serving(stdout=output, stderr=subprocess.STDOUT) as (address, _):
        yield browser, address
    assert log.read_text().count("\n") == 1, f"the server logged more than its address:\n{log.read_text()}"

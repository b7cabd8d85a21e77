import os
import shutil
import tempfile

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Before the app is imported, and for the servers that tests start: nothing is kept in the user's own folder.
KEPT = os.environ["COVARY_KEEP_FOLDER"] = tempfile.mkdtemp(prefix="covary-")


def pytest_unconfigure():
    shutil.rmtree(KEPT, ignore_errors=True)


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party test data, which is not part of the repository."""
    if not SHARED.is_dir():
        pytest.skip(f"third-party test data not found at {SHARED}")
    return SHARED


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything that a test can need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report

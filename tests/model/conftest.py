import pytest

from engine.data.dataset import as_dataset
from tests.support import model_frame


@pytest.fixture(scope="session")
def data():
    return as_dataset(model_frame())

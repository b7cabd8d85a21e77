"""Every page of a survey analysis has a weighted result, or its declared refusal."""

import pytest

import engine as cv
from engine.data.dataset import as_dataset
from tests.driving import Visit
from tests.model.test_survey import FRAME, fitted

PAGES = (
    "explore", "model", "predictions", "compare", "interactions", "interactions/effects", "residuals",
    "influence", "confounding", "confounding/stratified", "confounding/diagram", "mediation", "report",
    "report/scripts",
)  # fmt: skip


def analysis_of(kind):
    model = fitted(kind, "a * x + g").spec
    return cv.Analysis(model=model, exposure="a", mediators=("m",), design="survey")


@pytest.mark.parametrize("kind", ["logistic", "ordinal"])
def test_every_page_opens(kind):
    visit = Visit(as_dataset(FRAME), analysis_of(kind))
    for page in PAGES:
        visit.go(page)
        assert not visit.app.error, page
        if page == "explore":
            assert "all other figures are weighted by w" in visit.text

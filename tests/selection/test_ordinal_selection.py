"""An ordinal model is searched by AIC or BIC, and refused a prediction error."""

from itertools import combinations

import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.errors import CovaryError
from engine.model.refit import Refits
from tests.driving import Visit
from tests.support import TESTS
from ui.views.selection import plan


@pytest.fixture(scope="module")
def model():
    return cv.fit(pd.read_csv(TESTS / "r" / "models.csv"), "k ~ x + w + b + g", "ordinal")


def test_searches_agree_with_whole_fits(model):
    table = cv.best_subsets(model, "aic")
    for size in table.index:
        fits = Refits(model).models(combinations(model.spec.terms, size))
        assert table.loc[size, "aic"] == pytest.approx(min(each.stats["aic"] for each in fits), abs=1e-5)
    chosen = cv.stepwise(model, "forward", "bic")
    assert chosen.steps["bic"].iloc[-1] == pytest.approx(chosen.fit.stats["bic"], abs=1e-5)


def test_a_resample_may_lose_a_category(model):
    weights = 2.0 * (model.response.y != 3)
    copies = cv.fit(pd.concat([model.frame[weights > 0]] * 2, ignore_index=True), model.formula, "ordinal")
    deviance = Refits(model).reweighted(weights).full.deviance
    assert deviance == pytest.approx([-2 * copies.log_likelihood], abs=1e-5)


@pytest.mark.parametrize("call", [cv.prediction_error, cv.subsets_error, cv.pruned_tree])
def test_errors_are_refused(model, call):
    with pytest.raises(CovaryError, match="not available for an ordinal model"):
        call(model)


def test_the_page(model):
    visit = Visit(model.data, Analysis(model=model.spec), "selection").click("selection.choose.importance")
    assert "Backward selection on AIC keeps" in visit.text and "200 bootstrap resamples" in visit.text
    assert "By BIC, the best model" in visit.set(plan.AIM.key, "prediction").text
    assert not visit.errors
    for part in ("error", "tree"):
        assert "not available for an ordinal model" in visit.set(plan.PREDICTION_PART.key, part).errors[0]

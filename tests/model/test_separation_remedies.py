"""Separation offers only the ways out that work, and says what is left to report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.errors import CovaryError
from engine.fitting import fit
from engine.study import Study
from tests.driving import Visit
from ui.ways_out import ways_out

ROW = np.arange(80)
PAIRS = pd.DataFrame(
    {
        "pair": ROW // 2,
        "ill": ROW % 2,
        "drug": (ROW % 2 == 1) * (ROW < 14) * 1,
        "x": np.random.default_rng(1).normal(size=80),
    }
)
PLAIN = fit(PAIRS, "ill ~ x").spec.adding("drug")
MODELS = {
    "plain": PLAIN,
    "matched": replace(PLAIN, strata=("pair",)),
    "gee": replace(PLAIN, se="cluster", cluster="pair", correlation="exchangeable"),
}


def offered(model, exposure):
    study = Study(as_dataset(PAIRS), Analysis(model=model, exposure=exposure))
    with pytest.raises(CovaryError) as refusal:
        _ = study.fit
    return str(refusal.value), list(ways_out(study, refusal.value))


@pytest.mark.parametrize("name", ["matched", "gee"])
@pytest.mark.parametrize("exposure", ["drug", "x"])
def test_without_a_penalty_the_counts_are_given(name, exposure):
    said, ways = offered(MODELS[name], exposure)
    assert ways == ["Remove drug from the model"] and "group its values" not in said
    assert "33 of 73 rows with drug = 0 and 7 of 7 rows with drug = 1" in said
    assert (f"P = {stats.binomtest(7, 7).pvalue:.2g}" in said) == (name == "matched")
    assert offered(replace(MODELS[name], firth=True), exposure)[1] == ["Do without Firth's method"]


@pytest.mark.parametrize("exposure", ["drug", "x"])
def test_categories_are_offered_only_for_a_covariate(exposure):
    assert ("Treat drug as categories" in offered(PLAIN, exposure)[1]) == (exposure == "x")


@pytest.mark.parametrize("name", MODELS)
def test_the_penalty_is_offered_only_where_it_is_taken(name):
    visit = Visit(as_dataset(PAIRS), Analysis(model=MODELS[name].removing("drug"), exposure="x"), "model")
    visit.unfold("inference")
    assert any("Firth" in box.label for box in (*visit.app.checkbox, *visit.app.toggle)) == (name == "plain")

"""The probabilities of an ordered outcome's categories."""

import numpy as np
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from tests.driving import Visit
from tests.support import fit_kind, from_r, model_frame
from ui.views.blocks import Figure, Table
from ui.views.model import predictions

R, FRAME, TERMS = from_r("categories"), model_frame(), "g * x + log(w)"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("classical", {}),
        ("cluster", {"cluster": "site"}),
        ("survey", {"cluster": "site", "weights": "weight"}),
    ],
)
def test_adjusted_against_r(kind, options):
    found = cv.adjusted_probabilities(
        fit_kind(
            FRAME.dropna(subset=["grade", "site", "g", "x", "w"]).eval("weight = w"),
            "ordinal",
            TERMS,
            **options,
        ),
        "g",
    )
    np.testing.assert_allclose(found[["estimate", "std_error"]], R["adjusted"][kind], 1e-6)


def test_one_subject_against_r():
    found = cv.predict_categories(fit_kind(FRAME, "ordinal", TERMS), {"g": "b", "x": 61, "w": 2})
    np.testing.assert_allclose(found, R["subject"], 1e-6)


def test_two_categories_give_the_logistic_risks():
    ordinal, logistic = (cv.fit(FRAME, "yes ~ b + x", family) for family in ("ordinal", "logistic"))
    found, parts = cv.adjusted_probabilities(ordinal, "x").xs("1", level=1), ["estimate", "std_error"]
    np.testing.assert_allclose(found[parts], cv.adjusted_means(logistic, "x")[parts], 1e-6)


def test_an_empty_cell_has_no_estimate():
    fit = fit_kind(FRAME[(FRAME["g"] != "c") | (FRAME["b"] == 0)], "ordinal", "g * factor(b)")
    unknown = cv.adjusted_probabilities(fit, "g")["estimate"].isna().groupby(level=0).all()
    assert unknown.to_dict() == {"a": False, "b": False, "c": True}


@pytest.mark.parametrize("exposure", ["g", "x", "b"])
def test_page_and_report(exposure):
    analysis = cv.Analysis(model=fit_kind(FRAME, "ordinal", "g + x + b").spec, exposure=exposure)
    visit = Visit(as_dataset(FRAME), analysis, "predictions")
    assert "The probability of grade being" in visit.text
    assert {Figure, Table} <= set(map(type, predictions.report(visit.study)))
    assert "the likeliest category of grade" in visit.set("predictions.part", "subject").text

"""Predictions at typed values, and for several subjects at once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import engine as cv
from engine.inference.comparison import comparison
from engine.project import open_project, save_project
from tests.driving import Visit
from ui.views.blocks import Figure
from ui.views.model.predictions import means
from ui.views.model.standardising import Standardising


def matrix(frame):
    return np.c_[np.ones(len(frame)), frame["smoke"] == "yes", frame["age"]]


def test_risks_at_any_values_are_the_averaged_predictions_of_statsmodels():
    example = cv.EXAMPLES["whickham"]
    frame = example.data.frame
    model = sm.Logit(frame["death"] == "yes", matrix(frame)).fit(disp=0)
    risks = [model.predict(matrix(frame.assign(age=age))).mean() for age in (50, 30, 62.5, 95)]
    visit = Visit("whickham", replace(example.analysis, exposure="age"), "predictions")
    text = visit.set("predictions.at", "50 30 62.5 95 30").text
    assert f"{100 * risks[2]:.1f}% at 62.5" in text and "age = 95 lies outside the data" in text
    assert "30 vs 50" in text and "95 vs 50" in text and "quartiles" not in text
    found = cv.adjusted_contrasts(visit.study.fit, "age", [50, 30, 62.5, 95])["estimate"]
    assert found.xs("ratio", level=1).to_numpy() == pytest.approx(np.array(risks[1:]) / risks[0])
    assert f"{100 * risks[0]:.1f}% at 50" in visit.set("predictions.at", "50").text and not visit.errors
    assert "quartiles" in visit.set("predictions.at", "").text


def test_a_figure_of_many_levels_says_that_it_leaves_some_out():
    sites = [f"site {number:02}" for number in range(45)] * 4
    fit = cv.fit(pd.DataFrame({"y": np.sin(np.arange(180)), "site": sites}), "y ~ site")
    blocks = means(Standardising(fit, comparison(fit, "site", "site 01")), None, 1)
    (figure,) = (block for block in blocks if isinstance(block, Figure))
    assert len(figure.charts[0].y.ticks) == 40 and figure.caption == "The first 40 of 45 levels are drawn."


def test_subjects_are_added_edited_saved_and_removed():
    frame = cv.example("fev").frame
    asked = frame.iloc[:2].assign(smoke=["no", "yes"], age=[12.0, 16.0])
    truth = sm.OLS(frame["fev"], matrix(frame)).fit().get_prediction(matrix(asked)).summary_frame()
    visit = Visit("fev", page="predictions/subject").set("predictions.subject-age", 12.0)
    visit.click("Add a subject").set("predictions.subject2-smoke", "yes").set(
        "predictions.subject2-age", 16.0
    )
    for row in truth.itertuples():
        assert f"{row.mean:.2f} ({row.mean_ci_lower:.2f} to {row.mean_ci_upper:.2f})" in visit.text
        assert f"{row.obs_ci_lower:.2f} to {row.obs_ci_upper:.2f}" in visit.text
    saved = open_project(save_project(visit.study.source, visit.study.analysis)).analysis
    assert Visit("fev", saved, "predictions").text == visit.text
    visit.set("predictions.edited", 0).click("Remove subject 1")
    assert f"For this subject, the mean forced expiratory volume is {truth['mean'].iloc[1]:.2f}" in visit.text
    assert "for subject 2" in visit.click("undo").text


@pytest.mark.parametrize("name", ["housing", "mgus", "breslow"])
def test_a_copy_of_a_subject_has_the_same_prediction(name):
    visit = Visit(name, page="predictions/subject").click("Add a subject")
    first, second = visit.text.split("\n")[0].removesuffix(" for subject 2.").split(" for subject 1 and ")
    assert first.endswith(second) and not visit.errors

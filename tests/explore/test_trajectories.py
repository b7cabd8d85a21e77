import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.model.formula import parse_formula
from tests.driving import Visit
from ui.views.chart import MOST_POINTS
from ui.views.explore.trajectories import trajectories_view

VISITS = pd.DataFrame(
    {
        "id": [1, 1, 1, 2, 2, 3, 3],
        "arm": ["a", None, None, "a", None, "b", None],
        "week": [0, 4, 4, 0, 4, 0, 4],
        "sbp": [140, 130, 134, 150, 120, 160, np.nan],
    }
)


def test_a_person_counts_once_at_a_time_in_the_group_of_their_first_row():
    means = cv.trajectories(VISITS, "id", "week", "sbp", by="arm").means
    assert means.drop(columns="sd").to_numpy().tolist() == [
        ["a", 0, 2, 145],
        ["a", 4, 2, 126],
        ["b", 0, 1, 160],
    ]
    assert means["sd"][1] == pytest.approx(72**0.5)


def test_marks_and_points_are_bounded():
    rng, person = np.random.default_rng(1), np.r_[np.arange(20_000) % 2000, [0] * 5000]
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, len(person)), "D")
    frame = pd.DataFrame({"id": person, "seen": seen, "y": rng.normal(size=len(person)), "g": person % 2})
    _, figure, table, _ = trajectories_view(as_dataset(frame), "id", "seen", "y", "g")
    marks = figure.charts[0].marks
    assert len(marks) == 6 and len(table.cells) <= 20 and "all 2,000 people" in figure.caption
    assert sum(np.isfinite(mark.y).sum() for mark in marks[:2]) <= MOST_POINTS


def test_the_part_is_offered_only_where_an_identifier_repeats_and_opens_with_a_result():
    analysis = Analysis(
        model=parse_formula("sbp ~ arm"), exposure="arm", settings={"explore.part": "trajectories"}
    )
    assert (
        "mean sbp goes from 145 to 126 where arm is a" in Visit(as_dataset(VISITS), analysis, "explore").text
    )
    assert "mean sbp goes" not in Visit(as_dataset(VISITS.assign(id=range(7))), analysis, "explore").text

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.examples import EXAMPLES
from engine.explore.relations import plotted_outcome, relation
from engine.fitting import fit
from engine.model.spec import ModelSpec, Variable
from engine.study import Study
from tests.driving import Visit
from ui.views.blocks import Figure, Table
from ui.views.explore import missing, table_one
from ui.views.explore import variables as explore

PARTS = ["table", "distributions", "candidates", "matrix", "missing", "flow"]
FEV = EXAMPLES["fev"]
AWKWARD = as_dataset(
    pd.DataFrame(
        {
            "y": [1.0, 2, 4, 3, None, 7],
            "constant": 1.0,
            "empty": np.nan,
            "infinite": [1, 2, np.inf, 4, 5, 6],
            "apart": [None, None, None, None, 5, None],
            "<b>one</b> level": "a",
        }
    )
)


def first_table(blocks):
    return next(block for block in blocks if isinstance(block, Table)).cells


@pytest.mark.parametrize("name", ["fev", "wcgs", "breslow", "rotterdam"])
def test_every_part_shows_for_every_kind_of_outcome(name):
    visit = Visit(name, page="explore")
    for part in PARTS:
        assert not visit.set("explore.part", part).errors
        assert any("finding" in element.value for element in visit.app.html[1:])


@pytest.mark.parametrize("model", [None, ModelSpec(Variable("y"))])
@pytest.mark.parametrize("rows", [1, 6])
def test_tiny_constant_and_empty_columns_are_shown_or_explained(model, rows):
    data = as_dataset(AWKWARD.frame.head(rows))
    settings = {"explore.matrix": tuple(data.columns("numeric")), "explore.table.by": "constant"}
    visit = Visit(data, Analysis(model=model, settings=settings), page="explore")
    for part in PARTS:
        errors = visit.set("explore.part", part).errors
        assert not errors or (rows == 1 and part == "candidates"), errors


def test_table_one_gives_the_groups_own_figures():
    frame = FEV.data.frame
    analysis = FEV.analysis.with_setting(table_one.COLUMNS, ("age", "sex"))
    cells = first_table(table_one.report(Study(FEV.data, analysis))).set_index("Characteristic")
    smokers = frame[frame["smoke"] == "yes"]
    assert list(cells.columns[:3]) == ["All (n = 654)", "Smoking: no (n = 589)", "Smoking: yes (n = 65)"]
    assert (
        cells.filter(regex="(?i)^age", axis=0).iloc[0, 2]
        == f"{smokers['age'].mean():.2f} ({smokers['age'].std():.2f})"
    )
    assert cells.filter(like="male", axis=0).iloc[-1, 2] == "26 (40.0%)"


def test_table_one_and_the_flow_end_on_the_models_rows():
    study = Study(EXAMPLES["wcgs"].data, EXAMPLES["wcgs"].analysis)
    assert study.fit.n < len(study.data.frame)
    assert first_table(table_one.report(study)).columns[1] == f"All (n = {study.fit.n:,})"
    assert first_table(missing.report(study))["Remaining"].iloc[-1] == f"{study.fit.n:,}"


def test_settings_that_name_lost_columns_fall_back():
    stale = {"explore.distributions": ("gone", "age"), "explore.table.by": "gone"}
    study = Study(FEV.data, Analysis(model=FEV.analysis.model, exposure="smoke", settings=stale))
    assert table_one.table_groups(study) == "smoke"
    assert len(next(block for block in explore.report(study) if isinstance(block, Figure)).charts) == 1


def test_strength_is_the_root_of_a_one_variable_models_r_squared():
    data = EXAMPLES["birthwt"].data
    outcome = plotted_outcome(data, ModelSpec(Variable("birth_weight")))
    for column in ("race", "mother_weight"):
        r_squared = fit(data, f"birth_weight ~ {column}").stats["r_squared"]
        assert relation(data, outcome, column).strength ** 2 == pytest.approx(r_squared)


def test_censored_times_are_shown_as_observed_minus_expected_events():
    data = as_dataset(pd.DataFrame({"time": [1, 2, 3, 4], "died": [1, 0, 1, 0]}))
    outcome = plotted_outcome(data, ModelSpec(Variable("time"), family="cox", status="died"))
    assert outcome.values.tolist() == pytest.approx([1 - 1 / 4, -1 / 4, 1 - 3 / 4, -3 / 4])


def test_tabulated_rates_are_compared_by_person_time_and_download_unrounded():
    breslow = EXAMPLES["breslow"]
    finding, table, *_ = table_one.report(Study(breslow.data, breslow.analysis))
    assert "differ in" in finding.text
    years = breslow.data.frame.pivot(index="age", columns="smoke", values="person_years")
    shares = table.download[table.download["Statistic"] == "%"].iloc[:, 4:6]
    assert shares.to_numpy() == pytest.approx(100 * (years / years.sum()).to_numpy(), rel=1e-12)


def test_weighted_summaries():
    frame = pd.DataFrame({"x": [1.0, 2, 6, None, 9], "w": [1.0, 1, 6, 5, 0]})
    found = cv.table_one(frame, ["x"], weight="w").characteristics[0]
    variance = (3.875**2 + 2.875**2 + 6 * 1.125**2) / (8 - 38 / 8)
    assert found.summary["All"].tolist() == pytest.approx([3, 4.875, variance**0.5, 2, 6, 6])
    assert found.missing == (1,)


def test_a_groups_mean_rate_is_its_events_over_its_time():
    breslow = EXAMPLES["breslow"]
    found = relation(breslow.data, plotted_outcome(breslow.data, breslow.analysis.model), "smoke")
    smokers = (found.x == "yes").to_numpy()
    assert np.average(found.y[smokers], weights=found.weights[smokers]) == pytest.approx(630 / 142_247)


def test_table_one_starts_without_row_counters_and_nearly_empty_columns():
    frame = pd.DataFrame({"id": range(1, 31), "age": [40, 52, 61] * 10, "remark": ["late", *[None] * 29]})
    assert table_one.table_columns(Study(as_dataset(frame), Analysis())) == ("age",)

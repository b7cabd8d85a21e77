from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.data.read import read_table
from engine.examples import EXAMPLES, example
from engine.fitting import fit
from engine.influence.dfbeta import influence
from engine.prepare import DropRows
from engine.study import Study
from tests.driving import Visit
from ui.views import plots
from ui.views.blocks import Table
from ui.views.chart import Points
from ui.views.influence import influence as view
from ui.views.influence.dfbeta import dfbeta_boxes
from ui.views.influence.estimates import foci


def visit_with(data, formula, exposure=None, **options):
    return Visit(data, Analysis(model=fit(data, formula, **options).spec, exposure=exposure), "influence")


def test_a_cutoff_of_0_2_gives_table_4_16(shared):
    visit = visit_with(
        read_table(shared / "hers.dta"), "LDL ~ BMI + age + nonwhite + smoking + drinkany", "BMI"
    )
    visit.set("influence.cutoff", 0.2)
    assert sorted(visit.app.dataframe[0].value["Row"]) == [70, 1020, 1768, 2579]
    for printed in ("(2,741)", "4.19 (−0.27 to 8.66) 0.066", "3.78 (−0.47 to 8.03)", "−2.64 (−5.51 to 0.23)"):
        assert printed in visit.text
    text = visit.unfold("influence.fragility").text
    assert "these 6 of 2,745 rows is enough to make the interval include zero. With a normal" in text
    assert "far fewer" not in text


def test_an_ordinal_models_dfbetas_are_near_its_refits(shared):
    visit = visit_with(
        read_table(shared / "hers.dta"), "globrat ~ diabetes + age", "diabetes", family="ordinal"
    )
    measures, steps = view.measures_of(visit.study), view.steps_of(visit.study)
    moved = (steps.full.estimate - steps.steps[0].estimate.estimate) / steps.full.std_error
    pulls = measures.dfbeta(view.focus_of(visit.study).target)
    assert pulls[steps.steps[0].rows[0]] == pytest.approx(moved, rel=0.03)
    assert "Deviance residual against leverage" in visit.set(view.PLOT.key, "leverage").text
    assert "Odds ratio" in visit.text and not visit.errors


@pytest.mark.parametrize("name", ["wcgs", "breslow", "rotterdam"])
def test_every_part_shows_in_each_family(name):
    visit = Visit(name, page="influence").set("influence.cutoff", 0.2)
    for plot in ("leverage", "index"):
        assert visit.set("influence.plot", plot).app.get("plotly_chart")
    assert len(visit.unfold("influence.table").app.dataframe[-1].value) == visit.study.fit.n
    assert "as rows go" in visit.unfold("influence.fragility").text


def test_a_shaped_exposure_in_an_interaction_is_followed_by_its_contrast():
    visit = visit_with(example("fev"), "log(fev) ~ rcs(age, 3) * sex", "age", se="HC3")
    assert "largest DFBETA for age (12 vs 8 years, on average)" in visit.text and not visit.errors


def test_selecting_rows_leaves_the_analysis_alone_until_a_reason_is_given():
    visit = Visit("fev", page="influence").set("influence.cutoff", 0.3)
    rows = view.selection_of(visit.study)
    visit.set("influence.rows", list(rows[:2]))
    assert view.selection_of(visit.study) == rows[:2] and visit.study[view.CUTOFF] is None
    visit.click("influence.leave_out")
    assert visit.errors == ["Give a reason for the record first."] and visit.study.fit.n == 654
    visit.app.get_by_key("influence.reason").set_value("Faulty spirometer")
    visit.click("influence.leave_out")
    assert visit.study.analysis.recipe == (DropRows(rows[:2], "Faulty spirometer"),)
    assert visit.study.fit.n == 652 and "Faulty spirometer" in visit.text
    assert visit.click("undo").study.fit.n == 654


def test_a_cutoff_that_selects_everything_or_nothing_says_so():
    visit = Visit("fev", page="influence")
    assert "Every row is selected" in visit.set("influence.cutoff", 0.0).errors[0]
    assert "No row has" in visit.set("influence.cutoff", 5.0).text


def test_stale_settings_are_ignored():
    settings = {"influence.rows": [5, 9999], "influence.identifier": "gone", "influence.estimate": "gone"}
    visit = Visit("fev", replace(EXAMPLES["fev"].analysis, settings=settings), "influence")
    assert "Without row 5, the estimate for smoking" in visit.text


def test_the_report_holds_rows_values_only_in_individual_tables():
    settings = {"influence.cutoff": 0.15, "influence.identifier": "id", "influence.report_fragility": True}
    study = Study(example("wcgs"), replace(EXAMPLES["wcgs"].analysis, settings=settings))
    blocks = view.report(study)
    identifiers = study.data["id"].loc[list(view.selection_of(study))]
    (private,) = [block for block in blocks if isinstance(block, Table) and block.individual]
    assert set(private.cells["id"]) == set(identifiers) and len(identifiers) > 1
    others = [
        block.cells.to_csv() if isinstance(block, Table) else getattr(block, "text", "")
        for block in blocks
        if block is not private
    ]
    assert any("is enough to" in text for text in others)
    assert not any(f"{value:.0f}" in text for value in identifiers if value > 5000 for text in others)


def dots(model):
    (chart,) = dfbeta_boxes(influence(model), (), None, foci(model, None)["Intercept"]).charts
    (points,) = (mark for mark in chart.marks if isinstance(mark, Points))
    return points


def test_the_dfbeta_boxes_draw_every_row_beyond_the_whiskers(shared):
    model = fit(read_table(shared / "hers.dta"), "LDL ~ BMI + age + nonwhite + smoking + drinkany")
    points = dots(model)
    for place, (_, column) in enumerate(influence(model).dfbetas.items()):
        first, third = column.quantile([0.25, 0.75])
        beyond = column[~column.between(2.5 * first - 1.5 * third, 2.5 * third - 1.5 * first)]
        assert sorted(points.rows[points.y == place]) == beyond.index.tolist()
    assert len(points.x) > 1500


def test_a_thinned_box_keeps_the_density_and_the_furthest_points():
    values = np.random.default_rng(0).laplace(size=100_000)
    beyond = np.sort(values[plots.beyond_whiskers(values)])
    drawn = np.sort(plots.box(values, 0, np.arange(len(values)), horizontal=True, most=1000)[-1].x)
    assert len(drawn) <= 1000 and set(beyond[:40]) | set(beyond[-40:]) <= set(drawn)
    stretches = [(np.abs(each)[:, None] > [2.8, 3.5, 4.2, 5]).mean(axis=0) for each in (drawn, beyond)]
    assert np.abs(np.subtract(*stretches)).max() < 0.1


def test_an_estimate_of_nothing_that_changes_sign_is_no_reversal():
    frame = pd.DataFrame({"x": np.repeat([-1.0, 0, 1], 20), "y": np.tile([-1.0, 1], 30)})
    frame.loc[59, "y"] = 1.5
    finding = view.report(Study(as_dataset(frame), Analysis(model=fit(frame, "y ~ x").spec, exposure="x")))[0]
    assert "crosses zero, though its direction was never clear" in finding.detail and finding.tone == "plain"

"""The Interactions page, and its views for every kind of model and of variable."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from numpy.testing import assert_allclose

import engine as cv
from engine.examples import EXAMPLES
from tests.driving import Visit
from tests.support import KINDS, fit_kind
from ui.views.blocks import Figure, Finding, Note, Table
from ui.views.chart import MOST_POINTS, Line, Points
from ui.views.comparison import chosen_comparison
from ui.views.interaction import interactions, scales, subgroups
from ui.views.interaction import terms as interaction_terms
from ui.views.interaction.lines import Look, lines
from ui.views.interaction.question import Question, question_of
from ui.views.model import result
from ui.views.plotly_chart import plotly_figure

SHAPES = [
    ("s * g + x", "s", "g"),
    ("g * b + x", "g", "b"),
    ("b * log(w) + b * s", "b", "w"),
    ("rcs(x, 3) * s", "x", "s"),
    ("x * poly(w, 2) + g", "x", "w"),
    ("cut(x, 50) * factor(b)", "x", "b"),
]


def question_for(fit, exposure, modifier, **options):
    return Question(fit, chosen_comparison(fit, exposure), modifier, **options)


def words(blocks):
    parts = [f"{block.text} {block.detail}" for block in blocks if isinstance(block, Finding)]
    parts += [block.text for block in blocks if isinstance(block, Note)]
    parts += [block.caption for block in blocks if isinstance(block, Figure | Table)]
    return " ".join([*parts, *(block.cells.to_csv() for block in blocks if isinstance(block, Table))])


@pytest.mark.parametrize(("place", "kind"), list(enumerate(KINDS)))
def test_every_view_for_every_kind_of_model(grid, place, kind):
    for terms, exposure, modifier in SHAPES[place % 3 :: 3]:
        fit = fit_kind(grid, kind, terms, cluster="site" if place % 2 == 0 else None)
        settings = {
            "interactions.modifier": modifier,
            "interactions.panels": "long" if kind != "breslow" else None,
        }
        settings |= {
            "interactions.overlay": True,
            "interactions.model_scale": place > 3,
            "subgroups.columns": ("s", "w"),
        }
        study = cv.Study(grid, cv.Analysis(model=fit.spec, exposure=exposure, settings=settings))
        question = question_of(study)
        blocks = [*interactions.report(study), *result.report(study), *subgroups.report(study)]
        blocks += [*interaction_terms.group_means(question), *scales.direction(question)]
        for column in interaction_terms.centrable(question):
            blocks += interaction_terms.centring(question, column, 4.0)
        for picture in interactions.pictures(question):
            blocks += interactions.picture(question, Look(), picture)
        if fit.family.outcome != "measurement":
            blocks += scales.excess_risk(question, tuple(question.found.values().values())[:2])
        assert "nan" not in words(blocks), terms
        assert not [block.text for block in blocks if isinstance(block, Note) and "cannot" in block.text]
        if place == 2:
            for chart in (chart for block in blocks if isinstance(block, Figure) for chart in block.charts):
                go.Figure(plotly_figure(chart))  # validates


def test_the_lines_are_the_models_predictions_and_the_overlay_is_parallel():
    fit = cv.fit(cv.example("fev"), "fev ~ smoke * age")
    drawn = [
        mark
        for mark in lines(question_for(fit, "smoke", "age"), Look(overlay=True)).charts[0].marks
        if isinstance(mark, Line)
    ]
    for line, (_, rows) in zip(drawn[:4:2], fit.frame.groupby("smoke"), strict=True):
        assert (line.x[0], line.x[-1]) == (rows["age"].min(), rows["age"].max())
        assert_allclose(line.y, np.polyval(np.polyfit(rows["age"], rows["fev"], 1), line.x))
    assert_allclose([np.polyfit(line.x, line.y, 1)[0] for line in drawn[1:4:2]], 0.2306046, rtol=1e-6)


def test_rings_are_observed_rates_and_a_saturated_model_meets_them():
    fit = cv.fit(cv.example("breslow"), "deaths ~ smoke * age + offset(log(person_years))")
    marks = lines(question_for(fit, "smoke", "age"), Look()).charts[0].marks
    fitted, seen = (
        [m.y for m in marks if isinstance(m, Points) and m.symbol == s] for s in ("circle", "circle-open")
    )
    rows = fit.frame.sort_values(["smoke", "age"])
    assert_allclose(np.ravel(seen), rows["deaths"] / rows["person_years"])
    assert_allclose(fitted, seen, rtol=1e-6)


def test_many_rows_are_thinned_with_their_extremes():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"y": random.normal(size=20_000), "x": random.normal(size=20_000), "g": ["a", "b"] * 10_000}
    )
    figure = lines(question_for(cv.fit(data, "y ~ x * g"), "x", "g"), Look())
    drawn = np.concatenate([mark.y for mark in figure.charts[0].marks if isinstance(mark, Points)])
    assert len(drawn) <= MOST_POINTS
    assert (drawn.min(), drawn.max()) == (data["y"].min(), data["y"].max())
    assert "all 20,000 points" in figure.caption


def test_case_control_data_show_no_risks(grid):
    question = question_for(fit_kind(grid, "logistic", "s * b + x"), "s", "b", design="case_control")
    assert lines(question, Look()).charts[0].y.title == "Odds ratio"
    assert scales.other_scale(question) == []
    assert "Intercept" not in words(interaction_terms.group_means(question))
    assert "Standardised" not in words(scales.excess_risk(question, None))


def test_table_4_12_from_the_stata_file_with_the_controls_alone(shared):
    visit = Visit(cv.read_table(shared / "hers.dta"), cv.Analysis(), page="interactions/effects")
    visit.set("outcome", "LDL1").set("exposure", "HT")
    visit.set("interactions.modifier", "statins").click("Add it to the model")
    for printed in ("2,608", "−17.7 (−21.4 to −14.1)", "−11.5 (−16.3 to −6.7)", "P = 0.042"):
        assert printed in visit.text
    visit.set("interactions.part", "means")
    for printed in ("−17.73 1.871", "−13.81 2.152", "6.244 3.076", "β₀ + β₁ + β₂ + β₃"):
        assert printed in visit.text


def test_a_visit_to_every_part():
    visit = Visit("fev", page="interactions")
    assert "differs by age (P = 0.005)" in visit.text
    assert "differs by age (interaction P < 0.001)" in visit.set("interactions.part", "effects").text
    assert visit.study.model == EXAMPLES["fev"].analysis.model and not visit.work.past
    visit.click("Add it to the model")
    assert visit.study.analysis.modifiers == ("age",)
    assert "differs by age (interaction P < 0.001)" in visit.text
    assert "−0.334" in visit.set("interactions.at", "14").text
    assert visit.set("interactions.at", "old").errors
    assert not visit.set("interactions.at", "14").errors
    visit.set("interactions.panels", "sex")
    assert "three-way test" in visit.text
    assert "sex" not in visit.study.model.predictors
    visit.set("interactions.part", "centring").set("interactions.centre", 14.0)
    assert "−0.3343 (0.0826)" in visit.text
    assert visit.click("interactions.use-centre").study.model.variable("age").name == "center(age, 14)"
    assert "below 0 where age runs from" in visit.set("interactions.part", "range").text
    assert "ratios of geometric means" in visit.set("interactions.part", "scale").text
    visit.set("interactions.part", "effects").click("interactions.three-way")
    assert visit.study.analysis.modifiers == ("age", "sex")
    assert not visit.errors


def test_stale_settings_give_way_to_defaults():
    example = EXAMPLES["birthwt"]
    stale = {
        "interactions.modifier": "gone",
        "comparison.level": ("race", "gone"),
        "interactions.at": ("gone", 1.0),
    }
    stale |= {
        "interactions.panels": "gone",
        "interactions.part": "range",
        "subgroups.columns": ("gone", "age"),
    }
    analysis = replace(example.analysis, exposure="race", settings=stale).with_model(
        example.analysis.model.crossing("race", "smoke")
    )
    visit = Visit(example.data, analysis, page="interactions/effects")
    assert "other vs white" in visit.text
    assert "black vs white" in visit.set("comparison.level", "black").text
    assert "Mother's age" in visit.go("interactions/subgroups").text
    assert not visit.errors


def test_subgroups_leave_the_model_alone_and_enter_the_report_when_chosen():
    visit = Visit("wcgs", page="interactions/subgroups")
    assert "Holm" in visit.text
    assert subgroups.report(visit.study) == []
    visit.set("subgroups.columns", ["arcus", "age"]).set("subgroups.parts", 2)
    assert visit.study.model == EXAMPLES["wcgs"].analysis.model
    table = next(block for block in subgroups.report(visit.study) if isinstance(block, Table))
    assert table.download["modifier"].tolist() == ["arcus", "arcus", "age", "age"]
    assert "Choose the variables" in visit.set("subgroups.columns", []).text

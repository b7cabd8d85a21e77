"""The Residuals page: its parts, and remedies from preview to undo."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from engine.analysis import Analysis
from engine.data.dataset import as_dataset
from engine.examples import EXAMPLES
from engine.model.formula import parse_formula
from engine.study import Study
from tests.driving import Visit
from ui.views.blocks import Figure, Finding
from ui.views.chart import MOST_POINTS, Points
from ui.views.diagnostics import residuals as view
from ui.views.plotly_chart import plotly_figure


def opened(frame, formula, exposure="x"):
    data = as_dataset(frame)
    return Visit(data, Analysis(model=parse_formula(formula, data.columns()), exposure=exposure), "residuals")


def sample(n=200):
    rng = np.random.default_rng(3)
    x, a = rng.normal(size=(2, n))
    return pd.DataFrame({"x": x, "a": a, "e": rng.normal(size=n), "y": np.exp(x / 2 + rng.normal(size=n))})


@pytest.mark.parametrize("name", ["fev", "wcgs", "breslow", "rotterdam"])
def test_every_part_shows_its_verdict(name):
    visit = Visit(name, page="residuals")
    findings = {part: view.check_of(visit.study, part).finding for part in visit.study.fit.checks}
    assert all(finding in visit.text for finding in findings.values())
    for part, finding in findings.items():
        assert finding in visit.set(view.PART.key, part).text
        assert not visit.errors


def test_a_large_departure_within_chance_is_not_called_fine():
    frame = sample(20).assign(y=lambda f: f["e"] * np.exp(f["x"] / 3))
    visit = opened(frame, "y ~ x").set(view.PART.key, "constant_variance")
    assert visit.text.startswith("Too few data to tell  Residual variance changes")
    summary, *blocks = view.report(visit.study)
    assert "too few data to tell about" in summary.text
    assert (
        blocks[1].cells.set_index("Assumption").loc["Constant variance", "Verdict"] == "Too few data to tell"
    )


def test_the_overview_leads_to_each_of_the_usual_plots():
    visit = Visit("fev", page="residuals")
    for name, title, charts in (
        ("Residuals against", "Residuals against fitted values and predictors", 3 + 2),
        ("Component-plus-residual", "Component-plus-residual plots", 1 + 2),
        ("histogram", "Distribution of the residuals", 4),
    ):
        assert title in visit.set(view.PART.key, "overview").click(name).text
        assert len(visit.app.get("plotly_chart")) == charts  # linearity has a remedy's before and after too


def test_a_saturated_model_has_no_residuals_to_judge_but_keeps_its_other_checks():
    analysis = EXAMPLES["breslow"].analysis
    visit = Visit("breslow", analysis.with_model(analysis.model.crossing("smoke", "age")), "residuals")
    assert visit.text.count("fits every row exactly") == 2
    assert len(visit.app.get("plotly_chart")) == 1
    assert "Generalised variance inflation" in visit.set(view.PART.key, "collinearity").text
    assert "a coefficient for every row" in visit.go("influence").errors[0]


def test_a_remedy_is_previewed_adopted_and_undone():
    visit = Visit("fev", page="residuals").click("residuals.open.linearity")
    assert "Before: difference −0.209" in visit.text
    assert "After: difference −0.176" in visit.text
    assert visit.click("residuals.adopt").study.fit.formula == "fev ~ smoke + rcs(age, 4)"
    assert "Worth a look" not in visit.text
    assert visit.click("residuals.undo").study.analysis.model == EXAMPLES["fev"].analysis.model
    assert "Adopted" not in visit.text


def test_the_span_changes_the_curve_and_no_verdict():
    visit = Visit("fev", page="residuals").set(view.PART.key, "linearity")
    text, chart = visit.text, visit.app.get("plotly_chart")[0].proto.spec
    assert visit.set(view.SPAN.key, 0.2).text == text
    assert visit.app.get("plotly_chart")[0].proto.spec != chart


def test_robust_errors_change_the_conclusion_for_fev():
    visit = Visit("fev", page="residuals").set(view.PART.key, "constant_variance")
    assert "the interval now includes 0" in visit.text
    assert visit.click("residuals.adopt").study.model.se == "HC3"
    assert "robust standard errors allow for" in visit.text


def test_remedies_for_long_tails():
    visit = opened(sample(), "y ~ x").set(view.PART.key, "normality").unfold("residuals.ladder")
    assert "try its log" in visit.text
    assert "Residuals along the ladder of powers" in visit.text
    assert "The conclusion is the same on both scales" in visit.set("residuals.power", -0.5).text
    assert "reverses the sign" in visit.text and "conclusions agree" not in visit.text
    assert "1,000 resamples" in visit.set("residuals.normality.remedy", "Bootstrap").text
    visit.set("residuals.normality.remedy", "Ranks").click("residuals.adopt")
    assert visit.study.fit.response.y.max() == 200
    assert visit.click("residuals.undo").study.analysis.recipe == ()


def test_overlapping_confounders_can_be_combined():
    frame = sample().assign(**{"b c": lambda f: 50 - 9 * f["a"] + f["e"]})
    visit = opened(frame, "y ~ x + a + `b c`").set(view.PART.key, "collinearity")
    assert "the exposure is spared" in visit.text
    fit = visit.click("residuals.adopt").study.fit
    assert len(fit.spec.predictors) == 2
    assert abs(fit.frame[fit.spec.predictors[1]].corr(fit.data["a"])) > 0.99


def test_the_user_can_say_that_rows_share_a_site():
    frame = sample().assign(ward=np.where(np.arange(200) < 10, np.nan, np.arange(200) // 5))
    visit = opened(frame, "y ~ x").set(view.PART.key, "independence")
    assert "Worth a look" not in visit.text
    assert "Both models use the 190 rows" in visit.set(view.SHARED_BY.key, "ward").text
    assert visit.click("residuals.adopt").study.model.cluster == "ward"
    assert "Worth a look" not in visit.text


def test_strata_for_a_covariate_and_periods_for_the_exposure():
    visit = Visit("rotterdam", page="residuals").set(view.PART.key, "proportional_hazards")
    assert visit.click("residuals.adopt").study.model.strata == ("age_group",)
    visit.click("residuals.undo").set("residuals.proportional_hazards.column", "hormone")
    assert "up to 1,000 days" in visit.set(view.SPLIT_TIME.key, 1000.0).text
    report = view.report(visit.set(view.REPORT_PERIODS.key, True).study)
    assert any(isinstance(block, Finding) and "up to 1,000 days" in block.text for block in report)
    assert "events on both sides" in visit.set(view.SPLIT_TIME.key, 1e6).errors[0]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_report_has_valid_charts_with_bounded_points(name):
    blocks = view.report(Study(EXAMPLES[name].data, EXAMPLES[name].analysis))
    charts = [chart for block in blocks if isinstance(block, Figure) for chart in block.charts]
    assert charts
    for chart in charts:
        assert go.Figure(plotly_figure(chart)).to_json()
        assert all(len(mark.x) <= MOST_POINTS for mark in chart.marks if isinstance(mark, Points))

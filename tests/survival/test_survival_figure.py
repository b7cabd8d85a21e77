"""The survival figure, on the Model page and in files."""

import numpy as np
import pandas as pd

import engine as cv
from tests.driving import Visit
from ui.export.images import figure_image
from ui.views.diagnostics.residuals import PART
from ui.views.model.crude_curves import figure
from ui.views.plotly_chart import plotly_figure


def blocks(frame, formula, **options):
    model = cv.fit(frame, formula, **options)
    return figure(cv.survival_by_group(model, model.spec.predictors[0]))


def test_the_model_page_gives_r_s_figures_and_follows_the_horizon():
    """From `survfit`, `survdiff` and `summary(rmean = 2000)` on the same rows."""
    visit = Visit("rotterdam", page="model")
    assert "is 2,866 days with hormone therapy and 4,118 days without" in visit.text
    assert "log-rank χ² = 23.7 on 1 df" in visit.text
    assert "Median follow-up is 3,387 days." in visit.text
    text = visit.set("survival.horizon", 2000.0).text
    assert (
        "Up to 2,000 days, the restricted mean time free of death is 1,658.0 days with hormone therapy"
        in text
    )
    assert "a difference of −98.5 days (95% CI −158.5 to −38.4;" in text
    assert "no 2,643 1,113 7,080,773 4,118 (3,988 to 4,614) 1,756 (1,738 to 1,775)" in text


def test_a_large_figure_has_few_points_and_its_numbers_at_risk_are_drawn():
    random, size = np.random.default_rng(0), 20_000
    frame = pd.DataFrame({"t": random.exponential(size=size), "e": random.random(size) < 0.5})
    _, drawn, _ = blocks(frame.assign(g=np.where(frame.index % 2, "a $b$", "<b>")), "Surv(t, e) ~ g")
    (chart,) = drawn.charts
    assert sum(len(mark.x) for mark in chart.marks) < 2000
    assert chart.under[2] == ("a $b$", [f"{(frame['t'][1::2] >= at).sum():,}" for at in chart.x.ticks])
    texts = [each["text"] for each in plotly_figure(chart)["layout"]["annotations"]]
    assert texts[:3] == ["Number at risk", "&lt;b&gt;", "10,000"]
    assert b"<!-- 10,000 -->" in figure_image(drawn, "svg")


def test_the_restricted_mean_is_offered_where_hazards_cross():
    time = np.r_[np.linspace(1, 3, 30), np.linspace(20, 30, 30), np.linspace(8, 12, 60)]
    model = cv.fit(pd.DataFrame({"t": time, "e": 1, "g": ["a"] * 60 + ["b"] * 60}), "Surv(t, e) ~ g")
    analysis = cv.Analysis(model=model.spec, exposure="g", settings={"survival.horizon": ("t", 12.0)})
    visit = Visit(model.data, analysis, page="residuals").set(PART.key, "proportional_hazards")
    text = visit.set("residuals.proportional_hazards.remedy", "Restricted mean").text
    assert "a difference of 3.00 (" in text  # 10, against (2 + 12) / 2


def test_any_small_sample_gives_a_figure_or_says_why_not():
    random, drawn = np.random.default_rng(3), 0
    for _ in range(40):
        size, entry = random.integers(4, 14), random.choice(["", "start, "])
        columns = {"start": 3, "t": random.choice([1, 5]), "e": random.choice([2, 3]), "x": 4, "unit": 4}
        frame = pd.DataFrame({name: random.integers(0, most, size) for name, most in columns.items()})
        frame["t"] += (frame["start"] + 1) * bool(entry)
        options = {"event": 1, "censored": 0, "cluster": random.choice([None, "unit"])}
        try:
            model = cv.fit(frame, f"Surv({entry}t, e) ~ x", **options)
        except cv.CovaryError:
            continue
        first, *rest = figure(cv.survival_by_group(model, "x"))
        assert "nan" not in repr(first) + "".join(each.caption for each in rest)
        drawn += bool(rest)
    assert drawn > 10

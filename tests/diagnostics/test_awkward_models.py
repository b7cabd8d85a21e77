"""Every check, plot and remedy either works or refuses, whatever the model."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.diagnostics.assumptions import checks_for
from engine.diagnostics.remedies import remedy_columns
from engine.diagnostics.residuals import numeric_predictors
from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit
from ui.views.blocks import Figure
from ui.views.chart import Points
from ui.views.comparison import chosen_comparison
from ui.views.diagnostics import assumptions, powers, remedies
from ui.views.diagnostics import residuals as view

OUTCOMES = {
    "linear": "y",
    "logistic": "sick",
    "poisson": "n",
    "negative_binomial": "n",
    "cox": "Surv(t, sick)",
}
MODELS = [
    ("linear", "1", 60, {}),
    ("linear", "x - 1", 5, {}),
    ("linear", "x * g + twice + flat", 60, {"cluster": "id"}),
    ("linear", "g + lonely", 60, {}),
    ("logistic", "rare + poly(x, 2)", 80, {"se": "HC0"}),
    ("poisson", "rare + x + offset(log(t))", 60, {}),
    ("negative_binomial", "cut(x, 0) + log(t)", 60, {}),
    ("cox", "1", 40, {}),
    ("cox", "rare + x:g + strata(g)", 80, {"cluster": "id"}),
]


def awkward(n):
    rng = np.random.default_rng(n)
    x, row = rng.normal(size=n), np.arange(n)
    rare = row % 10 == 0
    return pd.DataFrame(
        {
            "x": x,
            "twice": 2 * x,
            "flat": 1.0,
            "g": np.array(list("abc"))[row % 3],
            "rare": np.where(rare, "rare", np.where(row % 2, "even", "odd")),
            "lonely": row == 0,
            "id": row // 4,
            "y": x + rng.normal(size=n),
            "t": np.ceil(rng.exponential(5, n)),
            "sick": (rng.random(n) < 0.6) * ~rare,
            "n": rng.poisson(np.exp(1 + x / 2)) * ~rare,
        }
    )


def everything(model):
    """The blocks of every plot, table and remedy."""
    names, numeric = model.spec.predictors, numeric_predictors(model)
    checks = {name: judge(*arguments) for name, (judge, arguments) in checks_for(model).items()}
    yield from view.key_plots(model, tuple(checks.values()), 0.5)
    for kind, columns in (("component", numeric), ("residuals", names), ("added", names)):
        yield from view.linearity_plots(model, kind, columns, 0.1)
    if model.supports("sums_of_squares"):
        yield from view.residual_plots(model, "squares", names, 1.0)
        with suppress(CovaryError):
            yield from powers.box_cox_view(model, cv.box_cox(model))
            yield from powers.ladder_view(model)
    for column in numeric[:1]:
        with suppress(CovaryError):
            yield from powers.box_tidwell_view(model, cv.box_tidwell(model, column))
        with suppress(CovaryError):
            yield from remedies.periods_view(model, chosen_comparison(model, column), None)
    for name, check in checks.items():
        assert "nan" not in check.finding
        yield from assumptions.figures_behind(model, check)
        columns = remedy_columns(model, name)
        for column in [None] if columns is None else ["id"] if name == "independence" else columns[:2]:
            for remedy in cv.remedies(model, name, column).values():
                with suppress(CovaryError):
                    before, after = cv.try_remedy(model, remedy)
                    assert before.rows.equals(after.rows)
                    judge, arguments = checks_for(after)[name]
                    yield from remedies.plots_view(
                        before, after, (check, judge(*arguments)), column, 0.5, None
                    )
                    yield from remedies.estimates_view(before, after, None)


@pytest.mark.parametrize(("family", "terms", "n", "options"), MODELS)
def test_nothing_breaks_and_every_point_is_finite(family, terms, n, options):
    blocks = list(everything(fit(awkward(n), f"{OUTCOMES[family]} ~ {terms}", family, **options)))
    marks = [mark for b in blocks if isinstance(b, Figure) for chart in b.charts for mark in chart.marks]
    points = [np.r_[mark.x, mark.y] for mark in marks if isinstance(mark, Points)]
    assert points
    assert np.isfinite(np.concatenate(points)).all()


def test_without_an_exposure_a_level_with_only_events_does_not_block_a_remedy():
    before, after = (fit(example("whickham"), "death ~ smoke + age_band", se=se) for se in (None, "HC0"))
    finding, table, *_ = remedies.estimates_view(before, after, None)
    assert "Before: odds ratio 1.52" in finding.detail
    assert len(table.cells) == 6
    assert "75-84" not in table.cells.to_csv()


def test_centring_is_offered_whatever_the_column_is_called():
    frame = cv.example("fev").frame.rename(columns={"age": "years_at_center"})
    offered = cv.remedies(cv.fit(frame, "fev ~ smoke * years_at_center"), "collinearity", "years_at_center")
    assert offered["Centre"].model.variable("years_at_center").name == "center(years_at_center)"

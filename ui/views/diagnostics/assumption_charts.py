"""The plots of normality, calibration, counts, hazards and collinearity."""

import numpy as np
import pandas as pd

from engine.diagnostics.calibration import calibration, roc_curve
from engine.diagnostics.collinearity import INFLATION_LIMIT
from engine.diagnostics.dispersion import count_frequencies
from engine.diagnostics.normality import kernel_density, normal_density, normal_quantiles
from engine.diagnostics.proportional_hazards import Proportionality
from engine.diagnostics.proportional_odds import Brant
from engine.inference.comparison import Comparison
from engine.inference.side_by_side import estimate_in
from engine.model.fit import Fit
from engine.model.spec import term_name
from ui.views import numbers, plots
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Band, Bars, Chart, Line, Mark, Numbers, Points, Rule
from ui.views.comparison import comparison_title
from ui.views.diagnostics.residual_charts import (
    HEIGHT,
    PANEL_POINTS,
    axis,
    group_means,
    panel,
    scatter,
    smooth,
)
from ui.views.effects import capital, column_axis, effect_forest, forest_row, term_label

_MOST_BARS = 12
_STANDARDISED = axis("standardised residual")
_FITTED = Axis("Fitted probability", percent=True)


def _dashed(x: Numbers, y: Numbers) -> Line:
    return Line(x, y, GREY, width=1.5, dash="dash")


def _diagonal(ends: Numbers) -> Line:
    return _dashed(ends, ends)


def quantile_plot(values: pd.Series, title: str = "") -> Chart:
    table = normal_quantiles(values, PANEL_POINTS)
    x = table["expected"]
    band = Band(x, table["low"], table["high"], GREY, opacity=0.3)
    points = Points(x, table["observed"], size=5, opacity=0.7, rows=table.index)
    return panel(axis("normal quantile"), _STANDARDISED, [band, _diagonal(x.iloc[[0, -1]]), points], title)


def normality_plots(values: pd.Series) -> tuple[Chart, ...]:
    """The Q–Q plot, histogram, density and box plot of standardised residuals."""
    z = values.to_numpy()
    grid = np.union1d(np.linspace(z.min(), z.max(), 100), np.linspace(-3.5, 3.5, 100))
    curves = [
        Line(grid, kernel_density(z, grid), BLUE, "Residuals"),
        Line(grid, normal_density(grid), GREY, "Normal", dash="dash"),
    ]
    box = plots.box(z, 0, values.index, horizontal=True)
    return (
        quantile_plot(values, "Q–Q plot"),
        panel(_STANDARDISED, axis("rows"), [plots.histogram(z)], "Histogram"),
        Chart(_STANDARDISED, axis("density"), curves, "Density against the normal", HEIGHT - 60),
        Chart(_STANDARDISED, Axis(range=(-0.8, 0.8), hidden=True), box, "Box plot", HEIGHT - 60),
    )


def calibration_plot(fit: Fit, title: str = "") -> Chart:
    table = calibration(fit)
    x, low, high = table["fitted"], table["conf_low"], table["conf_high"]
    marks: list[Mark] = [
        _diagonal([0, max(x.max(), high.max())]),
        plots.uprights(x, low, high, width=1.5),
        Points(x, table["observed"], size=9),
    ]
    return panel(_FITTED, Axis("Observed proportion", percent=True), marks, title)


def binned_residuals(fit: Fit) -> Chart:
    table = calibration(fit, int(np.clip(np.sqrt(fit.n), 5, 40)))
    x, margin = table["fitted"], table["margin"]
    band, points = Band(x, -margin, margin, GREY, opacity=0.25), Points(x, table["observed"] - x, size=8)
    up = Axis("Observed less fitted", percent=True)
    return panel(_FITTED, up, [band, Rule("y", 0), points], "Binned residuals")


def roc_plot(fit: Fit) -> Chart:
    table = roc_curve(fit)
    x, y = 1 - table["specificity"].to_numpy(), table["sensitivity"].to_numpy()
    drawn = np.unique(np.searchsorted(x + y, np.linspace(0, 2, 500)).clip(max=len(x) - 1))
    marks = [_diagonal([0, 1]), Line(x[drawn], y[drawn])]
    across, up = Axis("1 − specificity", percent=True), Axis("Sensitivity", percent=True)
    return panel(across, up, marks, "ROC curve")


def _count_range(low: float, high: float) -> str:
    if np.isinf(high):
        return f"{low:,.0f}+"
    return f"{low:,.0f}" if low == high else f"{low:,.0f}–{high:,.0f}"


def count_ranges(table: pd.DataFrame) -> list[str]:
    return list(map(_count_range, table["low"], table["high"]))


def count_plot(fit: Fit, title: str = "") -> Chart:
    table = count_frequencies(fit)
    names, places = count_ranges(table), np.arange(len(table))
    step = 1 + len(names) * len(max(names, key=len)) // 40
    hover = [f"{name}: {seen:,} rows" for name, seen in zip(names, table["observed"], strict=True)]
    marks: list[Mark] = [
        Bars(places, table["observed"], name="Observed", opacity=0.6, hover=hover),
        Line(places, table["expected"], ORANGE, "Expected"),
        Points(places, table["expected"], ORANGE),
    ]
    ticks = {float(place): names[place] for place in places[::step]}
    across = column_axis(fit, fit.spec.outcome.column, ticks=ticks)
    return panel(across, axis("rows"), marks, title)


def observed_against_expected(fit: Fit) -> Chart:
    diagonal = _diagonal([fit.fitted.min(), fit.fitted.max()])
    points = scatter(fit.fitted, fit.response.y, fit.rows)
    return panel(axis("expected count"), axis("observed count"), [diagonal, points], "Row by row")


def term_labels(fit: Fit) -> dict[str, str]:
    return {term_name(term): capital(term_label(fit.data, term)) for term in fit.spec.terms}


def schoenfeld_plot(fit: Fit, found: Proportionality, term: str, span: float, every_event: bool) -> Chart:
    """Time is spaced as the test spaces it, so that events lie about evenly."""
    x, y = found.events["transformed"].to_numpy(), found.residuals[term].to_numpy()
    points = (
        scatter(x, y, found.events.index)
        if every_event
        else group_means(x, y, np.ones(len(x)), int(np.clip(np.sqrt(len(x)) / 2, 4, 20)))
    )
    times = np.sort(found.events["time"].to_numpy())
    shown = np.interp(np.linspace(0.06, 0.92, 4) * x.max(), np.sort(x), times)
    rounded = (float(f"{time:.2g}") for time in shown)
    ticks = {float(np.interp(time, times, np.sort(x))): f"{time:,g}" for time in rounded}
    steps = found.steps[term]
    several = all(value == 1 for _, _, value in steps)
    up = axis("multiple of the fitted effect" if several else "log hazard ratio")
    marks: list[Mark] = [points]
    for first, last, value in steps:
        within = (first <= x) & (x <= last)
        marks += [_dashed([first, last], [value, value]), smooth(x[within], y[within], span)]
    across = column_axis(fit, fit.spec.outcome.column, ticks=ticks)
    return panel(across, up, marks, term_labels(fit)[term])


def cuts_plot(fit: Fit, found: Brant, compared: Comparison) -> Chart | None:
    """One comparison's odds ratio in the model, then at each cut."""
    if (whole := estimate_in(fit, compared)) is None:
        return None
    rows = [forest_row(fit, "All cuts", whole, colour=GREY, summary=True)]
    for name, cut in found.cuts.items():
        label, estimate = f"Above {name}", estimate_in(cut, compared)
        missing = plots.ForestRow(label, text="no finite estimate")
        rows.append(forest_row(fit, label, estimate) if estimate else missing)
    return effect_forest(fit, rows, comparison_title(fit, compared))


def inflation_plot(fit: Fit, table: pd.DataFrame) -> Chart:
    """The most inflated terms, leaving aside what powers and products of their own variables add."""
    table, labels = table.head(_MOST_BARS), term_labels(fit)
    sizes = table["apart"].to_numpy()
    marks: list[Mark] = []
    for colour, chosen in ((ORANGE, table["flagged"].to_numpy()), (BLUE, ~table["flagged"].to_numpy())):
        hover = [numbers.number(size) for size in sizes[chosen]]
        marks.append(Bars(np.flatnonzero(chosen), sizes[chosen], colour, horizontal=True, hover=hover))
    across = Axis("Variance inflation", range=(0, 1.25 * max(sizes.max(), INFLATION_LIMIT)))
    names = plots.categories([labels[name] for name in table.index], reverse=True, width=22)
    return Chart(
        across, names, [*marks, Rule("x", INFLATION_LIMIT, "limit")], "", max(HEIGHT, 30 * len(table))
    )

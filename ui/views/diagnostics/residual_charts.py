"""Residuals against fitted values and predictors. Curves use every row; the points drawn are bounded."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.diagnostics import residuals as rows
from engine.diagnostics import variance
from engine.diagnostics.collinearity import term_places
from engine.inference.comparison import row_groups
from engine.model.fit import Fit
from engine.smooth import lowess
from ui.views import plots
from ui.views.chart import GREY, ORANGE, Axis, Chart, Line, Mark, Points, Rule
from ui.views.effects import capital, outcome_title
from ui.views.labels import wrapped
from ui.views.sentences import coefficient_label

HEIGHT = 280
PANEL_POINTS = 400  # a browser pays for every point, and these charts come up to twelve at a time
_SMOOTHED_SLICES = 400
_MOST_BOXES = 20


def axis(title: str) -> Axis:
    return Axis(wrapped(capital(title), 42))


def panel(across: Axis, up: Axis, marks: Sequence[Mark], title: str = "") -> Chart:
    return Chart(across, up, marks, title, HEIGHT)


def smooth(x: Floats, y: Floats, span: float, name: str = "", weights: Floats | None = None) -> Line:
    return Line(*lowess(x, y, span, weights=weights), ORANGE, name, width=3)


def scatter(x: Floats, y: Floats, numbers: pd.Index) -> Points:
    return plots.scatter(x, y, numbers, most=PANEL_POINTS)


def group_means(x: Floats, y: Floats, weights: Floats, slices: int) -> Points:
    return Points(*rows.equal_slices(x, y, weights, slices), size=8, opacity=0.75)


def residual_title(fit: Fit) -> str:
    outcome = fit.spec.outcome
    unit = fit.family.outcome == "measurement" and not outcome.shapes and fit.data.units.get(outcome.column)
    return f"{fit.family.residual} ({unit})" if unit else fit.family.residual


def _across(fit: Fit, column: str | None) -> tuple[Floats, Axis]:
    """A predictor's values or, for `None`, the fitted ones on the model's linear scale."""
    kept = fit.free_rows
    if column is not None:
        return fit.frame[column].to_numpy()[kept], axis(fit.data.title(column))
    if fit.family.outcome == "measurement":
        return variance.tied_fitted(fit), axis(f"fitted {outcome_title(fit)}")
    scale = fit.scale.linear if fit.response.offset is None else "log count"
    return fit.linear_predictor[kept].round(9), axis(f"fitted {scale}")


def _by_group(fit: Fit, column: str, values: pd.Series) -> list[tuple[str, pd.Series]]:
    """The largest groups, in their own order."""
    parts = list(values.groupby(row_groups(fit, column)[fit.free_rows], observed=True))
    largest = sorted(range(len(parts)), key=lambda place: -len(parts[place][1]))[:_MOST_BOXES]
    return [parts[place] for place in sorted(largest)]


def _group_axis(fit: Fit, column: str, names: list[str]) -> Axis:
    cut = f", {_MOST_BOXES} largest groups" if len(fit.groups(column)) > _MOST_BOXES else ""
    return plots.categories(names, capital(fit.data.label(column)) + cut, width=12)


def residuals_against(fit: Fit, column: str | None, span: float) -> Chart:
    """A scatter with its LOWESS or, for a predictor with groups, a box for each."""
    values, up = rows.plotted_residuals(fit), axis(residual_title(fit))
    marks: list[Mark] = [Rule("y", 0)]
    if column is not None and fit.groups(column):
        parts = _by_group(fit, column, values)
        marks += plots.joined([plots.box(v.to_numpy(), at, v.index) for at, (_, v) in enumerate(parts)])
        return panel(_group_axis(fit, column, [name for name, _ in parts]), up, marks)
    x, across = _across(fit, column)
    y = values.to_numpy()
    curve = smooth(x, y, span, weights=fit.sample.weights[fit.free_rows] if fit.sample.survey else None)
    return panel(across, up, [*marks, scatter(x, y, values.index), curve])


def squared_residuals(fit: Fit, column: str | None, span: float) -> Chart:
    """Means of squared residuals in groups, since a few single squares would flatten all the rest."""
    values, up = rows.plotted_residuals(fit), axis("mean squared residual")
    marks: list[Mark] = [Rule("y", float((values**2).mean())), Rule("y", 0, dash="solid")]
    if column is not None and fit.groups(column):
        parts = _by_group(fit, column, values)
        hover = [f"{name}: {len(part):,} rows" for name, part in parts]
        marks.append(Points(range(len(parts)), [(part**2).mean() for _, part in parts], size=12, hover=hover))
        return panel(_group_axis(fit, column, [name for name, _ in parts]), up, marks)
    x, across = _across(fit, column)
    squares = values.to_numpy() ** 2
    at = np.unique(np.quantile(x, np.linspace(0.05, 0.95, 30), method="nearest"))
    curve = Line(at, np.maximum(lowess(x, squares, span, at)[1], 0), ORANGE, width=3)
    means = group_means(x, squares, np.ones(len(x)), int(np.clip(len(x) // 10, 4, 20)))
    return panel(across, up, [*marks, means, curve])


def component_plus_residual(fit: Fit, column: str, span: float) -> Chart:
    """Outside linear models single rows say little and weigh unequally, so weighted means are drawn."""
    table = rows.partial_residuals(fit, column)
    x, component, partial, weights = (table[name].to_numpy() for name in table)
    spaced = np.linspace(0, len(x) - 1, 150).astype(int)
    order = np.argsort(x)
    wide = np.searchsorted(x[order], np.linspace(x.min(), x.max(), 150)).clip(max=len(x) - 1)
    drawn = order[np.union1d(spaced, wide)]
    if fit.family.outcome == "measurement":
        points = scatter(x, partial, table.index)
        curve = smooth(x, partial, span, "LOWESS", weights if fit.sample.survey else None)
    else:
        points = group_means(x, partial, weights, int(np.clip(np.sqrt(weights.sum()) * 1.5, 6, 40)))
        curve = smooth(*rows.equal_slices(x, partial, weights, _SMOOTHED_SLICES), span, "LOWESS")
    model = Line(x[drawn], component[drawn], GREY, "Model", dash="dash")
    return panel(axis(fit.data.title(column)), axis("component + residual"), [points, model, curve])


def added_variables(fit: Fit, column: str, span: float) -> list[Chart]:
    """One chart for each coefficient of the predictor's own terms."""
    places, charts = term_places(fit), []
    for place in (at for term in rows.main_terms(fit, column) for at in places.get(term, ())):
        name = fit.names[place]
        table = rows.added_variable(fit, name)
        x, y = table["predictor"].to_numpy(), table["outcome"].to_numpy()
        ends = np.array([x.min(), x.max()])
        slope = Line(ends, ends * fit.coefficients.loc[name, "estimate"], GREY, dash="dash")
        label = coefficient_label(fit, fit.columns[place])
        marks: list[Mark] = [scatter(x, y, table.index), slope, smooth(x, y, span)]
        charts.append(panel(axis(f"{label}, given the rest"), axis("outcome, given the rest"), marks))
    return charts

"""Fitted lines over the data, a line per group or value, in panels if need be; and the contour plot."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.arrays import Floats, Mask
from engine.inference.comparison import Value, group_rows
from engine.interaction.effects import named_values, without_interaction
from engine.interaction.margins import Margins
from engine.model.fit import Fit
from ui.views import numbers
from ui.views.blocks import Figure, prose
from ui.views.chart import (
    GREY,
    MOST_POINTS,
    PALETTE,
    Axis,
    Band,
    Chart,
    Line,
    Mark,
    Points,
    Surface,
    colour,
    cut_note,
    thinning_note,
)
from ui.views.effects import capital, ci_level, column_axis, outcome_label
from ui.views.interaction.prediction_scale import PredictionScale
from ui.views.interaction.question import Question
from ui.views.labels import wrapped
from ui.views.plots import categories, scatter, uprights
from ui.views.wording import value_label

MOST_PANELS = 6
_STEPS, _PROFILED_STEPS = 60, 20  # profile limits take several refits each


@dataclass(frozen=True)
class Look:
    """`overlay` adds the model without the interaction."""

    overlay: bool = False
    linear: bool = False
    data: bool = True


def _members(fit: Fit, column: str, values: Mapping[str, Value], grouped: bool) -> list[Mask]:
    """The rows of each group or, for a measurement, those nearest each value."""
    if grouped:
        return [group_rows(fit, column, value) for value in values.values()]
    points = np.array(list(values.values()), float)
    ranked = np.sort(points)
    x = fit.frame[column].to_numpy()
    nearest = np.where(np.isnan(x), -1, np.searchsorted((ranked[1:] + ranked[:-1]) / 2, x))
    return [nearest == place for place in np.searchsorted(ranked, points)]


@dataclass(frozen=True, eq=False)
class _Plot:
    """A measurement goes along the x axis, the exposure by preference; the other variable gives lines."""

    scale: PredictionScale
    look: Look
    third: tuple[str, ...] = ()

    @cached_property
    def groups(self) -> dict[str, dict[str, Value]]:
        question = self.scale.question
        return {name: question.fit.groups(name) for name in (question.exposure, question.modifier)}

    @cached_property
    def columns(self) -> tuple[str, str]:
        exposure, modifier = self.groups
        return (modifier, exposure) if self.groups[exposure] else (exposure, modifier)

    @cached_property
    def series(self) -> dict[str, Value]:
        question = self.scale.question
        return self.groups[self.columns[1]] or question.found.values(question.at)

    @cached_property
    def margins(self) -> list[Margins]:
        fit = self.scale.fit
        fits = [fit, without_interaction(fit, *self.columns)] if self.look.overlay else [fit]
        return [Margins.of(each, *self.columns, *self.third) for each in fits]

    @property
    def draws_data(self) -> bool:
        return self.look.data and not self.scale.relative

    def chart(self, rows: Mask, held: Mapping[str, Value], title: str = "") -> Chart:
        fit = self.scale.fit
        along, by = self.columns
        series = list(self.series.items())[: len(PALETTE)]
        members = _members(fit, by, self.series, bool(self.groups[by]))
        draw = self._dots if self.groups[along] else self._curves
        marks: list[Mark] = []
        rows = rows & fit.frame[along].notna().to_numpy() & ~np.isnan(fit.response.y)  # not those imputed
        for place, (name, value) in enumerate(series):
            name = value_label(fit, by, name)
            legend = name if place else f"{capital(fit.data.label(by))}: {name}"
            marks += draw(members[place] & rows, {**held, by: value}, place, legend)
        if self.look.overlay:
            marks.append(Line([np.nan], [np.nan], GREY, "Without the interaction", 1.8, "dash"))
        marks.sort(key=lambda mark: not (isinstance(mark, Points) and mark.rows is not None))
        x_title = capital(fit.data.title(along))
        x = categories(list(self.groups[along]), x_title, width=16) if self.groups[along] else Axis(x_title)
        y = self.scale.axis
        return Chart(x, replace(y, title=wrapped(y.title, 32)), marks, title, 340)

    def _heights(self, values: Mapping[str, object]) -> tuple[Floats, list[Floats]]:
        """The model's estimates with their limits, and those of any overlay, which has none."""
        main, *overlay = self.margins
        return self.scale.predictions(main, values), [self.scale.estimates(each, values) for each in overlay]

    def _curves(self, rows: Mask, values: Mapping[str, Value], place: int, name: str) -> Iterator[Mark]:
        fit = self.scale.fit
        along, by = self.columns
        tint = colour(place)
        x = fit.frame[along].to_numpy()
        reach = x[rows] if self.groups[by] else x
        if not len(reach):
            return
        grid = np.linspace(np.nanmin(reach), np.nanmax(reach), _PROFILED_STEPS if fit.profile else _STEPS)
        (mean, low, high), plain = self._heights({**values, along: grid})
        yield from (Band(grid, low, high, tint), Line(grid, mean, tint, name))
        yield from (Line(grid, each, tint, width=1.8, dash="dash") for each in plain)
        if not (self.draws_data and rows.any()):
            return
        if self.scale.measured:
            most = max(int(MOST_POINTS * rows.mean()), 60)
            points = scatter(x[rows], self.scale(fit.response.y[rows]), fit.rows[rows], tint, most=most)
            yield replace(points, opacity=0.3, size=5) if fit.n >= 200 else points
            return
        parts = int(np.clip(np.sqrt(min(rows.sum(), 3 * fit.response.y[rows].sum())) / 2, 2, 8))
        bins = np.searchsorted(np.quantile(x[rows], np.arange(1, parts) / parts), x[rows])
        bins = pd.factorize(bins)[0]
        middles = np.bincount(bins, x[rows]) / np.bincount(bins)
        yield Points(middles, self.scale.observed(rows, bins), tint, size=8, symbol="circle-open")

    def _dots(self, rows: Mask, values: Mapping[str, Value], place: int, name: str) -> Iterator[Mark]:
        fit, along, tint = self.scale.fit, self.columns[0], colour(place)
        levels, lines = self.groups[along], min(len(self.series), len(PALETTE))
        x = np.arange(len(levels)) + (place - (lines - 1) / 2) * min(0.06, 0.4 / lines)
        (mean, low, high), plain = self._heights({**values, along: list(levels.values())})
        hover = [numbers.interval(*each, self.scale.relative) for each in zip(mean, low, high, strict=True)]
        yield from (Line(x, mean, tint, name), uprights(x, low, high, tint, width=1.8))
        yield Points(x, mean, tint, size=10, hover=hover)
        yield from (Line(x, each, tint, width=1.8, dash="dash") for each in plain)
        if self.draws_data and rows.any():
            coder, column = fit.layout.coder(along), fit.frame[along][rows]
            if coder.levels:
                bins = pd.Index(levels).get_indexer(coder.levels)[coder.level_codes(column)]
            else:
                bins = (column.to_numpy() == max(levels.values())).astype(int)
            seen = self.scale.observed(rows, bins)
            yield Points(x[: len(seen)], seen, tint, size=16, symbol="circle-open")

    def caption(self) -> str:
        scale = self.scale
        along, by = self.columns
        fit, dots = scale.fit, bool(self.groups[along])
        parts = [f"{'Bars' if dots else 'Bands'} are {ci_level(fit)} intervals."]
        parts.append(scale.caption(along, by, *self.third))
        if self.draws_data and scale.measured and not dots:
            parts.append("" if self.groups[by] else "Each row takes the colour of the nearest line.")
            parts.append(thinning_note(fit.n))
        elif self.draws_data:
            parts.append(f"Rings are as observed{'' if dots else ' in groups of rows'}, without adjustment.")
        if scale.transformed and not scale.linear:
            parts.append(
                f"No interaction would mean parallel lines on the {fit.scale.linear} scale, not on this one."
            )
        return prose(*parts, cut_note(len(self.series), len(PALETTE), "lines"))


def _title(question: Question) -> str:
    return (
        f"{capital(outcome_label(question.fit))} by {question.exposure_label} and {question.modifier_label}"
    )


def lines(question: Question, look: Look) -> Figure:
    plot = _Plot(PredictionScale(question, look.linear), look)
    return Figure(_title(question), (plot.chart(np.ones(question.fit.n, bool), {}),), plot.caption())


def panels(question: Question, look: Look, third: str) -> Figure:
    """The lines at each group, value or quartile of a third predictor, on common axes."""
    fit, plot = question.fit, _Plot(PredictionScale(question, look.linear), look, (third,))
    values = named_values(fit, third)
    members = _members(fit, third, values, bool(fit.groups(third)))
    charts = [
        plot.chart(rows, {third: value}, f"{capital(fit.data.label(third))}: {value_label(fit, third, name)}")
        for (name, value), rows in list(zip(values.items(), members, strict=True))[:MOST_PANELS]
    ]
    # Unseen points at the overall extremes give every panel the same axes.
    marks = [mark for chart in charts for mark in chart.marks]
    x = np.concatenate([np.ravel(m.x) for m in marks if isinstance(m, Points | Line)])
    bands = [edge for mark in marks if isinstance(mark, Band) for edge in (mark.low, mark.high)]
    y = np.concatenate([*bands, *(np.ravel(m.y) for m in marks if isinstance(m, Points | Line))])
    corners = Points([np.nanmin(x), np.nanmax(x)], [np.nanmin(y), np.nanmax(y)], opacity=0)
    caption = prose(plot.caption(), cut_note(len(values), MOST_PANELS, "panels"))
    shared = tuple(replace(chart, marks=[*chart.marks, corners]) for chart in charts)
    title = f"{_title(question)}, split by {fit.data.label(third)}"
    return Figure(title, shared, caption, 2 if len(charts) in (2, 4) else 3)


def contours(question: Question, look: Look) -> Figure:
    """The fitted surface over two measurements."""
    fit, scale = question.fit, PredictionScale(question, look.linear)
    columns = (question.exposure, question.modifier)
    x, y = (fit.frame[column].to_numpy() for column in columns)
    grids = [np.linspace(np.nanmin(values), np.nanmax(values), _STEPS) for values in (x, y)]
    asked = {column: mesh.ravel() for column, mesh in zip(columns, np.meshgrid(*grids), strict=True)}
    models = {"": fit}
    if look.overlay:
        models = {"With the interaction": fit, "Without it": without_interaction(fit, *columns)}
    points = [replace(scatter(x, y, fit.rows, "#1B2430"), size=4, opacity=0.25)] if look.data else []
    axes = [column_axis(fit, c, range=(g[0], g[-1])) for c, g in zip(columns, grids, strict=True)]
    charts = []
    for title, model in models.items():
        z = scale.estimates(Margins.of(model, *columns), asked).reshape(_STEPS, _STEPS)
        surface = Surface(grids[0], grids[1], z, scale.axis.title)
        charts.append(Chart(axes[0], axes[1], [surface, *points], title, 400))
    caption = f"Where there are no rows, the surface is an extrapolation. {scale.caption(*columns)}"
    return Figure(_title(question), tuple(charts), prose(caption, thinning_note(fit.n) if points else ""))

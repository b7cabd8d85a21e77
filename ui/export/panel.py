"""One chart on matplotlib's axes, with labels that clear one another. Lengths are in points."""

from collections.abc import Mapping
from itertools import zip_longest
from math import ceil
from typing import Any, Literal

import numpy as np
from matplotlib import figure, ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN, TICKLEFT
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox, offset_copy

from ui.export.lettering import SIZE, fitted, height, legible, style, width
from ui.export.marks import POINT, draw, draw_label, draw_scale
from ui.views.chart import GREY, Chart, Surface
from ui.views.labels import lines_tall
from ui.views.plots import segments

Ticks = dict[float, str]
Point = tuple[float, ...]
_TITLE = SIZE + 0.5
_LINE = 11.5
_GAP, _TICK = 4.0, 6.0  # between labels; from an axis to its labels
_COLOUR_BAR = 48
_SLANT = 35


def _widest(ticks: Mapping[float, str] | None) -> float:
    return max(map(width, (ticks or {}).values()), default=0)


def least_width(chart: Chart) -> float:
    """Of its cell in a grid."""
    beside, names = (
        _widest({at: text.expandtabs(1) for at, text in chart.beside.items()}),
        len(chart.x.ticks or ()) * chart.x.is_named,
    )
    return 20 + max(_widest(chart.y.ticks), 20) + max(90, _LINE * names, 1.4 * beside) + beside


def _ends(axes: Axes, chart: Chart, which: Literal["x", "y"]) -> list[float]:
    axis = getattr(chart, which)
    ends = sorted(axis.range or getattr(axes, f"get_{which}lim")())
    return sorted(getattr(axes, f"set_{which}lim")(ends[:: -1 if axis.reverse else 1]))


def _ticks(chart: Chart, which: Literal["x", "y"], ends: list[float], room: float) -> Ticks:
    """The axis's own ticks, or round numbers."""
    axis, ticks = getattr(chart, which), chart.ticks(which)
    if ticks is None:
        most = int(np.clip(room / 32, 4 if which == "x" else 6, 8))
        values = ticker.MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(*ends)
        step = (values[1] - values[0]) * (100 if axis.percent else 1)
        form = f"z,.{max(-int(np.floor(np.log10(step) + 1e-9)), 0)}{'%' if axis.percent else 'f'}"
        form = form.replace(",", "") if max(map(abs, ends)) < 1e4 else form  # as years are written
        ticks = {at: format(at, form if 1e-6 < step < 1e9 else "z.10g").replace("-", "−") for at in values}
    slack = 0 if axis.log else 1e-9 * (ends[1] - ends[0])
    inside = {at: legible(text) for at, text in ticks.items() if ends[0] - slack <= at <= ends[1] + slack}
    return {} if axis.hidden else dict(sorted(inside.items()))


def _thinned(ticks: Ticks, places: Any, sizes: Any) -> Ticks:
    """Every tick or every second, third and so on, whichever first leaves room for the labels."""
    for step in range(1, len(ticks)):
        at, size = np.asarray(places)[::step], np.asarray(sizes)[::step]
        if all(abs(np.diff(at)) >= (size[1:] + size[:-1]) / 2):
            return dict(list(ticks.items())[::step])
    return dict(list(ticks.items())[:1])


class Panel:
    """Made with its `left` and `right` margins and how `tall` its plot must be. Once `fit` has given it a
    width, it knows the room that it needs `above` and `below`, and can be placed."""

    def __init__(self, drawing: figure.Figure, chart: Chart, cell: float, shrink: float) -> None:
        self.drawing, self.chart, self.cell = drawing, chart, cell
        self.axes = axes = drawing.add_axes((0, 0, 1, 1))
        axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
        axes.set_axis_off()  # matplotlib's own ticks cost a third of a figure's time
        drawn = [(mark, draw(axes, mark, 2 + at / len(chart.marks))) for at, mark in enumerate(chart.marks)]
        self.named = {mark.name: artist for mark, artist in drawn if getattr(mark, "name", "")}  # type: ignore[union-attr]
        self.surfaces = [(mark, artist) for mark, artist in drawn if isinstance(mark, Surface) and artist]
        axes.autoscale_view()
        self.x_ends = _ends(axes, chart, "x")
        self.tall = max(chart.height * POINT * shrink - (2 * _GAP if chart.x.hidden else 36), 12)
        self._sides()

    def _along(self, which: Literal["x", "y"], ticks: Ticks, length: float) -> Any:
        """How far along the plot each tick is."""
        points = np.repeat(np.array(list(ticks), float)[:, None], 2, axis=1)
        return length * (self.axes.transScale + self.axes.transLimits).transform(points)[:, "xy".index(which)]

    def _write(self, text: str, at: Point, shift: Point, frame: Any = None, **look: Any) -> None:
        """`shift` is from a point in `frame`, which by default runs from 0 to 1 over the plot."""
        place = offset_copy(frame or self.axes.transAxes, self.drawing, shift[0], shift[1], "points")
        self.axes.text(at[0], at[1], text, transform=place, **style(text) | look)

    def _axis(self, which: Literal["x", "y"], ticks: Ticks, **look: Any) -> None:
        """Its line, its grid, and its ticks with their labels."""
        axis, frame = getattr(self.chart, which), getattr(self.axes, f"get_{which}axis_transform")()
        way = 1 if which == "x" else -1  # all is written for x, and turned round for y

        def line(along: Any, out: Any, frame: Any, **look: Any) -> None:
            self.axes.add_artist(Line2D(*(along, out)[::way], transform=frame, clip_on=False, **look))

        if axis.hidden:
            return
        at, ink = np.array(list(ticks), float), {"color": GREY, "linewidth": 0.6, "markeredgewidth": 0.6}
        line([0, 1], [0, 0], self.axes.transAxes, **ink)
        line(at, 0 * at, frame, linestyle="", marker=TICKDOWN if way > 0 else TICKLEFT, markersize=2.5, **ink)
        if axis.ticks is None:
            line(segments(at, at), segments(0 * at, 1), frame, color="#E8EAED", linewidth=0.5, zorder=0.5)
        for place, text in ticks.items():
            self._write(text, (place, 0)[::way], (0, -_TICK)[::way], frame, **look)

    def _sides(self) -> None:
        chart, ends = self.chart, _ends(self.axes, self.chart, "y")
        ticks = _ticks(chart, "y", ends, self.tall)
        cells = {at: text.split("\t") for at, text in chart.beside.items()}
        columns = [
            {at: fitted(text, 0.45 * self.cell) for at, text in zip(cells, column, strict=True)}
            for column in zip_longest(*cells.values(), fillvalue="")
        ]
        starts = _TICK + np.cumsum([0, *(_widest(column) + 2 * _GAP for column in columns)])
        self.right = starts[-1] + (-_GAP if columns else _GAP)
        if chart.y.ticks is None:
            ticks = _thinned(ticks, self._along("y", ticks, self.tall), [_LINE] * len(ticks))
        else:
            room = (0.8 if columns[1:] else 0.7) * self.cell - self.right
            ticks = {at: fitted(text, room) for at, text in ticks.items()}
            rows = max(lines_tall(each, ends[1] - ends[0]) for each in (ticks, *columns))
            self.tall = max(self.tall, height("A") * rows)
        title = "" if chart.y.hidden else fitted(chart.y.title, self.tall + 10, _TITLE)
        self._axis("y", ticks, ha="right", va="center")
        out = _widest(ticks) + _TICK + _GAP
        self._write(
            title, (0, 0.5), (-out, 0), fontsize=_TITLE, rotation=90, ha="right", va="center", ma="center"
        )
        for column, start in zip(columns, starts, strict=False):
            for at, text in column.items():
                self._write(text, (1, at), (start, 0), self.axes.get_yaxis_transform(), va="center")
        self.under = [
            (
                line,
                at,
                fitted(text, (0.3 if side == "right" else 0.6) * self.cell, SIZE, not line, 1),
                side,
                shift,
            )
            for line, at, text, side, shift in chart.texts_under()
        ]
        names = [width(text) - 0.75 * shift for _, _, text, side, shift in self.under if side == "right"]
        self.left = _GAP + max([0 if chart.y.hidden else out + height(title, _TITLE), *names])
        self.right += sum(_COLOUR_BAR + height(self._scale_title(mark)) for mark, _ in self.surfaces)

    def _scale_title(self, surface: Surface) -> str:
        return fitted(surface.title, self.tall)

    def fit(self, left: float, right: float) -> None:
        self.start, self.wide = left, max(self.cell - left - right, 40)
        self.below = self._below() + 2 * _GAP
        room = self.cell - left - _GAP
        legend = self._legend(room) if self.named else 0
        title = fitted(self.chart.title, room, _TITLE, True)
        self._write(title, (0, 1), (0, legend + _GAP), va="bottom", **style(title, _TITLE, True))
        self.above = legend + height(title, _TITLE) + 7

    def _below(self) -> float:
        """Names are wrapped, slanted or stood upright, whichever first fits. Numbers are thinned."""
        chart, turn = self.chart, dict[str, Any](ha="center", va="top")
        ticks = _ticks(chart, "x", self.x_ends, self.wide)
        places = self._along("x", ticks, self.wide)
        slot = min(abs(np.diff(places)), default=self.wide) - _GAP
        words = max(
            (width(word) for text in ticks.values() for word in text.split() if word.isascii()), default=0
        )
        if chart.x.is_named and _widest(ticks) > slot and (words > slot or slot < 30):
            ticks = {at: fitted(text.replace("\n", " "), 100, most=1) for at, text in ticks.items()}
            reach = np.cos(np.radians(_SLANT)) * _widest(ticks)
            angle = _SLANT if slot > 14 and reach < self.start + min(places) - _GAP else 90
            turn = {"rotation": angle, "ha": "right", "va": "center", "rotation_mode": "anchor"}
            ticks = _thinned(ticks, places, [SIZE + 1] * len(ticks))
            deep = np.sin(np.radians(angle)) * _widest(ticks) + _GAP
        else:
            ticks = {at: fitted(text, slot) if chart.x.is_named else text for at, text in ticks.items()}
            cells = [(at, text) for _, at, text, side, _ in self.under if side == "center"]
            sizes = np.array(
                [max(width(t) for a, t in [*cells, tick] if a == tick[0]) for tick in ticks.items()]
            )
            seen = (self.start + places >= sizes / 2) & (self.start + places + sizes / 2 <= self.cell)
            ticks = {at: text for (at, text), kept in zip(ticks.items(), seen, strict=True) if kept}
            ticks = _thinned(ticks, places[seen], sizes[seen] + _GAP - 0.01)
            deep = max(map(height, ticks.values()), default=0)
        around = 2 * min(self.start, self.cell - self.start - self.wide)
        title = "" if chart.x.hidden else fitted(chart.x.title, self.wide + around - _GAP, _TITLE)
        self._axis("x", ticks, **turn)
        self._write(title, (0.5, 0), (0, -_TICK - deep - _GAP), fontsize=_TITLE, ha="center", va="top")
        deep = 0 if chart.x.hidden else _TICK + deep + _GAP + height(title, _TITLE)
        for line, at, text, side, shift in self.under:
            if side != "center" or at in ticks:
                place, look = (0.75 * shift, -deep - _LINE * (line + 1)), style(text, bold=not line)
                self._write(text, (at, 0), place, self.axes.get_xaxis_transform(), ha=side, **look)
        return deep + _LINE * len(chart.under)

    def _legend(self, room: float) -> float:
        """Above the plot. Returns its height."""
        key = 3.3 * SIZE  # the symbol, and the space around it
        names = [fitted(name, room - key) for name in self.named]
        sizes, across = [width(name) + key for name in names], len(names)
        while across > 1 and sum(map(max, np.array_split(sizes, across))) > room:
            across = ceil(len(names) / (ceil(len(names) / across) + 1)) if across > 6 else across - 1
        legend = self.axes.legend(
            self.named.values(), ["."] * len(names), loc="lower left", bbox_to_anchor=(0, 1), ncols=across,
            frameon=False, fontsize=SIZE, borderaxespad=0.1, borderpad=0.2, handlelength=1.5,
            handletextpad=0.5, columnspacing=1.2, labelspacing=0.3,
        )  # fmt: skip
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **style(name))
        return legend.get_window_extent().height * 72 / self.drawing.dpi

    def place(self, left: float, bottom: float, tall: float) -> None:
        """The cell's left edge, and the plot's bottom and height."""
        drawing = self.drawing
        plot = np.array([left + self.start, bottom, self.wide, tall])
        self.axes.set_position(tuple(plot / np.tile(72 * drawing.get_size_inches(), 2)))
        for mark, filled in self.surfaces:
            bar = self.axes.inset_axes((1 + _GAP / self.wide, 0, _TICK / self.wide, 1))
            draw_scale(filled, bar, self._scale_title(mark))
        labels = (draw_label(self.axes, mark, self.wide - 2 * _GAP) for mark in self.chart.marks)
        _part(list(filter(None, labels)), self.axes.bbox, drawing.dpi / 72)


def _part(labels: list[Annotation], plot: Bbox, point: float) -> None:
    """Move each label into the plot, then up or down to the nearest place clear of those before it."""
    taken: list[Bbox] = []
    for label in labels:
        box = label.get_window_extent().padded(point * (4 if label.get_bbox_patch() else 0.3))
        across = max(plot.x0 - box.x0, min(plot.x1 - box.x1, 0))
        low, high = plot.y0 - box.y0, plot.y1 - box.y1
        least = max(low, min(high, 0))
        edges = [shift for other in taken for shift in (other.y1 - box.y0 + 1, other.y0 - box.y1 - 1)]
        shifts = [least, *sorted((each for each in edges if low <= each <= high), key=abs)]
        up = next((each for each in shifts if not box.translated(across, each).count_overlaps(taken)), least)
        label.xyann = (label.xyann[0] + across / point, label.xyann[1] + up / point)
        taken.append(box.translated(across, up))

"""Draws a `Figure` with matplotlib, for files. Without pyplot or global settings, it is safe in threads."""

import io
import textwrap
import zlib
from functools import cache
from math import ceil
from typing import Any, Literal

import numpy as np
from matplotlib import figure, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from ui.export.document import printable
from ui.export.marks import INK, POINT, draw
from ui.views.blocks import Figure
from ui.views.chart import Chart

WIDTH = 6.5  # inches: the text of a page
_DPI = 300
_TALLEST = 30.0
_SIZE, _LINE = 8.0, 11.5
_OTHER_SCRIPTS = (
    "Arial Unicode MS", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic",
    "Hiragino Sans", "WenQuanYi Zen Hei", "Nirmala UI", "Leelawadee UI",
)  # fmt: skip


@cache
def _fonts() -> list[str]:
    """matplotlib's own font, then any on this machine that have the scripts it lacks."""
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)]


def _style(size: float = _SIZE) -> dict[str, Any]:
    """Text between two dollar signs would otherwise be read as mathematics."""
    return {"parse_math": False, "fontfamily": _fonts(), "fontsize": size, "color": INK}


def _wrapped(text: str, inches: float) -> str:
    width = max(int(inches * 15), 12)
    return "\n".join(
        textwrap.fill(line, width, max_lines=4, placeholder="…") for line in printable(text).split("\n")
    )


def _axis(axes: Axes, chart: Chart, which: Literal["x", "y"], inches: float) -> None:
    axis, drawn = (chart.x, axes.xaxis) if which == "x" else (chart.y, axes.yaxis)
    ends = sorted(axis.range or getattr(axes, f"get_{which}lim")())
    drawn.set_minor_locator(ticker.NullLocator())
    if (ticks := chart.ticks(which)) is not None:
        if axis.ticks is None:
            ticks = {at: text for at, text in ticks.items() if ends[0] <= at <= ends[1]}
            ticks = dict(list(ticks.items())[:: ceil(len(ticks) / (2.2 * inches)) or 1])
        texts = [printable(text) for text in ticks.values()]
        longest = max((len(line) for text in texts for line in text.split("\n")), default=0)
        crowded = which == "x" and axis.ticks is not None and (longest + 1) * len(texts) > 13 * inches
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        texts = [_wrapped(text, 1.3) for text in texts] if crowded else texts
        drawn.set_ticks(list(ticks), texts, **_style(), **slant)
    elif axis.log:
        drawn.set_major_formatter("{x:g}")
    else:
        drawn.set_major_locator(
            ticker.MaxNLocator(int(np.clip(2 * inches, 4 if which == "x" else 6, 8)), steps=[1, 2, 5, 10])
        )
        drawn.set_major_formatter(
            (lambda x, _: f"{100 * x:z.6g}%") if axis.percent else ticker.ScalarFormatter(False)
        )
    getattr(axes, f"set_{which}lim")(ends[:: -1 if axis.reverse else 1])
    drawn.set_label_text(_wrapped(axis.title, inches), **_style(_SIZE + 0.5))
    drawn.get_offset_text().set_fontsize(_SIZE)
    drawn.set_visible(not axis.hidden)
    axes.spines["bottom" if which == "x" else "left"].set_visible(not axis.hidden)
    if axis.ticks is None:
        drawn.grid(color="#E8EAED", linewidth=0.5)


def _chart(axes: Axes, chart: Chart, width: float, height: float) -> int:
    """Returns the number of lines in its legend."""
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set(color="#8A9099", linewidth=0.6)
    axes.tick_params(labelsize=_SIZE, labelcolor=INK, color="#8A9099", length=2.5, width=0.6)
    named = {}
    for order, mark in enumerate(chart.marks):
        artist = draw(axes, mark, 2 + order / len(chart.marks), _style())
        if name := getattr(mark, "name", ""):
            named[_wrapped(name, 0.65 * width)] = artist
    axes.autoscale_view()
    _axis(axes, chart, "x", width * (0.5 if chart.beside else 0.85))
    _axis(axes, chart, "y", height * 0.8)
    for at, text in chart.beside.items():
        place = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        axes.annotate(printable(text), (1, at), (6, 0), va="center", **place, **_style())  # type: ignore[arg-type]
    for line, at, text, side, shift in chart.texts_under():
        place = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points", "ha": side}
        look = _style() | {"fontweight": "normal" if line else "bold", "annotation_clip": False}
        axes.annotate(printable(text), (at, 0), (0.75 * shift, -42 - _LINE * line), **place, **look)  # type: ignore[arg-type]
    return _legend(axes, named, width) if named else 0


def _legend(axes: Axes, named: dict[str, Any], width: float) -> int:
    """Above the chart. Returns its number of rows."""
    across = len(named)
    if sum(len(name) + 6 for name in named) > 14 * width:
        across = max(int(14 * width) // (max(map(len, named)) + 6), 1)
    legend = axes.legend(
        named.values(), ["."] * len(named), loc="lower left", bbox_to_anchor=(0, 1), ncols=across,
        frameon=False, fontsize=_SIZE, borderaxespad=0.1, borderpad=0.2, handlelength=1.5,
        handletextpad=0.5, columnspacing=1.2, labelspacing=0.3,
    )  # fmt: skip
    for text, name in zip(legend.get_texts(), named, strict=True):
        text.set(text=name, **_style())
    return ceil(len(named) / across) + sum(name.count("\n") for name in named)


def _across(charts: tuple[Chart, ...], columns: int) -> int:
    """A page is narrower than a screen, so charts with intervals written beside them get a row each."""
    crowded = any(len(text) > 10 for chart in charts for text in chart.beside.values())
    return 1 if crowded else max(min(columns, len(charts), 3), 1)


def _canvas(charts: tuple[Chart, ...], columns: int) -> FigureCanvasAgg:
    across = _across(charts, columns)
    rows = [charts[first : first + across] for first in range(0, len(charts), across)]
    shrink = 1.0 if across == 1 else 0.85
    heights = [
        max(
            (chart.height * POINT * shrink + _LINE * len(chart.under)) / 72 + 0.2 * bool(chart.title)
            for chart in row
        )
        for row in rows
    ]
    layout = ConstrainedLayoutEngine()
    drawing = figure.Figure((WIDTH, min(sum(heights), _TALLEST) or 1), _DPI, layout=layout)
    canvas = FigureCanvasAgg(drawing)
    grid = drawing.add_gridspec(max(len(rows), 1), across, height_ratios=heights or None)
    for place, row in enumerate(rows):
        panels = [(drawing.add_subplot(grid[place, column]), chart) for column, chart in enumerate(row)]
        above = 5 + _LINE * max(_chart(axes, chart, WIDTH / across, heights[place]) for axes, chart in panels)
        for axes, chart in panels:
            title = _wrapped(chart.title, 0.75 * WIDTH / across)
            axes.set_title(title, loc="left", pad=above, y=1, fontweight="bold", **_style(_SIZE + 0.5))
    layout.execute(drawing)  # left to `savefig`, the layout would cost a second drawing
    drawing.set_layout_engine("none")
    return canvas


def png(charts: tuple[Chart, ...], columns: int) -> bytes:
    canvas, file = _canvas(charts, columns), io.BytesIO()
    canvas.draw()
    # Charts are mostly runs of one colour, which this strategy packs in half the time.
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.save(file, "png", dpi=(_DPI, _DPI), compress_type=zlib.Z_RLE)
    return file.getvalue()


def figure_image(block: Figure, kind: str) -> bytes:
    """`kind` is "png" or "svg". The title and caption are left to the document."""
    if kind == "png":
        return png(block.charts, block.columns)
    file = io.BytesIO()
    _canvas(block.charts, block.columns).print_figure(file, format=kind, metadata={"Date": None})
    return file.getvalue()

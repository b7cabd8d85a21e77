"""Draws a `Figure` with matplotlib, for files. Without pyplot or global settings, it is safe in threads.

Lengths are in points. Labels are measured first, and each plot gets the room that they leave.
"""

import io
import zlib

import numpy as np
from matplotlib import figure
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ui.export.panel import Panel, least_width
from ui.views.blocks import Figure
from ui.views.chart import Chart

WIDTH = 6.5  # inches: the text of a page
_DPI = 300
_MOST_PIXELS_HIGH = 9000


def _across(charts: tuple[Chart, ...], columns: int) -> int:
    """A page is narrower than a screen, so charts with long or many labels get more of a row."""
    fitting = int(72 * WIDTH // max(map(least_width, charts), default=1))
    return max(min(columns, len(charts), 3, fitting), 1)


def _canvas(charts: tuple[Chart, ...], columns: int) -> FigureCanvasAgg:
    drawing, across = figure.Figure(dpi=_DPI), _across(charts, columns)
    canvas, cell = FigureCanvasAgg(drawing), 72 * WIDTH / across
    rows = [charts[first : first + across] for first in range(0, len(charts), across)]
    grid = [[Panel(drawing, chart, cell, 1.0 if across == 1 else 0.85) for chart in row] for row in rows]
    # Plots line up: those of a column share their sides, and those of a row their top and bottom.
    for column in range(across):
        panels = [row[column] for row in grid if column < len(row)]
        for panel in panels:
            panel.fit(max(each.left for each in panels), max(each.right for each in panels))
    heights = [np.max([(each.above, each.tall, each.below) for each in row], axis=0) for row in grid]
    top = whole = float(np.sum(heights)) or 72
    drawing.set_size_inches(WIDTH, whole / 72)
    drawing.set_dpi(min(_DPI, 72 * _MOST_PIXELS_HIGH // whole))
    for row, (above, tall, below) in zip(grid, heights, strict=True):
        top -= above + tall + below
        for column, panel in enumerate(row):
            panel.place(column * cell, top + below, tall)
    return canvas


def png(charts: tuple[Chart, ...], columns: int) -> bytes:
    canvas, file = _canvas(charts, columns), io.BytesIO()
    canvas.draw()
    # Charts are mostly runs of one colour, which this strategy packs in half the time.
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.save(file, "png", dpi=(canvas.figure.dpi,) * 2, compress_type=zlib.Z_RLE)
    return file.getvalue()


def figure_image(block: Figure, kind: str) -> bytes:
    """`kind` is "png" or "svg". The title and caption are left to the document."""
    if kind == "png":
        return png(block.charts, block.columns)
    file = io.BytesIO()
    _canvas(block.charts, block.columns).print_figure(file, format=kind, metadata={"Date": None})
    return file.getvalue()

"""Each kind of mark on matplotlib's axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.text import Annotation

from ui.export.lettering import INK, SIZE, fitted, style
from ui.views import chart as c

POINT = 0.6  # printer's points to one pixel of the screen's chart
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
_SYMBOLS = {"circle": "o", "circle-open": "o", "square": "s", "diamond": "D", "tick": "|"}
_SIDES = {
    "centre": ("center", "center", (0, 0)),
    "left": ("right", "center", (-4, 0)),
    "right": ("left", "center", (4, 0)),
    "above": ("center", "bottom", (0, 3)),
    "below": ("center", "top", (0, -3)),
}


def _floats(*columns: c.Numbers) -> list[Any]:
    """What is infinite is not drawn, as on screen."""
    arrays = (np.asarray(values, float) for values in columns)
    return [np.where(np.isfinite(values), values, np.nan) for values in arrays]


def _points(axes: Axes, mark: c.Points, order: float) -> Any:
    hollow = mark.symbol == "circle-open"
    x, y, size = _floats(mark.x, mark.y, mark.size)
    edges: dict[str, Any] = {} if mark.symbol == "tick" else {"edgecolors": mark.colour}  # a stroke has none
    return axes.scatter(
        x, y, (size * POINT) ** 2, marker=_SYMBOLS[mark.symbol], alpha=mark.opacity, zorder=order,
        facecolors="none" if hollow else mark.colour, linewidths=0.9 * (hollow or not edges), **edges,
    )  # fmt: skip


def _bars(axes: Axes, mark: c.Bars, order: float) -> Any:
    position, length, width, base = _floats(mark.position, mark.length, mark.width, mark.base)
    bars = (axes.barh if mark.horizontal else axes.bar)(
        position, length, width, base, color=mark.colour, alpha=mark.opacity, linewidth=0, zorder=order
    )
    for bar in bars if base.any() else ():  # a box's edge, unlike zero, is no place for the axis to end
        bar.sticky_edges.x.clear()
        bar.sticky_edges.y.clear()
    return bars


def _surface(axes: Axes, mark: c.Surface) -> Any:
    x, y, z = _floats(mark.x, mark.y, mark.z)
    if not np.isfinite(z).any():
        return None
    filled = axes.contourf(x, y, z, 10, cmap=LinearSegmentedColormap.from_list("surface", c.SURFACE_SHADES))
    lines = axes.contour(x, y, z, filled.levels, colors=INK, linewidths=0.4, linestyles="solid")
    axes.clabel(lines, fontsize=7, fmt="%g")
    return filled


def draw_scale(filled: Any, bar: Axes, title: str) -> None:
    """A surface's colours."""
    bar.figure.colorbar(filled, bar).set_label(title, **style(title))
    bar.tick_params(labelsize=SIZE)


def _rule(axes: Axes, mark: c.Rule) -> None:
    upright = mark.axis == "x"
    if mark.until is None:
        line = axes.axvline if upright else axes.axhline
        line(mark.value, color=mark.colour, linewidth=0.8, linestyle=_DASHES[mark.dash], zorder=3)
    else:
        span = axes.axvspan if upright else axes.axhspan
        span(mark.value, mark.until, color=mark.colour, alpha=0.12, linewidth=0)


def draw_label(axes: Axes, mark: c.Mark, room: float) -> Annotation | None:
    """A mark's words, if it has any, at most `room` points wide."""
    look: dict[str, Any]
    match mark:
        case c.Rule(axis="x") if mark.label:
            text, size, at, shift = mark.label, 7.0, (mark.value, 1.0), (2, -1)
            look = {"xycoords": ("data", "axes fraction"), "va": "top"}
        case c.Rule() if mark.label:
            text, size, at, shift = mark.label, 7.0, (1.0, mark.value), (0, 2)
            look = {"xycoords": ("axes fraction", "data"), "ha": "right"}
        case c.Text() if np.isfinite([mark.x, mark.y]).all():
            text, size, at = mark.text, mark.size * POINT, (mark.x, mark.y)
            across, along, shift = _SIDES[mark.side]
            frame = {"boxstyle": "round,pad=0.45", "fc": "#F6F7F8", "ec": mark.box, "linewidth": 0.9}
            look = {"ha": across, "va": along, "bbox": frame if mark.box else None}
        case _:
            return None
    text = fitted(text, room, size, most=max(4, text.count("\n") + 2))
    look |= style(text, size) | {"color": mark.colour or INK}
    return axes.annotate(text, at, shift, textcoords="offset points", zorder=5, annotation_clip=True, **look)


def _arrow(axes: Axes, mark: c.Arrow) -> None:
    head = {"arrowstyle": "-|>", "mutation_scale": 9, "shrinkA": 0, "shrinkB": 0}
    look = head | {"color": mark.colour, "linewidth": mark.width * POINT}
    axes.annotate("", mark.end, mark.start, arrowprops=look, annotation_clip=False, zorder=4)


def draw(axes: Axes, mark: c.Mark, order: float) -> Any:
    """All but its words. Returns what stands for the mark in a legend."""
    match mark:
        case c.Points():
            return _points(axes, mark, order)
        case c.Line():
            return axes.plot(
                *_floats(mark.x, mark.y),
                color=mark.colour,
                linewidth=mark.width * POINT,
                alpha=mark.opacity,
                linestyle=_DASHES[mark.dash],
                drawstyle="steps-post" if mark.step else "default",
                zorder=order,
            )[0]
        case c.Band():
            x, low, high = _floats(mark.x, mark.low, mark.high)
            return axes.fill_between(
                x, low, high, color=mark.colour, alpha=mark.opacity, linewidth=0,
                step="post" if mark.step else None, zorder=order,
            )  # fmt: skip
        case c.Bars():
            return _bars(axes, mark, order)
        case c.Surface():
            return _surface(axes, mark)
        case c.Rule():
            return _rule(axes, mark)
        case c.Text():
            return axes.update_datalim([(mark.x, mark.y)])
        case c.Arrow():
            return _arrow(axes, mark)
    raise TypeError(f"There is no drawing for a {type(mark).__name__}.")

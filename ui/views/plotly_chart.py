"""Draws a `Chart` with Plotly. This is the one place where text is escaped for Plotly."""

import html
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go

from ui.views import chart as c
from ui.views.labels import letters, lines_tall, wrapped

Plotly = dict[str, Any]  # a part of a figure
_GRID = "rgba(128,128,128,0.16)"
_LETTER, _LINE, _AXIS = 6.8, 19, 58  # pixels
_PHONE = 44  # letters across
_MOST_WRAPPED = 6  # names along an axis; more are kept to one line each
_SIDES = {
    "centre": {},
    "left": {"xanchor": "right", "xshift": -5},
    "right": {"xanchor": "left", "xshift": 5},
    "above": {"yanchor": "bottom", "yshift": 4},
    "below": {"yanchor": "top", "yshift": -4},
}
_LEGEND = {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemsizing": "constant"}


def escaped(text: str) -> str:
    """Plotly reads HTML, `%{...}` templates and `$...$` mathematics."""
    safe = html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
    return safe.replace("\n", "<br>")


def _within(text: str, width: int = _PHONE) -> str:
    return wrapped(text, width) if letters(text) > width else text


def _array(values: Any) -> Any:
    return np.asarray(values, float) if np.ndim(values) else float(values)


def _points(mark: c.Points, chart: c.Chart) -> Plotly:
    symbol = mark.symbol.replace("tick", "line-ns-open")
    marker = {"color": mark.colour, "size": _array(mark.size), "symbol": symbol, "opacity": mark.opacity}
    trace = {
        "mode": "markers",
        "x": _array(mark.x),
        "y": _array(mark.y),
        "marker": marker | {"line": {"width": 1.5 if "open" in symbol else 0}},
        "unselected": {"marker": {"opacity": mark.opacity}},
        "hoverinfo": "x+y",
    }
    if mark.rows is None:
        return trace | _hover(mark.hover)
    trace["customdata"] = np.asarray(mark.rows).tolist()
    place = ", ".join(f"%{{{way}:.4~g}}" for way in "xy" if not getattr(chart, way).is_named)
    trace["hovertemplate"] = f"Row %{{customdata}}<br>{place}<extra></extra>"
    return trace | _hover(mark.hover, "Row %{customdata}<br>")


def _hover(texts: Iterable[str] | None, opening: str = "") -> Plotly:
    if texts is None:
        return {}
    template = opening + "%{text}<extra></extra>"
    return {"text": list(map(escaped, texts)), "hovertemplate": template, "hoverinfo": "text"}


def _line(mark: c.Line) -> Plotly:
    shape = "hv" if mark.step else "linear"
    line = {"color": mark.colour, "width": mark.width, "dash": mark.dash, "shape": shape}
    return {"mode": "lines", "x": _array(mark.x), "y": _array(mark.y), "line": line, "opacity": mark.opacity}


def _band(mark: c.Band) -> Plotly:
    known = np.isfinite(_array(mark.low)) & np.isfinite(_array(mark.high))
    x, low, high = (_array(values)[known] for values in (mark.x, mark.low, mark.high))
    if mark.step:
        x, low, high = np.repeat(x, 2)[1:], np.repeat(low, 2)[:-1], np.repeat(high, 2)[:-1]
    outline = {"x": np.r_[x, x[::-1]], "y": np.r_[low, high[::-1]]}
    return outline | {"mode": "none", "fill": "toself", "fillcolor": mark.colour, "opacity": mark.opacity}


def _bars(mark: c.Bars) -> Plotly:
    along, across, orientation = ("x", "y", "h") if mark.horizontal else ("y", "x", "v")
    sizes = {along: mark.length, across: mark.position, "width": mark.width, "base": mark.base}
    look = {"marker": {"color": mark.colour, "line": {"width": 0}}, "opacity": mark.opacity}
    trace = {"type": "bar", "orientation": orientation, "textposition": "none", **look}
    return trace | {name: _array(values) for name, values in sizes.items()} | _hover(mark.hover)


def _surface(mark: c.Surface) -> Plotly:
    return {
        "type": "contour",
        **{axis: _array(getattr(mark, axis)) for axis in "xyz"},
        "colorscale": list(zip((0, 0.5, 1), c.SURFACE_SHADES, strict=True)),
        "colorbar": {"title": {"text": escaped(mark.title), "side": "right"}, "thickness": 12},
        "contours": {"showlabels": True, "labelfont": {"color": "#1B2430"}},
        "hovertemplate": "%{x:.4~g}, %{y:.4~g}: %{z:.4~g}<extra></extra>",
    }


_TRACES: dict[type, Any] = {c.Line: _line, c.Band: _band, c.Bars: _bars}


def _trace(mark: c.Mark, chart: c.Chart) -> Plotly:
    name = escaped(_within(getattr(mark, "name", "")))
    usual = {"type": "scatter", "name": name, "showlegend": bool(name), "hoverinfo": "skip"}
    return usual | (_points(mark, chart) if isinstance(mark, c.Points) else _TRACES[type(mark)](mark))


def _ticks(ticks: Mapping[float, str]) -> Plotly:
    return {"tickvals": list(map(float, ticks)), "ticktext": list(map(escaped, ticks.values()))}


def _position(axis: c.Axis, value: float) -> float:
    """Annotations and ranges, unlike data, are given in logarithms on a log axis."""
    return float(np.log10(max(value, 1e-300))) if axis.log else float(value)


def _axis(chart: c.Chart, which: Literal["x", "y"]) -> Plotly:
    axis = chart.x if which == "x" else chart.y
    ticks = chart.ticks(which)
    result: Plotly = {
        "type": "log" if axis.log else "linear",
        "visible": not axis.hidden,
        "tickfont": {"size": 13},
        "showgrid": axis.ticks is None,
        "gridcolor": _GRID,
        "zeroline": False,
        "automargin": True,
        "autotickangles": [0, 90],  # slanted, the last label would run off the chart and be dropped
        "exponentformat": "power",
    }
    if axis.title:  # Plotly keeps room even for an empty one
        result["title"] = {"text": escaped(axis.title), "font": {"size": 14}, "standoff": 14}
    if ticks is not None:
        result |= _ticks(ticks)
    if axis.percent:
        result["tickformat"] = ".1~%"
    if axis.range:
        low, high = (_position(axis, end) for end in axis.range)
        result["range"] = [high, low] if axis.reverse else [low, high]
    elif axis.reverse:
        result["autorange"] = "reversed"
    return result


def _room_under(chart: c.Chart) -> int:
    return _LINE * len(chart.under) + 8 if chart.under else 0


def _under(chart: c.Chart) -> Iterator[Plotly]:
    top = _AXIS + _LINE * chart.x.title.count("\n")
    for line, at, text, side, shift in chart.texts_under():
        place = {"x": at, "xanchor": side, "xshift": shift, "y": 0, "yref": "paper", "yanchor": "top"}
        look = {"showarrow": False, "borderpad": 0, "font": {"size": 13, "weight": 400 if line else 600}}
        look |= {"name": f"line {line}"}  # for labels.js
        yield {"text": escaped(text), "yshift": -top - _LINE * line, **place, **look}


def _margins(chart: c.Chart, legend: bool) -> dict[str, float]:
    """A little over the room that the labels need. To make more, Plotly would draw everything again."""

    def across(labels: Iterable[str]) -> float:
        return _LETTER * max(map(letters, labels), default=0) + 21

    def title(axis: c.Axis) -> float:
        return 14 + _LINE * (axis.title.count("\n") + 1) if axis.title else 0

    sides, under = chart.ticks("y"), (chart.ticks("x") or {}).values()
    left = across(["−0.02"] if sides is None else sides.values()) + title(chart.y)
    below = 10 + _LINE * max((label.count("\n") + 1 for label in under), default=1) + title(chart.x)
    names = [name + cells[0] for name, cells in chart.under if cells]
    return {
        "l": 4 if chart.y.hidden else max(left, across(names)),
        "b": 4 if chart.x.hidden else below + _room_under(chart),
        "r": across(chart.beside.values()),
        "t": 46 if legend else 20,
    }


def _with_room(chart: c.Chart) -> c.Chart:
    """With titles that fit, and the height that its labels need. What depends on the screen's width is
    left to `assets/labels.js`."""
    x, y, tall = chart.x, chart.y, chart.height - _AXIS - _LINE
    names = [name for mark in chart.marks if (name := getattr(mark, "name", ""))]
    if y.ticks is not None and y.range:
        rows = max(lines_tall(each, y.range[1] - y.range[0]) for each in (y.ticks, chart.beside))
        tall = max(tall, int(17 * rows) + _LINE * len(names))
    x, y = replace(x, title=_within(x.title)), replace(y, title=_within(y.title, max(tall // 7, 20)))
    more = _LINE * x.title.count("\n")
    if sum(letters(name) + 6 for name in names) > 2 * _PHONE:
        more += _LINE * "\n".join(map(_within, names)).count("\n")
    if x.ticks and x.is_named and sum(map(letters, x.ticks.values())) > _PHONE:  # Plotly may turn them
        many = len(x.ticks) > _MOST_WRAPPED
        ticks = {at: wrapped(text, 24, 1) if many else _within(text, 16) for at, text in x.ticks.items()}
        x, more = replace(x, ticks=ticks), more + 4 * max(map(letters, ticks.values()))
    return replace(chart, x=x, y=y, height=tall + _AXIS + _LINE + more)


def _rule(rule: c.Rule) -> Plotly:
    on = rule.axis
    other = "y" if rule.axis == "x" else "x"
    end = rule.value if rule.until is None else rule.until
    shape: Plotly = {f"{on}ref": on, f"{on}0": float(rule.value), f"{on}1": float(end)}
    shape |= {f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}
    if rule.until is None:
        return shape | {"type": "line", "line": {"color": rule.colour, "width": 1.3, "dash": rule.dash}}
    shading = {"fillcolor": rule.colour, "opacity": 0.12, "line": {"width": 0}, "layer": "below"}
    return shape | shading | {"type": "rect"}


def _rule_label(chart: c.Chart, rule: c.Rule) -> Plotly:
    label = {"text": escaped(rule.label), "font": {"size": 12, "color": rule.colour}, "showarrow": False}
    if rule.axis == "x":
        x = _position(chart.x, rule.value)
        return label | {"x": x, "y": 1, "yref": "paper", "xanchor": "left", "yanchor": "top"}
    y = _position(chart.y, rule.value)
    return label | {"x": 1, "y": y, "xref": "paper", "xanchor": "right", "yanchor": "bottom"}


def _arrow(chart: c.Chart, mark: c.Arrow) -> Plotly:
    tail = {"ax": _position(chart.x, mark.start[0]), "ay": _position(chart.y, mark.start[1])}
    head = {"x": _position(chart.x, mark.end[0]), "y": _position(chart.y, mark.end[1])}
    look = {"text": "", "arrowhead": 2, "arrowwidth": mark.width, "arrowcolor": mark.colour}
    return tail | head | look | {"axref": "x", "ayref": "y"}


def _text(chart: c.Chart, mark: c.Text) -> Plotly:
    font = {"size": mark.size} | ({"color": mark.colour} if mark.colour else {})
    text = mark.text if mark.box or "\n" in mark.text else _within(mark.text)
    note = {"text": escaped(text), "font": font, "showarrow": False}
    point = {"x": _position(chart.x, mark.x), "y": _position(chart.y, mark.y)}
    anchors = {"xanchor": "center", "yanchor": "middle", **_SIDES[mark.side]}
    frame = {"bordercolor": mark.box, "borderwidth": 1.5, "borderpad": 6, "bgcolor": "rgba(128,128,128,0.08)"}
    return note | point | anchors | (frame if mark.box else {})


def _packed(part: Any) -> Any:
    """With its arrays as bytes, which Plotly's script reads faster than digits."""
    if isinstance(part, dict):
        return {name: _packed(value) for name, value in part.items()}
    if not (isinstance(part, np.ndarray) and part.size):
        return part
    packed = {"dtype": "f8", "bdata": b64encode(part.astype("<f8").tobytes()).decode()}
    return packed | ({"shape": ", ".join(map(str, part.shape))} if part.ndim > 1 else {})


class Ready(go.Figure):
    """A figure that is only to be sent. Plotly would check and copy each of its parts, which takes longer
    than the rest of a page. The tests check them instead."""

    def __init__(self, parts: Plotly) -> None:
        self._parts = parts

    def to_dict(self) -> Plotly:
        return self._parts


def plotly_figure(chart: c.Chart) -> Plotly:
    chart = _with_room(chart)
    traces, shapes, notes = [], [], []
    for mark in chart.marks:
        match mark:
            case c.Rule():
                shapes.append(_rule(mark) | ({"layer": "below"} if chart.estimates_at else {}))
                if mark.label:
                    notes.append(_rule_label(chart, mark))
            case c.Text():
                notes.append(_text(chart, mark))
            case c.Arrow():
                notes.append(_arrow(chart, mark))
            case c.Surface():
                traces.append(_surface(mark))
            case _:
                traces.append(_trace(mark, chart))
    legend = any(trace.get("showlegend") for trace in traces)
    layout = {
        "xaxis": _axis(chart, "x"),
        "yaxis": _axis(chart, "y"),
        "shapes": shapes,
        "annotations": [*notes, *_under(chart)],
        "height": chart.height + _room_under(chart),
        "margin": _margins(chart, legend),
        "legend": _LEGEND | {"font": {"size": 13}},
        "showlegend": legend,
        "barmode": "overlay",
        "hovermode": "closest",
        "dragmode": False,  # so that a finger on the chart scrolls the page
        "template": {},
    }
    if chart.beside:
        on_the_right = {"overlaying": "y", "side": "right", "matches": "y"}
        untitled = replace(chart, y=replace(chart.y, title=""))
        layout["yaxis2"] = _axis(untitled, "y") | _ticks(chart.beside) | on_the_right
        traces.append({"type": "scatter", "x": [None], "y": [None], "yaxis": "y2", "showlegend": False})
        if chart.estimates_at:  # for labels.js
            layout["meta"] = {"sides": _margins(chart, legend), "rows": list(chart.estimates_at)}
    return {"data": list(map(_packed, traces)), "layout": layout}

"""Draws a `Chart` with Plotly. This is the one place where text is escaped for Plotly."""

import html
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go

from ui.views import chart as c

_GRID = "rgba(128,128,128,0.16)"
_LETTER, _LINE, _AXIS = 6.2, 19, 58  # pixels
_SIDES = {
    "centre": {},
    "left": {"xanchor": "right", "xshift": -5},
    "right": {"xanchor": "left", "xshift": 5},
    "above": {"yanchor": "bottom", "yshift": 4},
    "below": {"yanchor": "top", "yshift": -4},
}


def escaped(text: str) -> str:
    """Plotly reads HTML, `%{...}` templates and `$...$` mathematics."""
    safe = html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
    return safe.replace("\n", "<br>")


def _array(values: Any) -> Any:
    return np.asarray(values, float) if np.ndim(values) else float(values)


def _trace(mark: c.Points | c.Line | c.Band | c.Bars) -> dict[str, Any]:
    trace: dict[str, Any] = {
        "type": "scatter",
        "name": escaped(mark.name),
        "showlegend": bool(mark.name),
        "hoverinfo": "skip",
    }
    match mark:
        case c.Points():
            marker = {
                "color": mark.colour,
                "size": _array(mark.size),
                "symbol": (symbol := mark.symbol.replace("tick", "line-ns-open")),
                "opacity": mark.opacity,
            }
            trace |= {
                "x": _array(mark.x),
                "y": _array(mark.y),
                "mode": "markers",
                "marker": marker | {"line": {"width": int("open" in symbol) * 1.5}},
            }
            trace |= {"hoverinfo": "x+y", "unselected": {"marker": {"opacity": mark.opacity}}}
            if mark.rows is not None:
                trace["customdata"] = np.asarray(mark.rows).tolist()
                trace["hovertemplate"] = "Row %{customdata}<br>%{x:.4~g}, %{y:.4~g}<extra></extra>"
        case c.Line():
            line = {
                "color": mark.colour,
                "width": mark.width,
                "dash": mark.dash,
                "shape": "hv" if mark.step else "linear",
            }
            trace |= {
                "x": _array(mark.x),
                "y": _array(mark.y),
                "mode": "lines",
                "line": line,
                "opacity": mark.opacity,
            }
        case c.Band():
            known = np.isfinite(_array(mark.low)) & np.isfinite(_array(mark.high))
            x, low, high = (_array(values)[known] for values in (mark.x, mark.low, mark.high))
            if mark.step:
                x, low, high = np.repeat(x, 2)[1:], np.repeat(low, 2)[:-1], np.repeat(high, 2)[:-1]
            trace |= {"x": np.r_[x, x[::-1]], "y": np.r_[low, high[::-1]], "mode": "none", "fill": "toself"}
            trace |= {"fillcolor": mark.colour, "opacity": mark.opacity}
        case c.Bars():
            along, across = "xy" if mark.horizontal else "yx"
            trace |= {
                "type": "bar",
                along: _array(mark.length),
                across: _array(mark.position),
                "textposition": "none",
            }
            trace |= {
                "orientation": "h" if mark.horizontal else "v",
                "width": _array(mark.width),
                "base": _array(mark.base),
            }
            trace["marker"] = {"color": mark.colour, "opacity": mark.opacity, "line": {"width": 0}}
    if (hover := getattr(mark, "hover", None)) is not None:
        row = "Row %{customdata}<br>" if "customdata" in trace else ""
        trace |= {
            "text": [escaped(text) for text in hover],
            "hovertemplate": row + "%{text}<extra></extra>",
            "hoverinfo": "text",
        }
    return trace


def _surface(mark: c.Surface) -> dict[str, Any]:
    colours = [c.BLUE, "#F2F2F2", c.ORANGE] if mark.diverging else ["#EDF4FA", c.SKY, c.BLUE]
    trace = {
        "type": "contour" if mark.contours else "heatmap",
        **{axis: _array(getattr(mark, axis)) for axis in "xyz"},
        "colorscale": list(zip((0, 0.5, 1), colours, strict=True)),
        "showscale": mark.colour_bar,
        "colorbar": {"title": {"text": escaped(mark.title), "side": "right"}, "thickness": 12},
        "hovertemplate": "%{x:.4~g}, %{y:.4~g}: %{z:.4~g}<extra></extra>",
    }
    if mark.contours:
        trace["contours"] = {"showlabels": True, "labelfont": {"color": "#1B2430"}}
    return trace | ({"zmid": 0} if mark.diverging else {})


def _position(axis: c.Axis, value: float) -> float:
    """Annotations and ranges, unlike data, are given in logarithms on a log axis."""
    return float(np.log10(max(value, 1e-300))) if axis.log else float(value)


def _axis(chart: c.Chart, which: Literal["x", "y"]) -> dict[str, Any]:
    axis, ticks = chart.x if which == "x" else chart.y, chart.ticks(which)
    result: dict[str, Any] = {
        "title": {"text": escaped(axis.title), "font": {"size": 14}, "standoff": 14},
        "type": "log" if axis.log else "linear",
        "visible": not axis.hidden,
        "tickfont": {"size": 13},
        "showgrid": axis.ticks is None,
        "gridcolor": _GRID,
        "zeroline": False,
        "automargin": True,
        "exponentformat": "power",
    }
    if ticks is not None:
        result |= {
            "tickvals": [float(at) for at in ticks],
            "ticktext": [escaped(text) for text in ticks.values()],
        }
    if axis.percent:
        result["tickformat"] = ".1~%"
    if axis.range:
        result["range"] = [_position(axis, end) for end in axis.range][:: -1 if axis.reverse else 1]
    elif axis.reverse:
        result["autorange"] = "reversed"
    return result


def _room_under(chart: c.Chart) -> int:
    return _LINE * len(chart.under) + 8 if chart.under else 0


def _under(chart: c.Chart) -> Iterator[dict[str, Any]]:
    for line, at, text, side, shift in chart.texts_under():
        place = {"x": at, "xanchor": side, "xshift": shift, "y": 0, "yref": "paper", "yanchor": "top"}
        look = {"showarrow": False, "borderpad": 0, "font": {"size": 13, "weight": 400 if line else 600}}
        yield {"text": escaped(text), "yshift": -_AXIS - _LINE * line, **place, **look}


def _margins(chart: c.Chart, legend: bool) -> dict[str, float]:
    """About the room that the labels need. If they need more, Plotly makes it by drawing everything again."""

    def lines(labels: Iterable[str]) -> list[str]:
        return [line for label in labels for line in label.split("\n")]

    def across(labels: Iterable[str]) -> float:
        return _LETTER * max(map(len, lines(labels)), default=0) + 12

    def title(axis: c.Axis) -> float:
        return 8 + _LINE * len(lines([axis.title])) if axis.title else 0

    sides, under = chart.ticks("y"), (chart.ticks("x") or {}).values()
    left = across(["−0.02"] if sides is None else sides.values()) + title(chart.y)
    below = 8 + _LINE * max((len(lines([label])) for label in under), default=1) + title(chart.x)
    names = [name + cells[0] for name, cells in chart.under if cells]
    return {
        "l": 4 if chart.y.hidden else max(left, across(names)),
        "b": 4 if chart.x.hidden else below + _room_under(chart),
        "r": across(chart.beside.values()),
        "t": 42 if legend else 8,
    }


def _rule(chart: c.Chart, rule: c.Rule) -> tuple[dict[str, Any], dict[str, Any]]:
    on, other = ("x", "y") if rule.axis == "x" else ("y", "x")
    end = rule.value if rule.until is None else rule.until
    shape = {
        f"{on}ref": on,
        f"{on}0": float(rule.value),
        f"{on}1": float(end),
        f"{other}ref": "paper",
        f"{other}0": 0,
        f"{other}1": 1,
    }
    if rule.until is None:
        shape |= {"type": "line", "line": {"color": rule.colour, "width": 1.3, "dash": rule.dash}}
    else:
        shape |= {
            "type": "rect",
            "fillcolor": rule.colour,
            "opacity": 0.12,
            "line": {"width": 0},
            "layer": "below",
        }
    label = {
        on: _position(getattr(chart, on), rule.value),
        f"{other}ref": "paper",
        other: 1,
        "showarrow": False,
    }
    label |= {"xanchor": "left", "yanchor": "top"} if on == "x" else {"xanchor": "right", "yanchor": "bottom"}
    return shape, label | {"text": escaped(rule.label), "font": {"size": 12, "color": rule.colour}}


def _annotation(chart: c.Chart, mark: c.Text | c.Arrow) -> dict[str, Any]:
    x, y = (mark.x, mark.y) if isinstance(mark, c.Text) else mark.end
    note: dict[str, Any] = {"x": _position(chart.x, x), "y": _position(chart.y, y)}
    if isinstance(mark, c.Arrow):
        note |= {
            "ax": _position(chart.x, mark.start[0]),
            "ay": _position(chart.y, mark.start[1]),
            "axref": "x",
            "ayref": "y",
        }
        note |= {
            "text": "",
            "arrowhead": 2,
            "startarrowhead": 2,
            "arrowwidth": mark.width,
            "arrowcolor": mark.colour,
        }
        return note | {
            "arrowside": "end+start" if mark.both_ways else "end",
            "standoff": mark.gap,
            "startstandoff": mark.gap,
        }
    note |= {
        "text": escaped(mark.text),
        "showarrow": False,
        "xanchor": "center",
        "yanchor": "middle",
        **_SIDES[mark.side],
    }
    note["font"] = {"size": mark.size} | ({"color": mark.colour} if mark.colour else {})
    if mark.box:
        note |= {
            "bordercolor": mark.box,
            "borderwidth": 1.5,
            "borderpad": 6,
            "bgcolor": "rgba(128,128,128,0.08)",
        }
    return note


def plotly_figure(chart: c.Chart) -> go.Figure:
    traces, shapes, notes = [], [], []
    for mark in chart.marks:
        if isinstance(mark, c.Rule):
            shape, label = _rule(chart, mark)
            shapes.append(shape)
            notes += [label] if mark.label else []
        elif isinstance(mark, c.Text | c.Arrow):
            notes.append(_annotation(chart, mark))
        else:
            traces.append(_surface(mark) if isinstance(mark, c.Surface) else _trace(mark))
    legend = any(trace.get("showlegend") for trace in traces)
    layout = {
        "xaxis": _axis(chart, "x"),
        "yaxis": _axis(chart, "y"),
        "shapes": shapes,
        "annotations": [*notes, *_under(chart)],
        "height": chart.height + _room_under(chart),
        "margin": _margins(chart, legend),
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "font": {"size": 13},
            "itemsizing": "constant",
        },
        "showlegend": legend,
        "barmode": "overlay",
        "hovermode": "closest",
        "dragmode": False,  # so that a finger on the chart scrolls the page
        "template": {},
    }
    if chart.beside:
        ticks = {
            "tickvals": [float(at) for at in chart.beside],
            "ticktext": [escaped(text) for text in chart.beside.values()],
        }
        layout["yaxis2"] = (
            _axis(chart, "y")
            | ticks
            | {"overlaying": "y", "side": "right", "matches": "y", "title": {"text": ""}}
        )
        traces.append({"type": "scatter", "x": [None], "y": [None], "yaxis": "y2", "showlegend": False})
    # Validating costs more than the rest of a page, and the tests do it instead.
    return go.Figure({"data": traces, "layout": layout}, _validate=False)

"""Charts that several views need, built from marks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

import numpy as np

from engine.arrays import Floats, Mask
from ui.views import numbers
from ui.views.chart import (
    BLUE,
    MOST_POINTS,
    Arrow,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Numbers,
    Points,
    Rule,
    thinned,
)
from ui.views.labels import wrapped

_HUGE = 6  # times the width of a forest plot's usual interval
_LOOKS = {200: (0.7, 7), 700: (0.45, 5.5), math.inf: (0.32, 5)}  # opacity and size, below so many points


def categories(names: Sequence[str], title: str = "", reverse: bool = False, width: int = 28) -> Axis:
    """An axis with `names` at 0, 1, 2, …"""
    ticks: dict[float, str] = {place: wrapped(name, width) for place, name in enumerate(names)}
    return Axis(title, range=(-0.6, len(names) - 0.4), ticks=ticks, reverse=reverse)


def segments(*ends: Numbers) -> Floats:
    """Interleave starts and ends with NaN, so that one `Line` draws them as separate segments."""
    return np.column_stack(np.broadcast_arrays(*ends, np.nan)).ravel()


def uprights(x: Numbers, low: Numbers, high: Numbers, colour: str = BLUE, **style: Any) -> Line:
    """An interval at each x."""
    return Line(segments(x, x), segments(low, high), colour, **style)


def crossbars(y: Numbers, low: Numbers, high: Numbers, colour: str = BLUE, **style: Any) -> Line:
    """An interval at each y."""
    return Line(segments(low, high), segments(y, y), colour, **style)


def scatter(
    x: Floats, y: Floats, rows: Numbers, colour: str = BLUE, name: str = "", most: int = MOST_POINTS
) -> Points:
    """The data's points, bounded in number and fainter the more there are. Caption it with
    `thinning_note`."""
    known = np.flatnonzero(~(np.isnan(x) | np.isnan(y)))
    drawn = known[thinned(np.asarray(x)[known], np.asarray(y)[known], most=most)]
    opacity, size = next(look for limit, look in _LOOKS.items() if len(drawn) < limit)
    x, y, rows = (np.asarray(values)[drawn] for values in (x, y, rows))
    return Points(x, y, colour, name, size, opacity, rows=rows)


def bins(edges: Floats, heights: Numbers, fill: float = 1.0, **style: Any) -> Bars:
    """A bar between each two edges, over this share of its room."""
    return Bars((edges[1:] + edges[:-1]) / 2, heights, width=fill * np.diff(edges), **style)


def histogram(values: Floats) -> Bars:
    heights, edges = np.histogram(values, int(np.clip(np.sqrt(len(values)), 6, 40)))
    return bins(edges, heights, 0.95, opacity=0.6)


def beyond_whiskers(values: Floats, quartiles: Sequence[float] | None = None) -> Mask:
    first, third = quartiles or np.quantile(values, [0.25, 0.75])
    return (values < first - 1.5 * (third - first)) | (values > third + 1.5 * (third - first))


def box(
    values: Floats, position: float, rows: Numbers, horizontal: bool = False, most: int = 300
) -> list[Mark]:
    """Tukey's box plot. Of over `most` points beyond the whiskers, the furthest are drawn and a random
    sample, so that the dots are dense where the rows are."""
    first, median, third = np.quantile(values, [0.25, 0.5, 0.75])
    beyond = beyond_whiskers(values, (first, third))
    low, high = values[~beyond].min(), values[~beyond].max()
    outside = np.flatnonzero(beyond)
    outside = outside[thinned(values[outside], most=most)]
    along = segments([low, third, median], [first, high, median])
    across = position + segments([0, 0, -0.25], [0, 0, 0.25])
    dots, level = values[outside], np.full(len(outside), position)
    x, y = (dots, level) if horizontal else (level, dots)
    return [
        Bars([position], [third - first], width=0.5, base=first, horizontal=horizontal, opacity=0.35),
        Line(along, across, width=1.8) if horizontal else Line(across, along, width=1.8),
        Points(x, y, size=5, opacity=0.55, rows=np.asarray(rows)[outside]),
    ]


def joined(boxes: Sequence[Sequence[Any]]) -> list[Mark]:
    """Several `box` plots of one style as one set of marks, which a browser draws much sooner."""

    def join(place: int, *fields: str) -> Mark:
        marks = [each[place] for each in boxes]
        return replace(marks[0], **{name: np.hstack([getattr(m, name) for m in marks]) for name in fields})

    if not boxes:
        return []
    return [join(0, "position", "length", "base"), join(1, "x", "y"), join(2, "x", "y", "rows")]


@dataclass(frozen=True)
class ForestRow:
    """An estimate and its limits as shown (ratios already exponentiated). Without one, a heading."""

    label: str
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    colour: str = BLUE
    summary: bool = False  # drawn as a diamond
    text: str | None = None  # replaces the interval written beside it


def padded(values: Floats, *also: float, room: float = 0.06) -> tuple[float, float]:
    """A range that holds the values and any reference lines, with a margin for their labels."""
    low, high = np.nanmin(np.r_[values, also]), np.nanmax(np.r_[values, also])
    gap = room * (high - low or 1)
    return float(low - gap), float(high + gap)


def _forest_span(ends: Floats, summaries: Mask, ratio: bool, null: bool) -> tuple[float, float] | None:
    """The least and greatest values drawn, from each row's estimate and limits on the linear scale. A huge
    interval would squash the rest, so it is cut. The yardstick is the middle interval or a diamond's, if
    wider. Differences without a diamond may be in any units, and are never cut."""
    widths = ends[:, 2] - ends[:, 1]
    diamonds = widths[summaries & (widths > 0)]
    yardstick = diamonds.max() if len(diamonds) else math.log(4) if ratio else math.inf
    yardstick = max(yardstick, median_low(widths[widths > 0].tolist() or [0]))
    sound, every = (np.append(each, [0.0] * null) for each in (ends[~(widths > _HUGE * yardstick)], ends))
    sound, every = sound[np.isfinite(sound)], every[np.isfinite(every)]
    if len(sound):
        every = every.clip(sound.min() - yardstick, sound.max() + yardstick)
    return (float(every.min()), float(every.max())) if len(every) and np.ptp(every) else None


def forest(
    rows: Sequence[ForestRow], axis_title: str, ratio: bool, title: str = "", null: bool = True
) -> Chart:
    """`null` draws the line of no association."""
    marks: list[Mark] = [Rule("x", float(ratio))] if null else []
    beside: dict[float, str] = {
        place: row.text if row.text is not None else numbers.interval(row.estimate, row.low, row.high, ratio)
        for place, row in enumerate(rows)
        if row.text is not None or np.isfinite(row.estimate)
    }
    ends = np.array([(row.estimate, row.low, row.high) for row in rows], float).reshape(-1, 3)
    linear = np.log(ends.clip(1e-260, 1e260)) if ratio else ends
    shown = math.exp if ratio else float
    limits = None
    if span := _forest_span(linear, np.array([row.summary for row in rows], bool), ratio, null):
        low, high = padded(np.array(span), room=0.04)
        limits, shaft = (shown(low), shown(high)), 0.06 * (high - low)
        for side, (end, tail) in enumerate([(span[0], span[0] + shaft), (span[1], span[1] - shaft)]):
            for at in np.flatnonzero(linear[:, 2] > end if side else linear[:, 1] < end).tolist():
                marks.append(Arrow((shown(tail), at), (shown(end), at), rows[at].colour))
        outside = (linear < span[0]) | (linear > span[1])
        ends = np.where(outside, ends.clip(shown(span[0]), shown(span[1])), ends)
        ends[outside[:, 0], 0] = np.nan
    for colour, summary in dict.fromkeys((row.colour, row.summary) for row in rows):
        places = [at for at, row in enumerate(rows) if (row.colour, row.summary) == (colour, summary)]
        estimate, lows, highs = ends[places].T
        hover = [f"{rows[at].label}\n{beside.get(at, '')}" for at in places]
        points = Points(estimate, places, colour, size=10, symbol="square", hover=hover)
        marks.append(crossbars(places, lows, highs, colour))
        marks.append(replace(points, size=14, symbol="diamond") if summary else points)
    y = categories([row.label for row in rows], reverse=True)
    lines = max((text.count("\n") + 1 for text in (y.ticks or {}).values()), default=1)
    height = (101 if len(axis_title) > 44 else 85) + (18 + 13 * lines) * len(rows)
    x = Axis(wrapped(axis_title, 44), ratio, limits)
    filled = [at for at, row in enumerate(rows) if not np.isnan(row.estimate)]
    return Chart(x, y, marks, title, height, beside, estimates_at=filled)

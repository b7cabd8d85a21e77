"""A chart as plain data: two numeric axes and a few kinds of mark.

Plotly draws it on screen and matplotlib in files, so the two agree. Categories are numbered positions with
`Axis.ticks`. All text is plain, and a newline breaks a line.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from engine.arrays import Floats, Ints

# Okabe and Ito's colours, which colour-blind readers can tell apart, in shades that suit light and dark.
BLUE = "#1F7DC0"
ORANGE = "#D9661F"
GREEN = "#009E73"
PINK = "#CC79A7"
SKY = "#56B4E9"
GOLD = "#D9A400"
GREY = "#8A9099"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, GOLD, "#8F6BC8", GREY)
SURFACE_SHADES = ("#EDF4FA", SKY, BLUE)
MOST_POINTS = 1500

Numbers = Any  # anything that `numpy.asarray` takes
Dash = Literal["solid", "dash", "dot"]


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


@dataclass(frozen=True)
class Axis:
    """`range` is in the data's units, on a log axis too. `reverse` puts the lowest value at the top."""

    title: str = ""
    log: bool = False
    range: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None
    percent: bool = False
    reverse: bool = False
    hidden: bool = False

    @property
    def is_named(self) -> bool:
        """Whether its ticks are names. Unlike numbers, they cannot be told from their neighbours."""
        return any(letter.isalpha() for text in (self.ticks or {}).values() for letter in text)


@dataclass(frozen=True, eq=False)
class Points:
    """`rows` are the data's row numbers, which hovering names and selecting returns. A `name` enters the
    legend."""

    x: Numbers
    y: Numbers
    colour: str = BLUE
    name: str = ""
    size: Numbers = 6
    opacity: float = 1.0
    symbol: Literal["circle", "circle-open", "square", "diamond", "tick"] = "circle"
    rows: Numbers | None = None
    hover: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Line:
    """NaN breaks the line, so one mark can hold many segments. A `step` holds each value until the next."""

    x: Numbers
    y: Numbers
    colour: str = BLUE
    name: str = ""
    width: float = 2.5
    dash: Dash = "solid"
    opacity: float = 1.0
    step: bool = False


@dataclass(frozen=True, eq=False)
class Band:
    x: Numbers
    low: Numbers
    high: Numbers
    colour: str = BLUE
    name: str = ""
    opacity: float = 0.18
    step: bool = False


@dataclass(frozen=True, eq=False)
class Bars:
    """Bars of `length` from `base`, centred on `position`."""

    position: Numbers
    length: Numbers
    colour: str = BLUE
    name: str = ""
    width: Numbers = 0.7
    base: Numbers = 0.0
    horizontal: bool = False
    opacity: float = 0.85
    hover: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Surface:
    """Filled and labelled contours of `z`, which is (y, x)."""

    x: Numbers
    y: Numbers
    z: Numbers
    title: str = ""


@dataclass(frozen=True)
class Rule:
    """A line across the whole chart at `value` on an axis or, with `until`, a shaded stretch."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""
    colour: str = GREY
    dash: Dash = "dash"
    until: float | None = None


@dataclass(frozen=True)
class Text:
    """`side` is where the text lies from its point. Without a `colour` it takes the page's; `box` frames
    it."""

    x: float
    y: float
    text: str
    side: Literal["centre", "left", "right", "above", "below"] = "centre"
    colour: str | None = None
    size: int = 13
    box: str | None = None


@dataclass(frozen=True)
class Arrow:
    start: tuple[float, float]
    end: tuple[float, float]
    colour: str = GREY
    width: float = 1.8


Mark = Points | Line | Band | Bars | Surface | Rule | Text | Arrow


@dataclass(frozen=True, eq=False)
class Chart:
    """`beside` writes text to the right of the chart at positions on the y axis, as in a forest plot; in a
    file, tabs part it into columns. `under` writes lines below it: each a name, with a text for each tick of
    the x axis, or with none as a heading. `estimates_at` are a forest plot's rows that are no heading."""

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    title: str = ""
    height: int = 360
    beside: Mapping[float, str] = field(default_factory=dict)
    under: Sequence[tuple[str, Sequence[str]]] = ()
    estimates_at: Sequence[int] = ()

    def texts_under(self) -> Iterator[tuple[int, float, str, Literal["left", "center", "right"], float]]:
        """Each text's line, its place on the x axis, the text, its alignment and its shift in pixels."""
        ticks = list(self.x.ticks or ())
        half = 3.6 * max((len(cells[0]) for _, cells in self.under if cells), default=0)
        for line, (name, cells) in enumerate(self.under):
            if name and cells:
                yield line, ticks[0], name, "right", -half - 8
            elif name:
                yield line, ticks[0], name, "left", -half
            yield from ((line, at, cell, "center", 0) for at, cell in zip(ticks, cells, strict=False))

    @property
    def shows_rows(self) -> bool:
        return any(isinstance(mark, Points) and mark.rows is not None for mark in self.marks)

    def ticks(self, which: Literal["x", "y"]) -> Mapping[float, str] | None:
        """An axis's own ticks or, on a log axis, round ratios that span the marks."""
        axis = self.x if which == "x" else self.y
        if axis.ticks is not None or not axis.log:
            return axis.ticks
        parts = [getattr(mark, which) for mark in self.marks if isinstance(mark, Points | Line)]
        parts += [mark.value for mark in self.marks if isinstance(mark, Rule) and mark.axis == which]
        parts += [[m.low, m.high] if which == "y" else m.x for m in self.marks if isinstance(m, Band)]
        values = np.concatenate([np.empty(0), *map(np.ravel, [axis.range] if axis.range else parts)])
        values = values[np.isfinite(values) & (values > 0)]
        if not len(values):
            return None
        return {tick: f"{tick:,.10g}" for tick in _ratio_ticks(values.min(), values.max())}


def _round_step(least: float) -> float:
    power = 10 ** np.floor(np.log10(least))
    return next(size * power for size in (1, 2, 5, 10) if size * power >= least)


def round_ticks(low: float, high: float, most: int) -> Floats:
    """Round values from `low` to `high`, with at most so many steps between them."""
    step = _round_step((high - low) / (most + 0.99))
    return np.round(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step, 12) + 0.0


def _ratio_ticks(low: float, high: float) -> Floats:
    low, high = max(low, 1e-300), min(high, 1e300)
    if high / low < 3:
        step = _round_step(max(high - low, 1e-6 * high) / 6)
        return np.arange(max(np.floor(low / step), 1), np.ceil(high / step) + 1) * step
    decades = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    if high / low > 300:
        return 10.0 ** decades[decades % np.ceil(len(decades) / 7) == 0]
    steps = (1, 1.5, 2, 3, 5, 7) if high / low < 12 else (1, 2, 5)
    return np.outer(10.0**decades, steps).ravel()


def thinned(*columns: Floats, most: int = MOST_POINTS) -> Ints:
    """Positions of the rows to draw: all of them, or both extremes of each column and a seeded sample."""
    size = len(columns[0])
    if size <= most:
        return np.arange(size)
    tail = max(1, most // (20 * len(columns)))
    ends = [np.argpartition(column, (tail, size - tail)) for column in map(np.asarray, columns)]
    extremes = np.concatenate([np.r_[order[:tail], order[-tail:]] for order in ends])
    return np.union1d(extremes, np.random.default_rng(0).choice(size, most - len(extremes), replace=False))


def thinning_note(size: int, most: int = MOST_POINTS) -> str:
    """The caption that goes with `thinned`; empty if nothing was left out."""
    if size <= most:
        return ""
    return f"Computed on all {size:,} points; about {most:,} are drawn, the extremes always among them."


def cut_note(total: int, most: int, things: str) -> str:
    """The caption for a figure that has room for only the first few; empty if nothing was left out."""
    return f"The first {most} of {total} {things} are drawn." if total > most else ""

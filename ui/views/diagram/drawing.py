"""A causal diagram drawn in layers, causes above their effects.

Heights are in pixels, so arrows meet the boxes' edges at any width of the page.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, pairwise
from statistics import fmean

import numpy as np

from engine.arrays import Floats
from engine.diagram.diagram import Diagram, Edge
from engine.diagram.paths import reach
from ui.views.chart import GREY, Arrow, Axis, Chart, Dash, Line, Mark, Text

MOST_DRAWN = 40
_WIDTH = 640  # the narrowest page, in pixels, at which boxes must not touch
_LETTER, _LINE, _SWEEPS = 6.8, 17, 12
_JUNCTION = ("junction",)
Route = list[Hashable]  # nodes in order, along an arrow or across a layer
Steps = Sequence[tuple[Hashable, Hashable]]


@dataclass(frozen=True)
class Box:
    text: str
    colour: str

    @property
    def width(self) -> float:
        return _LETTER * max(map(len, self.text.split("\n"))) + 18

    @property
    def height(self) -> float:
        return _LINE * (self.text.count("\n") + 1) + 16


@dataclass(frozen=True)
class _Link:
    start: Hashable
    end: Hashable
    colour: str = GREY
    head: bool = True
    carries: bool = False  # a half of the arrow that modifiers point at


def _layers(nodes: Sequence[Hashable], pairs: Steps, width: Mapping) -> dict:
    """Counted from the bottom: each node as low as its effects and the room in a layer allow."""
    children: dict[Hashable, list[Hashable]] = {node: [] for node in nodes}
    for start, end in pairs:
        if start in reach(children, [end]):  # an arrow that closes a cycle is drawn upwards
            start, end = end, start
        children[start].append(end)
    layer: dict[Hashable, int] = {}
    used: dict[int, float] = defaultdict(float)

    def place(node: Hashable) -> int:
        if node not in layer:
            height = max(map(place, children[node]), default=-1) + 1
            while used[height] and used[height] + width[node] > 0.8 * _WIDTH:
                height += 1
            layer[node], used[height] = height, used[height] + width[node]
        return layer[node]

    for node in nodes:
        place(node)
    return layer


def _middle(near: Mapping, place: Mapping, node: Hashable) -> float:
    """The mean place of a node's neighbours, or its own if it has none."""
    return fmean(place[other] for other in near[node] or [node])


def _ordered(rows: list[Route], steps: Steps, layer: Mapping) -> list[list]:
    """Sweep up and down, sorting layers by their neighbours' mean place; keep the fewest crossings."""
    place = {node: (at + 0.5) / len(row) for row in rows for at, node in enumerate(row)}
    above, below, between = defaultdict(list), defaultdict(list), defaultdict(list)
    for step in steps:
        low, high = sorted(step, key=layer.__getitem__)
        above[low].append(high)
        below[high].append(low)
        between[layer[low]].append((low, high))
    best, fewest = rows, np.inf
    for sweep in range(_SWEEPS):
        rows = [list(row) for row in rows]
        near, in_order = (above, rows[::-1]) if sweep % 2 else (below, rows)
        for row in in_order:
            row.sort(key=partial(_middle, near, place))
            place |= {node: (at + 0.5) / len(row) for at, node in enumerate(row)}
        crossings = sum(
            (place[a] - place[c]) * (place[b] - place[d]) < 0
            for pairs in between.values()
            for (a, b), (c, d) in combinations(pairs, 2)
        )
        if crossings < fewest:
            best, fewest = rows, crossings
    return best


def _across(rows: list[Route], steps: Steps, width: Mapping) -> dict:
    """Each node as near its neighbours' mean as the order and the widths allow: an isotonic regression."""
    from scipy.optimize import isotonic_regression

    near = defaultdict(list)
    for start, end in steps:
        near[start].append(end)
        near[end].append(start)
    widths = [np.array([width[node] for node in row]) for row in rows]
    packed = [np.cumsum(each) - each / 2 for each in widths]
    x: dict[Hashable, float] = {}
    for row, least in zip(rows, packed, strict=True):
        x.update(zip(row, least - least.mean(), strict=True))
    for _ in range(_SWEEPS):
        for row, least in zip(rows, packed, strict=True):
            wanted = np.array([_middle(near, x, node) for node in row])
            pulls = [max(len(near[node]), 1) for node in row]
            x |= dict(zip(row, isotonic_regression(wanted - least, weights=pulls).x + least, strict=True))
    return x


def _rounded(points: Floats) -> Floats:
    """A line through the middle of each segment, curving towards each corner."""
    t = np.linspace(0, 1, 10)[:, None]
    corners = zip(points, points[1:], points[2:], strict=False)
    bends = [(1 - t) ** 2 * (a + b) / 2 + 2 * t * (1 - t) * b + t**2 * (b + c) / 2 for a, b, c in corners]
    return np.vstack([points[0], *bends])


def _links(
    diagram: Diagram, tints: Mapping[Edge, str], modified: Edge | None, modifiers: Mapping[str, str]
) -> Iterator[_Link]:
    for edge in diagram.edges:
        tint = tints.get(edge, GREY)
        if edge.both_ways:
            yield from (_Link(edge, edge.cause, tint), _Link(edge, edge.effect, tint))
        elif edge == modified and modifiers:
            yield from (
                _Link(edge.cause, _JUNCTION, tint, head=False, carries=True),
                _Link(_JUNCTION, edge.effect, tint, carries=True),
            )
            yield from (_Link(name, _JUNCTION, colour) for name, colour in modifiers.items())
        else:
            yield _Link(edge.cause, edge.effect, tint)


def drawing(
    diagram: Diagram,
    boxes: Mapping[str, Box],
    tints: Mapping[Edge, str],
    modified: Edge | None,
    modifiers: Mapping[str, str],
) -> Chart:
    """`tints` colours arrows. Each of `modifiers` gets an arrow of its colour onto the `modified` one."""
    links = list(_links(diagram, tints, modified, modifiers))
    nodes = list(dict.fromkeys([*boxes, *(end for link in links for end in (link.start, link.end))]))
    width: dict[Hashable, float] = defaultdict(lambda: 16.0, {n: box.width + 16 for n, box in boxes.items()})
    width[_JUNCTION] = 60
    width |= {edge: 50 for edge in diagram.edges if edge.both_ways}
    layer = _layers(nodes, [(link.start, link.end) for link in links], width)
    routes = []
    for link in links:  # a waypoint in each layer that a link passes keeps it clear of the boxes
        first, last = layer[link.start], layer[link.end]
        passed = range(first, last, 1 if last > first else -1)[1:]
        layer |= {(link, height): height for height in passed}
        routes.append([link.start, *((link, height) for height in passed), link.end])
    steps = [step for route in routes for step in pairwise(route)]
    rows = [[node for node in layer if layer[node] == height] for height in range(max(layer.values()) + 1)]
    rows = _ordered(rows, steps, layer)
    # The modified arrow counts many times over, so that it stays straight where the others meet it.
    held = [
        step for link, route in zip(links, routes, strict=True) if link.carries for step in pairwise(route)
    ]
    x = _across(rows, [*steps, *held * 20], width)
    tall = [max((boxes[n].height for n in row if isinstance(n, str)), default=0) for row in rows]
    gap = float(np.clip(230 / len(rows), 48, 85))
    y = np.cumsum(tall) - np.array(tall) / 2 + gap * np.arange(len(rows))
    left, right = min(x[n] - width[n] / 2 for n in layer), max(x[n] + width[n] / 2 for n in layer)
    stretch = float(np.clip(0.9 * _WIDTH / (right - left), 1, 1.9))
    places = {node: (stretch * (x[node] - (left + right) / 2), y[layer[node]]) for node in layer}
    clear = {node: 0.4 * tall[layer[node]] for node in layer}
    marks: list[Mark] = []
    for link, route in zip(links, routes, strict=True):
        marks += _arrow(link, route, routes, places, boxes, clear)
    marks += [Text(*places[name], box.text, box=box.colour) for name, box in boxes.items()]
    half, top = max(_WIDTH, right - left) / 2, y[-1] + tall[-1] / 2 + 6
    across, up = Axis(range=(-half, half), hidden=True), Axis(range=(-6, top), hidden=True)
    return Chart(across, up, marks, height=int(top + 18))


def narrowest(chart: Chart) -> int:
    """The fewest pixels across in which a drawing's boxes, which do not shrink, stay whole and apart."""
    assert chart.x.range is not None
    half = chart.x.range[1]
    boxes = sorted((m.y, m.x, Box(m.text, "").width) for m in chart.marks if isinstance(m, Text))
    scales = [width / 2 / (half - abs(x)) for _, x, width in boxes]
    scales += [((a[2] + b[2]) / 2 + 4) / (b[1] - a[1]) for a, b in pairwise(boxes) if a[0] == b[0]]
    return int(2 * half * max(scales)) + 12


def _port(route: Route, routes: list[Route], places: Mapping, boxes: Mapping) -> Floats:
    """Where a route leaves its first node. Those on one side of a box are spread along it, in their order."""
    node, following = route[0], route[1]
    x, y = places[node]
    if node not in boxes:
        return np.array([x, y])
    side = np.sign(places[following][1] - y)
    ahead = (way[1] for each in routes for way in (each, each[::-1]) if way[0] == node)
    sharing = sorted((n for n in ahead if np.sign(places[n][1] - y) == side), key=lambda n: places[n][0])
    spacing = min(16, 0.7 * boxes[node].width / len(sharing))
    along = sharing.index(following) - (len(sharing) - 1) / 2
    return np.array([x + spacing * along, y + side * (boxes[node].height / 2 + 1)])


def _arrow(
    link: _Link, route: Route, routes: list[Route], places: Mapping, boxes: Mapping, clear: Mapping
) -> list[Mark]:
    first, last = _port(route, routes, places, boxes), _port(route[::-1], routes, places, boxes)
    down = np.sign(first[1] - last[1])
    between = [
        (places[n][0], places[n][1] + end * down * clear[n])
        for n in route[1:-1]
        for end in ((1, -1) if clear[n] else (0,))
    ]
    if isinstance(link.start, Edge):  # the halves leave level and in opposite ways, and so join in an arch
        twin = next(way for way in routes if way[0] == link.start and way is not route)
        side = 1 if (*places[route[1]], route[-1]) > (*places[twin[1]], twin[-1]) else -1
        between.insert(0, (first[0] + side * 22, first[1]))
    curve = _rounded(np.array([first, *between, last]))
    size = 1.5 if link.colour == GREY else 2.2
    if not link.head:
        x, y = np.vstack([curve, last]).T
        return [Line(x, y, link.colour, width=size)]
    arrow = Arrow(tuple(curve[-1]), tuple(last), link.colour, size)
    dash: Dash = "dash" if isinstance(link.start, Edge) else "solid"
    return [Line(curve[:, 0], curve[:, 1], link.colour, width=size, dash=dash), arrow] if between else [arrow]

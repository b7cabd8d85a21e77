"""Variables two at a time: the outcome against each candidate, and the scatter-plot matrix."""

from itertools import combinations

import numpy as np
import pandas as pd

from engine import progress
from engine.arrays import Floats
from engine.data.dataset import Dataset
from engine.errors import CovaryError
from engine.explore.distribution import distribution
from engine.explore.groups import finite
from engine.explore.relations import Outcome, Relation, correlation, plotted_outcome, relation
from engine.model.spec import ModelSpec
from engine.smooth import lowess
from engine.text import count
from ui.views import effects, numbers, plots
from ui.views.blocks import Block, Figure, Finding, Help, Table
from ui.views.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Points,
    Rule,
    Text,
    thinning_note,
)
from ui.views.effects import capital
from ui.views.labels import wrapped

MOST_IN_MATRIX = 6
_POINTS, _MATRIX_POINTS = 400, 200
_PAD = 0.06
_EXCESS = (
    "Follow-up differs between rows, so each shows its events minus those expected in that time if all rows "
    "shared one rate. Above zero is a higher rate."
)
_HELP = Help(
    "The straight line is the least-squares fit. The LOWESS curve follows the local mean, so where the "
    "two part, the relation is curved. A box holds the middle half of a group, around its median.",
    "Nothing here is adjusted. A relation can come from a third variable, or be hidden by one, so do not "
    "choose confounders from these plots alone.",
)


def _against_number(found: Relation) -> list[Mark]:
    x, y = found.x.to_numpy(), found.y
    marks: list[Mark] = [plots.scatter(x, y, found.x.index, most=_POINTS)]
    if not len(x) or np.ptp(x) == 0:
        return marks
    ends = np.array([x.min(), x.max()])
    line = Line(ends, found.least_squares(ends), GREEN, dash="dash")
    return [*marks, line, Line(*lowess(x, y, weights=found.sampling), ORANGE)]


def _shares_against_number(found: Relation) -> list[Mark]:
    """Points at 0 and 1 show nothing, so rows are pooled into tenths, and the curve ends where they do."""
    x, y = found.x.to_numpy(), found.y
    if not len(x):
        return []
    tenths = found.tenths()
    hover = [f"{each.events:,.0f} of {each.rows:,}" for each in tenths.itertuples()]
    at = np.linspace(tenths["x"].min(), tenths["x"].max(), 30)
    along, smooth = lowess(x, y, at=at, weights=found.sampling)
    return [Points(tenths["x"], tenths["share"], size=8, hover=hover), Line(along, smooth.clip(0, 1), ORANGE)]


def _against_groups(found: Relation, event: bool) -> list[Mark]:
    marks: list[Mark] = []
    codes = found.x.cat.codes.to_numpy()
    for place in np.flatnonzero(np.bincount(codes)).tolist():
        y, rows = found.y[codes == place], found.x.index[codes == place]
        centre = float(np.average(y, weights=found.weights[codes == place]))
        if event:
            marks.append(Bars([place], [centre], BLUE, opacity=0.7, hover=[f"{y.sum():,.0f} of {len(y):,}"]))
        else:
            mean = Points([place], [centre], ORANGE, size=9, symbol="diamond", hover=[f"Mean {centre:.4g}"])
            marks += [*plots.box(y, place, rows, most=max(30, _POINTS * len(y) // len(codes))), mean]
    return marks


def _panel(data: Dataset, found: Relation, outcome: Outcome, title: str) -> Chart:
    event, label = outcome.kind == "event", wrapped(capital(data.title(found.column)), 44)
    y = Axis(wrapped(capital(title), 30), percent=event)
    heading = capital(data.label(found.column))
    if found.grouped:
        x = plots.categories(list(found.x.cat.categories), label, width=14)
        marks = _against_groups(found, event)
    elif event:
        x, marks = Axis(label), [*_shares_against_number(found), Rule("y", 0, dash="solid")]
    else:
        x, marks = Axis(label), _against_number(found)
    return Chart(x, y, marks, heading, 290)


def _correlations(data: Dataset, found: list[Relation]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table's values and its cells."""
    rows = [(capital(data.title(r.column)), len(r.y), "η" if r.grouped else "r", r.strength) for r in found]
    cells = [(name, f"{n:,}", f"{measure} = {numbers.fixed(size, 2)}") for name, n, measure, size in rows]
    values = pd.DataFrame(rows, columns=["Variable", data.nouns.capitalize(), "Measure", "Correlation"])
    return values, pd.DataFrame(cells, columns=values.columns.drop("Measure"))


def candidates_view(data: Dataset, spec: ModelSpec, columns: tuple[str, ...]) -> list[Block]:
    outcome = plotted_outcome(data, spec)
    name = effects.outcome_label(outcome.null)
    title = {
        "measurement": effects.outcome_title(outcome.null),
        "category": f"Category of {name}",
        "event": f"Share with {name}",
        "rate": f"{name} per unit of {data.label(spec.exposure_time or '')}",
        "excess": "Events, observed − expected",
    }[outcome.kind]
    found: list[Relation] = []
    charts: list[Chart] = []
    for column in progress.each(columns):
        found.append(relation(data, outcome, column))
        charts.append(_panel(data, found[-1], outcome, title))
    ranked = sorted(found, key=lambda each: -np.nan_to_num(abs(each.strength), nan=-1))
    values, cells = _correlations(data, ranked)
    best = f"{data.label(ranked[0].column)} ({cells['Correlation'][0]})"
    captions = [_EXCESS] if outcome.kind == "excess" else []
    if names := outcome.null.response.categories:
        captions.append(
            f"Categories count as equal steps, from 1 ({names[0]}) to {len(names)} ({names[-1]})."
        )
    sizes = [len(each.y) for each in found if not each.grouped]
    if sizes and outcome.kind == "event":
        captions.append("Each point is the share in about a tenth of the rows, and the curve is LOWESS.")
    elif sizes:
        captions.append("The dashed line is straight; the solid curve is LOWESS.")
        captions.append(thinning_note(max(sizes), _POINTS))
    if len(sizes) < len(found) and outcome.kind != "event":
        captions.append("Diamonds are means.")
    if outcome.time is not None:
        captions.append("Means, straight lines and correlations weight each row by its time.")
    if spec.weights:
        captions.append(
            "Shares, means, lines and correlations use the sampling weights; boxes and counts do not."
        )
    measures = "r is Pearson's correlation; η is its counterpart for groups, and has no sign."
    text = f"Of these, {best} has the largest correlation with {name}."
    if np.isnan(ranked[0].strength):
        text = f"None of these varies enough to have a correlation with {name}."
    return [
        Finding(text, "Each is taken alone, unadjusted. A curved relation can have a small correlation."),
        Figure(capital(f"{name} against each variable"), tuple(charts), " ".join(captions), columns=3),
        Table("Unadjusted correlations", cells, values, measures),
        _HELP,
    ]


def _placed(values: Floats, whole: pd.Series, cell: int) -> Floats:
    """Values within one cell of the matrix, whose side spans the whole column."""
    return cell + _PAD + (1 - 2 * _PAD) * (values - whole.min()) / ((whole.max() - whole.min()) or 1)


def _diagonal(data: Dataset, column: str, place: int, level: int) -> list[Mark]:
    if finite(data[column]).isna().all():
        return [Text(place + 0.5, level + 0.5, f"{wrapped(column, 22)}\nno values")]
    found = distribution(data, column)
    edges = _placed(found.edges, pd.Series(found.edges), place)
    heights = 0.55 * found.counts / found.counts.max()
    span = " to ".join(f"{found.summary[end]:z.4g}" for end in ("min", "max"))
    return [
        plots.bins(edges, heights, colour=GREY, base=level + _PAD, opacity=0.5),
        Text(place + 0.5, level + 0.78, f"{wrapped(column, 22)}\n{span}"),
    ]


def _pair(across: pd.Series, up: pd.Series, place: int, level: int) -> tuple[list[Mark], float]:
    known = (across.notna() & up.notna()).to_numpy()
    x, y = across.to_numpy()[known], up.to_numpy()[known]
    if not len(x):
        return [], np.nan
    drawn = plots.scatter(x, y, across.index[known], most=_MATRIX_POINTS)
    hover = [f"{across.name} {a:.6g}, {up.name} {b:.6g}" for a, b in zip(drawn.x, drawn.y, strict=True)]
    at = _placed(drawn.x, across, place), _placed(drawn.y, up, level)
    marks: list[Mark] = [Points(*at, size=4, opacity=drawn.opacity, rows=drawn.rows, hover=hover)]
    if np.ptp(x) > 0:
        along, smooth = lowess(x, y)
        curve = _placed(smooth.clip(y.min(), y.max()), up, level)
        marks.append(Line(_placed(along, across, place), curve, ORANGE, width=2))
    return marks, correlation(x, y)


def matrix_view(data: Dataset, columns: tuple[str, ...]) -> list[Block]:
    """One chart holds every panel, which keeps a matrix as quick to draw as a single plot."""
    size = len(columns)
    if not 2 <= size <= MOST_IN_MATRIX:
        raise CovaryError(f"The matrix takes 2 to {MOST_IN_MATRIX} numeric variables. Choose them.")
    lines = np.arange(size + 1)
    values = [finite(data[name]) for name in columns]
    long, short = plots.segments(lines, lines), plots.segments(0 * lines, size)
    marks: list[Mark] = [Line(np.r_[long, short], np.r_[short, long], GREY, width=1, opacity=0.5)]
    table = pd.DataFrame(np.eye(size), index=columns, columns=columns)
    for place, column in enumerate(columns):
        marks += _diagonal(data, column, place, size - 1 - place)
    for first, second in combinations(range(size), 2):
        progress.report((first + second / size) / size)
        panel, r = _pair(values[first], values[second], first, size - 1 - second)
        table.iloc[first, second] = table.iloc[second, first] = r
        letters = int(13 + 12 * np.nan_to_num(abs(r)))
        marks += [*panel, Text(second + 0.5, size - 0.5 - first, numbers.fixed(r, 2), size=letters)]
    pair = max(combinations(columns, 2), key=lambda names: np.nan_to_num(abs(table.loc[names]), nan=-1))
    axis = Axis(range=(-0.01, size + 0.01), hidden=True)
    caption = (
        "Each plot has its column's variable on the horizontal axis and its row's on the vertical, with a "
        "LOWESS curve. Opposite is Pearson's correlation, on the rows that have both. "
    )
    strongest = f"{data.label(pair[0])} and {data.label(pair[1])} (r = {numbers.fixed(table.loc[pair], 2)})"
    chart = Chart(axis, axis, marks, height=min(900, 120 + 140 * size))
    which = "most correlated" if size > 2 else "only"
    text = f"Among the {count(size, 'variable')}, the {which} pair is {strongest}."
    return [
        Finding("No pair varies enough to have a correlation." if np.isnan(table.loc[pair]) else text),
        Figure("Scatter-plot matrix", (chart,), caption + thinning_note(len(data.frame), _MATRIX_POINTS)),
    ]

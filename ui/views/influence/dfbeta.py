"""The DFBETA box plot, the influence plot and the index plots, each with the selected rows marked."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from engine.data.numbering import explanation
from engine.influence.dfbeta import Influence
from engine.influence.refits import worst
from engine.influence.units import counted, is_by_row, naming_columns, plural, unit_name, unit_noun
from engine.model.fit import Fit
from engine.text import listing
from ui.views import numbers, plots
from ui.views.blocks import Figure
from ui.views.chart import BLUE, ORANGE, SKY, Axis, Chart, Mark, Points, Rule, Text, thinned, thinning_note
from ui.views.effects import capital
from ui.views.influence.estimates import Focus, coefficient_labels

_MOST_BOXES, _MOST_IN_BOXES = 24, 8000
_FEWEST_A_BOX = 40
_MOST_A_PANEL = 500
_MOST_MARKED = 100
_SIDES: tuple[Literal["above", "below"], ...] = ("above", "below")


def residual_name(fit: Fit) -> str:
    return capital(fit.family.outlier_residual)


def _marked(measures: Influence, selected: tuple[int, ...]) -> tuple[pd.Index, str]:
    """The selected rows to draw, and a caption for them."""
    rows = pd.Index(selected, dtype=int)
    if len(rows) <= _MOST_MARKED:
        return rows, f" Selected {plural(measures.fit)} are orange." if selected else ""
    rows = pd.Index(worst(measures.rows["cooks_d"].loc[rows], _MOST_MARKED))
    chosen = f"{len(selected):,} selected {plural(measures.fit)}"
    return rows, f" The {_MOST_MARKED} most influential of the {chosen} are orange."


def _labels(points: Iterable[tuple[int, float, float]], near_x: float, near_y: float) -> list[Text]:
    """Row numbers above the points that are not too near one already labelled."""
    texts: list[Text] = []
    for row, x, y in points:
        if all(abs(t.x - x) > near_x or abs(t.y - y) > near_y for t in texts):
            texts.append(Text(float(x), float(y), str(row), "above", size=12))
    return texts


def _box_labels(fit: Fit, column: pd.Series, place: int, far: float) -> Iterator[Text]:
    """The most extreme row and, if beyond `far`, two at each end: one above and one below, so that they
    do not collide at any width."""
    values = column.to_numpy()
    extreme = np.abs(values).max()
    for sign in (1, -1):
        ends = np.argpartition(-sign * values, (0, 1))[:2]
        for at, side in zip(ends, _SIDES, strict=True):
            if sign * values[at] >= min(far, extreme) > 0:
                unit = column.index[at]
                name = str(unit) if is_by_row(fit) else unit_name(fit, unit)
                yield Text(float(values[at]), place, name, side, size=12)


def dfbeta_boxes(
    measures: Influence, selected: tuple[int, ...], cutoff: float | None, focus: Focus
) -> Figure:
    """The estimate in `focus` always has a box: the first, if it is no coefficient."""
    fit, dfbetas, labels = measures.fit, measures.dfbetas, coefficient_labels(measures.fit)
    if focus.name not in labels:
        dfbetas = pd.concat([measures.dfbeta(focus.target).rename(focus.name), dfbetas], axis=1)
        labels[focus.name] = focus.label
    reach = np.maximum(dfbetas.max(), -dfbetas.min())
    largest = reach[fit.names].nlargest(_MOST_BOXES)
    names = [name for name in dfbetas if name in largest or name == focus.name]
    marked, said = _marked(measures, selected)
    marks: list[Mark] = [Rule("x", 0, dash="solid")]
    columns = {place: dfbetas[name].dropna() for place, name in enumerate(names)}
    columns = {place: column for place, column in columns.items() if len(column) > 1}
    every = max(1, len(dfbetas) // 10_000)  # in large data, a sample of the rows is enough to count by
    outside = {
        at: every * plots.beyond_whiskers(each.to_numpy()[::every]).sum() for at, each in columns.items()
    }
    # Every box is thinned alike, so that they can be compared.
    share = min(1.0, _MOST_IN_BOXES / max(sum(outside.values()), 1))
    boxes = []
    for place, column in columns.items():
        most = len(column) if share == 1 else max(int(share * outside[place]), _FEWEST_A_BOX)
        boxes.append(plots.box(column.to_numpy(), place, column.index, horizontal=True, most=most))
        marks += _box_labels(fit, column, place, reach.max() / 2)
    marks += plots.joined(boxes)
    if len(marked):
        x = dfbetas.loc[marked, names].to_numpy()
        y = np.tile(np.arange(len(names)), len(marked))
        marks.append(Points(x.ravel(), y, ORANGE, size=9, rows=np.repeat(marked, len(names))))
    lines = [-cutoff, cutoff] if cutoff and cutoff < 2 * reach.max() else []
    marks += [Rule("x", value, colour=ORANGE) for value in lines]
    span = plots.padded(np.array([dfbetas[names].min().min(), dfbetas[names].max().max()]), *lines)
    y_axis = plots.categories([labels[name] for name in names], reverse=True)
    y_axis = replace(y_axis, range=(-0.8, len(names) - 0.2))
    x_axis = Axis("DFBETA (standard errors)", range=span)
    chart = Chart(x_axis, y_axis, marks, height=max(240, 70 + 52 * len(names)))
    drawn = "every point beyond the whiskers is drawn"
    if share < 1:
        part = numbers.percent(100 * share)
        drawn = f"about {part} of the points beyond the whiskers are drawn: the furthest, and a random sample"
    named = f"{fit.data.noun} numbers" if is_by_row(fit) else f"values of {listing(naming_columns(fit))}"
    caption = f"Boxes are computed on all {counted(fit, len(dfbetas))}; {drawn}. Labels are {named}."
    if not is_by_row(fit):
        caption += f" A {fit.deleted_unit}'s point carries the number of its first {fit.data.noun}."
    elif fit.data.renumbered:
        caption += f" {explanation(fit.data)}"
    if len(names) < dfbetas.shape[1]:
        caption += f" Of {len(fit.names)} coefficients, the {_MOST_BOXES} with the largest values are drawn."
    if focus.name not in fit.names:
        caption += " The first box is of the estimate that is followed, which combines coefficients."
        if cutoff:
            caption += " The cutoff selects by the coefficients alone."
    return Figure(f"How far each {unit_noun(fit)} moves each coefficient", (chart,), caption + said)


def _residual_rules() -> list[Rule]:
    return [Rule("y", value, dash="dot" if abs(value) == 2 else "dash") for value in (-3, -2, 2, 3)]


def influence_plot(measures: Influence, selected: tuple[int, ...]) -> Figure:
    table, mean = measures.rows.dropna(), measures.mean_leverage
    marked, said = _marked(measures, selected)
    drawn = table.iloc[thinned(*table.to_numpy().T)]
    drawn, largest = drawn[~drawn.index.isin(marked)], table["cooks_d"].max() or 1
    above = drawn["cooks_d"] > measures.cooks_cutoff

    def bubbles(part: pd.DataFrame, colour: str, opacity: float) -> Points:
        hover = [
            f"Leverage {numbers.number(h)}\nResidual {numbers.number(r)}\nCook's distance {numbers.number(d)}"
            for h, r, d in part.to_numpy()
        ]
        size = 4 + 22 * np.sqrt(part["cooks_d"] / largest)
        x, y = part["leverage"], part["studentized"]
        return Points(x, y, colour, size=size, opacity=opacity, rows=part.index, hover=hover)

    x_span = plots.padded(table["leverage"], 0, 3 * mean)
    y_span = plots.padded(table["studentized"], -3, 3, room=0.1)
    top = table.loc[list(worst(table["cooks_d"], 6))]
    marks: list[Mark] = [
        *_residual_rules(),
        Rule("x", 2 * mean, "2×", dash="dot"),
        Rule("x", 3 * mean, "3×"),
        bubbles(drawn[~above], SKY, 0.45),
        bubbles(drawn[above], BLUE, 0.55),
        bubbles(table.loc[marked.intersection(table.index)], ORANGE, 0.85),
    ]
    near = (x_span[1] - x_span[0]) / 12, (y_span[1] - y_span[0]) / 18
    lift = near[1] * np.sqrt(top["cooks_d"] / largest) / 2  # clear of the circle
    marks += _labels(zip(top.index, top["leverage"], top["studentized"] + lift, strict=True), *near)
    residual = residual_name(measures.fit)
    chart = Chart(Axis("Leverage", range=x_span), Axis(residual, range=y_span), marks, height=400)
    caption = (
        "Larger circles have a larger Cook's distance; darker ones exceed 4 over the residual df, "
        f"{numbers.number(measures.cooks_cutoff)}. Lines mark 2 and 3 times the mean leverage, "
        "and residuals of 2 and 3."
    )
    return Figure(f"{residual} against leverage", (chart,), f"{caption}{said} {thinning_note(len(table))}")


def index_plots(measures: Influence, selected: tuple[int, ...], focus: Focus) -> Figure:
    fit, table, mean = measures.fit, measures.rows, measures.mean_leverage
    marked, said = _marked(measures, selected)
    panels: tuple[tuple[str, pd.Series, list[Rule]], ...] = (
        ("Leverage", table["leverage"], [Rule("y", 2 * mean, dash="dot"), Rule("y", 3 * mean)]),
        (residual_name(fit), table["studentized"], _residual_rules()),
        ("Cook's distance", table["cooks_d"], [Rule("y", measures.cooks_cutoff)]),
        ("DFBETA", measures.dfbeta(focus.target), []),
    )
    charts = tuple(_index_chart(name, values.dropna(), rules, marked) for name, values, rules in panels)
    caption = (
        f"The DFBETA is that of {focus.label}. Lines mark 2 and 3 times the mean leverage, residuals of 2 "
        f"and 3, and a Cook's distance of 4 over the residual df.{said} {thinning_note(fit.n, _MOST_A_PANEL)}"
    )
    return Figure("Each measure by row number", charts, caption)


def _index_chart(name: str, values: pd.Series, rules: list[Rule], marked: pd.Index) -> Chart:
    rows, chosen = values.index.to_numpy(), values.reindex(marked).dropna()
    span = plots.padded(values.to_numpy(), *(rule.value for rule in rules), room=0.12)
    top = ((row, row, values[row]) for row in worst(values, 3))
    marks: list[Mark] = [
        *rules,
        plots.scatter(rows, values.to_numpy(), rows, most=_MOST_A_PANEL),
        Points(chosen.index, chosen, ORANGE, size=9, rows=chosen.index),
        *_labels(top, np.ptp(rows) / 12, (span[1] - span[0]) / 12),
    ]
    return Chart(Axis("Row"), Axis(name, range=span), marks, height=250)

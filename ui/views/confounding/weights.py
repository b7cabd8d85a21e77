"""What the weights did: the propensity in each group, balance, the largest weights, and weighted curves."""

from typing import Any

import numpy as np
import pandas as pd

from engine.confounding.methods import NAMES, Adjustments
from engine.confounding.propensity import Weighting
from engine.data.numbering import table_rows
from ui.views import numbers
from ui.views.blocks import Block, Figure, Table, prose
from ui.views.chart import GOLD, GREY, PINK, SKY, Axis, Band, Chart, Line, Mark, Points, Rule, cut_note
from ui.views.confounding.choices import back_to_back, group_legends
from ui.views.effects import capital, ci_level, column_axis
from ui.views.plots import categories, padded

COLOURS = {"weighting": PINK, "weighting_exposed": GOLD, "overlap": SKY}
BALANCE = "Standardised differences"  # a table of what the figure before it shows
_SHORT = {
    "before": "Before weighting",
    "weighting": "For everyone",
    "weighting_exposed": "For the exposed",
    "overlap": "Overlap",
}
_SYMBOLS: tuple[Any, ...] = ("circle-open", "circle", "square", "diamond")
_NUDGES = (0, -0.1, 0, 0.1)
_BALANCED = 0.1  # the usual bound on a standardised difference
_MOST_DRAWN, _MOST_LISTED = 20, 5


def _covariate(found: Adjustments, column: str, level: str) -> str:
    return found.fit.data.label(column) + (f": {level}" if level else "")


def _datasets(found: Adjustments, averaged: bool) -> str:
    if (m := len(found.propensities)) == 1:
        return ""
    how = "Averaged over the" if averaged else "In the first of"
    return f"{how} {m} imputed datasets."


def trouble(found: Adjustments, method: str) -> str:
    """What is wrong with a method's weights, to follow "the reason is"; empty if nothing is."""
    weighting = "weighting" if method == "doubly_robust" else method
    if weighting not in found.possible:
        return ""
    if found.lacks_overlap(weighting):
        return "poor overlap: one group has hardly anyone like some of the other"
    if found.is_thin(weighting):
        return f"a few large weights, which carry {NAMES[weighting]}"
    sizes = found.balance[weighting].abs() if method == weighting else None
    if sizes is not None and sizes.max() > _BALANCED:
        return f"that {NAMES[weighting]} leaves the groups unlike in {_covariate(found, *sizes.idxmax())}"
    return ""


def _distribution(found: Adjustments) -> Figure:
    score, fit, compared = found.propensity.score, found.fit, found.compared
    top = min(np.ceil(20 * score[found.propensity.rows].max()) / 20, 1)
    marks, y = back_to_back(fit, compared, found.propensity.sides, score, np.linspace(0, top, 26))
    x = Axis("Propensity: the chance of being exposed", percent=True)
    caption = prose(
        "From a logistic model of the covariates, in the shapes that they have in the main model.",
        "The bars are unweighted." if fit.spec.weights else "",
        _datasets(found, averaged=False),
    )
    return Figure("The propensity in each group", (Chart(x, y, marks, height=320),), caption)


def _balance(found: Adjustments) -> tuple[Figure, Table]:
    table = found.balance.dropna(axis=1)
    table = table.iloc[np.argsort(-table["before"].abs().to_numpy(), kind="stable")]
    labels = [capital(_covariate(found, *each)) for each in table.index]
    drawn, names = table[:_MOST_DRAWN], labels[:_MOST_DRAWN]
    marks: list[Mark] = [Rule("x", -_BALANCED, until=_BALANCED), Rule("x", 0)]
    for at, (name, values) in enumerate(drawn.items()):
        hover = [f"{label}\n{numbers.fixed(value, 2)}" for label, value in zip(names, values, strict=True)]
        places, symbol = np.arange(len(drawn)) + _NUDGES[at], _SYMBOLS[at]
        colour = COLOURS.get(str(name), GREY)
        marks.append(Points(values, places, colour, _SHORT[str(name)], 9, symbol=symbol, hover=hover))
    x = Axis("Standardised difference", range=padded(drawn.to_numpy().ravel(), -_BALANCED, _BALANCED))
    chart = Chart(x, categories(names, reverse=True), marks, height=max(320, 120 + 30 * len(drawn)))
    caption = prose(
        f"Exposed less unexposed, in standard deviations. Within the shaded {_BALANCED} is usually called "
        "balanced.",
        _datasets(found, averaged=True),
        cut_note(len(table), _MOST_DRAWN, "covariates and levels"),
    )
    cells = {_SHORT[str(name)]: [numbers.fixed(each, 2) for each in values] for name, values in table.items()}
    return (
        Figure("Balance before and after weighting", (chart,), caption),
        Table(BALANCE, pd.DataFrame({"Covariate": labels, **cells}), table.reset_index()),
    )


def _sizes(found: Adjustments) -> Table:
    table, sides = found.spread.dropna(), ("unexposed", "exposed")
    cells = {"Weights": [_SHORT[name] for name in table.index]}
    for side in sides:
        cells[f"Effective size, {side}"] = [f"{each:,.0f}" for each in table[f"size_{side}"]]
    for side in sides:
        cells[f"Largest weight, {side}"] = [
            f"{numbers.number(100 * each, 2)}%" for each in table[f"largest_{side}"]
        ]
    caption = prose(
        f"A weighted group is about as precise as its effective size in unweighted {found.fit.data.nouns}. "
        "The largest weight is a share of its group's total. No weight is trimmed.",
        "Every line includes the sampling weights." if found.fit.spec.weights else "",
        "The sizes take no account of clusters." if found.fit.spec.cluster else "",
        _datasets(found, averaged=True),
    )
    return Table("Effective sample size", pd.DataFrame(cells), table.reset_index(names="weights"), caption)


def _largest(found: Adjustments) -> Table:
    propensity, compared = found.propensity, found.compared
    weighting = found.possible[0]
    shares = propensity.shares(weighting).sum(axis=0)
    top = np.argsort(-shares, kind="stable")[:_MOST_LISTED]
    cells = {
        "Row": table_rows(found.fit.data, found.fit.rows[top].to_numpy()),
        "Group": np.where(propensity.sides[1, top], compared.high_name, compared.low_name),
        "Propensity": propensity.score[top].round(4),
        "Weight": propensity.weights(weighting)[top].round(2),
        "% of its group": (100 * shares[top]).round(2),
    }
    title, caption = f"The largest weights in {NAMES[weighting]}", _datasets(found, averaged=False)
    return Table(title, pd.DataFrame(cells), caption=caption, individual=True)


def _curves(found: Adjustments) -> Figure:
    fit = found.fit
    marks: list[Mark] = []
    weighting: Weighting = next((each for each in found.possible if not trouble(found, each)), "overlap")
    curves = zip(
        found.survival(weighting), found.survival(None), group_legends(fit, found.compared), strict=True
    )
    for curve, crude, (name, colour) in curves:
        low, high = curve[["conf_low", "conf_high"]].fillna(0).to_numpy().T
        marks.insert(0, Band(curve.index, low, high, colour, opacity=0.12, step=True))
        marks.append(Line(curve.index, curve["estimate"], colour, name, step=True))
        marks.append(Line(crude.index, crude["estimate"], colour, width=1.2, dash="dot", step=True))
    chart = Chart(column_axis(fit, fit.spec.outcome.column), Axis("Free of the event", percent=True), marks)
    caption = (
        f"Kaplan–Meier curves with pointwise {ci_level(fit)} intervals that count the estimation of the "
        "propensity. Dotted curves are not adjusted. In each group, censoring is taken as unrelated to risk."
    )
    return Figure(f"Survival after {NAMES[weighting]}", (chart,), caption)


def blocks(found: Adjustments) -> list[Block]:
    """Each figure is followed by the table that goes beside it, but for any curves."""
    curves = [_curves(found)] if found.fit.supports("survival") else []
    return [_distribution(found), _sizes(found), *_balance(found), *curves, _largest(found)]

"""The probabilities of an ordered outcome's categories: adjusted, and for subjects."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine.inference.categories import adjusted_probabilities, predict_categories
from engine.inference.comparison import Value
from engine.inference.predict import extrapolations
from engine.model.fit import Fit
from engine.text import listing
from ui.views import effects, plots, wording
from ui.views.blocks import Block, Figure, Finding, Table, cautions
from ui.views.chart import PALETTE, Axis, Bars, Chart, Mark, colour
from ui.views.model.standardising import Standardising


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%" if np.isfinite(share) else "unknown"


def _cells(table: pd.DataFrame) -> list[str]:
    return [
        f"{100 * value:.1f} ({100 * low:.1f} to {100 * high:.1f})" if np.isfinite(value) else "no estimate"
        for value, low, high in table[effects.LIMITS].to_numpy()
    ]


def _chart(fit: Fit, tables: dict[str, pd.DataFrame]) -> Chart:
    """For each category, a bar from each table, with its interval."""
    width = 0.8 / len(tables)
    marks: list[Mark] = []
    for place, (name, table) in enumerate(tables.items()):
        x = np.arange(len(table)) - 0.4 + width * (place + 0.5)
        hover = [f"{each}: {text}" for each, text in zip(table.index, _cells(table), strict=True)]
        marks += [
            Bars(x, table["estimate"], colour(place), name, 0.9 * width, opacity=0.55, hover=hover),
            plots.uprights(x, table["conf_low"], table["conf_high"], colour(place)),
        ]
    outcome = effects.capital(fit.data.label(fit.spec.outcome.column))
    return Chart(
        plots.categories(fit.response.categories, outcome, width=14), Axis("Probability", percent=True), marks
    )


def _table(fit: Fit, title: str, tables: dict[str, pd.DataFrame], exact: pd.DataFrame) -> Table:
    cells = pd.DataFrame(
        zip(fit.response.categories, *map(_cells, tables.values()), strict=True),
        columns=[effects.capital(fit.data.label(fit.spec.outcome.column)), *map(effects.capital, tables)],
    )
    caption = f"Percentages, with {effects.ci_level(fit)} CI. They assume proportional odds."
    return Table(title, cells, exact.reset_index(allow_duplicates=True), caption)


def _upper_part(fit: Fit) -> tuple[int, str]:
    """The categories above the cut that comes nearest to halving the rows: the first's place, and words."""
    names, y = fit.response.categories, fit.response.y
    cut = min(range(1, len(names)), key=lambda cut: abs(float(fit.sample.mean(y > cut, ~np.isnan(y))) - 0.5))
    return cut, names[cut] if cut == len(names) - 1 else f"{names[cut]} or above"


def adjusted(asked: Standardising) -> list[Block]:
    fit, variable, compared = asked.fit, asked.column, asked.compared
    table, label = adjusted_probabilities(fit, variable, asked.at, asked.rows), fit.data.label(variable)
    named = bool(fit.groups(variable))
    tables = {asked.name_of(value): table.xs(value) for value in table.index.unique(0)}
    names = list(tables)
    ends = (compared.low_name, compared.high_name) if named else (names[0], names[-1])
    cut, words = _upper_part(fit)
    said = (
        f"{_percent(tables[end]['estimate'].iloc[cut:].sum(skipna=False))} with {label} set to "
        + wording.value_label(fit, variable, end)
        for end in dict.fromkeys(ends)
    )
    outcome = fit.data.label(fit.spec.outcome.column)
    finding = Finding(f"The probability of {outcome} being {words} is {', and '.join(said)}.", asked.detail)
    tables = {f"{label}: {name}": each for name, each in tables.items()}
    drawn = dict(list(tables.items())[: len(PALETTE)])
    caption = f"The lines are {effects.ci_level(fit)} intervals."
    if len(drawn) < len(tables):
        caption += f" The first {len(drawn)} of {len(tables)} are drawn; the table has all."
    title = f"Adjusted probabilities of {outcome}, by {label}"
    return [
        finding,
        *cautions(asked.notes),
        Figure(title, (_chart(fit, drawn),), caption),
        _table(fit, title, tables, table),
    ]


def subject(fit: Fit, values: tuple[tuple[str, Value], ...]) -> list[Block]:
    table = predict_categories(fit, dict(values))
    likeliest, outcome = table["estimate"].idxmax(), fit.data.label(fit.spec.outcome.column)
    chance = effects.ci_phrase(fit, map(_percent, table.loc[likeliest, effects.LIMITS]))
    likely = f"{likeliest}, with a probability of {chance}"
    title = "This subject's probabilities"
    return [
        Finding(f"For this subject, the likeliest category of {outcome} is {likely}."),
        *cautions(extrapolations(fit, dict(values))),
        Figure(title, (_chart(fit, {"": table}),), f"The lines are {effects.ci_level(fit)} intervals."),
        _table(fit, title, {"probability": table}, table),
    ]


def subjects(fit: Fit, named: Mapping[str, Mapping[str, Value]]) -> list[Block]:
    """A finding, a figure and a table for several subjects, by their names."""
    tables = {name: predict_categories(fit, values) for name, values in named.items()}
    cut, words = _upper_part(fit)
    said = [
        f"{_percent(table['estimate'].iloc[cut:].sum(skipna=False))} for {name}"
        for name, table in tables.items()
    ]
    outcome, title = fit.data.label(fit.spec.outcome.column), "The subjects' probabilities"
    return [
        Finding(f"The probability of {outcome} being {words} is {listing(said, len(said))}."),
        Figure(title, (_chart(fit, tables),), f"The lines are {effects.ci_level(fit)} intervals."),
        _table(fit, title, tables, pd.concat(tables, names=["subject"])),
    ]

"""The estimate as covariates enter, and a linear model's exact decomposition."""

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.arrays import Floats
from engine.confounding.change_in_estimate import ChangeInEstimate
from engine.confounding.decomposition import Decomposition, decomposition, entry_sequence
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.spec import Term, term_columns
from engine.text import listing
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Table
from ui.views.chart import BLUE, Axis, Bars, Chart, Mark, Rule
from ui.views.confounding.choices import ADJUSTED, CRUDE, by_term, estimand_title, figures_of, naming
from ui.views.confounding.covariates import change_text, scale_note
from ui.views.effects import (
    capital,
    ci_level,
    effect_forest,
    effect_text,
    forest_row,
    outcome_title,
    term_label,
)
from ui.views.plots import categories, uprights

ORDER = Setting("confounding.order", "model")


def sequence(change: ChangeInEstimate, by_size: bool) -> list[Block]:
    fit, table = change.conditional.fit, entry_sequence(change, by_size)
    labels = [fit.data.label(column) for column in table["column"]]
    estimates = [change.overall.before, *(Estimate.of(row) for _, row in table.iterrows())]
    steps = ["Crude", *(f"+ {label}" for label in labels)]
    colours = [CRUDE, *[BLUE] * (len(labels) - 1), ADJUSTED]
    rows = [
        forest_row(fit, step, estimate, colour=colour)
        for step, estimate, colour in zip(steps, estimates, colours, strict=True)
    ]
    most = int(table["change"].abs().argmax())
    before, after = figures_of(fit, *(each.estimate for each in estimates[most : most + 2]))
    changes = map(change_text, table["change"], table["percent_change"], table["unstable"])
    cells = {
        "Model": steps,
        f"Estimate ({ci_level(fit)} CI)": [effect_text(fit, each) for each in estimates],
        "Change at this step": ["", *changes],
    }
    title = naming(change.conditional, "Step by step")
    kind = "estimate" if change.judged is change.conditional else "marginal estimate"
    moves = f"moves{' most' if labels[1:] else ''} when {labels[most]} enters, from {before} to {after}"
    if before == after:
        moves = f"stays at {after}"
    return [
        Finding(
            f"{estimand_title(change.conditional)}: the {kind} {moves}.",
            "Covariates that carry the same information share a change, and whichever enters first takes it.",
        ),
        Figure("The estimate as covariates enter", (effect_forest(fit, rows),)),
        Table(title, pd.DataFrame(cells), by_term(table), scale_note(change)),
    ]


def _is_plain(fit: Fit, terms: tuple[Term, ...]) -> bool:
    """Whether these are one straight line or factor, so that each coefficient has a meaning of its own."""
    (first, *others), *more = terms
    coder = fit.layout.coders[first]
    return not (others or more) and bool(coder.levels or len(coder.names()) == 1)


def _part_label(change: ChangeInEstimate, terms: tuple[Term, ...]) -> str:
    fit, exposure = change.conditional.fit, change.conditional.exposure
    if _is_plain(fit, terms):
        return term_label(fit.data, terms[0])
    columns = set().union(*map(term_columns, terms))
    return listing(fit.data.label(name) for name in fit.spec.predictors if name in columns - {exposure})


def _split_sentence(labels: list[str], amounts: Floats) -> str:
    """How the change divides. The largest part “accounts for” it only if the others do not run against it."""
    whole, most = float(amounts.sum()), int(np.abs(amounts).argmax())
    total, part, rest = map(numbers.number, (whole, amounts[most], whole - amounts[most]))
    if len(amounts) == 1 or (abs(amounts[most]) <= abs(whole) and amounts[most] * whole > 0):
        verb = "account" if " and " in labels[most] else "accounts"
        return f"crude − adjusted is {total}, of which {labels[most]} {verb} for {part}."
    return (
        f"the covariates pull in opposite directions. The largest part is {part}, from {labels[most]}, and "
        f"the others come to {rest}, so crude − adjusted is {total}."
    )


def _parts_cells(change: ChangeInEstimate, parts: Decomposition, labels: list[str]) -> pd.DataFrame:
    fit, rows = change.conditional.fit, []
    layout = fit.layout
    for label, (terms, amount) in zip(labels, parts.terms.items(), strict=True):
        if _is_plain(fit, terms):
            own = parts.columns[[layout.named[name].term in terms for name in parts.columns.index]]
            rows += own.map(numbers.number).reset_index().to_numpy().tolist()
        else:
            rows.append([f"{label}: all terms", "", "", numbers.number(amount)])
    return pd.DataFrame(rows, columns=["Coefficient", "γ (on the outcome)", "δ (with the exposure)", "γ × δ"])


def waterfall(change: ChangeInEstimate) -> list[Block]:
    fit, parts = change.conditional.fit, decomposition(change)
    if not (parts.terms and change.overall.change):
        return []
    labels = [_part_label(change, terms) for terms in parts.terms]
    amounts = np.array(list(parts.terms.values()))
    crude, adjusted = change.crude.estimate, change.adjusted.estimate
    levels, places = crude - np.r_[0, np.cumsum(amounts)], np.arange(len(amounts) + 2)
    marks: list[Mark] = [
        Rule("x", 0),
        Bars([0], [crude], CRUDE, horizontal=True),
        Bars(places[1:-1], -amounts, BLUE, base=levels[:-1], horizontal=True),
        Bars(places[-1:], [adjusted], ADJUSTED, horizontal=True),
        uprights(levels, places[:-1] - 0.35, places[1:] + 0.35, BLUE, width=1),
    ]
    taken = (numbers.number(-each, sign=True) for each in amounts)
    beside: dict[float, str] = dict(enumerate([numbers.number(crude), *taken, numbers.number(adjusted)]))
    y = categories(["Crude", *map(capital, labels), "Adjusted"], reverse=True)
    chart = Chart(Axis(f"Difference in {outcome_title(fit)}"), y, marks, "", 85 + 36 * len(places), beside)
    scale = f"As a difference in {outcome_title(fit)}, " if fit.spec.outcome.shapes else ""
    sentence = _split_sentence(labels, amounts)
    plain = all(_is_plain(fit, terms) for terms in parts.terms)
    return [
        Finding(
            f"{scale}{sentence}" if scale else sentence[0].upper() + sentence[1:],
            "In a linear model the change splits exactly, whatever the order of the covariates.",
        ),
        Figure("From crude to adjusted", (chart,), "Adjusting takes each part away, which turns its sign."),
        Table(
            naming(change.conditional, "The exact decomposition"),
            _parts_cells(change, parts, labels),
            parts.columns.reset_index(),
            "" if plain else "The terms of a curve or a product mean nothing singly, so they are summed.",
        ),
        Help(
            "A covariate's part is γ × δ. γ is its coefficient in the full model: how it is related to the "
            "outcome. δ is how much it differs with the exposure: its slope on the exposure. If either is "
            "zero, it contributes nothing.",
        ),
    ]

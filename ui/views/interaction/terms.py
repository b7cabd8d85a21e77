"""How the coefficients make up the group means, and what centring does to them."""

import math
import re
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.fitting import fit_alike
from engine.interaction.margins import Margins
from engine.interaction.variants import can_centre, centred_at, origin
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.layout import Column
from engine.model.pooling import within
from engine.model.spec import term_columns
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Table
from ui.views.chart import Rule
from ui.views.comparison import chosen_comparison
from ui.views.effects import capital, ci_level, estimates
from ui.views.interaction.lines import Look, lines
from ui.views.interaction.prediction_scale import PredictionScale
from ui.views.interaction.question import Question, value_columns
from ui.views.sentences import coefficient_label, coefficient_sentence
from ui.views.wording import value_label

CENTRED = Setting("interactions.centred", "")
CENTRE = Setting[tuple[str | float, ...]]("interactions.centre", ())
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_DIGITS = 4  # one more than usual, so that the sums can be followed


@dataclass(frozen=True)
class _Coefficient:
    column: Column
    symbol: str
    label: str
    estimate: Estimate


def _own(question: Question) -> list[_Coefficient]:
    """The coefficients of the two variables and their product, and the intercept where it means something."""
    fit, pair = question.fit, {question.exposure, question.modifier}
    relative = PredictionScale(question).relative
    own = [c for c in fit.columns if term_columns(c.term) <= pair and (c.term or not relative)]
    first = 1 if own and own[0].term else 0  # β₀ is the intercept
    found = estimates(fit.coefficients)
    return [
        _Coefficient(
            c, f"β{number}".translate(_SUBSCRIPTS), capital(coefficient_label(fit, c)), found[c.name]
        )
        for number, c in enumerate(own, first)
    ]


def _sum(weights: pd.Series, own: list[_Coefficient]) -> str:
    """`β₀ + β₁ + 9 β₂`."""
    text = ""
    others = (weights.drop([each.column.name for each in own]).abs() > 1e-12).any()
    for each in own:
        weight = weights[each.column.name]
        if abs(weight) > 1e-12:
            times = "" if abs(abs(weight) - 1) < 1e-12 else f"{abs(weight):.5g} "
            text += f" {'−' if weight < 0 else '+'} {times}{each.symbol}"
    return (text + (" + the rest" if others else "")).removeprefix(" + ").strip() or "0"


def group_means(question: Question) -> list[Block]:
    """A row for each combination of the two variables' values, and then the coefficients themselves."""
    fit, found, scale, own = question.fit, question.found, PredictionScale(question), _own(question)
    columns, compared = (question.exposure, question.modifier), found.compared
    ends = {compared.low_name: compared.low, compared.high_name: compared.high}
    exposures = fit.groups(question.exposure) or ends
    cells = [(e, m) for m, e in product(found.values(question.at).items(), exposures.items())]
    values = {column: [cell[at][1] for cell in cells] for at, column in enumerate(columns)}
    margins = Margins.of(fit, *columns)
    weights, predicted = margins.weights(values), scale.predictions(margins, values)
    if scale.relative:
        weights -= margins.weights(scale.against(values))
    named = pd.DataFrame(weights, columns=fit.layout.names)[fit.names]
    sums = np.where(np.isnan(predicted[0]), np.nan, named.to_numpy() @ fit.estimates)
    table = value_columns(question, [(e[0], m[0]) for e, m in cells])
    exact = pd.DataFrame(table).assign(
        linear_predictor=sums, estimate=predicted[0], conf_low=predicted[1], conf_high=predicted[2]
    )
    table["Made up of"] = [
        numbers.NONE if np.isnan(total) else _sum(named.iloc[at], own) for at, total in enumerate(sums)
    ]
    if scale.relative or scale.transformed:
        table["Sum"] = [numbers.number(value, _DIGITS) for value in sums]
    quantity = fit.scale.effect if scale.relative else fit.scale.mean
    digits = _DIGITS if scale.measured else 3
    table[f"{capital(quantity)} ({ci_level(fit)} CI)"] = [
        numbers.interval(value, low, high, scale.relative, digits)
        if low != high
        else numbers.number(value, 1)
        for value, low, high in predicted.T
    ]
    text = (
        f"Each combination's {'mean' if scale.measured else fit.scale.linear} is a sum of "
        "coefficients. With a product in the model, a variable's own coefficient is its effect at one "
        "value of the other, not overall."
    )
    title = f"{scale.axis.title}, and the coefficients behind it"
    combinations = Table(title, pd.DataFrame(table), exact, scale.caption(*columns))
    return [Finding(text), combinations, _coefficients(question, own)]


def _coefficients(question: Question, own: list[_Coefficient]) -> Table:
    fit = question.fit
    cells = {
        "Coefficient": [f"{each.symbol} {each.label}" for each in own],
        "Estimate": [numbers.number(each.estimate.estimate, _DIGITS) for each in own],
        "SE": [numbers.number(each.estimate.std_error, _DIGITS) for each in own],
        "P": [numbers.p_value(each.estimate.p_value) for each in own],
        "What it says": [coefficient_sentence(fit, each.column, each.estimate) for each in own],
    }
    values = fit.coefficients.loc[[each.column.name for each in own]].reset_index()
    return Table("The coefficients", pd.DataFrame(cells), values, f"On the scale of {fit.scale.linear}.")


def centrable(question: Question) -> list[str]:
    """The variables worth centring: doing so moves the other's coefficient, if that has one."""
    names = (question.modifier,) if question.hides_modifier else (question.modifier, question.exposure)
    return [name for name in names if can_centre(question.fit, name)]


def _with_error(estimate: Estimate) -> str:
    return f"{numbers.number(estimate.estimate, _DIGITS)} ({numbers.number(estimate.std_error)})"


def centring(question: Question, column: str, centre: float) -> list[Block]:
    """The model refitted with `column` centred, beside the present one."""
    fit = question.fit
    moved = replace(question, fit=fit_alike(fit, centred_at(fit, column, centre)))
    before, after = _own(question), _own(moved)
    label = fit.data.label(column)
    other = question.exposure if column == question.modifier else question.modifier
    present, chosen = (value_label(fit, column, f"{value:.5g}") for value in (origin(fit, column), centre))
    rows = []
    for old, new in zip(before, after, strict=False):
        same = abs(old.estimate.estimate - new.estimate.estimate) <= 1e-6 * old.estimate.std_error
        name = re.sub(r", centred at [^)]*| \(centred at [^)]*\)", "", old.label)
        rows.append((name, _with_error(old.estimate), _with_error(new.estimate), same))
    first, second = (within(each, 0).log_likelihood for each in (fit, moved.fit))
    alike = math.isclose(first, second)
    if "log_likelihood" in fit.stats:
        rows.append(("Log likelihood", numbers.fixed(first, 2), numbers.fixed(second, 2), alike))
    first, second = question.test.p_value, moved.test.p_value
    rows.append(("Interaction P", numbers.p_value(first), numbers.p_value(second), alike))
    cells = pd.DataFrame(
        [(*row[:3], "same" if row[3] else "changes") for row in rows],
        columns=["Coefficient (SE)", f"Now: zero at {present}", f"Centred at {chosen}", "With centring"],
    )
    main = [each for each in after if term_columns(each.column.term) == {other}]
    text = (
        f"With this centre, the coefficient of {fit.data.label(other)} describes the point where {label} is "
        f"{chosen}, not {present}."
    )
    if len(main) == 1:
        text += f" {coefficient_sentence(moved.fit, main[0].column, main[0].estimate)}"
    detail = "The fitted lines, the effects at each value and the test of interaction stay the same."
    if not alike:
        detail = "Here the fit changes too, because the model lacks a term that its products contain."
    table = Table(
        "What centring changes", cells, strong=tuple(at for at, row in enumerate(rows) if not row[3])
    )
    return [Finding(text, detail), _marked(question, column, centre), table]


def _marked(question: Question, column: str, centre: float) -> Figure:
    """The fitted lines along the centred column, on the model's scale, with the centre marked."""
    if column == question.modifier and not question.fit.groups(question.exposure):
        compared = chosen_comparison(question.fit, column)
        question = replace(question, compared=compared, modifier=question.exposure, at=None)
    figure = lines(question, Look(linear=True, data=False))
    (chart,) = figure.charts
    marks = [*chart.marks, Rule("x", centre, "centre")]
    return replace(figure, charts=(replace(chart, marks=marks, height=260),))


def centre_range(fit: Fit, column: str) -> tuple[float, float, float, float]:
    """A slider's ends and step in round numbers, and the mean on that grid."""
    values = fit.frame[column]
    step = float(10 ** np.floor(np.log10((values.max() - values.min()) / 30)))
    steps = np.ceil(values.min() / step), np.floor(values.max() / step), np.round(values.mean() / step)
    low, high, mean = (float(f"{count * step:.12g}") for count in steps)
    return low, high, step, mean

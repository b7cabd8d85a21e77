"""A fit's estimates in words, in tables and in forest plots, on the scale that readers expect."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.data.dataset import Dataset
from engine.inference.contrasts import JointTest
from engine.model.estimates import Estimate
from engine.model.events import words_of
from engine.model.fit import Fit
from engine.model.spec import Term, Variable
from engine.text import listing
from ui.views import numbers
from ui.views.chart import Axis, Chart
from ui.views.plots import ForestRow, forest

LIMITS = ["estimate", "conf_low", "conf_high"]
_NO_NOUN = re.compile(r"(?i)(\w+[^e\W]ed|dead|alive|lost|left|withdr[ea]wn?)\b")
_DEATH = re.compile(r"\b(deaths?|died|dead|mortality)\b")
_CAUSE_OF_DEATH = re.compile(
    r"\b(causes? (of )?(death|mortality)|(death|mortality) (cause|reason)|died (of|from)|u?cod)\b"
)
_AFTER_VERB = re.compile(r"\d+|in|at|by|of|to|from|within|during|before|after|with|for|on")


def capital(text: str) -> str:
    """The first letter in upper case, unless the word has capitals of its own (`pH`)."""
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text


def variable_label(data: Dataset, variable: Variable) -> str:
    """A column's label inside its shapes: `log(height)`."""
    shapes = tuple(shape for shape in variable.shapes if shape.name != "factor")
    return Variable(data.label(variable.column), shapes).name


def inner_label(fit: Fit, column: str) -> str:
    """A predictor as it is before any spline, polynomial or cut: `log(height)` for `rcs(log(height))`."""
    coder = fit.layout.coder(column)
    return variable_label(fit.data, Variable(column, coder.variable.shapes[: len(coder.transforms)]))


def term_label(data: Dataset, term: Term) -> str:
    return " × ".join(variable_label(data, variable) for variable in term)


def _as_noun(label: str) -> str:
    """To follow "the odds of". `treated hypertension` is a noun, and `died in hospital` is not."""
    first, *rest = words_of(label).split() or [""]
    if not rest and first in ("died", "deceased"):
        return "death"
    is_verb = _NO_NOUN.fullmatch(first) and (not rest or _AFTER_VERB.fullmatch(rest[0]))
    return f"“{label}”" if is_verb or (rest and _NO_NOUN.fullmatch(rest[-1])) else label


def outcome_label(fit: Fit) -> str:
    """The outcome in a sentence, with the event where that is not plain from its name."""
    column, event = fit.spec.status or fit.spec.outcome.column, fit.response.event
    is_yes = len(event) == 1 and event[0].casefold() in ("1", "yes", "true")
    label = fit.data.label(column)
    label = label if fit.family.outcome in ("measurement", "ordered") else _as_noun(label)
    if fit.response.competing is None and (is_yes or not event):
        return label
    if fit.response.competing is not None and not is_yes and all(each[:2].isalpha() for each in event):
        # One of several named events needs no more, but only a noun can follow "the hazard of".
        named = listing((f"“{each}”" if _NO_NOUN.match(each) else each for each in event), word="or")
        is_cause = _CAUSE_OF_DEATH.search(words_of(f"{column} {label}")) and not _DEATH.search(
            words_of(named)
        )
        return f"death from {named}" if is_cause else named
    return f"{label} ({listing(event, word='or')})"


def outcome_title(fit: Fit) -> str:
    """The outcome as modelled, for an axis."""
    outcome = fit.spec.outcome
    if fit.response.event:
        return outcome_label(fit)
    return variable_label(fit.data, outcome) if outcome.shapes else fit.data.title(outcome.column)


def effect_title(fit: Fit) -> str:
    """For an axis: `Odds ratio`, `Difference in FEV (litres)`."""
    is_plain = fit.family.outcome == "measurement" and not fit.scale.ratio
    return f"Difference in {outcome_title(fit)}" if is_plain else capital(fit.scale.effect)


def differing(fit: Fit) -> str:
    """What an effect that is no ratio is a difference in: `mean FEV`, `risk of death`."""
    if fit.family.outcome == "measurement":
        return f"mean {variable_label(fit.data, fit.spec.outcome)}"
    return f"{fit.scale.linear} of {outcome_label(fit)}"


def effect_name(fit: Fit) -> str:
    """For a sentence: `odds ratio`, `difference in mean FEV`, `difference in mean sqrt(FEV)`."""
    return fit.scale.effect if fit.scale.ratio else f"difference in {differing(fit)}"


def short_effect_name(fit: Fit) -> str:
    """`odds ratio`, `difference`."""
    return fit.scale.effect if fit.scale.ratio else "difference"


def null_name(fit: Fit) -> str:
    """No association, as shown."""
    return "1" if fit.scale.ratio else "zero"


def ci_level(fit: Fit) -> str:
    """`95%`."""
    return numbers.level(fit.spec.confidence)


def ci_phrase(fit: Fit, texts: Iterable[str], p_value: float | None = None) -> str:
    """`1.96 (95% CI 1.48 to 2.60; P < 0.001)`, from the texts of an estimate and its limits."""
    value, low, high = texts
    test = "" if p_value is None else f"; {numbers.p_phrase(p_value)}"
    return f"{value} ({ci_level(fit)} CI {low} to {high}{test})"


def column_axis(fit: Fit, column: str, **style: Any) -> Axis:
    return Axis(capital(fit.data.title(column)), **style)


def estimates(table: pd.DataFrame) -> dict[Any, Estimate]:
    """An engine table's rows, by their index."""
    return {name: Estimate.of(row) for name, row in table.to_dict("index").items()}


def shown(fit: Fit, estimate: Estimate) -> tuple[float, float, float]:
    """The estimate and its limits, as ratios where the model gives ratios."""
    return tuple(fit.scale.shown(np.array(estimate.with_limits)).tolist())


def shown_columns(fit: Fit, table: pd.DataFrame) -> Floats:
    """The same for a table of estimates: (3, rows)."""
    return fit.scale.shown(table[LIMITS].to_numpy().T)


def digits_apart(fit: Fit, *estimates: Estimate) -> int:
    """For estimates that a sentence says have moved, so that they do not print alike."""
    return numbers.telling_digits(
        lambda digits: [numbers.matched(*shown(fit, each), fit.scale.ratio, digits)[0] for each in estimates]
    )


def effect_text(fit: Fit, estimate: Estimate, digits: int = 3) -> str:
    """`1.96 (1.48 to 2.60)`."""
    return numbers.interval(*shown(fit, estimate), fit.scale.ratio, digits)


def effect_phrase(fit: Fit, estimate: Estimate, digits: int = 3) -> str:
    """`odds ratio 1.96 (95% CI 1.48 to 2.60; P < 0.001)`."""
    texts = numbers.matched(*shown(fit, estimate), fit.scale.ratio, digits)
    return f"{short_effect_name(fit)} {ci_phrase(fit, texts, estimate.p_value)}"


def joint_phrase(test: JointTest) -> str:
    """`F = 4.12 on 1 and 2,604 df, P = 0.042`."""
    if np.isnan(test.p_value):
        return "no test is possible"
    if not test.df:
        return f"{test.method} = {numbers.number(test.statistic)}, {numbers.p_phrase(test.p_value)}"
    df = f"{test.df}" if np.isinf(test.df_residual) else f"{test.df} and {test.df_residual:,.0f}"
    return f"{test.method} = {numbers.number(test.statistic)} on {df} df, {numbers.p_phrase(test.p_value)}"


def forest_row(fit: Fit, label: str, estimate: Estimate, **style: Any) -> ForestRow:
    text = "no estimate" if np.isnan(estimate.estimate) else None
    return ForestRow(label, *shown(fit, estimate), text=text, **style)


def effect_forest(fit: Fit, rows: Sequence[ForestRow], title: str = "") -> Chart:
    return forest(rows, effect_title(fit), fit.scale.ratio, title)


def effect_cells(
    fit: Fit, estimates: Mapping[str, Estimate], heading: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `cells` and `values` of a table with a row for each labelled estimate."""
    name = capital(short_effect_name(fit))
    error = "SE of log ratio" if fit.scale.ratio else "SE"
    cells = {
        heading: list(estimates),
        f"{name} ({ci_level(fit)} CI)": [effect_text(fit, each) for each in estimates.values()],
        error: [numbers.number(each.std_error) for each in estimates.values()],
        "P": [numbers.p_value(each.p_value) for each in estimates.values()],
    }
    values = pd.DataFrame([{heading: label, **asdict(each)} for label, each in estimates.items()])
    if fit.scale.ratio and estimates:
        values[["ratio", "ratio_low", "ratio_high"]] = [shown(fit, each) for each in estimates.values()]
    return pd.DataFrame(cells), values

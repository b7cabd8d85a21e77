"""A model's coefficients in words: a label and a sentence for each, and the fitted equation."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engine.inference.comparison import amount, readable_comparisons, readable_step
from engine.model import shapes
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.layout import Column
from engine.model.spec import Term, Variable, term_columns
from engine.text import listing
from ui.views import numbers
from ui.views.effects import capital, ci_level, effect_name, inner_label, shown, variable_label
from ui.views.wording import (
    Sides,
    effect_sentence,
    outcome_unit,
    per,
    sides,
    subject,
    value_label,
    versus,
    where,
)


def log_base(variable: Variable) -> float | None:
    """The base, if the variable is a plain logarithm, which is read per doubling."""
    return shapes.LOG_BASES.get(variable.shapes[0].name) if len(variable.shapes) == 1 else None


def _is_curve(fit: Fit, variable: Variable) -> bool:
    coder = fit.layout.coders[variable]
    if sum(each.column == variable.column for each in fit.spec.variables) > 1:
        return True
    return len(coder.names()) > 1 and coder.expansion is not None and coder.expansion.name in ("poly", "rcs")


def is_basis(fit: Fit, column: Column) -> bool:
    """Whether a coefficient is one piece of a curve. Its column cannot move while the other pieces stay, so
    it is no effect. A linear spline's coefficients are the slopes of its segments."""
    return any(_is_curve(fit, variable) for variable in column.term)


def curves(fit: Fit) -> list[str]:
    """The predictors whose coefficients are pieces of a curve."""
    return list(dict.fromkeys(each.column for each in fit.spec.variables if _is_curve(fit, each)))


def _step(fit: Fit, variable: Variable, part: str | int) -> tuple[Sides, float]:
    """The change that one of a variable's columns stands for, and what to multiply its coefficient by."""
    coder, column = fit.layout.coders[variable], variable.column
    label = fit.data.label(column)
    if coder.sum_coded:
        return (where(fit, column, str(part)), "at the average of its levels"), 1.0
    if coder.levels:
        return versus(fit, column, str(part), coder.reference), 1.0
    if base := log_base(variable):
        return (f"per doubling of {label}", ""), float(np.log(2) / np.log(base))
    if coder.expansion is not None and coder.expansion.name == "lspline":
        step, segment = readable_step(fit, column), shapes.interval_names(coder.knots)[int(part)]
        if coder.transforms:
            return (f"per unit of {inner_label(fit, column)}, where it is {segment}", ""), 1.0
        return (f"{per(fit, column, step)[0]}, where it is {segment}", ""), step
    if not coder.is_straight:
        return (f"per unit of {variable_label(fit.data, variable)}", ""), 1.0
    (compared,) = readable_comparisons(fit, column)
    change = compared.per or float(compared.high) - float(compared.low)
    return sides(fit, compared), change / coder.unit


def _baseline(fit: Fit, variable: Variable) -> tuple[str, bool]:
    """Where all of a variable's columns are zero, and whether the data reach there."""
    column = variable.column
    coder, label = fit.layout.coders[variable], fit.data.label(column)
    if coder.levels:
        return f"{label} is {'averaged over its levels' if coder.sum_coded else coder.reference}", True
    zero = float(shapes.untransform(np.zeros(1), coder.transforms)[0])
    if not np.isfinite(zero) or min(coder.knots, default=0) < 0:  # no one value makes them all zero
        return f"the terms of {label} are zero", False
    name = next((name for name, at in fit.groups(column).items() if at == zero), f"{zero:.4g}")
    values = fit.frame[column]
    return f"{label} is {value_label(fit, column, name)}", bool(values.min() <= zero <= values.max())


def _point(fit: Fit, levels: list[str], variables: Iterable[Variable]) -> str:
    """`sex is female and age is 0 years, which is outside the data`; empty if there is nothing to say."""
    baselines = dict(_baseline(fit, variable) for variable in variables)
    outside = "" if all(baselines.values()) else ", which is outside the data"
    return listing(dict.fromkeys([*levels, *baselines]), 6) + outside


def _condition(fit: Fit, term: Term, levels: list[str]) -> str:
    """Where a term's coefficients hold, given the products that contain it."""
    partners = (v for other in fit.spec.terms if set(term) < set(other) for v in other if v not in term)
    point = _point(fit, levels, partners)
    return f", when {point}" if point else ""


def _intercept_sentence(
    fit: Fit, term: Term, estimate: Estimate, levels: list[str], case_control: bool
) -> str:
    if case_control:
        return (
            "In a case-control study this reflects how many controls were sampled, and says nothing of risk."
        )
    point = _point(fit, levels, (v for v in fit.spec.variables if v.column not in term_columns(term)))
    point = f" where {point}" if point else ""
    timed = fit.spec.exposure_time
    rate = f" per {amount(1, fit.data.units.get(timed, ''))} of {fit.data.label(timed)}" if timed else ""
    value = numbers.number(shown(fit, estimate)[0])
    return capital(f"{subject(fit)} {value}{outcome_unit(fit)}{rate}{point}.")


def coefficient_sentence(fit: Fit, column: Column, estimate: Estimate, case_control: bool = False) -> str:
    """What one coefficient means, with the other predictors held fixed."""
    layout, term = fit.layout, column.term
    if np.isnan(estimate.estimate):
        return "This level has only events, or none, so it has no finite estimate."
    if curved := [variable for variable in term if _is_curve(fit, variable)]:
        return f"Part of the curve of {fit.data.label(curved[0].column)}. Read the curve, not this number."
    pairs = list(zip(term, column.parts, strict=True))
    within = [f"{fit.data.label(v.column)} is {part}" for v, part in pairs if (term, v) in layout.every_level]
    steps = [_step(fit, v, part) for v, part in pairs if (term, v) not in layout.every_level]
    if not steps:
        return _intercept_sentence(fit, term, estimate, within, case_control)
    condition = _condition(fit, term, within)
    estimate = estimate.times(float(np.prod([factor for _, factor in steps])))
    if len(steps) == 1:
        return effect_sentence(fit, estimate, steps[0][0], condition)
    value, low, high = numbers.matched(*shown(fit, estimate), fit.scale.ratio)
    change = f"is multiplied by {value}" if fit.scale.ratio else f"changes by {value}{outcome_unit(fit)}"
    first, *middle, last = (" rather than ".join(filter(None, between)) for between, _ in steps)
    deeper = "".join(f"the change {words} in " for words in reversed(middle))
    interval = f"{ci_level(fit)} CI {low} to {high}"
    return capital(f"{deeper}the {effect_name(fit)} {first} {change} {last}{condition} ({interval}).")


def coefficient_label(fit: Fit, column: Column) -> str:
    """`smoking: yes vs no`, `age (per 1 year)`, `smoking (yes) × age`."""
    layout, labels = fit.layout, []
    for variable, part in zip(column.term, column.parts, strict=True):
        coder, label = layout.coders[variable], fit.data.label(variable.column)
        alone = len(column.term) == 1
        if coder.levels and alone and (column.term, variable) not in layout.every_level:
            labels.append(f"{label}: {part} vs {'the average' if coder.sum_coded else coder.reference}")
        elif coder.levels:
            labels.append(f"{label} ({part})")
        elif coder.is_straight:
            centres = [s.args[0] for s in coder.transforms if s.name == "center"]
            unit = fit.data.units.get(variable.column, "")
            details = [f"per {amount(coder.unit, unit)}"] if (unit and alone) or coder.unit != 1 else []
            details += [f"centred at {centre:.5g}" for centre in centres]
            labels.append(f"{label} ({', '.join(details)})" if details else label)
        else:
            labels.append(replace(coder, variable=Variable(label, variable.shapes)).names()[int(part)])
    return " × ".join(labels) or "Intercept"


def conditional_label(fit: Fit, column: Column) -> str:
    """`coefficient_label`, and where it holds if that is not everywhere: `smoking: yes vs no, when sex is
    female`."""
    label = coefficient_label(fit, column)
    if is_basis(fit, column):
        return f"{label} (part of a curve)"
    return label + _condition(fit, column.term, []) if column.term else label


def equation(fit: Fit) -> str:
    """The fitted model, a term on each line."""
    spec, estimates = fit.spec, fit.coefficients["estimate"].dropna()
    outcome = spec.status or spec.outcome.name
    event = ""
    if fit.response.categories:
        event = " above the cut"
    elif fit.response.event:
        event = f" = {listing(fit.response.event, word='or')}"
    measured = fit.family.outcome == "measurement"
    left = f"mean {outcome}" if measured else f"{fit.scale.linear}({outcome}{event})"
    baseline = fit.family.baseline.replace(")", ", stratum)") if spec.strata else fit.family.baseline
    pieces = [baseline] if baseline else []
    for name, value in estimates.items():
        times = f" × {name}" if fit.layout.named[name].term else ""
        pieces.append(f"{'−' if value < 0 else '+'} {numbers.number(abs(value), 4)}{times}")
    lines = [f"{left} = {pieces[0].removeprefix('+ ')}", *(f"    {piece}" for piece in pieces[1:])]
    return "\n".join(lines)

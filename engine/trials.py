"""Choices that can be taken back.

A choice often displaces something: a mediator leaves the model with its shape, and another family drops the
time at risk. So each is recorded, and returning it to an earlier value gives back what it displaced.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from .analysis import Analysis, Trial
from .model.spec import ModelSpec

Change = Callable[[Analysis, Any], Analysis]
_PARTS = [each.name for each in fields(ModelSpec) if each.name != "terms"]


def chosen(
    analysis: Analysis, choice: str, old: str | bool | None, new: str | bool | None, change: Change
) -> Analysis:
    """With `choice` moved from the value `old` to `new`. `change` makes such a move, knowing no history."""
    if analysis.model is None:
        return change(analysis, new)
    # If the choice is not where it was left, something else has moved it, such as a formula.
    earlier = (trial for trial in analysis.trials if (trial.choice, trial.new) == (choice, old))
    returns = {trial.old: _taken_back(analysis, trial, change) for trial in earlier} | {old: analysis}
    changed = returns.pop(new, None) or change(analysis, new)
    trials = [Trial(choice, value, new, there.named(), changed.named()) for value, there in returns.items()]
    if isinstance(new, bool) and change(changed, old) == analysis:
        trials = []  # most columns come and go without displacing anything
    return replace(changed, trials=(*(each for each in analysis.trials if each.choice != choice), *trials))


def _taken_back(now: Analysis, trial: Trial, change: Change) -> Analysis:
    """Whatever the user has changed since the trial stays."""
    before, after = trial.before, trial.after
    if now.named() == after:
        return replace(now, exposure=None, precision=(), mediators=()).using(before)
    plain = change(now, trial.old)
    assert now.model is not None and plain.model is not None
    model = _with_parts(plain.model, now.model, before.model, after.model)
    model = _with_columns(model, now.model, before.model, after.model)
    displaced = replace(
        before,
        model=model,
        exposure=plain.exposure or (before.exposure if before.exposure != after.exposure else None),
        precision=tuple(
            name for name in before.precision if name not in after.precision or name in now.precision
        ),
        mediators=tuple(name for name in before.mediators if name not in after.mediators),
    )
    return plain.using(displaced)


def _with_parts(model: ModelSpec, now: ModelSpec, before: ModelSpec, after: ModelSpec) -> ModelSpec:
    """The event, the time at risk and the like come back together, if all are as the trial left them."""
    parts = [part for part in _PARTS if getattr(before, part) != getattr(after, part)]
    if any(getattr(now, part) != getattr(after, part) for part in (*parts, "outcome")):
        return model
    restored = replace(model, **{part: getattr(before, part) for part in parts})
    return restored.removing(*restored.reserved)


def _with_columns(model: ModelSpec, now: ModelSpec, before: ModelSpec, after: ModelSpec) -> ModelSpec:
    """Predictors that the trial brought go. Those that it took or reshaped come back in their own shapes."""
    model = model.removing(*(set(after.predictors) - set(before.predictors)))
    # A model of another outcome is another model, which is owed nothing.
    for column in before.predictors if now.outcome.column == after.outcome.column else ():
        taken = column not in (*after.predictors, *now.predictors)
        if column in model.reserved:
            continue
        if taken:
            model = _entering_as(model, before, column)
        elif column in now.predictors and column not in model.predictors:
            model = _entering_as(model, now, column)
        elif before.variable(column) != after.variable(column) == now.variable(column):
            model = model.reshaping(before.variable(column))
    return model


def _entering_as(model: ModelSpec, source: ModelSpec, column: str) -> ModelSpec:
    """With the column's terms in `source`, less its products with what the model no longer has."""
    model = model.reshaping(source.variable(column))
    terms = [
        tuple(each if each.column == column else model.variable(each.column) for each in term)
        for term in source.terms_with(column)
        if all(each.column in (column, *model.predictors) for each in term)
    ]
    return model.with_terms([*model.terms, *terms])

"""Which columns a recipe makes from which, so that a doubt and its fix reach those made from a column."""

from collections.abc import Iterable

from ..data.steps import (
    Change,
    Compute,
    Confirm,
    Cut,
    DropRows,
    FilterExpression,
    FilterRows,
    NewColumnStep,
    Rescale,
    RowStep,
    SetType,
    Step,
    Winsorise,
)
from .parse import parse_expression
from .tree import columns_in


def inputs(step: Step) -> tuple[str, ...]:
    """The columns from which a step makes a new one, or by which it chooses rows."""
    match step:
        case Compute(expression=text) | FilterExpression(text):
            return columns_in(parse_expression(text))
        case Change(before, after):
            return before, after
        case Cut(column) | Rescale(column) | Winsorise(column) | FilterRows(column):
            return (column,)
    return ()


def touched_column(step: Step) -> str | None:
    """The column that a step makes or changes."""
    if isinstance(step, RowStep | Confirm):
        return None
    return step.name if isinstance(step, NewColumnStep) else step.column


def origins(columns: Iterable[str], recipe: tuple[Step, ...]) -> tuple[str, ...]:
    """These columns, after those that they are made from and those that choose the rows."""
    found = tuple(columns)
    for step in reversed(recipe):
        if touched_column(step) in (None, *found):
            found = tuple(dict.fromkeys([*inputs(step), *found]))
    return found


def with_fix(recipe: tuple[Step, ...], steps: Iterable[Step]) -> tuple[Step, ...]:
    """With the steps of a fix, each ahead of those that would otherwise use the values that it corrects."""
    for step in steps:
        place = _place(step, recipe)
        recipe = (*recipe[:place], step, *recipe[place:])
    return recipe


def _place(step: Step, recipe: tuple[Step, ...]) -> int:
    if isinstance(step, DropRows):
        return 0
    place, column = len(recipe), touched_column(step)
    if column is None or isinstance(step, SetType | NewColumnStep):
        return place
    for earlier in reversed(range(len(recipe))):
        if touched_column(recipe[earlier]) == column:
            break
        if column in inputs(recipe[earlier]):
            place = earlier
    return place

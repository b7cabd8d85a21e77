"""Which columns a recipe makes from which, so that a doubt and its fix reach those made from a column."""

from collections.abc import Iterable

from ..data.steps import (
    CarryValues,
    Change,
    ColumnStep,
    Compute,
    Confirm,
    Cut,
    DropRows,
    FilterExpression,
    FilterRows,
    FollowUpFromDates,
    LongStep,
    NewColumnStep,
    Rescale,
    ReshapeStep,
    RowStep,
    SetType,
    SplitFollowUp,
    Step,
    ToLong,
    ToWide,
    Winsorise,
)
from .parse import parse_expression
from .tree import columns_in


def inputs(step: Step) -> tuple[str, ...]:
    """The columns from which a step makes new ones, or by which it chooses or arranges rows."""
    match step:
        case Compute(expression=text) | FilterExpression(text):
            return columns_in(parse_expression(text))
        case Change(before, after):
            return before, after
        case Cut(column) | Rescale(column) | Winsorise(column) | FilterRows(column):
            return (column,)
        case ToLong():
            return step.stacked if step.numbered else (step.person, *step.stacked)
        case ToWide():
            return step.person, step.time, *step.columns
        case CarryValues(person, columns):
            return person, *columns
        case FollowUpFromDates(start, event_date, last_contact):
            return tuple(filter(None, (start, event_date, last_contact)))
        case SplitFollowUp():
            timing = (step.begins, step.origin) if isinstance(step.begins, str) else ()
            return tuple(name for name in (*step.for_model, *timing) if name and name not in step.made)
    return ()


def new_columns(step: ReshapeStep) -> dict[str, tuple[str, ...]]:
    """The columns that a reshaping makes, each with those whose values it takes."""
    if isinstance(step, ToWide):
        return {name: (column,) for column in step.columns for name in step.names(column)}
    if isinstance(step, SplitFollowUp):
        timing = tuple(name for name in inputs(step) if name not in step.for_model)
        changed = (step.start, step.time, step.status, step.exposure, *step.made)
        return {name: timing if name in step.made else (name, *timing) for name in changed}
    keys = (step.person, step.time) if step.numbered else (step.time,)
    return dict.fromkeys(keys, ()) | {name: tuple(filter(None, own)) for name, own in step.measures}


def touched_columns(step: Step) -> tuple[str, ...]:
    """The columns that a step makes or changes."""
    if isinstance(step, RowStep | Confirm):
        return ()
    if isinstance(step, ReshapeStep):
        return tuple(new_columns(step))
    if isinstance(step, CarryValues):
        return step.columns
    if isinstance(step, FollowUpFromDates):
        return step.made
    return (step.name if isinstance(step, NewColumnStep) else step.column,)


def origins(columns: Iterable[str], recipe: tuple[Step, ...]) -> tuple[str, ...]:
    """These columns, after those that they are made from and those that choose the rows."""
    found = tuple(columns)
    for step in reversed(recipe):
        sources: Iterable[str] = ()
        if isinstance(step, ReshapeStep):
            sources = (each for name, own in new_columns(step).items() if name in found for each in own)
        elif isinstance(step, RowStep) or (
            isinstance(step, NewColumnStep) and {*touched_columns(step)} & {*found}
        ):
            sources = inputs(step)
        found = tuple(dict.fromkeys([*sources, *found]))
    return found


def renumbered(recipe: tuple[Step, ...], changed: tuple[Step, ...]) -> str:
    """Why the recipe cannot be changed so, if a step's row numbers would come to mean other rows."""

    def numbered(steps: tuple[Step, ...]) -> list[tuple[DropRows, tuple[object, ...]]]:
        found, meaning = [], list[object]()
        for step in steps:
            if isinstance(step, ReshapeStep):
                meaning.append(step.times if isinstance(step, LongStep) else step.person)
            elif isinstance(step, DropRows):
                found.append((step, tuple(meaning)))
        return found

    kept = numbered(changed)
    for step, meaning in numbered(recipe):
        if (step, meaning) not in kept and changed.count(step) >= recipe.count(step):
            return (
                f"Step {recipe.index(step) + 1} leaves out rows by their numbers, which would then mean "
                "other rows. Remove that step first."
            )
    return ""


def with_fix(recipe: tuple[Step, ...], steps: Iterable[Step]) -> tuple[Step, ...]:
    """With the steps of a fix, each ahead of those that would otherwise use the values that it corrects."""
    for step in steps:
        place = _place(step, recipe)
        recipe = (*recipe[:place], step, *recipe[place:])
    return recipe


def _place(step: Step, recipe: tuple[Step, ...]) -> int:
    if isinstance(step, DropRows):  # as early as its row numbers hold
        return max((at for at, each in enumerate(recipe, 1) if isinstance(each, ReshapeStep)), default=0)
    place = len(recipe)
    if not isinstance(step, ColumnStep) or isinstance(step, SetType | Confirm):
        return place
    for earlier in reversed(range(len(recipe))):
        if step.column in touched_columns(recipe[earlier]):
            break
        if step.column in inputs(recipe[earlier]):
            place = earlier
    return place

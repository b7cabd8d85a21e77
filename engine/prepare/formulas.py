"""The steps that are expressions underneath, however they were entered."""

from ..data.dataset import Dataset
from ..data.steps import COMPARISON_WORDS, Change, Compute, FilterExpression, FilterRows
from ..errors import CovaryError
from ..text import count
from .parse import parse_expression
from .resolve import Typed, convert, resolve
from .rounding import as_typed
from .tree import Column, Node, Number, Text, call

Formula = FilterRows | FilterExpression | Change | Compute


def _comparison(step: FilterRows) -> Node:
    column = Column(step.column)
    values = [Text(value) if isinstance(value, str) else Number(float(value)) for value in step.values]
    match step.comparison, values:
        case "present", []:
            return call("!", call("is_missing", column))
        case "between", [low, high]:
            return call("&", call(">=", column, low), call("<=", column, high))
        case "in", [only]:
            return call("==", column, only)
        case "not in", [only]:
            return call("!=", column, only)
        case "in", [_, *_]:
            return call("in", column, *values)
        case "not in", [_, *_]:
            return call("!", call("in", column, *values))
        case "<" | "<=" | ">" | ">=", [limit]:
            return call(step.comparison, column, limit)
    words = COMPARISON_WORDS.get(step.comparison, step.comparison)
    raise CovaryError(
        f"“{step.column} {words}” cannot take {count(len(values), 'value')}. Change the filter."
    )


def _change(step: Change) -> Node:
    before = Column(step.before)
    change = call("-", Column(step.after), before)
    return call("/", call("*", Number(100.0), change), before) if step.percent else change


def step_value(step: Formula, data: Dataset) -> Typed:
    """The step's expression, checked against the data that it acts on."""
    if isinstance(step, FilterRows | FilterExpression):
        tree = _comparison(step) if isinstance(step, FilterRows) else parse_expression(step.condition)
        value = Typed(convert(resolve(tree, data), "condition", data), "condition")
    else:
        value = resolve(
            _change(step) if isinstance(step, Change) else parse_expression(step.expression), data
        )
    return Typed(as_typed(value.node, data), value.type)


def step_tree(step: Formula, data: Dataset) -> Node:
    """The resolved tree alone, for translating the step to another language."""
    return step_value(step, data).node

"""Expressions and shapes as trees that mean the same in R and in pandas as they do in Covary."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce

import pandas as pd

from engine.arrays import Mask
from engine.data.dataset import Dataset
from engine.model.spec import Shape
from engine.prepare.evaluate import DAYS_A_YEAR, PARTIAL
from engine.prepare.tree import Call, Column, Missing, Node, Number, Text, call, walk
from engine.text import plain
from ui.export.scripts.language import Code

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")
_LOGIC = ("&", "|", "!")
_SUMMARIES = ("mean", "median", "sd")
_POWERS_OF_TEN: dict[Node, Node] = {Number(digits): Number(10**digits) for digits in range(9)}
_SHAPE_OPERATORS = {"center": "-", "per": "/", "power": "^"}
_PANDAS_TYPES = {"number": "Float64", "condition": "boolean", "text": "string", "date": "datetime64[us]"}


def variable(name: Code) -> Node:
    """One of the script's own."""
    return call("variable", Text(name))


def constant(value: object) -> Node:
    if value is None:
        return Missing()
    return Text(value) if isinstance(value, str) else Number(float(value))  # type: ignore[arg-type]


def vector(values: Iterable[object]) -> Node:
    return call("values", *map(constant, values))


def chained(operator: str, operands: Iterable[Node]) -> Node:
    """`a & b & c`."""
    return reduce(partial(call, operator), operands)


def breaks(points: Iterable[float]) -> Node:
    return call("values", call("neg", call("infinity")), *map(constant, points), call("infinity"))


def pairs(mapping: Mapping[str, object]) -> Node:
    return call("pairs", *(constant(part) for pair in mapping.items() for part in pair))


def finite(tree: Node) -> Node:
    """Covary takes a result that is not finite as missing."""

    def may_fail(node: Node) -> bool:
        match node:
            case Call("/" | "^", (_, Number(value))) if value >= 1 and (node.name == "/" or value % 1 == 0):
                return False
        return isinstance(node, Call) and node.name in PARTIAL

    return call("finite", tree) if any(map(may_fail, walk(tree))) else tree


def transformed(tree: Node, shape: Shape) -> Node:
    if shape.name == "shift":
        return call("+" if shape.args[0] >= 0 else "-", tree, Number(abs(shape.args[0])))
    return call(_SHAPE_OPERATORS.get(shape.name, shape.name), tree, *map(Number, shape.args))


def among(column: str, values: Sequence[object]) -> Node:
    if len(values) == 1:
        return call("==", Column(column), constant(values[0]))
    return call("is_in", Column(column), vector(values))


def picking(frame: pd.DataFrame, rows: Mask, columns: Iterable[str]) -> Node:
    """The condition that picks these rows, by their values in these columns."""
    tests: list[Node] = []
    passing = frame
    for name in columns:
        kept, values, column = frame[name][rows], passing[name], Column(name)
        if (is_kept := values.isin(kept)).all():
            continue
        if kept.dtype != float:
            tests.append(among(name, sorted(map(plain, kept.unique()))))
        elif kept.nunique() > 1 and values.between(kept.min(), kept.max()).equals(is_kept):
            tests += [call(">=", column, Number(kept.min())), call("<=", column, Number(kept.max()))]
        else:
            tests.append(among(name, sorted(kept.unique())))
        passing = passing[is_kept]
    return chained("&", tests) if tests else call("true")


def type_of(node: Node, data: Dataset) -> str:
    match node:
        case Missing():
            return "missing"
        case Text():
            return "text"
        case Column(name):
            return {"numeric": "number", "date": "date"}.get(data.kinds[name], "text")
        case Call("date" | "add_days"):
            return "date"
        case Call("if_else", (_, *branches)):
            return _common(branches, data)
        case Call(name) if name in (*_COMPARISONS, *_LOGIC, "is_missing"):
            return "condition"
    return "number"


def _common(nodes: Sequence[Node], data: Dataset) -> str:
    types = {type_of(node, data) for node in nodes}
    return next((each for each in ("date", "number", "condition", "text") if each in types), "missing")


def _is_single(node: Node) -> bool:
    """Whether the tree gives one value, not one for each row."""
    if isinstance(node, Call) and node.name not in _SUMMARIES:
        return node.name not in ("every_row", "row_number") and all(map(_is_single, node.args))
    return not isinstance(node, Column)


def _every_row(node: Node, kind: str) -> Node:
    return call("every_row", node, Text(_PANDAS_TYPES.get(kind, "Float64"))) if _is_single(node) else node


def _applied(name: str, args: Sequence[Node], kind: str) -> Node:
    """Only arithmetic that cannot fail is left to single values, which Python treats by other rules."""
    positive = all(isinstance(arg, Number) and arg.value > 0 for arg in args)
    safe = name in ("+", "-", "*", "neg") or (name in PARTIAL and name != "^" and positive)
    if not safe and all(map(_is_single, args)):
        args = [_every_row(args[0], kind), *args[1:]]
    return call(name, *args)


def _as(node: Node, kind: str, data: Dataset) -> Node:
    """Dates are compared and chosen as numbers of days, and conditions are counted as 0 or 1."""
    own, tree = type_of(node, data), _lowered(node, data)
    if own == "date":
        return tree.args[0] if isinstance(tree, Call) and tree.name == "as_date" else call("days", tree)
    return call("count", tree) if (own, kind) == ("condition", "number") else tree


def _lowered(node: Node, data: Dataset) -> Node:
    match node:
        case Call("code", (Column(name) as column,)):
            return call("number_of", column, pairs(data.codes[name]))
        case Call("row_number"):
            return node
        case Call("date", (Text(text),)):
            return call("date_time" if " " in text else "date", Text(text))
        case Call("year" | "month" | "is_missing" as name, (value,)):
            kind = type_of(value, data) if name == "is_missing" else "date"
            return _applied(name, [_lowered(value, data)], kind)
        case Call("add_days", args):
            return call("as_date", _every_row(_lowered(Call("+", args), data), "number"))
        case Call("days_between", (start, end)):
            return _lowered(call("-", end, start), data)
        case Call("years_between", (start, end)):
            return _lowered(call("/", call("-", end, start), Number(DAYS_A_YEAR)), data)
        case Call("round", (value, Number(0))):
            return _applied("round", [_as(value, "number", data)], "number")
        case Call("round", (value, digits)):
            # R's round(x, digits) settles halves by another rule.
            power = _POWERS_OF_TEN.get(digits) or call("^", Number(10), digits)
            return _lowered(call("/", call("round", call("*", value, power), Number(0)), power), data)
        case Call("if_else", (test, *branches)):
            return _choice(test, branches, data)
        case Call("in", (value, *choices)):
            kind = type_of(value, data)
            if kind in ("text", "number") and all(isinstance(each, Text | Number) for each in choices):
                return _applied("is_in", [_lowered(value, data), call("values", *choices)], kind)
            return _lowered(chained("|", (call("==", value, choice) for choice in choices)), data)
        case Call(name, args):
            kind = "condition" if name in _LOGIC else "number"
            if name in _COMPARISONS and _common(args, data) != "date":
                kind = _common(args, data)
            return _applied(name, [_as(arg, kind, data) for arg in args], kind)
    return node


def _choice(test: Node, branches: Sequence[Node], data: Dataset) -> Node:
    kind = _common(branches, data)
    args = [_every_row(_lowered(test, data), "condition"), *(_as(each, kind, data) for each in branches)]
    if kind in ("text", "condition"):
        return call("choose", *args, Text(_PANDAS_TYPES[kind]))
    return call("as_date", call("if_else", *args)) if kind == "date" else call("if_else", *args)


def condition(tree: Node, data: Dataset) -> Node:
    """A resolved tree, as a filter."""
    return _every_row(_lowered(tree, data), "condition")


def column_value(tree: Node, data: Dataset) -> Node:
    """A resolved tree, as a new column."""
    kind = type_of(tree, data)
    if kind in ("text", "date"):
        return _every_row(_lowered(tree, data), kind)
    value = _every_row(_as(tree, "number", data), "number")
    return value if kind == "condition" else finite(value)

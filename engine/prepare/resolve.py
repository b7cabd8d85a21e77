"""Check a parsed expression against the data, and make every conversion in it explicit.

In a resolved tree each call has arguments of the type it needs. `code(x)` is a factor's stored number,
`date("2020-01-31")` a date, and `days_between` and `add_days` stand for arithmetic on dates.
"""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..data.dataset import Dataset, Kind
from ..errors import CovaryError
from ..text import count, listing, plain
from .tree import Call, Column, Missing, Node, Number, Text, call, columns_in

Type = Literal["number", "condition", "text", "date", "missing"]

_WORDS = {"number": "a number", "condition": "true or false", "text": "text", "date": "a date"}
_WORDS["missing"] = "missing"
_COLUMN_TYPES: dict[Kind, Type] = {"numeric": "number", "date": "date", "factor": "text", "text": "text"}
_ORDERING = ("<", "<=", ">", ">=")
_ONE_NUMBER = ("log", "log2", "log10", "exp", "sqrt", "abs", "floor", "ceiling", "mean", "median", "sd")
_OPERATORS: dict[str, tuple[tuple[Type, ...], Type]] = {
    **dict.fromkeys("+-*/^", (("number", "number"), "number")),
    **dict.fromkeys("&|", (("condition", "condition"), "condition")),
    "neg": (("number",), "number"),
    "!": (("condition",), "condition"),
}
_FUNCTIONS: dict[str, tuple[tuple[Type, ...], Type]] = {
    **dict.fromkeys(_ONE_NUMBER, (("number",), "number")),
    **dict.fromkeys(("round", "min", "max"), (("number", "number"), "number")),
    **dict.fromkeys(("days_between", "years_between"), (("date", "date"), "number")),
    **dict.fromkeys(("year", "month"), (("date",), "number")),
    "row_number": ((), "number"),
}
FUNCTIONS = sorted([*_FUNCTIONS, "if_else", "is_missing", "date"])


@dataclass(frozen=True)
class Typed:
    node: Node
    type: Type

    @property
    def words(self) -> str:
        """How a refusal speaks of it."""
        if isinstance(self.node, Text | Number):
            return f"“{plain(self.node.value)}” is {_WORDS[self.type]}"
        if isinstance(self.node, Column):
            return f"{self.node.name} is {'a category or text' if self.type == 'text' else _WORDS[self.type]}"
        return f"the value made from {listing(columns_in(self.node)) or 'constants'} is {_WORDS[self.type]}"


def iso_date(text: str) -> datetime.datetime:
    try:
        return datetime.datetime.fromisoformat(text.strip()).replace(tzinfo=None)
    except ValueError:
        raise CovaryError(f"“{text}” is not a date. Write it as year-month-day: 2020-01-31.") from None


def convert(value: Typed, to: Type, data: Dataset) -> Node:
    """`value` as another type, where that has one clear meaning."""
    node = value.node
    if value.type in (to, "missing") or (value.type, to) == ("condition", "number"):
        return node
    if to == "date" and isinstance(node, Text):
        return call("date", Text(iso_date(node.value).isoformat(" ").removesuffix(" 00:00:00")))
    if isinstance(node, Column):
        codes = data.codes.get(node.name)
        if to == "number" and codes:
            return call("code", node)
        if to == "condition" and (codes or value.type == "number"):
            held = codes.values() if codes else data[node.name].dropna().unique()
            if set(held) <= {0, 1}:
                return call("==", convert(value, "number", data), Number(1.0))
    remedy = "Write a comparison, such as age >= 18." if to == "condition" else "Change its type first."
    raise CovaryError(f"This needs {_WORDS[to]}, but {value.words}. {remedy}")


def _level(column: str, value: Number | Text, data: Dataset) -> Text:
    """The level that a typed name or stored code stands for."""
    codes = data.codes.get(column, {})
    name = next((level for level, code in codes.items() if code == value.value), plain(value.value))
    if data.kinds[column] == "factor" and name not in (levels := data[column].cat.categories):
        choices = (
            f"“{level}” ({plain(codes[level])})" if level in codes else f"“{level}”" for level in levels
        )
        raise CovaryError(f"{column} has no level “{name}”. Choose from {listing(choices)}.", column=column)
    return Text(name)


def _as_held_by(other: Typed, value: Typed, data: Dataset) -> Typed:
    """A constant compared with a column, in that column's own terms."""
    if isinstance(other.node, Column) and isinstance(value.node, Number | Text):
        if other.type == "text":
            return Typed(_level(other.node.name, value.node, data), "text")
        for number, label in data.value_labels.get(other.node.name, {}).items():
            if label == value.node.value:
                return Typed(Number(number), "number")
    return value


def _alike(values: Sequence[Typed], data: Dataset) -> tuple[list[Node], Type]:
    types = {value.type for value in values}
    order: tuple[Type, ...] = ("date", "number", "condition", "text", "missing")
    common = next(each for each in order if each in types)
    return [convert(value, common, data) for value in values], common


def _compare(name: str, args: Sequence[Typed], data: Dataset) -> Typed:
    if any(isinstance(arg.node, Missing) for arg in args):
        raise CovaryError("A comparison with NA is never true. Use is_missing(x) instead.")
    if name not in _ORDERING:
        first, *rest = args
        args = [_as_held_by(rest[0], first, data), *(_as_held_by(first, arg, data) for arg in rest)]
    nodes, common = _alike(args, data)
    if name in _ORDERING and common == "text":
        raise CovaryError(f"{name} needs numbers or dates, but {args[0].words}. List the levels instead.")
    return Typed(Call(name, tuple(nodes)), "condition")


def _date_arithmetic(name: str, left: Typed, right: Typed, data: Dataset) -> Typed:
    if name == "-" and right.type in ("date", "text"):
        return Typed(
            call("days_between", convert(right, "date", data), convert(left, "date", data)), "number"
        )
    date, days = (left, right) if left.type == "date" else (right, left)
    shift = convert(days, "number", data)
    return Typed(call("add_days", date.node, shift if name == "+" else call("neg", shift)), "date")


def _if_else(args: Sequence[Typed], data: Dataset) -> Typed:
    nodes, common = _alike(args[1:], data)
    return Typed(call("if_else", convert(args[0], "condition", data), *nodes), common)


_ANY_TYPE: dict[str, tuple[int, Callable[[Sequence[Typed], Dataset], Typed]]] = {
    "if_else": (3, _if_else),
    "is_missing": (1, lambda args, data: Typed(call("is_missing", args[0].node), "condition")),
    "date": (1, lambda args, data: Typed(convert(args[0], "date", data), "date")),
}


def _call(name: str, args: list[Typed], data: Dataset) -> Typed:
    def check_count(wanted: int) -> None:
        if len(args) != wanted:
            raise CovaryError(f"{name} takes {count(wanted, 'value')}, not {len(args)}. Check the commas.")

    if name in ("==", "!=", "in", *_ORDERING):
        return _compare(name, args, data)
    if name in ("+", "-") and any(arg.type == "date" for arg in args):
        return _date_arithmetic(name, args[0], args[1], data)
    if name in _ANY_TYPE:
        check_count(_ANY_TYPE[name][0])
        return _ANY_TYPE[name][1](args, data)
    if name not in _FUNCTIONS and name not in _OPERATORS:
        raise CovaryError(f"There is no function named {name}. Use {listing(FUNCTIONS, most=99, word='or')}.")
    if name == "round" and len(args) == 1:
        args.append(Typed(Number(0.0), "number"))
    types, result = _FUNCTIONS.get(name) or _OPERATORS[name]
    check_count(len(types))
    return Typed(
        Call(name, tuple(convert(arg, to, data) for arg, to in zip(args, types, strict=True))), result
    )


def resolve(tree: Node, data: Dataset) -> Typed:
    """The checked tree and the type of its value."""
    match tree:
        case Call(name, args):
            return _call(name, [resolve(arg, data) for arg in args], data)
        case Column(name):
            return Typed(tree, _COLUMN_TYPES[data.kind(name)])
        case Number():
            return Typed(tree, "number")
        case Text():
            return Typed(tree, "text")
    return Typed(tree, "missing")

"""Arithmetic that gives what a person would get from the numbers as typed.

In binary, 65.2 − 65.0 is a little over 0.2 and 59.3 − 59.1 a little under, so they would fall on either side
of a cut. A result that differs from a short decimal only by such an error becomes that decimal. The rule is
written into the expression's tree, so that the exported scripts follow it too.
"""

import numpy as np

from ..arrays import Floats
from ..data.dataset import Dataset
from .tree import Call, Column, Node, Number, call, columns_in, walk

# The relative error that a few operations leave, and the most digits of a short decimal.
TOLERANCE, DIGITS = 2e-15, 10
_POWERS = np.array([float(10**power) for power in range(23)])  # all that a float holds exactly
_MILLISECONDS_A_DAY = Number(86_400e3)
_SUMS = {"+": "plus", "-": "minus"}
_INEXACT = ("*", "/", "^", "sqrt", "mean", "median")
_KEEP_WHOLE = ("+", "-", "*", "neg", "abs", "min", "max", "if_else", "days_between", "add_days")
_MAY_BE_FRACTIONS = (*_INEXACT, "sd", "exp", "log", "log2", "log10", "round", "years_between")


def decimal(x: Floats, size: Floats | None = None) -> Floats:
    """`size` is that of the numbers from which x was worked out, where they can be larger than x."""
    size = np.fmin(np.abs(x) if size is None else size, 1e9)
    leading = np.floor(np.log10(np.maximum(size, 1e-13)))
    power = _POWERS.take((DIGITS - 1 - leading).astype(np.intp))
    short = np.round(x * power) / power
    return np.where(np.abs(x - short) <= TOLERANCE * size, short, x)


def plus(a: Floats, b: Floats) -> Floats:
    return decimal(a + b, np.maximum(np.abs(a), np.abs(b)))


def minus(a: Floats, b: Floats) -> Floats:
    return plus(a, -b)


def tied(x: Floats) -> Floats:
    """With one value for fractions that have no short decimal, such as 0.1 / 0.3 and 1.1 / 3.3."""
    values = np.unique(x)
    is_new = np.r_[True, np.diff(values) > TOLERANCE * np.abs(values[1:])] | ~np.isfinite(values)
    return x if is_new.all() else values[is_new][np.searchsorted(values[is_new], x, side="right") - 1]


def as_typed(tree: Node, data: Dataset) -> Node:
    """A resolved tree, with its rounding errors taken out wherever they could show."""
    exact = _settled(tree, data)
    is_ratio = isinstance(tree, Call) and tree.name in ("*", "/") and exact != tree
    divisors = (node.args[1] for node in walk(tree) if isinstance(node, Call) and node.name == "/")
    return call("tied", exact) if is_ratio and any(map(columns_in, divisors)) else exact


def _settled(node: Node, data: Dataset) -> Node:
    """A value that is compared, rounded or stored."""
    exact = _carried(node, data)
    if not isinstance(node, Call) or node.name not in _INEXACT:
        return exact
    is_exact = node.name in "*/" and all(_is_whole(arg, data) for arg in node.args)
    return exact if is_exact else call("decimal", exact)


def _carried(node: Node, data: Dataset) -> Node:
    """A value that goes into more arithmetic. Only a sum can magnify an error, by cancelling digits."""
    if not isinstance(node, Call):
        return node
    inner = _carried if node.name in (*_SUMS, *_INEXACT) else _settled
    exact = Call(node.name, tuple(inner(arg, data) for arg in node.args))
    if node.name in _SUMS and not _is_whole(node, data):
        return Call(_SUMS[node.name], exact.args)
    if node.name == "days_between" and not _is_whole(node, data):
        milliseconds = call("round", call("*", exact, _MILLISECONDS_A_DAY), Number(0.0))
        return call("/", milliseconds, _MILLISECONDS_A_DAY)
    return exact


def _is_whole(node: Node, data: Dataset) -> bool:
    """Whether every value is sure to be a whole number, or a date without a time of day."""
    match node:
        case Number(value):
            return float(value).is_integer()
        case Column(name) if data.kinds[name] == "numeric":
            values = data[name].to_numpy()
            return not (np.floor(values) < values).any()
        case Column(name) if data.kinds[name] == "date":
            return data[name].dt.normalize().equals(data[name])
        case Call("code", (Column(name),)):
            return all(float(code).is_integer() for code in data.codes[name].values())
        case Call(name, args) if name in _KEEP_WHOLE:
            return all(_is_whole(arg, data) for arg in args)
    return not (isinstance(node, Call) and node.name in _MAY_BE_FRACTIONS)

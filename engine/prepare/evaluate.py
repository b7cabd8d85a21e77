"""Work out a resolved tree on every row, with R's rules for missing values.

Every value is held as a float, missing as NaN: a condition as 0 or 1, a date as days since 1970, and text as
its place in a vocabulary. So one set of operators serves all types.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.levels import as_factor
from ..data.numbering import table_rows
from .resolve import Typed, iso_date
from .rounding import decimal, minus, plus, tied
from .tree import Call, Column, Node, Number, Text

DAYS_A_YEAR = 365.25
PARTIAL = {"/", "^", "log", "log2", "log10", "sqrt", "exp"}  # these can fail to give a finite number
_MICROSECONDS_A_DAY = 86_400e6
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # the years 1 to 9999


def days(dates: pd.Series) -> Floats:
    """Days since 1970, by the clock on the wall."""
    stamps = dates.dt.tz_localize(None).to_numpy("datetime64[us]")
    return (stamps - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _dates(number: Floats) -> np.ndarray:
    known = np.where((number >= _FIRST_DAY) & (number <= _LAST_DAY), number, np.nan)
    return np.round(known * _MICROSECONDS_A_DAY, -3).astype("datetime64[us]")


def _comparison(test: Callable[[Floats, Floats], object]) -> Callable[[Floats, Floats], Floats]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, np.asarray(test(a, b)))


def _summary(statistic: str) -> Callable[[Floats], Floats]:
    return lambda x: np.full(x.shape, pd.Series(x).agg(statistic), dtype=float)


def _or(a: Floats, b: Floats) -> Floats:
    return np.where((a == 1) | (b == 1), 1.0, a + b)


_equal = _comparison(operator.eq)
_CALLS: dict[str, Callable[..., Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "neg": np.negative,
    **{each.__name__: each for each in (plus, minus, decimal, tied)},
    "==": _equal,
    "!=": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "in": lambda x, *choices: reduce(_or, (_equal(x, choice) for choice in choices)),
    "&": lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b),
    "|": _or,
    "!": lambda x: 1 - x,
    "if_else": lambda test, yes, no: np.where(test == 1, yes, np.where(test == 0, no, np.nan)),
    "is_missing": lambda x: np.isnan(x).astype(float),
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "exp", "sqrt", "abs", "floor")},
    "ceiling": np.ceil,
    "round": lambda x, digits: np.round(x * 10.0**digits) / 10.0**digits,
    "min": np.minimum,
    "max": np.maximum,
    "mean": _summary("mean"),
    "median": _summary("median"),
    "sd": _summary("std"),
    "add_days": np.add,
    "days_between": lambda start, end: end - start,
    "years_between": lambda start, end: (end - start) / DAYS_A_YEAR,
    "year": lambda x: pd.DatetimeIndex(_dates(x)).year.to_numpy(float),
    "month": lambda x: pd.DatetimeIndex(_dates(x)).month.to_numpy(float),
}


def by_level(values: pd.Series, numbers: Iterable[float]) -> Floats:
    """Each row's number, given one for each level of a factor."""
    return np.array([*numbers, np.nan], dtype=float)[values.cat.codes.to_numpy()]


def level_codes(data: Dataset, column: str) -> Floats:
    """The stored numbers behind a labelled factor."""
    values, codes = data[column], data.codes[column]
    return by_level(values, (codes.get(level, np.nan) for level in values.cat.categories))


def evaluate(expression: Typed, data: Dataset) -> pd.Series:
    """A numeric, date or factor column. A value that is not finite comes out as missing."""
    vocabulary: dict[str, int] = {}

    def word(text: str) -> int:
        return vocabulary.setdefault(text, len(vocabulary))

    def constant(number: float) -> Floats:
        return np.broadcast_to(float(number), len(data.frame))

    def value(node: Node) -> Floats:
        match node:
            case Number(number):
                return constant(number)
            case Text(text):
                return constant(word(text))
            case Column(name) if data.kinds[name] == "numeric":
                return data[name].to_numpy()
            case Column(name) if data.kinds[name] == "date":
                return days(data[name])
            case Column(name):
                factor = data[name].astype("category")
                return by_level(factor, map(word, factor.cat.categories.tolist()))
            case Call("code", (Column(name),)):
                return level_codes(data, name)
            case Call("date", (Text(text),)):
                return constant(days(pd.Series([iso_date(text)]))[0])
            case Call("row_number"):
                return pd.factorize(table_rows(data, data.frame.index.to_numpy()))[0] + 1.0
            case Call(name, args):
                return _CALLS[name](*map(value, args))
        return constant(np.nan)

    with np.errstate(all="ignore"):
        result = value(expression.node)
    result, rows = np.where(np.isfinite(result), result, np.nan), data.frame.index
    if expression.type == "text":
        words = np.array([*vocabulary, None], dtype=object)
        return as_factor(pd.Series(words[np.nan_to_num(result, nan=-1).astype(int)], index=rows))
    return pd.Series(_dates(result) if expression.type == "date" else result, index=rows)

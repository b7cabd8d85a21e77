"""Columns as factors, and which of two levels is the event."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..text import plain
from .ordering import ordered
from .words import yes_level


def event_level(levels: Sequence[str]) -> str:
    """The "yes" of two levels or, where they do not say, the later one: 2 of 1 and 2, as in R."""
    return yes_level(levels) or levels[-1]


def factor_codes(values: pd.Series) -> tuple[Ints, list[str]]:
    """Each value's place among the column's levels, or −1; and those, as text. A stored order is kept."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, names = values.array.codes, [plain(level) for level in values.dtype.categories.tolist()]
        order = list(dict.fromkeys(names))
    else:
        codes, found = pd.factorize(values.to_numpy() if values.dtype == float else values)
        names = [plain(level) for level in found]
        order = ordered(set(names))
    place = {name: index for index, name in enumerate(order)}
    return np.array([*(place[name] for name in names), -1], np.int32).take(codes), order


def occurring_codes(values: pd.Series) -> tuple[Ints, list[str]]:
    """`factor_codes` of a column with no missing value, less the levels that no row has."""
    codes, levels = factor_codes(values)
    occurs = np.bincount(codes) > 0
    return (np.cumsum(occurs) - 1).take(codes), [levels[place] for place in np.flatnonzero(occurs)]


def as_factor(values: pd.Series) -> pd.Series:
    """Any column as a categorical with text levels."""
    if is_factor(values.dtype):
        return values.copy(deep=False)
    codes, levels = factor_codes(values)
    factor = pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"), validate=False)
    return pd.Series(factor, values.index, name=values.name)


def is_factor(dtype: object) -> bool:
    """Whether a column is as `as_factor` would make it."""
    return isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered and dtype.categories.dtype == "str"


def level_counts(values: pd.Series) -> pd.Series:
    """The number of cells of each text or level that occurs."""
    if values.dtype == "str":
        return values.value_counts(sort=False)
    levels = values.dtype.categories
    sizes = np.bincount(values.array.codes.astype(np.intp) + 1, minlength=len(levels) + 1)[1:]
    return pd.Series(sizes[sizes > 0], levels[sizes > 0])

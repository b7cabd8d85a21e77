"""What influence is measured by: rows or, where they are not independent, whole sets or people.

A unit goes by the number of its first row.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..data.numbering import origin, row_name
from ..model.fit import Fit
from ..text import count, listing, plain, plural_of


def is_by_row(fit: Fit) -> bool:
    return fit.deleted_unit == "row"


def unit_noun(fit: Fit) -> str:
    return fit.data.noun if is_by_row(fit) else fit.deleted_unit


def plural(fit: Fit) -> str:
    return plural_of(unit_noun(fit))


def counted(fit: Fit, number: int) -> str:
    """`3 rows`, `1 set`."""
    return count(number, unit_noun(fit))


def unit_count(fit: Fit) -> int:
    return fit.n if is_by_row(fit) else fit.sample.units


def first_rows(fit: Fit) -> pd.Index:
    if is_by_row(fit) or fit.sample.grouping is None:
        return fit.rows
    return fit.rows[fit.sample.grouping.first_rows]


def members(fit: Fit, units: Iterable[int]) -> tuple[int, ...]:
    """Every row of these units."""
    if is_by_row(fit) or (clusters := fit.sample.clusters) is None:
        return tuple(units)
    return tuple(fit.rows[np.isin(clusters, clusters[fit.rows.isin(list(units))])].tolist())


def naming_columns(fit: Fit) -> list[str]:
    return list(filter(None, fit.sample.matched_by or [fit.sample.cluster]))


def unit_name(fit: Fit, unit: int) -> str:
    """A row's number, or a set's or person's value in the data. One counted in a table is `9 of row 2`."""
    if is_by_row(fit) and fit.data.counted:
        return origin(fit.data, unit).removeprefix("person ").removesuffix(" of the file")
    if is_by_row(fit):
        return row_name(fit.data, unit)
    return " / ".join(plain(fit.frame.at[unit, column]) for column in naming_columns(fit))


def named_units(fit: Fit, units: Sequence[int], most: int = 5) -> str:
    """`row 7`, `sets 3 and 12`."""
    names = units if is_by_row(fit) and not fit.data.counted else [unit_name(fit, unit) for unit in units]
    return f"{unit_noun(fit) if len(units) == 1 else plural(fit)} {listing(names, most)}"

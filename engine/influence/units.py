"""What influence is measured by: rows or, where they are not independent, whole sets or people.

A unit goes by the number of its first row.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..data.numbering import row_name
from ..model.fit import Fit
from ..text import count, plain, plural_of


def is_by_row(fit: Fit) -> bool:
    return fit.deleted_unit == "row"


def plural(fit: Fit) -> str:
    return plural_of(fit.deleted_unit)


def counted(fit: Fit, number: int) -> str:
    """`3 rows`, `1 set`."""
    return count(number, fit.deleted_unit)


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
    """A row's number, or a set's or person's value in the data."""
    if is_by_row(fit):
        return row_name(fit.data, unit)
    return " / ".join(plain(fit.frame.at[unit, column]) for column in naming_columns(fit))

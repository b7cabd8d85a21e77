"""How a column is summarised: by its groups, or as a measurement."""

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.edit import without_empty_levels
from ..data.steps import Cut, SetType
from ..errors import CovaryError
from ..prepare.recipe import apply_step

MOST_GROUPS = 30


def has_few_values(values: pd.Series, most: int) -> bool:
    """Whether there are at most this many distinct values. A look at the first rows settles most columns."""
    return bool(values.iloc[:1000].nunique() <= most and values.nunique() <= most)


def is_categorical(data: Dataset, column: str) -> bool:
    """Factors and text are; so is a number with just two values, such as 0 and 1."""
    values = data[column]
    return has_few_values(values, 2) if data.kinds[column] == "numeric" else data.kinds[column] != "date"


def as_groups(data: Dataset, column: str) -> pd.Series:
    """The column as a factor with no empty level, under its value labels if it has any."""
    return without_empty_levels(apply_step(SetType(column, "factor"), data), [column])[column]


def _shortened(point: float, values: Floats) -> float:
    """The point in as few digits, from three, as leave every value on its side."""
    low, high = values[values <= point].max(), values[values > point].min(initial=np.inf)
    spellings = (float(f"{point:.{digits}g}") for digits in range(3, 18))
    return next(each for each in spellings if low <= each < high)


def grouping(data: Dataset, column: str) -> pd.Series:
    """Groups to compare: the column's own, or thirds of a number that has over five values."""
    values = data[column]
    if data.kinds[column] == "numeric" and not has_few_values(values, 5):
        alone = Dataset(finite(values).to_frame("values"))
        known = alone["values"].dropna().to_numpy()
        thirds = np.quantile(known, [1 / 3, 2 / 3])
        # When two thirds of the rows share the top value, the only split is just below it.
        points = thirds if thirds[0] < known.max() else [known[known < thirds[0]].max()]
        step = Cut("values", "groups", tuple(_shortened(point, known) for point in points))
        return apply_step(step, alone)["groups"]
    groups = as_groups(data, column)
    if not 1 <= (number := len(groups.cat.categories)) <= MOST_GROUPS:
        raise CovaryError(
            f"{column} has {number:,} different values, and 1 to {MOST_GROUPS} groups can be shown. "
            "Merge its levels, or choose another column.",
            column=column,
        )
    return groups


def finite(values: pd.Series) -> pd.Series:
    """With infinite values made missing."""
    return values.where(np.isfinite(values))


def says_little(values: pd.Series) -> bool:
    """Whole numbers that only count the rows, or a column that is nearly all missing."""
    first = values.iloc[:1000]
    counts_rows = first.dtype == np.float64 and len(first) > 10 and bool((np.diff(first) >= 1).all())
    return (counts_rows and bool((first % 1 == 0).all())) or 10 * values.count() < len(values)


def summarisable(data: Dataset) -> list[str]:
    """The numeric columns, and the factors with few enough levels to list."""
    return [
        name
        for name in data.columns("numeric", "factor")
        if data.kinds[name] == "numeric" or len(data[name].cat.categories) <= MOST_GROUPS
    ]

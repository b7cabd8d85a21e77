"""Which stratum each row is in."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..arguments import one_or_several
from ..data.dataset import Dataset
from ..data.levels import as_factor
from ..data.steps import Cut
from ..errors import CovaryError
from ..prepare.derive import cut_levels
from ..text import listing

MOST_STRATA = 200
Cuts = Mapping[str, Sequence[float]]  # a numeric column's cut points; none stands for its quartiles


def stratifiers(data: Dataset, strata: str | Iterable[str], taken: Iterable[str | None]) -> tuple[str, ...]:
    """The stratifying columns, none of which may be `taken` as outcome or exposure."""
    columns = tuple(dict.fromkeys(one_or_several(strata)))
    if not columns:
        raise CovaryError("Name at least one column to stratify by.")
    for column in columns:
        if data[column].name in taken:
            raise CovaryError(f"{column} is the outcome or the exposure, so it cannot make the strata too.")
    return columns


def strata_of(data: Dataset, columns: Sequence[str], rows: pd.Index, cuts: Cuts | None = None) -> pd.Series:
    """A factor over `rows`, with a level for each combination of `columns` that occurs."""
    cuts = cuts or {}
    if strays := [column for column in cuts if column not in columns]:
        raise CovaryError(f"{listing(strays)} has cut points but is not among the stratifying columns.")
    codes, names = np.zeros(len(rows), int), [""]
    for column in columns:
        groups = _groups(data, column, rows, cuts.get(column)).cat
        levels = [f"{column} {level}" if len(columns) > 1 else level for level in groups.categories]
        codes, found = pd.factorize(codes * len(levels) + groups.codes.to_numpy(), sort=True)
        if len(found) > MOST_STRATA:
            raise CovaryError(
                f"{listing(columns)} would make at least {len(found):,} strata; the limit is {MOST_STRATA}. "
                "Cut numeric columns into groups, or use fewer columns. For matched sets, say on the Model "
                "page that the study is matched."
            )
        pairs = (divmod(code, len(levels)) for code in found)
        names = [", ".join(filter(None, (names[earlier], levels[level]))) for earlier, level in pairs]
    if len(set(names)) < len(names):  # levels that hold commas can spell the same name
        names = [f"{place}: {name}" for place, name in enumerate(names, 1)]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names, dtype="str")), rows, name="stratum")


def is_banding(bands: pd.Series, values: pd.Series) -> bool:
    """Whether `bands` only groups `values`, as age bands do ages, or regions towns."""
    known = bands.notna() & values.notna()
    within = values[known].groupby(bands[known], observed=True)
    if not 2 <= within.ngroups <= values[known].nunique():
        return False
    if values.dtype != float:
        return within.nunique().sum() == values[known].nunique()
    # A value may lie in two bands, since it may have been rounded after they were made.
    ends = within.agg(["min", "max"]).sort_values(["min", "max"]).to_numpy()
    return bool((ends[1:, 0] >= ends[:-1, 1]).all() and ends[0, 1] < ends[-1, 1] and ends[0, 0] < ends[-1, 0])


def _groups(data: Dataset, column: str, rows: pd.Index, points: Sequence[float] | None) -> pd.Series:
    values = data[column].loc[rows]
    if points is None:
        return as_factor(values)
    points, names = cut_levels(Cut(column, column, tuple(map(float, points))), data)
    return pd.Series(pd.Categorical.from_codes(np.searchsorted(points, values, side="left"), names))

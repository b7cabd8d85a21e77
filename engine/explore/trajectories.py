"""A measurement over time: each person's course, and the means of groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, as_dataset
from ..data.edit import column_of
from ..data.steps import CarryValues
from ..errors import CovaryError
from ..prepare.people import People
from ..prepare.recipe import apply_step
from .groups import MOST_GROUPS, as_groups, finite, grouping, has_few_values

_BANDS = 10


@dataclass(frozen=True, eq=False)
class Trajectories:
    """`points` has `person`, `group`, `time` and `value`, by person and time. `means` has `group`, `time`,
    `people`, `mean` and `sd`, in which a person counts once at a time.

    A time that is a category is its place among the `time_names`, and a date is the days since the person's
    first. Where times are too many to share, the means are `banded`: each is at its band's mean time.
    """

    points: pd.DataFrame
    means: pd.DataFrame
    time_names: tuple[str, ...]
    banded: bool


def _times(data: Dataset, time: str, people: People) -> tuple[pd.Series, tuple[str, ...]]:
    values = data[time]
    if data.kinds[time] == "numeric":
        return finite(values), ()
    if data.kinds[time] == "date":
        return (values - values.groupby(people.codes).transform("min")) / pd.Timedelta(days=1), ()
    levels = as_groups(data, time).cat
    if len(levels.categories) > MOST_GROUPS:
        raise CovaryError(
            f"{time} has {len(levels.categories):,} levels, and at most {MOST_GROUPS} can be shown as times. "
            "Make it numbers or dates, or choose another column.",
            column=time,
        )
    return levels.codes.where(levels.codes >= 0).astype(float), tuple(levels.categories)


def trajectories(
    data: Dataset | pd.DataFrame, person: str, time: str, value: str, by: str | None = None
) -> Trajectories:
    """A group that is recorded in only some of a person's rows, and never differs, holds in all of them."""
    data = as_dataset(data)
    people, values = People(data, person), finite(column_of(data, value, "numeric"))
    if by and not people.varies(by):
        data = apply_step(CarryValues(person, (by,)), data)
    times, names = _times(data, time, people)
    groups = grouping(data, by) if by else pd.Series("All", values.index, "category")
    points = pd.DataFrame({"person": data[person], "group": groups, "time": times, "value": values})
    points = points.assign(code=people.codes).dropna().sort_values(["code", "time"])
    if points.empty:
        raise CovaryError(f"No row has both {value} and {time}, for a known person and group. Choose others.")
    banded = not has_few_values(points["time"], MOST_GROUPS)
    band = points["time"]
    if banded:
        band = pd.Series(np.searchsorted(band.quantile(np.arange(1, _BANDS) / _BANDS), band), band.index)
    each = points.groupby(["group", band.rename("band"), "code"])[["time", "value"]].mean()
    means = each.groupby(["group", "band"]).agg(
        time=("time", "mean" if banded else "first"),
        people=("value", "size"),
        mean=("value", "mean"),
        sd=("value", "std"),
    )
    return Trajectories(points.drop(columns="code"), means.droplevel("band").reset_index(), names, banded)

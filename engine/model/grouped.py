"""An outcome whose rows belong to people, for the models in which a person's rows are correlated."""

from dataclasses import dataclass, fields

import pandas as pd

from ..arrays import Floats
from ..errors import CovaryError
from ..text import count
from .fit import FEWEST_CLUSTERS
from .grouping import Grouping
from .response import Response


@dataclass(frozen=True, eq=False, kw_only=True)
class Grouped(Response):
    """`slope` holds the values of the column that has a random slope."""

    grouping: Grouping
    slope: Floats | None = None


def grouped(response: Response, ids: pd.Series, slope: Floats | None = None) -> Grouped:
    people, column = Grouping(pd.factorize(ids)[0]), str(ids.name)
    if len(people.sizes) < FEWEST_CLUSTERS:
        raise CovaryError(
            f"{column} has {count(len(people.sizes), 'value')}, and repeated measures need at least "
            f"{FEWEST_CLUSTERS} people. Choose the column that says whose row it is.",
            column=column,
        )
    if people.sizes.max() == 1:
        raise CovaryError(
            f"No value of {column} repeats in the rows analysed, so there are no repeated measures. Choose "
            "the column that says whose row it is, or treat each row as a person.",
            column=column,
        )
    parts = {field.name: getattr(response, field.name) for field in fields(response)}
    return Grouped(**parts, grouping=people, slope=slope)

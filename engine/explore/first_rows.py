"""One row per person, for a table of people's characteristics."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..prepare.people import People


def one_row_each(data: Dataset, person: str, columns: Iterable[str]) -> tuple[Dataset, list[str]]:
    """Each person's first value of each column, and the columns whose later values differ."""
    people, firsts, changing = People(data, person), {}, []
    for column in dict.fromkeys(columns):
        places, differing = people.value_of(column)
        firsts[column] = data[column].array.take(np.where(places < 0, people.first_rows, places))
        changing += [column] if len(differing) else []
    return replace(data, frame=pd.DataFrame(firsts, data.frame.index[people.first_rows])), changing

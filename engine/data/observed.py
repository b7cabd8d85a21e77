"""Counts for sentences about the data, which take in no imputed value."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .dataset import Dataset


def count_observed(data: Dataset, rows: pd.Index, columns: Iterable[str]) -> str:
    """`21 rows` or, if some of these row numbers have an imputed value of a column, `16 observed rows`."""
    seen = int(np.all([data.observed(name).loc[rows].notna() for name in columns], axis=0).sum())
    return data.count(seen) if seen == len(rows) else data.count(seen).replace(" ", " observed ", 1)

"""A number in the groups that a model makes of it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..model import shapes
from ..model.fit import Fit


def with_model_groups(data: Dataset, fit: Fit, column: str) -> Dataset:
    """With a predictor that has `groups` turned into a factor of them, in rows beyond the model's too."""
    if data.kinds[column] != "numeric":
        return data
    coder, values = fit.layout.coder(column), data[column]
    if coder.levels:
        usable = np.isfinite(shapes.transform(values.to_numpy(), coder.transforms))
        codes = np.full(len(values), -1)
        codes[usable], names = coder.categories(values[usable])
    else:
        named = fit.groups(column)
        codes, names = pd.Index(list(named.values())).get_indexer(pd.Index(values)), list(named)
    grouped = pd.Categorical.from_codes(codes, pd.Index(names))
    return replace(data, frame=data.frame.assign(**{column: grouped}))

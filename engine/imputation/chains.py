"""Chained equations."""

import numpy as np

from ..data.dataset import Dataset
from ..model.spec import Imputation, ModelSpec
from .imputed import Cells, Imputed


def impute(data: Dataset, spec: ModelSpec, also: tuple[str, ...] = ()) -> Imputed:
    """Imputations that suit this model, and further columns that are analysed beside it."""
    settings = spec.imputation or Imputation()
    count, generator, cells = settings.count or 20, np.random.default_rng(settings.seed), {}
    outcome = () if spec.status else (spec.outcome.column,)
    for column in dict.fromkeys([*outcome, *spec.predictors, *settings.mediators, *also]):
        missing = data[column].isna().to_numpy()
        if missing.any():
            values = (data[column].cat.codes if data.kinds[column] == "factor" else data[column]).to_numpy(
                float
            )
            cells[column] = Cells(
                np.flatnonzero(missing), generator.choice(values[~missing], (count, missing.sum()))
            )
    return Imputed(data, count, cells)

"""Fixed completed datasets, the same as those of tests/r/pooling.R, and Rubin's rules by hand."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import stats

import engine as cv
from engine.data.dataset import as_dataset
from engine.fitting import fit_completed
from engine.imputation.imputed import Cells, Imputed
from engine.model.spec import Imputation
from tests.support import EVERY_KIND, model_frame

M = 5
SURVEY = {"weights": "pt", "cluster": "site"}
_HOLES = {"x": 4, "g": 7, "b": 9, "y": 11, "yes": 13}


def as_imputed(data, completed):
    """From datasets completed elsewhere, with the rows of `data` in its order."""
    cells = {}
    for column in completed[0].columns.intersection(data.columns()):
        places = np.flatnonzero(data[column].isna().to_numpy() & completed[0][column].notna().to_numpy())
        if len(places):
            values = [each[column].to_numpy()[places] for each in completed]
            if data.kinds[column] == "factor":
                values = [data[column].cat.categories.get_indexer(each) for each in values]
            cells[column] = Cells(places, np.array(values, float))
    return Imputed(data, len(completed), cells)


@cache
def imputations():
    whole = model_frame().dropna().reset_index(drop=True)
    whole["ending"] = whole["dead"] * np.resize([1, 2, 1, 3, 1], len(whole))
    rows = np.arange(1, len(whole) + 1)

    def filled(values):
        return whole.assign(**{c: whole[c].mask(rows % step == 0, values(c)) for c, step in _HOLES.items()})

    donors = [(rows * (k + 1) + k) % len(whole) for k in range(1, M + 1)]
    completed = [filled(lambda column, at=at: whole[column].to_numpy()[at]) for at in donors]
    return as_imputed(as_dataset(filled(lambda _: np.nan)), completed)


def pooled_fit(kind, terms, made_for=None, **options):
    """`made_for` gives the terms of a larger model, whose analyses are to use these same imputations."""
    formula, arguments = EVERY_KIND[kind]

    def spec(terms):
        plain = cv.fit(imputations().completed(0), formula.format(terms), **arguments, **options).spec
        return replace(plain, imputation=Imputation(M, auxiliary=("ending",)))  # as outcomes are imputed

    return fit_completed(imputations(), spec(terms), imputed_for=spec(made_for or terms))


def by_hand(values, errors, df):
    """Estimates, standard errors and P values."""
    values, errors = np.array(values, float), np.array(errors, float)
    added = (1 + 1 / M) * values.var(axis=0, ddof=1)
    total = (errors**2).mean(axis=0) + added
    share = np.maximum(added / total, 1e-4)
    old, seen = (M - 1) / share**2, (df + 1) / (df + 3) * df * (1 - share)
    t = values.mean(axis=0) / np.sqrt(total)
    return values.mean(axis=0), np.sqrt(total), 2 * stats.t.sf(np.abs(t), old * seen / (old + seen))

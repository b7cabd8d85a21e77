"""An outcome whose rows belong to people, for the models in which a person's rows are correlated."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats, Ints
from ..errors import CovaryError
from ..text import count
from .fit import FEWEST_CLUSTERS
from .likelihood import Likelihood
from .response import Response


@dataclass(frozen=True, eq=False)
class People:
    """`codes` numbers each row's person from 0, in order of appearance."""

    codes: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @cached_property
    def first_rows(self) -> Ints:
        return np.unique(self.codes, return_index=True)[1]

    @cached_property
    def _members(self) -> sparse.csr_array:
        rows = len(self.codes)
        return sparse.csr_array((np.ones(rows), (self.codes, np.arange(rows))))

    def sums(self, values: Floats) -> Floats:
        """Of (rows,) or (rows, columns), by person."""
        return self._members @ values

    def vary(self, values: Floats) -> np.ndarray:
        """Whether (rows,), or each of (rows, columns), differs within anyone by more than rounding."""
        gaps = np.abs(values - values[self.first_rows[self.codes]]).max(axis=0)
        return gaps > 1e-9 * np.ptp(values, axis=0) + 1e-13 * np.abs(values).max(axis=0)

    def copies(self, likelihood: Likelihood) -> Floats:
        """How often each person was drawn. A person drawn twice counts as two people."""
        if likelihood.weights is None:
            return np.ones(len(self.sizes))
        (weights,) = likelihood.weights
        copies = weights[self.first_rows]
        assert (weights == copies[self.codes]).all(), "people are drawn whole"
        return copies


@dataclass(frozen=True, eq=False, kw_only=True)
class Grouped(Response):
    """`slope` holds the values of the column that has a random slope."""

    people: People
    slope: Floats | None = None


def grouped(response: Response, ids: pd.Series, slope: Floats | None = None) -> Grouped:
    people, column = People(pd.factorize(ids)[0]), str(ids.name)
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
    return Grouped(**parts, people=people, slope=slope)

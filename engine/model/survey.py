"""A survey's design: its weights, strata and sampling units, with the variances and resamples that follow.

Units are taken to be drawn with replacement. The rows analysed are a domain: a unit without any of them stays
in the design, with a total of zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..data.dataset import Dataset, as_dataset
from ..data.edit import naming_rows
from ..data.numbering import file_rows
from ..errors import CovaryError
from ..text import listing
from .spec import ModelSpec


@dataclass(frozen=True, eq=False)
class Survey:
    """For each row analysed, `weights` has its weight, scaled to a mean of 1, and `units` its sampling unit.
    `strata` has the stratum of every unit in the design. `df` is units less strata, as R's `degf`."""

    weights: Floats
    units: Ints
    strata: Ints
    df: int

    @classmethod
    def of(cls, data: Dataset, spec: ModelSpec, analysed: Mask, excluded: Mask) -> "Survey":
        assert spec.weights is not None
        weights = sampling_weights(data, spec.weights)
        units, strata = _design(data, spec)
        present = np.flatnonzero(np.bincount(units[(weights > 0) & (units >= 0) & ~excluded]))
        df = len(present) - len(pd.unique(strata[present]))
        if df < 1:
            column = spec.cluster or spec.sampling_strata
            raise CovaryError(
                "No stratum has two sampling units among these rows, so there is no variation between units "
                "to give standard errors. Check which columns hold the strata and the units.",
                column=column,
            )
        return cls(weights[analysed] / weights[analysed].mean(), units[analysed], strata, df)

    @property
    def sizes(self) -> Ints:
        """The units in each stratum."""
        return np.bincount(self.strata)

    def as_dataset(self) -> Dataset:
        """The design as the columns `weight`, `unit` and `stratum`: the rows analysed, then a row without
        weight for every unit."""
        units = np.r_[self.units, np.arange(len(self.strata))]
        weights = np.r_[self.weights, np.zeros(len(self.strata))]
        return as_dataset(pd.DataFrame({"weight": weights, "unit": units, "stratum": self.strata[units]}))

    def linearised(self, parts: Floats) -> Floats:
        """From each row's weighted effect on some estimates, (rows, estimates), to (units, estimates) whose
        cross-product is their covariance: Σₕ nₕ/(nₕ − 1) Σᵢ (zₕᵢ − z̄ₕ)². A lone unit is centred at the mean
        of all units."""
        sizes, result = self.sizes, np.empty((parts.shape[1], len(self.strata)))
        scale = np.sqrt(sizes / np.maximum(sizes - 1, 1))[self.strata]
        for column, out in zip(parts.T, result, strict=True):
            totals = np.bincount(self.units, column, len(self.strata))
            centres = np.where(sizes > 1, np.bincount(self.strata, totals) / sizes, totals.mean())
            out[:] = (totals - centres[self.strata]) * scale
        return result.T

    def resamples(self, generator: np.random.Generator, batches: Iterator[int]) -> Iterator[Floats]:
        """Factors on the weights, (batch, rows), by Rao and Wu: nₕ − 1 units are drawn from each stratum, and
        scaled by nₕ/(nₕ − 1). A lone unit counts twice or not at all, which gives its linearised variance."""
        sizes, total = self.sizes, len(self.strata)
        drawn_from = np.repeat(np.arange(len(sizes)), np.maximum(sizes - 1, 1))
        choices = np.maximum(sizes, 2)
        starts, order = np.cumsum(choices) - choices, np.argsort(self.strata, kind="stable")
        places = np.empty(total, int)
        places[order] = np.arange(total) + (starts - (np.cumsum(sizes) - sizes))[self.strata[order]]
        scale = (choices / (choices - 1))[self.strata[self.units]]
        for size in batches:
            draws = starts[drawn_from] + generator.integers(choices[drawn_from], size=(size, len(drawn_from)))
            draws += choices.sum() * np.arange(size)[:, None]
            counts = np.bincount(draws.ravel(), minlength=size * choices.sum()).reshape(size, -1)
            yield counts.take(places[self.units], axis=1) * scale


def sampling_weights(data: Dataset, column: str) -> Floats:
    """Every row's weight; NaN where it is missing."""
    if data[column].dtype != float:
        message = f"Sampling weights must be numbers, but {column} is not numeric. Change its type."
        raise CovaryError(message, column=column)
    weights = data[column].to_numpy()
    if (bad := (weights < 0) | np.isinf(weights)).any():
        raise CovaryError(
            f"Sampling weights must be finite and zero or more, but {column} is not in "
            f"{naming_rows(data, bad)}. Correct those values, or set them to missing.",
            column=column,
        )
    return weights


def _numbered(data: Dataset, spec: ModelSpec) -> tuple[Ints, Ints]:
    """Each row's unit, or −1 outside the design, and each unit's stratum. Units are nested in strata, so
    their labels may start again in each."""
    rows = len(data.frame)
    strata = pd.factorize(data[spec.sampling_strata])[0] if spec.sampling_strata else np.zeros(rows, int)
    labels = pd.factorize(data[spec.cluster])[0] if spec.cluster else np.arange(rows)
    known, units = (strata >= 0) & (labels >= 0), np.full(rows, -1)
    units[known], keys = pd.factorize((strata * rows + labels)[known])
    return units, pd.factorize(keys // rows)[0]


def _design(data: Dataset, spec: ModelSpec) -> tuple[Ints, Ints]:
    """`_numbered`, with the units that filters have left out."""
    units, strata = _numbered(data, spec)
    if (whole := data.unfiltered) is None:
        return units, strata
    columns = [name for name in (spec.sampling_strata, spec.cluster) if name]
    since = replace(data, reshaped=data.reshaped[len(whole.reshaped) :])
    if all(name in whole.kinds for name in columns):
        earlier, all_strata = _numbered(whole, spec)
        places = whole.frame.index.get_indexer(pd.Index(file_rows(since, data.frame.index.to_numpy())))
        known = units >= 0
        found = earlier[places[known]]
        if (
            (found >= 0).all()
            and _same_groups(strata[units[known]], all_strata[found])
            and (spec.cluster is None or _same_groups(units[known], found))
        ):
            units[known] = found
            return units, all_strata
    raise CovaryError(
        f"Rows that are left out stay in a survey's design, but {listing(columns, word='or')} was made or "
        "changed after some were, so their place in it is unknown. On the Prepare page, move that step "
        "before those that leave rows out.",
        column=columns[0],
    )


def _same_groups(one: Ints, other: Ints) -> bool:
    return np.array_equal(pd.factorize(one)[0], pd.factorize(other)[0])

"""The rows that a model is fitted to. Counts, averages and resamples of them go through `Sample`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import CACHED, Floats, Ints, Mask, slabs
from ..data.dataset import Dataset
from ..data.identifiers import repeated_identifiers
from ..errors import CovaryError
from ..text import count, listing
from .grouping import Grouping, group_numbers
from .intervals import instants
from .spec import ModelSpec
from .survey import Survey, sampling_weights

MOST_RESAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Sample:
    """`frame` holds the rows analysed. `lost` counts those with a missing value, each under the first column
    it lacks, and `idle` those that count for nothing, under what they have.

    `required` names columns outside the model that rows must have; `excluded` are rows left out by number.
    A unit is what is drawn independently: a row, a cluster or a matched set. In a `survey`, averages are
    weighted and counts are not. `person` is the column that names people with several rows.
    """

    data: Dataset
    frame: pd.DataFrame
    lost: Mapping[str, int]
    idle: Mapping[str, int]
    required: tuple[str, ...]
    excluded: tuple[int, ...]
    cluster: str | None
    exposure_time: str | None
    survey: Survey | None = None
    matched_by: tuple[str, ...] = ()
    person: str | None = None
    pieces: tuple[str, str] | None = None  # the start and stop of each piece of a person's follow-up

    @classmethod
    def of(
        cls, data: Dataset, spec: ModelSpec, required: tuple[str, ...] = (), excluded: tuple[int, ...] = ()
    ) -> "Sample":
        columns = list(dict.fromkeys([*spec.columns, *required]))
        keep, lost = complete_rows(data, columns)
        idle = {}
        for reason, rows in idle_rows(data, spec, keep):
            idle[reason] = int(rows.sum())
            keep = keep & ~rows
        if excluded:
            keep &= ~data.frame.index.isin(excluded)
        if not keep.any():
            if idle:
                raise CovaryError(f"Every row with all its values has {listing(idle, word='or')}.")
            if not lost:
                raise CovaryError("There are no rows to analyse. Remove or widen a filter.")
            worst = max(lost, key=lost.__getitem__)
            advice = "Remove it from the model."
            if people := repeated_identifiers(data):
                advice = (
                    f"If other rows of the same {people[0]} hold the predictors, carry their values across."
                )
            raise CovaryError(
                f"No row has a value in every column: {worst} is missing in {count(lost[worst], 'row')}. "
                + advice,
                column=worst,
                ways_out=("remove",),
            )
        places = list(map(data.frame.columns.get_loc, columns))
        frame = data.frame.take(places, axis=1)  # quicker than by name
        frame.columns = pd.Index(columns, object)  # a column is found sooner than among Arrow's strings
        frame = frame if keep.all() else frame.take(np.flatnonzero(keep))
        survey = Survey.of(data, spec, keep, data.frame.index.isin(excluded)) if spec.weights else None
        sets = spec.matched_sets
        cluster = spec.cluster or spec.random_group or spec.person
        person = cluster if spec.random_group or spec.has("correlation") else spec.person
        pieces = (spec.start, spec.outcome.column) if spec.start and spec.person else None
        time = spec.exposure_time
        return cls(data, frame, lost, idle, required, excluded, cluster, time, survey, sets, person, pieces)

    @property
    def n(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that every row analysed has."""
        return tuple(self.frame.columns.tolist())

    @cached_property
    def clusters(self) -> Ints | None:
        """Each row's cluster, numbered from 0."""
        if self.matched_by:
            return group_numbers(self.frame, self.matched_by)
        if self.cluster is None:
            return None
        return pd.factorize(self.survey.units if self.survey else self.frame[self.cluster])[0]

    @cached_property
    def grouping(self) -> Grouping | None:
        return None if self.clusters is None else Grouping(self.clusters)

    @property
    def units(self) -> int:
        return len(self.grouping.sizes) if self.grouping else self.n

    def by_unit(self, values: Floats) -> Floats:
        """Sum (rows,) or (rows, columns) within each unit."""
        return self.grouping.sums(values) if self.grouping else values

    @cached_property
    def people(self) -> int:
        return self.people_among(np.ones(self.n, bool))

    def people_among(self, rows: Mask) -> int:
        """How many have one of these rows."""
        return int(np.count_nonzero(np.bincount(self._person_numbers[rows]) if self.person else rows))

    @cached_property
    def _person_numbers(self) -> Ints:
        return pd.factorize(self.frame[self.person])[0]

    @property
    def weights(self) -> Floats:
        """Each row's sampling weight, with a mean of 1."""
        return self.survey.weights if self.survey else np.ones(self.n)

    def count(self, rows: Mask) -> int:
        """Of rows that differ between completed datasets, the mean number."""
        return round(np.count_nonzero(rows) / len(np.atleast_2d(rows)))

    def mean(self, values: Floats | Mask, rows: Mask | None = None) -> Floats:
        """Of (rows,) or (rows, columns), over all or some rows."""
        if self.survey:
            weights = self.survey.weights if rows is None else self.survey.weights * rows
            return weights @ values / weights.sum()
        return (values if rows is None else values[rows]).mean(axis=0)

    def observed_mean(self, column: str) -> float:
        values = self.frame[column].to_numpy()
        return float(self.mean(np.nan_to_num(values), ~np.isnan(values)))

    def shares(self, rows: Mask | None = None, by_length: bool = True) -> Floats:
        """Each row's share of an average prediction over all or some rows. Rates are weighted by time at
        risk, as a crude rate is, so that it does not matter how the time is split into rows."""
        weights = self.weights
        if self.exposure_time is not None:
            weights = weights * self.frame[self.exposure_time].to_numpy()
        if self.pieces and by_length:  # likewise, a person counts once, and their rows by their length
            lengths = self.frame[self.pieces[1]] - self.frame[self.pieces[0]]
            totals = lengths.groupby(self.frame[self.person], observed=True).transform("sum")
            weights = weights * (lengths / totals).to_numpy()
        weights = weights if rows is None else weights * rows
        return weights / weights.sum()

    def averaging(self, gradient: Floats, predictions: Floats, shares: Floats) -> Floats:
        """The gradient of an average prediction. A survey's average is of its population, whose covariates
        were sampled too, so there each unit's part in that error follows the gradient in the parameters."""
        if self.survey is None:
            return gradient
        parts = shares * (predictions - shares @ predictions)
        return np.r_[gradient, self.survey.linearised(parts[:, None])[:, 0]]

    def quantiles(self, values: Floats, shares: Sequence[float], rows: Mask | slice = slice(None)) -> Floats:
        """Of the observed values of all or some rows; in a survey, its population's, as `svyquantile`."""
        values = values[rows]
        known = ~np.isnan(values)
        if self.survey is None:
            return np.quantile(values[known], shares)
        weights = self.survey.weights[rows][known]
        return np.quantile(values[known], shares, method="inverted_cdf", weights=weights)

    def p_value(self, chi_square: float, df: int) -> float:
        """For a check of the model. A survey's covariance rests on few units, so there it is Hotelling's F
        (Korn and Graubard 1990)."""
        from scipy import special  # here, so that the first page does not wait for it

        if self.survey is None:
            return float(special.chdtrc(df, chi_square))
        left = self.survey.df - df + 1
        return float(special.fdtrc(df, left, chi_square * left / (self.survey.df * df)))

    def resamples(self, reps: int, seed: int, size: int | None = None) -> Iterator[Floats]:
        """Batches of frequency weights, (batch, rows), in which units are drawn whole. In a survey they are
        factors on its weights, and not whole numbers."""
        if self.survey:
            batches = _batches(self.n, reps, seed, size)
            return self.survey.resamples(np.random.default_rng(seed), batches)
        return resamples(self.n, reps, seed, self.clusters, size)


def idle_rows(data: Dataset, spec: ModelSpec, among: Mask) -> Iterator[tuple[str, Mask]]:
    """Rows that have every value and still count for nothing: what they have, and the rows."""
    if spec.weights and (rows := among & (sampling_weights(data, spec.weights) == 0)).any():
        yield "a weight of 0", rows
        among = among & ~rows
    if spec.start and (rows := among & instants(data, spec)).any():
        yield "no time at risk", rows
    if spec.exposure_time and (rows := among & never_at_risk(data, spec)).any():
        yield "no time at risk", rows


def never_at_risk(data: Dataset, spec: ModelSpec) -> Mask:
    """The rows with a count of 0 in an exposure time of 0, as a table's empty cells have."""
    if spec.exposure_time is None or spec.event not in ((), ("1",)):
        return np.zeros(len(data.frame), bool)
    return ((data[spec.exposure_time] == 0) & (data[spec.outcome.column] == 0)).to_numpy()


def complete_rows(data: Dataset, columns: Iterable[str]) -> tuple[Mask, dict[str, int]]:
    """The rows with a value in every column, and how many each column loses in turn."""
    keep, lost = np.ones(len(data.frame), bool), {}
    for column in columns:
        values = data[column]
        missing = np.isnan(values.to_numpy()) if values.dtype == float else pd.isna(values.array)
        if missing.any() and (newly := int((missing & keep).sum())):
            lost[column] = newly
            keep &= ~missing
    return keep, lost


def _keep_freed_memory() -> None:
    """Once a large block has been freed, glibc stops handing smaller ones back to the system. Asking again
    for each batch's temporaries would take as long as the arithmetic. The block is never touched."""
    np.empty(30 << 20, np.uint8)


def _batches(rows: int, reps: int, seed: int, size: int | None) -> Iterator[int]:
    """The size of each batch of resamples, with progress reported."""
    if not 2 <= reps <= MOST_RESAMPLES or seed < 0:
        raise CovaryError(f"Choose 2 to {MOST_RESAMPLES:,} resamples and a seed of 0 or more.")
    _keep_freed_memory()
    size = size or max(1, CACHED // rows)
    return (min(size, reps - done) for done in progress.each(range(0, reps, size)))


def resamples(
    rows: int, reps: int, seed: int, clusters: Ints | None = None, size: int | None = None
) -> Iterator[Floats]:
    """Batches of frequency weights, (batch, rows); whole clusters are drawn if given.

    The draws come from one stream, so they are the same whatever the batch size.
    """
    batches, generator = _batches(rows, reps, seed, size), np.random.default_rng(seed)
    units = rows if clusters is None else int(clusters.max()) + 1
    for batch in batches:
        weights = np.empty((batch, units))
        for rows_drawn in slabs(len(weights), 8 * units):
            part = weights[rows_drawn]
            draws = generator.integers(units, size=part.shape)
            draws += units * np.arange(len(part))[:, None]
            part[:] = np.bincount(draws.ravel(), minlength=part.size).reshape(part.shape)
        yield weights if clusters is None else weights.take(clusters, axis=1)

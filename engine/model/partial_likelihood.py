"""Cox's partial likelihood by cumulative sums, with Efron's or Breslow's ties and frequency weights.

At a time with d events, term l = 0, …, d − 1 has the denominator φ = S₀ − f·D₀, where S₀ sums the risk
scores of those at risk, D₀ of those with the event, and f is l/d for Efron or 0 for Breslow. With case
weights, such as a survey's, d counts the rows with an event, and each term has their mean weight, as in
`coxph`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Floats, Ints, slabs
from .gram import weighted_gram
from .likelihood import Likelihood
from .risk_sets import RiskSets
from .subdistribution import SubdistributionSets

_LARGEST = 1e150
_SMALLEST_SHARE = 1e-11  # of a sum, below which what a subtraction leaves of it is mostly rounding


@dataclass(frozen=True, eq=False)
class Denominators:
    """The φ of every event, flattened over the batch; `slot` is its (batch, time) cell. In a survey,
    `weight` is the mean weight of each cell's events."""

    inverse: Floats
    fraction: Floats
    slot: Ints
    shape: tuple[int, ...]
    weight: Floats | None

    def total(self, values: Floats) -> Floats:
        sums = np.bincount(self.slot, values, self.shape[0] * self.shape[1])
        totals = np.asarray(sums, float).reshape(self.shape)
        return totals if self.weight is None else totals * self.weight

    def beyond_range(self) -> Ints:
        """The members of the batch with a φ whose square no float holds."""
        if not len(self.inverse) or 1 / _LARGEST < self.inverse.min() <= self.inverse.max() < _LARGEST:
            return self.slot[:0]
        return self.slot[~((self.inverse > 1 / _LARGEST) & (self.inverse < _LARGEST))] // self.shape[1]

    def moments(self, power: int, highest: int) -> list[Floats]:
        """Σ fᵏ/φ^power by time, for k from 0 to `highest`."""
        terms = [self.inverse if power == 1 else self.inverse**power]
        while len(terms) <= highest:
            terms.append(terms[-1] * self.fraction)
        return [self.total(term) for term in terms]


@dataclass(frozen=True, eq=False)
class Cox(Likelihood):
    """`layout` carries the sorting from one weighting to the next."""

    layout: tuple[RiskSets, Floats] | None = None
    couples_rows = True
    effort = 3

    @cached_property
    def _layout(self) -> tuple[RiskSets, Floats]:
        if self.layout is not None:
            return self.layout
        sets = RiskSets.of(self.response)
        return sets, self.matrix.T.take(sets.order, axis=1)

    @cached_property
    def sets(self) -> RiskSets:
        if self.response.censoring is None:
            return self._layout[0]
        return SubdistributionSets.extending(self._layout[0], self.response, self.weights)

    @property
    def columns(self) -> Floats:
        """The matrix transposed, in the sorted order."""
        return self._layout[1]

    def weighted(self, weights: Floats | None) -> Self:
        return replace(self, weights=weights, layout=self._layout)

    def within(self, basis: Floats) -> Self:
        return replace(super().within(basis), layout=(self._layout[0], basis.T @ self.columns))

    def on(self, matrix: Floats, offset: Floats | None) -> Self:
        sets = self._layout[0]
        return replace(super().on(matrix, offset), layout=(sets, matrix.T.take(sets.order, 1)))

    @cached_property
    def _counts(self) -> Floats:
        if self.all_weights is None:
            return np.ones((1, len(self.matrix)))
        return self.all_weights.take(self.sets.order, axis=1)

    @cached_property
    def deaths(self) -> Floats:
        """Events at each time, (batch, times)."""
        return self.sets.sums(self._counts)[1]

    @cached_property
    def _tied(self) -> Floats:
        """The number of terms at each time."""
        return self.deaths if self.response.weights is None else self.sets.sums(np.sign(self._counts))[1]

    @cached_property
    def _terms(self) -> tuple[Ints, Floats]:
        deaths = self._tied.ravel().astype(np.intp)
        slot = np.repeat(np.arange(len(deaths)), deaths)
        place = np.arange(len(slot)) - (np.cumsum(deaths) - deaths)[slot]
        return slot, place / deaths[slot] * self.response.efron

    @cached_property
    def _event_sums(self) -> Floats:
        return (self._counts * self.response.y[self.sets.order]) @ self.columns.T

    def risk_scores(self, working: Floats) -> Floats:
        """Weight times exp(η), sorted."""
        eta = working @ self.columns
        if self.offset is not None:
            eta += self.offset[self.sets.order]
        np.exp(eta, out=eta)
        if self.all_weights is None:
            return eta
        return np.multiply(eta, self._counts, out=eta if eta.shape == self._counts.shape else None)

    def denominators(self, risk: Floats) -> Denominators:
        slot, fraction = self._terms
        at_risk, failing = self.sets.sums(risk)
        if len(risk) > len(self._counts):
            cells = np.arange(len(risk))[:, None] * at_risk.shape[1]
            slot, fraction = (cells + slot).ravel(), np.tile(fraction, len(risk))
        phi = at_risk.take(slot) - fraction * failing.take(slot)
        weight = None if self.response.weights is None else self.deaths / np.maximum(self._tied, 1)
        return Denominators(1 / phi, fraction, slot, at_risk.shape, weight)

    def expected_events(self, risk: Floats, hazard: Floats, withheld: Floats) -> Floats:
        expected = self.sets.spread(hazard, withheld)
        return np.multiply(expected, risk, out=expected)

    def column_sums(self, risk: Floats) -> tuple[Floats, Floats]:
        """S₁ and D₁, (columns, times), for one row of risk scores."""
        sums = [self.sets.sums(self.columns[some] * risk) for some in slabs(len(self.columns), risk.size)]
        return np.concatenate([s for s, _ in sums]), np.concatenate([d for _, d in sums])

    def _each(self, working: Floats) -> list[tuple[Self, Floats]]:
        """The batch taken apart."""
        size = max(len(working), len(self._counts))
        working = np.broadcast_to(working, (size, working.shape[1]))
        return [(self.among(np.array([place])), working[place : place + 1]) for place in range(size)]

    def derivatives(self, working: Floats, curvature: bool = True) -> tuple[Floats, Floats | None]:
        if curvature and max(len(working), len(self._counts)) > 1:
            scores, bends = zip(*(p.derivatives(w) for p, w in self._each(working)), strict=True)
            return np.concatenate(scores), np.concatenate(bends)
        risk = self.risk_scores(working)
        phi = self.denominators(risk)
        hazard, withheld = phi.moments(1, 1)
        expected = self.expected_events(risk, hazard, withheld)
        score = self._event_sums - expected @ self.columns.T
        # There the curvature would be wrong, and an ever-rising likelihood would seem to have a maximum.
        score[phi.beyond_range()] = np.nan
        if self.sets.late:
            score[hazard.max(axis=1) * risk.max(axis=1) > 1 / _SMALLEST_SHARE] = np.nan
        if not curvature:
            return score, None
        return score, self.curvature(expected, *self.column_sums(risk), phi.moments(2, 2))

    def curvature(self, expected: Floats, at_risk: Floats, failing: Floats, moments: list[Floats]) -> Floats:
        """Minus the Hessian, from the rows' expected events, the `column_sums`, and the moments of 1/φ²."""
        plain, mixed, squared = moments
        bend = weighted_gram(self.columns.T, expected) - weighted_gram(at_risk.T, plain)
        if len(tied := np.flatnonzero(squared)):
            cross = (at_risk[:, tied] * mixed[:, tied]) @ failing[:, tied].T
            bend += cross + cross.T - weighted_gram(failing[:, tied].T, squared[:, tied])
        return bend

    def log_likelihood(self, working: Floats) -> Floats:
        phi = self.denominators(self.risk_scores(working))
        return (self._event_sums * working).sum(axis=1) + phi.total(np.log(phi.inverse)).sum(axis=1)

    def unsorted(self, values: Floats) -> Floats:
        """From (batch, sorted rows) back to the data's order."""
        result = np.empty_like(values)
        result[:, self.sets.order] = values
        return result

    def residuals(self, working: Floats) -> Floats:
        """Martingale residuals."""
        risk = self.risk_scores(working[None])
        expected = self.unsorted(self.expected_events(risk, *self.denominators(risk).moments(1, 1)))[0]
        return self.response.y - expected / self.response.weighted(np.ones(len(expected)))

    def scores(self, working: Floats, by_time: Floats | None = None) -> Floats:
        """Score residuals, as `residuals(coxph(...), type="score", weighted=TRUE)`; or those of
        the columns times a function of time, given at each event time."""
        sets, risk = self.sets, self.risk_scores(working[None])
        phi = self.denominators(risk)
        at_risk, failing = self.column_sums(risk)
        (hazard, withheld), (plain, mixed, squared) = phi.moments(1, 1), phi.moments(2, 2)
        events = own = self.response.weighted(self.response.y)[sets.order]
        if by_time is not None:
            hazard, withheld, plain, mixed, squared = (
                np.array([hazard, withheld, plain, mixed, squared]) * by_time
            )
            own = events * np.r_[by_time, 0][sets.row_time]
        martingale = own - (risk * sets.spread(hazard, withheld))[0]
        result = np.empty(self.columns.shape)
        for column, s1, d1, out in zip(self.columns, at_risk, failing, result, strict=True):
            row = column * martingale + risk * self.sets.spread(
                plain * s1 - mixed * d1, mixed * s1 - squared * d1
            )
            means = (hazard * s1 - withheld * d1) / self.deaths
            row[:, sets.events] -= events[sets.events] * means[:, sets.event_time]
            out[sets.order] = row[0]
        return result.T

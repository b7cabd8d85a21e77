"""Fine and Gray's risk sets, in which a row stays after its competing event.

At a later time t its weight is G(t)/G(T), where T is its own time and G the Kaplan–Meier curve of censoring
in its stratum, just before either. That is one factor for the time and one for the row, so running sums
serve, where `survival::finegray` makes a row for each pair.
"""

from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Floats, Ints, Mask
from .response import Response
from .risk_sets import RiskSets
from .runs import Runs


@dataclass(frozen=True, eq=False)
class _Preceding:
    """Sums over the sources that come before each target, within its stratum."""

    runs: Runs
    places: Ints  # each target's last source; one past the end if it has none

    @classmethod
    def of(cls, sources: Ints, targets: Ints, strata: Ints) -> "_Preceding":
        """All are positions, and `strata` are where each starts, then the end."""
        edges, ahead = sources.searchsorted(strata), sources.searchsorted(targets)
        first = edges[strata.searchsorted(targets, "right") - 1]
        return cls(Runs(edges), np.where(ahead > first, ahead - 1, len(sources)))

    def sums(self, values: Floats) -> Floats:
        running = np.zeros((len(values), values.shape[1] + 1))
        self.runs.cumulate(values, running)
        return running.take(self.places, axis=1)


def _uncensored(censored: Mask, counts: Floats, strata: Ints) -> Floats:
    """G at each sorted row that is not censored, (batch, rows). Tied censoring comes after events."""
    followed, logs = np.empty((2, *counts.shape))
    Runs(strata).cumulate(counts, followed)
    staying = followed - censored * counts
    shares = np.divide(staying, followed, out=np.ones(counts.shape), where=staying > 0)
    Runs(strata[-1] - strata[::-1]).cumulate(np.log(shares[:, ::-1]), logs[:, ::-1])
    return np.exp(logs)


@dataclass(frozen=True, eq=False, kw_only=True)
class SubdistributionSets(RiskSets):
    """`plain` are the ordinary risk sets. G is estimated anew under each of a batch of frequency weights."""

    plain: RiskSets
    competing: Ints  # positions
    row_factor: Floats  # 1/G at those
    time_factor: Floats  # G at the times
    earlier_rows: _Preceding
    later_times: _Preceding

    @classmethod
    def extending(cls, plain: RiskSets, response: Response, weights: Floats | None) -> "SubdistributionSets":
        assert response.competing is not None and response.censoring is not None
        order, strata, end = plain.order, plain.row_strata, len(plain.order) - 1
        counts = np.ones((1, len(order))) if weights is None else weights.take(order, axis=1)
        competing, g = (
            np.flatnonzero(response.competing[order]),
            _uncensored(response.censoring[order], counts, strata),
        )
        return cls(
            **{field.name: getattr(plain, field.name) for field in fields(RiskSets)},
            plain=plain,
            competing=competing,
            row_factor=1 / g.take(competing, axis=1),
            time_factor=g.take(plain.last, axis=1),
            earlier_rows=_Preceding.of(end - competing[::-1], end - plain.last, end + 1 - strata[::-1]),
            later_times=_Preceding.of(plain.last, competing, strata),
        )

    def sums(self, values: Floats) -> tuple[Floats, Floats]:
        at_risk, failing = self.plain.sums(values)
        staying = values.take(self.competing, axis=1) * self.row_factor
        return at_risk + self.time_factor * self.earlier_rows.sums(staying[:, ::-1]), failing

    def spread(self, jumps: Floats, withheld: Floats) -> Floats:
        sums = self.plain.spread(jumps, withheld)
        sums[:, self.competing] += self.row_factor * self.later_times.sums(jumps * self.time_factor)
        return sums

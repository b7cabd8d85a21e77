"""Rows of follow-up, and how many of them are at risk at each event time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..model.fit import Fit
from ..model.intervals import tied
from ..model.response import Response


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each row is at risk after any `start` and up to `time`, when it may have the `event`.

    A row is `final` if an event then ends the person's risk: a competing one, or the event itself unless it
    can recur. Where rows are not independent, `pooled` turns their effects on some estimates, (rows,
    estimates), into those of independent units.
    """

    time: Floats
    event: Mask
    final: Mask
    start: Floats | None = None
    weights: Floats | None = None
    pooled: Callable[[Floats], Floats] | None = None

    @classmethod
    def of_response(cls, response: Response) -> "FollowUp":
        assert response.time is not None
        event = response.y > 0
        time = tied(np.zeros(0), response.time)[1] if response.start is None else response.time
        final = np.zeros_like(event) if response.recurrent else event
        final = final if response.competing is None else final | response.competing
        return cls(time, event, final, response.start)

    @classmethod
    def of(cls, fit: Fit) -> "FollowUp":
        plain, survey = cls.of_response(fit.response), fit.sample.survey
        if survey:
            return replace(plain, weights=survey.weights, pooled=survey.linearised)
        return replace(plain, pooled=fit.sample.by_unit) if fit.spec.cluster else plain

    def where(self, rows: Mask) -> "FollowUp":
        """Some of the rows, in the units of the whole."""
        places, whole = np.flatnonzero(rows), self.pooled

        def pooled(parts: Floats) -> Floats:
            assert whole is not None
            padded = np.zeros((parts.shape[1], len(rows)))
            padded[:, places] = parts.T
            return whole(padded.T)

        arrays = {name: part[places] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, **arrays, pooled=pooled if whole else None)

    def after(self, origin: float) -> "FollowUp":
        """What follows a time, for those who are still free of the event then."""
        if self.start is None:
            return self
        later = replace(self, start=np.where(self.start <= origin, -np.inf, self.start))
        return later.where(self.time > origin)

    @cached_property
    def _sorted(self) -> tuple[Floats, Floats]:
        return np.sort(self.time), np.zeros(0) if self.start is None else np.sort(self.start)

    def rows_at_risk(self, at: Floats) -> Ints:
        """Unweighted."""
        stops, starts = self._sorted
        return len(stops) - stops.searchsorted(at) - (len(starts) - starts.searchsorted(at))


@dataclass(frozen=True, eq=False)
class Spans:
    """Row i is at risk at `times[enter[i]:leave[i]]`, and any event of its own is at the last of those."""

    times: Floats
    enter: Ints
    leave: Ints

    @classmethod
    def of(cls, follow_up: FollowUp, marked: Mask, strata: Ints | None = None) -> "Spans":
        """At the times of the `marked` rows, in one stratum after another."""
        distinct, places = np.unique(follow_up.time, return_inverse=True)
        is_kept = np.bincount(places, marked, len(distinct)) > 0
        times, leave = distinct[is_kept], np.cumsum(is_kept.astype(int))[places]
        enter = (
            np.zeros_like(leave) if follow_up.start is None else times.searchsorted(follow_up.start, "right")
        )
        if strata is None:
            return cls(times, enter, leave)
        first = strata.astype(np.int64) * (len(times) + 1)
        keys = np.unique((first + leave)[marked])
        enter, leave = (keys.searchsorted(first + each, "right") for each in (enter, leave))
        return cls(times[keys % (len(times) + 1) - 1], enter, leave)

    def ending(self, values: Floats | Mask) -> Floats:
        """By time, the sum over the rows for which it is the last."""
        return np.bincount(self.leave, values, len(self.times) + 1)[1:].astype(float, copy=False)

    def at_risk(self, values: Floats | Mask) -> Floats:
        """By time, the sum over the rows at risk."""
        net = self.ending(values)
        if self._has_entries:
            net = net - np.bincount(self.enter, values, len(self.times) + 1)[1:]
        return np.cumsum(net[::-1])[::-1]

    @cached_property
    def _has_entries(self) -> bool:
        return bool(self.enter.any())

    def own(self, values: Floats) -> Floats:
        """From (..., times), each row's value at its last time."""
        return values.take(self.leave - 1, axis=-1)

    def while_at_risk(self, values: Floats) -> Floats:
        """From (..., times), each row's sum over the times at which it is at risk."""
        sums = np.zeros((*values.shape[:-1], len(self.times) + 1))
        np.cumsum(values, axis=-1, out=sums[..., 1:])
        found = sums.take(self.leave, axis=-1)
        return found - sums.take(self.enter, axis=-1) if self._has_entries else found

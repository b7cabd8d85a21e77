"""Who is at risk at each event time, as running sums over sorted rows.

With start times, a sum over those at risk is that over the rows that have not stopped, less that over the
rows that have not started.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from .intervals import ROUNDING
from .response import Response
from .runs import Runs


@dataclass(frozen=True, eq=False)
class LateRows:
    """The rows that start at or after an event time of their stratum: by stratum, and latest start first."""

    rows: Ints  # their positions
    runs: Runs  # their strata
    last: Ints  # each time's last place in `rows` that has not started; one past the end if none
    row_time: Ints  # for every position, the latest time before it starts; one past the end if none

    @classmethod
    def of(cls, sets: "RiskSets", start: Floats, times: Floats) -> "LateRows | None":
        """`start` is by position, and `times` are the event times."""
        strata, moments = np.arange(len(sets.row_strata) - 1), np.unique(times)
        of_row, of_time = (np.repeat(strata, np.diff(e)) for e in (sets.row_strata, sets.time_strata))
        row_keys, time_keys = (
            stratum * (len(moments) + 1) - np.searchsorted(moments, values, "right")
            for stratum, values in ((of_row, start), (of_time, times))
        )
        row_time = np.searchsorted(time_keys, row_keys)
        is_late = row_time < sets.time_strata[of_row + 1]
        if not len(rows := np.flatnonzero(is_late)):
            return None
        rows = rows[np.argsort(row_time[rows].astype(np.min_scalar_type(len(times))), kind="stable")]
        edges = np.r_[0, np.bincount(of_row[rows], minlength=len(strata)).cumsum()]
        ends = np.bincount(row_time[rows], minlength=len(times)).cumsum()
        last = np.where(ends > edges[of_time], ends - 1, len(rows))
        return cls(rows, Runs(edges), last, np.where(is_late, row_time, len(times)))

    def sums(self, values: Floats) -> Floats:
        """Sum (batch, rows) over the rows that have not started at each time."""
        running = np.empty((len(values), len(self.rows) + 1))
        running[:, -1] = 0
        self.runs.cumulate(values.take(self.rows, axis=1), running)
        return running.take(self.last, axis=1)


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Rows sorted by stratum, then latest time first, so that a risk set is a run from a stratum's start,
    but for any `late` rows that have not started.

    Among tied rows any `censoring` comes first, and the events last. Positions count sorted rows.
    A "time" is a distinct event time within a stratum.
    """

    order: Ints
    row_strata: Ints  # where each stratum starts, then the end
    time_strata: Ints  # the same among the times
    events: Ints  # positions of the events
    event_time: Ints  # each event's time
    first_event: Ints  # each time's first place in `events`
    last: Ints  # each time's last position at risk
    row_time: Ints  # the latest time at which each row is at risk; one past the end if none
    late: LateRows | None = None

    @classmethod
    def of(cls, response: Response) -> "RiskSets":
        assert response.time is not None
        order = np.argsort(-response.time)
        strata = np.zeros(len(order), int)
        if response.strata is not None:
            small = response.strata.astype(np.min_scalar_type(response.strata.max()))  # sorts by radix
            order = order[np.argsort(small[order], kind="stable")]
            strata = response.strata[order]
        time = response.time[order]
        new_stratum = np.r_[True, strata[1:] != strata[:-1]]
        # Times that differ only by rounding are tied, as in R's survival package.
        new_run = new_stratum | np.r_[True, time[:-1] - time[1:] > ROUNDING * np.abs(time).mean()]
        run = np.cumsum(new_run) - 1
        among_ties = response.y.astype(int) + (0 if response.censoring is None else ~response.censoring)
        order = order[np.argsort(3 * run + among_ties[order], kind="stable")]
        events = np.flatnonzero(response.y[order])
        new_time = np.diff(run[events], prepend=-1) > 0
        last = np.flatnonzero(np.r_[new_run[1:], True])[run[events[new_time]]]
        row_strata = np.r_[np.flatnonzero(new_stratum), len(order)]
        row_time = np.repeat(np.arange(len(last) + 1), np.diff(np.r_[-1, last, len(order) - 1]))
        row_time[np.r_[strata[last], -1][row_time] != strata] = len(last)
        time_strata = np.asarray(np.searchsorted(last, row_strata))
        event_time, first_event = np.cumsum(new_time) - 1, np.flatnonzero(new_time)
        sets = cls(order, row_strata, time_strata, events, event_time, first_event, last, row_time)
        if response.start is None:
            return sets
        return replace(sets, late=LateRows.of(sets, response.start[order], time[last]))

    @cached_property
    def _pieces(self) -> tuple[Ints | None, Ints, Ints, Ints]:
        """Where long runs of rows start that no risk set divides; `None` if each row is to be a piece. Then,
        counted in pieces: the strata's edges, each time's last piece, and the piece before its events (one
        past the end if they open their stratum)."""
        first, after, strata = self.events[self.first_event], self.last + 1, self.row_strata
        starts = None
        if 16 * len(first) < len(self.order):  # a plain sum is much quicker than a running one
            edges = np.unique(np.r_[first, after, strata])
            starts, (first, after, strata) = edges[:-1], map(edges.searchsorted, (first, after, strata))
        return starts, strata, after - 1, np.where(np.isin(first, strata), strata[-1], first - 1)

    @cached_property
    def _piece_runs(self) -> Runs:
        return Runs(self._pieces[1])

    @cached_property
    def _time_runs(self) -> Runs:
        """The strata's times, last first."""
        return Runs(len(self.last) - self.time_strata[::-1])

    def sums(self, values: Floats) -> tuple[Floats, Floats]:
        """Sum (batch, rows) over each time's risk set, and over its events."""
        starts, strata, last, before = self._pieces
        pieces = values if starts is None else np.add.reduceat(values, starts, axis=1)
        running = np.empty((len(values), strata[-1] + 1))
        running[:, -1] = 0
        self._piece_runs.cumulate(pieces, running)
        at_risk = running.take(last, axis=1)
        failing = at_risk - running.take(before, axis=1)
        if self.late:
            at_risk -= self.late.sums(values)
        return at_risk, failing

    @cached_property
    def _row_slot(self) -> Ints:
        slots = self.row_time.copy()
        slots[self.events] += len(self.last) + 1
        return slots

    def spread(self, jumps: Floats, withheld: Floats) -> Floats:
        """Sum (batch, times) over the times at which each row is at risk, less `withheld` at its own
        event."""
        times = len(self.last)
        sums = np.zeros((len(jumps), 2 * times + 1))
        self._time_runs.cumulate(jumps[:, ::-1], sums[:, :times][:, ::-1])
        np.subtract(sums[:, :times], withheld, out=sums[:, times + 1 :])
        result = sums.take(self._row_slot, axis=1)
        if self.late:
            result -= sums.take(self.late.row_time, axis=1)
        return result

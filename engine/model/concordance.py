"""How well a risk score orders the outcomes. Ties in the score count a half."""

import numpy as np

from ..arrays import Floats, Ints
from .response import Response
from .risk_sets import RiskSets


def _ranks(scores: Floats) -> Ints:
    """Dense ranks, in which scores that differ only by rounding are equal."""
    order = np.argsort(scores)
    ranks = np.empty(len(scores), np.int32)
    ranks[order] = np.cumsum(np.diff(scores[order], prepend=scores[order[0]]) > 1e-11)
    return ranks


def c_statistic(y: Floats, scores: Floats, weights: Floats | None = None) -> float:
    """The area under the ROC curve."""
    ranks = _ranks(scores)
    events, others = (np.bincount(ranks, side if weights is None else side * weights) for side in (y, 1 - y))
    return float(events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum()))


def concordance(response: Response, scores: Floats) -> float:
    """Harrell's C within strata, as `survival::concordance`.

    Each event is compared with the run of rows that outlast it, less the run of those that have not started.
    """
    sets = RiskSets.of(response)
    ranks = _ranks(scores)[sets.order]
    asked = ranks[sets.events]
    deaths = np.bincount(sets.event_time)
    stop = (sets.last + 1 - deaths)[sets.event_time]
    start = sets.row_strata[np.searchsorted(sets.row_strata, sets.events, side="right") - 1]
    counts = _ordered_pairs(ranks, asked, start, stop)
    if late := sets.late:
        last = late.last[sets.event_time]
        some = last < len(late.rows)
        counts -= _ordered_pairs(
            ranks[late.rows], asked[some], np.searchsorted(np.sort(late.rows), start[some]), last[some] + 1
        )
    return counts[0] / counts[1] if counts[1] else np.nan


def _ordered_pairs(ranks: Ints, asked: Ints, start: Ints, stop: Ints) -> Floats:
    """How many of the ranks in each run are below the one asked, and how many there are, over all runs. They
    are searched together, one bit of the rank at a time (a wavelet matrix), in O(n log n)."""
    pairs, lower = int((stop - start).sum()), 0
    zeros = np.zeros(len(ranks) + 1, np.int32)
    for bit in reversed(range(int(max(ranks.max(), asked.max())).bit_length())):
        unset, high = (ranks & (1 << bit)) == 0, (asked & (1 << bit)) != 0
        np.cumsum(unset, out=zeros[1:])
        before, within = zeros[start], zeros[stop]
        lower += int((within - before).sum(where=high))
        start = before + high * (zeros[-1] + start - 2 * before)
        stop = within + high * (zeros[-1] + stop - 2 * within)
        ranks = np.concatenate([ranks.compress(unset), ranks.compress(~unset)])
    return np.array([lower + (stop - start).sum() / 2, pairs])

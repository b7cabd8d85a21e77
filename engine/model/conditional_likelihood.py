"""The exact likelihood of which rows are a matched set's cases, given how many it has.

Sets of like size are worked on together, as arrays (..., places, sets) whose spare places are padded. A
frequency weight counts copies of a whole set, so it is the same in all the set's rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import progress
from ..arrays import Floats, Ints, Mask
from .likelihood import Likelihood
from .response import Response

_NEVER = -1e30  # a log of zero that survives subtraction
_STATES_AT_ONCE = 1_000_000
_SETS_AT_ONCE = 2000  # small ones then stay in the cache


@dataclass(frozen=True, eq=False)
class Block:
    """`rows` fills the places that are `real`. `cases` counts each set's."""

    rows: Ints
    real: Mask
    cases: Ints


@dataclass(frozen=True, eq=False)
class MatchedSets(Response):
    """`strata` numbers the sets."""

    @cached_property
    def counts(self) -> tuple[Ints, Ints]:
        """Each set's rows and cases."""
        assert self.strata is not None
        return np.bincount(self.strata), np.bincount(self.strata, self.y).astype(int)

    @cached_property
    def mixed(self) -> Mask:
        """The sets with both a case and a control. The others add nothing to the likelihood."""
        sizes, cases = self.counts
        return (cases > 0) & (cases < sizes)

    @cached_property
    def blocks(self) -> list[Block]:
        assert self.strata is not None
        sizes, cases = self.counts
        order, starts = np.argsort(self.strata, kind="stable"), np.cumsum(sizes) - sizes
        sets, blocks = np.flatnonzero(self.mixed), []
        kinds = 64 * np.ceil(np.log2(sizes[sets])) + np.ceil(np.log2(cases[sets]))
        for kind in np.unique(kinds):
            alike = sets[kinds == kind]
            step = np.clip(_STATES_AT_ONCE // (sizes[alike].max() * cases[alike].max()), 1, _SETS_AT_ONCE)
            for some in np.split(alike, range(step, len(alike), step)):
                places = np.arange(sizes[some].max())[:, None]
                rows = order[starts[some] + np.minimum(places, sizes[some] - 1)]
                blocks.append(Block(rows, places < sizes[some], cases[some]))
        return blocks


class _OneCase:
    """`eta` is (batch, places, sets). `chances` are those of being a case, and `log_total` is the log of the
    sum of exp(Σ η) over every choice of cases."""

    def __init__(self, eta: Floats) -> None:
        top = eta.max(axis=1, keepdims=True)
        odds = np.exp(eta - top)
        total = odds.sum(axis=1, keepdims=True)
        self.chances, self.log_total = odds / total, (top + np.log(total))[:, 0]

    def covariances(self, columns: Floats) -> Floats:
        """Of being a case with the sum of each column over the cases: (batch, columns, places, sets)."""
        apart = columns - np.einsum("bjs,cjs->bcs", self.chances, columns)[:, :, None]
        return np.multiply(apart, self.chances[:, None], out=apart)


class _SeveralCases:
    """The same by the recursion of Gail, Lubin and Rubinstein (1981), in places × cases steps.

    `takes[j][:, k]` is the chance that place j is a case, given k + 1 cases in the places up to it.
    `taken[j][:, k]` is the chance of both.
    """

    def __init__(self, eta: Floats, cases: Ints) -> None:
        batch, places, sets = eta.shape
        totals = np.full((batch, cases.max() + 1, sets), _NEVER)
        totals[:, 0] = 0
        self.cases, self.takes = cases, np.empty((places, batch, cases.max(), sets))
        for place in range(places):
            with_it = totals[:, :-1] + eta[:, place, None]
            totals[:, 1:] = np.logaddexp(totals[:, 1:], with_it)
            self.takes[place] = np.exp(with_it - totals[:, 1:])
        self.log_total = totals[:, cases, np.arange(sets)]
        left, self.taken = np.zeros_like(totals), np.empty_like(self.takes)
        left[:, cases, np.arange(sets)] = 1
        for place in reversed(range(places)):
            self.taken[place] = moved = left[:, 1:] * self.takes[place]
            left[:, 1:] -= moved
            left[:, :-1] += moved
        self.chances = self.taken.sum(axis=2).swapaxes(0, 1)

    def covariances(self, columns: Floats) -> Floats:
        places, batch, most, sets = self.takes.shape
        products = np.empty((batch, len(columns), places, sets))
        # The mean sum over the cases so far, given their number.
        earlier = np.zeros((batch, len(columns), most + 1, sets))
        for place in range(places):
            with_it = earlier[:, :, :-1] + columns[:, place, None]
            products[:, :, place] = np.einsum("bcks,bks->bcs", with_it, self.taken[place])
            earlier[:, :, 1:] += self.takes[place][:, None] * (with_it - earlier[:, :, 1:])
        # The mean sum over the later cases, times the chance that so many are left.
        later = np.zeros_like(earlier)
        for place in reversed(range(places)):
            moved = later[:, :, 1:] * self.takes[place][:, None]
            products[:, :, place] += moved.sum(axis=2)
            later[:, :, 1:] -= moved
            later[:, :, :-1] += moved + self.taken[place][:, None] * columns[:, place, None]
        return products - self.chances[:, None] * earlier[:, :, self.cases, np.arange(sets)][:, :, None]


class Conditional(Likelihood):
    response: MatchedSets
    couples_rows = True
    effort = 5

    @cached_property
    def _columns(self) -> list[Floats]:
        return [self.matrix.T.take(block.rows, axis=1) for block in self.response.blocks]

    def _draws(self, working: Floats) -> Iterator[tuple[Block, Floats, Floats, _OneCase | _SeveralCases]]:
        """Each block with its columns, its linear predictor and the distribution of its cases."""
        for block, columns in zip(self.response.blocks, self._columns, strict=True):
            progress.pulse()
            eta = np.tensordot(working, columns, 1)
            if self.offset is not None:
                eta += self.offset[block.rows]
            eta[:, ~block.real] = _NEVER
            draw = _OneCase(eta) if block.cases.max() == 1 else _SeveralCases(eta, block.cases)
            yield block, columns, eta, draw

    def _copies(self, block: Block) -> Floats:
        """How often each set counts, (batch, sets)."""
        return np.ones((1, 1)) if self.weights is None else self.weights.take(block.rows[0], axis=1)

    def _observed(self, block: Block) -> Floats:
        return self.response.y[block.rows] * block.real

    def derivatives(self, working: Floats, curvature: bool = True) -> tuple[Floats, Floats | None]:
        width = self.matrix.shape[1]
        score, bend = np.zeros((1, width)), np.zeros((1, width, width))
        for block, columns, _, draw in self._draws(working):
            copies, flat = self._copies(block)[:, None], columns.reshape(width, block.rows.size).T
            parts = (self._observed(block) - draw.chances) * copies
            score = score + parts.reshape(len(parts), -1) @ flat
            if curvature:
                parts = draw.covariances(columns)
                parts = parts if self.weights is None else parts * copies[:, None]
                bend = bend + parts.reshape(len(parts), width, len(flat)) @ flat
        return score, bend if curvature else None

    def log_likelihood(self, working: Floats) -> Floats:
        total = np.zeros(1)
        for block, _, eta, draw in self._draws(working):
            by_set = (eta * self._observed(block)).sum(axis=1) - draw.log_total
            total = total + (by_set * self._copies(block)).sum(axis=1)
        return total

    def residuals(self, working: Floats) -> Floats:
        result = np.zeros(len(self.matrix))
        for block, _, _, draw in self._draws(working[None]):
            result[block.rows[block.real]] = (self._observed(block) - draw.chances[0])[block.real]
        return result

    def information_times(self, working: Floats, columns: Floats) -> Floats:
        """Each of (columns, rows) times the covariance of the rows' outcomes."""
        result = np.zeros(columns.shape)
        for block, _, _, draw in self._draws(working[None]):
            found = draw.covariances(columns.take(block.rows, axis=1))[0]
            result[:, block.rows[block.real]] = found[:, block.real]
        return result

"""Exact searches for the best subset of each size. Both return a mask per size, smallest first."""

import numpy as np

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..model.refit import Refits
from .criteria import Criterion
from .pool import Pool

_SWEPT_TOGETHER = 1 << 17  # numbers in a batch of matrices, so that memory stays bounded


class _Leaders:
    """The best allowed subset of each size so far."""

    def __init__(self, terms: int) -> None:
        self.values = np.full(terms + 1, np.inf)
        self.subsets = np.zeros((terms + 1, terms), bool)

    def improved(self, sizes: Ints, values: Floats) -> Ints:
        """Record these values, and return the places of those that now lead."""
        before = self.values.copy()
        np.minimum.at(self.values, sizes, values)
        places = np.flatnonzero((values == self.values[sizes]) & (values < before[sizes]))
        return places[np.unique(sizes[places], return_index=True)[1]]

    @property
    def found(self) -> Mask:
        return self.subsets[np.isfinite(self.values)]


def by_sweeping(pool: Pool, refits: Refits, criterion: Criterion) -> Mask:
    """Visit every subset of a linear model, at about a dozen multiplications each.

    Term by term, each matrix of partial cross-products gives two smaller ones: without the term, and with
    it partialled out. What is left at the end is a residual sum of squares. A subset's bits name its terms.
    """
    leaders, widths = _Leaders(len(pool.terms)), refits.widths
    # Wide terms go first, while the matrices are few. A product follows the terms that it contains.
    free = sorted(pool.free, key=lambda place: (len(pool.terms[place]), -widths[place]))
    bits = 1 << np.arange(len(free))
    needs = pool.contains[np.ix_(free, free)] @ bits
    products = refits.least_squares.cross_products([*np.flatnonzero(pool.forced), *free])[:, :, None]
    products, rank = _partialled(products, 1 + widths[pool.forced].sum(), refits.n)
    waiting = [(0, products, np.zeros(1, np.int64), rank)]
    while waiting:
        done, products, codes, rank = waiting.pop()
        while done < len(free):
            if products.size > _SWEPT_TOGETHER and (half := len(codes) // 2):
                waiting.append((done, products[:, :, half:], codes[half:], rank[half:]))
                products, codes, rank = products[:, :, :half], codes[:half], rank[:half]
                continue
            width = widths[free[done]]
            may = (codes & needs[done]) == needs[done] if needs[done] else slice(None)
            entered, gained = _partialled(products[:, :, may], width, refits.n)
            products = np.concatenate([products[width:, width:], entered], axis=2)
            codes, rank = np.r_[codes, codes[may] | bits[done]], np.r_[rank, rank[may] + gained]
            done += 1
        sizes = np.bitwise_count(codes).astype(np.intp) + pool.forced.sum()
        deviance = refits.least_squares.deviance_of(products[0, 0])
        for place in leaders.improved(sizes, criterion(refits, deviance, rank)):
            leaders.subsets[sizes[place]] = pool.forced
            leaders.subsets[sizes[place], free] = codes[place] & bits
        progress.report(1 / (1 + len(waiting)))
    return leaders.found


def _partialled(products: Floats, width: int, rows: float) -> tuple[Floats, Ints]:
    """Remove the first directions from a batch (last axis), and count those that were not repeats."""
    gained = np.zeros(products.shape[2], np.intp)
    for _ in range(width):
        new = products[0, 0] > 1e-13 * rows
        slopes = products[0, 1:] / np.where(new, products[0, 0], np.inf)
        products = products[1:, 1:] - products[1:, :1] * slopes
        gained += new
    return products, gained


def by_bounding(pool: Pool, refits: Refits, criterion: Criterion, each_size: bool = True) -> Mask:
    """Branch and bound (Furnival and Wilson 1974), on each subset's own maximum likelihood.

    Dropping terms cannot lower the deviance, so a branch is left once its top could not lead at any size
    that the branch reaches. The terms that matter most head the largest branches, which then end soonest.
    Without `each_size` far fewer are fitted, and only the best of all is sure to be among those returned.
    """
    leaders, widths = _Leaders(len(pool.terms)), refits.widths

    def tried(subsets: Mask, dropped: int = 0) -> tuple[Floats, Ints]:
        with progress.part(dropped, len(pool.free) + 1):
            models = refits.subsets(subsets)
            deviance, rank, sizes = models.deviance, models.rank, subsets.sum(axis=1)
        values = np.where(pool.allowed(subsets), criterion(refits, deviance, rank), np.inf)
        places = leaders.improved(sizes, values)
        leaders.subsets[sizes[places]] = subsets[places]
        return deviance, rank

    def to_beat(sizes: Ints) -> Floats:
        return leaders.values[sizes] if each_size else leaders.values.min()

    if not len(pool.free):
        return pool.forced[None]
    alone = np.eye(len(pool.terms), dtype=bool)
    without = tried(np.vstack([~alone[pool.free], pool.everything]))[0][:-1]
    ranked = np.argsort(-without, kind="stable")
    order, without = pool.free[ranked], without[ranked]
    # The terms that matter most, up to each size, are usually its best subset, and a high bar for the rest.
    likely = pool.closed(pool.forced | (np.tri(len(order), k=-1, dtype=bool) @ alone[order]))
    floor = np.where(likely[:, order], refits.full.deviance, without).max(axis=1)
    likely = likely[criterion(refits, floor, refits.subsets(likely).rank) < to_beat(likely.sum(axis=1))]
    if len(likely):
        tried(likely)
    # After order[k], only later terms may be dropped: `shed[k, j]` is the most coefficients in j of them.
    shed = np.full((len(order), len(order)), np.nan)
    for place in range(len(order)):
        shed[place, : len(order) - place] = np.r_[0, np.cumsum(np.sort(widths[order[place + 1 :]])[::-1])]
    subsets, last = pool.everything[None], np.array([-1])
    deviance, rank = refits.full.deviance, refits.full.rank
    for size in range(len(pool.terms) - 1, int(pool.forced.sum()) - 1, -1):
        parent, last = np.nonzero(np.arange(len(order)) > last[:, None])
        fewest = (rank[parent] - widths[order[last]])[:, None] - shed[last]
        hope = criterion(refits, np.maximum(deviance[parent], without[last])[:, None], fewest)
        worth = (hope < to_beat(np.maximum(size - np.arange(len(order)), 0))).any(axis=1)
        subsets, last = subsets[parent[worth]] & ~alone[order[last[worth]]], last[worth]
        if not len(subsets):
            break
        deviance, rank = tried(subsets, len(pool.terms) - size)
    return leaders.found

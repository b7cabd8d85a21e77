"""A classification or regression tree, grown by scikit-learn and pruned by cross-validation.

Splits minimise squared error, which for two classes is Gini's index, or Poisson deviance for counts. For
survival they minimise the Poisson deviance of events against the cumulative hazard, as LeBlanc and Crowley
(1992) proposed.
"""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..model.fit import Fit
from ..model.follow_up import cumulative_hazards
from ..model.refit import Refits
from ..text import count, plain
from .prediction import held_out
from .splits import DEEPEST, NODES, SMALLEST_SPLIT, Splits, best_splits, merits
from .validation import FOLDS, Errors, division_notes, measure_of, random_folds, validate

_MOST_ROWS_NESTED = 20_000
_MOST_THREADS = 4
_MOST_ROWS_GROWN = 100_000  # ample to place the few splits of so shallow a tree
# Whether the column's node is the row's or descends from it: counted from 1, its bits start with the row's.
_BELOW = np.any(
    [np.arange(1, NODES + 1) >> up == np.arange(1, NODES + 1)[:, None] for up in range(DEEPEST + 1)], 0
)


@dataclass(frozen=True)
class Node:
    """The rows whose `column` is among `levels`, or else is `above` or at most `cut`; the root has no column.

    `value` is their mean, risk, rate, or hazard relative to all rows'.
    """

    rows: int
    value: float
    column: str | None = None
    levels: tuple[str, ...] = ()
    cut: float = np.nan
    above: bool = False
    children: tuple["Node", ...] = ()

    @property
    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves] or [self]


@dataclass(frozen=True, eq=False)
class Tree:
    """`pruning` has the `cv_error` and `cv_std_error` of each number of `leaves`. `errors` has the same for
    the `tree`, the `regression` and `no predictors`, on the same folds."""

    root: Node
    pruning: pd.DataFrame
    errors: pd.DataFrame
    measure: str
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Grown:
    """An unpruned tree. `ends` is the penalty per leaf from which each node has no children left."""

    splits: Splits
    means: Floats
    ends: Floats
    end_of_row: Ints
    places: Mapping[int, Ints]  # for a factor, each level's place in the order that the splits cut

    def values(self, penalties: Floats) -> Floats:
        """Each node's prediction in the tree pruned at each penalty, (penalties, nodes)."""
        leaf = penalties[:, None] >= self.ends
        return self.means[(leaf[:, None, :] & _BELOW.T).argmax(axis=2)]  # the highest leaf above it

    @property
    def penalties(self) -> Floats:
        """One for each subtree, from the root alone to the whole: geometric midpoints of their ranges."""
        ends = np.unique(np.r_[0, self.ends])[::-1]
        return np.r_[np.inf, np.sqrt(ends[:-1] * ends[1:])]


def _weakest_links(gains: Floats, live: Mask) -> Floats:
    """Cost-complexity pruning (Breiman et al. 1984): cut the branch that gains least per leaf, and repeat."""
    below, ends = _BELOW[np.ix_(live, live)] * 1.0, np.zeros(NODES)
    nodes, left = np.flatnonzero(live), np.column_stack([gains[live], np.ones(live.sum())])
    while len(standing := np.flatnonzero(left[:, 1])):
        gain, leaves = (below[standing] @ left).T
        weakest = (gain / leaves).argmin()
        cut = standing[below[standing[weakest], standing] > 0]
        ends[nodes[cut]], left[cut] = max(gain[weakest] / leaves[weakest], 0), 0
    return ends


@dataclass(frozen=True, eq=False)
class _Grower:
    fit: Fit
    division: Ints
    _grown: dict[bytes, _Grown] = field(default_factory=dict)

    @cached_property
    def coded(self) -> list[tuple[Ints, Any]]:
        """Each predictor's ranks and distinct values. Ranks keep digits that single precision would lose."""
        return [pd.factorize(self.fit.frame[column], sort=True) for column in self.fit.spec.predictors]

    @cached_property
    def _factors(self) -> set[str]:
        spec, kinds = self.fit.spec, self.fit.data.kinds
        return {c for c in spec.predictors if kinds[c] != "numeric" or spec.variable(c).has("factor")}

    def _exposure(self, learn: Mask) -> Floats:
        fit, offset = self.fit, self.fit.response.offset
        if fit.supports("survival"):
            return np.where(learn, cumulative_hazards(fit, learn), 0.0)
        return np.where(learn, 1.0 if offset is None else np.exp(offset), 0.0)

    @cached_property
    def _all_exposure(self) -> Floats:
        return self._exposure(np.ones(self.fit.n, bool))

    def grow(self, learn: Mask) -> _Grown:
        if (key := np.packbits(learn).tobytes()) in self._grown:
            return self._grown[key]
        exposure, y, poisson = self._exposure(learn), self.fit.response.y, measure_of(self.fit).poisson
        if self.fit.family.bounds and not y[learn].any():
            raise CovaryError(
                "Some of the rows that a tree would learn from have no events. There are too few to prune "
                "it by cross-validation. Use the regression."
            )
        ranks, places = np.array([codes for codes, _ in self.coded], np.int32), {}
        for at, (codes, values) in enumerate(self.coded):
            if self.fit.spec.predictors[at] in self._factors:
                # Ordered by their outcome, levels can be split into the best two groups with one cut.
                sums, sizes = (np.bincount(codes, each, len(values)) for each in (y * learn, exposure))
                means = np.divide(sums, sizes, np.full(len(sums), sums.sum() / sizes.sum()), where=sizes > 0)
                places[at] = np.argsort(np.argsort(means, kind="stable"))
                ranks[at] = places[at][codes]
        rows = np.flatnonzero(exposure > 0)
        if (share := min(1, _MOST_ROWS_GROWN / len(rows))) < 1:
            rows = rows[np.random.default_rng(0).random(len(rows)) < share]
        origin = 0 if self.fit.family.bounds else y[rows[0]]  # so that squares keep their digits
        y, exposure = y[rows] - origin, exposure[rows]
        splits = best_splits(ranks.take(rows, axis=1), y, exposure, poisson)
        end_of_row = splits.ends(ranks).astype(np.int8)
        totals, sizes = (_BELOW @ np.bincount(end_of_row[rows], each, NODES) for each in (y, exposure))
        with np.errstate(all="ignore"):
            means, merit = merits(totals, sizes, poisson)
        gains = np.r_[merit[1::2] + merit[2::2] - merit[: NODES // 2], np.zeros(NODES - NODES // 2)]
        ends = _weakest_links(gains / (share * learn.sum()), np.isfinite(splits.cut))
        return self._grown.setdefault(key, _Grown(splits, origin + means, ends, end_of_row, places))

    def grow_ahead(self) -> None:
        """The tree of all rows and each fold's, side by side: scikit-learn lets other threads run."""
        learns = [self.division != fold for fold in range(-1, self.division.max() + 1)]
        threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            for done, _ in enumerate(threads.map(self.grow, learns), 1):
                progress.report(done / len(learns))
        finally:
            threads.shutdown(cancel_futures=True)

    def predict(self, learn: Mask, penalties: Floats) -> Floats:
        """On the regression's linear scale, so that the same measure of error serves both."""
        fit, grown = self.fit, self.grow(learn)
        link = fit.link.linear if fit.supports("means") else np.log
        with np.errstate(divide="ignore"):
            eta = link(grown.values(penalties)).take(grown.end_of_row, axis=1)
        return eta if fit.response.offset is None else eta + fit.response.offset

    def pruning(self, among: Mask) -> tuple[Floats, Errors, int]:
        """The penalties, their errors, and which is the smallest tree within one SE of the best."""
        penalties = self.grow(among).penalties
        errors = validate(self.fit, self.division, lambda learn: self.predict(learn, penalties), among)
        best = int(errors.error.argmin())
        return penalties, errors, int((errors.error <= errors.error[best] + errors.std_error[best]).argmax())

    def pruned(self, learn: Mask) -> Floats:
        penalties, _, chosen = self.pruning(learn)
        return self.predict(learn, penalties[[chosen]])

    def described(self, grown: _Grown, penalty: float, rows: Ints, node: int = 0, **branch: Any) -> Node:
        """The pruned tree from `node` down, which holds these `rows`."""
        children = []
        if penalty < grown.ends[node]:
            feature, threshold = grown.splits.predictor[node], grown.splits.cut[node]
            (codes, values), places = self.coded[feature], grown.places.get(feature)
            higher = (codes[rows] if places is None else places[codes[rows]]) > threshold
            for child, above in ((2 * node + 1, False), (2 * node + 2, True)):
                side: dict[str, Any] = {"column": self.fit.spec.predictors[feature]}
                if places is None:
                    side |= {"cut": float(values[int(threshold)]), "above": above}
                else:
                    side["levels"] = tuple(map(plain, values[np.unique(codes[rows[higher == above]])]))
                children.append(self.described(grown, penalty, rows[higher == above], child, **side))
        value = self.fit.response.y[rows].sum() / self._all_exposure[rows].sum()
        return Node(len(rows), float(value), children=tuple(children), **branch)


def pruned_tree(fit: Fit, folds: int = FOLDS, seed: int = 1) -> Tree:
    """A tree on the fit's predictors and rows, pruned by the one-standard-error rule.

    Its error is measured with the pruning repeated inside each fold, up to 20,000 rows.
    """
    fit.require("prediction_error")
    if not fit.spec.terms:
        raise CovaryError("A tree needs predictors to split on. Add some candidates.")
    if fit.n < 2 * SMALLEST_SPLIT or folds < 3:
        raise CovaryError(
            f"A tree needs {2 * SMALLEST_SPLIT} rows and 3 folds, and has {count(fit.n, 'row')} and "
            f"{count(folds, 'fold')}. Use the regression."
        )
    division, everything = random_folds(fit, folds, seed), np.ones(fit.n, bool)
    all_and_none = np.repeat([[True], [False]], len(fit.spec.terms), axis=1)
    regression = held_out(Refits(fit), division, lambda _: all_and_none)
    grower, notes = _Grower(fit, division), division_notes(fit, division, regression.error)
    if fit.n > _MOST_ROWS_NESTED:
        grower.grow_ahead()
    penalties, path, chosen = grower.pruning(everything)
    grown = grower.grow(everything)
    if fit.n <= _MOST_ROWS_NESTED:
        honest = validate(fit, division, grower.pruned)
    else:
        honest = Errors(path.losses[[chosen]], path.units)
        notes += (
            f"With over {_MOST_ROWS_NESTED:,} rows the pruning is not repeated inside each fold, so the "
            "tree's error is slightly optimistic.",
        )
    if fit.n > _MOST_ROWS_GROWN:
        notes += (
            f"The splits were found in a random sample of about {_MOST_ROWS_GROWN:,} rows. The groups' "
            "figures and the errors count every row.",
        )
    both = Errors(np.vstack([honest.losses, regression.losses]), path.units)
    leaves = pd.Index(1 + (grown.ends > penalties[:, None]).sum(axis=1), name="leaves")
    return Tree(
        grower.described(grown, penalties[chosen], np.arange(fit.n)),
        pd.DataFrame({"cv_error": path.error, "cv_std_error": path.std_error}, leaves),
        pd.DataFrame(
            {"cv_error": both.error, "cv_std_error": both.std_error}, ["tree", "regression", "no predictors"]
        ),
        measure_of(fit).name,
        notes,
    )

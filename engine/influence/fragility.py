"""A small set of rows whose removal changes a conclusion (Broderick, Giordano and Meager 2020)."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from math import ceil

import pandas as pd

from .. import progress
from ..arrays import Floats
from ..errors import CovaryError
from ..fitting import refit_without
from ..model.deletions import first_order_deletions
from ..model.estimates import Estimate, critical_value
from ..model.fit import Fit
from .benchmark import expected_rows
from .dfbeta import influence
from .refits import most_removed
from .target import Target, target_estimate, target_gradient

_QUICK_REFITS = 10_000  # rows up to which a refit is cheap enough for short strides
_MOST_FAILURES = 24


@dataclass(frozen=True, eq=False)
class Search:
    """`rows` are enough, in the order of removal; fewer may be. `None` if the search found no such set.

    `path` has the exact estimates by the number of rows removed. `expected` is the number that
    normal data with the same n and t would need, or `None` if half would not do.
    """

    rows: tuple[int, ...] | None
    path: pd.DataFrame
    expected: int | None
    blocked: bool  # whether it stopped early, because further removals left no estimate


@dataclass(frozen=True, eq=False)
class Fragility:
    estimate: Estimate
    limit: int
    sign: Search
    significance: Search

    @property
    def sign_rows(self) -> tuple[int, ...] | None:
        return self.sign.rows

    @property
    def significance_rows(self) -> tuple[int, ...] | None:
        return self.significance.rows


def fragility(fit: Fit, coefficient: Target) -> Fragility:
    """Rows whose removal changes the estimate's sign, and rows that carry its interval across the null.

    Every set is confirmed by an exact refit with the chosen standard errors, and holds at most a tenth
    of the rows.
    """
    fit.require("fragility")
    if fit.df_residual < 2 or fit.fits_exactly:
        influence(fit)  # refuses a model that fits exactly
    return Fragility(
        target_estimate(fit, coefficient),
        most_removed(fit),
        _search(fit, coefficient, False, lambda done: progress.report(done / 2)),
        _search(fit, coefficient, True, lambda done: progress.report(0.5 + done / 2)),
    )


@dataclass(frozen=True, eq=False)
class _Stage:
    """The model without `removed`. `gap` is how far the goal still is, on the estimate's scale."""

    removed: tuple[int, ...]
    fit: Fit
    gradient: Floats
    estimate: Estimate
    gap: float


def _search(fit: Fit, target: Target, interval: bool, report: Callable[[float], None]) -> Search:
    """Stride part of the way that first-order effects predict, refit, and rank again. A stride that
    overshoots or leaves no estimate is halved."""
    full, limit = target_estimate(fit, target), most_removed(fit)
    side, way = (-1 if full.estimate < 0 else 1), (-1 if interval and full.covers_zero else 1)

    def critical(model: Fit) -> float:
        return critical_value(model.spec.confidence, model.df) if interval else 0.0

    def stage(removed: tuple[int, ...]) -> _Stage:
        model = refit_without(fit, removed) if removed else fit
        gradient, found = target_gradient(fit, target, model), target_estimate(fit, target, model)
        nearest = min(side * found.conf_low, side * found.conf_high)
        gap = way * (nearest if interval else side * found.estimate)
        return _Stage(removed, model, gradient, found, gap)

    now, best, path = stage(()), None, {0: full}
    share, whole, failures = 0.25 if fit.n <= _QUICK_REFITS else 0.8, now.gap, 0
    barred: list[int] = []
    longest = limit
    while (room := (len(best.removed) - 1 if best else limit) - len(now.removed)) > 0:
        report(max(1 - now.gap / whole if whole else 0, len(now.removed) / limit))
        fall, widening = first_order_deletions(now.fit, now.gradient)
        gains = way * (side * fall + critical(now.fit) * now.estimate.std_error * widening)
        ranked = pd.Series(gains, now.fit.rows).drop(barred).nlargest(room)
        if ranked.empty or failures >= _MOST_FAILURES:
            break
        needed = int((ranked.cumsum() <= now.gap).sum()) + 1
        hopeless = ranked.sum() < now.gap / 2
        stride = min(longest, room, ceil(share * (limit if hopeless else needed)))
        chosen = ranked.index[:stride].tolist()
        try:
            ahead = stage((*now.removed, *chosen))
        except CovaryError:
            failures, longest = failures + 1, max(1, stride // 2)
            if stride == 1:
                barred += chosen
            continue
        if ahead.gap < 0:
            best, longest = ahead, max(1, stride // 2)
        else:
            now, path[len(ahead.removed)] = ahead, ahead.estimate
            longest = longest if best else 2 * longest
        if best and len(best.removed) - len(now.removed) < 0.002 * len(best.removed):
            break
    if best:
        path[len(best.removed)] = best.estimate
    return Search(
        best.removed if best else None,
        pd.DataFrame(map(asdict, path.values()), pd.Index(path, name="removed")),
        expected_rows(fit.n, full.statistic, critical(fit)),
        best is None and len(now.removed) < limit,
    )

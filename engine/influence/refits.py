"""Exact refits without chosen rows, and whether a conclusion changes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd

from .. import progress
from ..errors import CovaryError
from ..fitting import refit_without
from ..model.estimates import COLUMNS, Estimate
from ..model.fit import Fit
from .dfbeta import Influence, influence
from .target import Target, target_estimate
from .units import members, plural, unit_count

Change = Literal["sign", "size", "significance"]
SET_SIZES = (1, 2, 3, 5, 10, 20)
SIZE = 0.2  # of the estimate
LEAST_SHIFT = 0.5  # standard errors; near zero, a fifth of an estimate is nothing


def most_removed(fit: Fit) -> int:
    """Searches stop at a tenth of the units."""
    return max(1, unit_count(fit) // 10)


def changes(full: Estimate, reduced: Estimate) -> tuple[Change, ...]:
    """The size has changed when the estimate moves by 20% and by half a standard error."""
    moved = abs(reduced.estimate - full.estimate)
    found: dict[Change, bool] = {
        "sign": full.estimate * reduced.estimate < 0,
        "size": moved >= max(SIZE * abs(full.estimate), LEAST_SHIFT * full.std_error),
        "significance": full.covers_zero != reduced.covers_zero,
    }
    return tuple(name for name, changed in found.items() if changed)


@dataclass(frozen=True)
class Removal:
    """The estimate without `rows`, or the `problem` that leaves none. Larger units go by their first row."""

    rows: tuple[int, ...]
    estimate: Estimate
    changes: tuple[Change, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class SteppedRefits:
    full: Estimate
    steps: tuple[Removal, ...]

    @property
    def table(self) -> pd.DataFrame:
        """Estimates by the number of rows removed, from 0."""
        found = {0: self.full} | {len(step.rows): step.estimate for step in self.steps}
        return pd.DataFrame(map(asdict, found.values()), pd.Index(found, name="removed"))


def worst(measure: pd.Series, most: int) -> tuple[int, ...]:
    """The rows with the largest absolute values, in order."""
    return tuple(measure.abs().dropna().nlargest(most).index.tolist())


def stepped_refits(
    fit: Fit, coefficient: Target, sizes: Sequence[int] | None = None, measures: Influence | None = None
) -> SteppedRefits:
    """Refit without the rows that each move this estimate most, in sets of growing `sizes`."""
    if sizes is None:
        sizes = [size for size in SET_SIZES if size <= most_removed(fit)]
    total = unit_count(fit)
    if not len(sizes) or not all(isinstance(size, int | np.integer) and 0 < size < total for size in sizes):
        raise CovaryError(f"Each set must hold a whole number of {plural(fit)} from 1 to {total - 1:,}.")
    full = target_estimate(fit, coefficient)
    ranked = worst((measures or influence(fit)).dfbeta(coefficient, refitted=True), max(sizes))
    steps: list[Removal] = []
    for rows in dict.fromkeys(ranked[:size] for size in sorted(sizes)):
        progress.report(len(steps) / len(sizes))
        try:
            estimate = target_estimate(fit, coefficient, refit_without(fit, members(fit, rows)))
        except CovaryError as refusal:
            steps.append(Removal(rows, Estimate(*[np.nan] * len(COLUMNS)), problem=str(refusal)))
        else:
            steps.append(Removal(rows, estimate, changes(full, estimate)))
    return SteppedRefits(full, tuple(steps))

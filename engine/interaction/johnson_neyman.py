"""The values of a numeric modifier at which the effect's interval excludes zero (Johnson and Neyman 1936)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize

from ..arrays import Floats, Ints
from ..errors import CovaryError
from ..inference.comparison import Comparison
from ..inference.contrasts import contrasts
from ..model.fit import Fit
from .effects import Modification, modification

_STEPS, _PROFILED_STEPS = 500, 25  # profile limits take several refits each


@dataclass(frozen=True)
class Region:
    """A stretch of the modifier where the interval lies above zero (`sign` 1) or below it (−1)."""

    start: float
    end: float
    sign: int
    rows: int


@dataclass(frozen=True, eq=False)
class JohnsonNeyman:
    """Within `span`, where the exposure groups overlap. `curve` holds the effects along it."""

    span: tuple[float, float]
    regions: tuple[Region, ...]
    curve: pd.DataFrame

    @property
    def boundaries(self) -> tuple[float, ...]:
        """The values at which a confidence limit is zero."""
        ends = (end for region in self.regions for end in (region.start, region.end))
        return tuple(end for end in ends if end not in self.span)


def johnson_neyman(
    fit: Fit,
    exposure: str | Comparison,
    modifier: str,
    *,
    level: object = None,
    between: Sequence[object] | None = None,
) -> JohnsonNeyman:
    """The boundaries are found numerically, so the modifier may have any shape."""
    found = modification(fit, exposure, modifier, level, between)
    if found.groups or found.span[0] == found.span[1]:
        raise CovaryError(
            f"The Johnson–Neyman method needs a modifier that runs over a range, and {modifier} does not "
            "here. Read the effects at its values instead."
        )
    values, steps = fit.frame[modifier].to_numpy(), _PROFILED_STEPS if fit.profile else _STEPS
    # Quantiles as well as even steps, since a skewed modifier does all its changing at one end.
    dense = np.nanquantile(values[found.overlap], np.linspace(0, 1, steps // 5))
    grid = np.union1d(np.linspace(*found.span, steps), dense)
    curve = _effects(found, grid)
    if curve["estimate"].isna().any():
        raise CovaryError(
            f"The effect of {found.compared.column} cannot be estimated along {modifier}: an exposure group "
            "has too few different values of it. Use a simpler shape, or another modifier.",
            column=modifier,
            ways_out=("unshape", "drop_products"),
        )
    signs, regions = _signs(curve), []
    for run in np.split(np.arange(len(grid)), np.flatnonzero(np.diff(signs)) + 1):
        if sign := int(signs[run[0]]):
            start = _edge(found, grid[run[0]], grid[max(run[0] - 1, 0)], sign)
            end = _edge(found, grid[run[-1]], grid[min(run[-1] + 1, len(grid) - 1)], sign)
            regions.append(Region(start, end, sign, int(((values >= start) & (values <= end)).sum())))
    return JohnsonNeyman(found.span, tuple(regions), curve.rename_axis(modifier))


def _effects(found: Modification, grid: Floats) -> pd.DataFrame:
    return contrasts(found.fit, found.gradients(grid), grid)


def _signs(curve: pd.DataFrame) -> Ints:
    return (curve["conf_low"].to_numpy() > 0).astype(int) - (curve["conf_high"].to_numpy() < 0)


def _edge(found: Modification, inside: float, outside: float, sign: int) -> float:
    """Where a region ends between two points."""

    def clearance(value: float) -> float:
        """How far the nearer limit is from zero. One that is infinite or lacking is outside any region."""
        limit = _effects(found, np.array([value]))["conf_low" if sign > 0 else "conf_high"].iloc[0]
        return sign * limit if np.isfinite(limit) else -1.0

    if inside == outside:
        return float(inside)
    return float(optimize.brentq(clearance, inside, outside, xtol=1e-8 * abs(outside - inside)))

"""Two-by-two tables and their three measures of association. Nothing is ever added to a zero cell.

Cells are a, b (exposed: events, non-events) and c, d (unexposed), each an array over strata.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import optimize, special

from ..arrays import Floats
from ..model.response import Scale
from ..model.spec import StandardErrors

MeasureName = Literal["odds_ratio", "risk_ratio", "risk_difference"]
CELLS = ["exposed_events", "exposed_non_events", "unexposed_events", "unexposed_non_events"]


def _woolf(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    return np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d


def _katz(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    return np.log(a * (c + d) / (c * (a + b))), b / (a * (a + b)) + d / (c * (c + d))


def _wald(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    return a / (a + b) - c / (c + d), a * b / (a + b) ** 3 + c * d / (c + d) ** 3


def _stratified_table(cells: Floats) -> Any:
    from statsmodels.stats.contingency_tables import StratifiedTable

    return StratifiedTable(cells.reshape(2, 2, -1))


def _robins_breslow_greenland(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, float, float]:
    table = _stratified_table(np.array([a, b, c, d]))
    return b * c / (a + b + c + d), table.logodds_pooled, table.logodds_pooled_se**2


def _greenland_robins(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, float, float]:
    n = a + b + c + d
    r, s = a * (c + d) / n, c * (a + b) / n
    spread = ((a + b) * (c + d) * (a + c) - a * c * n) / n**2
    return s, np.log(r.sum() / s.sum()), spread.sum() / (r.sum() * s.sum())


def _sato(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, float, float]:
    exposed, unexposed, n = a + b, c + d, a + b + c + d
    weights = exposed * unexposed / n
    difference = ((a * unexposed - c * exposed) / n).sum() / weights.sum()
    p = (exposed**2 * c - unexposed**2 * a + exposed * unexposed * (unexposed - exposed) / 2) / n**2
    q = (a * d + c * b) / (2 * n)
    return weights, difference, (difference * p.sum() + q.sum()) / weights.sum() ** 2


@dataclass(frozen=True)
class AssociationMeasure:
    """`each` gives every stratum's estimate and variance, and `common` the Mantel–Haenszel weights, estimate
    and variance, all as logarithms for a ratio. `family` is the regression that estimates the same, and `se`
    its errors: only the logistic model has a yes-or-no outcome's variance right."""

    scale: Scale
    each: Callable[..., tuple[Floats, Floats]]
    common: Callable[..., tuple[Floats, float, float]]
    family: str
    se: StandardErrors
    method: str


MEASURES: dict[MeasureName, AssociationMeasure] = {
    "odds_ratio": AssociationMeasure(
        Scale("odds ratio", "log odds", "risk", np.e),
        _woolf, _robins_breslow_greenland, "logistic", "classical", "Robins, Breslow and Greenland",
    ),
    "risk_ratio": AssociationMeasure(
        Scale("risk ratio", "log risk", "risk", np.e),
        _katz, _greenland_robins, "poisson", "HC0", "Greenland and Robins",
    ),
    "risk_difference": AssociationMeasure(
        Scale("risk difference", "risk", "risk"), _wald, _sato, "linear", "HC0", "Sato"
    ),
}  # fmt: skip


def informative(a: Floats, b: Floats, c: Floats, d: Floats) -> np.ndarray:
    """Whether a table has both groups and both outcomes, without which its margins fix its cells."""
    return a * d + b * c > 0


def exact_interval(cells: Floats, confidence: float) -> tuple[float, float]:
    """Cornfield's exact limits for an odds ratio, as `fisher.test`: the noncentral hypergeometric
    distributions that leave half of 1 − confidence at or beyond the table. SciPy's agree, but take
    seconds for a large table."""
    a, b, c, d = cells
    if not informative(a, b, c, d):
        return np.nan, np.nan
    # Tables further from the observed one than this have no probability at either limit.
    error = np.sqrt(sum(1 / (cell + 0.5) for cell in (a, b, c, d)))
    reach = int(60 + 20 / error)
    shift = np.arange(-min(a, d, reach), min(b, c, reach) + 1)
    log_counts = -special.gammaln(np.array([a + shift, b - shift, c - shift, d + shift]) + 1).sum(axis=0)

    def excess(log_ratio: float, tail: np.ndarray) -> float:
        logs = log_counts + shift * log_ratio
        chances = np.exp(logs - logs.max())
        return chances[tail].sum() / chances.sum() - (1 - confidence) / 2

    low = np.exp(optimize.brentq(excess, -80, 80, args=(shift >= 0,))) if a * d else 0.0
    high = np.exp(optimize.brentq(excess, -80, 80, args=(shift <= 0,))) if b * c else np.inf
    return float(low), float(high)


def association_chi_square(cells: Floats) -> float:
    """Mantel and Haenszel's χ² without continuity correction, from informative tables."""
    return float(_stratified_table(cells).test_null_odds().statistic)


def breslow_day_chi_square(cells: Floats, odds_ratio: float) -> float:
    """Σ(a − A)²/var(A), without Tarone's correction, where A keeps a table's margins and has `odds_ratio`.
    That of statsmodels is NaN at an odds ratio of 1."""
    a, b, c, d = cells
    # The root of (a + x)(d + x) = odds_ratio (b − x)(c − x), in the form that holds at an odds ratio of 1.
    linear, constant = a + d + odds_ratio * (b + c), a * d - odds_ratio * b * c
    x = -2 * constant / (linear + np.sqrt(linear**2 - 4 * (1 - odds_ratio) * constant))
    return float(x**2 @ (1 / (a + x) + 1 / (b - x) + 1 / (c - x) + 1 / (d + x)))

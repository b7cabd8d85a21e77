"""The test of qualitative interaction: that the effect changes direction (Gail and Simon 1985)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..errors import CovaryError
from ..inference.comparison import Comparison
from ..model.fit import Fit
from .effects import modification

_CORRELATED = 0.2


@dataclass(frozen=True)
class GailSimon:
    """`above` and `below` are the sums of squared test statistics of the effects on each side of zero."""

    above: float
    below: float
    groups: int
    p_value: float
    notes: tuple[str, ...] = ()

    @property
    def statistic(self) -> float:
        return min(self.above, self.below)


def gail_simon_tail(statistic: float, groups: int, df: float = np.inf) -> float:
    """Σ Binomial(h; groups − 1, ½) P(χ²ₕ > statistic) over h ≥ 1; h·F replaces χ² where tests use t."""
    h = np.arange(1, groups)
    tails = special.chdtrc(h, statistic) if np.isinf(df) else special.fdtrc(h, df, statistic / h)
    return float(special.comb(groups - 1, h) @ tails / 2.0 ** (groups - 1))


def gail_simon(
    fit: Fit,
    exposure: str | Comparison,
    modifier: str,
    *,
    level: object = None,
    between: Sequence[object] | None = None,
) -> GailSimon:
    """On the effects within a modifier's groups, which the test takes to be independent."""
    found = modification(fit, exposure, modifier, level, between)
    if not found.groups:
        raise CovaryError(
            f"The Gail–Simon test compares groups, and {modifier} is a measurement. Cut it into categories."
        )
    gradients = found.gradients(list(found.groups.values()))
    gradients = gradients[np.isfinite(gradients).all(axis=1)]
    if len(gradients) < 2:
        raise CovaryError(f"The Gail–Simon test needs an effect in two or more groups of {modifier}.")
    covariance = fit.covariance_of(gradients)
    errors = np.sqrt(np.diag(covariance))
    with np.errstate(divide="ignore", invalid="ignore"):
        z = fit.linear_estimates(gradients)["statistic"].to_numpy()
        correlation = np.abs(np.triu(covariance / np.outer(errors, errors), 1)).max()
    above, below = float((z[z > 0] ** 2).sum()), float((z[z < 0] ** 2).sum())
    note = (
        f"The Gail–Simon test takes the groups' effects to be independent, but two of them correlate at "
        f"{correlation:.2f} here, so its P value is rough."
    )
    p_value = gail_simon_tail(min(above, below), len(z), fit.df)
    return GailSimon(above, below, len(z), p_value, (note,) if correlation > _CORRELATED else ())

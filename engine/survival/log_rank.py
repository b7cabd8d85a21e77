"""The log-rank test."""

import numpy as np
from scipy import special

from ..arrays import Ints
from ..inference.contrasts import JointTest
from .follow_up import FollowUp, Spans


def log_rank_test(rows: FollowUp, groups: Ints, strata: Ints | None = None, df: float = np.inf) -> JointTest:
    """Whether the groups, numbered from 0, share one hazard of the event in each stratum, as R's `survdiff`.

    With pooled rows it is Cox's robust score test, and on a survey's `df` an F test.
    """
    spans = Spans.of(rows, rows.event, strata)
    weights = np.ones(len(groups)) if rows.weights is None else rows.weights
    members = groups == np.arange(groups.max() + 1)[:, None]
    at_risk = np.array([spans.at_risk(weights * own) for own in members])
    events, everyone = spans.ending(weights * rows.event), at_risk.sum(axis=0)
    shares = at_risk / everyone
    excess = np.bincount(groups, weights * rows.event) - shares @ events
    if rows.pooled:
        hazard = events / everyone
        scores = (members - spans.own(shares)) * rows.event + spans.while_at_risk(shares * hazard)
        units = rows.pooled(((scores - members * spans.while_at_risk(hazard)) * weights).T)
        variance = units.T @ units
    else:
        spread = shares * events * (everyone - events) / np.maximum(everyone - 1, 1)
        variance = np.diag(spread.sum(axis=1)) - spread @ shares.T
    sizes, directions = np.linalg.eigh(variance)
    kept = sizes > 1e-10 * max(sizes[-1], 1)
    tested, method = int(kept.sum()), "robust log-rank" if rows.pooled else "log-rank"
    chi_square = float((excess @ directions[:, kept]) ** 2 @ (1 / sizes[kept])) if tested else np.nan
    if np.isinf(df):
        return JointTest(chi_square, tested, df, float(special.chdtrc(tested, chi_square)), f"{method} χ²")
    f = chi_square / max(tested, 1)
    return JointTest(f, tested, df, float(special.fdtrc(tested, df, f)), f"{method} F")

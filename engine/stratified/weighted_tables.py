"""Mantel and Haenszel's ratios from a survey's weighted tables, with linearised standard errors."""

import numpy as np
import pandas as pd

from ..errors import CovaryError
from ..model.estimates import estimate_from
from ..model.fit import Fit
from .estimates import StratumEstimates
from .pooling import Pooled, cochran_q
from .tables import MeasureName


def weighted_mantel_haenszel(fit: Fit, strata: StratumEstimates, measure: MeasureName) -> Pooled:
    """log(Σr/Σs), with r = ad/n and s = bc/n for the odds ratio, or a(c + d)/n and c(a + b)/n for the risk
    ratio. It is a smooth function of the cells' weighted totals, so the design gives its error."""
    sample, names = strata.sample, strata.table.index
    assert sample.exposed is not None
    rows = fit.rows.get_indexer(sample.strata.index)
    places = 4 * sample.strata.cat.codes.to_numpy(int) + 2 * ~sample.exposed + (fit.response.y[rows] == 0)
    weights = fit.sample.weights[rows]
    a, b, c, d = np.bincount(places, weights, 4 * len(names)).reshape(-1, 4).T
    n, risks = a + b + c + d, float(measure == "risk_ratio")
    r, s = a * (d + risks * c) / n, c * (b + risks * a) / n
    if not (r.any() and s.any()):
        raise CovaryError("Every stratum has a zero cell on the same side, so the pooled ratio has no value.")
    r_slopes = (np.array([d + risks * c, 0 * b, risks * a, a]) - r) / n
    s_slopes = (np.array([risks * c, c, b + risks * a, 0 * d]) - s) / n
    parts = np.zeros((fit.n, 1))
    parts[rows, 0] = weights * (r_slopes / r.sum() - s_slopes / s.sum()).T.ravel()[places]
    error = float(np.linalg.norm(fit.robust_rows(parts)))
    estimate = estimate_from(np.log(r.sum() / s.sum()), error, strata.confidence, fit.df)
    return Pooled(estimate, pd.Series(s / s.sum(), names, name="weight"), cochran_q(strata), ())

"""A two-valued outcome: binned residuals, calibration and the ROC curve."""

import numpy as np
import pandas as pd
from scipy import special

from ..model.concordance import c_statistic
from ..model.fit import Fit
from ..text import count
from .check import Check
from .variance import tied_fitted


def calibration(fit: Fit, bins: int = 10) -> pd.DataFrame:
    """By group of fitted risk: `n`, the mean `fitted` and `observed` risks, Wilson's 95% limits for the
    observed one (`conf_low`, `conf_high`), and the `margin` by which chance would part the two. In a survey
    the risks are weighted, and the limits and margin come from linearised errors; with a person's several
    rows, from cluster errors."""
    from statsmodels.stats.proportion import proportion_confint

    fit.require("risks")
    risk = tied_fitted(fit)
    values, groups = np.unique(risk, return_inverse=True)
    if len(values) > bins:
        groups = np.searchsorted(np.quantile(risk, np.arange(1, bins) / bins), risk, side="left")
    sizes = np.bincount(groups)
    n, weights = sizes[sizes > 0], fit.sample.weights
    totals = np.bincount(groups, weights)
    fitted, observed, variance = (
        np.bincount(groups, part * weights)[sizes > 0] / totals[sizes > 0]
        for part in (fit.fitted, fit.response.y, np.maximum(risk * (1 - risk), 0))
    )
    effective = n
    if fit.sample.survey or fit.dependent_rows:
        inside, gaps = groups[:, None] == np.flatnonzero(sizes), fit.response.y - fit.fitted
        parts = inside * weights[:, None] * (gaps[:, None] - (observed - fitted)) / totals[sizes > 0]
        spread = (fit.robust_rows(parts) ** 2).sum(axis=0) * (
            special.stdtrit(fit.df, 0.975) / special.ndtri(0.975)
        ) ** 2
        effective = np.fmin(n, variance / np.maximum(spread, np.finfo(float).tiny)).clip(1)
    low, high = proportion_confint(observed * effective, effective, method="wilson")
    columns = {"n": n, "fitted": fitted, "observed": observed, "conf_low": low, "conf_high": high}
    margin = special.ndtri(0.975) * np.sqrt(variance / effective)
    return pd.DataFrame({**columns, "margin": margin}, pd.RangeIndex(1, len(n) + 1, name="group"))


def roc_curve(fit: Fit) -> pd.DataFrame:
    """The `sensitivity` and `specificity` of calling an event from each fitted risk (`threshold`) upwards."""
    from sklearn import metrics

    fit.require("risks")
    mistaken, found, cuts = metrics.roc_curve(
        fit.response.y, tied_fitted(fit), sample_weight=fit.response.weights, drop_intermediate=False
    )
    return pd.DataFrame({"threshold": cuts, "sensitivity": found, "specificity": 1 - mistaken})


def check_calibration(fit: Fit) -> Check:
    """Never flagged: a model is calibrated to its own sample almost by construction."""
    table = calibration(fit)
    gap = 100 * (table["observed"] - table["fitted"]).abs().max()
    area = c_statistic(fit.response.y, fit.linear_predictor, fit.response.weights)
    finding = (
        f"In {count(len(table), 'group')} by fitted probability, the largest gap between observed and fitted "
        f"proportions is {gap:.1f} percentage points; "
        f"the area under the ROC curve is {area:.2f}."
    )
    return Check("calibration", "unjudged", finding, table=table)

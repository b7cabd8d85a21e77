"""Constant variance in a linear model: along the fitted values and predictors, and by subgroup."""

import numpy as np
import pandas as pd
from scipy import special

from .. import progress
from ..arrays import Floats
from ..inference.comparison import row_groups
from ..inference.contrasts import holm
from ..model.fit import Fit
from ..smooth import lowess
from .check import CHANCE, Check, against_limit, fold, unjudged, verdict_of, worst_first
from .residuals import EXACT_FIT, numeric_predictors

TREND_LIMIT, UNEQUAL_LIMIT, EQUAL_LIMIT = 2.0, 2.0, 3.0
_SMALLEST_GROUP = 5
_COLUMNS = ["column", "kind", "ratio", "limit", "p_value"]


def variance_trend(x: Floats, squares: Floats) -> tuple[float, float]:
    """The fold change in the LOWESS of squared residuals between x's 5th and 95th percentiles, and the
    P value of their regression on a quadratic in the rank of x."""
    order = np.argsort(x)
    x, squares, n = x[order], squares[order], len(x)
    at = np.unique(x[np.round(np.linspace(0.05, 0.95, 19) * (n - 1)).astype(int)])
    curve = np.maximum(lowess(x, squares, 2 / 3, at)[1], 1e-3 * squares.mean())
    starts = np.flatnonzero(np.r_[True, x[1:] != x[:-1], True])
    rank = np.repeat((starts[1:] + starts[:-1] - n) / n, np.diff(starts))  # from −1 to 1, with a mean of 0
    powers, centred = (rank, rank * rank - rank @ rank / n), squares - squares.mean()
    gram, cross = np.array([[a @ b for a in powers] for b in powers]), np.array([a @ centred for a in powers])
    slopes, _, df, _ = np.linalg.lstsq(gram, cross, rcond=1e-10)
    explained, total = slopes @ cross, centred @ centred
    if not 0 < df < n - 1 or total <= 1e-20 * (squares @ squares):
        return 1.0, np.nan
    p_value = special.betainc((n - 1 - df) / 2, df / 2, np.clip(1 - explained / total, 0, 1))
    return float(curve.max() / curve.min()), float(p_value)


def subgroup_variances(fit: Fit, column: str) -> pd.DataFrame:
    """By group of a predictor: `n` and the `variance` of the residuals."""
    fit.require("constant_variance")
    grouped = pd.Series(fit.residuals, fit.rows).groupby(row_groups(fit, column), observed=True)
    return pd.DataFrame({"n": grouped.size(), "variance": grouped.var()}).rename_axis(column)


def _between_groups(residuals: Floats, group: pd.Series) -> tuple[float, float, float]:
    """The most telling pair of groups: its variance ratio, its limit, and P after Bonferroni over the pairs.

    The F test's degrees of freedom shrink with the residuals' kurtosis (Box and Andersen 1955), since long
    tails alone would otherwise pass for unequal variances.
    """
    codes = group.cat.codes.to_numpy()
    sizes = np.bincount(codes)
    squares = (residuals - (np.bincount(codes, residuals) / np.maximum(sizes, 1))[codes]) ** 2
    variances = np.maximum(np.bincount(codes, squares) / np.maximum(sizes - 1, 1), 1e-9 * residuals.var())
    usable = np.flatnonzero(sizes >= _SMALLEST_GROUP)
    if len(usable) < 2:
        return 1.0, EQUAL_LIMIT, np.nan
    relative = (squares / variances[codes])[sizes[codes] >= _SMALLEST_GROUP]
    df = (sizes - 1) * 2 / max(relative.var() / max(relative.mean() ** 2, 1e-12), 2)
    usable = usable[np.argsort(variances[usable])]
    low, high = (usable[side] for side in np.triu_indices(len(usable), 1))
    ratios = variances[high] / variances[low]
    unequal = np.maximum(sizes[low], sizes[high]) >= 2 * np.minimum(sizes[low], sizes[high])
    limits = np.where(unequal, UNEQUAL_LIMIT, EQUAL_LIMIT)
    p_values = np.minimum(2 * len(ratios) * special.fdtrc(df[high], df[low], ratios), 1)
    worst = np.lexsort((-ratios, np.where(ratios >= limits, p_values, 2)))[0]
    return float(ratios[worst]), float(limits[worst]), float(p_values[worst])


def _variance_table(fit: Fit) -> pd.DataFrame:
    residuals, numeric, names = fit.residuals, numeric_predictors(fit), fit.spec.predictors
    squares, rows = residuals * residuals, []
    for place, name in enumerate(names):
        progress.report(place / len(names))
        if name in numeric:
            ratio, p_value = variance_trend(fit.frame[name].to_numpy(), squares)
            rows.append((name, "trend", ratio, TREND_LIMIT, p_value))
        elif fit.groups(name):
            rows.append((name, "subgroups", *_between_groups(residuals, row_groups(fit, name))))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    # The fitted values have the usual level to themselves; all the predictors share half as much again.
    table["p_value"] = np.minimum(2 * holm(table["p_value"].to_numpy()), 1)
    if numeric or len(names) > 1:
        ratio, p_value = variance_trend(tied_fitted(fit), squares)
        table.loc[-1] = "", "fitted", ratio, TREND_LIMIT, p_value
    table = table.sort_index().dropna(subset="p_value")
    return table.assign(flagged=(table["ratio"] >= table["limit"]) & (table["p_value"] < CHANCE))


def tied_fitted(fit: Fit) -> Floats:
    """Fitted values in which those that differ only by rounding are equal."""
    fitted = fit.fitted
    step = 1e-9 * (fit.response.y.std() or 1)
    return fitted[0] + np.round((fitted - fitted[0]) / step) * step


def check_variance(fit: Fit) -> Check:
    if fit.fits_exactly:
        return unjudged("constant_variance", EXACT_FIT)
    table = _variance_table(fit)
    if table.empty:
        return unjudged("constant_variance", "There are no groups or trends across which to compare spread.")
    table = worst_first(table.assign(excess=table["ratio"] / table["limit"]), "excess").drop(columns="excess")
    worst = table.iloc[0]
    label = fit.data.label(worst["column"])
    where = {"fitted": "along the fitted values", "trend": f"along {label}", "subgroups": f"by {label}"}
    seen = f"changes {fold(worst['ratio'], worst['limit'])} {where[worst['kind']]}"
    large = table["ratio"] >= table["limit"]
    verdict = verdict_of(large.any(), worst["flagged"])
    if large.any() and fit.robust:
        verdict, finding = "fine", f"The robust standard errors allow for a residual variance that {seen}."
    else:
        limit = f"{worst['limit']:g}-fold"
        finding = f"Residual variance {seen}{against_limit(verdict, limit)}"
    columns = tuple(filter(None, table.loc[table["flagged"] if worst["flagged"] else large, "column"]))
    return Check("constant_variance", verdict, finding, columns, table)

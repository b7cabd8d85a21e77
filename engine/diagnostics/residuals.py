"""Residuals by row, in the forms that the plots need."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..inference.comparison import check_predictor
from ..inference.contrasts import coefficient_place
from ..model.fit import Fit
from ..model.spec import Term

EXACT_FIT = "The model fits every row exactly, so there are no residuals to judge."


def main_terms(fit: Fit, column: str) -> tuple[Term, ...]:
    return tuple(term for term in fit.spec.terms_with(column) if len(term) == 1)


def term_words(fit: Fit, term: Term) -> str:
    return " × ".join(fit.data.label(variable.column) for variable in term)


def numeric_predictors(fit: Fit) -> tuple[str, ...]:
    """The predictors that enter as numbers and have more than two values."""
    varying = (name for name in fit.spec.predictors if not fit.groups(name))
    return tuple(name for name in varying if fit.frame[name].min() < fit.frame[name].max())


def plotted_residuals(fit: Fit) -> pd.Series:
    """Pearson residuals, which for a linear model are the plain ones; for Cox, martingale residuals."""
    return pd.Series(fit.plotted_residuals, fit.rows)[fit.free_rows]


def standardised_residuals(fit: Fit) -> pd.Series:
    """A linear model's e / (σ√(1 − h)), as R's `rstandard`, without the rows that have a leverage of 1."""
    room = 1 - fit.leverage
    kept = room > 1e-9
    return pd.Series(
        fit.pearson_residuals[kept] / np.sqrt(fit.residual_variance * room[kept]), fit.rows[kept]
    )


def residual_table(fit: Fit) -> pd.DataFrame:
    """By row: `fitted`, `residual` (observed less fitted), `pearson` and `deviance`.

    For Cox, `fitted` is the expected number of events, so `residual` is the martingale residual.
    """
    fitted = fit.fitted
    columns = {
        "fitted": fitted,
        "residual": fit.response.y - fitted,
        "pearson": fit.pearson_residuals,
        "deviance": fit.deviance_residuals,
    }
    return pd.DataFrame(columns, fit.rows)


def _informative(fit: Fit) -> tuple[Mask, Floats, Floats]:
    """The rows that carry information, with their weights and scores."""
    weights = fit.row_weights
    kept = fit.free_rows & (weights > 1e-12)
    return kept, weights[kept], fit.response.weighted(fit.residuals)[kept]


def partial_residuals(fit: Fit, column: str) -> pd.DataFrame:
    """By row: the predictor's `value`, its centred `component` of the linear predictor, that plus the working
    residual (`partial`, as R's `residuals(type = "partial")`), and the row's `weight`.

    Columns that share a product with the predictor are held at their median or commonest value.
    """
    check_predictor(fit, column)
    kept, weights, scores = _informative(fit)
    layout, terms = fit.layout, fit.spec.terms_with(column)
    held = {
        name: fit.frame[name].mode().iloc[0] if fit.groups(name) else fit.frame[name].median()
        for name in fit.spec.partners(column)
    }
    estimates = dict(zip(fit.columns, fit.estimates, strict=True))
    coefficients = [estimates.get(layout.columns[at], 0.0) for at in layout.places(terms)]
    component = layout.encode(fit.frame, held, terms) @ coefficients
    component = (component - component.mean())[kept]
    columns = {"component": component, "partial": component + scores / weights, "weight": weights}
    return pd.DataFrame({"value": fit.frame[column][kept], **columns})


def added_variable(fit: Fit, coefficient: str) -> pd.DataFrame:
    """By row: a coefficient's column (`predictor`) and the `outcome`, each less what the other columns
    explain. Their slope is the coefficient. Outside linear models both are weighted (Wang 1985)."""
    fit.require("added_variables")
    gradient = fit.coefficient_gradients[coefficient_place(fit, coefficient)]
    direction = fit.bread @ gradient
    apart = fit.jacobian @ direction / (gradient @ direction)
    kept, weights, scores = _informative(fit)
    root = np.sqrt(weights)
    predictor = root * apart[kept]
    outcome = predictor * (gradient @ fit.parameters) + scores / root
    return pd.DataFrame({"predictor": predictor, "outcome": outcome}, fit.rows[kept])


def equal_slices(x: Floats, y: Floats, weights: Floats, slices: int) -> tuple[Floats, Floats]:
    """Weighted means of x and y in slices along x that hold equal weight. Tied rows are never told apart."""
    values, places = np.unique(x, return_inverse=True)
    held = np.bincount(places, weights)
    totals = np.r_[0, np.cumsum(held)]
    edges = np.linspace(0, totals[-1], slices + 1)
    across, up = (
        np.diff(np.interp(edges, totals, np.r_[0, np.cumsum(sums)])) / edges[1]
        for sums in (held * (values - values[0]), np.bincount(places, weights * y))
    )
    # Rounding would otherwise part the slices that lie within one tied value.
    return values[0] + np.round(across / (np.ptp(values) or 1), 9) * np.ptp(values), up

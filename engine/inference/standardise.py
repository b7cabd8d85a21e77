"""Standardisation: set columns to chosen values in every row, predict, and average."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..model.fit import Fit
from ..model.subspace import PINNED
from .contrasts import gradient_of


@dataclass(frozen=True, eq=False)
class Scenario:
    """A design's rows with some columns set to other values; `change` is what that adds to the raw columns
    at `places`. It serves every fit of the design, and their refits."""

    values: Mapping[str, object]
    places: Ints
    change: Floats

    @classmethod
    def of(cls, fit: Fit, values: Mapping[str, object]) -> "Scenario":
        """Each value is one for all rows, or an array with one per row."""
        layout, terms = fit.design.layout, fit.design.spec.terms_with(*values)
        change = layout.encode(fit.frame, values, terms)
        change -= layout.encode(fit.frame, None, terms)
        return cls(values, layout.places(terms), change)

    def linear_predictor(self, fit: Fit, working: Floats | None = None) -> Floats:
        """(batch, rows), for the fit's estimates or those of refits; per unit of any exposure time."""
        working = fit.working[None] if working is None else working
        coefficients = np.zeros((len(working), len(fit.design.layout.columns)))
        coefficients[:, fit.space.kept] = working @ fit.space.to_coefficients.T
        eta = working @ fit.design.matrix.T
        eta += np.dot(coefficients[:, self.places], self.change.T)
        return eta if fit.space.pinned is None else eta + pinned_offset(fit, fit.frame, self.values)

    def gradient(self, fit: Fit, weights: Floats, plus: Floats | float = 0.0) -> Floats:
        """The gradient of Σ weightᵢηᵢ, for weights of shape (..., rows); NaN where the data cannot tell.

        Only a whole sum may be estimable, so the gradient of its other parts comes too, as `plus`.
        """
        raw = np.zeros((*weights.shape[:-1], len(fit.design.layout.columns)))
        raw[..., self.places] += weights @ self.change
        observed = weights @ fit.design.matrix + plus
        if len(fit.space.kept) < len(fit.space.columns):
            return gradient_of(fit, raw + observed @ fit.design.basis.span)
        return observed + gradient_of(fit, raw)


def pinned_offset(fit: Fit, frame: pd.DataFrame, values: Mapping[str, object]) -> Floats:
    """What holds the rows of a level with only events, or none, at that bound."""
    offset = np.zeros(len(frame))
    for limit in reversed(fit.space.limits):
        coder, column = fit.design.layout.coders[limit.variable], limit.variable.column
        source = pd.Series(np.atleast_1d(np.asarray(values[column]))) if column in values else frame[column]
        offset = np.where(
            coder.level_codes(source) == coder.levels.index(limit.level), limit.sign * PINNED, offset
        )
    return offset


def row_shares(fit: Fit, rows: Mask | None = None) -> Floats:
    """Each row's share of an average over all or some rows. Rates are weighted by time at risk, as a crude
    rate is, so that it does not matter how the time is split into rows."""
    offset = fit.response.offset
    weights = (np.ones(fit.n) if offset is None else np.exp(offset)) * (True if rows is None else rows)
    return weights / weights.sum()


def standardised(fit: Fit, scenario: Scenario, rows: Mask | None = None) -> tuple[float, Floats]:
    """The mean prediction over all or some rows, and its gradient. For families with `has_leverage`."""
    likelihood, share = fit.row_likelihood, row_shares(fit, rows)
    eta = scenario.linear_predictor(fit)[0]
    mean = likelihood.mean(eta)
    slope = likelihood.slope(mean)
    if fit.space.pinned is not None:
        slope = np.where(np.abs(eta) > PINNED / 2, 0, slope)
    gradient = scenario.gradient(fit, share * slope)
    return (np.nan if np.isnan(gradient).any() else float(share @ mean)), gradient


def typical_values(fit: Fit, columns: Iterable[str] | None = None) -> dict[str, float | str]:
    """Each predictor's mean, or its most common value if it has categories or two values."""
    typical: dict[str, float | str] = {}
    for column in fit.spec.predictors if columns is None else columns:
        values = fit.frame[column]
        grouped = fit.design.layout.coder(column).levels or values.nunique() <= 2
        typical[column] = values.mode().iloc[0] if grouped else float(values.mean())
    return typical


def rows_gradient(fit: Fit, raw: Floats, stratum: int = 0) -> Floats:
    """The gradients of the linear predictor at rows of the raw matrix, as `layout.encode` makes them."""
    if fit.family.has_intercept:
        return gradient_of(fit, raw)
    # Cox's predictor has no origin, so it is measured from a row of the stratum that had the event.
    strata = fit.response.strata
    row = int(np.argmax((fit.response.y + 1) * (1 if strata is None else strata == stratum)))
    return fit.design.matrix[row] + gradient_of(fit, raw - fit.design.layout.encode(fit.frame.iloc[[row]]))

"""Predictions, with their gradients, for rows whose columns are set to chosen values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Ints, Mask
from .fit import Fit
from .pooling import pooled, smooth
from .subspace import PINNED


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
        layout, terms = fit.layout, fit.design.spec.terms_with(*values)
        change = layout.encode(fit.frame, values, terms)
        change -= layout.encode(fit.frame, None, terms)
        return cls(values, layout.places(terms), change)

    def linear_predictor(self, fit: Fit, parameters: Floats | None = None) -> Floats:
        """(batch, rows), for the fit's estimates or those of refits; per unit of any exposure time."""
        parameters = fit.parameters[None] if parameters is None else parameters
        coefficients = np.zeros((len(parameters), len(fit.layout.columns)))
        coefficients[:, fit.space.kept] = parameters @ fit.coefficient_gradients.T
        eta = parameters @ fit.jacobian.T
        eta += np.dot(coefficients[:, self.places], self.change.T)
        return eta if fit.space.pinned is None else eta + bound_offset(fit, fit.frame, self.values)

    def gradient(self, fit: Fit, weights: Floats, plus: Floats | float = 0.0) -> Floats:
        """The gradient of Σ weightᵢηᵢ, for weights of shape (..., rows); NaN where the data cannot tell.

        Only a whole sum may be estimable, so the gradient of its other parts comes too, as `plus`.
        """
        raw = np.zeros((*weights.shape[:-1], len(fit.layout.columns)))
        raw[..., self.places] += weights @ self.change
        observed = weights @ fit.jacobian + plus
        if len(fit.space.kept) < len(fit.space.columns):
            return fit.gradient_of(raw + observed @ fit.design.basis.span)
        return observed + fit.gradient_of(raw)

    def mean(self, fit: Fit, rows: Mask | None = None) -> tuple[float, Floats]:
        """The mean prediction over all or some rows, and its gradient, as `Sample.averaging` gives it.
        For families that support `means`."""
        share, eta = fit.sample.shares(rows), self.linear_predictor(fit)[0]
        mean = fit.link.mean(eta)
        slope = fit.link.slope(mean)
        if fit.space.pinned is not None:
            slope = np.where(np.abs(eta) > PINNED / 2, 0, slope)
        gradient = fit.sample.averaging(self.gradient(fit, share * slope), mean, share)
        return (np.nan if np.isnan(gradient).any() else float(share @ mean)), gradient


@pooled(smooth)
def standardised_means(
    fit: Fit, settings: Sequence[Mapping[str, object]], rows: Mask | None = None
) -> tuple[Floats, Floats]:
    """`Scenario.mean` with columns set as in each of `settings`: the means, and their gradients."""
    found = (Scenario.of(fit, values).mean(fit, rows) for values in progress.each(settings))
    means, gradients = zip(*found, strict=True)
    return np.array(means), np.array(gradients)


def bound_offset(fit: Fit, frame: pd.DataFrame, values: Mapping[str, object]) -> Floats:
    """What holds the rows of a level with only events, or none, at that bound."""
    offset = np.zeros(len(frame))
    for limit in reversed(fit.infinite_levels):
        coder, column = fit.layout.coders[limit.variable], limit.variable.column
        source = pd.Series(np.atleast_1d(np.asarray(values[column]))) if column in values else frame[column]
        offset = np.where(
            coder.level_codes(source) == coder.levels.index(limit.level), limit.sign * PINNED, offset
        )
    return offset


def rows_gradient(fit: Fit, raw: Floats, stratum: int = 0) -> Floats:
    """The gradients of the linear predictor at rows of the raw matrix, as `layout.encode` makes them."""
    if fit.family.has_intercept:
        return fit.gradient_of(raw)
    # Cox's predictor has no origin, so it is measured from a row of the stratum that had the event.
    row = int(np.argmax((fit.response.y + 1) * (fit.response.row_strata == stratum)))
    return fit.jacobian[row] + fit.gradient_of(raw - fit.layout.encode(fit.frame.iloc[[row]]))

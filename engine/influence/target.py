"""One estimate, followed from a fit into its refits on fewer rows."""

import numpy as np

from ..arrays import Floats
from ..errors import CovaryError
from ..inference.comparison import Comparison
from ..inference.contrasts import coefficient_place, contrast
from ..inference.exposure_effect import effect_gradient, is_standardised, single_figure, standardised_ratio
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.pooling import pooled, stacked
from ..model.spec import term_columns

Target = str | Comparison  # a coefficient's name, or two values of an exposure


def same_coefficients(fit: Fit, refit: Fit) -> list[str]:
    """The coefficients of `fit` that `refit` has too, with the same meaning.

    A name can outlive its meaning: when a reference level becomes infinite another takes its place, and
    when a column is lost as a combination of others, they absorb it.
    """
    layout, coders = refit.layout, fit.layout.coders
    moved = {v.column for v, coder in layout.coders.items() if coder.reference != coders[v].reference}
    moved |= {v.column for v, c in layout.coders.items() if c.sum_coded and c.levels != coders[v].levels}
    moved |= {v.column for v, c in layout.coders.items() if c.sum_coded != coders[v].sum_coded}
    touched = [term_columns(term) for term in fit.spec.terms_with(*moved)]
    changed = {c.name for c in layout.columns if any(term_columns(c.term) <= each for each in touched)}
    for column, absorbing in refit.dropped.items():
        if column.name in fit.names:
            changed |= {each.name for each in absorbing}
    kept = set(refit.names) - changed
    return [name for name in fit.names if name in kept]


def coefficient_behind(fit: Fit, compared: Comparison) -> str | None:
    """The coefficient that a comparison is a multiple of, if there is one."""
    gradient, rows = effect_gradient(fit, compared), fit.coefficient_gradients
    apart = rows - np.outer(rows @ gradient, gradient / (gradient @ gradient))
    same = np.linalg.norm(apart, axis=1) < 1e-9 * np.linalg.norm(rows, axis=1)
    return fit.names[same.argmax()] if same.any() else None


@pooled(stacked)
def target_gradient(fit: Fit, target: Target, refit: Fit | None = None) -> Floats:
    """The target's gradient in `fit` or in one of its refits; a refusal if that has no such estimate."""
    refit = refit or fit
    if isinstance(target, Comparison):
        gradient = effect_gradient(refit, target)
        if is_standardised(refit, target.column):  # in the parameters alone
            return standardised_ratio(refit, target)[1][: len(gradient)]
        return gradient
    name = fit.names[coefficient_place(fit, target)]
    if name not in same_coefficients(fit, refit):
        raise CovaryError(f"{name} has no estimate without these rows: they are all that it rests on.")
    return refit.coefficient_gradients[refit.names.index(name)]


def target_estimate(fit: Fit, target: Target, refit: Fit | None = None) -> Estimate:
    if isinstance(target, Comparison):
        return single_figure(refit or fit, target)
    return contrast(refit or fit, target_gradient(fit, target, refit))

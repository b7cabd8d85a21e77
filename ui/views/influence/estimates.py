"""The estimates that the Influence page can follow, under the names that a reader knows."""

from contextlib import suppress
from dataclasses import dataclass, replace

from engine.errors import CovaryError
from engine.inference.comparison import Comparison, readable_comparisons
from engine.influence.target import Target, coefficient_behind
from engine.model.fit import Fit
from ui.views import sentences
from ui.views.comparison import comparison_name


@dataclass(frozen=True)
class Focus:
    """`name` is the coefficient's, where the estimate is a multiple of just one."""

    name: str
    target: Target
    label: str


def coefficient_labels(fit: Fit) -> dict[str, str]:
    """By name. Where two columns share a label, the names serve instead."""
    labels = [sentences.conditional_label(fit, column) for column in fit.columns]
    return dict(zip(fit.names, labels if len(set(labels)) == len(labels) else fit.names, strict=True))


def _focus(fit: Fit, compared: Comparison) -> Focus:
    averaged = replace(compared, label=f"{compared.label}, on average")
    label = comparison_name(fit, averaged if fit.spec.partners(compared.column) else compared)
    return Focus(coefficient_behind(fit, compared) or f"{compared.column}: {compared.label}", compared, label)


def foci(fit: Fit, compared: Comparison | None) -> dict[str, Focus]:
    """The study's comparison, then the other coefficients, with the intercept last. A slope is per a
    readable unit, and a curve's quartiles stand in for its coefficients, which are no effects."""
    restated = {}
    for column in fit.spec.predictors:
        with suppress(CovaryError):
            if focus := _restated(fit, column, compared):
                restated[focus.name] = focus
    columns, labels = fit.layout.named, coefficient_labels(fit)
    found = {n: Focus(n, n, labels[n]) for n in fit.names if not sentences.is_basis(fit, columns[n])}
    found |= restated
    order = sorted(found.values(), key=lambda each: (each.target != compared, each.name == "Intercept"))
    return {each.name: each for each in order}


def _restated(fit: Fit, column: str, compared: Comparison | None) -> Focus | None:
    """A predictor's estimate, where that is not simply its coefficient."""
    if compared and column == compared.column:
        return _focus(fit, compared)
    coder = fit.layout.coder(column)
    if coder.levels:
        return None
    (usual,) = readable_comparisons(fit, column)
    rescaled = usual.per not in (None, coder.unit) and not fit.spec.partners(column)
    return _focus(fit, usual) if rescaled or column in sentences.curves(fit) else None

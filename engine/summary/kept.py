"""A kept model as an alternative analysis, if it answers the same question."""

from dataclasses import replace

from ..analysis import NamedModel, StudyDesign
from ..confounding.covariates import covariates_of
from ..confounding.estimand import conditional
from ..confounding.marginal import marginal
from ..errors import CovaryError
from ..fitting import fit_alike
from ..imputation.reuse import is_within
from ..inference.comparison import Comparison
from ..inference.exposure_effect import single_figure
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.shapes import AFFINE
from ..model.spec import Shape
from ..text import listing
from .alternative import Alternative, Caveat
from .changes import change_of_errors, change_of_estimate


def _another(difference: str) -> CovaryError:
    return CovaryError(f"It answers another question: {difference}.")


def _exposure_scale(fit: Fit, column: str) -> tuple[list[Shape], set[str]]:
    """A unit, a centre or a curve leaves the scale as it is."""
    shapes = [shape for shape in fit.layout.coder(column).transforms if shape.name not in AFFINE]
    return shapes, set(fit.groups(column))


def _same_question(fit: Fit, column: str, kept: NamedModel, mediators: tuple[str, ...]) -> Fit:
    spec, model, label = fit.spec, kept.model, fit.data.label
    if model.outcomes != spec.outcomes:
        raise _another("its outcome is not the same")
    if model.family != spec.family:
        raise _another("it is another kind of model")
    if column not in model.predictors or kept.exposure not in (None, column):
        raise _another(f"its exposure is not {label(column)}")
    if (model.weights, model.counts) != (spec.weights, spec.counts):
        raise _another("it weighs the rows differently")
    if held := [label(name) for name in mediators if name in model.predictors]:
        raise _another(f"it adjusts for {listing(held)}, on the path from {label(column)}")
    other = fit_alike(fit, model)
    if (other.spec.outcome, other.response.event) != (spec.outcome, fit.response.event):
        raise _another("its outcome is on another scale, or another event")
    if other.scale != fit.scale:
        raise _another(f"it gives another effect, the {other.scale.effect}")
    if _exposure_scale(other, column) != _exposure_scale(fit, column):
        raise _another(f"it has {label(column)} on another scale")
    if replace(other.spec, reference=spec.reference, event=spec.event) == spec:
        raise CovaryError("It is the main model.")
    return other


def _is_simpler(other: Fit, fit: Fit) -> bool:
    """Whether the main model allows for all that it does."""
    spec, model = fit.spec, other.spec
    return (
        all(any(is_within(term, own) for own in spec.terms) for term in model.terms)
        and set(model.strata) <= set(spec.strata)
        and other.sample.cluster in (None, fit.sample.cluster)
        and (model.random_slope in (None, spec.random_slope) and spec.firth >= model.firth)
        and (fit.robust >= other.robust and bool(fit.completed) >= bool(other.completed))
    )


def _marginal(fit: Fit, compared: Comparison, design: StudyDesign) -> Estimate | None:
    found = marginal(conditional(fit, compared), design)[0]
    return next(found.effects([found.covariates])).estimate() if found else None


def kept_alternative(
    fit: Fit, compared: Comparison, design: StudyDesign, kept: NamedModel, mediators: tuple[str, ...]
) -> Alternative:
    """On the main model's rows, less any that lack a further column."""
    column = compared.column
    other = _same_question(fit, column, kept, mediators)
    pair = single_figure(fit, compared), single_figure(other, compared)
    own, theirs = (covariates_of(each, column) for each in (fit, other))
    differing = tuple(name for name in (*own, *theirs) if (name in own) != (name in theirs))
    row = Alternative(f"kept: {kept.name}", pair[1], other.n, columns=differing, model=kept.model)
    caveat: Caveat | None = "simpler" if _is_simpler(other, fit) else None
    change = change_of_estimate(*pair)
    if not fit.family.collapsible and (differing or other.spec.strata != fit.spec.strata):
        first, second = (_marginal(each, compared, design) for each in (fit, other))
        if first and second:
            change = change_of_estimate(*(pair := (first, second)))
        elif change == "size":  # non-collapsibility changes no sign
            change, caveat = None, "incomparable"
    elif not differing and (other.spec.se, other.sample.cluster) != (fit.spec.se, fit.sample.cluster):
        change = change or change_of_errors(*pair)
    return replace(row, judged=pair, change=change, caveat=caveat)

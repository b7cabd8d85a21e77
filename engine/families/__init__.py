"""The kinds of model, each in a file of its own, and the registry of them."""

from dataclasses import replace

from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.family import Family, Part
from ..model.fit import Fit
from ..model.spec import ModelSpec, Variable
from ..text import listing
from . import cox, linear, logistic, negative_binomial, ordinal, poisson

FITS: dict[str, type[Fit]] = {
    kind.family.name: kind
    for kind in (
        linear.LinearFit,
        logistic.LogisticFit,
        poisson.PoissonFit,
        negative_binomial.NegativeBinomialFit,
        cox.CoxFit,
        ordinal.OrdinalFit,
    )
}
FAMILIES = {name: kind.family for name, kind in FITS.items()}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise CovaryError(f"There is no family {name}. Choose {listing(FAMILIES, word='or')}.")
    return FAMILIES[name]


def suggested_family(data: Dataset, spec: ModelSpec) -> str:
    """Cox with a status, Poisson with an exposure time, logistic for categories or two values, else
    linear."""
    if spec.status is not None:
        return "cox"
    if spec.exposure_time is not None:
        return "poisson"
    values = data[spec.outcome.column]
    return "logistic" if values.dtype != float or values.nunique() == 2 else "linear"


def takes(spec: ModelSpec, part: Part) -> bool:
    """Whether this optional part of a specification applies in its family."""
    return part in family_named(spec.family).takes


def has_event(spec: ModelSpec, data: Dataset) -> bool:
    """Whether the model reads its outcome, or its status, as an event or none."""
    return spec.status is not None or family_named(spec.family).reads_event(spec, data)


def with_family(spec: ModelSpec, name: str) -> ModelSpec:
    """The specification in another family, without the parts that this one does not take."""
    parts = family_named(name).takes
    same_event = "event" in parts and ("status" in parts) == (spec.status is not None)
    return replace(
        spec,
        family=name,
        outcome=spec.outcome if "outcome_shapes" in parts else Variable(spec.outcome.column),
        status=spec.status if "status" in parts else None,
        strata=spec.strata if "strata" in parts else (),
        exposure_time=spec.exposure_time if "exposure_time" in parts else None,
        event=spec.event if same_event else (),
    )

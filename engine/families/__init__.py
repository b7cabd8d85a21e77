"""The kinds of model, each in a file of its own, and the registry of them."""

from dataclasses import replace

from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.family import Family
from ..model.fit import Fit
from ..model.spec import ModelSpec, Part, Variable
from ..text import listing
from . import (
    conditional_logistic,
    cox,
    fine_gray,
    firth,
    gee,
    linear,
    logistic,
    mixed,
    negative_binomial,
    ordinal,
    poisson,
    survey,
)

FITS: dict[str, type[Fit]] = {
    kind.family.name: kind
    for kind in (
        linear.LinearFit,
        logistic.LogisticFit,
        poisson.PoissonFit,
        negative_binomial.NegativeBinomialFit,
        cox.CoxFit,
        fine_gray.FineGrayFit,
        ordinal.OrdinalFit,
        conditional_logistic.ConditionalLogisticFit,
        firth.FirthFit,
        *survey.SURVEY_FITS,
        mixed.MixedFit,
        *gee.GEE_FITS,
    )
}
# Those that a specification names. A variant is chosen by one of its parts.
FAMILIES = {name: kind.family for name, kind in FITS.items() if kind.family.variant_of is None}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise CovaryError(f"There is no family {name}. Choose {listing(FAMILIES, word='or')}.")
    return FAMILIES[name]


def suggested_family(data: Dataset, spec: ModelSpec) -> str:
    """Cox with a status, Poisson with an exposure time, logistic for `cbind`, categories or two values, else
    linear."""
    if spec.status is not None:
        return "cox"
    if spec.non_events is not None:
        return "logistic"
    if spec.exposure_time is not None:
        return "poisson"
    values = data[spec.outcome.column]
    return "logistic" if values.dtype != float or values.nunique() == 2 else "linear"


def _variants(name: str) -> dict[Part, type[Fit]]:
    """A family's variants, by the part that chooses each."""
    variants = {kind.family.variant_of: kind for kind in FITS.values() if kind.family.variant_of}
    return {part: kind for (base, part), kind in variants.items() if base == name}


def fit_class(spec: ModelSpec) -> type[Fit]:
    """The first variant of the family whose part the specification has, or else the family itself."""
    base = FITS[family_named(spec.family).name]
    return next((kind for part, kind in _variants(spec.family).items() if spec.has(part)), base)


def takes(spec: ModelSpec, part: Part) -> bool:
    """Whether this optional part can be given: the model in force takes it, or it chooses a variant.
    Frequencies become rows before any family sees them."""
    return part in ("frequency", *fit_class(spec).family.takes) or part in _variants(spec.family)


def takes_penalty(spec: ModelSpec) -> bool:
    """Whether Firth's method can be added to this model, with its design and errors as they are."""
    is_plain = fit_class(spec).family.variant_of is None and spec.se == "classical"
    return is_plain and "firth" in _variants(spec.family)


def has_event(spec: ModelSpec, data: Dataset) -> bool:
    """Whether the model reads its outcome, or its status, as an event or none."""
    return spec.status is not None or family_named(spec.family).reads_event(spec, data)


def with_family(spec: ModelSpec, name: str) -> ModelSpec:
    """The specification in another family, without the parts that this one does not take.

    The study's design is never dropped: frequencies, weights, start times and matched sets stay, to be
    refused if need be, and the groups of a mixed model become clusters.
    """
    parts = (*family_named(name).takes, *_variants(name))
    if spec.random_group is not None and "random_group" not in parts:
        spec = replace(spec, cluster=spec.random_group, se="cluster", random_group=None, random_slope=None)
    same_event = "event" in parts and ("status" in parts) == (spec.status is not None)
    return replace(
        spec,
        family=name,
        outcome=spec.outcome if "outcome_shapes" in parts else Variable(spec.outcome.column),
        status=spec.status if "status" in parts else None,
        start=spec.start if "status" in parts else None,
        strata=spec.strata if not takes(spec, "status") or "strata" in family_named(name).takes else (),
        correlation=spec.correlation if "correlation" in parts else "independence",
        firth=spec.firth and "firth" in parts,
        exposure_time=spec.exposure_time if "exposure_time" in parts else None,
        event=spec.event if same_event else (),
        censored=spec.censored if same_event else None,
    )

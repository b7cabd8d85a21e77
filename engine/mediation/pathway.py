"""The models behind a mediation analysis, all on the rows that have every variable."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis import CASE_CONTROL, StudyDesign
from ..arrays import Mask
from ..confounding.estimand import Estimand
from ..errors import CovaryError
from ..fitting import fit_alike, fit_model
from ..inference.comparison import Comparison, check_predictor, readable_comparisons
from ..inference.contrasts import JointTest, contrast
from ..inference.exposure_effect import effect_gradient
from ..inference.term_tests import joint_test
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.pooled_fit import PooledFit
from ..model.pooling import pooled
from ..model.spec import ModelSpec, Variable
from ..text import count, plain


def with_mediators(fit: Fit, exposure: str, mediators: Sequence[str], interaction: bool = False) -> Fit:
    """The outcome's model with the mediators added and, if asked, their products with the exposure."""
    check_predictor(fit, exposure)
    if not mediators:
        raise CovaryError("Name at least one mediator.")
    spec = fit.spec.adding(*mediators)
    for name in mediators:
        if name in fit.spec.columns:
            raise CovaryError(
                f"{name} is in the model already, so it cannot be added as a mediator. "
                "Start from the model without it.",
                column=name,
            )
        spec = spec.crossing(exposure, name) if interaction else spec
    full = fit_alike(fit, spec)
    for name in mediators:
        infinite = any(limit.variable.column == name for limit in full.infinite_levels)
        if not (infinite or any(column.term == (Variable(name),) for column in full.columns)):
            raise CovaryError(
                f"The mediator {name} is constant, or an exact combination of the other predictors, in the "
                f"{full.data.count(full.n)} analysed. Choose another.",
                column=name,
                ways_out=("remove",),
            )
    return full


def sample_notes(fit: Fit, full: Fit) -> tuple[str, ...]:
    if full.n == fit.n:
        return ()
    missing = fit.data.frame.loc[fit.rows.difference(full.rows), list(full.spec.predictors)].isna()
    lost = missing.idxmax(axis=1).value_counts(sort=False)
    causes = ", ".join(f"{rows:,} to {name}" for name, rows in lost.items())
    return (f"Every model here uses the same {full.data.count(full.n)}. Missing values cost {causes}.",)


@pooled(PooledFit.alike)
def mediator_model(
    full: Fit, mediators: Sequence[str], compared: Comparison, among: Mask | None = None
) -> Fit:
    """One mediator on the exposure and covariates: linear, or logistic for the group `compared.high`."""
    spec, sample = full.spec, full.sample
    if sample.matched_by:
        raise CovaryError("Matched controls do not stand for the population, so it is not modelled.")
    strata = [(Variable(name).then("factor"),) for name in spec.strata if name not in spec.predictors]
    grouped = bool(full.groups(compared.column))
    model = ModelSpec(
        Variable(compared.column),
        family="logistic" if grouped else "linear",
        event=(plain(compared.high),) if grouped else (),
        reference=spec.reference,
        se="cluster" if sample.cluster else spec.se,
        cluster=sample.cluster,
        weights=spec.weights,
        sampling_strata=spec.sampling_strata,
        confidence=spec.confidence,
        firth=spec.firth and grouped,
    ).with_terms([*spec.removing(*mediators).terms, *strata])
    excluded = sample.excluded if among is None else (*sample.excluded, *full.rows[~among].tolist())
    return fit_model(full.data, model, sample.columns, excluded)


@dataclass(frozen=True, eq=False)
class MediatorLink:
    """The first two steps for one comparison of a mediator: the exposure's effect on it in `model`, and its
    effect on the outcome given the exposure. Where a step has no estimate, a note says why."""

    compared: Comparison
    model: Fit | None
    from_exposure: Estimate | None
    to_outcome: Estimate | None
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Steps:
    """`test` asks whether the mediators together predict the outcome, given the exposure."""

    links: tuple[MediatorLink, ...]
    test: JointTest
    notes: tuple[str, ...]


def first_steps(estimand: Estimand, mediators: Sequence[str], design: StudyDesign) -> Steps:
    """Cases are over-sampled in a case-control study, so there the mediators are modelled among controls."""
    full = estimand.fit
    controls = full.response.y == 0 if design in CASE_CONTROL and full.response.event else None
    links = [
        _link(estimand, mediators, compared, controls)
        for name in mediators
        for compared in readable_comparisons(full, name)
    ]
    notes = [note for link in links for note in link.notes]
    if controls is not None and not full.sample.matched_by:
        notes.append(
            f"Step 1 uses the {count(full.sample.count(controls), 'control')}, who stand for the population."
        )
    return Steps(
        tuple(links), joint_test(full, full.spec.terms_with(*mediators)), tuple(dict.fromkeys(notes))
    )


def _link(
    estimand: Estimand, mediators: Sequence[str], compared: Comparison, among: Mask | None
) -> MediatorLink:
    model, first, second, notes = None, None, None, []
    try:
        model = mediator_model(estimand.fit, mediators, compared, among)
        rows = estimand.rows if among is None else estimand.rows[..., among]
        first = contrast(model, effect_gradient(model, estimand.compared, rows))
    except CovaryError as refusal:
        notes.append(f"Step 1, with {compared.column} as the outcome, has no estimate. {refusal}")
    try:
        second = contrast(estimand.fit, effect_gradient(estimand.fit, compared))
    except CovaryError:
        notes.append(
            f"Step 2 has no estimate for {compared.column}: one of its levels has only events or none, "
            "or repeats another predictor."
        )
    return MediatorLink(compared, model, first, second, tuple(notes))

"""The methods of each further analysis, said only where it has a result."""

from collections.abc import Callable, Iterator

from engine.analysis import CASE_CONTROL
from engine.confounding.estimand import Estimand
from engine.confounding.marginal_hazard import StandardisedSurvival
from engine.influence.units import is_by_row, plural
from engine.study import Study
from engine.text import listing
from ui.export.references import Citations
from ui.export.table_two import in_full
from ui.views.blocks import Block, Heading, Table
from ui.views.confounding import change_in_estimate
from ui.views.confounding.choices import marginal_basis
from ui.views.confounding.methods import adjustments_of, measure
from ui.views.diagnostics import residuals
from ui.views.diagnostics.assumptions import TITLES
from ui.views.influence import influence
from ui.views.mediation import pte
from ui.views.mediation.resampling import INTERVAL, INTERVALS
from ui.views.model import competing, inference
from ui.views.stratified.plan import by_of, stratified_of, weighting_of
from ui.views.wording import resampled_units

Sentences = Iterator[str]


def _model_bootstrap(study: Study, cite: Citations) -> Sentences:
    units = resampled_units(study.fit)
    yield (
        f"Percentile intervals for the model's estimates are from {study[inference.REPS]:,} bootstrap "
        f"resamples of {units} (seed {study[inference.SEED]}) {cite('bootstrap')}."
    )


def _predictions(study: Study, cite: Citations) -> Sentences:
    predicts = study.fit.supports("predictions") or study.fit.supports("category_probabilities")
    if predicts and study.analysis.design not in CASE_CONTROL:
        at_risk = study.model.exposure_time
        weights = f", weighted by {study.data.label(at_risk)}" if at_risk else ""
        weights += ", with their sampling weights" if study.model.weights else ""
        yield f"Adjusted predictions were averaged over the rows{weights}, with delta-method intervals."
        yield competing.risk_source(study.fit).replace("Risks are", "Adjusted risks were")


def _interactions(study: Study, cite: Citations) -> Sentences:
    yield (
        f"Effects by {in_full(study.fit, study.analysis.modifiers)} are contrasts within the one model, "
        "and each interaction was tested jointly."
    )


def _basis(estimand: Estimand, cite: Citations) -> str:
    source = f" {cite('marginal_hazard')}" if isinstance(estimand, StandardisedSurvival) else ""
    return marginal_basis(estimand) + source


def _conditional_only(estimand: Estimand, standardised: Estimand | None, cite: Citations) -> Sentences:
    if standardised is None and not estimand.fit.family.collapsible:
        yield (
            "This rests on conditional ratios, which any predictor of the outcome can move "
            f"{cite('collapsibility')}."
        )


def _confounding(study: Study, cite: Citations) -> Sentences:
    change = change_in_estimate.change_of(study)
    purpose = "Chance imbalance" if change.design == "randomised" else "Confounding"
    yield (
        f"{purpose} was assessed by the change in the estimate as each covariate was added or dropped, "
        f"on the same rows, against a threshold of {change.threshold:g}% {cite('book')}. Shifts of under a "
        "tenth of the standard error did not count."
    )
    if change.judged is not change.conditional:
        yield (
            f"The changes are in marginal estimates, from {_basis(change.judged, cite)}, since "
            f"conditional ratios can move without confounding {cite('collapsibility')}."
        )
    yield from _conditional_only(change.conditional, change.judged if change.marginal else None, cite)
    if change.design != "randomised":
        said = f"Sensitivity to unmeasured confounding is given by the E-value {cite('e_value')}"
        if study.fit.supports("robustness_value"):
            said += f" and the robustness value {cite('robustness')}"
        yield f"{said}."


def _propensity(study: Study, cite: Citations) -> Sentences:
    found, fit = adjustments_of(study), study.fit
    weighted = ", with the sampling weights" * bool(fit.spec.weights)
    yield (
        f"The {measure(found)} was also estimated with propensity scores {cite('propensity')}, from a "
        f"logistic model of the exposure on every covariate{weighted}."
    )
    if not found.propensity.rows.all():
        yield "It was fitted to the two groups compared."
    yield (
        f"Weights were for everyone, for the exposed and for the overlap {cite('overlap')}; none was "
        "trimmed, and balance was judged by standardised differences."
    )
    if fit.supports("survival"):
        yield "The weighted hazard ratios are from Cox models of the exposure alone."
    else:
        yield "The doubly robust estimate augmented the weighting for everyone with the main model."
    yield f"The weighted estimates' errors are from stacked estimating equations {cite('stacked')}."


def _stratified(study: Study, cite: Citations) -> Sentences:
    result = stratified_of(study)
    weighting = weighting_of(study, result)
    how = f"weights by {result.weightings[weighting].lower()}"
    how = f"Mantel–Haenszel weights {cite('mantel')}" if weighting == "mantel_haenszel" else how
    yield f"Estimates within strata of {in_full(study.fit, by_of(study))} were pooled with {how}."


def _mediation(study: Study, cite: Citations) -> Sentences:
    found = pte.mediation_of(study)
    yield (
        f"The proportion of the effect explained by {in_full(study.fit, found.mediators)} was estimated "
        f"from models without and with {'them' if found.mediators[1:] else 'it'}, "
        f"on the same {study.data.count(found.n)} {cite('pte')}."
    )
    if found.standardised and found.leads_marginal:
        yield f"It is given from {_basis(found.standardised, cite)} and from the coefficients."
    if found.reps:
        yield (
            f"Its {INTERVALS[study[INTERVAL]].lower()} interval is from {found.reps:,} bootstrap "
            f"resamples of {resampled_units(study.fit)} (seed {found.seed}) "
            f"{cite('bootstrap')}."
        )
    yield from _conditional_only(found.estimand, found.standardised, cite)


def _diagram(study: Study, cite: Citations) -> Sentences:
    yield f"The adjustment was checked against a causal diagram {cite('diagrams')}."


def _residuals(study: Study, cite: Citations) -> Sentences:
    sources = {"proportional_hazards": "hazards", "proportional_odds": "brant"}
    checks = [
        TITLES[name].lower() + (f" {cite(sources[name])}" if name in sources else "")
        for name in study.fit.checks
        if (check := residuals.check_of(study, name)).judged
        if not (name == "linearity" and check.table.empty)  # there was no line to check
    ]
    if checks:
        judged = f"judging departures by their size {cite('book')}"
        yield f"The model was checked for {listing(checks)}, {judged}."


def _influence(study: Study, cite: Citations) -> Sentences:
    yield (
        f"Influence was measured by DFBETAs {cite('dfbeta')}, and the model was refitted without the most "
        f"influential {plural(study.fit)} as a sensitivity analysis."
    )
    if study[influence.REPORT_FRAGILITY] and is_by_row(study.fit):
        yield f"We also searched for small sets of rows that would change the conclusion {cite('fragility')}."


FURTHER: dict[str, Callable[[Study, Citations], Sentences]] = {
    "predictions": _predictions,
    "interactions": _interactions,
    "diagram": _diagram,
    "confounding": _confounding,
    "propensity": _propensity,
    "stratified": _stratified,
    "mediation": _mediation,
    "residuals": _residuals,
    "influence": _influence,
}


def of_section(study: Study, name: str, blocks: list[Block], cite: Citations) -> Sentences:
    if blocks and name in FURTHER:
        yield from FURTHER[name](study, cite)
    if name == "model" and any(isinstance(b, Table) and b.title == inference.BOOTSTRAPPED for b in blocks):
        yield from _model_bootstrap(study, cite)
    if Heading("Natural effects") in blocks:
        yield f"Natural direct and indirect effects were estimated by the g-formula {cite('natural')}."

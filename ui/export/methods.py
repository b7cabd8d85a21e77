"""The methods paragraphs, written from the model that was fitted and the sections that have results."""

import platform
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from importlib.metadata import version
from pathlib import Path

from engine.analysis import CASE_CONTROL
from engine.confounding.estimand import Estimand
from engine.confounding.marginal_hazard import StandardisedSurvival
from engine.confounding.scope import averaged_over
from engine.inference.comparison import is_curved
from engine.influence.units import is_by_row, plural
from engine.model.coding import Coder
from engine.model.fit import Fit
from engine.model.pooled_fit import PooledFit
from engine.model.spec import Variable
from engine.study import Study
from engine.text import count, listing
from ui.export import imputation
from ui.export.references import Citations
from ui.views import numbers
from ui.views.blocks import Block, Heading, Table
from ui.views.comparison import comparison_if_any, comparison_name
from ui.views.confounding import change_in_estimate
from ui.views.confounding.choices import marginal_basis
from ui.views.confounding.methods import adjustments_of, measure
from ui.views.diagnostics import residuals
from ui.views.diagnostics.assumptions import TITLES
from ui.views.effects import capital, effect_name, outcome_label, term_label, variable_label
from ui.views.influence import influence
from ui.views.interaction import subgroups
from ui.views.mediation import pte
from ui.views.mediation.resampling import INTERVAL, INTERVALS
from ui.views.model import competing, crude_curves, inference, repeated
from ui.views.selection.plan import was_selected
from ui.views.stratified.plan import by_of, stratified_of, weighting_of
from ui.views.wording import WALD_FALLBACK, from_people, resampled_units, survey_design

Sentences = Iterator[str]
_ALL = 500  # a methods section lists every variable
_DESIGNS = {
    "matched": "a matched",
    "survey": "a survey",
    "observational": "an observational",
    "randomised": "a randomised",
    "case_control": "a case-control",
}


def _labels(study: Study, columns: Collection[str]) -> str:
    return listing(map(study.data.label, columns), _ALL)


def _model(study: Study, cite: Citations) -> Sentences:
    fit, analysis, spec = study.fit, study.analysis, study.fit.spec
    outcome = outcome_label(fit) if fit.response.event else variable_label(fit.data, spec.outcome)
    kind = f"{fit.family.title} regression"
    if spec.status:
        outcome, kind = f"the time to {outcome}", f"{fit.family.title} proportional hazards regression"
        kind += f" {cite('cox' if fit.response.censoring is None else 'fine_gray')}"
    elif fit.sample.matched_by:
        kind += f", with the exact conditional likelihood {cite('conditional')}"
    elif spec.firth:
        kind = f"logistic regression with Firth's penalty {cite('firth')}"
    elif fit.response.needs_robust:
        kind += f" for a binary outcome {cite('zou')}"
    elif fit.response.categories:
        kind = f"ordinal logistic (proportional odds) regression {cite('ordinal')}"
    related = _labels(study, [analysis.exposure] if analysis.exposure else spec.predictors)
    yield f"The data were analysed as {_DESIGNS[analysis.design]} study."
    yield f"We related {outcome} to {related} by {kind}." if related else f"We modelled {outcome} by {kind}."
    if categories := fit.response.categories:
        yield (
            f"The categories were ordered {' < '.join(categories)}. An odds ratio is for being above any "
            "cut between them, and is assumed to be the same at every cut."
        )
    confounders = [
        name for name in analysis.confounders if name not in (*fit.response.periods, *fit.held_fixed)
    ]
    if analysis.exposure and (confounders or analysis.precision):
        roles = [_labels(study, confounders)] if confounders else []
        roles += [f"{_labels(study, analysis.precision)} to gain precision"] if analysis.precision else []
        yield f"The model adjusted for {', and for '.join(roles)}."
    if fit.held_fixed:
        holder = "matching" if fit.sample.matched_by else "strata"
        yield f"The {holder} held {_labels(study, fit.held_fixed)} fixed."
    if products := [term_label(fit.data, term) for term in spec.terms if len(term) > 1]:
        yield f"It included the interaction{'s' * (len(products) > 1)} {listing(products, _ALL)}."
    if fit.family.has_intercept and not spec.intercept:
        yield "It had no intercept."
    if spec.exposure_time:
        yield f"The logarithm of {study.data.label(spec.exposure_time)} was an offset."
    if fit.dispersion is not None:
        yield "The dispersion was estimated by maximum likelihood."
    if fit.sample.matched_by:
        yield (
            f"Every model compared cases with controls within the {count(fit.sample.units, 'matched set')} "
            f"of {_labels(study, spec.strata)}, of which {fit.stats['uninformative_sets']:,.0f} carried no "
            "information."
        )
    elif spec.strata:
        yield f"The baseline hazard was stratified by {_labels(study, spec.strata)}."
    if spec.start:
        start, stop = map(study.data.label, (spec.start, spec.outcome.column))
        yield f"Each row was at risk from {start} to {stop}, with its own values of the predictors."
    if fit.response.recurrent:
        yield "People could have the event more than once (the Andersen–Gill model)."
    if spec.status:
        yield f"Tied times were handled by {spec.ties.title()}'s method {cite(spec.ties)}."
    yield from competing.methods(fit)
    yield from repeated.methods(fit, cite)
    yield from filter(None, (_shape(fit, coder, cite) for coder in fit.layout.coders.values()))
    if analysis.selected and was_selected(analysis):
        yield analysis.selected.name
    elif analysis.selected:
        yield "The model was changed after a search of the same data, which went as follows."
        yield analysis.selected.name


def _shape(fit: Fit, coder: Coder, cite: Citations) -> str:
    variable, knots = coder.variable, listing((f"{knot:.4g}" for knot in coder.knots), _ALL)
    inner = variable_label(fit.data, Variable(variable.column, variable.shapes[: len(coder.transforms)]))
    subject = capital(fit.data.label(variable.column))
    if coder.sum_coded:
        return f"{subject} was coded with contrasts that sum to zero."
    if coder.levels:
        return f"{capital(inner)} entered as categories cut at {knots}." if knots else ""
    if coder.expansion is None:
        return f"{subject} entered as {inner}." if coder.transforms else ""
    if coder.expansion.name == "poly":
        return f"{capital(inner)} entered as a polynomial of degree {coder.expansion.args[0]:g}."
    spline = (
        f"restricted cubic spline {cite('splines')}" if coder.expansion.name == "rcs" else "linear spline"
    )
    return (
        f"{capital(inner)} entered as a {spline} with {'knots' if coder.knots[1:] else 'a knot'} at {knots}."
    )


def _inference(study: Study, cite: Citations) -> Sentences:
    fit, spec = study.fit, study.fit.spec
    if survey := fit.sample.survey:
        yield (
            f"Estimates were weighted by {fit.data.label(str(spec.weights))}. The design had "
            f"{survey_design(fit)}, taken as drawn with replacement; rows not analysed stayed in it, so that "
            "the analysis is of a domain. Terms were tested by Wald's F."
        )
        if (survey.sizes == 1).any():
            yield "A unit alone in its stratum was centred at the mean of all units."
        errors = f"linearised standard errors {cite('survey')}"
    elif spec.cluster:
        clusters = count(fit.sample.units, "person" if fit.deleted_unit == "person" else "cluster")
        source = cite("lin" if fit.supports("survival") else "cluster")
        errors = f"standard errors robust to clustering by {fit.data.label(spec.cluster)}"
        errors += f" ({clusters}) {source}"
    elif fit.robust:
        kind = f"sandwich) {cite('lin')}" if fit.supports("survival") else f"{spec.se}) {cite('sandwich')}"
        errors = f"robust standard errors ({kind}"
    else:
        errors = "model-based standard errors"
    effects = re.sub("ratio|difference", r"\g<0>s", effect_name(fit), count=1)
    tests = f"t tests on {fit.df:,.0f} degrees of freedom" if fit.family.reference == "t" else "Wald tests"
    tests = "t tests" if fit.completed else tests
    if fit.profile:
        tests, errors = "likelihood ratio tests", f"the profile penalised likelihood {cite('profile')}"
    if spec.random_group:
        tests = "t tests on between–within degrees of freedom"
    yield (
        f"Associations are given as {effects}, with {numbers.level(spec.confidence)} confidence intervals "
        f"(CI) and two-sided {tests}, from {errors}."
    )
    if fit.profile:
        yield WALD_FALLBACK
    total, lost = study.total_rows, sum(fit.lost.values())
    lacked = (
        "a time, an event status or a part of the design"
        if fit.completed
        else "a value of a variable in the model"
    )
    left_out = {
        "were excluded in preparing the data": total - fit.n - lost - sum(fit.sample.idle.values()),
        f"lacked {lacked}, and none was imputed": lost,
        **{f"had {reason}": rows for reason, rows in fit.sample.idle.items()},
    }
    reasons = "; ".join(f"{rows:,} {reason}" for reason, rows in left_out.items() if rows > 0)
    used = f"{fit.n:,} of {fit.data.count(total)}: {reasons}" if reasons else f"all {fit.data.count(total)}"
    if counted := study.data.counted:
        yield (
            f"Each row of the table stood for the number of people given by {_labels(study, counted.columns)}"
            f", and was analysed as one row for each of them: {total:,} in all."
        )
    elif reshaped := study.data.reshaped:
        uploaded = count(len(study.source.frame), "row")
        yield f"Preparation turned the file's {uploaded} into {total:,}, one for each {reshaped[-1].unit}."
    yield f"The model used {used}.".replace(" 1 were ", " 1 was ")
    if people := from_people(fit):
        yield f"The rows used came{people}."
    if isinstance(fit, PooledFit):
        yield from imputation.methods(fit, cite)


def _comparison(study: Study) -> Sentences:
    if (compared := comparison_if_any(study)) is None:
        return
    fit, column = study.fit, compared.column
    if is_curved(fit, column):
        yield f"The terms of {fit.data.label(column)} were tested jointly."
    yield f"The estimate followed throughout is that for {comparison_name(fit, compared)}."
    if modifiers := fit.spec.partners(column):
        over = f"{_labels(study, modifiers)} in {averaged_over(fit, compared)}"
        yield f"Where one figure is given, it is averaged over {over}."


def _curves(study: Study) -> Sentences:
    if (found := crude_curves.by_group(study)) is None:
        return
    test = ", and the groups' hazards compared by the log-rank test" if found.compared else ""
    test += " with a robust variance" if test and found.follow_up.pooled else ""
    yield f"Unadjusted curves were estimated by the {crude_curves.estimator(found)} method{test}."
    if found.horizon is not None:
        yield f"Restricted means are the areas under them {crude_curves.stretch(found)}."
    if not found.is_unlinked:
        yield "Median follow-up is by the reverse Kaplan–Meier method."


def _model_bootstrap(study: Study, cite: Citations) -> Sentences:
    units = resampled_units(study.fit)
    yield (
        f"Percentile intervals for the model's estimates are from {study[inference.REPS]:,} bootstrap "
        f"resamples of {units} (seed {study[inference.SEED]}) {cite('bootstrap')}."
    )


def _predictions(study: Study, cite: Citations) -> Sentences:
    predicts = study.fit.supports("predictions") or study.fit.supports("category_probabilities")
    if predicts and study.analysis.design not in CASE_CONTROL:
        weights = ", weighted by time at risk" if study.model.exposure_time else ""
        weights += ", with their sampling weights" if study.model.weights else ""
        yield f"Adjusted predictions were averaged over the rows{weights}, with delta-method intervals."


def _interactions(study: Study, cite: Citations) -> Sentences:
    yield (
        f"Effects by {_labels(study, study.analysis.modifiers)} are contrasts within the one model, "
        "and each interaction was tested jointly."
    )


def _subgroups(study: Study, cite: Citations) -> Sentences:
    by = _labels(study, subgroups.chosen_columns(study))
    yield f"Subgroups by {by} were compared by tests of interaction."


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
    yield f"Estimates within strata of {_labels(study, by_of(study))} were pooled with {how}."


def _mediation(study: Study, cite: Citations) -> Sentences:
    found = pte.mediation_of(study)
    yield (
        f"The proportion of the effect explained by {_labels(study, found.mediators)} was estimated "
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
        for name in residuals.check_names(study)
        if study.fit.supports(name)
    ]
    yield f"The model was checked for {listing(checks)}, judging departures by their size {cite('book')}."


def _influence(study: Study, cite: Citations) -> Sentences:
    yield (
        f"Influence was measured by DFBETAs {cite('dfbeta')}, and the model was refitted without the most "
        f"influential {plural(study.fit)} as a sensitivity analysis."
    )
    if study[influence.REPORT_FRAGILITY] and is_by_row(study.fit):
        yield f"We also searched for small sets of rows that would change the conclusion {cite('fragility')}."


_FURTHER: dict[str, Callable[[Study, Citations], Sentences]] = {
    "predictions": _predictions,
    "interactions": _interactions,
    "subgroups": _subgroups,
    "diagram": _diagram,
    "confounding": _confounding,
    "propensity": _propensity,
    "stratified": _stratified,
    "mediation": _mediation,
    "residuals": _residuals,
    "influence": _influence,
}


def covary_version() -> str:
    """A checkout states its version in its project file; an installed copy has none."""
    project = Path(__file__).resolve().parents[2] / "pyproject.toml"
    return (
        tomllib.loads(project.read_text("utf-8"))["project"]["version"]
        if project.exists()
        else version("covary")
    )


def software(cite: Citations) -> str:
    libraries = [f"{name} {version(name)}" for name in ("NumPy", "SciPy", "pandas")]
    libraries.insert(0, f"statsmodels {version('statsmodels')} {cite('statsmodels')}")
    covary = f"Covary {covary_version()} on Python {platform.python_version()}"
    return f"The analysis used {covary}, with {listing(libraries)}."


def of_model(study: Study, cite: Citations) -> str:
    if study.analysis.model is None:
        return "The data were described; no model was fitted."
    return " ".join([*_model(study, cite), *_comparison(study), *_inference(study, cite), *_curves(study)])


def of_section(study: Study, name: str, blocks: list[Block], cite: Citations) -> Sentences:
    if blocks and name in _FURTHER:
        yield from _FURTHER[name](study, cite)
    if name == "model" and any(isinstance(b, Table) and b.title == inference.BOOTSTRAPPED for b in blocks):
        yield from _model_bootstrap(study, cite)
    if Heading("Natural effects") in blocks:
        yield f"Natural direct and indirect effects were estimated by the g-formula {cite('natural')}."

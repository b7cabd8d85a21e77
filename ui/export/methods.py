"""The paper's methods, written from the model that was fitted and the analyses that have results."""

import platform
import re
import tomllib
from collections.abc import Collection, Iterator
from importlib.metadata import version
from pathlib import Path

from engine.confounding.scope import averaged_over
from engine.data.steps import DropRows, FilterExpression, FilterRows
from engine.inference.comparison import is_curved
from engine.interaction.variants import is_cut
from engine.model.coding import Coder
from engine.model.fit import Fit
from engine.model.pooled_fit import PooledFit
from engine.model.spec import Variable
from engine.prepare.lineage import inputs
from engine.study import Study
from engine.text import count, listing, plural_of
from ui.export import figures, imputation
from ui.export.choices import ROWS
from ui.export.counting import row_noun, source_noun
from ui.export.document import Part, Prose
from ui.export.further_methods import FURTHER, Sentences
from ui.export.references import Citations
from ui.export.table_two import in_full, table_of
from ui.views import numbers, unpooled
from ui.views.blocks import Heading, prose
from ui.views.comparison import comparison_if_any
from ui.views.effects import capital, effect_name, outcome_label, term_label, variable_label
from ui.views.interaction import subgroups
from ui.views.model import competing, crude_curves, repeated
from ui.views.selection.plan import was_selected
from ui.views.summary import summary, words
from ui.views.wording import WALD_FALLBACK, survey_design

_ALL = 500  # a methods section lists every variable
DESIGNS = {
    "matched": "a matched case-control study",
    "survey": "a sample survey",
    "observational": "an observational study",
    "randomised": "a randomised trial",
    "case_control": "a case-control study",
}


def _labels(study: Study, columns: Collection[str]) -> str:
    return in_full(study.fit, columns)


def _design(study: Study) -> Sentences:
    fit, spec, exposure = study.fit, study.fit.spec, study.analysis.exposure
    outcome = outcome_label(fit) if fit.response.event else fit.data.title(spec.outcome.column)
    yield f"We analysed data from {DESIGNS[study.analysis.design]}."
    if spec.status and crude_curves.is_vague(outcome):
        outcome = f"the event ({fit.data.label(spec.status)} = {listing(fit.response.event, word='or')})"
    said = f"The outcome was {'the time to ' * bool(spec.status)}{outcome}"
    if compared := comparison_if_any(study):
        named, label = list(fit.groups(compared.column)), fit.data.label(compared.column)
        role = "intervention" if study.analysis.design == "randomised" else "exposure"
        said += f", and the {role} was {label}"
        if named[2:]:
            said += f", in {len(named)} levels with {compared.low_name} as the reference"
        elif exposure and (named or compared.per):
            said += f" ({compared.label})"
    yield f"{said}."
    if categories := fit.response.categories:
        yield f"The outcome's categories were ordered {' < '.join(categories)}."
    if counted := study.data.counted:
        yield (
            f"Each row of the data stood for the number of people given by {_labels(study, counted.columns)}"
            ", who were analysed as individuals."
        )
    elif reshaped := study.data.reshaped:
        yield f"The data were arranged with one record for each {reshaped[-1].unit}."
    nouns = plural_of(row_noun(study))
    filters = [each for each in study.analysis.recipe if isinstance(each, FilterRows | FilterExpression)]
    if filters and study[ROWS] == "none":
        columns = dict.fromkeys(name for each in filters for name in inputs(each))
        yield f"Eligibility depended on {_labels(study, columns) or 'a condition'}."
    elif filters:
        condition = ", and ".join(each.condition for each in filters)
        yield f"To be included, {plural_of(source_noun(study))} had to meet the condition that {condition}."
    if dropped := [
        each.reason.strip().rstrip(".") for each in study.analysis.recipe if isinstance(each, DropRows)
    ]:
        yield f"Some {nouns} were excluded individually ({'; '.join(dict.fromkeys(dropped))})."
    if isinstance(fit, PooledFit) and fit.lost:
        if never := _labels(study, [name for name in fit.lost if name not in fit.imputed.cells]):
            yield f"We excluded {nouns} without a value of {never}, which was not imputed."
        if partly := _labels(study, [name for name in fit.lost if name in fit.imputed.cells]):
            yield f"We excluded {nouns} in groups where {partly} was never observed."
    elif fit.lost:
        yield f"We excluded {nouns} without a value of every variable in the model (complete-case analysis)."
    elif not fit.completed:
        yield "No value of the model's variables was missing."
    if fit.sample.idle:
        yield f"Those with {listing(fit.sample.idle, word='or')} were left out."


def _model(study: Study, cite: Citations, smaller: tuple[tuple[str, ...], ...] = ()) -> Sentences:
    """`smaller` are the covariates of Table 2's other models."""
    fit, analysis, spec = study.fit, study.analysis, study.fit.spec
    kind = f"{fit.family.title} regression"
    if spec.status:
        kind = f"{fit.family.title} proportional hazards regression"
        kind += f" {cite('cox' if fit.response.censoring is None else 'fine_gray')}"
    elif fit.sample.matched_by:
        kind += f", with the exact conditional likelihood {cite('conditional')}"
    elif spec.firth:
        kind = f"logistic regression with Firth's penalty {cite('firth')}"
    elif fit.response.needs_robust:
        kind += f" for a binary outcome {cite('zou')}"
    elif fit.response.categories:
        kind = f"ordinal logistic (proportional odds) regression {cite('ordinal')}"
    elif spec.outcome.shapes and not fit.response.event:
        kind += f" of {variable_label(fit.data, spec.outcome)}"
    effects = re.sub("ratio|difference", r"\g<0>s", effect_name(fit), count=1)
    if analysis.exposure or not spec.predictors:
        yield f"We estimated {effects} by {kind}."
    else:
        yield f"We estimated {effects} for {_labels(study, spec.predictors)} by {kind}."
    if fit.response.categories:
        yield "Each is for being above a cut between the categories, and is taken to be alike at every cut."
    confounders = [
        name for name in analysis.confounders if name not in (*fit.response.periods, *fit.held_fixed)
    ]
    main = "The main model" if smaller else "The model"
    if smaller:
        minimal = "".join(f", and Model 2 was adjusted for {_labels(study, each)}" for each in smaller[1:])
        yield f"Model 1 was unadjusted{minimal}."
    if analysis.exposure and (confounders or analysis.precision):
        roles = [_labels(study, confounders)] if confounders else []
        roles += [f"{_labels(study, analysis.precision)} to gain precision"] if analysis.precision else []
        which = f"Model {len(smaller) + 1}, the main model," if smaller else "The model"
        yield f"{which} was adjusted for {', and for '.join(roles)}."
    if fit.held_fixed:
        holder = "matching" if fit.sample.matched_by else "strata"
        yield f"The {holder} held {_labels(study, fit.held_fixed)} fixed."
    if products := [term_label(fit.data, term) for term in spec.terms if len(term) > 1]:
        yield f"{main} included the interaction{'s' * (len(products) > 1)} {listing(products, _ALL)}."
    if fit.family.has_intercept and not spec.intercept:
        yield "The model had no intercept."
    if spec.exposure_time:
        yield f"The logarithm of {study.data.label(spec.exposure_time)} was an offset."
    if fit.dispersion is not None:
        yield "The dispersion was estimated by maximum likelihood."
    if fit.sample.matched_by:
        yield f"Cases were compared with controls within the sets given by {_labels(study, spec.strata)}."
    elif spec.strata:
        yield f"{main}'s baseline hazard was stratified by {_labels(study, spec.strata)}."
    if spec.start:
        start, stop = map(study.data.label, (spec.start, spec.outcome.column))
        yield f"Each record was at risk from {start} to {stop}, with its own values of the predictors."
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
        design = survey_design(fit).replace("(the rows)", f"(single {plural_of(row_noun(study))})")
        yield (
            f"Estimates were weighted by {fit.data.label(str(spec.weights))}. The design had "
            f"{design}, taken as drawn with replacement."
        )
        if fit.n < study.total_rows:
            yield "Those not analysed stayed in it, so that the analysis is of a domain."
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
    tests = f"t tests on {fit.df:,.0f} degrees of freedom" if fit.family.reference == "t" else "Wald tests"
    tests = "t tests" if fit.completed else tests
    if fit.profile:
        tests, errors = "likelihood ratio tests", f"the profile penalised likelihood {cite('profile')}"
    if spec.random_group:
        tests = "t tests on between–within degrees of freedom"
    yield (
        f"We give {numbers.level(spec.confidence)} confidence intervals (CI) and two-sided P values by "
        f"{tests}, from {errors}."
    )
    if fit.profile:
        yield WALD_FALLBACK


def _tests(study: Study) -> Sentences:
    """Those of Table 2."""
    fit, found = study.fit, table_of(study)
    column, joint = found.compared.column, "Wald"
    if fit.completed:
        joint = "pooled Wald"
    elif fit.tests_by_likelihood or fit.profile:
        joint = "likelihood ratio"
    elif fit.family.reference == "t":
        joint = "Wald F" if fit.robust else "F"
    label = fit.data.label(column)
    if "trend" in found.tests:
        yield f"Trend was tested by a linear contrast across the levels of {label}."
    if "overall" in found.tests:
        line = ", and against a straight line" * is_curved(fit, column)
        yield f"The terms of {label} were tested together{line}, by {joint} tests."
    if modifiers := fit.spec.partners(column):
        over = f"{_labels(study, modifiers)} in {averaged_over(fit, found.compared)}"
        yield f"Interactions were tested by {joint} tests. A single estimate is an average over {over}."


def _curves(study: Study) -> Sentences:
    if (found := crude_curves.by_group(study)) is None:
        return
    test = ", and the groups' hazards compared by the log-rank test" if found.compared else ""
    test += " with a robust variance" if test and found.follow_up.pooled else ""
    yield f"Unadjusted curves were estimated by the {crude_curves.estimator(found)} method{test}."
    if found.horizon is not None:
        yield f"Restricted means are the areas under them {crude_curves.stretch(found)}."


def _subgroups(study: Study, cite: Citations) -> Sentences:
    found = figures.subgroups_of(study)
    assert found is not None
    columns = list(found.tests.index)
    parts = subgroups.CUTS[study[subgroups.PARTS]].lower()
    holm = f", with Holm's adjustment for their number {cite('holm')}" if columns[1:] else ""
    yield (
        f"In exploratory analyses, subgroups of {_labels(study, columns)} were compared by tests of "
        f"interaction{holm}."
    )
    if any(is_cut(study.fit, name) for name in columns):
        yield f"Numeric variables were cut into {parts} for this."


def _alternatives(study: Study, cite: Citations) -> Sentences:
    judged = summary.verdict_of(study)
    found = judged.found
    sources = {"curved_exposure": "splines", "weighted": "propensity", "doubly_robust": "stacked"}
    ways = [
        words.under(found, row) + (f" {cite(sources[row.name])}" if row.name in sources else "")
        for row in found.rows
        if row.name not in ("main", "marginal")
    ]
    if ways:
        yield f"As sensitivity analyses, we estimated the same comparison {listing(ways, _ALL)}."
        yield (
            "An analysis was taken to change the result if it moved the estimate by more than chance would "
            "and altered its sign, its size by a fifth, or whether its interval included no association; or "
            "if better standard errors made the interval half as wide again."
        )
    if judged.checks:
        yield from FURTHER["residuals"](unpooled.for_page(study, "residuals"), cite)
        yield "These checks used one completed dataset." * bool(study.fit.completed)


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


def _statistics(study: Study, cite: Citations, done: Collection[str]) -> Iterator[str]:
    """Paragraphs."""
    fit, tabled = study.fit, "table_two" in done
    smaller = table_of(study).adjustments[:-1] if tabled else ()
    said = [*_model(study, cite, smaller), *_inference(study, cite), *(_tests(study) if tabled else ())]
    said += _curves(study) if "curves" in done else ()
    said += ["Median follow-up was estimated by the reverse Kaplan–Meier method."] * ("follow_up" in done)
    said += FURTHER["predictions"](study, cite) if "predictions" in done else ()
    yield prose(*said)
    if isinstance(fit, PooledFit):
        yield prose(*imputation.methods(fit, cite, plural_of(row_noun(study))))
    further = {"subgroups": _subgroups, "mediation": FURTHER["mediation"], "alternatives": _alternatives}
    said = [each for name, write in further.items() if name in done for each in write(study, cite)]
    if "e_value" in done:
        said.append(f"Sensitivity to unmeasured confounding is given by the E-value {cite('e_value')}.")
    yield prose(*said)


def section(study: Study, cite: Citations, done: Collection[str] = ()) -> list[Part]:
    """`done` names what the Results hold besides the model."""
    if study.analysis.model is None:
        return [Prose(f"The data were described; no model was fitted. {software(cite)}")]
    paragraphs = [*filter(None, _statistics(study, cite, done)), software(cite)]
    design = Prose(prose(*_design(study)))
    return [
        Heading("Design and participants"),
        design,
        Heading("Statistical analysis"),
        *map(Prose, paragraphs),
    ]


def of_model(study: Study, cite: Citations) -> str:
    """The methods of the model alone, as one text."""
    return " ".join(part.text for part in section(study, cite) if isinstance(part, Prose))

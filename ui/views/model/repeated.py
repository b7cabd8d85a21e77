"""Repeated measures in words: how alike one person's rows are, and how the model allows for that."""

from collections.abc import Callable, Iterator

from engine.model.fit import FEW_CLUSTERS, Fit
from engine.text import count, plural_of
from ui.views import numbers
from ui.views.blocks import Block, Note
from ui.views.effects import variable_label

STATISTICS = {
    "sd_intercept": "SD of people's intercepts",
    "sd_slope": "SD of people's slopes",
    "effects_correlation": "Correlation of level and slope",
    "sd_residual": "SD within people",
    "icc": "Intraclass correlation",
    "working_correlation": "Working correlation",
}


def _unit(fit: Fit) -> str:
    """What rows are clustered by: a person or, in a table of counts, a group of people."""
    return "group" if fit.data.counted else "person"


def likeness(fit: Fit) -> list[Block]:
    if not (person := fit.sample.person):
        return []
    people = count(fit.sample.people, _unit(fit))
    who = f"The {fit.data.count(fit.n)} come from {people} ({fit.data.label(person)})."
    if not fit.family.correlated:
        return [Note(f"{who} The intervals and tests allow for that.")] if fit.robust else [Note(who)]
    return [Note(" ".join([who, *(_variances(fit) if fit.spec.random_group else _correlation(fit))]))]


def _correlation(fit: Fit) -> Iterator[str]:
    yield (
        f"Two {fit.data.nouns} of one {_unit(fit)} have a correlation of "
        f"{numbers.fixed(fit.stats['working_correlation'], 2)}, given the predictors."
    )
    itself = "itself" if fit.data.counted else "themselves"
    yield f"The estimates compare averages over {plural_of(_unit(fit))}, not one {_unit(fit)} with {itself}."


def _variances(fit: Fit) -> Iterator[str]:
    stats, time, icc = fit.stats, fit.spec.random_slope, fit.stats["icc"]
    within, units = stats["sd_residual"], plural_of(_unit(fit))
    between = numbers.number(within * (round(icc, 7) / (1 - icc)) ** 0.5)
    where = f" at the mean of {fit.data.label(time)}" if time else ""
    yield (
        f"Given the predictors, {variable_label(fit.data, fit.spec.outcome)} has an SD of {between} between "
        f"{units}{where} and {numbers.number(within)} within them: {numbers.percent(100 * round(icc, 7))} of "
        f"the variance lies between {units} (intraclass correlation {numbers.fixed(icc, 2)})."
    )
    if time:
        spread = numbers.number(stats["sd_slope"])
        whose = "Groups'" if fit.data.counted else "People's"
        yield f"{whose} own slopes have an SD of {spread} per unit of {fit.data.label(time)}."


def tests(fit: Fit) -> str:
    return f"t tests on {fit.df:,.0f} df" if fit.family.reference == "t" else "Wald tests"


def errors(fit: Fit) -> str:
    """For the caption of the coefficients."""
    if not fit.spec.random_group:
        kind = "bias-reduced robust" if fit.sample.units < FEW_CLUSTERS else "robust"
        correlation = f"an exchangeable correlation within {fit.spec.cluster}"
        return f"GEE, with {correlation} and {kind} errors; {tests(fit)}."
    return f"Fitted by REML, with {_effects(fit)} for each {fit.sample.cluster}; t on between–within df."


def _effects(fit: Fit) -> str:
    time = fit.spec.random_slope
    slope = f" and a correlated random slope in {fit.data.label(time)}" if time else ""
    return f"a random intercept{slope}"


def methods(fit: Fit, cite: Callable[[str], str]) -> Iterator[str]:
    person = fit.data.label(fit.sample.cluster or "")
    if fit.spec.random_group:
        yield (
            f"Each {_unit(fit)} ({person}) had {_effects(fit)}, and the model was fitted by restricted "
            f"maximum likelihood {cite('mixed')}."
        )
    elif fit.family.correlated:
        yield (
            "The model was fitted by generalised estimating equations (GEE), with an exchangeable working "
            f"correlation between the {fit.data.nouns} of each {_unit(fit)} ({person}) {cite('cluster')}."
        )
        if fit.sample.units < FEW_CLUSTERS:
            units = plural_of(_unit(fit))
            yield f"With under {FEW_CLUSTERS} {units}, robust errors were bias-reduced {cite('mancl')}."

"""Repeated measures in words: how alike one person's rows are, and how the model allows for that."""

from collections.abc import Callable, Iterator

from engine.model.fit import FEW_CLUSTERS, Fit
from engine.text import count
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


def likeness(fit: Fit) -> list[Block]:
    if not (person := fit.sample.person):
        return []
    people = count(fit.sample.people, "group" if fit.data.counted else "person")
    who = f"The {fit.data.count(fit.n)} come from {people} ({fit.data.label(person)})."
    if not fit.family.correlated:
        return [Note(f"{who} The intervals and tests allow for that.")] if fit.robust else [Note(who)]
    return [Note(" ".join([who, *(_variances(fit) if fit.spec.random_group else _correlation(fit))]))]


def _correlation(fit: Fit) -> Iterator[str]:
    yield (
        "Two rows of one person have a correlation of "
        f"{numbers.fixed(fit.stats['working_correlation'], 2)}, given the predictors."
    )
    yield "The estimates compare averages over people, not one person with themselves."


def _variances(fit: Fit) -> Iterator[str]:
    stats, time, icc = fit.stats, fit.spec.random_slope, fit.stats["icc"]
    within = stats["sd_residual"]
    between = numbers.number(within * (round(icc, 7) / (1 - icc)) ** 0.5)
    where = f" at the mean of {fit.data.label(time)}" if time else ""
    yield (
        f"Given the predictors, {variable_label(fit.data, fit.spec.outcome)} has an SD of {between} between "
        f"people{where} and {numbers.number(within)} within them: {numbers.percent(100 * round(icc, 7))} of "
        f"the variance lies between people (intraclass correlation {numbers.fixed(icc, 2)})."
    )
    if time:
        spread = numbers.number(stats["sd_slope"])
        yield f"People's own slopes have an SD of {spread} per unit of {fit.data.label(time)}."


def errors(fit: Fit) -> str:
    """For the caption of the coefficients."""
    if not fit.spec.random_group:
        tests = f"t tests on {fit.df:,.0f} df" if fit.family.reference == "t" else "Wald tests"
        kind = "bias-reduced robust" if fit.sample.units < FEW_CLUSTERS else "robust"
        return f"GEE, with an exchangeable correlation within {fit.spec.cluster} and {kind} errors; {tests}."
    return f"Fitted by REML, with {_effects(fit)} for each {fit.sample.cluster}; t on between–within df."


def _effects(fit: Fit) -> str:
    time = fit.spec.random_slope
    return "a random intercept" + (
        f" and a correlated random slope in {fit.data.label(time)}" if time else ""
    )


def methods(fit: Fit, cite: Callable[[str], str]) -> Iterator[str]:
    person = fit.data.label(fit.sample.cluster or "")
    if fit.spec.random_group:
        yield (
            f"Each person ({person}) had {_effects(fit)}, and the model was fitted by restricted maximum "
            f"likelihood {cite('mixed')}."
        )
    elif fit.family.correlated:
        yield (
            "The model was fitted by generalised estimating equations (GEE), with an exchangeable working "
            f"correlation between the rows of each person ({person}) {cite('cluster')}."
        )
        if fit.sample.units < FEW_CLUSTERS:
            yield f"With under {FEW_CLUSTERS} people, robust errors were bias-reduced {cite('mancl')}."

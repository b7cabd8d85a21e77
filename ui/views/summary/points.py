"""The Summary's two lists: what the data could check, and what they cannot tell."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.analysis import CASE_CONTROL
from engine.confounding.unmeasured import e_value
from engine.errors import CovaryError
from engine.imputation.losses import losses
from engine.influence.refits import changes
from engine.study import Study
from engine.summary.alternative import Alternative
from engine.summary.alternatives import Alternatives
from engine.summary.verdict import Verdict
from ui.views import numbers
from ui.views.blocks import Finding
from ui.views.confounding.unmeasured import COMMON
from ui.views.diagnostics import assumptions
from ui.views.effects import capital, effect_text, null_name, outcome_label
from ui.views.influence.refits import shift
from ui.views.summary.words import influential, span, under


@dataclass(frozen=True)
class Point:
    """`place` is the page, and the part of it, that has more."""

    title: str
    finding: Finding
    place: str


def _influence(found: Alternatives, row: Alternative) -> Finding:
    """A move that does not count may still be seen in the forest, so it is owned."""
    fit, main = found.fit, found.rows[0].estimate
    moved = abs(shift(main, row.estimate))
    text = (
        f"{capital(under(found, row))}, the estimate{span(found)} is {effect_text(fit, row.estimate)}, a "
        f"shift of {numbers.fixed(moved, 1)} standard errors."
    )
    if row.change:
        return Finding(f"{text} That changes the answer.", tone="look")
    if row.crosses:
        side = "includes" if row.estimate.covers_zero else "excludes"
        why = f"The interval then {side} {null_name(fit)}, though the shift is too small to count."
        return Finding(f"{text} {why}", tone="look")
    if moved >= 1:
        return Finding(f"{text} The conclusion is the same.", tone="look")
    return Finding(
        f"{text} That is too small to count." if changes(main, row.estimate) else text, tone="fine"
    )


def checked(judged: Verdict) -> Iterator[Point]:
    found = judged.found
    for check in judged.checks:
        yield Point(assumptions.TITLES[check.name], assumptions.verdict(check), f"residuals/{check.name}")
    if row := found["without_influential"]:
        yield Point("Influence", _influence(found, row), "influence")
    elif found.rests_on:
        text = f"Without the {influential(found, found.rests_on)}, there is no estimate."
        yield Point("Influence", Finding(text, tone="look"), "influence")
    if found.poor_overlap:
        yield Point("Overlap", Finding(found.poor_overlap, tone="look"), "confounding/methods")
    elif weighted := found["weighted"]:
        finding = Finding("The two groups cover much the same range of propensities.", tone="fine")
        if weighted.caveat:
            finding = Finding("A few large weights dominate, so weighting is not counted.")
        yield Point("Overlap", finding, "confounding/methods")


def _unmeasured(study: Study, found: Alternatives) -> str:
    fit, compared = found.fit, found.compared
    try:
        value = study.cached(e_value, fit, compared, study.analysis.design, common=study[COMMON])
    except CovaryError as refusal:
        return f"Something that was not measured could explain the association, or hide one. {refusal}"
    size, limit = numbers.number(value.estimate), numbers.number(value.limit)
    if value.effect.covers_zero:
        return (
            f"The E-value is {size}{span(found)}, and 1 for the interval, which includes "
            f"{null_name(fit)} already. An unmeasured confounder could hide an association as well as "
            "make one."
        )
    return (
        f"The E-value is {size}{span(found)}. To explain the estimate away, a confounder would need a risk "
        f"ratio of {size} with both exposure and outcome. Risk ratios of {limit} would bring the "
        f"interval to {null_name(fit)}."
    )


def unknown(study: Study, found: Alternatives) -> Iterator[Point]:
    fit, analysis = found.fit, study.analysis
    exposure, outcome = fit.data.label(found.compared.column), outcome_label(fit)
    if analysis.design == "randomised":
        text = f"Randomising {exposure} rules out confounding, but not faults of blinding or adherence."
        yield Point("Conduct of the trial", Finding(text), "model")
    else:
        yield Point("Hidden confounders", Finding(_unmeasured(study, found)), "confounding/unmeasured")
        text = (
            f"Whether {exposure} came before {outcome}, and whether the right things are adjusted for, rests "
            "on knowledge of the subject."
        )
        yield Point("Cause and effect", Finding(text), "confounding/diagram")
    if (lost := study.cached(losses, study.data, study.model)).incomplete.any():
        text = (
            f"{int(lost.incomplete.sum()):,} of {fit.data.count(lost.total)} lack a value. No analysis here "
            "allows for values that are missing because of what they would have been."
        )
        yield Point("Missing values", Finding(text), "explore/missing")
    if fit.response.time is not None:
        text = "Those whose follow-up ended early are taken to have the same risk as like people who stayed."
        yield Point("Censoring", Finding(text), "model")
    if analysis.selected and set(analysis.selected.model.terms) == set(fit.spec.terms):
        text = "A search of these data chose the predictors, so the intervals are too narrow."
        yield Point("The search", Finding(text), "selection")
    text = (
        "How people came into the study, and how well each thing was measured, can bias every estimate alike."
    )
    if analysis.design in CASE_CONTROL:
        text = "Controls must come from the cases' own population, and have their exposure measured as well."
    yield Point("Other biases", Finding(text), "explore")

"""The answer to the study's question, in a sentence."""

from math import isnan, log

from engine.confounding.scope import range_notes
from engine.errors import CovaryError
from engine.inference.adjusted import adjusted_contrasts
from engine.inference.compare import association_test, nonlinearity_test
from engine.inference.comparison import Comparison, is_curved
from engine.inference.contrasts import JointTest
from engine.inference.exposure_effect import exposure_effect
from engine.inference.term_tests import overall_test
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.shapes import AFFINE
from ui.views import numbers, sentences, wording
from ui.views.blocks import Block, Finding, Note, cautions, prose
from ui.views.effects import (
    capital,
    effect_phrase,
    estimates,
    inner_label,
    joint_phrase,
    null_name,
    outcome_label,
    variable_label,
)
from ui.views.interaction.overview import modified_finding
from ui.views.model.competing import which_answers_what
from ui.views.model.missing import in_headline
from ui.views.model.repeated import likeness
from ui.views.wording import adjustment, clear


def headline(fit: Fit, compared: Comparison | None, case_control: bool) -> list[Block]:
    """The finding, then the fit's cautions."""
    about_rows = [*likeness(fit), *which_answers_what(fit)]
    if compared:
        found, ranges = _with_exposure(fit, compared, case_control), range_notes(fit, compared)
    else:
        found, ranges = [_without_exposure(fit), *_weighting(fit)], ()
    return [*in_headline(fit, compared, found), *about_rows, *cautions([*ranges, *fit.notes])]


def _with_exposure(fit: Fit, compared: Comparison, case_control: bool) -> list[Block]:
    curved, modified = is_curved(fit, compared.column), fit.spec.partners(compared.column)
    if not (curved or modified):
        return [_one_estimate(fit, compared, case_control)]
    found: list[Block] = [_curve(fit, compared)] if curved else []
    if modified:
        found += modified_finding(fit, compared)
    return [*found, *_weighting(fit)]


def _weighting(fit: Fit) -> list[Block]:
    """A note of the survey's weights, for a finding that does not mention them."""
    return [Note("The results are weighted to the population surveyed.")] if fit.spec.weights else []


def _one_estimate(fit: Fit, compared: Comparison, case_control: bool) -> Finding:
    column, estimate = compared.column, exposure_effect(fit, compared)
    text = wording.headline_sentence(fit, compared, estimate)
    detail = [f"{capital(effect_phrase(fit, estimate))}.", wording.method_clause(fit)]
    if estimate.covers_zero:
        detail.append(
            f"The interval includes {null_name(fit)}: the data do not settle the direction, nor show that "
            "there is no difference."
        )
    if len(fit.groups(column)) > 2:
        verdict, test = _across_levels(fit, column)
        if not isnan(test.p_value) and clear(fit, test.p_value) == estimate.covers_zero:
            text += f" {verdict}"  # the one comparison would mislead by itself
        else:
            detail.append(verdict)
    elif sentences.log_base(fit.spec.variable(column)) and not fit.groups(column):
        detail.append(_per_doubling(fit, compared, estimate))
    if not case_control:
        detail.append(_as_risks(fit, compared))
    return Finding(text, prose(*detail))


def _across_levels(fit: Fit, column: str) -> tuple[str, JointTest]:
    test = association_test(fit, column)
    levels = f"{len(fit.groups(column))} levels of {fit.data.label(column)}"
    if isnan(test.p_value):
        return f"These data cannot test the {levels} together.", test
    verdict = "do differ" if clear(fit, test.p_value) else "do not clearly differ"
    return f"Taken together, the {levels} {verdict} ({joint_phrase(test)}).", test


def _per_doubling(fit: Fit, compared: Comparison, estimate: Estimate) -> str:
    doubled = estimate.times(log(2) / log(float(compared.high) / float(compared.low)))
    size = wording.size_and_interval(fit, doubled)[0]
    return (
        f"Per doubling of {fit.data.label(compared.column)}: {size} {wording.interval_clause(fit, doubled)}."
    )


def _as_risks(fit: Fit, compared: Comparison) -> str:
    """The risk ratio and risk difference behind an odds ratio, which is often misread as the first."""
    if fit.family.collapsible or fit.scale.mean != "risk" or not fit.groups(compared.column):
        return ""
    if not fit.supports("risk_contrasts"):
        return ""
    table = adjusted_contrasts(fit, compared.column, (compared.low, compared.high))
    difference, ratio = estimates(table).values()
    return (
        f"{'In that population' if fit.spec.weights else 'Over these ' + fit.data.nouns}, the risk ratio is "
        f"{numbers.interval(*ratio.with_limits, True)} and the "
        f"risk difference {numbers.interval(*difference.times(100).with_limits)} percentage points."
    )


def _curve(fit: Fit, compared: Comparison) -> Finding:
    """The finding for a curve. No one contrast stands for it, so its joint test leads."""
    column, outcome, label = compared.column, outcome_label(fit), fit.data.label(compared.column)
    test = association_test(fit, column)
    if isnan(test.p_value):
        text = f"These data cannot test whether {label} is related to {outcome}, {adjustment(fit, column)}."
    else:
        related, adjusted = wording.related(fit, test.p_value), adjustment(fit, column)
        text = f"{capital(label)} is {related} to {outcome}, {adjusted} ({numbers.p_phrase(test.p_value)})."
    detail = [f"Test of the whole curve: {joint_phrase(test)}."]
    if bend := _bend(fit, column):
        line = "a straight line" + _line_scale(fit, column)
        if not clear(fit, bend.p_value):
            detail.append(f"It does not clearly depart from {line} ({joint_phrase(bend)}).")
        elif clear(fit, test.p_value):
            text += f" The relation is not {line} ({numbers.p_phrase(bend.p_value)})."
            detail.append(f"Test against a line: {joint_phrase(bend)}.")
        else:
            detail.append(f"Only the test against {line} hints at a relation ({joint_phrase(bend)}).")
    if not fit.spec.partners(column):
        estimate = exposure_effect(fit, compared)
        detail.append(f"Between two points on it, {wording.stated_effect(fit, compared, estimate)}.")
    return Finding(text, " ".join(detail))


def _bend(fit: Fit, column: str) -> JointTest | None:
    try:
        test = nonlinearity_test(fit, column)
    except CovaryError:
        return None
    return None if isnan(test.p_value) else test


def _line_scale(fit: Fit, column: str) -> str:
    """` in log(x)` for a curve of log(x), which is tested against a line on that scale."""
    bent = any(shape.name not in AFFINE for shape in fit.layout.coder(column).transforms)
    return f" in {inner_label(fit, column)}" if bent else ""


def _without_exposure(fit: Fit) -> Finding:
    outcome = outcome_label(fit)
    if not fit.spec.terms:
        return Finding(
            f"The model of {outcome} has no predictors yet.", "Choose an exposure, or add predictors."
        )
    test = overall_test(fit)
    if isnan(test.p_value):
        return Finding(f"These data cannot test whether the predictors together are related to {outcome}.")
    if fit.family.has_intercept and not fit.spec.intercept:
        return Finding(
            f"Without an intercept, the test of all terms ({joint_phrase(test)}) asks only whether every "
            f"coefficient is zero, not whether the predictors are related to {outcome}."
        )
    share = ""
    if "r_squared" in fit.stats:
        variance = f"the variance of {variable_label(fit.data, fit.spec.outcome)}"
        variance = variance if fit.spec.outcome.shapes else "its variance"
        share = f" They account for {numbers.percent(100 * fit.stats['r_squared'])} of {variance}."
    verdict = f"{wording.related(fit, test.p_value)} to {outcome} ({joint_phrase(test)})"
    return Finding(f"Taken together, the predictors are {verdict}.{share}")

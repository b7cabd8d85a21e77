"""Crude beside adjusted, and which covariates account for the change."""

import numpy as np

from engine.analysis import CASE_CONTROL, Setting
from engine.confounding.change_in_estimate import ChangeInEstimate, Shift, change_in_estimate
from engine.confounding.covariates import covariates_of
from engine.inference.comparison import is_curved
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Note, cautions
from ui.views.comparison import comparison_of
from ui.views.confounding.adjusted_lines import AGAINST, lines
from ui.views.confounding.choices import (
    ADJUSTED,
    CONDITIONAL,
    CRUDE,
    RESAMPLES,
    SEED,
    estimand_title,
    estimates_table,
    figure_of,
    figures_of,
    follow_up_end,
    marginal_basis,
    outcome_effect,
)
from ui.views.confounding.covariates import (
    Roles,
    causal_roles,
    interval_table,
    names,
    not_causes,
    verdict_table,
)
from ui.views.confounding.unmeasured import COMMON, unmeasured
from ui.views.effects import capital, effect_forest, forest_row, null_name
from ui.views.model.headline import headline
from ui.views.wording import sample_size

THRESHOLD = Setting("confounding.threshold", 10.0, 1.0, 90.0)
BOOTSTRAP = Setting("confounding.bootstrap", False)

_DOES = {  # of one covariate, and of several
    "confounds": ("behaves like a confounder", "behave like confounders"),
    "contributes": ("contributes to the confounding", "each contribute to the confounding"),
    "other": (
        "shifts the estimate, but by the diagram is no confounder",
        "shift the estimate, but by the diagram are no confounders",
    ),
    "precision": ("adds precision", "add precision"),
    "chance_imbalance": ("shifts the estimate by chance imbalance", "shift the estimate by chance imbalance"),
    "variance_inflation": ("only widens the interval", "only widen the interval"),
}
_HELP = Help(
    "The crude model holds the exposure alone; the adjusted one holds every covariate too. Both use the same "
    "rows, so missing values cannot explain a difference.",
    "Change in estimate is 100 × (without − with) / without, on the scale of the coefficients. A covariate "
    "behaves like a confounder if dropping it alone moves the estimate by the threshold, and by a tenth of "
    "the standard error: a large percentage of almost nothing is no shift. Otherwise it adds "
    "precision if the standard error is at least 5% smaller with it; contributes if it moves the estimate "
    "by half the threshold towards an overall change that reaches it; or inflates variance if the standard "
    "error is at least 5% larger. Where no covariate is a confounder alone, contributing comes before "
    "precision. P values play no part.",
    "A mediator shifts an estimate just as a confounder does. Only what you know of the causes can tell them "
    "apart.",
)


def change_of(study: Study) -> ChangeInEstimate:
    """The change in estimate under the page's settings."""
    return study.cached(
        change_in_estimate,
        study.fit,
        comparison_of(study),
        study.analysis.design,
        threshold=study[THRESHOLD],
        time=follow_up_end(study),
    )


def _estimates(change: ChangeInEstimate) -> list[tuple[str, Estimate, str]]:
    """Each estimate with its label and colour."""
    rows = [("Crude", change.crude, CRUDE)]
    if not change.has_two:
        return [*rows, ("Adjusted", change.adjusted, ADJUSTED)]
    return [
        *rows,
        ("Adjusted, marginal", change.overall.after, ADJUSTED),
        ("Adjusted, conditional", change.adjusted, CONDITIONAL),
    ]


def _movement(fit: Fit, shift: Shift) -> str:
    """What adjustment does to the estimate. A ratio can rise as it weakens, so it is told in relation to
    1."""
    ratio, null = fit.scale.ratio, null_name(fit)
    if not shift.change:
        return "leaves it as it is"
    if not shift.reaches(0, shift.after.std_error):
        return "hardly moves it, by less than a tenth of its standard error"
    if shift.unstable and ratio:
        return f"{'lowers' if shift.change > 0 else 'raises'} it"
    if shift.unstable:
        return f"moves it by {numbers.number(-shift.change, sign=True)}"
    if shift.direction == "reverses":
        doubt = f", though the interval then covers {null}" if shift.after.covers_zero else ""
        return f"reverses its direction{doubt}"
    size, weaker = numbers.percent(abs(shift.percent)), shift.direction == "inflates"
    if ratio:
        return f"moves it {'towards' if weaker else 'away from'} 1, by {size} on the log scale"
    return f"{'shrinks' if weaker else 'enlarges'} it by {size}"


def _headline(change: ChangeInEstimate) -> str:
    fit, overall = change.conditional.fit, change.overall
    named = f"{estimand_title(change.conditional)}: the {outcome_effect(fit)}"
    movement = _movement(fit, overall)
    values = overall.before.estimate, overall.after.estimate
    moves = overall.reaches(0, overall.after.std_error)
    crude, after = figures_of(fit, *values) if moves else (figure_of(fit, value) for value in values)
    if not change.has_two:
        return f"{named} is {crude} crude and {after} adjusted. Adjustment {movement}."
    return (
        f"{named} is {figure_of(fit, change.adjusted.estimate)} adjusted (conditional). The marginal ratio, "
        f"by which to judge, is {crude} crude and {after} adjusted. Adjustment {movement}."
    )


def _accounting(change: ChangeInEstimate, roles: Roles) -> str:
    """Which covariates do what, in the order of the verdicts."""
    table, others = change.covariates, not_causes(roles)
    if change.marginal is None:
        return ""
    shifts = table["verdict"].isin(["confounds", "contributes"]) & table["column"].isin(others)
    verdicts, labels = table["verdict"].mask(shifts, "other"), np.array(names(change))
    found = {verdict: labels[(verdicts == verdict).to_numpy()] for verdict in _DOES}
    parts = []
    for verdict, (one, several) in _DOES.items():
        if len(who := found[verdict]):
            parts.append(f"{capital(listing(who, 5))} {one if len(who) == 1 else several}.")
    if change.design == "randomised":
        ratio = change.overall.after.std_error / change.overall.before.std_error
        size, way = 100 * abs(1 - ratio), "smaller" if ratio < 1 else "larger"
        gain = "the same" if size < 0.05 else f"{numbers.percent(size)} {way}"
        chance = "The exposure was randomised, so a shift is chance, not confounding."
        parts.insert(0, f"{chance} With the covariates the standard error is {gain}.")
    elif not any(len(found[verdict]) for verdict in ("confounds", "contributes", "other")):
        limits = f"{change.threshold:g}% and a tenth of its standard error"
        parts.insert(0, f"No covariate, dropped alone, moves the estimate by both {limits}.")
    return " ".join(parts)


def _collapsibility(change: ChangeInEstimate) -> list[Block]:
    fit = change.conditional.fit
    if change.judged is change.conditional:
        return []
    if not change.has_two:
        return [Note(f"The adjusted ratio is a marginal one, from {marginal_basis(change.judged)}.")]
    cause = "chance imbalance" if change.design == "randomised" else "confounding"
    rest = (
        "the ratio is averaged in another way, because it differs between rows"
        if fit.family.collapsible
        else "any predictor of the outcome moves such a ratio away from 1 (non-collapsibility)"
    )
    return [
        Note(
            "The marginal ratio compares the same people at each exposure, from "
            f"{marginal_basis(change.judged)}, so it is the one by which to judge {cause}. The "
            "conditional ratio compares people with the same covariates, and the step to it is not "
            f"{cause}: {rest}."
        )
    ]


def summary(change: ChangeInEstimate, roles: Roles, against: str | None) -> list[Block]:
    fit, rows = change.conditional.fit, _estimates(change)
    chart = effect_forest(fit, [forest_row(fit, label, each, colour=colour) for label, each, colour in rows])
    sample = f"Every model uses the same {sample_size(fit)}."
    # With a modifier or a curve there is no one effect, so the model's own finding comes first.
    compared = change.conditional.compared
    varies = fit.spec.partners(compared.column) or is_curved(fit, compared.column)
    lead = headline(fit, compared, change.design in CASE_CONTROL) if varies else []
    return [
        *(block for block in lead if isinstance(block, Finding)),
        Finding(_headline(change), _accounting(change, roles)),
        *cautions(change.notes),
        *filter(None, [lines(change, against)]),
        Figure("Crude and adjusted estimates", (chart,)),
        estimates_table(
            estimand_title(change.conditional), fit, {label: each for label, each, _ in rows}, sample
        ),
        *_collapsibility(change),
        verdict_table(change, roles),
        _HELP,
    ]


def report(study: Study) -> list[Block]:
    exposure = study.analysis.exposure
    if exposure is None or not covariates_of(study.fit, exposure):
        return []
    change = change_of(study)
    blocks = [*study.cached(summary, change, causal_roles(study), study[AGAINST])]
    if study[BOOTSTRAP]:
        blocks += study.cached(interval_table, change, study[RESAMPLES], study[SEED])
    if study.analysis.design != "randomised":
        blocks += study.cached(unmeasured, change, study[COMMON])
    return blocks

"""Crude beside adjusted, and which covariates account for the change."""

import numpy as np

from engine.adjustment.change import ChangeInEstimate, Shift, change_in_estimate
from engine.adjustment.covariates import covariates_of
from engine.analysis import Setting
from engine.model.contrasts import Estimate
from engine.study import Study
from engine.text import count, listing
from ui.views import numbers
from ui.views.adjustment.adjusted_lines import AGAINST, lines
from ui.views.adjustment.adjusting import (
    ADJUSTED,
    CONDITIONAL,
    CRUDE,
    RESAMPLES,
    SEED,
    choices_of,
    effect_name,
    estimates_table,
    figure_of,
    marginal_basis,
    subject,
)
from ui.views.adjustment.covariates import (
    Roles,
    causal_roles,
    interval_table,
    names,
    not_causes,
    verdict_table,
)
from ui.views.adjustment.unmeasured import COMMON, unmeasured
from ui.views.blocks import Block, Figure, Finding, Help, Note, cautions
from ui.views.effects import capital, effect_title, forest_row
from ui.views.interaction import interactions
from ui.views.plots import forest

THRESHOLD = Setting("confounding.threshold", 10.0, 1.0, 90.0)
BOOTSTRAP = Setting("confounding.bootstrap", False)

_DOES = {  # of one covariate, and of several
    "confounds": ("behaves like a confounder", "behave like confounders"),
    "contributes": ("contributes to the confounding", "each contribute to the confounding"),
    "other": (
        "shifts the estimate, but by your diagram is no confounder",
        "shift the estimate, but by your diagram are no confounders",
    ),
    "precision": ("adds precision", "add precision"),
    "chance_imbalance": ("shifts the estimate by chance imbalance", "shift the estimate by chance imbalance"),
    "variance_inflation": ("only widens the interval", "only widen the interval"),
}
_HELP = (
    "The crude model holds the exposure alone; the adjusted one holds every covariate too. Both use the same "
    "rows, so missing values cannot explain a difference.",
    "Change in estimate is 100 × (without − with) / without, on the scale of the coefficients. A covariate "
    "behaves like a confounder if dropping it alone moves the estimate by the threshold. Otherwise it adds "
    "precision if the standard error is at least 5% smaller with it; contributes if it moves the estimate "
    "by half the threshold towards an overall change that reaches it; or inflates variance if the standard "
    "error is at least 5% larger. P values play no part.",
    "A mediator shifts an estimate just as a confounder does. Only what you know of the causes can tell them "
    "apart.",
)


def change_of(study: Study) -> ChangeInEstimate:
    """The change in estimate under the page's settings."""
    exposure = study.analysis.exposure
    assert exposure is not None
    chosen = choices_of(study, exposure)
    return study.cached(
        change_in_estimate,
        study.fit,
        exposure,
        study.analysis.design,
        level=chosen.level,
        at=chosen.at,
        threshold=study[THRESHOLD],
        time=chosen.time,
    )


def _estimates(change: ChangeInEstimate) -> list[tuple[str, Estimate, str]]:
    """Each estimate with its label and colour."""
    rows = [("Crude", change.crude, CRUDE)]
    if change.judged is change.conditional:
        return [*rows, ("Adjusted", change.adjusted, ADJUSTED)]
    if not np.isclose(change.overall.before.estimate, change.crude.estimate, rtol=1e-5):
        rows.append(("Crude, marginal", change.overall.before, CRUDE))
    return [
        *rows,
        ("Adjusted, marginal", change.overall.after, ADJUSTED),
        ("Adjusted, conditional", change.adjusted, CONDITIONAL),
    ]


def _movement(shift: Shift, ratio: bool) -> str:
    scale = " on the log scale" if ratio else ""
    if not shift.change:
        return "leaves it as it is"
    if shift.unstable:
        return f"moves it by {numbers.number(-shift.change, sign=True)}{scale}"
    if shift.direction == "reverses":
        return "reverses its direction"
    verb = "shrinks" if shift.direction == "inflates" else "enlarges"
    return f"{verb} it by {numbers.percent(abs(shift.percent))}{scale}"


def _headline(change: ChangeInEstimate) -> str:
    fit, overall = change.conditional.fit, change.overall
    text = (
        f"{subject(change.conditional)}: the {effect_name(fit)} is {figure_of(fit, change.crude.estimate)} "
        f"crude and {figure_of(fit, change.adjusted.estimate)} adjusted."
    )
    movement = _movement(overall, fit.scale.ratio)
    if change.judged is change.conditional:
        return f"{text} Adjustment {movement}."
    before, after = (figure_of(fit, each.estimate) for each in (overall.before, overall.after))
    return (
        f"{text} Judged by the marginal estimate ({before} crude, {after} adjusted), adjustment {movement}."
    )


def _accounting(change: ChangeInEstimate, roles: Roles) -> str:
    """Which covariates do what, in the order of the verdicts."""
    table, others = change.covariates, not_causes(roles)
    if change.marginal is None:
        return ""
    shifts = table["verdict"].isin(["confounds", "contributes"]) & table["column"].isin(others)
    verdicts, labels = table["verdict"].mask(shifts, "other"), np.array(names(change))
    found = {verdict: labels[(verdicts == verdict).to_numpy()] for verdict in _DOES}
    parts = [f"{capital(listing(who, 5))} {_DOES[v][len(who) > 1]}." for v, who in found.items() if len(who)]
    if change.design == "randomised":
        ratio = change.overall.after.std_error / change.overall.before.std_error
        gain = f"{numbers.percent(100 * abs(1 - ratio))} {'smaller' if ratio < 1 else 'larger'}"
        parts.insert(
            0,
            "The exposure was randomised, so a shift is chance, not confounding. With the covariates the "
            f"standard error is {gain}.",
        )
    elif not any(len(found[verdict]) for verdict in ("confounds", "contributes", "other")):
        parts.insert(0, f"No covariate on its own changes the estimate by {change.threshold:g}%.")
    return " ".join(parts)


def _collapsibility(change: ChangeInEstimate) -> list[Block]:
    fit = change.conditional.fit
    if change.judged is change.conditional:
        return []
    cause = "chance imbalance" if change.design == "randomised" else "confounding"
    rest = (
        "the ratio is averaged in another way, because it differs between rows"
        if fit.family.collapsible
        else "any predictor of the outcome moves such a ratio away from 1 (non-collapsibility)"
    )
    return [
        Note(
            "The marginal ratio compares the whole sample at each exposure, from "
            f"{marginal_basis(change.judged)}, so the step from crude to marginal is {cause}. The "
            "conditional ratio compares people with the same covariates, and the step to it is not "
            f"{cause}: {rest}."
        )
    ]


def summary(change: ChangeInEstimate, roles: Roles, against: str | None) -> list[Block]:
    fit, rows = change.conditional.fit, _estimates(change)
    chart = forest(
        [forest_row(fit, label, each, colour=colour) for label, each, colour in rows],
        effect_title(fit),
        fit.scale.ratio,
    )
    sample = f"Every model uses the same {count(fit.n, 'row')}."
    # With a modifier there is no one effect, so the effects at its values come first.
    exposure = change.conditional.exposure
    by_modifier = interactions.lead(fit, exposure) if fit.spec.partners(exposure) else []
    return [
        *(block for block in by_modifier if isinstance(block, Finding)),
        Finding(_headline(change), _accounting(change, roles)),
        *cautions(change.notes),
        *filter(None, [lines(change, against)]),
        Figure("Crude and adjusted estimates", (chart,)),
        estimates_table("The estimates in figures", fit, {label: each for label, each, _ in rows}, sample),
        *_collapsibility(change),
        verdict_table(change, roles),
        Help(_HELP),
    ]


def report(study: Study) -> list[Block]:
    exposure = study.analysis.exposure
    if study.analysis.model is None or exposure is None or not covariates_of(study.fit, exposure):
        return []
    change = change_of(study)
    blocks = [*study.cached(summary, change, causal_roles(study), study[AGAINST])]
    if study[BOOTSTRAP]:
        blocks += study.cached(interval_table, change, study[RESAMPLES], study[SEED])
    if study.analysis.design != "randomised":
        at = choices_of(study, exposure).at
        blocks += study.cached(unmeasured, change, at, study[COMMON])
    return blocks

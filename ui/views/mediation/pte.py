"""The three steps of mediation, the proportion explained, and the same variable read as a confounder."""

from dataclasses import asdict
from typing import get_args

import numpy as np
import pandas as pd

from engine.inference.bootstrap import Interval
from engine.mediation.pte import Mediation, mediation
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.study import Study
from engine.text import count, listing
from ui.views import numbers, wording
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions
from ui.views.chart import BLUE, ORANGE, Axis, Chart, Mark, Rule
from ui.views.comparison import comparison_name, comparison_of
from ui.views.confounding.choices import (
    SEED,
    curve_notes,
    estimand_title,
    figure_of,
    follow_up_end,
    marginal_basis,
    naming,
    outcome_effect,
)
from ui.views.effects import (
    capital,
    ci_level,
    effect_text,
    joint_phrase,
    null_name,
    outcome_label,
    short_effect_name,
)
from ui.views.mediation import natural_effects
from ui.views.mediation.path_diagram import path_diagram
from ui.views.mediation.resampling import (
    INTERVAL,
    INTERVALS,
    assumptions,
    bootstrap_cells,
    percent_phrase,
    reach,
    reps_of,
    with_diagram_cautions,
    with_missing,
)
from ui.views.plots import histogram
from ui.views.wording import resampled_units, sample_size

_HELP = Help(
    "Three steps point to mediation: the exposure predicts the mediator; the mediator predicts the "
    "outcome, given the exposure; and adding it shrinks the exposure's estimate. A confounder shows the "
    "same pattern.",
    "The total effect comes from the model without the mediator, and the direct effect from the model with "
    "it. The proportion of the effect explained (PTE) is 100 × (total − direct) / total.",
    "Each bootstrap resample refits both models. The percentile interval is the middle of the results. The "
    "normal one uses only their spread, and suits a symmetrical histogram. The bias-corrected one shifts "
    "the percentiles when the histogram is not centred on the estimate.",
)


def mediation_of(study: Study, bootstrap: bool = True) -> Mediation:
    """The mediation analysis under the page's settings. Its interval is `study[INTERVAL]`."""
    analysis = study.analysis
    return study.cached(
        mediation,
        study.fit,
        comparison_of(study),
        analysis.mediators,
        reps_of(study) if bootstrap else 0,
        study[SEED],
        design=analysis.design,
        time=follow_up_end(study),
        marginal_too=True,
    )


def _mediators(result: Mediation) -> str:
    return listing(map(result.estimand.fit.data.label, result.mediators), 4)


def _finding(result: Mediation, interval: Interval) -> Finding:
    fit, lead, several = result.estimand.fit, result.lead, len(result.mediators) > 1
    proportion = lead.proportion.estimate(interval)
    share, who = percent_phrase(fit, proportion), capital(_mediators(result))
    total, direct = (figure_of(fit, each.estimate) for each in (lead.total, lead.direct))
    verb = "together account" if several else "accounts"
    association = f"association between {fit.data.label(result.estimand.exposure)} and {outcome_label(fit)}"
    kind = "marginal " if result.leads_marginal else ""
    detail = (
        f"{estimand_title(result.estimand)}: the {kind}{outcome_effect(fit)} is {total} in total, and "
        f"{direct} with the {'mediators' if several else 'mediator'} held fixed."
    )
    if adjusted := wording.adjusted_for(fit, [result.estimand.exposure, *result.mediators]):
        detail += f" Both are {adjusted}."
    if kind:
        second = percent_phrase(fit, result.coefficients.proportion.estimate(interval))
        why = "" if fit.family.collapsible else ", which includes non-collapsibility"
        detail += f" From the coefficients the proportion is {second}{why}."
    if lead.total.covers_zero:
        amount = numbers.interval(*lead.difference.estimate(interval).with_limits)
        compared = comparison_name(fit, result.estimand.compared)
        size = "log ratio" if fit.scale.ratio else "difference"
        text = (
            f"There is no clear total effect to explain: for {compared}, its interval covers "
            f"{null_name(fit)}. The part that goes with {_mediators(result)} is a {size} of {amount}. As a "
            f"proportion, that is an unstable {share}."
        )
    elif proportion.estimate < 0:
        text = (
            f"With {_mediators(result)} held fixed, the {association} is no weaker: the proportion explained "
            f"is {share}.{reach(proportion)}"
        )
    elif round(proportion.estimate, 0) > 100:
        text = f"{who} {verb} for more than the whole {association}: {share}.{reach(proportion)}"
    else:
        text = f"{who} {verb} for {share} of the {association}.{reach(proportion)}"
    if result.standardised is None and not fit.family.collapsible:
        text += " This is only a rough guide, since it includes non-collapsibility."
    return Finding(text, detail)


def _on_arrow(step: int, fit: Fit | None, estimate: Estimate | None) -> str:
    if fit is None or estimate is None:
        return f"Step {step}"
    return f"Step {step}\n{'ratio' if fit.scale.ratio else 'difference'} {figure_of(fit, estimate.estimate)}"


def _diagram(result: Mediation, paths: list[str], mediates: bool = True, title: str = "") -> Chart:
    fit = result.estimand.fit
    names = (fit.data.label(result.estimand.exposure), _mediators(result), outcome_label(fit))
    exposure, third, outcome = map(capital, names)
    return path_diagram(exposure, third, outcome, paths, mediates, title)


def _steps(result: Mediation) -> list[Block]:
    fit, lead, steps = result.estimand.fit, result.lead, result.steps
    label = fit.data.label
    kind = ", marginal" if result.leads_marginal else ""
    rows: list[tuple[str, Fit | None, Estimate | None]] = []
    for link in steps.links:
        name, grouped = label(link.compared.column), link.compared.per is None
        event = f" = {link.compared.high_name}" if grouped else ""
        rows.append((f"1. Exposure → {name}{event}", link.model, link.from_exposure))
    rows += [
        (f"2. {capital(label(k.compared.column))} ({k.compared.label}) → outcome", fit, k.to_outcome)
        for k in steps.links
    ]
    rows += [(f"3. Total effect{kind}", fit, lead.total), (f"3. Direct effect{kind}", fit, lead.direct)]
    known = [(name, model, each) for name, model, each in rows if model and each]
    scales = [short_effect_name(model) for _, model, _ in known]
    common = scales[0] if len(set(scales)) == 1 else None
    cells = {
        "Step": [row[0] if common else f"{row[0]}: {each}" for row, each in zip(known, scales, strict=True)],
        f"{capital(common or 'estimate')} ({ci_level(fit)} CI)": [
            effect_text(model, each) for _, model, each in known
        ],
        "P": [numbers.p_value(each.p_value) for _, _, each in known],
    }
    values = pd.DataFrame([{"step": name, **asdict(each)} for name, _, each in known])
    arrows = ["Step 1", "Step 2"]
    if len(steps.links) == 1:
        (link,) = steps.links
        arrows = [_on_arrow(1, link.model, link.from_exposure), _on_arrow(2, fit, link.to_outcome)]
        if link.compared.per is not None:
            arrows[1] += f"\n{link.compared.label}"
    arrows.append(
        f"Step 3\ntotal {figure_of(fit, lead.total.estimate)}, direct {figure_of(fit, lead.direct.estimate)}"
    )
    adjusted = wording.adjusted_for(fit, [result.estimand.exposure, *result.mediators])
    joint = f" Step 2, jointly: {joint_phrase(steps.test)}." if len(steps.links) > 1 else ""
    caption = f"On {sample_size(fit)}{f', {adjusted}' if adjusted else ''}.{joint}"
    return [
        Figure("The path", (_diagram(result, arrows),)),
        Table(naming(result.estimand, "The three steps"), pd.DataFrame(cells), values, caption),
        *map(Note, steps.notes),
    ]


def _histogram(result: Mediation, interval: Interval) -> Figure:
    found = result.lead.proportion
    estimate, draws = found.estimate(interval), found.draws
    # A total near zero throws a few ratios far out, and they would squeeze the rest into one bar.
    first, third = np.quantile(draws, [0.25, 0.75])
    near = np.abs(draws - np.median(draws)) <= 6 * (third - first) + 1e-9
    low, high = draws[near].min(), draws[near].max()
    marks: list[Mark] = [histogram(draws[near]), Rule("x", estimate.estimate, "", BLUE, "solid")]
    marks += [
        Rule("x", end, colour=ORANGE) for end in (estimate.conf_low, estimate.conf_high) if low <= end <= high
    ]
    beyond = "" if near.all() else f" Not drawn: {count(int((~near).sum()), 'resample')} further out."
    caption = (
        f"The solid line is the estimate, and dashed ones its {INTERVALS[interval].lower()} interval.{beyond}"
    )
    chart = Chart(Axis("Proportion explained (%)"), Axis("Resamples"), marks, height=270)
    return Figure("The bootstrap's results", (chart,), caption)


def _intervals(result: Mediation, interval: Interval) -> Table:
    fit, standard = result.estimand.fit, result.standardised
    kinds = ("marginal ", "coefficient ") if result.leads_marginal else ("",)
    rows: dict[str, Estimate] = {}
    for kind, split in zip(kinds, reversed(result.splits), strict=True):
        for way in get_args(Interval):
            rows[f"{capital(kind)}PTE (%), {INTERVALS[way].lower()}"] = split.proportion.estimate(way)
        rows[capital(f"{kind}total − direct")] = split.difference.estimate(interval)
    caption = f"From {result.reps:,} resamples of {resampled_units(fit)}, seed {result.seed}. Total − direct"
    if fit.scale.ratio:
        caption += " is a log ratio and"
    caption += f" has the {INTERVALS[interval].lower()} interval."
    if standard and result.leads_marginal:
        total, direct = (effect_text(fit, each) for each in (result.total, result.direct))
        caption += f" Marginal estimates are from {marginal_basis(standard)}."
        caption += f" The conditional ratios are {total} in total and {direct} direct."
    cells, values = bootstrap_cells(fit, rows, "Quantity")
    return Table(naming(result.estimand, "The proportion explained"), cells, values, caption)


def summary(result: Mediation, interval: Interval) -> list[Block]:
    lead = result.lead
    blocks = [
        _finding(result, interval),
        *cautions(filter(None, (*lead.notes, *result.doubts, result.reason))),
        *curve_notes(result.estimand.fit, result.estimand.compared),
        *_steps(result),
    ]
    if len(lead.proportion.draws):
        blocks += [_histogram(result, interval), _intervals(result, interval)]
    return [*blocks, *map(Note, result.sample), assumptions(result.design, interaction=False), _HELP]


def two_readings(result: Mediation) -> list[Block]:
    fit, who, lead = result.estimand.fit, _mediators(result), result.lead
    total, direct = (figure_of(fit, each.estimate) for each in (lead.total, lead.direct))
    kind = "marginal " if result.leads_marginal else ""
    confounder, mediator = f"Report {direct}, adjusted for it", f"Report {total}, the total effect"
    charts = (
        _diagram(result, ["", "", confounder], False, "As a confounder: it comes first"),
        _diagram(result, ["", "", mediator], True, "As a mediator: it comes between"),
    )
    cells = {
        "Model": [f"Without {who}", f"With {who}"],
        f"{capital(f'{kind}estimate')} ({ci_level(fit)} CI)": [
            effect_text(fit, e) for e in (lead.total, lead.direct)
        ],
        "As a confounder": ["Confounded: do not report it as the effect", "The effect: report this"],
        "As a mediator": ["The total effect: report this", "The direct effect: leaves out one path"],
    }
    detail = (
        "The exposure was randomised, so nothing caused it: the confounder's reading is ruled out."
        if result.design == "randomised"
        else "The data cannot choose between them. Ask which came first, and what could cause what."
    )
    text = (
        f"{estimand_title(result.estimand)}: the {kind}{outcome_effect(fit)} is {total} without {who} and "
        f"{direct} with. The numbers are the same under either reading."
    )
    caption = "Each is causal only if its diagram is right and no other confounder is left out."
    table = Table(naming(result.estimand, "Which estimate to report"), pd.DataFrame(cells), caption=caption)
    return [Finding(text, detail), Figure("Two diagrams for the same numbers", charts), table]


def summary_of(study: Study) -> list[Block]:
    blocks = study.cached(summary, mediation_of(study), study[INTERVAL])
    return with_missing(study, blocks, study.analysis.mediators)


def report(study: Study) -> list[Block]:
    if study.analysis.exposure is None or not study.analysis.mediators:
        return []
    blocks = with_diagram_cautions(study, summary_of(study))
    said = [each for each in blocks if isinstance(each, Note)]
    return [*blocks, *(b for b in natural_effects.report(study) if not (isinstance(b, Note) and b in said))]

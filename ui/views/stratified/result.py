"""The strata beside the crude and pooled estimates, in words, a forest plot and tables."""

from collections.abc import Iterable

import numpy as np

from engine.confounding.change_in_estimate import Shift
from engine.confounding.scope import range_notes
from engine.inference.exposure_effect import spans_periods
from engine.model.estimates import Estimate
from engine.stratified.analysis import Stratified, banded
from engine.stratified.pooling import Pooled
from engine.study import Study
from engine.text import count, listing
from ui.views import effects, numbers, plots
from ui.views.blocks import Block, Figure, Finding, Help, Note, cautions, prose
from ui.views.chart import BLUE, GREEN, GREY, ORANGE
from ui.views.comparison import comparison_name, comparison_title
from ui.views.confounding.choices import curve_notes
from ui.views.data.questions import doubt_cautions
from ui.views.model.missing import with_loss
from ui.views.plots import ForestRow
from ui.views.stratified.plan import diagram_cautions, is_chosen, standard_of, stratified_of, weighting_of
from ui.views.stratified.tables import (
    Standard,
    pooled_table,
    shown,
    stratum_label,
    stratum_limits,
    stratum_table,
    written,
)

_MOST_DRAWN = 30

HELP = Help(
    "Within a stratum, rows are alike in the stratifying variables, so those cannot confound the "
    "comparison there. A numeric variable still varies within its groups, and wide groups leave some "
    "confounding.",
    "The pooled estimate is a weighted mean of the strata. If they share one effect, all weights "
    "estimate it, and inverse-variance or Mantel–Haenszel weights do so most precisely. If they differ, "
    "the weights decide which population the mean describes: this sample for stratum sizes, yours for a "
    "standard population.",
    "The test of homogeneity has little power, so a large P does not show that the strata agree. Nor "
    "does an effect that is significant in one stratum and not in another show that they differ.",
    "Odds and hazard ratios can differ between crude and pooled without any confounding. "
    "“Change in estimate” separates the two.",
)


def _by(result: Stratified) -> str:
    return listing(map(result.fit.data.label, result.plan.by))


def _finding(result: Stratified, pooled: Pooled, weighting: str) -> Finding:
    strata, compared, estimate = result.strata, result.plan.compared, pooled.estimate
    effect = strata.scale.effect if result.tables or strata.scale.ratio else "difference"
    # A transformed outcome's difference is in no units that the reader would assume.
    named = effects.effect_name(result.fit) if result.fit.response.transforms else effect
    if result.fit.response.categories:
        named += f" of a higher category of {effects.outcome_label(result.fit)}"
    exposure = comparison_name(result.fit, compared)
    value, low, high = numbers.matched(*shown(result, estimate), strata.scale.ratio)
    interval = f"{numbers.level(strata.confidence)} CI {low} to {high}; {numbers.p_phrase(estimate.p_value)}"
    shift = Shift(strata.crude, estimate)
    reverses = ", in the other direction" if shift.direction == "reverses" and not shift.unstable else ""
    text = (
        f"Pooled over strata of {_by(result)}, the {named} for {exposure} is {value} "
        f"({interval if np.isfinite(estimate.std_error) else 'no interval'}). "
        f"The crude {effect} is {numbers.number(strata.scale.shown(strata.crude.estimate))}{reverses}."
    )
    test = result.homogeneity
    if np.isnan(test.p_value):
        agreement = "Whether the strata differ cannot be tested."
    elif test.p_value < 1 - strata.confidence:
        agreement = f"The strata differ ({effects.joint_phrase(test)}), so read them one by one: the pooled "
        agreement += "figure depends on its weights."
    else:
        agreement = f"There is no clear evidence that the strata differ ({effects.joint_phrase(test)})."
    return Finding(text, f"Weights: {_lower(result.weightings[weighting])}. {agreement}{_adjustment(result)}")


def _adjustment(result: Stratified) -> str:
    """What becomes of the model's other covariates."""
    fit, plan, strata = result.fit, result.plan, result.strata.sample.strata
    besides = (plan.compared.column, *plan.by, *fit.response.periods)
    others = tuple(name for name in fit.spec.predictors if name not in besides)

    def names(columns: Iterable[str]) -> str:
        return listing(map(fit.data.label, columns), 4)

    grouped = [] if plan.adjust else banded(fit.data, plan.by, others)
    rough = [*dict(plan.cuts), *grouped]
    varies = fit.data.frame.loc[strata.index, rough].groupby(strata, observed=True).nunique().max() > 1
    said = ""
    if loosely := [name for name in rough if varies[name]]:
        said += f" The strata adjust for {names(loosely)} only in part, since differences remain within them."
    if plan.adjust and others:
        said += f" The estimate is also adjusted for {names(others)}."
    elif left := [name for name in others if name not in (*grouped, *fit.spec.strata)]:
        said += f" Unlike the model, the estimate is not adjusted for {names(left)}."
    if spans_periods(fit, set(fit.spec.partners(plan.compared.column)) - set(plan.by)):
        said += " Each figure here is one ratio for all of follow-up, unlike the model's average of periods."
    return said


def _lower(label: str) -> str:
    return label if label.startswith("Mantel") else label.lower()


def _forest(result: Stratified, pooled: Pooled) -> Figure:
    scale, limits = result.strata.scale, stratum_limits(result)

    def row(label: str, values: tuple[float, ...], colour: str, summary: bool) -> ForestRow:
        drawable = np.isfinite(values).all() and (not scale.ratio or min(values) > 0)
        value, low, high = values if drawable else (np.nan,) * 3
        return ForestRow(label, value, low, high, colour, summary, written(values, scale.ratio))

    drawn = limits[limits.index.isin(pooled.weights.fillna(0).nlargest(_MOST_DRAWN).index)]
    rows = [row(stratum_label(result, name), tuple(values), BLUE, False) for name, values in drawn.iterrows()]
    summaries = {"Crude": (result.strata.crude, GREY), "Pooled": (pooled.estimate, ORANGE)}
    if isinstance(result.regression, Estimate):
        summaries["Regression-adjusted"] = (result.regression, GREEN)
    rows += [row(label, shown(result, each), colour, True) for label, (each, colour) in summaries.items()]
    title = effects.capital(scale.effect) if result.tables else effects.effect_title(result.fit)
    caption = f"The {_MOST_DRAWN} strata with the most weight are drawn." if len(drawn) < len(limits) else ""
    chart = plots.forest(rows, title, scale.ratio)
    return Figure(f"{comparison_title(result.fit, result.plan.compared)} by {_by(result)}", (chart,), caption)


def _notes(result: Stratified, pooled: Pooled) -> list[Block]:
    fit, table, problems = result.fit, result.strata.table, result.strata.problems
    reasons: dict[str, list[str]] = {}
    for name, problem in problems.items():
        reasons.setdefault(problem, []).append(stratum_label(result, name))
    said = [f"No estimate for {listing(names, 6)}. {problem}" for problem, names in list(reasons.items())[:3]]
    if more := sum(len(names) for names in list(reasons.values())[3:]):
        said.append(f"There is none for {count(more, 'other stratum', 'other strata')} either.")
    remarks = []
    if (rows := int(table["rows"].sum())) < fit.n:
        remarks.append(
            f"Every figure here uses the {rows:,} of the model's {fit.data.count(fit.n)} that have a "
            f"value of {_by(result)} and are in one of the groups compared."
        )
    if fit.spec.weights:
        remarks.append(
            "Each stratum is a domain of the survey: its estimate and its size are weighted, and its "
            "standard error uses the whole design."
            + (" The Mantel–Haenszel estimate is of the weighted tables." if result.has_tables else "")
        )
    elif fit.spec.cluster is not None and fit.response.event and fit.supports("means"):
        remarks.append("Mantel–Haenszel methods assume independent rows, so cluster errors rule them out.")
    return [*cautions(filter(None, [prose(*said, *pooled.notes)])), *map(Note, remarks)]


def overview(
    result: Stratified, weighting: str, standard: Standard, doubts: tuple[str, ...] = ()
) -> list[Block]:
    """`doubts` are what the causal diagram says against the strata."""
    pooled = result.pooled(weighting, standard)
    blocks = [
        _finding(result, pooled, weighting),
        *cautions(doubts),
        *cautions(range_notes(result.fit, result.plan.compared) if result.plan.compared.per is None else ()),
        *curve_notes(result.fit, result.plan.compared),
        _forest(result, pooled),
        *_notes(result, pooled),
        stratum_table(result, pooled),
        *pooled_table(result, weighting, standard),
    ]
    return with_loss(blocks, result.fit, result.plan.by, imputable=False)


def report(study: Study) -> list[Block]:
    if not (study.analysis.exposure and is_chosen(study)):
        return []
    result = stratified_of(study)
    weights = weighting_of(study, result), standard_of(study, result)
    blocks = study.cached(overview, result, *weights, diagram_cautions(study))
    return [*doubt_cautions(study, result.plan.by), *blocks]

"""A remedy's result beside the present one: the estimate, the verdict and the plot."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from engine.diagnostics.check import Check
from engine.diagnostics.periods import hazard_ratios_by_period
from engine.inference import bootstrap
from engine.inference.comparison import Comparison
from engine.inference.contrasts import contrast
from engine.inference.exposure_effect import check_exposure, effect_gradient
from engine.inference.side_by_side import estimate_in, leading, shared_comparisons
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.text import count
from ui.views import plots
from ui.views.blocks import Block, Figure, Finding, Note, Table, cautions, prose
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Chart, Line, Mark, Rule, thinning_note
from ui.views.comparison import comparison_name, comparison_title
from ui.views.diagnostics.agreement import Pairs, conclusion
from ui.views.diagnostics.assumptions import key_chart, titled, verdict_word
from ui.views.diagnostics.residual_charts import PANEL_POINTS, residuals_against
from ui.views.effects import (
    capital,
    effect_cells,
    effect_forest,
    effect_text,
    effect_title,
    forest_row,
    joint_phrase,
    shown,
)

RESAMPLES, SEED = 1000, 1
_MOST_IN_FOREST = 4


def paired_estimates(before: Fit, after: Fit, followed: Comparison | None) -> Pairs:
    """The exposure's estimates in both models, the study's comparison first; without one, every predictor's.

    A level with only events has none, nor has a column that repeats others.
    """
    fits = (before, after)
    if followed is None:
        shared = [name for name in before.spec.predictors if name in after.spec.predictors]
        compared = [each for name in shared for each in shared_comparisons(fits, name)]
    else:
        check_exposure(after, followed.column)  # the whole app would refuse a remedy that separates it
        compared = shared_comparisons(fits, followed.column, followed)
        compared = list(dict.fromkeys([leading(compared, followed), *compared]))
    found = {each: (estimate_in(before, each), estimate_in(after, each)) for each in compared}
    return {each: (old, new) for each, (old, new) in found.items() if old and new}


def _pairs_table(before: Fit, after: Fit, pairs: Pairs) -> Table:
    cells, values = {"Comparison": [comparison_title(before, each) for each in pairs]}, []
    for side, (name, fit) in enumerate({"before": before, "after": after}.items()):
        own = {comparison_title(fit, each): pair[side] for each, pair in pairs.items()}
        texts, exact = effect_cells(fit, own, "Comparison")
        cells[f"{capital(name)}: {texts.columns[1][0].lower()}{texts.columns[1][1:]}"] = texts.iloc[:, 1]
        cells[f"P {name}"] = texts["P"]
        values.append(exact.add_prefix(f"{name}_"))
    return Table("Estimates before and after", pd.DataFrame(cells), pd.concat(values, axis=1))


def estimates_view(
    before: Fit, after: Fit, followed: Comparison | None, checks: tuple[Check, ...] = ()
) -> list[Block]:
    pairs = paired_estimates(before, after, followed)
    blocks: list[Block] = [conclusion(before, after, pairs, checks)] if pairs else []
    if len(pairs) > 1:
        blocks.append(_pairs_table(before, after, pairs))
    return [*blocks, *cautions(note for note in after.notes if note not in before.notes)]


def plots_view(
    before: Fit,
    after: Fit,
    checks: tuple[Check, Check],
    column: str | None,
    span: float,
    followed: Comparison | None,
) -> list[Block]:
    """The check's plot before and after; or the intervals, if that plot cannot show the remedy."""
    only_errors = replace(after.spec, se=before.spec.se, cluster=before.spec.cluster) == before.spec
    if only_errors or checks[0].name == "proportional_odds":
        rows = [
            forest_row(before, f"{comparison_title(before, each)}: {name}", estimate, colour=colour)
            for each, pair in list(paired_estimates(before, after, followed).items())[:_MOST_IN_FOREST]
            for estimate, name, colour in zip(pair, ("before", "after"), (GREY, BLUE), strict=True)
        ]
        charts = [effect_forest(before, rows)] if rows else []
    else:
        charts = []
        for title, fit, check in zip(("Before", "After"), (before, after), checks, strict=True):
            is_spread = checks[0].name == "constant_variance"
            drawn = residuals_against(fit, None, span) if is_spread else key_chart(fit, check, span, column)
            charts += titled(drawn, title)
    caption = f"After: {verdict_word(checks[1]).lower()}. {checks[1].finding}"
    if any(chart.shows_rows for chart in charts):
        caption = prose(caption, thinning_note(after.n, PANEL_POINTS))
    return [Figure("Before and after", tuple(charts), caption) if charts else Note(caption)]


def bootstrap_view(fit: Fit, followed: Comparison | None, checks: tuple[Check, ...] = ()) -> list[Block]:
    """Intervals that do not lean on normal residuals."""
    usuals = {each: pair[0] for each, pair in paired_estimates(fit, fit, followed).items()}
    compared = list(usuals)
    if not compared:
        return [Note("The model has no predictor whose interval could be bootstrapped.")]
    gradients = np.array([effect_gradient(fit, each, strict=False) for each in compared])
    draws = bootstrap.resampled_contrasts(fit, gradients, RESAMPLES, SEED)
    around = partial(bootstrap.bootstrap_estimate, confidence=fit.spec.confidence, df=fit.resampling_df)
    pairs = {
        each: (usual, around(usual.estimate, draws[:, at])) for at, (each, usual) in enumerate(usuals.items())
    }
    usual, resampled = pairs[compared[0]]
    bars = plots.histogram(fit.scale.shown(draws[:, 0]))
    top = bars.length.max()
    marks: list[Mark] = [
        bars,
        Line(shown(fit, usual)[1:], [1.15 * top] * 2, GREY, "Usual interval", 4),
        Line(shown(fit, resampled)[1:], [1.07 * top] * 2, ORANGE, "Bootstrap interval", 4),
        Rule("x", fit.scale.null),
    ]
    chart = Chart(Axis(effect_title(fit)), Axis("Resamples"), marks, height=280)
    label = comparison_title(fit, compared[0])
    caption = f"{label}: {RESAMPLES:,} resamples with seed {SEED}, and the percentile interval."
    return [
        conclusion(fit, fit, pairs, checks),
        Figure("Bootstrap", (chart,), caption),
        *([_pairs_table(fit, fit, pairs)] if len(pairs) > 1 else []),
        *cautions(bootstrap.failure_notes(RESAMPLES, len(draws))),
    ]


def periods_view(fit: Fit, followed: Comparison, time: float | None) -> list[Block]:
    found, column = hazard_ratios_by_period(fit, followed, time), followed.column
    when = f"{found.time:,g} {fit.data.units.get(fit.spec.outcome.column, '')}".strip()
    names = {"before": f"up to {when}", "after": f"after {when}"}
    rows, estimates = [], {}
    for each in shared_comparisons([fit], column, followed):
        parts = {"all follow-up": contrast(fit, effect_gradient(fit, each))}
        for period, name in names.items():
            parts[name] = Estimate.of(found.estimates.loc[each.label, period])
        for place, (name, estimate) in enumerate(parts.items()):
            label = capital(f"{each.label}, {name}")
            estimates[label] = estimate
            rows.append(forest_row(fit, label, estimate, colour=BLUE if place else GREY, summary=not place))
    early, late = (effect_text(fit, Estimate.of(found.estimates.loc[followed.label, part])) for part in names)
    subject = comparison_name(fit, followed)
    whole = f" in any of the terms for {fit.data.label(column)}" if found.test.df > 1 else ""
    events = f"{count(found.events[0], 'event')} came up to that time and {found.events[1]:,} after."
    return [
        Finding(
            f"The hazard ratio for {subject} is {early} up to {when}, and {late} after.",
            f"Test of a difference{whole}: {joint_phrase(found.test)}. {events} A time picked from "
            "the plot, and not from knowledge of the subject, makes this P too small.",
        ),
        Figure("Hazard ratios before and after a time", (effect_forest(fit, rows),)),
        Table("Hazard ratios by period", *effect_cells(fit, estimates, capital(fit.data.label(column)))),
    ]

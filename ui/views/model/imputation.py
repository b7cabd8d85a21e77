"""Who lacks values, and what imputing them did: the estimates, the imputed values and the chains."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.data.edit import free_name, with_column
from engine.errors import CovaryError
from engine.explore.groups import as_groups, is_categorical, summarisable
from engine.imputation.columns import as_numbers
from engine.imputation.imputed import Imputed
from engine.imputation.losses import losses
from engine.inference.comparison import Comparison
from engine.inference.exposure_effect import effect_gradient, single_figure
from engine.model.fit import Fit
from engine.model.pooled_fit import PooledFit
from ui.views import effects, numbers, plots, sentences
from ui.views.blocks import Block, Figure, Note, Table, prose
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Bars, Chart, Line, Mark, cut_note, round_ticks
from ui.views.comparison import comparison_title
from ui.views.effects import capital
from ui.views.explore.table_one import table_one_view
from ui.views.model.missing import complete_cases

_MOST_DRAWN, _MOST_CHAINS = 8, 20


def who_was_lost(fit: Fit, compared: Comparison | None) -> list[Block]:
    found, data = losses(fit.data, fit.spec), fit.data
    if not (found.complete.any() and found.incomplete.any()):
        return [
            Note(f"{'No' if found.complete.any() else 'Every'} row lacks a value of the model's variables.")
        ]
    names = ("Complete", "Incomplete") if fit.completed else ("Kept", "Left out")
    codes = np.select([found.complete, found.incomplete], [0, 1], -1)
    group = pd.Series(pd.Categorical.from_codes(codes, pd.Index(names, dtype="str")), data.frame.index)
    columns, offered = (fit.spec.status, fit.spec.outcome.column, *fit.spec.predictors), summarisable(data)
    listed = [name for name in columns if name and name in offered]
    by = free_name(data, "missing values")
    data = with_column(data, by, group).keeping(codes >= 0)
    blocks = table_one_view(data, tuple(listed), by, "auto", None, None, sampling=fit.spec.weights)
    title = f"{capital(data.nouns)} with every value, beside those that lack one"
    return [replace(each, title=title) for each in blocks if isinstance(each, Table)]


def beside_complete_cases(fit: Fit, compared: Comparison | None) -> list[Block]:
    plain = None
    blocks: list[Block] = []
    try:
        plain = complete_cases(fit)
        if compared:
            blocks.append(_both(fit, plain, compared))
    except CovaryError as refusal:
        blocks.append(Note(f"The complete cases alone give no estimate. {refusal}"))
    pooled = fit.coefficients
    alone = effects.estimates(plain.coefficients) if plain else {}
    level, rows = effects.ci_level(fit), []
    for name, estimate in effects.estimates(pooled).items():
        column = fit.layout.named[name]
        if column.term:
            is_ratio = fit.scale.ratio and not sentences.is_basis(fit, column)
            texts = [
                effects.effect_text(fit, each) if is_ratio else numbers.interval(*each.with_limits)
                for each in (estimate, alone.get(name, replace(estimate, estimate=np.nan)))
            ]
            share = numbers.percent(100 * pooled["fmi"][name])
            rows.append((sentences.conditional_label(fit, column), *texts, share))
    headings = ["Term", f"Pooled ({level} CI)", f"Complete cases ({level} CI)", "Missing information"]
    values = pooled.join(plain.coefficients.add_prefix("complete_")) if plain else pooled
    caption = prose(
        f"Each estimate is the {fit.scale.effect}." if fit.scale.ratio else "",
        "A curve's terms are plain coefficients." if fit.scale.ratio and sentences.curves(fit) else "",
        "The fraction of missing information is the share of an estimate's variance that is due to the "
        "missing values.",
    )
    cells = pd.DataFrame(rows, columns=headings)
    table = Table("Pooled and complete-case estimates", cells, values.reset_index(), caption)
    return [*blocks, table] if rows else blocks


def _both(fit: Fit, plain: Fit, compared: Comparison) -> Figure:
    rows = [
        effects.forest_row(fit, f"Imputed, {fit.data.count(fit.n)}", single_figure(fit, compared)),
        effects.forest_row(fit, f"Complete cases, {plain.n:,}", single_figure(plain, compared), colour=GREY),
    ]
    assert isinstance(fit, PooledFit)
    share = float(fit.missing_information(effect_gradient(fit, compared)))
    caption = f"Its fraction of missing information is {numbers.percent(100 * share)}."
    title = f"{comparison_title(fit, compared)}, with and without imputation"
    return Figure(title, (effects.effect_forest(fit, rows),), caption)


def _drawn(fit: Fit, title: str, caption: str, chart: Callable[[Imputed, str], Chart]) -> list[Block]:
    """A figure with a chart for each of the columns that have most imputed values."""
    assert isinstance(fit, PooledFit)
    cells = fit.imputed.cells
    names = [name for name in cells if cells[name].trace is not None]
    names.sort(key=lambda name: -len(cells[name].places))
    drawn = tuple(chart(fit.imputed, name) for name in names[:_MOST_DRAWN])
    caption = prose(caption, cut_note(len(names), _MOST_DRAWN, "columns"))
    return [Figure(title, drawn, caption)] if drawn else [Note("No value was imputed.")]


def observed_and_imputed(fit: Fit, compared: Comparison | None) -> list[Block]:
    caption = (
        "All imputations together. The two may differ, as far as the incomplete rows differ in other ways: "
        "ask whether the difference is believable."
    )
    return _drawn(fit, "Observed and imputed values", caption, _distributions)


def _distributions(imputed: Imputed, name: str) -> Chart:
    data, values = imputed.data, as_numbers(imputed.data, name)
    seen = values[~np.isnan(values)]
    groups = (seen, imputed.cells[name].values.ravel())
    styles = (BLUE, "Observed"), (ORANGE, "Imputed")
    title = f"{capital(data.label(name))}: {len(imputed.cells[name].places):,} imputed"
    if is_categorical(data, name):
        levels, labels = np.unique(seen), as_groups(data, name).cat.categories.tolist()
        places = np.arange(len(levels))
        bars = [
            Bars(
                places + shift, _shares(levels.searchsorted(each), len(levels)), *style, 0.38, horizontal=True
            )
            for each, style, shift in zip(groups, styles, (-0.2, 0.2), strict=True)
        ]
        axes = Axis("Share of values (%)"), plots.categories(labels, reverse=True, width=18)
        return Chart(*axes, bars, title, max(260, 110 + 24 * len(levels)))
    # Round edges, none finer than the values, so that each bar can hold as many of them as the next.
    low, high, finest = seen.min(), seen.max(), np.diff(np.unique(seen)).min()
    ticks = round_ticks(low, high, min(24, round((high - low) / finest)))
    step = ticks[1] - ticks[0] if len(ticks) > 1 else high - low
    edges = step * np.arange(np.floor(low / step), np.floor(high / step + 1e-6) + 2) - min(finest, step) / 2
    edges = np.r_[edges, edges[-1] + step] if edges[-1] < high else edges
    heights = [100 * np.histogram(each, edges)[0] / len(each) for each in groups]
    marks: list[Mark] = [
        plots.bins(edges, heights[0], 0.95, colour=BLUE, name="Observed", opacity=0.45),
        Line(edges, np.r_[heights[1], heights[1][-1]], *styles[1], step=True),
    ]
    return Chart(Axis(capital(data.title(name))), Axis("Share of values (%)"), marks, title, 260)


def _shares(codes: Ints, levels: int) -> Floats:
    return 100 * np.bincount(codes, minlength=levels) / len(codes)


def _lone_column(fit: Fit) -> str | None:
    """The only column that was drawn, if so, which has no chain."""
    assert isinstance(fit, PooledFit)
    drawn = {name: cells.trace for name, cells in fit.imputed.cells.items() if cells.trace is not None}
    return next((fit.data.label(name) for name, trace in drawn.items() if trace.shape[1] == 1), None)


def traces(fit: Fit, compared: Comparison | None) -> list[Block]:
    if lone := _lone_column(fit):
        return [Note(f"Only {lone} is drawn, and from complete columns, so there is no chain to settle.")]
    caption = (
        f"The thin lines are the first {min(len(fit.completed), _MOST_CHAINS)} imputations, and the heavy "
        "one is the mean of all. They should mingle, with no trend in the later rounds."
    )
    return _drawn(fit, "The chains, round by round", caption, _trace)


def _trace(imputed: Imputed, name: str) -> Chart:
    trace = imputed.cells[name].trace
    assert trace is not None
    rounds = np.arange(1.0, trace.shape[1] + 1)
    first = np.c_[trace[:_MOST_CHAINS], np.full(len(trace[:_MOST_CHAINS]), np.nan)]
    marks = [
        Line(np.tile(np.r_[rounds, np.nan], len(first)), first.ravel(), BLUE, width=1, opacity=0.45),
        Line(rounds, trace.mean(axis=0), ORANGE),
    ]
    y = "Mean place among levels" if imputed.data.kinds[name] == "factor" else "Mean imputed value"
    return Chart(Axis("Round"), Axis(y), marks, capital(imputed.data.label(name)), 240)


PARTS: dict[str, Callable[[Fit, Comparison | None], list[Block]]] = {
    "Estimates": beside_complete_cases,
    "Who lacks values": who_was_lost,
    "Imputed values": observed_and_imputed,
    "Chains": traces,
}


def report(fit: Fit, compared: Comparison | None) -> list[Block]:
    found = losses(fit.data, fit.spec)
    if fit.completed and found.imputable.any():
        views = (view for view in PARTS.values() if view is not traces or not _lone_column(fit))
        return [block for view in views for block in view(fit, compared)]
    return who_was_lost(fit, compared) if found.is_notable else []

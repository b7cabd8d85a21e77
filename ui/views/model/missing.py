"""What missing values cost the model, and what imputing them did."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.data.edit import free_name, with_column
from engine.data.levels import as_factor
from engine.errors import CovaryError
from engine.explore.groups import as_groups, is_categorical, summarisable
from engine.fitting import fit_alike
from engine.imputation.columns import as_numbers
from engine.imputation.gaps import NOTABLE, required, unobserved
from engine.imputation.imputed import Imputed
from engine.imputation.losses import Losses, losses
from engine.imputation.plan import ROUNDS
from engine.inference.comparison import Comparison, effect_gradient, single_figure
from engine.model.fit import Fit
from engine.model.pooled_fit import PooledFit
from engine.model.spec import Imputation
from engine.text import count, listing
from ui.views import effects, numbers, plots, sentences, wording
from ui.views.blocks import Block, Figure, Finding, Note, Table, prose
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Bars, Chart, Line, Mark, cut_note, round_ticks
from ui.views.comparison import comparison_title
from ui.views.effects import capital, outcome_label
from ui.views.explore.table_one import table_one_view

ASSUMPTION = (
    "Imputation assumes that whether a value is missing does not depend on the value itself, once the other "
    "variables are known. The data cannot check that."
)
_MOST_DRAWN, _MOST_CHAINS = 8, 20


def in_headline(fit: Fit, compared: Comparison | None, blocks: list[Block]) -> list[Block]:
    """The headline's blocks, with any large loss of rows in its finding, and what was done about it."""
    found = losses(fit.data, fit.spec)
    alone, disagreement = _alone(fit, compared) if fit.completed and found.imputable.any() else ("", "")
    imputed = [Note(_imputed(fit, found, alone))] if fit.completed else []
    return [*_saying(blocks, prose(left_out(fit), disagreement)), *imputed, *_causes(fit, found, ())]


def with_loss(
    blocks: Sequence[Block], fit: Fit, also: tuple[str, ...], imputable: bool = True
) -> list[Block]:
    """The blocks of a page that needs columns beside the model's, with any large loss of rows to which those
    add in its finding. On some pages, missing values are not `imputable`."""
    if not costs_rows(fit, also):
        return list(blocks)
    causes = _causes(fit, losses(fit.data, fit.spec, also), also, imputable)
    return _saying([blocks[0], *causes, *blocks[1:]], left_out(fit, also))


def costs_rows(fit: Fit, also: tuple[str, ...]) -> bool:
    return _lost(fit, losses(fit.data, fit.spec, also)) > _lost(fit, losses(fit.data, fit.spec))


def _lost(fit: Fit, found: Losses) -> int:
    return int((found.incomplete & ~(found.imputable & bool(fit.completed))).sum())


def left_out(fit: Fit, also: tuple[str, ...] = ()) -> str:
    """A sentence for a finding, if the loss is large."""
    found = losses(fit.data, fit.spec, also)
    if (lost := _lost(fit, found)) <= NOTABLE * found.total:
        return ""
    share = numbers.percent(100 * lost / found.total)
    return f"This leaves out {lost:,} of {fit.data.count(found.total)} ({share}) for missing values."


def _saying(blocks: list[Block], text: str) -> list[Block]:
    if isinstance(blocks[0], Finding):
        return [replace(blocks[0], text=prose(blocks[0].text, text)), *blocks[1:]]
    return [*blocks, Finding(text)] if text else blocks


def _causes(fit: Fit, found: Losses, also: tuple[str, ...], imputable: bool = True) -> list[Block]:
    if found.obstacle or _lost(fit, found) <= NOTABLE * found.total:
        return []
    beyond = _not_imputed(fit, also) if imputable else ""
    if fit.completed:
        return [Note(beyond, caution=True)] if beyond else []
    risk = "Leaving rows out costs precision, and can bias the estimate."
    return [Note(prose(_most_missing(fit, found, also), _outcomes(fit, found), risk, beyond), caution=True)]


def _not_imputed(fit: Fit, also: tuple[str, ...]) -> str:
    """Why imputation does not bring every row back."""
    data, spec = fit.data, replace(fit.spec, imputation=fit.spec.imputation or Imputation())
    outcome, said = spec.outcome.column, []
    if outcome in {*required(spec)} - {*spec.needed} and (rows := int(data[outcome].isna().sum())):
        said.append(
            f"Imputation leaves out the {data.count(rows)} without {data.label(outcome)}: with no auxiliary "
            "column to predict it, an imputed outcome adds nothing."
        )
    if places := [
        f"{data.label(each.column)} is never observed where {each.where.condition} "
        f"({data.count(int(each.rows.sum()))})"
        for each in unobserved(data, spec, also)
        if each.column in (*spec.columns, *also)
    ]:
        said.append(f"Since {listing(places, 3)}, nothing can be imputed there.")
    return prose(*said)


def _most_missing(fit: Fit, found: Losses, also: tuple[str, ...]) -> str:
    gaps = fit.data.frame.loc[found.incomplete, list(dict.fromkeys([*fit.spec.columns, *also]))].isna().sum()
    gaps = gaps[gaps > 0].sort_values(ascending=False, kind="stable")
    most = listing(f"{fit.data.label(str(name))} ({fit.data.count(rows)})" for name, rows in gaps[:3].items())
    return f"Values are missing{' most often' * (len(gaps) > 3)} for {most}."


def imputed_shares(fit: Fit, columns: tuple[str, ...]) -> list[Block]:
    """How much of these columns is imputed, in the rows that can be used with them."""
    if not fit.completed:
        return []
    used = fit.completed[0].data.frame.loc[fit.rows, list(columns)].dropna().index
    gaps = {name: rows for name in columns if (rows := int(fit.data[name].loc[used].isna().sum()))}
    said = listing(
        f"{numbers.percent(100 * rows / len(used))} of {fit.data.label(name)} is imputed ({rows:,} of "
        f"{fit.data.count(len(used))})"
        for name, rows in gaps.items()
    )
    return [Note(f"Here {said}. {ASSUMPTION}", max(gaps.values()) > NOTABLE * len(used))] if gaps else []


def _outcomes(fit: Fit, found: Losses) -> str:
    """The outcome in those kept and those lost, if most of the lost have one."""
    values = fit.data[fit.spec.status or fit.spec.outcome.column]
    known = values.notna().to_numpy()
    if known[found.incomplete].mean() < 0.5 or fit.response.categories or fit.spec.exposure_time:
        return ""
    y = (as_factor(values).isin(fit.response.event) if fit.response.event else values).to_numpy(float)
    weights = fit.data[fit.spec.weights].to_numpy() if fit.spec.weights else np.ones(len(y))
    means = [
        np.average(y[rows], weights=weights[rows]) for rows in (found.complete, found.incomplete & known)
    ]
    if fit.response.event:
        kept, lost = (numbers.percent(100 * each) for each in means)
        return f"{capital(outcome_label(fit))} occurred in {kept} of those kept and {lost} of those left out."
    kept, lost = map(numbers.number, means)
    return f"Mean {outcome_label(fit)} is {kept} in those kept and {lost} in those left out."


def _complete_cases(fit: Fit) -> Fit:
    return fit_alike(fit, replace(fit.spec, imputation=None))


def _alone(fit: Fit, compared: Comparison | None) -> tuple[str, str]:
    """What the complete cases give, and a sentence if the pooled estimate lies outside their interval."""
    with suppress(CovaryError):  # the complete cases may be too few
        if compared:
            plain = _complete_cases(fit)
            estimate = single_figure(plain, compared)
            clause = wording.effect_clause(plain, estimate, wording.sides(plain, compared))
            average = ", on average" * bool(fit.spec.partners(compared.column))
            cases, pooled = count(plain.n, "complete case"), single_figure(fit, compared).estimate
            outside = pooled < estimate.conf_low or pooled > estimate.conf_high
            return (
                f"In the {cases} alone{average}, {clause} {wording.interval_clause(plain, estimate)}.",
                f"The imputation matters: this lies outside the interval of the {cases}." * outside,
            )
    return "", ""


def _imputed(fit: Fit, found: Losses, alone: str) -> str:
    if not found.imputable.any():
        return "Imputation is on, but the model's variables lack no value that it can impute."
    others = int((found.imputable & found.complete).sum())
    said = (
        f"Missing values were imputed {len(fit.completed)} times in {found.imputable.sum():,} of "
        f"{fit.data.count(fit.n)}{f' (in {others:,}, only a mediator)' if others else ''}, and the results "
        "pooled."
    )
    return prose(said, alone, ASSUMPTION)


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
    data = with_column(data, by := free_name(data, "missing values"), group).keeping(codes >= 0)
    blocks = table_one_view(data, tuple(listed), by, "auto", None, None, sampling=fit.spec.weights)
    title = f"{capital(data.nouns)} with every value, beside those that lack one"
    return [replace(each, title=title) for each in blocks if isinstance(each, Table)]


def beside_complete_cases(fit: Fit, compared: Comparison | None) -> list[Block]:
    plain, blocks = None, list[Block]()
    try:
        plain = _complete_cases(fit)
        if compared:
            blocks.append(_both(fit, plain, compared))
    except CovaryError as refusal:
        blocks.append(Note(f"The complete cases alone give no estimate. {refusal}"))
    pooled, alone = fit.coefficients, effects.estimates(plain.coefficients) if plain else {}
    level, rows = effects.ci_level(fit), []
    for name, estimate in effects.estimates(pooled).items():
        if (column := fit.layout.named[name]).term:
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
    table = Table(
        "Pooled and complete-case estimates",
        pd.DataFrame(rows, columns=headings),
        values.reset_index(),
        caption,
    )
    return [*blocks, table] if rows else blocks


def _both(fit: Fit, plain: Fit, compared: Comparison) -> Figure:
    rows = [
        effects.forest_row(fit, f"Imputed, {fit.data.count(fit.n)}", single_figure(fit, compared)),
        effects.forest_row(fit, f"Complete cases, {plain.n:,}", single_figure(plain, compared), colour=GREY),
    ]
    assert isinstance(fit, PooledFit)
    share = float(fit.missing_information(effect_gradient(fit, compared)))
    caption = f"Its fraction of missing information is {numbers.percent(100 * share)}."
    return Figure(
        f"{comparison_title(fit, compared)}, with and without imputation",
        (effects.effect_forest(fit, rows),),
        caption,
    )


def _drawn(
    fit: Fit, title: str, caption: str, charts: Callable[[Imputed, str], Iterator[Chart]]
) -> list[Block]:
    """The columns with most imputed values."""
    assert isinstance(fit, PooledFit)
    cells = fit.imputed.cells
    names = sorted(
        (name for name in cells if cells[name].trace is not None), key=lambda n: -len(cells[n].places)
    )
    drawn = tuple(chart for name in names[:_MOST_DRAWN] for chart in charts(fit.imputed, name))
    caption = prose(caption, cut_note(len(names), _MOST_DRAWN, "columns"))
    return [Figure(title, drawn, caption)] if drawn else [Note("No value was imputed.")]


def observed_and_imputed(fit: Fit, compared: Comparison | None) -> list[Block]:
    caption = (
        "All imputations together. The two may differ, as far as the incomplete rows differ in other ways: "
        "ask whether the difference is believable."
    )
    return _drawn(fit, "Observed and imputed values", caption, _distributions)


def _distributions(imputed: Imputed, name: str) -> Iterator[Chart]:
    data, values = imputed.data, as_numbers(imputed.data, name)
    groups = (seen := values[~np.isnan(values)], imputed.cells[name].values.ravel())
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
        yield Chart(*axes, bars, title, max(260, 110 + 24 * len(levels)))
        return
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
    yield Chart(Axis(capital(data.title(name))), Axis("Share of values (%)"), marks, title, 260)


def _shares(codes: Ints, levels: int) -> Floats:
    return 100 * np.bincount(codes, minlength=levels) / len(codes)


def traces(fit: Fit, compared: Comparison | None) -> list[Block]:
    caption = (
        f"The thin lines are the first {min(len(fit.completed), _MOST_CHAINS)} imputations, and the heavy "
        "one is the mean of all. They should mingle, with no trend in the later rounds."
    )
    return _drawn(fit, "The chains, round by round", caption, _trace)


def _trace(imputed: Imputed, name: str) -> Iterator[Chart]:
    trace, rounds = imputed.cells[name].trace, np.arange(1.0, ROUNDS + 1)
    assert trace is not None
    first = np.c_[trace[:_MOST_CHAINS], np.full(len(trace[:_MOST_CHAINS]), np.nan)]
    marks = [
        Line(np.tile(np.r_[rounds, np.nan], len(first)), first.ravel(), BLUE, width=1, opacity=0.45),
        Line(rounds, trace.mean(axis=0), ORANGE),
    ]
    y = "Mean place among levels" if imputed.data.kinds[name] == "factor" else "Mean imputed value"
    yield Chart(Axis("Round"), Axis(y), marks, capital(imputed.data.label(name)), 240)


PARTS: dict[str, Callable[[Fit, Comparison | None], list[Block]]] = {
    "Estimates": beside_complete_cases,
    "Who lacks values": who_was_lost,
    "Imputed values": observed_and_imputed,
    "Chains": traces,
}


def report(fit: Fit, compared: Comparison | None) -> list[Block]:
    found = losses(fit.data, fit.spec)
    if fit.completed and found.imputable.any():
        return [block for view in PARTS.values() for block in view(fit, compared)]
    return who_was_lost(fit, compared) if found.is_notable else []

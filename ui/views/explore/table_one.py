"""Table 1, with a plot of the standardised differences."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.data.dataset import Dataset
from engine.data.edit import column_of
from engine.data.levels import event_level
from engine.designs import person_of, repeated_person
from engine.errors import CovaryError
from engine.explore.groups import MOST_GROUPS, says_little, summarisable
from engine.explore.model_groups import with_model_groups
from engine.explore.table_one import IMBALANCE, Characteristic, TableOne, table_one
from engine.imputation.gaps import usable_rows
from engine.inference.comparison import Comparison
from engine.model.fit import Fit
from engine.model.spec import ModelSpec
from engine.study import Study
from engine.text import count, listing
from ui.views import numbers, plots
from ui.views.blocks import Block, Figure, Finding, Help, Table
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Chart, Mark, Points, Rule
from ui.views.comparison import comparison_of
from ui.views.data.questions import doubt_cautions
from ui.views.effects import capital

# `None` follows the analysis; an empty name for `BY` asks for no groups.
SUMMARIES = {"auto": "By skewness", "mean": "Mean (SD)", "median": "Median (quartiles)"}
COLUMNS = Setting[tuple[str, ...] | None]("explore.table.columns", None)
BY = Setting[str | None]("explore.table.by", None)
SUMMARY = Setting("explore.table.summary", "auto", among=SUMMARIES)
ANALYSED = Setting("explore.table.analysed", True)
WEIGHTED = Setting("explore.table.weighted", True)

_WITHOUT_A_MODEL, _LONGEST_PREFIX = 12, 24
_HELP = Help(
    "A standardised difference is the gap between two groups in standard deviations. Unlike a P value it "
    "does not grow with the sample. Beyond 0.1 the groups are commonly called unbalanced.",
    "A variable can confound only if it is related to both the exposure and the outcome, and is not an "
    "effect of the exposure. Differences use means even where a median is shown.",
)


def chosen_columns(
    study: Study, setting: Setting[tuple[str, ...] | None], default: list[str]
) -> tuple[str, ...]:
    """A setting's columns or else the default ones, as far as the data still have them."""
    stored, offered = study[setting], set(summarisable(study.data))
    return tuple(name for name in dict.fromkeys(default if stored is None else stored) if name in offered)


def analysis_columns(study: Study) -> list[str]:
    """The outcome, predictors and mediators; without any predictor, the first few telling columns too."""
    model = study.analysis.model
    named = []
    if model:
        sets = model.strata if study.analysis.design == "matched" else ()
        design = (person_of(model), model.frequency, model.non_events, model.weights, model.sampling_strata)
        named = [name for name in model.columns if name not in (*design, *sets)]
    offered = [] if model and model.predictors else summarisable(study.data)
    others = islice((name for name in offered if not says_little(study.data[name])), _WITHOUT_A_MODEL)
    return [*named, *study.analysis.mediators, *(list(others) or offered[:_WITHOUT_A_MODEL])]


def table_columns(study: Study) -> tuple[str, ...]:
    """The outcome is no characteristic, so by default it is listed only if nothing else would be."""
    by, model = table_groups(study), study.analysis.model
    columns = [name for name in analysis_columns(study) if name != by]
    outcome = (*model.outcomes, *study.analysis.periods) if model else ()
    chosen = chosen_columns(study, COLUMNS, [name for name in columns if name not in outcome] or columns)
    return tuple(name for name in chosen if name != by)


def table_groups(study: Study) -> str | None:
    """The column to group by: the user's, or else the exposure or, in a matched study, the outcome."""
    offered, model = summarisable(study.data), study.analysis.model
    usual = model.outcome.column if model and model.matched_sets else study.analysis.exposure
    wanted = () if study[BY] == "" else (study[BY], usual)
    return next((name for name in wanted if name in offered), None)


def _measurement(each: Characteristic, median: bool) -> list[str]:
    overall = each.summary.iloc[:, 0]
    size = np.nan_to_num(overall[["mean", "sd"]].abs().max())
    places = max(numbers.decimals(size), numbers.decimals(overall["sd"], 2))
    parts = each.summary.loc[["median", "q1", "q3"] if median else ["mean", "sd"]]
    if median and (parts.fillna(0) % 1 == 0).all(axis=None):
        places = 0
    form = "{} ({} to {})" if median else "{} ({})"
    return [
        numbers.NONE if np.isnan(cell[0]) else form.format(*(numbers.fixed(part, places) for part in cell))
        for cell in parts.to_numpy().T
    ]


def _amount(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 or amount % 1 == 0 else f"{amount:.3g}"


def _amounts(each: Characteristic, table: TableOne) -> pd.DataFrame:
    """The counts beside the percentages: in a survey, the unweighted ones."""
    return each.counts if table.sampling and each.counts is not None else each.summary


def _shares(each: Characteristic, table: TableOne, level: str) -> list[str]:
    shares = 100 * each.summary.loc[level] / each.summary.sum()
    form = "{1}" if each.varies else "{} ({})"
    return [
        numbers.NONE if np.isnan(share) else form.format(_amount(rows), numbers.percent(share))
        for rows, share in zip(_amounts(each, table).loc[level], shares, strict=True)
    ]


def _rows(data: Dataset, table: TableOne, each: Characteristic, summary: str, unit: str) -> list[list[str]]:
    title, levels = capital(data.title(each.column)), list(each.summary.index)
    difference = numbers.fixed(each.difference, 2)
    shares = f"% of a person's {'time' if table.weight else 'rows'}" if each.varies else f"{unit} (%)"
    if not each.categorical:
        median = summary == "median" or (summary == "auto" and each.skewed)
        if each.varies:
            title += ", each person's average"
        title += ", median (quartiles)" if median else ", mean (SD)"
        rows = [[title, *_measurement(each, median), difference]]
    elif len(levels) == 2 and event_level(levels) == levels[1]:
        title += "" if levels[1].casefold() in ("yes", "true") else f" = {levels[1]}"
        rows = [[f"{title}, {shares}", *_shares(each, table, levels[1]), difference]]
    else:
        rows = [[f"{title}, {shares}", *[""] * len(each.missing), difference]]
        rows += [[f"  {level}", *_shares(each, table, level), ""] for level in levels]
    if each.missing[0]:
        rows.append(["  Missing", *(f"{number:,}" for number in each.missing), ""])
    return rows


def _values(data: Dataset, table: TableOne, names: list[str], unit: str) -> pd.DataFrame:
    """The table for download: one number to a cell, unrounded."""
    rows: list[list[object]] = [["Total", "", unit, *table.sizes, np.nan]]
    for each in table.characteristics:
        found: list[list[object]] = []
        for name, cells in each.summary.iterrows():
            if each.categorical:
                found += [
                    [name, unit, *_amounts(each, table).loc[str(name)]],
                    [name, "%", *(100 * cells / each.summary.sum())],
                ]
            else:
                found.append(["", name, *cells])
        found.append(["", "people missing" if table.person else "rows missing", *each.missing])
        title = data.title(each.column)
        rows += [[title, *row, np.nan if place else each.difference] for place, row in enumerate(found)]
    return pd.DataFrame(
        rows, columns=["Characteristic", "Level", "Statistic", *names, "Standardised difference"]
    )


def _about_people(data: Dataset, table: TableOne) -> Iterator[str]:
    yield f"They come from {count(int(table.sizes[0]), 'person')}, each counted once."
    if table.by and sum(table.sizes[1:]) > table.sizes[0]:
        yield (
            f"{capital(data.label(table.by))} changes between a person's rows, so they count in each group "
            "that they have a row in, with those rows."
        )
    if changing := [data.label(each.column) for each in table.characteristics if each.varies]:
        weighted = f", weighted by {data.label(table.weight)}" if table.weight else ""
        yield (
            f"For {listing(changing, 12)}, which can change between rows, the figures are of each person's "
            f"average over their rows{weighted}, and not of a first visit."
        )


def _table(data: Dataset, table: TableOne, summary: str, sample: str) -> Table:
    label = capital(data.label(table.by or ""))
    weight = "" if table.person else table.weight or ""
    unit = data.units.get(weight) or data.label(weight) or "n"
    # A bare "yes" or "≤3" says little as a heading, but a long label is left to the title.
    prefix = f"{label}{' ' if label.endswith('?') else ': '}" if len(label) <= _LONGEST_PREFIX else ""
    names = [
        group if group[:1].isalpha() and group.casefold() not in ("no", "yes") else capital(prefix + group)
        for group in table.groups
    ]
    names = ["Total" if "All" in names else "All", *names]
    headings = [f"{name} ({unit} = {_amount(size)})" for name, size in zip(names, table.sizes, strict=True)]
    rows = [row for each in table.characteristics for row in _rows(data, table, each, summary, unit)]
    cells = pd.DataFrame(rows, columns=["Characteristic", *headings, "Standardised difference"])
    caption = [sample, *table.notes]
    if table.sampling:
        caption.append(f"Counts are of rows; all other figures are weighted by {table.sampling}.")
    if table.person:
        caption += _about_people(data, table)
    elif table.weight:
        caption.append(f"Each row is weighted by its {unit}, as in the model's rates.")
    if any(each.categorical and each.missing[0] for each in table.characteristics):
        caption.append("Percentages are of those with a value.")
    if table.sets and table.groups[1:]:
        caption.append(
            f"The differences are within matched sets ({listing(map(data.label, table.sets))}), so sets that "
            "lie in one group take no part in them. The other figures count everyone equally."
        )
    signed = any(not each.categorical or len(each.summary) == 2 for each in table.characteristics)
    pair = [names[1 + table.groups.index(group)] for group in table.between or table.groups]
    if len(pair) > 2:
        caption.append("The difference is the largest between any two groups.")
    elif table.groups[2:]:
        caption.append(f"The difference is between “{pair[1]}” and “{pair[0]}”.")
    if len(pair) == 2 and signed:
        caption.append(f"A positive difference is a higher mean or share in “{pair[1]}”.")
    title = f"Table 1. Characteristics by {data.label(table.by)}" if table.by else "Table 1. Characteristics"
    shown = slice(None if table.groups[1:] else -1)
    return Table(
        title, cells.iloc[:, shown], _values(data, table, names, unit).iloc[:, shown], " ".join(caption)
    )


def _balance(data: Dataset, sizes: pd.Series) -> Figure:
    reach = 1.08 * max(2 * IMBALANCE, sizes[np.isfinite(sizes)].max(), key=np.nan_to_num)
    x, y = np.minimum(sizes.to_numpy(), reach), np.arange(len(sizes))
    marks: list[Mark] = [
        Rule("x", IMBALANCE),
        plots.crossbars(y, 0, x, GREY, width=1),
    ]
    hover = np.array([f"{data.label(str(name))}: {numbers.fixed(size, 2)}" for name, size in sizes.items()])
    for colour, side in ((ORANGE, x > IMBALANCE), (BLUE, x <= IMBALANCE)):
        marks.append(Points(x[side], y[side], colour, size=11, hover=hover[side].tolist()))
    axis = plots.categories([capital(data.label(name)) for name in sizes.index], reverse=True, width=60)
    title = "Size of the standardised difference"
    chart = Chart(Axis(title, range=(-0.02 * reach, 1.03 * reach)), axis, marks, height=110 + 26 * len(sizes))
    return Figure("Balance between the groups", (chart,), f"The dashed line is at {IMBALANCE}.")


def _finding(data: Dataset, table: TableOne, sizes: pd.Series) -> Finding:
    if table.by is None or sizes.empty:
        unit = data.noun if table.sizes[0] == 1 else data.nouns
        if table.weight:
            unit = data.label(table.weight)
        return Finding(f"The table describes {_amount(table.sizes[0])} {'people' if table.person else unit}.")
    apart = sizes[sizes > IMBALANCE]
    who = f"the {len(table.groups)} groups of {data.label(table.by)}"
    if table.between and table.groups[2:]:
        who = f"the groups compared, {data.label(table.by)} {' vs '.join(table.between[::-1])},"
    who = f"Within matched sets, {who}" if table.sets else capital(who)
    if apart.empty and table.person and sum(table.sizes[1:]) > table.sizes[0]:
        return Finding(
            f"{who} share people, so they are bound to look alike. That does not show that they are balanced."
        )
    if apart.empty:
        return Finding(
            f"{who} are alike in these variables: no standardised difference is above {IMBALANCE}."
        )
    most = listing(f"{data.label(str(name))} ({numbers.fixed(size, 2)})" for name, size in apart[:3].items())
    return Finding(
        f"{who} differ{' most' if len(apart) > 3 else ''} in {most}.",
        f"The figures are standardised differences; {len(apart)} of {len(sizes)} "
        f"{'is' if len(apart) == 1 else 'are'} above {IMBALANCE}."
        if len(sizes) > 1
        else f"The figure is a standardised difference, and is above {IMBALANCE}.",
    )


def table_one_view(
    data: Dataset,
    columns: tuple[str, ...],
    by: str | None,
    summary: str,
    model: ModelSpec | None,
    weight: str | None,
    exposure: tuple[Fit, Comparison] | None = None,
    sampling: str | None = None,
    person: str | None = None,
    sets: tuple[str, ...] = (),
    interval: tuple[str, str] | None = None,
) -> list[Block]:
    """On the rows that any `model` can use. If `by` is an `exposure` with groups, they are the
    model's, and the differences are those of its comparison. A row with an `interval` counts by its length,
    so that it does not matter how a person's follow-up is split."""
    between = None
    if interval:
        start, stop = (column_of(data, name, "numeric") for name in interval)
        weight = f"{interval[1]} − {interval[0]}"
        data = replace(data, frame=data.frame.assign(**{weight: (stop - start).clip(0)}))
    if exposure:
        fit, compared = exposure
        data = with_model_groups(data, fit, compared.column)
        between = (compared.low_name, compared.high_name)
    sample = f"All {data.count(len(data.frame))} after preparation."
    if model and (keep := usable_rows(data, model)[0]).any() and not keep.all():
        needed = dict.fromkeys(filter(None, [*columns, by, weight, sampling, person, *sets]))
        data = replace(data, frame=data.frame.loc[keep, list(needed)])
        sample = f"The model's {data.count(int(keep.sum()))}, of {len(keep):,} after preparation."
    table = table_one(data, columns, by, weight, between, sampling, person, sets)
    sizes = table.differences.abs().dropna().sort_values(ascending=False, kind="stable")
    blocks: list[Block] = [_finding(data, table, sizes), _table(data, table, summary, sample)]
    return [*blocks, _balance(data, sizes), _HELP] if len(sizes) else blocks


def _grouped_exposure(study: Study, by: str | None) -> tuple[Fit, Comparison] | None:
    if by is None or by != study.analysis.exposure:
        return None
    try:
        fit, compared = study.fit, comparison_of(study)
    except CovaryError:  # the data can be described even where the model cannot be fitted
        return None
    return (fit, compared) if 0 < len(fit.groups(by)) <= MOST_GROUPS else None


def report(study: Study, everyone: Dataset | None = None) -> list[Block]:
    """`everyone` is described whole, in place of the study's rows."""
    columns, model = table_columns(study), study.analysis.model
    if not columns:
        return []
    person = repeated_person(study.analysis)
    sets = model.matched_sets if model and not (model.weights or person) else ()
    # Rows with an exposure time are often cells of a table, not people.
    weight = model.exposure_time if model and study[WEIGHTED] and not (model.weights or sets) else None
    by = table_groups(study)
    blocks = study.cached(
        table_one_view,
        everyone or study.data,
        columns,
        by,
        study[SUMMARY],
        model if study[ANALYSED] and not everyone else None,
        weight,
        exposure=_grouped_exposure(study, by),
        sampling=model.weights if model else None,
        person=person,
        sets=sets,
        interval=(model.start, model.outcome.column) if model and model.start and person else None,
    )
    return [*doubt_cautions(study, (*columns, by) if by else columns), *blocks]

"""The path from the rows uploaded to the rows analysed, and the pattern of missing values."""

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.data.dataset import Dataset
from engine.designs import repeated_person
from engine.explore.missing import MissingPattern, missing_pattern, traced_flow
from engine.imputation.gaps import usable_rows
from engine.imputation.losses import losses
from engine.model.spec import ModelSpec
from engine.prepare.recipe import Trace
from engine.study import Study
from engine.text import count
from ui.views import numbers, plots
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, prose
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Bars, Chart
from ui.views.data.prepare import traced
from ui.views.effects import capital

EVERY_COLUMN = Setting("explore.missing.every_column", False)

_MOST_PATTERNS, _MOST_COLUMNS = 10, 15
_HELP = Help(
    "Without imputation, a model uses only the rows that have a value for every one of its variables. "
    "That loses precision, and it can bias the result if whether a value is missing depends on the outcome.",
    "“Only this one missing” counts the rows that would come back if that variable were left out.",
)


def flow_view(done: Trace, model: ModelSpec | None, people: Trace | None = None) -> list[Block]:
    columns = model.columns if model else ()
    flow, data = traced_flow(done, columns, people, model), (people or done).data
    first, last = int(flow["remaining"].iloc[0]), int(flow["remaining"].iloc[-1])
    fate = "analysed" if model else "kept"
    filled = ""
    if model and model.imputation:
        filled = f"A missing value is imputed in {data.count(int(losses(data, model).imputable.sum()))}."
    if first == last and not data.renumbered:
        return [Finding(f"All {count(first, 'row')} in the file are {fate}.", filled)]
    labelled = {f"No value for {name}": f"No value for {data.label(name)}" for name in columns}
    flow["stage"] = flow["stage"].replace(labelled)
    worst = flow.loc[flow["removed"].idxmax()]
    total = (people or done).total
    share = "all" if last == total else numbers.share(last, total)
    if people:
        rows = count(len(people.source.counted.table.frame), "row") if people.source.counted else ""
        text = f"The table's {rows} stand for {total:,} people, of whom {share} are {fate}."
    elif data.reshaped:
        text = f"The file's {count(first, 'row')} become {total:,}, of which {share} are {fate}."
    else:
        text = f"Of {count(first, 'row')} in the file, {share} are {fate}."
    loss = f"The largest loss is {data.count(int(worst['removed']))}, at “{worst['stage']}”."
    finding = Finding(text, prose(loss if worst["removed"] else "", filled))
    flow.loc[len(flow)] = [f"{data.nouns.capitalize()} {fate}", 0, last]
    places, left, removed = np.arange(len(flow)), flow["remaining"], flow["removed"]
    stages = plots.categories(flow["stage"].tolist(), reverse=True, width=48)
    bars = [
        Bars(places, left, BLUE, "Remaining", horizontal=True, opacity=0.6),
        Bars(places, removed, ORANGE, "Left out", base=left, horizontal=True),
    ]
    beside = {place: f"−{lost:,}" if lost else f"{left[place]:,}" for place, lost in removed.items()}
    chart = Chart(Axis(data.nouns.capitalize()), stages, bars, height=110 + 40 * len(flow), beside=beside)
    values = flow.set_axis(["Stage", "Left out", "Remaining"], axis=1)
    cells = values.assign(Remaining=left.map("{:,}".format))
    cells["Left out"] = ["", *removed[1:-1].map("{:,}".format), ""]
    caption = "A row that lacks several values is counted once, under the first." if columns else ""
    table = Table("Flow of rows", cells, values, caption, strong=(0, len(flow) - 1))
    return [finding, Figure(f"From the file to the {data.nouns} {fate}", (chart,)), table]


def _grid(found: MissingPattern) -> Figure:
    shown = found.patterns.iloc[:_MOST_PATTERNS]
    shown = shown.loc[:, shown.any()].iloc[:, :_MOST_COLUMNS]
    marks = []
    for absent, name, colour, opacity in ((False, "Present", GREY, 0.2), (True, "Missing", ORANGE, 0.9)):
        y, x = np.nonzero(shown.to_numpy() == absent)
        hover = [f"{shown.columns[place]}: {name.lower()}" for place in x]
        marks.append(
            Bars(x, np.full(len(x), 0.86), colour, name, 0.96, y - 0.43, opacity=opacity, hover=hover)
        )
    unseen = found.patterns.iloc[: len(shown)].sum(axis=1) - shown.sum(axis=1)
    sizes = [
        count(rows, "row") + (f" (lacking {more:,} more)" if more else "")
        for rows, more in zip(found.rows, unseen, strict=False)
    ]
    axes = plots.categories(list(shown.columns), width=14), plots.categories(sizes, reverse=True)
    caption = "Each line is one combination of missing values, the commonest first."
    if shown.shape != found.patterns.shape:
        lines, width = shown.shape
        ways, variables = found.patterns.shape
        caption += f" Shown are {lines} of {ways:,} combinations and {width} of {variables:,} variables."
    chart = Chart(*axes, marks, height=120 + 28 * len(shown))
    return Figure("Which values are missing together", (chart,), caption)


def missing_view(data: Dataset, columns: tuple[str, ...]) -> list[Block]:
    found, variables = missing_pattern(data, columns), count(len(columns), "variable")
    if found.columns.empty:
        return [Finding(f"No value is missing in the {variables}.")]
    missing = found.columns["missing"]
    complete = numbers.share(found.complete, found.n)
    finding = Finding(
        f"{complete} of {data.count(found.n)} have a value for all {variables}.",
        f"Most often missing is {data.label(missing.index[0])}, in {data.count(int(missing.iloc[0]))}.",
    )
    values = pd.DataFrame(
        {"Variable": missing.index, "Missing": missing, "Only this one missing": found.columns["alone"]}
    )
    cells = values.assign(
        Variable=[capital(data.label(name)) for name in missing.index],
        Missing=[numbers.share(m, found.n) for m in missing],
    )
    grid = [_grid(found)] if len(missing) > 1 else []
    return [finding, *grid, Table("Missing values", cells, values), _HELP]


def _people_left(data: Dataset, model: ModelSpec, person: str) -> Note:
    everyone, left = data[person].nunique(), data[person][usable_rows(data, model)[0]].nunique()
    share = "all" if left == everyone else f"{left:,} of the"
    return Note(f"The rows analysed come from {share} {everyone:,} people in the prepared data.")


def report(study: Study) -> list[Block]:
    """The flow of rows."""
    model, person = study.analysis.model, repeated_person(study.analysis)
    flow = study.cached(flow_view, traced(study), model, study.people)
    return [*flow, study.cached(_people_left, study.data, model, person)] if model and person else flow

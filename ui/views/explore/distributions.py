"""Each variable on its own."""

import numpy as np
import pandas as pd

from engine import progress
from engine.data.dataset import Dataset
from engine.data.numbering import row_name
from engine.explore.distribution import FENCE, Distribution, distribution
from engine.explore.groups import as_groups, is_categorical
from engine.text import count, listing
from ui.views import numbers, plots
from ui.views.blocks import Block, Figure, Finding, Help, Table
from ui.views.chart import BLUE, GOLD, ORANGE, Axis, Bars, Chart, Mark, Points, Rule
from ui.views.effects import capital
from ui.views.labels import wrapped

HEIGHT = 250
_MOST_MARKED = 100
_NOTHING = "No variable shown has an extreme value or a wide gap."
_SUMMARY = {"mean": "Mean", "sd": "SD", "min": "Lowest", "q1": "Lower quartile", "median": "Median"}
_SUMMARY |= {"q3": "Upper quartile", "max": "Highest", "missing": "Missing", "skewness": "Skewness"}
_HELP = Help(
    f"An extreme value lies more than {FENCE:g} interquartile ranges beyond a quartile. It may be a "
    "typing error, a code for a missing value, or simply the tail of a skewed variable. Check it against "
    "the records; do not delete it for being extreme.",
    "A gap is an empty stretch of at least a quarter of the range. It can mean two kinds of subject, or "
    "two units of measurement, and a fitted line across it rests on no data.",
)


def _value(number: float) -> str:
    return f"{number:z,.0f}".replace("-", "−") if number % 1 == 0 else numbers.number(number, 4)


def _cell(number: float) -> str:
    """A value of the data, as it would be found there."""
    return _value(number) if number % 1 == 0 else f"{number:.6g}".replace("-", "−")


def _histogram(data: Dataset, found: Distribution) -> Chart:
    marked = found.extremes[np.isfinite(found.extremes)][:_MOST_MARKED]
    marks: list[Mark] = [Rule("x", gap.low, colour=GOLD, until=gap.high) for gap in found.gaps]
    marks.append(plots.bins(found.edges, found.counts, 0.94, opacity=0.7))
    if len(marked):
        marks.append(
            Points(marked, np.zeros(len(marked)), ORANGE, size=8, symbol="diamond", rows=marked.index)
        )
    across = Axis(wrapped(capital(data.title(found.column)), 44))
    return Chart(across, Axis(data.nouns.capitalize()), marks, capital(data.label(found.column)), HEIGHT)


def _bars(data: Dataset, column: str) -> Chart:
    counts = as_groups(data, column).value_counts(sort=False)
    shares: dict[float, str] = dict(enumerate(map(numbers.percent, 100 * counts / counts.sum())))
    bars = Bars(np.arange(len(counts)), counts.to_numpy(), BLUE, horizontal=True, opacity=0.7)
    levels = plots.categories(list(counts.index), reverse=True, width=18)
    height = max(HEIGHT, 70 + 20 * len(counts))
    return Chart(Axis(data.nouns.capitalize()), levels, [bars], capital(data.label(column)), height, shares)


def _remarks(found: Distribution, data: Dataset) -> str:
    remarks = [
        f"No value between {_cell(gap.low)} and {_cell(gap.high)} ({gap.below:,} below, {gap.above:,} above)."
        for gap in found.gaps
    ]
    if len(found.extremes):
        farthest = (
            f"{_cell(value)} in row {row_name(data, row)}" for row, value in found.extremes[:3].items()
        )
        lead = ", the farthest" if len(found.extremes) > 3 else ":"
        remarks.insert(0, f"{count(len(found.extremes), 'extreme value')}{lead} {listing(farthest)}.")
    return " ".join(remarks)


def _summaries(data: Dataset, found: list[Distribution]) -> Table:
    values = pd.DataFrame([each.summary for each in found]).rename(columns=_SUMMARY)
    cells = values.map(_value)
    cells["Skewness"] = [numbers.fixed(skewness, 1) for skewness in values["Skewness"]]
    for table in (values, cells):
        table.insert(0, "Variable", [capital(data.title(each.column)) for each in found])
    return Table("Numeric variables", cells, values)


def distributions_view(data: Dataset, columns: tuple[str, ...], guarded: bool = True) -> list[Block]:
    """The remarks name single rows, so they are `guarded` in a report. On screen they are a plain table."""
    found = {
        name: distribution(data, name) for name in progress.each(columns) if not is_categorical(data, name)
    }
    charts = tuple(_histogram(data, found[name]) if name in found else _bars(data, name) for name in columns)
    causes = {
        "Extreme values in {}.": [data.label(name) for name, each in found.items() if len(each.extremes)],
        "A wide gap in {}.": [data.label(name) for name, each in found.items() if each.gaps],
    }
    text = " ".join(form.format(listing(names, 5)) for form, names in causes.items() if names)
    finding = Finding(text, tone="look") if text else Finding(_NOTHING)
    caption = "Diamonds mark extreme values, and shading marks gaps." if text else ""
    blocks: list[Block] = [finding, Figure("Distributions", charts, caption, columns=3)]
    remarks = [(capital(data.title(name)), _remarks(each, data)) for name, each in found.items()]
    if text:
        cells = pd.DataFrame([row for row in remarks if row[1]], columns=["Variable", "What stands out"])
        blocks.append(Table("Values to check", cells, individual=guarded))
    return [*blocks, _summaries(data, list(found.values())), _HELP] if found else blocks

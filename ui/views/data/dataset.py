"""The open dataset at a glance: its size, its columns and what is still in doubt."""

import pandas as pd

from engine.data.dataset import Dataset, Kind
from engine.data.doubts import doubts
from engine.examples import EXAMPLES
from engine.study import Study
from engine.text import count, listing
from ui.views.blocks import Block, Finding, Note, Table, cautions
from ui.views.data.questions import open_doubts
from ui.views.numbers import NONE, share

_KINDS: dict[Kind, str] = {"numeric": "Number", "factor": "Category", "date": "Date", "text": "Text"}
_PREVIEW_ROWS, _PREVIEW_CELLS = 1_000, 50_000


def overview(source: Dataset, data: Dataset) -> list[Block]:
    """`source` is the data as read, and `data` what the recipe makes of it."""
    rows, columns = data.frame.shape
    size = count(rows, "row") if rows == len(source.frame) else f"{rows:,} of {len(source.frame):,} rows"
    if data.reshaped:
        size = f"{count(len(source.frame), 'row')}, reshaped to {count(rows, 'row')}"
    text = f"{source.name}: {size} and {count(columns, 'column')}."
    absent = rows - data.frame.count()
    if not absent.any():
        return [Finding(text, "No value is missing.")]
    gaps, most = int((absent > 0).sum()), f"{absent.idxmax()}, for {count(int(absent.max()), 'row')}"
    where = f"in {gaps:,} columns, most of all in" if gaps > 1 else "only in"
    return [Finding(text, f"Values are missing {where} {most}.")]


def credit(source: Dataset) -> list[Block]:
    example = EXAMPLES.get(source.name)
    if example is None or example.data != source:
        return []
    return [Note(f"{example.credit}. Licence: {example.licence}.")]


def preview(data: Dataset) -> pd.DataFrame:
    """The first rows, with dates free of a time that is always midnight."""
    head = data.frame.head(min(_PREVIEW_ROWS, _PREVIEW_CELLS // data.frame.shape[1])).copy()
    for name in data.columns("date"):
        if head[name].dt.normalize().equals(head[name]):
            head[name] = head[name].dt.date
    return head.rename_axis(None)


def column_table(data: Dataset) -> list[Block]:
    total, missing = len(data.frame), data.frame.isna().sum()
    cells = {
        "Column": list(data.kinds),
        "Label": ["" if data.title(name) == name else data.title(name) for name in data.kinds],
        "Type": [_KINDS[kind] for kind in data.kinds.values()],
        "Values": [_values(data[name], kind) for name, kind in data.kinds.items()],
        "Missing": [share(rows, total) if rows else "0" for rows in missing],
    }
    return [Table("Columns", pd.DataFrame({name: column for name, column in cells.items() if any(column)}))]


def _values(values: pd.Series, kind: Kind) -> str:
    if not values.count():
        return NONE
    if kind == "factor":
        return listing(values.cat.categories, 4)
    if kind == "text":
        return count(values.nunique(), "different value")
    spelling = "%Y-%m-%d" if kind == "date" else "z.7g"
    ends = (format(end, spelling) for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))


def decisions(study: Study) -> list[str]:
    """The reader's notes on the file, without its doubts about the values."""
    doubted = set(study.cached(doubts, study.source))
    return [note for note in study.source.notes if note not in doubted]


def report(study: Study) -> list[Block]:
    columns = study.analysis.model.columns if study.analysis.model else None
    rows, width = study.source.frame.shape
    return [
        Finding(f"{study.source.name} has {count(rows, 'row')} and {count(width, 'column')}."),
        *credit(study.source),
        *map(Note, decisions(study)),
        *cautions(open_doubts(study, columns)),
    ]

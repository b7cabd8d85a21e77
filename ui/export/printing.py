"""Fits a page's blocks to paper: no help, no rows that were not asked for, no table wider than a sheet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ui.views.blocks import Block, Figure, Help, Note, Table, prose

_MOST_ROWS, _MOST_COLUMNS = 500, 10
_SHOWS_ROWS = "This figure shows individual rows of the data as points."


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:z.{15 if value % 1 == 0 else 7 if abs(value) >= 100 else 4}g}".replace("-", "−")


def _heading(name: object) -> str:
    """A short bracket such as `(95% CI)` stays on one line."""
    return re.sub(r"\([^()]{1,14}\)", lambda bracket: bracket[0].replace(" ", "\xa0"), str(name))


def _tables(table: Table) -> Iterator[Table]:
    """As text, and in several pieces that repeat the first column if it is too wide for one."""
    caption, cells = table.caption, table.cells
    if table.individual:
        cut = f"The first {_MOST_ROWS} of {len(cells):,} rows are given." if len(cells) > _MOST_ROWS else ""
        caption = prose(caption, "This table shows individual rows of the data.", cut)
        cells = cells.head(_MOST_ROWS)
    cells = cells.astype(object).map(_cell).rename(columns=_heading)
    others = np.arange(1, cells.shape[1])
    for piece, places in enumerate(np.array_split(others, -(-len(others) // _MOST_COLUMNS) or 1)):
        title = f"{table.title}, continued" if piece else table.title
        yield replace(table, title=title, cells=cells.iloc[:, [0, *places]], caption=caption.strip())


def for_paper(blocks: Iterable[Block], rows: str) -> Iterator[Block]:
    """`rows` says where individual rows may appear: "none", "points" or "tables"."""
    for block in blocks:
        match block:
            case Help():
                pass
            case Table():
                if not block.cells.empty and (rows == "tables" or not block.individual):
                    yield from _tables(block)
            case Figure(shows_rows=True) if rows == "none":
                yield Note(f"The figure “{block.title}” is left out, because it shows individual rows.")
            case Figure(shows_rows=True):
                yield replace(block, caption=f"{block.caption} {_SHOWS_ROWS}".strip())
            case _:
                yield block

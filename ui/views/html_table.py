"""A `Table` as HTML, for the screen and the report."""

import re
from collections.abc import Iterable
from html import escape

import numpy as np
import pandas as pd

from ui.views.blocks import Table

_LONGEST_NUMBER = 44  # characters; longer cells are prose, which wraps


def is_numeric(cells: Iterable[object]) -> bool:
    """Whether a column of formatted text holds figures, which align on the right."""
    texts = [text for text in map(str, cells) if text]
    figures = sum(text[0] in "0123456789−–+<>∞" and len(text) <= _LONGEST_NUMBER for text in texts)
    return 2 * figures >= len(texts) and max(map(len, texts), default=0) <= _LONGEST_NUMBER


def _breakable(text: object) -> str:
    """Escaped, and free to wrap within a long name."""
    return re.sub(r"\w{20,}", lambda name: name[0].replace("_", "_<wbr>"), escape(str(text)))


def table_html(table: Table, labelled: bool = False) -> str:
    """Leading spaces in the first column indent the row. `labelled` cells carry their column's heading, for a
    screen so narrow that they are set beneath each other."""
    names, cells = table.cells.columns.tolist(), table.cells.to_numpy(object)
    cells = np.where(pd.isna(cells), "", cells)
    kinds = [
        ' class="number"' if place and is_numeric(column) else "" for place, column in enumerate(cells.T)
    ]
    head = "".join(
        f'<th scope="col"{kind}>{_breakable(name)}</th>' for name, kind in zip(names, kinds, strict=True)
    )
    if labelled:
        kinds = [f'{kind} data-label="{escape(str(name))}"' for name, kind in zip(names, kinds, strict=True)]
    rows = []
    for place, (first, *rest) in enumerate(cells.tolist()):
        indent = ' class="indented"' if str(first).startswith(" ") else ""
        body = "".join(
            f"<td{kind}>{_breakable(cell)}</td>" for cell, kind in zip(rest, kinds[1:], strict=True)
        )
        strong = ' class="strong"' if place in table.strong else ""
        rows.append(f'<tr{strong}><th scope="row"{indent}>{_breakable(str(first).strip())}</th>{body}</tr>')
    inside = f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody>"
    return f'<table aria-label="{escape(table.title)}">{inside}</table>'

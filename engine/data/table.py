"""What every format's reader hands on: columns as the file holds them, and what was said about them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..text import listing
from .notes import Fix, Note, quote, quotes
from .options import ReadOptions

# The apostrophe that a CSV export puts before text which a spreadsheet would run as a formula.
GUARD = r"^'('*\s*[=+\-@])"


@dataclass
class Table:
    """Filled in stage by stage. `plain` turns false once a stage does what a usual reader would not.

    `undecided` columns stay text until the user has answered a question about them. `names` are those
    of a grid's columns, with any that were left out.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    columns: dict[str, pd.Series] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    undecided: set[str] = field(default_factory=set)
    once_single: list[str] = field(default_factory=list)
    sheets: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    plain: bool = True

    def repaired(self, note: str) -> None:
        self.notes.append(note)
        self.plain = False

    def leave_out_nested(self, names: list[str]) -> None:
        if names:
            self.repaired(f"Left out {listing(names)}, whose cells are not single numbers, dates or texts.")

    def offer_sheets(self, sentence: str, others: list[str]) -> None:
        """Name the file's other sheets or tables after `sentence`, and offer to open them."""
        if others:
            fixes = [Fix(f"Open {quote(name)}", options=ReadOptions(sheet=name)) for name in others[:3]]
            self.notes.append(Note(f"{sentence} {quotes(others)}.", *fixes))

    def name_columns(self, written: Iterable[str | None], numbered: bool = False) -> list[str]:
        """Distinct, tidy names: the third column is `V3` if it has none, and a second `age` is `age_2`.

        The first column of a `numbered` table is expected to have no name.
        """
        given = list(written)
        bare = (re.sub(GUARD, r"\1", name or "") if self.options.separator else name or "" for name in given)
        tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in bare]
        reserved, names = set(tidy), dict[str, None]()
        for place, name in enumerate(tidy, 1):
            new = stem = name or f"V{place}"
            copy = 1
            while new in names or (new != name and new in reserved):
                copy += 1
                new = f"{stem}_{copy}"
            names[new] = None
        pairs = list(zip(tidy, names, strict=True))
        if repeats := [new for old, new in pairs if old and old != new]:
            self.notes.append(f"Columns that repeat an earlier name are now called {listing(repeats)}.")
        if any(tidy) and (unnamed := [new for old, new in pairs[numbered:] if not old]):
            self.notes.append(f"Columns without a name are called {listing(unnamed)}.")
        self.plain &= given == list(names)
        return list(names)

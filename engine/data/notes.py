"""Notes that carry their remedies."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..text import listing, plain
from .options import ReadOptions
from .steps import Step

DECLARED_WEIGHT = "The file weights its cases by {column}."


@dataclass(frozen=True)
class Fix:
    """One click: `steps` to add to the recipe, or `options` whose set fields change how the file is read.

    Where there are both, either will do.
    """

    label: str
    steps: tuple[Step, ...] = ()
    options: ReadOptions | None = None


class Note(str):
    """A sentence like any other note, with the fixes that answer it."""

    fixes: tuple[Fix, ...]

    def __new__(cls, text: str, *fixes: Fix) -> "Note":
        note = super().__new__(cls, text)
        note.fixes = fixes
        return note


def cell_text(value: object) -> str:
    """A number, a level or a date, without a time of midnight."""
    return value if isinstance(value, str) else plain(value).removesuffix(" 00:00:00")


def quote(cell: str) -> str:
    """A cell's text, short enough for a sentence."""
    return f"“{cell if len(cell) <= 40 else cell[:39] + '…'}”"


def quotes(cells: Iterable[str], most: int = 5) -> str:
    return listing(map(quote, cells), most)

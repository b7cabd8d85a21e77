"""The pieces that a result is shown in. All text is plain: each renderer escapes it for its own medium."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from ui.views.chart import Chart


@dataclass(frozen=True)
class Heading:
    text: str


Tone = Literal["plain", "fine", "unsure", "look"]
VERDICTS: dict[Tone, str] = {
    "plain": "",
    "fine": "Fine",
    "unsure": "Too few data to tell",
    "look": "Worth a look",
}


@dataclass(frozen=True)
class Finding:
    """A result in a sentence or two, with quieter `detail` beneath. A `tone` marks a verdict."""

    text: str
    detail: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Note:
    """Small print or, as a `caution`, something that the reader must not miss."""

    text: str
    caution: bool = False


class Help:
    """Folded away on screen and left out of reports."""

    def __init__(self, *paragraphs: str) -> None:
        self.paragraphs = paragraphs


@dataclass(frozen=True)
class Code:
    """Text in a fixed-width face: an equation, a formula, a diagram."""

    text: str


@dataclass(frozen=True, eq=False)
class Figure:
    """One chart, or several in a grid `columns` wide."""

    title: str
    charts: tuple[Chart, ...]
    caption: str = ""
    columns: int = 2

    @property
    def shows_rows(self) -> bool:
        """Whether single rows of the data are drawn."""
        return any(chart.shows_rows for chart in self.charts)


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` is shown without its index, its first column as the row headings.

    Cells are formatted text; `values`, if given, is the same table at full precision, for download.
    A table of `individual` rows of data keeps its numbers and can be sorted; reports hold it on request.
    `strong` holds the positions of rows to set in bold.
    """

    title: str
    cells: pd.DataFrame
    values: pd.DataFrame | None = None
    caption: str = ""
    individual: bool = False
    strong: tuple[int, ...] = ()

    @property
    def download(self) -> pd.DataFrame:
        return self.cells if self.values is None else self.values


Block = Heading | Finding | Note | Help | Code | Figure | Table


def cautions(notes: Iterable[str]) -> list[Block]:
    """A result's `.notes` as blocks."""
    return [Note(note, caution=True) for note in notes]


def prose(*sentences: str) -> str:
    """Those that are not empty, as one text."""
    return " ".join(filter(None, sentences))

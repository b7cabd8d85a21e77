"""A finished report, as its writers receive it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ui.views import blocks
from ui.views.blocks import Block, Figure

VERDICTS = {tone: word and f"{word}. " for tone, word in blocks.VERDICTS.items()}
SUPPLEMENT = "Supplement"
LONG_TABLE = 18  # rows, beyond which a table may run over a page's end
WIDE_TABLE = 7  # columns, beyond which it is set smaller
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Prose:
    """A paragraph of running text or, as a `reference`, an entry in a bibliography."""

    text: str
    reference: bool = False


Part = Block | Prose
Images = Mapping[Figure, bytes]  # each figure of a report as a PNG file


@dataclass(frozen=True)
class Section:
    """A `supplementary` one lies within the section headed Supplement."""

    title: str
    parts: tuple[Part, ...]
    supplementary: bool = False


@dataclass(frozen=True)
class Document:
    """The titles of its tables and figures start with their numbers."""

    title: str
    byline: str
    notes: tuple[str, ...]
    sections: tuple[Section, ...]


def printable(text: str) -> str:
    """Without the control characters that XML, and so SVG and Word, cannot hold."""
    return _CONTROL.sub("", text)

"""Long labels, made to fit. Widths are in Latin letters, of which a Chinese one takes two."""

import re
import textwrap
from collections.abc import Mapping
from itertools import pairwise
from unicodedata import east_asian_width

_HALF = "\uffff"  # stands for the second half of a wide letter; it is no character, so no text has it


def _spread(text: str) -> str:
    return "".join(letter + _HALF if east_asian_width(letter) in "WF" else letter for letter in text)


def letters(text: str) -> int:
    """The width of its longest line."""
    return max(map(len, _spread(text).split("\n")))


def _lines(text: str, width: int) -> list[str]:
    """A name that is too long for a line breaks at its underscores, for which tabs stand in as spaces."""
    words = re.split(r"\s", text, flags=re.ASCII)  # a no-break space stays one
    marked = (re.sub(r"_(?=[^_])", "_\t", word) if len(word) > width else word for word in words)
    lines = textwrap.wrap(" ".join(marked), width, expand_tabs=False, replace_whitespace=False)
    return [line.replace("\t", "") for line in lines]


def wrapped(text: str, width: int = 28, most: int = 3) -> str:
    """On at most so many lines. A longer label loses its middle, since its end may be what names a level."""
    text = _spread(text).replace("_\n", "_")
    lines = _lines(text, width)
    if len(lines) > most:
        start = width // 2 if most == 1 else 0
        end = textwrap.wrap(text[::-1], width - start - 1)[0][::-1]
        lines[most - 1 :] = [f"{lines[0][:start].rstrip(' …')}…{end.lstrip('…')}"]
    return "\n".join(filter(None, (line.replace(_HALF, "") for line in lines)))


def lines_tall(ticks: Mapping[float, str], span: float) -> float:
    """How many lines of text high an axis must be, for its labels to clear one another."""
    lines = sorted((at, text.count("\n") + 1) for at, text in ticks.items() if text)
    needed = [span / (b - a) * ((one + other) / 2 + 0.2) for (a, one), (b, other) in pairwise(lines)]
    return max(needed, default=0)

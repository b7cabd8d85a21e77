"""Text for matplotlib: a font that has its letters, and the room that it takes, in points."""

from contextlib import suppress
from functools import cache, lru_cache
from os.path import getsize
from typing import Any

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from ui.export.document import printable
from ui.views.labels import letters, wrapped

INK = "#1B2430"
SIZE = 8.0
_SPACING = 1.25
_OWN = "DejaVu Sans"  # comes with matplotlib, and has Latin, Greek and Cyrillic


@cache
def _installed() -> dict[str, str]:
    """Each font file's family. The fullest come first, so that one font serves a whole script."""
    fonts = font_manager.fontManager
    # matplotlib lists the fonts only once, at its first use on a computer.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in fonts.ttflist}:
        with suppress(OSError, RuntimeError):  # such as a font of bitmaps
            fonts.addfont(path)
    files: dict[str, str] = {}
    for font in fonts.ttflist:
        with suppress(OSError):
            if not font.name.replace(" ", "").startswith((".", "LastResort")) and getsize(font.fname):
                files.setdefault(font.fname, font.name)
    return dict(sorted(files.items(), key=lambda file: ("Serif" in file[1], -getsize(file[0]))))


@lru_cache(1 << 14)
def _font_with(letter: str) -> str | None:
    if letter == "\n" or font_manager.get_font(font_manager.findfont(_OWN)).get_char_index(ord(letter)):
        return _OWN
    return next(
        (name for file, name in _installed().items() if FT2Font(file).get_char_index(ord(letter))), None
    )


def legible(text: str) -> str:
    """With a mark for each letter that no font has, of which matplotlib would log a warning."""
    return "".join(each if _font_with(each) else "\ufffd" for each in printable(text).replace("\t", " "))


def _families(text: str) -> list[str]:
    return list(dict.fromkeys([_OWN, *filter(None, map(_font_with, text))]))


def style(text: str, size: float = SIZE, bold: bool = False) -> dict[str, Any]:
    """The properties of a `Text`. Without `parse_math`, two dollar signs would enclose mathematics."""
    font = {"fontfamily": _families(text), "fontsize": size, "fontweight": "bold" if bold else "normal"}
    return font | {"parse_math": False, "color": INK, "linespacing": _SPACING}


def width(text: str, size: float = SIZE, bold: bool = False) -> float:
    font = font_manager.FontProperties(family=_families(text), weight="bold" if bold else "normal", size=size)
    lines = filter(None, legible(text).split("\n"))
    return max(
        (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines), default=0
    )


def height(text: str, size: float = SIZE) -> float:
    return _SPACING * size * (text.count("\n") + 1) if text else 0


def fitted(text: str, room: float, size: float = SIZE, bold: bool = False, most: int = 4) -> str:
    """Legible, and wrapped anew if it is wider than the room."""
    text = shown = legible(text)
    across = letters(text) + 1
    while across > 6 and (taken := width(shown, size, bold)) > room:
        across = max(min(across - 1, int(letters(shown) * room / taken)), 6)
        shown = wrapped(text, across, most)
    return shown

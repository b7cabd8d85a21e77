"""R's serialisation format, as set out in "R Internals", section 1.8.

Vectors are only measured on the way through, and loaded when asked for. So the limits hold before memory is
spent, and a fitted model or a function beside the data costs little.
"""

import codecs
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import progress
from ..errors import CovaryError
from ..text import plain
from . import limits

SYMBOL, PAIRS, ENVIRONMENT, CHARACTERS, LOGICAL, INTEGER, REAL, COMPLEX = 1, 2, 4, 9, 10, 13, 14, 15
STRINGS, LIST, EXPRESSIONS, BYTECODE, POINTER, WEAK, RAW, S4 = 16, 19, 20, 21, 22, 23, 24, 25
_ALTREP, _REPEAT, _REPEATED, _REFERENCE = 238, 243, 244, 255
_LINKED, _BUILT_IN, _NAMED_PLACES = {PAIRS, 3, 5, 6, 17}, {7, 8}, {247, 248, 249}
_CONSTANTS, _CODE, _CODE_WITH_ATTRIBUTES = {241, 242, *range(250, 255)}, {PAIRS, 6}, {239, 240}
_HAS_ATTRIBUTES, _HAS_TAG, _LATIN1, _UTF8 = 1 << 9, 1 << 10, 1 << 14, 1 << 15
_NUMBERS = {LOGICAL: "i4", INTEGER: "i4", REAL: "f8", COMPLEX: "c16", RAW: "u1"}
_MOST_OBJECTS, _STRINGS_AT_ONCE = 2_000_000, 50_000
INTEGER_NA = -(2**31)


@dataclass(slots=True)
class RObject:
    """A vector has a `length` and a way to `load` it. A list has `items`, with `tags` if it is a pairlist."""

    kind: int = 0
    length: int = 0
    load: Callable[[], Any] | None = None
    items: list["RObject"] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    attributes: dict[str, "RObject"] = field(default_factory=dict)
    text: str = ""


_NULL = RObject()


def unserialize(content: bytes, encoding: str | None) -> RObject:
    """The object of an .rds file, or the pairlist of a workspace."""
    start = 5 * content.startswith(b"RD")
    stream = (_Ascii if content[start:].startswith(b"A") else _Binary)(content, start)
    version, _, _ = (stream.integer() for _ in range(3))
    native = stream.characters(stream.integer()).decode() if version == 3 else ""
    stated = native if re.match(r"(?i)cp\d|iso|latin|euc|gb|big5", native) else "utf-8"
    return _Parser(stream, encoding or stated).item(top=True)


class _Binary:
    def __init__(self, content: bytes, start: int) -> None:
        self.content, self.place = content, start + 2
        self.order = "<" if content[start + 2] else ">"

    def _skip(self, size: int) -> int:
        start, self.place = self.place, self.place + size
        if size < 0 or self.place > len(self.content):
            raise EOFError
        return start

    def integer(self) -> int:
        return int(struct.unpack_from(f"{self.order}i", self.content, self._skip(4))[0])

    def characters(self, size: int) -> bytes:
        return self.content[self._skip(size) : self.place]

    def numbers(self, form: str, length: int) -> np.ndarray:
        dtype = np.dtype(self.order + form)
        return np.frombuffer(self.content, dtype, length, self._skip(length * dtype.itemsize))

    def strings(self, length: int) -> list[tuple[int, bytes | None]]:
        """Each string's flags and bytes. This loop is most of the time that a large file takes."""
        content, place, found = self.content, self.place, list[tuple[int, bytes | None]]()
        head = struct.Struct(f"{self.order}ii").unpack_from
        for _ in range(length):
            flags, size = head(content, place)
            place += 8 + size if size > 0 else 8
            found.append((flags, content[place - size : place] if size >= 0 else None))
        self._skip(place - self.place)
        return found


class _Ascii(_Binary):
    """One value on each line."""

    def _line(self) -> bytes:
        start, self.place = self.place, self.content.index(b"\n", self.place) + 1
        return self.content[start : self.place].rstrip()

    def integer(self) -> int:
        return INTEGER_NA if (line := self._line()) == b"NA" else int(line)

    def characters(self, size: int) -> bytes:
        return codecs.decode(self._line().replace(b"\\?", b"?"), "unicode_escape").encode("latin-1")

    def numbers(self, form: str, length: int) -> np.ndarray:
        lines = (self._line() for _ in range(length * (2 if form == "c16" else 1)))
        if form == "i4":
            return np.fromiter((INTEGER_NA if line == b"NA" else int(line) for line in lines), "i4")
        return np.fromiter((np.nan if line == b"NA" or form != "f8" else float(line) for line in lines), "f8")

    def strings(self, length: int) -> list[tuple[int, bytes | None]]:
        heads = ((self.integer(), self.integer()) for _ in range(length))
        return [(flags, None if size < 0 else self.characters(size)) for flags, size in heads]


@dataclass
class _Parser:
    stream: _Binary
    encoding: str
    known: list[RObject] = field(default_factory=list)
    objects: int = 0

    def item(self, flags: int | None = None, top: bool = False, column: bool = False) -> RObject:
        """The next object. The length of a `column` of the file's only data frame is checked at once."""
        stream = self.stream
        flags = stream.integer() if flags is None else flags
        kind = flags & 255
        self._count()
        if kind in _CONSTANTS:
            return _NULL
        if kind == _REFERENCE:
            return self.known[(flags >> 8 or stream.integer()) - 1]
        if kind in _LINKED:
            return self._pairs(flags)
        if kind == _ALTREP:
            return self._compact(self.item(), self.item(), self._attributes())
        found = RObject(kind)
        if kind in (SYMBOL, ENVIRONMENT, POINTER, WEAK, *_NAMED_PLACES):
            self.known.append(found)
        if kind in _NUMBERS or kind in (STRINGS, LIST, EXPRESSIONS):
            if (length := stream.integer()) < 0:
                raise EOFError
            if column:
                limits.check_shape(length, 0)
            self._vector(found, length, is_frame=top and bool(flags & 256))
        elif kind == SYMBOL:
            found.text = self._text(*stream.strings(1)[0]) or ""
        else:
            self._pass_over(kind)
        if flags & _HAS_ATTRIBUTES:
            found.attributes = self._attributes()
        return found

    def _count(self) -> None:
        self.objects += 1
        if self.objects > _MOST_OBJECTS:
            raise CovaryError(
                f"The R file holds over {_MOST_OBJECTS:,} objects. In R, save only the data frame, without "
                "its list columns."
            )
        if not self.objects % 10_000:
            progress.pulse()

    def _attributes(self) -> dict[str, RObject]:
        pairs = self.item()
        return dict(zip(pairs.tags, pairs.items, strict=False))

    def _pairs(self, flags: int) -> RObject:
        found = RObject(PAIRS)
        while flags & 255 in _LINKED:
            if flags & _HAS_ATTRIBUTES:
                self.item()
            found.tags.append(self.item().text if flags & _HAS_TAG else "")
            found.items.append(self.item())
            flags = self.stream.integer()
        self.item(flags)
        return found

    def _vector(self, found: RObject, length: int, is_frame: bool) -> None:
        found.length = length
        if found.kind in _NUMBERS:
            found.load = self.stream.numbers(_NUMBERS[found.kind], length).view
        elif found.kind == STRINGS:
            found.load = partial(self._texts, self.stream.place, length)
            for _ in self._strings(length):
                pass
        else:
            found.items = [self.item(column=is_frame and not place) for place in range(length)]

    def _strings(self, length: int) -> Iterator[list[tuple[int, bytes | None]]]:
        for done in range(0, length, _STRINGS_AT_ONCE):
            if length > _STRINGS_AT_ONCE:
                progress.report(0.5 * self.stream.place / len(self.stream.content))
            yield self.stream.strings(min(length - done, _STRINGS_AT_ONCE))

    def _texts(self, place: int, length: int) -> pd.Series:
        self.stream.place, parts = place, [pd.Series([], dtype="str")]
        for part in self._strings(length):
            texts = {each: self._text(*each) for each in set(part)}
            parts.append(pd.Series(list(map(texts.get, part)), dtype="str"))
        return pd.concat(parts, ignore_index=True)

    def _text(self, flags: int, stored: bytes | None) -> str | None:
        if stored is not None and flags & (_UTF8 | _LATIN1):
            return stored.decode("utf-8" if flags & _UTF8 else "cp1252", "replace")
        return None if stored is None else stored.decode(self.encoding)

    def _compact(self, about: RObject, state: RObject, attributes: dict[str, RObject]) -> RObject:
        """A vector that R stores as a rule: a sequence, another vector, or numbers not yet spelled."""
        rule = about.items[0].text
        inner = state.items[0] if state.items else state
        load = inner.load
        if rule.startswith("wrap_"):
            return replace(inner, attributes=attributes)
        if load and rule in ("compact_intseq", "compact_realseq"):
            length, first, step = load()
            return RObject(REAL, int(length), lambda: first + step * np.arange(length), attributes=attributes)
        if load and rule == "deferred_string":
            spelled = lambda: as_floats(load()).map(plain, na_action="ignore").astype("str")  # noqa: E731
            return RObject(STRINGS, inner.length, spelled, attributes=attributes)
        return _NULL

    def _pass_over(self, kind: int) -> None:
        """What only functions, models and environments hold."""
        stream = self.stream
        if kind in (CHARACTERS, *_BUILT_IN):
            if (size := stream.integer()) >= 0:
                stream.characters(size)
        elif kind in _NAMED_PLACES:
            stream.integer()
            stream.strings(min(stream.integer(), _STRINGS_AT_ONCE))
        elif kind == BYTECODE:
            stream.integer()
            self._code(BYTECODE)
        elif kind in (ENVIRONMENT, POINTER):
            if kind == ENVIRONMENT:
                stream.integer()
            for _ in range(4 if kind == ENVIRONMENT else 2):
                self.item()
        elif kind not in (WEAK, S4):
            raise ValueError("unknown kind of object")

    def _code(self, kind: int) -> None:
        """A constant of compiled code, which has rules of its own for calls and pairlists."""
        stream = self.stream
        while kind in (_REPEATED, *_CODE, *_CODE_WITH_ATTRIBUTES):
            if kind == _REPEATED:
                _, kind = stream.integer(), stream.integer()
            for _ in range(2 if kind in _CODE_WITH_ATTRIBUTES else 1):
                self.item()
            self._code(stream.integer())
            kind = stream.integer()
        if kind == _REPEAT:
            stream.integer()
            return
        self.item()
        for _ in range(stream.integer() if kind == BYTECODE else 0):
            self._code(stream.integer())


def as_floats(stored: np.ndarray) -> pd.Series:
    """R's NA is the least integer, or a signalling NaN that would raise a warning in later arithmetic."""
    with np.errstate(invalid="ignore"):
        missing = stored == INTEGER_NA if stored.dtype.kind == "i" else np.isnan(stored)
        return pd.Series(np.where(missing, np.nan, stored), copy=False)

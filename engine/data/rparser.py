"""rdata's parser, with Covary's limits and the few kinds of object at which it would stop."""

import re
import struct
from dataclasses import replace
from typing import Any

import pandas as pd
from rdata.parser import CharFlags, RObject, RObjectType
from rdata.parser._ascii import ParserASCII
from rdata.parser._binary import ParserBinary
from rdata.parser._parser import BYTECODE_SPECIAL_SET, Parser, parse_r_object_info

from .. import progress
from ..errors import CovaryError
from . import limits

_MOST_OBJECTS = 2_000_000
# Kinds that rdata lacks, and one that is stored alike. A glm or a function holds them, a data frame never.
_STORED_LIKE = {
    247: RObjectType.NAMESPACE.value,  # a persistent name
    248: RObjectType.NAMESPACE.value,  # a package
    250: RObjectType.NILVALUE.value,  # the base namespace
    252: RObjectType.NILVALUE.value,  # an unbound value
}
_IN_BYTECODE = {kind.value: kind.value for kind in BYTECODE_SPECIAL_SET} | {
    RObjectType.ATTRLIST.value: RObjectType.ATTRLANG.value
}
_LIST, _STR, _RAW = RObjectType.LIST.value, RObjectType.STR.value, RObjectType.RAW.value
_UTF8, _LATIN1 = CharFlags.UTF8.value << 12, CharFlags.LATIN1.value << 12


def parse(content: bytes, encoding: str | None) -> RObject:
    """The object of an .rds file, or the pairlist of a workspace. Compact vectors are not expanded."""
    stream = memoryview(content)[5 if content.startswith(b"RD") else 0 :]
    kind = _Text if stream[:1] == b"A" else _Binary
    parser = kind(stream[2:], expand_altrep=False, altrep_constructor_dict={})
    native = parser.parse_extra_info(parser.parse_versions()).encoding or ""
    parser.encoding = encoding or (native if re.match(r"(?i)cp\d|iso|latin|euc|gb|big5", native) else "utf-8")
    return parser.parse_R_object()


class _Guarded(Parser):
    """The value of a pairlist is its (name, object) pairs, and that of a vector of strings a Series."""

    encoding = "utf-8"
    _objects = 0
    _next: int | None = None

    def parse_int(self) -> int:
        number, self._next = self._next, None
        return self._read_int() if number is None else number

    def _read_int(self) -> int:
        return super().parse_int()

    def _bytes(self, length: int) -> bytes:
        return self.parse_string(length)

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        self._count()
        known = [] if reference_list is None else reference_list
        if info_int in _IN_BYTECODE:
            return super().parse_R_object(known, bytecode_rep_list, _IN_BYTECODE[info_int])
        flags = self.parse_int()
        kind = flags & 255
        if kind == _LIST:
            return RObject(parse_r_object_info(flags), self._pairs(flags, known), None)
        if kind in (_STR, _RAW):
            info, length = parse_r_object_info(flags), self.parse_int()
            value = self._strings(length) if kind == _STR else self._bytes(length)
            return RObject(info, value, self.parse_R_object(known) if info.attributes else None)
        self._next = _STORED_LIKE.get(kind, flags)
        return _unwrapped(super().parse_R_object(known))

    def _count(self) -> None:
        self._objects += 1
        if self._objects > _MOST_OBJECTS:
            raise CovaryError(
                f"The R file holds over {_MOST_OBJECTS:,} objects. In R, save only the data frame, without "
                "its list columns."
            )
        if not self._objects % 10_000:
            progress.pulse()

    def _pairs(self, flags: int, known: list[RObject]) -> list[tuple[str, RObject]]:
        """In a loop: rdata's recursion overflows in a workspace of some hundred objects."""
        pairs = []
        while flags & 255 == _LIST:
            info = parse_r_object_info(flags)
            if info.attributes:
                self.parse_R_object(known)
            name = symbol(self.parse_R_object(known), self.encoding) if info.tag else ""
            pairs.append((name, self.parse_R_object(known)))
            flags = self.parse_int()
        self._next = flags
        self.parse_R_object(known)
        return pairs

    def _strings(self, length: int) -> pd.Series:
        """Strings take nearly all of a large file's time, and ten times as much with an object for each."""
        limits.check_shape(length, 0)
        texts, integer, string = list[str | None](), self._read_int, self.parse_string
        for done in range(1, length + 1):
            flags, size = integer(), integer()
            if size < 0:
                texts.append(None)
            elif flags & (_UTF8 | _LATIN1):
                texts.append(string(size).decode("utf-8" if flags & _UTF8 else "cp1252", "replace"))
            else:
                texts.append(string(size).decode(self.encoding))
            if not done % 50_000:
                progress.pulse()
        return pd.Series(texts, dtype="str")


class _Binary(_Guarded, ParserBinary):
    def _read_int(self) -> int:
        number: int = struct.unpack(self.byteorder + "i", self.file.read(4))[0]
        return number


class _Text(_Guarded, ParserASCII):
    def _bytes(self, length: int) -> bytes:
        return bytes(int(self._readline(), 16) for _ in range(length))


def _unwrapped(found: RObject) -> RObject:
    """R wraps a vector or a list to give it new attributes without a copy."""
    if found.info.type != RObjectType.ALTREP:
        return found
    about, state, attributes = found.value
    if not symbol(about.value[0][1]).startswith("wrap_"):
        return found
    inner: RObject = state.value[0][1]
    if inner.info.type == RObjectType.ALTREP:
        return replace(inner, value=(*inner.value[:2], attributes))
    return replace(inner, attributes=attributes)


def symbol(found: RObject, encoding: str = "utf-8") -> str:
    return str((found.referenced_object or found).value.value, encoding, "replace")

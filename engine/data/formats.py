"""Tell a file's format from its content, and take it out of its packing."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from typing import IO, Any

from .. import progress
from ..errors import CovaryError
from ..text import count, listing
from . import limits
from .options import Format

_SIGNATURES: dict[Format, bytes] = {
    "excel": rb"\xd0\xcf\x11\xe0|PK\x03\x04",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]",
    "portable": rb"(?s).{456,480}S[\r\n]*P[\r\n]*S[\r\n]*S[\r\n]*PORT",
    "sas": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "rdata": rb"RD[XAB][23]\n",
    "rds": rb"[XB]\n(\0\0\0[\2\3]|[\2\3]\0\0\0)|A\n[23]\n\d{6}\n",
    "parquet": rb"PAR1\x15",
}
_NOT_TABLES = {
    "a PDF document": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a web page or XML document": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table|head|body|meta)\b",
    "a JSON document": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
    "a formatted text document": rb"\{\\rtf",
    "an SQLite database": rb"SQLite format 3",
    "a Git LFS pointer to a file that was not downloaded": rb"version https://git-lfs",
}
_OTHER_WAYS = {
    rb"\*\*COMPRESSED\*\*|LIB CONTROL": "a SAS file made by PROC CPORT. In SAS, restore it with PROC CIMPORT "
    "and open the .sas7bdat file",
    rb"\0{12}\xc2\xea\x81\x63": "a SAS catalogue of formats, which holds no data. Open the .sas7bdat file",
    rb"(?s).{8}ENCRYPTEDSAV": "an SPSS file locked with a password. In SPSS, save a copy without one",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "a 7z, RAR or Zstandard archive. Unpack it and open the data",
    rb"ARROW1\0": "a Feather file. Save the data as Parquet, and open that",
}
_STREAMS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def format_of(content: bytes) -> Format:
    head = content[:1000]
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return name
    for what, signature in _NOT_TABLES.items():
        if re.match(signature, head):
            raise CovaryError(
                f"The file is {what}, whatever its name says. Save the data as CSV or .xlsx, and open that."
            )
    for signature, what in _OTHER_WAYS.items():
        if re.match(signature, head):
            raise CovaryError(f"The file is {what}.")
    return "text"


def unpacked(content: bytes) -> bytes:
    """The one file inside a gzip, bzip2, xz or zip archive; anything else as it is."""
    for _ in range(4):
        inner = _opened(content)
        if inner is content:
            return content
        content = inner
    raise CovaryError("The file is an archive within archives. Unpack it and open the data.")


def _within_limit(stream: IO[bytes]) -> bytes:
    """In pieces, because one large read claims all of its memory at once."""
    inner = io.BytesIO()
    while inner.write(stream.read(2**24)):
        limits.check_size(inner.tell(), unpacked=True)
        progress.report(0)
    return inner.getvalue()


def _opened(content: bytes) -> bytes:
    for signature, opener in _STREAMS.items():
        if re.match(signature, content):
            with opener(io.BytesIO(content)) as stream:
                return _within_limit(stream)
    if not content.startswith(b"PK\x03\x04"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()), unpacked=True)
        names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|\.DS_Store$|/$", name)]
        if _WORKBOOK_PARTS & set(names):
            return content
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise CovaryError("The archive is locked with a password. Unpack it and open the data.")
        if len(names) == 1:
            with archive.open(names[0]) as member:
                return _within_limit(member)
    if "[Content_Types].xml" in names:
        raise CovaryError("The file is an Office document but no workbook. Copy its table and paste that.")
    raise CovaryError(
        f"The file is an archive of {count(len(names), 'file')} ({listing(names, 3)}). "
        "Unpack it and open the one that holds the data."
    )

"""What the user may decide about how a file is read, and what was decided in the end."""

from dataclasses import dataclass
from typing import Literal

from ..errors import CovaryError

DateOrder = Literal["dmy", "mdy"]
Format = Literal["text", "excel", "stata", "spss", "portable", "sas", "xport", "rds", "rdata", "parquet"]

FORMATS: dict[Format, str] = {
    "text": "text",
    "excel": "an Excel workbook",
    "stata": "a Stata file",
    "spss": "an SPSS file",
    "portable": "an SPSS portable file",
    "sas": "a SAS file",
    "xport": "a SAS transport file",
    "rds": "an R file",
    "rdata": "an R workspace",
    "parquet": "a Parquet file",
}
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars", " ": "spaces"}
DECIMALS = {".": "decimal point", ",": "decimal comma"}
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European (Windows-1252)",
    "mac-roman": "Western European (Mac)",
    "cp1250": "Central European (Windows-1250)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "big5": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
}
MOST_HEADER_ROWS = 9
UNSTATED_ENCODING = "The file does not state its encoding. If letters look wrong, choose another."


class Misread(CovaryError):
    """A refusal that other reading options may get past. `decided` tells which the file has."""

    decided: "Decided | None" = None


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves the decision to the reader.

    `separator` is one character; a space means any run of blanks. `sheet` names a sheet or an R object.

    Rows are those of the file or sheet, counted from 1. The names start in `header_row` (0 if there are none)
    and take `header_rows`. The data run from `first_row` to `last_row` (0 for the
    end). `skip_columns` are left out, and `unmerged` columns keep their look-alike levels apart.
    """

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    date_order: DateOrder | None = None
    header_rows: int | None = None
    first_row: int | None = None
    last_row: int | None = None
    skip_columns: tuple[str, ...] | None = None
    unmerged: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Decided:
    """How a file was read. `options` holds `None` for whatever does not apply to it.

    `names` are the columns of a text file or sheet, with any that were left out.

    `plain` says that the format's usual reader in R or pandas, given these options and taking empty cells
    and `NA` as missing, returns the same names, rows and values.
    """

    format: Format
    options: ReadOptions
    sheets: tuple[str, ...] = ()
    compressed: bool = False
    plain: bool = True
    names: tuple[str, ...] = ()

    def describe(self) -> str:
        chosen = self.options
        parts = [f"Read as {FORMATS[self.format]}"]
        if chosen.separator:
            parts[0] += f" separated by {SEPARATORS.get(chosen.separator, f'“{chosen.separator}”')}"
        if chosen.sheet is not None:
            parts.append(f"{'sheet' if self.format == 'excel' else 'table'} “{chosen.sheet}”")
        if chosen.decimal and self.format == "text":
            parts.append(f"with a {DECIMALS[chosen.decimal]}")
        if chosen.encoding:
            parts.append(f"in {ENCODINGS.get(chosen.encoding, chosen.encoding)}")
        if chosen.header_row and chosen.header_rows == 1:
            parts.append(f"with the names in row {chosen.header_row}")
        return ", ".join(parts) + "."

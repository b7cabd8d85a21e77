"""Units and labels, from a column's name and from the rows beneath it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from .table import Table

_KNOWN = (
    r"%|°.|[kmµμnpcd]?(g|l|m|s|mol)|mm ?hg|(year|month|week|day|hour|yr|hr|lb)s?"
    r"|min|sec|in|inches|bpm|kcal|units?|usd|eur|gbp|[$€£]"
)
# Not every ratio: yes/no and F/M are codings, and n/d is a result.
_RATIO = r"\S*/([mµμud]?l|[cm]?m\^?[23²³]|[kmµμ]?g|m?mol|min|h|hr|day|week|year)(/.*)?"
_DATE_FORM = r"(dd?|mm?m?|yy|yyyy)([-/. ](dd?|mm?m?|yy|yyyy)){2}.*"
_CODING = re.compile(r"(-?\d+) ?[=:] ?(.+?)[,;/ ]*(?=$|(?<![^,;/ ])-?\d+ ?[=:])")
# Out of brackets, a capital or two are more likely an answer or a name: L for low, HR for heart rate.
_UNIT = re.compile(rf"(?![A-Z][A-Z]?$)(?i:[(\[].*[)\]]|{_KNOWN}|{_RATIO}|{_DATE_FORM}|-?\d+ ?=.+)")
_NAME_WITH_UNIT = re.compile(rf"(?i)(.*\S) ?[(\[]({_KNOWN}|{_RATIO})[)\]]")
_LONGEST = 300


def is_unit(cell: str | None) -> bool:
    """Or whatever else only a row of units holds: a date's form, a coding, anything in brackets."""
    return cell is not None and len(cell) < _LONGEST and bool(_UNIT.fullmatch(cell))


def split_unit(name: str) -> tuple[str, str]:
    """`Age` and `years` from `Age (years)`; any other name, and no unit."""
    found = _NAME_WITH_UNIT.fullmatch(name) if len(name) < _LONGEST else None
    return (found[1], found[2]) if found else (name, "")


def describe_columns(table: Table, names: Sequence[str], rows: Sequence[Mapping[str, str]]) -> None:
    """`rows` hold the words beneath the names, by column. Each is a row of units or of descriptions."""
    described = {name: name for name in names}
    for row in reversed(rows):
        in_words = len(row) == len(names) or any(cell.count(" ") > 1 for cell in row.values())
        describes, uses = in_words and 3 * sum(map(is_unit, row.values())) < len(row), Counter(row.values())
        for name, cell in row.items():
            bare = " ".join(re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell).split())
            if is_unit(cell) and _CODING.match(bare):
                table.value_labels[name] = {float(code): text for code, text in _CODING.findall(bare)}
            elif cell[0] in "{#" or not cell.strip("-=_+") or re.fullmatch(f"(?i){_DATE_FORM}", bare):
                continue
            elif is_unit(cell) or not describes:
                table.units[name] = bare
            elif len(row) > 1 and uses[cell] == 1 and not name.endswith("?"):
                described[name] = bare
    # `Age (years)` keeps its name, and gains a label and a unit, unless the unit tells two columns apart.
    parts = {name: split_unit(text) for name, text in described.items()}
    uses = Counter(label for label, _ in parts.values())
    for name, (label, unit) in parts.items():
        if unit and uses[label] == 1:
            table.labels[name], table.units[name] = label, table.units.get(name, unit)
        elif described[name] != name:
            table.labels[name] = described[name]

"""Numbers as people write them: decimal commas, grouped thousands, currency signs and words for missing."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A cell that stands for no value in a column of numbers or dates, in any letter case.
MISSING = r"(?i)^(|\.[a-z_]?|\?|<?na>?|#?n/a|n\.a\.|-?nan|nat|null|missing|\\n|#nv|#[a-z/0]+[!?])$"
NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?([12]?[0-9]{1,2}|0[0-9]{2}))?$"
# Leading zeros, or more digits than a float holds, would be lost by reading a code as a number.
CODE = r"^(0\d+|\d{16,})$"

_GAP = "[ '’\u00a0\u2009\u202f]"
_KEYBOARD = str.maketrans("−－．，０１２３４５６７８９", "--.,0123456789")
_ACCOUNTED = r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$"
_OTHER = {".": ",", ",": "."}
_UNIT = r"^(?P<sign>-?)(?P<before>[$€£¥]?)\s?(?P<number>-?[\d.,][\d.,\s]*?)\s?(?P<after>%|[$€£¥]|\s\D+|)$"


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def total(mask: pa.Array) -> int:
    return int(pc.sum(mask).as_py() or 0)


def _grouped(decimal: str) -> str:
    """Thousands in threes, or in twos and a last three as in India."""
    group = f"([{_OTHER[decimal]}]|{_GAP})"
    return rf"^[+-]?[1-9](\d{{0,2}}({group}\d{{3}})+|\d?(,\d\d)+{group}\d{{3}})([{decimal}]\d*)?$"


def in_ascii(cells: pa.Array) -> pa.Array:
    """With the typographic minus and full-width digits replaced by the keyboard's."""
    odd = matches(cells, "[−０-９]")
    if not total(odd):
        return cells
    typed = [cell.translate(_KEYBOARD) for cell in cells.filter(odd).to_pylist()]
    return pc.replace_with_mask(cells, odd, pa.array(typed, cells.type))


def with_minus_signs(cells: pa.Array) -> pa.Array:
    """(5.5) and 5.5- as -5.5, where a third of a column's decimals are written so and none has a sign."""
    found = matches(cells, _ACCOUNTED)
    if not len(cells) <= 3 * total(found) < 3 * len(cells) or total(matches(cells, r"^[^\d(]")):
        return cells
    signed = pc.replace_substring_regex(cells, _ACCOUNTED, r"-\1\2")
    return signed if total(matches(cells, r"\d[.,]\d")) else cells


def is_grouped(cells: pa.Array, decimal: str) -> pa.Array:
    return matches(cells, _grouped(decimal))


def respelled(cells: pa.Array, decimal: str) -> pa.Array:
    """Each number in the spelling `-1234.5`, and null for any other cell."""
    grouped = matches(cells, _grouped(decimal))
    if total(grouped):
        cells = pc.if_else(
            grouped, pc.replace_substring_regex(cells, f"[{_OTHER[decimal]}]|{_GAP}", ""), cells
        )
    if decimal == ",":
        cells = pc.if_else(pc.match_substring(cells, "."), None, pc.replace_substring(cells, ",", "."))
    return pc.if_else(matches(cells, NUMBER), cells, None)


def meaning(cell: str, decimal: str) -> str | None:
    """One cell, `respelled`."""
    spelled: str | None = respelled(pa.array([cell]), decimal)[0].as_py()
    return spelled


def without_unit(cells: pa.Array) -> tuple[pa.Array, str]:
    """Take off the one sign or word that every cell carries, as in `$12`, `12%` or `12 kg`."""
    if not total(matches(cells[:1], _UNIT)):
        return cells, ""
    parts = pc.extract_regex(cells, _UNIT)
    if parts.null_count:
        return cells, ""
    sign, before, number, after = parts.flatten()
    units = pc.unique(pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, ""))).to_pylist()
    # A few values with a word, such as 10 mg and 20 mg, are the names of groups.
    if len(units) > 1 or (units[0][:1].isalpha() and len(cells) <= 10):
        return cells, ""
    return pc.binary_join_element_wise(sign, number, ""), units[0]


def is_sum_or_mean(cell: str, above: pa.Array) -> bool:
    """Whether a cell is the sum or the mean of others, to its last digit and under either decimal mark."""
    for mark in _OTHER:
        own, parts = meaning(cell, mark), respelled(above, mark).drop_null()
        if own and len(parts):
            values = np.asarray(parts.cast(pa.float64()))
            slack = 0.5 * 10.0 ** -len(own.partition(".")[2]) + 1e-12 * abs(float(own))
            if min(abs(float(own) - values.sum()), abs(float(own) - values.mean())) <= slack:
                return True
    return False


def count_up(cells: pa.Array, in_any_steps: bool) -> bool:
    """Whether the cells count from 0 or 1, as a row's place does; or are any whole numbers that rise."""
    if not pc.all(matches(cells.fill_null(""), r"^[0-9]{1,15}$")).as_py():
        return False
    found = np.asarray(cells.cast(pa.int64()))
    steps = np.diff(found)
    return bool((steps > 0).all() if in_any_steps else found[0] <= 1 and (steps == 1).all())


def has_hundreds(cells: pa.Array) -> bool:
    """Whole hundreds, missing codes aside: beside 950, a cell such as 1,200 is unlikely to mean 1.2."""
    return total(matches(cells, r"^\d{3}$")) > total(matches(cells, r"^(99\d|888|777)$"))


def _only_points(cells: pa.Array) -> bool:
    """The usual column: plain numbers or gaps, with decimals that cannot be a group of thousands."""
    usual = total(matches(cells, r"^(-?\d+(\.\d+)?|NA|)$")) == len(cells)
    return usual and bool(total(matches(cells[:100], r"\.(\d\d?|\d{4,})$")))


def evidence(columns: Iterable[pa.Array], separator: str | None) -> str | None:
    """The decimal mark under which more columns read as numbers; `None` if the cells fit both alike."""
    votes = {".": 0, ",": 0}
    for column in columns:
        if _only_points(column):
            votes["."] += 1
            continue
        cells = in_ascii(pc.unique(column.drop_null()))
        cells = without_unit(cells.filter(pc.invert(matches(cells, MISSING))))[0]
        read = {mark: len(cells) - respelled(cells, mark).null_count for mark in votes}
        best = max(votes, key=read.__getitem__)
        if 2 * read[best] < len(cells):
            continue
        if read["."] != read[","]:
            votes[best] += 1
        elif has_hundreds(cells):
            # Points between thousands are too rare to be guessed at, except between semicolons.
            for mark in ".," if separator == ";" else ".":
                votes[mark] += bool(total(pc.match_substring(cells, _OTHER[mark])))
    return None if votes["."] == votes[","] == 0 else max(votes, key=votes.__getitem__)

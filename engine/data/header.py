"""Tell names, units and remarks from subjects, by how the rows beneath them look."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from .dates import LIKE_A_DATE
from .numbers import MISSING
from .units import is_unit, split_unit  # noqa: F401

Row = Sequence[str | None]

_ENOUGH_COLUMNS = 100
_VALUE = re.compile(r"[<>≤≥=~(]* ?[-+−]?[$€£¥]?[.,]?\d[\d.,:'’\s]*([eE][-+]?\d+)?[%$€£¥)-]?")
_DATE, _MISSING = re.compile(LIKE_A_DATE), re.compile(MISSING)
_NO_RESULT = re.compile(r"(?i)n[./]?d\.?|[<>].*|b?l?l(o[dq]|q)|b[dq]l|not \w+|refused|unknown")
_MARKED = re.compile(r"[`#*†]|\w+: ")
SUMMARY = re.compile(
    r"(?i)((grand |sub-?)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|avg|median|sd"
    r"|st\w*\.? ?dev\w*|n|count|min|minimum|max|maximum)( ?\(.*\))?[:.]?"
)


def is_value(cell: str | None) -> bool:
    """A number or a date, however written."""
    return cell is not None and bool(_VALUE.fullmatch(cell) or _DATE.match(cell))


def is_word(cell: str | None) -> bool:
    return cell is not None and not is_value(cell) and not _MISSING.match(cell)


def _form(cell: str | None) -> str:
    return re.sub(r"\d+", "0", cell or "")


def joined(rows: Sequence[Row]) -> list[str]:
    """Names over several rows. Unless cells were merged, a title spans the empty cells to its right."""
    titles = [cell or "" for cell in rows[0]]
    if len(rows) == 1:
        return titles
    lower, merged = joined(rows[1:]), any(left and left == right for left, right in pairwise(titles))
    for place in range(1, len(titles)):
        if not (merged or titles[place]) and lower[place - 1] and lower[place]:
            titles[place] = titles[place - 1]
    pairs, spans = list(zip(titles, lower, strict=True)), Counter(titles)
    # Under titles that are names by themselves, a word such as Response tells nothing apart.
    endings = Counter(name.split()[-1] for title, name in pairs if name and title and spans[title] == 1)

    def join(title: str, name: str) -> str:
        if not title or not name or name == title or name.startswith(f"{title} "):
            return name or title
        if spans[title] == 1 and is_unit(name):
            return f"{title} ({name.strip('()[]')})"
        return title if spans[title] == 1 < endings[name.split()[-1]] else f"{title} {name}"

    return [join(*pair) for pair in pairs]


@dataclass(frozen=True)
class Top:
    """The first rows of a grid. Its lower part shows what a subject's row is like."""

    rows: Sequence[Row]

    @cached_property
    def body(self) -> list[list[str]]:
        """The filled cells of each column, in the later rows that are no mere line of text."""
        wide = [row for row in self.rows if sum(map(bool, row)) > 1] or list(filter(any, self.rows))
        valued = [row for row in wide[1:] if any(map(is_value, row))]
        rows = valued if valued and 3 * len(valued) >= min(len(wide) - 1, 30) else wide[len(wide) // 2 :]
        return [list(filter(None, column)) for column in zip(*rows[-40:], strict=True)]

    @cached_property
    def used(self) -> list[int]:
        return [place for place, cells in enumerate(self.body) if cells][:_ENOUGH_COLUMNS]

    @cached_property
    def numeric(self) -> list[int]:
        return [p for p in self.used if sum(map(is_value, self.body[p])) > sum(map(is_word, self.body[p]))]

    def cover(self, place: int) -> int:
        """The first column is not counted, since it may hold row numbers and no name."""
        return sum(bool(self.rows[place][column]) for column in self.used[1:] or self.used)

    def signs(self, place: int) -> list[bool]:
        """True for each cell like a subject's (12, ND, P7 above P8), false for a word among numbers."""
        found = []
        for column in self.used:
            cell = self.rows[place][column] or ""
            if column in self.numeric and not _MISSING.match(cell):
                found.append(is_value(cell) or bool(_NO_RESULT.fullmatch(cell)))
            elif "0" in (form := _form(cell)) and any(
                _form(r[column]) == form for r in self.rows[place + 1 :]
            ):
                found.append(True)
        return found

    def recurring(self, place: int) -> int:
        row, below = self.rows[place], self.rows[place + 1 :]
        return sum(is_word(row[c]) and any(later[c] == row[c] for later in below) for c in self.used)

    def lacks_id(self, place: int) -> bool:
        """Whether the first column identifies the subjects, and this row has no identifier."""
        ids, own = self.body[self.used[0]], _form(self.rows[place][self.used[0]])
        is_key = len(set(ids)) == len(ids) == max(map(len, self.body)) > 2
        return is_key and "0" not in own and all("0" in _form(cell) and "." not in cell for cell in ids)

    def _is_names(self, place: int) -> bool:
        """Names may be numbers that count up, such as 2019, 2020, unlike the values beneath them."""
        signs, row = self.signs(place), self.rows[place]
        names = [int(cell) for c in self.numeric if re.fullmatch(r"[0-9]{1,4}", cell := row[c] or "")]
        if signs[:1] != [True] or not 2 <= len(names) == sum(signs) or names != sorted(set(names)):
            return not signs[0] if signs else self.lacks_id(place)
        if names[0] >= 1900 and names[-1] <= 2100:
            return not all(re.fullmatch(r"(19|20)\d\d", cell) for cell in self.body[self.numeric[-1]])
        return names == list(range(len(names))) if not row[0] else names[:3] == [1, 2, 3] and not all(signs)

    def find_names(self) -> tuple[int, bool]:
        """The table's first row, and whether it holds names. The fullest such row above the subjects wins."""
        filled = [place for place, row in enumerate(self.rows) if any(row)]
        wide = [place for place in filled if 2 * self.cover(place) >= len(self.used) - 1] or filled
        if not self.numeric:
            first = max(wide[: len(wide) // 2 + 1][:10], key=self.cover)
            return first, self.recurring(first) < len(self.used)
        merits, subjects = dict[int, tuple[int, ...]](), list[int]()
        for place in wide:
            row, signs, cover = self.rows[place], self.signs(place), self.cover(place)
            may_begin = not subjects or not any(self.rows[place - 1]) or cover > max(subjects)
            if may_begin and self._is_names(place) and not (place - 1 in merits and any(signs)):
                is_prose = (row[0] or "").startswith("# ")
                gaps = 0 if self.recurring(place) or any(map(is_unit, row)) else place - filled.index(place)
                merits[place] = (cover, not is_prose, -len(subjects), gaps, -place)
            elif 2 * sum(signs) >= len(signs) and len(subjects := [*subjects, cover]) > 3:
                break
        return (max(merits, key=merits.__getitem__), True) if merits else (wide[0], False)

    def _variety(self, start: int, stop: int) -> int:
        return len(set(joined(self.rows[start:stop])) - {""})

    def first_of_names(self, place: int) -> int:
        """Rows above belong to the names if they are merged cells, or tell equal names apart."""
        for start in range(place, 0, -1):
            upper, lower = self.rows[start - 1], self.rows[start]
            merged = any(a and a == b for a, b in (*pairwise(upper), *zip(upper, lower, strict=True)))
            helps = merged or self._variety(start - 1, place + 1) > self._variety(start, place + 1)
            if not helps or not any(upper[self.used[0] + 1 :]) or _MARKED.match(upper[0] or ""):
                return start
        return 0

    def end_of_names(self, start: int, stop: int) -> int:
        """So do rows below, if they cannot be a subject's."""
        while stop + 1 < len(self.rows) and self._variety(start, stop + 1) > self._variety(start, stop):
            signs, first = self.signs(stop), self.used[0]
            merged = first in self.numeric and self.rows[stop][first] == self.rows[start][first] != ""
            if not merged and (
                any(signs) or not (self.lacks_id(stop) or (signs and not self.recurring(stop)))
            ):
                break
            stop += 1
        return stop

    def is_about(self, place: int, names: Row) -> bool:
        """Whether a row beneath the names is certain to hold units, descriptions or a remark."""
        row, signs = self.rows[place], self.signs(place)
        cells = {c: cell for c in self.used if is_word(cell := row[c] or "")}
        if any(signs) or self.recurring(place) or not cells:
            return False
        unlike = [
            cell == names[c] or cell[0] == "{" or self._extra_words(cell, c) > 0 for c, cell in cells.items()
        ]
        described = len(set(cells.values())) > 1 and 2 * sum(unlike) > len(cells)
        return (
            any(is_unit(cells.get(column)) for column in self.numeric)
            or (self.lacks_id(place) and (bool(signs) or len(cells) > 1))
            or (described and (unlike[0] or min(cells) in self.numeric))
            or (len(cells) > 1 and not "".join(cells.values()).strip("-=_"))
            or self.is_remark(row)
        )

    def _extra_words(self, cell: str, column: int) -> int:
        usual = [] if column in self.numeric else self.body[column]
        return cell.count(" ") - max((each.count(" ") for each in usual), default=0)

    def is_remark(self, row: Row, apart: bool = False) -> bool:
        """A line of text unlike the cells of its column. A subject with nothing but a name is data."""
        column, text = next((place, cell) for place, cell in enumerate(row) if cell)
        among_text, alone = (
            column in self.used and column not in self.numeric,
            len(set(row) - {"", None}) == 1,
        )
        if alone and apart and column not in self.used and not self.body[column]:
            return True
        if len(self.used) < 2 or is_value(text) or any(map(is_value, row[column + 1 :])):
            return False
        if _MARKED.match(text) and not any(map(_MARKED.match, self.body[column])):
            return True
        return (alone or not among_text) and self._extra_words(text, column) + apart * (2 - among_text) > 1

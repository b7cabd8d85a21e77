"""Tell names, units and remarks from subjects, by how the rows beneath them look."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from .dates import LIKE_A_DATE
from .numbers import MISSING
from .units import is_unit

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
        is_whole = spans[title] == 1 and (title.endswith("?") or endings[name.split()[-1]] > 1)
        return title if is_whole else f"{title} {name}"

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
        return names[:2] == [0, 1] if not row[0] else names[:3] == [1, 2, 3] and not all(signs)

    def find_names(self) -> tuple[int, bool]:
        """The table's first row, and whether it holds names. The fullest such row above the subjects wins."""
        filled = [place for place, row in enumerate(self.rows) if any(row)]
        wide = [place for place in filled if 2 * self.cover(place) >= len(self.used) - 1] or filled
        if not self.numeric:
            first = max(wide[: len(wide) // 2 + 1][:10], key=self.cover)
            return first, self.recurring(first) < len(self.used)
        merits, subjects = dict[int, tuple[int, ...]](), list[int]()
        for place in wide:
            row, signs, cover, recurs = (
                self.rows[place],
                self.signs(place),
                self.cover(place),
                self.recurring(place),
            )
            may_begin = not subjects or not any(self.rows[place - 1]) or cover > max(subjects)
            if may_begin and self._is_names(place) and not (place - 1 in merits and (any(signs) or recurs)):
                gaps = 0 if recurs or any(map(is_unit, row)) else place - filled.index(place)
                merits[place] = (cover, not (row[0] or "").startswith("# "), -len(subjects), gaps, -place)
            elif 2 * sum(signs) >= len(signs) and len(subjects := [*subjects, cover]) > 3:
                break
        if merits:
            return max(merits, key=merits.__getitem__), True
        return next(place for place in filled if place in wide or any(self.signs(place))), False

    def rows_of_names(self, start: int) -> tuple[int, int]:
        """A row above or below belongs to the names if its cells are merged or tell equal names apart."""
        rows, stop, key = self.rows, start + 1, self.used[0]

        def helps(first: int, last: int) -> bool:
            return len({"", *joined(rows[first:last])}) > len({"", *joined(rows[start:stop])})

        while start and any((upper := rows[start - 1])[key + 1 :]) and not _MARKED.match(upper[0] or ""):
            pairs = (*pairwise(upper), *zip(upper, rows[start], strict=True))
            if not any(one and one == other for one, other in pairs) and not helps(start - 1, stop):
                break
            start -= 1
        while stop + 1 < len(rows) and helps(start, stop + 1):
            signs, own = self.signs(stop), rows[stop][key]
            no_subject = (not own and self.lacks_id(stop)) or (signs and not self.recurring(stop))
            if not (own and own == rows[start][key]) and (any(signs) or not no_subject):
                break
            stop += 1
        return start, stop

    def is_about(self, place: int, names: Row) -> bool:
        """Whether a row beneath the names is certain to hold units, descriptions or a remark."""
        row, signs = self.rows[place], self.signs(place)
        cells = {c: cell for c in self.used if is_word(cell := row[c] or "")}
        if any(signs) or self.recurring(place) or not cells:
            return False
        unlike = [
            cell == names[c] or cell[0] == "{" or self._excess(cell, c) > 0 for c, cell in cells.items()
        ]
        described = len(set(cells.values())) > 1 and 2 * sum(unlike) > len(cells)
        return (
            any(is_unit(cells.get(column)) for column in self.numeric)
            or (self.lacks_id(place) and (len(cells) > 1 or bool(signs)))
            or (described and (unlike[0] or min(cells) in self.numeric))
            or (len(cells) > 1 and not "".join(cells.values()).strip("-=_"))
            or self.is_remark(row)
        )

    def _excess(self, cell: str, column: int) -> int:
        """How many more words a cell has than any of its column."""
        usual = [] if column in self.numeric else self.body[column]
        return cell.count(" ") - max((each.count(" ") for each in usual if each != cell), default=0)

    def is_remark(self, row: Row, apart: bool = False) -> bool:
        """A line of text unlike the cells of its column. A subject with nothing but a name is data."""
        column, text = next((place, cell) for place, cell in enumerate(row) if cell)
        in_text, alone = column in self.used and column not in self.numeric, len({"", None, *row}) == 3
        marked = _MARKED.match(text) and not any(map(_MARKED.match, set(self.body[column]) - {text}))
        if len(self.used) < 2 or any(map(is_value, row)):
            return bool(
                (marked and self._excess(text, column) > 1) or (alone and apart and not self.body[column])
            )
        return bool(marked) or (
            (alone or not in_text) and self._excess(text, column) + apart * (2 - in_text) > 1
        )

"""Tell names, units and remarks from subjects, by how the rows beneath them look."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from .dates import LIKE_A_DATE
from .numbers import MISSING
from .units import is_unit

Row = Sequence[str | None]

_ENOUGH_COLUMNS = 100
_VALUE = re.compile(r"[<>≤≥=~(]* ?[-+−]?[$€£¥]?[.,]?\d[\d.,:'’\s]*([eE][-+]?\d+)?[%$€£¥)-]?")
_DATE, _MISSING = re.compile(LIKE_A_DATE), re.compile(MISSING)
_NO_RESULT = re.compile(r"(?i)n[./]?d\.?|[<>].*|b?l?l(o[dq]|q)|b[dq]l|not \w+|refused|unknown")
_MARKED, _YEAR = re.compile(r"[`#*†]|\w+: |-{3}"), re.compile(r"(19|20)\d\d")


def is_value(cell: str | None) -> bool:
    """A number or a date, however written."""
    return cell is not None and bool(_VALUE.fullmatch(cell) or _DATE.match(cell))


def is_word(cell: str | None) -> bool:
    return cell is not None and not is_value(cell) and not _MISSING.match(cell)


def _form(cell: str | None) -> str:
    return re.sub(r"\d+", "0", cell or "")


def _has_merged(row: Row, other: Row = ()) -> bool:
    return any(one and one == two for one, two in (*pairwise(row), *zip(row, other, strict=False)))


def joined(rows: Sequence[Row]) -> list[str]:
    """Names over several rows. Unless cells were merged, a title spans the empty cells to its right."""
    titles = [cell or "" for cell in rows[0]]
    if len(rows) == 1:
        return titles
    lower = joined(rows[1:])
    if not _has_merged(titles):
        for place in range(1, len(titles)):
            if not titles[place] and lower[place - 1] and lower[place]:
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


class Top:
    """The first rows of a grid. The `body`, each column's filled cells further down, shows a subject."""

    def __init__(self, rows: Sequence[Row]) -> None:
        wide = [row for row in rows if sum(map(bool, row)) > 1] or list(filter(any, rows))
        valued = [row for row in wide[1:] if any(map(is_value, row))]
        has_numbers = valued and 3 * len(valued) >= min(len(wide) - 1, 30)
        subjects = (valued if has_numbers else wide[len(wide) // 2 :])[-40:]
        self.rows, self.body = rows, [list(filter(None, column)) for column in zip(*subjects, strict=True)]
        self.used = [place for place, cells in enumerate(self.body) if cells][:_ENOUGH_COLUMNS]
        self.numeric = [c for c in self.used if sum(is_value(x) - is_word(x) for x in self.body[c]) > 0]
        ids = self.body[self.used[0]]
        are_distinct = len(set(ids)) == len(ids) == max(map(len, self.body)) > 2
        self._has_ids = are_distinct and all("0" in _form(cell) and "." not in cell for cell in ids)

    def _width(self, place: int) -> int:
        """The first column is not counted, since it may hold row numbers and no name."""
        return sum(bool(self.rows[place][column]) for column in self.used[1:] or self.used)

    def signs(self, place: int) -> list[bool]:
        """True for each cell like a subject's (12, ND, P7 above P8), false for a word among numbers."""
        found, below = [], self.rows[place + 1 :]
        for column in self.used:
            cell = self.rows[place][column] or ""
            if column in self.numeric and not _MISSING.match(cell):
                found.append(is_value(cell) or bool(_NO_RESULT.fullmatch(cell)))
            elif "0" in (form := _form(cell)) and any(_form(row[column]) == form for row in below):
                found.append(True)
        return found

    def _recurring(self, place: int) -> int:
        row, below = self.rows[place], self.rows[place + 1 :]
        return sum(is_word(row[c]) and any(later[c] == row[c] for later in below) for c in self.used)

    def _may_be_subject(self, place: int) -> bool:
        return any(self.signs(place)) or self._recurring(place) > 0

    def _lacks_id(self, place: int) -> bool:
        return self._has_ids and "0" not in _form(self.rows[place][self.used[0]])

    def _has_phrases(self, column: int, but: str = "") -> bool:
        return column not in self.numeric and any(" " in cell for cell in self.body[column] if cell != but)

    def _is_heading(self, place: int) -> bool:
        """A word where the subjects have their identifier or first number, or years above other numbers."""
        row, signs = self.rows[place], self.signs(place)
        years = [c for c in self.numeric if _YEAR.fullmatch(row[c] or "")]
        names_years = len(years) > 1 and not all(map(_YEAR.fullmatch, self.body[years[-1]]))
        return names_years or signs[:1] == [False] or (self._lacks_id(place) and is_word(row[self.used[0]]))

    def _merit(self, place: int) -> tuple[int, ...]:
        """Of equally wide headings the first wins, unless it is a comment or an empty row ends it."""
        row, is_apart = self.rows[place], place > 0 and not any(self.rows[place - 1])
        may_be_units = not is_word(row[self.used[0]]) or is_unit(row[self.used[0]])
        starts_anew = is_apart and not may_be_units and not self._may_be_subject(place)
        return self._width(place), not (row[0] or "").startswith("# "), place if starts_anew else -place

    def find_names(self) -> tuple[int, bool]:
        """The table's first row, and whether it holds names: the best heading above the subjects."""
        filled = [place for place, row in enumerate(self.rows) if any(row)]
        filled = [place for place in filled if self._width(place) or any(self.signs(place))] or filled
        if not self.numeric:
            first = max(filled[: len(filled) // 2 + 1][:10], key=self._width)
            return first, self._recurring(first) < len(self.used)
        headings = list[int]()
        for place in filled:
            signs = self.signs(place)
            # Details of an export hold values too, but are narrow, or few and followed by an empty row.
            is_detail = 2 * self._width(place) < len(self.used) or not all(map(any, self.rows[place:5]))
            follows_names = place - 1 in headings and sum(map(bool, self.rows[place - 1])) > 1
            if self._is_heading(place) and not (follows_names and self._may_be_subject(place)):
                headings.append(place)
            elif sum(signs) > 2 or (not is_detail and 2 * sum(signs) >= len(signs) > 0):
                break
        return (max(headings, key=self._merit), True) if headings else (filled[0], False)

    def rows_of_names(self, start: int) -> tuple[int, int]:
        """A row above or below belongs to the names if its cells are merged or tell equal names apart."""
        rows, stop, key = self.rows, start + 1, self.used[0]

        def tells_apart(first: int, last: int) -> bool:
            return len({"", *joined(rows[first:last])}) > len({"", *joined(rows[start:stop])})

        def joins_above(upper: Row) -> bool:
            is_title = not any(upper[key + 1 :]) or _MARKED.match(upper[0] or "")
            return not is_title and (_has_merged(upper, rows[start]) or tells_apart(start - 1, stop))

        def joins_below(first_cell: str | None) -> bool:
            is_merged_down = first_cell and first_cell == rows[start][key]
            signs, has_no_id = self.signs(stop), not first_cell and self._has_ids
            is_no_subject = not any(signs) and (has_no_id or (signs and not self._recurring(stop)))
            return bool(is_merged_down or is_no_subject) and tells_apart(start, stop + 1)

        while start and joins_above(rows[start - 1]):
            start -= 1
        while stop + 1 < len(rows) and joins_below(rows[stop][key]):
            stop += 1
        return start, stop

    def is_about(self, place: int, names: Row) -> bool:
        """Whether a row beneath the names is certain to hold units, descriptions or a remark."""
        row = self.rows[place]
        words = {c: cell for c in self.used if is_word(cell := row[c] or "")}
        if not words or self._may_be_subject(place):
            return False
        has_units = any(is_unit(words.get(column)) for column in self.numeric)
        is_unidentified = self._lacks_id(place) and (len(words) > 1 or not row[self.used[0]])
        labels = [c for c, cell in words.items() if cell == names[c] or cell[0] == "{" or " " in cell]
        labels = [c for c in labels if not self._has_phrases(c, but=words[c])]
        names_nobody = min(words) in (*labels, *self.numeric)
        describes = names_nobody and len(set(words.values())) > 1 and 2 * len(labels) > len(words)
        return has_units or is_unidentified or describes or self.is_remark(row)

    def is_remark(self, row: Row, is_apart: bool = False) -> bool:
        """A line of text that cannot be a cell of its column. A subject with nothing but a name is data."""
        (column, text), *others = ((place, cell) for place, cell in enumerate(row) if cell)
        if not self.body[column] and is_apart and not others:
            return True
        is_marked = _MARKED.match(text) and not any(map(_MARKED.match, set(self.body[column]) - {text}))
        words = len(text.split())
        if len(self.used) < 2 or any(map(is_value, row)):
            return bool(is_marked and words > 2)
        is_among_numbers = column in self.numeric and (is_apart or words > 2)
        is_lone_sentence = not others and words > 3 and (is_apart or not self._has_phrases(column))
        return bool(is_marked or is_among_numbers or is_lone_sentence)

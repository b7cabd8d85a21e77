"""The natural order of levels: numbers, bands and doses by size, and ordered words by their scale."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from .words import unanswered, yes_level

_MOST_BANDS, _MOST_WORDS = 60, 15
_BASELINE = re.compile(
    r"(?i)(placebo|controls?|none|never|nil|no|absent|negative|neg|baseline|sham|vehicle|untreated"
    r"|unexposed|usual care)( (arm|group|dose|drug|treatment))?"
)

_FOR = "(?:agree|satisfied|likely|important|happy|favou?r|approve|better|improved|good)"
_AGAINST = "(?:disagree|dissatisfied|un(?:satisfied|likely|important|happy)|oppose|disapprove|worse|bad)"
_DEGREES = (
    "(?:slightly|somewhat|mildly|partly|a little|tend to) ",
    "",
    "(?:strongly|very|much) ",
    "(?:extremely|completely|totally|very strongly|very much) ",
)
# Each scale lists its rungs from the lowest. A level is on the rung that matches most of its name.
_SCALES = (
    "none|no|not at all|absent|nil|never|placebo|control, very low|lowest|minimal|trace, "
    "low|lower|mild|light|slight|slightly|a little|small|minor, "
    "medium|moderate|moderately|middle|mid|intermediate|normal|average|somewhat, "
    "high|higher|upper|severe|heavy|large|major|marked|vigorous|quite a bit|a lot|very, "
    "very (?:high|severe|heavy|large|much)|highest|extreme|extremely|critical",
    "never|non|nonsmoker|no, former|formerly|ex|exsmoker|past|previous|quit, current|currently",
    "never, almost never, rarely|seldom, occasionally, sometimes, often|frequently, "
    "usually|very often|most of the time, almost always, always",
    "never, yearly, less than monthly, monthly, weekly, almost daily, daily",
    "very poor, poor, fair, average, good, very good, excellent",
    ", ".join(
        [
            *(degree + _AGAINST for degree in reversed(_DEGREES)),
            "neutral|neither.*|undecided|unsure|not sure|no change|unchanged|same",
            *(degree + _FOR for degree in _DEGREES),
        ]
    ),
    "underweight, normal|healthy, overweight, obese|obesity, (?:morbidly|severely) obese",
    "none|no \\w+, primary|elementary, less than high school|some high school, secondary|high school, "
    "some college, tertiary|college|university|bachelor\\w*, master\\w*|postgraduate, doctorate|phd",
    r"trace, 1(?=\+), 2(?=\+), 3(?=\+), 4(?=\+)",
    "well, moderate|moderately, poor|poorly, undifferentiated",
    "young|younger, middle, old|older|elderly",
    "pre|before, during|peri, post|after",
    "early, mid|middle, late",
    "first, second, third, fourth, fifth",
    "i, ii, iii, iv, v, vi, vii, viii, ix, x, xi, xii",
    "mon|monday, tue|tuesday, wed|wednesday, thu|thursday, fri|friday, sat|saturday, sun|sunday",
    "jan|january, feb|february, mar|march, apr|april, may, jun|june, jul|july, aug|august, "
    "sep|sept|september, oct|october, nov|november, dec|december",
)

_NUMBER = re.compile(r"(?:(?<![\w%)] )(?<![\w%)])-)?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d*[.,]?\d+)")
_BELOW = re.compile(r"[<≤]|-inf|\b(under|below|less|fewer|younger|lower|up to|at most|before)\b")
_ABOVE = re.compile(r">(?!=)|\b(?<!and )(?<!or )(over|above|more than|greater than|older than|after)\b")
_FROM = re.compile(r"≥|>=|\d\s*\+|\b(inf|at least|(or|and) (more|over|above|older|higher|greater))\b")
_RANGE = re.compile(r"\d[^\d]{0,8}(-|\bto\b)[^\d]{0,3}\d|^[(\[].*, .*[)\]]$")
# In grams, litres and days.
_UNITS = {
    "ng": 1e-9, "mcg": 1e-6, "μg": 1e-6, "ug": 1e-6, "mg": 1e-3, "g": 1, "kg": 1e3, "ml": 1e-3, "l": 1,
    "min": 1 / 1440, "minute": 1 / 1440, "h": 1 / 24, "hr": 1 / 24, "hour": 1 / 24, "day": 1, "wk": 7,
    "week": 7, "mo": 30.4375, "month": 30.4375, "yr": 365.25, "year": 365.25,
}  # fmt: skip
_UNIT = re.compile(rf"(?<![^\W\d])({'|'.join(_UNITS)})s?\b")


def ordered(levels: Iterable[str]) -> list[str]:
    """A "no" or a placebo comes first and a missing answer last. Without a size or a scale to go by, the
    order is the alphabet's, with `dose2` before `dose10`."""
    result = sorted(levels, key=_alphabetical)
    if len(result) > _MOST_BANDS or all(map(_is_number, result)):
        return result
    last = unanswered(result)
    result = [level for level in result if level not in last]
    first = [level for level in result if _BASELINE.fullmatch(level)]
    others = [level for level in result if level not in first]
    result = first + (_by_size(others) or _by_scale(others) or others)
    if len(result) == 2 and (yes := yes_level(result)):
        result.sort(key=lambda level: level == yes)
    return result + last


def are_bands(levels: Sequence[str]) -> bool:
    """Whether each level is a whole number or a band of them, as in 0, 1, 2, 3-4 and 5+."""
    return all(level.isdecimal() or _is_band(_normal(level)) for level in levels)


def are_grades(levels: Sequence[str]) -> bool:
    """Whether the levels are sizes or the words of a scale, and stand in that order or its reverse."""
    graded = [level for level in levels if not _BASELINE.fullmatch(level)]
    return (_by_size(graded) or _by_scale(graded)) in (graded, graded[::-1])


def _is_number(level: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", level))


def _alphabetical(level: str) -> tuple[object, ...]:
    if _is_number(level):
        return (0, float(level), level)
    parts = re.split(r"(\d+(?:\.\d+)?)", level.casefold())
    return (1, [float(part) if place % 2 else part for place, part in enumerate(parts)], level)


def _normal(level: str) -> str:
    """In lower case, with one kind of dash, and with R's `(0,5]` kept from being a decimal comma."""
    text = re.sub("[–—−]", "-", unicodedata.normalize("NFKC", level).casefold().replace("_", " "))
    text = re.sub(r"^([(\[][^,]+),([^,]+[)\]])$", r"\1, \2", text)
    return re.sub(r"(?<=\d)k\b", "000", text)


def _is_band(text: str) -> bool:
    marks = (_BELOW, _ABOVE, _FROM, _RANGE)
    return bool(_NUMBER.search(text)) and any(mark.search(text) for mark in marks)


def _by_size(levels: list[str]) -> list[str] | None:
    """For levels that are bands, or that differ in nothing but their numbers and units."""
    texts = {level: _normal(level) for level in levels}
    if not all(map(_NUMBER.search, texts.values())):
        return None
    bare = (_NUMBER.sub("", _UNIT.sub("", text)) for text in texts.values() if not _is_band(text))
    if len({re.sub(r"\W|s\b", "", text) for text in bare}) > 1:
        return None
    units = [_UNIT.search(text) for text in texts.values() if any(_numbers(text))]
    return sorted(levels, key=lambda level: _size(texts[level], all(units)))


def _numbers(text: str) -> list[float]:
    grouped = (re.sub(r"(?<!^0),(?=\d{3}(?!\d))", "", each) for each in _NUMBER.findall(text))
    return [float(each.replace(",", ".")) for each in grouped]


def _size(text: str, in_units: bool) -> tuple[float, ...]:
    """The lower end, then what decides among levels that name the same number: <5, ≤5, 5, 5-9, 5+, >5."""
    low, *higher = _numbers(text)
    if in_units and (unit := _UNIT.search(text)):
        low *= _UNITS[unit[1]]
    if not higher and _BELOW.search(text):
        return (low, -2 + bool(re.search("≤|<=", text)))
    open_end = [math.inf] if _FROM.search(text) else []
    return (low, bool(_ABOVE.search(text)), *(higher or open_end))


@cache
def _rungs(scale: str) -> list[re.Pattern[str]]:
    return [re.compile(rf"\b(?:{rung})\b") for rung in scale.split(", ")]


def _by_scale(levels: list[str]) -> list[str] | None:
    """By the scale that tells most of the levels apart, among those that hold them all."""
    if not 2 <= len(levels) <= _MOST_WORDS:
        return None
    texts = [_normal(level) for level in levels]
    placings = ([_rung(text, scale) for text in texts] for scale in _SCALES)
    best = max((each for each in placings if min(each) >= 0), key=lambda each: len(set(each)), default=None)
    return sorted(levels, key=dict(zip(levels, best, strict=True)).__getitem__) if best else None


def _rung(text: str, scale: str) -> int:
    """−1 for a level that is not on the scale."""
    lengths = [max(map(len, rung.findall(text)), default=0) for rung in _rungs(scale)]
    return lengths.index(max(lengths)) if any(lengths) else -1

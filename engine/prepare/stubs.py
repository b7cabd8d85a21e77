"""Measurements and their times, as found in column names such as `Week 12 SBP` and `sbp_1`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.ordering import ordered
from ..data.steps import ToLong
from ..data.units import split_unit
from ..text import plain

_UNITS = {
    "minute": "minutes?|mins?",
    "hour": "hours?|hrs?|h",
    "day": "days?|d",
    "week": "weeks?|wks?|w",
    "month": "months?|mos?|mths?|m",
    "year": "years?|yrs?|y",
    "visit": "visit|v",
    "wave": "wave",
    "time": "time|t",
}
_FIRST, _LAST = "baseline|base|bl|pre|before", "post|after|follow[ _-]?up|fu|final|end"
_UNIT, _NUMBER, _GAP = "|".join(_UNITS.values()), r"(?P<number>\d+(?:\.\d+)?)", "[ _.-]*"
# A word also starts at a capital within a name, as in sbpWeek4.
_START, _END = r"(?:(?<![^\W\d_])|(?-i:(?<=[a-z])(?=[A-Z])))", r"(?:(?![^\W_])|(?-i:(?<![A-Z])(?=[A-Z])))"
# The first that matches is the time, so that the 1 of `q1_week4` and of `hba1c_2` stays in the name.
# A lone letter is a unit only where it touches the number: not in `vit_d_1`.
_TIMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_START}(?![^\W\d_][ _.-])(?P<unit>{_UNIT}){_GAP}{_NUMBER}{_END}",
        rf"(?<![\d.]){_NUMBER}{_GAP}(?P<unit>{_UNIT}){_END}",
        rf"{_START}(?P<word>{_FIRST}|{_LAST}){_END}",
        rf"{_NUMBER}\)?$",
        rf"^{_NUMBER}(?=[ _])",
    )
]
_LONGEST = 200


@dataclass(frozen=True)
class Time:
    """A `number` with perhaps a `unit`, or else a `word` such as "baseline"."""

    number: float | None = None
    unit: str = ""
    word: str = ""

    @property
    def is_first(self) -> bool:
        return bool(re.fullmatch(_FIRST, self.word))


Stub = dict[Time, str]


def _split(name: str) -> tuple[str, Time | None]:
    found = next(filter(None, (each.search(name) for each in _TIMES)), None) if len(name) < _LONGEST else None
    if not found:
        return name, None
    parts, (before, after) = found.groupdict(), (name[: found.start()], name[found.end() :])
    ends = before.rstrip(" _.,:-(["), after.lstrip(" _.,:-)]")
    stub = ("_" if "_" in name else " ").join(filter(None, ends))
    if word := parts.get("word"):
        return stub, Time(word="baseline" if word.lower() in ("base", "bl") else word.lower())
    unit = next(
        (unit for unit, form in _UNITS.items() if re.fullmatch(form, parts.get("unit", ""), re.I)), ""
    )
    return stub, Time(float(parts["number"]), unit)


def without_time(text: str) -> str:
    return _split(text)[0]


def find_stubs(data: Dataset) -> dict[str, Stub]:
    """Each measurement that has columns at two times or more. `LDL` beside `LDL1` is its baseline."""
    parts = {column: _split(split_unit(column)[0]) for column in data.kinds}
    groups: dict[str, Stub] = {}
    for column, (stub, time) in parts.items():
        if time:
            groups.setdefault(stub.casefold(), {}).setdefault(time, column)
    for column, (stub, time) in parts.items():
        group = None if time else groups.get(stub.casefold())
        if group and not any(each.is_first or each.number == 0 for each in group):
            is_second = min(each.number or 0 for each in group) == 2 and not any(x.unit for x in group)
            group[Time(1.0) if is_second else Time(word="baseline")] = column
    found = {}
    for group in (group for group in groups.values() if len(group) > 1):
        name = parts[next(iter(group.values()))][0] or "value"
        found[name if name in group.values() else free_name(data, name)] = group
    return found


def likeliest(stubs: dict[str, Stub]) -> tuple[str, ...]:
    """Those measured on the commonest schedule. Named times count for more than bare numbers, which may
    only number a questionnaire's items."""

    def is_named(stub: Stub) -> bool:
        return all(time.unit or time.word for time in stub)

    schedules: dict[frozenset[Time], list[str]] = {}
    for name, stub in stubs.items():
        schedules.setdefault(frozenset(stub), []).append(name)
    best = max(
        schedules.values(), key=lambda x: (is_named(stubs[x[0]]), len(x) * len(stubs[x[0]])), default=[]
    )
    if not best or not is_named(stubs[best[0]]):
        return tuple(best)
    units = {time.unit for time in stubs[best[0]]} | {""}
    return tuple(name for name, stub in stubs.items() if is_named(stub) and {x.unit for x in stub} <= units)


def _values(times: Sequence[Time]) -> tuple[dict[Time, float | str], str]:
    """The times in order, as numbers if they can all be, and a name for their column."""
    units = {time.unit for time in times if time.unit}
    words = [time for time in times if time.word]
    numbers = {time: time.number for time in times if time.number is not None}
    starts_at_zero = len(words) == 1 and words[0].is_first and min(numbers.values(), default=0) > 0
    if len(units) <= 1 and (not words or starts_at_zero):
        numbers = dict.fromkeys(words, 0.0) | numbers
        return dict(sorted(numbers.items(), key=lambda pair: pair[1])), next(iter(units), "time")
    names = {time: time.word or f"{time.unit} {plain(time.number)}".strip() for time in times}
    order = ordered(set(names.values()))
    in_order = sorted(times, key=lambda x: (not x.is_first, bool(x.word), order.index(names[x])))
    return {time: names[time] for time in in_order}, "time"


def long_step(data: Dataset, stubs: dict[str, Stub], chosen: Iterable[str], person: str | None) -> ToLong:
    """The step that stacks the chosen measurements. Without a `person`, the rows' numbers serve."""
    stubs = {name: stubs[name] for name in chosen}
    values, name = _values(list(dict.fromkeys(time for stub in stubs.values() for time in stub)))
    times = tuple(dict.fromkeys(values.values()))
    measures = []
    for measure, stub in stubs.items():
        columns = {values[time]: column for time, column in stub.items()}
        measures.append((measure, tuple(columns.get(time, "") for time in times)))
    time = free_name(data, f"{name}_point" if name in stubs else name)
    return ToLong(person or free_name(data, "id"), time, times, tuple(measures), numbered=not person)

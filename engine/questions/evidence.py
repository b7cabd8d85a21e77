"""Signs in the data that its rows are not independent, unweighted people.

Names are read before values wherever possible, since this runs for every model.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..data.identifiers import identifies
from ..data.levels import as_factor, level_counts
from ..data.notes import DECLARED_WEIGHT, quote
from ..data.words import words_of
from ..model.fit import FEWEST_CLUSTERS
from ..model.sample import complete_rows
from ..model.spec import ModelSpec
from ..prepare.people import People
from ..text import listing
from .groupings import Candidate, groupings, repeated_unit, rows_read, scores

_FEWEST_SETS, _MOST_LEVELS, _MOST_YEARS, _MOST_CELLS, _GLANCE = 10, 20, 120, 5000, 200
_MOST_COLUMNS = 10  # of a table of events
OCCASION = re.compile(r"(visit|time(point)?|week|day|month|period|wave|occasion|session|trial)s?( \w+)?")
CALENDAR = re.compile(r".*\b(year|yr|date|age|dose|conc)\b.*")
_ASSIGNED = re.compile(r"treat(ment)?|trt|rx|arm|sex|gender|eye|side")
_CATEGORY = re.compile(r".*\b(type|treat\w*|trt|arm|group|drug|diet|variety|method|grade|stage|level)s?")
_CASE = re.compile(r"(.* )?(cases?|case ?(con|control|ctrl))( (status|flag|indicator))?|caco|cc( status)?")
_CASE_LEVEL = re.compile(r"(.* )?(cases?|controls?|ctrl)")
_SITE = re.compile(r".*\b(site|cent(er|re)|clinic|hospital|practice|village)( ?(id|no|nr|num|number|code))?")
_PEOPLE = re.compile(r"freq|frequency|(n|no|num|number) (of )?(people|persons|subjects|patients)")
_COUNT = re.compile(rf"n|f|fr|counts?|number|{_PEOPLE.pattern}")
_TRIALS = re.compile(
    r"n|trials|(n ?|number )(total|trials|treated)|(n ?|number )?(tested|examined|inspected|applicants)"
)
_ANY_TOTAL = re.compile(r"m|total|size")
_NON_EVENTS = re.compile(
    r"(n ?)?(controls|alive|survived|survivors|failures|non ?(events|cases)|negatives?|rejected)"
)
CONTROLS = re.compile(r"(n ?)?controls")


def named(data: Dataset, pattern: re.Pattern[str]) -> list[str]:
    """The columns whose name, or label, is wholly of this pattern."""
    return [
        column
        for column in data.kinds
        if pattern.fullmatch(words_of(column))
        or (column in data.labels and pattern.fullmatch(words_of(data.label(column))))
    ]


def _has_fractions(values: Floats) -> bool:
    return bool((np.floor(values) < values).any())


def are_counts(data: Dataset, column: str) -> bool:
    if data.kinds[column] != "numeric":
        return False
    values = data[column].to_numpy()
    parts = (values[:_GLANCE], values)
    return not any((part < 0).any() or _has_fractions(part) for part in parts) and bool((values > 1).any())


def few_levels(data: Dataset, column: str, most: int) -> dict[str, int]:
    """The rows at each value of a column, or nothing if it has more values than `most`."""
    values = data[column]
    if data.kinds[column] not in ("numeric", "factor") or values.iloc[:_GLANCE].nunique() > most:
        return {}
    counts = level_counts(as_factor(values))
    return counts.to_dict() if len(counts) <= most else {}


def _levels(data: Dataset, column: str, most: int = _MOST_LEVELS) -> int:
    """The number of a column's values, or 0 if they are many."""
    values = data[column]
    size = 0 if values.iloc[:_GLANCE].nunique() > most else values.nunique()
    return size if size <= most else 0


def _categories(data: Dataset, columns: Iterable[str]) -> list[str]:
    """The columns that could be a table's categories: few values, with two rows or more for each."""
    return [name for name in columns if 0 < 2 * _levels(data, name) <= len(data.frame)]


def declared_weight(data: Dataset) -> str | None:
    return next((name for name in data.kinds if DECLARED_WEIGHT.format(column=name) in data.notes), None)


def frequencies(data: Dataset, outcome: str) -> Iterator[tuple[str, list[str]]]:
    """Each column of counts beside categories, the outcome among them, whose every combination occurs once.

    Without a count's name, the combinations must fill their table, there must be no other column, and the
    numbers must range widely, as the measurements of a factorial experiment seldom do. With one, and no other
    column, they may repeat, as when a table has lost one of its categories.
    """
    names = named(data, _COUNT)
    for most in (_MOST_LEVELS, _MOST_YEARS) if names else (_MOST_LEVELS,):
        if not (names or data.frame.size <= _MOST_CELLS) or not _levels(data, outcome, most):
            continue
        sizes = {name: _levels(data, name, most) for name in data.kinds}
        levels = {name: size for name, size in sizes.items() if 0 < 2 * size <= len(data.frame)}
        rest = [name for name in data.kinds if name not in levels]
        for column in names or (rest if len(rest) == 1 else []):
            crossed = [name for name in levels if name != column]
            is_full = math.prod(map(levels.__getitem__, crossed)) <= (20 if names else 1.25) * len(data.frame)
            if not (outcome in crossed and is_full and are_counts(data, column)):
                continue
            if not (repeats := data.frame.duplicated(crossed)).any():
                if names or _ranges_widely(data[column]):
                    yield column, crossed
            elif names and rest == [column] and (column in named(data, _PEOPLE) or repeats.mean() <= 0.75):
                copies = data.frame.groupby(crossed, observed=True)[column].transform("size")
                if not (copies == data[column]).all():  # or the table has been written out already
                    yield column, crossed


def _ranges_widely(values: pd.Series) -> bool:
    return bool(8 * values.min() < values.max())


def _other_half(data: Dataset, outcome: str) -> list[str]:
    """The column that counts those without the event, whatever its name: the outcome's negation, or the only
    other number in a table of categories. One that is always the larger is a total or a time at risk."""
    if len(data.kinds) > _MOST_COLUMNS:
        return []
    negation = re.compile(rf"(no|not|non|un|without) ?{re.escape(words_of(outcome))}")
    if (negated := named(data, negation)) or data.frame.size > _MOST_CELLS:
        return negated
    crossed = _categories(data, data.kinds) or data.columns("factor", "text")
    pair = [name for name in data.kinds if name not in crossed]
    if not (crossed and len(pair) == 2 and outcome in pair) or data.frame.duplicated(crossed).any():
        return []
    times = {*named(data, OCCASION), *named(data, CALENDAR)}
    if not all(name not in times and are_counts(data, name) and _ranges_widely(data[name]) for name in pair):
        return []
    gaps = data[pair[0]] - data[pair[1]]
    return pair if gaps.min() < 0 < gaps.max() else []


def is_denominator(data: Dataset, outcome: str, column: str) -> bool:
    """Whether a column ranges widely beside the counts of a table, and is no count like them."""
    if len(data.kinds) > _MOST_COLUMNS or data.frame.size > _MOST_CELLS or not _ranges_widely(data[column]):
        return False
    others = [name for name in data.kinds if name not in (outcome, column)]
    crossed = _categories(data, others)
    if not crossed or len(others) > len(crossed) + 1 or data.frame.duplicated(crossed).any():
        return False
    return not are_counts(data, column) or not (data[column] < data[outcome]).any()


@dataclass(frozen=True)
class Trials:
    """At least one of `total` and `non_events` is a column."""

    events: str
    total: str | None
    non_events: str | None


def trials(data: Dataset, outcome: str) -> Trials | None:
    """The trials that an outcome counts the events among, or is a share of."""
    # Among many columns, a total or a size is more often that of a score or a tumour.
    sizes = named(data, _TRIALS) + (named(data, _ANY_TOTAL) if len(data.kinds) <= 5 else [])
    totals, others = (
        [name for name in names if outcome not in sizes and name != outcome and are_counts(data, name)]
        for names in (sizes, named(data, _NON_EVENTS) or _other_half(data, outcome))
    )
    if not (totals or others) or data.kinds[outcome] != "numeric" or data[outcome].nunique() < 3:
        return None
    if (rows := data[outcome].value_counts()).min() == rows.max() > 1:  # the levels of an experiment
        return None
    y, counts = data[outcome], [name for name in data.kinds if are_counts(data, name)]

    def holding(values: pd.Series, but: str, within: pd.Series | float = 0.0) -> str | None:
        gaps = ((name, (data[name] - values).abs() - within) for name in counts if name != but)
        return next((name for name, gap in gaps if gap.max() <= 1e-9), None)

    for total in totals:
        n = data[total]
        scale = 1 if y.max() <= 1 else 100
        events = (
            outcome if outcome in counts and (n - y).min() >= 0 else holding(y / scale * n, total, n / 200)
        )
        if events:
            return Trials(events, total, holding(n - data[events], events))
    return Trials(outcome, None, others[0]) if others and outcome in counts else None


@dataclass(frozen=True)
class Sets:
    """`regular` of the `size` sets have `cases` rows with the rarer outcome, and some with the other."""

    column: str
    size: int
    regular: int
    cases: int


def matched_sets(data: Dataset, outcome: str) -> Sets | None:
    """The column that best divides a two-valued outcome into sets with a fixed number of cases."""
    planned = (pattern.fullmatch(words_of(outcome)) for pattern in (_ASSIGNED, OCCASION, CALENDAR, _SITE))
    if _levels(data, outcome) != 2 or any(planned):
        return None
    y = pd.factorize(data[outcome])[0]
    are_cases, are_controls = sorted((y == 0, y == 1), key=np.sum)
    controls, found = np.flatnonzero(are_controls), []
    probes, cases = controls[:: max(len(controls) // 8, 1)], np.flatnonzero(are_cases)
    for column in data.columns("numeric", "factor", "text"):
        values = data[column]
        values = (values.cat.codes if data.kinds[column] == "factor" else values).array
        # At a glance: sets are many, and a few controls all have a case.
        if len(values[cases[:_GLANCE]].unique()) < min(len(cases), _GLANCE) / 5:
            continue
        if values[cases].isin(values[probes]).sum() not in range(len(probes) // 2, 5 * len(probes)):
            continue
        sets = People(data, column)
        each, others = sets.rows_each(are_cases), sets.rows_each(are_controls)
        usual = int(np.bincount(each, minlength=1).argmax())
        regular = int(((each == usual) & (others > 0)).sum())
        if usual and regular >= max(_FEWEST_SETS, 0.9 * sets.size):
            found.append(Sets(column, sets.size, regular, usual))
    return max(found, key=lambda each: each.regular, default=None)


def cases(data: Dataset, outcome: str) -> str | None:
    """The sign that a two-valued outcome tells cases from controls."""
    levels = few_levels(data, outcome, 2)
    if len(levels) < 2 or _ASSIGNED.fullmatch(words_of(outcome)):
        return None
    if any(_CASE_LEVEL.fullmatch(words_of(level)) for level in levels):
        return f"{outcome} is {listing(map(quote, levels), word='or')}."
    return f"The outcome's name, {outcome}, suggests it." if outcome in named(data, _CASE) else None


def repeating(data: Dataset, columns: tuple[str, ...]) -> dict[str, Ints]:
    """The identifiers that a fifth of the rows with these columns share with another, each with the sizes
    of its groups; the one with the most groups first.

    Sites are left to the check of independence, since ordinary studies have several.
    """
    occasions, sites = named(data, OCCASION), named(data, _SITE)
    found = [name for name in data.kinds if name not in sites and identifies(data, name)]
    if times := [name for name in occasions if _levels(data, name) > 1]:
        known = {*sites, *occasions, *named(data, CALENDAR), *found}
        others = (name for name in data.kinds if name not in known)
        found += [name for name in others if any(_is_followed(data, name, time) for time in times)]
    shared = [each for each in (People(data, name) for name in found) if each.size < len(data.frame)]
    rows = complete_rows(data, columns)[0] if shared else True
    counts = {each.column: each.rows_each(rows) for each in shared}
    sizes = {name: size[size > 0] for name, size in counts.items()}
    return {
        name: size
        for name, size in sorted(sizes.items(), key=lambda pair: -len(pair[1]))
        if len(size) >= FEWEST_CLUSTERS and 5 * size[size > 1].sum() > size.sum()
    }


def alike(data: Dataset, spec: ModelSpec) -> tuple[Candidate, Candidate | None] | None:
    """A `repeated_unit` that is no part of the model, nor named like a time, a treatment or a site."""
    outcome, rows = spec.outcome.column, rows_read(data, spec.columns)
    if not len(rows) or identifies(data, outcome):
        return None
    found = list(groupings(data, (name for name in data.kinds if name not in spec.reserved), rows))
    known = (name for each in (OCCASION, CALENDAR, _CATEGORY, _SITE) for name in named(data, each))
    return repeated_unit(found, scores(data, outcome, rows), {*spec.columns, *known})


def _is_followed(data: Dataset, column: str, time: str) -> bool:
    """Whether each of the column's many values has most of the occasions, and none twice."""
    glance = data[column].array[:_GLANCE]
    if data.kinds[column] == "numeric" and _has_fractions(np.asarray(glance)):
        return False
    if len(set(zip(glance, data[time].array[:_GLANCE], strict=True))) < len(glance):
        return False
    size = data[column].nunique()
    is_full = len(data.frame) > 0.6 * size * data[time].nunique()
    return size >= _FEWEST_SETS and is_full and not data.frame.duplicated([column, time]).any()


def numbered_within(data: Dataset, person: str) -> tuple[str, str, int] | None:
    """A site in which the people's numbers start again; a column that shows it, by staying the same only
    within the site; and how many people there then are."""
    sites = [name for name in data.kinds if name != person and identifies(data, name)]
    people = People(data, person)
    for site in (name for name in sites if _levels(data, name) > 1):
        if 4 * len(people.value_of(site)[1]) < people.size:
            continue
        pairs = data.frame.groupby([site, person], observed=True)
        steady = (name for name, most in pairs.nunique().max().items() if most == 1 and name not in sites)
        sign = next((str(name) for name in steady if people.varies(str(name))), None)
        if sign and pairs.ngroups < len(data.frame):
            return site, sign, pairs.ngroups
    return None

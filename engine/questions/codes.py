"""Whether a column's few values are categories, grades or a quantity."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..data.dataset import Dataset
from ..data.notes import quote
from ..data.ordering import are_bands, are_grades, ordered
from ..data.steps import Confirm, SetType
from ..families import family_named, has_event, takes, with_family
from ..model.events import words_of
from ..model.spec import ModelSpec, Variable
from ..text import listing
from .answers import Answer, Question
from .events import TIME
from .evidence import few_levels

# A name that ends in one of these is of categories, however many they are and however they are numbered.
_CATEGORY = re.compile(
    r"\b(race\w*|ethnic\w*|eth|site|region|cent(re|er)|hospital|clinic|country|district|group|grp|arm|type|"
    r"cat|category|marital|occupation|religion|code|id)( n| \d+)?$"
)
_NO_AMOUNT = re.compile(r"\b(race|treat\w*|trt|smok\w*|status|diagnosis|stage|grade|class|edu\w*)\b")
_QUANTITY = re.compile(
    rf"\b(n|num|number|no of|count|parity|children|kids|visits|times|age|dose|score|per|{TIME})\b"
)


def ordered_grades(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An outcome of several grades, of which no event has been chosen."""
    column = spec.outcome.column
    if spec.event or spec.status or data.kinds[column] != "factor" or not has_event(spec, data):
        return
    if len(levels := list(few_levels(data, column, 12))) > 2 and are_grades(levels):
        yield Question(
            f"Are the values of {column} grades, in order?",
            f"They are {listing(map(quote, levels), 12, 'then')}. An ordinal model uses them all, where a "
            "logistic one needs them split in two.",
            "These results do not use the order.",
            (
                Answer("Yes, use an ordinal model", model=with_family(spec, "ordinal")),
                Answer("No, I will choose the event", (Confirm(column, "unordered"),)),
            ),
        )


def alphabetical_grades(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An ordinal model's categories, where neither the file nor their words put them in order."""
    column = spec.outcome.column
    if (
        family_named(spec.family).outcome != "ordered"
        or data.kinds[column] != "factor"
        or column in data.codes
    ):
        return
    levels = list(few_levels(data, column, 30))
    if len(levels) > 2 and levels == ordered(levels) and not (are_grades(levels) or are_bands(levels)):
        yield Question(
            f"Is this the order of {column}?",
            f"{listing(map(quote, levels), 12, 'then')}. It comes from the alphabet, not from their meaning.",
            "These results rest on that order.",
            (
                Answer("Yes, that is the order", (Confirm(column, "in_order"),)),
                Answer("They have no order", model=with_family(spec, "logistic")),
            ),
            unordered=column,
        )


def coded_categories(data: Dataset, spec: ModelSpec, mediators: tuple[str, ...]) -> Iterator[Question]:
    """Small whole numbers that enter as a straight line, with nothing to say that they measure or count."""
    outcome = [spec.outcome] if takes(spec, "outcome_shapes") else []
    variables = [*outcome, *spec.variables, *map(Variable, mediators)]
    shaped = {variable.column for variable in variables if variable.shapes}
    for column in (variable.column for variable in variables):
        if column in shaped or not (counts := _codes(data, column)):
            continue
        model = with_family(spec, "logistic") if column == spec.outcome.column else None
        ranked = with_family(spec, "ordinal")
        ordered = [Answer("Ordered categories", (SetType(column, "factor"),), ranked)] if model else []
        values = listing(counts) if len(counts) <= 6 else f"{len(counts)} whole numbers"
        first, second, third, *_ = counts
        yield Question(
            f"Is {column} a set of categories or a quantity?",
            f"{column} holds only {values}. As a quantity, {second} lies between {first} and {third}, "
            "and each step of 1 counts the same. As categories, the numbers are only names.",
            "These results treat it as a quantity.",
            (
                Answer("Categories", (SetType(column, "factor"),), model),
                *ordered,
                Answer("A quantity", (Confirm(column, "quantity"),)),
            ),
        )


def _codes(data: Dataset, column: str) -> dict[str, int]:
    """The rows at each value, if the values look like codes."""
    if data.kinds[column] != "numeric" or data.units.get(column):
        return {}
    name, label = words_of(column), words_of(data.label(column))
    is_named = any(map(_CATEGORY.search, (name, label)))
    counts = few_levels(data, column, 30 if is_named else 7)
    sizes = list(counts.values())
    if len(counts) < 3 or sum(sizes) < 3 * len(sizes) or not all(map(str.isdecimal, counts)):
        return {}
    if is_named:
        return counts
    first, *_, last = map(int, counts)
    are_numbered = first <= 1 and last <= first + len(counts)
    is_count = first == 0 and _thins_out(sizes) and not _NO_AMOUNT.search(f"{name} {label}")
    return counts if are_numbered and not is_count and not _QUANTITY.search(f"{name} {label}") else {}


def _thins_out(sizes: list[int]) -> bool:
    """As counts do: each value is well below the one before, or there is a long and thin tail."""
    has_tail = len(sizes) > 3 and sizes[-1] <= sizes[-2] and 6 * sizes[-1] < max(sizes)
    return has_tail or all(later < 0.7 * earlier for earlier, later in pairwise(sizes))

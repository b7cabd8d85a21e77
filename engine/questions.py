"""What the data suggest may be wrong with a model, as questions that the user can answer.

A new kind of question is one function from the data and the model to its `Question`s, listed in `_ASKERS`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .answers import Answer, Question, about_values
from .arrays import Mask
from .data.dataset import Dataset
from .data.doubt import is_confirmed
from .data.edit import free_name
from .data.identifiers import repeated_identifiers
from .data.levels import as_factor, level_counts
from .data.notes import quote
from .data.ordering import are_grades
from .data.steps import CarryValues, Compute, Confirm, SetType
from .design_questions import about_design
from .families import has_event, takes, with_family
from .model.coding import level_named
from .model.events import default_event, words_of
from .model.spec import ModelSpec, Variable
from .prepare.people import People
from .prepare.suggestions import baseline_columns
from .slope_questions import about_slopes
from .text import count, listing, quoted

_MOST_OFFERED = 3
_TIME = "(?:time|days?|weeks?|months?|years?|yrs?)"
_FOLLOW_UP = re.compile(
    rf"\b(follow ?up|fu ?{_TIME}|lenfol|tte|{_TIME} (to|until)|(surv(ival)?|os|[pdre]fs|event) ?{_TIME})\b"
)
_ANY_TIME = re.compile(
    rf"([a-z] ?)?time( \d+)?|(days|weeks|months|years|yrs|t|aval|duration|surv(ival)?|fu|os|[pdre]fs|time)"
    rf"( ({_TIME}|in))*"
)
_STATUS = re.compile(
    r"\b(f?stat(us)?|events?|ev|dead|deaths?|died|vital|alive|cnsr|cens\w*|relapsed?|fail\w*)\b"
)
# A name that ends in one of these is of categories, however many they are and however they are numbered.
_CATEGORY = re.compile(
    r"\b(race\w*|ethnic\w*|eth|site|region|cent(re|er)|hospital|clinic|country|district|group|grp|arm|type|"
    r"cat|category|marital|occupation|religion|code|id)( n| \d+)?$"
)
_NO_AMOUNT = re.compile(r"\b(race|treat\w*|trt|smok\w*|status|diagnosis|stage|grade|class|edu\w*)\b")
_QUANTITY = re.compile(
    rf"\b(n|num|number|no of|count|parity|children|kids|visits|times|age|dose|score|per|{_TIME})\b"
)


def questions(
    data: Dataset, spec: ModelSpec, mediators: tuple[str, ...] = (), sources: tuple[str, ...] = ()
) -> tuple[Question, ...]:
    """The open questions about a model, first things first. `sources` are the columns that its own are made
    from."""
    if not {*spec.columns, *mediators} <= data.kinds.keys():
        return ()
    found = list(about_values(data, (*sources, *spec.columns, *mediators)))
    found += [question for ask in _ASKERS for question in ask(data, spec)]
    found += _coded_categories(data, spec, mediators)
    return tuple(question for question in found if not question.is_answered(data))


def event_is_open(data: Dataset, spec: ModelSpec) -> bool:
    """Whether the model's event is still a guess."""
    return set(spec.columns) <= data.kinds.keys() and any(_which_event(data, spec))


def _few_levels(data: Dataset, column: str, most: int) -> dict[str, int]:
    """The rows at each value of a column, or nothing if it has more values than `most`."""
    values = data[column]
    if data.kinds[column] not in ("numeric", "factor") or values.iloc[:200].nunique() > most:
        return {}
    counts = level_counts(as_factor(values))
    return counts.to_dict() if len(counts) <= most else {}


def _event_column(data: Dataset, spec: ModelSpec) -> str | None:
    return (spec.status or spec.outcome.column) if has_event(spec, data) else None


def _which_event(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    column = None if spec.event else _event_column(data, spec)
    if column is None or len(counts := _few_levels(data, column, 2)) < 2:
        return
    event = default_event(column, list(counts), data, spec.status is not None)
    if event.doubt:
        shown = {level: level if data.kinds[column] == "numeric" else quote(level) for level in counts}
        rows = listing(f"{shown[level]} in {count(size, 'row')}" for level, size in counts.items())
        answers = (
            Answer(f"{shown[x]} is the event", (Confirm(column, "event", (x,)),), replace(spec, event=(x,)))
            for x in sorted(counts, key=lambda level: level != event.level)
        )
        yield Question(
            f"Which value of {column} is the event?",
            f"{column} is {rows}. {event.doubt}",
            f"These results take {shown[event.level]} as the event; the other choice can reverse them.",
            tuple(answers),
        )


def _blank_status(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A column that is filled in only where the event happened."""
    column = _event_column(data, spec)
    if column is None or len(counts := _few_levels(data, column, 1)) != 1:
        return
    ((level, size),) = counts.items()
    if (blank := len(data.frame) - size) and default_event(column, [level], data, False).level == level:
        name = free_name(data, f"{column}_event")
        filled = Compute(name, f"!is_missing({quoted(column)})")
        model = replace(spec, status=name) if spec.status else replace(spec, outcome=Variable(name))
        yield Question(
            f"Does an empty cell in {column} mean that there was no event?",
            f"{column} is {quote(level)} in {count(size, 'row')} and empty in the other {blank:,}.",
            "These results leave the empty rows out, so every row in them has the event.",
            (
                Answer("Empty means no event", (filled,), replace(model, event=("1",))),
                Answer("It means unknown", (Confirm(column, "missing"),)),
            ),
        )


def _outcome_groups(data: Dataset, spec: ModelSpec, column: str) -> tuple[Mask, Mask] | None:
    """The rows with the event and those without, if it is known which they are."""
    levels = list(_few_levels(data, column, 20))
    event = [level_named(value, column, data) for value in spec.event]
    if not event and len(levels) == 2:
        event = [default_event(column, levels, data, True).level]
    events = as_factor(data[column]).isin(event).to_numpy() if levels and event else None
    return None if events is None else (events, ~events & data[column].notna().to_numpy())


def _lost_follow_up(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A column that only the events have, or only the censored rows, such as the days to death."""
    if spec.status is None:
        return
    gapped = [name for name in spec.columns if name != spec.status and data[name].hasnans]
    if not gapped or not (groups := _outcome_groups(data, spec, spec.status)):
        return
    events, censored = groups
    for column in gapped:
        missing = data[column].isna().to_numpy()
        for rows, others, which in (
            (censored, events, "censored rows"),
            (events, censored, "rows with the event"),
        ):
            lost = (missing & rows).sum()
            if lost >= max(3, 0.9 * rows.sum()) and 2 * (missing & others).sum() < others.sum():
                yield _about_lost_rows(data, spec, column, missing & rows, int(rows.sum()), which)


def _about_lost_rows(
    data: Dataset, spec: ModelSpec, column: str, lost: Mask, among: int, which: str
) -> Question:
    share = f"all {among:,}" if lost.sum() == among else f"{lost.sum():,} of the {among:,}"
    evidence = (
        f"{column} is missing in {share} {which}, so the model would leave them out. "
        "A hazard ratio needs both those who had the event and those who did not."
    )
    if column == spec.outcome.column:
        text = f"Where is the follow-up time of the {which}?"
        answers = _fillings(data, spec, lost)
        if not answers:
            evidence += " If it can be worked out, make it a new column on the Prepare page."
    else:
        text = f"Should {column} stay in the model?"
        without = replace(spec.removing(column), strata=tuple(name for name in spec.strata if name != column))
        answers = [] if column == spec.cluster else [Answer(f"Remove {column}", model=without)]
    keep = Answer("Leave those rows out", (Confirm(column, "missing"),))
    return Question(text, evidence, "These results are without those rows.", (*answers, keep))


def _fillings(data: Dataset, spec: ModelSpec, lost: Mask) -> list[Answer]:
    """An answer for each column that has a time where the follow-up time has none, the likeliest first."""
    time = spec.outcome.column

    def has_times(column: str) -> bool:
        values = data[column].to_numpy()[lost]
        return bool((values >= 0).mean() >= 0.9 and len(np.unique(values[values >= 0])) > 2)

    def likeliness(column: str) -> tuple[bool, bool]:
        complements = data[column][data[time].notna()].isna().mean() > 0.5
        return complements, bool(re.search(rf"\b({_TIME}|follow ?up|fu|last|cens\w*)\b", words_of(column)))

    if data.kinds[time] != "numeric":
        return []
    found = [name for name in data.columns("numeric") if name not in spec.reserved and has_times(name)]
    found = sorted((name for name in found if any(likeliness(name))), key=likeliness, reverse=True)
    name, own = free_name(data, "follow_up"), quoted(time)
    return [
        Answer(
            f"It is in {other}",
            (Compute(name, f"if_else(is_missing({own}), {quoted(other)}, {own})"),),
            replace(spec.removing(other), outcome=Variable(name)),
        )
        for other in found[:_MOST_OFFERED]
    ]


def _values_in_other_rows(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """Predictors that are recorded once for each person, away from many of the rows that have the outcome.

    The outcome is never carried, since its copies would count as observations.
    """
    outcomes = [name for name in (spec.outcome.column, spec.status, spec.exposure_time) if name]
    gapped = [name for name in spec.columns if name not in outcomes and data[name].hasnans]
    gapped = [name for name in gapped if not is_confirmed(Confirm(name, "missing"), data)]
    measured = data.frame[outcomes].notna().all(axis=1).to_numpy() if gapped else np.zeros(0, bool)
    gapped = [name for name in gapped if (data[name].isna() & measured).sum() > measured.sum() / 5]
    for person in repeated_identifiers(data) if gapped else ():
        people = People(data, person)
        columns = tuple(name for name in gapped if people.is_recorded_once(name))
        lost = sum((people.gaps(name) & measured for name in columns), np.zeros(len(measured), bool)).sum()
        if lost > measured.sum() / 5:
            names = listing(columns)
            also = [name for name in baseline_columns(people) if name not in (*columns, *outcomes)]
            more = [Answer(f"Carry {listing(also, 3)} too", (CarryValues(person, (*columns, *also)),))]
            share = "All" if lost == measured.sum() else f"{lost:,} of the"
            yield Question(
                f"Should each person's {names} be carried to their other rows?",
                f"{person} repeats, and {names} {'is' if len(columns) == 1 else 'are'} recorded once for a "
                f"person. {share} {count(int(measured.sum()), 'row')} with {spec.outcome.column} lack a "
                "value that another row of the same person holds, so the model would leave them out.",
                "These results are without those rows.",
                (
                    Answer("Carry the values", (CarryValues(person, columns),)),
                    *(more if also else ()),
                    Answer("Leave those rows out", tuple(Confirm(name, "missing") for name in columns)),
                ),
            )
            return


def _plain_follow_up(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An outcome that is named like a follow-up time, in data with a column that could be its status."""
    column = spec.outcome.column
    if spec.status or takes(spec, "status") or data.kinds[column] != "numeric":
        return
    name, label = words_of(column), words_of(data.label(column))
    is_plain = any(map(_FOLLOW_UP.search, (name, label)))
    if not (is_plain or _ANY_TIME.fullmatch(name)) or data[column].min() < 0 or _few_levels(data, column, 2):
        return
    named = [each for each in data.kinds if _STATUS.search(words_of(f"{each} {data.label(each)}"))]
    statuses = [each for each in named if len(_few_levels(data, each, 3)) > 1]
    if not statuses and is_plain:
        others = (each for each in data.kinds if each not in spec.predictors)
        statuses = [each for each in others if _is_yes_or_no(data, each)]
    if statuses := statuses[:_MOST_OFFERED]:
        timed = with_family(spec, "cox")
        answers = (
            Answer(f"Yes, and {each} says how it ended", model=replace(timed.removing(each), status=each))
            for each in statuses
        )
        yield Question(
            f"Is {column} a follow-up time that ended before the event for some people?",
            f"{column} is named like one, and {listing(statuses, word='or')} may say how it ended. "
            "Such times are only lower limits, and need a Cox model.",
            "These results treat every time as complete.",
            (*answers, Answer("No, it is a plain measurement", (Confirm(column, "measurement"),))),
        )


def _is_yes_or_no(data: Dataset, column: str) -> bool:
    levels = list(_few_levels(data, column, 2))
    return len(levels) == 2 and not default_event(column, levels, data, False).doubt


def _ordered_grades(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """An outcome of several grades, of which no event has been chosen."""
    column = spec.outcome.column
    if spec.event or spec.status or data.kinds[column] != "factor" or not has_event(spec, data):
        return
    if len(levels := list(_few_levels(data, column, 12))) > 2 and are_grades(levels):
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


def _coded_categories(data: Dataset, spec: ModelSpec, mediators: tuple[str, ...]) -> Iterator[Question]:
    """Small whole numbers that enter as a straight line, with nothing to say that they measure or count."""
    variables = [*[spec.outcome] * takes(spec, "outcome_shapes"), *spec.variables, *map(Variable, mediators)]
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
    counts = _few_levels(data, column, 30 if is_named else 7)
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


_ASKERS: tuple[Callable[[Dataset, ModelSpec], Iterator[Question]], ...] = (
    _values_in_other_rows,
    about_design,
    _plain_follow_up,
    _blank_status,
    _which_event,
    _lost_follow_up,
    _ordered_grades,
    about_slopes,
)

"""Which of a column's two values is the event, and whether the data say so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..data.dataset import Dataset
from ..data.steps import Confirm
from ..data.words import are_plain_answers, leaning, words_of, yes_level

# Under such a name a "yes" most likely marks the rows without the event; under the wider set, it may.
_MARKS_CENSORED = re.compile(r"cnsr|censor(ed)?\b|\b(alive|living|surviv(ed|or|es?)|free)\b")
_MAY_MARK_CENSORED = re.compile(rf"{_MARKS_CENSORED.pattern}|cens(oring)?\b|\bcen\b|^surv(ival)?$")
_TICKS = ("1", "y", "t", "x")


@dataclass(frozen=True)
class Event:
    """`level` is taken as the event. Unless `doubt` is empty, that is a guess, and `doubt` says why."""

    level: str
    doubt: str = ""


def default_event(column: str, levels: Sequence[str], data: Dataset, ends_follow_up: bool) -> Event:
    """The event among one or two levels. A lone level that is not the event gives one that no row has.

    A yes or no is modelled as what its column names, such as survival. But where it `ends_follow_up`, a
    column that names survival or censoring means the opposite.
    """
    for level in levels:
        if Confirm(column, "event", (level,)).describe() in data.notes:
            return Event(level)
    if len(levels) == 1:
        is_yes = leaning(levels[0]) > 0 or levels[0].casefold() in _TICKS
        levels = [*levels, "no" if is_yes else "yes"]
    yes = yes_level(levels)
    if yes is None:
        return Event(levels[-1], "The values do not say which of them is the event.")
    name, label = words_of(column), words_of(data.label(column))
    if ends_follow_up and are_plain_answers(levels) and any(map(_MAY_MARK_CENSORED.search, (name, label))):
        no = next(level for level in levels if level != yes)
        doubt = f"Its {'name' if _MAY_MARK_CENSORED.search(name) else 'label'} suggests that {yes} may mark "
        return Event(no if _MARKS_CENSORED.search(name) else yes, doubt + "the rows without the event.")
    return Event(yes)

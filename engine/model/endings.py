"""How follow-up can end: in the event, in censoring, or in a competing event."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..data.dataset import Dataset
from ..data.levels import as_factor, level_counts
from ..data.words import leaning
from ..errors import CovaryError
from ..text import listing
from .coding import level_named
from .spec import ModelSpec

_FINAL = re.compile(r"(?i)\b(dead|deaths?|died|deceased|discharged?|transplant\w*|relapsed?|progress\w+)\b")
_LOST = re.compile(r"(?i)\b(cens\w*|lost|ltfu|emigrat\w+|end of (study|follow)|still|alive)\b")


@dataclass(frozen=True)
class Endings:
    """The values of a status column. If `guessed`, nobody has said which of them are censoring."""

    event: tuple[str, ...]
    censored: tuple[str, ...]
    competing: tuple[str, ...]
    guessed: bool = False


def reads_as_censored(level: str) -> bool:
    """A zero, or words such as `alive` and `lost`. `Non-cardiac` starts like a no, but is a cause."""
    return bool(_LOST.search(level)) or (leaning(level) < 0 and not re.match(r"(?i)(\W|\d)*non[^e]", level))


def _likely_censored(column: str, sizes: Mapping[str, int]) -> tuple[str, ...]:
    if column.casefold() == "cnsr":  # CDISC numbers the reasons for censoring
        return tuple(sizes)
    possible = [level for level in sizes if not _FINAL.search(level)]
    commonest = sorted(possible, key=sizes.__getitem__)[-1:]
    return tuple(filter(reads_as_censored, sizes)) or tuple(commonest)


def endings(data: Dataset, column: str, event: Sequence[str], censored: Sequence[str] | None) -> Endings:
    """Every value that is neither the event nor `censored` competes. Where that is not given, the values
    that read as censoring are taken, or else the commonest that does not name an event."""
    event = tuple(level_named(value, column, data) for value in event)
    sizes = level_counts(as_factor(data[column])).to_dict()
    others = {level: size for level, size in sizes.items() if level not in event}
    given = tuple(level_named(value, column, data) for value in censored or ())
    if both := [level for level in given if level in event]:
        raise CovaryError(
            f"In {column}, {listing(both)} cannot be both the event and censoring.", column=column
        )
    taken = _likely_censored(column, others) if censored is None else given
    competing = tuple(level for level in others if level not in taken)
    return Endings(event, taken, competing, censored is None and (len(others) > 1 or bool(competing)))


def check_censored(data: Dataset, spec: ModelSpec) -> None:
    """Refuse a `censored` value that the status lacks: a misspelling would make the censored rows compete."""
    if spec.censored is None:
        return
    if spec.status is None:
        raise CovaryError("Only a follow-up time can be censored. Give its status too: Surv(time, status).")
    levels = as_factor(data[spec.status]).cat.categories
    if strays := [value for value in spec.censored if level_named(value, spec.status, data) not in levels]:
        message = (
            f"{spec.status} has no value {listing(strays, word='or')}: it is {listing(levels, word='or')}."
        )
        raise CovaryError(message, column=spec.status)

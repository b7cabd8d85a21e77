"""Columns that name the person, or the site or family, that a row belongs to."""

import re

import numpy as np

from ..arrays import Mask
from .dataset import Dataset

_UNITS = (
    "subject|subj|usubj|patient|participant|person|individual|respondent|animal|mouse|litter|household|"
    "herd|flock|cluster|site|cent(?:er|re)|clinic|hospital|practice|village|physician|doctor|surgeon|"
    "classroom"
)
# These words name a unit only before "id" or the like: alone, "school" may be years and "family" a history.
_OWNERS = "p|pt|pat|s|hh|fam|family|school|class|study|case|record|child|mother|pair|user"
_IDENTIFIER = re.compile(
    rf"(?:.* )?(?:id|identifier)(?: .*)?|seqn|mrn|idn(?:o|um)|idcode|(?:study )?(?:{_UNITS})"
    rf"|(?:{_UNITS}|{_OWNERS}) ?(?:id|no|nr|num|number|code)"
)
_CODE = re.compile(r"[A-Za-z]{1,10}[-_ ]?\d[\w-]*")
_FEWEST_CODES = 15


def _named_like_one(text: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", text).strip().lower()
    return bool(_IDENTIFIER.fullmatch(words))


def identifies(data: Dataset, column: str) -> bool:
    """As a reshaping's person, by its name or label or, for text, by holding many codes such as P017."""
    if any(step.person == column for step in data.reshaped):
        return True
    values, kind = data[column], data.kinds[column]
    if _named_like_one(column) or _named_like_one(data.label(column)):
        return kind != "date" and (kind != "numeric" or not np.nansum(values.head(1000).abs() % 1))
    if kind not in ("text", "factor"):
        return False
    seen = values.head(2000).dropna().unique()
    return len(seen) >= _FEWEST_CODES and all(_CODE.fullmatch(str(value)) for value in seen[:50])


def repeated_identifiers(data: Dataset) -> list[str]:
    """The identifiers that most rows share with another, the one with the most values first."""
    sizes = {name: data[name].value_counts() for name in data.kinds if identifies(data, name)}
    values = {name: int((rows > 0).sum()) for name, rows in sizes.items()}
    found = [name for name, rows in sizes.items() if 2 * rows[rows > 1].sum() > len(data.frame)]
    return sorted((name for name in found if values[name] > 1), key=lambda name: -values[name])


def one_row_each(data: Dataset, kept: Mask) -> str | None:
    """The identifier of people who have several rows, if only one of each is kept."""
    return next((name for name in repeated_identifiers(data) if data[name][kept].dropna().is_unique), None)

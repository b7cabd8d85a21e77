"""Arguments of the public functions that may be given in several forms, or given wrongly."""

from collections.abc import Iterable
from typing import TypeVar

from .errors import CovaryError
from .text import plain

T = TypeVar("T")


def one_or_several(given: str | Iterable[T]) -> tuple[str | T, ...]:
    """A lone name stands for itself, and not for its letters."""
    return (given,) if isinstance(given, str) else tuple(given)


def levels_given(given: object) -> tuple[str, ...] | None:
    if given is None:
        return None
    return tuple(map(plain, given if isinstance(given, list | tuple | set) else [given]))


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise CovaryError(f"The confidence level must lie between 0 and 1, such as 0.95, not {confidence}.")

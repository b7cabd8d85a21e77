"""Small pieces of English shared by the engine's messages."""

import re
from collections.abc import Collection, Iterable


class UpperBound(float):
    """A figure that is written `< 0.002`, because only that much is known of it."""


def plural_of(noun: str) -> str:
    return "people" if noun == "person" else f"{noun}s"


def count(number: int, singular: str, plural: str | None = None) -> str:
    """`1 row`, `2,745 rows`, `3 people`."""
    return f"{number:,} {singular if number == 1 else plural or plural_of(singular)}"


def listing(items: Iterable[object], most: int = 8, word: str = "and") -> str:
    """`a, b and c`, cut off after about `most` items."""
    names = [str(item) for item in items]
    if len(names) > most + 1:  # "and 1 more" could as well name it
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted_rows(numbers: Collection[int]) -> str:
    """`2 rows (7 and 31)`."""
    return f"{count(len(numbers), 'row')} ({listing(numbers, 5)})"


def named_rows(numbers: Collection[int], most: int = 8) -> str:
    """`row 7`, `rows 7 and 31`."""
    return f"{'row' if len(numbers) == 1 else 'rows'} {listing(numbers, most)}"


def plain(value: object) -> str:
    """A value as a person would type it: `14`, not `14.0`."""
    return f"{value + 0.0:.15g}" if isinstance(value, float) else str(value)


def quoted(column: str) -> str:
    """A column's name as a formula or an expression spells it."""
    if re.fullmatch(r"[^\W\d_][\w.]*", column) and column not in ("and", "or", "not", "in", "NA"):
        return column
    return "`" + column.replace("\\", "\\\\").replace("`", "\\`") + "`"

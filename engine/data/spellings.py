"""Levels that are one answer spelled in several ways."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from .dataset import Dataset
from .edit import order_levels, rename_levels, with_note
from .levels import level_counts
from .notes import Fix, Note, quote, quotes
from .options import ReadOptions
from .ordering import ordered
from .steps import Confirm, OrderLevels, RenameLevels
from .words import likeness, unanswered

_ABBREVIATED = (("yes", "no"), ("female", "male"), ("true", "false"))


def alike(counts: pd.Series) -> list[list[str]]:
    """The groups of levels that spell one answer, each led by its commonest spelling in full."""
    commonest = counts.index[np.argsort(-counts.to_numpy(), kind="stable")].tolist()
    keys = {level: likeness(level) for level in commonest}
    answers = set(keys.values()) - {keys[level] for level in unanswered(commonest)}
    meant: dict[str, str] = {}
    for words in _ABBREVIATED:
        in_full = {word[0]: word for word in words}
        # Among other answers, both of the pair must be there, and an initial must have one word to stand for.
        own = answers & {*words, *in_full}
        if own == answers or {key[0] for key in own} == set(in_full):
            rivals = {key[:1] for key in answers - own}
            meant |= {initial: word for initial, word in in_full.items() if initial not in rivals}
    groups: dict[str, list[str]] = {}
    for level in sorted(commonest, key=lambda level: keys[level] in meant):
        groups.setdefault(meant.get(keys[level], keys[level]), []).append(level)
    return [levels for levels in groups.values() if len(levels) > 1]


def _renaming(column: str, groups: list[list[str]]) -> RenameLevels:
    return RenameLevels(column, tuple((level, first) for first, *others in groups for level in others))


def merging(column: str, groups: list[list[str]]) -> Fix:
    return Fix(f"Merge into {quotes((levels[0] for levels in groups), 3)}", (_renaming(column, groups),))


def with_one_spelling(data: Dataset, unmerged: Collection[str] = ()) -> tuple[Dataset, bool]:
    """With each answer under one spelling, except in the `unmerged` columns; and whether any cell changed.

    Levels that have codes of their own in the file are left as they are.
    """
    changed = False
    for column in (name for name in data.columns("factor") if name not in data.codes):
        if not (groups := alike(level_counts(data[column]))):
            continue
        if column in unmerged:
            data = with_note(data, Note(Confirm(column, "spellings").describe(), merging(column, groups)))
            continue
        shown = "; ".join(f"{quotes(others)} as {quote(first)}" for first, *others in groups[:3])
        more = f"; and {len(groups) - 3} more" if len(groups) > 3 else ""
        apart = Fix("Keep them apart", options=ReadOptions(unmerged=(*unmerged, column)))
        data, changed = _merged(data, _renaming(column, groups)), True
        data = with_note(data, Note(f"In {column}, read {shown}{more}.", apart))
    return data, changed


def _merged(data: Dataset, step: RenameLevels) -> Dataset:
    """An order that the file gave is kept. Any other is worked out again, from the names that are left."""
    before = data[step.column].cat.categories.tolist()
    data = rename_levels(step, data)
    if before != ordered(before):
        return data
    return order_levels(OrderLevels(step.column, tuple(ordered(data[step.column].cat.categories))), data)

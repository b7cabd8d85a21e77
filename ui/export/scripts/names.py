"""The names that one script gives to columns and to its own variables."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import count

from engine.prepare.lineage import touched_columns
from ui.export.scripts.language import Code, identifier
from ui.export.scripts.plan import Plan


class Names:
    def __init__(self, plan: Plan, reserved: Collection[str]) -> None:
        self._reserved, self._taken = reserved, {*_columns(plan), *reserved}
        self._of = {"": Code(""), **{column: self.fresh(f"{column}_is") for column in _clashing(plan)}}

    def fresh(self, wanted: str) -> Code:
        """An identifier like `wanted` that no column and no other variable has."""
        name = stem = identifier(wanted)
        numbers = count(2)
        while name in self._taken:
            name = Code(f"{stem}_{next(numbers)}")
        self._taken.add(name)
        return name

    def of(self, column: str) -> Code:
        """The column's name in R: its own, if a formula can hold it. "" stands for no column."""
        if column not in self._of:
            usable = re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", column) and column not in self._reserved
            self._of[column] = Code(column) if usable else self.fresh(column)
        return self._of[column]


def _columns(plan: Plan) -> set[str]:
    """Those that the data have at any step."""
    made = (name for stage in plan.trace.stages for name in touched_columns(stage.step))
    return {*plan.trace.source.kinds, *made}


def _clashing(plan: Plan) -> list[str]:
    """R joins a factor's name to its level, so `x` at level 1 must not meet a column `x1`."""
    levels = {coder.variable.column: coder.levels for coder in plan.coders.values()}
    joined = {
        column: {f"{column}{level}" for level in (*own, *range(len(own)))} for column, own in levels.items()
    }
    uses = Counter([*levels, *(name for names in joined.values() for name in names)])
    return [column for column, names in joined.items() if any(uses[name] > 1 for name in names)]

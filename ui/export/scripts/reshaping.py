"""What a script needs to know to repeat a reshaping."""

from typing import NamedTuple

from engine.data.dataset import Dataset
from engine.data.numbering import base
from engine.data.steps import CarryValues, SplitFollowUp, ToLong, ToWide
from engine.prepare.follow_up import beginning, held, new_levels
from engine.prepare.formulas import step_tree
from engine.prepare.stacking import with_values
from engine.prepare.tree import Node
from engine.text import plain
from ui.export.scripts.trees import column_value


class Reshaping(NamedTuple):
    """`times` are spelled as the column of times holds them. `columns` gives each long column's wide ones,
    with "" at a time that has no values."""

    step: ToLong | ToWide | CarryValues
    times: list[float | str]
    columns: dict[str, list[str]]
    base: int = 0


class Splitting(NamedTuple):
    """`censored` and `unexposed` are spelled as their columns hold them."""

    step: SplitFollowUp
    begins: Node
    censored: float | str
    unexposed: float | str
    exposed: str  # in a new column


def splitting(step: SplitFollowUp, before: Dataset) -> Splitting:
    begins = column_value(step_tree(beginning(step, before), before), before)
    no, yes = new_levels(step, before)
    unexposed = no if step.unexposed is None else held(before, step.exposure, step.unexposed)
    return Splitting(step, begins, held(before, step.status, step.censored), unexposed, yes)


def reshaping(step: ToLong | ToWide | CarryValues, before: Dataset) -> Reshaping:
    if isinstance(step, CarryValues):
        return Reshaping(step, [], {})
    names = [plain(time) for time in step.times]
    if isinstance(step, ToWide):
        held = {plain(time): time for time in before[step.time].unique().tolist()}
        absent = float("inf") if before.kinds[step.time] == "numeric" else ""
        times = [held.get(name, absent) for name in names]
        return Reshaping(step, times, {column: list(step.names(column)) for column in step.columns})
    columns = {}
    for name, own in step.measures:
        given = with_values(before, own)
        columns[name] = [column if column in given else "" for column in own]
    is_text = any(isinstance(time, str) for time in step.times)
    return Reshaping(step, list(names if is_text else step.times), columns, base(step))

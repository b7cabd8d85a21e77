"""Carrying out a recipe. The data given are never changed, and rows keep their numbers until reshaped."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from .. import progress
from ..data import edit, steps
from ..data.dataset import Dataset, as_dataset
from ..data.steps import ReshapeStep, Step
from ..errors import CovaryError
from . import derive, follow_up, recode, reshape, rows

_ACTIONS: dict[type, Callable[[Any, Dataset], Dataset]] = {
    steps.SetType: recode.set_type,
    steps.ReadDates: recode.read_dates,
    steps.SetLabel: recode.set_label,
    steps.SetMissing: recode.set_missing,
    steps.RecodeCells: recode.recode_cells,
    steps.RenameLevels: edit.rename_levels,
    steps.OrderLevels: edit.order_levels,
    steps.ReadNumbers: recode.read_numbers,
    steps.Confirm: recode.confirm,
    steps.FilterRows: rows.filter_rows,
    steps.FilterExpression: rows.filter_rows,
    steps.DropRows: rows.drop_rows,
    steps.Cut: derive.cut,
    steps.Rescale: derive.rescale,
    steps.Winsorise: derive.winsorise,
    steps.Change: derive.change,
    steps.Compute: derive.compute,
    steps.ToLong: reshape.to_long,
    steps.ToWide: reshape.to_wide,
    steps.CarryValues: reshape.carry_values,
    steps.FollowUpFromDates: follow_up.from_dates,
    steps.SplitFollowUp: follow_up.split,
}


_CELLS_KEPT = 10_000_000


@dataclass(eq=False)
class _Replay:
    """The data after any number of steps. Each step that leaves rows out or reshapes makes a copy, so only
    the newest copies are kept, and the others are made again when asked for."""

    source: Dataset
    recipe: tuple[Step, ...]
    kept: dict[int, Dataset] = field(default_factory=dict)

    def after(self, steps: int) -> Dataset:
        kept = {0: self.source, **self.kept}
        start = max(done for done in kept if done <= steps)
        data = kept[start]
        for done, step in enumerate(self.recipe[start:steps], start + 1):
            data = apply_step(step, data)
            self._keep(done, data)
        return data

    def _keep(self, done: int, data: Dataset) -> None:
        kept = {**self.kept, done: data}
        copies = {place: (len(each.reshaped), len(each.frame)) for place, each in kept.items()}
        largest = max(1, self.source.frame.size, *(each.frame.size for each in kept.values()))
        newest = list(dict.fromkeys(reversed(copies.values())))[: max(2, _CELLS_KEPT // largest)]
        self.kept = {place: each for place, each in kept.items() if copies[place] in newest}


@dataclass(frozen=True, eq=False)
class Stage:
    """One step done: how many rows it removed and left, and what it had to say. Reshaping removes none."""

    step: Step
    removed: int
    remaining: int
    notes: tuple[str, ...]
    _after: Callable[[], Dataset]

    @property
    def data(self) -> Dataset:
        """The data after it. Reading the stages in order costs one pass over the recipe at most."""
        return self._after()


@dataclass(frozen=True, eq=False)
class Trace:
    """The steps that worked, and the `data` after them. If the next one `failed`, `cause` says why."""

    source: Dataset
    stages: tuple[Stage, ...]
    data: Dataset
    _replay: _Replay
    failed: Step | None = None
    cause: str = ""

    @property
    def error(self) -> str | None:
        if self.failed is None:
            return None
        step = f"Step {len(self.stages) + 1} ({self.failed.describe().removesuffix('.')})"
        return f"{step} cannot be done. {self.cause}"

    @property
    def total(self) -> int:
        """The rows that the data's own are a selection from: the file's, or those of the last reshaping."""
        reshaped = [stage.remaining for stage in self.stages if isinstance(stage.step, ReshapeStep)]
        return reshaped[-1] if reshaped else len(self.source.frame)

    def finished(self) -> "Trace":
        if self.error:
            raise CovaryError(self.error)
        return self

    def before(self, place: int) -> Dataset:
        """The data that the step at this place (from 0) acts on, or the last that could be made."""
        return self.data if place >= len(self.stages) else self._replay.after(place)


def apply_step(step: Step, data: Dataset) -> Dataset:
    return _ACTIONS[type(step)](step, data)


def trace(data: Dataset | pd.DataFrame, steps: Iterable[Step]) -> Trace:
    """Carry out the steps as far as they go."""
    source = before = as_dataset(data)
    replay = _Replay(source, tuple(steps))
    stages: list[Stage] = []
    for done, step in enumerate(progress.each(replay.recipe), 1):
        try:
            after = replay.after(done)
        except CovaryError as error:
            return Trace(source, tuple(stages), before, replay, step, str(error))
        rows, notes = len(after.frame), after.notes[len(before.notes) :]
        removed = 0 if isinstance(step, ReshapeStep) else len(before.frame) - rows
        stages.append(Stage(step, removed, rows, notes, partial(replay.after, done)))
        before = after
    return Trace(source, tuple(stages), before, replay)


def prepare(data: Dataset | pd.DataFrame, steps: Iterable[Step]) -> Dataset:
    """The data after every step, or a refusal that names the step that failed."""
    return trace(data, steps).finished().data

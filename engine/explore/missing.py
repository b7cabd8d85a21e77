"""Where values are missing, and where rows are lost between the upload and the model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, as_dataset
from ..data.steps import ReshapeStep, RowStep, Step
from ..imputation.gaps import usable_rows
from ..model.sample import complete_rows, idle_rows
from ..model.spec import ModelSpec
from ..prepare.counting import table_stages
from ..prepare.recipe import Stage, Trace, trace

COUNTED = "People whom the rows stand for"


@dataclass(frozen=True)
class MissingPattern:
    """`columns` has those with a missing value, most first: `missing`, and `alone` (no other is missing).

    `patterns` has a row for each combination, the commonest first, true where missing; `rows` counts each.
    """

    n: int
    complete: int
    columns: pd.DataFrame
    patterns: pd.DataFrame
    rows: tuple[int, ...]


def missing_pattern(data: Dataset | pd.DataFrame, columns: Iterable[str] | None = None) -> MissingPattern:
    data = as_dataset(data)
    masks = {name: data[name].isna().to_numpy() for name in (data.kinds if columns is None else columns)}
    totals = {name: int(mask.sum()) for name, mask in masks.items() if mask.any()}
    names = sorted(totals, key=lambda name: -totals[name])
    # Number the combinations a few columns at a time, so that time stays linear however many there are.
    combination = np.zeros(len(data.frame), dtype=np.int64)
    gaps = np.zeros(len(data.frame), dtype=np.int32)
    for start in range(0, len(names), 32):
        for name in names[start : start + 32]:
            combination = 2 * combination + masks[name]
            gaps += masks[name]
        combination = pd.factorize(combination)[0]
    _, first, sizes = np.unique(combination, return_index=True, return_counts=True)
    order = np.lexsort((gaps[first], -sizes))
    alone = [int((masks[name] & (gaps == 1)).sum()) for name in names]
    return MissingPattern(
        len(gaps),
        int((gaps == 0).sum()),
        pd.DataFrame({"missing": [totals[name] for name in names], "alone": alone}, index=names, dtype=int),
        pd.DataFrame({name: masks[name][first[order]] for name in names}, index=range(len(order))),
        tuple(sizes[order].tolist()),
    )


def row_flow(
    data: Dataset | pd.DataFrame, steps: Iterable[Step] = (), columns: Iterable[str] = ()
) -> pd.DataFrame:
    """`stage`, `removed` and `remaining`: the upload, each step that selects or reshapes rows, then each of
    the model's `columns` in turn. A row that lacks several of them is counted under the first.
    """
    return traced_flow(trace(data, steps), columns)


def _stage_name(step: RowStep | ReshapeStep) -> str:
    if isinstance(step, ReshapeStep):
        return f"Reshaped to a row for each {step.unit}"
    return step.describe().removesuffix(".")


def _stages(stages: Iterable[Stage]) -> list[tuple[str, int, int]]:
    return [
        (_stage_name(stage.step), stage.removed, stage.remaining)
        for stage in stages
        if isinstance(stage.step, RowStep | ReshapeStep)
    ]


def traced_flow(
    done: Trace, columns: Iterable[str], people: Trace | None = None, model: ModelSpec | None = None
) -> pd.DataFrame:
    flow = [("Rows in the file", 0, len(done.finished().source.frame)), *_stages(table_stages(done, people))]
    if people:
        flow += [(COUNTED, 0, people.total), *_stages(people.stages)]
    data = (people or done).data
    keep, missing = usable_rows(data, model) if model else complete_rows(data, columns)
    losses = {f"No value for {column}": lost for column, lost in missing.items()}
    for reason, rows in idle_rows(data, model, keep) if model else ():
        losses[reason.capitalize()] = int(rows.sum())
    for stage, lost in losses.items():
        flow.append((stage, lost, flow[-1][2] - lost))
    return pd.DataFrame(flow, columns=["stage", "removed", "remaining"])

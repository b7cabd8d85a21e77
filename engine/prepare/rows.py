"""The steps that leave rows out. Row numbers stay as they were in the file."""

import numpy as np

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.edit import with_note, without_empty_levels
from ..data.steps import DropRows, FilterExpression, FilterRows
from ..errors import CovaryError
from ..text import count, listing
from .evaluate import evaluate
from .formulas import step_value


def _keep(data: Dataset, rows: Mask) -> Dataset:
    if not rows.any():
        raise CovaryError(f"None of the {count(len(rows), 'row')} would be left. Widen the condition.")
    if rows.all():
        return data
    return without_empty_levels(data.keeping(rows), data.columns("factor"))


def filter_rows(step: FilterRows | FilterExpression, data: Dataset) -> Dataset:
    passes = evaluate(step_value(step, data), data).to_numpy()
    kept = _keep(data, passes == 1)
    if unknown := int(np.isnan(passes).sum()):
        return with_note(
            kept,
            f"A missing value leaves “{step.condition}” unknown in {count(unknown, 'row')}, left out too.",
        )
    return kept


def drop_rows(step: DropRows, data: Dataset) -> Dataset:
    if not step.rows or not step.reason.strip():
        raise CovaryError("Leaving rows out needs their numbers and a reason for the record. Give both.")
    dropped = data.frame.index.isin(step.rows)
    kept = _keep(data, ~dropped)
    if absent := sorted(set(step.rows).difference(data.frame.index[dropped])):
        return with_note(
            kept, f"Of the rows to leave out, the data at that step had no row {listing(absent)}."
        )
    return kept

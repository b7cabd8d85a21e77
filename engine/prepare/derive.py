"""The steps that make a new column. Means, ranks and quantiles use the rows left by the steps before."""

import numpy as np
import pandas as pd

from ..arrays import quantiles
from ..data.dataset import Dataset
from ..data.edit import (
    column_of,
    naming_rows,
    with_column,
    with_label,
    with_levels,
    with_note,
    without_empty_levels,
)
from ..data.steps import Change, Compute, Cut, Rescale, Winsorise
from ..errors import CovaryError
from ..model.shapes import interval_names
from ..text import count
from .evaluate import PARTIAL, evaluate
from .formulas import step_value
from .resolve import Typed
from .rounding import minus
from .tree import Call, columns_in, walk

MAX_GROUPS = 200


def _add(data: Dataset, name: str, values: pd.Series, label: str = "", unit: str = "") -> Dataset:
    if not name.strip():
        raise CovaryError("The new column has no name. Give it one.")
    if name in data.frame.columns:
        raise CovaryError(f"There is already a column named {name}. Choose another name.", column=name)
    return with_label(with_column(data, name, values), name, label, unit)


def _numbers(data: Dataset, column: str) -> pd.Series:
    values = column_of(data, column, "numeric")
    if values.isna().all():
        raise CovaryError(f"{column} is missing in every row. Choose another column.", column=column)
    if (infinite := np.isinf(values.to_numpy())).any():
        raise CovaryError(
            f"{column} is infinite in {naming_rows(data, infinite)}. Filter those rows out first.",
            column=column,
        )
    return values


def cut_levels(step: Cut, data: Dataset) -> tuple[list[float], list[str]]:
    """The inner cut points (type 7 quantiles), and the names of the groups that they make."""
    values = _numbers(data, step.column)
    groups = len(step.points) + 1 if step.points else step.groups
    if not 2 <= groups <= MAX_GROUPS or not np.isfinite(step.points).all():
        raise CovaryError(f"A cut needs finite points that make 2 to {MAX_GROUPS} groups. Change them.")
    points = np.unique(step.points or quantiles(values.dropna().to_numpy(), groups))
    return points.tolist(), list(interval_names(points.tolist()))


def cut(step: Cut, data: Dataset) -> Dataset:
    points, names = cut_levels(step, data)
    values = data[step.column]
    codes = np.where(values.isna(), -1, np.searchsorted(points, values, side="left"))
    groups = pd.Series(pd.Categorical.from_codes(codes, pd.Index(names, dtype="str")), index=values.index)
    data = _add(data, step.name, groups, f"{data.label(step.column)} group", data.units.get(step.column, ""))
    data = without_empty_levels(data, [step.name])
    made, asked = len(data[step.name].cat.categories), len(names) if step.points else step.groups
    if made == 1:
        raise CovaryError(
            f"Every value of {step.column} falls in one group. "
            f"Choose cut points between {values.min():g} and {values.max():g}.",
            column=step.column,
        )
    if made < asked:
        why = "no row falls in the others" if step.points else f"many values of {step.column} are tied"
        return with_note(data, f"{step.name} has {made} groups, not {asked}: {why}.")
    return data


def rescale(step: Rescale, data: Dataset) -> Dataset:
    values, label = _numbers(data, step.column), data.label(step.column)
    if step.method == "rank":
        return _add(data, step.name, values.rank(), f"rank of {label}")
    centred = pd.Series(minus(values.to_numpy(), values.mean()), index=values.index)
    if step.method == "center":
        data = _add(data, step.name, centred, f"{label}, centred", data.units.get(step.column, ""))
        return with_note(data, f"{step.name} is {step.column} minus its mean, {values.mean():.6g}.")
    if values.min() == values.max():
        raise CovaryError(f"{step.column} has only one value, so it has no SD. Choose another column.")
    data = _add(data, step.name, centred / values.std(), f"{label}, standardised", "SD")
    return with_note(data, f"{step.name} is 0 at {values.mean():.6g}, in units of {values.std():.6g}.")


def winsorise(step: Winsorise, data: Dataset) -> Dataset:
    values = _numbers(data, step.column)
    if not 0 <= step.lower < step.upper <= 100:
        raise CovaryError("The percentiles must lie from 0 to 100, the lower one first. Change them.")
    low, high = np.nanpercentile(values, [step.lower, step.upper])
    label, unit = f"{data.label(step.column)}, winsorised", data.units.get(step.column, "")
    moved = count(int(((values < low) | (values > high)).sum()), "value")
    data = _add(data, step.name, values.clip(low, high), label, unit)
    return with_note(data, f"{step.name} is held between {low:.6g} and {high:.6g}, which moves {moved}.")


def _noting_undefined(after: Dataset, name: str, expression: Typed, before: Dataset) -> Dataset:
    """Say where arithmetic, not a missing input, left the new column without a value."""
    if after[name].isna().all():
        raise CovaryError(f"{name} would be missing in every row. Check the columns that it is made from.")
    if not any(isinstance(node, Call) and node.name in PARTIAL for node in walk(expression.node)):
        return after
    known = before.frame[list(columns_in(expression.node))].notna().all(axis=1)
    undefined = (after[name].isna() & known).to_numpy()
    if not undefined.any():
        return after
    return with_note(
        after,
        f"{name} is missing in {naming_rows(after, undefined)} where its inputs are not. A division by zero, "
        "the log of zero or less and the square root of a negative number all give a missing value.",
    )


def change(step: Change, data: Dataset) -> Dataset:
    expression = step_value(step, data)
    unit = "days" if data.kinds[step.after] == "date" else data.units.get(step.after, "")
    label = f"{'percent change' if step.percent else 'change'} from {step.before} to {step.after}"
    result = _add(data, step.name, evaluate(expression, data), label, "%" if step.percent else unit)
    if step.percent and data.kinds[step.before] == "numeric" and (data[step.before] < 0).any():
        rows = naming_rows(data, (data[step.before] < 0).to_numpy())
        result = with_note(
            result, f"{step.before} is negative in {rows}, so there {step.name} reverses sign."
        )
    return _noting_undefined(result, step.name, expression, data)


def compute(step: Compute, data: Dataset) -> Dataset:
    expression = step_value(step, data)
    values = evaluate(expression, data)
    replacing = data.kinds.get(step.name) if step.overwrite else None
    if replacing is None:
        result = _add(data, step.name, values)
    elif expression.type == "text" and replacing == "factor":
        old, new = data[step.name].cat.categories, values.cat.categories
        result = with_levels(data, step.name, values, [*old[old.isin(new)], *new[~new.isin(old)]])
    else:
        result = with_column(
            data, step.name, values.astype("str") if expression.type == replacing == "text" else values
        )
    if replacing:
        result = _with_true_title(result, step.name, data[step.name])
    return _noting_undefined(result, step.name, expression, data)


def _with_true_title(data: Dataset, name: str, old: pd.Series) -> Dataset:
    """A replaced column keeps its label and unit only if cells were merely emptied or filled."""
    new, title = data[name], data.title(name)
    both = old.notna() & new.notna()
    if title == name or (both.any() and np.array_equal(old[both], new[both])):
        return data
    return with_note(
        with_label(data, name, ""), f"{name} has new values, so it is no longer called “{title}”."
    )

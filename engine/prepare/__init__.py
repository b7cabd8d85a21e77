"""Preparing data by a recipe of steps."""

from ..data.steps import (
    Change,
    Compute,
    Confirm,
    Cut,
    DropRows,
    FilterExpression,
    FilterRows,
    OrderLevels,
    ReadDates,
    ReadNumbers,
    RecodeCells,
    RenameLevels,
    Rescale,
    SetLabel,
    SetMissing,
    SetType,
    Winsorise,
)
from .recipe import prepare as apply_steps

__all__ = [
    "Change",
    "Compute",
    "Confirm",
    "Cut",
    "DropRows",
    "FilterExpression",
    "FilterRows",
    "OrderLevels",
    "ReadDates",
    "ReadNumbers",
    "RecodeCells",
    "RenameLevels",
    "Rescale",
    "SetLabel",
    "SetMissing",
    "SetType",
    "Winsorise",
    "apply_steps",
]

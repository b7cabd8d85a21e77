"""Preparing data by a recipe of steps."""

from .recipe import prepare as apply_steps
from .steps import (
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

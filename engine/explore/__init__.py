"""Describing the data before any model."""

from .distribution import distribution
from .missing import missing_pattern, row_flow
from .table_one import table_one
from .trajectories import trajectories

__all__ = ["distribution", "missing_pattern", "row_flow", "table_one", "trajectories"]

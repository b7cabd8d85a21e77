"""A public dataset with its credit and a finished analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..analysis import Analysis
from ..data.dataset import Dataset, as_dataset


def modified_by(column: str) -> dict[str, str]:
    """Settings for Interactions to try out this modifier. The model stays without, for a plain headline."""
    return {"interactions.modifier": column}


@dataclass(frozen=True, eq=False)
class Example:
    """`topic` names the model and the lesson, and `point` says in a line what the analysis shows.

    `levels` orders the factors whose levels do not sort into their natural order.
    """

    name: str
    title: str
    topic: str
    point: str
    credit: str
    licence: str
    analysis: Analysis
    labels: Mapping[str, str]
    units: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.csv")

    @cached_property
    def data(self) -> Dataset:
        types = {column: pd.CategoricalDtype(list(order)) for column, order in self.levels.items()}
        table = as_dataset(pd.read_csv(self.path, dtype=types))
        return replace(table, name=self.name, labels=self.labels, units=self.units)

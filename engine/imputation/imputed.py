"""The imputed cells of a dataset, from which each completed dataset is made."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Cells:
    """One column's imputed `values`, (imputations, cells), and their `places` among the data's rows. A
    factor's values are the places of its levels. `trace` is each round's mean of the cells,
    (imputations, rounds)."""

    places: Ints
    values: Floats
    method: str = ""
    trace: Floats | None = None

    def without(self, rows: Mask) -> "Cells":
        kept = ~rows[self.places]
        return replace(self, places=self.places[kept], values=self.values[:, kept])


@dataclass(frozen=True, eq=False)
class Imputed:
    """`count` imputations of `data`. Iterating gives the completed datasets."""

    data: Dataset
    count: int
    cells: Mapping[str, Cells]
    notes: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.data.digest, self.count, *self.cells)).encode())
        for each in self.cells.values():
            digest.update(each.places.tobytes() + each.values.tobytes())
        return digest.hexdigest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Imputed) and self.digest == other.digest

    @cached_property
    def rows(self) -> dict[str, pd.Index]:
        """The numbers of the rows imputed in each column."""
        return {column: self.data.frame.index[each.places] for column, each in self.cells.items()}

    def completed(self, number: int) -> Dataset:
        """Counted from 0. It shares the columns that have no imputed cell with the data."""
        frame = self.data.frame.copy(deep=False)
        for column, each in self.cells.items():
            kind = frame[column].dtype
            factor = isinstance(kind, pd.CategoricalDtype)
            values = (frame[column].array.codes if factor else frame[column].to_numpy()).copy()
            values[each.places] = each.values[number]
            frame[column] = pd.Categorical.from_codes(values, dtype=kind) if factor else values
        result = replace(self.data, frame=frame, imputed=self.rows)
        vars(result).update(digest=f"{self.digest}/{number}", kinds=self.data.kinds)  # to read no cell again
        return result

    def __iter__(self) -> Iterator[Dataset]:
        return map(self.completed, range(self.count))

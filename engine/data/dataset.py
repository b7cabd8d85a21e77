"""A table of data with its labels and notes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from ..arrays import Mask
from ..errors import CovaryError
from ..text import count, listing, plural_of
from .levels import as_factor, is_factor
from .steps import FollowUpFromDates, ReshapeStep

Kind = Literal["numeric", "factor", "date", "text"]


@dataclass(frozen=True)
class Counted:
    """The `table` whose rows stood for several people each, and the `columns` that counted them. A person's
    number is their row's, times `base`, plus their place in it."""

    table: "Dataset" = field(repr=False)
    columns: tuple[str, ...]
    base: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """`frame` is indexed by `row`, the file's data rows counted from 1, and is never changed in place.

    A column is float64 (numeric), categorical with text levels (factor), datetime64 (date) or `str`
    (text: identifiers and free text). `codes` gives the stored number behind each level of a factor
    that came with value labels; `value_labels` names some values of a column that stays numeric.
    The steps that have `reshaped` the data change what the row numbers mean, as does being `counted` out of
    a table: see `numbering`.
    `follow_ups` are the steps that made times from dates, against which a model's status is checked.
    `unfiltered` is the data before any row was left out, which a survey's design still counts.
    In a completed dataset, `imputed` gives the numbers of the rows whose value in a column was imputed.
    """

    frame: pd.DataFrame
    name: str = "data"
    labels: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reshaped: tuple[ReshapeStep, ...] = ()
    counted: Counted | None = None
    unfiltered: "Dataset | None" = field(default=None, repr=False)
    imputed: Mapping[str, pd.Index] = field(default_factory=dict, repr=False)
    follow_ups: tuple[FollowUpFromDates, ...] = ()

    @cached_property
    def digest(self) -> str:
        """A fingerprint of every value, name, type and label, taken once."""
        described = (self.name, self.labels, self.units, self.codes, self.value_labels, self.notes)
        history = (*self.reshaped, *self.follow_ups, *filter(None, [self.counted]))
        digest = hashlib.sha256(repr((*described, *history)).encode())
        digest.update(np.ascontiguousarray(self.frame.index, dtype=np.int64).data)
        for name, values in self.frame.items():
            digest.update(repr((name, str(values.dtype))).encode())
            if isinstance(values.dtype, pd.CategoricalDtype):
                digest.update(repr(values.cat.categories.tolist()).encode())
                values = values.cat.codes
            elif not types.is_float_dtype(values):
                values = pd.util.hash_pandas_object(values, index=False)
            digest.update(np.ascontiguousarray(values).data)
        for name, rows in self.imputed.items():
            digest.update(name.encode() + rows.to_numpy(np.int64).tobytes())
        if self.unfiltered is not None:
            digest.update(self.unfiltered.digest.encode())
        return digest.hexdigest()

    def keeping(self, rows: Mask) -> "Dataset":
        return replace(self, frame=self.frame[rows], unfiltered=self.unfiltered or self)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and (self is other or self.digest == other.digest)

    def __getitem__(self, column: str) -> pd.Series:
        if column not in self.frame.columns:
            names = {name.casefold(): name for name in self.frame.columns}
            close = [names[match] for match in get_close_matches(str(column).casefold(), names, n=2)]
            hint = f" Did you mean {listing(close, word='or')}?" if close else ""
            raise CovaryError(
                f"There is no column named {column} in the data.{hint}", column=column, ways_out=("remove",)
            )
        return self.frame[column]

    def observed(self, column: str) -> pd.Series:
        """The column without any values that were imputed."""
        values = self[column]
        return values.mask(values.index.isin(self.imputed[column])) if column in self.imputed else values

    def before_imputation(self) -> "Dataset":
        if not self.imputed:
            return self
        frame = self.frame.copy(deep=False)
        for column in self.imputed:
            frame[column] = self.observed(column)
        return replace(self, frame=frame, imputed={})

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Each column's kind, in the frame's order."""
        return dict(zip(self.frame.columns.tolist(), map(_kind, self.frame.dtypes), strict=True))

    def kind(self, column: str) -> Kind:
        """As `kinds`, with a refusal for a column that the data lack."""
        return _kind(self[column].dtype)

    @property
    def renumbered(self) -> bool:
        """Whether the row numbers are other than the file's."""
        return bool(self.reshaped or self.counted)

    @property
    def noun(self) -> str:
        """What a row is called. Those counted out of a table are no rows of the file."""
        return "person" if self.counted else "row"

    @property
    def nouns(self) -> str:
        return plural_of(self.noun)

    def count(self, number: int) -> str:
        """`3 rows`, or `3 people`."""
        return count(number, self.noun)

    def columns(self, *kinds: Kind) -> list[str]:
        """The columns of these kinds, or all of them."""
        return [name for name, kind in self.kinds.items() if not kinds or kind in kinds]

    def label(self, column: str) -> str:
        """What to call a column in a sentence."""
        return self.labels.get(column) or column

    def title(self, column: str) -> str:
        """Label and unit, for an axis or a table."""
        unit = self.units.get(column)
        return f"{self.label(column)} ({unit})" if unit else self.label(column)


def _kind(dtype: object) -> Kind:
    if isinstance(dtype, pd.CategoricalDtype):
        return "factor"
    if types.is_datetime64_any_dtype(dtype):
        return "date"
    return "numeric" if types.is_float_dtype(dtype) else "text"


def _standard(values: pd.Series) -> pd.Series:
    if types.is_datetime64_any_dtype(values):
        return values
    held = types.infer_dtype(values, skipna=True)
    if held in ("integer", "floating", "mixed-integer-float", "decimal"):
        return pd.to_numeric(values).astype("float64")
    return as_factor(values)


def as_dataset(data: Dataset | pd.DataFrame) -> Dataset:
    """Accept a DataFrame as data: numbered from 1 by position, unless its index is named `row`."""
    if isinstance(data, Dataset):
        return data
    if not isinstance(data, pd.DataFrame):
        raise CovaryError(f"The data must be a Dataset or a DataFrame, not {type(data).__name__}.")
    names = pd.Index([str(name) for name in data.columns.tolist()])
    if names.has_duplicates:
        raise CovaryError(f"More than one column is named {listing(names[names.duplicated()])}. Rename them.")
    rows = data.index if data.index.name == "row" else pd.RangeIndex(1, len(data) + 1, name="row")
    if rows.has_duplicates or not types.is_integer_dtype(rows):
        raise CovaryError("An index named row must hold distinct whole numbers. Reset the index.")
    frame = pd.DataFrame(data)  # it shares the values until either changes them
    frame.index, frame.columns = rows, names
    for place, dtype in enumerate(frame.dtypes):
        if dtype != np.float64 and not is_factor(dtype):
            frame.isetitem(place, _standard(frame[names[place]]).array)
    return Dataset(frame)

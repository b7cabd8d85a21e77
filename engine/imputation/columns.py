"""How a column enters the imputation models.

An imputed value is always one that was observed, so a column is a code for each row and a table of what each
code contributes: its indicators, or its number in the shapes that the analysis gives it.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.coding import check_level_count, learn
from ..model.spec import ModelSpec
from ..text import count

FEWEST_OBSERVED = 10
PIECES = (0.1, 0.3, 0.5, 0.7, 0.9)  # the quantiles at which a curve is cut into pieces


@dataclass(frozen=True, eq=False)
class Column:
    """`codes` gives each row's place among the sorted `values`, or −1. `table` is (values, predictors).

    A number is matched on its `scale`; categories have none. A number whose relation to the outcome may bend
    has `cuts`.
    """

    codes: Ints
    values: Floats
    table: Floats
    scale: Floats | None = None
    cuts: tuple[float, ...] = ()

    @property
    def missing(self) -> Mask:
        return self.codes < 0

    @property
    def width(self) -> int:
        return self.table.shape[1]

    @property
    def known(self) -> Ints:
        return self.codes[self.codes >= 0]

    def in_pieces(self) -> "Column":
        if self.cuts or self.scale is None:
            return self
        cuts = np.unique(np.quantile(self.values[self.known], PIECES, method="inverted_cdf"))
        return replace(self, cuts=tuple(cuts[cuts < self.values[-1]].tolist()))

    def carrying(self, table: Floats) -> "Column":
        """With the predictors of a column that is a function of this one."""
        wider = replace(self, table=_standardised(np.c_[self.table, table], self.known))
        return wider.in_pieces() if wider.width > self.width else self


def categories(values: Floats) -> Column:
    codes, distinct = pd.factorize(values, sort=True)
    shares = np.bincount(codes[codes >= 0]) / (codes >= 0).sum()
    return Column(codes, distinct, np.delete(np.eye(len(distinct)) - shares, shares.argmax(), axis=1))


def numbers(values: Floats) -> Column:
    codes, distinct = pd.factorize(values, sort=True)
    return Column(codes, distinct, _standardised(distinct[:, None], codes[codes >= 0]), distinct)


def _standardised(table: Floats, known: Ints) -> Floats:
    """Uncorrelated columns with an SD of 1 that span the same curves, each from those up to it."""
    shares = np.bincount(known, minlength=len(table)) / len(known)
    kept: list[Floats] = []
    for raw in table.T:
        column = raw - shares @ raw
        size = np.sqrt(shares @ column**2)
        for earlier in kept * 2:  # twice, for rounding
            column = column - earlier * (shares @ (earlier * column))
        if np.ptp(raw) and (left := np.sqrt(shares @ column**2)) > 1e-9 * size:
            kept.append(column / left)
    return np.array(kept).reshape(len(kept), len(table)).T


def as_numbers(data: Dataset, name: str) -> Floats:
    """A column's numbers, or the places of its levels."""
    values = data[name]
    if data.kinds[name] == "factor":
        return np.where(values.array.codes < 0, np.nan, values.array.codes)
    if data.kinds[name] != "numeric":
        raise CovaryError(
            f"{name} holds {'dates' if data.kinds[name] == 'date' else 'text'}, which cannot take part in an "
            "imputation. Remove it, or make numbers or categories of it on the Prepare page.",
            column=name,
            ways_out=("remove", "complete_cases"),
        )
    return values.to_numpy()


def analysed_column(data: Dataset, spec: ModelSpec, name: str, rows: Mask) -> Column:
    """A column of the data, in these rows, in the forms that the model gives it."""
    forms = [each for each in (spec.outcome, *spec.variables) if each.column == name]
    as_levels = any(each.has("factor") for each in forms)
    seen = data[name][rows].dropna()
    if as_levels and data.kinds[name] in ("date", "text") and len(seen) == rows.sum():
        check_level_count(seen)
        return categories(1.0 * pd.factorize(seen, sort=True)[0])
    values = as_numbers(data, name)[rows]
    if len(seen) < min(FEWEST_OBSERVED, len(values)):
        raise CovaryError(
            f"{name} has {count(len(seen), 'value')}, too few to impute the other "
            f"{len(values) - len(seen):,} from. Remove it.",
            column=name,
            ways_out=("remove", "complete_cases"),
        )
    if data.kinds[name] == "factor" or as_levels or (np.isfinite(seen).all() and seen.nunique() <= 2):
        check_level_count(seen)
        return categories(values)
    coders = tuple(learn(each, data, seen, spec) for each in forms or [spec.variable(name)])
    codes, distinct = pd.factorize(values, sort=True)
    coders[0].numbers(seen)  # so that a refusal counts rows, and not distinct values
    each_value = pd.Series(distinct, name=name)
    scale = coders[0].numbers(each_value) if len(coders) == 1 else distinct
    shaped = [scale, *(column for coder in coders for column in coder.columns(each_value))]
    table = _standardised(np.array(shaped, float).T, codes[codes >= 0])
    column = Column(codes, distinct, table, scale)
    if len(coders) == 1 and coders[0].levels:  # its groups are the pieces
        groups = coders[0].level_codes(each_value)
        return replace(column, cuts=tuple(distinct[:-1][np.diff(groups) != 0].tolist()))
    return column.in_pieces() if column.width > 1 else column


def function_of(source: Column, other: Column) -> Ints | None:
    """If `other` is worked out from `source` alone, as a square, a log or groups are: its code for each code
    of the source. Any column is a function of one that never repeats a value, so it must also be smooth."""
    if not np.array_equal(source.missing, other.missing):
        return None
    lookup = np.zeros(len(source.values), int)
    lookup[source.known] = other.known
    if not np.array_equal(lookup[source.known], other.known):
        return None
    moves = np.sign(np.diff(lookup))
    turns = np.count_nonzero(np.diff(moves[moves != 0]))
    smooth = turns <= (2 if other.scale is not None else len(other.values)) and len(lookup) > 4 * turns + 10
    return lookup if smooth or len(source.known) >= 2 * len(lookup) + 10 else None

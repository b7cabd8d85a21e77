"""Read a data frame from an R file (.rds) or workspace (.RData), with its labels, levels and dates.

rdata parses the file. Its conversion to pandas is not used, because it drops the attributes that hold labels
and dates, and stops at any object in a workspace that it does not know.
"""

from dataclasses import replace
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from rdata.parser import RObject, RObjectType

from .. import progress
from ..errors import CovaryError
from ..text import listing, plain
from . import limits
from .notes import quote
from .options import Decided, Misread, ReadOptions
from .rparser import parse, symbol
from .table import Table
from .times import Calendar

_VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
_CALENDARS = {"Date": Calendar("1970-01-01"), "POSIXct": Calendar("1970-01-01", seconds=1)}
_UNITS = {"secs": "seconds", "mins": "minutes"}


def _expanded(vector: RObject) -> RObject:
    """A vector that R stores as a rule (a sequence, or numbers not yet spelled), in full."""
    if vector.info.type != RObjectType.ALTREP:
        return vector
    about, state, attributes = vector.value
    rule = symbol(about.value[0][1])
    if rule in ("compact_intseq", "compact_realseq"):
        length, first, step = state.value
        limits.check_shape(int(length), 0)
        return replace(state, value=first + step * np.arange(length), attributes=attributes)
    if rule == "deferred_string":
        spelled = _values(_expanded(state.value[0][1])).map(plain, na_action="ignore").astype("str")
        return RObject(replace(state.info, type=RObjectType.STR), spelled, attributes)
    return vector


def _values(vector: RObject) -> pd.Series:
    if isinstance(vector.value, pd.Series):
        return vector.value
    # R's NA is a signalling NaN, which would raise a warning in later arithmetic.
    with np.errstate(invalid="ignore"):
        numbers = np.ma.filled(vector.value.astype("float64"), np.nan)
        return pd.Series(np.where(np.isnan(numbers), np.nan, numbers), copy=False)


def _vector_attribute(owner: RObject, name: str) -> RObject | None:
    found = dict(_entries(owner.attributes)).get(name) if owner.attributes else None
    found = found and _expanded(found)
    return found if found and found.info.type in _VECTORS else None


def _attribute(owner: RObject, name: str) -> list[Any]:
    return _values(found).tolist() if (found := _vector_attribute(owner, name)) else []


def _entries(owner: RObject) -> list[tuple[str, RObject]]:
    """The named objects of a pairlist or a list."""
    if owner.info.type != RObjectType.VEC:
        return owner.value if owner.info.type == RObjectType.LIST else []
    names = [name if isinstance(name, str) else "" for name in _attribute(owner, "names")]
    return list(zip(names or [""] * len(owner.value), owner.value, strict=False))


def _is_frame(candidate: RObject) -> bool:
    return candidate.info.type == RObjectType.VEC and "data.frame" in _attribute(candidate, "class")


def read_r(content: bytes, options: ReadOptions) -> Table:
    root = parse(content, options.encoding)
    frames = (
        {"": root} if _is_frame(root) else {name: each for name, each in _entries(root) if _is_frame(each)}
    )
    if not frames:
        raise CovaryError(
            "The R file holds no data frame. In R, save one with saveRDS(as.data.frame(x), file)."
        )
    name, names = "" if _is_frame(root) else options.sheet or next(iter(frames)), tuple(filter(None, frames))
    if name not in frames:
        refusal = Misread(f"There is no data frame named {name}. Choose {listing(frames, word='or')}.")
        refusal.decided = Decided("rdata", ReadOptions(), names)
        raise refusal
    decided = ReadOptions(encoding=options.encoding, sheet=name or None, date_order=options.date_order)
    table = Table(decided, sheets=names)
    if options.sheet is None:
        table.offer_sheets(f"Read {quote(name)}; the file also holds", list(frames)[1:])
    _fill(table, _entries(frames[name]))
    return table


def _fill(table: Table, stored: list[tuple[str, RObject]]) -> None:
    limits.check_shape(0, len(stored))
    nested = []
    for name, (_, each) in zip(table.name_columns(name for name, _ in stored), stored, strict=True):
        column = _expanded(each)
        if column.info.type not in _VECTORS or np.prod(_attribute(column, "dim")[1:]) > 1:
            nested.append(name)
            continue
        progress.report(0.6 + 0.3 * len(table.columns) / len(stored))
        limits.check_shape(len(column.value), len(stored))
        table.columns[name] = _column(column)
        for attribute, target in (("label", table.labels), ("units", table.units)):
            if (text := _attribute(column, attribute)) and isinstance(text[0], str):
                target[name] = _UNITS.get(text[0], text[0]) if attribute == "units" else text[0]
        if labels := _vector_attribute(column, "labels"):
            table.value_labels[name] = dict(zip(_values(labels), _attribute(labels, "names"), strict=False))
    if len(set(map(len, table.columns.values()))) > 1:
        raise ValueError("columns of unequal length")
    table.leave_out_nested(nested)


def _column(column: RObject) -> pd.Series:
    classes = _attribute(column, "class")
    if "integer64" in classes:
        whole = pd.Series(column.value.astype("float64").view("int64"), dtype="Int64")
        return whole.mask(whole == np.iinfo("int64").min)
    values = _values(column)
    if column.info.type == RObjectType.LGL:
        return values.map({0.0: "FALSE", 1.0: "TRUE"})
    if "factor" in classes:
        # By their codes, so that a long level is not spelled out in every row.
        places, levels = pd.factorize(pd.Series(_attribute(column, "levels"), dtype="str"))
        codes = np.append(-1, places)[values.fillna(0).to_numpy(np.int64)]
        return pd.Series(pd.Categorical.from_codes(codes, levels))
    # haven keeps SPSS's declared missing values as attributes.
    if bounds := _attribute(column, "na_range"):
        values = values.mask(values.between(*bounds))
    values = values.mask(values.isin(_attribute(column, "na_values")))
    if column.info.type == RObjectType.STR:
        return values
    for name in _CALENDARS.keys() & set(classes):
        values = pd.Series(_CALENDARS[name].dates(values.mask(np.isinf(values)).to_numpy()))
        # R stores UTC and shows the clock of this zone, in which a midnight stays on its day.
        if (zone := next(iter(_attribute(column, "tzone")), "")) and zone in available_timezones():
            return values.dt.tz_localize("UTC").dt.tz_convert(zone)
    return values

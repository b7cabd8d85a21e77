"""Read a Parquet file."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import progress
from . import limits, precision
from .options import ReadOptions
from .table import Table

_SHORT_FLOATS: dict[pa.DataType, type[np.floating]] = {pa.float32(): np.float32, pa.float16(): np.float16}
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())
_SINGLE_VALUES = (
    *(pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null),
    *(pa.types.is_date, pa.types.is_timestamp, pa.types.is_time, pa.types.is_duration, _TEXTS.__contains__),
)


def read_parquet(content: bytes, options: ReadOptions) -> Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    about, fields = file.metadata, list(file.schema_arrow)
    groups = [about.row_group(place) for place in range(about.num_row_groups)]
    limits.check_shape(max(about.num_rows, sum(group.num_rows for group in groups)), len(fields))
    limits.check_size(sum(group.total_byte_size for group in groups), unpacked=True)
    fields = [field for field in fields if not field.name.startswith("__index_level_")]
    _check_text(content, groups, [field.name for field in fields if field.type in _TEXTS])
    table = Table(ReadOptions(date_order=options.date_order))
    nested, seen = [], list[str]()
    for name, field in zip(table.name_columns(field.name for field in fields), fields, strict=True):
        progress.report(0.1 + 0.8 * len(seen) / len(fields))
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if any(test(kind) for test in _SINGLE_VALUES):
            stored = file.read([field.name], use_threads=False)
            places = stored.schema.get_all_field_indices(field.name)
            _add_column(table, name, stored.column(places[seen.count(field.name)]))
        else:
            nested.append(name)
        seen.append(field.name)
    table.leave_out_nested(nested)
    return table


def _check_text(content: bytes, groups: list[pq.RowGroupMetaData], names: list[str]) -> None:
    """A repeated text is stored once, so it is measured before it is spelled out.

    Text stored as its difference from the cell before cannot be read as a dictionary, and is read in sips.
    """
    chunks = (group.column(place) for group in groups for place in range(group.num_columns))
    deltas = {each.path_in_schema for each in chunks if any("DELTA" in form for form in each.encodings)}
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=sorted(set(names) - deltas))
    size = 0
    for name in dict.fromkeys(names):
        for batch in file.iter_batches(500 if name in deltas else 2**20, columns=[name], use_threads=False):
            progress.report(0.1)
            size += sum(each.nbytes if name in deltas else spelled_size(each) for each in batch.columns)
            limits.check_size(size, unpacked=True)


def spelled_size(cells: pa.DictionaryArray) -> int:
    return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)


def _add_column(table: Table, name: str, cells: pa.ChunkedArray) -> None:
    if cells.type in _SHORT_FLOATS:
        typed = precision.from_single(cells.to_numpy().astype(np.float64), _SHORT_FLOATS[cells.type])
        table.columns[name] = pd.Series(typed, copy=False)
    elif pa.types.is_time(cells.type):
        ticks = cells.cast(pa.time64("ns")).cast(pa.int64()).to_numpy()
        table.columns[name], table.units[name] = pd.Series(ticks / 3.6e12), "hours"
    else:
        table.columns[name] = cells.to_pandas(date_as_object=False, integer_object_nulls=True)

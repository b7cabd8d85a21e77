"""The `.covary` project file: a zip of `project.json` and, unless saved without the data, `data.parquet`."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, fields, make_dataclass, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from . import progress
from .analysis import Analysis
from .data import limits
from .data.dataset import Dataset, Kind
from .data.edit import free_name
from .data.limits import check_shape, check_size
from .data.notes import Fix, Note
from .data.parquet import spelled_size
from .errors import CovaryError
from .format_1 import from_format_1
from .former_cuts import with_former_cuts
from .former_meanings import with_former_meanings
from .portable import source_columns, with_defaults_named

VERSION = 3
MAX_JSON_BYTES, MAX_TABLE_BYTES = 100 * 2**20, 2 * 2**30
_CELLS_AT_ONCE = 4_000_000
_JSON, _PARQUET = "project.json", "data.parquet"


@dataclass(frozen=True)
class _Note:
    text: str
    fixes: tuple[Fix, ...] = ()


# The other fields are taken from `Dataset` itself, so that one added there cannot be lost here.
_PLAIN = [
    (each.name, each.type)
    for each in fields(Dataset)
    if each.name not in ("frame", "notes", "reshaped", "counted", "unfiltered", "follow_ups", "imputed")
]
_About: Any = make_dataclass("About", [*_PLAIN, ("notes", tuple[_Note, ...])])


@dataclass(frozen=True)
class Column:
    """What Parquet does not keep for certain: every level in its order, and a date's resolution. `codes` are
    the numbers behind labelled levels, saved here only where the data are not."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    resolution: Literal["s", "ms", "us", "ns"] | None = None
    codes: tuple[tuple[str, float], ...] = ()


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class _Contents:
    format: Literal["covary"]
    version: int
    analysis: Analysis
    data: _About | None = None
    columns: tuple[Column, ...] = ()


@dataclass(frozen=True)
class Project:
    """`data` is the upload, before any step of the recipe; `None` if the project was saved without it. Then
    `columns` may describe those that the analysis uses, and `version` is that of the file."""

    data: Dataset | None
    analysis: Analysis
    columns: tuple[Column, ...] = ()
    version: int = VERSION


@cache
def _adapter() -> TypeAdapter[_Contents]:
    return TypeAdapter(_Contents)


def _within(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise CovaryError(
            f"The project holds {size:,} {unit}, and the limit is {limit:,}. Save it without the data, "
            "and keep the data file beside it."
        )


def _check_table(parquet: bytes) -> pq.FileMetaData:
    """Sizes from the footer alone, before a value is read."""
    footer = pq.read_metadata(io.BytesIO(parquet))
    groups = [footer.row_group(place) for place in range(footer.num_row_groups)]
    rows = max(footer.num_rows, sum(group.num_rows for group in groups))
    check_shape(rows, footer.num_columns - 1)
    _within(sum(group.total_byte_size for group in groups), MAX_TABLE_BYTES, "bytes of data")
    return footer


def _column(data: Dataset, name: str) -> Column:
    kind, values = data.kinds[name], data[name]
    levels = tuple(values.cat.categories) if kind == "factor" else ()
    return Column(name, kind, levels, values.dt.unit if kind == "date" else None)


def used_columns(data: Dataset, analysis: Analysis) -> tuple[Column, ...]:
    """Describes the columns of the upload that an analysis uses."""
    return tuple(
        replace(_column(data, name), codes=tuple(data.codes.get(name, {}).items()))
        for name in source_columns(analysis)
        if name in data.kinds
    )


def _json(contents: _Contents) -> str:
    """Not pydantic's own writer, which can turn an infinite limit into null."""
    return json.dumps(asdict(contents), indent=1, ensure_ascii=False, default=lambda x: x.tolist())


def analysis_to_json(analysis: Analysis) -> str:
    return _json(_Contents("covary", VERSION, analysis))


def analysis_from_json(text: str) -> Analysis:
    return _contents(text.encode()).analysis


def _parquet(data: Dataset) -> bytes:
    frame, row = data.frame, free_name(data, "row")
    columns = {name: pa.array(values) for name, values in frame.items()}
    table, buffer = pa.table({row: np.asarray(frame.index, np.int64), **columns}), io.BytesIO()
    step = max(_CELLS_AT_ONCE // table.num_columns, 1000)
    with pq.ParquetWriter(buffer, table.schema, compression="zstd", write_page_checksum=True) as writer:
        for first in range(0, max(len(table), 1), step):
            progress.report(first / max(len(table), 1))
            writer.write_table(table.slice(first, step))
    return buffer.getvalue()


def save_project(data: Dataset | None, analysis: Analysis, rows: bool = True) -> bytes:
    """The file's bytes. `data` is the upload, not the prepared data. Without `rows`, it only describes the
    columns that the analysis uses, so that another file can be read as this one was."""
    contents, parts = _Contents("covary", VERSION, analysis), {}
    if data is not None and not rows:
        contents = replace(
            contents, analysis=with_defaults_named(analysis, data), columns=used_columns(data, analysis)
        )
    elif data is not None:
        notes = tuple(_Note(str(note), getattr(note, "fixes", ())) for note in data.notes)
        about = _About(*(getattr(data, name) for name, _ in _PLAIN), notes)
        contents = replace(contents, data=about, columns=tuple(_column(data, name) for name in data.kinds))
        parts[_PARQUET] = _parquet(data)
        _check_table(parts[_PARQUET])
    text = _json(contents).encode()
    # A file that could not be opened again must not be handed over as saved.
    _within(len(text), MAX_JSON_BYTES, "bytes of settings and labels")
    _within(len(text) + len(parts.get(_PARQUET, b"")), limits.MAX_BYTES, "bytes")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_JSON), text, zipfile.ZIP_DEFLATED)
        for name, part in parts.items():
            archive.writestr(zipfile.ZipInfo(name), part)
    return buffer.getvalue()


def _damaged(detail: str) -> CovaryError:
    return CovaryError(f"This is not a Covary project, or it is damaged: {detail}. Open another copy.")


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        raise _damaged(f"it has no {name}")
    entry = archive.getinfo(name)
    if name == _JSON:
        _within(entry.file_size, MAX_JSON_BYTES, "bytes of settings and labels")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _damaged("it is packed by an unknown method")
    with archive.open(entry) as part:
        return part.read(entry.file_size + 1)


def _contents(text: bytes) -> _Contents:
    head = json.loads(text)
    if (
        not isinstance(head, dict)
        or head.get("format") != "covary"
        or not isinstance(head.get("version"), int)
    ):
        raise _damaged(f"{_JSON} does not name Covary's format")
    if head["version"] > VERSION:
        raise CovaryError(
            f"This project was saved by a newer Covary (format {head['version']}; this one reads up to "
            f"{VERSION}). Update Covary to open it."
        )
    try:
        contents = _adapter().validate_json(json.dumps(from_format_1(head)) if head["version"] == 1 else text)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"][:3]))
        raise _damaged(f"{_JSON} is not valid at {place or 'its start'}") from None
    _check_families(contents.analysis)
    settings = {key: _frozen(value) for key, value in contents.analysis.settings.items()}
    return replace(contents, analysis=replace(contents.analysis, settings=settings))


def _check_families(analysis: Analysis) -> None:
    tried = (side for trial in analysis.trials for side in (trial.before, trial.after))
    for each in (analysis, analysis.selected, *analysis.kept, *tried):
        if each is not None and each.model is not None:
            from .families import FAMILIES  # which loads SciPy, so only once there is a model

            if each.model.family not in FAMILIES:
                raise _damaged(f"{_JSON} names a kind of model that this Covary lacks")


def _values(stored: pa.ChunkedArray, column: Column) -> Any:
    if column.kind == "numeric":
        return stored.cast(pa.float64()).to_numpy()
    if column.kind == "date":
        return stored.to_pandas().dt.as_unit(column.resolution).array
    if column.kind == "text":
        return pd.array(stored.cast(pa.large_string()), dtype="str")
    values = stored.to_pandas().astype("category").array.set_categories(pd.Index(column.levels, dtype="str"))
    if values.isna().sum() != stored.null_count:
        raise _damaged(f"{column.name} holds a value that is not among its levels")
    return values


def _dataset(parquet: bytes, contents: _Contents) -> Dataset:
    footer = _check_table(parquet)
    names = footer.schema.names
    if len(set(names)) < len(names) or names[1:] != [column.name for column in contents.columns]:
        raise _damaged(f"the columns of {_PARQUET} are not those that {_JSON} lists")
    # Read as dictionaries, a text repeated a million times can be measured before it is spelled out.
    table = pq.ParquetFile(io.BytesIO(parquet), read_dictionary=names, page_checksum_verification=True).read()
    table.validate(full=True)
    if len(table) != footer.num_rows:
        raise _damaged(f"{_PARQUET} has lost rows")
    stored = list(zip(table.columns[1:], contents.columns, strict=True))
    chunks = (chunk for values, column in stored if column.kind == "text" for chunk in values.chunks)
    _within(sum(map(spelled_size, chunks)), MAX_TABLE_BYTES, "bytes of text")
    rows = pd.Index(table.column(0).to_numpy(), name="row")
    if rows.dtype != np.int64 or rows.has_duplicates:
        raise _damaged("its row numbers are not distinct whole numbers")
    frame = pd.DataFrame({column.name: _values(values, column) for values, column in stored}, index=rows)
    about: Any = contents.data
    notes = tuple(Note(note.text, *note.fixes) for note in about.notes)
    return replace(Dataset(frame, **vars(about)), notes=notes)


def is_project(name: str, start: bytes) -> bool:
    """Whether a file with this name and these first bytes is meant as a project. Excel's are zips too."""
    return start.startswith(b"PK") and (_JSON.encode() in start or name.lower().endswith(".covary"))


def open_project(source: bytes | str | PathLike[str] | IO[bytes]) -> Project:
    """Read a project from its bytes, its path or an open binary file."""
    if isinstance(source, str | PathLike) and not Path(source).is_file():
        raise CovaryError(f"There is no file at {source}. Check the path.")
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            check_size(sum(entry.file_size for entry in archive.infolist()), unpacked=True)
            contents = _contents(_read(archive, _JSON))
            data = _dataset(_read(archive, _PARQUET), contents) if contents.data else None
    except CovaryError:
        raise
    except Exception:  # the libraries raise almost any kind on damaged bytes
        raise _damaged("it cannot be unpacked, as happens when a download is cut short") from None
    if data is None:
        return Project(None, contents.analysis, contents.columns, contents.version)
    migrate = {1: with_former_meanings, 2: with_former_cuts}.get(contents.version)
    return Project(data, migrate(contents.analysis, data) if migrate else contents.analysis)


def _frozen(value: Any) -> Any:
    """JSON gives lists back for tuples."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value

"""Running a saved analysis on another data file."""

from collections.abc import Iterator
from dataclasses import replace

from .analysis import Analysis
from .data.dataset import Dataset
from .data.options import Decided, ReadOptions
from .data.read import Reading, read_file
from .data.steps import DropRows, OrderLevels, RenameLevels, SetType
from .errors import CovaryError
from .former_cuts import with_former_cuts
from .former_meanings import with_former_meanings
from .portable import source_columns
from .prepare.recipe import trace
from .project import Column, Project, used_columns
from .text import listing, plain


def absent_columns(analysis: Analysis, data: Dataset) -> list[str]:
    return [name for name in source_columns(analysis) if name not in data.kinds]


def read_for(analysis: Analysis, content: bytes, name: str) -> tuple[Reading, ReadOptions]:
    """The file read with the analysis's options or, if those do not suit it, as any file is."""
    if analysis.reading != ReadOptions():
        try:
            reading = read_file(content, analysis.reading, name=name)
            if not absent_columns(analysis, reading.data):
                return reading, analysis.reading
        except CovaryError:
            pass
    return read_file(content, name=name), ReadOptions()


def applied(project: Project, data: Dataset, decided: Decided | None) -> tuple[Analysis, tuple[str, ...]]:
    """The analysis, led by steps that make the columns what they were, and what to tell the user."""
    analysis, said = project.analysis, []
    if project.version == 1:
        analysis = with_former_meanings(
            analysis, data, decided is not None and decided.format in ("text", "excel")
        )
    columns = used_columns(project.data, analysis) if project.data else project.columns
    first = [step for column in columns if column.name in data.kinds for step in _restoring(column, data)]
    analysis = replace(analysis, recipe=(*first, *analysis.recipe))
    if first:
        names = listing(dict.fromkeys(step.column for step in first))
        said.append(f"The recipe now starts with steps that read {names} as the analysis did.")
    restored = trace(data, first).data
    if project.version == 2:
        analysis = with_former_cuts(analysis, data)
    said += filter(None, (_other_levels(column, restored) for column in columns))
    said += (
        f"Step {number} leaves out rows by number ({listing(step.rows)}). "
        f"Check that these are the same records in {data.name}."
        for number, step in enumerate(analysis.recipe, 1)
        if isinstance(step, DropRows)
    )
    return analysis, tuple(said)


def _other_levels(saved: Column, data: Dataset) -> str:
    if saved.kind != "factor" or data.kinds.get(saved.name) != "factor":
        return ""
    levels = list(data[saved.name].cat.categories)
    new = [level for level in levels if level not in saved.levels]
    gone = [level for level in saved.levels if level not in levels]
    if not (new and gone):
        return ""
    return (
        f"{saved.name} has {listing(new)}, where the analysis had {listing(gone)}. If these are the same "
        "levels, use Rename levels on the Prepare page, and move that step above any that names them."
    )


def _restoring(saved: Column, data: Dataset) -> Iterator[SetType | RenameLevels | OrderLevels]:
    name, kind = saved.name, data.kinds[saved.name]
    if saved.kind == "numeric" and kind in ("factor", "text"):
        yield SetType(name, "numeric")
    if saved.kind in ("factor", "text") and kind not in (saved.kind, "factor", "date"):
        yield SetType(name, "factor")
    if saved.kind != "factor" or kind == "date":
        return
    done = trace(data, [SetType(name, "factor")] if kind != "factor" else [])
    levels = list(done.data[name].cat.categories) if not done.error else []
    by_code = {plain(code): level for level, code in saved.codes if plain(code) != level}
    if labels := [(code, by_code[code]) for code in levels if code in by_code and code not in saved.levels]:
        yield RenameLevels(name, tuple(labels))
        levels = list(dict.fromkeys(dict(labels).get(level, level) for level in levels))
    known = [level for level in saved.levels if level in levels]
    if levels[: len(known)] != known:
        yield OrderLevels(name, tuple(known))


def check_new_data(analysis: Analysis, data: Dataset) -> None:
    """Refuse data that the analysis cannot run on."""
    prepared = trace(data, analysis.recipe).finished().data
    needed = (*(analysis.model.columns if analysis.model else ()), *analysis.mediators)
    if absent := [name for name in dict.fromkeys(needed) if name not in prepared.kinds]:
        raise CovaryError(
            f"The analysis needs {listing(absent)}, which {data.name} lacks. Use a file that has them."
        )

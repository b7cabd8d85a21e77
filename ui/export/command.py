"""`covary report`: from a project or an example to a file on disk."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from engine.data.options import Decided
from engine.errors import CovaryError
from engine.examples import EXAMPLES
from engine.new_data import applied, check_new_data, read_for
from engine.project import Project, is_project, open_project
from engine.study import Study
from engine.text import listing
from ui.export.files import report_file
from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile, copy_of, own_file
from ui.views.data.questions import open_questions


def _project(source: str) -> Project:
    if Path(source).is_file():
        with open(source, "rb") as file:
            if is_project(source, file.read(100)):
                return open_project(source)
        raise CovaryError(
            f"{source} is not a Covary project. If it holds data, open it with “covary {source}”, "
            "build a model and save the project."
        )
    name = source.removesuffix(".csv")
    if name not in EXAMPLES:
        raise CovaryError(
            f"{source} is neither a project file nor an example. The examples are {listing(EXAMPLES)}."
        )
    return Project(EXAMPLES[name].data, EXAMPLES[name].analysis)


def _write(path: Path, content: bytes) -> None:
    """By way of another file, so that a failure leaves an earlier version whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise CovaryError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _copy_path(output: Path, content: bytes) -> Path:
    """Beside the script, under a name that no other data have."""
    endings = chain([""], (f"-{number}" for number in count(2)))
    paths = (output.with_name(f"{output.stem}-data{ending}.csv") for ending in endings)
    return next(
        path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == content)
    )


def _script(study: Study, output: Path, own: tuple[Path, Decided] | None) -> dict[Path, bytes]:
    files, file = {}, None
    if own and own[0].resolve().anchor == output.resolve().anchor:
        file = own_file(Path(os.path.relpath(own[0].resolve(), output.parent.resolve())).as_posix(), own[1])
    if file is None:
        content = b"".join(copy_of(study.source))
        path = _copy_path(output, content)
        files, file = {path: content}, DataFile(path.name)
    return {output: script(study, "R" if output.suffix.lower() == ".r" else "py", file).encode(), **files}


def write_export(source: str, output: Path, new_data: Path | None) -> Iterator[str]:
    """Yields what to tell the user: any cautions, then each file written."""
    if not output.parent.is_dir():
        raise CovaryError(f"There is no folder {output.parent}. Make it, or choose another.")
    if output.exists() and any(p and p.exists() and output.samefile(p) for p in (Path(source), new_data)):
        raise CovaryError(f"{output} is also an input, and would be lost. Choose another name.")
    project = _project(source)
    data, analysis, own = project.data, project.analysis, None
    if new_data:
        reading, _ = read_for(analysis, new_data.read_bytes(), new_data.name)
        analysis, said = applied(project, reading.data, reading.decided)
        check_new_data(analysis, reading.data)
        old, new = data or reading.data, reading.data  # a text file has no labels of its own
        data = replace(new, labels={**old.labels, **new.labels}, units={**old.units, **new.units})
        own = (new_data, reading.decided)
        yield from (*said, *reading.data.notes)
    if data is None:
        raise CovaryError(f"{source} was saved without its data. Name the data file with --data.")
    study, ending = Study(data, analysis), output.suffix.lower()[1:]
    yield from (question.note for question in open_questions(study))
    files = _script(study, output, own) if ending in ("r", "py") else {output: report_file(study, ending)}
    for path, content in files.items():
        _write(path, content)
        yield f"Wrote {path}"

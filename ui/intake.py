"""What an arriving file becomes: data to work on, a project, or a project that waits for its data."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from engine.analysis import Analysis
from engine.data.dataset import Dataset
from engine.data.options import ReadOptions
from engine.data.read import read_file
from engine.errors import CovaryError
from engine.new_data import absent_columns, applied, read_for
from engine.project import Project, open_project
from engine.text import listing
from ui import state
from ui.serving import autosave, visitor
from ui.serving.workspace import Upload


def _origin(kind: str, content: bytes) -> str:
    return f"{kind} {hashlib.sha256(content).hexdigest()}"


def open_file(name: str, content: bytes, options: ReadOptions | None = None) -> tuple[str, ...]:
    """Open a data file, with the waiting project if there is one. Returns what to tell the user."""
    visitor.STORE.make_room(content)
    if project := state.waiting():
        if options:
            reading = read_file(content, options, name=name)
        else:
            reading, options = read_for(project.analysis, content, name)
        return _run_on(project, reading.data, Upload(name, content, reading.decided), options)
    origin = _origin("file", content)
    options = options or _last_options(origin)
    reading = read_file(content, options, name=name)
    upload = Upload(name, content, reading.decided)
    state.open_data(reading.data, Analysis(reading=options), upload, origin=origin)
    return ()


def _last_options(origin: str) -> ReadOptions:
    """How this browser last read the same file."""
    held = (work.now.analysis for work in visitor.workspace().works if work.origin == origin)
    saved = (each.analysis for each in autosave.saved(visitor.secret()) if each.origin == origin)
    return next((analysis.reading for analysis in chain(held, saved) if analysis), ReadOptions())


def _run_on(project: Project, data: Dataset, upload: Upload | None, options: ReadOptions) -> tuple[str, ...]:
    """Open a project's analysis on these data, unless they lack a column of its model."""
    absent, model = absent_columns(project.analysis, data), project.analysis.model
    if needed := [name for name in absent if model is None or name in model.columns]:
        raise CovaryError(
            f"The analysis needs {listing(needed)}, which {data.name} lacks. Use a file that has them."
        )
    analysis, said = applied(project, data, upload.decided if upload else None)
    work = visitor.work()
    origin = work.origin if work else ""
    if upload:
        origin = _origin("file", upload.content)
    state.open_data(data, replace(analysis, reading=options), upload, origin=origin, resume=False)
    state.wait_for_data(None)
    return (f"The saved analysis is now open on {data.name}.", *said)


def open_saved(name: str, content: bytes) -> tuple[str, ...]:
    """A project without data is applied to the open data if they have its columns, and otherwise waits."""
    visitor.STORE.make_room(content)
    project, study, upload = open_project(content), state.current(), state.upload()
    if project.data is not None:
        state.open_data(project.data, project.analysis, origin=_origin("project", content))
        state.wait_for_data(None)
        return (f"Opened the project {name}.",)
    state.wait_for_data(project)
    if study is None:
        return ()
    data, options = study.source, study.analysis.reading
    if upload and absent_columns(project.analysis, data):
        with suppress(CovaryError):  # they may be on another sheet
            reading, options = read_for(project.analysis, upload.content, upload.name)
            data, upload = reading.data, replace(upload, decided=reading.decided)
    if absent := absent_columns(project.analysis, data):
        return (f"The saved analysis does not fit the open data, which lack {listing(absent)}.",)
    return _run_on(project, data, upload, options)

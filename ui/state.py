"""What pages read and change. The analysis is the truth; widgets only edit it."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import streamlit as st

from engine.analysis import Analysis, Setting
from engine.data.dataset import Dataset
from engine.model.spec import ModelSpec
from engine.study import Study
from ui import navigation
from ui.serving import autosave, visitor
from ui.serving.workspace import Snapshot, Upload, Work

if TYPE_CHECKING:
    from engine.project import Project

T = TypeVar("T")
# What a page has to say: of the last undo or redo, of an analysis brought back, and of a failure to keep it.
TRAVELLED, RESTORED, UNKEPT = "_travelled", "_restored", "_unkept"
_doing: ContextVar[str] = ContextVar("doing", default="a choice")


def current() -> Study | None:
    """The open study, if any."""
    work = visitor.work()
    return Study(work.now.source, work.now.analysis, work.memo) if work else None


def study() -> Study:
    """The open study, where a page has made sure that there is one."""
    found = current()
    assert found is not None
    return found


def upload() -> Upload | None:
    """The file behind the open study; none for an example or a project."""
    work = visitor.work()
    return work.now.upload if work else None


def open_data(
    source: Dataset,
    analysis: Analysis | None = None,
    file: Upload | None = None,
    disposable: bool = False,
    origin: str = "",
    resume: bool = True,
) -> None:
    """Turn to other data. The present work is set aside, unless it is `disposable` and untouched.

    What this browser did with these data before comes back under Earlier work. If it began by opening the
    same thing, which `origin` names, and `resume` is on, it is opened in place of `analysis`.
    """
    held, leaving = visitor.workspace(), visitor.work()
    twin = next((work.now for work in held.works if work.now.source == source), None)
    if twin:  # shared, so that the same data are held once
        source = twin.source
        if file and twin.upload and twin.upload.content == file.content:
            file = twin.upload
    start = analysis or Analysis()
    visitor.STORE.make_room((source, file))
    fresh = Work(Snapshot(source, start, file), visitor.new_token(), origin, start, disposable)
    held.works = [*held.works, *_brought_back(fresh)]
    resumable = held.works if resume and origin else []
    same = [work for work in resumable if work.origin == origin and work.now.source == source]
    work = max(same, key=lambda each: each.changed_at or 0, default=fresh)
    if leaving and leaving.disposable:
        held.close(leaving)
    for other in held.works:
        other.memo.clear()
    visitor.STORE.keep(visitor.secret(), held)
    visitor.turn_to(work)
    st.session_state[RESTORED] = work.token if work.changed_at else None


def _brought_back(fresh: Work) -> Iterator[Work]:
    """The analyses of these data that are on disk and no longer in memory."""
    now, held = fresh.now, visitor.workspace()
    for saved in autosave.saved(visitor.secret()):
        renamed = bool(fresh.origin) and saved.origin == fresh.origin
        if held.find(saved.token) or not (renamed or saved.digest == now.source.digest):
            continue
        analysis = saved.analysis
        if analysis and (saved.digest == now.source.digest or analysis.reading == now.analysis.reading):
            # A file saved anew has other bytes, and the same data.
            resaved = now.upload is not None and saved.origin.startswith("file")
            origin = fresh.origin if resaved else saved.origin
            yield Work(
                replace(now, analysis=analysis), saved.token, origin, fresh.start, False, saved.changed_at
            )


def start_afresh() -> None:
    """The same data as they were when opened. The present analysis stays under Earlier work."""
    if work := visitor.work():
        start = replace(work.start, reading=work.now.analysis.reading)
        visitor.turn_to(Work(replace(work.now, analysis=start), visitor.new_token(), work.origin, start))


def close(token: str) -> None:
    """Let go of some work's data. Its analysis stays on disk."""
    held = visitor.workspace()
    if work := held.find(token):
        held.close(work)
    if token == visitor.token():
        visitor.turn_to(None)


def forget(token: str) -> None:
    """Delete an analysis from memory and disk."""
    autosave.forget(visitor.secret(), token)
    close(token)


def waiting() -> "Project | None":
    """The project that waits for a data file."""
    return visitor.workspace().waiting


def wait_for_data(project: "Project | None") -> None:
    held = visitor.workspace()
    held.waiting = project
    visitor.STORE.keep(visitor.secret(), held)


@contextmanager
def doing(what: str) -> Iterator[None]:
    """Names the changes made within, for Undo."""
    token = _doing.set(what)
    try:
        yield
    finally:
        _doing.reset(token)


def reread(source: Dataset, file: Upload, analysis: Analysis) -> None:
    """The same file read another way, as a step that can be undone."""
    visitor.STORE.make_room(source)
    if work := visitor.work():
        _step(work, Snapshot(source, analysis, file), "reading the file another way")


def edit(change: Callable[[Analysis], Analysis], what: str = "") -> None:
    """Change the analysis, as a step that Undo calls `what`. Call it from a widget's callback, so that the
    whole page sees the result."""
    work = visitor.work()
    if work is None:
        return
    old = work.now.analysis
    new = change(old)
    if new != old:
        _step(work, replace(work.now, analysis=new), _of_recipe(old, new) or what or _doing.get())


def _of_recipe(old: Analysis, new: Analysis) -> str:
    for verb, one, other in (("adding", new, old), ("removing", old, new)):
        if steps := [step.describe().removesuffix(".") for step in one.recipe if step not in other.recipe]:
            return f"{'editing' if len(old.recipe) == len(new.recipe) else verb} the step “{steps[0]}”"
    return ""


def edit_model(change: Callable[[ModelSpec], ModelSpec]) -> None:
    edit(lambda analysis: analysis.with_model(change(analysis.model)) if analysis.model else analysis)


def choose(setting: Setting[T], value: T) -> None:
    if not setting.navigation:
        edit(lambda analysis: analysis.with_setting(setting, value))
    elif work := visitor.work():
        work.now = replace(work.now, analysis=work.now.analysis.with_setting(setting, value))


def previous() -> Analysis | None:
    """The analysis that Undo would return to."""
    work = visitor.work()
    return work.past[-1].analysis if work and work.past else None


def undo() -> None:
    if (work := visitor.work()) and work.past:
        st.session_state[TRAVELLED] = f"Undid {_deed(work.now)}"
        work.undo()
        _keep(work)


def redo() -> None:
    if (work := visitor.work()) and work.future:
        work.redo()
        st.session_state[TRAVELLED] = f"Redid {_deed(work.now)}"
        _keep(work)


def _deed(step: Snapshot) -> str:
    what = textwrap.shorten(step.made_by, 90, placeholder="…")
    return f"{what}." if step.made_on == navigation.title() else f"{what}, on the page “{step.made_on}”."


def _step(work: Work, new: Snapshot, what: str) -> None:
    work.change(replace(new, made_by=what, made_on=navigation.title()))
    st.session_state.pop(RESTORED, None)
    _keep(work)


def _keep(work: Work) -> None:
    if not visitor.cookie():  # nobody could come back for the copy, or delete it
        return
    try:
        autosave.write(visitor.secret(), work)
        st.session_state.pop(UNKEPT, None)
    except OSError as error:
        st.session_state[UNKEPT] = error.strerror

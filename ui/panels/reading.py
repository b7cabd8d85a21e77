"""What the reader decided, with the controls that overrule it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import streamlit as st

from engine import progress
from engine.data.notes import Fix
from engine.data.options import DECIMALS, ENCODINGS, MOST_HEADER_ROWS, SEPARATORS, Decided, ReadOptions
from engine.data.read import read_file
from engine.data.steps import DropRows
from engine.errors import CovaryError
from engine.study import Study
from engine.text import count
from ui import controls, progress_bar, state
from ui.markdown import literal
from ui.panels.steps import spliced
from ui.views.data.dataset import decisions

_AUTOMATIC = "automatic"
_QUICK_BYTES, _SHORT_NOTE = 2**19, 70
_ASKED, _AT_NOTES, _AT_OPTIONS = "_data.asked", "_data.problem.notes", "_data.problem.options"
_LABELS = {
    "sheet": "Sheet or table",
    "separator": "Separator",
    "decimal": "Decimal mark",
    "header_row": "Row of names",
    "encoding": "Encoding",
    "date_order": "Dates",
    "header_rows": "The names take",
    "first_row": "First row of data",
    "last_row": "Last row of data",
}
_GRIDS = ("text", "excel")
# The choices that lose their meaning when another is changed.
_OUTDATED = {
    "sheet": ("header_row", "header_rows", "first_row", "last_row", "skip_columns"),
    "header_row": ("header_rows", "first_row"),
    "header_rows": ("first_row",),
}


@contextmanager
def watched(name: str, content: bytes, give_up: Callable[[], object]) -> Iterator[None]:
    """The progress of reading a file. Unlike the shell's Stop, which pauses, this one gives it up."""
    # Some libraries say nothing until they have finished, so a large file has its bar from the start.
    wait = 0.5 if len(content) < _QUICK_BYTES else 0.0
    furthest = 0.0

    def listen(done: float) -> None:
        nonlocal furthest
        furthest = max(furthest, done)
        draw(furthest)

    with progress_bar.bar(f"Reading {name}…", "data.stop", give_up, wait) as draw, progress.listening(listen):
        draw(0.0)
        yield


def _ask(place: str, options: ReadOptions) -> None:
    """Note the options for the page's run, which can show progress. A refusal will go to `place`."""
    st.session_state[_ASKED] = (state.study().source.digest, place, options)


def _forget() -> None:
    st.session_state.pop(_ASKED, None)


def read_again() -> None:
    """Read the open file with the options that were just chosen for it, if any."""
    digest, place, options = st.session_state.get(_ASKED, (None, None, None))
    upload = state.upload()
    if upload and state.study().source.digest == digest:
        try:
            with watched(upload.name, upload.content, _forget):
                reading = read_file(upload.content, options, name=upload.name)
        except CovaryError as refusal:
            st.session_state[place] = str(refusal)
        else:
            analysis = replace(state.study().analysis, reading=options)
            state.reread(reading.data, replace(upload, decided=reading.decided), analysis)
            moved = _start(reading.decided) != _start(upload.decided)
            if moved and any(isinstance(step, DropRows) for step in analysis.recipe):
                st.session_state[place] = (
                    "The rows now have other numbers, and a step leaves rows out by number. "
                    "Check it on the Prepare page, or undo this change."
                )
    _forget()


def _start(decided: Decided) -> tuple[object, ...]:
    """What the rows are counted from."""
    return decided.options.sheet, decided.options.first_row


def _problem(place: str) -> None:
    if problem := st.session_state.pop(place, None):
        st.error(literal(problem))


def _changed(chosen: ReadOptions, **changes: Any) -> ReadOptions:
    outdated = {other: None for field in changes for other in _OUTDATED.get(field, ())}
    return replace(chosen, **(outdated | changes))


def _lists(decided: Decided) -> dict[str, Mapping[Any, str]]:
    """The lists of options that apply to a file."""
    format = decided.format
    lists: dict[str, tuple[bool, Mapping[Any, str]]] = {
        "sheet": (len(decided.sheets) > 1, {name: name for name in decided.sheets}),
        "separator": (format == "text", SEPARATORS),
        "decimal": (format in _GRIDS, DECIMALS),
        "header_row": (format in _GRIDS, {0: "none"} | {row: f"row {row}" for row in range(1, 121)}),
        "encoding": (format not in ("excel", "parquet", "portable"), ENCODINGS),
        "date_order": (decided.options.date_order is not None, {"dmy": "day first", "mdy": "month first"}),
    }
    return {field: offered for field, (applies, offered) in lists.items() if applies}


def option_controls(
    key: str, chosen: ReadOptions, decided: Decided, change: Callable[[ReadOptions], None]
) -> None:
    """A control per option, which says what the reader decided by itself."""

    def bound(field: str, value: Any, read: Callable[[Any], Any]) -> controls.Binding[Any]:
        return controls.Binding(
            f"{key}.{field}", value, lambda new: change(_changed(chosen, **{field: read(new)}))
        )

    def select(field: str, offered: Mapping[Any, str]) -> None:
        value = getattr(chosen, field)
        found = getattr(decided.options, field) if value is None else None
        automatic = _AUTOMATIC if found is None else f"{offered.get(found, found)} ({_AUTOMATIC})"
        own = {} if value is None or value in offered else {value: str(value)}
        binding = bound(field, "" if value is None else value, lambda new: None if new == "" else new)
        controls.select(_LABELS[field], binding, {"": automatic, **offered, **own})

    for field, offered in _lists(decided).items():
        select(field, offered)
    if decided.format not in _GRIDS:
        return
    with st.expander("Rows and columns"):
        select("header_rows", {rows: count(rows, "row") for rows in range(1, MOST_HEADER_ROWS + 1)})
        for field in ("first_row", "last_row"):
            value, found = getattr(chosen, field), getattr(decided.options, field)
            automatic = f"{found} ({_AUTOMATIC})" if found and not value else _AUTOMATIC
            binding = bound(field, value or (found if value == 0 else None), _row)
            controls.number(_LABELS[field], binding, 1, placeholder=automatic)
        if decided.names:
            binding = bound("skip_columns", decided.options.skip_columns, tuple)
            controls.several("Columns left out", binding, decided.names)


def _row(typed: float | None) -> int | None:
    if typed is not None and typed % 1:
        raise CovaryError("Type the number of a row, as the file or sheet counts it.")
    return None if typed is None else int(typed)


def reading_options(study: Study, decided: Decided) -> None:
    option_controls("reading", study.analysis.reading, decided, partial(_ask, _AT_OPTIONS))
    _problem(_AT_OPTIONS)


def has_options(decided: Decided) -> bool:
    return bool(_lists(decided))


def _apply(fix: Fix) -> None:
    if fix.options is None:
        recipe = state.study().analysis.recipe
        if recipe[-len(fix.steps) :] != fix.steps:  # not a second click while the first is at work
            state.edit(lambda analysis: spliced(analysis, len(recipe), len(recipe), *fix.steps))
        return
    changes = {field: value for field, value in asdict(fix.options).items() if value is not None}
    _ask(_AT_NOTES, _changed(state.study().analysis.reading, **changes))


def _fixes(note: str) -> tuple[Fix, ...]:
    """A note's fixes that are still open. Those that read the file again need it, and a project has none."""
    done, fixes = set(state.study().analysis.recipe), getattr(note, "fixes", ())
    return tuple(fix for fix in fixes if (set(fix.steps) - done if fix.steps else state.upload()))


def _fix_buttons(note: str, key: str, **style: Any) -> None:
    for place, fix in enumerate(_fixes(note)):
        st.button(
            literal(fix.label), key=f"fix-{key}-{place}", on_click=_apply, args=(fix,), size="small", **style
        )


def decision_list(study: Study) -> None:
    """How the file was read, each decision beside its alternatives."""
    _problem(_AT_NOTES)
    upload = state.upload()
    notes = dict.fromkeys([*([upload.decided.describe()] if upload else []), *decisions(study)])
    with st.container(gap="xxsmall"):
        for note in notes:
            key = hashlib.sha256(note.encode()).hexdigest()[:12]
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                # A long note takes what room its buttons leave.
                st.caption(literal(note), width="stretch" if len(note) > _SHORT_NOTE else "content")
                if _fixes(note)[2:]:
                    with st.popover("Change", key=f"fixes-{key}", size="small"):
                        _fix_buttons(note, key, type="tertiary")
                else:
                    _fix_buttons(note, key)

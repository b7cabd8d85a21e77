"""Widgets that show a part of the analysis and edit it. Labels and options are plain text.

Each takes a `Setting`, or a `Binding` for anything else, and returns the value in force.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import streamlit as st

from engine.analysis import Analysis, Setting
from engine.data.dataset import Dataset
from engine.errors import CovaryError
from engine.model.spec import ModelSpec
from engine.text import listing, plain
from engine.trials import Change, chosen
from ui import state
from ui.markdown import literal
from ui.serving import visitor

T = TypeVar("T")
Options = Sequence[Any] | Mapping[Any, str]  # values, or values with their labels
_NONE = "(none)"


@dataclass(frozen=True)
class Binding(Generic[T]):
    """A widget's key, its value, and what to do with a new one. A refusal is shown beneath the widget."""

    key: str
    value: T
    write: Callable[[Any], None]


Target = Setting[Any] | Binding[Any]


def to_analysis(key: str, value: T, change: Change) -> Binding[T]:
    return Binding(key, value, lambda new: state.edit(lambda analysis: change(analysis, new)))


def to_model(key: str, value: T, change: Callable[[ModelSpec, Any], ModelSpec]) -> Binding[T]:
    return Binding(key, value, lambda new: state.edit_model(lambda model: change(model, new)))


def to_choice(key: str, read: Callable[[Analysis], str | None], change: Change) -> Binding[str | None]:
    """A choice about the model. Returning to an earlier value gives back what leaving it displaced."""
    return to_analysis(
        key, read(state.study().analysis), lambda now, new: chosen(now, key, read(now), new, change)
    )


def to_role(
    key: str, read: Callable[[Analysis], tuple[str, ...]], give: Callable[[str, Analysis, bool], Analysis]
) -> Binding[tuple[str, ...]]:
    """The columns that have a role. Each is a choice of its own, so those that the user did not touch stay as
    they are, whatever another tab has done."""
    shown = read(state.study().analysis)

    def change(now: Analysis, new: tuple[str, ...]) -> Analysis:
        for column in (*shown, *new):
            given = column in new
            if given != (column in shown) and given != (column in read(now)):
                now = chosen(now, f"{key}: {column}", not given, given, partial(give, column))
        return now

    return to_analysis(key, shown, change)


def to_setting(setting: Setting[Any], value: T, stored: Callable[[Any], Any] = lambda new: new) -> Binding[T]:
    """A setting whose value in force is not always the stored one. `stored` makes that of a new value."""
    return Binding(setting.key, value, lambda new: state.choose(setting, stored(new)))


def to_entry(setting: Setting[Any], name: str, value: T) -> Binding[T]:
    """One entry of a setting that holds (name, value) pairs. Emptying the control removes the entry."""

    def change(analysis: Analysis, new: Any) -> Analysis:
        entries = {**dict(analysis[setting]), name: new}
        return analysis.with_setting(setting, tuple(pair for pair in entries.items() if pair[1] is not None))

    return to_analysis(f"{setting.key}-{name}", value, change)


def to_values(setting: Setting[Any], column: str, values: Iterable[float], most: int) -> Binding[str]:
    """For a text box: a setting that holds a column's name and then the values typed."""

    def stored(text: str) -> tuple[str | float, ...]:
        typed = typed_numbers(text)
        if len(typed) > most:
            raise CovaryError(f"Type up to {most} values of {column}, or none.")
        return (column, *typed) if typed else ()

    return to_setting(setting, " ".join(map(plain, values)), stored)


def to_draft(key: str, start: T) -> Binding[T]:
    """Something on its way into the analysis, such as part of a step. It survives a change of page."""
    drafts = st.session_state.setdefault("_drafts", {}).setdefault(visitor.token(), {})
    return Binding(key, drafts.get(key, start), partial(drafts.__setitem__, key))


def _binding(target: Target) -> Binding[Any]:
    return target if isinstance(target, Binding) else to_setting(target, state.study()[target])


@dataclass
class Drawn:
    """What the browser holds for a control.

    A widget is never sent a value, which the browser can miss and then answer with its own, as if the user
    had chosen that. When the analysis changes under a control, a new widget takes its place.
    """

    key: str
    words: str
    edition: int = 0
    refusal: str = ""
    refused: tuple[str, str] | None = None  # text that was refused, and the value that it was to replace


def _changed(drawn: Drawn, key: str, label: str, binding: Binding[Any], words: Callable[[Any], str]) -> None:
    new, deed = st.session_state[key], ""
    if key == drawn.key:
        drawn.words = words(new)
    if new is None and not words(new):  # Escape, in the moment before a list learns that it is chosen
        return
    if isinstance(new, list):
        added = [each for each in new if each not in (binding.value or ())]
        removed = [each for each in binding.value or () if each not in new]
        deed = f"adding {words(added)} to" if added else f"removing {words(removed)} from"
        new = tuple(new)
    drawn.refusal, drawn.refused = "", None
    try:
        with state.doing(f"{deed} {label}" if deed else f"setting {label} to {words(new)}"):
            binding.write(new)
    except CovaryError as refusal:
        drawn.refusal = str(refusal)


def _widget(
    draw: Callable[..., Any],
    label: str,
    binding: Binding[Any],
    value: Any,
    words: Callable[[Any], str],
    /,
    **style: Any,
) -> None:
    """`words` says how a value reads on the screen."""
    controls = st.session_state.setdefault("_controls", {})
    drawn = controls.setdefault(binding.key, Drawn(binding.key, words(value)))
    refusal = drawn.refusal
    if refusal and draw in (st.text_input, st.text_area):
        # Refused text stays in its box with the reason, until it is corrected or the value changes otherwise.
        drawn.refused = drawn.refused or (st.session_state.get(drawn.key, value), value)
        if drawn.refused[1] == value:
            style["value"] = value = drawn.refused[0]
        else:
            refusal, drawn.refusal, drawn.refused = "", "", None
    else:
        drawn.refusal = ""
    if drawn.words != words(value):
        drawn.edition += 1
        drawn.key = f"{binding.key}~{drawn.edition}"
    if style.get("help"):
        style["help"] = literal(style["help"])
    arguments = (drawn, drawn.key, label, binding, words)
    drawn.words = words(draw(literal(label), key=drawn.key, on_change=_changed, args=arguments, **style))
    if refusal:
        st.error(literal(refusal))


def _labels(options: Options) -> dict[Any, str]:
    return dict(options) if isinstance(options, Mapping) else {option: str(option) for option in options}


def column_options(data: Dataset, columns: Iterable[str]) -> dict[str, str]:
    """Columns by name, each with its label where that says more."""

    def option(column: str) -> str:
        name, label = (each.casefold().replace("_", " ") for each in (column, data.label(column)))
        return column if name.startswith(label) else f"{column} · {data.label(column)}"

    return {column: option(column) for column in columns}


def select(label: str, target: Target, options: Options, optional: bool = False, **style: Any) -> Any:
    """A drop-down list. A value that is not on offer gives way to the first or, if `optional`, to `None`.

    Escape empties a list that has no `index`, so a chosen one always has, and `None` is an entry of its own.
    """
    binding, labels = _binding(target), _labels(options)
    fallback = None if optional else next(iter(labels), None)
    value = binding.value if binding.value in labels else fallback
    if optional and value is not None:
        labels = {None: _NONE, **labels}
    style |= {"options": list(labels), "format_func": labels.get}
    index = list(labels).index(value) if value in labels else None
    _widget(st.selectbox, label, binding, value, lambda each: labels.get(each, ""), index=index, **style)
    return value


def switch(label: str, target: Target, options: Options, **style: Any) -> Any:
    """A few options, all in view."""
    binding, labels = _binding(target), _labels(options)
    value = binding.value if binding.value in labels else next(iter(labels))
    style = {"wrap": True, "required": True, "options": list(labels), "default": value, **style}
    style["format_func"] = lambda option: literal(labels.get(option, ""))
    _widget(st.segmented_control, label, binding, value, lambda each: labels.get(each, ""), **style)
    return value


def tabs(label: str, target: Target, options: Options, **style: Any) -> Any:
    """A switch between the parts of a page. Unlike with Streamlit's tabs, only the chosen one is computed."""
    return switch(label, target, options, label_visibility="collapsed", **style)


def several(label: str, target: Target, options: Options, **style: Any) -> tuple[Any, ...]:
    binding, labels = _binding(target), _labels(options)
    value = [each for each in binding.value or () if each in labels]
    style = {"placeholder": "None", "select_all": False, "wrap": True, "default": value, **style}
    style |= {"options": list(labels), "format_func": lambda each: labels.get(each, each)}

    def words(picked: list[Any]) -> str:
        return listing([labels.get(each, each) for each in picked], len(labels)) or "none"

    _widget(st.multiselect, label, binding, value, words, **style)
    return tuple(value)


def slider(
    label: str, target: Target, low: Any = None, high: Any = None, step: Any = None, **style: Any
) -> Any:
    """Whole numbers if `low` is an `int`. A `Setting` brings its own limits."""
    binding = _binding(target)
    low, high = (target.low, target.high) if isinstance(target, Setting) else (low, high)
    value = _within(binding.value, low, high)
    style |= {"value": value, "min_value": low, "max_value": high, "step": step}
    _widget(st.slider, label, binding, value, plain, **style)
    return value


def number(label: str, target: Target, low: Any = None, high: Any = None, **style: Any) -> Any:
    """A typed number, whole if the value is an `int`. With a `placeholder` it can be empty, as `None`."""
    binding = _binding(target)
    low, high = (target.low, target.high) if isinstance(target, Setting) else (low, high)
    value = None if binding.value is None else _within(binding.value, low, high)
    if value is None or "placeholder" in style:
        # Streamlit's number box can be emptied only if it starts empty.
        written = "" if value is None else plain(value)
        typed = Binding(binding.key, written, lambda new: binding.write(_one_number(new, low, high)))
        text(label, typed, **{name: each for name, each in style.items() if name not in ("step", "format")})
        return value
    style = style if isinstance(value, int) else {"format": "%g", "step": 1.0, **style}
    _widget(
        st.number_input, label, binding, value, plain, value=value, min_value=low, max_value=high, **style
    )
    return value


def _within(value: Any, low: Any, high: Any) -> Any:
    value = value if low is None else type(low)(max(value, low))
    return value if high is None else min(value, high)


def _one_number(typed: str, low: float | None, high: float | None) -> float | None:
    match typed_numbers(typed):
        case ():
            return None
        case (found,) if found == _within(found, low, high):
            return found
    limits = [
        f"{word} {limit:g}" for word, limit in (("at least", low), ("at most", high)) if limit is not None
    ]
    raise CovaryError(f"Type one number{', ' if limits else ''}{' and '.join(limits)}.")


def toggle(label: str, target: Setting[bool] | Binding[bool], **style: Any) -> bool:
    binding = _binding(target)
    value = bool(binding.value)
    _widget(st.toggle, label, binding, value, lambda on: "on" if on else "off", value=value, **style)
    return value


def text(label: str, target: Setting[str] | Binding[str], lines: bool = False, **style: Any) -> str:
    binding = _binding(target)
    draw = st.text_area if lines else st.text_input
    _widget(draw, label, binding, binding.value, lambda typed: f"“{typed}”", value=binding.value, **style)
    return binding.value


def typed_numbers(text: str) -> tuple[float, ...]:
    """A list of numbers as typed in a text box."""
    if re.search(r"\d,\d", text):
        raise CovaryError(
            f"{text} could be read two ways. Use a point for decimals, and spaces between numbers."
        )
    try:
        found = tuple(float(word) for word in re.split(r"[\s,;]+", text.replace("−", "-")) if word)
    except ValueError:
        found = (math.nan,)
    if not all(map(math.isfinite, found)):
        raise CovaryError(f"Type numbers with spaces between them, such as 10 15, not {text}.")
    return found


def unique(kind: str) -> str:
    """A key for an element that holds no state, counted anew on each run."""
    counts = st.session_state.setdefault("_counts", {})
    counts[kind] = counts.get(kind, 0) + 1
    return f"{kind}-{counts[kind]}"


def action(label: str, change: Callable[[Analysis], Analysis], key: str, **style: Any) -> bool:
    """A button that changes the analysis, as a step that can be undone."""
    return st.button(literal(label), key=key, on_click=state.edit, args=(change, f"“{label}”"), **style)


def preset(label: str, setting: Setting[T], value: T, key: str, **style: Any) -> bool:
    """A button that gives a setting this value."""
    return action(label, lambda analysis: analysis.with_setting(setting, value), key, **style)


def fold(label: str, key: str, **style: Any) -> Any:
    """An expander whose body need run only while `.open`: `with fold(...) as part: if part.open: ...`."""
    return st.expander(literal(label), key=key, on_change="rerun", **style)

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
from ui import state
from ui.markdown import literal

T = TypeVar("T")
Options = Sequence[Any] | Mapping[Any, str]  # values, or values with their labels


@dataclass(frozen=True)
class Binding(Generic[T]):
    """A widget's key, its value, and what to do with a new one. A refusal is shown beneath the widget."""

    key: str
    value: T
    write: Callable[[Any], None]


def to_analysis(key: str, value: T, change: Callable[[Analysis, Any], Analysis]) -> Binding[T]:
    return Binding(key, value, lambda new: state.edit(lambda analysis: change(analysis, new)))


def to_model(key: str, value: T, change: Callable[[ModelSpec, Any], ModelSpec]) -> Binding[T]:
    return Binding(key, value, lambda new: state.edit_model(lambda model: change(model, new)))


def to_setting(setting: Setting[Any], value: T) -> Binding[T]:
    """A setting whose value in force is not always the stored one."""
    return Binding(setting.key, value, partial(state.choose, setting))


def to_entry(setting: Setting[Any], name: str, value: T) -> Binding[T]:
    """One entry of a setting that holds (name, value) pairs."""

    def change(analysis: Analysis, new: Any) -> Analysis:
        return analysis.with_setting(setting, tuple({**dict(analysis[setting]), name: new}.items()))

    return to_analysis(f"{setting.key}-{name}", value, change)


def _binding(target: Setting[Any] | Binding[Any]) -> Binding[Any]:
    if isinstance(target, Binding):
        return target
    return to_setting(target, state.study()[target])


def _changed(binding: Binding[Any]) -> None:
    new = st.session_state.get(binding.key)
    try:
        binding.write(tuple(new) if isinstance(new, list) else new)
    except CovaryError as refusal:
        st.session_state[f"_refused.{binding.key}"] = str(refusal)


def _widget(
    draw: Callable[..., Any], label: str, binding: Binding[Any], value: Any, shape: object, /, **options: Any
) -> None:
    """The browser is sent a value only when it has another, so that quick clicks are not undone.
    Refused text stays in its box, to be corrected."""
    key, session = binding.key, st.session_state
    shape = (session.get("_page"), shape)  # on another page, the same key is a new widget in the browser
    refusal = session.pop(f"_refused.{key}", None)
    typed = refusal and draw in (st.text_input, st.text_area)
    if not typed and (key not in session or session[key] != value or session.get(f"_shape.{key}") != shape):
        session[key], session[f"_shape.{key}"] = value, shape
    if options.get("help"):
        options["help"] = literal(options["help"])
    draw(literal(label), key=key, on_change=_changed, args=(binding,), **options)
    if refusal:
        st.error(literal(refusal))


def _labels(options: Options) -> dict[Any, str]:
    return dict(options) if isinstance(options, Mapping) else {option: str(option) for option in options}


def column_options(data: Dataset, columns: Iterable[str]) -> dict[str, str]:
    """Columns by name, each with its label where that says more."""
    labels = {column: data.label(column) for column in columns}
    return {
        c: c
        if c.casefold().replace("_", " ").startswith(label.casefold().replace("_", " "))
        else f"{c} · {label}"
        for c, label in labels.items()
    }


def select(
    label: str, target: Setting[Any] | Binding[Any], options: Options, optional: bool = False, **style: Any
) -> Any:
    """A drop-down list. A value that is not on offer gives way to the first or, if `optional`, to `None`."""
    binding, labels = _binding(target), _labels(options)
    value = binding.value if binding.value in labels else None if optional else next(iter(labels), None)
    style |= {"options": list(labels), "format_func": labels.get, "index": None if optional else 0}
    _widget(st.selectbox, label, binding, value, labels, **style)
    return value


def switch(label: str, target: Setting[Any] | Binding[Any], options: Options, **style: Any) -> Any:
    """A few options, all in view. Use it in place of tabs, so that only the chosen part is computed."""
    binding, labels = _binding(target), _labels(options)
    value = binding.value if binding.value in labels else next(iter(labels))
    style |= {
        "options": list(labels),
        "format_func": lambda option: literal(labels.get(option, "")),
        "required": True,
    }
    _widget(st.segmented_control, label, binding, value, labels, **{"wrap": True, **style})
    return value


def several(
    label: str, target: Setting[Any] | Binding[Any], options: Options, **style: Any
) -> tuple[Any, ...]:
    binding, labels = _binding(target), _labels(options)
    value = [each for each in binding.value or () if each in labels]
    style = {"placeholder": "None", "select_all": False, "wrap": True, **style}
    _widget(
        st.multiselect,
        label,
        binding,
        value,
        labels,
        options=list(labels),
        format_func=labels.__getitem__,
        **style,
    )
    return tuple(value)


def slider(
    label: str,
    target: Setting[Any] | Binding[Any],
    low: Any = None,
    high: Any = None,
    step: Any = None,
    **style: Any,
) -> Any:
    """Whole numbers if `low` is an `int`. A `Setting` brings its own limits."""
    binding = _binding(target)
    low, high = (target.low, target.high) if isinstance(target, Setting) else (low, high)
    value = _within(binding.value, low, high)
    _widget(st.slider, label, binding, value, (low, high), min_value=low, max_value=high, step=step, **style)
    return value


def number(
    label: str, target: Setting[Any] | Binding[Any], low: Any = None, high: Any = None, **style: Any
) -> Any:
    """A typed number: whole if the value is an `int`, and empty while it is `None`."""
    binding = _binding(target)
    low, high = (target.low, target.high) if isinstance(target, Setting) else (low, high)
    value = None if binding.value is None else _within(binding.value, low, high)
    if not isinstance(value, int):
        style = {"format": "%g", "step": 1.0, **style}
    if value is None or "placeholder" in style or (isinstance(target, Setting) and target.default is None):
        style["value"] = None  # which lets the box be emptied
    _widget(st.number_input, label, binding, value, (low, high), min_value=low, max_value=high, **style)
    return value


def _within(value: Any, low: Any, high: Any) -> Any:
    value = value if low is None else type(low)(max(value, low))
    return value if high is None else min(value, high)


def toggle(label: str, target: Setting[bool] | Binding[bool], **style: Any) -> bool:
    binding = _binding(target)
    _widget(st.toggle, label, binding, bool(binding.value), None, **style)
    return bool(binding.value)


def text(label: str, target: Setting[str] | Binding[str], lines: bool = False, **style: Any) -> str:
    binding = _binding(target)
    _widget(st.text_area if lines else st.text_input, label, binding, binding.value, None, **style)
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


def action(label: str, change: Callable[[Analysis], Analysis], key: str, **style: Any) -> bool:
    """A button that changes the analysis, as a step that can be undone."""
    return st.button(literal(label), key=key, on_click=state.edit, args=(change,), **style)


def fold(label: str, key: str, **style: Any) -> Any:
    """An expander whose body need run only while `.open`: `with (part := fold(...)): if part.open: ...`."""
    return st.expander(literal(label), key=key, on_change="rerun", **style)

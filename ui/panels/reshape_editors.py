"""The editors of the steps for repeated measurements. Each opens on a suggestion."""

from dataclasses import replace

import streamlit as st

from engine.data import steps
from engine.data.dataset import Kind
from engine.data.edit import free_name
from engine.data.steps import Step
from engine.errors import CovaryError
from engine.prepare import stubs, suggestions
from engine.prepare.people import People
from engine.prepare.reshape import check_result
from engine.text import listing, plain
from ui import controls, state
from ui.controls import column_options
from ui.panels.step_form import Form, given

_PERSON = "Column that identifies the person"
_MOST_BY_HAND = 120
_TIME_KINDS: tuple[Kind, ...] = ("numeric", "factor", "text")


def _typed_times(typed: str) -> tuple[float | str, ...]:
    try:
        return controls.typed_numbers(typed.replace(",", " "))
    except CovaryError:
        return tuple(part.strip() for part in typed.split(",") if part.strip())


def _by_hand(form: Form, start: steps.ToLong) -> steps.ToLong:
    """A list of times, and for each measurement a column at each."""
    spelled = ", ".join(map(plain, start.times))
    left, right = st.columns([2, 1])
    with left:
        typed = form.text(
            "Times, in order", "typed", spelled, placeholder="Such as 0, 4, 12 or before, after"
        )
    with right:
        draft = form.draft("count", max(len(start.measures), 1))
        number = controls.number("Number of measurements", draft, 1, _MOST_BY_HAND)
    times = given(start.times if typed == spelled else _typed_times(typed), "Type the times.")
    if len(times) * number > _MOST_BY_HAND:
        raise CovaryError(f"At most {_MOST_BY_HAND} columns can be chosen by hand. Use fewer.")
    options, measures = {"": "Not measured", **column_options(form.data, form.data.columns())}, []
    for place in range(number):
        name, sources = dict(enumerate(start.measures)).get(place, ("", ()))
        own = dict(enumerate(sources))
        with st.container(horizontal=True, border=True):
            name = form.text(f"Name of measurement {place + 1}", f"measure{place}", name, width=190)
            columns = [
                form.select(f"At {plain(time)}", f"measure{place}_{at}", options, own.get(at, ""), width=190)
                for at, time in enumerate(times)
            ]
        measures.append((name, tuple(columns)))
    given(all(name and any(own) for name, own in measures), "Give each measurement a name and its columns.")
    return replace(start, times=times, measures=tuple(measures))


def to_long(form: Form) -> Step:
    data, cached = form.data, state.study().cached
    old = form.old if isinstance(form.old, steps.ToLong) else None
    form = replace(form, old=None)
    found = cached(stubs.find_stubs, data)
    options = {"": "None: number the people by their row", **column_options(data, data.columns())}
    named = old.person if old and not old.numbered else None
    start = named if old else cached(suggestions.lone_identifier, data)
    person = form.select(_PERSON, "person", options, start or "")

    chosen = tuple(name for name, _ in old.measures if name in found) if old else stubs.likeliest(found)
    step = stubs.long_step(data, found, chosen, person)
    is_own = old is not None and (old.times, old.measures) != (step.times, step.measures)
    by_hand = not found or controls.toggle(
        "Choose the times and columns by hand", form.draft("by_hand", is_own)
    )
    if not by_hand:
        names = {name: f"{name} ({listing(stub.values(), 3)})" for name, stub in found.items()}
        chosen = form.several("Measurements found in the names", "stubs", names, chosen)
        step = stubs.long_step(data, found, given(chosen, "Choose a measurement."), person)
    suggestion = step.time if step.measures else free_name(data, "time")
    time = form.text("Name of the column of times", "time", old.time if old else "", placeholder=suggestion)
    if by_hand:
        step = _by_hand(form, replace(step, times=old.times, measures=old.measures) if old else step)
    if old and old.numbered and step.numbered:
        step = replace(step, person=old.person)
    return replace(step, time=time or suggestion)


def _people(form: Form) -> tuple[People, Form]:
    data = form.data
    likeliest = next(iter(state.study().cached(suggestions.person_columns, data)), None)
    person = form.select(_PERSON, "person", column_options(data, data.columns()), likeliest)
    people = People(data, given(person, "Choose the column that identifies the person."))
    if people.first_shared() is None and not form.old:
        raise CovaryError(f"No two rows share a value of {person}, so each person has one row already.")
    return people, form.about(person, "person")


def to_wide(form: Form) -> Step:
    people, form = _people(form)
    data, cached = form.data, state.study().cached
    options = column_options(data, (name for name in data.columns(*_TIME_KINDS) if name != people.column))
    likeliest = cached(suggestions.time_column, people, *_TIME_KINDS)
    time = given(form.select("Column of times", "time", options, likeliest), "Choose the column of times.")
    form = form.about(time, "time")
    others = column_options(data, (name for name in data.kinds if name not in (people.column, time)))
    start = form.was("columns") or cached(suggestions.timed_columns, people)
    columns = form.several("Columns to spread, one for each time", "columns", others, start)
    given(columns, "Choose a column to spread.")
    check_result(people.size, len(others) + 1 + (data[time].nunique() - 1) * len(columns))
    times = cached(suggestions.times_of, data, time)
    if set(times) == set(form.was("times", ())):
        times = form.was("times")
    return steps.ToWide(people.column, time, times, columns)


def carry_values(form: Form) -> Step:
    people, form = _people(form)
    options = column_options(form.data, (name for name in form.data.kinds if name != people.column))
    model = state.study().analysis.model
    outcomes = (model.outcome.column, model.status) if model else ()
    suggested = [x for x in state.study().cached(suggestions.baseline_columns, people) if x not in outcomes]
    columns = form.several("Columns to carry", "columns", options, form.was("columns") or suggested)
    given(columns, "Choose the columns that hold one value for each person.")
    return steps.CarryValues(people.column, columns)

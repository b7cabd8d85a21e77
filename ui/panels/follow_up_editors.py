"""The editors of the steps that make follow-up from dates, and that split it. Each opens on a suggestion."""

from dataclasses import replace

import streamlit as st

from engine.data.dataset import Kind
from engine.data.edit import free_name
from engine.data.levels import as_factor
from engine.data.steps import DAYS, FollowUpFromDates, Step
from engine.model.spec import ModelSpec, Variable
from engine.prepare.survival_suggestions import censored_level, split_step, unexposed_level
from engine.prepare.timeline import event_name, periods
from ui import controls, state
from ui.controls import column_options
from ui.panels.step_form import Form, Unfinished, given

_UNITS = {unit: unit.capitalize() for unit in DAYS}
_MOST_LEVELS = 20


def _column(
    form: Form, label: str, field: str, *kinds: Kind, default: object = None, empty: str = "Choose a column"
) -> str:
    columns, start = form.data.columns(*kinds), form.was(field, default)
    draft = form.draft(field, start if start in columns else None)
    options = column_options(form.data, columns)
    return controls.select(label, draft, options, optional=True, placeholder=empty) or ""


def _level(form: Form, label: str, field: str, column: str, default: str | None) -> str:
    """One of a column's values. Its key holds the column, so that it starts afresh with another."""
    levels = list(as_factor(form.data[column]).cat.categories[:_MOST_LEVELS])
    options = {level: level for level in (*levels, *filter(None, [default]))}
    own = replace(form, key=f"{form.key}.{column}")
    return own.select(label, field, options, default or next(iter(levels), None)) or ""


def from_dates(form: Form) -> Step:
    data, model = form.data, state.study().analysis.model
    if len(data.columns("date")) < 2:
        raise Unfinished("This needs two columns of dates or more. Change their type first.")
    read = (FollowUpFromDates(each.start, each.ends[0], each.ends[-1]) for each in periods(data))
    likely = next(read, FollowUpFromDates("", "", ""))
    start = _column(form, "Start of follow-up", "start", "date", default=likely.start)
    no_date = "None: a status column says who had it"
    event = _column(form, "Date of the event", "event_date", "date", default=likely.event_date, empty=no_date)
    label = "Last contact" if event else "End of follow-up"
    last = _column(form, label, "last_contact", "date", default=likely.last_contact)
    closed = form.text("End of the study", "end_of_study", placeholder="None, or such as 2020-12-31")
    if event:
        own = form.was("status") if form.was("event_date") else event_name(data, event)
        status = replace(form, old=None).text("Name of the new event column", "event", placeholder=own) or own
    else:
        status = _column(form, "Status", "status", "numeric", "factor", default=model and model.status)
    unit = form.select("Count in", "unit", _UNITS, "days")
    is_whole = start and status and (last or (event and closed))
    given(is_whole, "Choose the start, the end, and the event's date or status.")
    name = form.was("name", free_name(data, "follow_up"))
    return FollowUpFromDates(start, event, last, closed, unit, name, status)


def split(form: Form) -> Step:
    data, model = form.data, state.study().analysis.model
    model = model if model and model.status else None
    left, right = st.columns(2)
    with left:
        time = _column(form, "Follow-up time", "time", "numeric", default=model and model.outcome.column)
    with right:
        status = _column(form, "Status", "status", "numeric", "factor", default=model and model.status)
    given(time and status, "Choose the follow-up time and its status.")
    label = "Value of the status that means no event"
    censored = _level(form, label, "censored", status, censored_level(data, status, model))
    begins: str | float | None = form.was("begins", "")
    if isinstance(begins, str):
        begins = _column(form, "Time or date at which the exposure begins", "begins", "numeric", "date")
    else:
        begins = form.number("Time at which to split", "begins", begins)
    if begins is None or begins == "":
        raise Unfinished("Choose when the exposure begins. It is empty for those who never had it.")
    same = model if model and model.outcome.column == time else ModelSpec(Variable(time))
    start, person = (name if name in data.kinds else None for name in (same.start, same.person))
    step = split_step(data, replace(same, status=status, start=start, person=person), begins)
    if begins in data.columns("date"):
        origin = _column(form, "Date from which follow-up is counted", "origin", "date")
        given(origin, "Choose the date from which follow-up is counted.")
        unit = form.select("Follow-up is in", "time_unit", _UNITS, step.time_unit)
        step = replace(step, origin=origin, time_unit=unit)
    times = data[begins] if isinstance(begins, str) else data[time]
    timed = (times.notna() & (times != data[time])).to_numpy()
    others = [name for name in same.predictors if name in data.kinds]
    likely = next((name for name in others if unexposed_level(data, name, timed) is not None), None)
    form = replace(form, key=f"{form.key}.{begins}")
    label, empty = "Column that says who ever had it", "None: make a new one"
    if exposure := _column(form, label, "exposure", "numeric", "factor", default=likely, empty=empty):
        level = unexposed_level(data, exposure, timed)
        unexposed = _level(form, "Its value before the exposure begins", "unexposed", exposure, level)
        return replace(step, censored=censored, exposure=exposure, unexposed=unexposed)
    own = form.was("exposure") if form.old and form.was("unexposed") is None else step.exposure
    name = replace(form, old=None).text("Name of the new column", "name", placeholder=own)
    return replace(step, censored=censored, exposure=name or own)

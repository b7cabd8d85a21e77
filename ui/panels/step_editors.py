"""One editor for each kind of step. It draws its widgets and returns the step that they describe."""

import datetime
from collections.abc import Callable
from typing import Any

import streamlit as st

from engine.data import steps
from engine.data.numbering import explanation
from engine.data.steps import Step
from engine.errors import CovaryError
from engine.prepare.derive import MAX_GROUPS
from engine.prepare.recode import not_numbers
from engine.prepare.resolve import iso_date
from engine.text import count, listing
from ui import controls
from ui.markdown import literal
from ui.panels import follow_up_editors, reshape_editors
from ui.panels.step_form import Form, Unfinished, given

_FEW = 12
_MOST_CELLS = 30
_DATES = (datetime.date(1800, 1, 1), datetime.date(2200, 1, 1))


def _limit(form: Form, column: str, label: str, place: int, whole_day: bool) -> float | str | None:
    """One number or date. With `whole_day`, a limit on times of day is that day's last moment."""
    old = dict(enumerate(form.was("values", ()))).get(place)
    values = form.data[column]
    if form.data.kinds[column] == "numeric":
        span = f"{values.min():g} to {values.max():g}"
        return form.number(label, f"limit{place}", None if isinstance(old, str) else old, placeholder=span)
    start = iso_date(old).date() if isinstance(old, str) else None
    day = st.date_input(label, start, *_DATES, key=f"{form.key}.day{place}", format="YYYY-MM-DD")
    timed = whole_day and not values.dt.normalize().equals(values)
    return None if day is None else f"{day}{' 23:59:59.999' if timed else ''}"


def filter_rows(form: Form) -> Step:
    first, second, third = st.columns([3, 2, 3])
    with first:
        column, form = form.needed_column()
    kind = form.data.kinds[column]
    unsuited = {"numeric": (), "date": ("in", "not in")}.get(kind, ("<", "<=", ">", ">=", "between"))
    words = {each: text for each, text in steps.COMPARISON_WORDS.items() if each not in unsuited}
    measured = kind == "date" or (kind == "numeric" and len(form.cells(column)) > _FEW)
    with second:
        comparison = form.select("Keep rows where it", "comparison", words, ">=" if measured else "in")
    values: tuple[Any, ...] = ()
    with third:
        if comparison in ("in", "not in") and measured:
            values = given(form.numbers("Values", "values", "1, 2"), "Type a value.")
        elif comparison in ("in", "not in"):
            values = given(form.values("Values", "picked", column, form.was("values", ())), "Choose a value.")
        elif comparison == "between":
            values = (_limit(form, column, "From", 0, False), _limit(form, column, "To", 1, True))
        elif comparison != "present":
            values = (_limit(form, column, "Value", 0, comparison in ("<=", ">")),)
    given(None not in values, "Give the limit.")
    return steps.FilterRows(column, comparison, values)


def filter_expression(form: Form) -> Step:
    typed = form.expression("Keep rows where", "condition", 'age >= 18 & sex == "female"')
    return steps.FilterExpression(given(typed, "Type a condition."))


def drop_rows(form: Form) -> Step:
    rows, reason = form.numbers("Row numbers", "rows", "70, 1020"), form.text("Reason", "reason")
    if form.data.reshaped:
        st.caption(literal(explanation(form.data)))
    if not all(row.is_integer() and row > 0 for row in rows):
        raise CovaryError("Row numbers are whole numbers from 1. Correct them.")
    numbers = tuple(sorted({int(row) for row in given(rows, "Type the row numbers.")}))
    return steps.DropRows(numbers, given(reason, "Give the reason. It goes in the report."))


def _odd_cells(form: Form, column: str, odd: list[str]) -> Step:
    old = dict(form.was("cells", ()))
    if len(odd) > _MOST_CELLS and not old:
        raise CovaryError(
            f"{column} has {count(len(odd), 'different cell')} that are not numbers, such as "
            f"{listing(odd[:3])}. Choose another type."
        )
    st.caption("Give each of these cells a number, or leave it empty to make it missing.")
    cells, places = old | {cell: old.get(cell) for cell in odd}, st.columns(3)
    for place, cell in enumerate(list(cells)[:_MOST_CELLS]):
        with places[place % 3]:
            cells[cell] = form.number(cell, f"cell.{cell}", cells[cell], placeholder="Missing")
    return steps.RecodeCells(column, tuple(cells.items()))


def set_type(form: Form) -> Step:
    column, form = form.needed_column()
    kind, old = form.data.kinds[column], form.was("kind")
    types = {str(to): words.capitalize() for to, words in steps.TYPE_WORDS.items()} | {"date": "Dates"}
    start = {"read_dates": "date", "recode_cells": "numeric"}.get(old)
    to = form.select("Treat it as", "to", types, start, placeholder=f"Now {types[kind].lower()}")
    given(to and to != kind, "Choose another type.")
    if to == "date":
        order = form.select("Order of the parts", "order", steps.ORDER_WORDS)
        return steps.ReadDates(column, given(order, "Choose the order."))
    if to == "numeric" and kind != "date" and (old == "recode_cells" or column not in form.data.codes):
        odd = not_numbers(form.data[column])
        if odd or old == "recode_cells":
            return _odd_cells(form, column, odd)
    return steps.SetType(column, to)


def set_label(form: Form) -> Step:
    column, form = form.needed_column()
    label = form.text(
        "Label", "label", form.data.labels.get(column, ""), placeholder="Shown in place of the name"
    )
    unit = form.text("Unit", "unit", form.data.units.get(column, ""), placeholder="Such as mg/dL")
    return steps.SetLabel(column, label, unit)


def set_missing(form: Form) -> Step:
    column, form = form.needed_column()
    label, kind, old = "Values that mean missing", form.data.kinds[column], form.was("values", ())
    if kind == "numeric":
        values: tuple[Any, ...] = form.numbers(label, "values", "999, -9")
    elif kind == "date":
        typed = form.text(label, "days", ", ".join(map(str, old)), placeholder="Such as 1900-01-01")
        values = tuple(day.strip() for day in typed.split(",") if day.strip())
    else:
        values = form.values(label, "picked", column, old)
    return steps.SetMissing(column, given(values, "Give the values."))


def merge_levels(form: Form) -> Step:
    column, form = form.needed_column("factor", "text")
    levels = form.values("Levels to merge", "levels", column, ())
    suggestion = listing(levels, word="or")
    name = form.text("Name of the merged level", "merged", placeholder=suggestion) or suggestion
    given(levels[1:], "Choose two or more levels.")
    return steps.RenameLevels(column, tuple((level, name) for level in levels))


def rename_levels(form: Form) -> Step:
    column, form = form.needed_column("factor", "text")
    old, cells = dict(form.was("names", ())), form.cells(column)
    levels = form.values("Levels to rename", "levels", column, old) if len(cells) > _FEW else [*cells, *old]
    names, places = {}, st.columns(3)
    for place, level in enumerate(dict.fromkeys(levels)):
        with places[place % 3]:
            names[level] = form.text(level, f"level.{level}", old.get(level, ""), placeholder="Unchanged")
    changed = tuple((level, name) for level, name in names.items() if name and name != level)
    return steps.RenameLevels(column, given(changed, "Type a new name. Levels given one name merge."))


def order_levels(form: Form) -> Step:
    column, form = form.needed_column("factor", "text")
    levels = form.values("Levels, first to last", "levels", column, form.was("levels", ()))
    request = "Pick the levels in order; the rest follow. The first is the model's reference by default."
    return steps.OrderLevels(column, given(levels, request))


def cut(form: Form) -> Step:
    column, part = form.needed_column("numeric")
    start = "quantiles" if part.old and not part.was("points") else "points"
    if part.select("Cut at", "how", {"points": "Chosen points", "quantiles": "Quantiles"}, start) == "points":
        points = part.numbers("Cut points (each belongs to the group below it)", "points", "10, 15")
        name = form.name(column, "group")
        return steps.Cut(column, name, given(points, "Type the cut points."))
    groups = controls.number("Number of groups", part.draft("groups", part.was("groups", 4)), 2, MAX_GROUPS)
    return steps.Cut(column, form.name(column, "group"), groups=groups)


def rescale(form: Form) -> Step:
    column, _ = form.needed_column("numeric")
    methods = {"center": "Centre at the mean", "standardise": "Standardise", "rank": "Rank"}
    method = form.select("How", "method", methods, "center")
    suffix = {"center": "c", "standardise": "z", "rank": "rank"}[method]
    return steps.Rescale(column, form.name(column, suffix), method)


def winsorise(form: Form) -> Step:
    column, _ = form.needed_column("numeric")
    left, right = st.columns(2)
    with left:
        lower = form.number("Lower percentile", "lower", float(form.was("lower", 1)))
    with right:
        upper = form.number("Upper percentile", "upper", float(form.was("upper", 99)))
    return steps.Winsorise(column, form.name(column, "w"), lower or 0.0, upper or 0.0)


def change(form: Form) -> Step:
    left, right = st.columns(2)
    with left:
        before = form.column("numeric", "date", label="Earlier value", field="before")
    with right:
        after = form.column("numeric", "date", label="Later value", field="after")
    percent = form.toggle("As a percentage of the earlier value", "percent")
    before, after = (given(column, "Choose both columns.") for column in (before, after))
    return steps.Change(before, after, form.name(before, "percent_change" if percent else "change"), percent)


def compute(form: Form) -> Step:
    name = form.text("Name of the new column", "name")
    expression = form.expression("Expression", "expression", "weight / height^2")
    overwrite = name in form.data.kinds and form.toggle(f"Replace the present {name}", "overwrite")
    return steps.Compute(given(name, "Give it a name."), given(expression, "Type an expression."), overwrite)


# By the `kind` of the step that each makes.
EDITORS: dict[str, tuple[str, Callable[[Form], Step]]] = {
    "filter_rows": ("Filter rows", filter_rows),
    "filter_expression": ("Filter rows by an expression", filter_expression),
    "drop_rows": ("Leave out rows by number", drop_rows),
    "set_type": ("Change a column's type", set_type),
    "set_label": ("Set a label and unit", set_label),
    "set_missing": ("Declare missing codes", set_missing),
    "merge_levels": ("Merge levels", merge_levels),
    "rename_levels": ("Rename levels", rename_levels),
    "order_levels": ("Order levels", order_levels),
    "cut": ("Cut into groups", cut),
    "rescale": ("Centre, standardise or rank", rescale),
    "winsorise": ("Winsorise", winsorise),
    "change": ("Change or percent change", change),
    "compute": ("New variable from an expression", compute),
    "to_long": ("Wide to long: a row for each time", reshape_editors.to_long),
    "to_wide": ("Long to wide: a row for each person", reshape_editors.to_wide),
    "carry_values": ("Carry a person's values to their other rows", reshape_editors.carry_values),
    "follow_up_from_dates": ("Follow-up from dates", follow_up_editors.from_dates),
    "split_follow_up": ("Split follow-up where an exposure begins", follow_up_editors.split),
}


def _answer(form: Form) -> Step:
    raise Unfinished("This step holds an answer. Remove it to be asked again.")


def editor_of(step: Step) -> Callable[[Form], Step]:
    if isinstance(step, steps.Confirm | steps.ReadNumbers):
        return _answer
    return set_type if isinstance(step, steps.ReadDates | steps.RecodeCells) else EDITORS[step.kind][1]

"""The steps that make follow-up from dates, and that split it where an exposure begins."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..data import numbering
from ..data.dataset import Dataset
from ..data.edit import column_of, naming_rows, with_column, with_label, with_note
from ..data.levels import as_factor
from ..data.steps import DAYS, Compute, FollowUpFromDates, SplitFollowUp
from ..errors import CovaryError
from ..text import listing, plain, quoted
from .derive import compute
from .evaluate import evaluate
from .formulas import step_value
from .reshape import check_columns, check_names, check_size, reshaped
from .resolve import iso_date


def _since(origin: str, date: str, unit: str) -> str:
    return f"({date} - {quoted(origin)})" + (f" / {DAYS[unit]}" if unit != "days" else "")


def _closing(step: FollowUpFromDates) -> str:
    return step.end_of_study and f'date("{iso_date(step.end_of_study):%Y-%m-%d}")'


def last_date(step: FollowUpFromDates) -> str:
    """The date of the event, or else of the last contact, as an expression."""
    event, last = quoted(step.event_date), quoted(step.last_contact) if step.last_contact else _closing(step)
    return f"if_else(is_missing({event}), {last}, {event})" if step.event_date else last


def after_the_end(step: FollowUpFromDates) -> str:
    return f"{last_date(step)} > {_closing(step)}"


def formulas(step: FollowUpFromDates) -> list[Compute]:
    """The step as expressions, which the scripts repeat."""
    event, closed = quoted(step.event_date), _closing(step)
    time = _since(step.start, last_date(step), step.unit)
    happened = f"!is_missing({event})"
    if closed:
        longest = _since(step.start, closed, step.unit)
        time = f"if_else({quoted(step.start)} > {closed}, NA, min({time}, {longest}))"
        happened += f" & {event} <= {closed}"
    status = [Compute(step.status, happened)] if step.event_date else []
    return [Compute(step.name, time), *status]


def impossible_dates(step: FollowUpFromDates, data: Dataset) -> dict[str, Mask]:
    """The rows in which the date that ends follow-up is before its start, by that date's column."""
    start, found = column_of(data, step.start, "date"), {}
    pending = np.ones(len(start), bool)
    for column in filter(None, (step.event_date, step.last_contact)):
        dates = column_of(data, column, "date")
        if (early := pending & (dates < start).to_numpy()).any():
            found[column] = early
        pending = dates.isna().to_numpy()
    return found


def from_dates(step: FollowUpFromDates, data: Dataset) -> Dataset:
    if not (step.event_date or step.last_contact):
        raise CovaryError("Follow-up needs the date of the event, or the date on which it ended.")
    if not (step.last_contact or step.end_of_study):
        raise CovaryError(
            "Follow-up without the event needs an end: a last contact, or the end of the study."
        )
    if step.start in (step.event_date, step.last_contact) or step.event_date == step.last_contact:
        raise CovaryError("The start, the event and the last contact need a column each. Choose them again.")
    for column, early in impossible_dates(step, data).items():
        first = data.frame[early].iloc[0]
        raise CovaryError(
            f"{column} is before {step.start} in {naming_rows(data, early)}: in row {first.name}, follow-up "
            f"would run from {first[step.start]:%Y-%m-%d} to {first[column]:%Y-%m-%d}. Correct those "
            "dates, or leave those rows out first.",
            column=column,
        )
    result = replace(data, follow_ups=(*data.follow_ups, step))
    for formula in formulas(step):
        result = compute(formula, result)
    result = with_label(result, step.name, "follow-up" if step.name == "follow_up" else "", step.unit)
    if (unknown := result[step.name].isna().to_numpy()).any():
        late = f", or {step.start} is after the end of the study" if step.end_of_study else ""
        note = f"{step.name} is missing in {naming_rows(data, unknown)}, where a date is missing{late}."
        result = with_note(result, note)
    return result


def beginning(step: SplitFollowUp, data: Dataset) -> Compute:
    """The time at which the exposure begins, as an expression."""
    if not isinstance(step.begins, str):
        return Compute("", plain(float(step.begins)))
    column_of(data, step.begins, "date" if step.origin else "numeric")
    if not step.origin:
        return Compute("", quoted(step.begins))
    column_of(data, step.origin, "date")
    return Compute("", _since(step.origin, quoted(step.begins), step.time_unit))


def held(data: Dataset, column: str, value: str) -> float | str:
    """A level as its column holds it."""
    levels = as_factor(column_of(data, column, "factor", "numeric")).cat.categories
    is_number = data.kinds[column] == "numeric"
    if value not in levels and (len(levels) > 1 or (is_number and not value.isdecimal())):
        raise CovaryError(
            f"{column} has no value {value}: it is {listing(levels, word='or')}.", column=column
        )
    return float(value) if is_number else value


def new_levels(step: SplitFollowUp, data: Dataset) -> tuple[str, str]:
    """Of the column that the step makes, before and after the split."""
    if isinstance(step.begins, str):
        return "no", "yes"
    when = f"{step.begins:g} {data.units.get(step.time, '')}".strip()
    return f"up to {when}", f"after {when}"


def _with_value(data: Dataset, column: str, rows: Mask, value: float | str) -> Dataset:
    values = data[column]
    if isinstance(value, str) and value not in values.cat.categories:
        values = values.cat.add_categories(value)
    return replace(data, frame=with_column(data, column, values.mask(rows & values.notna(), value)).frame)


def _times(step: SplitFollowUp, data: Dataset) -> tuple[Floats, Floats, Floats, list[str]]:
    """Each row's start, stop, and beginning of exposure: infinite if it has none, and NaN if that is unknown.
    Then what the user should know of them."""
    stop, notes = column_of(data, step.time, "numeric").to_numpy(), []
    start = np.zeros(len(stop)) if step.new_start else column_of(data, step.start, "numeric").to_numpy()
    begins = evaluate(step_value(beginning(step, data), data), data).to_numpy()
    if step.unexposed is not None:
        ever = (data[step.exposure] != held(data, step.exposure, step.unexposed)).to_numpy()
    elif isinstance(step.begins, str):
        ever = data[step.begins].notna().to_numpy()
    else:
        ever = np.ones(len(stop), bool)
    begins = np.where(ever, begins, np.inf)
    if step.new_start and (instant := stop == 0).any():
        times = np.r_[stop, begins]
        short = times[times > 0].min(initial=np.inf) / 2
        stop = np.where(instant, short, stop)
        notes.append(
            f"{step.time} is 0 in {naming_rows(data, instant)}, and becomes {short:g} there, half the "
            "shortest other time, so that any event still counts."
        )
    if not ((start < begins) & (begins <= stop)).any():
        raise CovaryError(
            f"{plain(step.begins)} falls within nobody's follow-up, so there is nothing to split. Check "
            f"that it is on the same clock as {step.time}, and in its unit."
        )
    if isinstance(step.begins, str):
        for rows, state, fate in (
            (np.isnan(begins), "unknown", f"{step.exposure} becomes missing"),
            (ever & (begins >= stop) & step.new_start, "not before the end", "never counts"),
            (begins < np.minimum(start, 0), "before follow-up", "counts throughout"),
        ):
            if rows.any():
                notes.append(f"{step.begins} is {state} in {naming_rows(data, rows)}, so {fate} there.")
    return start, stop, begins, notes


def split(step: SplitFollowUp, data: Dataset) -> Dataset:
    """As R's `tmerge` with `tdc`: a row is exposed after the time at which the exposure begins."""
    check_columns(step)
    check_names([*data.kinds, *step.made])
    numbers, censored = data.frame.index.to_numpy(np.int64), held(data, step.status, step.censored)
    start, stop, begins, notes = _times(step, data)
    is_split = (start < begins) & (begins < stop)
    places = np.repeat(np.arange(len(numbers)), 1 + is_split)
    check_size(step, data, len(places), len(data.kinds) + len(step.made))
    second = np.r_[False, places[1:] == places[:-1]]
    first, exposed = is_split[places] & ~second, second | (begins <= start)[places]
    made = {step.person: numbers[places].astype(float)} if step.numbered else {}
    made[step.start] = np.where(second, begins[places], start[places])
    made[step.time] = np.where(first, begins[places], stop[places])
    rows = replace(data, frame=data.frame.take(places).reset_index(drop=True))
    for name, values in made.items():
        rows = with_column(rows, name, pd.Series(values))
    if step.new_start:
        rows = with_label(rows, step.start, "", data.units.get(step.time, ""))
    rows = _with_value(rows, step.status, first, censored)
    if step.unexposed is None:
        answers = pd.Categorical.from_codes(
            exposed.astype(int), pd.Index(new_levels(step, data), dtype="str")
        )
        rows = with_column(rows, step.exposure, pd.Series(answers))
    else:
        rows = _with_value(rows, step.exposure, ~exposed, held(data, step.exposure, step.unexposed))
    rows = _with_value(rows, step.exposure, np.isnan(begins)[places], np.nan)
    result = reshaped(data, step, [rows], numbers[places] * numbering.base(step) + 1 + exposed)
    return replace(result, notes=(*result.notes, *notes))

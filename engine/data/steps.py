"""The steps of a recipe: frozen, hashable and JSON-serialisable. `recipe.prepare` carries them out."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from ..text import count, listing, named_rows, plain

ColumnType = Literal["numeric", "factor", "text"]
DateOrder = Literal["ymd", "dmy", "mdy"]
Comparison = Literal["in", "not in", "<", "<=", ">", ">=", "between", "present"]
Rescaling = Literal["center", "standardise", "rank"]
TimeUnit = Literal["days", "weeks", "months", "years"]

DAYS: dict[str, float] = {"days": 1, "weeks": 7, "months": 30.4375, "years": 365.25}
TYPE_WORDS: dict[ColumnType, str] = {"numeric": "numbers", "factor": "categories", "text": "text"}
ORDER_WORDS: dict[DateOrder, str] = {
    "dmy": "day, month, year",
    "mdy": "month, day, year",
    "ymd": "year, month, day",
}
COMPARISON_WORDS: dict[Comparison, str] = {
    "in": "is",
    "not in": "is not",
    ">=": "is at least",
    ">": "is above",
    "<=": "is at most",
    "<": "is below",
    "between": "is between",
    "present": "is not missing",
}
RESCALING_WORDS: dict[Rescaling, str] = {
    "center": "centred at its mean",
    "standardise": "standardised to mean 0 and SD 1",
    "rank": "ranked, with ties sharing their average rank",
}
# What a user can confirm about a column, each under a name that saved projects hold.
FACTS = {
    "value": "In {column}, {value} is a real value, not a code for a missing one.",
    "spellings": "The levels of {column} that look alike are different answers.",
    "cells": "The cells of {column} stay as they were read.",
    "total": "Row {value} is a row of data, not the total of {column}.",
    "quantity": "{column} is a quantity, not a set of categories.",
    "measurement": "{column} is a plain measurement, not a follow-up time that can be censored.",
    "event": "In {column}, “{value}” is the event, unless a model names another.",
    "missing": "The rows that lack {column} are left out of a model that uses it, whatever their outcome.",
    "independent": "Rows that share a value of {column} are independent.",
    "no_start": "{column} is not the time at which a row comes under risk.",
    "late_entry": "Each row is a different person, who comes under risk at {column}.",
    "one_slope": "The slope on {column} is taken to be the same in everyone.",
    "same_slope": "The slope on {value} is taken not to differ by {column}.",
    "same_people": "Rows that share a value of {column} are one person's, at whichever site.",
    "unweighted": "{column} is neither a count of each row's people nor a weight to be used.",
    "no_units": "The survey that {column} weights drew each row on its own, and not in groups.",
    "no_strata": "The survey that {column} weights has no strata.",
    "not_chosen": "People were not chosen for their value of {column}.",
    "no_trials": "{column} is not a number, or a share, of events out of trials.",
    "no_rate": "{column} is modelled without a time at risk or a population.",
    "no_trend": "The model of repeated measures leaves {column} out.",
    "not_competing": "Nothing in {column} competes with the event of {value}.",
    "untimed": "{column} is modelled as an event or none, whatever the length of follow-up.",
    "other_time": "{column} is not the time of the event of {value}.",
    "at_start": "{column} was known when follow-up began.",
    "unordered": "The order of the values of {column} is not to be used.",
    "in_order": "The values of {column} are in their true order.",
}


@dataclass(frozen=True)
class SetType:
    """A labelled factor becomes its codes; a number with a value label becomes a level of that name."""

    column: str
    to: ColumnType
    kind: Literal["set_type"] = "set_type"

    def describe(self) -> str:
        return f"Treat {self.column} as {TYPE_WORDS[self.to]}."


@dataclass(frozen=True)
class ReadDates:
    column: str
    order: DateOrder
    kind: Literal["read_dates"] = "read_dates"

    def describe(self) -> str:
        return f"Read {self.column} as dates in the order {ORDER_WORDS[self.order]}."


@dataclass(frozen=True)
class ReadNumbers:
    """The other mark, a comma or a point, parts the thousands."""

    column: str
    decimal: Literal[".", ","]
    kind: Literal["read_numbers"] = "read_numbers"

    def describe(self) -> str:
        return f"Read {self.column} as numbers with a decimal {'point' if self.decimal == '.' else 'comma'}."


@dataclass(frozen=True)
class SetLabel:
    """Empty text removes the label or the unit."""

    column: str
    label: str = ""
    unit: str = ""
    kind: Literal["set_label"] = "set_label"

    def describe(self) -> str:
        label = f"the label “{self.label}”" if self.label else "no label"
        return f"Give {self.column} {label}{f' and the unit {self.unit}' if self.unit else ''}."


@dataclass(frozen=True)
class SetMissing:
    """`values` are numbers for a numeric column, `2020-01-31` for a date, and text otherwise."""

    column: str
    values: tuple[float | str, ...]
    kind: Literal["set_missing"] = "set_missing"

    def describe(self) -> str:
        return f"Treat {listing(map(plain, self.values))} in {self.column} as missing."


@dataclass(frozen=True)
class RecodeCells:
    """Make a column numeric: each listed text becomes its number or missing; the rest must be numbers."""

    column: str
    cells: tuple[tuple[str, float | None], ...]
    kind: Literal["recode_cells"] = "recode_cells"

    def describe(self) -> str:
        changes = (f"“{text}” as {'missing' if new is None else plain(new)}" for text, new in self.cells)
        return f"Read {self.column} as numbers, taking {listing(changes)}."


@dataclass(frozen=True)
class RenameLevels:
    """Pairs of old and new name. Levels that end with one name merge, in the place of the first."""

    column: str
    names: tuple[tuple[str, str], ...]
    kind: Literal["rename_levels"] = "rename_levels"

    def describe(self) -> str:
        groups: dict[str, list[str]] = {}
        for old, new in self.names:
            groups.setdefault(new, []).append(f"“{old}”")
        changes = [
            f"{listing(olds)} {'becomes' if len(olds) == 1 else 'become'} “{new}”"
            for new, olds in groups.items()
        ]
        return f"In {self.column}, {'; '.join(changes)}."


@dataclass(frozen=True)
class OrderLevels:
    """The listed levels come first; any others follow in their present order."""

    column: str
    levels: tuple[str, ...]
    kind: Literal["order_levels"] = "order_levels"

    def describe(self) -> str:
        return f"Order the levels of {self.column}: {listing(self.levels, most=12, word='then')}."


@dataclass(frozen=True)
class Confirm:
    """The answer to a doubt or a question, where it changes no value. `fact` is a key of `FACTS`."""

    column: str
    fact: str
    values: tuple[str, ...] = ()
    kind: Literal["confirm"] = "confirm"

    @property
    def notes(self) -> tuple[str, ...]:
        """What the step adds to the data's notes, so that the answer goes wherever the data go."""
        form = FACTS.get(self.fact, "Confirm something unknown about {column}.")
        return tuple(form.format(column=self.column, value=value) for value in self.values or ("",))

    def describe(self) -> str:
        return " ".join(self.notes)


@dataclass(frozen=True)
class FilterRows:
    """Keep the rows that pass one comparison. A missing value never passes, even `not in`.

    `in` and `not in` take any number of values, `between` two (both included), `present` none, the rest one.
    """

    column: str
    comparison: Comparison
    values: tuple[float | str, ...] = ()
    kind: Literal["filter_rows"] = "filter_rows"

    @property
    def condition(self) -> str:
        quote = self.comparison in ("in", "not in")
        spelled = (
            f"“{value}”" if quote and isinstance(value, str) else plain(value) for value in self.values
        )
        values = listing(spelled, word="and" if self.comparison == "between" else "or")
        return f"{self.column} {COMPARISON_WORDS[self.comparison]} {values}".rstrip()

    def describe(self) -> str:
        return f"Keep the rows where {self.condition}."


@dataclass(frozen=True)
class FilterExpression:
    """Keep the rows where the expression is true: not false, and not missing."""

    condition: str
    kind: Literal["filter_expression"] = "filter_expression"

    def describe(self) -> str:
        return f"Keep the rows where {self.condition}."


@dataclass(frozen=True)
class DropRows:
    """Leave out rows by their number: the file's, unless an earlier step reshapes the data."""

    rows: tuple[int, ...]
    reason: str
    kind: Literal["drop_rows"] = "drop_rows"

    def describe(self) -> str:
        return f"Leave out {named_rows(self.rows, 20)}: {self.reason.strip().rstrip('.')}."


@dataclass(frozen=True)
class Cut:
    """Categories that include their upper limit: at `points` or, if there are none, in `groups` quantiles."""

    column: str
    name: str
    points: tuple[float, ...] = ()
    groups: int = 4
    kind: Literal["cut"] = "cut"

    def describe(self) -> str:
        at_quantiles = f"at quantiles into {count(self.groups, 'group')}"
        where = f"at {listing(map(plain, self.points))}" if self.points else at_quantiles
        return f"Make {self.name}: {self.column} cut {where}."


@dataclass(frozen=True)
class Rescale:
    column: str
    name: str
    method: Rescaling
    kind: Literal["rescale"] = "rescale"

    def describe(self) -> str:
        return f"Make {self.name}: {self.column} {RESCALING_WORDS[self.method]}."


@dataclass(frozen=True)
class Winsorise:
    """Pull the values beyond two percentiles in to them."""

    column: str
    name: str
    lower: float = 1.0
    upper: float = 99.0
    kind: Literal["winsorise"] = "winsorise"

    def describe(self) -> str:
        limits = f"percentiles {plain(self.lower)} and {plain(self.upper)}"
        return f"Make {self.name}: {self.column} winsorised at {limits}."


@dataclass(frozen=True)
class Change:
    """`after - before` (in days for dates), or `100 * (after - before) / before`."""

    before: str
    after: str
    name: str
    percent: bool = False
    kind: Literal["change"] = "change"

    def describe(self) -> str:
        change = "percent change" if self.percent else "change"
        return f"Make {self.name}: the {change} from {self.before} to {self.after}."


@dataclass(frozen=True)
class Compute:
    """A column from an expression. It replaces an existing one only with `overwrite`."""

    name: str
    expression: str
    overwrite: bool = False
    kind: Literal["compute"] = "compute"

    def describe(self) -> str:
        return f"{'Replace' if self.overwrite else 'Make'} {self.name}: {self.expression}."


@dataclass(frozen=True)
class _Timed:
    """`person` and `time` are columns, and `times` the values of `time`, in order."""

    person: str
    time: str
    times: tuple[float | str, ...]

    def when(self, time: float | str) -> str:
        """`week 4`, or a time's own name."""
        return time if isinstance(time, str) and not time.isdecimal() else f"{self.time} {plain(time)}"


@dataclass(frozen=True)
class ToLong(_Timed):
    """A row for each person and time. Each of the `measures` is a new column's name and, for each time, the
    column that holds its values, or "". If `numbered`, `person` is a new column of the rows' numbers."""

    measures: tuple[tuple[str, tuple[str, ...]], ...]
    numbered: bool = False
    kind: Literal["to_long"] = "to_long"

    @property
    def unit(self) -> str:
        return f"{self.person} and {self.time}"

    @property
    def stacked(self) -> tuple[str, ...]:
        return tuple(column for _, columns in self.measures for column in columns if column)

    def describe(self) -> str:
        measures = (f"{name} from {listing(filter(None, columns), 5)}" for name, columns in self.measures)
        rows = f"a row for each {self.unit} ({listing(map(plain, self.times))})"
        return f"Reshape to {rows}: {'; '.join(measures)}."


@dataclass(frozen=True)
class ToWide(_Timed):
    """A row for each person. Each of the `columns` becomes one for each time; the rest must not vary."""

    columns: tuple[str, ...]
    kind: Literal["to_wide"] = "to_wide"

    @property
    def unit(self) -> str:
        return self.person

    def names(self, column: str) -> tuple[str, ...]:
        return tuple(f"{column}_{plain(time)}" for time in self.times)

    def describe(self) -> str:
        times = f"{self.time} ({listing(map(plain, self.times))})"
        spread = f"a column of {listing(self.columns)} for each {times}"
        return f"Reshape to a row for each {self.person}, with {spread}."


@dataclass(frozen=True)
class CarryValues:
    """Fill a person's empty cells with the one value that their other rows hold."""

    person: str
    columns: tuple[str, ...]
    kind: Literal["carry_values"] = "carry_values"

    def describe(self) -> str:
        return f"Carry {listing(self.columns)} to the other rows of the same {self.person}."


@dataclass(frozen=True)
class FollowUpFromDates:
    """Makes `name`, the time from `start` to the `event_date` or else the `last_contact`, and `status`, which
    is 1 with an event. Nothing counts after the `end_of_study`, given as `2020-12-31`. Without an
    `event_date`, `last_contact` ends everyone's follow-up, and `status` is a column that says how."""

    start: str
    event_date: str
    last_contact: str
    end_of_study: str = ""
    unit: TimeUnit = "days"
    name: str = "follow_up"
    status: str = "event"
    kind: Literal["follow_up_from_dates"] = "follow_up_from_dates"

    @property
    def made(self) -> tuple[str, ...]:
        return (self.name, self.status) if self.event_date else (self.name,)

    @property
    def for_model(self) -> tuple[str, ...]:
        return self.name, self.status

    @property
    def end(self) -> str:
        return listing(filter(None, (self.event_date, self.last_contact)), word="or else")

    def describe(self) -> str:
        end = f"{self.end}, up to {self.end_of_study}" if self.end_of_study else self.end
        status = f", and {self.status}: 1 if it ends at {self.event_date}" if self.event_date else ""
        return f"Make {self.name}: the {self.unit} from {self.start} to {end}{status}."


@dataclass(frozen=True)
class SplitFollowUp:
    """A row before and a row after the exposure `begins`: at a fixed time, or at a column's times. Those may
    be dates, counted from the dates in `origin` in the follow-up's `time_unit`.

    `time` becomes each row's stop, and `status` is `censored` where another row follows. `exposure` is a new
    column, of yes and no or of the two periods, or, given its `unexposed` value, one that says who ever was
    exposed. `start` and `person` are new columns if `new_start` and `numbered`.
    """

    time: str
    status: str
    censored: str
    begins: str | float
    exposure: str = "exposed"
    unexposed: str | None = None
    origin: str = ""
    time_unit: TimeUnit = "days"
    start: str = "start"
    new_start: bool = True
    person: str = "id"
    numbered: bool = True
    kind: Literal["split_follow_up"] = "split_follow_up"

    times: ClassVar = ("before", "after")
    unit: ClassVar = "stretch of follow-up"

    def when(self, time: float | str) -> str:
        return f"{time} {self.begins if isinstance(self.begins, str) else f'time {plain(self.begins)}'}"

    @property
    def for_model(self) -> tuple[str, ...]:
        return self.time, self.status, self.exposure, self.start, self.person

    @property
    def made(self) -> tuple[str, ...]:
        is_new = {
            self.exposure: self.unexposed is None,
            self.start: self.new_start,
            self.person: self.numbered,
        }
        return tuple(name for name, new in is_new.items() if new)

    def describe(self) -> str:
        counted = f" (in {self.time_unit} from {self.origin})" if self.origin else ""
        is_period = self.unexposed is None and not isinstance(self.begins, str)
        until = "names the first period" if is_period else f"is {self.unexposed or 'no'}"
        return (
            f"Split follow-up at {plain(self.begins)}{counted}, into rows from {self.start} to {self.time}. "
            f"Until then, {self.exposure} {until} and {self.status} is {self.censored}."
        )


FollowUpStep = FollowUpFromDates | SplitFollowUp
LongStep = ToLong | SplitFollowUp
ReshapeStep = LongStep | ToWide
RowStep = FilterRows | FilterExpression | DropRows
NewColumnStep = Cut | Rescale | Winsorise | Change | Compute | FollowUpFromDates
ColumnStep = (
    SetType
    | ReadDates
    | ReadNumbers
    | SetLabel
    | SetMissing
    | RecodeCells
    | RenameLevels
    | OrderLevels
    | Confirm
)
Step = ColumnStep | RowStep | NewColumnStep | ReshapeStep | CarryValues

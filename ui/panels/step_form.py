"""The widgets of a step that is being written. Nothing enters the analysis until the step is added."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine.data.dataset import Dataset, Kind
from engine.data.edit import free_name
from engine.data.steps import Step
from engine.data.units import split_unit
from engine.text import plain
from ui import controls
from ui.controls import column_options, typed_numbers

_MOST_OFFERED = 1_000
_SYNTAX = """
| To | Write |
|---|---|
| Calculate | `weight / (height / 100)^2`, `abs(x)`, `round(x, 1)`, `min(a, b)`, `max(a, b)` |
| Transform | `log(x)`, `log2(x)`, `log10(x)`, `exp(x)`, `sqrt(x)` |
| Compare | `age >= 18`, `sex == "female"`, `site != 3`, `stage in ("I", "II")`, `is_missing(x)` |
| Combine | `a & b` (and), `a \\| b` (or), `!a` (not) |
| Choose | `if_else(age < 65, "younger", "older")`, `if_else(x > 900, NA, x)` |
| Use dates | `end - start` (days), `years_between(born, seen)`, `seen >= "2020-01-31"`, `year(seen)` |
| Use a whole column | `mean(x)`, `median(x)`, `sd(x)`, `row_number()` |
| Name a column with spaces | `` `body weight` `` |
"""


class Unfinished(Exception):
    """The form lacks something, which the message asks for. That is no mistake, so it is not a refusal."""


def given(value: Any, request: str) -> Any:
    if not value:
        raise Unfinished(request)
    return value


@dataclass(frozen=True)
class Form:
    """`data` is what the step acts on, and `old` the step being edited, whose fields fill the widgets.

    A widget's key holds whatever its options depend on, so that it starts afresh when they change.
    """

    data: Dataset
    key: str
    old: Step | None = None

    def was(self, field: str, default: Any = None) -> Any:
        return getattr(self.old, field, default)

    def about(self, column: str, field: str = "column") -> "Form":
        """The rest of the form, once the column for this field is chosen."""
        return Form(self.data, f"{self.key}.{column}", self.old if self.was(field) == column else None)

    def column(self, *kinds: Kind, label: str = "Column", field: str = "column") -> str | None:
        options = column_options(self.data, self.data.columns(*kinds))
        return self.select(
            label, field, options, placeholder="Choose a column" if options else "None suits this"
        )

    def needed_column(self, *kinds: Kind) -> tuple[str, "Form"]:
        column = given(self.column(*kinds), "Choose a column.")
        return column, self.about(column)

    def select(
        self, label: str, field: str, options: Mapping[Any, str], default: Any = None, **style: Any
    ) -> Any:
        start = self.was(field)
        if start not in options:
            start = default if default in options else None
        return controls.select(label, self.draft(field, start), options, optional=start is None, **style)

    def text(self, label: str, field: str, default: str = "", **style: Any) -> str:
        return controls.text(label, self.draft(field, self.was(field, default)), **style).strip()

    def toggle(self, label: str, field: str) -> bool:
        return controls.toggle(label, self.draft(field, self.was(field, False)))

    def several(
        self, label: str, field: str, options: dict[str, str], start: Iterable[str]
    ) -> tuple[str, ...]:
        return controls.several(
            label, self.draft(field, tuple(start)), options, placeholder="Choose one or more"
        )

    def draft(self, field: str, start: Any) -> controls.Binding[Any]:
        return controls.to_draft(f"{self.key}.{field}", start)

    def name(self, column: str, suffix: str) -> str:
        """The new column's name; left empty, one that is free."""
        suggestion = free_name(self.data, f"{split_unit(column)[0]}_{suffix}")
        return self.text("Name of the new column", "name", placeholder=suggestion) or suggestion

    def number(self, label: str, field: str, value: float | None, **style: Any) -> float | None:
        return controls.number(label, self.draft(field, value), **{"placeholder": "", **style})

    def numbers(self, label: str, field: str, example: str) -> tuple[float, ...]:
        start = ", ".join(map(plain, self.was(field, ())))
        typed = controls.text(label, self.draft(field, start), placeholder=f"Such as {example}")
        return typed_numbers(typed)

    def cells(self, column: str) -> list[Any]:
        """The column's first distinct values, in its own order."""
        values = self.data[column]
        if self.data.kinds[column] == "factor":
            return values.cat.categories[:_MOST_OFFERED].tolist()
        return sorted(values.dropna().unique()[:_MOST_OFFERED].tolist())

    def values(self, label: str, field: str, column: str, start: Iterable[Any]) -> tuple[Any, ...]:
        """Some of a column's values, in the order picked. If not all are listed, others can be typed."""
        draft, cells = self.draft(field, tuple(start)), self.cells(column)
        names = self.data.value_labels.get(column, {})
        options = {
            value: f"{plain(value)} ({names[value]})" if value in names else plain(value)
            for value in (*cells, *draft.value)
        }
        many = len(cells) == _MOST_OFFERED
        return controls.several(label, draft, options, accept_new_options=many, placeholder=None)

    def expression(self, label: str, field: str, example: str) -> str:
        typed = self.text(label, field, placeholder=f"Such as {example}")
        with st.expander("What can be written", type="compact"):
            st.markdown(_SYNTAX)
        return typed

"""The outcome as modelled, the scale on which effects are shown, and the readings that families share."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..data.dataset import Dataset
from ..data.levels import factor_codes, occurring_codes
from ..data.numbering import distinct_table_rows
from ..errors import CovaryError
from ..text import count, counted_rows, listing
from . import shapes
from .coding import MOST_LEVELS, level_named
from .events import default_event
from .spec import ModelSpec, Shape


@dataclass(frozen=True)
class Scale:
    """`effect` names an effect as shown ("odds ratio"), `linear` the model's own scale ("log odds") and
    `mean` a prediction ("risk"). Effects are shown as `base` to their power, if there is a base."""

    effect: str
    linear: str
    mean: str
    base: float | None = None

    @property
    def ratio(self) -> bool:
        return self.base is not None

    @property
    def null(self) -> float:
        """No association, as shown."""
        return float(self.ratio)

    def require_ratios(self, asker: str) -> None:
        if not self.ratio:
            raise CovaryError(f"{asker} needs a ratio, not a {self.effect}. Fit a logistic model.")

    def shown(self, linear: Any) -> Any:
        """From the model's linear scale to the effect's."""
        with np.errstate(over="ignore"):
            return linear if self.base is None else np.exp(linear * np.log(self.base))


@dataclass(frozen=True, eq=False)
class Response:
    """`y` is the outcome as modelled: 0/1 where there is an `event`, so also Cox's status. `efron` says how
    tied times are treated. With ordered `categories`, `y` numbers them from 1. `weights` are a
    survey's, or other case weights. A row with a `start` is at risk after it and up to `time`, and events
    are `recurrent` if a person has several. `periods` are the predictors that only tell the time.

    Where events compete, `censored` and `competing_events` are the status's other values, and `competing`
    marks the rows with the latter. Given the rows' `censoring` too, those stay at risk, as in Fine and Gray.
    """

    y: Floats
    scale: Scale
    event: tuple[str, ...] = ()
    transforms: tuple[Shape, ...] = ()
    offset: Floats | None = None
    time: Floats | None = None
    strata: Ints | None = None
    stratum_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    efron: bool = True
    needs_robust: bool = False
    weights: Floats | None = None
    start: Floats | None = None
    recurrent: bool = False
    periods: tuple[str, ...] = ()
    censored: tuple[str, ...] | None = None
    competing_events: tuple[str, ...] = ()
    competing: Mask | None = None
    censoring: Mask | None = None

    @property
    def cause_specific(self) -> bool:
        return self.competing is not None and self.censoring is None

    @property
    def origin(self) -> float:
        """The time at which follow-up begins, and from which survival is counted."""
        return 0.0 if self.start is None else float(self.start.min())

    @property
    def row_strata(self) -> Ints:
        """`strata`, with all rows in one if there are none."""
        return np.zeros(len(self.y), int) if self.strata is None else self.strata

    def of_rows(self, rows: Ints) -> "Response":
        parts = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {name: x[rows] for name, x in parts.items() if isinstance(x, np.ndarray)}
        return replace(self, **taken)

    def weighted(self, values: Floats) -> Floats:
        """(..., rows), times any sampling weights."""
        return values if self.weights is None else values * self.weights

    def total_squares(self, intercept: bool) -> float:
        """The sum of squares of `y`: about zero if there is no intercept."""
        y = self.y - self.y.mean() if intercept else self.y
        return float(y @ y)

    @cached_property
    def distinct(self) -> tuple[Floats, Ints]:
        """The distinct values of `y`, and each row's place among them. Special functions are costly and
        counts repeat, so they are taken once per value."""
        places, values = pd.factorize(self.y)
        return values, places


def unsuited(message: str, column: str) -> CovaryError:
    return CovaryError(message, column=column, ways_out=("suggested_family",))


def numbers(column: str, data: Dataset, frame: pd.DataFrame, role: str) -> Floats:
    if data.kinds[column] == "date":
        advice = "Make a time from them with the step “Follow-up from dates” (FollowUpFromDates)."
        raise CovaryError(f"{role} must be numeric, but {column} holds dates. {advice}", column=column)
    if data.kinds[column] != "numeric":
        held = listing(frame[column].drop_duplicates().head(4), most=3)
        raise unsuited(f"{role} must be numeric, but {column} holds {held}. Change its type.", column)
    return frame[column].to_numpy()


def plain_numbers(column: str, data: Dataset, frame: pd.DataFrame, role: str, zero_allowed: bool) -> Floats:
    values = numbers(column, data, frame, role)
    bad = ~np.isfinite(values) | (values < 0 if zero_allowed else values <= 0)
    if bad.any():
        rows = counted_rows(distinct_table_rows(data, frame.index[bad]))
        raise unsuited(
            f"{role} must be finite and {'zero or more' if zero_allowed else 'above zero'}, but {column} is "
            f"not in {rows}. Filter those rows out.",
            column,
        )
    return values


def events(column: str, spec: ModelSpec, data: Dataset, frame: pd.DataFrame, scale: Scale) -> Response:
    if (distinct := frame[column].nunique()) > MOST_LEVELS:
        raise unsuited(
            f"{column} has {distinct:,} values, where an event and a non-event are needed.", column
        )
    # Levels come from all prepared rows, so that the event is the same in every sample.
    codes, present = occurring_codes(frame[column])
    levels = present if len(present) > 1 else factor_codes(data[column])[1]
    event = tuple(level_named(value, column, data) for value in spec.event)
    if not event and len(levels) > 2:
        raise CovaryError(
            f"{column} has {len(levels)} values ({listing(levels)}). Choose which of them is the event.",
            column=column,
            ways_out=("suggested_family",) if spec.status else ("suggested_family", "ordinal"),
        )
    if not event:
        event = (default_event(column, levels, data, spec.status is not None).level,)
    y = np.array([name in event for name in present], float)[codes]
    if not y.any():
        raise CovaryError(
            f"{column} has no events among the {count(len(y), 'row')} analysed: it is only ever "
            f"{listing(present, word='or')}. Choose another event, or bring back rows that have one.",
            column=column,
        )
    return Response(y, scale, event)


def unshaped(spec: ModelSpec) -> str:
    if spec.outcome.shapes not in ((), (Shape("factor"),)):
        raise shapes.refusal(spec.outcome, f"Only a linear model takes {spec.outcome.name} as its outcome.")
    return spec.outcome.column


def classical_only(spec: ModelSpec, reason: str) -> None:
    """Refuse other errors, with a sentence that `reason` starts and "no robust or cluster errors" ends."""
    if spec.se != "classical":
        raise CovaryError(f"{reason} no robust or cluster errors.", ways_out=("classical_errors",))


def two_values(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    column = unshaped(spec)
    response = events(column, spec, data, frame, Scale("odds ratio", "log odds", "risk", np.e))
    if response.y.all():
        message = (
            f"All {count(len(frame), 'row')} analysed are events ({column} = {listing(response.event)})."
        )
        raise CovaryError(f"{message} Bring back rows without the event.", column=column)
    return response


def counts(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    column = unshaped(spec)
    y = plain_numbers(column, data, frame, "A count", zero_allowed=True)
    if (broken := y != np.round(y)).any():
        rows = count(int(broken.sum()), "row")
        raise unsuited(f"A count must be a whole number, but {column} is not in {rows}.", column)
    if not y.any():
        raise CovaryError(f"{column} is 0 in all {count(len(y), 'row')} analysed.", column=column)
    return per_time(Response(y, Scale("count ratio", "log count", "mean count", np.e)), spec, data, frame)


def per_time(response: Response, spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    if spec.exposure_time is None:
        return response
    time = plain_numbers(spec.exposure_time, data, frame, "Exposure time", zero_allowed=False)
    return replace(response, offset=np.log(time), scale=Scale("rate ratio", "log rate", "rate", np.e))

"""What the steps for follow-up start from, before the user chooses."""

import numpy as np

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.levels import as_factor
from ..data.steps import DAYS, SplitFollowUp
from ..model.endings import endings
from ..model.events import default_event
from ..model.spec import ModelSpec
from .suggestions import lone_identifier

_MOST_LEVELS = 6


def censored_level(data: Dataset, status: str, spec: ModelSpec | None) -> str:
    """A value of the status that means censoring: the model's, if it has that status."""
    event, censored = (spec.event, spec.censored) if spec and spec.status == status else ((), None)
    levels = list(as_factor(data[status]).cat.categories)
    if not event and len(levels) <= 2:
        event = (default_event(status, levels, data, True).level,)
    return next(iter(endings(data, status, event, censored).censored), "0")


def unexposed_level(data: Dataset, column: str, is_timed: Mask) -> str | None:
    """The one level of a predictor whose rows have no time, where nearly all others have one."""
    if not 2 <= data[column].nunique() <= _MOST_LEVELS:
        return None
    values = as_factor(data[column]).array
    known, levels = values.codes >= 0, len(values.categories)
    sizes, timed = (np.bincount(values.codes[rows], minlength=levels) for rows in (known, known & is_timed))
    (untimed,) = np.nonzero((timed <= 0.1 * sizes) & (sizes > 0))
    if len(untimed) != 1 or timed.sum() < 0.8 * (sizes.sum() - sizes[untimed[0]]):
        return None
    return str(values.categories[untimed[0]])


def split_step(data: Dataset, spec: ModelSpec, begins: str | float, origin: str = "") -> SplitFollowUp:
    """Splits the follow-up of a model that has a status, into a new column `exposed`."""
    assert spec.status is not None
    time, unit = spec.outcome.column, data.units.get(spec.outcome.column, "")
    person = spec.person or lone_identifier(data)
    if person and not spec.person and (data[person].hasnans or not data[person].is_unique):
        person = None
    return SplitFollowUp(
        time,
        spec.status,
        censored_level(data, spec.status, spec),
        begins,
        free_name(data, "exposed"),
        origin=origin,
        time_unit=unit if unit in DAYS else "days",  # type: ignore[arg-type]
        start=spec.start or free_name(data, "start"),
        new_start=not spec.start,
        person=person or free_name(data, "id"),
        numbered=not person,
    )

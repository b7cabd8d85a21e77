"""Whether an ever-or-never predictor began during follow-up."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.levels import as_factor
from ..data.steps import DAYS, Confirm
from ..data.words import words_of
from ..families import takes
from ..model.spec import ModelSpec
from ..prepare.evaluate import days
from ..prepare.survival_suggestions import split_step, unexposed_level
from ..text import count
from .answers import Answer, Question
from .events import TIME

_MOST_OFFERED, _MOST_DATES = 3, 12
_BEGINS = re.compile(rf"wait|delay|onset|start|beg[aiu]n|init|\b{TIME} (to|until)\b|(time|\bdays?)$|^t \w+$")


def _times(data: Dataset, spec: ModelSpec) -> Iterator[tuple[str, str, Floats]]:
    """Each column that may say when something began, with any date that it counts from, and its times on the
    model's clock. Those who never had it have no time there, or else the end of their follow-up."""
    stops = data[spec.outcome.column]
    stop = (
        stops.groupby(data[spec.person], observed=True).transform("max") if spec.person else stops
    ).to_numpy()
    for name in (name for name in data.columns("numeric") if name not in spec.reserved):
        times = data[name].to_numpy()
        if (ends := times == stop).mean() > 0.1 > np.isnan(times).mean():
            yield name, "", np.where(ends, np.nan, times)
        elif any(_BEGINS.search(words_of(text)) for text in {name, data.label(name)}):
            yield name, "", times
    dates = {name: days(data[name]) for name in data.columns("date")[:_MOST_DATES]}
    unit = DAYS.get(data.units.get(spec.outcome.column, ""), 1)
    origins = [name for name in dates if np.isnan(dates[name]).mean() < 0.1]
    # Where another date is the end of follow-up counted from one of these, that is the origin.
    sure = [
        x
        for x in origins
        if any(np.isclose((end - dates[x]) / unit, stop).mean() > 0.3 for end in dates.values())
    ]
    for name in (name for name in dates if data[name].hasnans):
        yield from ((name, origin, (dates[name] - dates[origin]) / unit) for origin in sure or origins)


def immortal_time(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    clock = [name for name in (spec.start, spec.outcome.column) if name]
    if not (spec.status and takes(spec, "status")) or any(data.kinds[name] != "numeric" for name in clock):
        return
    start, stop = data[spec.start].to_numpy() if spec.start else 0, data[spec.outcome.column].to_numpy()
    found: dict[str, list[Answer]] = {}
    evidence: dict[str, str] = {}
    for name, origin, times in _times(data, spec):
        is_timed, within = ~np.isnan(times), (start < times) & (times <= stop)
        is_later = not spec.start and (times > stop).sum() > is_timed.sum() / 10  # so on another clock
        if is_later or within.sum() < max(3, is_timed.sum() / 10):
            continue
        for column in spec.predictors:
            if column != name and (level := unexposed_level(data, column, is_timed)) is not None:
                step = replace(split_step(data, spec, name, origin), exposure=column, unexposed=level)
                label = f"Yes, split at {name}" + (f", counted from {origin}" if origin else "")
                found.setdefault(column, []).append(Answer(label, (step,)))
                late = count(int((within & (as_factor(data[column]) != level)).sum()), "row")
                evidence.setdefault(
                    column, f"{name} seems to say when, and falls within follow-up in {late}."
                )
    for column, answers in found.items():
        yield Question(
            f"Did {column} begin during follow-up?",
            f"{evidence[column]} Those people had to stay free of the event until then, so counting that "
            "time as exposed makes the hazard ratio too low: immortal-time bias. Splitting follow-up counts "
            "it as unexposed.",
            f"These results count {column} from the start, and are biased if it began later.",
            (
                *answers[:_MOST_OFFERED],
                Answer("No, it was known at the start", (Confirm(column, "at_start"),)),
            ),
        )

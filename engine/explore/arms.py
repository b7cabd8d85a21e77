"""Everyone whom a trial randomised, and where each arm lost people on the way to the model."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.identifiers import one_row_each
from ..data.steps import RowStep
from ..designs import repeated_person
from ..errors import CovaryError
from ..model.sample import idle_rows
from ..study import Study
from .model_groups import with_model_groups

Reason = RowStep | str
NO_ARM = "in none of these arms"


@dataclass(frozen=True, eq=False)
class Arms:
    """`unallocated` gives those who were never in one of the model's arms, by reason, and `everyone` is the
    prepared data of all the others. `losses` gives how many each reason took from each arm; a column's name
    stands for a missing value. All counts are of people."""

    everyone: Dataset
    unallocated: list[tuple[Reason, int]]
    randomised: dict[str, int]
    losses: list[tuple[Reason, dict[str, int]]]


def _with_only(study: Study, done: Collection[RowStep]) -> Dataset:
    """The data if no other step had left out a row."""
    recipe = tuple(step for step in study.analysis.recipe if step in done or not isinstance(step, RowStep))
    return replace(study, analysis=replace(study.analysis, recipe=recipe)).data


def _model_stages(study: Study, data: Dataset) -> Iterator[tuple[Reason, Mask]]:
    fit, rows = study.fit, data.frame.index
    yield from ((column, data[column].notna().to_numpy() | rows.isin(fit.rows)) for column in fit.lost)
    yield from ((why, ~idle) for why, idle in idle_rows(data, fit.spec, rows.isin(study.data.frame.index)))


def arms(study: Study, screening: Collection[RowStep] = ()) -> Arms | None:
    """`screening` are the steps that left people out before randomisation. `None` unless the exposure is a
    trial's arms, of which each person is in one, and the recipe can be done with no row left out."""
    analysis, fit, exposure = study.analysis, study.fit, study.analysis.exposure
    if analysis.design != "randomised" or exposure is None or not (names := list(fit.groups(exposure))):
        return None
    steps = [step for step in analysis.recipe if isinstance(step, RowStep)]
    steps.sort(key=lambda step: step not in screening)
    try:
        data, *kept = (_with_only(study, steps[:size]) for size in range(len(steps) + 1))
    except CovaryError:
        return None
    rows, prepared = data.frame.index, data.frame.index.isin(study.data.frame.index)
    stages: list[tuple[Reason, Mask]] = [
        (step, rows.isin(each.frame.index) | prepared) for step, each in zip(steps, kept, strict=True)
    ]
    repeated = repeated_person(analysis) or fit.sample.person
    person = None if data.counted else repeated or one_row_each(data, prepared)
    people = pd.factorize(data[person])[0] if person else np.arange(len(rows))
    arm = pd.Index(names).get_indexer(with_model_groups(data, fit, exposure)[exposure].astype(object))
    left, unallocated = people >= 0, []

    def size(among: Mask) -> int:
        return len(np.unique(people[among]))

    def sizes(among: Mask) -> dict[str, int]:
        return {name: size(among & (arm == at)) for at, name in enumerate(names)}

    early = sum(step in screening for step in steps)
    for reason, stays in (*stages[:early], (NO_ARM, arm >= 0)):
        if lost := size(left) - size(left & stays):
            unallocated.append((reason, lost))
        left = left & stays
    allocated, randomised, losses = left, sizes(left), []
    if sum(randomised.values()) > size(left) or not fit.rows.isin(rows[left]).all():
        return None
    for reason, stays in (*stages[early:], *_model_stages(study, data)):
        before, after = sizes(left), sizes(left & stays)
        left = left & stays
        if before != after:
            losses.append((reason, {name: before[name] - after[name] for name in names}))
    if person and not repeated:  # each is described by one row: if they have it, the one that was kept
        places = np.r_[np.flatnonzero(allocated & prepared), np.flatnonzero(allocated)]
        allocated = np.isin(np.arange(len(rows)), places[np.unique(people[places], return_index=True)[1]])
    return Arms(data.keeping(allocated), unallocated, randomised, losses)

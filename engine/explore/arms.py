"""Everyone whom a trial randomised, and where each arm lost people on the way to the model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.steps import RowStep
from ..designs import repeated_person
from ..errors import CovaryError
from ..model.sample import idle_rows
from ..study import Study
from .model_groups import with_model_groups

Reason = RowStep | str


@dataclass(frozen=True, eq=False)
class Arms:
    """`everyone` is the prepared data with no row left out but those of the `unallocated`, who are in none
    of the model's arms. `losses` gives how many each reason took from each arm; a column's name stands for
    a missing value. All counts are of people."""

    everyone: Dataset
    unallocated: int
    randomised: dict[str, int]
    losses: list[tuple[Reason, dict[str, int]]]


def arms(study: Study) -> Arms | None:
    """`None` unless the exposure is a trial's arms, of which each person is in one, and the recipe can be
    done with no row left out."""
    analysis, fit, exposure = study.analysis, study.fit, study.analysis.exposure
    if analysis.design != "randomised" or exposure is None or not (names := list(fit.groups(exposure))):
        return None

    def through(place: int) -> Dataset:
        steps = (s for at, s in enumerate(analysis.recipe) if at <= place or not isinstance(s, RowStep))
        return replace(study, analysis=replace(analysis, recipe=tuple(steps))).data

    try:
        data = through(-1)
        kept = [
            (s, through(at).frame.index) for at, s in enumerate(analysis.recipe) if isinstance(s, RowStep)
        ]
    except CovaryError:
        return None
    rows, person = data.frame.index, repeated_person(analysis) or fit.sample.person
    person = None if data.counted else person
    people = pd.factorize(data[person])[0] if person else np.arange(len(rows))
    arm = pd.Index(names).get_indexer(with_model_groups(data, fit, exposure)[exposure].astype(object))
    arm[people < 0] = -1
    left = allocated = arm >= 0

    def sizes(among: Mask) -> dict[str, int]:
        return {name: len(np.unique(people[among & (arm == at)])) for at, name in enumerate(names)}

    randomised, in_arms = sizes(left), len(np.unique(people[left]))
    if sum(randomised.values()) > in_arms or not fit.rows.isin(rows[allocated]).all():
        return None
    used = rows.isin(fit.rows)
    stages: list[tuple[Reason, Mask]] = [(step, rows.isin(index)) for step, index in kept]
    stages += [(column, data[column].notna().to_numpy() | used) for column in fit.lost]
    stages += [(why, ~idle) for why, idle in idle_rows(data, fit.spec, rows.isin(study.data.frame.index))]
    losses = []
    for reason, stays in stages:
        before, after = sizes(left), sizes(left & stays)
        left = left & stays
        if before != after:
            losses.append((reason, {name: before[name] - after[name] for name in names}))
    return Arms(data.keeping(allocated), len(np.unique(people[people >= 0])) - in_arms, randomised, losses)

"""The rows that missing values cost a model, and the columns that could help to impute them."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Mask
from ..data.dataset import Dataset
from ..data.identifiers import identifies
from ..explore.groups import says_little
from ..memo import shared
from ..model.sample import complete_rows
from ..model.spec import Imputation, ModelSpec
from ..model.survey import sampling_weights
from .columns import as_numbers
from .designs import never_imputed, refusal
from .gaps import NOTABLE, usable_rows

MOST_SUGGESTED, _MOST_LEVELS, _MOST_ROWS = 5, 12, 5000
_WORTH_ADDING = 0.05  # the share of what is still unexplained that a column must explain


@dataclass(frozen=True, eq=False)
class Losses:
    """Of the data's rows, those that are `complete` and those that are not; a survey's rows without a weight
    are neither. Imputation fills in the `imputable`, which may lack only a mediator, or else there is an
    `obstacle`."""

    complete: Mask
    incomplete: Mask
    imputable: Mask
    obstacle: str

    @property
    def total(self) -> int:
        return int((self.complete | self.incomplete).sum())

    @property
    def is_notable(self) -> bool:
        return bool(self.incomplete.sum() > NOTABLE * self.total)

    @property
    def is_worth_imputing(self) -> bool:
        """Whether that would bring back a notable share of the rows, or most of a notable loss."""
        back = (self.imputable & self.incomplete).sum()
        return self.is_notable and bool(back > min(NOTABLE * self.total, self.incomplete.sum() / 2))


def losses(data: Dataset, spec: ModelSpec, also: tuple[str, ...] = ()) -> Losses:
    """Of the model, with any columns that are analysed beside it."""
    return shared(_losses, data, spec, also)


def _losses(data: Dataset, spec: ModelSpec, also: tuple[str, ...]) -> Losses:
    complete = complete_rows(data, (*spec.columns, *also))[0]
    sampled = sampling_weights(data, spec.weights) > 0 if spec.weights else np.ones_like(complete)
    incomplete, spec = sampled & ~complete, replace(spec, imputation=spec.imputation or Imputation())
    assert spec.imputation
    mediators = [name for name in spec.imputation.mediators if name in data.kinds and data[name].hasnans]
    if not (incomplete.any() or mediators):
        return Losses(sampled, incomplete, incomplete, "")
    imputable = incomplete & usable_rows(data, spec, also)[0]
    for name in mediators:
        imputable |= sampled & data[name].isna().to_numpy() & usable_rows(data, spec, (*also, name))[0]
    obstacle = refusal(data, spec)
    if not (obstacle or imputable.any() or (incomplete & complete_rows(data, spec.needed)[0]).any()):
        obstacle = "Times, event statuses and the columns of a design are never imputed."
    return Losses(sampled & complete, incomplete, imputable & (not obstacle), obstacle)


def suggested_auxiliary(data: Dataset, spec: ModelSpec) -> tuple[str, ...]:
    """Columns outside the imputation that are known where a value is missing, and predict that value beyond
    what is in it already. The most useful comes first."""
    settings = spec.imputation
    used = [*spec.columns, *((*settings.auxiliary, *settings.mediators) if settings else ())]
    rows = slice(None, None, ceil(len(data.frame) / _MOST_ROWS))
    blocks = {
        name: _predictors(data, name, rows)
        for name in progress.each(data.columns("numeric", "factor"))
        if name in used or not (identifies(data, name) or says_little(data[name]))
        if data.kinds[name] == "numeric" or len(data[name].cat.categories) <= _MOST_LEVELS
    }
    gains = dict.fromkeys((name for name in blocks if name not in used), 0.0)
    for target in (name for name in spec.columns if name in blocks and name not in never_imputed(spec)):
        y, seen = blocks[target]
        others = [blocks[name][0][seen] for name in used if name in blocks and name != target]
        known = np.linalg.qr(np.column_stack([np.ones(seen.sum()), *others]))[0]
        left = y[seen] - known @ (known.T @ y[seen])
        if seen.all() or (spare := seen.sum() - known.shape[1]) < 20 or (left**2).sum() < 1e-9:
            continue
        for name in gains:
            progress.pulse()
            x, present = blocks[name]
            if present[~seen].mean() >= 0.5:
                new = x[seen] - known @ (known.T @ x[seen])
                fitted = new @ np.linalg.solve(new.T @ new + 1e-6 * np.eye(x.shape[1]), new.T @ left)
                # Less what chance gives the best of many columns.
                share = (fitted**2).sum() / (left**2).sum() - (x.shape[1] + 6) / spare
                gains[name] += share * (present & ~seen).sum() if share > _WORTH_ADDING else 0
    return tuple(
        name for name in sorted(gains, key=lambda name: -gains[name])[:MOST_SUGGESTED] if gains[name]
    )


def _predictors(data: Dataset, name: str, rows: slice) -> tuple[Floats, Mask]:
    """Ranks or indicators, centred and with 0 where missing; and the rows that have a value."""
    values = as_numbers(data, name)[rows]
    seen = np.isfinite(values)
    if data.kinds[name] == "factor":
        x = 1.0 * (values[seen, None] == np.unique(values[seen]))
    else:
        x = pd.Series(values[seen]).rank(pct=True).to_numpy()[:, None]
    result = np.zeros((len(values), x.shape[1]))
    result[seen] = x - x.sum(axis=0) / max(len(x), 1)
    return result, seen

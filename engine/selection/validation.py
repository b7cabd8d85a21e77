"""Dividing the rows into those to learn from and those to test on, and measuring the error on the latter.

A division gives each row the number of the fold that tests it, or −1 if none does.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from .. import progress
from ..arguments import one_or_several
from ..arrays import Floats, Ints, Mask
from ..data.levels import as_factor
from ..errors import CovaryError
from ..inference.comparison import row_groups
from ..model.coding import level_named
from ..model.fit import Fit
from ..model.follow_up import added_deviance
from ..text import count, listing

FOLDS = 10
_FEWEST_EVENTS = 3


def random_folds(fit: Fit, folds: int = FOLDS, seed: int = 1) -> Ints:
    """Clusters stay whole; otherwise events are dealt evenly. With fewer units than folds, each is one."""
    fit.require("prediction_error")
    if folds < 2 or seed < 0:
        raise CovaryError("Choose 2 or more folds and a seed of 0 or more.")
    clusters, y = fit.sample.clusters, fit.response.y
    order = np.random.default_rng(seed).permutation(fit.sample.units)
    if fit.response.event:
        rarer = int(y.sum() if fit.supports("survival") else min(y.sum(), fit.n - y.sum()))
        if rarer < _FEWEST_EVENTS:
            raise CovaryError(
                f"The rarer outcome is in only {count(rarer, 'row')}, too few to learn from some and test on "
                "others. Add data."
            )
        if clusters is None:
            order = order[np.argsort(y[order], kind="stable")]
    dealt = np.empty(len(order), int)
    dealt[order] = np.arange(len(order)) % folds
    return dealt if clusters is None else dealt[clusters]


def random_split(fit: Fit, seed: int = 1) -> Ints:
    """Two thirds to learn from and one to test on."""
    return np.where(random_folds(fit, 3, seed) == 0, 0, -1)


def column_split(fit: Fit, column: str, test: Iterable[object] = ()) -> Ints:
    """Test on the rows with these values, by default the last, and learn from the others."""
    values = as_factor(fit.data[column].loc[fit.rows]).cat.remove_unused_categories()
    if missing := int(values.isna().sum()):
        raise CovaryError(f"{column} is missing in {count(missing, 'row')} analysed. Filter those rows out.")
    levels = list(values.cat.categories)
    chosen = [level_named(each, column, fit.data) for each in one_or_several(test)]
    if strays := [level for level in chosen if level not in levels]:
        raise CovaryError(
            f"No row analysed has {column} = {listing(strays, word='or')}. It has {listing(levels)}."
        )
    tested = values.isin(chosen or levels[-1:]).to_numpy()
    if (left := int((~tested).sum())) <= fit.rank:
        raise CovaryError(
            f"Testing on those values of {column} leaves {count(left, 'row')} to learn "
            f"{count(fit.rank, 'coefficient')} from. Test on fewer values, or divide by another column."
        )
    return np.where(tested, 0, -1)


@dataclass(frozen=True)
class ErrorMeasure:
    """`loss(fit, eta, learn, test)` takes linear predictors, (models, rows), and gives each test row's error.

    A partial likelihood does not add over rows, so it gives one column: their total.
    """

    name: str
    loss: Callable[[Fit, Floats, Mask, Mask], Floats]

    @property
    def poisson(self) -> bool:
        """Whether it is a deviance of events or counts, and not a squared error."""
        return self.loss is not _squared


def _squared(fit: Fit, eta: Floats, _: Mask, test: Mask) -> Floats:
    return (fit.response.y[test] - fit.link.mean(eta.compress(test, axis=1))) ** 2


def _poisson_deviance(fit: Fit, eta: Floats, _: Mask, test: Mask) -> Floats:
    y, eta = fit.response.y[test], eta.compress(test, axis=1)
    return 2 * (special.xlogy(y, y) - y * eta - y + fit.link.mean(eta))


def _partial_deviance(fit: Fit, eta: Floats, learn: Mask, test: Mask) -> Floats:
    return added_deviance(fit, eta, learn, test)[:, None]


def measure_of(fit: Fit) -> ErrorMeasure:
    fit.require("prediction_error")
    if fit.supports("survival"):
        return ErrorMeasure("partial-likelihood deviance per event", _partial_deviance)
    if fit.family.outcome == "measurement":
        return ErrorMeasure("mean squared error", _squared)
    if fit.response.event and fit.response.offset is None:
        return ErrorMeasure("Brier score", _squared)
    return ErrorMeasure("mean Poisson deviance", _poisson_deviance)


@dataclass(frozen=True, eq=False)
class Errors:
    """`losses` is (models, parts), and `units` counts each part's rows or, for Cox, its events.

    A part is a row or a cluster, and a fold only for Cox: folds are dealt to be alike in their outcomes, so
    they differ far less than new samples would.
    """

    losses: Floats
    units: Floats

    @cached_property
    def error(self) -> Floats:
        return self.losses.sum(axis=1) / self.units.sum()

    @property
    def std_error(self) -> Floats:
        """From the spread between parts, as a ratio estimator's."""
        parts = len(self.units)
        with np.errstate(all="ignore"):
            gaps = self.losses - self.units * self.error[:, None]
            return np.sqrt((gaps**2).sum(axis=1) * parts / np.float64(parts - 1)) / self.units.sum()


def validate(
    fit: Fit, division: Ints, predict: Callable[[Mask], Floats], among: Mask | None = None
) -> Errors:
    """`predict` learns from the rows it is given and returns linear predictors for all, (models, rows).

    Rows outside `among` play no part, so that one validation can run inside a fold of another.
    """
    among = np.ones(fit.n, bool) if among is None else among
    counted = fit.observations
    if not counted[among & (division >= 0)].any():
        raise CovaryError("The rows to test on have no events. Divide the rows in another way.")
    loss, losses, units = measure_of(fit).loss, [], []
    folds = np.flatnonzero(np.bincount(division[among & (division >= 0)]))
    for done, fold in enumerate(folds):
        test = among & (division == fold)
        with progress.part(done, len(folds)), np.errstate(over="ignore"):
            lost = loss(fit, predict(among & ~test), among & ~test, test)
        sizes = counted[test]
        if fit.supports("survival"):
            sizes = sizes.sum(keepdims=True)
        elif fit.sample.clusters is not None:
            cluster = np.unique(fit.sample.clusters[test], return_inverse=True)[1]
            lost = np.array([np.bincount(cluster, each) for each in lost])
            sizes = np.bincount(cluster, sizes)
        losses.append(lost)
        units.append(sizes)
    return Errors(np.hstack(losses), np.concatenate(units))


def division_notes(fit: Fit, division: Ints, errors: Floats) -> tuple[str, ...]:
    """Says if some fold learns from too few rows or tests a new level, and why any of `errors` is missing."""
    notes, (unseen, eventless) = [], _thin_groups(fit, division)
    if np.isnan(errors).any():
        where = (
            f"a group of {listing(eventless, word='or')}" if eventless else "some values of the predictors"
        )
        notes.append(
            f"Some held-out errors cannot be given. The rows learnt from rule out an event in {where}, yet a "
            "row tested there has one, so the deviance is infinite. Merge rare levels, or use fewer terms."
        )
    if (fewest := fit.n - int(np.bincount(division[division >= 0]).max())) <= fit.rank:
        notes.append(
            f"As few as {count(fewest, 'row')} are left to learn {count(fit.rank, 'coefficient')} "
            "from, so the held-out errors of the larger models mean little."
        )
    elif unseen:
        notes.append(
            f"Some test rows have a level of {listing(unseen)} that none of the rows learnt from has. They "
            "are predicted as if at an average level."
        )
    return tuple(notes)


def _thin_groups(fit: Fit, division: Ints) -> tuple[list[str], list[str]]:
    """The predictors with a group that has all its rows in one fold, and those with one that has other rows
    but all its events there."""
    unseen, eventless, width = [], [], int(division.max()) + 2
    for column in (name for name in fit.spec.predictors if fit.groups(name)):
        codes = row_groups(fit, column).cat.codes.to_numpy(np.intp)
        rows, events = (
            np.bincount(codes * width + division + 1, each, (codes.max() + 1) * width).reshape(-1, width)
            for each in (None, fit.response.y)
        )
        # By group and fold, what is left to learn from.
        left, left_events = (each.sum(axis=1, keepdims=True) - each[:, 1:] for each in (rows, events))
        if ((left == 0) & (rows[:, 1:] > 0)).any():
            unseen.append(column)
        if ((left > 0) & (left_events == 0) & (events[:, 1:] > 0)).any():
            eventless.append(column)
    return unseen, eventless

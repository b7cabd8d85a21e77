"""Screening and stepwise selection, and how often each term is chosen across bootstrap resamples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy import special

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..errors import CovaryError
from ..fitting import fit_model
from ..inference.bootstrap import failure_notes, replicate
from ..inference.term_tests import nested_tests
from ..model.fit import Fit
from ..model.refit import Refits
from ..model.spec import term_name
from ..text import listing
from . import criteria
from .pool import Forced, Pool

Method = Literal["backward", "forward", "stepwise", "screening"]
By = Literal["aic", "bic", "p_value"]
MOST_TERMS = 60
_TOO_SMALL = (
    "The same data chose these terms and estimate them, so the model's P values tend to be too small, its "
    "intervals too narrow and its coefficients too far from zero."
)
_TOO_FEW = (
    "With fewer than two rows for each coefficient, many resamples lack the rows that some term needs, so "
    "these shares mean little."
)


@dataclass(frozen=True)
class Rule:
    """`threshold` is the P value below which a term enters or stays; AIC and BIC do not use it."""

    method: Method = "backward"
    by: By = "aic"
    threshold: float = 0.2

    def __post_init__(self) -> None:
        for value, allowed in ((self.method, get_args(Method)), (self.by, get_args(By))):
            if value not in allowed:
                raise CovaryError(f"Selection has no option {value}. Choose {listing(allowed, word='or')}.")
        if not 0 < self.threshold < 1:
            raise CovaryError(f"The P value to select at must lie between 0 and 1, not {self.threshold}.")

    @property
    def tests(self) -> bool:
        return self.by == "p_value" or self.method == "screening"


@dataclass(frozen=True, eq=False)
class Selection:
    """`steps` has a row per term added or dropped or, for screening, per term tried: `term`, `action`, `df`
    and the rule's measure. `fit` is the chosen model, on the rows of the search."""

    pool: Pool
    rule: Rule
    subset: Mask
    steps: pd.DataFrame

    @property
    def terms(self) -> tuple[str, ...]:
        return self.pool.names(self.subset)

    @cached_property
    def fit(self) -> Fit:
        return self.pool.refits.model(self.pool.chosen(self.subset))

    @property
    def notes(self) -> tuple[str, ...]:
        chose = (self.subset & ~self.pool.forced).any()
        return (*([_TOO_SMALL] if chose else []), *(() if self.rule.tests else self.pool.notes))


def _p_values(pool: Pool, refits: Refits, smaller: Mask, larger: Mask) -> tuple[Floats, Ints]:
    """Test each pair of nested subsets: F or likelihood ratio, and Wald under robust errors."""
    subsets = np.vstack([smaller, larger])
    # One side is usually the same subset throughout, and is fitted once.
    known: dict[bytes, int] = {}
    firsts = np.array([known.setdefault(subset.tobytes(), at) for at, subset in enumerate(subsets)])
    distinct, places = np.unique(firsts, return_inverse=True)
    small, large = places.reshape(2, -1)
    if refits.fit.robust:
        terms = [pool.chosen(subset) for subset in subsets[distinct]]
        fits = dict(zip(set(large), refits.models([terms[at] for at in set(large)]), strict=True))
        tests = [nested_tests(fits[b], [(terms[a], terms[b])])[0] for a, b in zip(small, large, strict=True)]
        return np.nan_to_num([test.p_value for test in tests], nan=1), np.array([test.df for test in tests])
    models = refits.subsets(subsets[distinct])
    gain = np.maximum(models.deviance[small] - models.deviance[large], 0)
    df, left = models.rank[large] - models.rank[small], refits.n - models.rank[large]
    if pool.fit.family.reference == "t":
        p_values = special.fdtrc(df, left, np.expm1(gain / refits.n) * left / np.maximum(df, 1))
    else:
        p_values = special.chdtrc(df, gain)
    return np.where(df > 0, p_values, 1), df


def _criteria(pool: Pool, refits: Refits, rule: Rule, subsets: Mask) -> tuple[Floats, Ints]:
    """Each subset's AIC or BIC, and its rank."""
    if pool.fit.sample.survey:
        found = [(criteria.design_aic(fit), fit.rank) for fit in refits.models(map(pool.chosen, subsets))]
        values, ranks = map(np.array, zip(*found, strict=True))
        return values, ranks
    models = refits.subsets(subsets)
    criterion = {"aic": criteria.aic, "bic": criteria.bic}[rule.by]
    return criterion(refits, models.deviance, models.rank), models.rank


def _judged(
    pool: Pool, refits: Refits, rule: Rule, now: Mask, moves: Mask
) -> tuple[int | None, Floats, Ints]:
    """The move to make, if any, with each move's measure and degrees of freedom.

    As in R's `step`, a term that only repeats others is dropped first, and never added.
    """
    drops = moves.sum(axis=1) < now.sum()
    if rule.tests:
        values, df = _p_values(pool, refits, moves & now, moves | now)
        leaving = drops & (values >= rule.threshold)
        ranked = np.where(leaving, -values, np.where(~drops & (values < rule.threshold), values, np.inf))
    else:
        measured, ranks = _criteria(pool, refits, rule, np.vstack([now, moves]))
        values, df = measured[1:], np.abs(ranks[1:] - ranks[0])
        ranked = np.where((values < measured[0] - 1e-7) & (df > 0), values, np.inf)
    if len(repeats := np.flatnonzero(drops & (df == 0))):
        return int(repeats[-1]), values, df
    return (int(ranked.argmin()) if np.isfinite(ranked).any() else None), values, df


Step = tuple[int, bool, int, float]  # the term, whether it is now in, its df, and the measure


def _walk(pool: Pool, refits: Refits, rule: Rule, now: Mask) -> Iterator[Step]:
    """Changes `now` in place. No subset is visited twice, so tests that disagree cannot cycle."""
    seen = {now.tobytes()}
    # Dropping one term cannot improve the fit without another, so going backward each step bounds the next
    # one's criteria from below. Terms whose floor is above the present criterion need no trial.
    floors, needed = np.full(len(now), -np.inf), np.zeros(len(now), bool)
    while True:
        progress.report(min(len(seen) / (len(now) + 1), 1))
        moves = pool.neighbours(now)
        if rule.method != "stepwise":
            moves = moves[(moves.sum(axis=1) > now.sum()) == (rule.method == "forward")]
        moves = moves[~((moves != now) @ needed)]
        if not len(moves):
            return
        best, values, df = _judged(pool, refits, rule, now, moves)
        if best is None or moves[best].tobytes() in seen:
            return
        changed = (moves != now).argmax(axis=1)
        term = int(changed[best])
        if rule.method == "backward" and not (rule.tests or pool.fit.sample.survey):
            floors[changed] = values
            floors -= (2 if rule.by == "aic" else np.log(refits.observations)) * refits.widths[term]
            needed = floors > values[best] + 1e-4
        now[:] = moves[best]
        seen.add(now.tobytes())
        yield term, bool(now[term]), int(df[best]), float(values[best])


def _screen(pool: Pool, refits: Refits, rule: Rule, now: Mask) -> Iterator[Step]:
    if not len(pool.free):
        return
    alone = np.eye(len(now), dtype=bool)[pool.free]
    larger = pool.closed(alone | pool.forced)
    p_values, df = _p_values(pool, refits, larger & ~alone, larger)
    now |= larger[p_values < rule.threshold].any(axis=0)
    for place in np.argsort(p_values, kind="stable"):
        yield int(pool.free[place]), bool(now[pool.free[place]]), int(df[place]), float(p_values[place])


def choose(pool: Pool, refits: Refits, rule: Rule) -> tuple[Mask, list[Step]]:
    """The subset that the rule ends at under the weights of `refits`, and its steps."""
    now = pool.everything if rule.method == "backward" else pool.forced.copy()
    return now, list((_screen if rule.method == "screening" else _walk)(pool, refits, rule, now))


def rules_of(fit: Fit) -> tuple[By, ...]:
    """What the fit's terms can be chosen by."""
    if fit.supports("information_criteria"):
        return get_args(By)
    return ("aic", "p_value") if fit.sample.survey else ("p_value",)


def _select(fit: Fit, rule: Rule, forced: Forced) -> Selection:
    if rule.by not in rules_of(fit):
        raise fit.refusal("information_criteria")
    pool = Pool.of(fit, forced)
    if len(pool.free) > MOST_TERMS:
        raise CovaryError(
            f"There are {len(pool.free)} terms to choose among; the limit is {MOST_TERMS}. Leave some out."
        )
    subset, steps = choose(pool, pool.refits, rule)
    yes, no = ("kept", "left out") if rule.method == "screening" else ("added", "dropped")
    rows = [(term_name(pool.terms[term]), yes if held else no, df, value) for term, held, df, value in steps]
    columns = ["term", "action", "df", "p_value" if rule.tests else rule.by]
    return Selection(pool, rule, subset, pd.DataFrame(rows, columns=columns))


def screening(fit: Fit, threshold: float = 0.2, forced: Forced = ()) -> Selection:
    """Keep each of the fit's terms that has P below `threshold` when added alone to the forced ones.

    A product is tested given the terms that it contains, and brings them with it.
    """
    return _select(fit, Rule("screening", "p_value", threshold), forced)


def stepwise(
    fit: Fit, method: Method = "backward", by: By = "aic", threshold: float = 0.2, forced: Forced = ()
) -> Selection:
    """Backward from all the fit's terms; forward from the forced ones; or stepwise, which goes forward and
    may drop a term again. By AIC or BIC the steps are those of R's `step`."""
    return _select(fit, Rule(method, by, threshold), forced)


@dataclass(frozen=True, eq=False)
class Instability:
    """`terms` has `share` (of resamples that chose the term), `chosen` and `forced`. `models` has the
    `terms` and `share` of each distinct model, commonest first. `same` is the share that chose this one."""

    terms: pd.DataFrame
    models: pd.DataFrame
    same: float
    reps: int
    notes: tuple[str, ...]


def instability(selection: Selection, reps: int = 200, seed: int = 1) -> Instability:
    """Repeat the whole selection in bootstrap resamples; whole clusters are drawn under cluster errors."""
    selection.pool.fit.require("instability")
    pool, rule, done = selection.pool, selection.rule, iter(range(reps))

    def chosen(weights: Floats) -> Floats:
        try:
            with progress.part(next(done), reps):
                if rule.tests and pool.fit.robust:
                    copied = Pool(_copied(pool.fit, weights), pool.forced)
                    return choose(copied, copied.refits, rule)[0].astype(float)
                return choose(pool, pool.refits.reweighted(weights), rule)[0].astype(float)
        except CovaryError:
            return np.full(len(pool.terms), np.nan)

    draws = replicate(pool.fit, lambda batch: np.array(list(map(chosen, batch))), reps, seed).astype(bool)
    distinct, counts = np.unique(draws, axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return Instability(
        pd.DataFrame(
            {"share": draws.mean(axis=0), "chosen": selection.subset, "forced": pool.forced},
            pd.Index(pool.names(pool.everything), name="term"),
        ),
        pd.DataFrame(
            {"terms": [pool.names(each) for each in distinct[order]], "share": counts[order] / len(draws)}
        ),
        float((draws == selection.subset).all(axis=1).mean()),
        len(draws),
        (*failure_notes(reps, len(draws)), *([_TOO_FEW] if pool.fit.df_residual < pool.fit.rank else [])),
    )


def _copied(fit: Fit, weights: Floats) -> Fit:
    """The resample written out row by row, which a sandwich needs. Each copy of a cluster is a cluster."""
    copies = weights.astype(int)
    rows = np.repeat(np.arange(fit.n), copies)
    frame = fit.frame.take(rows).set_axis(pd.RangeIndex(1, len(rows) + 1, name="row"))
    spec = fit.spec
    if fit.sample.clusters is not None:
        copy = np.arange(len(rows)) - np.repeat(np.cumsum(copies) - copies, copies)
        spec = replace(spec, cluster="_" + max(frame.columns, key=len))
        frame[spec.cluster] = (fit.sample.clusters[rows] * copies.max() + copy).astype(float)
    return fit_model(replace(fit.data, frame=frame), spec)

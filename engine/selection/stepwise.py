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
from .scoring import Scorer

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
        return Refits(self.pool.fit).model(self.pool.chosen(self.subset))

    @property
    def notes(self) -> tuple[str, ...]:
        chose = (self.subset & ~self.pool.forced).any()
        return (*[_TOO_SMALL] * bool(chose), *(() if self.rule.tests else self.pool.notes))


def _p_values(scorer: Scorer, smaller: Mask, larger: Mask) -> tuple[Floats, Ints]:
    """Test each pair of nested subsets: F or likelihood ratio, and Wald under robust errors."""
    subsets = np.vstack([smaller, larger])
    # One side is usually the same subset throughout, and is fitted once.
    known: dict[bytes, int] = {}
    firsts = np.array([known.setdefault(subset.tobytes(), at) for at, subset in enumerate(subsets)])
    distinct, places = np.unique(firsts, return_inverse=True)
    small, large = places.reshape(2, -1)
    pool = scorer.pool
    if scorer.fit.robust:
        terms = [pool.chosen(subset) for subset in subsets[distinct]]
        fits = dict(zip(set(large), Refits(scorer.fit).models([terms[at] for at in set(large)]), strict=True))
        tests = [nested_tests(fits[b], [(terms[a], terms[b])])[0] for a, b in zip(small, large, strict=True)]
        return np.nan_to_num([test.p_value for test in tests], nan=1), np.array([test.df for test in tests])
    scores = scorer(subsets[distinct])
    gain = np.maximum(scores.deviance[small] - scores.deviance[large], 0)
    df, left = scores.rank[large] - scores.rank[small], scorer.n - scores.rank[large]
    if scorer.fit.family.uses_t:
        p_values = special.fdtrc(df, left, np.expm1(gain / scorer.n) * left / np.maximum(df, 1))
    else:
        p_values = special.chdtrc(df, gain)
    return np.where(df > 0, p_values, 1), df


def _judged(scorer: Scorer, rule: Rule, now: Mask, moves: Mask) -> tuple[int | None, Floats, Ints]:
    """The move to make, if any, with each move's measure and degrees of freedom.

    As in R's `step`, a term that only repeats others is dropped first, and never added.
    """
    drops = moves.sum(axis=1) < now.sum()
    if rule.tests:
        values, df = _p_values(scorer, moves & now, moves | now)
        leaving = drops & (values >= rule.threshold)
        ranked = np.where(leaving, -values, np.where(~drops & (values < rule.threshold), values, np.inf))
    else:
        scores = scorer(np.vstack([now, moves]))
        measured = {"aic": criteria.aic, "bic": criteria.bic}[rule.by](scorer, scores.deviance, scores.rank)
        values, df = measured[1:], np.abs(scores.rank[1:] - scores.rank[0])
        ranked = np.where((values < measured[0] - 1e-7) & (df > 0), values, np.inf)
    if len(repeats := np.flatnonzero(drops & (df == 0))):
        return int(repeats[-1]), values, df
    return (int(ranked.argmin()) if np.isfinite(ranked).any() else None), values, df


Step = tuple[int, bool, int, float]  # the term, whether it is now in, its df, and the measure


def _walk(scorer: Scorer, rule: Rule, now: Mask) -> Iterator[Step]:
    """Changes `now` in place. No subset is visited twice, so tests that disagree cannot cycle."""
    seen = {now.tobytes()}
    # Dropping one term cannot improve the fit without another, so going backward each step bounds the next
    # one's criteria from below. Terms whose floor is above the present criterion need no trial.
    floors, needed = np.full(len(now), -np.inf), np.zeros(len(now), bool)
    while True:
        progress.report(min(len(seen) / (len(now) + 1), 1))
        moves = scorer.pool.neighbours(now)
        if rule.method != "stepwise":
            moves = moves[(moves.sum(axis=1) > now.sum()) == (rule.method == "forward")]
        moves = moves[~((moves != now) @ needed)]
        if not len(moves):
            return
        best, values, df = _judged(scorer, rule, now, moves)
        if best is None or moves[best].tobytes() in seen:
            return
        changed = (moves != now).argmax(axis=1)
        term = int(changed[best])
        if rule.method == "backward" and not rule.tests:
            floors[changed] = values
            floors -= (2 if rule.by == "aic" else scorer.bic_penalty) * scorer.pool.widths[term]
            needed = floors > values[best] + 1e-4
        now[:] = moves[best]
        seen.add(now.tobytes())
        yield term, bool(now[term]), int(df[best]), float(values[best])


def _screen(scorer: Scorer, rule: Rule, now: Mask) -> Iterator[Step]:
    pool = scorer.pool
    if not len(pool.free):
        return
    alone = np.eye(len(now), dtype=bool)[pool.free]
    larger = pool.closed(alone | pool.forced)
    p_values, df = _p_values(scorer, larger & ~alone, larger)
    now |= larger[p_values < rule.threshold].any(axis=0)
    for place in np.argsort(p_values, kind="stable"):
        yield int(pool.free[place]), bool(now[pool.free[place]]), int(df[place]), float(p_values[place])


def choose(scorer: Scorer, rule: Rule) -> tuple[Mask, list[Step]]:
    """The subset that the rule ends at under the scorer's weights, and its steps."""
    now = scorer.pool.everything if rule.method == "backward" else scorer.pool.forced.copy()
    return now, list((_screen if rule.method == "screening" else _walk)(scorer, rule, now))


def _select(fit: Fit, rule: Rule, forced: Forced) -> Selection:
    pool = Pool.of(fit, forced)
    if len(pool.free) > MOST_TERMS:
        raise CovaryError(
            f"There are {len(pool.free)} terms to choose among; the limit is {MOST_TERMS}. Leave some out."
        )
    subset, steps = choose(Scorer(pool), rule)
    words = ("left out", "kept") if rule.method == "screening" else ("dropped", "added")
    rows = [(term_name(pool.terms[term]), words[held], df, value) for term, held, df, value in steps]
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
    pool, rule = selection.pool, selection.rule

    done = iter(range(reps))

    def chosen(weights: Floats) -> Floats:
        try:
            with progress.part(next(done), reps):
                scorer = _copied(pool, weights) if rule.tests and pool.fit.robust else Scorer(pool, weights)
                return choose(scorer, rule)[0].astype(float)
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
        (*failure_notes(reps, len(draws)), *[_TOO_FEW] * (pool.fit.df_residual < pool.fit.rank)),
    )


def _copied(pool: Pool, weights: Floats) -> Scorer:
    """The resample written out row by row, which a sandwich needs. Each copy of a cluster is a cluster."""
    fit, copies = pool.fit, weights.astype(int)
    rows = np.repeat(np.arange(fit.n), copies)
    frame = fit.frame.take(rows).set_axis(pd.RangeIndex(1, len(rows) + 1, name="row"))
    spec = fit.spec
    if fit.sample.clusters is not None:
        copy = np.arange(len(rows)) - np.repeat(np.cumsum(copies) - copies, copies)
        spec = replace(spec, cluster="_" + max(frame.columns, key=len))
        frame[spec.cluster] = (fit.sample.clusters[rows] * copies.max() + copy).astype(float)
    return Scorer(Pool(fit_model(replace(fit.data, frame=frame), spec), pool.forced))

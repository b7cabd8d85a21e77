"""The marginal hazard ratio, which summarises the whole follow-up (Daniel, Zhang and Farewell 2021).

S₀ and S₁ are the model's survival curves, standardised to the two exposure groups. At each event time, the
rows of both groups still at risk are shared out in proportion to group size × Sₐ(t−), which gives the
expected numbers at risk Yₐ. The expected events are Yₐhₐ, where hₐ is the fall in log Sₐ. The ratio ρ solves
Cox's score equation for those two groups: Σ W(h₁ − ρh₀) = 0, with W = Y₀Y₁/(Y₀ + ρY₁).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..inference.comparison import compared_rows
from ..model.baseline import Baseline
from ..model.estimates import Estimate, estimate_from
from ..model.fit import Fit
from ..model.scenario import Scenario
from .convolution import Gridded
from .estimand import Effect, Estimand

_LEAST_ALIVE = 1e-12


def _incidence(log_hazard: Floats) -> Floats:
    return -np.expm1(-np.exp(log_hazard))


def _incidence_slope(log_hazard: Floats) -> Floats:
    return np.exp(log_hazard - np.exp(log_hazard))


@dataclass(frozen=True, eq=False)
class _Timeline:
    """A design's jumps, which are its strata's event times in the order of `Baseline.times`: by stratum and
    latest first. A moment is a distinct time among them, earliest first."""

    stratum: Ints  # of each jump
    edges: Ints  # where each stratum's jumps start, then the end
    moment: Ints  # of each jump
    by_time: Ints  # the jumps, earliest first
    starts: Ints  # where each moment starts among those
    leaving: Ints  # the rows of the two groups, longest followed first
    at_risk: Ints  # how many of those each moment has; none after the follow-up covered
    sides: Floats  # (rows, 2): whether each row is in each group

    @classmethod
    def of(cls, fit: Fit, estimand: "StandardisedSurvival") -> "_Timeline":
        baseline, time, compared = Baseline(fit), fit.response.time, estimand.compared
        assert time is not None
        moments, moment = np.unique(baseline.times, return_inverse=True)
        by_time = np.argsort(moment, kind="stable")
        sides = np.column_stack(compared_rows(fit, compared))
        leaving = np.flatnonzero(sides.any(axis=1))
        leaving = leaving[np.argsort(-time[leaving])]
        return cls(
            baseline.jump_strata,
            baseline.edges,
            moment,
            by_time,
            np.searchsorted(moment[by_time], np.arange(len(moments))),
            leaving,
            np.searchsorted(-time[leaving], -moments, "right") * (moments <= estimand.time),
            sides.astype(float),
        )

    def since_start(self, jumps: Floats) -> Floats:
        """Running sums of (batch, jumps) over each stratum's earlier jumps."""
        sums = np.zeros((len(jumps), jumps.shape[1] + 1))
        np.cumsum(jumps[:, ::-1], axis=1, out=sums[:, -2::-1])
        return sums[:, :-1] - sums.take(self.edges[self.stratum + 1], axis=1)

    def until_end(self, jumps: Floats) -> Floats:
        """Running sums of (jumps) over each stratum's later jumps."""
        sums = np.r_[0, np.cumsum(jumps)]
        return sums[1:] - sums[self.edges[self.stratum]]

    @cached_property
    def _follows(self) -> Floats:
        """Whether each jump but the last comes after another in its stratum."""
        return (np.diff(self.stratum) == 0) * 1.0

    def pooled(self, levels: Floats) -> Floats:
        """By moment, the sum over strata of a quantity that each takes on at its jumps."""
        rises = levels.copy()
        rises[:, :-1] -= levels[:, 1:] * self._follows
        return np.add.reduceat(rises.take(self.by_time, axis=1), self.starts, axis=1).cumsum(axis=1)

    def unpooled(self, slopes: Floats) -> Floats:
        """From a gradient in the result of `pooled` to that in its argument."""
        rises = slopes[::-1].cumsum()[::-1][self.moment]
        return rises - np.r_[0, rises[:-1] * self._follows]


@dataclass(frozen=True, eq=False)
class _Score:
    """The solved equation, (batch, moments). `alive` and `hazards` have the two groups before those axes."""

    alive: Floats
    hazards: Floats
    unexposed: Floats  # the first group's share of those at risk
    weights: Floats
    ratio: Floats

    @classmethod
    def solved(cls, alive: Floats, sizes: Floats, at_risk: Floats) -> "_Score":
        before = np.concatenate([np.ones((*alive.shape[:2], 1)), alive[..., :-1]], axis=-1)
        hazards, (low, high) = np.log(before / alive), before * sizes.T[..., None]
        low, high = low / (low + high), high / (low + high)
        ratio, product = np.ones((len(low), 1)), at_risk * low * high
        for _ in range(100):  # each round multiplies the error by a difference between two shares
            weights = product / (low + ratio * high)
            first, second = np.einsum("abt,bt->ab", hazards, weights)[..., None]
            last, ratio = ratio, second / first
            if not (np.abs(ratio / last - 1) > 1e-9).any():
                break
        return cls(alive, hazards, low, weights, ratio)

    def slopes(self) -> Floats:
        """The gradient of log ρ in each group's cumulative incidence, (2, moments), for a batch of one."""
        weights, low, ratio = self.weights[0], self.unexposed[0], self.ratio[0]
        gaps = weights * (self.hazards[1, 0] - ratio * self.hazards[0, 0])
        exposed_events = 1 - low / (low + ratio * (1 - low))
        by_hazard = weights - np.r_[weights[1:], 0]
        by_weight = np.r_[(gaps * (low - exposed_events))[1:], 0]
        information = ratio * weights @ self.hazards[0, 0] + gaps @ exposed_events
        slopes = np.array([by_weight - ratio * by_hazard, by_hazard - by_weight]) / information
        return np.where(self.alive[:, 0] > _LEAST_ALIVE, slopes / self.alive[:, 0], 0)


@dataclass(frozen=True, eq=False)
class _Standardised:
    """A batch of refits: the rows' shares and each group's linear predictors, and the baseline's hazard."""

    share: Floats
    risks: Sequence[Gridded]
    hazard: Floats
    times: Gridded
    score: _Score


@dataclass(frozen=True, eq=False)
class MarginalHazardRatio(Effect):
    """log ρ. Its error counts the coefficients and the baseline hazard, and outside a survey holds the
    rows fixed."""

    estimand: "StandardisedSurvival"
    scenarios: Sequence[Scenario]
    timeline: _Timeline

    def _standardised(self, parameters: Floats, weights: Floats | None) -> _Standardised:
        fit, line, baseline = self.fit, self.timeline, Baseline(self.fit)
        counts = fit.response.weighted(np.ones((1, fit.n)) if weights is None else weights)
        strata = len(line.edges) - 1
        share = counts * self.estimand.rows / (counts @ self.estimand.rows)[:, None]
        hazard = line.since_start(baseline.refitted_jumps(parameters, weights))
        begun = hazard > 0  # a resample may lack a stratum's first events
        times = Gridded.of(np.log(np.where(begun, hazard, 1)), line.stratum, strata)
        predictors = (each.linear_predictor(fit, parameters) for each in self.scenarios)
        risks = [Gridded.of(each, baseline.strata, strata) for each in predictors]
        alive = np.array([1 - line.pooled(each.sums(_incidence, share, times) * begun) for each in risks])
        followed = np.pad(counts.take(line.leaving, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
        score = _Score.solved(alive.clip(_LEAST_ALIVE), counts @ line.sides, followed[:, line.at_risk])
        return _Standardised(share, risks, hazard, times, score)

    def refitted(self, parameters: Floats, weights: Floats | None) -> Floats:
        return np.log(self._standardised(parameters, weights).score.ratio[:, 0])

    def estimate(self) -> Estimate:
        fit, line, baseline = self.fit, self.timeline, Baseline(self.fit)
        found = self._standardised(fit.parameters[None], None)
        gradient, by_jump = np.zeros(len(fit.parameters)), np.zeros(len(line.stratum))
        own = np.zeros(fit.n)  # what each row's curves add to the estimate
        for scenario, risks, slopes in zip(self.scenarios, found.risks, found.score.slopes(), strict=True):
            by_level = line.unpooled(slopes)
            by_row = found.share * found.times.sums(_incidence_slope, by_level, risks)
            by_hazard = by_level * risks.sums(_incidence_slope, found.share, found.times) / found.hazard
            jumps = line.until_end(by_hazard[0])
            gradient += scenario.gradient(fit, by_row[0], baseline.through_jumps(jumps))
            by_jump += jumps
            if fit.sample.survey:
                own += found.times.sums(_incidence, by_level, risks)[0]
        value = np.nan if np.isnan(gradient).any() else float(np.log(found.score.ratio[0, 0]))
        error = baseline.error_of(fit.sample.averaging(gradient, own, self.estimand.share), by_jump)
        return estimate_from(value, error, fit.spec.confidence, fit.df)


@dataclass(frozen=True, eq=False)
class StandardisedSurvival(Estimand):
    """For an exposure with groups. `time` ends the follow-up that the ratio covers."""

    time: float

    @property
    def ends_early(self) -> bool:
        """Whether some events come after `time`."""
        response = self.fit.response
        assert response.time is not None
        return bool(response.y[response.time > self.time].any())

    def _largest(self, strata: tuple[str, ...]) -> tuple[Fit, Callable[[Fit], Effect]]:
        largest, coefficient = super()._largest(strata)
        scenarios, timeline = self.scenarios(largest), _Timeline.of(largest, self)

        def effect_in(model: Fit) -> Effect:
            if not strata and model.spec.predictors == (self.exposure,):
                return coefficient(model)  # the hazards are proportional already
            return MarginalHazardRatio(model, self, scenarios, timeline)

        return largest, effect_in

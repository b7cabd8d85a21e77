"""A Cox model's baseline hazard, and the survival that it predicts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import CACHED, Floats, Ints, Mask, slabs
from .fit import Fit
from .partial_likelihood import Cox
from .scenario import Scenario

_FEWEST_AT_ONCE = 4  # times, among which each reading of a large matrix is shared


@dataclass(frozen=True, eq=False)
class Survival:
    """A survival probability with its gradients: in the coefficients (counting their effect on the
    baseline), and in each stratum's cumulative baseline hazard at `time`. Differences and smooth functions
    of several at one time are linear in both, so `Baseline.std_error` serves those too."""

    time: float
    value: float
    gradient: Floats
    by_hazard: Floats


class _Jumps(NamedTuple):
    """The rows' `risk` scores; and by event time the `hazard`'s jump, Σ1/φ² (`plain`), Σf/φ² (`mixed`) and
    minus the jump's gradient (`slopes`). `partial_likelihood.py` defines φ and f."""

    risk: Floats
    hazard: Floats
    plain: Floats
    mixed: Floats
    slopes: Floats


@dataclass(frozen=True, eq=False)
class Baseline:
    """A Cox model's baseline hazard, as `survival::survfit`, for a linear predictor of zero."""

    fit: Fit

    def __post_init__(self) -> None:
        self.fit.require("survival")

    @property
    def _cox(self) -> Cox:
        assert isinstance(self.fit.likelihood, Cox)
        return self.fit.likelihood

    @cached_property
    def strata(self) -> Ints:
        return self.fit.response.row_strata

    @cached_property
    def times(self) -> Floats:
        """The event times, by stratum and latest first."""
        assert self.fit.response.time is not None
        return self.fit.response.time[self._cox.sets.order[self._cox.sets.last]]

    @property
    def edges(self) -> Ints:
        """Where each stratum starts among `times`, then the end."""
        return self._cox.sets.time_strata

    @cached_property
    def jump_strata(self) -> Ints:
        return np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))

    @property
    def jumps(self) -> Floats:
        """The hazard's jumps at `times`."""
        return self._jumps.hazard[0]

    def refitted_jumps(self, parameters: Floats, weights: Floats | None) -> Floats:
        """The hazard's jumps, (batch, times), in refits with these parameters and frequency weights."""
        cox = self._cox.weighted(weights)
        return cox.denominators(cox.risk_scores(parameters)).moments(1, 0)[0]

    @cached_property
    def _jumps(self) -> _Jumps:
        cox = self._cox
        risk = cox.risk_scores(self.fit.parameters[None])
        phi, (at_risk, failing) = cox.denominators(risk), cox.column_sums(risk)
        plain, mixed = phi.moments(2, 1)
        return _Jumps(risk, phi.moments(1, 0)[0], plain, mixed, plain * at_risk - mixed * failing)

    def _through(self, by_stratum: Floats, times: Floats | float) -> Floats:
        """How the coefficients move a weighted sum of the strata's hazards up to a time, or to each."""
        until = self.times <= np.expand_dims(times, -1)
        return self.through_jumps((by_stratum[..., self.jump_strata] * until).T).T

    def cumulative_hazard(self, time: float) -> Floats:
        """By stratum."""
        return np.bincount(self.jump_strata, self.jumps * (self.times <= time), len(self.edges) - 1) * 1.0

    def _chances(self, risk: Floats, times: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """A few times at once: those, and by time and row the baseline's cumulative hazard and survival."""
        assert not self.fit.response.cause_specific, "one cause's hazard gives no risk: use risk_model"
        for some in slabs(len(times), min(len(risk), CACHED // _FEWEST_AT_ONCE)) if len(times) else ():
            hazards = np.array([self.cumulative_hazard(time) for time in times[some]])
            hazards = hazards.take(self.strata, axis=1) if hazards.shape[1] > 1 else hazards
            chances = hazards * -risk
            yield times[some], hazards, np.exp(chances, out=chances)

    def mean_survival(self, scenario: Scenario, times: Floats, rows: Mask | None = None) -> Floats:
        """The values of `standardised` alone. Only a gradient shows whether the data can tell them."""
        if np.isnan(next(self.standardised(scenario.values, times[-1:], rows)).value):
            return np.full(len(times), np.nan)
        risk, share = np.exp(scenario.linear_predictor(self.fit)[0]), self.fit.sample.shares(rows)
        return np.concatenate([chances @ share for *_, chances in self._chances(risk, times)])

    def standardised(
        self, values: Mapping[str, object], times: Floats, rows: Mask | None = None
    ) -> Iterator[Survival]:
        """Mean survival over all or some rows at each time, with columns set to `values` and each row in its
        own stratum."""
        fit, scenario = self.fit, Scenario.of(self.fit, values)
        risk, share = np.exp(scenario.linear_predictor(fit)[0]), fit.sample.shares(rows)
        for some, hazards, chances in self._chances(risk, times):
            falls = chances * (-share * risk)
            by_stratum = np.array([np.bincount(self.strata, each) for each in falls], float)
            falls *= hazards
            gradients = scenario.gradient(fit, falls, self._through(by_stratum, some))
            means = np.where(np.isnan(gradients).any(axis=1), np.nan, chances @ share)
            for at, time in enumerate(some):
                gradient = fit.sample.averaging(gradients[at], chances[at], share)
                yield Survival(float(time), float(means[at]), gradient, by_stratum[at])

    def of_subject(
        self, gradient: Floats, times: Floats, stratum: int = 0, offset: float = 0.0
    ) -> list[Survival]:
        """Survival for one row of predictors, given by the gradient of its linear predictor."""
        risk, results = np.exp(gradient @ self.fit.parameters + offset), []
        for time in times:
            hazard = self.cumulative_hazard(time)
            value = float(np.exp(-hazard[stratum] * risk))
            by_stratum = -value * risk * (np.arange(len(hazard)) == stratum)
            slope = by_stratum[stratum] * hazard[stratum] * gradient + self._through(by_stratum, time)
            results.append(Survival(float(time), value, slope, by_stratum))
        return results

    @cached_property
    def _effects(self) -> Floats:
        return self._cox.scores(self.fit.parameters) @ self.fit.bread

    def through_jumps(self, by_jump: Floats) -> Floats:
        """How the coefficients move a weighted sum of the hazard's jumps, in the order of `times`."""
        return -self._jumps.slopes @ by_jump

    def std_error(self, survival: Survival) -> float:
        by_jump = survival.by_hazard[self.jump_strata]
        return self.error_of(survival.gradient, by_jump * (self.times <= survival.time))

    def error_of(self, gradient: Floats, by_jump: Floats) -> float:
        """The standard error of an estimate with these gradients in the coefficients and the hazard's jumps.
        Model-based as `survfit`; under robust errors, from each row's effect on both."""
        if not self.fit.robust:
            variance = self._jumps.plain[0] @ by_jump**2 + gradient @ self.fit.covariance @ gradient
            return float(np.sqrt(variance))
        gradient, sampled = np.split(gradient, [len(self.fit.parameters)])
        return self.fit.robust_errors(self.row_effects(gradient, by_jump)[:, None], sampled).item()

    def row_effects(self, gradient: Floats, by_jump: Floats) -> Floats:
        """Each row's first-order effect on the estimate of `error_of`."""
        cox, (risk, hazard, plain, mixed, _) = self._cox, self._jumps
        parts = -risk * cox.sets.spread(by_jump * plain, by_jump * mixed)
        events = cox.response.weighted(cox.response.y)[cox.sets.order[cox.sets.events]]
        parts[:, cox.sets.events] += events * (by_jump * hazard / cox.deaths)[:, cox.sets.event_time]
        return cox.unsorted(parts)[0] + self._effects @ gradient

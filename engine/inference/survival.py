"""Survival curves: standardised from a Cox model, and Kaplan–Meier's."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask
from ..model.covariance import robust_rows
from ..model.cox import Cox
from ..model.fit import Fit
from .contrasts import critical_value
from .standardise import Scenario, row_shares


@dataclass(frozen=True, eq=False)
class Survival:
    """A survival probability with its gradients: in the coefficients (counting their effect on the
    baseline), and in each stratum's cumulative baseline hazard at `time`. Differences and smooth functions
    of several at one time are linear in both, so `Baseline.std_error` serves those too."""

    time: float
    value: float
    gradient: Floats
    by_stratum: Floats


@dataclass(frozen=True, eq=False)
class Baseline:
    """A Cox model's baseline hazard, as `survival::survfit`, for a linear predictor of zero."""

    fit: Fit

    @property
    def cox(self) -> Cox:
        assert isinstance(self.fit.likelihood, Cox)
        return self.fit.likelihood

    @cached_property
    def strata(self) -> Ints:
        strata = self.fit.response.strata
        return np.zeros(self.fit.n, int) if strata is None else strata

    @cached_property
    def times(self) -> Floats:
        """The event times, by stratum and latest first."""
        assert self.fit.response.time is not None
        return self.fit.response.time[self.cox.sets.order[self.cox.sets.last]]

    @cached_property
    def _jumps(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """Risk scores; then by time the hazard's jump, Σ1/φ², Σf/φ², and minus the jump's gradient."""
        cox = self.cox
        risk = cox.risk_scores(self.fit.working[None])
        phi, (at_risk, failing) = cox.denominators(risk), cox.column_sums(risk)
        plain, mixed = phi.moments(2, 1)
        return risk, phi.moments(1, 0)[0], plain, mixed, plain * at_risk - mixed * failing

    def _until(self, jumps: Floats, time: float) -> Floats:
        """Sum (..., times) up to `time` in each stratum."""
        edges = self.cox.sets.time_strata
        runs = pairwise(edges)
        firsts = [
            (stop - np.searchsorted(self.times[start:stop][::-1], time, "right"), stop)
            for start, stop in runs
        ]
        return np.stack([jumps[..., first:stop].sum(axis=-1) for first, stop in firsts], axis=-1)

    def cumulative_hazard(self, time: float) -> Floats:
        """By stratum."""
        return self._until(self._jumps[1][0], time)

    def standardised(self, scenario: Scenario, times: Floats, rows: Mask | None = None) -> list[Survival]:
        """Mean survival over all or some rows at each time, each row in its own stratum."""
        fit, strata, results = self.fit, self.strata, []
        risk, share = np.exp(scenario.linear_predictor(fit)[0]), row_shares(fit, rows)
        for time in times:
            hazard = self.cumulative_hazard(time)[strata]
            alive = share * np.exp(-hazard * risk)
            by_stratum = -np.bincount(strata, alive * risk).astype(float)
            baseline = -self._until(self._jumps[4], time) @ by_stratum
            gradient = scenario.gradient(fit, -alive * risk * hazard, baseline)
            value = np.nan if np.isnan(gradient).any() else float(alive.sum())
            results.append(Survival(float(time), value, gradient, by_stratum))
        return results

    def of_subject(
        self, gradient: Floats, times: Floats, stratum: int = 0, offset: float = 0.0
    ) -> list[Survival]:
        """Survival for one row of predictors, given by the gradient of its linear predictor."""
        risk, results = np.exp(gradient @ self.fit.working + offset), []
        for time in times:
            hazard = self.cumulative_hazard(time)
            value = float(np.exp(-hazard[stratum] * risk))
            by_stratum = -value * risk * (np.arange(len(hazard)) == stratum)
            slope = (
                by_stratum[stratum] * hazard[stratum] * gradient
                - self._until(self._jumps[4], time) @ by_stratum
            )
            results.append(Survival(float(time), value, slope, by_stratum))
        return results

    @cached_property
    def _effects(self) -> Floats:
        return self.cox.scores(self.fit.working) @ self.fit.bread

    def through_jumps(self, by_jump: Floats) -> Floats:
        """How the coefficients move a weighted sum of the hazard's jumps, in the order of `times`."""
        return -self._jumps[4] @ by_jump

    def std_error(self, survival: Survival) -> float:
        by_jump = np.repeat(survival.by_stratum, np.diff(self.cox.sets.time_strata))
        return self.error_of(survival.gradient, by_jump * (self.times <= survival.time))

    def error_of(self, gradient: Floats, by_jump: Floats) -> float:
        """The standard error of an estimate with these gradients in the coefficients and the hazard's jumps.
        Model-based as `survfit`; under robust errors, from each row's effect on both."""
        cox, (risk, hazard, plain, mixed, _) = self.cox, self._jumps
        if not self.fit.robust:
            return float(np.sqrt(plain[0] @ by_jump**2 + gradient @ self.fit.covariance @ gradient))
        parts = -risk * cox.sets.spread(by_jump * plain, by_jump * mixed)
        parts[:, cox.sets.events] += (by_jump * hazard / cox.deaths)[:, cox.sets.event_time]
        parts = cox.unsorted(parts)[0] + self._effects @ gradient
        return float(np.linalg.norm(robust_rows(self.fit, parts[:, None])))


def survival_limits(value: Floats, error: Floats, confidence: float) -> tuple[Floats, Floats]:
    """Limits on the log scale, capped at 1, as R's `survfit` gives by default."""
    with np.errstate(all="ignore"):
        factor = np.exp(critical_value(confidence) * error / value)
        return value / factor, np.minimum(value * factor, 1)


def kaplan_meier(time: Floats, event: Floats, confidence: float = 0.95) -> pd.DataFrame:
    """By distinct time: `at_risk`, `events`, and the survival `estimate` with Greenwood's error."""
    times, places = np.unique(time, return_inverse=True)
    events, at_risk = np.bincount(places, event), np.cumsum(np.bincount(places)[::-1])[::-1]
    estimate = np.cumprod(1 - events / at_risk)
    with np.errstate(all="ignore"):
        error = estimate * np.sqrt(np.cumsum(events / at_risk / (at_risk - events)))
    low, high = survival_limits(estimate, error, confidence)
    columns = {"at_risk": at_risk, "events": events, "estimate": estimate, "std_error": error}
    return pd.DataFrame({**columns, "conf_low": low, "conf_high": high}, index=pd.Index(times, name="time"))


def median_survival(curve: pd.DataFrame) -> float:
    """When a Kaplan–Meier curve reaches a half; NaN if never. Where it rests at exactly a half before falling
    again, the middle of that stretch, as in R."""
    times = [curve.index[curve["estimate"] <= 0.5 + slack] for slack in (1e-9, -1e-9)]
    return float(np.mean([each[0] for each in times if len(each)] or np.nan))

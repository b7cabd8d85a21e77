"""The one crude curve: Aalen and Johansen's F(t) = Σ S(u−)·h₁(u), over the event times u up to t.

h₁ is the hazard of the event, and S the product of 1 − h, where h is the hazard of whatever ends a person's
risk. With one kind of event, 1 − F is Kaplan and Meier's curve. With an event that recurs, F is the mean
number of events. Errors and limits are those of R's `survfit`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from .. import progress
from ..arguments import check_confidence
from ..arrays import Floats, Ints, slabs
from ..inference.survival import survival_limits
from .follow_up import FollowUp, Spans

Kind = Literal["survival", "incidence", "mean count"]
_EXACT_ERRORS, _MANY_ROWS = 200, 20_000


def kind_of(follow_up: FollowUp) -> Kind:
    if (follow_up.event > follow_up.final).any():
        return "mean count"
    return "incidence" if (follow_up.final > follow_up.event).any() else "survival"


@dataclass(frozen=True)
class Area:
    """The area under a curve. `effects` are each unit's, where the rows are pooled in units."""

    value: float
    variance: float
    effects: Floats | None

    def __sub__(self, other: "Area") -> "Area":
        """Of curves that share no row."""
        if self.effects is None or other.effects is None:
            return Area(self.value - other.value, self.variance + other.variance, None)
        effects = self.effects - other.effects
        return Area(self.value - other.value, float(effects @ effects), effects)


@dataclass(eq=False)
class Curve:
    """`kind` says whether its `estimates` are S or F. They start with a value for before any event."""

    follow_up: FollowUp
    kind: Kind
    confidence: float = 0.95
    df: float = np.inf

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        follow_up, kind = self.follow_up, self.kind
        self._spans = spans = Spans.of(follow_up, follow_up.event | follow_up.final)
        self._weights = np.ones(len(follow_up.time)) if follow_up.weights is None else follow_up.weights
        self.times, self._at_risk = spans.times, spans.at_risk(self._weights)
        self._own = spans.ending(self._weights * follow_up.event) / self._at_risk
        lasting = 1 - spans.ending(self._weights * follow_up.final) / self._at_risk
        self._lasting = np.where(lasting < 1e-12, 0, lasting)  # weights leave rounding where none are left
        self._survival = np.r_[1, np.cumprod(self._lasting)]
        self._risk = np.r_[0, np.cumsum(self._survival[:-1] * self._own)]
        self.estimates = self._survival if kind == "survival" else self._risk

    @property
    def is_spent(self) -> bool:
        """Whether nobody is left, so that the curve is known for ever after."""
        return bool(self._survival[-1] == 0)

    @property
    def _is_multinomial(self) -> bool:
        """Whether Greenwood's formula holds. Otherwise errors come from each row's effect, its influence."""
        rows = self.follow_up
        return (
            rows.pooled is None and rows.weights is None and (rows.start is None or self.kind == "survival")
        )

    def _greenwood(self) -> Floats:
        """Each time's h/(n(1 − h)), which counts for nothing once nobody is left."""
        left = self._at_risk * self._lasting
        return np.divide(1 - self._lasting, left, out=np.zeros(len(left)), where=left > 0)

    def _effects(self, direct: Floats, later: Floats) -> Floats:
        """Each unit's effect on sums Σ cₖFₖ. Both are (sums, times j): over k ≥ j, Σ cₖ and Σ cₖ(Fₖ − Fⱼ)."""
        rows, spans = self.follow_up, self._spans
        if not len(self.times):
            effects = np.zeros((len(direct), len(rows.time)))
        else:
            by_own = direct * self._survival[:-1] / self._at_risk
            by_any = -later / (self._at_risk * np.where(self._lasting > 0, self._lasting, np.inf))
            effects = spans.own(by_own) * rows.event + spans.own(by_any) * rows.final
            effects -= spans.while_at_risk(by_own * self._own + by_any * (1 - self._lasting))
            effects *= self._weights
        return rows.pooled(effects.T) if rows.pooled else effects.T

    def _errors(self, places: Ints) -> Floats:
        """Of the estimates at these places."""
        risk = self._risk[1:]
        if self._is_multinomial:
            spread, before = self._greenwood(), self._survival[:-1]
            if self.kind == "survival":
                return (self._survival * np.sqrt(np.r_[0, np.cumsum(spread)]))[places]
            cross = before * self._own / self._at_risk
            fixed = cross * (before * (1 - self._own) + 2 * risk) + spread * risk**2
            variance = np.cumsum(fixed) + risk * (
                risk * np.cumsum(spread) - 2 * np.cumsum(cross + spread * risk)
            )
            return np.sqrt(np.r_[0, variance.clip(0)])[places]
        errors = np.empty(len(places))
        for part in slabs(len(places), len(self._weights)):
            progress.pulse()
            reached = np.arange(len(risk)) < places[part, None]
            effects = self._effects(reached * 1.0, reached * (self._risk[places[part], None] - risk))
            errors[part] = np.linalg.norm(effects, axis=0)
        return errors

    def _with_limits(self, value: Floats, error: Floats) -> dict[str, Floats]:
        low, high = survival_limits(
            value, error, self.confidence, self.df, most=np.inf if self.kind == "mean count" else 1
        )
        if self.kind != "survival":
            low, high = (np.where(value > 0, limit, 0) for limit in (low, high))
        return {"estimate": value, "std_error": error, "conf_low": low, "conf_high": high}

    def risk_by(self, time: float) -> float:
        return float(self._risk[self.times.searchsorted(time, "right")])

    def at(self, times: Floats) -> dict[str, Floats]:
        """The `estimate`, `std_error`, `conf_low` and `conf_high` at these times."""
        places, repeats = np.unique(self.times.searchsorted(times, "right"), return_inverse=True)
        return self._with_limits(self.estimates[places][repeats], self._errors(places)[repeats])

    @cached_property
    def steps(self) -> dict[str, Floats]:
        """The same before any event and at each of `times`. Errors from influence take a pass over the rows
        each, so among many times they are interpolated."""
        places = np.arange(len(self.estimates))
        if self._is_multinomial or len(places) <= _EXACT_ERRORS:
            return self._with_limits(self.estimates, self._errors(places))
        known = np.unique(
            np.r_[self.thinned(_EXACT_ERRORS // (1 if len(self._weights) < _MANY_ROWS else 4)), 1]
        )
        return self._with_limits(self.estimates, np.interp(places, known, self._errors(known) ** 2) ** 0.5)

    def thinned(self, most: int) -> Ints:
        """At most about so many places, evenly spread both in time and along the estimates."""
        if len(self.estimates) <= most:
            return np.arange(len(self.estimates))
        shares = np.linspace(0, 1, most // 2)
        by_time = 1 + self.times.searchsorted(self.times[0] + shares * np.ptp(self.times))
        by_height = self._risk.searchsorted(shares * self._risk[-1])
        return np.unique(np.r_[by_time, by_height].clip(max=len(self.times)))

    def median(self) -> tuple[float, float, float]:
        """Of a survival curve, with its limits."""
        value, low, high = (
            halfway(self.times, self.steps[part][1:]) for part in ("estimate", "conf_low", "conf_high")
        )
        return value, low, high

    def area(self, origin: float, horizon: float) -> Area:
        """Under the estimates: the restricted mean time without the event or, under F, that lost to it."""
        widths = np.diff(np.r_[origin, self.times, np.inf].clip(origin, horizon))
        value, risk = float(widths @ self.estimates), self._risk[1:]
        direct = np.cumsum(widths[:0:-1])[::-1]
        later = np.cumsum((widths[1:] * risk)[::-1])[::-1] - direct * risk
        if self._is_multinomial:
            by_own = direct * self._survival[:-1]
            parts = by_own * self._own * (by_own * (1 - self._own) - 2 * later) / self._at_risk
            return Area(value, max(float(parts.sum() + later**2 @ self._greenwood()), 0), None)
        effects = self._effects(direct[None], later[None])[:, 0]
        return Area(value, float(effects @ effects), effects if self.follow_up.pooled else None)


def halfway(times: Floats, survival: Floats) -> float:
    """When a curve reaches a half; NaN if never. Where it rests at exactly a half before falling again, the
    middle of that stretch, as in R."""
    reached = [times[survival <= 0.5 + slack] for slack in (1e-9, -1e-9)]
    return float(np.mean([each[0] for each in reached if len(each)] or np.nan))


def kaplan_meier(
    time: Floats, event: Floats, confidence: float = 0.95, weights: Floats | None = None
) -> pd.DataFrame:
    """By distinct time: `at_risk`, `events`, and the survival `estimate` with Greenwood's error or, with
    sampling `weights`, a robust one."""
    happened, size = np.asarray(event) > 0, np.ones(len(time)) if weights is None else np.asarray(weights)
    rows = FollowUp(np.asarray(time), happened, happened, weights=None if weights is None else size)
    every, curve = Spans.of(rows, size > 0), Curve(rows.where(size > 0), "survival", confidence)
    places = curve.times.searchsorted(every.times, "right")
    columns = {"at_risk": every.at_risk(size), "events": every.ending(size * happened)}
    columns |= {name: values[places] for name, values in curve.steps.items()}
    return pd.DataFrame(columns, index=pd.Index(every.times, name="time"))

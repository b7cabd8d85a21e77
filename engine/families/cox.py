"""Cox regression, on Covary's own partial likelihood."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.levels import as_factor
from ..model.concordance import concordance
from ..model.endings import endings
from ..model.family import Capability, Family
from ..model.fit import Fit
from ..model.intervals import interval_notes, starts_and_stops, with_people
from ..model.partial_likelihood import Cox
from ..model.pieces import interval_refusals, with_periods
from ..model.response import Response, Scale, events, plain_numbers, unshaped, unsuited
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from ..text import count, listing

_SMALL_STRATUM = 20


def hazard_scale(kind: str) -> Scale:
    """Of a model with competing events."""
    return Scale(f"{kind} hazard ratio", f"log {kind} hazard", "cumulative incidence", np.e)


def _with_competing(response: Response, spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    assert spec.status is not None
    two_codes = data.kinds[spec.status] == "numeric" and (not spec.event or data[spec.status].nunique() <= 2)
    if two_codes and spec.censored is None:
        return response
    found, status = endings(data, spec.status, response.event, spec.censored), as_factor(frame[spec.status])
    response = replace(response, censored=found.censored)
    if not (present := tuple(level for level in found.competing if (status == level).any())):
        return response
    competing, scale = status.isin(present).to_numpy(), hazard_scale("cause-specific")
    return replace(response, scale=scale, competing_events=present, competing=competing)


def time_to_event(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    column = unshaped(spec)
    if spec.status is None:
        message = f"A Cox model needs the column that says whether {column} ended in the event"
        raise unsuited(f"{message}: Surv(time, status).", column)
    if spec.start is None:
        start, time = None, plain_numbers(column, data, frame, "Follow-up time", zero_allowed=True)
    else:
        start, time = starts_and_stops(spec, data, frame)
    response = events(spec.status, spec, data, frame, Scale("hazard ratio", "log hazard", "survival", np.e))
    response = with_people(
        replace(response, start=start, time=time, efron=spec.ties == "efron"), spec, data, frame
    )
    response = _with_competing(response, spec, data, frame)
    if spec.strata:
        groups = frame.groupby(list(spec.strata), observed=True)
        keys = groups.size().index.to_frame(index=False).apply(as_factor).astype(str)
        names = tuple(", ".join(key) for key in keys.to_numpy())
        response = replace(response, strata=groups.ngroup().to_numpy(), stratum_names=names)
    return with_periods(response, spec, frame)


class CoxFit(Fit):
    family = Family(
        "cox",
        "Cox",
        suits="time to an event",
        outcome="time_to_event",
        respond=time_to_event,
        likelihood=Cox,
        features=frozenset({"predictions", "survival", "risk_contrasts", "prediction_error"}),
        checks=("linearity", "proportional_hazards", "collinearity", "independence"),
        residual="martingale residual",
        outlier_residual="deviance residual",
        collapsible=False,
        takes=("status", "start", "event", "strata"),
        errors=("classical", "HC0", "cluster"),
        baseline="+ log baseline hazard(time)",
        bounds=(0,),
    )

    @cached_property
    def refusals(self) -> Mapping[Capability, str]:
        refused = {**super().refusals, **self._baseline_refusals()}
        refused |= interval_refusals(self.response, self.spec, self.sample)
        if self.response.competing is not None:
            instead = "" if "risk_contrasts" in refused else ": compare the adjusted risks instead"
            refused["marginal"] = f"With competing events there is no marginal hazard ratio{instead}."
        return refused

    def _baseline_refusals(self) -> dict[Capability, str]:
        """Any number of strata will do, unless they are small. Survival from m people is too high by about
        1/(4m) at its median, which averaging over strata does not shrink as it does the error, 1/(2√n)."""
        strata, people = len(self.response.stratum_names), self.sample.people
        if strata <= max(people / _SMALL_STRATUM, 2 * np.sqrt(people)):
            return {}
        many = f"{listing(self.spec.strata)} makes {strata:,} strata among {count(people, 'person')}"
        baselines = (
            f"Survival needs a baseline hazard for each stratum, but {many}. With so few in each, "
            "it would come out too high. Read the hazard ratios, or group the strata."
        )
        return {
            "predictions": baselines,
            "risk_contrasts": baselines,
            "prediction_error": baselines,
            "bootstrap": f"{many}, and resampling rows would break them up. Use the model's own intervals.",
        }

    @property
    def _cox(self) -> Cox:
        assert isinstance(self.likelihood, Cox)
        return self.likelihood

    def _cluster_correction(self) -> float:
        return 1.0  # as `coxph`

    @property
    def fitted(self) -> Floats:
        """Expected events."""
        return self.response.y - self.residuals

    @cached_property
    def row_weights(self) -> Floats:
        return np.maximum(self.fitted, 0)

    @property
    def plotted_residuals(self) -> Floats:
        return self.residuals

    @property
    def deviance_residuals(self) -> Floats:
        y, fitted = self.response.y, self.fitted
        squares = -2 * (y - fitted + y * np.log(np.maximum(fitted, np.finfo(float).tiny)))
        return np.sign(y - fitted) * np.sqrt(np.maximum(squares, 0))

    @cached_property
    def _risk_sets(self) -> tuple[Floats, list[Floats]]:
        risk = self._cox.risk_scores(self.parameters[None])
        return risk, self._cox.denominators(risk).moments(2, 2)

    def information_times(self, columns: Floats) -> Floats:
        cox, (risk, (plain, mixed, squared)) = self._cox, self._risk_sets
        s1, d1 = cox.sets.sums(columns.take(cox.sets.order, axis=1) * risk)
        shared = cox.unsorted(risk * cox.sets.spread(plain * s1 - mixed * d1, mixed * s1 - squared * d1))
        return super().information_times(columns) - shared

    def _information_shares(self, metric: Floats) -> Floats:
        """Over the events at which a row is at risk, its chance of being the one to fail times
        (x − x̄)ᵀM(x − x̄)."""
        cox = self._cox
        risk = cox.risk_scores(self.parameters[None])
        phi, (at_risk, failing) = cox.denominators(risk), cox.column_sums(risk)
        turned = metric @ cox.columns
        total = cox.sets.spread(*phi.moments(1, 1)) * np.einsum("ji,ji->i", turned, cox.columns)
        plain, mixed, squared = phi.moments(2, 2)
        for column, s1, d1 in zip(turned, at_risk, failing, strict=True):
            total -= 2 * column * cox.sets.spread(plain * s1 - mixed * d1, mixed * s1 - squared * d1)
        ss, sd, dd = (
            ((metric @ left) * right).sum(axis=0)
            for left, right in ((at_risk, at_risk), (at_risk, failing), (failing, failing))
        )
        cubic = phi.moments(3, 3)
        total += cox.sets.spread(*(cubic[k] * ss - 2 * cubic[k + 1] * sd + cubic[k + 2] * dd for k in (0, 1)))
        return np.maximum(cox.unsorted(total * risk)[0], 0)

    @property
    def observations(self) -> Floats:
        """R counts events, not rows."""
        return self.response.y

    @property
    def supply(self) -> tuple[int, str]:
        return int(self.response.y.sum()), "events"

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        yield from interval_notes(self.data, self.spec, self.frame)

    def _formulas(self) -> Formulas:
        return {
            "events": self.response.y.sum,
            "concordance": lambda: concordance(self.response, self.linear_predictor),
            **super()._formulas(),
        }

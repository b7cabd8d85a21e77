"""Cumulative incidence from the cause-specific Cox models of every event together.

In a step of time with hazard x of the event and c of any, a row that is still free of all, with chance S,
has the event with chance S·x·(1 − e⁻ᶜ)/c, as in `survfit` for a multi-state `coxph`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import progress
from ..arrays import Floats, Mask
from ..errors import CovaryError
from ..fitting import fit_alike
from ..model.baseline import Baseline, Survival
from ..model.fit import Fit
from ..model.scenario import Scenario

# Work is rows times steps, so event times are pooled beyond these, which moves a risk by about 1e-4 or less.
MOST_STEPS, _FEWEST_STEPS, _MOST_CELLS = 500, 100, 5_000_000


@dataclass(frozen=True, eq=False)
class Incidence:
    """Stands in for `Baseline`. A `Survival` of it is the chance of not having had the event, and its
    gradients are in the parameters, and in the hazard's jumps, of one model after another."""

    fit: Fit

    @cached_property
    def _baselines(self) -> list[Baseline]:
        """The event's, then that of the same model for each competing event."""
        fit, found = self.fit, [Baseline(self.fit)]
        for cause in fit.response.competing_events:
            try:
                found.append(Baseline(fit_alike(fit, replace(fit.spec, event=(cause,), censored=None))))
            except CovaryError as refusal:
                raise CovaryError(
                    f"Adjusted risks need the same model of each competing event, and that of "
                    f"{fit.spec.status} = {cause} has no estimate. Merge it with another competing event on "
                    f"the Prepare page, or use a Fine–Gray model. ({refusal})"
                ) from None
        return found

    @property
    def times(self) -> Floats:
        return self._baselines[0].times

    def _steps(self, times: Floats) -> Floats:
        """Where each step ends."""
        moments = np.unique(np.concatenate([each.times for each in self._baselines]))
        most = np.clip(_MOST_CELLS / self.fit.n, _FEWEST_STEPS, MOST_STEPS)
        if len(moments) > most:  # closer together at the end, where few are at risk and jumps are large
            moments = np.quantile(moments, 1 - np.linspace(0, 1, int(most)) ** 2)
        ends = np.union1d(moments, times)
        return ends[ends <= times[-1]]

    def standardised(
        self, values: Mapping[str, object], times: Floats, rows: Mask | None = None
    ) -> Iterator[Survival]:
        """The mean over all or some rows with columns set to `values`, at each of the ascending `times`."""
        baselines, ends, shares = self._baselines, self._steps(times), self.fit.sample.shares(rows)
        used = np.flatnonzero(shares)
        share, strata = shares[used], baselines[0].strata[used]
        scenarios = [Scenario.of(each.fit, values) for each in baselines]
        risk = np.exp([s.linear_predictor(b.fit)[0, used] for s, b in zip(scenarios, baselines, strict=True)])
        shape = (len(ends) + 1, len(baselines[0].edges) - 1)  # the last step takes the later jumps
        cells = [(ends.searchsorted(each.times), each.jump_strata) for each in baselines]
        hazards, by_step = np.zeros((2, len(baselines), *shape))
        for hazard, cell, each in zip(hazards, cells, baselines, strict=True):
            np.add.at(hazard, cell, each.jumps)

        def by_stratum(parts: Floats) -> Floats:
            return np.array([np.bincount(strata, part, shape[1]) for part in parts * share * risk])

        # The incidence F at t moves with a cause's hazard in an earlier step by that step's `slope`, less F.
        free, incidence = np.ones(len(used)), np.zeros(len(used))
        total, by_eta = np.zeros((2, *risk.shape))
        for step, time in enumerate(ends):
            progress.pulse()
            x = risk * hazards[:, step, strata if shape[1] > 1 else slice(None)]
            c = x.sum(axis=0) + 1e-300
            leaving = -np.expm1(-c)
            q, own = leaving / c, x[0] / c
            incidence += free * own * leaving
            slope = np.tile(incidence + free * own * (1 - leaving - q), (len(x), 1))
            slope[0] += free * q
            free *= 1 - leaving
            total += x
            by_eta += x * slope
            by_step[:, step] = by_stratum(slope)
            if time not in times:
                continue
            by_jump = [
                (now[where] - then[when, where]) * (when <= step)
                for now, then, (when, where) in zip(by_stratum(incidence), by_step, cells, strict=True)
            ]
            weights = np.zeros((len(x), self.fit.n))
            weights[:, used] = share * (incidence * total - by_eta)
            parts = zip(scenarios, baselines, weights, by_jump, strict=True)
            gradient = np.concatenate([s.gradient(b.fit, w, b.through_jumps(j)) for s, b, w, j in parts])
            value = np.nan if np.isnan(gradient).any() else 1 - float(share @ incidence)
            spared = np.ones(self.fit.n)
            spared[used] -= incidence
            gradient = self.fit.sample.averaging(gradient, spared, shares)
            yield Survival(float(time), value, gradient, np.concatenate(by_jump))

    def of_subject(self, values: Mapping[str, object], times: Floats, stratum: int) -> Iterator[Survival]:
        """`values` gives every predictor, so any row of the stratum will do."""
        row = np.argmax(self._baselines[0].strata == stratum)
        return self.standardised(values, times, np.arange(self.fit.n) == row)

    def std_error(self, survival: Survival) -> float:
        """The models' estimates are independent, but under robust errors a row's effects on them add up."""
        baselines = self._baselines
        *gradients, sampled = np.split(
            survival.gradient, np.cumsum([len(b.fit.parameters) for b in baselines])
        )
        by_jump = np.split(survival.by_hazard, np.cumsum([len(b.times) for b in baselines[:-1]]))
        parts = zip(baselines, gradients, by_jump, strict=True)
        if not self.fit.robust:
            return float(np.linalg.norm([each.error_of(slopes, jumps) for each, slopes, jumps in parts]))
        effects = np.sum([each.row_effects(slopes, jumps) for each, slopes, jumps in parts], axis=0)
        return self.fit.robust_errors(effects[:, None], sampled).item()


def risk_model(fit: Fit) -> Baseline | Incidence:
    """Where a model's risks over time come from. One less a Fine–Gray model's curve is the incidence."""
    return Incidence(fit) if fit.response.cause_specific else Baseline(fit)

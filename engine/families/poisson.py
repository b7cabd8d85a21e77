"""Poisson regression of counts, rates and risks, by statsmodels' `Poisson`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from ..data.dataset import Dataset
from ..model.family import Assumption, Family, Feature
from ..model.likelihood import ALL_ROWS, Link
from ..model.response import Response, Scale, counts, per_time, two_values
from ..model.sample import never_at_risk
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from ..text import count
from .glm import GLM_FEATURES, GlmFit, RowLikelihood
from .logistic import LogisticFit


def _reads_event(spec: ModelSpec, data: Dataset) -> bool:
    values = data[spec.outcome.column]
    return bool(spec.event) or values.dtype != float or (not spec.exposure_time and values.nunique() == 2)


def counts_or_two_values(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    """A two-valued outcome gives risk ratios, whose Poisson variance is wrong without robust errors."""
    if not _reads_event(spec, data):
        return counts(spec, data, frame)
    timed = spec.exposure_time is not None
    response = replace(two_values(spec, data, frame), scale=Scale("risk ratio", "log risk", "risk", np.e))
    return per_time(replace(response, needs_robust=not timed), spec, data, frame)


def _exp(eta: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(eta)


class Poisson(RowLikelihood):
    link = Link(np.log, _exp, lambda mean: mean)

    def in_statsmodels(self) -> Any:
        from statsmodels.discrete import discrete_model

        y, matrix, offset = self.free
        return discrete_model.Poisson(y, matrix, offset=offset, hasconst=False, check_rank=False)

    def density(self, eta: Floats, rows: slice = ALL_ROWS) -> Floats:
        counts, places = self.response.distinct
        return self.response.y[rows] * eta - self.link.mean(eta) - special.gammaln(counts + 1)[places[rows]]


class PoissonFit(GlmFit):
    family = Family(
        "poisson",
        "Poisson",
        suits="counts, rates, risk ratios",
        outcome="count",
        respond=counts_or_two_values,
        likelihood=Poisson,
        features=GLM_FEATURES | {"risk_contrasts", "counts"},
        checks=("linearity", "dispersion", "collinearity", "independence"),
        residual="Pearson residual",
        outlier_residual="studentized residual",
        collapsible=True,
        takes=("event", "non_events", "exposure_time"),
        bounds=(0,),
        reads_event=_reads_event,
    )

    @property
    def checks(self) -> tuple[Assumption, ...]:
        return LogisticFit.family.checks if self.response.needs_robust else self.family.checks

    @property
    def features(self) -> frozenset[Feature]:
        """A model of risks supports what a logistic one does."""
        return (LogisticFit if self.response.needs_robust else self).family.features

    def _formulas(self) -> Formulas:
        return {
            **self._pseudo_r_squared(),
            "deviance": lambda: self._deviances().sum(),
            "pearson_dispersion": lambda: (self.pearson_residuals**2).sum() / (self.df_residual or np.nan),
            **self._dispersion_formulas(),
            **super()._formulas(),
        }

    def _dispersion_formulas(self) -> Formulas:
        return {}

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if empty := int(never_at_risk(self.data, self.spec).sum()):
            yield (
                f"{self.spec.exposure_time} is 0 in {count(empty, 'row')} without an event. Such a row says "
                "nothing about a rate, and is left out as if its time were missing."
            )
        if self.response.needs_robust:
            yield "A Poisson model of a two-valued outcome gives risk ratios, and always uses robust errors."

"""Generalised estimating equations with an exchangeable correlation, as `geepack::geeglm`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.family import Assumption, Family, Feature
from ..model.fit import FEW_CLUSTERS
from ..model.gram import weighted_gram
from ..model.grouped import Grouped, grouped
from ..model.grouping import Grouping
from ..model.likelihood import Likelihood
from ..model.response import Response
from ..model.solver import Solution, maximise
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from ..text import listing
from .correlated import CorrelatedFit
from .glm import RowLikelihood
from .linear import LinearFit
from .logistic import LogisticFit
from .poisson import PoissonFit

_MOST_STEPS, _LAST_STEP = 200, 1e-9
_KEPT_PARTS = ("outcome_shapes", "event", "non_events", "exposure_time")


def _correlation(pearson: Floats, people: Grouping, copies: Floats) -> float:
    """The mean product of two residuals of one person, over the mean square."""
    sizes, squares = people.sizes, copies @ people.sums(pearson**2)
    products = copies @ people.sums(pearson) ** 2 - squares
    return float(products / (copies @ (sizes * (sizes - 1))) / (squares / (copies @ sizes)))


def _shares(correlation: float, people: Grouping) -> Floats:
    """The inverse of a person's correlation matrix is (I − c11ᵀ)/(1 − α). This is each person's c."""
    return correlation / (1 + (people.sizes - 1) * correlation)


class GeeFit(CorrelatedFit):
    @classmethod
    def maximum(cls, likelihood: Likelihood, near: Floats | None) -> Solution:
        """From the fit to independent rows, update the correlation and the coefficients in turn."""
        response, matrix = likelihood.response, likelihood.matrix
        assert isinstance(likelihood, RowLikelihood) and isinstance(response, Grouped)
        if not (independent := maximise(likelihood, likelihood.start()[None])).ok[0]:
            return independent
        working, people = independent.working, response.grouping
        copies = people.copies(likelihood.weights)
        lowest = -1 / max(people.sizes[copies > 0].max() - 1, 1)
        with np.errstate(all="ignore"):
            for _ in range(_MOST_STEPS):
                progress.pulse()
                mean = likelihood.link.mean(likelihood.linear_predictor(working))[0]
                root = np.sqrt(likelihood.fisher_weights(mean))
                pearson = (response.y - mean) / root
                if not lowest + 1e-9 < (correlation := _correlation(pearson, people, copies)) < 1 - 1e-9:
                    break
                both = np.column_stack([matrix, pearson])
                both[:, :-1] *= root[:, None]
                totals, shares = people.sums(both), np.where(copies > 0, _shares(correlation, people), 0)
                (sums,) = weighted_gram(both, copies[None, people.codes])
                sums -= weighted_gram(totals, (shares * copies)[None])[0]
                step = np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1])[0]
                working = working + step
                if np.linalg.norm(step) < _LAST_STEP * max(float(np.linalg.norm(working)), 1):
                    return Solution(working, independent.ok, likelihood)
        raise CovaryError(
            "No exchangeable correlation fits these data: its estimate leaves the possible range or does not "
            "settle, as when the outcome hardly changes within people. Choose the independence correlation, "
            "whose cluster errors still allow for repeated rows."
        )

    @cached_property
    def _working_correlation(self) -> float:
        pearson = self.residuals / np.sqrt(self.row_weights)
        return _correlation(pearson, self._people, np.ones(self.sample.units))

    def information_times(self, columns: Floats) -> Floats:
        people, correlation, root = self._people, self._working_correlation, np.sqrt(self.row_weights)
        scaled = columns * root
        shared = people.sums(scaled.T).T * _shares(correlation, people)
        scaled -= shared.take(people.codes, axis=1)
        return np.multiply(scaled, root / (1 - correlation), out=scaled)

    @property
    def classical_covariance(self) -> Floats:
        """If the working correlation were right. It only measures influence."""
        return self.bread * np.mean(self.residuals**2 / self.row_weights)

    def _cluster_correction(self) -> float:
        return 1.0

    @cached_property
    def covariance(self) -> Floats:
        """Mancl and DeRouen's sandwich is the cross-product of the falls without each person."""
        sandwich = super().covariance
        if self.sample.units >= FEW_CLUSTERS:
            return sandwich
        falls = self.unit_deletions
        if (alone := np.isnan(falls).any(axis=1)).any():
            who = self.frame[self.spec.cluster].iloc[self._people.first_rows[alone]]
            raise CovaryError(
                f"Bias-reduced errors do not exist here: {self.spec.cluster} {listing(who, 5)} alone decides "
                "a coefficient, as the only person in a level does. Merge that level, or remove its column."
            )
        return falls.T @ falls

    def _no_errors(self, problem: str) -> CovaryError:
        return CovaryError(f"{problem} Remove terms or merge levels.")

    @property
    def checks(self) -> tuple[Assumption, ...]:
        """The family's own, as are `features`: a Poisson model of risks would take the logistic model's."""
        return self.family.checks

    @property
    def features(self) -> frozenset[Feature]:
        return self.family.features

    def _formulas(self) -> Formulas:
        return {"working_correlation": lambda: self._working_correlation} | super()._formulas()

    def _cluster_notes(self) -> Iterator[str]:
        if self.sample.units < FEW_CLUSTERS:
            yield (
                f"{self.spec.cluster} has only {self.sample.units} clusters, so the robust errors are "
                f"bias-reduced (Mancl and DeRouen), as they are for any number under {FEW_CLUSTERS}."
            )


def _with_gee(base: Family) -> Family:
    def respond(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
        return grouped(base.respond(spec, data, frame), frame[spec.cluster])

    return replace(
        base,
        name=f"{base.name}_gee",
        title=f"{base.title} GEE",
        respond=respond,
        features=base.features & {"predictions", "means", "risk_contrasts"},
        checks=("linearity", "collinearity", "independence"),
        takes=(*(part for part in base.takes if part in _KEPT_PARTS), "correlation"),
        bounds=(),
        variant_of=(base.name, "correlation"),
        correlated=True,
    )


class LinearGeeFit(GeeFit, LinearFit):
    family = _with_gee(LinearFit.family)


class LogisticGeeFit(GeeFit, LogisticFit):
    family = _with_gee(LogisticFit.family)


class PoissonGeeFit(GeeFit, PoissonFit):
    family = _with_gee(PoissonFit.family)


GEE_FITS = (LinearGeeFit, LogisticGeeFit, PoissonGeeFit)

"""Firth's logistic regression: the likelihood times Jeffreys' prior, whose maximum is always finite."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..model.family import Capability
from ..model.gram import quadratic_forms, weighted_gram
from ..model.likelihood import Likelihood
from ..model.profile import Profile, climb
from ..model.response import Response, classical_only, two_values
from ..model.solver import Solution, inverted
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from .logistic import Binomial, LogisticFit, expit

_SETTLED = 1e-9
_NO_SEARCH = (
    "Firth's penalty changes with the terms, so the models of a search cannot be ranked. Choose the terms "
    "beforehand, and use their penalised likelihood ratio tests."
)
_NO_POOLING = (
    "Pooling strata rests on Wald's errors, which fail where Firth's penalty is needed. Adjust for the "
    "strata in the model, or see the subgroups on Interactions."
)
_NO_RISK_CONTRASTS = (
    "Firth's penalty pulls risks towards a half, and their differences and ratios have no profile limits, "
    "so they are not given. Read the odds ratios."
)


@dataclass(frozen=True, eq=False)
class Penalised(Binomial):
    """The log-likelihood plus ½ log |XᵀWX|. Its score is that of data in which each row of leverage h has
    h/2 more events and h/2 more non-events, and the curvature is theirs too, as in `logistf`."""

    nests = False

    def within(self, basis: Floats) -> Self:
        return replace(super().within(basis), products=None)

    def on(self, matrix: Floats, offset: Floats | None) -> Self:
        return replace(super().on(matrix, offset), products=None)

    def _spread(self, eta: Floats) -> Floats:
        """μ(1 − μ), which keeps its digits near 1 too."""
        odds = np.exp(-np.abs(eta))
        return self._counted(odds / (1 + odds) ** 2)

    def derivatives(self, working: Floats, curvature: bool = True) -> tuple[Floats, Floats | None]:
        eta = self.linear_predictor(working)
        mean, spread = expit(eta), self._spread(eta)
        inverse = inverted(weighted_gram(self.matrix, spread, self.products))
        leverage = spread * quadratic_forms(self.matrix, inverse, self.products)
        score = (self._counted(self.response.y - mean) + leverage * (0.5 - mean)) @ self.matrix
        if not curvature:
            return score, None
        return score, weighted_gram(self.matrix, spread + leverage * mean * (1 - mean), self.products)

    def log_likelihood(self, working: Floats) -> Floats:
        information = weighted_gram(self.matrix, self._spread(self.linear_predictor(working)), self.products)
        return super().log_likelihood(working) + np.linalg.slogdet(information)[1] / 2

    def information(self, working: Floats) -> Floats:
        """The penalised curvature, and not the Fisher information of the plain model."""
        return Likelihood.information(self, working)


def penalised_events(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    classical_only(spec, "Firth's method takes its limits from the likelihood of independent rows, and has")
    return two_values(spec, data, frame)


class FirthFit(LogisticFit):
    family = replace(
        LogisticFit.family,
        name="firth",
        title="Firth logistic",
        variant_of=("logistic", "firth"),
        respond=penalised_events,
        likelihood=Penalised,
        features=frozenset({"predictions", "means", "risks"}),
        takes=("event", "non_events", "firth"),
        errors=("classical",),
        bounds=(),
    )

    @classmethod
    def maximum(cls, likelihood: Likelihood, near: Floats | None) -> Solution:
        """Never from `near`: the penalised likelihood can have several peaks, and a refit must reach the one
        that a fresh fit does."""
        return climb(likelihood, likelihood.start()[None], _SETTLED)

    @property
    def refusals(self) -> Mapping[Capability, str]:
        return {
            **self.family.unavailable({"selection": _NO_SEARCH, "stratified": _NO_POOLING}),
            "risk_contrasts": _NO_RISK_CONTRASTS,
            "natural_effects": _NO_RISK_CONTRASTS,
            "marginal": "With Firth's penalty there is no marginal estimate, which has no profile limits.",
            "prediction_error": _NO_SEARCH,
            "bootstrap": (
                "A Firth model is not bootstrapped: a group with only events has only events in every "
                "resample too, so the intervals would be far too narrow. Use its profile limits."
            ),
        }

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.reduced_likelihood, self.space.basis, self.parameters)

    @property
    def tests_by_likelihood(self) -> bool:
        """A smaller model has a penalty of its own, so tests go along this one's `profile` instead."""
        return False

    @cached_property
    def information(self) -> Floats:
        basis = self.space.basis
        return basis @ self.reduced_likelihood.information(self.parameters @ basis) @ basis.T

    @cached_property
    def leverage(self) -> Floats:
        plain = weighted_gram(self.jacobian, self.row_weights[None])[0]
        return self._information_shares(self.space.inverse(plain))

    @property
    def residuals(self) -> Floats:
        """The penalised scores, which sum to zero as a plain fit's do."""
        fitted = self.fitted
        return self.response.y - fitted + self.leverage * (0.5 - fitted)

    @property
    def pearson_residuals(self) -> Floats:
        return (self.response.y - self.fitted) / np.sqrt(np.maximum(self.row_weights, np.finfo(float).tiny))

    @property
    def row_log_likelihoods(self) -> None:
        return None

    def _formulas(self) -> Formulas:
        """Without those that rest on a maximised likelihood."""
        kept = ("events", "c_statistic", "brier", "n", "df_residual", "per_parameter")
        return {name: formula for name, formula in super()._formulas().items() if name in kept}

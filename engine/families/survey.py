"""Each family on a survey sample: a weighted pseudo-likelihood with linearised errors, as R's `survey`.

The weights are in the response, so every likelihood and refit has them. Scores and information are weighted;
residuals are each row's own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..errors import CovaryError
from ..model.family import Capability, Family, Feature
from ..model.fit import ALONE, Fit
from ..model.likelihood import Likelihood
from ..model.solver import Solution, maximise
from ..model.statistics import Formulas
from ..model.survey import Survey
from ..text import count
from .cox import CoxFit
from .fine_gray import FineGrayFit
from .linear import LinearFit
from .logistic import LogisticFit
from .negative_binomial import NegativeBinomialFit
from .ordinal import OrdinalFit
from .poisson import PoissonFit

_FEW_DF = 8  # the least that the US National Center for Health Statistics publishes an interval on
_FEATURES: frozenset[Feature] = frozenset(
    {
        "predictions",
        "means",
        "survival",
        "risk_contrasts",
        "natural_effects",
        "risks",
        "cuts",
        "category_probabilities",
    }
)
_NO_LIKELIHOOD = "Sampling weights leave no true likelihood."
_INDEPENDENT = "They take the rows as independent and equally weighted."
_NOT_ASSUMED = "Not checked: a survey's linearised standard errors do not assume it."
_REASONS: dict[Capability, str] = {
    "information_criteria": f"{_NO_LIKELIHOOD} Select stepwise, by the design-based AIC or by P values.",
    "prediction_error": "Their folds and splits take the rows as independent and equally weighted.",
    "outcome_powers": f"{_NO_LIKELIHOOD} Choose the outcome's shape on the Model page.",
    "predictor_powers": f"{_NO_LIKELIHOOD} Try a spline or a logarithm.",
    "sums_of_squares": f"{_INDEPENDENT} Use the Wald tests of terms.",
    "robustness_value": f"{_INDEPENDENT} Use the E-value.",
    "decomposition": f"{_INDEPENDENT} Use the change in estimate for each covariate.",
    "counts": _INDEPENDENT,
}
_MESSAGES: dict[Capability, str] = {
    "instability": (
        "The selection is not repeated in resamples. A resample keeps too few units in each stratum to give "
        "the tests that selection needs."
    ),
    "normality": _NOT_ASSUMED,
    "constant_variance": _NOT_ASSUMED,
    "dispersion": _NOT_ASSUMED,
    "independence": "A survey's rows need not be independent: the errors allow for its strata and units.",
}
# A pseudo-likelihood has no AIC, deviance or pseudo-R².
_STATISTICS = ("n", "df_residual", "per_parameter", "events", "alpha", "theta")


def _weighted(base: Family) -> Family:
    parts = ("outcome_shapes", "event", "exposure_time", "status", "start", "strata")
    return replace(
        base,
        name=f"survey_{base.name}",
        title=f"survey-weighted {base.title}",
        variant_of=(base.name, "weights"),
        takes=(*(part for part in base.takes if part in parts), "weights"),
        features=base.features & _FEATURES,
        reference="t",
        outlier_residual="standardised residual" if base.outcome == "measurement" else "deviance residual",
        errors=("HC0", "cluster"),
    )


class SurveyFit(Fit):
    """Comes before a family's own class among the bases."""

    @classmethod
    def maximum(cls, likelihood: Likelihood, near: Floats | None) -> Solution:
        return maximise(likelihood, (likelihood.start() if near is None else near)[None])

    @property
    def _survey(self) -> Survey:
        assert self.sample.survey is not None
        return self.sample.survey

    @property
    def features(self) -> frozenset[Feature]:
        return super().features & _FEATURES

    @cached_property
    def refusals(self) -> Mapping[Capability, str]:
        fewest = (
            f"The search for the fewest rows is not available for {self.family.a_model}: it judges their "
            "number against independent, equally weighted rows. Use the refits without the most influential."
        )
        return {**self.family.unavailable(_REASONS), **_MESSAGES, "fragility": fewest, **super().refusals}

    @property
    def df(self) -> float:
        return self._survey.df

    def robust_rows(self, parts: Floats) -> Floats:
        return self._survey.linearised(parts)

    @cached_property
    def _pulls(self) -> Floats:
        """Each unit's part in the parameters' errors, (parameters, units)."""
        return self.bread @ self.robust_rows(self.scores()).T

    def _unit_parts(self, gradients: Floats) -> Floats:
        slopes, sampled = np.split(gradients, [len(self.parameters)], axis=-1)
        return slopes @ self._pulls + (sampled if sampled.size else 0)

    def covariance_of(self, gradients: Floats) -> Floats:
        parts = self._unit_parts(gradients)
        return parts @ parts.T

    def standard_errors(self, gradients: Floats) -> Floats:
        if gradients.shape[-1] == len(self.parameters):
            return super().standard_errors(gradients)
        return np.linalg.norm(self._unit_parts(gradients), axis=-1)

    def _no_errors(self, problem: str) -> CovaryError:
        return CovaryError(f"{problem} Remove that term, or check the strata and sampling units.")

    @cached_property
    def row_weights(self) -> Floats:
        return super().row_weights * self._survey.weights

    @property
    def pearson_residuals(self) -> Floats:
        own = self.row_weights / self._survey.weights
        return self.residuals / np.sqrt(np.maximum(own, np.finfo(float).tiny))

    @property
    def outlier_residuals(self) -> Floats:
        return self.deviance_residuals / np.sqrt(self.residual_variance)

    def deletions(self, steps: Floats) -> tuple[Floats, Floats]:
        """One Newton step from each row's weighted score, which is exact for least squares."""
        scores = self.scores().T / np.where(self.leverage > ALONE, np.nan, 1 - self.leverage)
        distances = np.einsum("ji,ji->i", self.bread @ scores, scores)
        return distances / (self.rank * self.residual_variance), steps @ scores

    def _formulas(self) -> Formulas:
        return {name: formula for name, formula in super()._formulas().items() if name in _STATISTICS}

    def _cluster_notes(self) -> Iterator[str]:
        survey, spec = self._survey, self.spec
        assert spec.weights is not None
        if lone := int((survey.sizes == 1).sum()):
            yield (
                f"{lone:,} of the {len(survey.sizes):,} strata of {spec.sampling_strata} "
                f"{'has' if lone == 1 else 'have'} only one sampling unit. Such a unit is centred at the "
                "mean of all units, which tends to make standard errors too large."
            )
        if zeros := int((self.data[spec.weights] == 0).sum()):
            yield f"{spec.weights} is 0 in {count(zeros, 'row')}, left out as if it were missing."
        held = np.unique(survey.units)
        if (df := len(held) - len(np.unique(survey.strata[held]))) < _FEW_DF:
            yield (
                f"The rows analysed lie in {count(len(held), 'sampling unit')}, only {df} more than their "
                f"strata. Below {_FEW_DF}, standard errors are unreliable."
            )


class SurveyLinearFit(SurveyFit, LinearFit):
    family = _weighted(LinearFit.family)

    @cached_property
    def residual_variance(self) -> float:
        return float(self._survey.weights @ self.residuals**2) / self.df_residual

    def _formulas(self) -> Formulas:
        def r_squared() -> float:
            y, mean = self.response.y, self.sample.mean
            return float(1 - mean(self.residuals**2) / mean((y - mean(y) * self.spec.intercept) ** 2))

        return {"r_squared": r_squared, **super()._formulas()}


class SurveyLogisticFit(SurveyFit, LogisticFit):
    family = _weighted(LogisticFit.family)


class SurveyPoissonFit(SurveyFit, PoissonFit):
    family = _weighted(PoissonFit.family)


class SurveyNegativeBinomialFit(SurveyFit, NegativeBinomialFit):
    family = _weighted(NegativeBinomialFit.family)


class SurveyCoxFit(SurveyFit, CoxFit):
    family = _weighted(CoxFit.family)


class SurveyFineGrayFit(SurveyFit, FineGrayFit):
    family = _weighted(FineGrayFit.family)


class SurveyOrdinalFit(SurveyFit, OrdinalFit):
    family = _weighted(OrdinalFit.family)


SURVEY_FITS = (
    SurveyLinearFit,
    SurveyLogisticFit,
    SurveyPoissonFit,
    SurveyNegativeBinomialFit,
    SurveyCoxFit,
    SurveyFineGrayFit,
    SurveyOrdinalFit,
)

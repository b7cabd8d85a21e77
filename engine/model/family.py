"""What a kind of model declares about itself, and the refusal of whatever it does not declare."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import pandas as pd

from ..data.dataset import Dataset
from .likelihood import Likelihood
from .response import Response
from .spec import ModelSpec, Part, StandardErrors

Outcome = Literal["measurement", "binary", "count", "ordered", "time_to_event"]
Assumption = Literal[
    "linearity",
    "normality",
    "constant_variance",
    "calibration",
    "dispersion",
    "proportional_hazards",
    "proportional_odds",
    "collinearity",
    "independence",
]
Feature = Literal[
    "predictions",
    "means",
    "survival",
    "risk_contrasts",
    "risks",
    "counts",
    "cuts",
    "category_probabilities",
    "sums_of_squares",
    "outcome_powers",
    "decomposition",
    "robustness_value",
    "natural_effects",
    "prediction_error",
]
# What a model can be asked for. It has a feature if its family lists it, and the rest unless it refuses them.
Capability = (
    Feature
    | Assumption
    | Literal[
        "selection",
        "stratified",
        "bootstrap",
        "marginal",
        "information_criteria",
        "instability",
        "predictor_powers",
        "added_variables",
        "fragility",
    ]
)
# Those that are a whole page, and a section of the report, of the same name.
PAGES: tuple[Capability, ...] = ("selection", "stratified")

# What is refused, what it needs, and the nearest thing that is possible.
FEATURES: dict[Capability, tuple[str, str, str]] = {
    "predictions": (
        "Predicted means and marginal estimates",
        "one mean, risk or rate for each row",
        "For risks, fit a logistic model of the categories above a cut.",
    ),
    "means": (
        "Predicted means and risks",
        "a model of the outcome's mean",
        "Read the model's ratios, or for risks fit a logistic model.",
    ),
    "survival": ("Survival curves and hazards", "a Cox model", "Fit one, with Surv(time, status)."),
    "risk_contrasts": (
        "Differences and ratios of risks or rates",
        "an outcome of events or counts",
        "The model's coefficients compare the groups already.",
    ),
    "risks": ("Calibration and ROC curves", "fitted risks", "Fit a logistic model."),
    "counts": ("Expected frequencies", "a model of counts", "Fit a Poisson model."),
    "cuts": ("Odds ratios at each cut", "ordered categories", "Fit an ordinal model."),
    "category_probabilities": ("Probabilities of categories", "ordered categories", "Fit an ordinal model."),
    "sums_of_squares": ("Sums of squares", "a linear model", "Use the tests of terms, or AIC."),
    "outcome_powers": ("Powers of the outcome", "a linear model", "Reshape a predictor instead."),
    "decomposition": (
        "Exact decompositions of a change",
        "a linear model",
        "Use the change in estimate for each covariate.",
    ),
    "robustness_value": ("Robustness values", "a linear model", "Use the E-value."),
    "natural_effects": (
        "Natural effects",
        "a model of the outcome's mean",
        "Use the proportion of the effect explained (PTE).",
    ),
    "prediction_error": (
        "Prediction errors and trees",
        "one prediction for each row to measure the error of",
        "Compare models by AIC or BIC.",
    ),
}


@dataclass(frozen=True)
class Family:
    """The words for its effect are in the `Scale` that `respond` gives, since they can follow the outcome."""

    name: str
    title: str
    suits: str  # the outcome in a few words, for the list of families
    outcome: Outcome
    respond: Callable[[ModelSpec, Dataset, pd.DataFrame], Response]
    likelihood: type[Likelihood]
    features: frozenset[Feature]
    checks: tuple[Assumption, ...]  # in the order in which to mend them
    residual: str  # the name of `Fit.plotted_residuals`
    outlier_residual: str  # the name of `Fit.outlier_residuals`
    collapsible: bool  # whether an effect keeps its size beside a covariate unrelated to the exposure
    takes: tuple[Part, ...] = ()
    reference: Literal["t", "z"] = "z"
    errors: tuple[StandardErrors, ...] = get_args(StandardErrors)
    baseline: str = ""  # the term of the equation that stands in for an intercept, if there is none
    bounds: tuple[float, ...] = ()  # outcomes at which a level, if stuck there, has an infinite coefficient
    # For a variant: the family that a specification names, and the part whose presence chooses this one.
    variant_of: tuple[str, Part] | None = None
    correlated: bool = False  # whether it models how a person's rows are related, as `likelihood` does not
    reads_event: Callable[[ModelSpec, Dataset], bool] = lambda spec, data: False

    @property
    def has_intercept(self) -> bool:
        return not self.baseline

    @property
    def a_model(self) -> str:
        """`a Cox model`, `an ordinal model`."""
        return f"{'an' if self.title[0] in 'aeiou' else 'a'} {self.title} model"

    def unavailable(self, reasons: Mapping[Capability, str]) -> dict[Capability, str]:
        """Reasons as whole messages, for `Fit.refusals`."""
        subjects = {name: f"{what} are" for name, (what, _, _) in FEATURES.items()}
        return {
            name: f"{subjects.get(name, 'This analysis is')} not available for {self.a_model}. {reason}"
            for name, reason in reasons.items()
        }

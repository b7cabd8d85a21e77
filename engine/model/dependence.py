"""What no model can give once a person's several rows are related, however it allows for that."""

from .family import Capability

NO_LIKELIHOOD = "It needs a likelihood that can compare models with different terms, and there is none."
ONLY_INDEPENDENT = "Covary works them out only for independent rows."
REASONS: dict[Capability, str] = {
    "information_criteria": (
        "AIC and BIC would count each of a person's rows as another person, and keep too many terms. Choose "
        "terms by their P values."
    ),
    "predictor_powers": f"{NO_LIKELIHOOD} Try a spline or a logarithm.",
    "natural_effects": (
        "The outcome at one visit can change the mediator at the next. Use the proportion of the effect "
        "explained (PTE)."
    ),
    "sums_of_squares": f"{ONLY_INDEPENDENT} Use the tests of terms.",
    "outcome_powers": f"{ONLY_INDEPENDENT} Try the outcome's logarithm, and compare the residuals.",
    "robustness_value": f"{ONLY_INDEPENDENT} Use the E-value.",
}
STATISTICS = (
    "log_likelihood",
    "null_log_likelihood",
    "aic",
    "bic",
    "deviance",
    "mcfadden_r_squared",
    "nagelkerke_r_squared",
    "adjusted_r_squared",
    "f_statistic",
)

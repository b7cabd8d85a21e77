"""Covary's statistics: `import covary.engine as cv`.

A name's module loads when the name is first used, so that the app's first page waits for none of them.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_PUBLIC = {
    "errors": "CovaryError",
    "data.dataset": "Dataset",
    "data.options": "ReadOptions",
    "data.read": "read_table read_file",
    "data.doubts": "doubts",
    "examples": "EXAMPLES example",
    "prepare": "Change Compute Confirm Cut DropRows FilterExpression FilterRows OrderLevels ReadDates "
    "ReadNumbers RecodeCells RenameLevels Rescale SetLabel SetMissing SetType Winsorise apply_steps "
    "CarryValues ToLong ToWide FollowUpFromDates SplitFollowUp",
    "explore": "distribution missing_pattern row_flow table_one trajectories",
    "analysis": "Analysis",
    "study": "Study",
    "project": "open_project save_project",
    "model.fit": "Fit",
    "fitting": "fit refit_without",
    "model.formula": "parse_formula",
    "inference.contrasts": "Estimate JointTest lincom",
    "inference.exposure_effect": "exposure_effect",
    "inference.term_tests": "anova_table joint_test term_tests",
    "inference.pairwise": "pairwise trend_test",
    "inference.bootstrap": "bootstrap",
    "inference.adjusted": "adjusted_contrasts adjusted_means adjusted_survival",
    "inference.categories": "adjusted_probabilities predict_categories",
    "inference.predict": "dose_response predict",
    "survival.curve": "kaplan_meier",
    "survival.from_data": "cumulative_incidence log_rank",
    "survival.groups": "survival_by_group",
    "inference.compare": "compare_models nonlinearity_test",
    "inference.side_by_side": "crude_and_adjusted",
    "interaction": "gail_simon interaction_test johnson_neyman overall_effect reri simple_effects subgroups",
    "diagnostics.residuals": "added_variable partial_residuals residual_table",
    "diagnostics.powers": "box_cox box_tidwell ladder_of_powers",
    "diagnostics.calibration": "calibration roc_curve",
    "diagnostics.assumptions": "check_assumptions",
    "diagnostics.dispersion": "count_frequencies",
    "diagnostics.proportional_hazards": "cox_zph",
    "diagnostics.proportional_odds": "brant_test",
    "diagnostics.periods": "hazard_ratios_by_period",
    "diagnostics.linearity": "linearity_tests",
    "diagnostics.remedies": "remedies try_remedy",
    "diagnostics.variance": "subgroup_variances",
    "diagnostics.collinearity": "vif",
    "influence.fragility": "fragility",
    "influence.dfbeta": "influence",
    "influence.refits": "stepped_refits",
    "confounding.change_in_estimate": "change_in_estimate",
    "confounding.decomposition": "change_intervals decomposition entry_sequence",
    "confounding.methods": "adjustment_methods",
    "confounding.signs": "confounder_signs",
    "confounding.overlap": "covariate_overlap",
    "confounding.unmeasured": "e_value robustness_value",
    "summary.alternatives": "alternatives",
    "stratified": "best_allocation mantel_haenszel pool stratum_estimates",
    "mediation.pte": "mediation",
    "mediation.natural_effects": "natural_effects",
    "diagram": "adjustment_sets variable_roles",
    "selection": "best_subsets instability prediction_error pruned_tree screening stepwise subsets_error",
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


class _Engine(ModuleType):
    """`influence` and `mediation` are folders as well as functions. An import would hide the function."""

    def __setattr__(self, name: str, value: object) -> None:
        if not (name in _MODULES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Engine

"""Covary's statistics: `import covary.engine as cv`.

A name's module loads when the name is first used, so that the app's first page waits for none of them.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "errors": "CovaryError",
    "data.dataset": "Dataset",
    "data.options": "ReadOptions",
    "data.read": "read_table read_file",
    "data.doubts": "doubts",
    "examples": "EXAMPLES example",
    "prepare": "Change Compute Confirm Cut DropRows FilterExpression FilterRows OrderLevels ReadDates "
    "RecodeCells RenameLevels Rescale SetLabel SetMissing SetType Winsorise apply_steps",
    "explore": "distribution missing_pattern row_flow table_one",
    "analysis": "Analysis",
    "study": "Study",
    "project": "open_project save_project",
    "model.fit": "Fit",
    "model.fitting": "fit refit_without",
    "model.formula": "parse_formula",
    "model.contrasts": "Estimate JointTest lincom",
    "model.exposure": "exposure_effect",
    "model.term_tests": "anova_table joint_test term_tests",
    "model.pairwise": "pairwise trend_test",
    "model.resample": "bootstrap",
    "model.adjusted": "adjusted_contrasts adjusted_means adjusted_survival",
    "model.predict": "dose_response predict",
    "model.survival": "kaplan_meier",
    "model.compare": "compare_models crude_and_adjusted nonlinearity_test",
    "interaction": "gail_simon interaction_test johnson_neyman overall_effect reri simple_effects subgroups",
    "diagnostics": "added_variable box_cox box_tidwell calibration check_assumptions "
    "count_frequencies cox_zph "
    "hazard_ratios_by_period ladder_of_powers linearity_tests partial_residuals remedies residual_table "
    "roc_curve subgroup_variances try_remedy vif",
    "sensitivity": "fragility influence stepped_refits",
    "adjustment": "change_in_estimate change_intervals confounder_signs covariate_overlap "
    "decomposition e_value "
    "entry_sequence robustness_value",
    "stratified": "best_allocation mantel_haenszel pool stratum_estimates",
    "pathways": "mediation natural_effects",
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

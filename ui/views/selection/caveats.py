"""What the model's own checks, and the study's design, mean for a search and for its errors."""

from engine.analysis import CASE_CONTROL
from engine.study import Study
from ui.views.diagnostics.residuals import check_of


def _shared_column(study: Study) -> str | None:
    check = check_of(study, "independence")
    return study.data.label(check.columns[0]) if check.flagged else None


def error_caveats(study: Study) -> list[str]:
    """Where an error in held-out rows is not the error to expect in new people."""
    notes = []
    if study.analysis.design in CASE_CONTROL:
        notes.append("These errors hold for the sample's mix of cases and controls, not for a population.")
    if column := _shared_column(study):
        notes.append(
            f"Rows that share a value of {column} fall in different folds, so these errors may be too low "
            "for new ones. Cluster errors keep such rows together."
        )
    return notes


def choice_caveats(study: Study) -> list[str]:
    """Where the likelihood overstates the evidence, so that a search keeps too much."""
    reasons = [f"rows share values of {column}"] if (column := _shared_column(study)) else []
    if "dispersion" in study.fit.checks and check_of(study, "dispersion").flagged:
        reasons.append("the counts vary more than the model expects")
    text = (
        f"AIC, BIC and P values may keep too many terms here, because {' and '.join(reasons)}. "
        "Mend that first."
    )
    return [text] if reasons else []

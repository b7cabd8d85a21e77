"""What the user can choose about a report."""

import re

from engine.analysis import Setting
from engine.confounding.covariates import covariates_of
from engine.data.steps import RowStep
from engine.study import Study

ROW_CHOICES = {"none": "None", "points": "As points in figures", "tables": "In figures and tables"}
TITLE = Setting("report.title", "")
AUTHORS = Setting("report.authors", "")
NOTES = Setting("report.notes", "")
# What is left out is stored, so that a saved project gains any section that Covary does.
LEFT_OUT = Setting[tuple[str, ...]]("report.left_out", ("explore",))
ROWS = Setting("report.rows", "points", among=ROW_CHOICES)
MINIMAL = Setting[tuple[str, ...] | None]("report.minimal", None)
# It holds the exposure that it was chosen for, and lapses with it.
ORDERED = Setting[tuple[str, bool] | None]("report.ordered", None)
MOMENTS = {"before": "Before randomisation", "after": "After randomisation"}
# When each step of a trial's recipe left people out, by its description. The data cannot tell.
EXCLUDED = Setting[tuple[tuple[str, str], ...]]("report.excluded", ())
PREVIEW = Setting("report.preview", "", navigation=True)

_AGE_OR_SEX = re.compile(
    r"(?i)(baseline[ _.]?)?(age|sex|gender|(fe)?male)([ _.]?(at \w+|band|group|grp|cat\w*|y(ea)?rs?|\d+))?"
)


def minimal_covariates(study: Study) -> tuple[str, ...]:
    """Those of Table 2's second model: the user's, or else age and sex."""
    data, stored = study.data, study[MINIMAL]
    covariates = covariates_of(study.fit, study.analysis.exposure or "")
    if stored is not None:
        return tuple(name for name in covariates if name in stored)
    return tuple(name for name in covariates if any(map(_AGE_OR_SEX.fullmatch, (name, data.label(name)))))


def moment_of(study: Study, step: RowStep) -> str | None:
    """One of `MOMENTS`, if the user has said."""
    said = dict(study[EXCLUDED]).get(step.describe())
    return said if said in MOMENTS else None

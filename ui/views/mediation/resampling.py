"""What the Mediation page's parts share: when to bootstrap, which interval to show, and the assumptions."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from engine.analysis import Setting, StudyDesign
from engine.diagram.cautions import mediator_cautions
from engine.inference.bootstrap import Interval
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.study import Study
from ui.views import numbers
from ui.views.blocks import Block, Note, cautions
from ui.views.confounding.choices import RESAMPLES
from ui.views.effects import ci_level, ci_phrase
from ui.views.model.missing import imputed_shares, with_loss

INTERVALS = {"percentile": "Percentile", "normal": "Normal", "bias_corrected": "Bias-corrected"}
INTERVAL = Setting[Interval]("mediation.interval", "percentile")
BOOTSTRAP = Setting("mediation.bootstrap", False)
# Rows × resamples × coefficients that take about a second in a GLM.
_QUICK = 50_000_000


def is_quick(study: Study) -> bool:
    """Whether the bootstrap runs without being asked for."""
    fit = study.fit
    work = fit.n * study[RESAMPLES] * (fit.rank + len(study.analysis.mediators) + 5)
    if fit.supports("sums_of_squares"):
        return work <= 6 * _QUICK
    return work <= (_QUICK if fit.supports("means") else 0.3 * _QUICK)


def reps_of(study: Study) -> int:
    if not study.fit.supports("bootstrap"):
        return 0
    return study[RESAMPLES] if study[BOOTSTRAP] or is_quick(study) else 0


def with_diagram_cautions(study: Study, blocks: Sequence[Block]) -> list[Block]:
    """What the causal diagram says against the mediators goes straight after the finding, and so does the
    reason why a model has no bootstrap."""
    refused = [] if study.fit.supports("bootstrap") else [str(study.fit.refusal("bootstrap"))]
    return [blocks[0], *cautions([*mediator_cautions(study.analysis), *refused]), *blocks[1:]]


def with_missing(study: Study, blocks: Sequence[Block], mediators: tuple[str, ...]) -> list[Block]:
    """With the rows that these mediators cost, or the share of them that is imputed."""
    shares = imputed_shares(study.fit, mediators)
    return with_loss([blocks[0], *shares, *blocks[1:]], study.fit, mediators)


def percent_phrase(fit: Fit, estimate: Estimate) -> str:
    """`56.0% (95% CI 29.1% to 118%)`."""
    if np.isnan(estimate.conf_low):
        return numbers.percent(estimate.estimate)
    return ci_phrase(fit, map(numbers.percent, estimate.with_limits))


def bootstrap_cells(
    fit: Fit, estimates: Mapping[str, Estimate], heading: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table's cells and its values, for estimates that are shown as they are."""
    cells = {
        heading: list(estimates),
        f"Estimate ({ci_level(fit)} CI)": [
            numbers.interval(*each.with_limits) for each in estimates.values()
        ],
        "SE": [numbers.number(each.std_error) for each in estimates.values()],
    }
    values = [{heading.lower(): name, **asdict(each)} for name, each in estimates.items()]
    return pd.DataFrame(cells), pd.DataFrame(values)


def reach(proportion: Estimate) -> str:
    """What an interval that takes in 0% or 100% leaves open; otherwise nothing."""
    none, whole = (proportion.conf_low <= end <= proportion.conf_high for end in (0, 100))
    if none and whole:
        return " That interval runs from none of it to all of it, so these data do not settle how much."
    if none:
        return " The interval takes in 0%, so it may be none."
    return " The interval takes in 100%, so it may be all." if whole else ""


def assumptions(design: StudyDesign, interaction: bool) -> Note:
    exposure = (
        "Randomisation protects the exposure, but not the mediator."
        if design == "randomised"
        else "(5) Nothing unmeasured confounds the exposure with the mediator, or with the outcome."
    )
    same = "" if interaction else ", with the same effect of the exposure at every value of the mediator"
    return Note(
        "These are causal effects only under assumptions that the data cannot check. (1) The exposure "
        "comes before the mediator, and the mediator before the outcome. (2) Nothing unmeasured causes "
        "both the mediator and the outcome. (3) No common cause of those two is itself affected by the "
        f"exposure. (4) The mediator is measured without error and the models are right{same}. {exposure}"
    )

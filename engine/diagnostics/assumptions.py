"""Which checks apply to a model, and all their verdicts in one table."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from ..inference.comparison import check_predictor
from ..model.fit import Fit
from .calibration import check_calibration
from .check import Assumption, Check, unjudged
from .collinearity import check_collinearity
from .dispersion import check_dispersion
from .independence import check_independence
from .linearity import check_linearity
from .normality import check_normality
from .proportional_hazards import check_hazards
from .proportional_odds import check_proportional_odds
from .variance import check_variance

# A check's function, then its arguments. Kept apart so that a cache can key on only what each check reads.
Call = tuple[Callable[..., Check], tuple[Any, ...]]


def checks_for(fit: Fit, exposure: str | None = None, shared_by: str | None = None) -> dict[Assumption, Call]:
    """The checks that apply, in the order in which to mend them."""
    calls: dict[Assumption, Call] = {
        "linearity": (check_linearity, (fit,)),
        "normality": (check_normality, (fit, exposure)),
        "constant_variance": (check_variance, (fit,)),
        "calibration": (check_calibration, (fit,)),
        "dispersion": (check_dispersion, (fit,)),
        "proportional_hazards": (check_hazards, (fit,)),
        "proportional_odds": (check_proportional_odds, (fit,)),
        "collinearity": (check_collinearity, (fit, exposure)),
        "independence": (check_independence, (fit, shared_by)),
    }
    return {
        name: calls[name] if fit.supports(name) else (unjudged, (name, str(fit.refusal(name))))
        for name in fit.checks
    }


def check_assumptions(fit: Fit, exposure: str | None = None, shared_by: str | None = None) -> pd.DataFrame:
    """By check: whether it is `flagged`, the `finding` in a sentence, the `columns` at fault, and the
    `verdict`: fine, look, unsure (too few data to tell) or unjudged.

    `shared_by` names a column that says which person or site each row belongs to.
    """
    if exposure is not None:
        check_predictor(fit, exposure)
    checks = [check(*arguments) for check, arguments in checks_for(fit, exposure, shared_by).values()]
    return pd.DataFrame(
        [(each.flagged, each.finding, each.columns if each.flagged else (), each.verdict) for each in checks],
        pd.Index([check.name for check in checks], name="check"),
        ["flagged", "finding", "columns", "verdict"],
    )

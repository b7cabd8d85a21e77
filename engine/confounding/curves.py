"""What the crude and the adjusted model each predict, for drawing them together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..inference.contrasts import contrasts
from ..inference.exposure_effect import effect_weights
from ..model.baseline import Baseline
from ..model.fit import Fit
from ..model.pooling import mean, pooled
from ..model.scenario import standardised_means
from .estimand import Estimand


def end_models(estimand: Estimand) -> list[Fit]:
    return [effect.fit for effect in estimand.effects([(), estimand.covariates])]


def mean_curve(estimand: Estimand, model: Fit, settings: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Standardised means on the scale modelled, with columns set as in each of `settings`.
    Intervals are made on the link's scale, so that risks stay within 0 and 1."""
    link = model.link
    with np.errstate(all="ignore"):  # a thin model may overflow far from its data, and leave a gap there
        means, gradients = standardised_means(model, settings, estimand.rows)
        table = contrasts(model, gradients / link.slope(means)[:, None], values=link.linear(means))
        limits = {end: link.mean(table[end].to_numpy()) for end in ("conf_low", "conf_high")}
    return pd.DataFrame({"estimate": means, **limits})


def relative_curve(estimand: Estimand, model: Fit, values: Floats) -> pd.DataFrame:
    """Each value of a numeric exposure against the lower one compared, on the model's linear scale."""
    against = (replace(estimand.compared, high=float(value), per=None) for value in values)
    weights = np.array([effect_weights(model, each, rows=estimand.rows) for each in against])
    return contrasts(model, model.gradient_of(weights))


@pooled(mean)
def survival_curves(estimand: Estimand, times: Floats) -> Floats:
    """Standardised survival, (crude and adjusted, the two groups, times)."""
    curves = []
    for model in end_models(estimand):
        baseline = Baseline(model)
        curves.append(
            [baseline.mean_survival(arm, times, estimand.rows) for arm in estimand.scenarios(model)]
        )
    return np.array(curves)

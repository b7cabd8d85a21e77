"""Box–Cox for the outcome and Box–Tidwell for a predictor."""

import numpy as np
import pandas as pd

from engine import progress
from engine.diagnostics import powers
from engine.diagnostics.check import CHANCE, fold
from engine.diagnostics.residuals import main_terms
from engine.model.fit import Fit
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Table, prose
from ui.views.chart import Axis, Chart, Line, Mark, Rule, thinning_note
from ui.views.diagnostics.assumption_charts import quantile_plot
from ui.views.diagnostics.residual_charts import PANEL_POINTS
from ui.views.effects import capital, ci_phrase, variable_label

RUNGS = {
    2.0: "square",
    1.0: "untransformed",
    0.5: "square root",
    0.0: "log",
    -0.5: "reciprocal root",
    -1.0: "reciprocal",
}


def _within(power: float, end: float) -> str:
    """Powers are searched from −end to end, so a result at either is only a bound."""
    if round(abs(power), 2) < end:
        return numbers.fixed(power, 2)
    return f"{numbers.fixed(power, 0)} or {'more' if power > 0 else 'less'}"


def box_cox_view(fit: Fit, found: powers.BoxCox) -> list[Block]:
    best = ci_phrase(fit, (_within(each, 2) for each in (found.power, found.conf_low, found.conf_high)))
    if powers.raised(found.base, found.suggested) == fit.spec.outcome:
        advice = "leave the outcome as it is"
    else:
        advice = "try it untransformed" if found.suggested == 1 else f"try its {RUNGS[found.suggested]}"
    details = ["A constant is added first, since powers need positive values."] if found.base.shapes else []
    if abs(found.power) == 2:
        details.append("The likelihood still rises at the end of the range, so no usual power suits well.")
    marks: list[Mark] = [
        Rule("x", found.conf_low, until=found.conf_high),
        Rule("x", found.power),
        Line(found.profile.index, found.profile),
    ]
    ticks = {power: numbers.fixed(power, 1) for power in np.arange(-2, 2.1, 0.5).tolist()}
    across = Axis("Power of the outcome (0 is the log)", ticks=ticks)
    chart = Chart(across, Axis("Log-likelihood"), marks, height=260)
    return [
        Finding(
            f"The best power of {variable_label(fit.data, found.base)} is {best}: {advice}.", prose(*details)
        ),
        Figure("Box–Cox likelihood profile", (chart,), "The shaded powers fit about as well as the best."),
    ]


def ladder_view(fit: Fit) -> list[Block]:
    table, charts = powers.ladder_of_powers(fit), []
    for power, name in RUNGS.items():
        progress.pulse()
        values = powers.power_residuals(fit, power)
        charts.append(quantile_plot(values / (values.std() or 1), capital(name)))
    cells = {
        "Outcome": [capital(RUNGS[power]) for power in table.index],
        "Power": [numbers.fixed(power, 1) for power in table.index],
        "Skewness": [numbers.fixed(value, 2) for value in table["skewness"]],
        "Excess kurtosis": [numbers.fixed(value, 2) for value in table["kurtosis"]],
        "Change in variance": [fold(ratio) for ratio in table["variance_ratio"]],
    }
    caption = "Look for skewness and kurtosis near 0, and little change in variance with the fit."
    return [
        Figure("Q–Q plots along the ladder of powers", tuple(charts), thinning_note(fit.n, PANEL_POINTS), 3),
        Table("Residuals along the ladder of powers", pd.DataFrame(cells), table.reset_index(), caption),
    ]


def box_tidwell_view(fit: Fit, found: powers.BoxTidwell) -> list[Block]:
    suggested = powers.raised(found.base, found.suggested)
    if main_terms(fit, suggested.column) == ((suggested,),):
        advice = "leave its shape as it is"
    elif found.p_value < CHANCE:
        advice = f"try {variable_label(fit.data, suggested)}"
    else:
        advice = "the data give no clear reason to change its shape"
    best = _within(found.power, powers.PREDICTOR_LADDER[-1])
    return [
        Finding(
            f"The best power of {variable_label(fit.data, found.base)} is {best}: {advice}.",
            f"Box–Tidwell test: {numbers.p_phrase(found.p_value)}. A power can only rise "
            "or fall; a curve that turns needs a spline or a polynomial.",
        )
    ]

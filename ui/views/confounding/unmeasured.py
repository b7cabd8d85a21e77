"""How strong an unmeasured confounder would have to be: the E-value and the robustness value."""

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.confounding.change_in_estimate import ChangeInEstimate
from engine.confounding.estimand import Estimand
from engine.confounding.unmeasured import EValue, Robustness, e_value, robustness_value
from engine.errors import CovaryError
from engine.inference.comparison import comparison
from engine.model.fit import Fit
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Chart, Line, Mark, Points, Text
from ui.views.comparison import comparison_name
from ui.views.confounding.choices import by_term, naming, outcome_effect
from ui.views.effects import capital, effect_text, null_name

COMMON = Setting[bool | None]("confounding.common", None)
_MOST_NAMED = 6
_LABEL_ROOM = (0.3, 0.06)  # shares of the two axes; a point nearer than this to a named one goes unnamed
_HELP = Help(
    "These figures do not say whether an unmeasured confounder exists, only how strong it would have to be. "
    "Judge them against the confounders that you know of in this field.",
    "The E-value (VanderWeele and Ding 2017) is on the scale of risk ratios. The robustness value (Cinelli "
    "and Hazlett 2020) is a share of variance left over by the model, and uses the classical standard "
    "error.",
)


def unmeasured(change: ChangeInEstimate, common: bool | None) -> list[Block]:
    fit, compared = change.conditional.fit, change.conditional.compared
    blocks = _e_value(fit, e_value(fit, compared, change.design, common=common))
    if fit.supports("robustness_value"):
        try:
            blocks = [*_robustness(change.conditional, robustness_value(fit, compared)), blocks[0]]
        except CovaryError as refusal:
            blocks.append(Note(str(refusal)))
    if change.design == "randomised":
        text = "Randomisation rules out confounding, measured or not, unless rows were lost selectively."
        blocks.insert(0, Note(text))
    return [*blocks, _HELP]


def _e_value(fit: Fit, found: EValue) -> list[Block]:
    value, limit, compared = numbers.number(found.estimate), numbers.number(found.limit), found.compared
    if compared.per is not None:
        compared = comparison(fit, compared.column, at=(compared.low, compared.high))
    kind = "marginal" if found.marginal else "adjusted"
    basis = (
        f"This is for {comparison_name(fit, compared)}, where the {kind} {outcome_effect(fit)} is "
        f"{effect_text(fit, found.effect)}."
    )
    interval = (
        f"That interval already covers {null_name(fit)}."
        if found.effect.covers_zero
        else f"To bring that interval to {null_name(fit)}, {limit} would do."
    )
    finding = Finding(
        f"The E-value is {value}: to explain the adjusted estimate away, an unmeasured confounder would "
        f"need a risk ratio of {value} with both the exposure and the outcome, beyond the covariates.",
        f"{basis} {interval} {found.conversion}".strip(),
    )
    if not 1 + 1e-6 < found.estimate < 1e6:
        return [finding]
    top = 3 * found.estimate
    marks: list[Mark] = []
    for name, colour, each in (
        ("Explains the estimate away", BLUE, found.estimate),
        ("Brings the interval to 1", ORANGE, found.limit),
    ):
        if each > 1:
            ratio = each**2 / (2 * each - 1)  # the bias that two risk ratios of this size can bring
            x = ratio + np.geomspace(ratio * (ratio - 1) / (top - ratio), top - ratio, 80)
            marks += [
                Line(x, ratio * (x - 1) / (x - ratio), colour, name),
                Points([each], [each], colour, size=10),
                Text(each + 0.02 * top, each, numbers.number(each), "above", colour),
            ]
    across, up = (Axis(f"Its risk ratio with the {side}", range=(1, top)) for side in ("exposure", "outcome"))
    title = "How strong an unmeasured confounder must be"
    caption = (
        "A confounder above and to the right of a curve could be strong enough. The dots are the E-values."
    )
    return [finding, Figure(title, (Chart(across, up, marks),), caption)]


def _robustness(estimand: Estimand, found: Robustness) -> list[Block]:
    fit, table, share = estimand.fit, found.covariates, numbers.percent(100 * found.value)
    null = null_name(fit)
    kind = "classical interval" if fit.robust else "interval"
    labels = [fit.data.label(column) for column in table["column"]]
    bias = found.adjusted(table["exposure"].clip(upper=1 - 1e-12).to_numpy(), table["outcome"].to_numpy())
    strong = [label for label, left in zip(labels, bias, strict=True) if left * found.estimate <= 0]
    interval = (
        f"{numbers.percent(100 * found.limit)} would bring the {kind} to {null}."
        if found.limit
        else f"The {kind} already covers {null}."
    )
    beside = (
        f"A confounder with the two partial R² of {strong[0]} would bring the estimate to {null}."
        if strong
        else f"No confounder with the partial R² of a measured covariate would bring the estimate to {null}."
    )
    cells = {
        "Covariate": [capital(label) for label in labels],
        "Partial R² with the exposure": [numbers.percent(100 * each) for each in table["exposure"]],
        "Partial R² with the outcome": [numbers.percent(100 * each) for each in table["outcome"]],
    }
    title = naming(estimand, "The measured covariates")
    caption = "Each line joins the confounders that would leave the estimate written beside it."
    return [
        Finding(
            f"The robustness value is {share}: to bring the estimate for "
            f"{comparison_name(fit, estimand.compared)} to {null}, an unmeasured confounder would have to "
            f"explain {share} of the remaining variance of both the exposure and the outcome.",
            f"{interval} {beside}",
        ),
        Figure("The estimate under an unmeasured confounder", (_contours(fit, found, labels),), caption),
        Table(title, pd.DataFrame(cells), by_term(table), "Each given all other predictors."),
    ]


def _contours(fit: Fit, found: Robustness, labels: list[str]) -> Chart:
    """A contour is where the bias is constant, so it has a formula: R²ʸ = (bias/SE)²(1 − R²ˣ)/(R²ˣ df)."""
    table = found.covariates
    right, top = (
        float(np.clip(max([2.5 * found.value, *1.25 * table[side]]), 0.02, 0.99))
        for side in ("exposure", "outcome")
    )
    furthest = abs(float(found.adjusted(np.array(right), np.array(top))) - found.estimate)
    size = abs(found.estimate)
    marks: list[Mark] = []
    step = size * 2.0 ** np.ceil(np.log2(furthest / 7 / size)) if size else furthest / 7
    for bias in np.union1d(np.arange(step, 0.97 * furthest, step), [size] if size else []):
        product, zero = (bias / found.std_error) ** 2 / found.df, bool(np.isclose(bias, size))
        x = np.geomspace(product / (product + top), right, 60)
        y = product * (1 - x) / x
        colour = ORANGE if zero else GREY
        left = 0.0 if zero else found.estimate - np.sign(found.estimate) * bias
        marks.append(Line(x, y, colour, "No association" if zero else "", 2.5 if zero else 1))
        marks.append(Text(right, y[-1], numbers.number(float(fit.scale.shown(left))), "right", colour, 12))
    hover = [
        f"{label}\n{row.exposure:.1%}, {row.outcome:.1%}"
        for label, row in zip(labels, table.itertuples(), strict=True)
    ]
    marks.append(Points(table["exposure"], table["outcome"], BLUE, "Measured covariate", 10, hover=hover))
    marks.append(Points([found.value], [found.value], ORANGE, "Robustness value", 11, symbol="diamond"))
    places = table[["exposure", "outcome"]].to_numpy() / (right, top)
    named: list[int] = []
    for at in np.argsort(-np.hypot(*places.T))[:_MOST_NAMED]:
        if (np.abs(places[named] - places[at]) > _LABEL_ROOM).any(axis=1).all():
            named.append(at)
            marks.append(Text(places[at, 0] * right, places[at, 1] * top, f" {labels[at]}", "right", BLUE))
    x_axis = Axis("Partial R² with the exposure", range=(-0.02 * right, 1.13 * right), percent=True)
    return Chart(x_axis, Axis("Partial R² with the outcome", range=(-0.04 * top, top), percent=True), marks)

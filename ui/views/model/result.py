"""The Model page's figures, and its section of the report."""

from contextlib import suppress

from engine.analysis import CASE_CONTROL
from engine.errors import CovaryError
from engine.inference.comparison import Comparison, is_curved, readable_comparisons
from engine.inference.exposure_effect import single_figure
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing
from ui.views import effects
from ui.views.blocks import Block, Figure, Help
from ui.views.chart import BLUE, GREY, SKY
from ui.views.comparison import comparison_if_any
from ui.views.interaction.lines import Look, lines
from ui.views.interaction.overview import modified_forest
from ui.views.interaction.question import Question
from ui.views.model import crude_curves, imputation, inference, predictions
from ui.views.model.headline import headline
from ui.views.model.tables import DIGITS, coefficient_table, fit_table
from ui.views.plots import ForestRow

_MOST_IN_FOREST = 40


def predictor_effects(fit: Fit, compared: Comparison | None = None) -> dict[tuple[str, str], Estimate]:
    """Each predictor's comparisons that have an estimate, by column and label. `compared` stands in for the
    default of its own column."""
    found = {}
    for column in fit.spec.predictors:
        with suppress(CovaryError):
            options = readable_comparisons(fit, column)
            if compared and compared.column == column and len(options) < 2:
                options = [compared]
            for each in options:
                with suppress(CovaryError):
                    found[column, each.label] = single_figure(fit, each, strict=False)
    return found


def figures(fit: Fit, compared: Comparison | None, case_control: bool) -> list[Block]:
    """The exposure's curve or its effects by its modifiers, where it has them, and then the forest plot."""
    if compared is None:
        return _forest(fit, None, ())
    column, modifiers = compared.column, fit.spec.partners(compared.column)
    own: list[Block] = []
    if is_curved(fit, column):
        with suppress(CovaryError):  # the headline gives the reason
            own += _curve(fit, compared, case_control)
    if modifiers:
        own += modified_forest(fit, compared)
    return [*own, *_forest(fit, compared, (column, *modifiers) if own or modifiers else ())]


def _curve(fit: Fit, compared: Comparison, case_control: bool) -> list[Block]:
    if modifiers := fit.spec.partners(compared.column):
        question = Question(
            fit, compared, modifiers[0], design="case_control" if case_control else "observational"
        )
        return [lines(question, Look(data=False))]
    drawn = predictions.curve(fit, compared.column, float(compared.low))
    return [block for block in drawn if isinstance(block, Figure)]


def _forest(fit: Fit, compared: Comparison | None, drawn_already: tuple[str, ...]) -> list[Block]:
    exposure = compared and compared.column
    found = [item for item in predictor_effects(fit, compared).items() if item[0][0] not in drawn_already]
    found.sort(key=lambda item: item[0][0] != exposure)
    rows: list[ForestRow] = []
    heading = ForestRow("COVARIATES, NOT EFFECTS")
    for (column, label), estimate in found[:_MOST_IN_FOREST]:
        if compared and column != exposure and rows and heading not in rows and not drawn_already:
            rows.append(heading)
        followed = (column, label) == (exposure, compared and compared.label)
        shade = SKY if column == exposure else GREY
        colour = BLUE if followed or compared is None else shade
        name = f"{fit.data.label(column)}: {label}"
        rows.append(effects.forest_row(fit, name, estimate, colour=colour, summary=followed))
    columns = list(dict.fromkeys(column for (column, _), _ in found))
    caption = []
    if exposure and set(columns) - {exposure}:
        caption.append(
            f"The grey rows are there to adjust the estimate for {fit.data.label(exposure)}. Do not read "
            "them as effects: each would need confounders of its own."
        )
    if len(columns) > 1:
        caption.append("Each predictor is in its own units, so their sizes are not comparable.")
    if curves := [fit.data.label(column) for column in columns if is_curved(fit, column)]:
        caption.append(f"Two values say little of the curve of {listing(curves)}.")
    if any(fit.spec.partners(column) for column in columns):
        caption.append(
            "An effect in an interaction is averaged over the rows of the group named first or, for a "
            "number, over all rows."
        )
    if len(found) > _MOST_IN_FOREST:
        caption.append(f"The first {_MOST_IN_FOREST} of {len(found)} are drawn.")
    title = "The covariates" if drawn_already else "Each predictor's association"
    if exposure and not drawn_already:
        title = f"The association with {fit.data.label(exposure)}"
    title += f", with {effects.ci_level(fit)} confidence intervals"
    if not rows:
        return []
    return [Figure(title, (effects.effect_forest(fit, rows),), " ".join(caption))]


HELP = Help(
    "The estimate is the best single figure; the confidence interval is the range of values "
    "that the data leave plausible. "
    "Read its ends: would either change what you conclude?",
    "A small P value says that the data would be surprising if there were no association. "
    "A large one does not show that there is none.",
    "The covariates' rows are adjusted for everything else in the model, the exposure "
    "included. The model was built for the "
    "exposure, so do not read them as the covariates' own total effects.",
)


def report(study: Study) -> list[Block]:
    fit, analysis = study.fit, study.analysis
    case_control = analysis.design in CASE_CONTROL
    compared = comparison_if_any(study)
    return [
        *study.cached(headline, fit, compared, case_control),
        *(study.cached(crude_curves.figure, found) if (found := crude_curves.by_group(study)) else ()),
        *study.cached(figures, fit, compared, case_control),
        *coefficient_table(fit, study[DIGITS]),
        *fit_table(fit, study.total_rows, study[DIGITS], case_control),
        *study.cached(imputation.report, fit, compared),
        *inference.report(study),
    ]

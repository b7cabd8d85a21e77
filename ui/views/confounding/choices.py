"""The choices and words that the Confounding and Mediation pages share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from engine.analysis import MOST_SEED, Setting
from engine.arrays import Floats, Mask
from engine.confounding.estimand import Estimand
from engine.confounding.marginal_hazard import StandardisedSurvival
from engine.inference.compare import association_test
from engine.inference.comparison import Comparison, is_curved
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.sample import MOST_RESAMPLES
from engine.study import Study
from engine.text import count
from ui.views import effects, numbers
from ui.views.blocks import Block, Note, Table
from ui.views.chart import BLUE, GREEN, GREY, ORANGE, PINK, Axis, Mark
from ui.views.comparison import comparison_name, comparison_title, values_for
from ui.views.effects import capital, effect_cells, outcome_label, outcome_title
from ui.views.plots import bins
from ui.views.wording import adjustment, moment

# Blue and orange are left for the exposure's groups, which are drawn beside these.
CRUDE, ADJUSTED, CONDITIONAL = GREY, GREEN, PINK

# Stored with the time column that it was chosen for, and lapses when that changes.
TIME = Setting[tuple[str, float] | None]("adjustment.time", None)
RESAMPLES = Setting("adjustment.resamples", 1000, 100, MOST_RESAMPLES)
SEED = Setting("adjustment.seed", 1, 0, MOST_SEED)


def follow_up_end(study: Study) -> float | None:
    """Where the user has ended the follow-up that marginal hazard ratios cover."""
    return next(iter(values_for(study, TIME, study.model.outcome.column)), None)


def estimand_title(estimand: Estimand) -> str:
    """`Smoking (yes vs no)`."""
    return comparison_title(estimand.fit, estimand.compared)


def naming(estimand: Estimand, title: str) -> str:
    """A table's or figure's title with the comparison that it follows."""
    return f"{title}: {comparison_name(estimand.fit, estimand.compared)}"


def group_legends(fit: Fit, compared: Comparison) -> list[tuple[str, str]]:
    """The name and colour of each of the two groups, the reference first."""
    label = capital(fit.data.label(compared.column))
    return [(f"{label}: {compared.low_name}", BLUE), (f"{label}: {compared.high_name}", ORANGE)]


def back_to_back(
    fit: Fit, compared: Comparison, sides: Iterable[Mask], places: Floats, edges: Floats
) -> tuple[list[Mark], Axis]:
    """Each group's histogram, the reference downwards."""
    tallest = 0.0
    marks: list[Mark] = []
    for side, (legend, colour), sign in zip(sides, group_legends(fit, compared), (-1, 1), strict=True):
        rows = np.histogram(places[side], edges)[0]
        shares = rows / side.sum()
        tallest = max(tallest, shares.max())
        hover = [f"{legend}\n{count(int(each), 'row')}" for each in rows]
        marks.append(bins(edges, sign * shares, 0.9, colour=colour, name=legend, hover=hover))
    step = next(size for size in (0.01, 0.02, 0.05, 0.1, 0.25, 0.5) if 3 * size >= tallest)
    ticks = {at * step: f"{abs(at) * step:.0%}" for at in range(-3, 4)}
    return marks, Axis("Share of the group", ticks=ticks)


def curve_notes(fit: Fit, compared: Comparison) -> list[Block]:
    """Says that a curved exposure's figures are for two points only, and what the whole curve shows."""
    if not is_curved(fit, compared.column):
        return []
    test = association_test(fit, compared.column)
    text = (
        f"{capital(fit.data.label(compared.column))} enters as a curve. These figures compare two points on "
        f"it ({compared.label}), and other points would give others. The test of the whole curve, "
        f"{adjustment(fit, compared.column)}, has {numbers.p_phrase(test.p_value)}."
    )
    return [Note(text, caution=True)]


def outcome_effect(fit: Fit) -> str:
    """`odds ratio for heart disease`, `difference in mean FEV`."""
    name = effects.effect_name(fit)
    if fit.response.categories:
        return f"{name} for a higher category of {outcome_label(fit)}"
    return f"{name} for {outcome_label(fit)}" if fit.scale.ratio else name


def mean_name(fit: Fit) -> str:
    """What the model predicts: `mean FEV (litres)`, `risk of heart disease`, `mean count of visits`."""
    if fit.family.outcome == "measurement":
        return f"mean {outcome_title(fit)}"
    time = fit.spec.exposure_time
    per = f" per unit of {fit.data.title(time)}" if time else ""
    return f"{fit.scale.mean} of {outcome_label(fit)}{per}"


def figure_of(fit: Fit, value: float) -> str:
    """An estimate alone, as a ratio where the model gives ratios."""
    return numbers.number(float(fit.scale.shown(value)))


def figures_of(fit: Fit, *values: float) -> list[str]:
    """Estimates that a sentence compares, with the digits that tell them apart."""
    shown = fit.scale.shown(np.array(values))
    digits = numbers.telling_digits(lambda each: [numbers.number(value, each) for value in shown])
    return [numbers.number(value, digits) for value in shown]


def marginal_basis(estimand: Estimand) -> str:
    """What a marginal estimate is made from: `standardised risks`."""
    fit = estimand.fit
    if isinstance(estimand, StandardisedSurvival):
        until = f"up to {moment(fit, estimand.time)}"
        return f"standardised survival {until if estimand.ends_early else 'over the whole follow-up'}"
    compared = estimand.compared
    at = "" if compared.per is None else f" at {compared.low_name} and {compared.high_name}"
    return f"standardised {fit.scale.mean}s{at}"


def estimates_table(title: str, fit: Fit, estimates: dict[str, Estimate], caption: str = "") -> Table:
    """Ratios have their coefficient beside them, since changes are measured on that scale."""
    cells, values = effect_cells(fit, estimates, "Estimate")
    if fit.scale.ratio:
        cells.insert(2, "Log ratio", [numbers.number(each.estimate) for each in estimates.values()])
        cells = cells.rename(columns={"SE of log ratio": "SE"})
    return Table(title, cells, values, caption)


def by_term(table: pd.DataFrame) -> pd.DataFrame:
    """An engine table for download."""
    return table.drop(columns="column", errors="ignore").reset_index()

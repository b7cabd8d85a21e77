"""The choices and words that the Confounding and Mediation pages share."""

from dataclasses import dataclass

import pandas as pd

from engine.adjustment.marginal import StandardisedSurvival
from engine.adjustment.measure import Measure
from engine.analysis import MOST_SEED, Setting
from engine.model.contrasts import Estimate
from engine.model.exposure import groups
from engine.model.fit import Fit
from engine.model.resample import MOST_RESAMPLES
from engine.study import Study
from ui.views import numbers
from ui.views.blocks import Table
from ui.views.chart import GREEN, GREY, PINK
from ui.views.effects import capital, effect_cells, outcome_label, outcome_title, variable_label

# Blue and orange are left for the exposure's groups, which are drawn beside these.
CRUDE, ADJUSTED, CONDITIONAL = GREY, GREEN, PINK

# Each value is stored with the column that it was chosen for, and lapses when that changes.
Values = tuple[str, float, float] | None
LEVEL = Setting[str | None]("adjustment.level", None)
VALUES = Setting[Values]("adjustment.values", None)
TIME = Setting[tuple[str, float] | None]("adjustment.time", None)
RESAMPLES = Setting("adjustment.resamples", 1000, 100, MOST_RESAMPLES)
SEED = Setting("adjustment.seed", 1, 0, MOST_SEED)


@dataclass(frozen=True)
class Choices:
    """Which comparison of the exposure is meant; `None` leaves the engine's default."""

    level: str | None
    at: tuple[float, float] | None
    time: float | None


def choices_of(study: Study, exposure: str, values: Setting[Values] = VALUES) -> Choices:
    fit, at, time = study.fit, study[values], study[TIME]
    others = list(groups(fit, exposure))[1:]
    return Choices(
        (study[LEVEL] if study[LEVEL] in others else others[0]) if len(others) > 1 else None,
        (at[1], at[2])
        if at and at[0] == exposure and not others and has_values(fit, exposure, values)
        else None,
        time[1] if time and time[0] == fit.spec.outcome.column else None,
    )


def has_values(fit: Fit, exposure: str, values: Setting[Values] = VALUES) -> bool:
    """Whether the result depends on which two values of the exposure are compared."""
    if groups(fit, exposure):
        return False
    shaped = [each for each in fit.spec.variables if each.column == exposure]
    straight = len(shaped) == 1 and fit.design.layout.coders[shaped[0]].is_straight
    return values != VALUES or not straight or not fit.family.uses_t


def subject(measure: Measure) -> str:
    """`Smoking (yes vs no)`."""
    return f"{capital(measure.fit.data.label(measure.exposure))} ({measure.compared.label})"


def effect_name(fit: Fit) -> str:
    """`odds ratio for heart disease`, `difference in FEV`."""
    if fit.scale.ratio:
        return f"{fit.scale.effect} for {outcome_label(fit)}"
    return f"difference in {variable_label(fit.data, fit.spec.outcome)}"


def mean_name(fit: Fit) -> str:
    """What the model predicts: `mean FEV (litres)`, `risk of heart disease`, `mean count of visits`."""
    if fit.family.uses_t:
        return f"mean {outcome_title(fit)}"
    time = fit.spec.exposure_time
    per = f" per unit of {fit.data.title(time)}" if time else ""
    return f"{fit.scale.mean} of {outcome_label(fit)}{per}"


def figure_of(fit: Fit, value: float) -> str:
    """An estimate alone, as a ratio where the model gives ratios."""
    return numbers.number(float(fit.scale.shown(value)))


def marginal_basis(measure: Measure) -> str:
    """What a marginal estimate is made from: `standardised risks`."""
    fit = measure.fit
    if isinstance(measure, StandardisedSurvival):
        unit = fit.data.units.get(fit.spec.outcome.column)
        time = f"{measure.time:,.6g}"
        return f"standardised survival at {f'{time} {unit}' if unit else f'time {time}'}"
    compared = measure.compared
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

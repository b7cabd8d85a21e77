"""The crude and the adjusted model, drawn together."""

import numpy as np
import pandas as pd

from engine.analysis import CASE_CONTROL, Setting
from engine.arrays import Floats
from engine.confounding.change_in_estimate import ChangeInEstimate
from engine.confounding.curves import end_models, mean_curve, relative_curve, survival_curves
from engine.confounding.estimand import Estimand
from engine.confounding.marginal_hazard import StandardisedSurvival
from engine.confounding.scope import averaged_over
from engine.inference.adjusted import median_time
from engine.inference.comparison import group_rows
from engine.model.fit import Fit
from ui.views import numbers
from ui.views.blocks import Figure, prose
from ui.views.chart import MOST_POINTS, Axis, Band, Chart, Dash, Line, Mark, Points, Rule, thinning_note
from ui.views.confounding.choices import ADJUSTED, CRUDE, group_legends, mean_name
from ui.views.effects import LIMITS, capital, ci_level, column_axis, effect_title, outcome_title
from ui.views.labels import wrapped
from ui.views.plots import categories, scatter, uprights

AGAINST = Setting[str | None]("confounding.against", None)
_STYLES: tuple[tuple[str, str, Dash], ...] = (("Crude", CRUDE, "dash"), ("Adjusted", ADJUSTED, "solid"))
_TITLE = "Crude (dashed) and adjusted (solid)"
_HEIGHT = 305
_MOST_LEVELS = 20


def against_options(change: ChangeInEstimate) -> list[str]:
    """The covariates that the exposure groups' lines can be drawn against, the most influential first."""
    fit, table = change.conditional.fit, change.covariates
    if not (_has_means(change) and fit.groups(change.conditional.exposure)):
        return []
    columns = table["column"].iloc[np.argsort(-table["change"].abs().to_numpy(float), kind="stable")]
    return [column for column in columns if len(fit.groups(column)) <= _MOST_LEVELS]


def _has_means(change: ChangeInEstimate) -> bool:
    return change.conditional.fit.supports("means") and change.design not in CASE_CONTROL


def lines(change: ChangeInEstimate, against: str | None) -> Figure | None:
    """The crude and adjusted lines; `None` for exposure groups with no standardised means or survival, or
    with no covariate to draw them against."""
    estimand = change.conditional
    if isinstance(change.judged, StandardisedSurvival):
        return _survival(change.judged)
    if not estimand.fit.groups(estimand.exposure):
        return _along_exposure(estimand, _has_means(change))
    options = against_options(change)
    return _along_covariate(estimand, against if against in options else options[0]) if options else None


def _mean_axis(fit: Fit) -> Axis:
    if fit.family.outcome == "measurement":
        return Axis(wrapped(capital(outcome_title(fit)), 36))
    return Axis(wrapped(capital(mean_name(fit)), 36), percent=fit.scale.mean == "risk")


def _grid(fit: Fit, values: pd.Series) -> Floats:
    """Where to work out a curve: at fewer points if it is straight, or if each is costly."""
    straight = fit.supports("means") and fit.link.identity and len(fit.spec.terms) == len(fit.spec.predictors)
    size = 9 if fit.n > 200_000 or (straight and fit.layout.coder(str(values.name)).is_straight) else 21
    return np.unique(np.linspace(values.min(), values.max(), size))


def _band(x: Floats, curve: pd.DataFrame, colour: str, name: str, dash: Dash = "solid") -> list[Mark]:
    band = Band(x, curve["conf_low"], curve["conf_high"], colour)
    return [band, Line(x, curve["estimate"], colour, name, dash=dash)]


def _along_exposure(estimand: Estimand, means: bool) -> Figure:
    fit, column = estimand.fit, estimand.exposure
    x, label = _grid(fit, fit.frame[column]), fit.data.label(column)
    dots = means and fit.family.outcome == "measurement"
    marks: list[Mark] = [scatter(fit.frame[column].to_numpy(), fit.response.y, fit.rows)] if dots else []
    # The dashed line goes on top, so that it shows where the two coincide.
    for model, (name, colour, dash) in reversed(list(zip(end_models(estimand), _STYLES, strict=True))):
        if means:
            curve = mean_curve(estimand, model, [{column: value} for value in x])
        else:
            curve = fit.scale.shown(relative_curve(estimand, model, x)[LIMITS])
        marks += _band(x, curve, colour, name, dash)
    if means:
        y = _mean_axis(fit)
    else:
        y = Axis(wrapped(f"{effect_title(fit)} against {estimand.compared.low_name}", 36), fit.scale.ratio)
        marks.append(Rule("y", fit.scale.null))
    caption = (
        f"The crude line follows {label} together with whatever goes with it. The adjusted line holds the "
        f"covariates fixed. Bands are {ci_level(fit)} intervals."
    )
    chart = Chart(column_axis(fit, column), y, marks, height=_HEIGHT)
    return Figure(_TITLE, (chart,), prose(caption, thinning_note(fit.n) if dots else ""))


def _along_covariate(estimand: Estimand, column: str) -> Figure:
    fit, compared, values = estimand.fit, estimand.compared, estimand.fit.frame[column]
    crude, levels = end_models(estimand)[0], fit.groups(column)
    marks: list[Mark] = []
    sides = zip((compared.low, compared.high), group_legends(fit, compared), strict=True)
    dots = fit.family.outcome == "measurement" and not levels
    ends = (-0.4, len(levels) - 0.6) if levels else (values.min(), values.max())
    for (value, (legend, colour)), nudge in zip(sides, (-0.08, 0.08), strict=True):
        rows = group_rows(fit, compared.column, value)
        grid = list(levels.values()) if levels else list(_grid(fit, values[rows]))
        curve = mean_curve(estimand, fit, [{compared.column: value, column: each} for each in grid])
        level = mean_curve(estimand, crude, [{compared.column: value}])["estimate"].iloc[0]
        if dots:
            most = max(200, int(MOST_POINTS * rows.mean()))
            marks.insert(
                0, scatter(values[rows].to_numpy(), fit.response.y[rows], fit.rows[rows], colour, most=most)
            )
        if levels:
            x = np.arange(len(levels)) + nudge
            bars = uprights(x, curve["conf_low"], curve["conf_high"], colour, width=1.5)
            marks += [bars, Points(x, curve["estimate"], colour, legend, 10, symbol="square")]
        else:
            marks += _band(np.array(grid), curve, colour, legend)
        marks.append(Line(ends, [level, level], colour, "", 2, "dash"))
    title, label = capital(fit.data.title(column)), fit.data.label(column)
    across = categories(list(levels), title) if levels else Axis(title)
    chart = Chart(across, _mean_axis(fit), marks, height=_HEIGHT)
    over = averaged_over(fit, compared, estimand.rows)
    others = f"Other covariates are averaged over {over}, so the lines need not follow the data."
    caption = prose(
        "The gap between the dashed lines is the crude comparison. The gap between the "
        f"{'squares' if levels else 'solid lines'} compares the groups at the same {label}, with "
        f"{ci_level(fit)} intervals.",
        others if len(estimand.covariates) > 1 else "",
        thinning_note(fit.n) if dots else "",
    )
    return Figure(_TITLE.replace("solid", "squares") if levels else _TITLE, (chart,), caption)


def _survival(estimand: StandardisedSurvival) -> Figure:
    fit, compared, time = estimand.fit, estimand.compared, estimand.fit.response.time
    assert time is not None
    last = min(time[group_rows(fit, compared.column, value)].max() for value in (compared.low, compared.high))
    quoted = min(median_time(fit), last)
    times = np.union1d(np.linspace(0, last, 60 if fit.n < 50_000 else 12), [quoted])
    crude, adjusted = survival_curves(estimand, times)
    marks: list[Mark] = [Rule("x", estimand.time, "The marginal ratio ends")] if estimand.ends_early else []
    for place, (legend, colour) in enumerate(group_legends(fit, compared)):
        marks += [
            Line(times, adjusted[place], colour, legend),
            Line(times, crude[place], colour, "", 2, "dash"),
        ]
    at = int(np.searchsorted(times, quoted))
    before, after = (
        " against ".join(numbers.percent(100 * each) for each in curves[::-1, at])
        for curves in (crude, adjusted)
    )
    x = column_axis(fit, fit.spec.outcome.column)
    chart = Chart(x, Axis("Survival", percent=True), marks, height=_HEIGHT)
    caption = (
        f"At time {quoted:,.6g}, survival by {fit.data.label(compared.column)} ({compared.label}) is "
        f"{before} crude, and {after} adjusted. All the curves are from the models. The solid ones give "
        f"both groups the covariates of {averaged_over(fit, compared, estimand.rows)}."
    )
    return Figure(_TITLE, (chart,), caption)

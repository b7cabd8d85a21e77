"""Kaplan–Meier curves with numbers at risk, beside a Cox model's adjusted curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine.arrays import Mask
from engine.errors import CovaryError
from engine.inference.adjusted import adjusted_survival
from engine.inference.comparison import group_rows, groups
from engine.inference.survival import kaplan_meier, median_survival
from engine.model.fit import Fit
from engine.model.shapes import interval_names
from engine.text import listing
from ui.views import effects, numbers
from ui.views.blocks import Block, Figure, Finding, Table
from ui.views.chart import PALETTE, Axis, Band, Chart, Line, Mark, colour
from ui.views.model.standardising import Standardising

_MOST_STEPS = 400


def curves_chart(fit: Fit, curves: Mapping[str, pd.DataFrame], title: str = "") -> Chart:
    marks: list[Mark] = []
    for place, (name, curve) in enumerate(curves.items()):
        curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _MOST_STEPS).astype(int))]
        time = np.r_[0, curve.index]
        value, low, high = (np.r_[1, curve[part]] for part in ("estimate", "conf_low", "conf_high"))
        if curve["conf_low"].notna().any():
            marks.append(Band(time, low, high, colour(place), opacity=0.13, step=True))
        marks.append(Line(time, value, colour(place), name, step=True))
    assert fit.response.time is not None
    span = (0.0, 1.02 * float(fit.response.time.max()))
    x = Axis(effects.capital(fit.data.title(fit.spec.outcome.column)), range=span)
    return Chart(
        x, Axis(f"Free of {effects.outcome_label(fit)}", range=(0, 1.02), percent=True), marks, title
    )


def _row_groups(fit: Fit, variable: str) -> dict[str, Mask]:
    """A predictor's groups, or the thirds of a number."""
    if named := groups(fit, variable):
        return {name: group_rows(fit, variable, value) for name, value in named.items()}
    values = fit.frame[variable].to_numpy()
    cuts = np.unique(np.quantile(values, [1 / 3, 2 / 3]))
    places = np.searchsorted(cuts, values)
    return {
        name: places == at for at, name in enumerate(interval_names(cuts.tolist())) if (places == at).any()
    }


def curves(asked: Standardising) -> list[Block]:
    fit, variable = asked.fit, asked.column
    time, event, label = fit.response.time, fit.response.y, fit.data.label(variable)
    assert time is not None
    rows = _row_groups(fit, variable)
    if len(rows) > len(PALETTE):
        raise CovaryError(
            f"{variable} has {len(rows)} levels; survival curves are drawn for up to {len(PALETTE)}."
        )
    survey, level = fit.sample.survey, fit.spec.confidence
    crude = {
        name: kaplan_meier(time[within], event[within], level, survey.weights[within] if survey else None)
        for name, within in rows.items()
    }
    bandless = " The observed curves are weighted too, and have no bands." if survey else ""
    if fit.spec.cluster and not survey:
        crude = {name: curve.assign(conf_low=np.nan, conf_high=np.nan) for name, curve in crude.items()}
        bandless = " The observed curves have no bands, which would take the rows as independent."
    table = adjusted_survival(fit, variable, rows=asked.rows, at=asked.at)
    named = {value: name for name, value in groups(fit, variable).items()}
    adjusted = {
        named.get(value, value if isinstance(value, str) else f"{value:.4g}"): table.loc[value]
        for value in table.index.unique(0)
    }
    charts = (
        curves_chart(fit, crude, "As observed (Kaplan–Meier)"),
        curves_chart(fit, adjusted, "Adjusted (from the model)"),
    )
    medians, unit = [], fit.data.units.get(fit.spec.outcome.column, "")
    for name, curve in crude.items():
        median = median_survival(curve)
        medians.append(f"{'not reached' if np.isnan(median) else f'{median:,.5g} {unit}'.strip()} ({name})")
    size = 10 ** np.floor(np.log10(max(time.max(), 1e-9) / 7))
    step = next(size * each for each in (1, 2, 5, 10) if size * each * 7.5 >= time.max())
    at_risk = {
        f"{at:,g}": [f"{(time[within] >= at).sum():,}" for within in rows.values()]
        for at in np.arange(0, time.max() + step / 100, step)
    }
    events = [f"{event[within].sum():,.0f}" for within in rows.values()]
    return [
        Finding(
            f"By {label}, the observed median time to {effects.outcome_label(fit)} is {listing(medians)}.",
            "These medians are not adjusted for anything.",
        ),
        Figure(
            f"Survival by {label}",
            charts,
            f"Bands are pointwise {numbers.level(fit.spec.confidence)} intervals. "
            f"Adjusted curves set {label} to each value in turn. {asked.method}{bandless}",
        ),
        Table(
            "Numbers at risk, by time",
            pd.DataFrame({effects.capital(label): list(rows), **at_risk, "Events": events}),
        ),
    ]

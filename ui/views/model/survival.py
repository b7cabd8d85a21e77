"""The curves of survival, or of cumulative incidence, that a Cox model predicts."""

from collections.abc import Mapping

import pandas as pd

from engine.errors import CovaryError
from engine.inference.adjusted import adjusted_survival
from engine.model.fit import Fit
from ui.views import effects
from ui.views.blocks import Block, Figure, prose
from ui.views.chart import PALETTE, Axis, Band, Chart, Line, Mark, colour
from ui.views.model.competing import risk_source
from ui.views.model.standardising import Standardising


def curves_chart(fit: Fit, curves: Mapping[str, pd.DataFrame]) -> Chart:
    marks: list[Mark] = []
    for place, (name, curve) in enumerate(curves.items()):
        time, value = curve.index.to_numpy(), curve["estimate"].to_numpy()
        low, high = (curve[part].to_numpy() for part in ("conf_low", "conf_high"))
        marks.append(Band(time, low, high, colour(place), opacity=0.13, step=True))
        marks.append(Line(time, value, colour(place), name, step=True))
    assert fit.response.time is not None
    first = fit.response.origin
    span = (first, first + 1.02 * float(fit.response.time.max() - first))
    x = effects.column_axis(fit, fit.spec.outcome.column, range=span)
    if fit.response.competing is None:
        return Chart(x, Axis(f"Free of {effects.outcome_label(fit)}", range=(0, 1.02), percent=True), marks)
    top = min(1.5 * pd.concat(curves)["estimate"].max(), 1.02)
    y = Axis(f"Cumulative incidence of\n{effects.outcome_label(fit)}", range=(0, top or 1), percent=True)
    return Chart(x, y, marks)


def curves(asked: Standardising) -> list[Block]:
    fit, variable, label = asked.fit, asked.column, asked.fit.data.label(asked.column)
    if (size := len(asked.at or fit.groups(variable))) > len(PALETTE):
        raise CovaryError(f"That makes {size} curves of {variable}; up to {len(PALETTE)} are drawn.")
    table = adjusted_survival(fit, variable, rows=asked.rows, at=asked.at)
    adjusted = {asked.name_of(value): table.loc[value] for value in table.index.unique(0)}
    origin = fit.response.origin
    caption = prose(
        f"From the model, with {label} set to each value in turn. {asked.method}",
        f"Bands are pointwise {effects.ci_level(fit)} intervals.",
        f"They are for people who are free of the event at {origin:,g}, the first start." if origin else "",
        risk_source(fit),
    )
    return [Figure(f"Adjusted {fit.scale.mean} by {label}", (curves_chart(fit, adjusted),), caption)]

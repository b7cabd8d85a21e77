"""Predictions for subjects whose values the user types in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.analysis import Analysis, Setting
from engine.errors import CovaryError
from engine.inference.comparison import Value, typical_values
from engine.inference.predict import Prediction, extrapolations, predict
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing, plain
from ui.views import effects, numbers
from ui.views.blocks import Block, Figure, Finding, Table, cautions, prose
from ui.views.chart import PALETTE
from ui.views.model import categories, survival
from ui.views.model.competing import risk_source
from ui.views.model.predictions import check_risks, measure, shared_places, with_unit
from ui.views.plots import ForestRow, forest

Values = tuple[tuple[str, Value], ...]
MOST = len(PALETTE)
COUNT = Setting("predictions.subjects", 1, 1, MOST)
_SUFFIXES = ["", *map(str, range(2, MOST + 1))]
VALUES = [Setting[Values](f"predictions.subject{suffix}", ()) for suffix in _SUFFIXES]
STRATA = [Setting[str | None](f"predictions.stratum{suffix}", None) for suffix in _SUFFIXES]


class Subject(NamedTuple):
    values: Values
    stratum: str | None


def choices(fit: Fit, column: str) -> dict[str, Value]:
    """The values that a subject can have, where they are few; a number cut into categories is still typed."""
    return {} if fit.layout.coder(column).knots else fit.groups(column)


def in_force(study: Study, place: int) -> Subject:
    """A typed-in subject, with typical values wherever none is stored or it no longer applies."""
    fit = study.fit
    values, typed = dict(study.cached(typical_values, fit)), dict(study[VALUES[place]])
    for column, typical in values.items():
        stored, named = typed.get(column), choices(fit, column)
        applies = stored in named.values() if named else isinstance(stored, int | float)
        if applies:
            values[column] = typed[column]
        elif not named:
            values[column] = float(f"{typical:.4g}")
    names, stratum = fit.response.stratum_names, study[STRATA[place]]
    return Subject(tuple(values.items()), stratum if stratum in names else next(iter(names), None))


def keeping(places: Sequence[int], analysis: Analysis) -> Analysis:
    """With the subjects now at these places, in this order. A place that is given twice makes a copy."""
    new = analysis.with_setting(COUNT, len(places))
    for place, (values, stratum) in enumerate(zip(VALUES, STRATA, strict=True)):
        is_kept = place < len(places)
        new = new.with_setting(values, analysis[VALUES[places[place]]] if is_kept else ())
        new = new.with_setting(stratum, analysis[STRATA[places[place]]] if is_kept else None)
    return new


def _predicted(fit: Fit, who: Subject, time: float | None) -> Prediction:
    found = predict(fit, dict(who.values), time, who.stratum)
    check_risks(fit, [found.estimate])
    return replace(found, conf_high=min(found.conf_high, 1)) if fit.scale.mean == "risk" else found


def _alone(fit: Fit, who: Subject, time: float | None, per: float) -> list[Block]:
    found, level = _predicted(fit, who, time), effects.ci_level(fit)
    name, factor, unit = measure(fit, time, per)
    value, low, high = numbers.matched(
        found.estimate * factor, found.conf_low * factor, found.conf_high * factor
    )
    detail = risk_source(fit)
    if np.isfinite(found.pred_low):
        detail = (
            "The interval is for the average of all such subjects. "
            f"One of them would lie between {numbers.number(found.pred_low)} "
            f"and {numbers.number(found.pred_high)} ({level} prediction interval, assuming normal "
            "residuals of constant variance)."
        )
    if np.isfinite(found.arithmetic_mean):
        detail += f" The arithmetic mean, by Duan's smearing, is {numbers.number(found.arithmetic_mean)}."
    text = f"For this subject, the {name} is {with_unit(value, unit)} ({level} CI {low} to {high})."
    blocks: list[Block] = [Finding(text, detail), *cautions(found.notes)]
    if found.curve is not None:
        blocks.append(
            Figure(f"This subject's {fit.scale.mean}", (survival.curves_chart(fit, {"": found.curve}),))
        )
    return blocks


def _described(fit: Fit, named: dict[str, Subject]) -> Table:
    """The subjects' values, with a row for each variable, so that many need no more width."""
    shown = {}
    for name, who in named.items():
        said = {}
        for column, value in who.values:
            words = {each: words for words, each in choices(fit, column).items()}
            said[effects.capital(fit.data.title(column))] = words.get(value) or plain(value)
        shown[effects.capital(name)] = said | ({"Stratum": who.stratum} if who.stratum else {})
    cells = pd.DataFrame(shown).reset_index(names="Variable")
    return Table("The subjects", cells, cells)


def _side_by_side(fit: Fit, found: dict[str, Prediction], time: float | None, per: float) -> list[Block]:
    what, factor, unit = measure(fit, time, per)
    level = effects.ci_level(fit)
    parts = ("estimate", "conf_low", "conf_high", "pred_low", "pred_high", "arithmetic_mean")
    exact = factor * pd.DataFrame(
        [[getattr(each, part) for part in parts] for each in found.values()], list(found), parts
    ).dropna(axis=1, how="all")
    places = shared_places(exact["estimate"].to_numpy())
    text = exact.map(lambda value: numbers.fixed(value, places))
    title = effects.capital(f"predicted {what}" + (f" ({unit})" if unit else ""))
    intervals = text["estimate"] + " (" + text["conf_low"] + " to " + text["conf_high"] + ")"
    cells = {"Subject": text.index.map(effects.capital), f"{title}, with {level} CI": intervals}
    caption = risk_source(fit)
    if "pred_low" in text:
        cells[f"{level} prediction interval"] = text["pred_low"] + " to " + text["pred_high"]
        caption = prose(
            "The CI is for the average of all such subjects. The prediction interval is for one of them,",
            "assuming normal residuals of constant variance.",
        )
    if "arithmetic_mean" in text:
        cells["Arithmetic mean, by Duan's smearing"] = text["arithmetic_mean"]
    said = [f"{with_unit(value, unit)} for {name}" for name, value in text["estimate"].items()]
    rows = [
        replace(ForestRow(effects.capital(name), *exact.loc[name].iloc[:3]), text=intervals[name])
        for name in found
    ]
    curves = {name: each.curve for name, each in found.items() if each.curve is not None}
    figure = Figure(title, (forest(rows, title, False, null=False),))
    if curves:
        figure = Figure(f"The subjects' {fit.scale.mean}", (survival.curves_chart(fit, curves),))
    return [
        Finding(f"The {what} is {listing(said, MOST)}."),
        figure,
        Table(title, pd.DataFrame(cells), exact.reset_index(names="subject"), caption),
    ]


def blocks(fit: Fit, everyone: tuple[Subject, ...], time: float | None, per: float) -> list[Block]:
    ordered = fit.supports("category_probabilities")
    if len(everyone) == 1:
        (who,) = everyone
        return categories.subject(fit, who.values) if ordered else _alone(fit, who, time, per)
    named = {f"subject {number}": who for number, who in enumerate(everyone, 1)}
    found, notes = {}, []
    for name, who in named.items():
        notes += [f"For {name}, {note}" for note in extrapolations(fit, dict(who.values))]
        if not ordered:
            try:
                found[name] = _predicted(fit, who, time)
            except CovaryError as refusal:
                notes.append(f"{effects.capital(name)} is left out. {refusal}")
    if ordered:
        result = categories.subjects(fit, {name: dict(who.values) for name, who in named.items()})
    else:
        result = _side_by_side(fit, found, time, per) if found else []
    return [*result[:1], *cautions(notes), *result[1:], _described(fit, named)]

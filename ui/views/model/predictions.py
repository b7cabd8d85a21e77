"""Adjusted means, risks and rates, and dose-response curves."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from engine.analysis import CASE_CONTROL, Setting
from engine.arrays import Floats
from engine.errors import CovaryError
from engine.inference.adjusted import adjusted_contrasts, adjusted_means, checked_time
from engine.inference.comparison import is_curved, typical_values
from engine.inference.predict import dose_response
from engine.inference.term_tests import joint_test
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing
from ui.views import effects, numbers, wording
from ui.views.blocks import Block, Figure, Finding, Table, cautions
from ui.views.chart import GREY, Axis, Band, Chart, Line, Mark, Points, Rule, cut_note, thinned
from ui.views.comparison import comparison_of
from ui.views.confounding.choices import outcome_effect
from ui.views.model import categories, survival
from ui.views.model.competing import risk_source
from ui.views.model.standardising import Standardising, standardising
from ui.views.plots import ForestRow, forest

VARIABLE = Setting[str | None]("predictions.variable", None)
TIME = Setting[float | None]("predictions.time", None)
PER = Setting[float | None]("predictions.rate_per", None, 1e-9)
REFERENCE = Setting[tuple[tuple[str, float], ...]]("predictions.reference", ())

_MOST_SAID, _MOST_DRAWN = 6, 40

NO_RISKS = "A case-control study gives no risks or predictions: its sampling fixes the share of cases."


def default_per(fit: Fit) -> float:
    """The power of ten of exposure time that makes the overall rate 1 or more."""
    if fit.response.offset is None:
        return 1.0
    time_per_event = np.exp(fit.response.offset).sum() / np.nansum(fit.response.y)
    return float(10 ** max(np.ceil(np.log10(time_per_event)), 0))


def time_in_force(fit: Fit, stored: float | None) -> float | None:
    """A Cox model's stored time, if it lies within follow-up; else the median."""
    if fit.response.time is None:
        return None
    is_within = stored is not None and fit.response.origin <= stored <= fit.response.time.max()
    return checked_time(fit, stored if is_within else None)


def measure(fit: Fit, time: float | None, per: float) -> tuple[str, float, str]:
    """What a prediction is called, what to multiply it by, and its unit."""
    name, outcome, timed = fit.scale.mean, effects.outcome_label(fit), fit.spec.exposure_time
    if timed:
        at_risk = fit.data.units.get(timed) or fit.data.label(timed)
        return f"rate of {outcome}", per, f"per {per:,.12g} {at_risk}"
    if fit.supports("survival"):
        assert time is not None
        what = "survival at" if fit.response.competing is None else f"{name} of {outcome} by"
        since = f" (from {fit.response.origin:,g})" if fit.response.origin else ""
        return f"{what} {wording.moment(fit, time)}{since}", 100, "%"
    if name == "risk":
        return f"risk of {outcome}", 100, "%"
    what = f"{name} {outcome}" if fit.family.outcome == "measurement" else f"{name} of {outcome}"
    return what, 1, fit.data.units.get(fit.spec.outcome.column, "")


def with_unit(text: str, unit: str) -> str:
    return text + unit if unit == "%" else f"{text} {unit}".strip()


def shared_places(values: Floats) -> int:
    """Decimals for three digits of the largest value, and up to two more to show how the values differ."""
    known = values[np.isfinite(values)]
    usual = numbers.decimals(float(np.abs(known).max(initial=0)))
    return int(np.clip(numbers.decimals(float(np.ptp(known)), 2) if len(known) else 0, usual, usual + 2))


def check_risks(fit: Fit, risks: Iterable[float]) -> None:
    """Nothing keeps a model of risk ratios below 100%."""
    impossible = [risk for risk in risks if risk < 0 or risk > 1]
    if fit.scale.mean == "risk" and impossible:
        raise CovaryError(
            f"The model predicts {numbers.percent(100 * max(impossible))} here, which no risk can be. A "
            f"model of {fit.scale.effect}s does not suit such risks. Predict them with a logistic model.",
            column=fit.spec.outcome.column,
            ways_out=("suggested_family",),
        )


def means(asked: Standardising, time: float | None, per: float) -> list[Block]:
    fit, variable = asked.fit, asked.column
    table, label = adjusted_means(fit, variable, asked.at, time, asked.rows), fit.data.label(variable)
    name, factor, unit = measure(fit, time, per)
    check_risks(fit, table["estimate"])
    labels = [asked.name_of(value) for value in table.index]
    limits = (table[effects.LIMITS] * factor).to_numpy()
    rows = [ForestRow(text, *row) for text, row in zip(labels, limits, strict=True)]
    title = effects.capital(f"adjusted {name}" + (f" ({unit})" if unit else ""))
    where = "({})" if fit.groups(variable) else "at {}"
    values = limits[:, 0]
    places = shared_places(values)
    said = [
        f"{with_unit(numbers.fixed(value, places), unit) if np.isfinite(value) else 'unknown'} "
        + where.format(wording.value_label(fit, variable, at))
        for at, value in zip(labels, values, strict=True)
    ]
    if len(said) > _MOST_SAID:
        ends = (labels[0], labels[-1]) if asked.at else (asked.compared.low_name, asked.compared.high_name)
        said = [said[labels.index(end)] for end in ends]
        said[-1] += f"; the table has all {len(labels)} {'values' if asked.at else 'levels'}"
    finding = Finding(f"With {label} set to each value in turn, the {name} is {listing(said)}.", asked.detail)
    heads = [effects.capital(fit.data.title(variable)), f"{title}, with {effects.ci_level(fit)} CI"]
    texts = [[numbers.fixed(each, places) for each in row] for row in limits]
    intervals = [
        "{} ({} to {})".format(*text) if np.isfinite(value) else "no estimate"
        for text, value in zip(texts, values, strict=True)
    ]
    cells = pd.DataFrame(zip(labels, intervals, strict=True), columns=heads)
    exact = table.drop(columns=["statistic", "p_value"]) * factor
    chart = forest(rows[:_MOST_DRAWN], title, False, null=False)
    return [
        finding,
        *cautions(asked.notes),
        Figure(f"{title}, by {label}", (chart,), cut_note(len(rows), _MOST_DRAWN, "levels")),
        Table(title, cells, exact.reset_index(allow_duplicates=True)),
        *(_contrasts(asked, time, factor, unit) if fit.supports("risk_contrasts") and labels[1:] else []),
    ]


def _contrasts(asked: Standardising, time: float | None, factor: float, unit: str) -> list[Block]:
    fit, variable = asked.fit, asked.column
    table, rows = adjusted_contrasts(fit, variable, asked.at, time, asked.rows), []
    for label in table.index.unique("comparison"):
        difference, ratio = (Estimate.of(table.loc[label, kind]) for kind in ("difference", "ratio"))
        spread = difference.times(factor).with_limits
        rows.append((label, numbers.interval(*spread), numbers.interval(*ratio.with_limits, True)))
    what = "Rate" if fit.spec.exposure_time else "Count"
    if unit == "%":
        what = "Risk"
    in_units = {"%": ", percentage points", "": ""}.get(unit, f" {unit}")
    level, heading = effects.ci_level(fit), effects.capital(fit.data.label(variable))
    heads = [heading, f"{what} difference{in_units} ({level} CI)", f"{what} ratio ({level} CI)"]
    caption = f"Risks of the event by time {time:,g}. {risk_source(fit)}".strip() if time is not None else ""
    title = f"Standardised {what.lower()} differences and ratios"
    return [Table(title, pd.DataFrame(rows, columns=heads), table.reset_index(), caption)]


def has_curve(fit: Fit, variable: str) -> bool:
    return fit.data.kinds[variable] == "numeric" and fit.frame[variable].nunique() > 2


def reference_in_force(study: Study, fit: Fit, variable: str) -> float | None:
    """The value typed, or else the one that the study's comparison starts from; `None` is the median."""
    values, usual = fit.frame[variable], _compared_from(study, variable)
    offered = (dict(study[REFERENCE]).get(variable), usual)
    return next((each for each in offered if each is not None and values.min() <= each <= values.max()), None)


def _compared_from(study: Study, variable: str) -> float | None:
    return float(comparison_of(study).low) if variable == study.analysis.exposure else None


def curve(fit: Fit, variable: str, reference: float | None) -> list[Block]:
    table, label = dose_response(fit, variable, reference), fit.data.label(variable)
    reference, x = table.attrs["reference"], table.index.to_numpy()
    value, low, high = effects.shown_columns(fit, table)
    step, observed = bool(fit.layout.coder(variable).levels), fit.frame[variable].dropna().to_numpy()
    rug = fit.frame[variable].dropna().iloc[thinned(observed, most=400)]
    floor = np.nanmin(np.r_[low, fit.scale.null])
    marks: list[Mark] = [
        Rule("y", fit.scale.null),
        Band(x, low, high, step=step),
        Line(x, value, step=step),
        Points([reference], [fit.scale.null], size=10, symbol="diamond", hover=["reference"]),
        Points(
            rug.to_numpy(), np.full(len(rug), floor), GREY, size=4, opacity=0.3, rows=rug.index.to_numpy()
        ),
    ]
    chart = Chart(effects.column_axis(fit, variable), Axis(effects.effect_title(fit), fit.scale.ratio), marks)
    ends = [x[np.abs(x - end).argmin()] for end in np.quantile(observed, [0.1, 0.9])]
    said = [
        f"{effects.effect_text(fit, Estimate.of(table.loc[end]))} at {numbers.position(end)}"
        for end in ends
        if table.loc[end, "std_error"] > 0  # not at the reference, nor in its category
    ]
    held = [
        f"{fit.data.label(name)} at {at if isinstance(at, str) else numbers.position(at)}"
        for name, at in typical_values(fit, fit.spec.partners(variable)).items()
    ]
    caption = (
        f"The band is the {effects.ci_level(fit)} interval, and the dots beneath show where the data lie. "
        f"The diamond marks the reference, {numbers.position(reference)}."
    )
    if is_straight := fit.layout.coder(variable).is_straight:
        caption += " The model assumes a straight line, so the figure cannot show a bend."
    if held:
        caption += f" With {listing(held)}."
    adjusted = wording.adjusted_for(fit, [variable, *fit.spec.partners(variable)])
    condition = "".join(f", {words}" for words in (held and f"with {listing(held)}", adjusted) if words)
    finding = Finding(
        f"Compared with {label} at {numbers.position(reference)}, the {outcome_effect(fit)} is "
        f"{listing(said) or 'as in the figure'}{condition}."
    )
    test = joint_test(fit, fit.spec.terms_with(variable)) if is_curved(fit, variable) else None
    if test and np.isfinite(test.p_value):
        related = wording.related(fit, test.p_value)
        lead = f"As a whole curve, {label} is {related} to {effects.outcome_label(fit)}"
        finding = Finding(f"{lead} ({effects.joint_phrase(test)}).", finding.text)
    title = f"{'Fitted line' if is_straight else 'Dose-response curve'} of {label}"
    return [finding, Figure(title, (chart,), caption)]


def report(study: Study) -> list[Block]:
    fit, analysis = study.fit, study.analysis
    variable = study[VARIABLE] if study[VARIABLE] in fit.spec.predictors else analysis.exposure
    if variable is None:
        return []
    blocks: list[Block] = []
    if analysis.design not in CASE_CONTROL and fit.supports("predictions"):
        asked = standardising(study, variable)
        blocks += study.cached(means, asked, time_in_force(fit, study[TIME]), study[PER] or default_per(fit))
        if fit.supports("survival"):
            blocks += study.cached(survival.curves, asked)
    if analysis.design not in CASE_CONTROL and fit.supports("category_probabilities"):
        blocks += study.cached(categories.adjusted, standardising(study, variable))
    if has_curve(fit, variable) and not fit.layout.coder(variable).is_straight:
        reference = reference_in_force(study, fit, variable)
        # The model's own section draws a curved exposure already.
        drawn = variable == analysis.exposure and is_curved(fit, variable) and not analysis.modifiers
        if not (drawn and reference == _compared_from(study, variable)):
            blocks += curve(fit, variable, reference)
    return blocks


def require_predictions(study: Study) -> None:
    if not study.fit.supports("category_probabilities"):
        study.fit.require("predictions")
    if study.analysis.design in CASE_CONTROL:
        raise CovaryError(NO_RISKS)

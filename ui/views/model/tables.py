"""A model's tables: its coefficients, in figures and in words, and its fit."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.model.fit import PER_PARAMETER, Fit
from engine.text import count, listing
from ui.views import effects, numbers, sentences, wording
from ui.views.blocks import Block, Code, Note, Table
from ui.views.model import repeated

DIGITS = Setting("model.digits", 3, among=(3, 5, 7))
STATISTICS = {
    **repeated.STATISTICS,
    "r_squared": "R²",
    "adjusted_r_squared": "Adjusted R²",
    "root_mse": "Root MSE",
    "f_statistic": "F (classical)",
    "mcfadden_r_squared": "McFadden's R²",
    "nagelkerke_r_squared": "Nagelkerke's R²",
    "c_statistic": "C statistic",
    "brier": "Brier score",
    "concordance": "Concordance",
    "pearson_dispersion": "Pearson dispersion",
    "alpha": "Dispersion α (1/θ)",
    "deviance": "Deviance",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
ERRORS = {
    "classical": "Classical",
    "HC0": "Robust (HC0)",
    "HC1": "Robust (HC1, as Stata)",
    "HC2": "Robust (HC2)",
    "HC3": "Robust (HC3)",
}


def statistic_text(name: str, value: float, digits: int = 3) -> str:
    if name.endswith("r_squared"):
        value = round(value, 12)  # without predictors, what is left is rounding
    on_deviance_scale = name in ("deviance", "log_likelihood", "aic", "bic")
    return numbers.fixed(value, digits - 2) if on_deviance_scale else numbers.number(value, digits)


def coding(fit: Fit) -> str:
    """The event, errors, ties, strata and knots: whatever the coefficients' labels do not show."""
    spec, said = fit.spec, []
    if fit.response.event:
        said.append(
            f"The event is {spec.status or spec.outcome.column} = {listing(fit.response.event, word='or')}."
        )
    if spec.exposure_time:
        said.append(f"Rates are per unit of {fit.data.title(spec.exposure_time)}.")
    if fit.response.time is not None:
        said.append(
            f"Tied times by {spec.ties.title()}'s method"
            + (f"; stratified by {listing(spec.strata)}." if spec.strata else ".")
        )
    for variable, coder in fit.layout.coders.items():
        if coder.knots and not coder.levels:
            said.append(f"Knots of {variable.column} at {listing(f'{knot:.5g}' for knot in coder.knots)}.")
        centres = [shape.args[0] for shape in coder.transforms if shape.name == "center"]
        if centres and not coder.is_straight:
            said.append(f"{variable.column} is centred at {centres[0]:.5g}.")
    if fit.family.correlated:
        return " ".join([*said, repeated.errors(fit)])
    if spec.weights:
        design = wording.survey_design(fit)
        errors = f"Weighted by {spec.weights}, with linearised standard errors over {design}"
    elif spec.cluster:
        errors = f"Standard errors clustered by {spec.cluster}"
    else:
        errors = f"{ERRORS[spec.se]} standard errors"
    if fit.sample.matched_by:
        said.append(f"Exact conditional likelihood within the sets of {listing(spec.strata)}.")
    if fit.profile:
        profiled = "Firth's penalty. Limits and P are from the profile penalised likelihood, not from the SE"
        return " ".join([*said, f"{profiled}; z is the signed root of its χ²."])
    tests = repeated.tests(fit)
    if m := len(fit.completed):
        tests = f"pooled over {m} imputations by Rubin's rules, with t tests on Barnard–Rubin df"
    return " ".join([*said, f"{errors}; {tests}."])


def coefficient_table(fit: Fit, digits: int) -> list[Block]:
    table, level = fit.coefficients, effects.ci_level(fit)
    rows = []
    for name, estimate in effects.estimates(table).items():
        column = fit.layout.named[name]
        value, low, high = numbers.matched(*estimate.with_limits, digits=digits)
        cells = {
            "Term": sentences.conditional_label(fit, column),
            "Coefficient": value,
            "SE": numbers.number(estimate.std_error, digits),
        }
        if fit.scale.ratio:
            name = "Ratio" if fit.scale.mean == "geometric mean" else effects.capital(fit.scale.effect)
            is_effect = column.term and not sentences.is_basis(fit, column)
            cells[f"{name} ({level} CI)"] = (
                numbers.interval(*effects.shown(fit, estimate), True, digits) if is_effect else ""
            )
        else:
            cells[f"{level} CI"] = "no estimate" if np.isnan(estimate.estimate) else f"{low} to {high}"
        cells[fit.family.reference] = numbers.fixed(estimate.statistic, digits - 1)
        cells["P"] = numbers.p_value(estimate.p_value)
        if fit.completed:
            cells["Missing information"] = numbers.percent(100 * table.loc[column.name, "fmi"])
        rows.append(cells)
    caption = " ".join([*_how_to_read(fit), coding(fit)])
    blocks: list[Block] = [Table("Coefficients", pd.DataFrame(rows), table.reset_index(), caption)]
    return (blocks if rows else []) + _thresholds(fit, digits)


def _thresholds(fit: Fit, digits: int) -> list[Block]:
    if (table := fit.thresholds) is None:
        return []
    cells = {
        "Cut": [f"{low} | {high}" for low, high in pairwise(fit.response.categories)],
        "Threshold": [numbers.number(value, digits) for value in table["estimate"]],
        "SE": [numbers.number(value, digits) for value in table["std_error"]],
    }
    caption = "The log odds of lying below each cut, where every term is zero."
    return [Table("Thresholds", pd.DataFrame(cells), table[["estimate", "std_error"]].reset_index(), caption)]


def _how_to_read(fit: Fit) -> Iterator[str]:
    """Which rows are not the effects that they look like."""
    if curves := sentences.curves(fit):
        yield (
            f"The coefficients of {listing(map(fit.data.label, curves))} only add up to "
            f"{'curves' if curves[1:] else 'a curve'}: none is an effect by itself."
        )
    if fit.scale.ratio and any(len(term) > 1 for term in fit.spec.terms):
        yield "A product's ratio is the factor by which one variable's ratio changes with the other."


def rows_used(fit: Fit, uploaded: int) -> str:
    losses = [f"{number:,} missing {column}" for column, number in fit.lost.items()]
    losses += [f"{number:,} with {reason}" for reason, number in fit.sample.idle.items()]
    if filtered := uploaded - len(fit.data.frame):
        losses.insert(0, f"{filtered:,} left out in preparation")
    event = "observed event" if np.isnan(fit.response.y).any() else "event"
    events = f", with {count(int(np.nansum(fit.response.y)), event)}" if fit.response.event else ""
    if people := wording.from_people(fit):
        events = f",{people}{events}"
    if not losses:
        return f"All {fit.data.count(fit.n)} are used{events}."
    return f"{fit.n:,} of {fit.data.count(uploaded)} are used{events}. Lost: {listing(losses, 12)}."


def fit_table(fit: Fit, uploaded: int, digits: int, case_control: bool) -> list[Block]:
    names = [name for name in STATISTICS if name in fit.stats and not (case_control and name == "brier")]
    rows = [
        (STATISTICS[name], statistic_text(name, fit.stats[name], digits), fit.stats[name]) for name in names
    ]
    supply = fit.stats["per_parameter"]
    label = f"{fit.supply[1].capitalize()} per parameter ({PER_PARAMETER} or more advised)"
    rows.insert(0, (f"{fit.data.nouns.capitalize()} used", f"{fit.n:,}", fit.n))
    if not fit.dependent_rows:  # the rule of ten counts independent rows
        rows.append((label, numbers.number(supply), supply))
    for name, words in (("uninformative_sets", "Sets without information"), ("sets", "Matched sets")):
        if name in fit.stats:
            rows.insert(1, (words, f"{fit.stats[name]:,.0f}", fit.stats[name]))
    if wording.from_people(fit):
        rows.insert(0, ("People", f"{fit.sample.people:,}", fit.sample.people))
    table = pd.DataFrame(rows, columns=["Statistic", "Value", "value"])
    averaged = " The statistics are means over the completed datasets." if fit.completed else ""
    caption = rows_used(fit, uploaded) + averaged
    return [Table("Fit", table[["Statistic", "Value"]], table[["Statistic", "value"]], caption)]


def in_words(fit: Fit, case_control: bool) -> list[Block]:
    rows = []
    for name, estimate in effects.estimates(fit.coefficients).items():
        column = fit.layout.named[name]
        sentence = sentences.coefficient_sentence(fit, column, estimate, case_control)
        base = sentences.log_base(column.term[0]) if len(column.term) == 1 else None
        if base and "per doubling" in sentence:
            tenth = estimate.times(np.log(1.1) / np.log(base))
            sentence += " " + wording.effect_sentence(fit, tenth, ("per 10% more", ""))
        rows.append((sentences.coefficient_label(fit, column), sentence))
    caption = "Each sentence holds the other predictors fixed, and describes an association, not a cause."
    cells = pd.DataFrame(rows, columns=["Term", "What it says"])
    return [
        Table("Each coefficient in words", cells, caption=caption),
        Note("The fitted equation"),
        Code(sentences.equation(fit)),
    ]

"""What each covariate does to the exposure's estimate: verdicts, the four signs and bootstrap intervals."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.confounding.change_in_estimate import REAL_SHIFT, ChangeInEstimate
from engine.confounding.decomposition import change_intervals
from engine.confounding.signs import confounder_signs
from engine.diagram.roles import PHRASES
from engine.diagram.study import diagram_roles, not_confounders
from engine.model.estimates import Estimate
from engine.study import Study
from engine.text import listing
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Table, cautions
from ui.views.chart import BLUE, GREY, ORANGE, Rule
from ui.views.confounding.choices import by_term, figure_of, naming
from ui.views.effects import capital, ci_level, effect_forest, forest_row

# A column, its part in the causal story, and whether it may confound.
Roles = tuple[tuple[str, str, bool], ...]

_VERDICTS = {
    "precision": "Adds precision",
    "contributes": "Contributes to shared confounding",
    "variance_inflation": "Inflates variance",
    "little": "Changes little",
    "chance_imbalance": "Chance imbalance",
}
_DIRECTIONS = {
    "inflates": "overstates the association",
    "masks": "masks the association",
    "reverses": "reverses the direction",
}


def causal_roles(study: Study) -> Roles:
    """The fourth sign, which only the user can give: from the diagram, or else from the roles."""
    analysis = study.analysis
    strata = analysis.model.strata if analysis.model else ()
    roles = dict.fromkeys((*analysis.covariates, *strata), ("You list it as a confounder", True))
    roles |= dict.fromkeys(analysis.modifiers, ("You list it as a modifier", True))
    roles |= dict.fromkeys(analysis.precision, ("You list it as a precision variable", True))
    if analysis.design == "randomised":
        roles = dict.fromkeys(roles, ("No: the exposure was randomised", True))
    drawn = {name: PHRASES[role] for name, role in diagram_roles(analysis).items() if name in roles}
    ruled_out = not_confounders(analysis)
    roles |= {name: (f"The diagram makes it {part}", name not in ruled_out) for name, part in drawn.items()}
    return tuple((name, *role) for name, role in roles.items())


def not_causes(roles: Roles) -> dict[str, str]:
    """The columns that must never be called confounders, with the reason."""
    return {name: words for name, words, may_confound in roles if not may_confound}


def names(change: ChangeInEstimate) -> list[str]:
    return [change.conditional.fit.data.label(column) for column in change.covariates["column"]]


def change_text(change: float, percent: float, unstable: bool) -> str:
    """A change as a percentage or, where that is unstable, as an amount followed by it."""
    share = numbers.percent(percent)
    return f"{numbers.number(change)} ({share}, unstable)" if unstable and percent else share


def _slight(change: ChangeInEstimate, row: Any) -> str:
    """Explains a percentage that reaches the threshold and yet does not count."""
    if row.moves or abs(row.percent_change) < change.threshold:
        return ""
    errors = min(round(abs(row.change) / change.overall.after.std_error, 2), REAL_SHIFT - 0.01)
    size = f"only {errors:.2f}" if errors else "under 0.01"
    return f" (the shift is {size} standard errors)"


def _verdict(change: ChangeInEstimate, row: Any, others: dict[str, str]) -> str:
    if row.verdict in ("confounds", "contributes") and row.column in others:
        return f"Shifts the estimate. {others[row.column]}"
    if row.verdict == "confounds":
        unclear = row.unstable and change.overall.after.covers_zero  # no association to mask or reverse
        does = "" if unclear else f": left out, it {_DIRECTIONS[row.direction]}"
        return f"Behaves like a confounder{does}"
    return _VERDICTS[row.verdict] + _slight(change, row)


def scale_note(change: ChangeInEstimate) -> str:
    marginal = "" if change.judged is change.conditional else "Estimates are marginal. "
    if change.conditional.fit.scale.ratio:
        reading = ", on the log scale: from 0 to 100% if adjustment brings the ratio nearer to 1"
    else:
        reading = ": from 0 to 100% if adjustment shrinks the estimate"
    return f"{marginal}Change is (without − with) / without{reading}."


def verdict_table(change: ChangeInEstimate, roles: Roles) -> Table:
    fit, rows, crude = change.conditional.fit, list(change.covariates.itertuples()), change.overall
    cells = {
        "Covariate": [capital(name) for name in names(change)],
        "What it does": [_verdict(change, row, not_causes(roles)) if row.verdict else "" for row in rows],
        "Dropped alone": [figure_of(fit, row.without) for row in rows],
        "Change": [change_text(row.change, row.percent_change, row.unstable) for row in rows],
        "SE with it": [numbers.percent(100 * (row.se_ratio - 1), sign=True) for row in rows],
        "Added alone": [figure_of(fit, row.alone) for row in rows],
        "Change from crude": [
            change_text(crude.before.estimate - row.alone, row.percent_alone, crude.unstable) for row in rows
        ],
    }
    if change.marginal is None:
        del cells["What it does"]
    caption = (
        "The exposure's estimate with each covariate dropped alone from the full model, and added alone to "
        f"the crude one. {scale_note(change)} Overall change: "
        f"{change_text(crude.change, crude.percent, crude.unstable)}."
    )
    title = naming(change.conditional, "What each covariate does")
    return Table(title, pd.DataFrame(cells), by_term(change.covariates), caption)


def _evidence(p_value: float, level: float, correlation: float = np.nan) -> str:
    size = f"r = {numbers.fixed(correlation, 2)}, " if np.isfinite(correlation) else ""
    if np.isnan(p_value):
        return f"{size}not tested" if size else "Not tested"
    return f"{'Yes' if p_value < level else 'Unclear'} ({size}{numbers.p_phrase(p_value)})"


def four_signs(change: ChangeInEstimate, roles: Roles) -> list[Block]:
    fit, signs, table = change.conditional.fit, confounder_signs(change), change.covariates
    level, labels = 1 - fit.spec.confidence, names(change)
    said = {name: words for name, words, _ in roles}
    cells = {
        "Covariate": [capital(name) for name in labels],
        "1. Related to the outcome": [_evidence(p, level) for p in signs["outcome_p"]],
        "2. Related to the exposure": [
            _evidence(row.exposure_p, level, row.correlation) for row in signs.itertuples()
        ],
        "3. Changes the estimate": [
            f"{'Yes' if row.moves else 'Not alone'}: "
            f"{change_text(row.change, row.percent_change, row.unstable)}{_slight(change, row)}"
            for row in table.itertuples()
        ],
        "4. Could cause the exposure": [said.get(column, "") for column in table["column"]],
    }
    # A sign that has no test, as for strata, is inferred from the change itself.
    all_three = table["moves"] & (signs[["outcome_p", "exposure_p"]].fillna(0) < level).all(axis=1)
    who = [label for label, shows in zip(labels, all_three, strict=True) if shows]
    lead = f"{capital(listing(who, 5))} {'show' if len(who) > 1 else 'shows'}"
    text = f"{lead if who else 'No covariate clearly shows'} all three signs that data can show."
    detail = (
        "The exposure was randomised, so none can be a cause of it."
        if change.design == "randomised"
        else "The fourth, that it could cause the exposure and is no effect of it, is your judgement."
    )
    caption = (
        "Sign 1 is the covariate's test in the full model. Sign 2 is its correlation with the exposure, "
        "without a sign if it has several columns. A covariate can confound without a small P value."
    )
    if fit.response.offset is not None:
        caption += " Correlations are weighted by exposure time."
    title = naming(change.conditional, "The four signs of a confounder")
    values = by_term(signs.join(table[["change", "percent_change"]]))
    return [
        Finding(text, detail),
        _dropped_figure(change),
        Table(title, pd.DataFrame(cells), values, caption),
        Help(
            "A confounder is related to the outcome and to the exposure, and adjusting for it changes the "
            "estimate. A mediator does all three too. The difference is the fourth sign: a confounder "
            "comes before the exposure, and a mediator after it.",
        ),
    ]


def _dropped_figure(change: ChangeInEstimate) -> Figure:
    fit, full, share = change.conditional.fit, change.overall.after, change.threshold / 100
    rows = [forest_row(fit, "With every covariate", full, summary=True)]
    for label, row in zip(names(change), change.covariates.itertuples(), strict=True):
        estimate = Estimate(row.without, row.std_error, np.nan, np.nan, row.conf_low, row.conf_high)
        colour = ORANGE if row.moves else GREY
        rows.append(forest_row(fit, f"Without {label}", estimate, colour=colour))
    chart = effect_forest(fit, rows)
    sides = np.array([-1, 1])
    ends = np.r_[full.estimate / (1 + sides * share), full.estimate + sides * REAL_SHIFT * full.std_error]
    low, high = (float(fit.scale.shown(end)) for end in (ends.min(), ends.max()))
    chart = replace(chart, marks=[Rule("x", low, colour=BLUE, until=high), *chart.marks])
    marginal = "" if change.judged is change.conditional else " Estimates are marginal."
    caption = (
        f"An estimate outside the shaded stretch has changed by {change.threshold:g}% or more, and by a "
        f"tenth of the standard error.{marginal}"
    )
    return Figure(naming(change.conditional, "Each covariate dropped alone"), (chart,), caption)


def interval_table(change: ChangeInEstimate, reps: int, seed: int) -> list[Block]:
    table, level = change_intervals(change, reps, seed), ci_level(change.conditional.fit)
    unstable = [*change.covariates["unstable"], change.overall.unstable]
    cells = {
        "Dropped": [*map(capital, names(change)), "All covariates"],
        f"Change ({level} CI)": [
            numbers.interval(r.change, r.conf_low, r.conf_high) for r in table.itertuples()
        ],
        f"Change in percent ({level} CI)": [
            numbers.interval(r.percent_change, r.percent_low, r.percent_high)
            + (", unstable" if shaky else "")
            for r, shaky in zip(table.itertuples(), unstable, strict=True)
        ],
    }
    caption = f"Percentile intervals from {reps:,} resamples, seed {seed}. {scale_note(change)}"
    title = naming(change.conditional, "How certain each change is")
    return [Table(title, pd.DataFrame(cells), by_term(table), caption), *cautions(table.attrs["notes"])]

"""Each assumption's verdict, its one most telling plot, and its table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.diagnostics import dispersion, variance
from engine.diagnostics import residuals as rows
from engine.diagnostics.check import CHANCE, Assumption, Check, chance_level
from engine.diagnostics.drift import periods_of
from engine.diagnostics.linearity import shift_limit
from engine.inference.comparison import Comparison, readable_comparisons
from engine.inference.side_by_side import estimate_in
from engine.model.fit import Fit
from engine.model.spec import term_columns, term_name
from ui.views import numbers
from ui.views.blocks import VERDICTS, Block, Finding, Table
from ui.views.chart import Chart
from ui.views.diagnostics import assumption_charts, residual_charts
from ui.views.effects import capital

_Cells = dict[str, Iterable[str]]
TITLES: dict[Assumption, str] = {
    "linearity": "Linearity",
    "normality": "Normality",
    "constant_variance": "Constant variance",
    "calibration": "Calibration",
    "dispersion": "Dispersion",
    "proportional_hazards": "Proportional hazards",
    "proportional_odds": "Proportional odds",
    "collinearity": "Collinearity",
    "independence": "Independence",
}


def verdict(check: Check) -> Finding:
    return Finding(check.finding, tone="plain" if check.verdict == "unjudged" else check.verdict)


def verdict_word(check: Check) -> str:
    return VERDICTS[verdict(check).tone] or "Not judged"


def lacks_residuals(fit: Fit, check: Check) -> bool:
    """Whether the check's plots would show only rounding, or the model refuses the check."""
    if not fit.supports(check.name):
        return True
    return check.name not in ("collinearity", "independence") and fit.fits_exactly


def worst_columns(fit: Fit, check: Check) -> list[str]:
    """The columns of the terms in a check's table, in its order."""
    terms = {term_name(term): term for term in fit.spec.terms}
    return [column for name in check.table.index for column in sorted(term_columns(terms[name]))]


def _least_proportional(check: Check, compared: list[Comparison]) -> Comparison:
    def spread(each: Comparison) -> float:
        found = filter(None, (estimate_in(cut, each) for cut in check.basis.cuts.values()))
        return float(np.ptp([estimate.estimate for estimate in found] or [0]))

    return max(compared, key=spread)


def key_chart(fit: Fit, check: Check, span: float, column: str | None = None) -> Chart | None:
    """The plot behind a verdict: for `column` where it has one, and otherwise for the worst."""
    if lacks_residuals(fit, check):
        return None
    table = check.table
    match check.name:
        case "linearity" if column or len(table):
            return residual_charts.component_plus_residual(fit, column or table.index[0], span)
        case "normality" if check.judged:
            return assumption_charts.quantile_plot(rows.standardised_residuals(fit))
        case "constant_variance" if check.judged:
            return residual_charts.residuals_against(fit, column or table["column"].iloc[0] or None, span)
        case "calibration":
            return assumption_charts.calibration_plot(fit)
        case "dispersion":
            return assumption_charts.count_plot(fit)
        case "proportional_hazards" if check.judged:
            own = [name for name in table.index if column and name == fit.spec.variable(column).name]
            return assumption_charts.schoenfeld_plot(fit, check.basis, (*own, *table.index)[0], span, False)
        case "proportional_odds" if check.judged:
            worst = readable_comparisons(fit, worst_columns(fit, check)[0])
            return assumption_charts.cuts_plot(fit, check.basis, _least_proportional(check, worst))
        case "collinearity" if "apart" in table:
            return assumption_charts.inflation_plot(fit, table)
    return None


def titled(chart: Chart | None, title: str) -> tuple[Chart, ...]:
    if chart is None:
        return ()
    return (replace(chart, title=f"{title}: {chart.title}" if chart.title else title),)


def _table(title: str, values: pd.DataFrame, cells: _Cells, caption: str = "") -> list[Block]:
    flagged = tuple(np.flatnonzero(values["flagged"]).tolist()) if "flagged" in values else ()
    shown = pd.DataFrame({name: list(column) for name, column in cells.items()})
    named = values.reset_index(drop=values.index.name is None)
    return [Table(title, shown, named, caption, strong=flagged)] if len(values) else []


def _linearity(fit: Fit, table: pd.DataFrame) -> list[Block]:
    limit, unit = shift_limit(fit)
    cells: _Cells = {
        "Predictor": [capital(fit.data.label(name)) for name in table.index],
        f"Shift ({unit})": [numbers.fixed(s, 3) if df else "none" for s, df in table[["shift", "df"]].values],
        "P": map(numbers.p_value, table["p_value"]),
        "P, Holm-adjusted": map(numbers.p_value, table["p_holm"]),
    }
    caption = (
        "The shift is the root mean square change that a four-knot spline makes to the fit. "
        f"A predictor is flagged from {limit}, if its adjusted P is below {chance_level(fit)}."
    )
    return _table("What a spline would add", table, cells, caption)


def _normality(fit: Fit, table: pd.DataFrame) -> list[Block]:
    cells: _Cells = {
        "Measure": map(capital, table.index),
        "Residuals": [numbers.fixed(value, 2) for value in table["value"]],
        "Limit for this many rows": [numbers.fixed(value, 2) for value in table["limit"]],
    }
    caption = (
        "Both are 0 for a normal distribution. A value past its limit is flagged unless chance explains it."
    )
    return _table("Shape of the residuals", table, cells, caption)


def _variance(fit: Fit, table: pd.DataFrame) -> list[Block]:
    cells: _Cells = {
        "Across": [capital(fit.data.label(name)) or "Fitted values" for name in table["column"]],
        "Highest ÷ lowest variance": [numbers.fixed(r, 2) if r <= 50 else "> 50" for r in table["ratio"]],
        "Limit": [f"{limit:g}" for limit in table["limit"]],
        "Beyond chance": np.where(table["p_value"] < CHANCE, "yes", "no"),
    }
    caption = "Along a number, the LOWESS of squared residuals (span 2/3) from its 5th to 95th percentile."
    return [*_table("Change in residual variance", table, cells, caption), *_subgroups(fit)]


def _subgroups(fit: Fit) -> list[Block]:
    parts = {name: variance.subgroup_variances(fit, name) for name in fit.spec.predictors if fit.groups(name)}
    if not parts:
        return []
    table = pd.concat(parts, names=["predictor", "group"]).reset_index()
    cells: _Cells = {
        "Subgroup": [f"{capital(fit.data.label(c))}: {g}" for c, g in table[["predictor", "group"]].values],
        fit.data.nouns.capitalize(): [f"{n:,}" for n in table["n"]],
        "Residual variance": [numbers.number(value, 4) for value in table["variance"]],
        "Residual SD": map(numbers.number, np.sqrt(table["variance"])),
    }
    return _table("Variance by subgroup", table, cells)


def _calibration(fit: Fit, table: pd.DataFrame) -> list[Block]:
    cells: _Cells = {
        "Group": map(str, table.index),
        fit.data.nouns.capitalize(): [f"{n:,}" for n in table["n"]],
        "Fitted probability": map(numbers.percent, 100 * table["fitted"]),
        "Observed proportion": map(numbers.percent, 100 * table["observed"]),
    }
    return _table("Events in groups of fitted probability", table, cells)


def _dispersion(fit: Fit, _: pd.DataFrame) -> list[Block]:
    table = dispersion.count_frequencies(fit)
    cells: _Cells = {
        "Count": assumption_charts.count_ranges(table),
        "Rows observed": [f"{n:,}" for n in table["observed"]],
        "Rows expected": [numbers.fixed(n, 1) for n in table["expected"]],
    }
    return _table("How often each count occurs", table, cells)


def _drift(fit: Fit, check: Check) -> list[Block]:
    table, overall = check.table, check.basis.overall
    labels = assumption_charts.term_labels(fit)
    cells: _Cells = {
        "Term": [labels[term] + period for term, period in zip(table.index, periods_of(table), strict=True)],
        f"Fold change in {fit.scale.effect}": [
            numbers.fixed(drift, 2) if drift <= 50 else "> 50" for drift in table["drift"]
        ],
        "χ²": map(numbers.number, table["statistic"]),
        "df": map(str, table["df"]),
        "P": map(numbers.p_value, table["p_value"]),
        "P, Holm-adjusted": map(numbers.p_value, table["p_holm"]),
    }
    reach = {
        "proportional_hazards": "from the 10th to the 90th percentile of the event times",
        "proportional_odds": "between the two cuts, and the two groups, that differ most",
    }
    caption = (
        f"All terms together: χ² = {numbers.number(overall['statistic'])} on {overall['df']:.0f} df, "
        f"{numbers.p_phrase(overall['p_value'])}. The change is {reach[check.name]}; for a number, in the "
        "ratio between its own 10th and 90th percentiles. "
        f"A P below {chance_level(fit)} counts as beyond chance."
    )
    return _table(f"Tests of {TITLES[check.name].lower()}", table, cells, caption)


def _collinearity(fit: Fit, table: pd.DataFrame) -> list[Block]:
    labels = assumption_charts.term_labels(fit)
    cells: _Cells = {
        "Term": [labels[term] for term in table.index],
        "GVIF": map(numbers.number, table["gvif"]),
        "df": map(str, table["df"]),
        "GVIF^(1/df)": map(numbers.number, table["inflation"]),
    }
    if "apart" in table and not table["apart"].equals(table["inflation"]):
        cells["Without own powers and products"] = map(numbers.number, table["apart"])
    caption = "The standard error grows by the square root of GVIF^(1/df)."
    return _table("Generalised variance inflation factors", table, cells, caption)


def _independence(fit: Fit, table: pd.DataFrame) -> list[Block]:
    titles = {"groups": "Distinct values", "rows": "Rows that share one", "largest": "Largest group"}
    cells: _Cells = {"Column": [capital(fit.data.label(name)) for name in table.index]}
    cells |= {title: [f"{n:,}" for n in table[part]] for part, title in titles.items()}
    return _table("Identifiers", table, cells)


_TABLES = {
    "linearity": _linearity,
    "normality": _normality,
    "constant_variance": _variance,
    "calibration": _calibration,
    "dispersion": _dispersion,
    "collinearity": _collinearity,
    "independence": _independence,
}


def figures_behind(fit: Fit, check: Check) -> list[Block]:
    if check.table.empty:
        return []
    return _TABLES[check.name](fit, check.table) if check.name in _TABLES else _drift(fit, check)

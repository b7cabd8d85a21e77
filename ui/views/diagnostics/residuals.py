"""The Residuals page: its settings, the plots of each part, and its section of the report."""

from dataclasses import replace

import pandas as pd

from engine import progress
from engine.analysis import CASE_CONTROL, Setting
from engine.diagnostics import residuals as rows
from engine.diagnostics.assumptions import checks_for
from engine.diagnostics.check import Assumption, Check, unjudged
from engine.diagnostics.proportional_hazards import Proportionality
from engine.diagnostics.proportional_odds import Brant
from engine.errors import CovaryError
from engine.inference.comparison import Comparison
from engine.inference.side_by_side import shared_comparisons
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing
from ui.views.blocks import Block, Figure, Finding, Note, Table, cautions, prose
from ui.views.chart import Chart, cut_note, thinning_note
from ui.views.comparison import comparison_if_any, comparison_of
from ui.views.diagnostics import assumption_charts, residual_charts
from ui.views.diagnostics.assumptions import TITLES, key_chart, titled, verdict_word
from ui.views.diagnostics.remedies import bootstrap_view, periods_view
from ui.views.effects import capital

PART = Setting("residuals.part", "overview", navigation=True)
SPAN = Setting("residuals.span", 0.67, 0.1, 1.0)
PREDICTORS = Setting[tuple[str, ...]]("residuals.predictors", ())
LINEARITY_PLOT = Setting("residuals.linearity_plot", "component")
VARIANCE_PLOT = Setting("residuals.variance_plot", "residuals")
HAZARDS_PLOT = Setting("residuals.hazards_plot", "trend")
SHARED_BY = Setting[str | None]("residuals.shared_by", None)
SPLIT_TIME = Setting[float | None]("residuals.split_time", None)
REPORT_PERIODS = Setting("residuals.report_periods", False)
REPORT_BOOTSTRAP = Setting("residuals.report_bootstrap", False)
PANELS, MOST_PANELS = 6, 12


def check_of(study: Study, name: Assumption, fit: Fit | None = None) -> Check:
    """One check of the main model, or of another. A model of counts has its dispersion for a variance."""
    fit = fit or study.fit
    shared_by = study[SHARED_BY] if study[SHARED_BY] in fit.data.kinds else None
    calls = checks_for(fit, study.analysis.exposure, shared_by)
    if name == "proportional_odds" and name not in calls:
        return unjudged(name, "A model of one cut assumes nothing about the others.")
    judge, arguments = calls.get(name) or calls.get("dispersion") or calls["linearity"]
    return study.cached(judge, *arguments)


def every_check(study: Study) -> tuple[Check, ...]:
    return tuple(check_of(study, name) for name in study.fit.checks)


def bootstrap_blocks(study: Study) -> list[Block]:
    checks = (check_of(study, "independence"),)
    return study.cached(bootstrap_view, study.fit, comparison_if_any(study), checks)


def _thinned(size: int) -> str:
    return thinning_note(size, residual_charts.PANEL_POINTS)


def _grid(title: str, charts: list[Chart], caption: str) -> list[Block]:
    """A chart that has the page's width to itself is taller too."""
    drawn = (replace(charts[0], height=380),) if len(charts) == 1 else tuple(charts)
    return [Figure(title, drawn, caption, 2 if len(drawn) in (2, 4) else 3)] if drawn else []


def _figure(title: str, fit: Fit, charts: list[Chart], caption: str = "") -> list[Block]:
    thinned = _thinned(fit.n) if any(chart.shows_rows for chart in charts) else ""
    return _grid(title, charts, prose(caption, thinned))


def key_plots(fit: Fit, checks: tuple[Check, ...], span: float) -> list[Block]:
    charts: list[Chart] = []
    for check in progress.each(checks):
        charts += titled(key_chart(fit, check, span), TITLES[check.name])
    if len(charts) < 3 and "constant_variance" not in fit.checks and not fit.fits_exactly:
        charts += titled(residual_charts.residuals_against(fit, None, span), "Residuals")
    return _figure("The plot behind each verdict", fit, charts)


def linearity_plots(fit: Fit, kind: str, columns: tuple[str, ...], span: float) -> list[Block]:
    if kind == "residuals":
        return residual_plots(fit, "residuals", columns, span)
    if kind == "added":
        charts = []
        for name in progress.each(columns):
            charts += residual_charts.added_variables(fit, name, span)
        caption = "The dashed line's slope is the coefficient, and the orange curve is the LOWESS."
        caption = prose(caption, cut_note(len(charts), MOST_PANELS, "coefficients"))
        return _figure("Added-variable plots", fit, charts[:MOST_PANELS], caption)
    charts = [residual_charts.component_plus_residual(fit, name, span) for name in progress.each(columns)]
    captions = []
    if fit.family.outcome != "measurement":
        captions.append(f"In {fit.scale.linear}. Points are means of groups of equal weight.")
    if partners := {fit.data.label(other) for name in columns for other in fit.spec.partners(name)}:
        captions.append(f"Products are drawn at the median or commonest {listing(sorted(partners))}.")
    return _figure("Component-plus-residual plots", fit, charts, " ".join(captions))


def residual_plots(fit: Fit, kind: str, columns: tuple[str, ...], span: float) -> list[Block]:
    draw = residual_charts.squared_residuals if kind == "squares" else residual_charts.residuals_against
    charts = [draw(fit, column, span) for column in progress.each((None, *columns))]
    if kind == "squares":
        caption = "Points are means of groups of rows. The LOWESS runs from the 5th to the 95th percentile."
        return _figure("Squared residuals", fit, charts, caption)
    title = f"{capital(fit.family.residual)}s against fitted values and predictors"
    return _figure(title, fit, charts, "Orange curves are LOWESS smooths.")


def normality_plots(fit: Fit) -> list[Block]:
    values = rows.standardised_residuals(fit)
    caption = "A normal sample keeps 95% of its points within the band of the Q–Q plot, on average."
    charts = assumption_charts.normality_plots(values)
    return [Figure("Distribution of the residuals", charts, prose(caption, _thinned(len(values))))]


def calibration_plots(fit: Fit) -> list[Block]:
    charts = [
        assumption_charts.binned_residuals(fit),
        assumption_charts.calibration_plot(fit, "Calibration"),
        assumption_charts.roc_plot(fit),
    ]
    caption = "The band and the bars are 95% limits."
    return _figure("Fitted probabilities against observed proportions", fit, charts, caption)


def count_plots(fit: Fit) -> list[Block]:
    charts = [
        assumption_charts.count_plot(fit, "How often each count occurs"),
        assumption_charts.observed_against_expected(fit),
    ]
    return _figure("Observed against expected counts", fit, charts)


def hazard_plots(
    fit: Fit, found: Proportionality, kind: str, terms: tuple[str, ...], span: float
) -> list[Block]:
    charts = [
        assumption_charts.schoenfeld_plot(fit, found, term, span, kind == "events")
        for term in progress.each(terms)
    ]
    points = _thinned(len(found.events)) if kind == "events" else "Points are means of groups of events."
    caption = f"The dashed line is the model's estimate, and the orange curve the LOWESS. {points}".strip()
    return _grid("Scaled Schoenfeld residuals", charts, caption)


def cut_plots(fit: Fit, found: Brant, columns: tuple[str, ...], followed: Comparison | None) -> list[Block]:
    compared: list[Comparison] = []
    for name in columns:
        own = followed if followed and followed.column == name else None
        compared += shared_comparisons([fit], name, own)
    charts = [assumption_charts.cuts_plot(fit, found, each) for each in compared[:MOST_PANELS]]
    outcome = fit.data.label(fit.spec.outcome.column)
    caption = f"Each cut has a logistic model of {outcome} being above that category, with the same terms."
    caption = prose(caption, cut_note(len(compared), MOST_PANELS, "comparisons"))
    return [Figure("The odds ratio at each cut", tuple(filter(None, charts)), caption)] if any(charts) else []


def inflation_plots(fit: Fit, check: Check) -> list[Block]:
    chart = key_chart(fit, check, SPAN.default)
    caption = "GVIF^(1/df). What a variable's own powers and products add is left out."
    return [Figure("Variance inflation by term", (chart,), caption)] if chart else []


def sampling_note(study: Study) -> list[Block]:
    if study.analysis.design not in CASE_CONTROL or not study.fit.supports("risks"):
        return []
    return cautions(["In a case-control study these proportions describe the sample, and are not risks."])


def summary(checks: tuple[Check, ...]) -> Finding:
    flagged, unsure = (
        [TITLES[check.name].lower() for check in checks if check.verdict == verdict]
        for verdict in ("look", "unsure")
    )
    text = "None of the model's checks is flagged."
    if flagged:
        text = f"The model's checks flag {listing(flagged)}."
    if unsure:
        text += f" There are too few data to tell about {listing(unsure)}."
    return Finding(text, "A flag needs a departure that is both large and beyond chance.")


def report(study: Study) -> list[Block]:
    fit, exposure = study.fit, study.analysis.exposure
    checks = every_check(study)
    cells = pd.DataFrame(
        [(TITLES[check.name], verdict_word(check), check.finding) for check in checks],
        columns=["Assumption", "Verdict", "Finding"],
    )
    blocks: list[Block] = [
        summary(checks),
        *study.cached(key_plots, fit, checks, study[SPAN]),
        Table("Checks of the model", cells, strong=tuple(at for at, c in enumerate(checks) if c.flagged)),
        *sampling_note(study),
    ]
    try:
        if study[REPORT_BOOTSTRAP] and "normality" in fit.checks:
            blocks += bootstrap_blocks(study)
        if study[REPORT_PERIODS] and exposure and "proportional_hazards" in fit.checks:
            blocks += study.cached(periods_view, fit, comparison_of(study), study[SPLIT_TIME])
    except CovaryError as refusal:
        blocks.append(Note(str(refusal), caution=True))
    return blocks

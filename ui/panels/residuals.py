"""The parts of the Residuals page: the overview, and each assumption's plots with their controls."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from engine.analysis import Analysis, Setting
from engine.diagnostics import residuals as rows
from engine.diagnostics.check import Assumption, Check
from engine.model.fit import Fit
from engine.model.spec import term_columns, term_name
from engine.study import Study
from ui import controls, show, state
from ui.views.comparison import comparison_if_any
from ui.views.diagnostics import assumptions, residuals

_BESIDE_FITTED = residuals.PANELS - 1  # predictors drawn where the fitted values take a panel


def _linearity_kinds(fit: Fit) -> dict[str, str]:
    kinds = {"component": "Component-plus-residual"} if rows.numeric_predictors(fit) else {}
    kinds["residuals"] = "Residuals against fitted and predictors"
    return kinds | ({"added": "Added-variable"} if fit.spec.terms and not fit.family.correlated else {})


def _opening(kind: str, analysis: Analysis) -> Analysis:
    if kind == "normality":
        return analysis.with_setting(residuals.PART, kind)
    return analysis.with_setting(residuals.PART, "linearity").with_setting(residuals.LINEARITY_PLOT, kind)


def _shortcuts(study: Study) -> None:
    """The usual plots by name, for those who do not know which assumption each belongs to."""
    kinds = _linearity_kinds(study.fit)
    if "normality" in study.fit.checks and study.fit.supports("normality"):
        kinds["normality"] = "Q–Q, histogram, density and box plot"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("All the plots:", width="content")
        for kind, label in kinds.items():
            controls.action(label, partial(_opening, kind), f"residuals.plots.{kind}")


def overview(study: Study) -> None:
    checks = residuals.every_check(study)
    show.show([residuals.summary(checks)])
    with st.container(gap="xsmall"):
        for check in checks:
            name, line, button = st.columns([3, 17, 2.2], vertical_alignment="center", gap="xsmall")
            name.html(f'<p class="block-title">{assumptions.TITLES[check.name]}</p>')
            with line:
                show.show([assumptions.verdict(check)])
            button.button(
                "Remedies" if check.flagged else "Details",
                key=f"residuals.open.{check.name}",
                on_click=state.choose,
                args=(residuals.PART, check.name),
                type="primary" if check.flagged else "secondary",
                width="stretch",
            )
    if not study.fit.fits_exactly:
        _shortcuts(study)
    show.show(residuals.sampling_note(study))
    show.present(residuals.key_plots, study.fit, checks, study[residuals.SPAN])


def _plot_choice(setting: Setting[str], kinds: dict[str, str]) -> tuple[str, float]:
    left, right = st.columns([2, 1])
    with left:
        kind = controls.switch("Plot", setting, kinds)
    with right:
        hint = "The share of the rows behind each point of the curve. It never changes a verdict."
        return kind, controls.slider("LOWESS span", residuals.SPAN, step=0.01, help=hint)


def _panels(study: Study, offered: Iterable[str], worst: Iterable[str], room: int) -> tuple[str, ...]:
    """The predictors to draw: the worst first and, where not all fit, those that the user picks."""
    offered = list(offered)
    ordered = [name for name in dict.fromkeys([*worst, *offered]) if name in offered]
    if len(ordered) <= room:
        return tuple(ordered)
    chosen = controls.several(
        "Predictors to draw",
        residuals.PREDICTORS,
        controls.column_options(study.data, offered),
        placeholder=f"The {room} that depart most, of {len(offered)}",
    )
    return chosen[: residuals.MOST_PANELS] or tuple(ordered[:room])


def _linearity(study: Study, check: Check) -> None:
    fit, numeric = study.fit, rows.numeric_predictors(study.fit)
    kind, span = _plot_choice(residuals.LINEARITY_PLOT, _linearity_kinds(fit))
    offered = numeric if kind == "component" else fit.spec.predictors
    room = _BESIDE_FITTED if kind == "residuals" else residuals.PANELS
    columns = _panels(study, offered, check.table.index, room)
    show.present(residuals.linearity_plots, fit, kind, columns, span)


def _normality(study: Study, check: Check) -> None:
    if check.judged:
        show.present(residuals.normality_plots, study.fit)


def _variance(study: Study, check: Check) -> None:
    kind, span = _plot_choice(
        residuals.VARIANCE_PLOT, {"residuals": "Residuals", "squares": "Squared residuals"}
    )
    columns = _panels(study, study.fit.spec.predictors, check.table.get("column", ()), _BESIDE_FITTED)
    show.present(residuals.residual_plots, study.fit, kind, columns, span)


def _calibration(study: Study, _: Check) -> None:
    show.show(residuals.sampling_note(study))
    show.present(residuals.calibration_plots, study.fit)


def _hazards(study: Study, check: Check) -> None:
    fit = study.fit
    kinds = {"trend": "Schoenfeld, grouped", "events": "Schoenfeld, each event"} if check.judged else {}
    kind, span = _plot_choice(residuals.HAZARDS_PLOT, {**kinds, "martingale": "Martingale residuals"})
    holding = {term_name(term): term_columns(term) for term in fit.spec.terms}
    worst = assumptions.worst_columns(fit, check)
    room = _BESIDE_FITTED if kind == "martingale" else residuals.PANELS
    columns = _panels(study, fit.spec.predictors, worst, room)
    if kind == "martingale":
        show.present(residuals.residual_plots, fit, "residuals", columns, span)
    elif terms := tuple(term for term in check.table.index.unique() if holding[term] & set(columns)):
        show.present(residuals.hazard_plots, fit, check.basis, kind, terms[: residuals.MOST_PANELS], span)


def _odds(study: Study, check: Check) -> None:
    if check.judged:
        fit = study.fit
        columns = _panels(study, fit.spec.predictors, assumptions.worst_columns(fit, check), residuals.PANELS)
        show.present(residuals.cut_plots, fit, check.basis, columns, comparison_if_any(study))


def _independence(study: Study, _: Check) -> None:
    columns = [name for name in study.data.columns() if name != study.model.outcome.column]
    controls.select(
        "Do rows share a person or a site? Name the column that says which.",
        residuals.SHARED_BY,
        controls.column_options(study.data, columns),
        optional=True,
        placeholder="Not as far as I know",
        width=520,
    )


PLOTS: dict[Assumption, Callable[[Study, Check], None]] = {
    "linearity": _linearity,
    "normality": _normality,
    "constant_variance": _variance,
    "calibration": _calibration,
    "dispersion": lambda study, _: show.present(residuals.count_plots, study.fit),
    "proportional_hazards": _hazards,
    "proportional_odds": _odds,
    "collinearity": lambda study, check: show.present(residuals.inflation_plots, study.fit, check),
    "independence": _independence,
}


def figures(study: Study, check: Check) -> None:
    """The table is in view where it is the main evidence, and folded away where the plots are."""
    if check.name in ("proportional_hazards", "proportional_odds", "collinearity", "independence"):
        show.present(assumptions.figures_behind, study.fit, check)
    elif len(check.table):
        with controls.fold("The figures behind the verdict", "residuals.figures", type="compact") as part:
            if part.open:
                show.present(assumptions.figures_behind, study.fit, check)

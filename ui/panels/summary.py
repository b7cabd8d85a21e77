"""The Summary's buttons and lists, and its one line on the Model page."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from engine.analysis import Analysis, Setting
from engine.diagnostics.remedies import Remedy
from engine.study import Study
from engine.summary.alternative import Alternative
from engine.summary.verdict import Verdict
from ui import controls, navigation, state
from ui.markdown import literal
from ui.show import refusals, show
from ui.views.blocks import VERDICTS
from ui.views.diagnostics.assumptions import TITLES
from ui.views.summary import summary, words
from ui.views.summary.points import Point

_ADOPTING = {
    "curved_exposure": "Enter {} as a curve",
    "curved_confounders": "Enter the covariates as curves",
    "robust_errors": "Use robust errors",
    "imputed": "Impute the missing values",
}
_READING = {
    "without_influential": ("See who they are", "influence", ""),
    "complete_cases": ("See what was imputed", "model", "missing"),
    "weighted": ("See the propensity scores", "confounding", "methods"),
    "doubly_robust": ("See the propensity scores", "confounding", "methods"),
}


def _open(page: str, part: str) -> None:
    if page == "model" and part:
        st.session_state[part] = True  # a fold
    elif part:
        state.choose(Setting(f"{page}.part", "", navigation=True), part)
    navigation.go(page)


def _link(label: str, page: str, part: str, key: str, **style: str) -> None:
    arrow = {"icon": ":material/arrow_forward:", "icon_position": "right"}
    st.button(literal(label), key=f"summary.{key}", on_click=_open, args=(page, part), **arrow | style)


def _adopted(row: Alternative, analysis: Analysis) -> Analysis:
    assert row.model is not None and analysis.model is not None
    if row.name == "imputed":
        return analysis.with_model(replace(analysis.model, imputation=row.model.imputation))
    return Remedy(row.name, row.model, "").adopted(analysis)


def remedies(study: Study, judged: Verdict) -> None:
    """A button for each thing that the verdict names, the gravest first."""
    found, rows = judged.found, list(judged.changed)
    bent = [check for check in judged.standing if words.is_bent(judged, check)]
    if bent and (curve := found["curved_exposure"]) and curve not in rows:
        rows.append(curve)
    links = [
        _READING.get(row.name, ("Compare the models", "compare", ""))
        for row in rows
        if row.name not in _ADOPTING
    ]
    links += [
        (f"Remedies: {TITLES[c.name].lower()}", "residuals", c.name) for c in judged.standing if c not in bent
    ]
    links += [_READING["weighted"]] * bool(found.poor_overlap)
    if not (rows or links or found.deferred):
        return
    with st.container(horizontal=True, gap="xsmall"):
        for place, row in enumerate(row for row in rows if row.name in _ADOPTING):
            label = _ADOPTING[row.name].format(study.data.label(found.compared.column))
            kind = "secondary" if place else "primary"
            controls.action(label, partial(_adopted, row), f"summary.adopt.{row.name}", type=kind)
        for label, page, part in dict.fromkeys(links):
            _link(label, page, part, f"see.{page}.{part}")
        if found.deferred:
            controls.preset("Run the slow analyses too", summary.THOROUGH, True, "summary.run")


def listed(title: str, points: Iterable[Point]) -> None:
    st.subheader(title, anchor=False)
    with st.container(gap="xsmall"):
        for point in points:
            tone = point.finding.tone
            with st.container(key=f"point-{tone}-{point.title.replace(' ', '-')}", gap=None):
                with st.container(
                    horizontal=True,
                    vertical_alignment="center",
                    horizontal_alignment="distribute",
                    wrap=False,
                ):
                    _link(point.title, point.page, point.part, f"open.{point.title}", type="tertiary")
                    if tone != "plain":
                        st.html(f'<span class="verdict">{VERDICTS[tone]}</span>', width="content")
                st.html(f"<p>{escape(point.finding.text)}</p>")


def line(study: Study) -> None:
    """For a placeholder that is filled last, so that nothing waits for it."""
    with refusals(), st.container(horizontal=True, vertical_alignment="center", key="model-verdict"):
        show([words.verdict_line(summary.verdict_of(study))])
        navigation.link("summary", "Summary")

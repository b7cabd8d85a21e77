"""The Summary's buttons and lists, and its one line on the Model page."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analysis import Analysis
from engine.diagnostics.remedies import Remedy
from engine.errors import CovaryError
from engine.study import Study
from engine.summary.alternative import Alternative
from engine.summary.verdict import Verdict
from ui import controls, navigation, progress_bar
from ui.show import show
from ui.views.blocks import Finding
from ui.views.diagnostics.assumptions import TITLES
from ui.views.summary import summary, words
from ui.views.summary.points import Point

_ADOPTING = {
    "curved_exposure": "Enter {} as a curve",
    "curved_confounders": "Enter the covariates as curves",
    "robust_errors": "Use robust errors",
    "imputed": "Impute the missing values",
}
UNCHECKED = Finding("Not checked yet, as the server is busy. Open Summary to see whether this answer holds.")
_PROPENSITY = {"confounding/methods": "See the propensity scores"}
_READING = {
    "without_influential": {"influence": "See which they are"},
    "complete_cases": {"explore/missing": "See what is missing"},
    "weighted": _PROPENSITY,
    "doubly_robust": _PROPENSITY,
}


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
    links: dict[str, str] = {}
    for row in rows:
        links |= {"compare": "Compare the models"} if row.kept is not None else _READING.get(row.name, {})
    for check in judged.standing:
        if check not in bent:
            links[f"residuals/{check.name}"] = f"Remedies for {TITLES[check.name].lower()}"
    links |= _READING["without_influential"] if found.rests_on else {}
    links |= _PROPENSITY if found.poor_overlap else {}
    slow = bool(found.deferred) or study[summary.THOROUGH]
    if not (rows or links or slow):
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        for at, row in enumerate(row for row in rows if row.name in _ADOPTING):
            label = _ADOPTING[row.name].format(study.data.label(found.compared.column))
            kind = "secondary" if at else "primary"
            controls.action(label, partial(_adopted, row), f"summary.adopt.{row.name}", type=kind)
        for place, label in links.items():
            navigation.link(place, label)
        if slow:
            controls.toggle("Run the slow analyses too", summary.THOROUGH)


def listed(title: str, points: Iterable[Point]) -> None:
    st.subheader(title, anchor=False)
    with st.container(gap="xsmall"):
        for point in points:
            name, said = st.columns([2, 8], vertical_alignment="center", gap="xsmall")
            with name:
                navigation.link(point.place, point.title)
            with said:
                show([point.finding])


def _line(finding: Finding) -> None:
    said, more = st.columns([6, 1], vertical_alignment="center", gap="xsmall")
    with said:
        show([finding])
    with more:
        navigation.link("summary", "Summary")


def line(study: Study) -> None:
    """The headline gives the reason where there is no estimate to judge."""
    with (
        progress_bar.stoppable(),
        progress_bar.unless_crowded(partial(_line, UNCHECKED)),
        suppress(CovaryError),
    ):
        _line(words.verdict_line(summary.verdict_of(study)))

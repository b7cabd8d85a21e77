"""Under imputation, which data each page shows. A page's section of the report has the same name."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np

from engine.study import Basis, Study
from ui.views.blocks import Block, Figure, Finding, Note, Table, prose
from ui.views.chart import Chart, Mark, Points

B = TypeVar("B", bound=Block)
_BASES: dict[str, Basis] = {
    "residuals": "one_dataset",
    "influence": "one_dataset",
    "stratified": "complete_cases",
    "selection": "complete_cases",
}
_POOLED = ("predictions", "compare", "interactions", "subgroups", "confounding", "propensity", "mediation")
_RING = "#1B2430"


def for_page(study: Study, page: str) -> Study:
    """The study as a page sees it. One that is not listed gets the pooled fit."""
    model = study.analysis.model
    return replace(study, basis=_BASES[page]) if page in _BASES and model and model.imputation else study


def notice(study: Study, page: str) -> list[Block]:
    """Which data the page shows, given the study from `for_page`."""
    whole = replace(study, basis=None).fit
    m, fit = len(whole.completed), study.fit
    if study.basis == "one_dataset":
        text = (
            f"Not pooled: all of this is from the first of the {m} completed datasets. Its estimates differ "
            "from the pooled ones and its intervals are too narrow. Imputed values follow the model, so they "
            "can hide a departure from it."
        )
        return [Note(text, caution=True)]
    if study.basis == "complete_cases":
        text = (
            f"Nothing is imputed here: all of this is from complete cases. The model has "
            f"{fit.n:,} of them, among its {fit.data.count(whole.n)}."
        )
        return [Note(text, caution=True)]
    if not (m and page in _POOLED):
        return []
    seen = "Unless captioned otherwise, points, ranges and counts by group are of observed values only."
    return [Note(f"Estimates and tests are pooled over {m} imputations. {seen}")]


def _ringed(chart: Chart, imputed: Collection[int]) -> Chart:
    marks: list[Mark] = []
    for mark in chart.marks:
        marks.append(mark)
        if isinstance(mark, Points) and mark.rows is not None:
            at = np.isin(mark.rows, list(imputed))
            if at.any():
                x, y, rows, size = np.broadcast_arrays(mark.x, mark.y, mark.rows, mark.size)
                marks.append(Points(x[at], y[at], _RING, "", size[at] + 2, 0.4, "circle-open", rows[at]))
    return replace(chart, marks=marks)


def marked(block: B, study: Study) -> B:
    """Where rows of a completed dataset are drawn or listed, with a mark on those with imputed values."""
    if study.basis != "one_dataset" or not isinstance(block, Figure | Table):
        return block
    fit, imputed = study.fit, defaultdict(list)
    for column in fit.spec.columns:
        for row in fit.data.imputed.get(column, ()):
            imputed[row].append(column)
    if isinstance(block, Figure) and block.shows_rows:
        caption = prose(block.caption, "A ringed point is a row with an imputed value.")
        charts = tuple(_ringed(chart, imputed) for chart in block.charts)
        return replace(block, charts=charts, caption=caption)
    if isinstance(block, Table) and block.individual and "Row" in block.cells:
        cells = block.cells.copy()
        cells.insert(1, "Imputed here", [", ".join(imputed[row]) for row in cells["Row"]], True)
        return replace(block, cells=cells)
    return block


def labelled(blocks: list[Block], study: Study, page: str) -> list[Block]:
    """A section of the report with its notice. Findings may be quoted alone, so they repeat it."""

    def label(block: Block) -> Block:
        if isinstance(block, Finding) and study.basis == "one_dataset":
            return replace(block, text=f"{block.text} (From one completed dataset.)")
        return marked(block, study)

    if not (blocks and study.analysis.model and study.analysis.model.imputation):
        return blocks
    return [*notice(study, page), *map(label, blocks)]

"""Under imputation, which data each page shows. A page's section of the report has the same name."""

from dataclasses import replace

import numpy as np

from engine.study import Basis, Study
from ui.views.blocks import Block, Figure, Finding, Note, prose
from ui.views.chart import Chart, Points

_BASES: dict[str, Basis] = {
    "residuals": "one_dataset",
    "influence": "one_dataset",
    "stratified": "complete_cases",
    "selection": "complete_cases",
}
_POOLED = ("predictions", "compare", "interactions", "subgroups", "confounding", "propensity", "mediation")
_RING = "#1B2430"


def for_page(study: Study, page: str) -> Study:
    """A page that is not listed gets the pooled fit, which refuses whatever it cannot pool."""
    model = study.analysis.model
    return replace(study, basis=_BASES[page]) if page in _BASES and model and model.imputation else study


def notice(study: Study, page: str) -> list[Block]:
    """For a study from `for_page`."""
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
            f"Not pooled: all of this is from complete cases, with nothing imputed. The model has "
            f"{fit.n:,} of them, among its {fit.data.count(whole.n)}."
        )
        return [Note(text, caution=True)]
    if not (m and page in _POOLED):
        return []
    seen = "Points, ranges and counts by group are of observed values only."
    return [Note(f"Estimates and tests are pooled over {m} imputations. {seen}")]


def marked(figure: Figure, study: Study) -> Figure:
    """With a ring round each row drawn that has an imputed value."""
    if study.basis != "one_dataset" or not figure.shows_rows:
        return figure
    fit = study.fit
    imputed = [row for column, rows in fit.data.imputed.items() if column in fit.frame for row in rows]

    def ringed(chart: Chart) -> Chart:
        rings = []
        for mark in chart.marks:
            if (
                isinstance(mark, Points)
                and mark.rows is not None
                and (at := np.isin(mark.rows, imputed)).any()
            ):
                x, y, rows, size = (v[at] for v in np.broadcast_arrays(mark.x, mark.y, mark.rows, mark.size))
                rings.append(Points(x, y, _RING, size=size + 2, opacity=0.5, symbol="circle-open", rows=rows))
        return replace(chart, marks=[*chart.marks, *rings])

    caption = prose(figure.caption, "A ringed point is a row with an imputed value.")
    return replace(figure, charts=tuple(map(ringed, figure.charts)), caption=caption)


def labelled(blocks: list[Block], study: Study, page: str) -> list[Block]:
    """A section of the report. Its findings may be quoted alone, so they say it too."""

    def label(block: Block) -> Block:
        if isinstance(block, Finding) and study.basis == "one_dataset":
            return replace(block, text=f"{block.text} (From one completed dataset.)")
        return marked(block, study) if isinstance(block, Figure) else block

    if not (blocks and study.analysis.model and study.analysis.model.imputation):
        return blocks
    return [*notice(study, page), *map(label, blocks)]

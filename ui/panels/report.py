"""The Report page's choices, what it leaves out, and its preview of the paper."""

import streamlit as st

from engine.confounding.covariates import covariates_of
from engine.confounding.table_two import is_ordered
from engine.study import Study
from ui import controls, show
from ui.export import choices, files, report
from ui.export.document import Prose
from ui.export.sections import TOPICS
from ui.markdown import literal
from ui.views.blocks import Figure
from ui.views.comparison import values_for

_PREVIEWS = {"": "The paper", "whole": "The whole file, with its Supplement"}


def _table_two(study: Study, exposure: str) -> None:
    fit, label = study.fit, study.data.label
    if (covariates := covariates_of(fit, exposure))[1:]:
        controls.several(
            "Model 2 adjusts for",
            controls.to_setting(choices.MINIMAL, choices.minimal_covariates(study)),
            {name: label(name) for name in covariates},
            help="Table 2 sets this smaller model between the crude and the full one.",
        )
    if len(fit.groups(exposure)) > 2:
        (ordered,) = values_for(study, choices.ORDERED, exposure) or (is_ordered(fit, exposure),)
        controls.toggle(
            f"The levels of {label(exposure)} are in order",
            controls.to_setting(choices.ORDERED, ordered, lambda new: (exposure, new)),
            help="Table 2 then gives P for trend.",
        )


def options(study: Study) -> None:
    with st.container(key="report-text"):
        controls.text("Title", choices.TITLE, placeholder=report.default_title(study))
        controls.text("Authors", choices.AUTHORS)
        controls.text("Notes", choices.NOTES, lines=True, placeholder="Printed beneath the title", height=80)
    if study.analysis.model and study.analysis.exposure:
        _table_two(study, study.analysis.exposure)
    titles = {name: TOPICS[name].title for name in report.on_offer(study)}
    controls.several("Sections left out", choices.LEFT_OUT, titles)
    controls.select(
        "Individual rows of data",
        choices.ROWS,
        choices.ROW_CHOICES,
        help="A point in a scatter plot is one row. Tables of rows also give each one's values. With none, "
        "no cell is quoted either.",
    )


def left_out(study: Study) -> None:
    if lines := report.left_out(study):
        st.markdown("**Not in the file**")
        st.caption("\n".join(f"- {literal(line)}" for line in lines))


def _figure(study: Study, figure: Figure) -> None:
    """As it will be printed. Drawing costs more than all the text, so it waits to be opened."""
    key = f"report.{figure.title.partition('.')[0]}"
    fold = controls.fold(figure.title, key, icon=":material/image:")
    if fold.open:
        fold.html(files.figure_html(study, figure))
        fold.caption(literal(figure.caption))


def preview(study: Study) -> None:
    if controls.select("Preview", choices.PREVIEW, _PREVIEWS):
        st.iframe(files.preview(study), height=900, alt="The whole report")
        return
    paper = report.document(study, draft=True)
    with st.container(border=True):
        for section in paper.sections:
            st.header(section.title, anchor=False)
            for part in section.parts:
                if isinstance(part, Prose):
                    (st.caption if part.reference else st.markdown)(literal(part.text))
                elif isinstance(part, Figure):
                    _figure(study, part)
                else:
                    show.show([part])

"""The Report page's choices, what it leaves out, and its preview of the paper."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analysis import Analysis
from engine.confounding.covariates import covariates_of
from engine.confounding.table_two import is_ordered
from engine.data.steps import SetLabel
from engine.study import Study
from ui import controls, show
from ui.export import choices, files, flow, report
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


def _exclusions(study: Study) -> None:
    found = flow.arms_of(study)
    for step in dict.fromkeys(flow.excluding_steps(found)) if found else ():
        controls.select(
            f"When were these left out? {flow.reason(study, step)}",
            controls.to_entry(choices.EXCLUDED, step.describe(), choices.moment_of(study, step)),
            choices.MOMENTS,
            optional=True,
            placeholder="Not stated",
            help="The paper gives the number randomised only once this is known.",
        )


def _relabelled(shown: SetLabel, field: str, now: Analysis, new: str) -> Analysis:
    """It takes the place of any label that the column was given since the data last changed."""
    recipe = list(now.recipe)
    start = max((at + 1 for at, step in enumerate(recipe) if not isinstance(step, SetLabel)), default=0)
    earlier = [step for step in recipe[start:] if isinstance(step, SetLabel) and step.column == shown.column]
    step = replace(earlier[-1] if earlier else shown, **{field: new.strip()})  # type: ignore[arg-type]
    return replace(
        now, recipe=(*recipe[:start], *(each for each in recipe[start:] if each not in earlier), step)
    )


def _names(study: Study) -> None:
    data = study.prepared
    with controls.fold("Names and units in the paper", "report.names") as part:
        for column in dict.fromkeys((*study.model.columns, *study.analysis.mediators)) if part.open else ():
            shown = SetLabel(column, data.labels.get(column, ""), data.units.get(column, ""))
            boxes = (
                {"label": column, "unit": "Unit"} if data.kinds[column] == "numeric" else {"label": column}
            )
            for (field, label), place in zip(boxes.items(), st.columns([2, 1]), strict=False):
                change = partial(_relabelled, shown, field)
                with place:
                    controls.text(
                        label, controls.to_analysis(f"{field}-{column}", getattr(shown, field), change)
                    )


def options(study: Study) -> None:
    with st.container(key="report-text"):
        controls.text("Title", choices.TITLE, placeholder=report.default_title(study))
        controls.text("Authors", choices.AUTHORS)
        controls.text("Notes", choices.NOTES, lines=True, placeholder="Printed beneath the title", height=80)
    if study.analysis.model:
        _names(study)
        _exclusions(study)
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

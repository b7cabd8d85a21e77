"""Doubts about the data and questions about the model, with their answers as buttons."""

from collections.abc import Collection, Iterable
from contextlib import nullcontext
from functools import partial

import streamlit as st

from engine.analysis import Analysis
from engine.data.doubt import Doubt
from engine.data.steps import Confirm, OrderLevels
from engine.questions.answers import Answer, answers_to
from engine.study import Study
from engine.text import count, listing
from ui import controls, navigation, show
from ui.markdown import literal
from ui.views.blocks import Finding
from ui.views.data.questions import answered, open_doubts, open_questions, questions_about

_IN_VIEW, _MOST_DOUBTS, _DOUBT_WIDTH = 5, 50, 800


def _give(asked: Study, answer: Answer, now: Analysis) -> Analysis:
    """A second click, made while the first is at work, finds the analysis changed and does nothing."""
    is_same = (now.recipe, now.model) == (asked.analysis.recipe, asked.analysis.model)
    return answered(Study(asked.source, now, asked.cached), answer) if is_same else now


def _buttons(study: Study, answers: Iterable[Answer], key: str, **style: str) -> None:
    for place, answer in enumerate(answers):
        controls.action(answer.label, partial(_give, study, answer), f"{key}-{place}", **style)


def _ordering(study: Study, column: str) -> None:
    levels = {level: level for level in study.data[column].cat.categories}
    draft = controls.to_draft(f"question.order.{column}", ())
    picked = controls.several("Or pick them in order, lowest first", draft, levels, placeholder="")
    if len(picked) == len(levels):
        steps = (OrderLevels(column, picked), Confirm(column, "in_order"))
        _buttons(study, [Answer("Use this order", steps)], "order", type="primary")


def hold(study: Study, columns: tuple[str, ...] = ()) -> None:
    """While a question about the model, or else about these columns, is open, ask it and end the page."""
    if not (waiting := questions_about(study, columns) if columns else open_questions(study)):
        return
    question, *later = waiting
    with st.container(border=True, key="question"):
        show.show([Finding(question.text, question.evidence)])
        with st.container(horizontal=True):
            _buttons(study, question.answers, "answer")
        if question.unordered:
            _ordering(study, question.unordered)
        more = f", and for {count(len(later), 'more question')}" if later else ""
        st.caption(
            f"The results wait for this answer{more}. It is kept with the analysis, and can be undone."
        )
    st.stop()


def _doubt(study: Study, doubt: Doubt, place: int) -> None:
    """Buttons are keyed by `place`, so that the keyboard's focus passes to the doubt that moves up."""
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.warning(literal(doubt), width=_DOUBT_WIDTH)
        with st.container(horizontal=True, gap="xsmall", width="content"):
            _buttons(study, answers_to(doubt), f"fix-{place}", size="small")


def doubt_list(study: Study) -> None:
    """The open doubts about the data's values, with their answers."""
    found = open_doubts(study)
    with st.container(gap="xsmall") if found else nullcontext():
        for place, doubt in enumerate(found[:_IN_VIEW]):
            _doubt(study, doubt, place)
    if more := found[_IN_VIEW:]:
        with controls.fold(f"{count(len(more), 'more thing')} to check", "data.more") as part:
            for place, doubt in enumerate(more[:_MOST_DOUBTS] if part.open else (), _IN_VIEW):
                _doubt(study, doubt, place)


def reminder(study: Study, columns: Collection[str] | None = None) -> None:
    """One line on the open doubts, for a page whose lists or numbers they could spoil."""
    names = dict.fromkeys(name for doubt in open_doubts(study, columns) for name in doubt.columns)
    if names:
        text = [name for name in names if study.data.kinds[name] == "text"]
        others = [name for name in names if name not in text]
        sentences = {
            "Odd cells keep {} from being used.": text,
            "Some values look wrong in {}.": others,
        }
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(literal(" ".join(form.format(listing(of, 4)) for form, of in sentences.items() if of)))
            navigation.link("data", "Check them")

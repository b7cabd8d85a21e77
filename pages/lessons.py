"""Lessons for a projector: a question, a figure that follows the sliders, the answer. And case studies."""

import streamlit as st

from engine import progress
from ui import show
from ui.panels import cases, lessons
from ui.views.blocks import Finding
from ui.views.classroom.lessons import LESSONS

address = lessons.address()
if address.get("lesson") == lessons.CASES:
    lessons.heading(lessons.CASES)
    cases.panel()
    st.stop()

lesson = LESSONS.get(address.get("lesson", ""), next(iter(LESSONS.values())))
values, revealed = lesson.read(address), address.get("answer") == "1"

st.html(lessons.STYLE)
lessons.heading(lesson.key)
side, main = st.columns([1, 3], gap="medium")
with side:
    lessons.knobs(lesson, values)
with progress.listening(None):  # a lesson is quick, and a progress bar would cover its estimates
    shown = lesson.view(revealed, **values)
with side.container(key="lesson-answer"):
    lessons.reveal(lesson, revealed)
with side.container(gap="xsmall", key="lesson-buttons"):
    lessons.sample_buttons(lesson, values["seed"], shown)
    lessons.hand_out(lesson, values)
with main.container(gap="xsmall", key="lesson-main"):
    with st.container(key="lesson-text"):
        question = Finding(shown.question or lesson.question, lesson.setting)
        show.show([Finding(shown.answer, f"Takeaway: {lesson.takeaway}") if revealed else question])
    with st.container(key="lesson-figure"):
        show.figure(shown.figure)
    lessons.estimates(shown.estimates, revealed)

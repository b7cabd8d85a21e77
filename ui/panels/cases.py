"""The case studies on offer: guided walks through real data."""

import streamlit as st

from engine.examples import EXAMPLES
from ui import guide
from ui.markdown import literal
from ui.views.classroom.cases import CASES


def panel() -> None:
    st.markdown(
        "Each step opens the page that it speaks of, where you can change anything. "
        "Your own work is kept, under Earlier work."
    )
    for column, (name, case) in zip(st.columns(len(CASES), border=True), CASES.items(), strict=True):
        with column.container(gap="xsmall"):
            st.subheader(literal(case.title), anchor=False)
            st.markdown(literal(case.question))
            if st.button("Start", key=f"case.{name}", type="primary", width="stretch"):
                guide.go_to(name, 0)
            with st.container(gap=None):
                for place, step in enumerate(case.steps):
                    if st.button(
                        literal(f"{place + 1}. {step.title}"), key=f"case.{name}.{place}", type="tertiary"
                    ):
                        guide.go_to(name, place)
            st.caption(literal(f"Data: {EXAMPLES[name].credit}."))

"""The guide that goes along with a case study, beside whichever page is open."""

from dataclasses import replace
from functools import cache

import streamlit as st

from engine.examples import EXAMPLES
from ui import navigation, state
from ui.markdown import literal
from ui.serving import visitor
from ui.views.classroom.walk import WALK


def go_to(example: str, place: int) -> None:
    """Open a step on its page. The user's own work is set aside. The settings that they changed during the
    walk go along, and Undo brings back their other edits to a step."""
    from ui.views.classroom.cases import CASES

    study, work, walk = CASES[example].study(place), visitor.work(), walking()
    if work and not work.disposable and walk and walk[0] == example:
        given = CASES[example].study(walk[1]).analysis.settings
        own = {key: value for key, value in work.now.analysis.settings.items() if given.get(key) != value}
        settings = {**own, **study.analysis.settings}
        state.edit(lambda _: replace(study.analysis, settings=settings), f"going to step {place + 1}")
    else:
        state.open_data(study.source, study.analysis, disposable=True)
    navigation.go(CASES[example].steps[place].page)


def walking() -> tuple[str, int] | None:
    study = state.current()
    if study is None:
        return None
    match study[WALK]:
        case (str(example), int(place)) if example in EXAMPLES and study.source == EXAMPLES[example].data:
            return example, place
    return None


@cache
def _text(example: str, place: int) -> str:
    """A step's text, from its own analysis, so that it holds whatever the user changes on the page."""
    from ui.views.classroom.cases import CASES

    return CASES[example].steps[place].text(CASES[example].study(place))


def guide() -> None:
    walk = walking()
    if walk is None or navigation.here() == "lessons":
        return
    from ui.views.classroom.cases import CASES  # with SciPy, which the first page must not wait for

    example, place = walk
    steps = CASES[example].steps if example in CASES else ()
    if not 0 <= place < len(steps):
        return
    step, last = steps[place], place + 1 == len(steps)
    box = st.container(border=True, key="guide", gap="xsmall")
    # The buttons come before the words, so that Next stays under the pointer from step to step.
    with box.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        if st.button("Back", key="guide.back", disabled=place == 0):
            go_to(example, place - 1)
        if st.button("Finish" if last else "Next", key="guide.next", type="primary"):
            if not last:
                go_to(example, place + 1)
            state.choose(WALK, None)
            navigation.go("lessons/cases")
        st.button("Leave", key="guide.leave", type="tertiary", on_click=state.choose, args=(WALK, None))
    box.caption(literal(CASES[example].title))
    title = f"Step {place + 1} of {len(steps)}: {step.title}"
    box.markdown(f"**{literal(title)}**  \n{literal(_text(example, place))}")
    page, _, part = step.page.partition("/")
    if navigation.here() != page or part not in ("", state.study()[navigation.part_setting(page)]):
        with box:
            navigation.link(step.page, "Return to this step")

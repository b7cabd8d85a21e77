"""The recipe on screen: the list of steps, and adding or editing one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import Analysis
from engine.data.steps import RowStep, Step
from engine.errors import CovaryError
from engine.prepare.lineage import renumbered
from engine.prepare.renaming import with_recipe
from engine.study import Study
from ui import controls, show, state
from ui.markdown import literal
from ui.panels.step_editors import filter_expression, filter_rows
from ui.panels.step_form import Form, Unfinished
from ui.views.data.prepare import effects, preview, traced

_EDITING, _ROUND = "_editing_step", "_steps_written"


def spliced(analysis: Analysis, start: int, stop: int, *steps: Step) -> Analysis:
    """With these steps in place of those from `start` up to `stop`."""
    recipe = (*analysis.recipe[:start], *steps, *analysis.recipe[stop:])
    if why := renumbered(analysis.recipe, recipe):
        raise CovaryError(why)
    return with_recipe(analysis, recipe, traced(replace(state.study(), analysis=analysis)))


def _without_step(place: int, step: Step, analysis: Analysis) -> Analysis:
    """Remove the step only if it is still at that place, so that a second click removes no other."""
    return spliced(analysis, place, place + 1) if analysis.recipe[place : place + 1] == (step,) else analysis


def _moved_up(place: int, analysis: Analysis) -> Analysis:
    return spliced(analysis, place - 1, place + 1, *reversed(analysis.recipe[place - 1 : place + 1]))


def _start_afresh(editing: tuple[int, Step] | None = None) -> None:
    st.session_state[_EDITING] = editing
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1


def being_edited(study: Study) -> int | None:
    """The place of the step in the editor, while an undo or a removal has not taken it away."""
    place, step = st.session_state.get(_EDITING) or (0, None)
    return place if study.analysis.recipe[place : place + 1] == (step,) else None


def write_step(study: Study, key: str, editor: Callable[[Form], Step], place: int | None = None) -> None:
    """An editor, its button, and what the step would do. It replaces the step at `place`, or comes last."""
    recipe = study.analysis.recipe
    at, old = (len(recipe), None) if place is None else (place, recipe[place])
    form = Form(traced(study).before(at), f"{key}.{st.session_state.get(_ROUND, 0)}", old)
    outcome: Analysis | Exception
    try:
        with st.container():
            outcome = spliced(study.analysis, at, at + 1, editor(form))
        blocks = preview(study, Study(study.source, outcome, study.cached), at)
    except (Unfinished, CovaryError) as problem:
        outcome, blocks = problem, []
    # Never disabled, and read here rather than in a callback: text typed just before the click must count.
    with st.container(horizontal=True, vertical_alignment="center"):
        clicked = st.button("Save the change" if old else "Add the step", key=f"{key}.add", type="primary")
        if old:
            st.button("Cancel", key=f"{key}.cancel", on_click=_start_afresh)
        if isinstance(outcome, Unfinished):
            st.caption(str(outcome), width="content")
    if isinstance(outcome, CovaryError):
        st.error(literal(str(outcome)))
    if clicked and isinstance(outcome, Analysis):
        state.edit(lambda _: outcome, "adding a step")
        _start_afresh()
        st.rerun()
    show.show(blocks)


def _action(
    label: str, change: Callable[[Analysis], Analysis], key: str, result: tuple[Step, ...], **style: str
) -> None:
    why = renumbered(state.study().analysis.recipe, result)
    controls.action(label, change, key, disabled=bool(why), help=why or None, **style)


def remove_button(label: str, place: int, key: str, **style: str) -> None:
    recipe = state.study().analysis.recipe
    rest = (*recipe[:place], *recipe[place + 1 :])
    _action(label, partial(_without_step, place, recipe[place]), key, rest, **style)


def _buttons(place: int, step: Step, key: str, editable: bool, reached: bool) -> None:
    recipe = state.study().analysis.recipe
    with st.container(horizontal=True, width="content", wrap=False):
        style: dict[str, Any] = {"type": "tertiary", "size": "small"}
        if editable:
            if place:
                moved = (*recipe[: place - 1], step, recipe[place - 1], *recipe[place + 1 :])
                _action("Move up", partial(_moved_up, place), f"{key}.up.{place}", moved, **style)
            edit = partial(_start_afresh, (place, step))
            st.button("Edit", f"{key}.edit.{place}", on_click=edit, disabled=not reached, **style)
        remove_button("Remove", place, f"{key}.remove.{place}", **style)


def _step(study: Study, place: int, key: str, editable: bool) -> None:
    step, done = study.analysis.recipe[place], traced(study)
    with st.container(border=True, gap="xxsmall"):
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="top"):
            st.markdown(
                literal(f"{place + 1}. {step.describe()}" if editable else step.describe()), width="stretch"
            )
            _buttons(place, step, key, editable, reached=place <= len(done.stages))
        if place == len(done.stages):
            st.error(literal(f"This step cannot be done. {done.cause}"))
        elif place > len(done.stages):
            st.caption("Waits for the step that cannot be done.")
        elif effect := study.cached(effects, done)[place]:
            st.caption(literal(effect))


def step_list(study: Study) -> None:
    with st.container(gap="xsmall"):
        for place in range(len(study.analysis.recipe)):
            _step(study, place, "prepare", editable=True)


def filter_control(key: str) -> None:
    """The steps that select rows, and the controls to add a filter."""
    study = state.study()
    with st.container(gap="xsmall"):
        for place, step in enumerate(study.analysis.recipe):
            if isinstance(step, RowStep):
                _step(study, place, key, editable=False)
    typed = controls.toggle("Write the condition as an expression", controls.to_draft(f"{key}.typed", False))
    write_step(study, key, filter_expression if typed else filter_rows)

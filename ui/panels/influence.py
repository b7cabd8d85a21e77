"""The one selection of rows that the Influence page's plots, list and cutoff share."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import streamlit as st

from engine.analysis import Analysis
from engine.data.numbering import table_rows
from engine.data.steps import DropRows
from engine.errors import CovaryError
from engine.influence.dfbeta import Influence
from engine.influence.refits import worst
from engine.influence.units import counted, is_by_row, members, plural, unit_name
from engine.prepare.lineage import with_fix
from engine.study import Study
from engine.text import count, plain
from ui import controls, navigation, show, state
from ui.markdown import literal
from ui.views.blocks import Figure
from ui.views.influence.influence import CUTOFF, ROWS, identifier_of, measures_of, selection_of

_LISTED = 200


def _selecting(analysis: Analysis, rows: Iterable[int]) -> Analysis:
    return analysis.with_setting(ROWS, tuple(rows)).with_setting(CUTOFF, None)


def _pick(picked: tuple[int, ...]) -> None:
    """Add the rows or, if they are all selected already, take them out."""
    # A new key gives the plot a clean slate, so that the same point can be picked again.
    st.session_state["influence.picks"] = st.session_state.get("influence.picks", 0) + 1
    if picked:
        now = set(selection_of(state.study()))
        rows = now - {*picked} if now >= {*picked} else now | {*picked}
        state.edit(lambda analysis: _selecting(analysis, sorted(rows)), "selecting rows")


def pickable(figure: Figure, name: str) -> None:
    show.figure(figure, on_pick=_pick, key=f"influence.{name}.{st.session_state.get('influence.picks', 0)}")


def _typed(entries: Iterable[int | str]) -> None:
    """Entries are rows from the list, or typed text such as `70, 1020`."""
    rows, fit = [], state.study().fit
    for word in " ".join(map(str, entries)).replace(",", " ").split():
        if not (word.isdecimal() and len(word) < 12 and int(word) in fit.rows):
            raise CovaryError(f"The model has no row {word}. Type the number of a row that it uses.")
        rows.append(int(word))
    state.edit(lambda analysis: _selecting(analysis, dict.fromkeys(rows)))


def _most_influential(measures: Influence) -> tuple[int, ...]:
    return worst(measures.largest_dfbeta(), _LISTED)


def cutoff(study: Study) -> None:
    def change(analysis: Analysis, new: float | None) -> Analysis:
        return _selecting(analysis, ()).with_setting(CUTOFF, new)

    binding, unit = controls.to_analysis(CUTOFF.key, study[CUTOFF], change), study.fit.deleted_unit
    hint = f"Selects every {unit} that moves any coefficient by more than this many standard errors."
    controls.number("DFBETA cutoff", binding, 0.0, placeholder="such as 0.2", help=hint)


def row_list(study: Study, selected: tuple[int, ...]) -> None:
    fit = study.fit
    label = f"Selected {plural(fit)}"
    if len(selected) > _LISTED:
        st.text_input(label, counted(fit, len(selected)), disabled=True)
        return
    rows = list(dict.fromkeys([*study.cached(_most_influential, measures_of(study)), *selected]))
    options = {row: unit_name(fit, row) for row in rows}
    if is_by_row(fit) and (identifier := identifier_of(study)):
        names = study.data[identifier].loc[rows].dropna()
        options |= {row: f"{row} · {plain(name)}" for row, name in names.items()}
    typing = "; you can type any other row's number" if is_by_row(fit) else ""
    controls.several(
        label,
        controls.Binding(ROWS.key, selected, _typed),
        options,
        accept_new_options=is_by_row(fit),
        placeholder="Click or drag on the plot, or choose here",
        help=f"The most influential {plural(fit)} come first{typing}. Clicking a selected point again takes "
        "it out.",
    )


def clear_button() -> None:
    controls.action("Clear the selection", lambda analysis: _selecting(analysis, ()), "influence.clear")


def _leave_out() -> None:
    study, reason = state.study(), st.session_state["influence.reason"].strip()
    if not reason:
        st.session_state["influence.no_reason"] = True
    elif rows := _table_rows(study, selection_of(study)):
        step, recipe = DropRows(rows, reason), study.analysis.recipe
        # A table's rows have to go before the steps that are done on its people.
        recipe = with_fix(recipe, [step]) if study.people else (*recipe, step)
        state.edit(lambda analysis: replace(_selecting(analysis, ()), recipe=recipe))


def _table_rows(study: Study, selected: tuple[int, ...]) -> tuple[int, ...]:
    data = study.data
    return tuple(dict.fromkeys(table_rows(data, row) for row in members(study.fit, selected)))


def _leaving(study: Study, selected: tuple[int, ...]) -> str:
    """The button's label. In a table of counts whole rows go, and so more people than are selected."""
    rows = _table_rows(study, selected)
    if not study.people:
        return f"Leave out {count(len(rows), 'row')}"
    people = np.isin(table_rows(study.data, study.data.frame.index.to_numpy()), rows).sum()
    return f"Leave out {count(len(rows), 'whole row')} of the table, with everyone counted there ({people:,})"


def leave_out(selected: tuple[int, ...]) -> None:
    fit = state.study().fit
    with st.expander(f"Leave the selected {plural(fit)} out of the analysis", key="influence.leaving"):
        st.caption(
            "Do this for a reason that does not depend on the result, such as a recording error. The step "
            "and its reason are recorded, reach every page and the report, and can be undone."
        )
        with st.form("influence.leave", border=False):
            st.text_input("Reason", key="influence.reason")
            label = _leaving(state.study(), selected)
            st.form_submit_button(label, key="influence.leave_out", on_click=_leave_out)
        if st.session_state.pop("influence.no_reason", False):
            st.error("Give a reason for the record first.")


def already_out(study: Study) -> None:
    steps = [step.describe() for step in study.analysis.recipe if isinstance(step, DropRows)]
    if steps:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(literal(f"Recorded steps: {' '.join(steps)}"))
            navigation.link("prepare", "Review the steps")

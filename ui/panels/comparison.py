"""The control for the study's one comparison, which every page that follows it shows."""

import streamlit as st

from engine.errors import CovaryError
from engine.inference.comparison import Comparison, comparison, readable_comparisons
from engine.inference.exposure_effect import effect_weights
from engine.study import Study
from engine.text import plain
from ui import controls, state
from ui.views.comparison import LEVEL, PER, VALUES, chosen_comparison, comparison_of

_HELP = "Every page and the report follow this choice. It does not change the model."


def comparison_control(study: Study, standardised: bool = False) -> Comparison:
    """Draws nothing for an exposure with two groups. With `standardised`, the page's results depend on two
    values of a slope as well as on its unit."""
    compared = comparison_of(study)
    usual = study.cached(chosen_comparison, study.fit, compared.column)
    if named := study.fit.groups(compared.column):
        if len(named) > 2:
            _level(study, compared, usual)
        return compared
    with st.container(horizontal=True, vertical_alignment="bottom", width="content"):
        if compared.per is not None:
            _unit(study, compared, usual)
        moved = (compared.low, compared.high) != (usual.low, usual.high)
        if compared.per is None or standardised or moved:
            _values(study, compared, usual, moved)
    return compared


def _level(study: Study, compared: Comparison, usual: Comparison) -> None:
    def stored(level: str) -> tuple[str, str] | None:
        return None if level == usual.high_name else (compared.column, level)

    options = {
        each.high_name: each.label for each in study.cached(readable_comparisons, study.fit, compared.column)
    }
    binding = controls.to_setting(LEVEL, compared.high_name, stored)
    controls.select("Comparison", binding, options, width=260, help=_HELP)


def _unit(study: Study, compared: Comparison, usual: Comparison) -> None:
    def write(text: str) -> None:
        typed = controls.typed_numbers(text)
        if len(typed) > 1 or not all(1e-12 <= step <= 1e12 for step in typed):
            raise CovaryError("Type one positive number, such as 10.")
        state.choose(PER, (compared.column, typed[0]) if typed and typed[0] != usual.per else None)

    unit = study.data.units.get(compared.column) or "units"
    binding = controls.Binding(PER.key, plain(compared.per), write)
    controls.text(f"Effect per ({unit})", binding, width=170, help=_HELP)


def _values(study: Study, compared: Comparison, usual: Comparison, moved: bool) -> None:
    column = compared.column

    def write(text: str) -> None:
        typed = controls.typed_numbers(text)
        if typed and not len(set(typed)) == len(typed) == 2:
            raise CovaryError(f"Type two different values of {column}, or none for its quartiles.")
        if typed:  # refuses a value that the exposure's shape cannot take
            effect_weights(study.fit, comparison(study.fit, column, at=typed))
        state.choose(VALUES, (column, typed[0], typed[1]) if typed else None)

    typed = f"{plain(compared.low)} {plain(compared.high)}" if moved else ""
    controls.text(
        "Compare two values",
        controls.Binding(VALUES.key, typed, write),
        placeholder=f"{usual.low_name} {usual.high_name} (the quartiles)",
        width=230,
        help=f"The first is the reference. {_HELP}",
    )

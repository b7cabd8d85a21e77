"""Controls and layout that the Confounding and Mediation pages share."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import streamlit as st

from engine.analysis import Setting
from engine.model.adjusted import median_time
from engine.model.exposure import groups, quartiles
from engine.study import Study
from ui import controls, show, state
from ui.views.adjustment.adjusting import LEVEL, RESAMPLES, SEED, TIME, VALUES, Values, choices_of, has_values
from ui.views.blocks import Block, Figure, Table

_VALUE: dict[str, Any] = {"format": "%.5g", "width": 260}


def level(study: Study, exposure: str) -> None:
    """Which level to compare with the reference, where there is a choice."""
    names = list(groups(study.fit, exposure))
    if len(names) > 2:
        controls.select("Comparison", LEVEL, {name: f"{name} vs {names[0]}" for name in names[1:]}, width=220)


def two_values(study: Study, exposure: str, setting: Setting[Values], usual: tuple[float, float]) -> None:
    low, high = choices_of(study, exposure, setting).at or usual
    title = study.data.title(exposure)

    def store(first: float | None, second: float | None) -> None:
        state.choose(
            setting, None if first is None or second is None else (exposure, float(first), float(second))
        )

    controls.number(
        f"From {title}", controls.Binding(f"{setting.key}.low", low, lambda new: store(new, high)), **_VALUE
    )
    controls.number(
        f"To {title}", controls.Binding(f"{setting.key}.high", high, lambda new: store(low, new)), **_VALUE
    )


def options(study: Study, exposure: str) -> None:
    """The expert's choices: where the exposure is compared, and the bootstrap's size and seed."""
    fit = study.fit
    if has_values(fit, exposure):
        two_values(study, exposure, VALUES, quartiles(fit.frame[exposure]))
    if fit.response.time is not None and groups(fit, exposure):
        column, chosen = fit.spec.outcome.column, choices_of(study, exposure).time
        controls.number(
            f"Compare survival at this {study.data.title(column)}",
            controls.Binding(
                TIME.key,
                median_time(fit) if chosen is None else chosen,
                lambda new: state.choose(TIME, None if new is None else (column, float(new))),
            ),
            help="The median observed time, unless you choose another.",
        )
    controls.number("Bootstrap resamples", RESAMPLES, step=500)
    controls.number("Seed", SEED)


def abreast(blocks: Sequence[Block], pairs: int = 1) -> None:
    """Show blocks, with the first few figures set beside what follows them, up to and including a table."""
    rest = list(blocks)
    while rest:
        block = rest.pop(0)
        figures = len(list(takewhile(lambda each: isinstance(each, Figure), rest)))
        if pairs and isinstance(block, Figure) and any(isinstance(b, Table) for b in rest[figures:][:1]):
            left, right = st.columns(2, gap="medium")
            with left:
                show.show([block])
            with right:
                show.show(rest[: figures + 1])
            rest, pairs = rest[figures + 1 :], pairs - 1
        else:
            show.show([block])

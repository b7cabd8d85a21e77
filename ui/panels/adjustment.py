"""Controls and layout that the Confounding and Mediation pages share."""

from collections.abc import Sequence
from itertools import takewhile

import streamlit as st

from engine.model.exposure import groups
from engine.study import Study
from ui import controls, show, state
from ui.views.adjustment.adjusting import RESAMPLES, SEED, TIME, follow_up_end
from ui.views.blocks import Block, Figure, Table


def options(study: Study, exposure: str) -> None:
    """The expert's choices: where follow-up ends, and the bootstrap's size and seed."""
    fit, column = study.fit, study.model.outcome.column
    if fit.response.time is not None and groups(fit, exposure):
        controls.number(
            f"End the marginal ratio at this {study.data.title(column)}",
            controls.Binding(
                TIME.key,
                follow_up_end(study),
                lambda new: state.choose(TIME, None if new is None else (column, float(new))),
            ),
            placeholder="The whole follow-up",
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

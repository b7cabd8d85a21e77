"""The Model page's offer to impute missing values, and the folded part that shows what they cost."""

from dataclasses import replace
from itertools import takewhile
from typing import Any

import streamlit as st

from engine.analysis import MOST_SEED, Analysis, Setting
from engine.explore.groups import summarisable
from engine.imputation.losses import losses, suggested_auxiliary
from engine.imputation.plan import MOST
from engine.inference.comparison import Comparison
from engine.model.spec import Imputation
from engine.study import Study
from engine.text import listing
from ui import controls
from ui.markdown import literal
from ui.show import present, refusals, show, side_by_side
from ui.views.blocks import Block, Finding, Note
from ui.views.model import imputation as view
from ui.views.model.missing import costs_rows

PART = Setting("model.missing.part", next(iter(view.PARTS)), navigation=True)


def _imputing(analysis: Analysis, settings: Imputation | None) -> Analysis:
    return analysis.with_model(replace(analysis.model, imputation=settings)) if analysis.model else analysis


def _changing(analysis: Analysis, **changes: Any) -> Analysis:
    settings = analysis.model and analysis.model.imputation
    return _imputing(analysis, replace(settings, **changes)) if settings else analysis


def _switch(now: Analysis, on: Any) -> Analysis:
    return _imputing(now, Imputation() if on else None)


def offer(study: Study, also: tuple[str, ...] = ()) -> None:
    """For the rows that the model loses or, on another page, that its columns in `also` add to the loss."""
    if study.model.imputation or (also and not study.cached(costs_rows, study.fit, also)):
        return
    if study.cached(losses, study.data, study.model, also).is_worth_imputing:
        controls.action(
            "Impute the missing values", lambda now: _switch(now, True), "model.impute", type="primary"
        )


def offered_in(study: Study, blocks: list[Block], also: tuple[str, ...], pairs: int = 0) -> None:
    """Show a page's blocks, with the offer after its finding and cautions."""
    opening = len(list(takewhile(lambda block: isinstance(block, Finding | Note), blocks)))
    show(blocks[:opening])
    offer(study, also)
    side_by_side(blocks[opening:], pairs)


def panel(study: Study, compared: Comparison | None) -> None:
    found, settings = study.cached(losses, study.data, study.model), study.model.imputation
    mediators = any(study.data[name].hasnans for name in study.analysis.mediators if name in study.data.kinds)
    if not (settings or found.incomplete.any() or mediators):
        return
    offer(study)
    with controls.fold("Missing values", "missing") as part:
        if not part.open:
            return
        if found.obstacle and not settings:
            st.caption(literal(found.obstacle))
        else:
            controls.toggle(
                "Multiple imputation", controls.to_analysis("model.imputation", bool(settings), _switch)
            )
        if settings:
            _settings(study, settings)
            chosen = controls.tabs("Show of the missing values", PART, list(view.PARTS))
            present(view.PARTS[chosen], study.fit, compared)
        else:
            present(view.who_was_lost, study.fit, compared)


def _settings(study: Study, settings: Imputation) -> None:
    def field(name: str, stored: Any = lambda new: new) -> controls.Binding[Any]:
        return controls.to_analysis(
            f"model.imputation.{name}",
            getattr(settings, name),
            lambda now, new: _changing(now, **{name: stored(new)}),
        )

    taken = (*study.model.columns, *settings.mediators)
    others = [name for name in summarisable(study.data) if name not in taken]
    with st.container(horizontal=True):
        controls.several(
            "Auxiliary columns",
            field("auxiliary"),
            controls.column_options(study.data, others),
            help="They help to predict the missing values, and stay out of the model.",
        )
        count = field("count", lambda new: new and round(new))
        controls.number("Imputations", count, 2, MOST, placeholder=str(len(study.fit.completed)), width=110)
        controls.number("Seed", field("seed"), 0, MOST_SEED, width=130)
    with refusals():
        if suggested := study.cached(suggested_auxiliary, study.data, study.model):
            verb = "predicts" if len(suggested) == 1 else "predict"
            controls.action(
                f"Add {listing(suggested)}, which {verb} the missing values",
                lambda now: _changing(now, auxiliary=(*settings.auxiliary, *suggested)),
                "model.imputation.suggested",
            )

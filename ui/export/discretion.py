"""The Supplement's sections and notes where individual rows are set to none, so that no cell is quoted."""

import re
from dataclasses import replace

import pandas as pd

from engine.data.doubt import Doubt
from engine.influence.units import unit_noun
from engine.prepare.lineage import inputs, touched_columns
from engine.questions.answers import Unanswered
from engine.study import Study
from engine.text import count, listing
from ui.views.blocks import Block, Finding, Note, Table
from ui.views.data import dataset
from ui.views.effects import capital
from ui.views.influence import influence as influence_view
from ui.views.influence.refits import outcome, stepped

_STEPS = {
    "confirm": "Confirm how to read", "set_missing": "Treat some values as missing in",
    "recode_cells": "Recode some cells of", "rename_levels": "Rename levels of",
    "order_levels": "Order the levels of", "filter_rows": "Keep some rows, by",
    "filter_expression": "Keep some rows, by", "compute": "Compute a column, with",
    "drop_rows": "Leave out some rows",
}  # fmt: skip


def note(study: Study, text: str) -> str:
    """A question's evidence is cells, and so may be a number or a quotation in the question itself."""
    if isinstance(text, Doubt):
        return f"A doubt about the values of {listing(text.columns)} has not been settled."
    if not isinstance(text, Unanswered):
        return text
    rest, named = text.question, []
    for name in sorted(study.data.kinds, key=len, reverse=True):
        rest, times = re.subn(rf"(?<!\w){re.escape(name)}(?!\w)", "", rest)
        named += [name] * bool(times)
    if re.search(r"[\d“\"]", rest):
        return f"A question about {listing(named) or 'some rows'} is still open, and may change the results."
    return f"{text.question} That question is still open, and may change the results."


def source(study: Study) -> list[Block]:
    decided = dataset.decisions(study)
    blocks = [each for each in dataset.report(study) if not (isinstance(each, Note) and each.text in decided)]
    withheld = f"Reading it gave {count(len(decided), 'note')}, not printed here since notes quote cells."
    return [*blocks, Note(withheld)] if decided else blocks


def preparation(study: Study) -> list[Block]:
    steps = []
    for number, step in enumerate(study.analysis.recipe, 1):
        columns = listing(dict.fromkeys([*inputs(step), *touched_columns(step)]), 30)
        said = f"{_STEPS[step.kind]} {columns}".strip() + "." if step.kind in _STEPS else step.describe()
        steps.append(f"{number}. {said}")
    return [Table("Preparation of the data", pd.DataFrame({"Step": steps}))] if steps else []


def influence(study: Study) -> list[Block]:
    """Nobody is named, by number or otherwise."""
    if not study.fit.spec.terms or not (steps := influence_view.steps_of(study)).steps:
        return []
    fit, focus = study.fit, influence_view.focus_of(study)
    stability, _, table, *_ = stepped(fit, focus, steps)
    assert isinstance(table, Table)
    first = f"without the most influential {unit_noun(fit)}, the estimate for {focus.label}"
    return [
        Finding(capital(f"{first} {outcome(fit, steps.full, steps.steps[0])}.")),
        stability,
        replace(table, cells=table.cells.iloc[:, :-1]),
    ]

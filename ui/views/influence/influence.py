"""The Influence page's settings, its opening finding, the table of rows, and its section of the report."""

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.data.numbering import explanation, origin
from engine.errors import CovaryError
from engine.influence.dfbeta import Influence, influence
from engine.influence.refits import SteppedRefits, stepped_refits, worst
from engine.influence.units import (
    first_rows,
    is_by_row,
    named_units,
    naming_columns,
    plural,
    unit_name,
    unit_noun,
)
from engine.model.fit import Fit
from engine.study import Study
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions
from ui.views.comparison import comparison_if_any
from ui.views.influence.dfbeta import dfbeta_boxes, residual_name
from ui.views.influence.estimates import Focus, coefficient_labels, foci
from ui.views.influence.fragility import fragility_blocks
from ui.views.influence.refits import is_serious, outcome, shift, stepped, without_rows

PLOT = Setting("influence.plot", "boxes", navigation=True)
ROWS = Setting[tuple[int, ...]]("influence.rows", ())
CUTOFF = Setting[float | None]("influence.cutoff", None, 0.0)
ESTIMATE = Setting("influence.estimate", "")
IDENTIFIER = Setting[str | None]("influence.identifier", None)
REPORT_FRAGILITY = Setting("influence.report_fragility", False)

HELP = Help(
    "A row's DFBETA is the estimate with that row less the estimate without it, in standard errors. Many "
    "points lie beyond the whiskers by nature; what matters is a few that are set apart from the rest.",
    "Leverage says how unusual a row's predictors are, and the residual how unusual its "
    "outcome is, given them. It takes both to move the estimates. Cook's distance sums up that movement.",
    "Check an influential row for errors, and report the results with and without it. Being influential "
    "is no reason to delete it: removing the rows that disagree most will move any estimate.",
)


def help_for(fit: Fit) -> Help:
    if is_by_row(fit):
        return HELP
    unit = fit.deleted_unit
    return Help(
        f"The rows of a {unit} belong together, so influence is measured by {unit}. Its DFBETA is the "
        "estimate with it less the estimate without it, in standard errors. What matters is a few points "
        "that are set apart from the rest.",
        f"Check an influential {unit} for errors, and report the results with and without it. Being "
        "influential is no reason to delete it.",
    )


def measures_of(study: Study) -> Influence:
    return study.cached(influence, study.fit)


def foci_of(study: Study) -> dict[str, Focus]:
    return study.cached(foci, study.fit, comparison_if_any(study))


def focus_of(study: Study) -> Focus:
    """The estimate that the page follows: by default the study's comparison."""
    if not (options := foci_of(study)):
        raise CovaryError("The model has no estimate for a row to influence. Add a predictor.")
    return options.get(study[ESTIMATE]) or next(iter(options.values()))


def steps_of(study: Study) -> SteppedRefits:
    return study.cached(stepped_refits, study.fit, focus_of(study).target, None, measures_of(study))


def selection_of(study: Study) -> tuple[int, ...]:
    """The rows beyond the cutoff if there is one, or else those picked that are still in the model."""
    if (cutoff := study[CUTOFF]) is not None:
        return study.cached(Influence.beyond, measures_of(study), cutoff)
    units = first_rows(study.fit)
    return tuple(row for row in study[ROWS] if row in units)


def identifier_of(study: Study) -> str | None:
    return study[IDENTIFIER] if study[IDENTIFIER] in study.data.kinds else None


def headline(measures: Influence, focus: Focus, steps: SteppedRefits) -> list[Block]:
    pulls = measures.dfbeta(focus.target)
    if not (top := worst(pulls, 1)):
        return cautions(measures.notes)
    fit, first = measures.fit, steps.steps[0]
    notes = [Note(explanation(fit.data))] if fit.data.renumbered else []
    unit = f"{unit_noun(fit).capitalize()} {unit_name(fit, first.rows[0])}"
    text = f"{unit} has the largest DFBETA for {focus.label}"
    if not np.isclose(abs(pulls[top[0]]), abs(pulls[first.rows[0]])):
        text = f"{unit} has the most influence on {focus.label}"
        notes.append(Note(f"That is by refits. The approximate DFBETAs put {named_units(fit, top)} first."))
    if not first.problem:  # from the refit, since a one-step DFBETA can fall far short of it
        text += f", and moves the estimate by {abs(shift(steps.full, first.estimate)):.2f} standard errors"
    them = "them" if unit_noun(fit) == "person" else "it"
    detail = f"Without {them}, the estimate {outcome(fit, steps.full, first)}."
    finding = Finding(f"{text}.", detail, "look" if is_serious(steps.full, first) else "plain")
    return [finding, *cautions(measures.notes), *notes]


def _with_values(fit: Fit, rows: pd.Index, identifier: str | None, extra: pd.DataFrame) -> pd.DataFrame:
    """Row numbers, the identifier, the rows' values in the model's columns, and `extra`."""
    shown = fit.spec.columns if is_by_row(fit) else naming_columns(fit)
    columns = list(dict.fromkeys([*filter(None, [identifier]), *shown]))
    values = fit.data.frame.loc[rows, columns].reset_index(drop=True)
    numbers = pd.DataFrame({"Row" if is_by_row(fit) else "First row": rows})
    if fit.data.renumbered:
        numbers["Comes from"] = [origin(fit.data, row) for row in rows]
    taken = {*numbers.columns, *extra.columns}
    values.columns = pd.Index([f"{name} (data)" if name in taken else name for name in columns])
    return pd.concat([numbers, values, extra.reset_index(drop=True)], axis=1)


def row_table(measures: Influence, rows: tuple[int, ...] | None, identifier: str | None) -> list[Block]:
    """The selected rows or, without `rows`, all: the largest Cook's distance first."""
    fit, units = measures.fit, measures.rows.index
    places = np.arange(len(units)) if rows is None else units.get_indexer(rows)
    places = places[np.argsort(-measures.rows["cooks_d"].to_numpy()[places], kind="stable")]
    names = {"leverage": "Leverage", "studentized": residual_name(fit), "cooks_d": "Cook's distance"}
    names["size"] = "Rows"
    labels = {name: f"DFBETA: {label}" for name, label in coefficient_labels(fit).items()}
    parts = [measures.rows.rename(columns=names), measures.dfbetas.rename(columns=labels)]
    extra = pd.concat([part.iloc[places] for part in parts], axis=1)
    title = f"Every {unit_noun(fit)}" if rows is None else f"The selected {plural(fit)}"
    cells = _with_values(fit, units[places], identifier, extra)
    return [Table(title, cells, caption="Values and measures, by Cook's distance.", individual=True)]


def report(study: Study) -> list[Block]:
    if not study.fit.spec.terms:
        return []
    fit, measures, focus, rows = study.fit, measures_of(study), focus_of(study), selection_of(study)
    steps = steps_of(study)
    blocks = [*headline(measures, focus, steps), dfbeta_boxes(measures, rows, study[CUTOFF], focus)]
    blocks += [block for block in stepped(fit, focus, steps) if not isinstance(block, Figure)]
    if rows:
        try:
            blocks += study.cached(without_rows, fit, focus, tuple(foci_of(study).values()), rows)
        except CovaryError as refusal:
            blocks += cautions([f"There is no refit without the selected rows. {refusal}"])
        blocks += row_table(measures, rows, identifier_of(study))
    if study[REPORT_FRAGILITY] and is_by_row(fit):
        blocks += study.cached(fragility_blocks, fit, focus)
    return blocks

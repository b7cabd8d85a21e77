"""What each step of the recipe did, to the data and to the model."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from engine.analysis import Analysis, StudyDesign
from engine.data.dataset import Dataset
from engine.data.edit import free_name
from engine.data.notes import cell_text
from engine.data.steps import (
    CarryValues,
    Confirm,
    Rescale,
    ReshapeStep,
    RowStep,
    SetLabel,
    SplitFollowUp,
    ToWide,
    Winsorise,
)
from engine.errors import CovaryError
from engine.model.spec import ModelSpec
from engine.prepare.lineage import touched_columns
from engine.prepare.recipe import Stage, Trace, trace
from engine.study import Study
from engine.text import count, listing
from ui.views.blocks import Block, Finding, Note, Table, cautions, prose

if TYPE_CHECKING:
    from engine.model.fit import Fit

_MOST_DESCRIBED, _SAMPLE_ROWS, _SAMPLE_COLUMNS = 4, 8, 12


def traced(study: Study) -> Trace:
    return study.cached(trace, study.source, study.analysis.recipe)


def _contents(data: Dataset, column: str) -> str:
    values, kind = data[column], data.kinds[column]
    present = int(values.count())
    held = count(present, "value")
    if present and kind == "factor":
        counts = values.value_counts(sort=False)
        held = listing([f"{level} ({rows:,})" for level, rows in counts[:8].items()], 9)
        if len(counts) > 8:
            held += f", of {len(counts):,} levels"
    elif present and kind == "numeric":
        held += f" from {values.min():z.6g} to {values.max():z.6g}, median {values.median():z.6g}"
    elif present and kind == "date":
        held += f" from {values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
    missing = len(values) - present
    return f"{column} has {held}{f'; {missing:,} missing' if missing else ''}."


def effect(stage: Stage) -> str:
    """The rows or the columns after a step, in a sentence or a few."""
    step = stage.step
    if isinstance(step, RowStep):
        return f"Keeps {stage.remaining:,} of {count(stage.remaining + stage.removed, 'row')}."
    if isinstance(step, ReshapeStep):
        people = count(stage.data[step.person].nunique(), "person")
        rows, width = stage.data.frame.shape
        return f"Gives {count(rows, 'row')} for {people}, in {count(width, 'column')}."
    columns = () if isinstance(step, SetLabel) else touched_columns(step)[:_MOST_DESCRIBED]
    return " ".join(_contents(stage.data, column) for column in columns)


def effects(done: Trace) -> tuple[str, ...]:
    """What each step that works did, with its notes."""
    return tuple("" if isinstance(s.step, Confirm) else prose(effect(s), *s.notes) for s in done.stages)


def _model_on(study: Study, data: Dataset) -> "Fit | CovaryError":
    try:
        return Study(data, replace(study.analysis, recipe=()), study.cached).fit
    except CovaryError as refusal:
        return refusal


def model_problem(study: Study, done: Trace) -> tuple[int | None, CovaryError] | None:
    """If the model cannot be fitted on the prepared data: the place of the step that broke it, and why."""
    analysis = study.analysis
    refusal = _model_on(study, done.data) if analysis.model else None
    if not isinstance(refusal, CovaryError):
        return None
    return study.cached(_breaking_step, done, study.model, analysis.design, analysis.exposure), refusal


def _breaking_step(done: Trace, model: ModelSpec, design: StudyDesign, exposure: str | None) -> int | None:
    """The last step before which the model could be fitted. A trace is quickest read forwards."""
    study = Study(done.source, Analysis(model=model, design=design, exposure=exposure))
    fits = (_model_on(study, done.before(at)) for at in range(len(done.stages)))
    return max((at for at, fit in enumerate(fits) if not isinstance(fit, CovaryError)), default=None)


def _same(first: pd.Series, second: pd.Series) -> bool:
    """`equals` alone overlooks the order of levels."""
    return first.equals(second) and (first.dtype != "category" or first.cat.codes.equals(second.cat.codes))


def _model_change(study: Study, draft: Study, before: Dataset, after: Dataset) -> list[Block]:
    model = study.analysis.model
    if model is None or not set(model.columns) <= set(before.kinds):
        return []
    if all(name in after.kinds and _same(after[name], before[name]) for name in model.columns):
        return []
    old, new = _model_on(study, before), _model_on(draft, after)
    if isinstance(old, CovaryError):
        return []
    if isinstance(new, CovaryError):
        return [Note(f"After this the model cannot be fitted. {new} The step can be undone.", caution=True)]
    if old.n != new.n:
        return [Note(f"The model would use {count(new.n, 'row')}, not {old.n:,}.")]
    if not old.rows.equals(new.rows):
        return []
    if old.response.event and (old.response.y != new.response.y).any():
        now, before_it = listing(new.response.event), listing(old.response.event)
        return cautions([f"The model's event would become “{now}”, in place of “{before_it}”."])
    return []


def _first_rows(data: Dataset, step: ReshapeStep | CarryValues) -> Table:
    columns = list(dict.fromkeys([step.person, *touched_columns(step), *data.kinds]))[:_SAMPLE_COLUMNS]
    head = data.frame.head(_SAMPLE_ROWS)[columns]
    cells = head.astype(object).map(lambda value: "" if pd.isna(value) else cell_text(value))
    return Table(
        "The first rows after this step", cells.rename(index=str).reset_index(names=free_name(data, "Row"))
    )


def _repeated_outcome(study: Study, step: ReshapeStep | CarryValues) -> list[Block]:
    """Copies of an outcome would pass for more observations."""
    model = study.analysis.model
    if model is None or isinstance(step, ToWide | SplitFollowUp):
        return []
    outcome = model.outcome.column
    is_copied = outcome in step.columns if isinstance(step, CarryValues) else outcome not in step.stacked
    text = (
        f"Each person's {outcome}, the model's outcome, would be copied to several rows and counted in each."
    )
    return cautions([text] if is_copied else [])


def _unused(draft: Study, step: ReshapeStep | CarryValues) -> list[Block]:
    exposure = draft.analysis.exposure
    if not (isinstance(step, SplitFollowUp) and exposure) or step.exposure in draft.model.columns:
        return []
    text = (
        f"{step.exposure} is not added to the model: it begins during follow-up, so adjusting for it could "
        f"hide an effect of {exposure}. To study it, choose it as the exposure on the Model page."
    )
    return [Note(text)] if isinstance(step.begins, str) else []


def preview(study: Study, draft: Study, place: int) -> list[Block]:
    """What the step at this place in the `draft` would do. Refuses one that cannot be done."""
    now, tried = traced(study), traced(draft)
    if len(tried.stages) <= place:
        raise CovaryError(tried.cause)
    stage = tried.stages[place]
    routine = isinstance(stage.step, Rescale | Winsorise | RowStep | ReshapeStep)
    notes = (Note(note, caution=not routine) for note in stage.notes)
    blocks: list[Block] = [Finding(stage.step.describe(), effect(stage)), *notes]
    if isinstance(stage.step, ReshapeStep | CarryValues):
        blocks += [
            *_repeated_outcome(study, stage.step),
            *_unused(draft, stage.step),
            _first_rows(stage.data, stage.step),
        ]
    if tried.error:
        return blocks + cautions([tried.error])
    return blocks + _model_change(study, draft, now.data, tried.data)


def report(study: Study) -> list[Block]:
    """The steps, with the reason for every exclusion."""
    if not (recipe := study.analysis.recipe):
        return []
    steps = [f"{number}. {step.describe()}" for number, step in enumerate(recipe, 1)]
    rows = zip(steps, study.cached(effects, traced(study)), strict=False)
    cells = pd.DataFrame(rows, columns=["Step", "Result"])
    return [Table("Preparation of the data", cells if cells["Result"].any() else cells[["Step"]])]

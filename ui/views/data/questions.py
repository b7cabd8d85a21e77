"""The doubts and questions that are open in a study."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from engine.analysis import Analysis
from engine.data.doubt import Doubt
from engine.data.doubts import doubts
from engine.data.steps import ReshapeStep, SetType
from engine.prepare.lineage import inputs, origins, with_fix
from engine.prepare.recipe import Trace
from engine.prepare.renaming import with_recipe
from engine.questions.answers import Answer, Question, about_values
from engine.study import Study
from ui.views.blocks import Note
from ui.views.data.prepare import traced


def open_questions(study: Study) -> tuple[Question, ...]:
    """What must be answered before the model's results can be trusted."""
    # Imported here so that the Data page does not wait for SciPy.
    from engine.questions.asking import questions
    from engine.questions.design import about_cases

    analysis, model = study.analysis, study.analysis.model
    if model is None:
        return ()
    sources = origins((*model.columns, *analysis.mediators), analysis.recipe)
    about_model = study.cached(questions, study.data, model, analysis.mediators, sources)
    if analysis.design == "observational":
        about_model += study.cached(about_cases, study.data, model)
    return (*study.cached(_before_reshaping, traced(study), sources), *about_model)


def _before_reshaping(done: Trace, sources: tuple[str, ...]) -> tuple[Question, ...]:
    """Doubts in the columns that a reshaping took away, after an earlier step had made use of them."""
    found: list[Question] = []
    used: set[str] = set()
    for place, stage in enumerate(done.stages):
        if not isinstance(stage.step, ReshapeStep):
            used.update(inputs(stage.step))
        elif gone := tuple(name for name in sources if name in used and name not in stage.data.kinds):
            # The answers that change no value come last in the recipe, so they are in the final notes.
            before = replace(done.before(place), notes=done.data.notes)
            found += about_values(before, tuple(name for name in gone if name in before.kinds))
    return tuple(found)


def questions_about(study: Study, columns: Iterable[str]) -> tuple[Question, ...]:
    """The doubts about columns that a page adds to the model's, such as strata, and about their sources."""
    return study.cached(about_values, study.data, origins(columns, study.analysis.recipe))


def doubt_cautions(study: Study, columns: Iterable[str]) -> list[Note]:
    """Those doubts as cautions, for a result that is shown without waiting for their answers."""
    return [Note(each.note, caution=True) for each in questions_about(study, columns)]


def open_doubts(study: Study, columns: Collection[str] | None = None) -> list[Doubt]:
    """What looks wrong in the prepared data, or in these columns, and is neither fixed nor confirmed.

    Those that keep a column from being used come first.
    """
    texts = set(study.data.columns("text"))
    wanted = {step.column for step in study.analysis.recipe if isinstance(step, SetType)} & texts
    found = [
        doubt
        for doubt in study.cached(doubts, study.data)
        if doubt.columns[0] not in wanted and (columns is None or set(doubt.columns) & set(columns))
    ]
    return sorted(found, key=lambda doubt: doubt.columns[0] not in texts)


def answered(study: Study, answer: Answer) -> Analysis:
    analysis = study.analysis.with_model(answer.model) if answer.model else study.analysis
    analysis = replace(analysis, row=answer.row or analysis.row, design=answer.design or analysis.design)
    done = traced(replace(study, analysis=analysis))
    return with_recipe(analysis, with_fix(analysis.recipe, answer.steps), done)

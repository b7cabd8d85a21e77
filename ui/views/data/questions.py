"""The doubts and questions that are open in a study."""

from collections.abc import Collection
from dataclasses import replace

from engine.analysis import Analysis
from engine.answers import Answer, Question
from engine.data.doubts import Doubt, doubts
from engine.prepare.lineage import origins, with_fix
from engine.prepare.renaming import with_recipe
from engine.prepare.steps import SetType
from engine.study import Study
from ui.views.data.prepare import traced


def open_questions(study: Study) -> tuple[Question, ...]:
    """What must be answered before the model's results can be trusted."""
    # Imported here so that the Data page does not wait for SciPy.
    from engine.model.questions import questions

    analysis, model = study.analysis, study.analysis.model
    if model is None:
        return ()
    sources = origins((*model.columns, *analysis.mediators), analysis.recipe)
    return study.cached(questions, study.data, model, analysis.mediators, sources)


def open_doubts(study: Study, columns: Collection[str] | None = None) -> list[Doubt]:
    """What looks wrong in the prepared data, or in these columns, and is neither fixed nor confirmed.

    Those that keep a column from being used come first.
    """
    data, source = study.data, study.source
    texts = set(data.columns("text"))
    wanted = {step.column for step in study.analysis.recipe if isinstance(step, SetType)} & texts
    # The reader leaves out a doubt about text where it has a better question of its own.
    replaced = {doubt for doubt in study.cached(doubts, source) if doubt not in source.notes}
    found = [
        doubt
        for doubt in study.cached(doubts, data)
        if (columns is None or any(name in columns for name in doubt.columns))
        and not (doubt.columns[0] in texts and (doubt in replaced or doubt.columns[0] in wanted))
    ]
    return sorted(found, key=lambda doubt: doubt.columns[0] not in texts)


def answered(study: Study, answer: Answer) -> Analysis:
    analysis = study.analysis.with_model(answer.model) if answer.model else study.analysis
    done = traced(replace(study, analysis=analysis))
    return with_recipe(analysis, with_fix(analysis.recipe, answer.steps), done)

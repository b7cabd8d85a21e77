"""What an analysis needs of a data file, written out so that it means the same on another."""

from contextlib import suppress
from dataclasses import replace

from .analysis import Analysis
from .data.counts import expanded
from .data.dataset import Dataset
from .data.steps import NewColumnStep, ReshapeStep
from .errors import CovaryError
from .model.spec import ModelSpec
from .prepare.lineage import inputs, touched_columns
from .prepare.recipe import trace


def source_columns(analysis: Analysis) -> tuple[str, ...]:
    """The columns that the steps and the models read, other than those that a step makes first."""
    models = [*filter(None, [analysis.model]), *(each.model for each in analysis.kept)]
    needed = [*(name for model in models for name in model.columns), *analysis.mediators]
    for step in reversed(analysis.recipe):
        touched = touched_columns(step)
        if isinstance(step, NewColumnStep | ReshapeStep):
            needed = [name for name in needed if name not in touched]
        else:
            needed += touched
        with suppress(CovaryError):  # an expression that cannot be read
            needed += inputs(step)
    return tuple(dict.fromkeys(needed))


def with_defaults_named(analysis: Analysis, source: Dataset) -> Analysis:
    """With each model naming the event and the reference levels that it has on these data."""
    from .families import family_named
    from .model.coding import learn
    from .model.sample import complete_rows
    from .questions.events import event_is_open

    prepared = trace(source, analysis.recipe).data

    def named(model: ModelSpec) -> ModelSpec:
        with suppress(CovaryError):
            data = expanded(prepared, model.counts)
            frame = data.frame.loc[complete_rows(data, model.columns)[0], list(model.columns)]
            coders = [learn(each, data, frame[each.column], model) for each in model.variables]
            # Groups at quantiles have other names on other data.
            first = {
                each.variable.column: each.reference for each in coders if each.levels and not each.knots
            }
            model = replace(model, reference=tuple((first | dict(model.reference)).items()))
            if not model.event and not event_is_open(data, model):
                model = replace(model, event=family_named(model.family).respond(model, data, frame).event)
        return model

    kept = tuple(replace(each, model=named(each.model)) for each in analysis.kept)
    return replace(analysis, model=analysis.model and named(analysis.model), kept=kept)

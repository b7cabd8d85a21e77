"""A step that makes follow-up is of use only in the model, so the model comes and goes with it."""

from dataclasses import replace
from functools import partial

from ..analysis import Analysis
from ..data.steps import FollowUpFromDates, FollowUpStep, SplitFollowUp, Step
from ..designs import carried, with_parts
from ..families import takes, with_family
from ..model.spec import ModelSpec, Variable
from ..trials import chosen


def _following(analysis: Analysis, time: str, status: str) -> Analysis:
    old = analysis.model or ModelSpec(Variable(time))
    model = old if takes(old, "status") else with_family(old, "cox")
    is_same = status == (old.status or old.outcome.column)
    model = replace(model, event=old.event) if is_same else model.with_event(())
    return carried(analysis, with_parts(model, outcome=Variable(time), status=status))


def _with_dates(step: FollowUpFromDates, analysis: Analysis, given: bool) -> Analysis:
    if not given:
        return analysis
    analysis = _following(analysis, step.name, step.status)
    assert analysis.model is not None
    return analysis.with_model(replace(analysis.model, start=None))


def _in_pieces(step: SplitFollowUp, model: ModelSpec) -> ModelSpec:
    """In a table of counts a row's number is shared by all its people, so it cannot be the `person`."""
    return with_parts(model, start=step.start, person=None if model.frequency else step.person)


def _whole(step: SplitFollowUp, model: ModelSpec) -> ModelSpec:
    parts = {part: None for part in ("start", "person") if getattr(model, part) in step.made}
    return with_parts(model, **parts).removing(*step.made)


def _with_split(step: SplitFollowUp, analysis: Analysis, given: bool) -> Analysis:
    if given:
        analysis = _following(analysis, step.time, step.status)
    if (model := analysis.model) is None:
        return analysis
    if not given:
        return analysis.with_model(_whole(step, model))
    model = _in_pieces(step, model)
    # What begins during follow-up may be an effect of the present exposure, so it is no confounder unasked.
    if analysis.exposure or not isinstance(step.begins, str):
        return analysis.with_model(model)
    return replace(analysis.with_model(model.adding(step.exposure)), exposure=step.exposure)


def _others_split(step: SplitFollowUp, analysis: Analysis, given: bool) -> Analysis:
    """Without its start, a kept model of the same follow-up would count each piece from 0."""

    def following(model: ModelSpec) -> ModelSpec:
        if (model.outcome.column, model.status) != (step.time, step.status):
            return model
        return _in_pieces(step, model) if given else _whole(step, model)

    return analysis.changing_other_models(following)


def _by_choice(recipe: tuple[Step, ...]) -> dict[str, FollowUpStep]:
    """A step that is edited stays the same choice while the model needs the same columns of it."""
    return {f"step: {step.for_model!r}": step for step in recipe if isinstance(step, FollowUpStep)}


def adopting(analysis: Analysis, recipe: tuple[Step, ...]) -> Analysis:
    """With the model that goes with this recipe in place of its own."""
    old, new = _by_choice(analysis.recipe), _by_choice(recipe)
    for given, steps in ((False, dict(reversed(old.items()))), (True, new)):
        for choice, step in steps.items():
            if (choice in old) != (choice in new):
                if isinstance(step, SplitFollowUp):
                    analysis = chosen(analysis, choice, not given, given, partial(_with_split, step))
                    analysis = _others_split(step, analysis, given)
                else:
                    analysis = chosen(analysis, choice, not given, given, partial(_with_dates, step))
                if not given and analysis.model and not (analysis.model.person or analysis.model.cluster):
                    analysis = replace(analysis, row="person")
    return analysis

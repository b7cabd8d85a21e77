"""Keeps the levels that models name, and the level compared, in step with the recipe's renamings."""

from dataclasses import replace

from ..analysis import Analysis, Setting
from ..data.steps import FollowUpStep, RenameLevels, Step
from ..model.spec import ModelSpec
from .recipe import Trace

COMPARED_LEVEL = Setting[tuple[str, str] | None]("comparison.level", None)  # a column and its level


def _renamings(recipe: tuple[Step, ...], column: str) -> list[tuple[int, RenameLevels]]:
    steps = enumerate(recipe)
    return [(at, step) for at, step in steps if isinstance(step, RenameLevels) and step.column == column]


def _origins(level: str, column: str, recipe: tuple[Step, ...], done: Trace) -> list[str]:
    """The levels that the recipe turns into this one."""
    found = [level]
    for place, step in reversed(_renamings(recipe, column)):
        names, data = dict(step.names), done.before(place)
        had = set(data[column].dropna().unique()) if column in data.kinds else set()
        unchanged = [each for each in found if each in had and each not in names]
        renamed = [old for old, new in step.names if new in found]
        found = [*unchanged, *([old for old in renamed if old in had] or renamed)] or found
    return found


def with_recipe(analysis: Analysis, recipe: tuple[Step, ...], done: Trace) -> Analysis:
    """With another recipe, and every model naming the same levels as before. `done` traces the present one.
    The main model takes up the follow-up that a new step makes.

    If a merged level falls apart, all its parts are events, and the first is the reference, or the
    level compared.
    """

    def now(column: str, level: str) -> list[str]:
        steps = [step for _, step in _renamings(recipe, column)]
        if steps == [step for _, step in _renamings(analysis.recipe, column)]:
            return [level]
        found = _origins(level, column, analysis.recipe, done)
        for step in steps:
            found = [dict(step.names).get(each, each) for each in found]
        return found

    def follow(model: ModelSpec) -> ModelSpec:
        def renamed(levels: tuple[str, ...]) -> tuple[str, ...]:
            column = model.status or model.outcome.column
            return tuple(dict.fromkeys(new for level in levels for new in now(column, level)))

        reference = tuple((column, now(column, level)[0]) for column, level in model.reference)
        censored = model.censored and renamed(model.censored)
        return replace(model, censored=censored, reference=reference).with_event(renamed(model.event))

    if any(isinstance(step, FollowUpStep) for step in (*analysis.recipe, *recipe)):
        from .adopting import adopting  # here, so that the Data page does not wait for SciPy

        analysis = adopting(analysis, recipe)
    compared = analysis[COMPARED_LEVEL]
    changed = analysis.with_setting(COMPARED_LEVEL, compared and (compared[0], now(*compared)[0]))
    return replace(changed.changing_models(follow), recipe=recipe)

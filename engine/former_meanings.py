"""What a project of format 1 left to the defaults of its day, written out so that its results stay."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .analysis import Analysis
from .data.dataset import Dataset
from .data.doubts import doubts
from .data.levels import as_factor
from .data.steps import Compute, OrderLevels, RenameLevels, SetType, Step
from .families import has_event
from .model.coding import MOST_LEVELS
from .model.spec import ModelSpec
from .prepare.lineage import touched_columns
from .prepare.recipe import Trace, trace

_YES = re.compile(
    r"true|t|yes|y|case|dead|died|death|deceased|present|positive|pos|event|exposed|treated|diseased"
)
_NO = re.compile(
    r"false|no|n|control|alive|survived|absent|negative|neg|none|censored|unexposed|untreated|placebo|healthy"
    r"|never|(no|not|non)[\s_-].*"
)


def with_former_meanings(analysis: Analysis, source: Dataset, sorted_anew: bool = False) -> Analysis:
    """With the orders of levels, the events and the answers to doubts that the analysis had in format 1.

    `sorted_anew` says that `source` did not come with the project, but from a text file or a workbook.
    """
    factors = source.columns("factor") if sorted_anew else ()
    recipe = (*(step for name in factors for step in _ordering(name, source)), *analysis.recipe)
    recipe = tuple(_keeping_orders(trace(source, recipe), recipe))
    data, settings = trace(source, recipe).data, dict(analysis.settings)
    if isinstance(accepted := settings.pop("data.accepted", None), list | tuple):
        kept = (doubt for doubt in doubts(data) if _fingerprint(doubt.fixes or doubt) in accepted)
        recipe += tuple(step for doubt in kept for step in doubt.keep.steps)
    analysis = replace(analysis, recipe=recipe, settings=settings)
    return analysis.changing_models(lambda model: _spelled_out(model, data))


def _fingerprint(doubted: object) -> str:
    return hashlib.sha256(repr(doubted).encode()).hexdigest()[:12]


def _leaning(level: str) -> int:
    word = level.strip().casefold()
    return bool(_YES.fullmatch(word)) - bool(_NO.fullmatch(word))


def _sorted(levels: Iterable[str]) -> list[str]:
    def key(level: str) -> tuple[object, ...]:
        if re.fullmatch(r"-?\d+(\.\d+)?", level):
            return (0, float(level), level)
        parts = re.split(r"(\d+)", level.casefold())
        return (1, [float(part) if place % 2 else part for place, part in enumerate(parts)], level)

    result = sorted(levels, key=key)
    return sorted(result, key=_leaning) if len(result) == 2 else result


def _levels(column: str, data: Dataset) -> list[str]:
    return as_factor(data[column]).cat.categories.tolist()


def _ordering(column: str, data: Dataset) -> list[OrderLevels]:
    """The step that gives a freshly sorted column its former order, if that is another."""
    levels = _levels(column, data)
    former = _sorted(levels)
    return [] if former == levels else [OrderLevels(column, tuple(former))]


def _keeping_orders(done: Trace, recipe: tuple[Step, ...]) -> Iterator[Step]:
    """The recipe, with the former order set wherever a step turns text into categories."""
    for place, stage in enumerate(done.stages):
        step, before, column = stage.step, done.before(place), next(iter(touched_columns(stage.step)), "")
        is_new = stage.data.kinds.get(column) == "factor" and before.kinds.get(column) != "factor"
        if is_new and isinstance(step, RenameLevels | OrderLevels):
            yield from _ordering(column, before)
        yield step
        if is_new and isinstance(step, SetType | Compute) and column not in stage.data.codes:
            yield from _ordering(column, stage.data)
    yield from recipe[len(done.stages) :]


def _spelled_out(model: ModelSpec, data: Dataset) -> ModelSpec:
    if not set(model.columns) <= data.kinds.keys():
        return model
    texts = (
        name
        for name in model.predictors
        if data.kinds[name] == "text" and data[name].nunique() <= MOST_LEVELS
    )
    firsts = {step.column: step.levels[0] for name in texts for step in _ordering(name, data)}
    model = replace(model, reference=tuple((firsts | dict(model.reference)).items()))
    column = model.status or model.outcome.column
    if model.exposure_time and data.kinds[column] == "numeric":
        return replace(model, event=())  # such an outcome was always a count
    if model.event or not has_event(model, data) or data[column].nunique() != 2:
        return model
    levels = _levels(column, data) if data.kinds[column] == "factor" else _sorted(_levels(column, data))
    return replace(model, event=(max(reversed(levels), key=_leaning),))

"""Where in a recipe a table of counts becomes people: as early as it can, so that filters count people and a
step's means and quantiles are theirs."""

from contextlib import suppress
from dataclasses import replace

from ..data.counts import Counts, expanded, refusal
from ..data.dataset import Dataset
from ..data.steps import (
    CarryValues,
    Compute,
    Cut,
    DropRows,
    FilterExpression,
    Rescale,
    ReshapeStep,
    Step,
    Winsorise,
)
from ..errors import CovaryError
from .lineage import inputs, touched_columns
from .parse import parse_expression
from .recipe import Stage, Trace, trace
from .tree import Call, walk


def _calls(step: Step) -> set[str]:
    match step:
        case Compute(expression=text) | FilterExpression(text):
            return {node.name for node in walk(parse_expression(text)) if isinstance(node, Call)}
    return set()


def _needs_table(step: Step, counts: Counts) -> bool:
    if isinstance(step, DropRows | ReshapeStep | CarryValues) or "row_number" in _calls(step):
        return True
    return not {*inputs(step), *touched_columns(step)}.isdisjoint(counts.columns)


def _summarises(step: Step) -> bool:
    """Whether its result depends on how many people have each value."""
    if isinstance(step, Cut):
        return not step.points
    return isinstance(step, Rescale | Winsorise) or not {"mean", "median", "sd"}.isdisjoint(_calls(step))


def _first_people(done: Trace, counts: Counts) -> tuple[int, Dataset]:
    last = len(done.stages)
    first = max((at for at, each in enumerate(done.stages, 1) if _needs_table(each.step, counts)), default=0)
    for place in range(first, last):
        with suppress(CovaryError):  # a filter may yet remove the rows whose counts are refused
            return place, expanded(done.before(place), counts)
    return last, expanded(done.data, counts)


def people_trace(done: Trace, counts: Counts) -> Trace:
    """The last steps of a finished trace, done again on the people whom its rows stand for."""
    place, people = _first_people(done, counts)
    for at, stage in enumerate(done.stages[:place], 1):
        if _summarises(stage.step) and not _needs_table(stage.step, counts):
            raise refusal(
                f"Step {at} would summarise the table's rows, not the people whom they count. Move it below "
                f"step {place}."
            )
    again = trace(people, (stage.step for stage in done.stages[place:]))
    if again.failed:
        step = place + len(again.stages) + 1
        raise CovaryError(f"Step {step} cannot be done on the people whom the rows count. {again.cause}")
    assert again.data.counted is not None
    return replace(again, data=replace(again.data, counted=replace(again.data.counted, table=done.data)))


def table_stages(done: Trace, people: Trace | None) -> tuple[Stage, ...]:
    """Those that come before any counting of people."""
    return done.stages[: len(done.stages) - len(people.stages)] if people else done.stages

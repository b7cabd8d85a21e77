"""What a script needs to know to read the file and to repeat the preparation."""

from typing import NamedTuple

from engine.data.counts import Counts
from engine.data.dataset import Dataset
from engine.data.steps import CarryValues, FollowUpFromDates, ReshapeStep, RowStep, SplitFollowUp
from engine.prepare.counting import table_stages
from engine.prepare.follow_up import formulas
from engine.prepare.formulas import step_tree
from engine.prepare.lineage import inputs
from engine.prepare.recipe import Stage
from engine.prepare.tree import Call, Column, Node, columns_in, walk
from ui.export.scripts import recipe
from ui.export.scripts.datafile import DataFile, has_guards, row_column, written_name
from ui.export.scripts.plan import Plan
from ui.export.scripts.reshaping import Reshaping, Splitting, reshaping, splitting
from ui.export.scripts.trees import column_value


class Step(NamedTuple):
    """Without a `column`, the `value` is the rows that are kept. Without a `value`, a `reshaping`, `counts`
    or a `splitting`, nothing changes. `second` is a second column and its value."""

    description: str
    column: str | None = None
    value: Node | None = None
    reshaping: Reshaping | None = None
    counts: Counts | None = None
    splitting: Splitting | None = None
    second: tuple[str, Node] | None = None


def _step(stage: Stage, before: Dataset) -> Step:
    description = f"{stage.step.describe()} {recipe.remark(stage.step)}"
    if isinstance(stage.step, RowStep):
        return Step(description, value=recipe.kept_rows(stage.step, before))
    if isinstance(stage.step, SplitFollowUp):
        return Step(description, splitting=splitting(stage.step, before))
    if isinstance(stage.step, FollowUpFromDates):
        first, *more = (
            (each.name, column_value(step_tree(each, before), before)) for each in formulas(stage.step)
        )
        return Step(description, *first, second=next(iter(more), None))
    if isinstance(stage.step, ReshapeStep | CarryValues):
        return Step(description, reshaping=reshaping(stage.step, before))
    return Step(description, *recipe.new_column(stage, before))


class Data:
    """Covers only the columns that the script touches. `headers` gives their names in the file."""

    def __init__(self, plan: Plan, file: DataFile) -> None:
        trace, source = plan.trace, plan.trace.source
        self.title = source.name
        self.has_row_numbers = bool(file.copy and row_column(source))
        people = plan.people
        stages = table_stages(trace, people)
        self.steps = [_step(stage, trace.before(place)) for place, stage in enumerate(stages)]
        if people and plan.fit:
            self.steps.append(Step("Give each person counted a row.", counts=plan.fit.spec.counts))
            self.steps += [_step(stage, people.before(place)) for place, stage in enumerate(people.stages)]
        # A survey's design is read before any row is left out.
        filters = (at for at, stage in enumerate(trace.stages) if stage.removed)
        self.first_filter = next(filters, None)
        changes = [(step.column, step.value) for step in self.steps if step.value]
        touched = {name for column, value in changes for name in (column, *columns_in(value))}
        reshapings = [how.step for step in self.steps if (how := step.reshaping or step.splitting)]
        self.kinds_of_step = {step.kind for step in reshapings}
        touched |= {name for step in reshapings for name in inputs(step)}
        touched |= {name for fit in plan.fits for name in fit.spec.columns}
        kinds = {name: kind for name, kind in source.kinds.items() if name in touched}

        self.headers = {name: written_name(name) if file.copy else name for name in kinds}
        self.renamed = {header: name for name, header in self.headers.items() if header != name}
        self.numbers = [name for name, kind in kinds.items() if kind == "numeric"]
        self.text_headers = [self.headers[name] for name, kind in kinds.items() if kind != "numeric"]
        labels = [name for name, kind in kinds.items() if kind in ("factor", "text")]
        self.guarded = [name for name in labels if file.copy and has_guards(source, name)]
        dates = [name for name, kind in kinds.items() if kind == "date"]
        self.dates = {name: recipe.iso_dates(Column(name), source[name]) for name in dates}
        nodes = (node for _, value in changes for node in walk(value))
        self.multiplies = any(isinstance(node, Call) and node.name == "*" for node in nodes)

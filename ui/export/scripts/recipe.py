"""Each step of a recipe as a tree. Categories stay plain text until the model codes them."""

from itertools import product

import pandas as pd

from engine.data import steps
from engine.data.dataset import Dataset
from engine.prepare.derive import cut_levels
from engine.prepare.formulas import step_tree
from engine.prepare.recipe import Stage
from engine.prepare.recode import missing_values
from engine.prepare.tree import Column, Node, Number, Text, call
from engine.text import plain
from ui.export.scripts import trees

_DAY, _SECOND = "%Y-%m-%d", "%Y-%m-%d %H:%M:%S"
_YEARS, _DAYS_AND_MONTHS = ("%Y", "%y"), (("%d", "%m"), ("%m", "%d"), ("%d", "%b"), ("%d", "%B"))
_DATE_FORMATS = [
    *(gap.join(("%Y", "%m", "%d")) for gap in ("-", "/", ".", "")),
    *(gap.join((*order, year)) for year, order, gap in product(_YEARS, _DAYS_AND_MONTHS, [*"/-. ", ""])),
    "%b %d, %Y",
    "%B %d, %Y",
]
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S")


def _has_clock(dates: pd.Series) -> bool:
    known = dates.dropna()
    return bool((known != known.dt.normalize()).any())


def iso_dates(text: Node, dates: pd.Series) -> Node:
    """Reads back `dates` from the text that pandas makes of them."""
    return call("read_iso_time", text) if _has_clock(dates) else call("read_date", text, Text(_DAY))


def stamp_text(column: str) -> Node:
    return call("time_text", Column(column), Text(_SECOND))


def _as_text(column: str, data: Dataset) -> Node:
    kind = data.kinds[column]
    if kind == "date":
        return (
            stamp_text(column) if _has_clock(data[column]) else call("date_text", Column(column), Text(_DAY))
        )
    return call("as_text", Column(column)) if kind == "numeric" else Column(column)


def _set_type(step: steps.SetType, before: Dataset, after: Dataset) -> Node | None:
    column, kind = step.column, before.kinds[step.column]
    if kind == step.to or {kind, step.to} == {"factor", "text"}:
        return None
    if step.to == "numeric":
        codes = before.codes.get(column)
        return (
            call("number_of", Column(column), trees.pairs(codes))
            if codes
            else call("as_number", Column(column))
        )
    codes = after.codes.get(column, {})
    labels = {plain(float(code)): level for level, code in codes.items() if level != plain(float(code))}
    text = _as_text(column, before)
    return call("recode", text, trees.pairs(labels)) if labels else text


def _read_dates(column: str, before: Dataset, after: Dataset) -> Node:
    """By one format if any gives Covary's dates, and otherwise by listing the cells."""
    text, cells = _as_text(column, before), before[column].dropna().drop_duplicates()
    dates, cells = after[column].loc[cells.index].dt.as_unit("us"), cells.map(plain).astype("str")
    if before.kinds[column] == "numeric":  # a number has lost its leading zero
        text, cells = call("zero_padded", Column(column)), cells.str.zfill(8)

    def reads(format: str, most: int | None) -> bool:
        if format.replace("%", "").isalpha() and cells.str.len().nunique() > 1:
            return False  # without separators, R and pandas split short cells differently
        found = pd.to_datetime(cells.iloc[:most], format=format, errors="coerce")
        return bool((found == dates.iloc[:most]).all())

    for format in (day + clock for clock in _TIME_FORMATS for day in _DATE_FORMATS):
        if reads(format, 1) and reads(format, None):
            return call("read_time" if "%H" in format else "read_date", text, Text(format))
    spelled = dict(zip(cells, dates.astype("str"), strict=True))
    return iso_dates(call("recode", text, trees.pairs(spelled)), dates)


def _set_missing(step: steps.SetMissing, data: Dataset) -> Node:
    column, values = Column(step.column), missing_values(step, data)
    if data.kinds[step.column] != "date":
        return call("blank", column, column, trees.vector(values))
    stamps = [f"{value:{_SECOND}}" for value in values]
    return call("blank", column, stamp_text(step.column), trees.vector(stamps))


def _rescale(step: steps.Rescale) -> Node:
    column = Column(step.column)
    centred = call("minus", column, call("mean", column))
    return {
        "rank": call("rank", column),
        "center": centred,
        "standardise": call("/", centred, call("sd", column)),
    }[step.method]


def new_column(stage: Stage, before: Dataset) -> tuple[str, Node | None]:
    """The column that a step makes or changes, and its value; none where the values stay as they are."""
    match step := stage.step:
        case steps.SetType():
            return step.column, _set_type(step, before, stage.data)
        case steps.ReadDates(name) if before.kinds[name] != "date":
            return name, _read_dates(name, before, stage.data)
        case steps.SetMissing():
            return step.column, _set_missing(step, before)
        case steps.RecodeCells(name, cells) if before.kinds[name] != "numeric":
            texts = {text: None if number is None else repr(float(number)) for text, number in cells}
            return name, call("as_number", call("recode", Column(name), trees.pairs(texts)))
        case steps.ReadNumbers(name, decimal) if before.kinds[name] != "numeric":
            digits = call("substitute", Column(name), Text("," if decimal == "." else "."), Text(""))
            digits = digits if decimal == "." else call("substitute", digits, Text(","), Text("."))
            return name, call("as_number", digits)
        case steps.RenameLevels(name, names) if names:
            return name, call("recode", Column(name), trees.pairs(dict(names)))
        case steps.Cut():
            points, levels = cut_levels(step, before)
            return step.name, call("cut", Column(step.column), trees.breaks(points), trees.vector(levels))
        case steps.Rescale():
            return step.name, _rescale(step)
        case steps.Winsorise(name):
            low, high = (
                call("quantile", Column(name), Number(end / 100)) for end in (step.lower, step.upper)
            )
            return step.name, call("min", call("max", Column(name), low), high)
        case steps.Change() | steps.Compute():
            return step.name, trees.column_value(step_tree(step, before), before)
        case (
            steps.ReadDates()
            | steps.ReadNumbers()
            | steps.RecodeCells()
            | steps.RenameLevels()
            | steps.SetLabel()
            | steps.OrderLevels()
            | steps.Confirm()
        ):
            return step.column, None
    raise TypeError(f"There is no translation of {type(step).__name__}.")


def kept_rows(step: steps.RowStep, before: Dataset) -> Node:
    if isinstance(step, steps.DropRows):
        return call("without_rows", trees.vector(step.rows))
    return call("keep", trees.condition(step_tree(step, before), before))


def remark(step: steps.Step) -> str:
    """What a reader of the script could not tell from the step's description."""
    if isinstance(step, steps.Cut) and not step.points:
        return "The cut points are the quantiles in these data."
    if isinstance(step, steps.OrderLevels):
        return "The order is applied below, where the model codes its categories."
    return "This changes no value." if isinstance(step, steps.SetLabel | steps.Confirm) else ""

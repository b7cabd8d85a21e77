"""Conditions on a column's values, written as the expressions that an answer's steps hold."""

from ..arrays import Mask
from ..data.dataset import Dataset
from ..data.steps import Compute
from ..model.formula import in_quotes
from ..prepare.evaluate import evaluate
from ..prepare.formulas import step_value
from ..text import quoted


def constant(data: Dataset, column: str, level: str) -> str:
    return level if data.kinds[column] == "numeric" else in_quotes(level)


def equals(data: Dataset, column: str, level: str) -> str:
    return f"{quoted(column)} == {constant(data, column, level)}"


def rows_where(data: Dataset, condition: str) -> Mask:
    return (evaluate(step_value(Compute("", condition), data), data) == 1).to_numpy()

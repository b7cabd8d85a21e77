"""The model as an R formula, and the factors that it needs."""

from collections.abc import Iterable
from typing import NamedTuple

from engine.model.coding import Coder
from engine.model.fit import Fit
from engine.model.layout import Column as Coefficient
from engine.model.shapes import interval_names
from engine.prepare.tree import Call, Column, Node, Number, call
from ui.export.scripts import trees
from ui.export.scripts.language import Code
from ui.export.scripts.model import Model

_X = trees.variable(Code("x"))


class Group(NamedTuple):
    """A function that makes a factor of a number `x`, so that the levels are the same in any rows."""

    name: Code
    values: Node | None
    factor: Node


class Formula:
    def __init__(self, model: Model) -> None:
        self._model, spec = model, model.fit.spec
        self.groups: list[Group] = []
        self.outcome = _protected(model.outcome)
        self._parts = {variable: self._part(coder) for variable, coder in model.plan.coders.items()}
        self.terms = [trees.chained(":", (self._parts[each] for each in term)) for term in spec.terms]
        self.terms += [call("strata", Column(name)) for name in spec.strata]
        if spec.exposure_time:
            self.terms.append(call("offset", call("log", Column(spec.exposure_time))))
        if model.fit.family.has_intercept and not spec.intercept:
            self.terms.append(Number(0))
        self.terms = self.terms or [Number(1)]

    def numbers(self, column: str) -> list[Node]:
        """A numeric column after the transforms of each form in which it enters."""
        if column == self._model.fit.spec.outcome.column:
            return [self._model.outcome]
        return [tree for variable, tree in self._model.values.items() if variable.column == column]

    def forms(self, column: str) -> list[Node]:
        """Those, and its splines, powers or groups."""
        shaped = (tree for variable, tree in self._parts.items() if variable.column == column)
        return list(dict.fromkeys([*map(_protected, self.numbers(column)), *shaped]))

    def _part(self, coder: Coder) -> Node:
        variable, shape = coder.variable, coder.expansion
        if (values := self._model.values.get(variable)) is None:
            return Column(variable.column)
        if coder.levels:
            return self._grouped(coder, values)
        if shape is None:
            return _protected(values)
        if shape.name == "poly":
            return call("poly", values, Number(shape.args[0]))
        return call(shape.name, values, self._model.knots[variable])

    def _grouped(self, coder: Coder, values: Node) -> Node:
        column, values = coder.variable.column, _of_x(values)
        if coder.knots:
            labels = trees.vector(interval_names(coder.knots))
            values = call("intervals", values, self._model.knots[coder.variable], labels)
        name = self._model.names.fresh(f"{column}_group")
        factor = _factor(_X, coder, numbers=not coder.knots)
        self.groups.append(Group(name, None if values == _X else values, factor))
        return call(name, Column(column))

    @staticmethod
    def factors(fit: Fit, columns: Iterable[str]) -> dict[str, Node]:
        """Those of the columns that hold categories, with their levels in the model's order."""
        texts = [name for name in columns if fit.data.kinds[name] != "numeric"]
        return {name: _factor(Column(name), fit.layout.coder(name)) for name in texts}

    @staticmethod
    def level_of(coefficient: Coefficient) -> str:
        """What R puts after the column's name to name this coefficient."""
        (part,) = coefficient.parts
        return part if isinstance(part, str) else ""


def _protected(tree: Node) -> Node:
    return call("I", tree) if isinstance(tree, Call) and tree.name in "+-*/^" else tree


def _of_x(tree: Node) -> Node:
    if isinstance(tree, Call):
        return call(tree.name, *map(_of_x, tree.args))
    return _X if isinstance(tree, Column) else tree


def _factor(values: Node, coder: Coder, numbers: bool = False) -> Node:
    """The reference comes first or, under sum coding, last."""
    others = coder.coded_levels(False)
    order = [*others, coder.reference] if coder.sum_coded else [coder.reference, *others]
    factor = call("factor", values, trees.vector(map(float, order) if numbers else order))
    return call("sum_coded", factor) if coder.sum_coded else factor

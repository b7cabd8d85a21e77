"""The imputation models, as formulas for R's `mice`."""

from engine.imputation.designs import groupings
from engine.imputation.gaps import required
from engine.imputation.plan import Equation, plan
from engine.model.pooled_fit import PooledFit
from engine.prepare.formulas import step_value
from engine.prepare.tree import Column, Node, Number, call
from ui.export.scripts.formula import Formula
from ui.export.scripts.trees import chained

_METHODS = {"matching": "pmm", "logistic": "logreg", "multinomial": "polyreg"}


class Chained:
    """`roles` are the columns that the script adds, by what they are, and `own` those of the data."""

    def __init__(self, fit: PooledFit) -> None:
        self.fit, self.plan = fit, plan(fit.data, fit.spec)
        self.roles, self.groupings = self.plan.around.roles, groupings(fit.spec)
        self.own = [name for name in self.plan.columns if name not in self.roles.values()]
        self.own += self.plan.derived
        self.required = required(fit.spec)
        self.unobserved = [
            (each.column, step_value(each.where, fit.data).node) for each in self.plan.unobserved
        ]
        self.equations = list(dict.fromkeys(self.plan.equations))
        self.categories = [name for name, each in self.plan.columns.items() if each.scale is None]
        self.visits = [name for each in self.plan.equations for name in self._with_derived(each.target)]

    def _with_derived(self, name: str) -> list[str]:
        return [name, *(each for each, (source, _) in self.plan.derived.items() if source == name)]

    def scale(self, equation: Equation, formula: Formula) -> Node | None:
        """What a number is matched on, unless that is the number itself."""
        found = formula.numbers(equation.target)
        is_plain = len(found) != 1 or found[0] == Column(equation.target)
        return None if is_plain or equation.target in self.categories else found[0]

    def method(self, equation: Equation, formula: Formula) -> str:
        in_stages = (
            equation.method == "pieces"
            or equation.within
            or not equation.terms
            or self.scale(equation, formula)
        )
        return "staged" if in_stages else _METHODS[equation.method]

    def cuts(self, equation: Equation) -> tuple[float, ...]:
        return self.plan.columns[equation.target].cuts

    def terms(self, equation: Equation, formula: Formula) -> list[Node]:
        def forms(name: str) -> Node:
            shapes = [] if name in self.categories else formula.forms(name)
            shapes = shapes or [Column(name)]
            return chained("+", [*shapes, *map(Column, self._with_derived(name)[1:])])

        def product(term: tuple[str, ...]) -> Node:
            if len(set(term)) < len(term):  # R would take x:x as x
                square = call("I", call("*", Column(term[-1]), Column(term[-1])))
                return chained(":", [*(forms(name) for name in term if name != term[-1]), square])
            return chained(":", map(forms, term))

        return [product(term) for term in equation.terms] or [Number(1)]

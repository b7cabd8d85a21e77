"""What a script needs to know of the model, in either language."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from engine.arrays import Mask
from engine.influence.units import is_by_row, plural
from engine.model.deletions import refits_afforded
from engine.model.fit import Fit
from engine.model.layout import Column as Coefficient
from engine.model.spec import Shape, Variable
from engine.prepare.tree import Column, Node, call
from engine.text import listing
from ui.export.scripts import recipe, trees
from ui.export.scripts.language import Code
from ui.export.scripts.names import Names
from ui.export.scripts.plan import Plan
from ui.views.model.crude_curves import time_axis

_ILL_CONDITIONED = 1e7
_ERRORS = {"classical": "classical", "cluster": "cluster-robust"}


class Model:
    """`constants` are the centres and knots, by their names in the script. `values` holds each numeric
    variable after its transforms, and `knots` the constant with its knots or cut points."""

    def __init__(self, plan: Plan, fit: Fit, names: Names) -> None:
        self.plan, self.fit, self.names = plan, fit, names
        self.constants: dict[Code, Node] = {}
        self.values: dict[Variable, Node] = {}
        self.knots: dict[Variable, Node] = {}
        self.outcome = self._transformed(fit.spec.outcome, fit.response.transforms)
        for variable, coder in plan.coders.items():
            if fit.data.kinds[variable.column] == "numeric":
                self.values[variable] = self._transformed(variable, coder.transforms)
            if coder.knots:
                wanted = f"{variable.column}_{'cuts' if coder.levels else 'knots'}"
                self.knots[variable] = self._constant(wanted, trees.vector(coder.knots))

    def _constant(self, wanted: str, value: Node) -> Node:
        name = self.names.fresh(wanted)
        self.constants[name] = value
        return trees.variable(name)

    def _transformed(self, variable: Variable, transforms: Sequence[Shape]) -> Node:
        """Each mean that it is centred at is worked out by the script."""
        tree: Node = Column(variable.column)
        for asked, shape in zip(variable.shapes, transforms, strict=False):
            if asked == Shape("center"):
                mean = self._constant(f"{variable.column}_mean", call("mean", trees.finite(tree)))
                tree = call("-", tree, mean)
            else:
                tree = trees.transformed(tree, shape)
        return tree

    @property
    def description(self) -> str:
        fit = self.fit
        errors = "linearised" if fit.spec.weights else _ERRORS.get(fit.spec.se, f"robust ({fit.spec.se})")
        said = f"This is {fit.family.a_model} with {errors} standard errors."
        if fit.profile:
            said = f"This is {fit.family.a_model}, with profile penalised likelihood limits and tests."
        if fit.response.cause_specific:
            said += (
                f" Its hazards are cause-specific: {fit.spec.status} = "
                f"{listing(fit.response.competing_events, word='or')} competes, so one minus its survival "
                "is no risk."
            )
        if limits := [f"{limit.variable.column} = {limit.level}" for limit in fit.infinite_levels]:
            said += f" The outcome never varies where {listing(limits, word='or')}, so the coefficient there "
            said += "is infinite and is left empty. The others are at their limiting values."
        return said

    @property
    def dfbeta_meaning(self) -> str:
        errors = "its" if self.fit.spec.person or self.fit.spec.weights else "classical"
        return f"How far each {self.fit.deleted_unit} moves each coefficient, in {errors} standard errors."

    @property
    def refitted_rows(self) -> int:
        return min(refits_afforded(self.fit), self.fit.n)

    @property
    def dfbeta_title(self) -> str:
        by = "row number" if is_by_row(self.fit) else "the number of their first row"
        return f"DFBETAs of the most influential {plural(self.fit)}, by {by}"

    @cached_property
    def event(self) -> Node | None:
        """The condition that a row has the event, if the outcome is one."""
        response = self.fit.response
        return self._having(response.event, response.y == 1) if response.event else None

    @cached_property
    def competing(self) -> Node:
        """The same for a competing event."""
        response = self.fit.response
        rows = np.zeros(self.fit.n, bool) if response.competing is None else response.competing
        return self._having(response.competing_events, rows)

    def _having(self, levels: Sequence[str], rows: Mask) -> Node:
        fit = self.fit
        column = fit.spec.status or fit.spec.outcome.column
        if fit.data.kinds[column] == "numeric":
            return trees.among(column, sorted(fit.frame[column][rows].unique()))
        return trees.among(column, levels)

    @property
    def curve_groups(self) -> list[tuple[str, Node]]:
        """The survival figure's groups, each with the condition that picks its rows."""
        found = self.plan.curves
        assert found is not None
        columns = [found.compared.column] if found.compared else []
        grouping = found.grouping
        return [
            (name, trees.picking(self.fit.frame, grouping.codes == at, columns))
            for at, name in enumerate(grouping.names)
        ]

    @property
    def curve_ticks(self) -> list[float]:
        assert self.plan.curves is not None
        return time_axis(self.plan.curves)[1].tolist()

    @property
    def dates_as_text(self) -> dict[str, Node]:
        """A date enters a model only as a category."""
        columns = (name for fit in self.plan.fits for name in fit.spec.columns)
        return {name: recipe.stamp_text(name) for name in columns if self.fit.data.kinds[name] == "date"}

    @cached_property
    def varying(self) -> Node | None:
        """The condition that picks the rows outside the levels whose coefficient is infinite, if any is."""
        if not (limits := self.fit.infinite_levels):
            return None
        rows = ~np.any([limit.rows for limit in limits], axis=0)
        return trees.picking(self.fit.frame, rows, [limit.variable.column for limit in limits])

    @cached_property
    def coefficient(self) -> Coefficient | None:
        """The coefficient that is the exposure's estimate throughout the script, if one is and nothing else
        needs the exposure's two values."""
        found = {(each.coefficient, each.compared.label) for each in self.plan.contrasts}
        is_plain = len(found) == 1 and not (self.badly_scaled or self.fit.supports("category_probabilities"))
        return found.pop()[0] if is_plain else None

    @cached_property
    def badly_scaled(self) -> bool:
        """Whether the raw columns would cost a plain solver its digits, as powers of a year do."""
        return any(np.linalg.cond(fit.column_directions) > _ILL_CONDITIONED for fit in self.plan.fits)

    @property
    def aliased(self) -> bool:
        """Whether some column is a combination of others."""
        return any(fit.rank < len(fit.layout.columns) for fit in self.plan.fits)

    @property
    def strata(self) -> tuple[str, ...]:
        """The columns whose own effects the baseline holds."""
        return (*self.fit.spec.strata, *self.fit.response.periods)

    @property
    def may_separate(self) -> bool:
        return self.fit.family.outcome != "measurement"

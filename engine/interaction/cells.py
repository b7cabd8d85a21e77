"""The exposure's effect at each combination of values of linked modifiers."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from ..inference.comparison import Comparison
from ..inference.contrasts import JointTest, contrasts
from ..model.estimates import Estimate
from ..model.fit import Fit
from .effects import modification, modification_test

Cell = tuple[tuple[str, str], ...]  # a (column, name of a value) for each modifier


@dataclass(frozen=True)
class Cells:
    """The comparison at each value of one modifier or, where three-way products link several, at each
    combination of theirs. `at` holds typed values of the first."""

    fit: Fit
    compared: Comparison
    modifiers: tuple[str, ...]
    at: tuple[float, ...] | None = None

    @cached_property
    def test(self) -> JointTest:
        return modification_test(self.fit, self.compared.column, self.modifiers)

    @cached_property
    def effects(self) -> dict[Cell, Estimate]:
        first, *others = self.modifiers
        found = modification(self.fit, self.compared, first)
        named = [found.values(self.at), *(replace(found, modifier=other).values() for other in others)]
        cells = [names[::-1] for names in product(*reversed(named))]  # the first modifier varies fastest
        values = [[each[names[at]] for names in cells] for at, each in enumerate(named)]
        gradients = replace(found, given=tuple(zip(others, values[1:], strict=True))).gradients(values[0])
        effects = map(Estimate.of, contrasts(self.fit, gradients).to_dict("records"))
        keys = (tuple(zip(self.modifiers, names, strict=True)) for names in cells)
        return dict(zip(keys, effects, strict=True))

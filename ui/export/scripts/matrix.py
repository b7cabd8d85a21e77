"""The model as the columns of a matrix, for Python, whose formula libraries run their text as code."""

from engine.confounding.covariates import terms_within
from engine.model.coding import Coder
from engine.model.fit import Fit
from engine.model.layout import Column as Coefficient
from engine.model.shapes import interval_names
from engine.prepare.tree import Column, Node, Number, Text, call
from ui.export.scripts.model import Model
from ui.export.scripts.trees import chained


class Matrix:
    """The matrix of one of the plan's fits. If it `extends` the model's, it has only the further columns."""

    def __init__(self, model: Model, fit: Fit, extending: bool = False) -> None:
        self._model, self._fit, self._layout = model, fit, fit.layout
        known = model.fit.layout.names
        self.differs = self._layout.names != known
        self.extends = extending and set(known) <= set(self._layout.names)
        self._known = known if self.extends else []

    @property
    def columns(self) -> dict[str, Node]:
        return {
            each.name: self._product(each) for each in self._layout.columns if each.name not in self._known
        }

    def _product(self, coefficient: Coefficient) -> Node:
        """A product names the columns that it multiplies, where the model has them."""
        layout, term = self._layout, coefficient.term
        factors: list[Node] = []
        for variable, part in zip(term, coefficient.parts, strict=True):
            coder = layout.coders[variable]
            own = [each.name for each in layout.columns if (each.term, each.parts) == ((variable,), (part,))]
            if len(term) > 1 and own and not coder.sum_coded:
                factors.append(call("in_matrix", Text(own[0])))
            elif isinstance(part, int):
                factors.append(self._curve(coder, part))
            elif coder.sum_coded and (term, variable) not in layout.every_level:
                reference = self._indicator(coder, coder.reference)
                factors.append(call("-", self._indicator(coder, part), reference))
            else:
                factors.append(self._indicator(coder, part))
        return chained("*", factors) if factors else Number(1)

    def _curve(self, coder: Coder, piece: int) -> Node:
        values, shape = self._model.values[coder.variable], coder.expansion
        if shape is None or shape.name == "poly":
            return call("^", values, Number(piece + 1)) if piece else values
        return call("piece", call(shape.name, values, self._model.knots[coder.variable]), Number(piece))

    def _indicator(self, coder: Coder, level: str) -> Node:
        numbers = self._model.values.get(coder.variable)
        if numbers and coder.knots:
            place = Number(interval_names(coder.knots).index(level))
            return call("in_interval", numbers, self._model.knots[coder.variable], place)
        text = call("as_text", numbers) if numbers else Column(coder.variable.column)
        return call("count", call("==", text, Text(level)))

    @property
    def sizes(self) -> dict[str, float]:
        """Each column's largest size, to one digit."""
        largest = abs(self._layout.encode(self._fit.frame)).max(axis=0)
        return {
            name: float(f"{size or 1:.0e}") for name, size in zip(self._layout.names, largest, strict=True)
        }

    @property
    def columns_of(self) -> dict[str, dict[str, None]]:
        """The columns that come and go with each covariate or mediator, in any of the plan's fits."""
        found: dict[str, dict[str, None]] = {}
        for contrast in self._model.plan.contrasts:
            columns = contrast.fit.layout.columns
            for name in contrast.covariates:
                held = (each.name for each in columns if any(part.column == name for part in each.term))
                found.setdefault(name, {}).update(dict.fromkeys(held))
        return found

    @property
    def exposure_columns(self) -> list[str]:
        """The columns of the crude model."""
        plan = self._model.plan
        fit = plan.contrasts[0].fit
        return [fit.layout.names[place] for place in fit.layout.places(terms_within(fit, [plan.exposure]))]

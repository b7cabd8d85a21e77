"""Format 2 cut a survey's quantile groups without its weights. Those points are written out, so that the
groups, and any that was chosen as the reference, stay as they were."""

from dataclasses import replace

from .analysis import Analysis
from .data.dataset import Dataset
from .errors import CovaryError
from .model.coding import learn
from .model.spec import ModelSpec, Variable
from .prepare.recipe import trace


def with_former_cuts(analysis: Analysis, source: Dataset) -> Analysis:
    def cut(model: ModelSpec, variable: Variable) -> Variable:
        if not (model.weights and variable.has("quantiles")):
            return variable
        data = trace(source, analysis.recipe).data
        try:
            coder = learn(variable, data, data[variable.column].dropna(), ModelSpec(model.outcome))
        except CovaryError:  # the model is refused as it was
            return variable
        return Variable(variable.column, variable.shapes[:-1]).then("cut", *coder.knots)

    def kept(model: ModelSpec) -> ModelSpec:
        cuts = {variable: cut(model, variable) for variable in model.variables}
        return replace(model, terms=tuple(tuple(cuts[each] for each in term) for term in model.terms))

    return analysis.changing_models(kept)

"""Controls for how a column enters the model: a number's shape, a factor's reference level and coding."""

from dataclasses import replace
from typing import cast

import streamlit as st

from engine.analysis import Analysis
from engine.data.dataset import Dataset
from engine.errors import CovaryError
from engine.families import takes
from engine.model.coding import learn
from engine.model.shapes import LOG_BASES
from engine.model.spec import ModelSpec, Shape, Transform, Variable
from engine.study import Study
from engine.text import plain
from ui import controls
from ui.markdown import literal

_LOGS = {"log": "Logarithm (natural)", "log2": "Logarithm (base 2)", "log10": "Logarithm (base 10)"}
_OUTCOME = {"": "As it is", **_LOGS, "sqrt": "Square root", "power": "Another power"}
_PREDICTOR = {
    "": "As it is (a straight line)",
    "center": "Centred",
    "per": "Per chosen unit",
    **_LOGS,
    "sqrt": "Square root",
    "power": "Another power",
    "poly": "Polynomial",
    "rcs": "Restricted cubic spline",
    "lspline": "Linear spline",
    "cut": "Categories at cut points",
    "quantiles": "Categories at quantiles",
    "factor": "Each value a category",
}
# The label of each shape's numbers, and what they are at first; `None` stands for the median.
_ARGUMENTS: dict[str, tuple[str, tuple[float, ...] | None]] = {
    "center": ("Centre at (empty for the mean)", ()),
    "per": ("Units", (10,)),
    "power": ("Power", (2,)),
    "poly": ("Degree", (2,)),
    "rcs": ("Number of knots, or the knots themselves", (4,)),
    "lspline": ("Knots", None),
    "cut": ("Cut points (upper limits included)", None),
    "quantiles": ("Number of groups", (4,)),
}


def _fresh(column: str, name: str, data: Dataset) -> Variable:
    if not name:
        return Variable(column)
    args = _ARGUMENTS.get(name, ("", ()))[1]
    args = (float(f"{data[column].median():.3g}"),) if args is None else args
    return Variable(column).then(cast(Transform, name), *args)


def _shape(study: Study, variable: Variable, label: str, options: dict[str, str]) -> None:
    column, data = variable.column, study.data
    *inner, last = variable.shapes or (None,)
    name = last.name if last else ""
    key = f"shape-{column}"
    options = options if name in options else {**options, name: "As in the formula"}

    def read(now: Analysis) -> str:
        assert now.model is not None
        entered = now.model.outcome if column == now.model.outcome.column else now.model.variable(column)
        return entered.shapes[-1].name if entered.shapes else ""

    def change(now: Analysis, new: str) -> Analysis:
        assert now.model is not None
        return now.with_model(now.model.entering(_fresh(column, new, data)))

    controls.select(label, controls.to_choice(key, read, change), options)
    if last is None:
        return

    def rebuilt(model: ModelSpec, *shapes: Shape) -> ModelSpec:
        return model.entering(Variable(column, shapes))

    if name in _ARGUMENTS:
        typed = " ".join(plain(float(arg)) for arg in last.args)
        binding = controls.to_model(
            f"{key}-numbers",
            typed,
            lambda now, new: rebuilt(now, *inner, Shape(last.name, controls.typed_numbers(new))),
        )
        controls.text(_ARGUMENTS[name][0], binding)
    if name in LOG_BASES and all(shape.name == "shift" for shape in inner):
        added = float(sum(shape.args[0] for shape in inner))
        shift = controls.to_model(
            f"{key}-shift",
            added,
            lambda now, new: rebuilt(now, *([Shape("shift", (new,))] if new else []), last),
        )
        controls.number(
            "Add first", shift, help="For a column with zeros. Effects then have no reading in percent."
        )
    if name == "poly":
        others = [shape for shape in inner if shape.name != "center"]

        def centring(model: ModelSpec, on: bool) -> ModelSpec:
            return rebuilt(model, *others, Shape("center"), last) if on else rebuilt(model, *others, last)

        controls.toggle("Centre it first", controls.to_model(f"{key}-centred", others != inner, centring))


def _levels(data: Dataset, variable: Variable) -> tuple[str, ...]:
    try:
        return learn(variable, data, data[variable.column].dropna(), ModelSpec(variable)).levels
    except (CovaryError, IndexError):
        return ()


def _coding(study: Study, column: str, levels: tuple[str, ...]) -> None:
    def referred(model: ModelSpec, level: str) -> ModelSpec:
        return replace(model, reference=tuple({**dict(model.reference), column: level}.items()))

    def summed(model: ModelSpec, on: bool) -> ModelSpec:
        others = tuple(name for name in model.sum_coded if name != column)
        return replace(model, sum_coded=(*others, column) if on else others)

    try:
        reference = study.fit.layout.coder(column).reference
    except CovaryError:
        reference = dict(study.model.reference).get(column, levels[0])
    controls.select(
        f"{column}: reference level", controls.to_model(f"reference-{column}", reference, referred), levels
    )
    binding = controls.to_model(f"sum-coded-{column}", column in study.model.sum_coded, summed)
    controls.toggle(
        "±1 coding",
        binding,
        help="Compares each level with the average of the levels. The reference is coded −1.",
    )


def shapes(study: Study) -> None:
    model, data = study.model, study.data
    if takes(model, "outcome_shapes") and data.kinds.get(model.outcome.column) == "numeric":
        _shape(study, model.outcome, f"{model.outcome.column} (the outcome)", _OUTCOME)
    for column in (column for column in model.predictors if column in data.kinds):
        variable = model.variable(column)
        if sum(each.column == column for each in model.variables) > 1:
            st.caption(literal(f"{column} enters in several ways; change it in the formula."))
            continue
        if data.kinds[column] == "numeric":
            _shape(study, variable, f"{column}: shape", _PREDICTOR)
        if levels := study.cached(_levels, data, variable):
            _coding(study, column, levels)

"""A refusal's ways out, as changes to the analysis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from engine.analysis import Analysis
from engine.data.dataset import Dataset
from engine.errors import CovaryError, WayOut
from engine.model.spec import ModelSpec, Shape, Variable
from engine.study import Study


def ways_out(study: Study, refusal: CovaryError) -> dict[str, Callable[[Analysis], Analysis]]:
    """Button labels with their changes; only those that would change something."""
    analysis, column = study.analysis, refusal.column or ""
    if analysis.model is None or not refusal.ways_out:
        return {}
    try:
        data = study.prepared
    except CovaryError:
        return {}
    offered: dict[str, Callable[[Analysis], Analysis]] = {}
    for way in refusal.ways_out:
        change = partial(_taken, way, column, data)
        found = _way(way, analysis.model, column, data)
        if not found or change(analysis) == analysis:
            continue
        # Categories get past separation only for a covariate, and only if some level has both outcomes.
        if way != "as_factor" or _fits(replace(study, analysis=change(analysis))):
            offered[found[0]] = change
    return offered


def _fits(study: Study) -> bool:
    try:
        return study.fit is not None
    except CovaryError:
        return False


def _taken(way: WayOut, column: str, data: Dataset, analysis: Analysis) -> Analysis:
    from engine.designs import carried, following  # with SciPy, which the first page must not wait for

    found = analysis.model and _way(way, analysis.model, column, data)
    if not found:
        return analysis
    mediators = tuple(name for name in analysis.mediators if way != "remove" or name != column)
    analysis = replace(analysis, mediators=mediators)
    if way in ("ordinal", "suggested_family"):
        return carried(analysis, found[1])
    # A design whose column is removed stays, and waits for another.
    return following(analysis, found[1]) if way == "one_person" else analysis.with_model(found[1])


def _way(way: WayOut, model: ModelSpec, column: str, data: Dataset) -> tuple[str, ModelSpec] | None:
    from engine.designs import by_person, person_of
    from engine.families import FAMILIES, suggested_family, with_family

    is_outcome = column == model.outcome.column
    match way:
        case "remove":
            strata = tuple(name for name in model.strata if name != column)
            model = replace(model.removing(column), strata=strata)
            model = replace(model, exposure_time=None) if model.exposure_time == column else model
            model = by_person(model, None) if person_of(model) == column else model
            if model.imputation:
                auxiliary = tuple(name for name in model.imputation.auxiliary if name != column)
                model = replace(model, imputation=replace(model.imputation, auxiliary=auxiliary))
            return f"Remove {column} from the model", model
        case "unshape" if data.kinds.get(column) == "factor" and not model.variable(column).shapes:
            return f"Use the first level of {column} as its reference", model.entering(Variable(column))
        case "unshape":
            return f"Use {column} as it is", model.entering(Variable(column))
        case "as_factor":
            return f"Treat {column} as categories", model.entering(Variable(column).then("factor"))
        case "shift":
            shapes = (model.outcome if is_outcome else model.variable(column)).shapes
            shift = Shape("shift", (float(1 - min(data[column].min(), 0)),))
            variable = Variable(column, (shift, *(shape for shape in shapes if shape.name != "shift")))
            return f"Use {variable.name}", model.entering(variable)
        case "drop_products":
            return f"Remove the interactions of {column}", model.uncrossing(column)
        case "classical_errors":
            return "Use classical standard errors", by_person(model, model.random_group)
        case "one_person":
            return "Take each row as one person", replace(model, frequency=None, non_events=None)
        case "complete_cases":
            return "Use the complete cases", replace(model, imputation=None)
        case "firth":
            return "Use Firth's method", replace(model, firth=True)
        case "no_firth":
            return "Do without Firth's method", replace(model, firth=False)
        case "ordinal":
            return "They are in order: use an ordinal model", with_family(model, "ordinal")
        case "suggested_family" if model.outcome.column in data.kinds:
            simple = with_family(model, "linear") if column in (model.status, model.exposure_time) else model
            family = suggested_family(data, simple)
            return f"Use {FAMILIES[family].a_model}", with_family(model, family)
    return None

"""An analysis and its diagram: the diagram that its roles imply, and the model that a diagram calls for."""

from collections.abc import Collection
from dataclasses import replace

from ..analysis import Analysis
from ..data.steps import Rescale, Winsorise
from ..errors import CovaryError
from .diagram import Diagram, Edge
from .notation import diagram_text, parse_diagram
from .paths import Paths
from .roles import PHRASES, Role, variable_roles


def adjusted_for(analysis: Analysis) -> tuple[str, ...]:
    """What the model holds fixed: its covariates, and a Cox model's strata."""
    covariates = (name for name in analysis.covariates if name not in analysis.periods)
    return tuple(dict.fromkeys([*covariates, *(analysis.model.strata if analysis.model else ())]))


def ends(analysis: Analysis, diagram: Diagram | None = None) -> tuple[str, str]:
    """The exposure and the outcome. For Cox that is the status, unless the diagram has only the time.
    A winsorised or rescaled outcome is drawn under its own name or that of the column it was made from."""
    model = analysis.model
    if model is None or analysis.exposure is None:
        raise CovaryError(
            "A causal diagram is about one exposure and one outcome. Choose them on the Model page."
        )
    names = [name for name in (model.status, model.outcome.column) if name]
    for step in reversed(analysis.recipe):
        if isinstance(step, Rescale | Winsorise) and step.name in names:
            names.append(step.column)
    return analysis.exposure, next((name for name in names if diagram and name in diagram.nodes), names[0])


def diagram_of(analysis: Analysis) -> Diagram:
    """The one drawn or, until there is one, the one that the roles imply."""
    if analysis.diagram.strip():
        return parse_diagram(analysis.diagram)
    (exposure, outcome), covariates = ends(analysis), adjusted_for(analysis)
    edges = [Edge(exposure, outcome)]
    for name in covariates:
        # Nothing but chance causes a randomised exposure.
        confounds = name not in analysis.precision and analysis.design != "randomised"
        edges += [Edge(name, exposure), Edge(name, outcome)] if confounds else [Edge(name, outcome)]
    for name in analysis.mediators:
        edges += [Edge(exposure, name), Edge(name, outcome)]
    return Diagram().adding(edges=edges)


def with_diagram(analysis: Analysis, diagram: Diagram) -> Analysis:
    return replace(analysis, diagram=diagram_text(diagram))


def with_adjustment(analysis: Analysis, chosen: Collection[str]) -> Analysis:
    """With `chosen` as the confounders. Precision variables, modifiers and strata stay where the diagram
    allows. The diagram is kept as it is, since the roles that it started from change."""
    model, diagram = analysis.model, diagram_of(analysis)
    paths = Paths(diagram, *ends(analysis, diagram))
    assert model is not None
    kept = set(chosen)
    for name in (*analysis.modifiers, *model.strata, *analysis.precision):
        if paths.suffices((kept | {name}) & set(diagram.nodes)):
            kept.add(name)
    model = model.removing(*(set(analysis.covariates) - kept)).adding(
        *sorted(set(chosen) - set(model.strata))
    )
    model = replace(model, strata=tuple(name for name in model.strata if name in kept))
    precision = tuple(name for name in analysis.precision if name not in chosen)
    drawn = analysis if analysis.diagram.strip() else with_diagram(analysis, diagram)
    return replace(drawn, precision=precision).with_model(model)


def diagram_roles(analysis: Analysis) -> dict[str, Role]:
    """Each variable's role in the diagram drawn; empty if there is none, or it cannot be used."""
    if not analysis.diagram.strip():
        return {}
    try:
        diagram = diagram_of(analysis)
        return variable_roles(diagram, *ends(analysis, diagram))
    except CovaryError:
        return {}


def not_confounders(analysis: Analysis) -> dict[str, str]:
    """The variables that the diagram drawn rules out as confounders, each with what it is instead."""
    possible = ("exposure", "outcome", "confounder", "before_confounder", "proxy")
    return {name: PHRASES[role] for name, role in diagram_roles(analysis).items() if role not in possible}

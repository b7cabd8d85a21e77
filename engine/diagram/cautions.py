"""What the diagram says against using a variable as a stratum or as a mediator."""

from collections.abc import Iterable

from ..analysis import Analysis
from ..errors import CovaryError
from .audit import audit
from .paths import Paths
from .roles import PHRASES
from .study import adjusted_for, diagram_of, diagram_roles, ends


def from_diagram(text: str) -> str:
    return f"Causal diagram: {text[0].lower()}{text[1:]}"


def _paths(analysis: Analysis) -> Paths | None:
    """None for a diagram that cannot be used, which the Model page says."""
    try:
        diagram = diagram_of(analysis)
        return Paths(diagram, *ends(analysis, diagram))
    except CovaryError:
        return None


def stratum_cautions(analysis: Analysis, fixed: Iterable[str]) -> tuple[str, ...]:
    """The harm in holding these variables fixed. Until a diagram is drawn, only a mediator does any."""
    fixed, drawn = tuple(fixed), bool(analysis.diagram.strip())
    paths = _paths(analysis) if drawn or set(fixed) & set(analysis.mediators) else None
    harms = audit(paths, fixed, "This analysis").harms if paths else ()
    return tuple(map(from_diagram, harms)) if drawn else harms


def mediator_cautions(analysis: Analysis) -> tuple[str, ...]:
    """Mediators that the diagram drawn gives another part, and paths that bias a true mediator's share."""
    roles, paths, said = diagram_roles(analysis), _paths(analysis), []
    if not (roles and paths):
        return ()
    given = {paths.exposure, *adjusted_for(analysis), *analysis.mediators} & set(roles)
    for name in (name for name in analysis.mediators if name in roles):
        if roles[name] == "mediator":
            onward = Paths(paths.diagram, name, paths.outcome)
            if path := onward.open_path(given - {name} - (onward.forbidden & set(analysis.mediators))):
                said.append(
                    f"The path {onward.spelled(path)} is open, so the link from {name} to {paths.outcome} is "
                    "confounded, and the direct effect and the proportion are biased."
                )
        elif roles[name] == "after_mediator":
            said.append(f"It makes {name} an effect of a mediator, so it only stands in for that mediator.")
        else:
            advice = " Adjust for it in the model instead." if roles[name] == "confounder" else ""
            said.append(
                f"It makes {name} {PHRASES[roles[name]]}, not a mediator. None of the effect of "
                f"{paths.exposure} runs through it, so a change in the estimate is not mediation.{advice}"
            )
    found = audit(paths, adjusted_for(analysis))
    return tuple(map(from_diagram, filter(None, (*said, *found.harms, found.gap))))

"""What a diagram says of one choice of variables to adjust for."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..text import listing
from .paths import Path, Paths


@dataclass(frozen=True)
class Audit:
    """`harms` come from adjusting for too much, and `gap` is a path left open by adjusting for too little.
    `path` is one of the open paths that they name. `unknown` are the variables that the diagram lacks."""

    sufficient: bool
    harms: tuple[str, ...]
    gap: str
    path: Path
    unknown: tuple[str, ...]


def audit(paths: Paths, adjusted: Iterable[str], who: str = "The model") -> Audit:
    """`who` is the subject of the sentences."""
    names = [name for name in adjusted if name not in (paths.exposure, paths.outcome)]
    given = [name for name in names if name in paths.diagram.nodes]
    unknown = tuple(name for name in names if name not in given)
    if paths.suffices(given):
        return Audit(True, (), "", (), unknown)
    harms = [_forbidden(paths, name, who) for name in given if name in paths.forbidden]
    shortest = paths.open_path(given)
    candidates = paths.above(*given) - {paths.exposure, paths.outcome} - paths.causal
    opened = {c: paths.through_collider(c, given) for c in paths.diagram.nodes if c in candidates}
    opened |= dict.fromkeys(paths.colliders(shortest), shortest)
    told: set[str] = set()
    for collider, path in opened.items():
        # A collider is opened by adjusting for it or, failing that, for anything that it causes.
        openers = (
            [collider] if collider in given else [name for name in given if name in paths.below(collider)]
        )
        if path and (openers := [name for name in openers if name not in told | paths.forbidden]):
            told.update(openers)
            what = "a collider" if openers == [collider] else f"downstream of the collider {collider}"
            harms.append(
                f"{who} adjusts for {listing(openers)}, {what}. That opens the path "
                f"{paths.spelled(path)}, which can create an association where there is no effect."
            )
    gap = ""
    if shortest and not paths.colliders(shortest):
        gap = f"{who} leaves the back-door path {paths.spelled(shortest)} open, so confounding remains."
    return Audit(False, tuple(harms), gap, shortest, unknown)


def _forbidden(paths: Paths, name: str, who: str) -> str:
    opening = f"{who} adjusts for {name},"
    if name in paths.causal:
        return (
            f"{opening} a mediator. That blocks the part of the effect of {paths.exposure} that runs "
            "through it, so the estimate is not the total effect."
        )
    if path := paths.through_collider(name, ()):
        return f"{opening} a collider on the path {paths.spelled(path)}. That biases the estimate."
    source = "the outcome" if name in paths.below(paths.outcome) else "a mediator"
    return f"{opening} an effect of {source}. That holds {source} partly fixed, and biases the estimate."

"""The causal diagram: its verdict on the model, the drawing, the adjustment sets and the roles."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import pandas as pd

from engine.diagram.audit import Audit, audit
from engine.diagram.cautions import from_diagram
from engine.diagram.diagram import Diagram, Edge
from engine.diagram.paths import Paths
from engine.diagram.roles import PHRASES, Role, variable_roles
from engine.diagram.sets import adjustment_sets
from engine.diagram.study import adjusted_for, diagram_of, ends
from engine.errors import CovaryError
from engine.study import Study
from engine.text import count, listing
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions
from ui.views.chart import BLUE, GOLD, GREEN, GREY, ORANGE, PINK
from ui.views.diagram.drawing import MOST_DRAWN, Box, drawing
from ui.views.effects import capital
from ui.views.labels import wrapped

_HARMFUL = "No: it can add bias"
_ADVICE: dict[Role, str] = {
    "mediator": "No: it carries part of the effect",
    "confounder": "Yes, or for another variable on each of its paths",
    "collider": "No, unless another variable closes the path that it opens",
    "after_outcome": _HARMFUL,
    "after_mediator": _HARMFUL,
    "after_collider": _HARMFUL,
    "after_exposure": "No need: it only costs precision",
    "before_confounder": "No need, if the model adjusts for that confounder",
    "instrument": "No need: it costs precision, and magnifies any remaining bias",
    "precision": "If you like: it can add precision",
    "proxy": "Only if the confounder is unmeasured, and then it helps in part",
    "other": "No need",
}
_COLOURS: dict[Role, str] = {
    "exposure": BLUE,
    "outcome": BLUE,
    "mediator": GREEN,
    "confounder": GOLD,
    "collider": PINK,
}

HELP = Help(
    "An arrow says that one variable may directly cause another. The strong claim is a missing arrow. "
    "A two-headed arrow stands for an unmeasured common cause. The data cannot tell you which diagram "
    "is right.",
    "A back-door path links exposure and outcome through a common cause, and adjusting for any "
    "variable on it closes it. A collider, where two arrowheads meet, works the other way: its path is "
    "closed until you adjust for it, or for something that it causes.",
    "An adjustment set closes every path that is not causal and leaves the causal ones alone. It is "
    "minimal if no member can be spared. Any one of the sets will do.",
)


@dataclass(frozen=True)
class Case:
    """A diagram beside a model. `absent` are the nodes that the data lack, which count as unmeasured."""

    diagram: Diagram
    exposure: str
    outcome: str
    adjusted: tuple[str, ...]
    modifiers: tuple[str, ...]
    absent: tuple[str, ...]
    drawn: bool

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.diagram, self.exposure, self.outcome)

    @cached_property
    def audit(self) -> Audit:
        return audit(self.paths, self.adjusted)

    @cached_property
    def roles(self) -> dict[str, Role]:
        return variable_roles(self.diagram, self.exposure, self.outcome)

    @cached_property
    def sets(self) -> list[set[str]]:
        return adjustment_sets(self.diagram, self.exposure, self.outcome)


def case_of(study: Study) -> Case:
    analysis, diagram = study.analysis, diagram_of(study.analysis)
    usable = {*study.data.columns("numeric", "factor"), *adjusted_for(analysis), *ends(analysis, diagram)}
    absent = tuple(node for node in diagram.nodes if node not in usable | diagram.unmeasured)
    measured = replace(diagram, unmeasured=diagram.unmeasured.union(absent))
    parts = (measured, *ends(analysis, diagram), adjusted_for(analysis), analysis.modifiers, absent)
    return study.cached(Case, *parts, bool(analysis.diagram.strip()))


def warnings(study: Study) -> list[Block]:
    """For the Model page: where the model goes against the diagram, if one was drawn."""
    if not study.analysis.diagram.strip() or study.analysis.exposure is None:
        return []
    try:
        found = case_of(study).audit
    except CovaryError as refusal:
        return [Note(f"The model could not be checked against the causal diagram. {refusal}")]
    return cautions(from_diagram(text) for text in (*found.harms, found.gap) if text)


def _needed(case: Case) -> str:
    try:
        sets = case.sets
    except CovaryError:
        return ""  # there are too many to list, which their own section says
    if not sets:
        if case.exposure in case.paths.below(case.outcome):
            return f"No adjustment suffices, since the diagram has {case.outcome} causing {case.exposure}."
        return "No set of measured variables suffices: some bias remains whatever the model adjusts for."
    if not sets[0]:
        return (
            "No adjustment is needed." if case.audit.sufficient else "Adjusting for nothing avoids the bias."
        )
    others = f" There {'is' if len(sets) == 2 else 'are'} {count(len(sets) - 1, 'other minimal set')}."
    return f"It is enough to adjust for {listing(sorted(sets[0]), 12)}.{others if sets[1:] else ''}"


def verdict(case: Case) -> list[Block]:
    found, effect = case.audit, f"the total effect of {case.exposure} on {case.outcome}"
    judged = "has the right adjustment for" if found.sufficient else "may give a biased estimate of"
    text = f"If this diagram is right, the model {judged} {effect}"
    if found.sufficient and found.unknown:
        text += f", provided that {listing(found.unknown)}, which the diagram lacks, can do no harm"
    if case.drawn:
        finding = Finding(f"{text}.", _needed(case), "fine" if found.sufficient else "look")
    else:
        restated = "So far the diagram only restates the roles that you gave. Add what else you know."
        finding = Finding(f"{text}.", f"{_needed(case)} {restated}")
    blocks = [finding, *cautions(filter(None, (*found.harms, found.gap)))]
    if not case.paths.causal:
        text = f"No causal path leads from {case.exposure} to {case.outcome}: the diagram asserts no effect."
        blocks.append(Note(text))
    if unknown := listing(found.unknown):
        blocks.append(Note(f"In the model but not in the diagram, and so not judged: {unknown}."))
    if marked := [name for name in case.adjusted if name in case.diagram.unmeasured]:
        text = f"Marked as unmeasured, yet in the model: {listing(marked)}. No adjustment set draws on those."
        blocks.append(Note(text, caution=True))
    if case.absent:
        blocks.append(Note(f"Not in the data, and so taken as unmeasured: {listing(case.absent)}."))
    return blocks


def _tints(case: Case) -> dict[Edge, str]:
    paths, path = case.paths, case.audit.path
    causal = {case.exposure, *paths.causal} if paths.causal else set()
    tints = {e: BLUE for e in case.diagram.edges if not e.both_ways and {e.cause, e.effect} <= causal}
    steps = {frozenset(step) for step in pairwise(path)}
    for edge in case.diagram.edges:
        is_on_path = edge in path if edge.both_ways else frozenset((edge.cause, edge.effect)) in steps
        if is_on_path:
            tints[edge] = ORANGE
    return tints


def _status(case: Case, node: str, role: Role) -> str:
    if role in ("exposure", "outcome"):
        return role
    if node in case.diagram.unmeasured:
        return "unmeasured"
    return "adjusted" if node in case.adjusted else ""


def picture(case: Case) -> list[Block]:
    """Drawn even with a cycle or without the exposure, so that the fault can be seen."""
    diagram = case.diagram
    if not 0 < len(diagram.nodes) <= MOST_DRAWN or len(diagram.edges) > 4 * MOST_DRAWN:
        return [
            Note(f"Diagrams are drawn with 1 to {MOST_DRAWN} variables and up to {4 * MOST_DRAWN} arrows.")
        ]
    try:
        roles, tints = case.roles, _tints(case)
        orange = "Orange arrows trace an open path that biases the estimate."
    except CovaryError:
        roles, tints, orange = {}, dict.fromkeys(diagram.cycle, ORANGE), "Orange arrows form a cycle."
    boxes = {}
    for node in diagram.nodes:
        role = roles.get(node, "other")
        status = _status(case, node, role)
        tint = GREY if node in diagram.unmeasured else _COLOURS.get(role, GREY)
        boxes[node] = Box(wrapped(node, 18) + (f"\n({status})" if status else ""), tint)
    leaving = [edge for edge in diagram.edges if edge.cause == case.exposure and tints.get(edge) == BLUE]
    modified = min(leaving, key=lambda edge: edge.effect != case.outcome, default=None)
    modifiers = {name: PINK for name in case.modifiers if modified and name in diagram.nodes}
    keys = {
        "Blue arrows carry the effect.": BLUE in tints.values(),
        orange: ORANGE in tints.values(),
        "A pink arrow onto another marks an effect modifier.": modifiers,
        "A dashed arch is an unmeasured common cause.": any(edge.both_ways for edge in diagram.edges),
    }
    chart = drawing(diagram, boxes, tints, modified, modifiers)
    return [Figure("Causal diagram", (chart,), " ".join(text for text, present in keys.items() if present))]


def sets_table(case: Case, skip: int = 0) -> list[Block]:
    rows = [(str(at), ", ".join(sorted(names)) or "Nothing") for at, names in enumerate(case.sets, 1)][skip:]
    title = f"{'More minimal' if skip else 'Minimal'} adjustment sets"
    return [Table(title, pd.DataFrame(rows, columns=["Set", "Adjust for"]))] if rows else []


def roles_table(case: Case) -> list[Block]:
    rows = []
    for node, role in case.roles.items():
        if role in _ADVICE:
            name = capital(PHRASES[role].split(" ", 1)[1])
            if node in case.modifiers:
                name += ", and effect modifier"
            advice = "Not possible: it is unmeasured" if node in case.diagram.unmeasured else _ADVICE[role]
            rows.append((node, name, "Yes" if node in case.adjusted else "No", advice))
    cells = pd.DataFrame(rows, columns=["Variable", "Role", "In the model", "Adjust for it?"])
    return [Table("Each variable's role", cells)] if rows else []


def report(study: Study) -> list[Block]:
    if not study.analysis.diagram.strip() or study.analysis.exposure is None:
        return []
    case, blocks = case_of(study), []
    for view in (verdict, picture, sets_table, roles_table):
        try:
            blocks += study.cached(view, case)
        except CovaryError as refusal:
            blocks += [note for note in cautions([str(refusal)]) if note not in blocks]
    return blocks

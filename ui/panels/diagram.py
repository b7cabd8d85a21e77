"""Controls that edit the causal diagram, and that apply an adjustment set to the model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from string import Template
from typing import Any

import streamlit as st

from engine.analysis import Analysis, Setting
from engine.diagram.diagram import Diagram, Edge
from engine.diagram.notation import diagram_text, parse_diagram
from engine.diagram.study import adjusted_for, diagram_of, ends, with_adjustment, with_diagram
from engine.errors import CovaryError
from engine.study import Study
from engine.text import listing
from ui import controls, show
from ui.markdown import literal
from ui.views.blocks import Figure
from ui.views.diagram import verdict
from ui.views.diagram.drawing import narrowest

EDITOR = Setting("diagram.editor", "arrows", navigation=True)
_MOST_BUTTONS = 8
_SCROLLING = Template("""<style>
.st-key-diagram [class*="st-key-chart-"] { min-width: ${width}px; }
.st-key-diagram div:has(> [class*="st-key-chart-"]) { overflow: auto hidden; }
</style>""")
Edit = Callable[[Diagram], Diagram]


def _bound(key: str, value: Any, edit: Callable[[Diagram, Any], Diagram]) -> controls.Binding[Any]:
    return controls.to_analysis(key, value, lambda now, new: with_diagram(now, edit(diagram_of(now), new)))


def _button(label: str, key: str, diagram: Diagram, edit: Edit, ready: bool = True) -> None:
    """Enabled once the edit is `ready` and would change the diagram. One that cannot be made says why."""
    refusal, changes = None, False
    try:
        changes = ready and edit(diagram) != diagram
    except CovaryError as problem:
        refusal = problem
    controls.action(label, lambda now: with_diagram(now, edit(diagram_of(now))), key, disabled=not changes)
    if refusal:
        st.caption(literal(str(refusal)))


def picture(study: Study, case: verdict.Case) -> None:
    """Where the page is too narrow for the drawing, it scrolls sideways."""
    blocks = study.cached(verdict.picture, case)
    if isinstance(figure := blocks[0], Figure):
        st.html(_SCROLLING.substitute(width=narrowest(figure.charts[0])))
    with st.container(key="diagram"):
        show.show(blocks)


def editor(study: Study, diagram: Diagram) -> None:
    parts = {"arrows": "Arrows", "variables": "Variables", "text": "Text"}
    part = controls.switch("Edit the diagram", EDITOR, parts)
    names = list(dict.fromkeys([*diagram.nodes, *study.data.columns("numeric", "factor")]))
    if part == "arrows":
        _arrows(diagram, names)
    elif part == "variables":
        _variables(diagram, names, ends(study.analysis, diagram))
    else:
        text(study, diagram)
    restart(study)


def restart(study: Study) -> None:
    if study.analysis.diagram:
        label = "Start again from the roles"
        controls.action(
            label, lambda analysis: replace(analysis, diagram=""), "diagram.restart", type="tertiary"
        )


def _pick(label: str, key: str, names: Sequence[str], placeholder: str = "Choose it") -> str | None:
    return controls.select(label, controls.to_draft(key, None), names, optional=True, placeholder=placeholder)


def _arrows(diagram: Diagram, names: list[str]) -> None:
    with st.container(horizontal=True):
        cause = _pick("From", "diagram.from", names, "Cause")
        effect = _pick("To", "diagram.to", names, "Effect")
    with st.container(horizontal=True):
        for label, key, both_ways in (
            ("Add arrow", "add", False),
            ("Add two-headed arrow", "add-both", True),
        ):
            edges = [Edge(cause, effect, both_ways)] if cause and effect and cause != effect else []
            _button(label, f"diagram.{key}", diagram, partial(Diagram.adding, edges=edges))
    controls.select(
        "Remove an arrow",
        _bound("diagram.remove", None, lambda now, at: now.removing(edges=[diagram.edges[at]])),
        dict(enumerate(map(str, diagram.edges))),
        optional=True,
        placeholder="Choose it",
    )


def _variables(diagram: Diagram, names: list[str], fixed: tuple[str, str]) -> None:
    others = tuple(node for node in diagram.nodes if node not in fixed)
    nodes = _bound(
        "diagram.nodes", diagram.nodes, lambda now, new: now.removing({*now.nodes} - {*new}).adding(new)
    )
    controls.several("Variables", nodes, names)
    marked = tuple(node for node in others if node in diagram.unmeasured)
    unmeasured = _bound(
        "diagram.unmeasured", marked, lambda now, new: replace(now, unmeasured=frozenset(new))
    )
    hint = "An unmeasured variable can carry a path, but cannot be adjusted for."
    controls.several("Unmeasured", unmeasured, others, help=hint)
    with st.expander("Add an unmeasured cause"):
        name = controls.text("Its name", controls.to_draft("diagram.hidden-name", ""), max_chars=60).strip()
        effects = controls.several(
            "What it causes", controls.to_draft("diagram.hidden-effects", ()), diagram.nodes
        )

        def hidden(now: Diagram) -> Diagram:
            added = now.adding([name], [Edge(name, effect) for effect in effects])
            return replace(added, unmeasured=added.unmeasured | {name})

        _button("Add it", "diagram.add-hidden", diagram, hidden, ready=name not in ("", *diagram.nodes))
    with st.expander("Match a variable to a column"):
        old = _pick("In the diagram", "diagram.old-name", diagram.nodes)
        new = _pick("In the data", "diagram.new-name", names[len(diagram.nodes) :])
        renaming = partial(Diagram.renaming, old=old or "", new=new or "")
        _button("Rename it", "diagram.rename", diagram, renaming, ready=bool(old and new))


def _typed(analysis: Analysis, typed: str) -> Analysis:
    parse_diagram(typed)
    return replace(analysis, diagram=typed.strip())


def text(study: Study, diagram: Diagram | None) -> None:
    """The text as it was typed or pasted, comments and all, until a control rewrites it."""
    analysis = study.analysis
    controls.text(
        "Diagram text",
        controls.to_analysis("diagram.text", analysis.diagram or diagram_text(diagram or Diagram()), _typed),
        lines=True,
        height=260,
        help=(
            "Write a -> b for a cause, a <-> b for an unmeasured common cause and u [latent] for an "
            "unmeasured variable. To import from dagitty, paste its model code here."
        ),
    )
    if diagram is not None:
        exported = diagram_text(diagram, *ends(analysis, diagram), adjusted_for(analysis))
        st.download_button(
            "Export for dagitty", exported, "diagram.txt", key="diagram.export", on_click="ignore"
        )


def adjustment_sets(study: Study, case: verdict.Case) -> None:
    """The first sets, each with what applying it would change, and any others in a table."""
    if case.sets:
        st.subheader("Minimal adjustment sets", anchor=False)
    for place, names in enumerate(case.sets[:_MOST_BUTTONS]):
        before, after = adjusted_for(study.analysis), adjusted_for(with_adjustment(study.analysis, names))
        changes = {
            "adds": [n for n in after if n not in before],
            "removes": [n for n in before if n not in after],
        }
        said = "; ".join(f"{verb} {listing(found)}" for verb, found in changes.items() if found)
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            with st.container(gap=None):
                st.text(", ".join(sorted(names)) or "No adjustment")
                st.caption(literal(f"Applying it {said}." if said else "The model adjusts in this way now."))
            change = partial(with_adjustment, chosen=names)
            controls.action("Apply to the model", change, f"diagram.apply-{place}", disabled=not said)
    show.show(verdict.sets_table(case, _MOST_BUTTONS))


def panel(study: Study) -> None:
    """Draw what causes what, and see what to adjust for."""
    try:
        case = verdict.case_of(study)
    except CovaryError as refusal:
        show.problem(refusal)
        text(study, None)
        restart(study)
        return

    usable = False
    # One container, so that the editor keeps its place as cautions come and go.
    with st.container(), show.refusals():
        show.show(study.cached(verdict.verdict, case))
        usable = True
    left, right = st.columns([5, 3], gap="large")
    with left:
        picture(study, case)
    with right:
        editor(study, diagram_of(study.analysis))
    if usable:
        with show.refusals():
            adjustment_sets(study, case)
        show.present(verdict.roles_table, case)
    show.show([verdict.HELP])

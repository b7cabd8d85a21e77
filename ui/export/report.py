"""Puts a `Document` together: the paper, and then the Supplement."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import dropwhile

from engine import progress
from engine.data.steps import DropRows
from engine.errors import CovaryError
from engine.model.family import PAGES
from engine.study import Study
from engine.text import listing
from ui.export import discretion, further_methods, further_results, main_result, methods, participants
from ui.export.choices import AUTHORS, LEFT_OUT, NOTES, PREVIEW, ROWS, TITLE
from ui.export.document import SUPPLEMENT, Document, Part, Prose, Section
from ui.export.editing import Editor
from ui.export.paper import Paper
from ui.export.printing import for_paper
from ui.export.references import Citations
from ui.export.sections import TOPICS
from ui.views import unpooled
from ui.views.blocks import Block, Figure, Finding, Note, Table, prose
from ui.views.data.questions import open_questions
from ui.views.effects import capital, outcome_label


@dataclass(frozen=True)
class _Findings:
    """A study as a cache key: the data, and every choice but some."""

    study: Study = field(compare=False)
    key: tuple[object, ...]

    @classmethod
    def of(cls, study: Study, *ignored: str) -> "_Findings":
        ignored += ("scripts.", TITLE.key, AUTHORS.key, NOTES.key, PREVIEW.key)
        settings = {
            key: value for key, value in study.analysis.settings.items() if not key.startswith(ignored)
        }
        return cls(study, (study.source.digest, repr(replace(study.analysis, settings=settings))))


def _view(findings: _Findings, name: str, discreet: bool) -> list[Block]:
    """A topic that the model does not support is refused only if the user has asked something of it."""
    topic, study = TOPICS[name], unpooled.for_page(findings.study, name)
    view = topic.discreet if discreet and topic.discreet else topic.view
    blocks = view(study) if view else []
    if blocks and name in PAGES:
        study.fit.require(name)
    is_told = name == "model" or (name == "interactions" and len(study.analysis.modifiers) == 1)
    if is_told and study.analysis.exposure:  # its headline is the paper's result
        blocks = list(dropwhile(lambda block: isinstance(block, Finding), blocks))
    return unpooled.labelled(blocks, study, name) if topic.needs_model else blocks


def _without_unit(label: str) -> str:
    """Of the brackets that end a label, only those with a slash are sure to hold a unit: (mg/dl)."""
    return re.sub(r" \([^() ]*/[^() ]*\)$", "", label)


def default_title(study: Study) -> str:
    if study.analysis.model is None:
        return f"Description of {study.source.name}"
    exposure, outcome = study.analysis.exposure, _without_unit(outcome_label(study.fit))
    if exposure is None:
        return f"A model of {outcome}"
    return f"{capital(_without_unit(study.data.label(exposure)))} and {outcome}"


def on_offer(study: Study) -> list[str]:
    return [name for name, topic in TOPICS.items() if study.analysis.model or not topic.needs_model]


def _write(findings: _Findings, draft: bool) -> tuple[Paper, list[Part], Citations]:
    study, cite = findings.study, Citations()
    participants.write(paper := Paper(study))
    if study.analysis.model:
        main_result.write(paper)
    if study.analysis.model and study.analysis.exposure:
        further_results.write(paper, draft)
    described = [] if "methods" in study[LEFT_OUT] else methods.section(study, cite, paper.done)
    return (
        paper,
        [Prose(paper.worded(each.text)) if isinstance(each, Prose) else each for each in described],
        cite,
    )


def _paper(study: Study, draft: bool) -> tuple[Paper, list[Part], Citations]:
    """Refuses if the preparation or the model does."""
    _ = study.fit if study.analysis.model else study.data
    return study.cached(_write, _Findings.of(study), draft and bool(study.analysis.mediators))


def _topic(study: Study, name: str, paper: Paper, cite: Citations) -> list[Part]:
    """Its methods and its results, without what the paper has. One that refuses gives its reason instead."""
    own, title = unpooled.for_page(study, name), TOPICS[name].title
    try:
        blocks = study.cached(_view, _Findings.of(study, "report."), name, study[ROWS] == "none")
        described = "methods" not in study[LEFT_OUT]
        said = prose(*further_methods.of_section(own, name, blocks, cite)) if described else ""
    except CovaryError as refusal:
        return [Note(f"“{title}” has no result. {refusal}", caution=True)]
    parts: list[Part] = [Finding(paper.worded(said))] if said else []
    for block in for_paper(filter(None, map(paper.rest_of, blocks)), study[ROWS]):
        if own.basis and isinstance(block, Note) and not parts[bool(said) :]:  # which data it is from
            block = replace(block, text=block.text.replace("all of this", f"all of “{title}”"))
        parts.append(block)
    return parts


def _supplement(study: Study, paper: Paper, cite: Citations) -> Iterator[Section]:
    names = [name for name in on_offer(study) if not (TOPICS[name].in_paper or name in study[LEFT_OUT])]
    if "flow" not in study[LEFT_OUT] and not any(
        isinstance(each, DropRows) for each in study.analysis.recipe
    ):
        names = [name for name in names if name != "exclusions"]  # the diagram has all of it
    for done, name in enumerate(names):
        with progress.part(done, len(names)):
            parts = _topic(study, name, paper, cite)
        yield Section(TOPICS[name].title, tuple(parts), supplementary=True)


def _told_once(sections: list[Section]) -> Iterator[Section]:
    """Without a figure of estimates that a table gives too."""
    tables = [part for section in sections for part in section.parts if isinstance(part, Table)]
    titles, cells = (
        {each.title for each in tables},
        {cell for each in tables for cell in each.cells.to_numpy().flat},
    )

    def is_tabled(figure: Figure) -> bool:
        drawn = (set(filter(None, chart.beside.values())) for chart in figure.charts)
        return figure.title in titles or all(each and each <= cells for each in drawn)

    for section in sections:
        parts = (part for part in section.parts if not (isinstance(part, Figure) and is_tabled(part)))
        yield replace(section, parts=tuple(parts))


def _references(entries: Iterable[str]) -> tuple[Part, ...]:
    return tuple(Prose(entry, reference=True) for entry in entries)


def _finished(study: Study, notes: list[str], sections: Iterable[Section]) -> Iterator[Section]:
    """Edited, without what the `notes` or an earlier part have said, and with the Supplement numbered."""
    editor, counts = Editor(study), Counter[type]()
    for note in notes:
        editor.edited(Prose(note))
    for section in sections:
        parts = []
        for each in section.parts:
            if isinstance(each, Note) and study[ROWS] == "none":
                each = replace(each, text=discretion.note(study, each.text))
            if (part := editor.edited(each)) is None:
                continue
            if section.supplementary and isinstance(part, Table | Figure):
                counts[type(part)] += 1
                title = part.title.removeprefix("Table 1. ")
                part = replace(part, title=f"{type(part).__name__} S{counts[type(part)]}. {title}".strip())
            parts.append(part)
        if parts:
            yield replace(section, parts=tuple(parts))


def document(study: Study, draft: bool = False) -> Document:
    """A `draft` goes without the Supplement and any bootstrap, which are most of the work."""
    with progress.part(0, 1 if draft else 2):
        paper, described, cited = _paper(study, draft)
        questions = [each.note for each in open_questions(study)]
    summary = (
        ()
        if "summary" in study[LEFT_OUT] or not paper.summary
        else (Prose(paper.worded(prose(*paper.summary))),)
    )
    results = [
        each
        for part in paper.results
        for each in ([part] if isinstance(part, Prose) else for_paper([part], study[ROWS]))
    ]
    sections = [
        Section("Summary", summary),
        Section("Methods", tuple(described)),
        Section("Results", tuple(results)),
        Section("References", _references(cited.entries)),
    ]
    if not draft and "supplement" not in study[LEFT_OUT]:
        with progress.part(1, 2):
            sections += _told_once(list(_supplement(study, paper, cite := Citations(cited))))
        sections.append(Section("Further references", _references(cite.entries[len(cited.entries) :]), True))
    asked = [discretion.note(study, note) for note in questions] if study[ROWS] == "none" else questions
    opening = [note.text for note in map(Editor(study).edited, map(Note, asked)) if isinstance(note, Note)]
    sections = list(_finished(study, opening, sections))
    if further := [each for each in sections if each.supplementary]:
        sections.insert(len(sections) - len(further), Section(SUPPLEMENT, ()))
    today = date.today()
    return Document(
        study[TITLE].strip() or default_title(study),
        " · ".join(filter(None, [study[AUTHORS].strip(), f"{today.day} {today:%B %Y}"])),
        (*opening, *(line.strip() for line in study[NOTES].splitlines() if line.strip())),
        tuple(sections),
    )


def left_out(study: Study) -> list[str]:
    """What the file will not hold, and why. Nothing of the Supplement is worked out."""
    offered = {name: TOPICS[name] for name in on_offer(study)}
    chosen = [topic.title for name, topic in offered.items() if name in study[LEFT_OUT]]
    said = [f"Set to be left out: {listing(chosen, len(chosen))}."] if chosen else []
    needs = {each.title: each.lacks(study) for name, each in offered.items() if name not in study[LEFT_OUT]}
    for need in dict.fromkeys(filter(None, needs.values())):
        titles = [title for title in needs if needs[title] == need]
        said.append(f"{listing(titles, len(titles))}: {'they need' if titles[1:] else 'it needs'} {need}.")
    if study.analysis.model is None:
        said.append("Every estimate: there is no model yet.")
    rows = {
        "none": "Figures and tables of individual rows, Distributions, and whatever quotes a cell.",
        "points": "Tables of individual rows.",
    }
    return [*said, *_paper(study, True)[0].absent, *filter(None, [rows.get(study[ROWS])])]

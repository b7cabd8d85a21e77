"""Gathers the chosen sections into a `Document`, and numbers its tables and figures."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import takewhile

from engine import progress
from engine.analysis import Setting
from engine.errors import CovaryError
from engine.model.family import PAGES
from engine.study import Study
from ui.export import methods
from ui.export.document import Document, Part, Prose, Section
from ui.export.paper import for_paper
from ui.export.references import Citations
from ui.export.sections import TOPICS
from ui.views import unpooled
from ui.views.blocks import Block, Figure, Finding, Note, Table
from ui.views.data.questions import open_questions
from ui.views.effects import capital, outcome_label

ROW_CHOICES = {"none": "None", "points": "As points in figures", "tables": "In figures and tables"}
TITLE = Setting("report.title", "")
AUTHORS = Setting("report.authors", "")
NOTES = Setting("report.notes", "")
# What is left out is stored, so that a saved project gains any section that Covary does.
LEFT_OUT = Setting[tuple[str, ...]]("report.left_out", ("explore",))
ROWS = Setting("report.rows", "points", among=ROW_CHOICES)
PREVIEW = Setting("report.preview", "", navigation=True)
WHOLE = "The whole report"
_WITH_DETAIL = ("model", "influence")  # their details hold the interval and the verdict


@dataclass(frozen=True)
class _Findings:
    """A study as a cache key: the data and every choice but the Report and Scripts pages' own."""

    study: Study = field(compare=False)
    key: tuple[object, ...]

    @classmethod
    def of(cls, study: Study) -> "_Findings":
        own = ("report.", "scripts.")
        settings = {key: value for key, value in study.analysis.settings.items() if not key.startswith(own)}
        return cls(study, (study.source.digest, repr(replace(study.analysis, settings=settings))))


def _view(findings: _Findings, name: str) -> list[Block]:
    """A topic that the model does not support is refused only if the user has asked something of it."""
    view, study = TOPICS[name].view, unpooled.for_page(findings.study, name)
    blocks = view(study) if view else []
    if blocks and name in PAGES:
        study.fit.require(name)
    return unpooled.labelled(blocks, study, name) if TOPICS[name].needs_model else blocks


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


def _numbered(part: Part, counts: Counter[type]) -> Part:
    if not isinstance(part, Table | Figure):
        return part
    counts[type(part)] += 1
    title = re.sub(r"^Table 1\. ", "", part.title)
    return replace(part, title=f"{type(part).__name__} {counts[type(part)]}. {title}".strip())


def _summary(results: Mapping[str, list[Block]]) -> list[Part]:
    """The model's headline and cautions, and the first thing that each other key section has to add."""
    said: list[Part] = []
    seen: set[str] = set()
    for name, blocks in results.items():
        if not TOPICS[name].key:
            continue
        new = [each for each in blocks if isinstance(each, Finding) and each.text not in seen]
        # A curve with a modifier has a headline of two findings.
        opening = len(list(takewhile(lambda each: isinstance(each, Finding), blocks)))
        for each in new[: opening if name == "model" else 1]:
            seen.add(each.text)
            said.append(Prose(f"{each.text} {each.detail}".strip() if name in _WITH_DETAIL else each.text))
        said += [each for each in blocks if name == "model" and isinstance(each, Note) and each.caution]
    return said


def _sections(findings: _Findings, names: tuple[str, ...], rows: str) -> tuple[Section, ...]:
    study, cite = findings.study, Citations()
    results: dict[str, list[Block]] = {}
    parts: dict[str, list[Part]] = {}
    described = "methods" in names
    opening, further = methods.of_model(study, cite) if described else "", list[str]()
    for done, name in enumerate(names):
        try:
            with progress.part(done, len(names)):
                results[name] = study.cached(_view, findings, name)
                if described:  # at once, while the section's results are still in the cache
                    further += methods.of_section(unpooled.for_page(study, name), name, results[name], cite)
            parts[name] = list(for_paper(results[name], rows))
        except CovaryError as refusal:
            parts[name] = [Note(f"This part has no result. {refusal}", caution=True)]
    if "summary" in names:
        parts["summary"] = _summary(results)
    if described:
        parts["methods"] = [
            Prose(text) for text in (opening, " ".join(further), methods.software(cite)) if text
        ]
    titled = {TOPICS[name].title: parts[name] for name in names}
    titled["References"] = [Prose(entry, reference=True) for entry in cite.entries]
    counts: Counter[type] = Counter()
    return tuple(
        Section(title, tuple(_numbered(p, counts) for p in each)) for title, each in titled.items() if each
    )


def document(study: Study) -> Document:
    """Refuses if the preparation or the model does. A section that refuses gives its reason instead."""
    _ = study.fit if study.analysis.model else study.data
    names = tuple(name for name in on_offer(study) if name not in study[LEFT_OUT])
    today = date.today()
    return Document(
        study[TITLE].strip() or default_title(study),
        " · ".join(filter(None, [study[AUTHORS].strip(), f"{today.day} {today:%B %Y}"])),
        (
            *(question.note for question in open_questions(study)),
            *(line.strip() for line in study[NOTES].splitlines() if line.strip()),
        ),
        study.cached(_sections, _Findings.of(study), names, study[ROWS]),
    )

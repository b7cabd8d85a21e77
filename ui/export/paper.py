"""The paper as it is being written: its Summary, and Results that cite their tables and figures."""

import re
from collections import Counter
from dataclasses import replace

from engine.study import Study
from ui.export.choices import LEFT_OUT
from ui.export.counting import row_noun
from ui.export.document import Part, Prose
from ui.export.editing import Editor
from ui.views.blocks import Block, Figure, Finding, Heading, Table, prose


def cited(sentence: str, exhibit: str) -> str:
    """With the exhibit's number at its end, beside any P value there."""
    if not (sentence and exhibit):
        return sentence
    if re.search(r"P [<=>] [\d.]+\)\.$", sentence):
        return f"{sentence[:-2]}; {exhibit})."
    return f"{sentence[:-1]} ({exhibit})."


def _identity(block: Block) -> tuple[type, str]:
    return type(block), getattr(block, "title", None) or getattr(block, "text", "")


class Paper:
    """`done` names the analyses for its methods to describe, and `absent` says what it lacks, and why."""

    def __init__(self, study: Study) -> None:
        self.study, self.editor = study, Editor(study)
        self.summary: list[str] = []
        self.results: list[Part] = []
        self.done: set[str] = set()
        self.absent: list[str] = []
        self.borrowed: set[tuple[type, str]] = set()
        self._counts = Counter[type]()
        self._waiting: list[Part] = []

    def wants(self, name: str) -> bool:
        return name not in self.study[LEFT_OUT]

    def worded(self, text: str) -> str:
        return self.editor.calling_rows(row_noun(self.study), text)

    def quote(self, finding: Finding) -> str:
        """Its text in the past tense. The Supplement will not repeat it."""
        self.borrowed.add(_identity(finding))
        return self.editor.past(finding.text)

    def show(self, exhibit: Table | Figure) -> str:
        """It follows the next paragraph. Returns its number, as `Table 2`."""
        self.borrowed.add(_identity(exhibit))
        self._counts[type(exhibit)] += 1
        number = f"{type(exhibit).__name__} {self._counts[type(exhibit)]}"
        title = f"{number}. {exhibit.title.removeprefix('Table 1. ')}"
        self._waiting.append(replace(exhibit, title=title, caption=self.worded(exhibit.caption)))
        return number

    def say(self, heading: str, *sentences: str) -> None:
        self.results += [Heading(heading)] if heading else []
        self.results += [Prose(self.worded(prose(*sentences))), *self._waiting]
        self._waiting.clear()

    def rest_of(self, block: Block) -> Block | None:
        """What a block of the Supplement adds to the paper."""
        match block:
            case Finding(text) if "e_value" in self.done and text.startswith("The E-value is"):
                basis = re.sub(r" To bring that interval to .*? would do\.", "", block.detail)
                return Finding(basis.replace("This is for", "The E-value is for", 1))
            case Finding(text) if "checks" in self.done and text.startswith("None of the model's"):
                return None
            case Table() if "e_value" in self.done and "Why" in block.cells:
                return replace(block, cells=block.cells[~block.cells["Why"].str.startswith("The E-value")])
        return None if _identity(block) in self.borrowed else block

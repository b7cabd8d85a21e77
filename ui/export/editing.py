"""Turns the screen's sentences into a paper's. The user's own words are never changed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from engine.confounding.covariates import covariates_of
from engine.study import Study
from engine.text import listing, plural_of
from ui.export.document import Part, Prose
from ui.views.blocks import Figure, Finding, Note, Table

_VERBS = (
    "add|ask|check|choose|compare|correct|enter|fit|judge|leave|look|merge|name|open|pick|raise|read|remove|report"
    "|run|see|treat|try|use"
)
# An instruction: a whole sentence, with any phrase that leads up to it, or its last clause.
_LEAD = r"(?:For|To|If|Where|With|Otherwise)\b[^,]*, |Otherwise |So |Then "
_ORDER = re.compile(rf"^(?:{_LEAD})?(?P<verb>(?i:{_VERBS}|do not)) (?!of )")
_LAST_ORDER = re.compile(rf"(?:, so |[:;] (?:(?:for|to) [^,]*, )?)(?P<verb>{_VERBS}|do not|never) .*$")
_OF_THE_APP = re.compile(r"\b(?P<verb>[Yy]our?|(?:this|[A-Z]\w+) page|click|button|download|on request)\b")
_CUT_SHORT = re.compile(r"\b(?:and|or) [\d,]+ (?P<verb>more)\b(?! [a-z]+s\b)")
_SENTENCE_END = re.compile(r"(?<=[.?])(?P<verb>\s)(?=[A-Z“])")
_PAST = {
    "is": "was", "are": "were", "differ": "differed", "differs": "differed", "does": "did", "holds": "held",
    "cannot": "could not", "takes in": "took in",
    "depends": "depended", "reverses": "reversed", "appears": "appeared", "includes": "included",
    "excludes": "excluded", "accounts": "accounted", "account": "accounted", "misses": "missed",
    "survives": "survived", "covers": "covered", "counts": "counted", "overlap poorly": "overlapped poorly",
    "change no more than they would": "changed no more than they would", "have had": "had had",
    "analysis changes": "analysis changed", "none removes": "none removed",
    "The answer is open": "The result needs caution", "The answer": "The result", "the answer": "the result",
}  # fmt: skip
_PRESENT = re.compile(rf"(?<!That )(?<!clearly )(?<!that there )\b(?P<verb>{'|'.join(_PAST)})\b")
_ROWS = re.compile(
    r"(?:(?<=influential\s)|(?<=\d )|(?<=over the )|(?<=between the )|(?<=The )(?=rows keep))"
    r"(?P<verb>rows?)\b"
)
_SHORTEST_REPEAT = 50  # characters; a shorter sentence may be true of two things


class Editor:
    """It remembers what has been said, so one serves one document."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._said: set[str] = set()

    @cached_property
    def _own(self) -> set[str]:
        """The names, labels and levels that a report can hold."""
        data, analysis = self._study.data, self._study.analysis
        levels = (data[name].cat.categories[:200] for name in data.columns("factor"))
        names = {*data.kinds, *data.labels.values(), *(each.name for each in analysis.kept)}
        return {text.lower() for text in (*names, *(level for each in levels for level in each))}

    def _matches(self, pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
        """Those whose verb is no part of the user's words."""
        lower = text.lower()
        for match in pattern.finditer(text):
            start, end = match.span("verb")
            holders = (own for own in self._own if lower[start:end] in own)
            if all(lower.find(own, max(end - len(own), 0), start + len(own)) < 0 for own in holders):
                yield match

    def _sentences(self, text: str) -> list[str]:
        ends = list(self._matches(_SENTENCE_END, text))
        spans = zip([0, *(end.end() for end in ends)], [*(end.start() for end in ends), None], strict=True)
        return [text[start:stop] for start, stop in spans]

    def past(self, text: str) -> str:
        """A finding as a paper reports it."""
        text = " ".join(self._printed(text))
        for match in reversed(list(self._matches(_PRESENT, text))):
            text = text[: match.start()] + _PAST[match[0]] + text[match.end() :]
        return text

    def calling_rows(self, noun: str, text: str) -> str:
        """With the rows of the data called what they are."""
        for match in reversed(list(self._matches(_ROWS, text))):
            text = (
                text[: match.start()]
                + (plural_of(noun) if match[0] == "rows" else noun)
                + text[match.end() :]
            )
        return text

    @cached_property
    def _whole_lists(self) -> dict[str, str]:
        """The covariates, by each way in which a sentence may cut their list short."""
        study, found = self._study, dict[str, str]()
        if study.analysis.model:
            exposure, modifiers = study.analysis.exposure or "", study.analysis.modifiers
            for besides in ((), (exposure,), (exposure, *modifiers), *((exposure, m) for m in modifiers)):
                labels = [study.data.label(name) for name in covariates_of(study.fit, *besides)]
                found |= {listing(labels, most): listing(labels, len(labels)) for most in range(3, 13)}
        return found

    def _in_full(self, text: str) -> str:
        if _CUT_SHORT.search(text):
            for short, whole in self._whole_lists.items():
                text = text.replace(short, whole)
        for match in reversed(list(self._matches(_CUT_SHORT, text))):
            text = f"{text[: match.start('verb')]}others{text[match.end() :]}"
        return text

    def _printed(self, text: str) -> Iterator[str]:
        """Without the sentences that tell a user what to do."""
        for sentence in self._sentences(self._in_full(text)):
            if not any(any(self._matches(pattern, sentence)) for pattern in (_ORDER, _OF_THE_APP)):
                order = next(self._matches(_LAST_ORDER, sentence), None)
                yield f"{sentence[: order.start()]}." if order else sentence

    def _new(self, text: str) -> str:
        sentences = list(self._printed(text))
        if (whole := " ".join(sentences)) in self._said:
            return ""
        new = [each for each in sentences if each not in self._said or len(each) < _SHORTEST_REPEAT]
        self._said.update([whole, *sentences])
        return " ".join(new)

    def edited(self, part: Part) -> Part | None:
        """`None` if nothing is left. A caption may repeat another, since each has to stand alone."""
        match part:
            case Prose():
                self._said.update([part.text, *self._sentences(part.text)])
                return replace(part, text=self._in_full(part.text))
            case Note():
                return replace(part, text=text) if (text := self._new(part.text)) else None
            case Finding():
                text, detail = self._new(part.text), self._new(part.detail)
                return Finding(text, detail, part.tone) if text or detail else None
            case Table() if not part.individual:
                cells = part.cells.map(self._in_full)
                cells.iloc[:, 1:] = cells.iloc[:, 1:].map(
                    self._cell
                )  # the first column has steps and reasons
                return replace(part, cells=cells, caption=" ".join(self._printed(part.caption)))
            case Figure() | Table():
                return replace(part, caption=" ".join(self._printed(part.caption)))
        return part

    def _cell(self, text: str) -> str:
        return " ".join(self._printed(text)) if text.endswith(".") else text

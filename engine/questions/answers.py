"""A question that the results wait for, and its answers."""

from dataclasses import dataclass

from ..analysis import Row, StudyDesign
from ..data.dataset import Dataset
from ..data.doubt import Doubt, is_confirmed
from ..data.doubts import doubts
from ..data.steps import Step
from ..model.spec import ModelSpec


@dataclass(frozen=True)
class Answer:
    """One click: `steps` for the recipe, and the `model` that takes the place of the one asked about.

    Either it removes the cause of the question, or it holds a `Confirm` step, which closes it.
    """

    label: str
    steps: tuple[Step, ...] = ()
    model: ModelSpec | None = None
    row: Row | None = None  # what one row is, where the model cannot tell
    design: StudyDesign | None = None  # how people were chosen, likewise


class Unanswered(str):
    """An open question as a note. Unlike the `question` alone, it may quote cells as evidence."""

    question: str


@dataclass(frozen=True)
class Question:
    """`assumed` says what a fit does while the question is open."""

    text: str
    evidence: str
    assumed: str
    answers: tuple[Answer, ...]
    unordered: str | None = None  # a column whose levels, put in order, would answer it too

    def is_answered(self, data: Dataset) -> bool:
        return any(is_confirmed(step, data) for answer in self.answers for step in answer.steps)

    @property
    def note(self) -> Unanswered:
        """For where nobody can be asked."""
        note = Unanswered(f"{self.text} {self.evidence} {self.assumed}")
        note.question = self.text
        return note


def answers_to(doubt: Doubt) -> tuple[Answer, ...]:
    return tuple(Answer(fix.label, fix.steps) for fix in (*doubt.fixes, doubt.keep))


def about_values(data: Dataset, columns: tuple[str, ...]) -> tuple[Question, ...]:
    """The open doubts about these columns for which a result has to wait."""
    return tuple(
        Question(doubt.question, str(doubt), "These results use the values as they are.", answers_to(doubt))
        for doubt in doubts(data, dict.fromkeys(columns))
        if doubt.question
    )

"""A note on the data that the user can answer."""

from collections.abc import Iterable

from .dataset import Dataset
from .notes import Fix, Note
from .steps import Confirm, Step


class Doubt(Note):
    """It is answered by one of its fixes, or by `keep`, which changes nothing. If a model that holds one of
    its `columns` has to wait for the answer, `question` asks for it."""

    keep: Fix
    columns: tuple[str, ...]
    question: str

    @classmethod
    def of(
        cls,
        text: str,
        fixes: Iterable[Fix],
        kept: Confirm,
        label: str = "",
        question: str = "",
        columns: Iterable[str] = (),
    ) -> "Doubt":
        doubt = str.__new__(cls, text)
        doubt.fixes, doubt.keep = tuple(fixes), Fix(label or "Leave as it is", (kept,))
        doubt.question, doubt.columns = question, tuple(columns) or (kept.column,)
        return doubt


def is_confirmed(step: Step, data: Dataset) -> bool:
    return isinstance(step, Confirm) and all(note in data.notes for note in step.notes)

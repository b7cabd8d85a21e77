"""One analysis's estimate, and what it does to the answer."""

from dataclasses import dataclass
from typing import Literal

from ..model.estimates import Estimate
from ..model.spec import ModelSpec
from .changes import Change

# Why a row does not count against the answer: its weights are extreme; the main model has all that it has,
# and more; it adjusts for other things, and its ratio cannot be made marginal; its interval is too wide to
# tell anything; or its robust interval is narrower, from too few rows to trust.
Caveat = Literal["unreliable", "simpler", "incomparable", "imprecise", "sparse"]


@dataclass(frozen=True)
class Alternative:
    """`judged` is the main model's estimate and this one's, as they were set against each other: both
    marginal, where conditional ones could differ by non-collapsibility. `model` is the one to adopt,
    `columns` are those that it curves or adjusts for differently, and `removed` are units."""

    name: str
    estimate: Estimate
    n: int
    judged: tuple[Estimate, Estimate] | None = None
    change: Change | None = None
    marginal: bool = False
    caveat: Caveat | None = None
    model: ModelSpec | None = None
    columns: tuple[str, ...] = ()
    removed: tuple[int, ...] = ()

    @property
    def counts(self) -> bool:
        """Whether the verdict rests on it."""
        return self.judged is not None and self.caveat is None

    @property
    def crosses(self) -> bool:
        """Whether just one of the two intervals includes no association."""
        return self.judged is not None and self.judged[0].covers_zero != self.judged[1].covers_zero

    @property
    def kept(self) -> str | None:
        """The user's name for a kept model."""
        return self.name.removeprefix("kept: ") if self.name.startswith("kept: ") else None

"""Whether the answer holds: the analyses that change it, and the flagged checks that none of them meets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from ..diagnostics.check import Check
from .alternative import Alternative
from .alternatives import Alternatives
from .changes import Change, is_as_clear


@dataclass(frozen=True, eq=False)
class Verdict:
    """`changed` has the gravest first. `standing` are the flagged checks that leave the answer open, and
    `met` those that an analysis allows for without changing it."""

    found: Alternatives
    checks: tuple[Check, ...]
    changed: tuple[Alternative, ...]
    standing: tuple[Check, ...]
    met: tuple[Check, ...]

    @property
    def tried(self) -> tuple[Alternative, ...]:
        return tuple(row for row in self.found.rows if row.counts)

    @property
    def crossing(self) -> tuple[Alternative, ...]:
        """The analyses whose interval falls the other side of no association, yet change nothing."""
        return tuple(row for row in self.tried if row.crosses and not row.change)

    @property
    def is_borderline(self) -> bool:
        """Whether much the same evidence falls on both sides of the line."""
        return any(row.judged and is_as_clear(*row.judged) for row in self.crossing)

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.standing or self.found.poor_overlap or self.found.rests_on)

    @property
    def holds(self) -> bool:
        return bool(self.tried) and not (self.changed or self.is_in_doubt)


def _remedy(found: Alternatives, check: Check) -> Alternative | None:
    """The analysis that allows for what a check flags. A bent exposure has none: one comparison can stay as
    it was, and still hide the bend."""
    if check.name == "constant_variance":
        return found["robust_errors"]
    curved = found["curved_confounders"]
    if check.name == "linearity" and curved and set(check.columns) <= set(curved.columns):
        return curved
    return None


def _gravity(row: Alternative) -> tuple[int, float]:
    assert row.judged is not None
    main, other = row.judged
    return get_args(Change).index(row.change), -abs(other.estimate - main.estimate) / main.std_error


def verdict(found: Alternatives, checks: Iterable[Check]) -> Verdict:
    """Collinearity biases nothing, and the interval shows what it costs."""
    checks = tuple(checks)
    changed = sorted((row for row in found.rows if row.counts and row.change), key=_gravity)
    flagged = {each: _remedy(found, each) for each in checks if each.flagged and each.name != "collinearity"}
    standing = tuple(check for check, row in flagged.items() if row is None)
    met = tuple(check for check, row in flagged.items() if row and not row.change)
    return Verdict(found, checks, tuple(changed), standing, met)

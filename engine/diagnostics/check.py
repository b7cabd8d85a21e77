"""A verdict on one assumption: fine, worth a look, or too few data to tell.

A departure that is both large and beyond chance is worth a look. One that is large but within chance
leaves the matter open.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from ..model.family import Assumption
from ..model.fit import Fit

Verdict = Literal["fine", "look", "unsure", "unjudged"]
CHANCE = 0.05
_MOST_FOLD = 50


@dataclass(frozen=True, eq=False)
class Check:
    """`finding` is a sentence with the figure behind the verdict, and `table` has the figures in full.

    `columns` are those at fault or under suspicion, the worst first. An unjudged check only describes.
    `basis` is the result behind the table, where plots need it too.
    """

    name: Assumption
    verdict: Verdict
    finding: str
    columns: tuple[str, ...] = ()
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    basis: Any = None

    @property
    def flagged(self) -> bool:
        return self.verdict == "look"

    @property
    def judged(self) -> bool:
        return self.verdict != "unjudged"


def unjudged(name: Assumption, why: str) -> Check:
    return Check(name, "unjudged", why)


def verdict_of(large: bool, flagged: bool) -> Verdict:
    if flagged:
        return "look"
    return "unsure" if large else "fine"


def chance_level(fit: Fit) -> float:
    """The P below which chance is ruled out. With fewer than 20 events per parameter, tests that rest on
    large samples reject up to twice as often as they should, so the level is halved."""
    return CHANCE / 2 if fit.family.reference == "z" and fit.stats["per_parameter"] < 20 else CHANCE


def worst_first(table: pd.DataFrame, size: str) -> pd.DataFrame:
    """Flagged rows first, each part by falling size."""
    return table.sort_values(["flagged", size], ascending=False, kind="stable")


def against_limit(verdict: Verdict, limit: str) -> str:
    """The end of a finding, which follows the size of the departure."""
    if verdict == "unsure":
        return f". That is over the limit of {limit}, but chance could explain it."
    return f", {'over' if verdict == 'look' else 'under'} the limit of {limit}."


def beside(size: float, limit: float, places: int) -> str:
    """With more decimals where rounding would make it look equal to its limit."""
    places = next((more for more in range(places, places + 4) if round(size, more) != limit), places)
    return f"{size:,.{places}f}"


def fold(ratio: float, limit: float = 0) -> str:
    """`2.4-fold`."""
    if ratio > _MOST_FOLD:
        return f"more than {_MOST_FOLD}-fold"
    return f"{beside(ratio, limit, 1 if ratio < 10 else 0)}-fold"

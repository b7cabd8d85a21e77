"""What a lesson is made of. Its settings come from the address, so every one is checked on the way in."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.analysis import Analysis
from engine.data.dataset import Dataset
from engine.memo import Memo
from engine.model.estimates import Estimate
from ui.views import numbers
from ui.views.blocks import Figure
from ui.views.chart import Chart, Numbers

HEIGHT = Chart.height  # a lesson's figure must share 720 pixels with its question and its estimates
# Lessons hold only simulated data, so one cache serves a whole class that follows the same address.
remembered = Memo(64 << 20)


def holding(low: float, high: float, *values: Numbers) -> tuple[float, float]:
    """An axis's range. It stays still while the sliders move, and widens only to hide none of the values."""
    every, margin = np.concatenate([np.ravel(each) for each in values]), 0.02 * (high - low)
    return min(low, float(every.min()) - margin), max(high, float(every.max()) + margin)


@dataclass(frozen=True)
class Slider:
    """Whole numbers if `step` is an `int`."""

    key: str
    label: str
    default: float
    low: float
    high: float
    step: float

    def read(self, text: str | None) -> float:
        try:
            value = float(text or "")
        except ValueError:
            return self.default
        if not math.isfinite(value):
            return self.default
        steps = round((min(max(value, self.low), self.high) - self.low) / self.step)
        return round(self.low + steps * self.step, 6)


@dataclass(frozen=True)
class Choice:
    """The first option is the default."""

    key: str
    label: str
    options: Mapping[str, str]

    def read(self, text: str | None) -> str:
        return text if text is not None and text in self.options else next(iter(self.options))


SEED = Slider("seed", "Seed", 1, 0, 1_000_000, 1)


@dataclass(frozen=True)
class Versus:
    """An estimate beside the truth. Unless it is `early`, it waits for the answer to be revealed."""

    label: str
    estimate: str
    truth: str
    early: bool = False


def versus(label: str, estimate: Estimate, truth: float, places: int = 2, early: bool = False) -> Versus:
    value, low, high = (numbers.fixed(each, places) for each in estimate.with_limits)
    return Versus(label, f"{value} ({low} to {high})", f"True value {numbers.fixed(truth, places)}", early)


@dataclass(frozen=True, eq=False)
class Shown:
    """`data` and `analysis` are what "Analyse these data" opens. `question` replaces the lesson's own."""

    figure: Figure
    estimates: tuple[Versus, ...]
    answer: str
    data: Dataset
    analysis: Analysis
    question: str = ""


@dataclass(frozen=True)
class Lesson:
    """`view(revealed, seed, **settings)` draws it, and `page` analyses its sample.

    `scenes` are named settings. In a `puzzle` each new sample has an answer of its own.
    """

    key: str
    title: str
    setting: str
    question: str
    takeaway: str
    knobs: tuple[Slider | Choice, ...]
    view: Callable[..., Shown]
    page: str
    scenes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    puzzle: bool = False

    def read(self, address: Mapping[str, str]) -> dict[str, Any]:
        return {knob.key: knob.read(address.get(knob.key)) for knob in (*self.knobs, SEED)}

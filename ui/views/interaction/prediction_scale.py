"""The scale on which an interaction's predictions are drawn and listed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Floats, Mask
from engine.inference.comparison import Value, amount
from engine.interaction.additive import has_risks
from engine.interaction.margins import Margins
from engine.model import shapes
from engine.model.fit import Fit
from engine.text import listing
from ui.views.chart import Axis
from ui.views.effects import LIMITS, capital, outcome_label, outcome_title
from ui.views.interaction.question import Question
from ui.views.wording import value_label


@dataclass(frozen=True)
class PredictionScale:
    """How predictions are shown: on the outcome's scale, on the model's own if `linear`, or as ratios to one
    point where the model has no level of its own."""

    question: Question
    linear: bool = False

    @property
    def fit(self) -> Fit:
        return self.question.fit

    @property
    def relative(self) -> bool:
        return not has_risks(self.fit, self.question.design)

    @property
    def measured(self) -> bool:
        """Whether each row's own outcome can be drawn on this scale."""
        return self.fit.family.outcome == "measurement"

    @property
    def transformed(self) -> bool:
        """Whether the outcome's scale differs from the model's."""
        return not self.relative and self.fit.scale.mean != "mean"

    @cached_property
    def anchor(self) -> dict[str, tuple[str, Value]]:
        """The name and value of each variable at the point that ratios refer to. Where the model cannot
        compare the modifier's values, each has a point of its own."""
        found = self.question.found
        point = {found.compared.column: (found.compared.low_name, found.compared.low)}
        if self.question.hides_modifier:
            return point
        return {**point, found.modifier: next(iter(found.values(self.question.at).items()))}

    def against(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {**values, **{column: value for column, (_, value) in self.anchor.items()}}

    def __call__(self, eta: Any) -> Floats:
        fit, eta = self.fit, np.asarray(eta, float)
        if self.relative:
            return fit.scale.shown(eta)
        if self.linear:
            return eta
        with np.errstate(over="ignore"):
            return shapes.untransform(fit.link.mean(eta), fit.response.transforms)

    @property
    def axis(self) -> Axis:
        fit, scale = self.fit, self.fit.scale
        if self.relative:
            return Axis(capital(scale.effect), log=True)
        if self.measured:
            return Axis(
                capital(outcome_title(fit) if self.linear else fit.data.title(fit.spec.outcome.column))
            )
        title = f"{capital(scale.linear if self.linear else scale.mean)} of {outcome_label(fit)}"
        if time := fit.spec.exposure_time:
            title += f" per {amount(1, fit.data.units.get(time) or f'unit of {fit.data.label(time)}')}"
        return Axis(title, percent=scale.mean == "risk" and not self.linear)

    def caption(self, *shown: str) -> str:
        """What the heights mean, given the columns that the figure itself varies."""
        fit, parts = self.fit, []
        if self.relative:
            point = (
                f"{fit.data.label(c)} is {value_label(fit, c, name)}" for c, (name, _) in self.anchor.items()
            )
            ratios = "Odds of a higher category are relative" if fit.response.categories else "Ratios are"
            parts.append(f"{ratios} to the point where {listing(point)}.")
            if self.question.hides_modifier:
                parts.append(
                    f"The {'matching' if fit.sample.matched_by else 'baseline hazard'} hides the effect of "
                    f"{self.question.modifier_label} itself, so each is within one value of it."
                )
        elif self.measured and self.transformed and not self.linear:
            parts.append(f"The fitted values are {fit.scale.mean}s.")
        if set(fit.spec.predictors) - set(shown):
            parts.append("The other predictors are at their means.")
        return " ".join(parts)

    def _gradients(self, margins: Margins, values: Mapping[str, Any]) -> Floats:
        return margins.gradients(values, self.against(values) if self.relative else None)

    def estimates(self, margins: Margins, values: Mapping[str, Any]) -> Floats:
        """Without their limits, which can take far longer."""
        return self(self._gradients(margins, values) @ margins.fit.parameters)

    def predictions(self, margins: Margins, values: Mapping[str, Any]) -> Floats:
        """The estimate and its lower and upper limit, as shown, (3, points)."""
        table = margins.fit.linear_estimates(self._gradients(margins, values), tested=False)
        estimate, *limits = self(table[LIMITS].to_numpy().T)
        return np.array([estimate, np.minimum(*limits), np.maximum(*limits)])

    def observed(self, rows: Mask, bins: Any) -> Floats:
        """The outcome's own mean in each bin of these rows, per unit of any exposure time."""
        response = self.fit.response
        weights = self.fit.sample.weights[rows]
        time = weights if response.offset is None else weights * np.exp(response.offset[rows])
        with np.errstate(divide="ignore", invalid="ignore"):
            eta = self.fit.link.linear(
                np.bincount(bins, weights * response.y[rows]) / np.bincount(bins, time)
            )
            heights = self(eta)
        return np.where(np.isfinite(heights), heights, np.nan)

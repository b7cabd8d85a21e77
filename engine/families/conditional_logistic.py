"""Conditional logistic regression, for matched sets: each set's cases are compared with its own controls."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.conditional_likelihood import Conditional, MatchedSets
from ..model.family import Capability, Feature
from ..model.fit import Fit
from ..model.grouping import group_numbers
from ..model.response import Response, classical_only, two_values
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from ..text import count, listing
from .logistic import LogisticFit

_MOST_STATES = 5_000_000  # a set's rows times its cases
_NO_STRATA = (
    "The matched sets are the strata already, and other strata would break them up. To see whether the odds "
    "ratio differs between groups, use Interactions."
)
_NO_RISKS = (
    "Matched sets give odds ratios but no risks: the design fixed how many cases each set has, and the "
    "model compares rows only within their set. Read the odds ratios."
)


def matched_sets(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    classical_only(spec, "The conditional likelihood takes each matched set as a unit already, and has")
    plain, named = two_values(spec, data, frame), listing(spec.strata)
    strata = group_numbers(frame, spec.strata)
    response = MatchedSets(plain.y, plain.scale, plain.event, strata=strata)
    sizes, cases = response.counts
    if not response.mixed.any():
        raise CovaryError(
            f"None of the {count(len(sizes), 'set')} of {named} has both a case and a control, so there is "
            "nothing to compare. Choose the column that a case shares with its controls.",
            column=spec.strata[-1],
        )
    if (states := sizes * cases * response.mixed).max() > _MOST_STATES:
        raise CovaryError(
            f"A set of {named} has {cases[states.argmax()]:,} cases in {sizes[states.argmax()]:,} rows, too "
            "many for the exact conditional likelihood. Sets this large need no conditioning: adjust for "
            f"{named} as categories instead.",
            column=spec.strata[-1],
        )
    return response


class ConditionalLogisticFit(Fit):
    family = replace(
        LogisticFit.family,
        name="conditional_logistic",
        title="conditional logistic",
        variant_of=("logistic", "strata"),
        respond=matched_sets,
        likelihood=Conditional,
        features=frozenset(),
        checks=("linearity", "collinearity", "independence"),
        outlier_residual="deviance residual",
        takes=("event", "non_events", "strata"),
        errors=("classical",),
        baseline="+ a constant for each matched set",
        bounds=(),
    )

    @property
    def refusals(self) -> Mapping[Capability, str]:
        risks: tuple[Feature, ...] = ("predictions", "means", "risks", "risk_contrasts", "natural_effects")
        return {
            **self.family.unavailable({"stratified": _NO_STRATA}),
            **dict.fromkeys(risks, _NO_RISKS),
            "prediction_error": f"{_NO_RISKS} To compare models, use AIC or BIC.",
        }

    @property
    def _conditional(self) -> Conditional:
        assert isinstance(self.likelihood, Conditional)
        return self.likelihood

    @cached_property
    def fitted(self) -> Floats:
        """The chance of being a case, given how many the row's set has."""
        return np.clip(self.response.y - self.residuals, 0, 1)

    @property
    def row_weights(self) -> Floats:
        return self.fitted * (1 - self.fitted)

    @property
    def deviance_residuals(self) -> Floats:
        y, fitted = self.response.y, self.fitted
        own = np.maximum(np.where(y > 0, fitted, 1 - fitted), np.finfo(float).tiny)
        return np.sign(y - fitted) * np.sqrt(-2 * np.log(own))

    def information_times(self, columns: Floats) -> Floats:
        return self._conditional.information_times(self.parameters, columns)

    def _information_shares(self, metric: Floats) -> Floats:
        """Only their sums over a set have a meaning."""
        columns = self.jacobian.T
        return np.einsum("ji,ji->i", metric @ columns, self.information_times(columns))

    @property
    def observations(self) -> Floats:
        """R counts cases, not rows."""
        return self.response.y

    @cached_property
    def _set_counts(self) -> tuple[int, int, int]:
        """All sets; those without a case or a control; the others whose rows agree on every predictor."""
        sets, differs = self._conditional.response, np.zeros(self.n, bool)
        assert sets.strata is not None
        one_of = np.empty(len(sets.mixed), int)
        one_of[sets.strata] = np.arange(self.n)
        for column in (self.jacobian @ self.directions()).T:
            differs |= np.abs(column - column[one_of[sets.strata]]) > 1e-9
        alike = sets.mixed & (np.bincount(sets.strata, differs) == 0) & bool(self.names)
        return len(sets.mixed), int((~sets.mixed).sum()), int(alike.sum())

    @property
    def supply(self) -> tuple[int, str]:
        sets = self._conditional.response
        sizes, cases = sets.counts
        return int(np.minimum(cases, sizes - cases).sum()) - self._set_counts[2], "informative cases"

    def _formulas(self) -> Formulas:
        return {
            "events": self.response.y.sum,
            "sets": lambda: self._set_counts[0],
            "uninformative_sets": lambda: sum(self._set_counts[1:]),
            **super()._formulas(),
        }

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        sets, one_sided, alike = self._set_counts
        if idle := one_sided + alike:
            lacking, agreeing = "a case or a control is lacking", "the rows agree on every predictor"
            reason = lacking if one_sided else agreeing
            if one_sided and alike:
                reason = f"in {one_sided:,} {lacking}, and in {alike:,} {agreeing}"
            yield (
                f"{idle:,} of {count(sets, 'matched set')} {'carries' if idle == 1 else 'carry'} no "
                f"information: {reason}."
            )

"""The propensity: each row's chance of being exposed, given its covariates, and the weights made from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..data.levels import as_factor
from ..errors import CovaryError
from ..fitting import fit_model
from ..inference.comparison import Comparison, compared_rows, row_groups
from ..model.fit import Fit
from ..model.spec import ModelSpec, Variable
from .covariates import covariates_of

# For everyone, for the exposed, and for those who might have been in either group.
Weighting = Literal["weighting", "weighting_exposed", "overlap"]
WEIGHTINGS: tuple[Weighting, ...] = get_args(Weighting)


class NoOverlap(CovaryError):
    """The covariates tell the two groups apart."""


def _model(fit: Fit, exposure: str) -> ModelSpec:
    """The model's terms with the exposure taken out of them, and a Cox model's strata. A number with two
    values becomes a factor, so that a value found in one group only is held at a propensity of 0 or 1."""

    def entered(variable: Variable) -> Variable:
        plain = not variable.shapes and fit.data.kinds[variable.column] == "numeric"
        return variable.then("factor") if plain and fit.groups(variable.column) else variable

    terms = [tuple(entered(each) for each in term if each.column != exposure) for term in fit.spec.terms]
    terms += [(Variable(name).then("factor"),) for name in fit.spec.strata]
    return ModelSpec(Variable(exposure), family="logistic", weights=fit.spec.weights).with_terms(
        filter(None, terms)
    )


def _varies(fit: Fit, column: str, rows: Mask) -> bool:
    grouped = column in fit.spec.predictors and fit.groups(column)
    return (row_groups(fit, column) if grouped else fit.frame[column])[rows].nunique() > 1


@dataclass(frozen=True, eq=False)
class Propensity:
    """`sides` marks the rows of `fit` in each group, (2, rows), the unexposed first. `model` is fitted to
    those rows; any others have no weight."""

    fit: Fit
    compared: Comparison
    sides: Mask
    model: Fit

    @classmethod
    def of(cls, fit: Fit, compared: Comparison) -> "Propensity":
        column, data = compared.column, fit.data
        sides = np.array(compared_rows(fit, compared))
        rows = sides[0] | sides[1]
        exposed = pd.Series(sides[1, rows], fit.rows[rows], float)
        data = replace(data, frame=data.frame.assign(**{column: exposed}), codes={}, unfiltered=None)
        spec = _model(fit, column)
        constant = (name for name in spec.predictors if not (rows.all() or _varies(fit, name, rows)))
        try:
            return cls(fit, compared, sides, fit_model(data, replace(spec.removing(*constant), event=("1",))))
        except CovaryError as refusal:
            named = refusal.column in spec.predictors
            cause = f"the covariates, above all {data.label(str(refusal.column))}," if named else "covariates"
            raise NoOverlap(
                f"The propensity cannot be estimated: {cause} tell the groups of {data.label(column)} "
                f"({compared.label}) apart perfectly in some or all {data.nouns} (separation), which leaves "
                "nobody to compare those with. Restrict the analysis to values that both groups have, or "
                "simplify the covariates.",
                column=refusal.column if named else None,
                ways_out=("remove",) if named else (),
            ) from refusal

    @cached_property
    def rows(self) -> Mask:
        return self.sides[0] | self.sides[1]

    @cached_property
    def score(self) -> Floats:
        """Exactly 0 or 1 in a level that only one group has; a half outside the two groups."""
        score = np.full(self.fit.n, 0.5)
        score[self.rows] = self.model.fitted
        return score

    @cached_property
    def own(self) -> Floats:
        """The chance of the group that each row is in."""
        return np.where(self.sides[1], self.score, 1 - self.score)

    def _target(self, weighting: Weighting) -> tuple[Floats | float, Floats | float]:
        """h, how much a row counts in the population aimed at, and the slope of log h in the log odds."""
        p = self.score
        if weighting == "weighting":
            return 1.0, 0.0
        return (p * (1 - p), 1 - 2 * p) if weighting == "overlap" else (p, 1 - p)

    def weights(self, weighting: Weighting) -> Floats:
        """h over the chance of the row's own group, times any sampling weight."""
        return self.fit.sample.weights * self.rows * self._target(weighting)[0] / self.own

    def shares(self, weighting: Weighting | None) -> Floats:
        """Each row's share of each group's weight, (2, rows). `None` is before weighting."""
        weights = self.sides * (self.weights(weighting) if weighting else self.fit.sample.weights)
        return weights / weights.sum(axis=1, keepdims=True)

    @property
    def possible(self) -> tuple[Weighting, ...]:
        """Weights cannot make one group stand for a level that it lacks."""
        signs = {limit.sign for limit in self.model.infinite_levels}
        if 1 in signs:  # a level that only the exposed have
            return ("overlap",)
        return ("weighting_exposed", "overlap") if signs else WEIGHTINGS

    def with_estimation(self, parts: Floats, weighting: Weighting) -> Floats:
        """From each row's effect on some estimates through its weight, (rows, estimates), to its whole
        effect, which includes moving the propensity. This solves the stacked estimating equations."""
        slopes = self._target(weighting)[1] - (self.sides[1] - self.score)
        return parts + self.through_model(parts * slopes[:, None])

    def through_model(self, slopes: Floats) -> Floats:
        """Each row's effect on some estimates through the propensity model, from their `slopes` in each
        row's log odds. Both are (rows, estimates)."""
        parts = np.zeros(slopes.shape)
        parts[self.rows] = through_parameters(self.model, slopes[self.rows].T @ self.model.jacobian)
        return parts

    def by_unit(self, parts: Floats) -> Floats:
        """From the rows' effects on some estimates to numbers whose cross-product is their covariance."""
        sample = self.fit.sample
        if sample.survey:
            return sample.survey.linearised(parts)
        return sample.by_unit(parts) * np.sqrt(sample.units / (sample.units - 1)) if sample.cluster else parts

    def balance(self) -> pd.DataFrame:
        """Standardised differences, exposed less unexposed, by covariate and level. The divisor is always
        the root of the mean of the groups' variances before weighting."""
        columns: dict[tuple[str, str], Floats] = {}
        for name in covariates_of(self.fit, self.compared.column):
            values = self.fit.frame[name]
            if name in self.fit.spec.strata:
                factor = as_factor(values).cat
                levels, codes = factor.categories, factor.codes.to_numpy()
            elif levels := (coder := self.fit.layout.coder(name)).levels:
                codes = coder.level_codes(values)
            else:
                columns[name, ""] = values.to_numpy()
                continue
            columns |= {
                (name, level): codes == at for at, level in enumerate(levels) if at or len(levels) > 2
            }
        x, before = np.array(list(columns.values()), float).reshape(-1, self.fit.n).T, self.shares(None)
        spread = np.sqrt(sum(share @ (x - share @ x) ** 2 for share in before) / 2)
        spread = np.where(spread > 0, spread, np.inf)
        shares = {"before": before} | {each: self.shares(each) for each in self.possible}
        table = {name: (high - low) @ x / spread for name, (low, high) in shares.items()}
        index = pd.MultiIndex.from_tuples(list(columns), names=["column", "level"])
        return pd.DataFrame(table, index, ["before", *WEIGHTINGS], float)

    def spread(self) -> pd.DataFrame:
        """Before and after each weighting: each group's effective size, (Σw)²/Σw², and its `largest` weight
        as a share of the group's. `beyond` is the share of those whom the estimate is about whose propensity
        lies outside the other group's range."""
        p, (unexposed, exposed), mean = self.score, self.sides, self.fit.sample.mean
        low, high = (p < p[exposed].min() - 1e-9), (p > p[unexposed].max() + 1e-9)
        beyond = {"weighting": mean(low | high, self.rows), "weighting_exposed": mean(high, exposed)}
        rows = {}
        for each in (None, *self.possible):
            shares = self.shares(each)
            rows[each or "before"] = (
                *1 / (shares**2).sum(axis=1),
                *shares.max(axis=1),
                beyond.get(str(each), 0),
            )
        names = ["size_unexposed", "size_exposed", "largest_unexposed", "largest_exposed", "beyond"]
        return pd.DataFrame(rows, names, ["before", *WEIGHTINGS], float).T


def through_parameters(model: Fit, gradients: Floats) -> Floats:
    """Each row's effect, (rows, estimates), on estimates with these gradients in a model's parameters."""
    return model.jacobian @ (model.bread @ gradients.T) * model.row_scores[:, None]

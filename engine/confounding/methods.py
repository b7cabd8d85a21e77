"""One marginal effect by several methods: crude, regression, three weightings, and doubly robust.

The first two are the model's own, with its kind of errors. The others' errors come from each row's effect on
the estimate, through every model that was fitted.
"""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from ..analysis import CASE_CONTROL
from ..arrays import Floats
from ..data.dataset import as_dataset
from ..data.observed import count_observed
from ..errors import CovaryError
from ..fitting import fit_model
from ..inference.comparison import Comparison, comparison, group_rows
from ..inference.contrasts import contrast
from ..inference.survival import survival_limits
from ..model.estimates import COLUMNS, Estimate, estimate_from
from ..model.fit import Fit
from ..model.pooled_fit import PooledFit
from ..model.pooling import pooled, rubin
from ..model.spec import ModelSpec, Variable
from ..survival.curve import Curve
from ..survival.follow_up import FollowUp
from ..text import listing
from .covariates import design_named
from .estimand import Estimand, conditional
from .marginal import marginal
from .propensity import WEIGHTINGS, Propensity, Weighting, through_parameters

METHODS = ("crude", "regression", *WEIGHTINGS, "doubly_robust")
NAMES = {
    "crude": "crude",
    "regression": "regression",
    "weighting": "weighting for everyone",
    "weighting_exposed": "weighting for the exposed",
    "overlap": "overlap weighting",
    "doubly_robust": "doubly robust",
}
FEWEST = 10  # in each group; a sandwich from fewer is far too small
_BEYOND, _KEPT = 0.05, 0.25  # shares: of rows without a counterpart, and of a group's effective size
_MOST_STEPS = 80


def _check(fit: Fit, compared: Comparison, design: str) -> None:
    """Refuse where the methods would not estimate one and the same thing."""
    exposure = compared.column
    label, opening = fit.data.label(exposure), "Propensity scores are not available"
    if design_named(design) in CASE_CONTROL or fit.sample.matched_by:
        raise CovaryError(
            f"{opening} for a case-control study: choosing people by their outcome distorts both the risks "
            "and the chance of being exposed. Read the model's odds ratio."
        )
    if not fit.groups(exposure):
        raise CovaryError(
            f"{opening} for {label}, a number with many values: they compare two groups. Enter it as "
            "categories, or read the change in estimate.",
            column=exposure,
        )
    if fit.spec.exposure_time:
        raise CovaryError(
            f"{opening} for rates: they weigh people, and a row with a time at risk may be part of one "
            "person's follow-up or many people's. With a row for each person, fit a Cox model."
        )
    if fit.family.correlated:
        raise CovaryError(
            f"{opening} for {fit.family.a_model}: it weighs rows by their correlation, as weighting does "
            "not, so the two could differ without any confounding. Use the plain model with cluster errors."
        )
    for needed in ("marginal", "predictions"):
        if not fit.supports(needed):
            raise CovaryError(f"{opening} here, since they give marginal estimates. {fit.refusal(needed)}")
    for value, name in ((compared.low, compared.low_name), (compared.high, compared.high_name)):
        if (size := fit.sample.people_among(group_rows(fit, exposure, value))) < FEWEST:
            where = " in one completed dataset" if exposure in fit.data.imputed else ""
            raise CovaryError(
                f"Weighting needs at least {FEWEST} in each group, but {label} is {name} in only {size}"
                f"{where}. Read the change in estimate."
            )


def has_both_scales(fit: Fit) -> bool:
    """Whether the groups' means can be compared by a ratio as well as by a difference."""
    return fit.supports("means") and not fit.response.transforms and bool(np.nanmin(fit.response.y) >= 0)


def _estimate(propensity: Propensity, value: float, parts: Floats) -> Estimate:
    """From each row's effect on the value, (rows, 1)."""
    fit = propensity.fit
    return estimate_from(value, float(np.linalg.norm(propensity.by_unit(parts))), fit.spec.confidence, fit.df)


def _by_means(estimand: Estimand, propensity: Propensity, ratio: bool, linked: bool) -> dict[str, Estimate]:
    fit, y, sides = estimand.fit, estimand.fit.response.y, propensity.sides
    if ratio and not (sides @ y).all():
        raise CovaryError(f"{fit.spec.outcome.column} is always 0 in one group, so only a difference exists.")

    def compared(means: Floats) -> tuple[float, Floats]:
        """The estimate, and its gradient in the two means."""
        if linked:
            with np.errstate(all="ignore"):
                return np.diff(fit.link.linear(means))[0], np.array([-1, 1]) / fit.link.slope(means)
        if not ratio:
            return means[1] - means[0], np.array([-1.0, 1.0])
        means = np.where(means > 0, means, np.nan)
        return np.log(means[1] / means[0]), np.array([-1, 1]) / means

    def from_parts(means: Floats, parts: Floats) -> Estimate:
        value, gradient = compared(means)
        return _estimate(propensity, value, parts @ gradient[:, None])

    found, scenarios = {}, estimand.scenarios(fit)
    for name, model in (("crude", next(estimand.effects([()])).fit), ("regression", fit)):
        means, gradients = map(
            np.array, zip(*(each.mean(model, estimand.rows) for each in scenarios), strict=True)
        )
        value, gradient = compared(means)
        found[name] = contrast(model, gradient @ gradients, value)
    for each in propensity.possible:
        shares = propensity.shares(each)
        means = shares @ y
        parts = shares * (y - means[:, None])
        found[each] = from_parts(means, propensity.with_estimation(parts.T, each))
    if "weighting" in found:
        # Each group's mean of m + (y − m)/p, where the second term is for the group's own rows.
        share, inverse = estimand.share, sides / propensity.own
        predicted = np.array([fit.link.mean(each.linear_predictor(fit)[0]) for each in scenarios])
        corrections = inverse * (y - predicted)
        means = (predicted + corrections) @ share
        slopes = share * (1 - inverse) * fit.link.slope(predicted)
        gradients = np.array(
            [each.gradient(fit, slope) for each, slope in zip(scenarios, slopes, strict=True)]
        )
        parts = (share * (predicted + corrections - means[:, None])).T + through_parameters(fit, gradients)
        parts += propensity.through_model((share * corrections * (propensity.score - sides[1])).T)
        found["doubly_robust"] = from_parts(means, parts)
    return found


def _weighted_hazards(propensity: Propensity, weighting: Weighting) -> Estimate:
    """The log hazard ratio of a weighted Cox model of the exposure alone."""
    fit, weights = propensity.fit, propensity.weights(weighting)
    if not (propensity.sides @ (weights * fit.response.y)).all():
        return estimate_from(np.nan, np.nan, fit.spec.confidence)
    columns = {"time": fit.response.time, "event": fit.response.y, "exposed": propensity.sides[1] * 1.0}
    spec = ModelSpec(Variable("time"), family="cox", status="event", ties=fit.spec.ties, weights="weight")
    model = fit_model(as_dataset(pd.DataFrame({**columns, "weight": weights})), spec.adding("exposed"))
    parts = np.zeros((fit.n, 1))
    parts[weights > 0] = model.scores() @ model.bread @ model.coefficient_gradients.T
    return _estimate(propensity, model.estimates[0], propensity.with_estimation(parts, weighting))


def _by_hazards(estimand: Estimand, propensity: Propensity) -> dict[str, Estimate]:
    standardised = marginal(estimand, "observational")[0]
    assert standardised is not None
    models = (each.estimate() for each in standardised.effects([(), estimand.covariates]))
    found = dict(zip(METHODS, models, strict=False))
    return found | {each: _weighted_hazards(propensity, each) for each in propensity.possible}


def weighted_curves(propensity: Propensity, weighting: Weighting | None) -> list[Curve]:
    rows = FollowUp.of(propensity.fit)
    if weighting:
        rows = replace(
            rows,
            weights=propensity.weights(weighting),
            pooled=lambda parts: propensity.by_unit(propensity.with_estimation(parts, weighting)),
        )
    sides = propensity.sides if rows.weights is None else propensity.sides & (rows.weights > 0)
    return [Curve(rows.where(side), "survival") for side in sides]


@dataclass(frozen=True, eq=False)
class Adjustments:
    """`estimates` are differences or, if `ratio`, on a log scale. A method that would need someone in each
    group at a level that one of them lacks has a row of NaN. `balance` and `spread` are the means of those of
    the `propensities`, of which there is one for each completed dataset."""

    fit: Fit
    compared: Comparison
    ratio: bool
    estimates: pd.DataFrame
    propensities: tuple[Propensity, ...]

    @property
    def propensity(self) -> Propensity:
        return self.propensities[0]

    def _mean(self, table: Callable[[Propensity], pd.DataFrame]) -> pd.DataFrame:
        return reduce(pd.DataFrame.add, map(table, self.propensities)) / len(self.propensities)

    @cached_property
    def balance(self) -> pd.DataFrame:
        return self._mean(Propensity.balance)

    @cached_property
    def spread(self) -> pd.DataFrame:
        return self._mean(Propensity.spread)

    @property
    def possible(self) -> list[Weighting]:
        return list(self.spread.dropna().index[1:])

    def lacks_overlap(self, weighting: str) -> bool:
        """Whether too many have a propensity beyond the other group's range. By chance alone a share of
        2/(m + 1) lies beyond the range of m rows, so twice that is allowed on top."""
        fewest = self.propensity.sides.sum(axis=1).min()
        return bool(self.spread.loc[weighting, "beyond"] >= _BEYOND + 4 / (fewest + 1))

    def is_thin(self, weighting: str) -> bool:
        before, after = (
            min(self.spread.at[each, "size_unexposed"], self.spread.at[each, "size_exposed"])
            for each in ("before", weighting)
        )
        # A large group can lose most of its size and still outnumber the other.
        return bool(after < _KEPT * before) and weighting != "overlap"

    def notes(self) -> Iterator[str]:
        """Which estimates are missing or not to be trusted, and why."""
        fit, compared, data = self.fit, self.compared, self.fit.data
        names = {-1: compared.low_name, 1: compared.high_name}
        model = max((each.model for each in self.propensities), key=lambda each: len(each.infinite_levels))
        lone = []
        for each in model.infinite_levels:
            size = count_observed(data, model.rows[each.rows], (compared.column, each.variable.column))
            lone.append(
                f"{data.label(compared.column)} is always {names[each.sign]} where "
                f"{data.label(each.variable.column)} is {each.level} ({size})"
            )
        if lone:
            yield (
                f"In these data {listing(lone, 4)}. Nobody in the other group can stand for those, so "
                "methods that need someone give no estimate, other weightings give them no weight, and "
                "regression extrapolates. Merge such a level with another, or filter it out."
            )
        for weighting in self.possible:
            row, name = self.spread.loc[weighting], NAMES[weighting]
            both = weighting == "weighting" and fit.supports("means")
            if both:
                name += " or the doubly robust estimate"
            intervals, them = ("intervals", "them") if both else ("interval", "it")
            advice = f"Even the {intervals} of {name} may mislead, so do not rely on {them}."
            if self.lacks_overlap(weighting):
                whom = f"the {data.nouns} compared" if weighting == "weighting" else "the exposed"
                yield (
                    f"Overlap is poor: {row['beyond']:.1%} of {whom} have a propensity beyond any in the "
                    f"other group. {advice} Regression extrapolates to them; overlap weighting keeps to "
                    "those who can be compared."
                )
            elif self.is_thin(weighting):
                size = min(row["size_unexposed"], row["size_exposed"])
                yield f"A few large weights leave one group an effective size of {size:,.0f}. {advice}"

    def survival(self, weighting: Weighting | None) -> Iterator[pd.DataFrame]:
        """Each group's Kaplan–Meier curve by time, thinned, with errors that count the propensity. `None` is
        before weighting."""
        fit = self.fit
        for curves in zip(*(weighted_curves(each, weighting) for each in self.propensities), strict=True):
            first = curves[0]
            times = np.unique(
                np.r_[0, np.r_[0, first.times][first.thinned(_MOST_STEPS)], first.follow_up.time.max()]
            )
            tables = [pd.DataFrame(each.at(times), times) for each in curves]
            table = rubin(fit, tables) if isinstance(fit, PooledFit) else tables[0]
            value, error = table["estimate"].to_numpy(), table["std_error"].to_numpy()
            low, high = survival_limits(value, error, fit.spec.confidence, fit.df)
            yield pd.DataFrame(
                {"estimate": value, "std_error": error, "conf_low": low, "conf_high": high}, times
            )


def _estimates(propensity: Propensity, ratio: bool, linked: bool) -> pd.DataFrame:
    fit = propensity.fit
    estimand = Estimand(fit, propensity.compared, propensity.rows)
    means = fit.supports("means")
    found = _by_means(estimand, propensity, ratio, linked) if means else _by_hazards(estimand, propensity)
    index = pd.Index(METHODS if means else METHODS[:-1], name="method")
    known = {name: astuple(each) for name, each in found.items() if not np.isnan(each.std_error)}
    return pd.DataFrame([known.get(name, [np.nan] * len(COLUMNS)) for name in index], index, COLUMNS, float)


def _together(fit: PooledFit, results: list[Adjustments]) -> Adjustments:
    """A method has an estimate only if every completed dataset gives one."""
    return replace(
        results[0],
        fit=fit,
        estimates=rubin(fit, [each.estimates for each in results]),
        propensities=tuple(each.propensity for each in results),
    )


@pooled(_together)
def adjustments(
    fit: Fit, compared: Comparison, design: str = "observational", ratio: bool = False, linked: bool = False
) -> Adjustments:
    """Only a `ratio` of means is asked for: hazards and logged outcomes have no other scale. `linked` puts
    the estimates on the model's own, as marginal log odds ratios are."""
    _check(fit, compared, design)
    found = Propensity.of(conditional(fit, compared).fit, compared)
    return Adjustments(fit, compared, ratio, _estimates(found, ratio, linked), (found,))


def adjustment_methods(
    fit: Fit,
    exposure: str | Comparison,
    design: str = "observational",
    *,
    level: object = None,
    ratio: bool = False,
) -> pd.DataFrame:
    """The exposure's effect by each of `METHODS`, as a difference in means or risks; for a logged outcome or
    a Cox model, in their logarithms. With `ratio` the estimates and limits are ratios, and `std_error` is
    that of the logarithm. `attrs["notes"]` has any cautions."""
    both = has_both_scales(fit)
    found = adjustments(fit, comparison(fit, exposure, level), design, ratio and both)
    found.estimates.attrs["notes"] = tuple(found.notes())
    if not ratio:
        return found.estimates
    if not (both or fit.scale.ratio):
        raise CovaryError(f"{fit.spec.outcome.name} is transformed or can be negative, so it has no ratio.")
    table, limits = found.estimates, ["estimate", "conf_low", "conf_high"]
    table[limits] = np.exp(table[limits]) if both else fit.scale.shown(table[limits])
    if not both:
        table["std_error"] *= np.log(fit.scale.shown(1))
    return table

"""The one comparison under other reasonable analyses. The set is fixed in advance, and so is its order."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .. import progress
from ..analysis import NamedModel
from ..confounding.covariates import covariates_of, design_named
from ..confounding.methods import Adjustments, adjustments
from ..confounding.propensity import NoOverlap
from ..diagnostics.linearity import KNOTS, inner_variable
from ..diagnostics.remedies import remedy_columns, robust_errors
from ..errors import CovaryError
from ..fitting import fit_alike, refit_without
from ..imputation.losses import losses
from ..imputation.plan import usual_count
from ..inference.comparison import Comparison, comparison, group_rows, is_curved
from ..inference.exposure_effect import single_figure
from ..influence.dfbeta import influence
from ..influence.refits import most_removed, worst
from ..influence.units import members, unit_count
from ..memo import shared
from ..model.coding import learn
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.spec import Imputation, ModelSpec, Variable
from ..text import listing
from .alternative import Alternative
from .changes import change_of_errors, change_of_estimate
from .kept import kept_alternative

MOST_REMOVED = 5  # rows, sets or people
_STANDS_OUT = 3  # times the pull of the next unit after those
_FAR = 1.5  # standard errors; sound data do not move so far without their most influential units
_USELESS = 10  # times the main model's standard error
_FEWEST_PER_PARAMETER = 5
_FEWEST_FOR_NARROWER = 30  # rows; a sandwich from fewer is often too small
_QUICK_IMPUTATION, _QUICK_POOLING = 1_500_000, 4_000_000  # each about a second


class _TooSlow(CovaryError):
    def __init__(self) -> None:
        super().__init__("It takes long on these data, so it runs only on request.")


@dataclass(frozen=True, eq=False)
class Alternatives:
    """`rows` start with the main analysis. `left_out` says why each other one is absent, and `deferred` are
    those of them that are only slow. `poor_overlap` is a finding, if there is one, and `rests_on` the number
    of influential units without which there is no estimate, or 0.

    A curve has no one slope, so where a slope is `asked` for, the rows have its whole rise between the two
    values `compared`."""

    fit: Fit
    asked: Comparison
    compared: Comparison
    rows: tuple[Alternative, ...]
    left_out: Mapping[str, str]
    deferred: tuple[str, ...]
    poor_overlap: str
    rests_on: int

    def __getitem__(self, name: str) -> Alternative | None:
        return next((row for row in self.rows if row.name == name), None)

    @property
    def table(self) -> pd.DataFrame:
        """In the unit asked for."""
        rows = [
            asdict(row.estimate.times(1 / self.asked.distance))
            | {"n": row.n, "marginal": row.marginal, "change": row.change or ""}
            for row in self.rows
        ]
        table = pd.DataFrame(rows, pd.Index([row.name for row in self.rows], name="analysis"))
        table.attrs = {"comparison": self.asked.label, "left_out": dict(self.left_out)}
        return table


@dataclass(eq=False)
class _Analyses:
    """Each method gives its rows, or refuses with the reason."""

    fit: Fit
    compared: Comparison
    design: str
    quick: bool
    poor_overlap: str = field(default="", init=False)
    rests_on: int = field(default=0, init=False)

    @cached_property
    def main(self) -> Estimate:
        return single_figure(self.fit, self.compared)

    @property
    def _one(self) -> Fit:
        """For what is read from rows."""
        return self.fit.completed[0] if self.fit.completed else self.fit

    def _afford(self, imputing: bool = False) -> None:
        """Work is counted, not timed, so that the same data always give the same page."""
        fit, work = self.fit, 0.0
        imputations = len(fit.completed)
        if imputing:
            imputations = imputations or usual_count(losses(fit.data, fit.spec).incomplete)
            gaps = sum(fit.data[name].hasnans for name in fit.spec.columns)
            work = imputations * gaps * (len(fit.data.frame) + 1500) / _QUICK_IMPUTATION
            work *= max(1, fit.rank / 10) * (2 if fit.completed else 1)
        work += imputations * fit.n * fit.rank / _QUICK_POOLING
        if self.quick and work > 1:
            raise _TooSlow

    def _refitted(self, name: str, model: ModelSpec, columns: tuple[str, ...] = ()) -> Alternative:
        other = fit_alike(self.fit, model)
        found = single_figure(other, self.compared)
        change = change_of_estimate(self.main, found)
        return Alternative(name, found, other.n, (self.main, found), change, model=model, columns=columns)

    def _curve(self, column: str) -> Variable:
        """The spline of the linearity check or, where ties leave no room for its knots, a parabola."""
        fit = self._one
        inner = inner_variable(fit, column)
        try:
            learn(spline := inner.then("rcs", KNOTS), fit.data, fit.frame[column], fit.spec)
        except CovaryError:
            return inner.then("poly", 2)
        return spline

    def _curved(self, name: str, columns: tuple[str, ...]) -> Alternative:
        model = self.fit.spec
        for column in columns:
            model = model.reshaping(self._curve(column))
        self._afford(imputing=bool(self.fit.completed))
        row = self._refitted(name, model, columns)
        if row.estimate.std_error < self.main.std_error:  # which only a real bend brings about
            return replace(row, change=change_of_estimate(self.main, row.estimate, chance=0))
        vague = row.estimate.covers_zero and row.estimate.std_error > _USELESS * self.main.std_error
        return replace(row, caveat="imprecise") if vague and not row.change else row

    @cached_property
    def _straight(self) -> tuple[str, ...]:
        numeric = remedy_columns(self._one, "linearity") or ()
        return tuple(name for name in numeric if not is_curved(self.fit, name))

    def curved_exposure(self) -> Iterator[Alternative]:
        column = self.compared.column
        if column not in self._straight:
            why = "has groups" if self.fit.groups(column) else "is a curve already"
            raise CovaryError(f"The exposure {why}.")
        yield self._curved("curved_exposure", (column,))

    def curved_confounders(self) -> Iterator[Alternative]:
        fit = self.fit
        if not (columns := tuple(name for name in self._straight if name != self.compared.column)):
            raise CovaryError("No covariate enters as a straight line.")
        (supply, what), needed = fit.supply, fit.df_model + (KNOTS - 2) * len(columns)
        if supply < _FEWEST_PER_PARAMETER * needed:
            raise CovaryError(f"{supply:,} {what} are too few for the {needed} parameters that it needs.")
        yield self._curved("curved_confounders", columns)

    def robust_errors(self) -> Iterator[Alternative]:
        if self.fit.robust:
            raise CovaryError("The model's standard errors are robust already.")
        if not (remedy := next(robust_errors(self._one), None)):
            raise CovaryError(f"There are none for {self.fit.family.a_model}.")
        self._afford()
        row = self._refitted("robust_errors", replace(self.fit.spec, se=remedy.model.se))
        if row.estimate.std_error > self.main.std_error or self._smaller_group >= _FEWEST_FOR_NARROWER:
            yield replace(row, change=change_of_errors(self.main, row.estimate))
        else:
            yield replace(row, caveat="sparse") if row.crosses else row

    @property
    def _smaller_group(self) -> int:
        fit, compared = self._one, self.compared
        if not fit.groups(compared.column):
            return fit.df_residual
        return min(int(group_rows(fit, compared.column, at).sum()) for at in (compared.low, compared.high))

    def without_influential(self) -> Iterator[Alternative]:
        """Any estimate moves without the units that move it most, so they are few: one for each hundred
        units or events. The move counts only if it is far, or some stand out and pull by a standard
        error."""
        self._afford()
        if self.fit.groups(self.compared.column) and self._smaller_group == 1:
            self.rests_on = 1
            raise CovaryError("One of the groups compared has a single row.")
        fit, pulls = self.fit, influence(self._one).dfbeta(self.compared, refitted=True).dropna()
        *top, following = worst(pulls, min(MOST_REMOVED, most_removed(fit)) + 1)
        apart = [unit for unit in top if abs(pulls[unit]) > _STANDS_OUT * abs(pulls[following])]
        units = tuple(top[: max(1, len(apart), min(unit_count(fit), fit.supply[0]) // 100)])
        try:
            other = refit_without(fit, members(fit, units))
            found = single_figure(other, self.compared)
        except CovaryError:
            self.rests_on = len(units)
            raise
        far = abs(found.estimate - self.main.estimate) >= _FAR * self.main.std_error
        counts = far or abs(pulls[apart].sum()) >= 1
        change = change_of_estimate(self.main, found, chance=0) if counts else None
        yield Alternative("without_influential", found, other.n, (self.main, found), change, removed=units)

    def imputed(self) -> Iterator[Alternative]:
        found = losses(self.fit.data, self.fit.spec)
        if not found.imputable.any():
            raise CovaryError(found.obstacle or "No value of the model's variables is missing.")
        self._afford(imputing=True)
        row = self._refitted("imputed", replace(self.fit.spec, imputation=Imputation()))
        gains = self.main.covers_zero and change_of_errors(self.main, row.estimate)
        yield replace(row, change=row.change or gains or None)

    def complete_cases(self) -> Iterator[Alternative]:
        if not losses(self.fit.data, self.fit.spec).imputable.any():
            raise CovaryError("No value was imputed.")
        yield replace(self._refitted("complete_cases", replace(self.fit.spec, imputation=None)), model=None)

    @cached_property
    def _adjustments(self) -> Adjustments | CovaryError:
        try:
            if not covariates_of(self.fit, self.compared.column):
                raise CovaryError("Nothing is adjusted for.")
            self._afford()
            linked = self.fit.supports("means") and not self.fit.link.identity
            found = shared(adjustments, self.fit, self.compared, self.design, False, linked)
        except CovaryError as refusal:
            if isinstance(refusal, NoOverlap):
                self.poor_overlap = str(refusal)
            return refusal
        lacking = "weighting" not in found.possible or found.lacks_overlap("weighting")
        if lacking and self.design != "randomised":
            self.poor_overlap = next(found.notes(), "")
        return found

    def _marginal(self, name: str, method: str) -> Iterator[Alternative]:
        """Set against the main model's own marginal estimate, which is a row too unless it is the main."""
        if isinstance(found := self._adjustments, CovaryError):
            raise found
        if method not in found.estimates.index:
            raise CovaryError(f"There is none for {self.fit.family.a_model}.")
        own, other = (Estimate.of(found.estimates.loc[each]) for each in ("regression", method))
        if np.isnan([own.estimate, other.estimate]).any():
            raise CovaryError(next(found.notes(), "It has no finite estimate in these data."))
        n = int(found.propensity.sides.sum())
        if apart := not self.fit.family.collapsible or bool(self.fit.spec.partners(self.compared.column)):
            yield Alternative("marginal", own, n, marginal=True)
        if self.poor_overlap or found.is_thin("weighting"):
            yield Alternative(name, other, n, marginal=apart, caveat="unreliable")
        else:
            own = own if apart else self.main
            yield Alternative(name, other, n, (own, other), change_of_estimate(own, other), apart)

    def weighted(self) -> Iterator[Alternative]:
        return self._marginal("weighted", "weighting")

    def doubly_robust(self) -> Iterator[Alternative]:
        return self._marginal("doubly_robust", "doubly_robust")


def analyses(
    fit: Fit,
    asked: Comparison,
    design: str = "observational",
    kept: tuple[NamedModel, ...] = (),
    mediators: tuple[str, ...] = (),
    quick: bool = False,
) -> Alternatives:
    """With `quick`, what would take over about a second is deferred."""
    compared = comparison(fit, asked.column, at=(asked.low, asked.high)) if asked.per else asked
    each = _Analyses(fit, compared, design := design_named(design), quick)

    def of_kept(model: NamedModel) -> Callable[[], Iterator[Alternative]]:
        def rows() -> Iterator[Alternative]:
            if model.model.imputation:
                each._afford(imputing=not fit.completed)
            yield kept_alternative(fit, compared, design, model, mediators)

        return rows

    missing = each.complete_cases if fit.completed else each.imputed
    fixed = (each.curved_exposure, each.curved_confounders, each.robust_errors, each.without_influential)
    ways = {way.__name__: way for way in (*fixed, missing, each.weighted, each.doubly_robust)}
    every = ways | {f"kept: {model.name}": of_kept(model) for model in kept}
    rows, left_out, deferred = {"main": Alternative("main", each.main, fit.n)}, {}, []
    for place, (name, way) in enumerate(every.items()):
        try:
            with progress.part(place, len(every)):
                found = list(way())
            if not all(np.isfinite(row.estimate.estimate + row.estimate.std_error) for row in found):
                raise CovaryError("It has no finite estimate in these data.")
            rows |= {row.name: row for row in found}
        except CovaryError as refusal:
            left_out[name] = str(refusal)
            deferred += [name] * isinstance(refusal, _TooSlow)
    ordered = tuple(sorted(rows.values(), key=lambda row: row.marginal))
    return Alternatives(
        fit, asked, compared, ordered, left_out, tuple(deferred), each.poor_overlap, each.rests_on
    )


def alternatives(
    fit: Fit,
    exposure: str | Comparison,
    design: str = "observational",
    *,
    level: object = None,
    at: tuple[object, object] | None = None,
    kept: Mapping[str, Fit] | None = None,
) -> pd.DataFrame:
    """The exposure's estimate on the model's linear scale, the main one first, with the rows used, whether
    it is `marginal`, and any `change` that it makes to the answer. `attrs["left_out"]` says why an analysis
    is absent. `kept` are further models of the same data, by name."""
    if strays := [name for name, model in (kept or {}).items() if model.data != fit.data]:
        raise CovaryError(f"{listing(strays)} must be fitted to the same data as the main model.")
    named = tuple(NamedModel(name, model.spec) for name, model in (kept or {}).items())
    return analyses(fit, comparison(fit, exposure, level, at), design, named).table

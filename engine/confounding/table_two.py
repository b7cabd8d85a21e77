"""A paper's Table 2: each value of the exposure against the reference, in models that adjust for more and
more, all on the same rows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .. import progress
from ..arrays import Mask
from ..data.ordering import are_grades
from ..errors import CovaryError
from ..explore.tallies import Tally, tally
from ..inference.compare import association_test, nonlinearity_test
from ..inference.comparison import Comparison, Value, group_rows, is_curved
from ..inference.contrasts import contrast
from ..inference.exposure_effect import averaged_rows, single_figure
from ..inference.pairwise import trend_test
from ..interaction.effects import Modification, interaction_test
from ..model.estimates import Estimate
from ..model.fit import Fit
from .covariates import covariates_of
from .estimand import conditional

PERCENTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Level:
    """A row. It has an estimate from each model, `None` where that has none; the reference has no
    `compared`. A point on a curve has no `tally`."""

    name: str
    compared: Comparison | None
    tally: Tally | None
    estimates: tuple[Estimate | None, ...]


@dataclass(frozen=True)
class Modified:
    """The rows again at each value of a modifier, by its name, and each model's P for the interaction."""

    modifier: str
    levels: dict[str, tuple[Level, ...]]
    p_values: tuple[float, ...]


@dataclass(frozen=True)
class TableTwo:
    """`adjustments` are each model's covariates. `tests` has each model's P, by "effect" (of a lone
    estimate), "trend", "overall" or "nonlinearity"."""

    compared: Comparison
    adjustments: tuple[tuple[str, ...], ...]
    total: Tally
    levels: tuple[Level, ...]
    tests: dict[str, tuple[float, ...]]
    modified: tuple[Modified, ...]

    @property
    def followed(self) -> Level:
        """The row of the study's own comparison."""
        return next(level for level in self.levels if level.compared == self.compared)


def is_ordered(fit: Fit, column: str) -> bool:
    """Whether the levels are plainly in order. Bare numbers are not: they may be codes."""
    coder = fit.layout.coder(column)
    are_codes = all(level.isdecimal() for level in coder.levels)
    return len(coder.levels) > 2 and bool(coder.knots or (not are_codes and are_grades(coder.levels)))


def _contrasts(fit: Fit, compared: Comparison) -> dict[str, Comparison | None]:
    """By the name of each row, in order."""
    column, values = compared.column, dict[str, Value]()
    if named := fit.groups(column):
        values = {name: named[name] for name in fit.layout.coder(column).levels or named}
    elif compared.per is None:
        points = fit.sample.quantiles(fit.frame[column].to_numpy(), PERCENTILES)
        values = {f"{point:.5g}": float(point) for point in points}
        values |= {compared.low_name: compared.low, compared.high_name: compared.high}
        values = dict(sorted(values.items(), key=lambda pair: float(pair[1])))
    else:
        return {compared.label: compared}
    found: dict[str, Comparison | None] = {
        name: replace(compared, high=value, high_name=name, label=f"{name} vs {compared.low_name}")
        for name, value in values.items()
    }
    return found | {compared.low_name: None, compared.high_name: compared}


def _levels(
    fit: Fit,
    compared: Comparison,
    among: Mask | None,
    models: Sequence[Fit],
    estimate: Callable[[Fit, Comparison], Estimate],
) -> Iterator[Level]:
    """The tallies are `among` these rows; without any, there are none."""

    def known(model: Fit, each: Comparison) -> Estimate | None:
        try:
            found = estimate(model, each)
        except CovaryError:  # an empty cell
            return None
        return found if np.isfinite(found.estimate) else None

    named = fit.groups(compared.column)
    for name, each in _contrasts(fit, compared).items():
        counted = None
        if among is not None and (named or compared.per is not None):
            counted = tally(fit, among & group_rows(fit, compared.column, named[name]) if named else among)
        yield Level(name, each, counted, tuple(known(model, each) for model in models) if each else ())


def _p_values(models: Sequence[Fit], test: Callable[[Fit], float]) -> tuple[float, ...]:
    def p_value(model: Fit) -> float:
        try:
            return test(model)
        except CovaryError:
            return np.nan

    return tuple(map(p_value, models))


def _tests(models: Sequence[Fit], column: str, ordered: bool) -> dict[str, tuple[float, ...]]:
    tests: dict[str, Callable[[Fit], float]] = {
        "overall": lambda model: association_test(model, column).p_value
    }
    if is_curved(models[-1], column):
        tests["nonlinearity"] = lambda model: nonlinearity_test(model, column).p_value
    elif ordered:
        tests = {"trend": lambda model: trend_test(model, column).slope.p_value}
    return {name: _p_values(models, test) for name, test in tests.items()}


def _modified(fit: Fit, compared: Comparison, modifier: str, models: Sequence[Fit]) -> Modified:
    def at(value: Value) -> tuple[Level, ...]:
        def estimate(model: Fit, each: Comparison) -> Estimate:
            return contrast(model, Modification(model, each, modifier).gradients([value])[0])

        rows = group_rows(fit, modifier, value) if fit.groups(modifier) else None
        return tuple(_levels(fit, compared, rows, models, estimate))

    values = Modification(fit, compared, modifier).values()
    return Modified(
        modifier,
        {name: at(value) for name, value in values.items()},
        _p_values(models, lambda model: interaction_test(model, compared.column, modifier).p_value),
    )


def table_two(
    fit: Fit, compared: Comparison, minimal: Collection[str] = (), ordered: bool | None = None
) -> TableTwo:
    """The crude model, that with the `minimal` covariates, and the fit itself, as far as they differ.

    A modifier's own rows come from the same models with that modifier added. Left out, `ordered` follows
    the levels' names.
    """
    column = compared.column
    covariates = covariates_of(fit, column)
    sets = list(dict.fromkeys([(), tuple(name for name in covariates if name in minimal), covariates]))

    def models_with(*more: str) -> list[Fit]:
        estimand = conditional(fit, compared)
        return [*(each.fit for each in estimand.effects([(*each, *more) for each in sets[:-1]])), fit]

    try:
        models = models_with()
    except CovaryError:  # as where the exposure is only in products, which leaves no crude estimate
        sets, models = sets[-1:], [fit]

    def averaged(model: Fit, each: Comparison) -> Estimate:
        return single_figure(model, each, averaged_rows(fit, each))

    levels = tuple(_levels(fit, compared, np.ones(fit.n, bool), models, averaged))
    if len(fit.groups(column)) > 2 or is_curved(fit, column):
        tests = _tests(models, column, is_ordered(fit, column) if ordered is None else ordered)
    else:
        (estimates,) = (level.estimates for level in levels if level.compared == compared)
        tests = {"effect": tuple(each.p_value if each else np.nan for each in estimates)}
    modified = []
    for modifier in progress.each(fit.spec.partners(column)):
        with suppress(CovaryError):  # the exposure's groups share none of its values
            modified.append(_modified(fit, compared, modifier, models_with(modifier) if sets[1:] else models))
    return TableTwo(compared, tuple(sets), tally(fit), levels, tests, tuple(modified))

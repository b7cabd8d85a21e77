"""The exposure's effect at each value of a modifier, overall, and the test of their interaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..confounding.covariates import linked_columns
from ..errors import CovaryError
from ..fitting import fit_alike
from ..inference.comparison import (
    Comparison,
    Value,
    check_predictor,
    column_of,
    comparison,
    quartiles,
    settled_value,
)
from ..inference.contrasts import JointTest, contrasts, wald_result
from ..inference.exposure_effect import averaged_rows, check_exposure, overlap_rows, single_figure
from ..inference.term_tests import joint_test
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.pooling import masks, pooled
from ..model.refit import Refits
from ..model.spec import Term, term_columns
from ..text import listing, quoted
from .margins import Margins

_FEW_VALUES = 8


def products(fit: Fit, *columns: str) -> tuple[Term, ...]:
    """The terms that hold all of these columns; a refusal if there is none."""
    for column in columns:
        check_predictor(fit, column)
    if len(set(columns)) < max(len(columns), 2):
        raise CovaryError("An interaction needs two or more different variables.", column=columns[0])
    found = tuple(term for term in fit.spec.terms if term_columns(term) >= set(columns))
    if not found:
        raise CovaryError(
            f"The model has no interaction of {listing(columns)}. Add {' * '.join(map(quoted, columns))} to "
            "it."
        )
    return found


def _separable(fit: Fit, columns: Sequence[str]) -> Fit:
    """The same model, written so that its products hold nothing but interaction: in `g + x:g` they hold the
    common slope too, which `x * g` keeps apart."""
    found = products(fit, *columns)
    parts = (part for term in found for size in range(1, len(term)) for part in combinations(term, size))
    spec = fit.spec.with_terms([*fit.spec.terms, *parts])
    if len(spec.terms) == len(fit.spec.terms):
        return fit
    whole = fit_alike(fit, spec)
    return whole if whole.rank == fit.rank else fit


def interaction_test(fit: Fit, *columns: str) -> JointTest:
    """One joint test of every term that holds all of these columns, by the rules of the term tests."""
    fit = _separable(fit, columns)
    return joint_test(fit, products(fit, *columns))


def modification_test(fit: Fit, exposure: str, modifiers: Sequence[str]) -> JointTest:
    """One joint test of every product of the exposure with any of these modifiers."""
    for modifier in modifiers:
        fit = _separable(fit, (exposure, modifier))
    return joint_test(fit, [term for modifier in modifiers for term in products(fit, exposure, modifier)])


def linked_modifiers(fit: Fit, exposure: str) -> list[tuple[str, ...]]:
    """The exposure's modifiers, in sets that three-way products join: within a set, the effect at a value
    of one depends on the others."""
    partners = fit.spec.partners(exposure)
    sets = linked_columns(fit.spec.terms_with(exposure), exposure)
    ordered = (tuple(name for name in partners if name in each) for each in sets)
    return sorted(ordered, key=lambda names: partners.index(names[0]))


def without_interaction(fit: Fit, *columns: str) -> Fit:
    """The model that `interaction_test` compares the fit with."""
    fit = _separable(fit, columns)
    dropped = products(fit, *columns)
    return Refits(fit).model([term for term in fit.spec.terms if term not in dropped])


def has_few_values(fit: Fit, column: str) -> bool:
    """As visits or doses have."""
    return fit.frame[column].nunique() <= _FEW_VALUES


def named_values(
    fit: Fit, column: str, at: Sequence[object] | None = None, rows: Mask | slice = slice(None)
) -> dict[str, Value]:
    """Values of a predictor by name: those in `at`, else its groups, else among `rows` its own few values or
    its quartiles."""
    named = fit.groups(column)
    if at is None and named:
        return named
    if at is None and has_few_values(fit, column):
        at = sorted(fit.frame[column][rows].dropna().unique())
    elif at is None:
        median = fit.sample.quantiles(fit.frame[column].to_numpy(), [0.5], rows).item()
        at = sorted({*quartiles(fit, column, rows), median})
    values = list(dict.fromkeys(settled_value(fit, column, value) for value in at))
    if not values or any(isinstance(value, float) and not np.isfinite(value) for value in values):
        raise CovaryError(f"Give one or more finite values of {column}.", column=column)
    names = {value: name for name, value in named.items()}
    for digits in (5, 10, 17):
        result = {names.get(v, v if isinstance(v, str) else f"{v:.{digits}g}"): v for v in values}
        if len(result) == len(values):
            break
    return result


@dataclass(frozen=True)
class Modification:
    """A comparison of exposure values as a function of a modifier, with other columns held as `given`.

    Any remaining modifiers are averaged over the `averaged_rows`.
    """

    fit: Fit
    compared: Comparison
    modifier: str
    given: tuple[tuple[str, Any], ...] = ()  # a value, or one for each that `gradients` is asked for

    @cached_property
    def groups(self) -> dict[str, Value]:
        """The modifier's groups; empty if it is a measurement."""
        return self.fit.groups(self.modifier)

    def _overlap(self, columns: Sequence[str]) -> Mask:
        rows = overlap_rows(self.fit, self.compared, columns)
        if not rows.any():
            raise CovaryError(
                f"The groups of {self.compared.column} ({self.compared.label}) share no values of "
                f"{listing(columns)}, so any comparison would be an extrapolation. Choose another modifier.",
                column=columns[0],
                ways_out=("drop_products",),
            )
        return rows

    @cached_property
    def overlap(self) -> Mask:
        """The rows whose value of the modifier lies within what both exposure groups have."""
        return self._overlap([self.modifier])

    @cached_property
    def span(self) -> tuple[float, float]:
        """The ends of that overlap, for a numeric modifier."""
        values = self.fit.frame[self.modifier].to_numpy()[self.overlap]
        return float(np.nanmin(values)), float(np.nanmax(values))

    @cached_property
    def averaged(self) -> tuple[str, ...]:
        """The remaining modifiers."""
        held = {self.modifier, *dict(self.given)}
        return tuple(name for name in self.fit.spec.partners(self.compared.column) if name not in held)

    @cached_property
    def _margins(self) -> Margins:
        exposure = self.compared.column
        columns = (exposure, self.modifier, *dict(self.given))
        self._overlap(self.averaged)  # refuses groups that share no values
        rows = averaged_rows(self.fit, self.compared, self.averaged)
        for limit in self.fit.infinite_levels:
            if limit.variable.column in self.averaged:  # a level with only events, or none, has no effect
                rows &= ~limit.rows
        return Margins(self.fit, columns, self.fit.spec.terms_with(exposure), rows)

    def values(self, at: Sequence[object] | None = None) -> dict[str, Value]:
        if at is None and not self.groups:
            return named_values(self.fit, self.modifier, rows=self.overlap)
        return self.groups if at is None else named_values(self.fit, self.modifier, at)

    def gradients(self, values: Any) -> Floats:
        compared, held = self.compared, {**dict(self.given), self.modifier: values}
        high, low = ({**held, compared.column: value} for value in (compared.high, compared.low))
        return self._margins.gradients(high, low) / compared.distance

    def effects(self, at: Sequence[object] | None = None) -> pd.DataFrame:
        """Indexed by the names of `values`; `attrs["notes"]` holds any cautions."""
        values = self.values(at)
        table = contrasts(self.fit, self.gradients(list(values.values())), list(values))
        notes = []
        if unknown := list(table.index[table["estimate"].isna()]):
            notes.append(
                f"There is no estimate where {self.modifier} is {listing(unknown, word='or')}: the rows "
                f"there do not vary in {self.compared.column}, or not in their outcome."
            )
        if at is not None and not self.groups and (outside := self._outside(values)):
            notes.append(
                f"The effect at {self.modifier} = {listing(outside)} is an extrapolation: the data do not "
                f"compare values of {self.compared.column} there."
            )
        table.attrs["notes"] = tuple(notes)
        return table

    def test(self, at: Sequence[object] | None = None) -> JointTest:
        """The Wald test that this one comparison is the same in every group of the modifier or, for a
        measurement, at its first and last values."""
        gradients = self.gradients(list(self.values(at).values()))
        return self.equality(gradients @ self.fit.parameters, gradients)

    def equality(self, effects: Floats, gradients: Floats) -> JointTest:
        """`test`, for effects on any scale. Along a measurement they are nearly tied to one another, which is
        why its ends are compared alone."""
        places = np.flatnonzero(np.isfinite(effects))
        places = places if self.groups or len(places) < 2 else places[[0, -1]]
        gaps, slopes = np.diff(effects[places]), np.diff(gradients[places], axis=0)
        covariance = self.fit.covariance_of(slopes)
        regular = len(gaps) and np.linalg.matrix_rank(covariance, hermitian=True) == len(gaps)
        chi_square = float(gaps @ np.linalg.solve(covariance, gaps)) if regular else np.nan
        return wald_result(self.fit, chi_square, len(gaps), slopes)

    def _outside(self, values: Mapping[str, Value]) -> list[str]:
        if not overlap_rows(self.fit, self.compared, [self.modifier]).any():
            return list(values)
        return [name for name, value in values.items() if not self.span[0] <= float(value) <= self.span[1]]


def modification(
    fit: Fit,
    exposure: str | Comparison,
    modifier: str,
    level: object = None,
    between: Sequence[object] | None = None,
    given: Mapping[str, object] | None = None,
) -> Modification:
    """The checked way to make a `Modification`."""
    name = column_of(exposure)
    products(fit, name, modifier)
    check_exposure(fit, name)
    if between is not None and (isinstance(between, str) or np.size(between) != 2):  # type: ignore[arg-type]
        raise CovaryError(f"Give two values of {name} to compare.", column=name)
    held = []
    for column, value in (given or {}).items():
        check_predictor(fit, column)
        if column in (name, modifier):
            raise CovaryError(f"{column} cannot be held fixed: it is the exposure or the modifier.")
        held.append((column, settled_value(fit, column, value)))
    return Modification(fit, comparison(fit, exposure, level, between), modifier, tuple(held))


def simple_effects(
    fit: Fit,
    exposure: str | Comparison,
    modifier: str,
    at: Any = None,
    *,
    level: object = None,
    between: Sequence[object] | None = None,
    given: Mapping[str, object] | None = None,
) -> pd.DataFrame:
    """The exposure's effect on the model's linear scale, a row per value of the modifier.

    `at` defaults to the modifier's levels or, for a measurement, its quartiles (or its own values, if
    up to 8) where the exposure groups overlap. `level` picks a factor's comparison, `between` two values of a
    numeric exposure, and `given` fixes other modifiers.
    """
    found = modification(fit, exposure, modifier, level, between, given)
    if at is not None:
        at = [at] if isinstance(at, str | int | float | np.number) else list(at)
    table = found.effects(at)
    if not fit.layout.coder(modifier).levels:
        table.index = pd.Index(found.values(at).values())
    return table.rename_axis(modifier)


def overall_effect(
    fit: Fit,
    exposure: str | Comparison,
    over: Literal["exposed", "overlap"] | None = None,
    *,
    level: object = None,
    between: Sequence[object] | None = None,
) -> Estimate:
    """The single figure for the effects: over the exposed, or over the rows where the exposure groups
    overlap on the modifiers. A numeric exposure has no groups, so its average is over all rows."""
    compared = comparison(fit, exposure, level, between)
    if over not in ("exposed", "overlap", None):
        raise CovaryError(f"The average is over overlap or exposed, not {over}.")
    column = compared.column
    if over == "exposed" and not fit.groups(column):
        raise CovaryError(f"{column} is a measurement, so it has no exposed group.", column=column)
    rows = (
        pooled(masks)(overlap_rows)(fit, compared, fit.spec.partners(column)) if over == "overlap" else None
    )
    return single_figure(fit, compared, rows)

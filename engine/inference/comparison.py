"""A predictor's groups and typical values, and which two of its values are compared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Ints, Mask
from ..errors import CovaryError
from ..model.coding import level_named
from ..model.fit import Fit
from ..text import listing

Value = float | str


@dataclass(frozen=True)
class Comparison:
    """The difference between two values of a column, divided by `distance`.

    A slope compares the quartiles and divides by their distance in units of `per`; otherwise `per` is
    `None` and the distance 1. `label` reads "yes vs no", "per 10 years" or "64 vs 57".
    """

    column: str
    low: Value
    high: Value
    label: str
    low_name: str
    high_name: str
    per: float | None = None

    @property
    def distance(self) -> float:
        return 1.0 if self.per is None else (float(self.high) - float(self.low)) / self.per


def check_predictor(fit: Fit, column: str) -> None:
    if column not in fit.spec.predictors:
        raise CovaryError(
            f"{column} is not a predictor in the model, which has {listing(fit.spec.predictors) or 'none'}.",
            column=column,
        )


def level_codes(fit: Fit, column: str) -> Ints:
    """Each row's place among a predictor's levels; −1 where a pooled fit's value was imputed."""
    coder, values = fit.layout.coder(column), fit.frame[column]
    if not fit.completed:
        return coder.level_codes(values)
    return np.where(values.isna(), -1, level_codes(fit.completed[0], column))


def group_rows(fit: Fit, column: str, value: Value) -> Mask:
    """The rows in the same group as `value`; of a pooled fit, those observed to be."""
    coder, values = fit.layout.coder(column), fit.frame[column]
    if coder.levels:
        return level_codes(fit, column) == coder.level_codes(pd.Series([value]))[0]
    return values.to_numpy() == value


def compared_rows(fit: Fit, compared: Comparison) -> tuple[Mask, Mask]:
    """The rows of the two groups compared, the reference first."""
    return group_rows(fit, compared.column, compared.low), group_rows(fit, compared.column, compared.high)


def row_groups(fit: Fit, column: str) -> pd.Series:
    """Each row's group of a predictor with categories or two values."""
    check_predictor(fit, column)
    coder, values, named = fit.layout.coder(column), fit.frame[column], fit.groups(column)
    if not named:
        message = f"{column} is a number with many values, so it has no subgroups. Cut it into categories."
        raise CovaryError(message, column=column)
    codes = level_codes(fit, column) if coder.levels else np.where(values.isna(), -1, values == values.max())
    return pd.Series(pd.Categorical.from_codes(codes, coder.levels or list(named)), fit.rows)


def settled_value(fit: Fit, column: str, value: object) -> Value:
    """A value as a caller gives it (a number, a level, or a level's code) in the form that coding takes."""
    if fit.data.kinds[column] != "numeric":
        return level_named(value, column, fit.data)
    if isinstance(value, str) and value in (named := fit.groups(column)):
        return named[value]
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise CovaryError(f"{column} takes numbers, not {value}.", column=column) from None


def typical_values(fit: Fit, columns: Iterable[str] | None = None) -> dict[str, float | str]:
    """Each predictor's mean, or its most common value if it has categories or two values."""
    typical: dict[str, float | str] = {}
    for column in fit.spec.predictors if columns is None else columns:
        values = fit.frame[column]
        grouped = fit.layout.coder(column).levels or values.nunique() <= 2
        if grouped:
            typical[column] = (
                pd.Series(fit.sample.weights, fit.rows).groupby(values, observed=True).sum().idxmax()
            )
        else:
            typical[column] = fit.sample.observed_mean(column)
    return typical


def quartiles(fit: Fit, column: str, rows: Mask | slice = slice(None)) -> tuple[float, float]:
    """The quartiles or, where ties make them equal, the nearest wider pair of quantiles that differ."""
    for share in (0.25, 0.1, 0.05, 0.0):
        low, high = fit.sample.quantiles(fit.frame[column].to_numpy(), [share, 1 - share], rows)
        if low < high:
            break
    return float(low), float(high)


def comparisons(fit: Fit, column: str, at: Sequence[object] | None = None) -> list[Comparison]:
    """Each level against the reference; for a number, its slope or, if shaped, the quartiles or `at`."""
    check_predictor(fit, column)
    named, unit = fit.groups(column), fit.data.units.get(column, "")
    if named and at is None:
        (low_name, first), *others = named.items()
        return [
            Comparison(column, first, each, f"{name} vs {low_name}", low_name, name) for name, each in others
        ]
    low: Value
    high: Value
    if at is None:
        low, high = quartiles(fit, column)
    else:
        low, high = (settled_value(fit, column, value) for value in at)
    if low == high:
        problem = (
            f"{column} does not vary in the rows analysed"
            if at is None
            else f"The two values of {column} are equal"
        )
        raise CovaryError(f"{problem}, so there is nothing to compare.", column=column)
    names = [value if isinstance(value, str) else f"{value:.5g}" for value in (low, high)]
    coders = [fit.layout.coders[each] for each in fit.spec.variables if each.column == column]
    if at is None and len(coders) == 1 and coders[0].is_straight:
        per = coders[0].unit
        return [Comparison(column, low, high, f"per {amount(per, unit)}", names[0], names[1], per)]
    return [Comparison(column, low, high, f"{names[1]} vs {names[0]} {unit}".strip(), names[0], names[1])]


def readable_step(fit: Fit, column: str) -> float:
    """One unit or, if that is under a tenth of the standard deviation or over five of them, the nearest
    power of ten that is not."""
    spread = float(fit.frame[column].std())
    if not spread > 0:
        return 1.0
    return float(10.0 ** np.clip(0, np.ceil(np.log10(spread / 10)), np.floor(np.log10(5 * spread))))


def per_step(fit: Fit, slope: Comparison, step: float) -> Comparison:
    """The same slope for another step."""
    return replace(slope, label=f"per {amount(step, fit.data.units.get(slope.column, ''))}", per=step)


def readable_comparisons(fit: Fit, column: str) -> list[Comparison]:
    """`comparisons`, with a slope per a readable unit unless the model gives it one, as in `per(x, 5)`."""
    found = comparisons(fit, column)
    if found[0].per is None or fit.spec.variable(column).has("per"):
        return found
    return [per_step(fit, found[0], readable_step(fit, column))]


def is_curved(fit: Fit, column: str) -> bool:
    """Whether a number enters through several terms or columns, so that no coefficient is its effect."""
    coders = [fit.layout.coders[each] for each in fit.spec.variables if each.column == column]
    return not fit.groups(column) and sum(len(coder.names()) for coder in coders) > 1


def amount(number: float, unit: str) -> str:
    """`10 years`, `1 year`, or `1 unit` where none is known."""
    unit = unit or "units"
    if number == 1 and unit.isalpha() and len(unit) > 3 and unit.endswith("s"):
        unit = unit[:-2] if unit.endswith(("ches", "shes")) else unit[:-1]
    return f"{number:,.12g} {unit}"


def column_of(exposure: str | Comparison) -> str:
    return exposure.column if isinstance(exposure, Comparison) else exposure


def comparison(
    fit: Fit, column: str | Comparison, level: object = None, at: Sequence[object] | None = None
) -> Comparison:
    """The one comparison meant; a factor with more than two levels needs `level`. A `Comparison` in place
    of the column stands as it is: it suits any fit of the same data."""
    if isinstance(column, Comparison):
        check_predictor(fit, column.column)
        return column
    found = comparisons(fit, column, at)
    chosen = [
        each for each in found if level is None or each.high_name == level_named(level, column, fit.data)
    ]
    if len(chosen) != 1:
        options = listing((each.high_name for each in found), word="or")
        raise CovaryError(
            f"Choose the level of {column} to compare with {found[0].low_name}: {options}.", column=column
        )
    return chosen[0]

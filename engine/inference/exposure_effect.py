"""The exposure's estimate for a comparison, and the rows over which it averages the modifiers."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Floats, Mask
from ..data.observed import count_observed
from ..errors import CovaryError
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.pooling import masks, pooled, smooth, stacked
from ..model.scenario import standardised_means
from ..model.spec import Term
from ..text import listing
from .comparison import Comparison, compared_rows, comparison, group_rows, level_codes
from .contrasts import contrast


def overlap_rows(fit: Fit, compared: Comparison, columns: Sequence[str]) -> Mask:
    """Rows whose values of `columns` lie within what both exposure groups have; all, for a numeric
    exposure."""
    keep = np.ones(fit.n, bool)
    if not columns or not fit.groups(compared.column):
        return keep
    sides = compared_rows(fit, compared)
    for column in columns:
        if fit.layout.coder(column).levels:
            codes = level_codes(fit, column)
            keep &= np.isin(codes, np.intersect1d(codes[sides[0]], codes[sides[1]]))
        else:
            x = fit.frame[column].to_numpy()
            low, high = max(np.nanmin(x[side]) for side in sides), min(np.nanmax(x[side]) for side in sides)
            keep &= (x >= low) & (x <= high)
    return keep


def spans_periods(fit: Fit, columns: Iterable[str]) -> bool:
    """Whether an average over these columns runs across periods of follow-up. It is then over the events
    (Xu and O'Quigley 2000): rows or their lengths would weigh a period by where follow-up was cut."""
    return not set(columns).isdisjoint(fit.response.periods)


def averaging_shares(fit: Fit, columns: Iterable[str], rows: Mask | None = None) -> Floats:
    return fit.sample.shares(rows, by_length=not spans_periods(fit, columns))


@pooled(masks)
def averaged_rows(fit: Fit, compared: Comparison, columns: Sequence[str] | None = None) -> Mask:
    """The rows over which a single figure averages the modifiers, or those among `columns`: the exposed,
    less any in a modifier's group that has nobody to compare them with. All rows without a modifier, or for
    a numeric exposure; none if the exposure's groups do not overlap. Across periods, the events of all."""
    columns = fit.spec.partners(compared.column) if columns is None else columns
    overlap = overlap_rows(fit, compared, columns)
    if not columns or not overlap.any():
        return overlap
    rows = overlap_rows(fit, compared, [column for column in columns if fit.groups(column)])
    if spans_periods(fit, columns):
        return rows & (fit.response.y > 0)
    return rows & group_rows(fit, compared.column, compared.high) if fit.groups(compared.column) else rows


@pooled(stacked)
def effect_weights(fit: Fit, compared: Comparison, rows: Mask | None = None) -> Floats:
    """Weights on the design's raw columns for the effect, with its modifiers averaged over `rows` by their
    shares. By default those are the `averaged_rows`."""
    layout, column = fit.layout, compared.column
    terms: tuple[Term, ...] = fit.spec.terms_with(column)
    varying = list(fit.spec.partners(column))
    frame = fit.frame.iloc[:1]
    shares: Floats = np.ones(1)
    if varying:
        rows = averaged_rows(fit, compared, varying) if rows is None else rows
        frame = fit.frame.loc[rows, varying]
        if frame.empty:
            raise CovaryError(
                f"The groups of {column} share no values of {listing(varying)}, so they cannot be compared.",
                column=varying[0],
                ways_out=("drop_products",),
            )
        shares = averaging_shares(fit, varying, rows)[rows]
    high, low = (shares @ layout.encode(frame, {column: v}, terms) for v in (compared.high, compared.low))
    weights = np.zeros(len(layout.columns))
    weights[layout.places(terms)] = (high - low) / compared.distance
    return weights


def effect_gradient(fit: Fit, compared: Comparison, rows: Mask | None = None, strict: bool = True) -> Floats:
    """The gradient of the exposure's conditional estimate: `gradient @ parameters`, in a fit or any refit.

    Without `strict` the column is read as a covariate, whose other levels may lack an estimate.
    """
    weights = effect_weights(fit, compared, rows=rows)
    if strict:
        check_exposure(fit, compared.column)
    gradient = fit.gradient_of(weights)
    if np.isnan(gradient).any() or not gradient.any():
        raise CovaryError(
            f"The effect of {compared.column} ({compared.label}) cannot be told apart from the other terms. "
            "Remove the terms that repeat it, or merge levels that leave a cell empty.",
            column=compared.column,
            ways_out=("drop_products",) if fit.spec.partners(compared.column) else (),
        )
    return gradient


def check_exposure(fit: Fit, column: str) -> None:
    """Refuse an exposure that separates the outcome, or that other columns repeat."""
    for limit in fit.infinite_levels:
        if limit.variable.column == column:
            advice = "Firth's method gives one. Otherwise merge" if fit.invites_penalty else "Merge"
            size = count_observed(fit.data, fit.rows[limit.rows], (column, *fit.spec.outcomes))
            raise CovaryError(
                f"{column} = {limit.level} has {'only' if limit.sign > 0 else 'no'} events in its "
                f"{size} (separation), so the exposure has no finite estimate. {advice} that level with "
                "another, or add data.",
                column=column,
                ways_out=("firth", "merge_levels") if fit.invites_penalty else ("merge_levels",),
            )
    estimated = any(len(each.term) == 1 and each.term[0].column == column for each in fit.columns)
    for dropped, absorbing in fit.dropped.items():
        columns = {variable.column for each in (dropped, *absorbing) for variable in each.term}
        if len(dropped.term) == 1 and column in columns and (columns != {column} or not estimated):
            others = sorted(columns - {column})
            cause = f"is an exact combination of {listing(others)}" if others else "does not vary"
            where = "in the rows analysed"
            if column in fit.held_fixed:
                where = f"within any {'matched set' if fit.sample.matched_by else 'stratum'}"
            raise CovaryError(
                f"The exposure {column} {cause} {where}, so its effect cannot be estimated.",
                column=others[-1] if others else column,
                ways_out=("remove",),
            )


def is_standardised(fit: Fit, column: str) -> bool:
    """Whether the single figure is a ratio of standardised rates. A mean of the log ratios would follow the
    rows with the most time at risk, which often have the fewest events."""
    return bool(fit.spec.exposure_time and fit.spec.partners(column) and fit.groups(column))


@pooled(smooth)
def standardised_ratio(fit: Fit, compared: Comparison, rows: Mask | None = None) -> tuple[float, Floats]:
    """The log ratio of the rates standardised to `rows`, and its gradient."""
    settings = [{compared.column: value} for value in (compared.low, compared.high)]
    rates, slopes = standardised_means(fit, settings, averaged_rows(fit, compared) if rows is None else rows)
    return float(np.log(rates[1] / rates[0])), slopes[1] / rates[1] - slopes[0] / rates[0]


def single_figure(fit: Fit, compared: Comparison, rows: Mask | None = None, strict: bool = True) -> Estimate:
    """The estimate that every page follows, on the model's linear scale."""
    gradient, value = effect_gradient(fit, compared, rows, strict), None
    if is_standardised(fit, compared.column):
        value, gradient = standardised_ratio(fit, compared, rows)
    return contrast(fit, gradient, value)


def exposure_effect(
    fit: Fit, column: str | Comparison, level: object = None, at: Sequence[object] | None = None
) -> Estimate:
    """The exposure's estimate on the model's linear scale."""
    return single_figure(fit, comparison(fit, column, level, at))

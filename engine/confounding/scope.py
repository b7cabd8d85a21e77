"""Whom, what values and what stretch of follow-up a single figure is about, in words."""

from collections.abc import Sequence

from ..arrays import Mask
from ..inference.comparison import Comparison, group_rows
from ..inference.exposure_effect import averaged_rows, spans_periods
from ..model.fit import Fit
from ..model.pooling import masks, pooled
from ..text import count, listing
from .estimand import Estimand
from .marginal_hazard import StandardisedSurvival


def averaged_over(fit: Fit, compared: Comparison, rows: Mask | None = None) -> str:
    """Whom an average is about: `all 654 rows`, or `the 65 rows with smoking`. By default the rows
    are those of the comparison's single figure. Rows with a time at risk are not counted, since it can be
    split into any number of them."""
    used = fit.sample.count(averaged_rows(fit, compared) if rows is None else rows)
    counted = fit.data.nouns if fit.spec.exposure_time else fit.data.count(used)
    weighted = ", with their sampling weights" if fit.spec.weights else ""
    if spans_periods(fit, fit.spec.partners(compared.column)):
        whose = "all" if used == fit.response.y.sum() else "the comparable"
        return f"the periods of {whose} {count(used, 'event')}{weighted}"
    weighted += ", each person counting once" if fit.sample.pieces else ""
    if used == fit.n or not fit.groups(compared.column):
        return f"all {counted}{weighted}"
    every = used == fit.sample.count(pooled(masks)(group_rows)(fit, compared.column, compared.high))
    label, name = fit.data.label(compared.column), compared.high_name
    which = f"with {label}" if name.casefold() == "yes" and "?" not in label else f"where {label} is {name}"
    if fit.frame[compared.column].hasnans:  # their number differs between the imputations
        counted, which = fit.data.nouns, f"{which} (observed or imputed)"
    return f"the {counted} {which}{'' if every else ' that have a counterpart'}{weighted}"


def averaging_notes(estimand: Estimand, modifiers: Sequence[str]) -> tuple[str, ...]:
    """Says over which rows a single figure averages an effect that has modifiers."""
    fit, label = estimand.fit, estimand.fit.data.label
    if not modifiers:
        return ()
    over = averaged_over(fit, estimand.compared, estimand.rows)
    over += ", weighted by time at risk" if fit.spec.exposure_time else ""
    return (
        f"The effect of {label(estimand.exposure)} is allowed to differ by {listing(map(label, modifiers))}. "
        f"A single adjusted figure is its average over {over}.",
    )


def follow_up_notes(estimand: Estimand | None) -> tuple[str, ...]:
    if not (isinstance(estimand, StandardisedSurvival) and estimand.ends_early):
        return ()
    return (
        f"The marginal ratios cover follow-up to time {estimand.time:,.6g}, from models fitted to all of it. "
        "The earlier they end, the more they are like conditional ratios, which any predictor of the outcome "
        "moves.",
    )


def range_notes(fit: Fit, compared: Comparison) -> tuple[str, ...]:
    values, ends = fit.frame[compared.column], (compared.low, compared.high)
    if values.dtype != float or all(values.min() <= end <= values.max() for end in ends):
        return ()
    return (
        f"{compared.column} runs from {values.min():.5g} to {values.max():.5g}, so comparing "
        f"{compared.high_name} with {compared.low_name} extrapolates. Choose two values within that range.",
    )

"""Where the exposure groups do not share covariate values."""

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.arrays import Floats
from engine.confounding.change_in_estimate import ChangeInEstimate
from engine.confounding.overlap import Overlap
from engine.data.levels import as_factor
from engine.smooth import lowess
from engine.text import count, listing, plain
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Table, prose
from ui.views.chart import GREY, Axis, Chart, Line, Mark, Rule, thinning_note
from ui.views.comparison import comparison_name
from ui.views.confounding.choices import back_to_back, naming
from ui.views.effects import capital, column_axis
from ui.views.plots import box, categories, joined, scatter

COVARIATE = Setting[str | None]("confounding.overlap", None)
_WORTH_A_LOOK = 0.05  # the share of a group outside; a few always are, since one group holds each extreme
_HELP = Help(
    "Adjustment compares exposed and unexposed rows with the same covariates. Where only one group has rows, "
    "there is nobody to compare with, and the estimate leans on the model's assumed shape.",
    "Restricting the analysis to the shared values avoids that, and narrows the question to those people. It "
    "is recorded as a step on the Prepare page, and can be undone. Covariates are checked one at a time: "
    "groups can overlap on each and still differ in combination.",
)


def shared_text(found: Overlap) -> str:
    if not found.shared:
        return "none"
    if found.numeric:
        return f"from {found.shared[0]:.6g} to {found.shared[1]:.6g}"
    return listing(map(plain, found.shared), 5)


def _finding(change: ChangeInEstimate, found: Overlap) -> Finding:
    fit, compared = change.conditional.fit, change.conditional.compared
    label, exposure = fit.data.label(found.column), fit.data.label(compared.column)
    pair = comparison_name(fit, compared)
    if not found.shared:
        return Finding(
            f"The groups of {pair} share no values of {label}.",
            "The adjusted estimate is pure extrapolation: these data cannot separate the two.",
            "look",
        )
    if not any(found.outside):
        extent = "range" if found.numeric else "values"
        return Finding(f"Both groups of {pair} cover the same {extent} of {label}.", tone="fine")
    share = numbers.percent(100 * found.share_outside) if found.share_outside >= 0.001 else "under 0.1%"
    alone = [
        f"{count(rows, 'row')} with {exposure} {name if name[:1] in '<≤>≥' else f'= {name}'}"
        for rows, name in zip(found.outside, (compared.low_name, compared.high_name), strict=True)
        if rows
    ]
    return Finding(
        f"Both groups of {pair} have {label} {shared_text(found)}. Outside that, {listing(alone)} "
        f"({share} of the rows compared) "
        f"{'have' if sum(found.outside) > 1 else 'has'} no counterpart.",
        prose(_share_detail(found), _others_detail(change, found)),
        "look" if found.worst_share >= _WORTH_A_LOOK else "fine",
    )


def _share_detail(found: Overlap) -> str:
    if not found.share_outside < _WORTH_A_LOOK <= found.worst_share:
        return ""
    return f"That is {numbers.percent(100 * found.worst_share)} of one group."


def _others_detail(change: ChangeInEstimate, found: Overlap) -> str:
    if found.imputed or not (others := found.removed - sum(found.outside)):
        return ""
    exposure = change.conditional.fit.data.label(change.conditional.exposure)
    return (
        f"Restricting the analysis to those values removes {count(found.removed, 'row')}, counting "
        f"{others:,} with other levels of {exposure}."
    )


def restriction_label(change: ChangeInEstimate, found: Overlap) -> str:
    label = change.conditional.fit.data.label(found.column)
    return f"Restrict the analysis to {label} {shared_text(found)} (removes {count(found.removed, 'row')})"


def _bins(values: Floats, found: Overlap) -> tuple[Floats, tuple[float, float]]:
    """A histogram's edges, and the two of them that bound the shared values, so that no bar straddles one."""
    span = float(np.ptp(values)) or 1.0
    whole = span <= 60 and (values == np.round(values)).all()
    margin, width = (0.5, 1.0) if whole else (span * 1e-9, span / 36)
    first, last = values.min() - margin, values.max() + margin
    low = high = last
    if found.shared:
        low, high = float(found.shared[0]) - margin, float(found.shared[1]) + margin
        if high - low < width:  # too narrow to see
            low, high = (low + high - width) / 2, (low + high + width) / 2
    inner = np.linspace(low, high, max(round((high - low) / width), 1) + 1)
    below, above = (width * np.arange(1, np.ceil(gap / width) + 1) for gap in (low - first, last - high))
    return np.unique(np.r_[low - below, inner, high + above]), (low, high)


def _chart(change: ChangeInEstimate, found: Overlap) -> Chart:
    """The two groups' distributions, back to back."""
    fit, compared = change.conditional.fit, change.conditional.compared
    values, title = fit.frame[found.column], capital(fit.data.title(found.column))
    if found.numeric:
        both = values[found.sides[0] | found.sides[1]].to_numpy()
        edges, (low, high) = _bins(both, found)
        x, places, bare = Axis(title), values.to_numpy(), [(edges[0], low), (high, edges[-1])]
    else:
        factor = as_factor(values).cat.remove_unused_categories().cat
        levels, places = list(factor.categories), factor.codes.to_numpy()
        x, edges = categories(levels, title, width=16), np.arange(len(levels) + 1) - 0.5
        shared = set(map(plain, found.shared))
        bare = [(at - 0.5, at + 0.5) for at, level in enumerate(levels) if level not in shared]
    marks = [Rule("x", start, until=stop) for start, stop in bare if stop > start]
    bars, y = back_to_back(fit, compared, found.sides, places, edges)
    return Chart(x, y, [*marks, *bars], height=320)


def overlap(change: ChangeInEstimate, found: Overlap) -> list[Block]:
    title = f"{capital(change.conditional.fit.data.label(found.column))} in each group"
    caption = "Only one group has values in a shaded stretch." if any(found.outside) else ""
    return [_finding(change, found), Figure(title, (_chart(change, found),), caption)]


def overlap_table(change: ChangeInEstimate, every: tuple[Overlap, ...]) -> list[Block]:
    data, compared = change.conditional.fit.data, change.conditional.compared
    cells = {
        "Covariate": [capital(data.label(each.column)) for each in every],
        "Shared values": [shared_text(each) for each in every],
        f"Rows outside: {compared.low_name}": [f"{each.outside[0]:,}" for each in every],
        f"Rows outside: {compared.high_name}": [f"{each.outside[1]:,}" for each in every],
        "Share outside": [numbers.percent(100 * each.share_outside) for each in every],
    }
    title = naming(change.conditional, "Overlap on each covariate")
    return [Table(title, pd.DataFrame(cells)), _HELP]


def spread(change: ChangeInEstimate, column: str) -> list[Block]:
    """For a numeric exposure: how much of its range is found at each value of a covariate."""
    fit, exposure = change.conditional.fit, change.conditional.exposure
    seen = fit.frame[[exposure, column]].dropna()
    y, values, title = seen[exposure].to_numpy(), seen[column], capital(fit.data.title(column))
    marks: list[Mark]
    if values.dtype == float and values.nunique() > 6:
        x, caption = Axis(title), thinning_note(len(seen))
        marks = [scatter(values.to_numpy(), y, seen.index, GREY), Line(*lowess(values.to_numpy(), y))]
    else:
        factor = as_factor(values).cat.remove_unused_categories().cat
        x, caption = categories(list(factor.categories), title, width=16), ""
        places = factor.codes.groupby(factor.codes).indices
        marks = joined([box(y[rows], at, seen.index[rows]) for at, rows in places.items()])
    name, covariate = capital(fit.data.label(exposure)), fit.data.label(column)
    return [
        Finding(
            f"{name} has no groups to compare. Look for a wide spread of it at every value of {covariate}.",
            "Where the spread is narrow, the adjusted estimate leans on the model's assumed shape.",
        ),
        Figure(f"{name} against {covariate}", (Chart(x, column_axis(fit, exposure), marks),), caption),
    ]

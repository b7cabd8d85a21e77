"""Cautions about a fitted model: dropped columns, infinite coefficients and too little data."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..text import count, listing
from .questions import questions
from .spec import term_name

if TYPE_CHECKING:
    from .fit import Fit

PER_PARAMETER = 10
_THIN_CELL = 5
_FEW_CLUSTERS = 30


def model_notes(fit: "Fit") -> Iterator[str]:
    yield from (question.note for question in questions(fit.data, fit.spec))
    yield from _dropped(fit)
    for limit in fit.space.limits:
        coder = fit.design.layout.coders[limit.variable]
        yield (
            f"{limit.variable.column} = {limit.level} has {'only' if limit.sign > 0 else 'no'} events in its "
            f"{count(int(limit.rows.sum()), 'row')}, so that level has no finite estimate. The other "
            f"coefficients are at their limiting values, with {coder.reference} as the reference level."
        )
    yield from _cells(fit)
    supply, what = information_supply(fit)
    if supply < PER_PARAMETER * (parameters := parameter_count(fit)):
        yield (
            f"There are {supply / parameters:.1f} {what} per parameter ({supply:,} for {parameters}). "
            f"Below {PER_PARAMETER}, estimates and intervals can be unreliable."
        )
    clusters = fit.design.clusters
    if clusters is not None and clusters.max() + 1 < _FEW_CLUSTERS:
        yield (
            f"{fit.spec.cluster} has only {clusters.max() + 1} clusters. With fewer than {_FEW_CLUSTERS}, "
            "cluster errors tend to be too small."
        )
    if fit.response.needs_robust:
        yield "A Poisson model of a two-valued outcome gives risk ratios, and always uses robust errors."
    if "alpha" in fit.family.statistics and not fit.dispersion:
        yield "The counts vary no more than a Poisson model expects (α = 0), so these are Poisson results."
    if fit.family.uses_t and fit.residual_variance < 1e-20 * fit.response.y.var():
        yield "The model fits every row exactly, so its standard errors and P values mean nothing."


def parameter_count(fit: "Fit") -> int:
    """Coefficients other than the intercept."""
    return fit.space.rank - (() in fit.design.layout.terms)


def information_supply(fit: "Fit") -> tuple[int, str]:
    """What the ten-per-parameter rule counts: rows, events, or non-events if those are fewer. Counts that
    vary more than Poisson's tell less than their number suggests, so for those the rows are a limit too."""
    events = int(fit.response.y.sum())
    if fit.family.uses_t or (fit.dispersion and fit.n < events):
        return fit.n, "rows"
    if fit.response.event and fit.family.has_leverage and fit.n - events < events:
        return fit.n - events, "non-events"
    return events, "events"


def room_note(fit: "Fit") -> str:
    """How many coefficients the data can bear, and how many the model has."""
    (supply, what), used = information_supply(fit), f"It has {parameter_count(fit)}."
    if supply > fit.n:
        return (
            f"The {supply:,} events lie in only {count(fit.n, 'row')}. If a row is one person, that leaves "
            f"room for about {count(fit.n // PER_PARAMETER, 'coefficient')}, at {PER_PARAMETER} rows each. "
            f"Rows that are cells of a table can bear more, but never as many as there are rows. {used}"
        )
    return (
        f"With {supply:,} {what} the model has room for about "
        f"{count(supply // PER_PARAMETER, 'coefficient')}, at {PER_PARAMETER} {what} each. {used}"
    )


def _dropped(fit: "Fit") -> Iterator[str]:
    space, design = fit.space, fit.design
    infinite = {(limit.variable, limit.level) for limit in space.limits}
    for place in space.dropped:
        column = design.layout.columns[place]
        if infinite & set(zip(column.term, column.parts, strict=True)):
            continue
        parts = (design.layout.columns[at] for at in space.absorbing(design, place))
        others = [part.name for part in parts if part.term]
        if others:
            yield (
                f"{column.name} was dropped: it is an exact combination of {listing(others, 30)} "
                "(with a constant), so their effects cannot be told apart."
            )
        else:
            where = "within any stratum" if fit.spec.strata else "in the rows analysed"
            yield f"{column.name} was dropped: it does not vary {where}."


def _cells(fit: "Fit") -> Iterator[str]:
    coders = fit.design.layout.coders
    for term in (term for term in fit.spec.terms if len(term) > 1):
        parts = []
        for variable in term:
            values = fit.frame[variable.column]
            if coders[variable].levels:
                parts.append(coders[variable].level_codes(values))
            elif values.nunique() == 2:
                parts.append((values == values.max()).to_numpy(int))
        if len(parts) > 1:
            shape = [int(part.max()) + 1 for part in parts]
            sizes = np.bincount(np.ravel_multi_index(parts, shape), minlength=int(np.prod(shape)))
            empty, thin = int((sizes == 0).sum()), int(((sizes > 0) & (sizes < _THIN_CELL)).sum())
            found = [count(empty, "empty cell")] * bool(empty)
            found += [f"{count(thin, 'cell')} with fewer than {_THIN_CELL} rows"] * bool(thin)
            if found:
                yield f"The interaction {term_name(term)} has {listing(found)}, of {len(sizes)}."

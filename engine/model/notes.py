"""Cautions about a model's columns and rows: dropped columns, infinite coefficients and thin cells."""

from collections.abc import Iterator

import numpy as np

from ..data.observed import count_observed
from ..text import count, listing
from .design import Design
from .grouping import group_numbers
from .spec import term_columns, term_name
from .subspace import Subspace

_THIN_CELL = 5


def held_fixed(design: Design, space: Subspace) -> tuple[str, ...]:
    """The predictors that differ between matched sets or strata, but never within one."""
    frame, strata = design.sample.frame, design.spec.strata
    terms = (design.layout.columns[place].term for place in space.dropped) if strata else ()
    return tuple(
        column
        for column in dict.fromkeys(term[0].column for term in terms if len(term) == 1)
        if frame[column].nunique() > 1
        and group_numbers(frame, (*strata, column)).max() == group_numbers(frame, strata).max()
    )


def column_notes(design: Design, space: Subspace) -> Iterator[str]:
    for column in design.response.periods:
        if not design.spec.partners(column):
            yield f"{column} was dropped: at any one time it is the same for everyone at risk."
    yield from _dropped(design, space)
    for limit in space.limits:
        coder, columns = design.layout.coders[limit.variable], (limit.variable.column, *design.spec.outcomes)
        size = count_observed(design.sample.data, design.sample.frame.index[limit.rows], columns)
        yield (
            f"{limit.variable.column} = {limit.level} has {'only' if limit.sign > 0 else 'no'} events in its "
            f"{size}, so that level has no finite estimate. The other coefficients are at their limiting "
            f"values, with {coder.reference} as the reference level."
        )
    yield from _cells(design, space)


def _dropped(design: Design, space: Subspace) -> Iterator[str]:
    infinite = {(limit.variable, limit.level) for limit in space.limits}
    held = held_fixed(design, space)
    for name in held:
        unit, holder = ("matched set", "matching") if design.sample.matched_by else ("stratum", "stratifying")
        yield f"{name} is the same within each {unit}, so {holder} holds it fixed: it needs no coefficient."
    for place in space.dropped:
        column = design.layout.columns[place]
        if infinite & set(zip(column.term, column.parts, strict=True)):
            continue
        if term_columns(column.term) <= {*design.response.periods, *held}:
            continue  # it is part of the baseline
        parts = (design.layout.columns[at] for at in space.absorbing(design, place))
        others = [part.name for part in parts if part.term]
        if others:
            yield (
                f"{column.name} was dropped: it is an exact combination of {listing(others, 30)} "
                "(with a constant), so their effects cannot be told apart."
            )
        else:
            where = "within any stratum" if design.spec.strata else "in the rows analysed"
            yield f"{column.name} was dropped: it does not vary {where}."


def _cells(design: Design, space: Subspace) -> Iterator[str]:
    coders = design.layout.coders
    for term in (term for term in space.terms if len(term) > 1):
        parts = []
        for variable in term:
            values = design.sample.frame[variable.column]
            if coders[variable].levels:
                parts.append(coders[variable].level_codes(values))
            elif values.nunique() == 2:
                parts.append((values == values.max()).to_numpy(int))
        if len(parts) > 1:
            shape = [int(part.max()) + 1 for part in parts]
            cells = np.ravel_multi_index(parts, shape)
            sizes = np.bincount(cells, minlength=int(np.prod(shape)))
            held, what = sizes, "rows"
            if design.spec.exposure_time:  # one row can hold any amount of time
                held, what = np.bincount(cells, design.response.y, len(sizes)), "events"
            empty, thin = int((sizes == 0).sum()), int(((sizes > 0) & (held < _THIN_CELL)).sum())
            found = [count(empty, "empty cell")] if empty else []
            if thin:
                found.append(f"{count(thin, 'cell')} with fewer than {_THIN_CELL} {what}")
            if found:
                yield f"The interaction {term_name(term)} has {listing(found)}, of {len(sizes)}."
